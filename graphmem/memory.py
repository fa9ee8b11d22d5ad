"""The public facade."""

import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from graphmem import claiming, limits, names, times, writer
from graphmem.claiming import Said
from graphmem.errors import GraphmemWarning, InputError
from graphmem.ledger import facts, lessons
from graphmem.ledger.database import FORMAT, Database
from graphmem.ledger.log import CLAIMS, Entry, Moment
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.model import Cardinality, Claim, Extracted, Mention, Observation, Observed, Receipt, Status, Step
from graphmem.settings import PHRASINGS, Settings
from graphmem.times import DateOrder, When
from graphmem.view import View

if TYPE_CHECKING:
    from graphmem.causal.recorder import Recorder
    from graphmem.causal.trajectory import Trajectory
    from graphmem.experience.results import Lesson
    from graphmem.extract.protocol import Extractor
    from graphmem.ingest import IngestReport
    from graphmem.recall.embedding import Embedder
    from graphmem.upkeep.verify import Verification

    Target = str | Receipt | Claim | Observation | Observed | Step | Trajectory | Lesson

StrPath = str | os.PathLike[str]


class Memory(View):
    """One namespace of a store. Threads may share it, and any number of processes may open the store.

    `path` is the store's folder, which is made if it is missing, unless `create` is false. With no path,
    the store is temporary, and is deleted when it is closed. With a `postgresql://` URL, the log is kept there for any
    number of hosts, and this one follows it in the folder `cache`.

    `extractor` turns text into claims, and `embedder` text into vectors; with `embedder=False`, recall uses words
    alone. `half_lives` gives the days in which each kind of observation fades by half, or None for never.
    """

    def __init__(
        self,
        path: StrPath | None = None,
        *,
        namespace: str = "default",
        create: bool = True,
        cache: StrPath | None = None,
        extractor: "Extractor | None" = None,
        embedder: "Embedder | Literal[False] | None" = None,
        half_lives: Mapping[str, float | None] | None = None,
    ) -> None:
        if not limits.checked(namespace, "namespace"):
            raise InputError("namespace is empty")
        settings = Settings(extractor, embedder, half_lives)
        if limits.is_shared(path):
            from graphmem.sharing import SharedLedger, cache_folder

            ledger: Ledger = SharedLedger(str(path), namespace, cache_folder(cache), create)
        elif cache is not None:
            raise InputError("cache is for a store in PostgreSQL; a folder keeps its own")
        else:
            folder = _temporary() if path is None else limits.path(path, "the store")
            ledger = Ledger(Database.open(folder, create=create or path is None, durable=path is not None), namespace)
        settings.phrasings = ledger.home / PHRASINGS
        super().__init__(ledger, Moment(), settings)
        self._discard: Callable[[], object] = lambda: None
        if path is None:  # views and facts hold the ledger, and may outlive this object
            self._discard = weakref.finalize(self._ledger, _remove, folder, os.getpid())

    @property
    def path(self) -> Path:
        """The store's folder; for one in PostgreSQL, this namespace's cache."""
        return self._ledger.database.folder

    def close(self) -> None:
        self._close_graphs()
        self._settings.close()
        self._ledger.close()
        self._discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Memory {self._ledger.location!r} namespace={self.namespace!r}{' closed' * self._ledger.closed}>"

    def define(self, relation: str, *, cardinality: Cardinality = "many", depends_on: Iterable[str] = ()) -> Receipt:
        """Say whether a subject has `one` value at a time or `many`, and what a value lapses with.

        It applies from now on, to earlier claims too. Defining the same again changes nothing.
        """
        return self._write(lambda tx: writer.define(tx, relation, cardinality, depends_on))

    def add(
        self,
        subject: Mention,
        relation: str,
        object: Mention,
        *,
        valid_from: When | None = None,
        valid_to: When | None = None,
        observed_at: When | None = None,
        status: Status = "asserted",
        confidence: float | None = None,
        source: str | None = None,
        id: str | None = None,
    ) -> Receipt:
        """Claim that something holds. The receipt tells what that superseded, or what already supersedes it.

        With an `id` of your own, a retried call is stored once, and the claim can be taken back by that id.
        """
        if object is None:
            raise InputError("object is missing; to say that a slot has no value, use end")
        start, end = times.period(valid_from, "valid_from"), times.period(valid_to, "valid_to")
        relation, observed = names.relation_name(relation), times.instant(observed_at, "observed_at")
        said = Said("add", subject, relation, object, start, end, observed, status, confidence, source)
        return claiming.claim(self._ledger, said, id)

    def end(
        self,
        subject: Mention,
        relation: str,
        object: Mention | None = None,
        *,
        at: When | None = None,
        observed_at: When | None = None,
        source: str | None = None,
        id: str | None = None,
    ) -> Receipt:
        """Claim that something stopped being true: one value, or with no object, all that the slot held."""
        end = times.period(at, "at")
        relation, observed = names.relation_name(relation), times.instant(observed_at, "observed_at")
        said = Said("end", subject, relation, object, None, end, observed, "asserted", None, source)
        return claiming.claim(self._ledger, said, id)

    def observe(
        self,
        text: str,
        *,
        speaker: str | None = None,
        observed_at: When | None = None,
        thread: str | None = None,
        id: str | None = None,
        kind: str | None = None,
        revises: "str | Observed | Observation | None" = None,
    ) -> Observed:
        """Store a text, and then the claims that it states. "I" is the `speaker`, by default "user".

        If the extractor fails, this warns, and the text stays: `extract` reads it again. With an `id` of your own, a
        retried call is stored once. `kind` is "message" unless given; `state`, `handoff` and `worklog` fade with age.
        A text that `revises` another takes its place, and by default its speaker, thread and kind.
        """
        from graphmem import observing

        observed = times.instant(observed_at, "observed_at")
        with self._ledger.write() as tx:
            labels = {"kind": kind, "speaker": speaker, "thread": thread, "id": id}
            entry = observing.store(tx, text, observed, labels, revises)
        done = observing.observe(self._ledger, entry, lambda: self._settings.extractor, self._earlier)
        if done.problem:
            warnings.warn(f"{done.id} is stored, but has no claims: {done.problem}", GraphmemWarning, stacklevel=2)
        return done

    def extract(self, *ids: "str | Observed | Observation") -> Extracted:
        """Read stored texts again, all or some, as after a change of extractor or phrasings.

        Claims that are no longer found are retracted. Those that you took back yourself do not return.
        """
        from graphmem import observing

        return observing.extract_again(self._ledger, ids, lambda: self._settings.extractor, self._earlier)

    def retract(self, id: "Target") -> Receipt:
        """It was never true. What it had replaced comes back; answers for a past `known_at` stay the same.

        Takes a claim, an observation with its claims, a step's result, a whole run, a lesson, or a merge.
        """
        return self._take_back(id, "retract", writer.retract)

    def forget(self, id: "Target") -> Receipt:
        """Hide it from every read, past ones too, until `restore`. What it had replaced stays ended."""
        return self._take_back(id, "forget", lambda tx, target: tx.append("forget", {"target": target.id}))

    def restore(self, id: "Target") -> Receipt:
        """Undo `forget`."""
        return self._take_back(id, "restore", writer.restore)

    def erase(self, *ids: "Target", entity: Mention | None = None) -> Receipt:
        """Destroy claims, observations, steps or runs, or all that names an entity, in every file of the store.

        What they had replaced stays ended. This rewrites the store, so give all the ids in one call.
        """
        from graphmem.upkeep.erase import erase

        receipt = erase(self._ledger, ids, entity, self._close_graphs)
        with self._ledger.write() as tx:
            _settle_skills(tx)
        _warn_of(receipt.uncleared)
        return receipt

    def clear(self) -> None:
        """Destroy the whole namespace, as `erase` would, with no tombstones. It can then be used afresh."""
        from graphmem.upkeep.erase import clear

        _warn_of(clear(self._ledger, self._close_graphs))

    def alias(self, entity: Mention, alias: str) -> Receipt:
        """From now on, `alias` is another name of `entity`. It can be retracted."""
        return self._write(lambda tx: writer.merge(tx, alias, entity, must_exist=False))

    def merge(self, duplicate: Mention, into: Mention) -> Receipt:
        """From now on, two entities are one, and their timelines resolve together. It can be retracted."""
        return self._write(lambda tx: writer.merge(tx, duplicate, into, must_exist=True))

    def set_type(self, entity: Mention, type: str) -> Receipt:
        """Give a thing a type, or another one. `Name(name, type=...)` in a claim also gives it its first."""
        return self._write(lambda tx: writer.set_type(tx, entity, type))

    @contextmanager
    def batch(self) -> Iterator[Self]:
        """Store the writes of this thread all together, at one recorded time, or on an exception not at all.

        Reads inside it see its writes. Other writers wait for it, so keep it short.
        """
        with self._ledger.write() as tx:
            outer, tx.in_batch = tx.in_batch, True
            try:
                yield self
            finally:
                tx.in_batch = outer

    def ingest(
        self,
        source: Any,
        *,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        skip_bad: bool = False,
        isolate: bool = False,
        domain: str | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> "IngestReport":
        """Load files, folders or a pandas DataFrame of facts, chat logs or agent runs. All of it is stored, or none.

        What the namespace has already is skipped. `columns` maps a field to its heading, such as
        `{"subject": "Employee"}`. `skip_bad` leaves out bad rows and lists them in the report. `isolate` keeps
        each run's facts to itself, and `domain` files the runs under it.
        `progress` is called with the bytes read and the total.
        """
        from graphmem.ingest import Ingest

        with self._ledger.write() as tx:
            loading = Ingest(
                tx, columns, date_order, skip_bad, isolate, domain and limits.checked(domain, "domain", 200), progress
            )
            report = loading.run(source)
        if loading.told:  # after the commit, so that a slow or failing extractor loses nothing
            extracted = self.extract(*loading.told)
            report.claims += extracted.added
            report.warnings += [f"{id} is stored, but has no claims: {why}" for id, why in extracted.failed.items()]
        for warning in report.warnings[:5]:
            warnings.warn(warning, GraphmemWarning, stacklevel=2)
        return report

    def from_networkx(self, graph: Any, *, relation: str | None = None) -> int:
        """Claim each edge, both ways if it is undirected, and each plain attribute of a node. Gives the count.

        `relation` is for edges that have no attribute of that name. It is all stored, or none.
        """
        from graphmem.networks import claims_of

        unused, count = set[str](), 0
        with self.batch():
            for count, (subject, name, object, options) in enumerate(claims_of(graph, relation, unused), 1):  # noqa: B007
                self.add(subject, name, object, **options)
        if unused:
            warnings.warn(f"a fact has no place for {', '.join(sorted(unused))}", GraphmemWarning, stacklevel=2)
        return count

    def record(
        self,
        task: str,
        *,
        id: str | None = None,
        agent: str | None = None,
        domain: str | None = None,
        importance: float | None = None,
        isolate: bool = False,
    ) -> "Recorder":
        """Record a run as it happens: `with mem.record(task) as run: run.step(tool, input, result)`.

        `importance`, from 0 to 1, says how much there is to learn from it.
        """
        from graphmem.causal.recorder import Recorder

        about = {
            "domain": None if domain is None else limits.checked(domain, "domain", 200),
            "importance": None if importance is None else limits.fraction(importance, "importance"),
        }
        return Recorder._start(self._ledger, task, id, agent, isolate, **about)

    def resume(self, id: str, *, agent: str | None = None) -> "Recorder":
        """Go on recording a stored run, as after a restart or in another process."""
        from graphmem.causal.recorder import Recorder

        return Recorder._resume(self._ledger, id, agent)

    def index(self, *, progress: Callable[[int, int], object] | None = None) -> None:
        """Embed every text now. Otherwise `recall` does, up to 2,000 at a time. `progress` gets done and total."""
        if self._ledger.in_transaction:
            raise InputError("index reads what is committed, so it cannot be part of a batch")
        self._settings.index(self._ledger).update(None, progress)

    def export(self, path: StrPath, *, all_namespaces: bool = False) -> int:
        """Write the log as JSON Lines, with every id and both time axes; or to a .csv or .graphml file, the facts.

        Gives the number of entries or facts.
        """
        from graphmem.upkeep.transfer import export

        return export(
            self._ledger, limits.path(path, "the export"), all_namespaces, lambda: self.to_networkx(history=True)
        )

    def import_(self, path: StrPath) -> int:
        """Load an export into an empty namespace, or continue an earlier one. Gives the number of new entries."""
        from graphmem.upkeep.transfer import import_

        return import_(self._ledger, limits.path(path, "the export"))

    def backup(self, path: StrPath) -> None:
        """Copy the whole store to a new folder, while others go on writing."""
        from graphmem.upkeep.transfer import backup

        backup(self._ledger, limits.path(path, "the backup"))

    def verify(self, *, repair: bool = False) -> "Verification":
        """Replay the log, and compare the tables and the graph with it. `repair` rebuilds them if they differ."""
        from graphmem.upkeep.verify import verify

        return verify(self._ledger, self._graph(), repair)

    def namespaces(self) -> list[str]:
        """The namespaces of this store that have been written to."""
        return self._ledger.namespaces()

    def status(self) -> dict[str, Any]:
        """Where the store is, and how much this namespace holds."""
        with self._ledger.read() as at:
            return {
                "path": self._ledger.location,
                "format": FORMAT,
                "namespace": self.namespace,
                "log_entries": at.head.seq,
                **facts.counts(at),
                "last_recorded_at": times.optional_datetime(at.head.recorded),
            }

    def _write(self, append: Callable[[Transaction], Entry]) -> Receipt:
        return claiming.write(self._ledger, append)

    def _take_back(self, id: "Target", verb: str, append: Callable[[Transaction, Entry], Entry]) -> Receipt:
        with self._ledger.write() as tx:
            target = writer.target(tx, id, verb)
            receipt = self._write(lambda tx: append(tx, target))
            if target.op not in CLAIMS or verb != "retract":
                _settle_skills(tx)
            return receipt

    def _earlier(self, entry: Entry) -> list[Observation]:
        from graphmem.recall.answering import nearest_earlier

        return nearest_earlier(self._settings.index(self._ledger), entry)

    def _close_graphs(self) -> None:
        for view in (self, self._last_view):
            if view is not None and view._projection is not None:
                view._projection.close()


def _settle_skills(tx: Transaction) -> None:
    if lessons.STATE in tx.definitions:
        from graphmem.experience.skills import settle

        settle(tx)


def _warn_of(uncleared: Sequence[str]) -> None:
    if uncleared:
        message = f"erased, but these files may still hold it; erase again later: {', '.join(uncleared)}"
        warnings.warn(message, GraphmemWarning, stacklevel=3)


def _temporary() -> Path:
    import tempfile

    return Path(tempfile.mkdtemp(prefix="graphmem-"))


def _remove(folder: Path, owner: int) -> None:
    import shutil

    if os.getpid() == owner:  # a forked child must not take its parent's store with it
        shutil.rmtree(folder, ignore_errors=True)
