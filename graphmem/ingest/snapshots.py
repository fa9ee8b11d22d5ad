"""Snapshots: all that a source holds at a time. Rule 10 of docs/time.md.

A row is one claim for each run of successive snapshots that have it. A `lack` entry says where the run stops. Loading
or undoing a snapshot changes the runs to what they would be had the snapshots come in order.
"""

from collections import defaultdict

from graphmem.facts import door
from graphmem.ledger import bodies, claims, loads
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.values import properties
from graphmem.values.statement import Logged, Statement
from graphmem.values.times import OPEN, Period


class Feed:
    """The snapshots of one source, about one time."""

    def __init__(self, tx: Transaction, ref: int, at: int) -> None:
        """`ref` is that of the source's loads."""
        tx.spill_log()
        self._tx, self._at, self._rows_ref = tx, at, tx.keys.snapshot_rows(ref)
        self.loads: list[Entry[bodies.Load]] = [e for e in tx.by_key(ref, "ref") if not loads.is_undone(tx, e.seq)]
        self.next = min((load.body["at"] for load in self.loads if load.body["at"] > at), default=OPEN)
        self._runs = loads.snapshot_runs(tx, self._rows_ref, at, self.next)
        self._stops: dict[int, int] = {}

    def latest_here(self) -> Entry[bodies.Load] | None:
        """A snapshot replaces an earlier one of the very same time."""
        return next((load for load in reversed(self.loads) if load.body["at"] == self._at), None)

    def rows(self, just_before: bool = False) -> set[int]:
        """The keys of the rows that stand at this time."""
        at = self._at - 1 if just_before else self._at
        return {key for key, runs in self._runs.items() if any(run.start <= at < run.stop for run in runs)}

    def begin(self, key: int, said: Statement | None = None) -> None:
        """Let a row stand from this time until the next snapshot. Without `said`, it is one that was stored before."""
        tx, runs = self._tx, self._runs[key]
        left = next((run for run in runs if run.stop == self._at and not run.is_withheld), None)
        if said is None and (ended := next((run for run in runs if run.stop == self._at), None)) and not left:
            self._stops[ended.seq] = self.next
            return
        right = next((run for run in runs if run.start == self.next and not run.is_withheld), None)
        seq = left.seq if left else self._claim(key, said, self._at)
        if seq is not None:
            if right:
                tx.append("retract", bodies.Retract(target=tx.entry(right.seq).id, by="load"))
            if (stop := right.stop if right else self.next) < OPEN or left:
                self._stops[seq] = stop

    def drop(self, key: int) -> None:
        """Let a row be lacking from this time until the next snapshot."""
        tx = self._tx
        for run in (run for run in self._runs[key] if run.start <= self._at < run.stop):
            if run.stop > self.next and not run.is_withheld:
                seq = self._claim(key, _restated(tx.entry(run.seq)), self.next)
                if seq and run.stop < OPEN:
                    self._stops[seq] = run.stop
            if run.start < self._at or run.is_withheld:
                self._stops[run.seq] = self._at
            else:
                tx.append("retract", bodies.Retract(target=tx.entry(run.seq).id, by="load"))

    def change_to(self, keys: set[int]) -> None:
        """To rows that have all been stored before."""
        standing = self.rows()
        for key in sorted(standing - keys):
            self.drop(key)
        for key in sorted(keys - standing):
            self.begin(key)
        self.log_stops()

    def log_stops(self) -> None:
        by_time = defaultdict[int, list[int]](list)
        for seq, stop in sorted(self._stops.items()):
            by_time[stop].append(seq)
        for stop, seqs in sorted(by_time.items()):
            self._tx.append("lack", bodies.Lack(claims=seqs, at=stop) if stop < OPEN else bodies.Lack(claims=seqs))

    def _claim(self, key: int, said: Statement | None, start: int) -> int | None:
        tx = self._tx
        if said is None:
            earlier = tx.by_key(key)
            if not earlier or any(claims.hidden_part(tx, row.seq) == "whole" for row in earlier):
                return None
            said = _restated(earlier[-1])
        return door.claim(tx, said._replace(start=Period(start, start), observed=start), key, self._rows_ref).seq


def undo(tx: Transaction, load: Entry[bodies.Load]) -> None:
    """For a snapshot whose load has just been retracted."""
    feed = Feed(tx, load.ref or 0, load.body["at"])
    if (stays := feed.latest_here()) is None:
        feed.change_to(feed.rows(just_before=True))
    elif stays.seq < load.seq:
        keys = feed.rows()
        while load.seq != stays.seq:
            keys, load = keys ^ set(load.body["flipped"]), tx.entry(load.body["replaces"])
        feed.change_to(keys)


def _restated(row: Entry[bodies.Claim]) -> Statement:
    body = row.body
    return Statement(
        "add",
        Logged(body["subject"]),
        body["relation"],
        Logged(body["object"]),
        status=body.get("status", "asserted"),
        confidence=body.get("confidence"),
        source=body.get("source"),
        properties=properties.from_log(body.get("properties", {})),
        is_snapshot_row=True,
        also=body.get("also", False),
    )
