"""Copies of a store: exports and backups."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import orjson

from graphmem.ledger import bodies
from graphmem.ledger.database import FILE, FORMAT, create_private
from graphmem.ledger.log import Entry, Snapshot, read_head
from graphmem.ledger.opening import open_database
from graphmem.ledger.transaction import Ledger
from graphmem.recall.settings import PHRASINGS
from graphmem.upkeep.fact_table import write_table
from graphmem.upkeep.importing import import_
from graphmem.values import times
from graphmem.values.errors import InputError, StoreError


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
            return write_table(snap, file)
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
