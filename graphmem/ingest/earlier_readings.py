"""Knows a run again that an earlier version stored, though its log is now read differently.

A run is known by a hash of its events, which changes when a reader learns to see more. The stored run is then found by
its id, its start or its name, and is the same if the log has every word of it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from graphmem.ingest.messages.fields import decoded
from graphmem.ledger import claims, loads, runs
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.runs import storing
from graphmem.runs.model import Action, Observation, Run
from graphmem.values.rows import counted
from graphmem.values.steps import REPLY

_WORD = re.compile(r"[^\W_]+")
_OUR_WORDS = {"command", "view", "true", "false", "null"}  # which a reader may add to a text
_MAX_CANDIDATES = 200
_PLAIN = "OpenAI chat messages"


class _Counts(NamedTuple):
    calls: int
    errors: int


class EarlierReadings:
    def __init__(self, tx: Transaction) -> None:
        self._tx, self._until = tx, tx.head.seq
        self._words: tuple[Any, set[str]] = None, set()  # of the latest document
        self._claimed: set[int] = set()

    def find(
        self, run: Run, names: tuple[str, ...], ordinal: int, document: Any, warn: Callable[[str], None]
    ) -> Entry | None:
        """The stored run that this one is another reading of. None if it is new, or is known by its keys."""
        if not self._index or storing.is_known(self._tx, run, ordinal):
            return None
        times = [event.at for event in run.events if event.at is not None]
        texts = [event.text for event in run.events[:8] if isinstance(event, Observation)]
        marks = (*times, run.id, *names, run.label, run.task, *texts)
        marked = {entry.seq: entry for mark in marks for entry in self._index.get(mark, ())[-_MAX_CANDIDATES:]}
        # What is erased has no words to compare. Plain messages are read as ever, so one that differs is another run.
        alike = [] if run.format == _PLAIN else storing.begun_alike(self._tx, run, ordinal)
        begun = {entry.seq: entry for entry in alike if "reading" not in entry.body}
        for seq, entry in (begun | marked).items():
            if seq in self._claimed:
                continue
            if claims.hidden_part(self._tx, seq) == "whole":
                if entry.body["at"] in times or seq in begun:
                    warn(f"run {run.id or names[0]} stays out, since it seems to be one that was forgotten or erased")
                    return entry
            elif not claims.retraction(self._tx, seq) and self._is_from(entry, run, document):
                self._claimed.add(seq)
                warn(
                    f"an earlier version stored run {entry.public_id}, with {self._difference(run, entry)}. "
                    "Nothing is added; to replace it, retract that run and load the file again"
                )
                return entry
        return None

    def compare(self, run: Run, entry: Entry, before: int, warn: Callable[[str], None]) -> None:
        """Say so if a run that is known by its keys has other errors now, or if a changed log became a second run."""
        if entry.seq <= before and "reading" not in entry.body:
            self._claimed.add(entry.seq)
            if not claims.hidden_part(self._tx, entry.seq) and self._stored_counts(entry) != _counts(run):
                difference = self._difference(run, entry)
                warn(
                    f"an earlier version stored run {entry.public_id}, with {difference}. "
                    "To mend that, load it into a new namespace"
                )
        elif entry.seq > before and run.id and entry.public_id != run.id and not entry.body.get("untimed"):
            for namesake in loads.seen(self._tx, entry.key or 0, self._until):
                if namesake.body["at"] == entry.body["at"] and not claims.retraction(self._tx, namesake.seq):
                    warn(
                        f"run {namesake.public_id} is stored with other steps, "
                        f"so this one is {entry.public_id}; retract either"
                    )
                    return

    @cached_property
    def _index(self) -> dict[Any, list[Entry]]:
        """The runs from the first readers, by id, start and task."""
        found: defaultdict[Any, list[Entry]] = defaultdict(list)
        for entry in runs.first_readings(self._tx):
            id = re.sub(r"~\d{1,9}$", "", entry.public_id)
            for mark in {id, entry.body["at"], entry.body.get("task"), entry.body.get("task_id")} - {None, ""}:
                found[mark].append(entry)
        return found

    def _is_from(self, entry: Entry, run: Run, document: Any) -> bool:
        bodies = [each.body for each in runs.run_entries(self._tx, entry.seq) if each.op != "outcome"]
        said = {word for body in bodies for word in _words(body.get("text", body.get("input", "")))}
        if self._words[0] is not document:
            self._words = document, {*_words(document), *_OUR_WORDS}
        if not said <= self._words[1]:
            return False
        calls = self._stored_counts(entry).calls
        if not calls or any(event.at is not None for event in run.events):
            return True
        # Another trial of one task may have all those words, and more. With no time to go by, the results must tally.
        results = (event for event in run.events if isinstance(event, Observation) and event.kind == "result")
        is_plain = run.format == _PLAIN
        has_news = is_plain and any(
            not result.failed and not said.issuperset(_words(result.text)) for result in results
        )
        return not has_news and (calls == _counts(run).calls or bool(run.id and not is_plain))

    def _stored_counts(self, entry: Entry) -> _Counts:
        bodies = [each.body for each in runs.run_entries(self._tx, entry.seq)]
        calls = sum(body.get("tool", REPLY) != REPLY for body in bodies)
        return _Counts(calls, errors=sum(body.get("status") == "error" for body in bodies))

    def _difference(self, run: Run, entry: Entry) -> str:
        counts = zip(("call", "error"), self._stored_counts(entry), _counts(run), strict=True)
        changed = [f"{counted(then, noun)} in place of {now:,}" for noun, then, now in counts if then != now]
        return " and ".join(changed) or "its texts divided or worded otherwise"


def _counts(run: Run) -> _Counts:
    calls = sum(isinstance(event, Action) and event.tool != REPLY for event in run.events)
    return _Counts(calls, errors=sum(isinstance(event, Observation) and event.failed for event in run.events))


def _words(value: Any) -> Iterator[str]:
    """JSON in a string counts as decoded, so that escapes make no words."""
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _words(item)
    elif isinstance(value, str) and (inner := decoded(value)) != value:
        yield from _words(inner)
    else:
        yield from _WORD.findall(str(value).lower())
