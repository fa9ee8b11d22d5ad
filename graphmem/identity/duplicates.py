"""Proposes duplicates, and corrections for a misspelt name. It never merges."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rapidfuzz import fuzz, process

from graphmem.identity import likeness
from graphmem.identity.likeness import Parsed
from graphmem.ledger.entities import Known
from graphmem.values import names
from graphmem.values.errors import InputError, quoted

_NEIGHBOURS = 5  # how many neighbours each name meets in each order
_MIN_SIMILARITY = 55  # the token-set similarity below which words are not worth aligning

# Orders in which a name's duplicates tend to stand near it.
_ORDERS: list[Callable[[tuple[str, ...]], str]] = [
    "".join,
    lambda words: "".join(words)[::-1],
    lambda words: " ".join(sorted(words)),
    lambda words: f"{words[-1]} {words[0]}",
    lambda words: f"{words[0][::-1]} {words[-1][::-1]}",
    lambda words: likeness.sound("".join(words)),
    lambda words: words[0] if len(words) == 1 else "".join(word[0] for word in words),
]


class Pair(NamedTuple):
    a: Known
    b: Known
    score: float
    reason: str


def closest(name: str, known: list[str]) -> list[str]:
    found = process.extract(name, known, scorer=fuzz.ratio, processor=names.fold, score_cutoff=70)
    if not found and len(name) > 2:  # part of a longer name
        found = process.extract(name, known, scorer=fuzz.token_set_ratio, processor=names.fold, score_cutoff=100)
    return [match for match, _, _ in found[:3]]


def find(things: list[Known], min_score: float) -> list[Pair]:
    """Sorted-neighbourhood search: O(n log n), at the price of missing a pair that no order brings together."""
    if not isinstance(min_score, int | float) or not 0 < min_score <= 1:
        raise InputError(f"min_score must be above 0 and at most 1, not {quoted(min_score)}")
    # What a key, a scope or exact matching keeps apart was kept apart on purpose.
    things = [thing for thing in things if isinstance(thing.term, str) and len(thing.term) <= 200]
    parsed = [likeness.parse(str(thing.name)) for thing in things]
    found = []
    for one, other in sorted(_candidates(parsed)):
        a, b = things[one], things[other]
        if a.type is None or b.type is None or a.type == b.type:
            score, reason = likeness.compare(parsed[one], parsed[other])
            if score >= min_score:
                found.append(Pair(a, b, score, reason))
    return sorted(found, key=lambda pair: -pair.score)


def _candidates(parsed: list[Parsed]) -> set[tuple[int, int]]:
    texts = [" ".join(name.words) for name in parsed]
    return {
        (one, other) if one < other else (other, one)
        for one, other in _neighbours(parsed)
        if parsed[one].numbers == parsed[other].numbers
        and (
            fuzz.token_set_ratio(texts[one], texts[other], score_cutoff=_MIN_SIMILARITY)
            or " " not in texts[one]
            or " " not in texts[other]
        )
    }


def _neighbours(parsed: list[Parsed]) -> Iterator[tuple[int, int]]:
    usable = [index for index, name in enumerate(parsed) if name.words]
    for order in _ORDERS:
        ranked = [index for *_, index in sorted((parsed[i].numbers, order(parsed[i].words), i) for i in usable)]
        for distance in range(1, _NEIGHBOURS + 1):
            yield from zip(ranked, ranked[distance:], strict=False)
