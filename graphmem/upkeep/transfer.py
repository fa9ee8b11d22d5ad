"""Copies of a store: the log as JSON Lines, facts as CSV, and a backup folder."""

import csv
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from graphlib import CycleError
from pathlib import Path
from typing import Any, TextIO

import orjson

from graphmem.facts import reading
from graphmem.ingest import jsonstream
from graphmem.ingest.cells import FORMULA_STARTS
from graphmem.ingest.text import TextFile
from graphmem.ledger import added, bodies, checks, entities, facts
from graphmem.ledger.database import FILE, FORMAT, create_private
from graphmem.ledger.lanes import dependency_order
from graphmem.ledger.log import Entry, Moment, Snapshot, is_entry_id, read_definitions, read_head, seq_of
from graphmem.ledger.opening import open_database
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.recall.settings import PHRASINGS
from graphmem.upkeep.erase import clear_copies
from graphmem.values import limits, names, properties, times
from graphmem.values.errors import InputError, StoreError, quoted
from graphmem.values.names import Kind


def export(ledger: Ledger, path: Path, all_namespaces: bool, network: Callable[[], Any]) -> int:
    if path.resolve().parent == ledger.database.folder:
        raise InputError(f"{path} is inside the store's folder; export to somewhere else")
    if path.suffix.lower() not in ("", ".jsonl", ".ndjson", ".csv", ".graphml"):
        raise InputError(f"cannot export as {path.suffix}; use .jsonl for the log, or .csv or .graphml for the facts")
    as_table, as_graph = path.suffix.lower() == ".csv", path.suffix.lower() == ".graphml"
    if (as_table or as_graph) and all_namespaces:
        raise InputError(
            f"a {path.suffix[1:].upper()} file holds the facts of one namespace; export the whole store as .jsonl"
        )
    if as_graph:
        from graphmem.display.networks import graphml

        graph = network()
        with _replacing(path) as file:
            file.writelines(f"{line}\n" for line in graphml(graph))
        return len(graph.edges)
    with ledger.read() as snap, _replacing(path) as file:
        if as_table:
            return _write_table(snap, file)
        count = 0
        _write_line(file, {"graphmem": "export", "format": FORMAT, "all_namespaces": all_namespaces})
        for name in ledger.namespaces() if all_namespaces else [ledger.namespace]:
            _write_line(file, {"namespace": name})
            for entry in _entries(ledger, snap, name):
                _write_line(file, _to_line(entry))
                count += 1
        _write_line(file, {"entries": count})  # so that a copy which was cut short is noticed
        return count


def _entries(ledger: Ledger, snap: Snapshot, namespace: str) -> Iterator[Entry]:
    if namespace == ledger.namespace:
        yield from snap.entries()
    elif ledger.database.follows:
        with closing(ledger.sibling(namespace)) as other, other.read() as there:
            yield from there.entries()
    else:
        yield from Snapshot(snap.db, read_head(snap.db, namespace), {}).entries()


def _write_line(file: TextIO, value: object) -> None:
    file.write(orjson.dumps(value, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE).decode())


def _to_line(entry: Entry) -> dict[str, Any]:
    body = {name: times.to_datetime(v) if name in bodies.TIME_FIELDS else v for name, v in entry.body.items()}
    keys = {name: f"{key:x}" for name, key in (("key", entry.key), ("ref", entry.ref)) if key is not None}
    return {"entry": entry.id, "op": entry.op, "recorded_at": times.to_datetime(entry.recorded), **body, **keys}


def _from_line(line: dict[str, Any]) -> Entry:
    body = dict(line)
    id, op, recorded = (body.pop("entry"), body.pop("op"), times.instant(body.pop("recorded_at"), "recorded_at"))
    key, ref = (int(body.pop(name), 16) % 2**63 if name in body else None for name in ("key", "ref"))
    body |= {name: times.instant(body[name], name) for name in bodies.TIME_FIELDS if name in body}
    if recorded is None or not is_entry_id(id) or (entry := Entry(seq_of(id), recorded, op, body, key, ref)).id != id:
        raise InputError(f"the id {quoted(id)} does not go with its operation and recorded time")
    return entry


def _write_table(snap: Snapshot, file: TextIO) -> int:
    """All of valid time as it is believed now, in the columns that `ingest` reads."""
    found = reading.in_order(facts.select(snap, Moment()))
    known = {entity.id: entity for entity in entities.every(snap)}
    table = csv.writer(file)
    file.write("\ufeff")  # without it, Excel reads UTF-8 as Windows-1252
    ends = [f"{end}_{part}" for end in ("subject", "object") for part in ("type", "key")]
    described = [
        {properties.heading(name, value): value for name, value in properties.from_text(version.properties).items()}
        for version, _, _ in found
    ]
    headings = sorted({heading for about in described for heading in about})
    marked = {
        "is_event": {version.id for version, _, _ in found if version.is_event},
        "also": {version.id for version, _, _ in found if added.is_added(snap, version)},
    }
    flags = [flag for flag, ids in marked.items() if ids]
    fixed = ["subject", "relation", "object", "valid_from", "valid_to", *ends, "confidence", "source", *flags]
    table.writerow([*fixed, *headings])
    for (version, subject, object), about in zip(found, described, strict=True):
        row: list[Any] = [subject, version.relation, object, *map(times.optional_datetime, version[4:6])]
        for end in (known[version.subject], known[version.object]):
            row += [
                end.type
                if end.kind == Kind.THING
                else "value"
                if end.kind == Kind.TEXT
                else Kind(end.kind).name.lower(),
                end.part("key"),
            ]
        latest = snap.entry(facts.evidence(snap, version, snap.head.recorded)[-1]).body
        row += [latest.get("confidence"), latest.get("source"), *(version.id in marked[flag] for flag in flags)]
        table.writerow([*map(_inert, row), *(_property_cell(about.get(heading)) for heading in headings)])
    return len(found)


def _property_cell(value: properties.Property | None) -> str:
    """`ingest` drops one leading apostrophe. That keeps text whole which is empty, or starts with a space."""
    if isinstance(value, str):
        return "'" + value if value[:1].strip() in ("", "'", *FORMULA_STARTS) else value
    return _inert(value)


def _inert(value: Any) -> str:
    """A spreadsheet runs a cell that starts like a formula. A leading apostrophe stops it; `ingest` drops that."""
    if isinstance(value, str):
        return "'" + value if value.lstrip("' ").startswith(FORMULA_STARTS) else value
    return "" if value is None else times.show(value) if isinstance(value, datetime) else names.as_text(value)


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    """An earlier file of that name stays until the new one is whole and on disk, and passes on its mode."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file")
        partial.unlink(missing_ok=True)
        create_private(partial)
        if path.exists():
            with suppress(OSError, AttributeError):
                os.chown(partial, -1, path.stat().st_gid)
            shutil.copymode(path, partial)
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if os.path.exists(partial):
            partial.unlink()


def import_(ledger: Ledger, path: Path) -> int:
    if ledger.in_transaction:
        raise InputError("an import keeps its own recorded times, so it cannot be part of a batch")
    try:
        lines = jsonstream.items(TextFile(path))
        header = next(lines, None)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if header is None or not isinstance(header.value, dict) or header.value.get("graphmem") != "export":
        raise InputError(f"{path} is not a graphmem export; for facts and runs, use ingest")
    if header.value.get("format") not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format {quoted(header.value.get('format'))}, and this reads up to {FORMAT}; upgrade graphmem"
        )
    imports: list[_Import] = []
    read, ended = 0, False
    with _transactions(ledger) as begin:
        for item in lines:
            line = item.value
            try:
                if item.problem or not isinstance(line, dict) or ended:
                    raise InputError(item.problem or "this is not part of the export")
                if "entry" in line:
                    imports[-1].take(_from_line(line))
                    read += 1
                elif "namespace" in line:
                    if imports:
                        imports[-1].finish()
                    name = line["namespace"] if header.value.get("all_namespaces") else ledger.namespace
                    imports.append(_Import(begin(limits.checked(name, "namespace")), name))
                elif not (ended := line.get("entries") == read):
                    raise InputError(f"the export should have {quoted(line.get('entries'))} entries, not {read}")
            except (InputError, StoreError) as error:
                if ledger.database.follows and isinstance(error, StoreError):
                    raise
                raise InputError(f"{path} line {item.line}: {error}") from None
            except (KeyError, IndexError, TypeError, ValueError) as error:
                raise InputError(f"{path} line {item.line}: malformed entry ({error!r})") from None
        if not ended or not imports:
            raise InputError(f"{path} is cut short: its closing line is missing")
        imports[-1].finish()
    for erased in (each for each in imports if each.erases):
        with closing(ledger.sibling(erased.name)) as other:
            clear_copies(other)
    with ledger.read():  # it warns if the export came from a clock that was ahead
        return sum(each.added for each in imports)


@contextmanager
def _transactions(ledger: Ledger) -> Iterator[Callable[[str], Transaction]]:
    """Begins each namespace in turn. In a folder they commit together, and in a shared log one by one."""
    with ExitStack() as stack:

        def shared(name: str) -> Transaction:
            stack.close()
            return stack.enter_context(stack.enter_context(closing(ledger.sibling(name))).write(begin_log=False))

        def local(name: str) -> Transaction:
            head = read_head(db, name)
            return Transaction(db, head, read_definitions(db, head.ns), name)

        if not ledger.database.follows:
            db = stack.enter_context(ledger.database.transaction())
        yield shared if ledger.database.follows else local


class _Import:
    """One namespace. Entries that it has already must be the same ones; the rest are appended."""

    def __init__(self, tx: Transaction, name: str) -> None:
        self.tx, self.name, self._had = tx, name, tx.head.seq
        self._differing: dict[int, Entry] = {}  # erased here or there since the two copies parted
        self._last = self.added = 0
        self.erases = False

    def take(self, entry: Entry) -> None:
        tx, self._last = self.tx, self._last + 1
        if entry.seq != self._last:
            raise InputError(f"entry {self._last} is missing")
        tx.spill_log()
        checks.check(tx, entry)
        if entry.seq <= self._had:
            own = tx.entry(entry.seq)
            if own[:3] != entry[:3] or (entry.seq == 1 and own != entry):
                raise InputError(f"namespace {self.name!r} has a history of its own; import into an empty one")
            if own != entry:
                self._differing[entry.seq] = entry
            return
        if entry.op == "merge":
            tx.flush()
            merged, into = (names.entity_id(entry.body[end]) for end in ("entity", "into"))
            if entities.merged(tx, merged) or entities.canonical(tx, into) == merged:
                raise InputError("these two names are merged already")
        tx.adopt(entry)
        self.added += 1
        if entry.op == "define":
            try:
                dependency_order(tx.definitions)
            except CycleError:
                raise InputError("the dependencies form a cycle") from None
        if entry.op == "erase":
            if rewritten := self._differing.keys() & entry.body["rewrote"]:
                tx.rewrite(self._differing[seq] for seq in rewritten)
                self.erases = True

    def finish(self) -> None:
        if self.erases:
            self.tx.refold()
        self.tx.finish()


def backup(ledger: Ledger, path: Path) -> None:
    if ledger.in_transaction:
        raise InputError("a backup copies what is committed, so it cannot be part of a batch")
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} exists already; a backup goes to a new folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
        try:
            if ledger.database.follows:
                export(ledger, partial / "log.jsonl", True, lambda: None)
                with closing(Ledger(open_database(partial / "store"), ledger.namespace)) as copy:
                    if ledger.namespaces():
                        import_(copy, partial / "log.jsonl")
                    copy.database.copy_to(partial / FILE)
            else:
                ledger.database.copy_to(partial / FILE)
            path.mkdir(mode=0o700, exist_ok=True)
            if (ledger.home / PHRASINGS).is_file():
                create_private(path / PHRASINGS)
                shutil.copyfile(ledger.home / PHRASINGS, path / PHRASINGS)
            (partial / FILE).replace(path / FILE)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise StoreError(f"cannot write a backup to {path}: {error.strerror}") from error
