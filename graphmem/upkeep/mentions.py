"""Whether a text, a label or another entity's name mentions the entity that is being erased.

Erasure cannot be undone. So what may be another name or an ordinary word stays, and the receipt lists it.
"""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from graphmem.runs.secrets import detecting
from graphmem.runs.secrets.fields import PLACEHOLDER
from graphmem.values import names
from graphmem.values.resources import SCHEMA

_CONTEXT = 80  # characters that are looked at on either side of a name
_UNICODE_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_COLOUR = re.compile(r"(?:\x1b|\\x1b|\\033|\\e)\[[\d;]{0,20}[mK]")
_MARKS = str.maketrans("’\u2010–", "'--")
_BETWEEN_WORDS = r"(?:\s+|\\[nrt]|[_.+-])?"
_WORD = r"[^\W\d_]+"


@cache
def _words(kind: str) -> frozenset[str]:
    return frozenset(tomllib.loads((SCHEMA / "mention_words.toml").read_text(encoding="utf-8"))[kind].split())


@cache
def _dictionary() -> Any:
    from spylls.hunspell import Dictionary

    return Dictionary.from_files("en_US")


@lru_cache(maxsize=10_000)
def _is_ordinary(word: str) -> bool:
    word = word.lower()
    return word.isalpha() and word not in _words("names") and len(word) < 30 and bool(_dictionary().lookup(word))


def _is_proper(word: str) -> bool:
    """Whether it is known as a name, as "Smith" is, whatever else it may be."""
    return word.lower() in _words("names") or bool(_dictionary().dic.homonyms(word.capitalize()))


def _is_common(word: str) -> bool:
    return _is_ordinary(word) and not _is_proper(word)


def _is_in(word: str, *kinds: str) -> bool:
    return any(word.lower() in _words(kind) for kind in kinds)


def _plain(text: str) -> str:
    """With escapes undone, and letters in one form: a tool may spell Zoë as Zo\\u00eb, and a URL as Zo%C3%AB."""
    if "\\" in text:
        text = _UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text).replace("\\/", "/")
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "%" in text:
        text = unquote(text)
    text = _COLOUR.sub("", text)
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).translate(names.INVISIBLE | _MARKS).replace("ß", "ss")


def _continues(character: str) -> bool:
    # Scripts from Thai onward write words without spaces, or attach particles to them.
    return "" < character < "\u0e00" and (character.isalnum() or unicodedata.category(character).startswith("M"))


def _starts_a_word(before: str, found: str) -> bool:
    if "가" <= found[0] <= "힣":  # Korean has spaces, though particles follow a name without one
        return not "가" <= before[-1:] <= "힣"
    hump = re.search(r"[A-Z]?[a-z]{4,20}\Z", before[-25:]) if found.istitle() else None  # salaryYusuf, but not JoAnn
    return not (_continues(found[0]) and _continues(before[-1:])) or bool(hump and _is_common(hump[0]))


def _ends_a_word(found: str, after: str) -> bool:
    hump = re.match(r"[A-Z][a-z]{2,}", after) if found[-1].islower() else None  # YusufSalary, but not AnnMarie
    return not (_continues(found[-1]) and _continues(after[:1])) or bool(hump and _is_common(hump[0]))


@lru_cache(maxsize=10_000)
def _snake(text: str) -> str:
    return "_" + re.sub(r"[\s_-]+", "_", names.fold(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", text))) + "_"


class _Place(NamedTuple):
    """Where one of the names occurs, and not inside a longer word."""

    name: str
    before: str
    found: str
    after: str

    @property
    def previous(self) -> str:
        """The word before it, if one space is all that lies between."""
        return next(iter(re.findall(rf"(?<!\w)({_WORD})\.? \Z", self.before[-30:])), "")

    @property
    def following(self) -> str:
        return next(iter(re.findall(rf"\A ({_WORD})", self.after)), "")

    @property
    def is_possessive(self) -> bool:
        return re.match(r"['’][sS]\b", self.after) is not None

    @property
    def is_all(self) -> bool:
        return not any(map(str.isalnum, self.before + self.after))


def _is_secret(place: _Place) -> bool:
    """A key is the same key whatever is joined to it, and a URL's password is no part of an address."""
    is_password = place.after.startswith("@") and re.search(r"://[^/\s]*:\Z", place.before) is not None
    return is_password or _is_key(place.name)


@lru_cache(maxsize=100)
def _is_key(name: str) -> bool:
    return PLACEHOLDER.fullmatch(name) is not None or any(found.secret == name for found in detecting.find(name))


class Mentions:
    """`spellings` are the entity's name and aliases."""

    def __init__(self, spellings: Iterable[str]) -> None:
        self._spellings = sorted({_plain(each).strip() for each in spellings} - {""}, key=len, reverse=True)
        self._patterns = [
            re.compile(_BETWEEN_WORDS.join(map(re.escape, name.split())), re.IGNORECASE) for name in self._spellings
        ]
        self._snakes = {_snake(name): name for name in self._spellings}
        self._shared: set[str] = set()  # folded spellings that another entity has too
        self._other_spellings: set[str] = set()  # other names that differ from one of ours only in case or spacing
        self._longer = defaultdict[tuple[int, int], set[tuple[str, str]]](set)  # the rest of other names, by length
        self._in_relations: set[str] = set()

    def resembles(self, text: str) -> bool:
        return any(self._places(text))

    def is_own(self, name: str) -> bool:
        return any(names.name_id(_plain(name).strip()) == names.name_id(own) for own in self._spellings)

    def is_word_for(self, spelling: str, name: str) -> bool:
        """Whether this is the ordinary word, as "ginger" is, where the caller wrote the personal name "Ginger"."""
        is_word = name.istitle() and spelling == name.lower() and _is_ordinary(name)
        return is_word and _is_proper(name)

    def may_be_in(self, relation: str) -> bool:
        return any(own.strip("_") in _snake(relation) for own in self._snakes)

    def is_doubtful(self, text: str) -> bool:
        """For a text that stays: whether it has the name anywhere but in another name that is known."""
        return any(not self._is_in_other_name(place) for place in self._places(text))

    def add_other(self, name: str, is_exact: bool = False) -> None:
        """Take note of the name of something else. Where that name stands in a text, this entity is not meant."""
        for place in self._places(name):
            if place.before or place.after:
                before, after = place.before.lower(), place.after.lower()
                self._longer[len(before), len(after)].add((before, after))
                self._in_relations.add(_snake(name))
            elif place.found == place.name or (not is_exact and names.name_id(name) == names.name_id(place.name)):
                self._shared.add(names.fold(name))
            else:
                self._other_spellings.add(place.found)

    def is_other_name(self, name: str, is_literal: bool = False) -> bool:
        """Whether something that `resembles` the entity is a name in its own right, as opposed to a phrase."""
        place = next(self._places(name))
        if place.is_possessive or _is_in(place.previous, "addressing", "before_a_name"):
            return False
        if place.is_all or len(name.split()) == 1:
            return not is_literal
        rest = re.findall(_WORD, f"{place.before} {place.after}")
        common = [word for word in rest if word.islower() and not _is_in(word, "particles") and _is_ordinary(word)]
        if any(_is_in(word, "determiners", "function_words", "before_a_name") for word in common):
            return False
        # With no capital to go by, "alice springs" is a name, but "photo of alice" is not.
        may_be_lower = not is_literal and place.found.islower() and not names.is_identifier(place.name)
        may_be_lower &= not any(word in ("of", "and", "the", "in") for word in rest)
        return may_be_lower or all(map(_is_proper, common))

    def in_text(self, text: str) -> bool:
        return any(
            names.is_identifier(place.name)
            or (not _is_part_of_a_name(place) and (place.is_all or not _is_word(place) or _is_used_as_a_name(place)))
            for place in self._candidates(text)
        )

    def in_label(self, label: str, is_vocabulary: bool = False) -> bool:
        """An id, a thread or a source; or as vocabulary, a kind, a type or a tool, where "user" is no one's name."""
        return any(
            not _is_word(place) or not place.found.islower() or (place.is_all and not is_vocabulary)
            for place in self._candidates(label)
        )

    def is_speaker(self, speaker: str) -> bool:
        return self.in_label(speaker) and not any(place.is_possessive for place in self._places(speaker))

    def in_relation(self, relation: str, keys: Iterable[str] = ()) -> bool:
        """`keys` are those of the tool's result that the relation was made from. They still have their capitals."""
        own = [snake for snake, name in self._snakes.items() if names.fold(name) not in self._shared]
        meant, others = {snake for snake in own if not _is_ordinary(snake.strip("_"))}, set(self._in_relations)
        for key in filter(self.may_be_in, keys):
            is_meant = self.in_text(key) and self.in_label(key, is_vocabulary=True)
            (meant if is_meant else others).update((_snake(key), _snake(key.lower())))
        words = _snake(relation)
        for other in sorted(others - meant, key=len, reverse=True):
            words = words.replace(other, "_ _")
        return any(name in words for name in meant)

    def _places(self, text: str) -> Iterator[_Place]:
        text = _plain(text) if self._spellings else ""
        for name, pattern in zip(self._spellings, self._patterns, strict=True):
            for match in pattern.finditer(text):
                before = re.sub(r"\\[nrt]\Z", "\n", text[max(0, match.start() - _CONTEXT) : match.start()])
                after = text[match.end() : match.end() + _CONTEXT]
                if _starts_a_word(before, match[0]) and _ends_a_word(match[0], after):
                    yield _Place(name, before, match[0], after)

    def _candidates(self, text: str) -> Iterator[_Place]:
        for place in self._places(text):
            if _is_secret(place):
                yield place
            elif names.fold(place.name) not in self._shared and not self._is_in_other_name(place):
                if _is_whole_identifier(place) if names.is_identifier(place.name) else not _is_in_address(place):
                    yield place

    def _is_in_other_name(self, place: _Place) -> bool:
        before, after = place.before.lower(), place.after.lower()
        return place.found in self._other_spellings or any(
            (before[len(before) - left :], after[:right]) in rests
            and not (right and _continues(after[right : right + 1]) and _continues(after[right - 1]))
            and not (left and _continues(before[: len(before) - left][-1:]) and _continues(before[-left]))
            for (left, right), rests in self._longer.items()
            if left <= len(before)
        )


def _is_whole_identifier(place: _Place) -> bool:
    """A mark joins it to more only if such an identifier could have it: `to:ann@x.com` and `a.py:12` are whole."""
    name = place.name
    if place.found != name and "@" not in name:
        return False
    if name.startswith("#") and re.search(r"\w/[\w.-]+\Z", place.before):  # another repository's
        return False
    joints = ".+-:" if ":" in name else ".+-"
    if "@" not in name and re.search(r"[/\\]|\.[^\W\d]\w*$", name):
        joints += "/\\"
        if place.before.endswith(("/", "\\")) and not re.search(r"(?<![\w./\\])\.[/\\]\Z", place.before):  # ./a is a
            return False
    joint = f"[{re.escape(joints)}]"
    is_continued = re.match(rf"_|(?:{joint}|@)+\w", place.after) or re.search(
        rf"(?:_|\w(?:{joint}|@)+)\Z", place.before
    )
    return not is_continued and not ("@" in name and re.search(r"[^\W\d]['’]\Z", place.before))


def _is_in_address(place: _Place) -> bool:
    return bool(re.match(r"[\w.+-]*@\w", place.after) or re.search(r"\w@[\w.-]*\Z", place.before))


def _is_word(place: _Place) -> bool:
    """Whether the name is also an ordinary word, as Will and Apple are."""
    return _is_ordinary(place.name) or _is_in(place.name, "calendar")


def _is_part_of_a_name(place: _Place) -> bool:
    """As in "Maria de Souza", "Mary-Ann" and "Ana Maria", where the store does not know those."""

    def is_name(word: str, must_be_known: bool) -> bool:
        if len(word) < 2 or word.isupper() or _is_in(word, "calendar", "function_words", "determiners", "titles"):
            return False
        if word.islower() != place.found.islower() or _is_in(word, "addressing", "before_a_name", "particles"):
            return False
        return (_is_proper(word) and not _is_ordinary(word)) if must_be_known or word.islower() else True

    words = re.match(rf"[ -]({_WORD})(?: ({_WORD}))?(?: ({_WORD}))?", place.after)
    later = [word for word in (words.groups() if words else ()) if word]
    while later and _is_in(later[0], "particles") and not _is_in(later[0], "english_particles"):
        del later[0]
    joined = re.search(rf"(?<!\w)({_WORD}) ({_WORD}) \Z", place.before[-40:])  # Vincent van Gogh
    if joined and _is_in(joined[2], "particles") and not _is_in(joined[2], "english_particles"):
        if joined[1].istitle() and is_name(joined[1], True):
            return True
    has_prefix = re.search(r"(?<!\w)[OD]'\Z", place.before) or (
        place.previous.istitle() and _is_in(place.previous, "saints")
    )
    if has_prefix or re.match(r" [A-HJ-Z]\. [A-Z][a-z]", place.after):
        return True
    earlier = re.search(rf"(?<!\w)({_WORD})[ -]\Z", place.before[-30:])
    return bool(later and is_name(later[0], False)) or bool(earlier and is_name(earlier[1], True))


def _is_used_as_a_name(place: _Place) -> bool:
    """For a name that is also a word: "ask Will" and "Will is late", but not "I will" or "Will you come?"."""
    if place.before.endswith("@") or _is_in(place.previous, "addressing", "titles"):
        return True
    if place.is_possessive:
        return place.found.istitle() or not _is_in(place.previous, "determiners")
    is_as_written = place.found == place.name and not place.name.islower()
    if not is_as_written and (place.name.isupper() or not place.found.istitle()):
        return False
    if _is_in(place.found, "calendar"):
        if (
            _is_in(place.previous, "before_a_month")
            or re.match(r",? \d", place.after)
            or re.search(r"\d\w* \Z", place.before)
        ):
            return False
    if not re.search(r"(?:\A|[.!?:\n\"“(*•-])\s*\Z", place.before) or not (word := place.following):
        return True
    if word in ("is", "was", "has", "does") or _is_in(word, "after_a_subject"):
        return True
    return (
        word.endswith(("s", "ed"))
        and not word.endswith(("eed", "ss"))
        and not _is_in(word, "determiners", "function_words")
    )
