"""The public facade."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

import graphmem  # annotations name the results through it, so that each is imported only when it is needed
from graphmem.facts import calls, receipts, relations, taking_back
from graphmem.identity import merging
from graphmem.ledger import backlog, entities, facts, lessons, opening
from graphmem.ledger.blocks import block
from graphmem.ledger.database import FILE, FORMAT
from graphmem.ledger.log import CLAIMS, Entry, Moment
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.recall.settings import PHRASINGS, Settings
from graphmem.values import limits, names, times
from graphmem.values.errors import GraphmemWarning, InputError, needs_extra
from graphmem.values.receipts import Extracted, Observed, Receipt
from graphmem.values.records import Cardinality, Mention, Observation, Status
from graphmem.values.statement import Statement
from graphmem.values.times import DateOrder, When
from graphmem.view.view import View

if TYPE_CHECKING:
    from graphmem.ingest.live_traces import LiveTraces
    from graphmem.text.background import Background
    from graphmem.text.showing import Reader


class Identified(Protocol):
    """A receipt, claim, observation, step, run or lesson."""

    @property
    def id(self) -> str: ...


Target = str | Identified
StrPath = str | os.PathLike[str]


class Memory(View):
    """One namespace of a store: every read of `View`, and the writes. Threads may share it, and any number of
    processes may open the store.

    Args:
        path: The store's folder. With none, the store is temporary, and is deleted when it is closed. With a
            `postgresql://` URL, the log is kept there for any number of hosts.
        namespace: Namespaces share a store and nothing else, as for one user each.
        create: Whether to make the store if it is missing. Otherwise that is a `StoreError`.
        cache: For PostgreSQL, the folder in which this host follows the log.
        extractor: Turns text into claims. By default, a grammar of English.
        background: Run the extractor behind the write. `observe` and `ingest` then return once the text is stored and
            searchable, and its claims follow: see `wait`. Texts that an earlier process left queued are taken up.
        embedder: Gives texts their vectors for `recall`. By default `MiniLM`, and False searches by words alone. Text
            names a model of sentence-transformers on the Hugging Face Hub or in a folder, or is "multilingual".
        reranker: Scores the best texts again. It is "ms-marco", another cross-encoder's name, or a function from a
            question and texts to their logits.
        half_lives: By kind of observation, the days in which it fades by half, or None for never.
        keep_secrets: Store the keys, tokens and passwords in runs as they are. By default each becomes a placeholder.

    Example:
        >>> with Memory("team.graphmem") as mem:
        ...     _ = mem.add("Ann", "lives_in", "York")
        ...     mem.facts("Ann")[0].object
        'York'
    """

    def __init__(
        self,
        path: StrPath | None = None,
        *,
        namespace: str = "default",
        create: bool = True,
        cache: StrPath | None = None,
        extractor: "graphmem.Extractor | None" = None,
        background: bool = False,
        embedder: "graphmem.Embedder | str | Literal[False] | None" = None,
        reranker: str | Callable[[str, Sequence[str]], Sequence[float]] | None = None,
        half_lives: Mapping[str, float | None] | None = None,
        keep_secrets: bool = False,
    ) -> None:
        if not limits.checked(namespace, "namespace"):
            raise InputError("namespace is empty")
        settings = Settings(extractor, embedder, half_lives, reranker)
        self._discard: Callable[[], object] = lambda: None
        self._made: list[Path] | None = None  # for a store that this object makes, the folders that are new
        if limits.is_shared(path):
            from graphmem.upkeep.following import SharedLedger, cache_folder

            ledger: Ledger = SharedLedger(str(path), namespace, cache_folder(cache), create)
        elif cache is not None:
            raise InputError("cache is for a store in PostgreSQL; a folder keeps its own")
        elif path is None:
            database, self._discard = opening.open_temporary()
            ledger = Ledger(database, namespace)
        else:
            folder = limits.path(path, "the store")
            if not os.path.exists(folder / FILE):
                self._made = [each for each in (folder, *folder.parents) if not os.path.exists(each)]
            ledger = Ledger(opening.open_database(folder, create=create), namespace)
        ledger.keeps_secrets, ledger.scrub = bool(keep_secrets), _scrub
        settings.phrasings = ledger.home / PHRASINGS
        super().__init__(ledger, Moment(), settings)
        self._background = self._new_background() if background else None
        if self._background:
            self._background.resume()

    @property
    def path(self) -> Path:
        """The store's folder; for one in PostgreSQL, this namespace's cache."""
        return self._ledger.database.folder

    def close(self) -> None:
        """Let go of the store's files, and delete a temporary store. Every write is on disk already.

        It does not wait for an extractor in the background. If that leaves texts queued, it warns.

        Example:
            >>> mem.close()
            >>> mem.path.exists()  # it was temporary
            False
        """
        try:
            try:
                if traces := vars(self).pop("_traces", None):
                    traces.close()
            finally:
                left = self._background.stop() if self._background else 0
        finally:
            self._close_graphs()
            self._settings.close()
            self._ledger.close()
            self._discard()
        if left and self.path.exists():
            message = f"texts still queued for the extractor: {left:,}. Call wait() before closing, or after reopening"
            warnings.warn(message, GraphmemWarning, stacklevel=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self.close()
        if kind is not None and self._made is not None:  # a first write that is refused leaves no empty store
            opening.remove_if_unused(self._ledger.database, self._made)

    def __repr__(self) -> str:
        state = " closed" if self._ledger.closed else ""
        return f"<Memory {self._ledger.location!r} namespace={self.namespace!r}{state}>"

    def define(
        self, relation: str, *, cardinality: Cardinality = "many", depends_on: Iterable[str] = (), events: bool = False
    ) -> Receipt:
        """Say how a relation behaves. It applies from now on, to earlier claims too. The same again changes nothing.

        Args:
            relation: Its name. Common ones, such as "lives_in", are built in, and any other is "many" until defined.
            cardinality: With "one", a subject has one value at a time, so a new value closes the old one.
            depends_on: The relations whose change ends a value of this one.
            events: Each claim is then a fact of its own, and none joins or replaces another.

        Example:
            >>> _ = mem.define("pager", cardinality="one")
            >>> _ = mem.add("Ann", "pager", 101)
            >>> mem.add("Ann", "pager", 102).superseded[0].object
            101
        """
        return receipts.write(self._ledger, lambda tx: relations.define(tx, relation, cardinality, depends_on, events))

    def add(
        self,
        subject: Mention,
        relation: str,
        object: Mention,
        *,
        valid_from: When | None = None,
        valid_to: When | None = None,
        at: When | None = None,
        properties: Mapping[str, Any] | None = None,
        also: bool = False,
        observed_at: When | None = None,
        status: Status = "asserted",
        confidence: float | None = None,
        source: str | None = None,
        id: str | None = None,
    ) -> Receipt:
        """Claim that something holds, or with `at` that it happened.

        Args:
            subject: A name, or a `Name` or an `Entity` where things share one.
            relation: Such as "lives_in". "Lives In" is the same relation.
            object: A thing, given as the subject is; or a number, a boolean, or literal text as `Value`.
            valid_from: When it began to hold. By default, `observed_at`.
            valid_to: When it stops, if that is known. The end is exclusive.
            at: When an event happened, in place of those two. It makes a new relation one of events.
            properties: What describes the edge, by name: text, numbers, booleans or times. They replace the earlier
                ones whole, and a claim with none only confirms.
            also: In a `one` relation, it stands beside the other values, as a second job does. It replaces none, and
                only `end` or its own `valid_to` stops it.
            observed_at: When the source said so. By default, now.
            status: Only what is "asserted" makes a fact, and not what is "planned", "uncertain" or "hypothetical".
            confidence: From 0 to 1. It is kept with the claim, and decides nothing.
            source: Where it comes from, in any words.
            id: An id of your own. A retried call is then stored once, and it can be taken back by that id.

        Returns:
            A receipt, which tells what the claim superseded, or what already supersedes it. Its `hint` says if the
            relation looks like a mistake.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> mem.add("Ann", "lives_in", "York", valid_from="2023-06").superseded
            (<Fact Ann lives_in Leeds [2020-01-01..2023-06-01)>,)
            >>> _ = mem.add("Ann", "paid", "Bob", at="2024-01-05", properties={"amount": 100})
            >>> mem.history("Ann", "paid")[0].properties
            {'amount': 100}
        """
        start, end = times.period(valid_from, "valid_from"), times.period(valid_to, "valid_to")
        relation, observed = names.relation_name(relation), times.instant(observed_at, "observed_at")
        said = Statement("add", subject, relation, object, start, end, observed, status, confidence, source)
        if at is not None or properties is not None or also is not False:
            said = said._replace(at=times.required(at, "at"), properties=properties, also=also)
        return calls.claim(self._ledger, said, id)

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
        """Claim that something stopped being true. It stays in the history. If it ends nothing, this warns.

        Args:
            subject: Whose value it is.
            relation: Of which relation.
            object: The value. With none, all that the slot held ends.
            at: When it stopped. By default, `observed_at`.
            observed_at: When the source said so. By default, now.
            source: Where it comes from, in any words.
            id: An id of your own. A retried call is then stored once, and it can be taken back by that id.

        Example:
            >>> _ = mem.add("Ann", "works_at", "Acme", valid_from="2020")
            >>> mem.end("Ann", "works_at", at="2024").superseded
            (<Fact Ann works_at Acme [2020-01-01..2024-01-01)>,)
        """
        end = times.required(at, "at")
        relation, observed = names.relation_name(relation), times.instant(observed_at, "observed_at")
        said = Statement("end", subject, relation, object, None, end, observed, "asserted", None, source)
        return calls.claim(self._ledger, said, id)

    def observe(
        self,
        text: str,
        *,
        speaker: str | None = None,
        observed_at: When | None = None,
        thread: str | None = None,
        id: str | None = None,
        kind: str | None = None,
        revises: str | Observed | Observation | None = None,
        metadata: Mapping[str, Any] | None = None,
        expires_at: When | None = None,
        extract: bool = True,
    ) -> Observed:
        """Store a text, and then the claims that it states.

        If the extractor fails, this warns, and the text stays: `extract` reads it again. With `background`, the
        result has no claims yet, and is `pending`.

        Args:
            text: In the speaker's own words.
            speaker: Who "I" is. By default, "user".
            observed_at: When it was said, from which relative dates count, in its own zone. By default, now.
            thread: The conversation that it belongs to.
            id: An id of your own. A retried call is then stored once, and it can be taken back by that id.
            kind: By default "message". Any other kind is a note, and "state", "handoff" and "worklog" fade with age.
            revises: An earlier text, whose place this one takes, and by default its speaker, thread, kind and metadata.
            metadata: Labels for `recall` to filter by. Each is text, a number, a boolean or a time.
            expires_at: From then on it is not recalled, and the states that it tells of have ended.
            extract: False keeps it for search alone.

        Example:
            >>> claim = mem.observe("I moved to Berlin.", speaker="Ann").claims[0]
            >>> claim.subject, claim.relation, claim.object
            ('Ann', 'lives_in', 'Berlin')
        """
        from graphmem.text import observing, storing

        observed = times.instant(observed_at, "observed_at")
        with self._ledger.write() as tx:
            labels = {"kind": kind, "speaker": speaker, "thread": thread, "id": id}
            last = tx.head.seq
            entry = storing.store(
                tx,
                text,
                observed,
                labels,
                revises,
                extract=bool(extract),
                utc_offset=times.utc_offset(observed_at),
                metadata=metadata,
                expires=times.instant(expires_at, "expires_at"),
            )
            if extract and self._background and entry.seq > last:  # else the call is a retry
                backlog.add(tx, entry)
            if not extract or self._background:
                tx.flush()
                done = observing.observed(self._ledger, tx, entry, [], None)
        if not extract:
            return done
        if self._background:
            self._background.take([entry.seq])
            return done
        done = observing.observe(self._reader(), entry)
        if done.problem:
            problem = done.problem if done.claims else f"has no claims: {done.problem}"
            warnings.warn(f"{done.id} is stored, but {problem}", GraphmemWarning, stacklevel=2)
        return done

    def extract(self, *ids: str | Observed | Observation) -> Extracted:
        """Read stored texts again, as after a change of extractor or phrasings.

        Claims that are no longer found are retracted. Those that you took back yourself do not return.

        Args:
            *ids: The texts, or their ids. With none, all of them.

        Example:
            >>> _ = mem.observe("I moved to Berlin.")
            >>> done = mem.extract()
            >>> done.observations, done.added
            (1, 0)
        """
        from graphmem.text import observing

        return observing.extract_again(self._reader(), ids)

    def wait(self, timeout: float | None = None) -> Extracted:
        """Wait for the claims of the texts that are queued now, by this process or any other.

        Those on which the extractor has failed are tried again. If it fails again, this warns.

        Args:
            timeout: The most seconds to wait. By default there is no limit.

        Returns:
            What was read in the background since the last call, why any text `failed`, and how many are `pending`.

        Example:
            >>> with Memory(background=True) as chat:
            ...     chat.observe("I moved to Berlin.").pending
            ...     print(chat.wait())
            True
            read 1 observation: 1 new claim, 0 retracted
        """
        background = self._background or self._new_background()
        try:
            done = background.wait(timeout)
        finally:
            if background is not self._background:
                background.stop()
        for id, problem in list(done.failed.items())[:5]:
            warnings.warn(f"{id} is stored, but not all read: {problem}", GraphmemWarning, stacklevel=2)
        return done

    def retract(self, id: Target) -> Receipt:
        """It was never true. What it had replaced comes back; answers for a past `known_at` stay the same.

        Args:
            id: A claim, a text with its claims, a step's result, a run, a lesson or a merge; or its receipt or id.
                Given the report of `ingest`, this undoes that load, and the file can be loaded afresh.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.retract(mem.add("Ann", "lives_in", "York"))
            >>> mem.facts("Ann")[0].object
            'Leeds'
        """
        return self._take_back(id, "retract", _retract)

    def forget(self, id: Target) -> Receipt:
        """Hide it from every read, past ones too, until `restore`. What it had replaced stays ended.

        Args:
            id: A claim, an observation, a step, a run or a lesson; or its receipt or id.

        Example:
            >>> _ = mem.forget(mem.add("Ann", "likes", "tea"))
            >>> len(mem.history("Ann"))
            0
        """
        return self._take_back(id, "forget", taking_back.forget)

    def restore(self, id: Target) -> Receipt:
        """Undo `forget`, for past reads too. Or else undo `retract`, from now on.

        Args:
            id: What was forgotten or retracted; or its receipt or id.

        Example:
            >>> _ = mem.forget(claim := mem.add("Ann", "likes", "tea"))
            >>> _ = mem.restore(claim)
            >>> mem.facts("Ann")[0].object
            'tea'
        """
        receipt = self._take_back(id, "restore", taking_back.restore)
        if self._background:
            self._background.resume()
        return receipt

    def feedback(self, on: Any, helped: bool, *, question: str | None = None) -> "graphmem.Rows[graphmem.Decision]":
        """Say whether what was offered helped. That changes only what is offered first, and deletes nothing.

        Args:
            on: A `Recall` or `Brief`, for all its texts; or one text, fix or pattern, its id, or a list of those.
            helped: Whether it did.
            question: What the texts were recalled for. It is stored, and the feedback counts only for like questions.
                A `Recall` and its evidence bring their own. With none, it counts whatever is asked.

        Example:
            >>> note = mem.observe("Clear the cache before a build.", kind="tip")
            >>> [mem.feedback(note, helped)[0].action for helped in (False, False, True, True)]
            ['sleep', 'retain', 'wake', 'promote']
        """
        from graphmem.recall import lifecycle
        from graphmem.runs.secrets.masker import Masker

        with self._ledger.write() as tx:
            hide = str if self._ledger.keeps_secrets else Masker(tx.keys).hide
            decided = graphmem.Rows(lifecycle.feedback(tx, on, helped, question, hide), lifecycle.Decision)
            if any(each.id.startswith("pattern-") for each in decided):
                _settle_skills(tx)
        return decided

    def pin(self, id: Target) -> Receipt:
        """Put a fact or a note first in every `brief`, however old it is, until `unpin`.

        In a `one` relation the pin passes to the value that replaces it, and a note's to its revision.

        Args:
            id: A fact, a claim or a text, or the id of a claim or a text.

        Example:
            >>> _ = mem.pin(mem.observe("Never push to main.", kind="state", observed_at="2020"))
            >>> mem.brief().notes[0].text
            'Never push to main.'
        """
        from graphmem.recall import pinning

        return receipts.write(self._ledger, lambda tx: pinning.mark(tx, id, True))

    def unpin(self, id: Target) -> Receipt:
        """Undo `pin`.

        Args:
            id: What was pinned, or the fact that now has its pin.

        Example:
            >>> note = mem.observe("Never push to main.", kind="state", observed_at="2020")
            >>> _ = mem.pin(note), mem.unpin(note)
            >>> len(mem.brief().notes)
            0
        """
        from graphmem.recall import pinning

        return receipts.write(self._ledger, lambda tx: pinning.mark(tx, id, False))

    def erase(self, *ids: Target, entity: Mention | None = None, dry_run: bool = False) -> Receipt:
        """Destroy something for good, in every file of the store. What it had replaced stays ended.

        This rewrites the store, so give everything in one call.

        Args:
            *ids: Claims, observations, steps, runs or lessons; or their receipts or ids.
            entity: Also all that names this entity: its claims, its aliases, and the texts that mention it.
            dry_run: Change nothing, and give the receipt that the call would give, with an empty id.

        Returns:
            A receipt. It lists what went as `erased`, and what stayed but may be related as `spared` and `doubtful`.

        Example:
            >>> _ = mem.add("Bob", "knows", "Alice")
            >>> _ = mem.add("Bob", "visited", "Alice Springs")
            >>> receipt = mem.erase(entity="Alice")
            >>> [each.text for each in receipt.erased], receipt.spared
            (['Bob knows Alice'], ('Alice Springs',))
        """
        from graphmem.upkeep.erase import erase, preview

        if dry_run:
            return preview(self._ledger, ids, entity)
        receipt = erase(self._ledger, ids, entity, self._close_graphs)
        with self._ledger.write() as tx:
            _settle_skills(tx)
        _warn_of(receipt.uncleared)
        return receipt

    def clear(self) -> None:
        """Destroy the whole namespace, as `erase` would, with no tombstones. It can then be used afresh.

        Example:
            >>> _ = mem.add("Ann", "likes", "tea")
            >>> mem.clear()
            >>> mem.status()["log_entries"]
            0
        """
        from graphmem.upkeep.erase import clear

        _warn_of(clear(self._ledger, self._close_graphs))

    def alias(self, entity: Mention, alias: str) -> Receipt:
        """Give an entity another name from now on. `retract` undoes it.

        Args:
            entity: The entity, under the name that reads go on showing.
            alias: The other name.

        Example:
            >>> _ = mem.alias("Robert", "Bob")
            >>> _ = mem.add("Bob", "likes", "tea")
            >>> mem.facts("Bob")[0].subject
            'Robert'
        """
        return receipts.write(self._ledger, lambda tx: merging.merge(tx, alias, entity, must_exist=False))

    def merge(self, duplicate: Mention, into: Mention) -> Receipt:
        """Make two entities one from now on, so that their timelines resolve together. `retract` undoes it.

        Args:
            duplicate: The one whose name becomes an alias. Both must exist.
            into: The one whose name stays.

        Example:
            >>> _ = mem.add("Acme Ltd", "status", "trading", valid_from="2020")
            >>> _ = mem.add("Acme", "status", "dissolved", valid_from="2023")
            >>> mem.merge("Acme Ltd", "Acme").superseded[0].object
            'trading'
        """
        return receipts.write(self._ledger, lambda tx: merging.merge(tx, duplicate, into, must_exist=True))

    def set_type(self, entity: Mention, type: str) -> Receipt:
        """Give a thing a type, or another one. `Name(name, type=...)` in a claim also gives it its first.

        Args:
            entity: The thing.
            type: Any word, such as "person".

        Example:
            >>> _ = mem.add("Ann", "likes", "tea")
            >>> _ = mem.set_type("Ann", "person")
            >>> [entity.name for entity in mem.entities(type="person")]
            ['Ann']
        """
        return receipts.write(self._ledger, lambda tx: merging.set_type(tx, entity, type))

    @block
    def batch(self) -> Generator[Self, None, None]:
        """Store the writes of this block all together, at one recorded time, or on an exception not at all.

        Reads inside it see its writes. Other threads and processes wait for it, so keep it short. Another coroutine
        cannot wait, and gets a `StoreError`, unless its task was started inside the block.

        Example:
            >>> with mem.batch():
            ...     first, second = mem.add("Ann", "knows", "Bob"), mem.add("Bob", "knows", "Ann")
            >>> first.recorded_at == second.recorded_at
            True
        """
        try:
            with self._ledger.batch():
                yield self
        finally:
            if self._background:
                self._background.take()

    def ingest(
        self,
        data: Any,
        *,
        source: str | None = None,
        snapshot_at: When | None = None,
        columns: Mapping[str, str | int] | None = None,
        header: bool = True,
        relation: str | None = None,
        properties: bool | Sequence[str | int] | Mapping[str | int, str | None] = False,
        ignore: Sequence[str | int] = (),
        wide: bool = False,
        date_order: DateOrder | None = None,
        skip_bad: bool = False,
        isolate: bool = False,
        domain: str | None = None,
        encoding: str | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> "graphmem.IngestReport":
        """Load tables of facts, chat logs or agent runs. All of it is stored or none, and what is known is skipped.

        Args:
            data: A file, a folder, or a list of those; a pandas or polars frame, an Arrow table, or a list of dicts or
                tuples; or an agent framework's own messages, spans or result. The format is detected.
            source: Where a table's rows come from; by default, the file's name. Later rows of a source correct it.
            snapshot_at: The table is all that `source` holds at this time. What is new starts, and what has gone ends.
            columns: For headings that are not recognised, the heading of each field, as in `{"subject": "Employee"}`;
                or its position, counted from 1.
            header: False if the first row is data. Columns then go by position.
            relation: The relation of every row, for an edge list that has no column for it.
            properties: The columns that describe each edge, or True for all that are not fields. A dict gives each its
                kind: "text", "number", "boolean" or "time".
            ignore: The columns that are left out on purpose. Any other that is not used gives a warning.
            wide: Each row is one subject, and each other column is a `one` relation.
            date_order: "dmy" or "mdy", for dates such as 01/02/2024 where the file does not settle it.
            skip_bad: Leave out bad rows, and list them in the report. Otherwise the first fails the call.
            isolate: Keep each run's facts to itself, as for independent trials.
            domain: The kind of work to file the runs under.
            encoding: The Python codec of text files, such as "cp1252". By default they must be UTF-8, or UTF-16 with a
                byte-order mark.
            progress: It is called with the bytes read and the total.

        Example:
            >>> from pathlib import Path
            >>> _ = Path("staff.csv").write_text("Employee,relation,object,since\\nAnn,works_at,Acme,2020\\n")
            >>> print(mem.ingest("staff.csv", columns={"subject": "Employee"}))
            stored 1 claim
        """
        from graphmem.ingest import layout, loading
        from graphmem.ingest.job import Job

        laid_out = layout.from_options(columns, header, relation, properties, ignore, wide)
        domain = domain and limits.checked(domain, "domain", 200)
        with self._ledger.write() as tx:
            job = Job(tx, laid_out, date_order, encoding, skip_bad, isolate, domain, progress)
            job.keeps_secrets = self._ledger.keeps_secrets
            job.source, job.snapshot_at = source, times.moment(snapshot_at, "snapshot_at")
            loading.load(job, data)
            queued = backlog.add_all(tx, job.to_extract) if self._background else []
        report = job.report
        if self._background:
            self._background.take(queued)
        elif job.to_extract:  # after the commit, so that a slow or failing extractor loses nothing
            extracted = self.extract(*job.to_extract)
            report.claims += extracted.added
            report.warnings += [f"{id} is stored, but not all read: {why}" for id, why in extracted.failed.items()]
        for warning in report.warnings[:5]:
            warnings.warn(warning, GraphmemWarning, stacklevel=2)
        return report

    def from_networkx(self, graph: Any, *, relation: str | None = None) -> int:
        """Claim each edge, both ways if it is undirected, and each plain attribute of a node. All is stored, or none.

        Args:
            graph: Any NetworkX graph. An edge may have the attributes `relation`, `valid_from`, `valid_to`, `at`,
                `is_event`, `also`, `observed_at`, `confidence` and `source`, and its others become its properties. A
                node may have `type` and `key`.
            relation: For the edges that have none of their own.

        Returns:
            The number of claims.

        Example:
            >>> import networkx
            >>> mem.from_networkx(networkx.Graph([("Ann", "Bob")]), relation="knows")
            2
        """
        from graphmem.ingest.networks import claims_of

        unused, count = set[str](), 0
        with self.batch(), self._ledger.write() as tx:
            for subject, name, object, options in claims_of(graph, relation, unused, tx.is_events):
                if options.pop("is_event", False) and not tx.is_events(names.relation_name(name)):
                    tx.flush()
                    relations.require_events(tx, names.relation_name(name))
                self.add(subject, name, object, **options)
                count += 1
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
    ) -> "graphmem.Recorder":
        """Record a run as it happens, one durable step at a time.

        Args:
            task: What the run is to do.
            id: An id of your own, for `trajectory` and `resume`.
            agent: Who takes its steps, unless a step says otherwise.
            domain: The kind of work, by which experience is grouped.
            importance: From 0 to 1, how much there is to learn from it.
            isolate: Keep its facts to itself, as for an independent trial.

        Example:
            >>> with mem.record("Ship A-17") as run:
            ...     _ = run.step("ship", {"id": "A-17"}, {"id": "A-17", "status": "sent"})
            ...     run.finish("success")
            >>> mem.facts("A-17", "status")[0].object
            'sent'
        """
        about = {
            "domain": None if domain is None else limits.checked(domain, "domain", 200),
            "importance": None if importance is None else limits.fraction(importance, "importance"),
        }
        return graphmem.Recorder._start(self._ledger, task, id, agent, isolate, **about)

    def resume(self, id: str, *, agent: str | None = None) -> "graphmem.Recorder":
        """Go on recording a stored run, as after a restart or in another process.

        Args:
            id: The run's id.
            agent: Who takes its steps from here, unless a step says otherwise.

        Example:
            >>> _ = mem.record("Ship A-17", id="ship").step("pack", "A-17", "packed")
            >>> mem.resume("ship").step("post", "A-17", "sent").number
            2
        """
        return graphmem.Recorder._resume(self._ledger, id, agent)

    def span_processor(self) -> Any:
        """An OpenTelemetry `SpanProcessor` that records each trace as a run, while it goes on.

        Step numbers are provisional until the root span ends. It needs `opentelemetry-sdk`, and never raises.

        Examples:
            >>> from opentelemetry.sdk.trace import TracerProvider
            >>> provider = TracerProvider()
            >>> provider.add_span_processor(mem.span_processor())
            >>> call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ping"}
            >>> provider.get_tracer("agent").start_span("ping", attributes=call).end()
            >>> mem.trajectories()[-1].steps[0].tool
            'ping'
        """
        with needs_extra("otel", "span_processor"):
            from graphmem.ingest.span_processor import RunsProcessor

        return RunsProcessor(self._live_traces())

    def tools(
        self, names: Literal["core"] | Iterable[str] | None = None, *, speaker: str | None = None
    ) -> list[Callable[..., dict[str, Any]]]:
        """The servers' tools as plain typed functions, for any agent framework.

        Each gives a dict of JSON's types, which on a mistake is `{"error": ...}`.

        Args:
            names: Which ones. "core" is a small set. By default, all but `erase`.
            speaker: Who "I" is in every call. The model then cannot choose.

        Example:
            >>> observe, answer = mem.tools(["observe", "answer"], speaker="Ann")
            >>> _ = observe("I live in York.")
            >>> answer("Where does Ann live?")["values"]
            ['York']
        """
        return list(import_module("graphmem.serve.tools").tools(self, names, speaker))  # it lies a layer above

    def index(self, *, progress: Callable[[int, int], object] | None = None) -> None:
        """Embed every text now, as after a large import. Otherwise `recall` does, up to 2,000 at a time.

        Args:
            progress: It is called with the texts done and the total.

        Example:
            >>> _ = mem.observe("The spare key is under the mat.")
            >>> mem.index(progress=print)
            1 1
        """
        if self._ledger.in_transaction:
            raise InputError("index reads what is committed, so it cannot be part of a batch")
        self._settings.index(self._ledger).update(None, progress)

    def export(self, path: StrPath, *, all_namespaces: bool = False) -> int:
        """Write the log, with every id and both time axes, or the facts as they are believed now.

        Args:
            path: A .jsonl file gets the log, which `import_` reads. A .csv or .graphml file gets the facts.
            all_namespaces: Write the log of the whole store.

        Returns:
            The number of entries or facts.

        Example:
            >>> _ = mem.add("Ann", "likes", "tea")
            >>> mem.export("facts.csv")
            1
        """
        from graphmem.upkeep.transfer import export

        return export(
            self._ledger, limits.path(path, "the export"), all_namespaces, lambda: self.to_networkx(history=True)
        )

    def import_(self, path: StrPath) -> int:
        """Load an exported log into an empty namespace, or continue an earlier import.

        Args:
            path: The file that `export` wrote.

        Returns:
            The number of new entries.

        Example:
            >>> _ = mem.add("Ann", "likes", "tea")
            >>> _ = mem.export("log.jsonl")
            >>> with Memory() as copy:
            ...     _ = copy.import_("log.jsonl")
            ...     copy.facts() == mem.facts()
            True
        """
        from graphmem.upkeep.importing import import_

        return import_(self._ledger, limits.path(path, "the export"))

    def backup(self, path: StrPath) -> None:
        """Copy the whole store, while others go on writing.

        Args:
            path: A new folder, which is then a store.

        Example:
            >>> _ = mem.add("Ann", "likes", "tea")
            >>> mem.backup("copy.graphmem")
            >>> with Memory("copy.graphmem") as copy:
            ...     len(copy.facts())
            1
        """
        from graphmem.upkeep.transfer import backup

        backup(self._ledger, limits.path(path, "the backup"))

    def verify(self, *, repair: bool = False) -> "graphmem.Verification":
        """Replay the log, and compare the tables and the graph with it. The search cache is checked too.

        Args:
            repair: Rebuild what differs. Only a backup can mend the log itself.

        Example:
            >>> _ = mem.add("Ann", "likes", "tea")
            >>> mem.verify().ok
            True
        """
        from graphmem.upkeep.verify import verify

        return verify(self._ledger, self._graph(), repair)

    def namespaces(self) -> list[str]:
        """The namespaces of this store that have been written to.

        Example:
            >>> _ = mem.add("Ann", "likes", "tea")
            >>> mem.namespaces()
            ['default']
        """
        return self._ledger.namespaces()

    def status(self) -> dict[str, Any]:
        """Where the store is, its format, and how many entries, claims, facts and runs this namespace holds.

        While texts are queued for the extractor, `pending` says how many.

        Example:
            >>> _ = mem.add("Ann", "likes", "tea")
            >>> mem.status()["facts"]
            1
        """
        with self._ledger.read() as snap:
            return {
                "path": self._ledger.location,
                "format": FORMAT,
                "namespace": self.namespace,
                "log_entries": snap.head.seq,
                **facts.counts(snap),
                **({"pending": len(queued)} if (queued := backlog.waiting(snap)) else {}),
                "last_recorded_at": times.optional_datetime(snap.head.recorded),
            }

    def _take_back(self, id: Target, verb: str, append: Callable[[Transaction, Entry], Entry]) -> Receipt:
        with self._ledger.write() as tx:
            target = taking_back.target(tx, id, verb)
            receipt = receipts.write(self._ledger, lambda tx: append(tx, target))
            if target.op not in CLAIMS or verb != "retract":
                _settle_skills(tx)
            return receipt

    def _live_traces(self, may_rewrite: bool = True) -> "LiveTraces":
        """There is one, and the first call says what it may do."""
        from graphmem.ingest.live_traces import LiveTraces

        traces: LiveTraces = vars(self).setdefault("_traces", LiveTraces(self._ledger, self._hear, may_rewrite))
        return traces

    def _hear(self, ids: list[str]) -> None:
        if not self._background:
            self.extract(*ids)
            return
        with self._ledger.write() as tx:
            queued = backlog.add_all(tx, ids)
        self._background.take(queued)

    def _reader(self) -> "Reader":
        from graphmem.text.showing import Reader

        ledger, settings = self._ledger, self._settings

        def nearest(entry: Entry) -> list[Observation]:
            from graphmem.recall.preceding import nearest_earlier

            return nearest_earlier(settings.index(ledger), entry)

        def thread(entry: Entry) -> list[Observation]:
            from graphmem.recall.preceding import turns_before

            return turns_before(settings.index(ledger), entry)

        return Reader(ledger, lambda: settings.extractor, nearest, thread)

    def _new_background(self) -> "Background":
        from graphmem.text.background import Background

        return Background(self._reader())

    def _close_graphs(self) -> None:
        for graph in self._graphs:
            graph.close()


def _retract(tx: Transaction, target: Entry) -> Entry:
    if target.op != "load":
        return taking_back.retract(tx, target)
    from graphmem.ingest.undoing import undo

    return undo(tx, target)


def _settle_skills(tx: Transaction) -> None:
    if entities.relation_has_claims(tx, lessons.STATE):
        from graphmem.experience.skills import settle

        settle(tx)


def _scrub(ledger: Ledger) -> None:
    from graphmem.upkeep.erase import clear_copies

    ledger.reclaim()
    _warn_of(clear_copies(ledger))


def _warn_of(uncleared: Sequence[str]) -> None:
    if uncleared:
        message = f"erased, but these files may still hold it; erase again later: {', '.join(uncleared)}"
        warnings.warn(message, GraphmemWarning, stacklevel=3)
