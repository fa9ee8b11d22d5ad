"""The facts as CSV, in a form that is safe in a spreadsheet and that `ingest` reads back."""

import csv
from datetime import datetime
from typing import Any, TextIO

from graphmem.facts import reading
from graphmem.ingest.cells import FORMULA_STARTS
from graphmem.ledger import added, entities, facts
from graphmem.ledger.log import Moment, Snapshot
from graphmem.values import names, properties, times
from graphmem.values.names import Kind


def write_table(snap: Snapshot, file: TextIO) -> int:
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
            literal = "value" if end.kind == Kind.TEXT else Kind(end.kind).name.lower()
            row += [end.type if end.kind == Kind.THING else literal, end.part("key")]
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
