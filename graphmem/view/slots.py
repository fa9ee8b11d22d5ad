"""The reads of slots over time: their facts, claims, versions and differences, and why there are none."""

from typing import get_args

from graphmem.facts import reading, walks
from graphmem.identity import resolve
from graphmem.ledger import claims, entities, facts, slots, texts
from graphmem.ledger.log import Moment, or_latest
from graphmem.values import names, times
from graphmem.values.errors import InputError, quoted
from graphmem.values.records import Claim, Difference, Fact, Mention, Status, Unknown
from graphmem.values.rows import Rows, cell
from graphmem.values.times import OPEN
from graphmem.view.scope import Scope, did_you_mean

_MAX_LISTED = 10  # namespaces or relations in a hint


def history(scope: Scope, subject: Mention | None, relation: str | None, object: Mention | None) -> Rows[Fact]:
    found = scope.select(Moment(None, scope.known, scope.period), subject, relation, object)
    return scope.facts(sorted(found, key=lambda fact: fact.version.valid_from)).drawn_as("timeline")


def unknown(scope: Scope, subject: Mention | None, relation: str | None) -> Rows[Unknown]:
    snap, now = scope.snap, Moment(scope.valid, scope.known)
    if subject is None or or_latest(scope.known) < snap.head.floor:  # then a relation may have been of another kind
        history = scope.select(scope.all_time, subject, relation)
    else:
        history = [
            fact
            for id in resolve.to_read(snap, subject, "subject", scope.known)
            for name in (texts.relations_of(snap, id, most=-1) if relation is None else [names.relation_name(relation)])
            if not snap.is_events(name) and not slots.holds_any(snap, now, id, name)
            for fact in facts.select(snap, scope.all_time, id, name)
        ]
    return reading.unknown(scope.ledger, snap, history, scope.valid, scope.known)


def standing_claims(scope: Scope, subject: Mention | None, relation: str | None, status: Status | None) -> Rows[Claim]:
    if status is not None and status not in get_args(Status):
        raise InputError(f"status must be one of {', '.join(get_args(Status))}, not {quoted(status)}")
    snap, relation = scope.snap, None if relation is None else names.relation_name(relation)
    said = [
        entry
        for id in scope.ids(subject, "subject")
        for entry in claims.standing(snap, id, relation, scope.known)
        if status in (None, entry.body.get("status", "asserted"))
        and scope.covers(
            start := claims.start_of(entry), start + 1 if entry.op == "end" else entry.body.get("valid_to", OPEN)
        )
        and not claims.hidden_part(snap, entry.seq)
    ]
    return Rows((claims.claim(snap, entry) for entry in sorted(said, key=lambda entry: entry.seq)), Claim)


def versions(scope: Scope, subject: Mention, relation: str | None, object: Mention | None) -> Rows[Fact]:
    relation, objects = None if relation is None else names.relation_name(relation), scope.ids(object, "object")
    roots = resolve.to_read(scope.snap, subject, "entity", scope.known)
    # What was believed before a merge is under the name that it had then.
    named = [id for root in roots for id in entities.members(scope.snap, root, scope.known)]
    once = [
        id for id in named if any(scope.moment.knows(each.recorded_from) for each in facts.versions(scope.snap, id))
    ]
    found = (
        version
        for id in once or scope.existing(subject)  # all its facts may have been retracted
        for version in facts.versions(scope.snap, id, relation)
        if (object is None or version.object in objects) and scope.covers(version.valid_from, version.valid_to)
    )
    ordered = sorted(reading.believed_by(found, scope.known), key=lambda v: (v.recorded_from, v.valid_from))
    return scope.facts(facts.named(scope.snap, ordered)).drawn_as("beliefs")


def diff(
    scope: Scope, before: times.When, after: times.When | None, axis: str, subject: Mention | None, relation: str | None
) -> Rows[Difference]:
    if axis not in ("valid", "known"):
        raise InputError(f"axis must be 'valid' or 'known', not {quoted(axis)}")
    first, last = times.instant(before, "before"), times.instant(after, "after")
    if first is None or (after is not None and last is None):
        raise InputError("diff needs a time to compare with")

    if axis == "valid":
        moments = [Moment(scope.valid if time is None else time, scope.known) for time in (first, last)]
        times_asked = [moment.valid or 0 for moment in moments]
    else:
        knowns = [
            min((each for each in (time, scope.known) if each is not None), default=None) for time in (first, last)
        ]
        moments, times_asked = [Moment(None, known, scope.period) for known in knowns], list(map(or_latest, knowns))
    changing = slots.changing(scope.snap, axis, *sorted(times_asked)) if subject is None else None
    wanted = None if relation is None else names.relation_name(relation)

    def side(moment: Moment) -> Rows[Fact]:
        then = scope._replace(known=moment.known)
        if changing is None:
            found = then.select(moment, subject, relation, happened=True)
        else:
            asked = (slot for slot in changing if wanted in (None, slot[1]))
            found = reading.in_order(
                [f for slot in asked for f in facts.select(scope.snap, moment, *slot, happened=True)]
            )
        return then.facts(found if axis == "valid" else sorted(found, key=lambda fact: fact.version.valid_from))

    before_facts, after_facts = map(side, moments)
    return Rows(walks.differences(before_facts, after_facts, axis == "valid", scope.snap), Difference)


def why_empty(scope: Scope, subject: Mention | None, relation: str | None, object: Mention | None) -> str | None:
    from graphmem.identity.duplicates import closest

    if scope.select(scope.moment, subject, relation, object):
        return None
    if scope.ledger.namespace not in (namespaces := scope.ledger.namespaces()) and namespaces:
        return f"namespace {scope.ledger.namespace!r} is empty; the store has {', '.join(namespaces[:_MAX_LISTED])}"
    for name in (subject, object):
        if name is not None and not any(
            facts.mentions(scope.snap, scope.all_time, id or 0) for id in scope.ids(name, "entity")
        ):
            return scope.unnamed(name)
    if not scope.window and scope.select(scope.moment, subject, relation, object, happened=True):
        return "its events are over, and `facts` has only those under way; ask `history`, or a window from `during`"
    if subject is None or relation is None:
        return None
    if stopped := unknown(scope, subject, relation):
        reason = f"{stopped[0].depended_on} changed" if stopped[0].depended_on else stopped[0].reason
        return f"unknown since {cell(stopped[0].since)} ({reason}); it was {stopped[0].object}"
    held = sorted({fact.version.relation for fact in scope.select(scope.all_time, subject, None)})
    if held and names.relation_name(relation) not in held:
        advice = did_you_mean(closest(relation, held)) or f"; its relations are: {', '.join(held[:_MAX_LISTED])}"
        return f"{getattr(subject, 'name', subject)} has no {relation!r}{advice}"
    return None
