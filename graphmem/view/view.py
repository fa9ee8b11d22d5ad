"""Every read. A `Memory` is a view that follows the latest commit and can also write."""

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

import graphmem  # annotations name the results through it, so that each is imported only when it is needed
from graphmem.facts import relations
from graphmem.facts.walks import Direction, Relations, Walk
from graphmem.ledger import runs
from graphmem.ledger.blocks import block
from graphmem.ledger.collector import collector_paused
from graphmem.ledger.log import ALL_TIME, Moment, Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.recall.settings import Settings
from graphmem.values import limits, names, times
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.limits import MAX_ROWS, TIMEOUT, MaxMemory
from graphmem.values.records import Claim, Difference, Duplicate, Entity, Fact, Hop, Mention, Relation, Status, Unknown
from graphmem.values.rows import Rows
from graphmem.values.steps import Readout, StaleBelief
from graphmem.values.times import When
from graphmem.view import queries, slots, things
from graphmem.view.scope import Scope

if TYPE_CHECKING:
    from graphmem.graph.projection import Projection


class View:
    """A namespace at one moment on both time axes, or over a window of valid time. Get one from `as_of` or `during`.

    Every read takes `valid_at` and `known_at`. On a view they default to the view's own, and nothing later can be
    known. A read over all of valid time, such as `history`, is cut short only by a window or its own `valid_at`.
    A time is a `datetime`, a `date`, or text such as "2024", "2024-03" or "2024-03-01T09:30Z".
    """

    def __init__(self, ledger: Ledger, moment: Moment, settings: Settings) -> None:
        self._ledger, self._moment, self._settings = ledger, moment, settings
        self._graphs: list[Projection] = []  # shared by a Memory and all its views, which use the first

    @property
    def namespace(self) -> str:
        """The name of the namespace that this reads."""
        return self._ledger.namespace

    @property
    def valid_at(self) -> datetime | None:
        """The moment in the world that this shows. None on a `Memory`, which shows now, and on a window."""
        return None if self._moment.window else times.optional_datetime(self._moment.valid)

    @property
    def since(self) -> datetime | None:
        """The start of a window. None if it has none, or this is no window."""
        return times.optional_datetime((self._moment.window or ALL_TIME)[0])

    @property
    def until(self) -> datetime | None:
        """The end of a window, which is not part of it. None if it has none, or this is no window."""
        return times.optional_datetime((self._moment.window or ALL_TIME)[1])

    @property
    def known_at(self) -> datetime | None:
        """The last recorded time that this knows of. None on a `Memory`, which follows the latest commit."""
        return times.optional_datetime(self._moment.known)

    @cached_property
    def experience(self) -> "graphmem.Experience":
        """What the stored runs teach: similar runs, fixes, skills and next actions."""
        if self._moment.window:
            raise InputError("experience is what runs have taught by one moment; ask as_of(valid_at=...).experience")
        return graphmem.Experience(self._ledger, self._moment, self._settings)

    def as_of(self, *, valid_at: When | None = None, known_at: When | None = None) -> "View":
        """The same reads, fixed in time. Its Cypher sees only that moment's facts, so any query travels.

        Args:
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> mem.as_of(valid_at="2021").facts("Ann")[0].object
            'Leeds'
        """
        with self._read(valid_at, known_at) as scope:
            return self._view(scope.moment._replace(known=scope.pinned))

    def during(self, since: When | None = None, until: When | None = None, *, known_at: When | None = None) -> "View":
        """The same reads over a window: the facts and events that overlap `[since, until)`, and what was said in it.

        Args:
            since: Its start. By default it has none, or that of the window on which this is called.
            until: Its end, which is not part of it. By default likewise.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "paid", "Bob", at="2024-03-05", properties={"amount": 100})
            >>> _ = mem.add("Ann", "paid", "Bob", at="2024-04-01", properties={"amount": 70})
            >>> march = mem.during("2024-03", "2024-04")
            >>> march.cypher("MATCH ()-[p:paid]->() RETURN sum(p.amount) AS paid")[0]
            {'paid': 100}
        """
        start, end = window = times.window(since, until, self._moment.window or ALL_TIME)
        with self._read(None, known_at) as scope:
            now = max(start, scope.valid) if end == times.OPEN else end - 1
            return self._view(Moment(now, scope.pinned, window))

    def facts(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        object: Mention | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Fact]:
        """The facts that hold, by subject and relation. Where there are none, `why_empty` may say why.

        Args:
            subject: Only those about this entity.
            relation: Only those of this relation.
            object: Only those with this object.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> mem.facts("Ann", "lives_in")
            subject  relation  object  valid_from  valid_to
            Ann      lives_in  York    2023-01-01
        """
        with self._read(valid_at, known_at) as scope:
            if subject is not None:
                return scope.facts(scope.select(scope.moment, subject, relation, object))
            with collector_paused():
                return scope.facts(scope.select(scope.moment, subject, relation, object))

    def why_empty(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        object: Mention | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> str | None:
        """Why `facts` gives nothing: an empty namespace, a misspelt name or relation, or a value that has ended.

        Args:
            subject: As it was given to `facts`.
            relation: Likewise.
            object: Likewise.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Returns:
            A sentence, or None if there are facts or there is nothing to add.

        Example:
            >>> _ = mem.add("Annika", "lives_in", "York")
            >>> mem.why_empty("Anika")
            "nothing is named 'Anika'; did you mean 'Annika'?"
        """
        with self._read(valid_at, known_at) as scope:
            return slots.why_empty(scope, subject, relation, object)

    def history(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        object: Mention | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Fact]:
        """The facts over all of valid time, oldest first.

        Args:
            subject: Only those about this entity.
            relation: Only those of this relation.
            object: Only those with this object.
            valid_at: Leaves out what had not begun by then.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> [str(fact) for fact in mem.history("Ann")]
            ['Ann lives_in Leeds [2020-01-01..2023-01-01)', 'Ann lives_in York [2023-01-01..)']
        """
        with self._read(valid_at, known_at) as scope:
            return slots.history(scope, subject, relation, object)

    def overlapping(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        object: Mention | None = None,
        *,
        since: When | None = None,
        until: When | None = None,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Fact]:
        """The facts that held at some time in `[since, until)`, oldest first.

        Args:
            subject: Only those about this entity.
            relation: Only those of this relation.
            object: Only those with this object.
            since: The start of the period. By default it has none.
            until: Its end, which is not part of it. By default it has none.
            valid_at: Leaves out what had not begun by then.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> [fact.object for fact in mem.overlapping("Ann", since="2021", until="2023")]
            ['Leeds']
        """
        with self._read(valid_at, known_at) as scope:
            start, end = times.window(since, until, self._moment.window or ALL_TIME)
            period = start, end if valid_at is None else min(end, scope.valid + 1)
            return slots.history(scope._replace(period=period), subject, relation, object)

    def versions(
        self,
        subject: Mention,
        relation: str | None = None,
        object: Mention | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Fact]:
        """Every version of a subject's facts that was ever believed, with both pairs of times, earliest belief first.

        Args:
            subject: The entity. One that no fact has ever had raises a `NotFoundError`.
            relation: Only those of this relation.
            object: Only those with this object.
            valid_at: Leaves out what had not begun by then.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> [(fact.object, fact.recorded_to is None) for fact in mem.versions("Ann")]
            [('Leeds', False), ('Leeds', True), ('York', True)]
        """
        with self._read(valid_at, known_at) as scope:
            return slots.versions(scope, subject, relation, object)

    def diff(
        self,
        before: When,
        after: When | None = None,
        *,
        axis: Literal["valid", "known"] = "valid",
        subject: Mention | None = None,
        relation: str | None = None,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Difference]:
        """What was added, removed or changed between two moments.

        Args:
            before: The first moment.
            after: The second. By default it is `valid_at` or `known_at`, whichever lies on the axis.
            axis: "valid" compares the world at two times. "known" compares what was believed, about any time.
            subject: Only those about this entity.
            relation: Only those of this relation.
            valid_at: When in the world. On the "known" axis, it leaves out what had not begun by then.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> [(each.change, each.after.object) for each in mem.diff("2021", "2024")]
            [('changed', 'York')]
        """
        with self._read(valid_at, known_at) as scope:
            return slots.diff(scope, before, after, axis, subject, relation)

    def unknown(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Unknown]:
        """The slots whose last fact has stopped with nothing in its place, each with the old value and why.

        Args:
            subject: Only those about this entity.
            relation: Only those of this relation.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "holds", "visa", valid_from="2020", valid_to="2022")
            >>> [(slot.object, slot.reason) for slot in mem.unknown("Ann")]
            [('visa', 'expired')]
        """
        with self._read(valid_at, known_at) as scope:
            return slots.unknown(scope, subject, relation)

    def claims(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        *,
        status: Status | None = None,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Claim]:
        """What has been said and not taken back, in order of arrival, with names as they were written.

        Args:
            subject: Only those about this entity.
            relation: Only those of this relation.
            status: Only those that are "asserted", "planned", "uncertain" or "hypothetical".
            valid_at: Leaves out what had not begun by then.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Rome", status="planned")
            >>> [claim.object for claim in mem.claims("Ann")], len(mem.facts("Ann"))
            (['Rome'], 0)
        """
        with self._read(valid_at, known_at) as scope:
            return slots.standing_claims(scope, subject, relation, status)

    def relations(self, *, valid_at: When | None = None, known_at: When | None = None) -> Rows[Relation]:
        """The relations that are defined in this namespace, by name. Any other is `many`.

        Args:
            valid_at: It makes no difference, since a definition speaks for all of valid time.
            known_at: As they were defined then. By default, as they are now.

        Example:
            >>> _ = mem.define("pager", cardinality="one")
            >>> [(relation.name, relation.cardinality) for relation in mem.relations()]
            [('pager', 'one')]
        """
        with self._read(valid_at, known_at) as scope:
            return Rows(relations.visible(scope.snap, scope.known), Relation)

    def entity(self, name: Mention, *, valid_at: When | None = None, known_at: When | None = None) -> Entity:
        """One thing, with its type, aliases and properties. A `NotFoundError` if there is none.

        Args:
            name: Its name or an alias. Where several things share it, say which with `Name`.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add(Name("Ann", type="person"), "age", 41)
            >>> mem.entity("ann").type, mem.entity("ann").properties
            ('person', {'age': 41})
        """
        with self._read(valid_at, known_at) as scope:
            return things.one(scope, name)

    def entities(
        self,
        name: Mention | None = None,
        *,
        type: str | None = None,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Entity]:
        """The things that some fact mentions, by name. With a time, it must be a fact that holds then.

        Args:
            name: Only those of this name.
            type: Only those of this type.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> [entity.name for entity in mem.entities(valid_at="2021")]
            ['Ann', 'Leeds']
        """
        with self._read(valid_at, known_at) as scope:
            return things.every(scope, name, type)

    def did_you_mean(self, name: str, *, valid_at: When | None = None, known_at: When | None = None) -> list[str]:
        """The names of the `entities` that are closest to a misspelt one, best first.

        Args:
            name: The name as it was typed.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Annika", "lives_in", "York")
            >>> mem.did_you_mean("Anika")
            ['Annika']
        """
        with self._read(valid_at, known_at) as scope:
            return scope.closest_names(limits.checked(name, "name"))

    def duplicates(
        self, *, min_score: float = 0.85, valid_at: When | None = None, known_at: When | None = None
    ) -> Rows[Duplicate]:
        """Pairs of `entities` that may be one, most likely first. Nothing is merged until you call `merge`.

        Args:
            min_score: How alike two names must be, from 0 to 1.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Acme Ltd", "owns", "Acme Limited")
            >>> [(pair.a, pair.b) for pair in mem.duplicates()]
            [('Acme Limited', 'Acme Ltd')]
        """
        with self._read(valid_at, known_at) as scope:
            return things.duplicates(scope, min_score)

    def neighbours(
        self,
        entity: Mention,
        relation: Relations = None,
        *,
        direction: Direction = "both",
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Hop]:
        """One hop from an entity along each fact that holds.

        Args:
            entity: Where to start. One that no fact has ever had raises a `NotFoundError`.
            relation: The relation to follow, or a list of them. By default, any.
            direction: "out" follows the arrows, "in" goes against them, and "both" does either.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "knows", "Bob", valid_from="2020")
            >>> _ = mem.add("Bob", "knows", "Cy", valid_from="2022")
            >>> [(hop.name, hop.direction) for hop in mem.neighbours("Bob")]
            [('Cy', 'out'), ('Ann', 'in')]
        """
        with self._read(valid_at, known_at) as scope:
            return things.neighbours(scope, entity, relation, direction)

    def subgraph(
        self,
        *entities: Mention,
        hops: int = 1,
        relation: Relations = None,
        direction: Direction = "both",
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Fact]:
        """The facts that hold among these entities and all that lies near them.

        Args:
            *entities: Where to start.
            hops: How far to go from them.
            relation: The relation to follow, or a list of them. By default, any.
            direction: "out" follows the arrows, "in" goes against them, and "both" does either.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "knows", "Bob", valid_from="2020")
            >>> _ = mem.add("Bob", "knows", "Cy", valid_from="2022")
            >>> len(mem.subgraph("Ann")), len(mem.subgraph("Ann", hops=2))
            (1, 2)
        """
        hops = limits.count(hops, "hops")
        with self._read(valid_at, known_at) as scope:
            starts = [id for entity in entities for id in scope.existing(entity)]
            found = Walk(scope.snap, scope.moment, relation, direction).around(starts, hops)
            return things.as_graph(scope, scope.facts(found), found)

    def shortest_path(
        self,
        source: Mention,
        target: Mention,
        relation: Relations = None,
        *,
        direction: Direction = "both",
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Hop] | None:
        """The fewest hops from one entity to another over facts that hold, or None. No path crosses a literal.

        Args:
            source: Where to start.
            target: Where to arrive.
            relation: The relation to follow, or a list of them. By default, any.
            direction: "out" follows the arrows, "in" goes against them, and "both" does either.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "knows", "Bob", valid_from="2020")
            >>> _ = mem.add("Bob", "knows", "Cy", valid_from="2022")
            >>> [hop.name for hop in mem.shortest_path("Ann", "Cy")], mem.shortest_path("Ann", "Cy", valid_at="2021")
            (['Bob', 'Cy'], None)
        """
        with self._read(valid_at, known_at) as scope:
            return things.path(scope, source, target, relation, direction)

    def time_respecting_path(
        self,
        source: Mention,
        target: Mention,
        relation: Relations = None,
        *,
        since: When | None = None,
        until: When | None = None,
        direction: Direction = "out",
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Hop] | None:
        """How something could have passed from one entity to another soonest, or None.

        Each hop is taken while its fact holds, and none before the last.

        Args:
            source: Where to start.
            target: Where to arrive.
            relation: The relation to follow, or a list of them. By default, any.
            direction: "out" follows the arrows, "in" goes against them, and "both" does either.
            since: The earliest time to set out. By default, any.
            until: Every hop is taken before this. By default it is taken by `valid_at`.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "knows", "Bob", valid_from="2020")
            >>> _ = mem.add("Bob", "knows", "Cy", valid_from="2022")
            >>> [(hop.name, hop.at.year) for hop in mem.time_respecting_path("Ann", "Cy")]
            [('Bob', 2020), ('Cy', 2022)]
        """
        with self._read(valid_at, known_at) as scope:
            period = times.window(since, until, (self._moment.earliest, scope.moment.period[1]))
            return things.path(scope, source, target, relation, direction, period)

    def to_networkx(self, *, history: bool = False, valid_at: When | None = None, known_at: When | None = None) -> Any:
        """The facts as a NetworkX `MultiDiGraph`, whose nodes go by their names.

        Args:
            history: Take the facts of `history`, and not only those that hold.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "knows", "Bob", valid_from="2020")
            >>> _ = mem.add("Bob", "knows", "Cy", valid_from="2022")
            >>> list(mem.to_networkx().edges(data="relation"))
            [('Ann', 'Bob', 'knows'), ('Bob', 'Cy', 'knows')]
        """
        with self._read(valid_at, known_at) as scope:
            return things.network(scope, history)

    def explore(
        self,
        entity: Mention | None = None,
        *,
        path: str | os.PathLike[str] | None = None,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> str:
        """The HTML of an offline page of the graph, with a slider for each time axis. It shows in a notebook.

        Args:
            entity: Where the page starts. By default, at the subject with the most facts.
            path: A file to write the page to.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> _ = mem.add("Ann", "knows", "Bob")
            >>> mem.explore("Ann", path="ann.html")[:15]
            '<!doctype html>'
        """
        from graphmem.display.explorer import explorer

        with self._read(valid_at, known_at) as scope:
            start = None if entity is None else scope.existing(entity)[0]
            return explorer(self._ledger, scope.snap, scope.moment, scope.is_timed, start, path)

    def schema(self, *, valid_at: When | None = None, known_at: When | None = None) -> "graphmem.Schema":
        """The types, relations, properties and tables that `cypher` finds here, with counts and examples.

        Args:
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Returns:
            The parts as tables. `str()` of it, which has a guide to the dialect, is for a model that writes queries.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> [(each.written, each.now, each.all_time) for each in mem.schema().relations]
            [('[:lives_in]', 1, 2)]
        """
        from graphmem.view import summary

        with self._read(valid_at, known_at) as scope:
            return summary.schema(scope)

    def cypher(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = TIMEOUT,
        max_rows: int | None = MAX_ROWS,
        max_memory: MaxMemory = "auto",
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[dict[str, Any]]:
        """Run one read-only query. `[:lives_in]` matches the facts of that relation that hold at this view's time.

        Args:
            query: Cypher, in Kùzu's dialect or with Neo4j's common spellings. `schema()` gives the names to use.
            parameters: The value of each `$name` in it.
            timeout: Seconds after which it ends with a `QueryError`. None for no limit.
            max_rows: A result that this cuts short warns, and has `.truncated` set. None for no limit.
            max_memory: Bytes that it may take, beyond the graph's own, before it ends with a `QueryError`. "auto" is
                GRAPHMEM_MAX_MEMORY, or else half of the memory that is free. None for no limit.
            valid_at: Run it on the graph of that moment, as `as_of` would.
            known_at: Likewise, as the store believed it then.

        Returns:
            A dict for each row.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> query = "MATCH ({name: $who})-[:lives_in]->(o) RETURN o.name AS city"
            >>> mem.cypher(query, {"who": "Ann"})[0]
            {'city': 'York'}
        """
        if not isinstance(parameters, Mapping | None):
            raise InputError(f"parameters must be a dict, not {quoted(parameters)}")
        view = self._at(valid_at, known_at)._moment
        return queries.run(self._graph(), view, view, query, parameters or {}, timeout, max_rows, max_memory)

    def query(self, name: str, /, **parameters: Any) -> Rows[dict[str, Any]]:
        """Run a named query from `queries/`, as `cypher` would.

        Args:
            name: Its name, such as "facts_at". A wrong one gets the list.
            **parameters: Its own, with entities given by name. Unless it has a `valid_at` and a `known_at` among
                them, those choose the moment, as on any read.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> mem.query("facts_at", at="2021", subject="ann")[0]["object"]
            'Leeds'
        """
        from graphmem.graph.cypher import named

        query = named.get(name)
        given = {parameter: value for parameter, value in parameters.items() if value is not None}
        own = (*query.required, *query.optional)
        valid_at, known_at = (None if axis in own else given.pop(axis, None) for axis in ("valid_at", "known_at"))
        query.check(given)
        with self._read(valid_at, known_at) as scope:
            bound = {key: queries.bind(scope, query.kind(key), key, value) for key, value in given.items()}
        if query.graph is None:
            view = self._at(valid_at, known_at)._moment
        else:
            view = self._over(scope, scope.period if query.graph == "history" else ALL_TIME)
        return queries.run(self._graph(), view, scope.asked, query.without(set(query.optional) - given.keys()), bound)

    def readout(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Readout]:
        """The facts that hold and the events that have happened, each with its evidence and the steps that led to it.

        Args:
            subject: Only those about this entity.
            relation: Only those of this relation.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> with mem.record("Ship A-17", id="ship") as run:
            ...     _ = run.step("ship", {"id": "A-17"}, {"id": "A-17", "status": "sent"})
            >>> [(item.fact.object, item.chain[-1].tool) for item in mem.readout("A-17")]
            [('sent', 'ship')]
        """
        from graphmem.runs.readout import read_out

        with self._read(valid_at, known_at) as scope:
            moment, subjects = scope.moment, scope.ids(subject, "subject")
        relation = None if relation is None else names.relation_name(relation)
        return read_out(self._ledger, self._graph(), self._over(scope, ALL_TIME), moment, subjects, relation)

    def answer(
        self, question: str, *, speaker: str = "user", valid_at: When | None = None, known_at: When | None = None
    ) -> "graphmem.Answer":
        """Answer a question in English from the facts or a run's steps, with no language model, or else abstain.

        Args:
            question: One question, which names at least one entity, or says "I".
            speaker: Who "I" is in it.
            valid_at: What "now" is in it.
            known_at: Hides all that was recorded later.

        Returns:
            The values, the facts behind them and a Cypher query. It is false if it abstains, and `reason` says why.

        Example:
            >>> _ = mem.add("Ann", "works_at", "Acme", valid_from="2019")
            >>> _ = mem.add("Ann", "works_at", "Helios", valid_from="2023")
            >>> mem.answer("Where did Ann work before Helios?").values
            ['Acme']
        """
        from graphmem.view import recalling

        question, speaker = limits.prose(question, "question"), limits.checked(speaker, "speaker")
        return recalling.answer(*self._parts(valid_at, known_at), question, speaker)

    def recall(
        self,
        question: str,
        *,
        k: int = 10,
        speaker: str = "user",
        valid_at: When | None = None,
        known_at: When | None = None,
        history: bool | None = None,
        said_by: str | Sequence[str] | None = None,
        thread: str | Sequence[str] | None = None,
        kind: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        since: When | None = None,
        until: When | None = None,
        others: "Sequence[View]" = (),
        diversity: float = 0,
        min_score: float = 0,
        decay: bool = True,
    ) -> "graphmem.Recall":
        """Corrections to a question, the facts that bear on it, unknown slots, and the best texts.

        Args:
            question: In full, as it was asked.
            k: How many texts.
            speaker: Who "I" is in the question.
            valid_at: Gives the facts that held then, and only texts said by then.
            known_at: Hides all that was recorded later.
            history: True gives the facts that have ended too, and withholds no outdated words. By default that is
                done for a question about the past, and False never does it.
            said_by: Only the texts of this speaker, or of one of these, and the facts that they state.
            thread: Likewise for a conversation or a run.
            kind: Likewise for a kind of text.
            metadata: Likewise for the texts that have all these labels. A list stands for any of its values.
            since: Only what was said from then on, and the facts that held since, as on `during`.
            until: The end of that window, which is not part of it.
            others: More memories to read in the same way, such as a team's. Their ids get their namespace in front.
            diversity: From 0 to 1, trades relevance for variety.
            min_score: Texts that score under this, after fading, are left out.
            decay: Whether notes fade with age.

        Returns:
            The parts as tables. `to_prompt()` puts them to a model.

        Example:
            >>> _ = mem.observe("I live in Seattle.", observed_at="2023-01-05")
            >>> _ = mem.observe("I moved to Denver.", observed_at="2024-04-10")
            >>> mem.recall("Since I'm in Seattle, where should I eat?").corrections[0].now
            'Denver'
        """
        from graphmem.recall.filters import Filters
        from graphmem.view import recalling

        question, speaker = limits.prose(question, "question"), limits.checked(speaker, "speaker")
        if not isinstance(others, list | tuple) or not all(isinstance(other, View) for other in others):
            raise InputError(
                f"others must be a list of memories, such as [Memory(path, namespace=...)], not {quoted(others)}"
            )
        asked = recalling.Asked(
            question, speaker, history, k, min_score, diversity, decay, Filters(said_by, thread, kind, metadata)
        )
        views = (view._during(since, until, False, valid_at, known_at) for view in (self, *others))
        parts = [view._parts(valid_at, known_at) for view in views]
        return recalling.across(parts, [view.namespace for view in others], asked)

    def brief(
        self,
        *,
        k: int = 10,
        speaker: str = "user",
        valid_at: When | None = None,
        known_at: When | None = None,
        min_score: float = 0.1,
        decay: bool = True,
    ) -> "graphmem.Brief":
        """For an agent starting work: the freshest notes that stand, the latest facts, and what has lapsed.

        Args:
            k: How many notes. A note is an observation of any kind but "message".
            speaker: Whose facts come first.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.
            min_score: Notes that have faded below this are left out.
            decay: Whether notes fade with age.

        Example:
            >>> _ = mem.observe("Halfway through the cache work.", kind="state")
            >>> mem.brief().notes[0].text
            'Halfway through the cache work.'
        """
        from graphmem.recall import notes
        from graphmem.recall.answering import Options

        if self._moment.window and valid_at is None:
            raise InputError("a brief is of one moment; give it a valid_at, or ask this window for its observations")
        options = Options(k, self._settings.half_lives if decay else {}, min_score)
        with (shared := self._settings.index(self._ledger)).lock, shared.current(embed=False) as (index, snap):
            scope = self._scope(snap, valid_at, known_at)
            return notes.brief(index, snap, scope.moment, scope.asked, speaker, options)

    def observations(
        self,
        *,
        kind: str | None = None,
        limit: int | None = None,
        valid_at: When | None = None,
        known_at: When | None = None,
        decay: bool = True,
    ) -> "Rows[graphmem.Note]":
        """What has been observed outside runs, newest first, each with its age in days and its fade.

        Args:
            kind: Only those of this kind, such as "message" or "state".
            limit: At most so many.
            valid_at: Only those said by then, with their age then.
            known_at: Hides all that was recorded later.
            decay: Whether notes fade with age.

        Example:
            >>> _ = mem.observe("Deploying.", kind="state", observed_at="2024-05-01")
            >>> [(note.text, note.fade) for note in mem.observations(valid_at="2024-05-08")]
            [('Deploying.', 0.5)]
        """
        from graphmem.recall import notes

        limit = None if limit is None else limits.count(limit, "limit")
        half_lives = self._settings.half_lives if decay else {}
        with (shared := self._settings.index(self._ledger)).lock, shared.current(embed=False) as (index, snap):
            scope = self._scope(snap, valid_at, known_at)
            found = islice(notes.newest_first(index, snap, scope.asked, None if kind is None else [kind]), limit)
            return Rows((notes.note(snap, entry, scope.moment, half_lives) for entry in found), graphmem.Note)

    def trajectories(
        self, *, valid_at: When | None = None, known_at: When | None = None
    ) -> "Rows[graphmem.Trajectory]":
        """The stored runs, oldest first.

        Args:
            valid_at: Only as far as they had got by then.
            known_at: Hides all that was recorded later.

        Example:
            >>> with mem.record("Ship A-17", id="ship") as run:
            ...     _ = run.step("ship", {"id": "A-17"}, {"id": "A-17", "status": "sent"})
            >>> [run.id for run in mem.trajectories()]
            ['ship']
        """
        from graphmem.runs.trajectory import every

        with self._read(valid_at, known_at) as scope:
            return every(self._ledger, scope.snap, scope.asked)

    def trajectory(
        self, id: "str | graphmem.Trajectory", *, valid_at: When | None = None, known_at: When | None = None
    ) -> "graphmem.Trajectory":
        """One stored run, to ask why it went as it did. A `NotFoundError` if there is none.

        Args:
            id: Its id, or an earlier reading of it.
            valid_at: Only as far as it had got by then.
            known_at: Hides all that was recorded later.

        Example:
            >>> with mem.record("Ship A-17", id="ship") as run:
            ...     _ = run.step("ship", {"id": "A-17"}, {"id": "A-17", "status": "sent"})
            >>> mem.trajectory("ship").step(1).tool
            'ship'
        """
        from graphmem.runs.trajectory import load

        with self._read(valid_at, known_at) as scope:
            if not (found := runs.visible_runs(scope.snap, scope.asked, str(getattr(id, "id", id)))):
                raise NotFoundError(f"there is no trajectory {quoted(id)}; `trajectories` lists them")
            return load(self._ledger, scope.snap, found[0], scope.asked)._fetched()

    def stale_beliefs(self, *, valid_at: When | None = None, known_at: When | None = None) -> Rows[StaleBelief]:
        """Every step that relied on a fact which was outdated then, or has since been corrected or retracted.

        Args:
            valid_at: Only the steps taken by then.
            known_at: Judged by what the store knew then.

        Returns:
            Each with what followed from it, in any run.

        Example:
            >>> home = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> with mem.record("Send Ann a card") as run:
            ...     _ = run.step("post", "Leeds", "sent", used=[home])
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")  # late news
            >>> [(belief.step.tool, belief.problem) for belief in mem.stale_beliefs()]
            [('post', 'corrected')]
        """
        from graphmem.runs.beliefs import audit
        from graphmem.runs.followers import with_followers

        with self._read(valid_at, known_at) as scope:
            found = audit(self._ledger, scope.snap, scope.asked, runs.visible_runs(scope.snap, scope.asked))
            return with_followers(scope.snap, scope.asked, found)

    def __repr__(self) -> str:
        valid, known = times.show(self.valid_at), times.show(self.known_at)
        if self._moment.window:
            since, until = (times.show(end) if end else "" for end in (self.since, self.until))
            return f"<View of {self.namespace!r} during [{since}..{until}), known at {known}>"
        return f"<View of {self.namespace!r} valid at {valid}, known at {known}>"

    @block
    def _read(self, valid_at: When | None, known_at: When | None) -> Generator[Scope, None, None]:
        with self._ledger.read() as snap:
            yield self._scope(snap, valid_at, known_at)

    def _scope(self, snap: Snapshot, valid_at: When | None, known_at: When | None) -> Scope:
        given, known = times.moment(valid_at, "valid_at"), times.moment(known_at, "known_at")
        # A recorded time that a wrong clock has pushed ahead does not take the world with it.
        then = min(known, snap.now()) if known is not None and known <= snap.head.recorded else known
        valid = next((time for time in (given, self._moment.valid, then) if time is not None), None)
        if self._moment.known is not None:
            known = self._moment.known if known is None else min(known, self._moment.known)
        now, window = snap.now() if valid is None else valid, self._moment.window
        since, until = window or ALL_TIME
        if given is not None and given < since:  # a moment before the window takes its place
            since = times.UNKNOWN
        window, until = (window, until) if given is None else (None, given + 1)
        return Scope(self._ledger, snap, now, known, valid is not None, window, (since, until))

    def _parts(
        self, valid_at: When | None, known_at: When | None
    ) -> tuple[Ledger, Settings, Callable[[Snapshot], Scope]]:
        """For a read that takes its own snapshot."""
        return self._ledger, self._settings, lambda snap: self._scope(snap, valid_at, known_at)

    def _view(self, moment: Moment) -> "View":
        view = View(self._ledger, moment, self._settings)
        view._graphs = self._graphs
        return view

    def _over(self, scope: Scope, period: tuple[int, int]) -> Moment:
        """A period, as `scope` knows it."""
        if (period, scope.known) == (self._moment.period, self._moment.known):
            return self._moment
        return Moment(period[1] - 1, scope.pinned, period)

    def _during(
        self, since: When | None, until: When | None, all_time: bool, valid_at: When | None, known_at: When | None
    ) -> "View":
        """For the faces, whose options may or may not ask for a window."""
        if since is None and until is None and not all_time:
            return self
        if valid_at is not None or (all_time and (since, until) != (None, None)):
            raise InputError("ask for only one of these: a valid time, a window with since and until, or all time")
        return self.during(since, until, known_at=known_at)

    def _at(self, valid_at: When | None, known_at: When | None) -> "View":
        return self if valid_at is None and known_at is None else self.as_of(valid_at=valid_at, known_at=known_at)

    def _graph(self) -> "Projection":
        from graphmem.graph.projection import Projection

        if not self._graphs:
            self._graphs.append(Projection(self._ledger))
        return self._graphs[0]
