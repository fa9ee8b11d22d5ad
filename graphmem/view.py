"""Every read. A `Memory` is a view that follows the latest commit and can also write."""

from collections.abc import Mapping
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from graphmem import limits, names, times
from graphmem.errors import InputError, NotFoundError, brief
from graphmem.graph_reads import GraphReads
from graphmem.identity import resolve
from graphmem.ledger import entities, runs
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.projection import entity_node
from graphmem.ledger.transaction import Ledger
from graphmem.limits import MAX_ROWS, TIMEOUT
from graphmem.model import Mention, Readout, StaleBelief
from graphmem.reads import ids_of
from graphmem.rows import Rows
from graphmem.settings import Settings
from graphmem.times import When

if TYPE_CHECKING:
    from graphmem.causal.trajectory import Trajectory
    from graphmem.experience.facade import Experience
    from graphmem.graph.projection import Projection
    from graphmem.recall.results import Brief, Note, Recall


class View(GraphReads):
    """A namespace at one moment on both time axes. Get one from `as_of`.

    On every read, `known_at` defaults to the latest commit, and `valid_at` to `known_at` where that is
    given, else to now. On a view they default to the view's own, and nothing later can be known.
    """

    def __init__(self, ledger: Ledger, moment: Moment, settings: Settings) -> None:
        super().__init__(ledger, moment)
        self._settings = settings
        self._projection: Projection | None = None
        self._last_view: View | None = None

    @cached_property
    def experience(self) -> "Experience":
        """What the stored runs teach: similar runs, fixes, skills and next actions."""
        from graphmem.experience.facade import Experience

        return Experience(self._ledger, self._moment, self._settings)

    def as_of(self, *, valid_at: When | None = None, known_at: When | None = None) -> "View":
        """The same reads, fixed in time. Its graph has only that moment's facts, so any Cypher travels."""
        with self._ledger.read() as at:
            valid, known = self._when(at, valid_at, known_at)
            moment = Moment(valid, at.head.recorded if known is None else known)
        view = self._last_view
        if view is None or view._moment != moment:  # asking again for one moment keeps its graph
            view = self._last_view = View(self._ledger, moment, self._settings)
        return view

    def cypher(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = TIMEOUT,
        max_rows: int | None = MAX_ROWS,
    ) -> Rows[dict[str, Any]]:
        """Run one read-only query. `active(f)`, `valid_at(f, t)` and `known_at(f, t)` test a fact's times.

        A result that `max_rows` cuts short warns, and has `.truncated` set.
        """
        from graphmem.graph import cypher

        if not isinstance(parameters, Mapping | None):
            raise InputError(f"parameters must be a dict, not {brief(parameters)}")
        with self._graph().current() as graph:
            return cypher.execute(graph, query, parameters or {}, self._moment.valid, timeout, max_rows)

    def query(self, name: str, /, **parameters: Any) -> Rows[dict[str, Any]]:
        """Run a named query from `queries/`. Entities are given by name."""
        from graphmem.graph import named

        query = named.get(name)
        given = {parameter: value for parameter, value in parameters.items() if value is not None}
        query.check(given)
        with self._ledger.read() as at:
            bound = {key: self._bind(at, query.kind(key), key, value) for key, value in given.items()}
        return self.cypher(query.without(set(query.optional) - given.keys()), bound)

    def readout(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        *,
        valid_at: When | None = None,
        known_at: When | None = None,
    ) -> Rows[Readout]:
        """The facts that hold, each with its evidence and the chain of steps that led to it."""
        from graphmem.causal.readout import read_out

        if known_at is not None:
            return self.as_of(valid_at=valid_at, known_at=known_at).readout(subject, relation)
        if valid_at is not None and self._moment.valid is not None:
            return self.as_of(valid_at=valid_at).readout(subject, relation)
        with self._ledger.read() as at:
            moment = self._when(at, valid_at, None)
            subjects = ids_of(at, subject, "subject", moment.known)
        relation = None if relation is None else names.relation_name(relation)
        return read_out(self._ledger, self._graph(), moment, subjects, relation)

    def recall(
        self,
        question: str,
        *,
        k: int = 10,
        speaker: str = "user",
        valid_at: When | None = None,
        known_at: When | None = None,
        diversity: float = 0,
        min_score: float = 0,
        decay: bool = True,
    ) -> "Recall":
        """Corrections to the question, the facts that bear on it, unknown slots, and the `k` best texts.

        `speaker` is who "I" is. `diversity`, from 0 to 1, trades relevance for variety. Texts that score under
        `min_score` after fading are left out; `decay=False` turns fading off.
        """
        from graphmem.recall.answering import Options, answer
        from graphmem.recall.question import Question

        question, speaker = limits.checked(question, "question", limits.TEXT), limits.checked(speaker, "speaker")
        options = Options(k, self._settings.half_lives if decay else {}, min_score, diversity)
        with self._settings.index(self._ledger).current() as (index, at):
            moment, said = self._when_said(at, valid_at, known_at)
            asked = Question(question, speaker, moment.valid or 0, self._settings.vocabulary)
            return answer(index, at, moment, said, asked, options)

    def brief(
        self,
        *,
        k: int = 10,
        speaker: str = "user",
        valid_at: When | None = None,
        known_at: When | None = None,
        min_score: float = 0.1,
        decay: bool = True,
    ) -> "Brief":
        """For an agent starting work: the `k` freshest notes that stand, the latest facts, and what has lapsed.

        A note is an observation of any kind but "message". What has faded below `min_score` is left out.
        """
        from graphmem.recall import notes
        from graphmem.recall.answering import Options

        options = Options(k, self._settings.half_lives if decay else {}, min_score)
        with self._settings.index(self._ledger).current(embed=False) as (index, at):
            return notes.brief(index, at, *self._when_said(at, valid_at, known_at), speaker, options)

    def observations(
        self,
        *,
        kind: str | None = None,
        limit: int | None = None,
        valid_at: When | None = None,
        known_at: When | None = None,
        decay: bool = True,
    ) -> "Rows[Note]":
        """What has been observed outside runs, newest first, each with its age in days and its fade."""
        from graphmem.recall import notes
        from graphmem.recall.results import Note

        limit = None if limit is None else limits.count(limit, "limit")
        half_lives = self._settings.half_lives if decay else {}
        with self._settings.index(self._ledger).current(embed=False) as (index, at):
            moment, said = self._when_said(at, valid_at, known_at)
            found = islice(notes.newest_first(index, at, said, None if kind is None else [kind]), limit)
            return Rows((notes.note(at, entry, moment, half_lives) for entry in found), Note)

    def trajectories(self) -> "Rows[Trajectory]":
        """The stored runs, oldest first."""
        from graphmem.causal.trajectory import Trajectory, load

        with self._ledger.read() as at:
            found = runs.visible_runs(at, self._moment)
            return Rows((load(self._ledger, at, run, self._moment) for run in found), Trajectory)

    def trajectory(self, id: "str | Trajectory") -> "Trajectory":
        from graphmem.causal.trajectory import load

        with self._ledger.read() as at:
            found = runs.visible_runs(at, self._moment, str(getattr(id, "id", id)))
            if not found:
                raise NotFoundError(f"there is no trajectory {brief(id)}; `trajectories` lists them")
            run = load(self._ledger, at, found[0], self._moment)
        run._outline.dependents  # noqa: B018 - fetched now, so that questions about the steps are instant
        return run

    def stale_beliefs(self) -> Rows[StaleBelief]:
        """Every step that relied on a fact which was outdated then, or has since been corrected or retracted.

        Each comes with all that followed from it, in any run.
        """
        from graphmem.causal.beliefs import audit

        with self._ledger.read() as at:
            return audit(self._ledger, at, self._moment, runs.visible_runs(at, self._moment))

    def __repr__(self) -> str:
        valid, known = times.show(self.valid_at), times.show(self.known_at)
        return f"<View of {self.namespace!r} valid at {valid}, known at {known}>"

    def _when_said(self, at: Snapshot, valid_at: When | None, known_at: When | None) -> tuple[Moment, Moment]:
        """The moment for facts, and that for texts: unless a time is asked for, one from a fast clock counts too."""
        moment = self._when(at, valid_at, known_at)
        return moment, Moment() if valid_at is known_at is self._moment.valid is None else moment

    def _graph(self) -> "Projection":
        from graphmem.graph.projection import Projection

        if self._projection is None:
            self._projection = Projection(self._ledger, self._moment)
        return self._projection

    def _bind(self, at: Snapshot, kind: str, name: str, value: Any) -> Any:
        if kind == "entity":
            known = list(entities.several(at, resolve.to_read(at, value, name, self._moment.known)))
            known = [entity for entity in known if self._moment.knows(entity.recorded)]
            known = [entity for entity in known if entity.kind == names.Kind.THING] or known
            if len(known) > 1:
                raise resolve.ambiguous(value, known)
            return entity_node(known[0].id if known else 0)
        if kind == "number":
            if not str(value := getattr(value, "number", value)).isdecimal():
                raise InputError(f"{name} must be a whole number, not {brief(value)}")
            return int(value)
        if kind == "time":
            return times.optional_datetime(times.instant(value, name))
        return names.relation_name(value) if kind == "relation" else getattr(value, "id", value)
