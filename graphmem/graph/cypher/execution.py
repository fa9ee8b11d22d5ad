"""The caller's side of a query: its parameters and times go to the engine's process, and its rows come back."""

import pickle
import warnings
from collections.abc import Mapping, Set, ValuesView
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from numbers import Integral, Real
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from graphmem.graph import loading
from graphmem.graph.cypher.catalog import Catalog, Outlook
from graphmem.graph.cypher.functions import dates, intervals
from graphmem.graph.cypher.running import answering, arrow
from graphmem.graph.cypher.running.answering import Answer, Clock, Request
from graphmem.graph.cypher.syntax import parser, tree
from graphmem.graph.cypher.syntax.tree import Part, Repeat, Term
from graphmem.graph.layout import Layout
from graphmem.graph.projection import Current
from graphmem.ledger import entities, facts
from graphmem.ledger.collector import collector_paused
from graphmem.ledger.log import ALL_TIME, Moment
from graphmem.values import limits, names, times
from graphmem.values.errors import GraphmemWarning, InputError, QueryError, quoted
from graphmem.values.rows import Rows

_EVERY_ROW = 2**62


class Mentions(NamedTuple):
    """What a query names."""

    parameters: frozenset[str]
    labels: frozenset[str]  # of nodes
    words: frozenset[str]  # all that could be a property, in lower case


@dataclass
class _Known:
    """A graph's catalog, and the places in the log at which it was read."""

    catalog: Catalog
    seq: int = -1
    types_seq: int = -1
    pickled: dict[Outlook, bytes] = field(default_factory=dict)


_known: WeakKeyDictionary[Layout, _Known] = WeakKeyDictionary()  # a graph that is built anew has a new layout


def mentions(query: str) -> Mentions:
    """Raises QueryError if it is no query."""
    return _mentions(limits.checked(query, "the query", limits.QUERY))


@lru_cache(maxsize=256)
def _mentions(query: str) -> Mentions:
    parameters, labels, words = set[str](), set[str](), set[str]()
    for branch, _ in tree.descend(parser.parse(query)):
        if isinstance(branch, Part) and not branch.arrow:
            labels.update(label.name for label in branch.labels)
        elif isinstance(branch, Repeat) and branch.weight:
            words.add(branch.weight)
        elif isinstance(branch, Term) and branch.form == "parameter":
            parameters.add(branch.value)
        elif isinstance(branch, Term) and branch.form == "labelled":
            labels.update(label.name for label in branch.value)
        elif isinstance(branch, Term) and (label := tree.label_sought(branch)):
            labels.add(label.name)
        elif isinstance(branch, Term) and branch.form in ("property", "literal", "map"):
            words.update(
                each
                for each in ([branch.value] if branch.form == "property" else branch.value)
                if isinstance(each, str)
            )
    return Mentions(frozenset(parameters), frozenset(labels), frozenset(map(str.lower, words)))


def execute(
    graph: Current,
    query: str,
    given: Mapping[str, Any],
    view: Moment,
    moment: Moment,
    timeout: float | None,
    max_rows: int | None,
    max_memory: limits.MaxMemory = "auto",
) -> Rows[dict[str, Any]]:
    """It sees what `view` has. A natural edge means the time of `moment`, or the present if that has no valid time."""
    if max_rows is not None and not (isinstance(max_rows, int) and 0 < max_rows < _EVERY_ROW):
        raise InputError(f"max_rows must be a positive whole number or None, not {quoted(max_rows)}")
    named, head = mentions(query), graph.snapshot.head
    if missing := sorted(named.parameters.difference(given)):
        raise QueryError(f"the query uses ${missing[0]}, but no parameter of that name was given")
    parameters = {name: _parameter(given[name], name) for name in named.parameters}
    present = graph.snapshot.now()
    clock = Clock(moment if moment.valid is not None else Moment(present), view, present)
    outlook = Outlook(not view.knows(head.recorded), view.period != ALL_TIME, view.window is not None)
    catalog, engine = _catalog(graph, named.labels, outlook), graph.engine
    while True:
        request = Request(
            query, parameters, clock, catalog, engine.rows, engine.parts, head.seq, max_rows or _EVERY_ROW
        )
        if isinstance(answer := engine.call(answering.answer, request, timeout=timeout, max_memory=max_memory), Answer):
            break
        engine.load(answer)
    typed = dict(zip(answer.table.column_names, answer.table.columns, strict=True))
    columns = [
        answer.others[place] if place in answer.others else arrow.values(typed[str(place)], is_aware=True)
        for place in range(len(answer.types))
    ]
    with collector_paused():
        rows = Rows(map(dict, map(zip, repeat(list(answer.types)), zip(*columns, strict=True))), answer.types)
    rows.truncated = answer.is_truncated
    cut = [f"only the first {max_rows:,} rows are returned; raise max_rows for more"] if rows.truncated else []
    for message in [*cut, *answer.warnings]:
        warnings.warn(message, GraphmemWarning, stacklevel=4)
    return rows


def _catalog(graph: Current, labels: frozenset[str], outlook: Outlook) -> bytes:
    """Reading the types takes a scan, so it waits for a label that is new. A type is never lost."""
    snap = graph.snapshot
    if (known := _known.get(graph.layout)) is None:
        tables = loading.own_tables().values()
        own, ends = {each.name: each.own for each in tables}, {each.name: each.ends for each in tables if each.ends}
        known = _known[graph.layout] = _Known(Catalog(own, ends, [], {}, {}, [], outlook))
    catalog, seq = known.catalog, snap.head.seq
    new = (
        label
        for label in labels
        if label not in catalog.own and names.fold(label) not in ("thing", "value", *catalog.types)
    )
    reads_types = known.types_seq != seq and any(new)
    if reads_types:
        catalog = replace(catalog, types=entities.every_type(snap))
    if known.seq != seq:
        relations = {name: snap.is_events(name) for name in entities.every_relation(snap)}
        catalog = replace(catalog, relations=relations, properties=facts.property_kinds(snap))
    if catalog is not known.catalog:
        known = _known[graph.layout] = _Known(catalog, seq, seq if reads_types else known.types_seq)
    if outlook not in known.pickled:
        shown = replace(catalog, columns=graph.layout.shown(outlook.is_past), outlook=outlook)
        known.pickled[outlook] = pickle.dumps(shown)
    return known.pickled[outlook]


def _parameter(value: Any, name: str, depth: int = 0) -> Any:
    if depth > limits.QUERY_NESTING:
        raise QueryError(f"${name} nests over {limits.QUERY_NESTING} deep")
    if isinstance(value, str):
        return limits.checked(value, f"${name}", limits.TEXT)
    if value is None or isinstance(value, bool):
        return value
    if type(value).__name__ == "NAType":
        return None
    if (kind := getattr(getattr(value, "dtype", None), "kind", "")) in ("M", "m") and type(value).__module__ == "numpy":
        return _parameter(value.astype(f"{kind}8[us]").tolist(), name, depth + 1)  # nanoseconds would become integers
    if isinstance(value, date):
        return None if (moment := times.instant(value, f"${name}")) is None else dates.of_micros(moment)
    if isinstance(value, timedelta):
        return intervals.of_delta(value)
    if isinstance(value, Integral):
        if -(2**63) <= int(value) < 2**63:
            return int(value)
    elif isinstance(value, Real | Decimal):
        return float(value)
    elif isinstance(value, Mapping):
        return {str(key): _parameter(item, name, depth + 1) for key, item in value.items()}
    elif isinstance(value, list | tuple | Set | range | ValuesView):
        items = [_parameter(item, name, depth + 1) for item in value]
        is_mixed = {int, float} <= set(map(type, items))
        return [float(item) if type(item) is int else item for item in items] if is_mixed else items
    elif hasattr(value, "tolist"):
        return _parameter(value.tolist(), name, depth + 1)
    raise QueryError(f"${name} cannot be passed to Cypher: {quoted(value)}")
