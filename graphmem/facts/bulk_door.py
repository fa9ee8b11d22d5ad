"""The door's twin for tables: what `door.claim` does to each row, a column at a time. It is tested to log the same."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, compress
from operator import eq
from typing import Any

from graphmem.facts import door, relations, same_day
from graphmem.identity import resolve, spellings
from graphmem.ledger import claims, entities
from graphmem.ledger.segments import Fields
from graphmem.ledger.transaction import Transaction
from graphmem.values import limits, names
from graphmem.values.columns import distinguished, each, is_filled
from graphmem.values.errors import InputError
from graphmem.values.names import Name, Term
from graphmem.values.statement import Numbered, Statement, Statements
from graphmem.values.times import DAY, OPEN, UNKNOWN, Period


class _Entangled(Exception):
    """One row bears on how another is read, or on what is stored in a way that needs a look at its slot."""


def prepare(tx: Transaction, said: Statements) -> Fields | None:
    """The fields of their bodies. None if they must go through the door one by one. It logs nothing."""
    try:
        observed = each(lambda time: tx.observed if time is None else time, said.observed)
        valid_from, valid_to = _intervals(tx, said, observed)
        _check_undated(tx, said, valid_from, observed)
        subjects, objects = _ends(tx, said)
        fields: Fields = {
            "subject": subjects,
            "relation": said.relation,
            "observed_at": observed,
            "object": _in_slots(tx, subjects, said.relation, objects),
            "valid_from": valid_from,
            "valid_to": valid_to,
            "properties": said.properties,
            "snapshot": [said.is_snapshot_row or None] * len(observed),
            "confidence": each(lambda share: share and limits.fraction(share, "confidence"), said.confidence),
            "source": each(lambda name: name and limits.checked(name, "source"), said.source),
        }
    except (InputError, _Entangled):
        return None
    return {name: column for name, column in fields.items() if is_filled(column)}


def claim(tx: Transaction, said: Statements, fields: Fields, keys: Sequence[int], ref: int | None = None) -> None:
    """`fields` are what `prepare` gave for `said`."""
    for relation in dict.fromkeys(said.relation):
        relations.define_if_new(tx, relation, said.cardinality, events=is_filled(said.at))
    tx.append_columns(fields, keys, ref)


def _intervals(tx: Transaction, said: Statements, observed: list[int]) -> tuple[list[Any], list[Any]]:
    """Only whether a relation is one of events bears on an interval, so one of them speaks for all."""
    first, *others = dict.fromkeys(said.relation)
    if is_filled(said.at):
        for relation in others:
            relations.check_takes_events(tx, relation, said.cardinality)
    elif any(tx.is_events(relation) != tx.is_events(first) for relation in others):
        raise _Entangled

    def interval(start: Period | None, end: Period | None, at: Period | None, observed: int) -> tuple[Any, Any]:
        row = Statement("add", "", first, "", start, end, cardinality=said.cardinality, at=at)
        since, until = door.interval(tx, row, observed)
        return None if since == UNKNOWN else since, None if until == OPEN else until

    if is_filled(said.at):
        interval(None, None, said.at[0], 0)
        return each(lambda at: at.start, said.at), each(lambda at: max(at.end, at.start + 1), said.at)
    if not (tx.is_events(first) or is_filled(said.end) or None in said.start):
        return [start.start for start in said.start if start], [None] * len(observed)
    found = each(interval, said.start, said.end, said.at, observed)
    return [since for since, _ in found], [until for _, until in found]


def _check_undated(tx: Transaction, said: Statements, valid_from: list[Any], observed: list[int]) -> None:
    """A dated claim may have to be moved behind an undated one, or be warned of."""
    undated = {time // DAY for time in set(compress(observed, map(eq, valid_from, observed)))}
    undated.update(claims.undated_days(tx))
    if undated and not said.is_snapshot_row:
        if any(same_day.meets(period, undated) for period in set(same_day.periods_of(said)) if period):
            raise _Entangled


def _ends(tx: Transaction, said: Statements) -> tuple[list[Term], list[Term]]:
    """Each distinct mention is resolved once, which is right while none can change what another means."""
    marks = distinguished(given := list(chain.from_iterable(zip(said.subject, said.object, strict=True))))
    mentions = dict(zip(marks, given, strict=True))
    if any(isinstance(subject, int | float) for subject in set(said.subject)):  # each may make the next a name
        raise _Entangled
    terms = {
        mark: names.to_term(given, "it") if isinstance(given, str | Name) else resolve.to_write(tx, given, "object")
        for mark, given in mentions.items()
    }
    if any(type(term) is int and isinstance(mentions[mark], Numbered) for mark, term in terms.items()):
        raise _Entangled
    spelled = spellings.of_many(tx, (name for term in terms.values() if type(name := names.spelling(term)) is str))
    terms = {mark: spelled[term] if type(term) is str else term for mark, term in terms.items()}
    _check_typed(tx, [mention for mention in mentions.values() if isinstance(mention, Name)], spelled)
    if tx.head.has_namesakes:
        tx.fold.spill_entities()
        plain = {mark: names.name_id(term) for mark, term in terms.items() if type(term) is str}
        shared = set(entities.bases(tx, plain.values()))
        terms |= {mark: resolve.to_write(tx, terms[mark], "it") for mark, id in plain.items() if id in shared}
    found = list(map(terms.__getitem__, marks))
    return found[::2], found[1::2]


def _check_typed(tx: Transaction, typed: list[Name], spelled: dict[str, str]) -> None:
    """A name that takes a second type becomes two things."""
    types: dict[int, str] = {}
    for given in typed:
        term: Any = names.to_term(given, "it")
        if isinstance(term, str) or spelled[term["name"]] != term["name"]:
            raise _Entangled
        if types.setdefault(names.entity_id(term), term["type"]) != term["type"]:
            raise _Entangled
    if types:
        tx.fold.spill_entities()
        if tx.head.has_namesakes and entities.bases(tx, types):
            raise _Entangled
        roots = {id: entities.canonical(tx, id) for id in types}
        held = {entity.id: entity.type for entity in entities.several(tx, roots.values())}
        if any(held.setdefault(root, None) not in (None, types[id]) or root != id for id, root in roots.items()):
            raise _Entangled


def _in_slots(tx: Transaction, subjects: list[Term], relations: Sequence[str], objects: list[Term]) -> list[Term]:
    """As `resolve.in_slot`. Few objects have a twin at all, and only their rows need a look at the slot."""
    kinds = set(map(type, objects))
    if int not in kinds and not tx.head.has_literals:
        return objects
    if int in kinds and len(kinds) > 1:
        spelled = {
            (relation, str(names.spelling(term)), type(term)) for relation, term in zip(relations, objects, strict=True)
        }
        if len({pair[:2] for pair in spelled}) < len(spelled):
            raise _Entangled
    has_twin = each(partial(resolve.has_twin, tx), objects)
    rows = zip(subjects, relations, objects, has_twin, strict=True)
    return [resolve.in_slot(tx, subject, relation, term) if twin else term for subject, relation, term, twin in rows]
