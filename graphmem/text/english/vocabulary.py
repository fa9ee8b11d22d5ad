"""Loads the words and phrasings of schema/english, and a user's additions. docs/text.md gives the notation."""

import re
import tomllib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, NamedTuple

from graphmem.text.english.tokens import Token
from graphmem.values import names
from graphmem.values.errors import InputError, quoted
from graphmem.values.lexical import singular, words_of
from graphmem.values.records import Cardinality
from graphmem.values.resources import SCHEMA

SLOTS = ("X", "OLD", "WHO", "WITH", "MY", "_")
SHAPES = ("name", "capital", "brand", "figure", "any", "text", "predicate")
Effect = Literal["holds", "starts", "stops"]
Form = Literal["base", "s", "past", "participle", "ing"]

_EFFECTS: tuple[Effect, ...] = ("holds", "starts", "stops")
_LISTS = (*_EFFECTS, "object", "never", "nouns", "cues", "asks")
_SINGLE = {
    "subject": ("person", "thing", "any"),
    "cardinality": ("one", "many"),
    "lasting": (True, False),
    "rivals": (True, False),
    "opposite": (),
}


class Part(NamedTuple):
    """One place in a phrasing: a slot, with the kinds that may fill it, or a choice of words."""

    slot: str | None
    words: tuple[str, ...]
    optional: bool = False


@dataclass(frozen=True, slots=True)
class Topic:
    """How one relation is spoken of."""

    relation: str
    subject: str = "person"
    object: Sequence[str] = ("any",)
    cardinality: Cardinality | None = None
    lasting: bool = False
    rivals: bool = False
    opposite: str | None = None
    never: Sequence[str] = ()
    nouns: Sequence[str] = ()
    cues: Sequence[str] = ()
    asks: Sequence[str] = ()


class Phrasing(NamedTuple):
    topic: Topic
    effect: Effect
    subject: Part
    negated: bool
    rest: tuple[Part, ...]
    needs: frozenset[str]
    value: str | None


class Vocabulary:
    def __init__(self, extra: Sequence[Path] = ()) -> None:
        self.words: defaultdict[str, set[str]] = defaultdict(set)
        self.topics: dict[str, Topic] = {}
        self.phrasings: defaultdict[str, list[Phrasing]] = defaultdict(list)  # by verb
        self.forms: defaultdict[str, dict[Form, str]] = defaultdict(dict)  # what a word may be a form of
        listed: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for file in [*sorted((SCHEMA / "english").glob("*.toml")), *extra]:
            try:
                self._read(tomllib.loads(file.read_text(encoding="utf-8-sig")), listed)
            except (OSError, ValueError) as error:
                raise InputError(f"{file}: {getattr(error, 'strerror', error)}") from None
        for relation, fields in listed.items():
            topic = Topic(relation, **{key: value for key, value in fields.items() if key not in _EFFECTS})
            self.topics[relation] = topic
            self._check_kinds(relation, [*topic.object, *topic.never])
            for effect in _EFFECTS:
                for text in fields.get(effect, ()):
                    self._add(topic, effect, text)
        # Sets are sorted, since their order differs from one process to the next. A verb may be irregular in two ways.
        irregular = sorted(map(str.split, self.words["irregular"]))
        regular = {*self.phrasings, *self.words["verb"]} - {forms[0] for forms in irregular}
        for verb, *pasts in sorted([*irregular, *([verb] for verb in regular)]):
            for form, word in _inflected(verb, pasts):
                self.forms[word][form] = verb
        self.same = {pair.split()[0]: pair.split()[-1] for pair in sorted(self.words["same"])}
        self.nouns = {noun: topic for topic in self.topics.values() for noun in topic.nouns}
        self.function = set[str]().union(*(self.words[k] for k in ("pronoun", "link", "preposition", "auxiliary")))
        self._patterns: dict[str, re.Pattern[str]] = {}
        self._tables: dict[str, dict[str, list[str]]] = {}
        for kind in self.words["expressions"] if extra else ():
            self.pattern(kind)

    def has(self, kind: str, word: str) -> bool:
        words = self.words[kind]
        return word in words or singular(word) in words

    def is_someone(self, noun: str) -> bool:
        return any(self.has(kind, noun) for kind in ("relative", "parent", "associate", "occupation"))

    def is_of_people(self, relation: str) -> bool:
        is_someone = self.is_someone(relation.rpartition("_")[2]) or self.is_someone(relation.replace("_", "-"))
        return relation in ("reports_to", "married_to") or (is_someone and not relation.startswith("favorite"))

    def says(self, kind: str, quote: str) -> bool:
        """Whether a list's pattern is found among the words of a text, without their marks."""
        return self.pattern(kind).search(" ".join(words_of(quote))) is not None

    def finds(self, kind: str, tokens: Iterable[Token]) -> bool:
        """Whether it is found among some tokens."""
        return self.pattern(kind).search(" ".join(token.word for token in tokens)) is not None

    def spans(self, kind: str, tokens: Sequence[Token]) -> list[range]:
        """Which tokens each match of it covers."""
        matches = list(self.pattern(kind).finditer(" ".join(token.word for token in tokens)))
        starts = list(accumulate((len(token.word) + 1 for token in tokens), initial=0)) if matches else []
        covered = (range(bisect_left(starts, each.start()), bisect_left(starts, each.end())) for each in matches)
        return list(filter(None, covered))

    def table(self, kind: str) -> dict[str, list[str]]:
        """A list whose entries are rows of words, by their first word."""
        if kind not in self._tables:
            self._tables[kind] = {first: rest for first, *rest in map(str.split, sorted(self.words[kind]))}
        return self._tables[kind]

    def pattern(self, kind: str) -> re.Pattern[str]:
        """Finds the entries of a list, which may be regular expressions, among words joined by spaces."""
        if kind not in self._patterns:
            choices = "|".join(sorted(self.words[kind], key=lambda entry: (-len(entry), entry)))
            try:
                self._patterns[kind] = re.compile(rf"(?<!\S)(?:{choices})(?!\S)")
            except re.error as error:
                raise InputError(f"[words] {kind} holds a bad regular expression: {error.msg}") from None
        return self._patterns[kind]

    def _read(self, document: dict[str, Any], listed: defaultdict[str, dict[str, Any]]) -> None:
        for table, fields in document.items():
            if not isinstance(fields, dict):
                raise ValueError(f"{table} must be under a heading, such as [words] or [lives_in]")
            for key, value in fields.items():
                if table == "words":
                    self.words[key].update(entry.lower() for entry in _entries(value, key))
                elif key in _LISTS:
                    earlier = listed[names.relation_name(table)]
                    earlier[key] = [*earlier.get(key, ()), *_entries(value, key)]
                elif key not in _SINGLE:
                    raise ValueError(f"[{table}] has the unknown key {key!r}; use {', '.join([*_LISTS, *_SINGLE])}")
                elif value in _SINGLE[key] or (isinstance(value, str) and not _SINGLE[key]):
                    listed[names.relation_name(table)][key] = value
                else:
                    raise ValueError(f"[{table}] {key} cannot be {quoted(value)}")

    def _add(self, topic: Topic, effect: Effect, text: str) -> None:
        pattern, _, value = text.partition(" = ")
        needs = frozenset(word for word in pattern.split() if word in ("NOW", "CUE", "END"))
        parts = [_part(word) for word in pattern.split() if word not in needs]
        subject = parts.pop(0) if parts and parts[0].slot else Part("WHO", ())
        negated = bool(parts) and parts[0].words == ("not",)
        slots = {part.slot for part in (subject, *parts)}
        if len(parts) <= negated or parts[negated].slot or not (value or effect == "stops" or slots & {"X", "WITH"}):
            raise InputError(f'[{topic.relation}] {text!r} needs a verb and then X, as in "live in X"')
        self._check_kinds(topic.relation, [kind for part in (subject, *parts) if part.slot for kind in part.words])
        for verb in parts[negated].words:
            rest = tuple(parts[negated + 1 :])
            self.phrasings[verb].append(Phrasing(topic, effect, subject, negated, rest, needs, value or None))

    def _check_kinds(self, relation: str, kinds: Iterable[str]) -> None:
        if unknown := [kind for kind in kinds if kind not in SHAPES and kind.lstrip("-") not in self.words]:
            raise InputError(f"[{relation}] {unknown[0]!r} is neither a list under [words] nor {', '.join(SHAPES)}")


@cache
def built_in() -> Vocabulary:
    return Vocabulary()


def _entries(value: object, key: str) -> list[str]:
    """A list, or one text with commas between its entries."""
    entries = value.split(",") if isinstance(value, str) else value
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        raise ValueError(f"{key} must be text or a list of texts")
    return [" ".join(entry.split()) for entry in entries if entry.strip()]


def _part(word: str) -> Part:
    slot, _, kinds = word.partition(":")
    if slot in SLOTS or slot == "...":
        return Part(slot, tuple(kinds.split("|")) if kinds else ())
    return Part(None, tuple(word.removesuffix("?").lower().replace(";", ",").split("|")), word.endswith("?"))


def _inflected(verb: str, irregular: list[str]) -> list[tuple[Form, str]]:
    stems = [verb.removesuffix("e") if len(verb) > 2 and not verb.endswith("ee") else verb]
    if re.search(r"(^|[^aeiou])[aeiou][bdgklmnprt]$", verb):  # stress decides on doubling, so allow both
        stems.append(verb + verb[-1])
    turned = verb[:-1] + "i" if re.search("[^aeiou]y$", verb) else None
    pasts = [(turned or stem.removesuffix("e")) + "ed" for stem in stems]
    third = (turned or verb) + ("es" if turned or re.search("(s|sh|ch|x|o)$", verb) else "s")
    found: list[tuple[Form, str]] = [("base", verb), ("s", third)]
    found += [("ing", stem + "ing") for stem in stems]
    found += [("past", word) for word in (irregular[:1] if irregular else pasts)]
    found += [("participle", word) for word in (irregular[-1:] if irregular else pasts)]
    return found
