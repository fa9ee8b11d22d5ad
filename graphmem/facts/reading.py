"""Turns the ledger's rows into the facts and unknown slots that callers get."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from typing import Any

from graphmem.ledger import claims, facts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Snapshot
from graphmem.ledger.projection import entity_node, fact_edge, number_of
from graphmem.ledger.transaction import Ledger
from graphmem.ledger.versions import Version
from graphmem.values import properties
from graphmem.values.errors import StoreError
from graphmem.values.records import Claim, Fact, Unknown
from graphmem.values.rows import Rows
from graphmem.values.times import OPEN, micros, optional_datetime, to_datetime


def in_order(found: list[Named]) -> list[Named]:
    """By slot, and oldest first within one."""
    if len(found) > 1:
        found.sort(key=lambda f: (str(f.subject), *f.version.slot, f.version.valid_from, str(f.object)))
    return found


class _Times(dict[int, Any]):
    def __missing__(self, moment: int) -> datetime | None:
        self[moment] = found = optional_datetime(moment)
        return found


def to_facts(ledger: Ledger, snap: Snapshot, found: Iterable[Named], known: int | None) -> Rows[Fact]:
    fetch = _Claims(ledger, snap.head.recorded if known is None else known)
    time = _Times().__getitem__
    return Rows(
        (
            Fact(
                fact_edge(version.id),
                subject,
                version.relation,
                object,
                time(version.valid_from),
                time(version.valid_to),
                time(version.recorded_from),
                time(version.recorded_to),
                entity_node(version.subject),
                entity_node(version.object),
                properties.from_text(version.properties),
                bool(version.is_event),
                fetch,
            )
            for version, subject, object in found
        ),
        Fact,
    )


def version_of(fact: Fact) -> Version:
    """Enough of it to find its evidence."""
    ends = number_of(fact.subject_id), fact.relation, number_of(fact.object_id)
    return Version(
        number_of(fact.id), *ends, 0, micros(fact.valid_to) if fact.valid_to else OPEN, 0, is_event=fact.is_event
    )


class _Claims:
    """Fetches a fact's claims. A copy of the fact shares it, and a pickled fact is cut loose from its store."""

    def __init__(self, ledger: Ledger | None = None, known: int = 0) -> None:
        self._ledger, self._known = ledger, known

    def __call__(self, fact: Fact) -> Rows[Claim]:
        if self._ledger is None:
            raise StoreError(
                "this fact was unpickled or restored from a checkpoint, so it has no store to fetch its claims from"
            )
        known = self._known if fact.recorded_to is None else min(self._known, micros(fact.recorded_to) - 1)
        with self._ledger.read(even_closed=True) as snap:
            stating = facts.evidence(snap, version_of(fact), known)
            return Rows((claims.claim(snap, snap.entry(seq)) for seq in stating), Claim)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Claims, ()

    def _asdict(self) -> dict[str, Any]:
        """LangGraph's checkpoints make an object again from this, as they do a named tuple."""
        return {}

    def __deepcopy__(self, memo: object) -> "_Claims":
        return self


def believed_by(versions: Iterable[Version], known: int | None) -> Iterator[Version]:
    """The versions as they stood at `known`, which had heard of nothing later."""
    for version in versions:
        if known is None or version.recorded_from <= known:
            yield version._replace(recorded_to=OPEN) if known is not None and known < version.recorded_to else version


def unknown(ledger: Ledger, snap: Snapshot, history: list[Named], valid: int, known: int | None) -> Rows[Unknown]:
    """The slots of `history` in which something has held by `valid`, and nothing holds then."""
    found: Rows[Unknown] = Rows((), Unknown)
    for _, slot in groupby(in_order(history), key=lambda f: f.version.slot):
        begun = [fact for fact in slot if fact.version.valid_from <= valid and not fact.version.is_event]
        last = max(reversed(begun), key=lambda fact: fact.version.valid_to, default=None)
        if last is not None and last.version.valid_to <= valid:
            fact, since = to_facts(ledger, snap, [last], known)[0], to_datetime(last.version.valid_to)
            reason, parent = claims.why_stopped(snap, last.version, known)
            found.append(Unknown(fact.subject, fact.relation, fact.object, since, reason, parent, fact))
    return found
