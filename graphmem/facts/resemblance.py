"""Whether two names of relations may mean the same, by their words alone."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from graphmem.values import names
from graphmem.values.lexical import singular, strict_stem
from graphmem.values.resources import SCHEMA

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
# `married` is `married_to`, but `parent` is not `parent_of`.
_OPTIONAL_ENDINGS = {"in", "at", "on", "to", "for", "with"}
_ENDINGS = {*_OPTIONAL_ENDINGS, "of", "by", "from", "as"}
_MIN_SLIPPED = 5  # letters of a word in which a slip is looked for
_MIN_FREELY_SLIPPED = 8  # and in which any one letter may be wrong: county is not country


class _Reading(NamedTuple):
    words: tuple[str, ...]  # without the ending
    stems: tuple[str, ...]  # sorted
    ending: str  # a last word such as "at" or "by", which says what the object is to the subject


def resembling(relation: str, others: Iterable[str]) -> dict[str, bool]:
    """Those that may mean the same, each with whether that is likely. A noun such as `title` may mean much else."""
    reading, meanings, marks, found = _reading(relation), _meanings(relation), _marks(relation), {}
    for other in others:
        if other != relation and not marks.isdisjoint(_marks(other)):
            if _is_respelling(reading, _reading(other)):
                found[other] = True
            elif shared := meanings.keys() & _meanings(other).keys():
                found[other] = any(meanings[each] and _meanings(other)[each] for each in shared)
    return found


@lru_cache(maxsize=4096)
def _marks(relation: str) -> frozenset[object]:
    """Two relations that resemble each other share one of these, which few others do."""
    words, stems, _ = _reading(relation)
    outline = tuple(word[0] + word[-1] if word.isalpha() else word for word in words)
    return frozenset([stems, outline, "".join(words), *_meanings(relation)] if words else [])


def suggests_several(relation: str) -> bool:
    """As `tags`, `follows` and `friend` do."""
    reading = _reading(relation)
    is_plural = bool(reading.words) and not reading.ending and singular(reading.words[-1]) != reading.words[-1]
    return is_plural or reading[1:] in _several()


def _is_respelling(first: _Reading, second: _Reading) -> bool:
    endings = {first.ending, second.ending}
    if len(endings) > 1 and endings != {"in", "at"} and not ("" in endings and endings & _OPTIONAL_ENDINGS):
        return False
    if first.stems == second.stems or "".join(first.words) == "".join(second.words):
        return True
    if len(first.words) != len(second.words):
        return False
    differing = [pair for pair in zip(first.words, second.words, strict=True) if pair[0] != pair[1]]
    return len(differing) == 1 and _is_slip(*differing[0])


def _is_slip(one: str, other: str) -> bool:
    """Two letters swapped, or one dropped, added or changed. Never the first or last: an employee is no employer."""
    shorter, longer = sorted((one, other), key=len)
    start = next((place for place, letter in enumerate(shorter) if letter != longer[place]), len(shorter))
    if not 0 < start < len(longer) - 1 or len(longer) < _MIN_SLIPPED or not longer.isalpha():
        return False
    ours, theirs, is_long = shorter[start:], longer[start:], len(shorter) >= _MIN_FREELY_SLIPPED
    if ours == theirs[1:]:
        return is_long or theirs[0] in f"aeiou{longer[start - 1]}"
    return ours == theirs[1::-1] + theirs[2:] or (is_long and ours[1:] == theirs[1:])


@lru_cache(maxsize=4096)
def _reading(relation: str) -> _Reading:
    words = _WORD.findall(names.fold(_CAMEL_JOINT.sub(" ", relation)))
    words = [word for word in words if word not in _ignored()]
    ending = words.pop() if len(words) > 1 and words[-1] in _ENDINGS else ""
    words = [word for word in words if word != "of"]
    stems = (_synonyms().get(stem, stem) for stem in map(strict_stem, words))
    return _Reading(tuple(words), tuple(sorted(stems)), ending)


@lru_cache(maxsize=4096)
def _meanings(relation: str) -> dict[str, bool]:
    """The lines of synonyms that have it, each by its first, and whether it surely means that."""
    reading, found = _reading(relation), defaultdict[str, bool](bool)
    for listed, meaning, is_sure in _listed_relations().get(reading.stems, ()):
        if _is_respelling(reading, listed) and (reading.ending == listed.ending or (reading.ending and listed.ending)):
            found[meaning] |= is_sure
    return dict(found)


@cache
def _listed_relations() -> dict[tuple[str, ...], list[tuple[_Reading, str, bool]]]:
    found, phrasings = defaultdict(list), _toml("english/phrasings.toml")
    for line in map(_split, _toml("relation_words.toml")["relations"]):
        nouns = _split(phrasings.get(names.relation_name(line[0]), {}).get("nouns", ""))
        for phrase in (*line, *nouns):
            found[_reading(phrase).stems].append((_reading(phrase), line[0], phrase in line))
    return dict(found)


@cache
def _synonyms() -> dict[str, str]:
    lines = map(_split, _toml("relation_words.toml")["words"])
    return {strict_stem(word): strict_stem(line[0]) for line in lines for word in line}


@cache
def _ignored() -> set[str]:
    return set(_split(_toml("relation_words.toml")["ignored"]))


@cache
def _several() -> set[tuple[Any, ...]]:
    return {_reading(phrase)[1:] for phrase in _split(_toml("relation_words.toml")["several"])}


@cache
def _toml(name: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads((SCHEMA / name).read_text(encoding="utf-8"))


def _split(listed: str) -> list[str]:
    return [phrase for part in listed.split(",") if (phrase := part.strip())]
