"""The words of questions, and whether two words are forms of one."""

import re
import tomllib
from functools import cache, lru_cache
from typing import Any

from rapidfuzz.distance import OSA

from graphmem.text.english import lexicon
from graphmem.text.english.vocabulary import built_in
from graphmem.values.lexical import singular, stem
from graphmem.values.resources import SCHEMA

SAME, DERIVED = 1.0, 0.85

_ENDING = re.compile(r"(?<=\w{3})(?:ship|er|or|[ae]n(?:ce|cy|t))$")
_MIN_MISSPELT = 7  # letters of a word that is known with one wrong
_MIN_SHARED = 6  # letters of a stem, with which a longer one begins


class UnanswerableError(Exception):
    """Its message says why."""


@cache
def table(file: str) -> dict[str, Any]:
    return tomllib.loads((SCHEMA / file).read_text(encoding="utf-8"))


def entries(text: str) -> list[str]:
    return [" ".join(entry.split()) for entry in text.split(",")]


@cache
def listed(kind: str) -> frozenset[str]:
    return frozenset(entries(table("questions.toml")["words"][kind]))


@lru_cache(maxsize=20_000)
def is_among(word: str, *kinds: str) -> bool:
    return any(word in listed(kind) or not _inflections(word).isdisjoint(_stems(kind)) for kind in kinds)


@cache
def _stems(kind: str) -> frozenset[str]:
    return frozenset() if kind == "small" else frozenset(map(_plain, listed(kind)))


def _plain(word: str) -> str:
    return word.removesuffix("e")


@lru_cache(maxsize=20_000)
def _inflections(word: str) -> frozenset[str]:
    """What it may be an inflection of, less any final "e"."""
    bare = re.sub(r"(?<=\w\w)(?:ed|ing)$", "", re.sub(r"ied$", "y", word))
    undoubled = bare[:-1] if bare != word and bare[-1] == bare[-2] else bare
    return frozenset(map(_plain, {word, singular(word), bare, undoubled, *built_in().forms.get(word, {}).values()}))


@cache
def _synonyms() -> dict[str, str]:
    lines = map(entries, table("relation_words.toml")["words"])
    return {_plain(word): line[0] for line in lines for word in line}


@lru_cache(maxsize=20_000)
def _forms(word: str) -> frozenset[str]:
    own = _inflections(word) - {"find"}  # "found" is a verb of its own
    return own | {f"={_synonyms()[form]}" for form in own if form in _synonyms()}


@lru_cache(maxsize=20_000)
def _roots(word: str) -> frozenset[str]:
    plain = {word, singular(word), *built_in().forms.get(word, {}).values()} - {"find"}
    return frozenset(_plain(stem(each)) for form in plain for each in (form, _ENDING.sub("", form)))


@lru_cache(maxsize=100_000)
def likeness(one: str, other: str) -> float:
    if not _forms(one).isdisjoint(_forms(other)):
        return SAME
    if min(len(one), len(other)) >= _MIN_MISSPELT and one[-2:] == other[-2:] and OSA.distance(one, other) == 1:
        return DERIVED if not (lexicon.is_common(one) and lexicon.is_common(other)) else 0
    if is_among(one, "someone") or is_among(other, "someone"):  # to organize has little to do with an organization
        return 0
    pairs = (sorted((a, b), key=len) for a in _roots(one) for b in _roots(other))
    return DERIVED if any(a == b or (len(a) >= _MIN_SHARED and b.startswith(a)) for a, b in pairs) else 0


def is_participle(word: str) -> bool:
    return "participle" in built_in().forms.get(word, {}) or word.endswith("ed") or word in ("born", "written", "sung")


def is_past(word: str) -> bool:
    forms = built_in().forms.get(word, {})
    return ("past" in forms and "base" not in forms) or word.endswith("ed")


def is_agent(noun: str) -> bool:
    """Whether it names one who does something, as "author" does and "capital" does not."""
    return re.search(r"\w{3}(?:er|or|ist)$|^(?:boss|coach|chair|head|lead)$", singular(noun)) is not None


def is_verb(word: str) -> bool:
    """Whether it can be one."""
    return word in built_in().forms or word.endswith(("ed", "ing")) or lexicon.is_verb(word)
