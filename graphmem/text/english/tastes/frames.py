"""Fits the frames of tastes.toml to one part of a sentence."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from graphmem.text.english.tastes.chains import Chain, Verb
from graphmem.text.english.tastes.parts import asides
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Vocabulary

KINDS = ("favouring", "preferring", "cooling", "warming", "disliking", "loving", "liking", "ordering", "sampling")
_NEEDS = ("now", "very", "always", "usually")
_SLOTS = ("x", "x:doing", "old", "n", "_")
_MAX_SUBJECT_TOKENS = 10
_MAX_FILLER_TOKENS = 4  # that N or "_" stands for
_ALWAYS = re.compile(r"\b(?:always|any day|every time|all day|hands down)\b")
_USUALLY = re.compile(r"\b(?:usually|normally|mostly|mainly|only|always|instead)\b")
_VERY = re.compile(
    r"\b(?:really|so|super|massively|totally|properly|seriously|completely|officially|big time|for good|forever)\b"
)

Slots = dict[str, Sequence[Token]]


class Place(NamedTuple):
    """A slot, or a choice of words."""

    slot: str | None
    words: frozenset[str]
    optional: bool


class Frame(NamedTuple):
    kind: str
    subject: tuple[Place, ...]  # none where it is the person
    rest: tuple[Place, ...]
    needs: frozenset[str]
    negated: bool  # the negation is part of the idiom: "can't stand"


class Fit(NamedTuple):
    kind: str
    person: Sequence[Token] | None  # empty where it is left out, and None where the frame says "me" or "my"
    verb: Verb
    slots: Slots
    tokens: Sequence[Token]  # all that was fitted

    @property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]


@lru_cache(maxsize=8)
def _frames(vocabulary: Vocabulary) -> dict[str, list[Frame]]:
    """By verb, and those that spell out most come first."""

    def place(word: str) -> Place:
        bare = word.removesuffix("?")
        words = vocabulary.words[bare[1:]] if bare[0] == "@" else bare.split("|")
        return Place(bare if bare in _SLOTS else None, frozenset(words), word != bare)

    found = defaultdict[str, list[Frame]](list)
    for kind in KINDS:
        for entry in sorted(vocabulary.words[kind]):
            subject, _, predicate = entry.rpartition(" > ")
            words = predicate.split()
            negated, needs = words[0] == "not", frozenset(words[-1:]) & {*_NEEDS, "not"}
            verbs, *rest = words[negated : len(words) - len(needs)]
            frame = Frame(kind, tuple(map(place, subject.split())), tuple(map(place, rest)), needs, negated)
            for verb in verbs.split("|"):
                found[verb].append(frame)
    for frames in found.values():
        frames.sort(key=lambda f: -f.negated - sum(not p.optional for p in (*f.subject, *f.rest)))
    return dict(found)


class Fitter:
    def __init__(self, vocabulary: Vocabulary, tokens: Sequence[Token]) -> None:
        self._vocabulary, self._tokens = vocabulary, tokens
        self._words = [vocabulary.same.get(token.word, token.word) for token in tokens]
        self._asides = asides(vocabulary, tokens)
        self._chain = Chain(vocabulary, tokens, self._asides)

    def fits(self) -> Iterator[Fit]:
        """Each way to read the words as a subject, a verb and a frame, those with the shortest subject first."""
        frames, first = _frames(self._vocabulary), self._skip(0)
        for end in range(first, min(first + _MAX_SUBJECT_TOKENS, len(self._tokens))):
            if end > first and end - 1 in self._asides:
                continue
            verbs = list(self._chain.verbs(end))
            if end == first:  # "Big fan of jazz", "not my thing"
                negated = self._words[end] in ("not", "never")
                ceased = self._words[end : end + 2] == ["no", "longer"]
                verbs.append(Verb("be", end + negated + 2 * ceased, negated or ceased))
            for verb in verbs:
                for frame in frames.get(verb.lemma, ()):
                    yield from self._fit(frame, verb, first, end)
            if self._words[end] in ("am", "is", "are") or self._words[end - 1 : end] == ["i"]:
                return

    def _fit(self, frame: Frame, verb: Verb, first: int, end: int) -> Iterator[Fit]:
        if (frame.negated or "not" in frame.needs) and not verb.negated:
            return
        for slots in self._places(frame.rest, verb.rest, len(self._tokens), True):
            if not self._is_met(frame, verb):
                return
            if frame.negated:
                verb = replace(verb, negated=False, tense="present" if verb.tense == "would" else verb.tense)
            if "always" in frame.needs:
                verb = replace(verb, tense="present")
            if not frame.subject:
                yield Fit(frame.kind, self._tokens[first:end], verb, slots, self._tokens)
            elif first == end and frame.subject[0].slot == "x":
                yield Fit(frame.kind, None, verb, slots, self._tokens)
            elif (before := next(self._places(frame.subject, first, end, False), None)) is not None:
                yield Fit(frame.kind, None, verb, before | slots, self._tokens)
            return

    def _is_met(self, frame: Frame, verb: Verb) -> bool:
        said = " ".join(self._words)
        if "always" in frame.needs:
            return _ALWAYS.search(said) is not None and verb.tense in ("present", "would")
        if "usually" in frame.needs and not _USUALLY.search(said):
            return False
        if frame.needs & {"now", "very", "usually"}:
            is_strong = "very" in frame.needs and _VERY.search(said) is not None
            return is_strong or self._vocabulary.finds("change_of_taste", self._tokens)
        return True

    def _skip(self, at: int) -> int:
        while at in self._asides:
            at += 1
        return at

    def _places(self, places: Sequence[Place], at: int, end: int, may_trail: bool) -> Iterator[Slots]:
        if not places:
            after = self._skip(at)
            if after >= end or (may_trail and self._is_afterthought(at, after)):
                yield {}
            return
        place, others = places[0], places[1:]
        if place.slot is None:
            for here in range(at, min(self._skip(at) + 1, end)):
                if self._words[here] in place.words:
                    yield from self._places(others, here + 1, end, may_trail)
        if place.optional:
            yield from self._places(others, at, end, may_trail)
        if place.slot is None:
            return
        if place.slot == "x:doing" and not "".join(self._words[at : at + 1]).endswith("ing"):
            return
        is_value = place.slot not in ("n", "_")
        longest = end if is_value or (place.slot == "_" and not others) else min(end, at + _MAX_FILLER_TOKENS)
        for stop in range(at + 1, longest + 1) if others or not is_value else [end] * (at < end):
            for slots in self._places(others, stop, end, may_trail):
                yield {place.slot.partition(":")[0]: self._tokens[at:stop], **slots}

    def _is_afterthought(self, at: int, after: int) -> bool:
        starts = (
            span.start for kind in ("afterthought", "trailing") for span in self._vocabulary.spans(kind, self._tokens)
        )
        return any(at <= start <= after for start in starts)
