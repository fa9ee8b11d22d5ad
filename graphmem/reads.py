"""The reads of facts, claims and entities, at a moment on both time axes."""

from datetime import datetime
from itertools import product
from typing import get_args

from graphmem import limits, names, records, times
from graphmem.errors import InputError, NotFoundError, brief
from graphmem.identity import profiles, resolve
from graphmem.ledger import claims, entities, facts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment, Snapshot, read_definitions
from graphmem.ledger.projection import number_of
from graphmem.ledger.transaction import Ledger
from graphmem.model import Claim, Duplicate, Entity, Fact, Mention, Relation, Status, Unknown
from graphmem.rows import Rows
from graphmem.times import When


class Reads:
    def __init__(self, ledger: Ledger, moment: Moment) -> None:
        self._ledger, self._moment = ledger, moment

    @property
    def namespace(self) -> str:
        return self._ledger.namespace

    @property
    def valid_at(self) -> datetime | None:
        return times.optional_datetime(self._moment.valid)

    @property
    def known_at(self) -> datetime | None:
        return times.optional_datetime(self._moment.known)

    def facts(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        object: Mention | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Fact]:
        """The facts that hold at `valid_at`, as believed at `known_at`."""
        with self._ledger.read() as at:
            moment = self._when(at, valid_at, known_at)
            return records.to_facts(self._ledger, at, select(at, moment, subject, relation, object), moment.known)

    def history(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        object: Mention | None = None,
        *,
        known_at: When | None = None,
    ) -> Rows[Fact]:
        """The facts over all of valid time, oldest first."""
        with self._ledger.read() as at:
            known = self._when(at, None, known_at).known
            found = select(at, Moment(None, known), subject, relation, object)
            found.sort(key=lambda fact: fact.version.valid_from)
            return records.to_facts(self._ledger, at, found, known).drawn_as("timeline")

    def unknown(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Unknown]:
        """The slots whose last fact has stopped with nothing in its place, each with the old value and why."""
        with self._ledger.read() as at:
            valid, known = self._when(at, valid_at, known_at)
            assert valid is not None
            return records.unknown(self._ledger, at, select(at, Moment(None, known), subject, relation), valid, known)

    def claims(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        *,
        status: Status | None = None,
        known_at: When | None = None,
    ) -> Rows[Claim]:
        """What has been said and not taken back, in order of arrival, with names as they were written."""
        if status is not None and status not in get_args(Status):
            raise InputError(f"status must be one of {', '.join(get_args(Status))}, not {brief(status)}")
        relation = None if relation is None else names.relation_name(relation)
        with self._ledger.read() as at:
            known = self._when(at, None, known_at).known
            said = [
                entry
                for id in ids_of(at, subject, "subject", known)
                for entry in claims.standing(at, id, relation, known)
                if status in (None, entry.body.get("status", "asserted")) and not claims.veil(at, entry.seq)
            ]
            return Rows((claims.claim(at, entry) for entry in sorted(said, key=lambda e: e.seq)), Claim)

    def relations(self) -> Rows[Relation]:
        """The relations that are defined in this namespace. Any other is `many`."""
        with self._ledger.read() as at:
            defined = read_definitions(at.db, at.ns, self._moment.known)
            return Rows((defined[name] for name in sorted(defined)), Relation)

    def entity(self, name: Mention) -> Entity:
        """One thing, with its type, aliases and properties."""
        found = self.entities(name)
        if len(found) == 1:
            return found[0]
        with self._ledger.read() as at:
            if found:
                ids = [number_of(entity.id) for entity in found]
                raise resolve.ambiguous(found[0].name, list(entities.several(at, ids)))
        raise self._unnamed(name)

    def _unnamed(self, name: object) -> NotFoundError:
        close = self.did_you_mean(name) if isinstance(name, str) else []
        return NotFoundError(f"nothing is named {brief(name)}" + (f"; did you mean {close[0]!r}?" if close else ""))

    def entities(self, name: Mention | None = None, *, type: str | None = None) -> Rows[Entity]:
        """The things that some fact mentions: all of them, those of one name, or those of one type."""
        with self._ledger.read() as at:
            moment = self._when(at, None, None)
            ids = None if name is None else resolve.to_read(at, name, "subject", moment.known)
            wanted = None if type is None else names.type_name(type)
            things = [e for e in profiles.things(at, self._moment, ids) if wanted in (None, e.type)]
            return Rows((profiles.profile(at, thing, moment) for thing in things), Entity)

    def did_you_mean(self, name: str) -> list[str]:
        """The names in this namespace that are closest to a misspelt one, best first."""
        from graphmem.identity.duplicates import closest

        with self._ledger.read() as at:
            return closest(
                limits.checked(name, "name"),
                sorted({str(thing.name) for thing in profiles.things(at, self._moment, None)}),
            )

    def duplicates(self, *, min_score: float = 0.85) -> Rows[Duplicate]:
        """Pairs of entities that may be one, most likely first. Nothing is merged until you call `merge`."""
        from graphmem.identity.duplicates import find

        with self._ledger.read() as at:
            moment, found = self._when(at, None, None), Rows[Duplicate]((), Duplicate)
            for a, b, score, reason in find(profiles.things(at, self._moment, None), min_score):
                pair = profiles.profile(at, a, moment), profiles.profile(at, b, moment)
                found.append(Duplicate(pair[0].name, pair[1].name, score, reason, pair))
            return found

    def _when(self, at: Snapshot, valid_at: When | None, known_at: When | None) -> Moment:
        valid, known = times.instant(valid_at, "valid_at"), times.instant(known_at, "known_at")
        if valid is None:
            valid = known if self._moment.valid is None else self._moment.valid
        if self._moment.known is not None:
            known = self._moment.known if known is None else min(known, self._moment.known)
        return Moment(at.now() if valid is None else valid, known)


def ids_of(at: Snapshot, given: Mention | None, what: str, known: int | None) -> list[int | None]:
    return [None] if given is None else [*resolve.to_read(at, given, what, known)]


def select(
    at: Snapshot, moment: Moment, subject: Mention | None, relation: str | None, object: Mention | None = None
) -> list[Named]:
    relation = None if relation is None else names.relation_name(relation)
    ends = product(ids_of(at, subject, "subject", moment.known), ids_of(at, object, "object", moment.known))
    return records.in_order([fact for s, o in ends for fact in facts.select(at, moment, s, relation, o)])
