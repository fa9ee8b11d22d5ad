"""The rules of time: from the claims of one slot to its facts. Pure functions on integers.

The rule numbers are those of docs/time.md. No rule lets a claim change anything before its own start,
which is why the ledger may resolve a window of a long history in place of all of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush, merge, nlargest
from typing import Literal, NamedTuple

from graphmem.values.properties import same
from graphmem.values.times import OPEN, UNKNOWN

ANY = 0  # the object of an end that names none
# Where properties change, so many earlier claims go on as evidence. All of them would be quadratically many.
MAX_CARRIED_CLAIMS = 16

Reason = Literal["open", "expired", "ended", "superseded", "dependency"]
Interval = tuple[int, int]


class Claim(NamedTuple):
    start: int
    observed: int
    arrival: int
    object: int
    valid_to: int = OPEN
    is_end: int = 0
    lacking_from: int = OPEN  # for a snapshot's row, the first later snapshot that lacks it
    properties: str = ""
    also: int = 0


class Span(NamedTuple):
    """How long one claim stands, covered or not."""

    claim: Claim
    stop: int
    reason: Reason
    reach: int  # from here on, the claim has no effect on any other
    is_added: bool = False  # by rule 11


@dataclass(slots=True)
class Stretch:
    """A fact: one object over one interval."""

    object: int
    start: int
    stop: int
    claims: list[int] = field(default_factory=list)  # its evidence, by arrival
    fresh: bool = False  # no claim from before `start` has an effect from `start` on
    properties: str = ""
    is_added: bool = False  # its value rests on rule 11, at least in part, so it may overlap other facts


def order(claim: Claim) -> tuple[int, int, int, int]:
    return claim.start, -claim.valid_to if claim.start == UNKNOWN else 0, claim.observed, claim.arrival


def resolve(claims: Iterable[Claim], one: bool, parents: Sequence[list[Interval]] = ()) -> list[Stretch]:
    """The facts that follow from `claims`, oldest first. O(n log n), plus the evidence listed.

    `parents` holds, for each relation that this one depends on, the result of `values`.
    """
    claims = sorted(claims)
    if not parents and (plain := _succession(claims, one)) is not None:
        return plain
    all_spans = spans(claims, one, parents)
    standing = [span for span in all_spans if span.stop > span.claim.start]
    facts = _with_evidence(_one_at_a_time(standing) if one else join(_pieces(standing)), standing)
    passed, reach = 0, UNKNOWN
    for fact in facts:
        while passed < len(all_spans) and all_spans[passed].claim.start < fact.start:
            reach = max(reach, all_spans[passed].reach)
            passed += 1
        fact.fresh = reach <= fact.start
    return facts


def _one_at_a_time(standing: list[Span]) -> list[Stretch]:
    """The values of a `one` slot: those that win by rule 4, joined with those that rule 11 adds."""
    rivals, added = [s for s in standing if not s.is_added], [s for s in standing if s.is_added]
    covering = ((span.claim.object, start, stop) for span, start, stop in _cover(rivals))
    if not added:
        return join(covering)
    found = join(merge(covering, _pieces(added), key=lambda piece: piece[1]))
    starts = defaultdict[int, list[int]](list)
    for span in reversed(added):
        starts[span.claim.object].append(span.claim.start)
    for value in found:
        while (own := starts[value.object]) and own[-1] < value.stop:
            own.pop()
            value.is_added = True
    return found


def _succession(ordered: list[Claim], one: bool) -> list[Stretch] | None:
    """The usual slot, which needs rules 3 and 7 alone: a lone claim, or open ones with different starts. Else None."""
    facts: list[Stretch] = []
    before = None
    for start, _, arrival, object, valid_to, is_end, lacking_from, properties, also in ordered:
        if is_end or also or start == before or lacking_from < OPEN or (valid_to < OPEN and len(ordered) > 1):
            return None
        before = start
        if facts and facts[-1].object == object:
            if properties not in ("", facts[-1].properties):
                return None
            facts[-1].claims.append(arrival)
            continue
        if facts:
            if not one:
                return None
            facts[-1].stop = start
        facts.append(Stretch(object, start, valid_to, [arrival], True, properties))
    return facts


def values(slot: Iterable[Span]) -> list[Interval]:
    """When each value of a slot starts and stops, as rule 6 sees it: being covered is not stopping."""
    standing = (span for span in slot if span.stop > span.claim.start and not span.is_added)
    return [(value.start, value.stop) for value in join(_pieces(standing))]


def spans(claims: Iterable[Claim], one: bool, parents: Sequence[list[Interval]] = ()) -> list[Span]:
    """Where each claim stops, in order: every rule but covering, joining and describing."""
    ordered = sorted(claims, key=order)
    if one and any(claim.also for claim in ordered):  # rule 11
        added = (span._replace(is_added=True) for span in spans((c for c in ordered if c.also or c.is_end), False))
        rivals = spans((claim for claim in ordered if not claim.also), one, parents)
        return list(merge(rivals, added, key=lambda span: order(span.claim)))
    interruptions = _interruptions(ordered, one)
    restated = {(c.object, c.start): c.valid_to for c in ordered if c.valid_to < OPEN}
    bounds: defaultdict[int, list[int]] = defaultdict(list)
    dependencies = [Dependency(parent) for parent in parents]
    found = []
    for claim, interruption in zip(ordered, interruptions, strict=True):
        if claim.is_end:
            continue
        until = claim.valid_to if claim.start == UNKNOWN else restated.get((claim.object, claim.start), OPEN)
        earlier = bounds[claim.object]
        while earlier and earlier[0] <= claim.start:
            heappop(earlier)
        stop: int
        reason: Reason
        if until < OPEN:  # rule 1
            stop, reason = until, "expired"
            heappush(earlier, until)
        else:
            stop, reason = (earlier[0], "expired") if earlier else (OPEN, "open")  # rule 5
            for dependency in dependencies:  # rule 6
                if (limit := dependency.stop(claim.start)) < stop:
                    stop, reason = limit, "dependency"
        if claim.lacking_from < stop:  # rule 10
            stop, reason = claim.lacking_from, "ended"
        if interruption[0] < stop:  # rules 2 and 3
            stop, reason = interruption
        found.append(Span(claim, stop, reason, until if until < OPEN else stop))
    return found


class Dependency:
    """Rule 6 for one parent relation. Ask about starts in rising order."""

    def __init__(self, parent: list[Interval]) -> None:
        self._coming = sorted(parent, reverse=True)
        self._held: list[int] = []

    def stop(self, start: int) -> int:
        while self._coming and self._coming[-1][0] <= start:
            heappush(self._held, self._coming.pop()[1])
        while self._held and self._held[0] <= start:
            heappop(self._held)
        return self._held[0] if self._held else self._coming[-1][1] if self._coming else OPEN


def _interruptions(ordered: list[Claim], one: bool) -> list[tuple[int, Reason]]:
    """Rules 2 and 3: for each claim, the first later one that ends or supersedes it."""
    found: list[tuple[int, Reason]] = []
    ends: dict[int, int] = {}
    blanket = blanket_after = OPEN  # the two nearest times of ends that name no object
    rival, rival_start, other_start = ANY, OPEN, OPEN  # the nearest open claim, and of another object
    for claim in reversed(ordered):
        ended = min(ends.get(claim.object, OPEN), blanket if blanket > claim.start else blanket_after)
        superseded = other_start if claim.object == rival else rival_start
        found.append((superseded, "superseded") if superseded < ended else (ended, "ended"))
        if claim.is_end and claim.object != ANY:
            ends[claim.object] = claim.start
        elif claim.is_end:
            if claim.start < blanket:
                blanket, blanket_after = claim.start, blanket
        elif one and claim.valid_to == OPEN:
            if claim.object != rival:
                rival, other_start = claim.object, rival_start
            rival_start = claim.start
    return found[::-1]


def _pieces(standing: Iterable[Span]) -> Iterator[tuple[int, int, int]]:
    return ((span.claim.object, span.claim.start, span.stop) for span in standing)


def _cover(standing: list[Span]) -> Iterator[tuple[Span, int, int]]:
    """Rule 4: at each moment the last claim in order wins, which is the top of a stack."""
    stack: list[Span] = []
    for index, span in enumerate(standing, 1):
        stack.append(span)
        moment = span.claim.start
        horizon = standing[index].claim.start if index < len(standing) else OPEN
        while stack and moment < horizon:
            top = stack[-1]
            if top.stop <= moment:
                stack.pop()
            else:
                yield top, moment, (moment := min(top.stop, horizon))


def join(pieces: Iterable[tuple[int, int, int]]) -> list[Stretch]:
    """Rule 7, for pieces in order of their start."""
    facts: list[Stretch] = []
    latest: dict[int, Stretch] = {}
    for object, start, stop in pieces:
        if (fact := latest.get(object)) is not None and start <= fact.stop:
            fact.stop = max(fact.stop, stop)
        else:
            latest[object] = Stretch(object, start, stop)
            facts.append(latest[object])
    return facts


def _with_evidence(values: list[Stretch], standing: list[Span]) -> list[Stretch]:
    by_object = defaultdict[int, tuple[list[Stretch], list[Span]]](lambda: ([], []))
    for value in values:
        by_object[value.object][0].append(value)
    for span in standing:
        by_object[span.claim.object][1].append(span)
    facts = [fact for own, claims in by_object.values() for fact in _describe(own, claims)]
    return sorted(facts, key=lambda fact: fact.start)


def _describe(values: list[Stretch], standing: list[Span]) -> Iterator[Stretch]:
    """Rule 8 for one object. A claim is evidence for each of its facts that it overlaps."""
    begun: list[tuple[int, int]] = []  # the earlier claims that may still stand, the last to arrive on top
    waiting, before = standing[::-1], None
    for fact, describer in _split(values, list(_cover([span for span in standing if span.claim.properties]))):
        own = []
        while waiting and waiting[-1].claim.start < fact.stop:
            span = waiting.pop()
            if span.claim.start < fact.start:
                heappush(begun, (-span.claim.arrival, span.stop))
            else:
                own.append((-span.claim.arrival, span.stop))
        most, carried = MAX_CARRIED_CLAIMS if fact.start == before else len(begun), list[tuple[int, int]]()
        while begun and len(carried) < most:
            if (claim := heappop(begun))[1] > fact.start:
                carried.append(claim)
        for claim in carried + own:
            heappush(begun, claim)
        fact.claims, before = sorted({-arrival for arrival, _ in carried + own} | describer), fact.stop
        yield fact


def _split(values: list[Stretch], described: list[tuple[Span, int, int]]) -> Iterator[tuple[Stretch, set[int]]]:
    """Each value in parts that have one set of properties, each part with the claim that gives it those."""
    described.reverse()
    for value in values:
        parts, moment = list[tuple[Stretch, set[int]]](), value.start
        while moment < value.stop:
            while described and described[-1][2] <= moment:
                described.pop()
            span, start, stop = described[-1] if described else (None, OPEN, OPEN)
            claim = span.claim if span and start <= moment else None
            properties, stop = (claim.properties, stop) if claim else ("", start)
            if not parts or not same(parts[-1][0].properties, properties):
                part = Stretch(value.object, moment, 0, properties=properties, is_added=value.is_added)
                parts.append((part, {claim.arrival} if claim else set()))
            parts[-1][0].stop = moment = min(stop, value.stop)
        yield from parts


class Tail(NamedTuple):
    """The little that `follow` needs to know of the claims that came before."""

    last: Stretch  # the last fact; `claims` holds its evidence if that is one claim, else nothing
    latest: tuple[int, int]  # the greatest (start, observed) of any claim or end
    reach: int  # the greatest valid_to that any claim was written with
    own_reach: int  # the same, among claims of the new claim's object


def follow(tail: Tail, claim: Claim) -> list[Stretch] | None:
    """What the last fact becomes when `claim` sorts last, in constant time; None if `resolve` must decide.

    The first stretch continues the last fact, and lists only the evidence that is new to it. In a `many`
    relation, the tail is that of the claim's object alone. No dependency or snapshot may have a stop ahead.
    """
    last, start, evidence = tail.last, claim.start, [claim.arrival]

    def until(stop: int, claims: list[int]) -> Stretch:
        return Stretch(last.object, last.start, stop, claims, last.fresh, last.properties)

    if (start, claim.observed) < tail.latest or start < last.start:
        return None
    is_same = claim.object == last.object
    if (
        is_same
        and not claim.is_end
        and claim.valid_to == last.stop == OPEN
        and claim.properties in ("", last.properties)
    ):
        return [until(OPEN, evidence)]
    if start in (tail.latest[0], last.start):
        return None
    if claim.is_end:
        simple = claim.object == ANY or (is_same and tail.reach <= start) or last.stop <= start
        return [until(min(last.stop, start), [])] if simple else None
    if is_same and start <= last.stop and (claim.properties or last.properties):
        return None
    if is_same and start <= last.stop and (claim.valid_to < OPEN or tail.own_reach <= start):
        return [until(max(last.stop, claim.valid_to), evidence)]
    if tail.own_reach > start:
        return None
    fresh = tail.reach <= start and (last.stop <= start or claim.valid_to == OPEN)
    facts = [
        until(min(last.stop, start), []),
        Stretch(claim.object, start, claim.valid_to, evidence, fresh, claim.properties),
    ]
    if claim.valid_to < last.stop:
        if not last.claims:
            return None
        facts.append(Stretch(last.object, claim.valid_to, last.stop, last.claims, False, last.properties))
    return facts


def redescribe(last: Stretch, claim: Claim) -> list[Stretch] | None:
    """As `follow`, for an open claim that only changes the properties of an open fact, and starts after all others.

    `last.claims` is all its evidence, or at least the latest `MAX_CARRIED_CLAIMS`, and none of those may have a stop.
    """
    if same(claim.properties, last.properties):
        return None
    evidence = sorted([*nlargest(MAX_CARRIED_CLAIMS, last.claims), claim.arrival])
    ended = Stretch(last.object, last.start, claim.start, [], last.fresh, last.properties)
    return [ended, Stretch(last.object, claim.start, OPEN, evidence, False, claim.properties)]
