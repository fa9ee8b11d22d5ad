"""Every claim of the log as Arrow's columns, whether it lies alone or in a segment."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphmem.ledger.log import CHECK, CLAIMS, SPAN, Snapshot
from graphmem.ledger.segments import Segment
from graphmem.ledger.spelling import BLOCK, NUMBER, TEXT, mapped, spelled

PROVENANCE = {"source": TEXT, "confidence": pa.float64()}
_RECORD = {"recorded": NUMBER, "observation": TEXT, "text": TEXT, "status": TEXT, "observed_at": NUMBER}
# A direct claim between two plain names. SQLite's JSON functions would stop at an escaped NUL.
_PLAIN = """op = 'add' AND length(body) < 5000 AND body GLOB '{"subject":"*,"object":"*'
            AND NOT instr(body, '"observation":') AND NOT instr(body, '\\u0000')"""


def provenances(snap: Snapshot) -> Any:
    """The place, source and confidence of the claims that may have either."""
    has_any = """(instr(body, '"source":') OR instr(body, '"confidence":'))"""
    found = [_loose(snap, "''", {}, has_any)]
    for rows in snap.segments():
        if not rows.fields.keys().isdisjoint(PROVENANCE):
            found.append(pa.table(_columns(rows, PROVENANCE)))
    return pa.concat_tables(found)


def records(snap: Snapshot) -> Any:
    """Each claim's place, provenance, id and observation. Only a direct claim between plain names has a text."""
    rest = f"""printf(',%d,', recorded) || CASE WHEN {_PLAIN} THEN printf(',"%w %w %w",%s,%d',
                    json_extract(body, '$.subject'), json_extract(body, '$.relation'), json_extract(body, '$.object'),
                    coalesce(json_extract(body, '$.status'), 'asserted'), json_extract(body, '$.observed_at'))
               ELSE printf('%s,,,', json_extract(body, '$.observation')) END"""
    found = [_loose(snap, rest, _RECORD, "true")]
    for rows in snap.segments():
        columns = _columns(rows, PROVENANCE | _RECORD)
        words = (_plain(rows.fields[name]) for name in ("subject", "relation", "object"))
        columns["text"] = pc.binary_join_element_wise(*words, " ")
        columns["status"] = columns["status"].fill_null("asserted")
        columns["recorded"] = pa.repeat(pa.scalar(rows.recorded, NUMBER), len(rows.keys))
        found.append(pa.table(columns))
    claims = pa.concat_tables(found)
    checks = mapped(claims["recorded"], lambda recorded: f"-{abs(recorded) % CHECK:06x}")
    return claims.append_column("id", pc.binary_join_element_wise("c", claims["seq"].cast(TEXT), checks, ""))


def _loose(snap: Snapshot, rest: str, types: dict[str, Any], condition: str) -> Any:
    """`rest` is SQL for the columns of `types`, each after a comma."""
    base = snap.ns * SPAN
    line = f"""'%d,"%w"%s', position - {base}, json_extract(body, '$.source', '$.confidence'), {rest}"""
    ranges = [(first, last - 1) for first, last in pairwise(range(base, base + snap.head.seq + BLOCK + 1, BLOCK))]
    source = f"log WHERE position BETWEEN ?2 AND ?3 AND op IN {CLAIMS} AND {condition}"
    found = spelled(snap, line, source, ranges, {"seq": NUMBER, "both": TEXT} | types)
    sources = mapped(found["both"], lambda both: orjson.loads(both)[0])
    confidences = mapped(found["both"], lambda both: orjson.loads(both)[1], pa.float64())
    return found.set_column(1, "source", sources).add_column(2, "confidence", confidences)


def _columns(rows: Segment, types: dict[str, Any]) -> dict[str, Any]:
    fields, count = rows.fields, len(rows.keys)
    return {"seq": pa.array(np.arange(rows.first, rows.last + 1), NUMBER)} | {
        name: pa.array(fields[name], type) if name in fields else pa.nulls(count, type) for name, type in types.items()
    }


def _plain(terms: Sequence[Any]) -> Any:
    """NULL for each that is more than a name."""
    try:
        return pa.array(terms, TEXT)
    except pa.ArrowTypeError:
        return pa.array([term if isinstance(term, str) else None for term in terms], TEXT)
