"""Writes a run to the log: its steps, their links, and the facts that their results state."""

from bisect import bisect_left
from collections.abc import Container, Iterator
from functools import cache
from typing import Any

from graphmem.facts import door, relations
from graphmem.identity import resolve
from graphmem.ledger import bodies, claims, entities, facts, loads, runs
from graphmem.ledger.log import LATEST, Entry, Moment, is_entry_id, seq_of
from graphmem.ledger.transaction import Transaction
from graphmem.runs.links import Linker
from graphmem.runs.model import Action, Observation, Run
from graphmem.runs.secrets import earlier
from graphmem.runs.secrets.masker import Masker, fields_of
from graphmem.runs.tools.results import ResultReader
from graphmem.runs.tools.terms import Field, is_entry
from graphmem.values import names, times
from graphmem.values.errors import InputError
from graphmem.values.names import Term
from graphmem.values.statement import Logged, Reported, Statement
from graphmem.values.steps import REPLY

Event = Action | Observation
READING = 2  # the revision of the readers
_MAX_NUDGE = 1000  # microseconds by which a step may be placed later than it was taken, to break a tie


def start(tx: Transaction, id: str | None, at: int, isolate: bool, key: int | None = None, **about: Any) -> Entry:
    """Log a new run. An id that is taken gets a suffix."""
    body = bodies.Run(at=at) | _given(about | {"isolated": isolate or None})
    if id is not None:
        id = f"{id}~1" if is_entry_id(id) else id[:500]
        number = 1
        while runs.id_is_taken(tx, f"{id}~{number}" if number > 1 else id):
            number += 1 + number // 50  # so that thousands of namesakes stay cheap
        body["id"] = f"{id}~{number}" if number > 1 else id
    return tx.append("run", body, key)


def conclude(
    tx: Transaction, run: Entry[bodies.Run], at: int, outcome: str | None, reward: float | None, again: bool = True
) -> None:
    """Without `again`, an outcome that the run has ever had is no news: a file does not undo a later `finish`."""
    outcomes = runs.run_entries(tx, run.seq, "outcome")
    before = outcomes[-1:] if again else outcomes
    stated = _given({"outcome": outcome, "reward": reward})
    if stated and not any(stated.items() <= each.body.items() for each in before) and not run.body.get("erased"):
        tx.append("outcome", bodies.Outcome(run=run.id, at=at) | stated)


class RunWriter:
    """Takes the events of one run in order, over any number of transactions."""

    def __init__(self, run: Entry[bodies.Run], is_live: bool = True) -> None:
        self.run, self.steps, self.claims = run, 0, 0
        self.ids: dict[Event, str] = {}
        self.numbers: dict[str, int] = {}  # the step of each action and of each result, by id
        self.fields: list[Field] = []  # what the latest observation stated
        self._previous: str | None = None
        self._is_live = is_live
        self._linker = Linker(ResultReader(run.id if run.body.get("isolated") else None))

    def recall(self, event: Event, stored: Entry | None) -> None:
        """Catch up with an event that is in the log already, or that is never stored."""
        if isinstance(event, Action):
            self._linker.link(event)
        else:
            self._fields(event)
        if stored is not None:
            self._note(event, stored)

    def write(self, tx: Transaction, event: Event, at: int, key: int | None = None, ref: int | None = None) -> Entry:
        if isinstance(event, Action):
            entry = tx.append("action", self._action(event, at), key, ref)
        else:
            fields = self._fields(event)
            entry = tx.append("observation", self._observation(event, at), key)
            if fields:
                for field in [*fields, *_emptied(tx, fields, at)]:
                    self._state(tx, field, entry)
                tx.flush()
        self._note(event, entry)
        return entry

    def follow(self, step: Entry) -> None:
        """The next step comes after this one, though the events that it has taken do not lead there."""
        self.steps, self._previous = step.body["number"], step.id

    def _note(self, event: Event, entry: Entry) -> None:
        self.ids[event] = entry.id
        if isinstance(event, Action):
            self.follow(entry)
            self.numbers[entry.id] = self.steps
        elif event.action:
            self.numbers[entry.id] = self.numbers[self.ids[event.action]]

    def _action(self, action: Action, at: int) -> bodies.Action:
        causes, unsourced = self._linker.link(action)
        named = {source for source, _, _ in action.named_causes}
        inferred = [(id, rule, via) for source, rule, via in causes if (id := self.ids.get(source)) and id not in named]
        links = [[source, rule, via[:200]] for source, rule, via in [*action.named_causes, *inferred]]
        details = ("agent", "thought", "strategy", "source_index", "source_step", *runs.MEASURES)
        optional = {name: getattr(action, name) for name in details}
        optional |= {"previous": self._previous, "links": links or None, "unsourced": unsourced or None}
        body = bodies.Action(run=self.run.id, number=self.steps + 1, at=at, tool=action.tool, input=action.input)
        if action.tool == REPLY or action.has_ended:  # saying something needs no answer to succeed
            body["status"] = "ok"
        if action.at is None and not self._is_live:
            body["untimed"] = True
        elif action.at is not None and at - action.at > _MAX_NUDGE:
            body["taken_at"] = action.at
        body.update(_given(optional))
        return body

    def _observation(self, observation: Observation, at: int) -> bodies.Observation:
        body = bodies.Observation(run=self.run.id, kind=observation.kind, text=observation.text, observed_at=at)
        body["status"] = "error" if observation.failed else "ok"
        if observation.at is None and observation.kind == "result" and not self._is_live:
            if observation.action is None or observation.action.at is None:
                body["untimed"] = True
        if observation.action:
            body["action"] = self.ids[observation.action]
        if observation.is_told and not self.run.body.get("isolated"):
            body["told"] = True
            body.update(_given({"utc_offset": observation.offset or None}))
            if observation.said_at is not None and at - observation.said_at > _MAX_NUDGE:  # listed after a later one
                body["observed_at"] = observation.said_at
        body.update(_given({"speaker": observation.speaker, "exit_code": observation.exit_code}))
        return body

    def _fields(self, observation: Observation) -> list[Field]:
        """What an observation states. Files and tests belong to the run's own sandbox."""
        own, stated = self._linker.see(observation)
        found = [Field(_local(name, type, self.run.id), "status", [{"value": now}], False) for name, type, now in own]
        self.fields = [*found, *stated]
        return self.fields

    def _state(self, tx: Transaction, field: Field, observation: Entry[bodies.Observation]) -> None:
        """Claim what a result reports of one slot, and end what it no longer reports."""
        relation, at = field.relation, observation.body["observed_at"]
        if tx.is_events(relation):  # a result reports how things stand, and each look at it is no new event
            relation += "_reported"
        if field.is_list and field.objects:
            relations.define_if_new(tx, relation)
        if field.is_list and tx.is_one(relation):
            relation += "_list"
        said = Statement("add", Reported(field.subject), relation, None, observed=at, observation=observation.id)
        said = said._replace(cardinality=None if field.is_list else "one")
        added = [door.claim(tx, said._replace(object=Reported(term))).body["object"] for term in field.objects]
        self.claims += len(added)
        if (not added or not tx.is_one(relation)) and not field.is_partial:
            subject = resolve.to_write(tx, said.subject, "subject")
            for gone in _dropped(tx, subject, relation, added, at, field.is_list):
                self._end(tx, said._replace(op="end", object=Logged(gone), cardinality=None), gone, at)

    def _end(self, tx: Transaction, end: Statement, gone: Term, at: int) -> None:
        """An entry that has left its list takes its fields with it."""
        door.claim(tx, end)
        self.claims += 1
        for relation in _relations(tx, names.entity_id(gone), at) if is_entry(gone) else ():
            for value in _dropped(tx, gone, relation, [], at, is_list=True):
                self._end(tx, end._replace(subject=Logged(gone), relation=relation, object=Logged(value)), value, at)


def _local(name: str, type: str, run: str) -> Term:
    name = name[:500].strip() or "."
    return {"name": name, "type": type, "scope": run, **({} if names.is_identifier(name) else {"exact": True})}


def _relations(tx: Transaction, subject: int, at: int) -> list[str]:
    found = facts.select(tx, Moment(at), entities.canonical(tx, subject))
    return sorted({fact.version.relation for fact in found if not fact.version.is_event})


def _emptied(tx: Transaction, fields: list[Field], at: int) -> Iterator[Field]:
    """When `hold` becomes null, so does `hold_reason`. When no payment names a card, `payments_card_id` is empty."""
    reported = {(names.entity_id(field.subject), field.relation) for field in fields}
    held = cache(lambda subject: _relations(tx, subject, at))
    for field in fields:
        if field.is_partial or (field.objects and not field.is_list):
            continue
        own = held(subject := names.entity_id(field.subject))
        start = names.relation_name(f"{field.relation}_")[:-1]  # camelCase is folded once it has a part added
        first, last = (bisect_left(own, start + mark) for mark in "_`")  # "`" is the character after "_"
        for relation in own[first:last]:
            is_other = field.objects and (tx.is_one(relation) or relation.endswith(("_list", "_reported")))
            if (subject, relation) not in reported and not is_other:
                reported.add((subject, relation))
                yield Field(field.subject, relation, [], not tx.is_one(relation))


def _dropped(tx: Transaction, subject: Term, relation: str, objects: list[Term], at: int, is_list: bool) -> list[Term]:
    """The values of a slot that a result leaves out. A list speaks only for what earlier results put there."""
    kept = {entities.canonical(tx, names.entity_id(term)) for term in objects}
    dropped = []
    for fact in facts.select(tx, Moment(at), entities.canonical(tx, names.entity_id(subject)), relation):
        if fact.version.object not in kept:
            claim = tx.entry(facts.evidence(tx, fact.version, LATEST)[-1])
            if "observation" in claim.body or not is_list:
                dropped.append(claim.body["object"])
    return dropped


def store(
    tx: Transaction, run: Run, name: str, ordinal: int, isolate: bool, masker: Masker | None
) -> tuple[Entry, int, int]:
    """Store a run that was read from a file, or the part of it that is new.

    Each event's key hashes all the events up to it, so a run that has grown is known by its beginning.
    `ordinal` tells apart the runs of one file that begin alike. Gives the run, its new steps and claims.
    The keys are those of the texts as they were read, so that a run is known whether or not it was masked.
    """
    events, keys = keyed(tx, run, ordinal)
    entry, stored = _stored_part(tx, keys)
    fresh = len(events) - len(stored)
    moments = moments_of(tx, stamps_of(run, events), fresh)
    if entry is not None and (
        not fresh or claims.hidden_part(tx, entry.seq) == "whole" or claims.retraction(tx, entry.seq)
    ):
        outcome = Masker(tx.keys).hide(run.outcome) if masker else run.outcome
        conclude(tx, entry, moments[-1], outcome, run.reward, again=False)
        return entry, 0, 0
    if masker:
        mask(tx, run, masker, entry, events[len(stored) :])
    if entry is None:
        entry = begin(tx, run, name, events, keys[0], isolate, at=moments[0])
    writing, known = RunWriter(entry, is_live=False), dict(zip(events, stored, strict=False))
    new = dict(zip(events[len(stored) :], zip(moments, keys[len(stored) + 1 :], strict=False), strict=True))
    for event in run.events:
        if event in new:
            writing.write(tx, event, *new[event])
        else:
            writing.recall(event, known.get(event))
    conclude(tx, entry, moments[-1], run.outcome, run.reward, again=False)
    return entry, sum(isinstance(event, Action) for event in new), writing.claims


def begin(
    tx: Transaction,
    run: Run,
    name: str,
    events: list[Event],
    key: int,
    isolate: bool,
    at: int | None = None,
    **about: Any,
) -> Entry:
    stamps = stamps_of(run, events)
    about |= {name: getattr(run, name) for name in ("task", "format", "domain", "importance")}
    about |= {"reading": READING, "untimed": all(stamp is None for stamp in stamps) or None}
    at = moments_of(tx, stamps, len(events))[0] if at is None else at
    return start(tx, run.id or name, at, isolate, key, task_id=run.label, **about)


def is_known(tx: Transaction, run: Run, ordinal: int) -> bool:
    """Whether `store` would find a stored run that this one repeats or continues."""
    return _stored_part(tx, keyed(tx, run, ordinal)[1])[0] is not None


def begun_alike(tx: Transaction, run: Run, ordinal: int) -> list[Entry]:
    """Some stored runs that have this one's id and its first event."""
    first = keyed(tx, run, ordinal)[1][1:2]
    return [tx.entry(seq_of(event.body["run"])) for key in first for event in loads.seen(tx, key, most=100)]


def keyed(tx: Transaction, run: Run, ordinal: int) -> tuple[list[Event], list[int]]:
    events = [event for event in run.events if not (isinstance(event, Observation) and event.boilerplate)]
    keys = [tx.keys.run(run.id, run.label, ordinal, None if events else run.task)]
    for event in events:
        content = (event.tool, event.input) if isinstance(event, Action) else event.text
        keys.append(tx.keys.event(keys[-1], event.at, content))
    return events, keys


def mask(
    tx: Transaction,
    run: Run,
    masker: Masker,
    stored: Entry | None,
    fresh: list[Event],
    rewritable: Container[str] = bodies.BODIES,
) -> None:
    """A run that has grown may show only now that its stored part has a secret.

    Entries of the `rewritable` operations are rewritten, and others are forgotten.
    """
    is_fresh = set(fresh).__contains__
    masker.learn([fields_of(each) for each in (run, *(event for event in run.events if not is_fresh(event)))])
    if (secrets := masker.learn([*map(fields_of, fresh)])) and stored is not None:
        found = earlier.with_secrets(tx, stored, masker, secrets)
        own = [each for each in found if each.op in rewritable]
        earlier.rewrite(tx, own)
        earlier.hide(tx, [each for each in found if each not in own])
    masker.mask_fields(event for event in run.events if not is_fresh(event))
    masker.masked.clear()  # only what is stored now is counted
    masker.mask_fields([run, *fresh])


def _stored_part(tx: Transaction, keys: list[int]) -> tuple[Entry | None, list[Entry]]:
    """The stored run that this one repeats or continues, and its events."""
    tx.spill_log()
    matched = bisect_left(keys, True, key=lambda key: not loads.seen(tx, key))
    if matched == len(keys) == 1:
        return loads.seen(tx, keys[0])[0], []
    for last in loads.seen(tx, keys[matched - 1]) if matched > 1 else ():
        if not runs.has(tx, run := seq_of(last.body["run"]), last.seq):
            continue
        if matched == len(keys) or runs.last_event(tx, run) == last.seq:
            events = [entry for entry in runs.run_entries(tx, run) if entry.op != "outcome"]
            return tx.entry(run), events[: matched - 1]
    return None, []


def stamps_of(run: Run, events: list[Event]) -> list[int | None]:
    found = [(event.said_at or event.at) if isinstance(event, Observation) else event.at for event in events]
    return [run.began_at if stamp is None and not index else stamp for index, stamp in enumerate(found)]


def moments_of(tx: Transaction, stamps: list[int | None], count: int) -> list[int]:
    """Rising times for the last `count` events, at least one. Ties would let one state hide another."""
    count = max(count, 1)
    first_stamped = next((stamp - index for index, stamp in enumerate(stamps) if stamp is not None), None)
    if first_stamped is None:
        first = tx.moments(count)
        return list(range(first, first + count))
    found = [first_stamped - 1]
    for stamp in stamps:
        found.append(max(found[-1] + 1, found[-1] if stamp is None else stamp))
    if found[-1] > times.LAST:
        raise InputError("the run's timestamps go past the year 9999")
    return found[-count:]


def _given(fields: dict[str, Any]) -> Any:
    """A body leaves out what is not set."""
    return {name: value for name, value in fields.items() if value is not None}
