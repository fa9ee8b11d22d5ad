"""Loads files and data frames into a namespace, all or nothing."""

import os
from pathlib import Path
from typing import Any

from graphmem.ingest import outcomes, sources
from graphmem.ingest.chats import exports
from graphmem.ingest.fact_columns import ColumnReader
from graphmem.ingest.formats import atif
from graphmem.ingest.job import Job
from graphmem.ingest.load_chat import ChatLoader
from graphmem.ingest.load_runs import load_runs
from graphmem.ingest.load_snapshot import SnapshotLoader
from graphmem.ingest.load_table import load_table
from graphmem.ingest.report import BadRow
from graphmem.ingest.sources import Source
from graphmem.ingest.text import TextFile, checked_encoding
from graphmem.ledger import bodies
from graphmem.ledger.collector import collector_paused
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted
from graphmem.values.rows import counted


def load(job: Job, given: Any) -> None:
    if job.date_order not in (None, "dmy", "mdy"):
        raise InputError(f"date_order must be 'dmy' or 'mdy', not {quoted(job.date_order)}")
    job.encoding, job.after = checked_encoding(job.encoding), job.tx.head.seq
    if job.source is not None and not limits.checked(job.source, "source").strip():
        raise InputError("source is empty")
    snapshot = None if job.snapshot_at is None else _snapshot(job, job.snapshot_at)
    job.snapshot = snapshot
    _load_all(job, given)
    job.report.secrets = len(job.secrets)
    _log(job, snapshot)
    if job.numerals and job.report.claims:
        job.tx.flush()
        job.report.warnings += [warning for table in job.numerals for warning in table.warnings(job.tx)]


def _snapshot(job: Job, at: int) -> SnapshotLoader:
    if job.source is None:
        raise InputError("snapshot_at needs `source`, the name under which all the snapshots of one feed are loaded")
    if job.skip_bad:
        raise InputError("a snapshot cannot skip bad rows, since a row that is left out would end a fact that holds")
    return SnapshotLoader(job, job.source, at)


def _log(job: Job, snapshot: SnapshotLoader | None) -> None:
    """The entry by which the load can be undone."""
    tx, report = job.tx, job.report
    with collector_paused():
        body = snapshot.store() if snapshot else bodies.Load(after=job.after) if tx.head.seq > job.after else None
    if body is not None:
        if job.tables:
            body["tables"] = job.tables
        report.id = tx.append("load", body, None, snapshot.ref if snapshot else None).id
    if report.withheld:
        warning = f"{counted(report.withheld, 'row')} stayed out, for resembling what was forgotten or erased"
        report.warnings.append(f"{warning}; `add` stores one all the same")


def _load_all(job: Job, given: Any) -> None:
    if source := sources.from_memory(given, job.layout):
        _load(job, source)
        return
    paths = list(given) if isinstance(given, list | tuple) else [given]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        takes = (
            "a path, a list of paths, a data frame, an Arrow table, a list of rows, or the messages or spans of a run"
        )
        raise InputError(f"ingest takes {takes}, not {quoted(given)}")
    try:
        named = [limits.path(path, "the file") for path in paths]
        files = [file for path in named for file in sources.files(path, job.encoding)]
        texts = {file for file in files if sources.is_text(file)}.difference(named)
        job.bytes_total = sum(file.stat().st_size for file in files)
        strays, has_data, size = list[Path](), False, given.size if isinstance(given, sources.Growing) else None
        cited = {part for file in files if len(files) > 1 for part in atif.cited_by(TextFile(file, job.encoding))}
        for file in sorted(files, key=lambda file: (file in texts, file in cited or _may_belong_to_another(file))):
            if file.resolve() in job.read_with_others:
                job.report.files += 1
            elif file in texts and has_data and not exports.is_chat(file, job.encoding):
                strays.append(file)
            elif job.skip_bad and file not in named:
                has_data |= _load_or_skip(job, file) and file not in texts
            else:
                is_data = _load(job, sources.from_file(file, job.layout, job.encoding, size))
                has_data |= is_data and file not in named and file not in texts
            job.bytes_done += file.stat().st_size
    except OSError as error:
        raise InputError(f"cannot read {error.filename or given}: {error.strerror}") from error
    if strays:
        warning = f"left out {counted(len(strays), 'text')} beside tables or runs, such as {strays[0]}"
        job.report.warnings.append(f"{warning}; name a text, or a folder of texts, to load it as notes")


def _may_belong_to_another(file: Path) -> bool:
    """A sub-agent's file, or a reward, is read with its run. So it waits, and is loaded alone only if none took it."""
    return file.name.startswith("agent-") or outcomes.is_reward_file(file)


def _load_or_skip(job: Job, file: Path) -> bool:
    """A folder may hold files that are not for us. One that is refused leaves nothing behind."""
    part = job.part()
    try:
        with job.tx.savepoint():
            is_data = _load(part, sources.from_file(file, job.layout, job.encoding))
    except InputError as error:
        job.report.skipped.append(BadRow(str(file), None, str(error)))
        return False
    job.absorb(part)
    return is_data


def _load(job: Job, source: Source) -> bool:
    """Gives whether it was a table or runs, and no chat or note."""
    if source.table is None and (job.source is not None or job.snapshot_at is not None):
        raise InputError(f"`source` and snapshot_at are for tables of facts, and {source.name} is none")
    if source.chat:
        ChatLoader(job, source, source.chat).load()
    elif source.table is not None:
        reader = ColumnReader(source.table, job.date_order, job.snapshot_at is not None)
        with collector_paused():
            load_table(job, source, reader)
        for warning in reader.warnings:
            source.warn(warning)
    else:
        load_runs(job, source)
    job.report.files += 1
    job.report.warnings += source.warnings
    return source.chat is None
