"""Brings a stored run up to a fuller reading of its trace, in which any step may have changed or moved.

The run is withdrawn from its first difference on, and written again from there. Where that would lose something, as
after a restart, the steps that it lacks are added at its end instead.
"""

from collections import defaultdict, deque
from typing import Any

from graphmem.ledger import bodies, claims, loads, runs
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.runs import storing
from graphmem.runs.model import Action, Observation, Run
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.storing import Event, RunWriter

_DETAILS = ("agent", "thought", *runs.MEASURES)
_CLOSE = 1000  # microseconds within which a stored step is at the time of its span


def revise(tx: Transaction, run: Run, own_last: int | None, masker: Masker | None, may_rewrite: bool) -> Entry:
    """`own_last` is the run's last event as the caller left it. If it still is, the reading has all that is stored.

    Without `may_rewrite`, a secret that comes to light is cut only out of such a run, and elsewhere forgotten.
    """
    assert run.id is not None
    entry = runs.named(tx, run.id)
    events, keys = storing.keyed(tx, run, 1)
    if erased := [each for each in loads.seen(tx, keys[0]) if entry is None and each.body.get("erased")]:
        return erased[-1]
    if entry is None or entry.body.get("format") != run.format:
        return storing.store(tx, run, run.id, 1, False, masker)[0]
    if claims.hidden_part(tx, entry.seq) == "whole" or claims.retraction(tx, entry.seq):
        return entry
    stored = [each for each in runs.run_entries(tx, entry.seq) if each.op != "outcome"]
    is_own = bool(stored) and stored[-1].seq == own_last
    key_of = dict(zip(events, keys[1:], strict=True))
    was_stored = {each.key for each in stored}
    if masker:
        fresh = [event for event in events if key_of[event] not in was_stored]
        own = bodies.BODIES.keys() - {"lesson"} if is_own else set()
        storing.mask(tx, run, masker, entry, fresh, bodies.BODIES if may_rewrite else own)
        entry, stored = tx.entry(entry.seq), list(tx.several([each.seq for each in stored]))
    known = _matched(events, key_of, stored)
    if (is_own or len(known) == len(stored)) and not _has_taken_back(tx, entry, stored):
        agrees = [_is_as(event, key_of[event], each) for event, each in zip(events, stored, strict=False)]
        same = agrees.index(False) if False in agrees else len(agrees)  # how many begin alike
        if not same or run.task != entry.body.get("task"):
            tx.append("withdraw", bodies.Target(target=entry.id))
            entry, same = storing.begin(tx, run, run.id, events, keys[0], False, previous=entry.id), 0
        elif same < len(stored):
            tx.append("withdraw", bodies.Target(target=stored[same].id))
        known, stored = dict(zip(events[:same], stored, strict=False)), stored[:same]
    _write(tx, run, entry, key_of, known, stored)
    return entry


def _write(
    tx: Transaction, run: Run, entry: Entry, key_of: dict[Event, int], known: dict[Event, Entry], stored: list[Entry]
) -> None:
    writing, fresh = RunWriter(entry, is_live=False), [event for event in key_of if event not in known]
    latest = _time(stored[-1]) if stored else None
    stamps = storing.stamps_of(run, fresh)
    moments = storing.moments_of(tx, stamps if latest is None else [latest, *stamps], len(fresh))
    times = dict(zip(fresh, moments, strict=False))
    last_step = next((each for each in reversed(stored) if each.op == "action"), None)
    for event in run.events:
        if event not in times:
            writing.recall(event, known.get(event))
            continue
        if last_step:
            writing.follow(last_step)
        written = writing.write(tx, event, times[event], key_of[event])
        last_step = written if written.op == "action" else last_step


def _has_taken_back(tx: Transaction, run: Entry, stored: list[Entry]) -> bool:
    """Writing the run again would bring back what its owner has forgotten, erased or retracted."""
    members = [each.seq for each in (run, *stored, *runs.all_stated(tx, [each.seq for each in stored]))]
    return runs.are_any_taken_back(tx, members) or any(
        each.op == "action" and "input" not in each.body for each in stored
    )


def _is_as(event: Event, key: int, entry: Entry) -> bool:
    body = entry.body
    if key != entry.key:
        return False
    if isinstance(event, Action):
        return all(getattr(event, name) == body.get(name) for name in _DETAILS)
    has_failed = body["status"] == "error"
    return (event.failed, event.exit_code, event.speaker) == (has_failed, body.get("exit_code"), body.get("speaker"))


def _matched(events: list[Event], key_of: dict[Event, int], stored: list[Entry]) -> dict[Event, Entry]:
    """The entry of each event that is stored already, wherever it stands."""
    by_key = {entry.key: entry for entry in stored}
    found = {event: by_key[key_of[event]] for event in events if key_of[event] in by_key}
    taken = {entry.seq for entry in found.values()}
    answered = {entry.body.get("action") for entry in stored}
    free: defaultdict[tuple[Any, ...], deque[Entry]] = defaultdict(deque)
    for entry in stored:
        if entry.seq in taken:
            continue
        body = entry.body
        if entry.op == "action":
            free[body.get("tool"), body.get("input")].append(entry)
            if "input" not in body:  # erased, so only its time tells which call it was
                free[body.get("tool"), None, _time(entry) // _CLOSE].append(entry)
        else:
            text = None if body["kind"] == "result" else body.get("text")
            free[body["kind"], body.get("action"), text].append(entry)
    for event in (each for each in events if each not in found):
        if isinstance(event, Observation):
            action = found.get(event.action) if event.action else None
            fitting = free[event.kind, action and action.id, None if event.kind == "result" else event.text]
            if not fitting and event.kind == "message":
                fitting = free["message", None, event.text]
            if fitting and (event.kind != "result" or action):
                found[event] = fitting.popleft()
            continue
        for fitting in (free[event.tool, event.input], free[event.tool, None, (event.at or 0) // _CLOSE]):
            if match := next((each for each in fitting if _may_be(event, each, each.id in answered)), None):
                found[event] = match
                fitting.remove(match)
                break
    return found


def _may_be(action: Action, entry: Entry, is_answered: bool) -> bool:
    """A call may be repeated. One that only a prompt or a model's request has shown has no time of its own."""
    if not (action.at and is_answered and action.duration is not None and "duration" in entry.body):
        return True
    return bool(abs(entry.body.get("taken_at", _time(entry)) - action.at) <= _CLOSE)


def _time(entry: Entry) -> int:
    return int(entry.body["at" if entry.op == "action" else "observed_at"])
