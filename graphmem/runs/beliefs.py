"""What an agent believed during a run, and which of those beliefs were wrong when it acted on them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal

from graphmem.facts import reading
from graphmem.ledger import bodies, claims, facts, runs
from graphmem.ledger.log import Entry, Moment, Snapshot, seq_of
from graphmem.ledger.projection import number_of
from graphmem.ledger.transaction import Ledger
from graphmem.ledger.versions import Version, fact_id
from graphmem.runs.tools import ids
from graphmem.runs.tools.calls import Thing, call_of
from graphmem.runs.tools.terms import is_entry, thing_of
from graphmem.runs.values import fields, is_distinctive
from graphmem.values import names, properties, timeline
from graphmem.values.records import Claim, Fact
from graphmem.values.rows import Rows
from graphmem.values.steps import REPLY, StaleBelief
from graphmem.values.times import OPEN

_MAX_SOURCES = 20  # the latest slots with one value, which are looked at

Slot = tuple[int, str]
Problem = Literal["outdated", "corrected", "retracted"]
ClaimEntry = Entry[bodies.Claim]


def learned(snap: Snapshot, entries: list[Entry], moment: Moment) -> Iterator[tuple[Entry, list[Entry]]]:
    """Each action and observation of a run, with the claims that it named as used, or that it stated."""
    stated: defaultdict[str, list[Entry]] = defaultdict(list)
    for claim in runs.stated(snap, [entry.seq for entry in entries if entry.op == "observation"], moment):
        stated[claim.body["observation"]].append(claim)
    for entry in entries:
        used = [seq_of(via) for _, rule, via in entry.body.get("links", ()) if rule == "belief" and via]
        yield entry, stated[entry.id] or [snap.entry(seq) for seq in used if not claims.hidden_part(snap, seq)]


def slot_of(snap: Snapshot, claim: ClaimEntry, known: int | None) -> Slot:
    return claims.ends_of(snap, claim.body, known)[0], claim.body["relation"]


def state(ledger: Ledger, snap: Snapshot, entries: list[Entry], moment: Moment, step: int | None) -> Rows[Fact]:
    """The facts that follow from what the run had been told before `step`, whatever the store knew."""
    slots: defaultdict[Slot, dict[int, Entry]] = defaultdict(dict)
    now = OPEN - 1
    for entry, said in learned(snap, entries, moment):
        for claim in said:
            slots[slot_of(snap, claim, moment.known)][claim.seq] = claim
        if entry.op == "action" and entry.body["number"] == step:
            now = entry.body["at"]
            break
    found, evidence = [], {}
    for (subject, relation), slot in slots.items():
        stated = [
            claims.timeline_claim(claim, claims.ends_of(snap, claim.body, moment.known)[1]) for claim in slot.values()
        ]
        is_event = snap.is_events(relation)
        lanes = [[claim] for claim in stated] if is_event else [stated]
        for fact in (fact for lane in lanes for fact in timeline.resolve(lane, snap.is_one(relation))):
            if fact.start <= now and (is_event or now < fact.stop):
                first = slot[fact.claims[0]]
                id = fact_id(
                    subject, relation, fact.object, fact.start, snap.lane(relation, fact.object, first.seq, False)
                )
                held_for = fact.start, fact.stop, first.recorded, OPEN
                found.append(Version(id, subject, relation, fact.object, *held_for, fact.properties, is_event))
                evidence[id] = Rows((claims.claim(snap, slot[seq]) for seq in fact.claims), Claim)
    held = reading.to_facts(ledger, snap, reading.in_order(facts.named(snap, found)), moment.known)
    return Rows((replace(fact, _claims=lambda fact: evidence[number_of(fact.id)]) for fact in held), Fact)


def audit(ledger: Ledger, snap: Snapshot, moment: Moment, audited: list[Entry]) -> Rows[StaleBelief]:
    """Without their followers, which `followers` adds."""
    found: Rows[StaleBelief] = Rows((), StaleBelief)
    for run in audited:
        entries = runs.seen(snap, run, moment)
        steps = {step.id: step for step in runs.steps(run, entries)}
        for action, claim in _reliances(snap, entries, moment):
            if action.body["at"] >= moment.earliest and (verdict := _judge(ledger, snap, action, claim, moment.known)):
                found.append(StaleBelief(steps[action.id], claims.claim(snap, claim), *verdict, (), 0))
    return found


def _reliances(snap: Snapshot, entries: list[Entry], moment: Moment) -> Iterator[tuple[Entry, Entry]]:
    """Each action with each claim that it relied on.

    It named the claim; or it passed a value that the run had learned; or it changed a thing on the strength of
    what it had last seen of it.
    """
    history, known = list(learned(snap, entries, moment)), _Knowledge(snap, moment.known)
    results = {entry.body.get("action"): (entry, said) for entry, said in history if entry.op == "observation"}
    for entry, said in history:
        if entry.op == "observation":
            known.learn(said)
        elif entry.op == "action":
            result, stated = results.get(entry.id, (None, []))
            inferred = known.behind(entry, result.body.get("text") if result else None, stated)
            yield from ((entry, claim) for claim in {claim.seq: claim for claim in (*said, *inferred)}.values())


class _Knowledge:
    """The claims that a run's results have stated so far."""

    def __init__(self, snap: Snapshot, known: int | None) -> None:
        self._snap, self._known = snap, known
        self._by_value = defaultdict[str, dict[Slot, Entry]](dict)
        self._by_subject = defaultdict[str, dict[tuple[Thing, str], Entry]](dict)  # by id; then thing and relation

    def learn(self, said: list[Entry]) -> None:
        for claim in (claim for claim in said if claim.op == "add" and not is_entry(claim.body["subject"])):
            self._by_value[_value(claim)][slot_of(self._snap, claim, self._known)] = claim
            if self._snap.is_one(claim.body["relation"]):
                thing = thing_of(claim.body["subject"])
                self._by_subject[thing.id][thing, claim.body["relation"]] = claim
        for claim in (claim for claim in said if claim.op == "end"):
            thing = thing_of(claim.body["subject"])
            self._by_subject[thing.id].pop((thing, claim.body["relation"]), None)

    def behind(self, action: Entry, result: str | None, stated: list[Entry]) -> Iterator[Entry]:
        """The claims that a call rests on. `stated` are those of its own result."""
        tool, input = action.body.get("tool", REPLY), action.body.get("input", "")
        if tool == REPLY:
            return
        call, given = call_of(tool, input, result), fields(input)
        values = {text for _, text in given} | {thing.id for thing in call.things}
        values |= {via for _, rule, via in action.body.get("links", ()) if rule == "value"}
        # A step that sets a slot back to an old value does not mistake it for the present one.
        values -= {_value(claim) for claim in stated if call.changes and self._restores(claim)}
        named = defaultdict[str, set[Thing]](set)  # by id. The 7 of `quantity=7` is no ticket
        for thing in call.things:
            named[thing.id].add(thing)
        for name, text in given:
            if (kind := _kind_under(name)) or (ids.is_id_field(name) and text not in named):
                named[text].add(Thing(text, kind))
        for value in sorted(values):
            yield from self._source_of(value, action.body["at"])
            for (subject, _), claim in self._by_subject.get(value, {}).items() if call.changes else ():
                if not ids.is_serial(value) or any(map(subject.may_be, named[value])):
                    yield claim

    def _source_of(self, value: str, at: int) -> list[Entry]:
        """The latest claim of a telling value. Of several slots with it, one that still has it is reason enough."""
        sources = list(islice(reversed(self._by_value.get(value, {}).values()), _MAX_SOURCES))
        is_telling = is_distinctive(value) or (len(value) > 3 and not re.fullmatch(r"[a-z]+|True|False", value))
        return sources[:1] if is_telling and not any(_holds(self._snap, c, at, self._known) for c in sources) else []

    def _restores(self, claim: ClaimEntry) -> bool:
        return claim.op == "add" and slot_of(self._snap, claim, self._known) in self._by_value.get(_value(claim), {})


def _value(claim: ClaimEntry) -> str:
    return str(names.spelling(claim.body["object"]))


def _kind_under(field: str) -> str:
    """`ticket` for `ticket_id`, `ticket_number` and `tickets`."""
    is_id = ids.is_id_field(field) or ids.is_weak_id_field(field)
    return "_".join(ids.kind_of(field) if is_id else ids.singular_words(field))


def _facts_of(snap: Snapshot, claim: ClaimEntry, valid: int, known: int | None) -> list[facts.Named]:
    subject, object = claims.ends_of(snap, claim.body, known)
    return facts.select(snap, Moment(valid, known), subject, claim.body["relation"], object)


def _holds(snap: Snapshot, claim: ClaimEntry, valid: int, known: int | None) -> bool:
    """An event stands until it is taken back."""
    if snap.is_events(claim.body["relation"]):
        return claims.retraction(snap, claim.seq, known) is None
    return bool(_facts_of(snap, claim, valid, known))


def _holds_as_described(snap: Snapshot, claim: ClaimEntry, valid: int, known: int | None) -> bool:
    if "properties" not in claim.body or snap.is_events(claim.body["relation"]):
        return _holds(snap, claim, valid, known)
    held = _facts_of(snap, claim, valid, known)
    said = properties.to_text(claim.body["properties"])
    return any(properties.same(fact.version.properties, said) for fact in held)


def _judge(
    ledger: Ledger, snap: Snapshot, action: Entry[bodies.Action], claim: ClaimEntry, known: int | None
) -> tuple[Problem, tuple[Fact, ...]] | None:
    """A fact that changed after the step ran was no stale belief: the world moved on."""
    when = action.body["at"]
    if _holds_as_described(snap, claim, when, known):
        return None
    subject, relation = slot_of(snap, claim, known)
    object = None if snap.is_one(relation) else claims.ends_of(snap, claim.body, known)[1]
    truth = [] if snap.is_events(relation) else facts.select(snap, Moment(when, known), subject, relation, object)
    problem: Problem = "outdated"
    if claims.retraction(snap, claim.seq, known):
        problem = "retracted"
    elif _holds_as_described(snap, claim, when, action.recorded):
        problem = "corrected"
    return problem, tuple(reading.to_facts(ledger, snap, truth, known))
