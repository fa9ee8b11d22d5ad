"""Resolves many claims at once, where their lanes are new and need no rule but superseding and joining.

Such a fact has the start, object and properties of its first claim, and so stands for that claim too: it is *packed*.
The claim has no row of its own, nor has its support, until `Versions.unpack` gives them one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from graphmem.ledger.lanes import Report
from graphmem.ledger.log import Snapshot, as_json
from graphmem.ledger.versions import Versions, fact_ids
from graphmem.values.times import OPEN

_ROWS = 50  # to a statement
_BLOCK = 20_000  # rows that are Python objects at a time


@dataclass
class Claims:
    """Asserted `add`s that no text states, between entities that were never merged. Each field is an array."""

    subject: Any
    relation: Any  # its number in `Gathered.relations`
    lane: Any
    start: Any
    observed: Any
    seq: Any
    object: Any
    valid_to: Any
    properties: Any

    def __len__(self) -> int:
        return len(self.seq)

    def __getitem__(self, rows: Any) -> "Claims":
        return Claims(*(column[rows] for column in self.columns()))

    def columns(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]


class Gathered:
    """Claims of one recorded time that wait to be resolved."""

    def __init__(self) -> None:
        self.relations: dict[str, int] = {}
        self._parts: list[Claims] = []

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def add(self, subject: Sequence[int], relation: Sequence[str], *others: Sequence[Any]) -> None:
        """The columns of `Claims`."""
        numbers = {name: self.relations.setdefault(name, len(self.relations)) for name in dict.fromkeys(relation)}
        *integers, properties = subject, list(map(numbers.__getitem__, relation)), *others
        arrays = [np.array(column, np.int64) for column in integers]
        self._parts.append(Claims(*[*arrays, np.array(properties, object)]))

    def subjects(self) -> set[int]:
        return {subject for part in self._parts for subject in np.unique(part.subject).tolist()}

    def pack(
        self,
        snap: Snapshot,
        versions: Versions,
        report: Report | None,
        old_subjects: set[int],
        busy: set[tuple[int, str]],
    ) -> Iterator[tuple[Any, ...]]:
        """Write the facts of the lanes that can be packed, and give the other claims, as rows.

        `old_subjects` have claims already. `busy` are the slots in which other claims are waiting too.
        """
        claims = Claims(*map(np.concatenate, zip(*(part.columns() for part in self._parts), strict=True)))
        self._parts, names = [], sorted(self.relations)
        claims.relation = np.array([names.index(name) for name in self.relations])[claims.relation]
        claims = claims[np.lexsort([claims.seq, claims.observed, claims.start, *claims.columns()[2::-1]])]
        lanes = _Lanes(claims)
        is_packed = lanes.where(_are_simple(claims, lanes) & _are_new(snap, claims, names, lanes, old_subjects, busy))
        if is_packed.any() and not versions.has_closed_any:
            _write(snap, versions, report, claims[is_packed], names)
            claims = claims[~is_packed]
        claims = claims[np.argsort(claims.seq)]
        claims.relation = np.array(names, object)[claims.relation]
        for start in range(0, len(claims), _BLOCK):
            yield from zip(*(column.tolist() for column in claims[start : start + _BLOCK].columns()), strict=True)


class _Lanes:
    """Of claims in the order of their table."""

    def __init__(self, claims: Claims) -> None:
        same = [_as_before(column) for column in (claims.subject, claims.relation, claims.lane)]
        self.goes_on = np.logical_and.reduce(same)  # whether a claim is in the lane of the one before
        self.firsts = np.flatnonzero(~self.goes_on)

    def all(self, holds: Any) -> Any:
        return np.logical_and.reduceat(holds, self.firsts)

    def where(self, of_lanes: Any) -> Any:
        return of_lanes[np.cumsum(~self.goes_on) - 1]


def _before(column: Any) -> Any:
    return np.roll(column, 1)


def _as_before(column: Any) -> Any:
    return np.concatenate([[False], column[1:] == column[:-1]])


def _repeats(claims: Claims, lanes: _Lanes) -> Any:
    """Which claims only confirm the one before."""
    are_open = (claims.valid_to == OPEN) & (_before(claims.valid_to) == OPEN)
    return lanes.goes_on & are_open & _as_before(claims.object) & _as_before(claims.properties)


def _are_simple(claims: Claims, lanes: _Lanes) -> Any:
    """For each lane, whether each of its claims confirms or supersedes the one before, or starts after its end."""
    is_other, end = ~_as_before(claims.object), _before(claims.valid_to)
    supersedes = is_other & (end == OPEN) & (claims.valid_to == OPEN) & ~_as_before(claims.start)
    follows = (end < claims.start) | ((end == claims.start) & is_other)
    return lanes.all(~lanes.goes_on | supersedes | follows | _repeats(claims, lanes))


def _are_new(
    snap: Snapshot,
    claims: Claims,
    names: list[str],
    lanes: _Lanes,
    old_subjects: set[int],
    busy: set[tuple[int, str]],
) -> Any:
    """For each lane, whether nothing that is stored or waiting bears on it, and it bears on nothing that is stored."""
    first = claims[lanes.firsts]
    defined = snap.definitions.values()
    depends = np.isin(names, [each.name for each in defined if each.depends_on])[first.relation]
    is_parent = np.isin(names, [name for each in defined for name in each.depends_on])[first.relation]
    is_old = np.isin(first.subject, np.fromiter(old_subjects, np.int64)) & (first.lane >= 0)
    is_new = ~(depends | (is_parent & is_old))
    for place in np.flatnonzero(np.isin(first.subject, np.fromiter((subject for subject, _ in busy), np.int64))):
        is_new[place] &= (first.subject[place], names[first.relation[place]]) not in busy
    for number in np.unique(first.relation[is_old & is_new]):
        places = np.flatnonzero(is_old & is_new & (first.relation == number))
        asked = as_json(np.column_stack([first.subject[places], first.lane[places]]).tolist())
        is_new[places[snap.column(_IN_USE, snap.ns, names[number], asked)]] = False
    return is_new


_LANE = "ns = ?1 AND relation = ?2 AND subject = json_extract(value, '$[0]')"
_IN_USE = f"""SELECT key FROM json_each(?3)
    WHERE EXISTS (SELECT 1 FROM facts WHERE {_LANE} AND lane = json_extract(value, '$[1]'))
    OR EXISTS (SELECT 1 FROM claim_rows WHERE {_LANE} AND lane IN (0, json_extract(value, '$[1]')))
    OR EXISTS (SELECT 1 FROM claim_rows WHERE json_extract(value, '$[1]') = 0 AND {_LANE})"""


def _write(snap: Snapshot, versions: Versions, report: Report | None, claims: Claims, names: list[str]) -> None:
    repeats = _repeats(claims, lanes := _Lanes(claims))
    facts, now = claims[~repeats], versions.recorded
    is_superseded = np.append(lanes.goes_on[~repeats][1:], False) & (facts.valid_to == OPEN)
    stop = np.where(is_superseded, np.roll(facts.start, -1), facts.valid_to)
    relation, ids = np.array(names, object)[facts.relation], np.empty(len(facts), np.int64)
    for start in range(0, len(facts), _BLOCK):
        rows = slice(start, start + _BLOCK)
        named = (facts.subject, relation, facts.object, facts.start, facts.lane)
        ids[rows] = fact_ids(*(column[rows].tolist() for column in named))
    observed = None if (facts.observed == now).all() else np.where(facts.observed == now, None, facts.observed)
    own = [facts.subject, relation, facts.lane, stop, ids, facts.object, facts.start, now, 1, facts.properties]
    _insert(snap, "facts", [*own, facts.seq, (facts.valid_to < OPEN).astype(np.int64), observed])
    supported = ids[fact_of := np.cumsum(~repeats) - 1]
    if report:
        report.stands_until.update(zip(claims.seq.tolist(), stop[fact_of].tolist(), strict=True))
    if len(again := claims[repeats]):
        lane = [again.subject, np.array(names, object)[again.relation], again.lane]
        said = [again.start, again.observed, again.seq, again.object, OPEN, 0, OPEN, again.properties]
        _insert(snap, "claim_rows", [*lane, *said, 0, 1, again.subject, again.object, None])
        _insert(snap, "support_rows", [again.subject, supported[repeats], OPEN, again.seq, now, 0])
    if versions.can_note(len(facts) + len(claims)):
        shown = (ids, facts.subject, relation, facts.object, facts.start, stop, facts.properties, facts.lane < 0)
        for *edge, properties, is_event in zip(*(column.tolist() for column in shown), strict=True):
            versions.note(1, "fact", (*edge, now, OPEN, properties, int(is_event)))
        for support in zip(supported.tolist(), claims.subject.tolist(), claims.seq.tolist(), strict=True):
            versions.note(1, "support", support)


def _insert(snap: Snapshot, table: str, columns: list[Any]) -> None:
    """Each column is an array, or one value for all rows. Binding a value is most of the cost, so those that do not
    vary are bound once for each statement."""
    count = len(columns[0])
    columns = [
        column.item(0) if isinstance(column, np.ndarray) and (column == column[0]).all() else column
        for column in [snap.ns, *columns]
    ]
    fixed = [column for column in columns if not isinstance(column, np.ndarray)]
    varying = [column for column in columns if isinstance(column, np.ndarray)]

    def statement(rows: int) -> str:
        own: Callable[[], int] = iter(range(len(fixed) + 1, len(fixed) + rows * len(varying) + 1)).__next__
        shared = np.cumsum([not isinstance(column, np.ndarray) for column in columns])
        marks = (
            ", ".join(
                f"?{own() if isinstance(column, np.ndarray) else n}" for column, n in zip(columns, shared, strict=True)
            )
            for _ in range(rows)
        )
        return f"INSERT OR FAIL INTO {table} VALUES ({'), ('.join(marks)})"

    statements = {rows: statement(rows) for rows in (_ROWS, count % _ROWS)}
    for start in range(0, count, _BLOCK):
        flat: list[Any] = [None] * (min(_BLOCK, count - start) * len(varying))
        for place, column in enumerate(varying):
            flat[place :: len(varying)] = column[start : start + _BLOCK].tolist()
        for first in range(start, min(start + _BLOCK, count), _ROWS):
            offset = (first - start) * len(varying)
            snap.db.execute(statements[min(_ROWS, count - first)], fixed + flat[offset : offset + _ROWS * len(varying)])
