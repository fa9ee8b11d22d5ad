"""All the rows of a graph, as columns. SQLite spells the common kinds out as CSV for Arrow, which bypasses Python."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from graphmem.ledger import entities, facts, lessons
from graphmem.ledger.log import ALL_TIME, CHECK, CLAIMS, SPAN, Moment, Snapshot, or_latest, seq_of
from graphmem.ledger.projection import Nodes, Row, fact_row, latest_evidence, number_of
from graphmem.ledger.segments import Segment
from graphmem.values.times import OPEN, UNKNOWN

Blocks = Iterator[tuple[str, Sequence[Any]]]  # some rows of a table, column by column

_BLOCK = 20_000  # rows, roughly
_TEXT, _NUMBER = pa.string(), pa.int64()
# A direct claim between two plain names. SQLite's JSON functions would stop at an escaped NUL.
_PLAIN = """op = 'add' AND length(body) < 5000 AND body GLOB '{"subject":"*,"object":"*'
            AND NOT instr(body, '"observation":') AND NOT instr(body, '\\u0000')"""


def everything(snap: Snapshot, moment: Moment) -> tuple[Blocks, Blocks]:
    """The whole graph, or that of one moment or window alone.

    It comes in two parts with no table in common, to be read in turn: entities and facts, and the rest.
    """
    graph = _Graph(snap, moment)
    return graph.world(), graph.sources()


class _Graph:
    def __init__(self, snap: Snapshot, moment: Moment) -> None:
        self._snap, self._moment, self._nodes = snap, moment, Nodes(snap, moment)
        self._known, self._is_cut = or_latest(moment.known), moment.period != ALL_TIME
        self._shown: list[Any] = []  # at a moment: the ids of its facts
        parts = snap.head.seq // _BLOCK + 1
        self._hashes = [(2**63 * part // parts, 2**63 * (part + 1) // parts - 1) for part in range(parts)]
        self._claims = self._read_claims()

    def world(self) -> Blocks:
        ends = {"FACT": list[Any](), "FORMER_FACT": list[Any]()}
        for table, block in self._facts():
            subjects, objects, ids = (pa.array(c, _TEXT) if isinstance(c, tuple) else c for c in block[:3])
            ends[table] += [subjects, objects]
            if self._is_cut:
                self._shown.append(ids)
            yield table, block
        believed, former = (
            set(map(number_of, pc.unique(pa.chunked_array(each, _TEXT)).to_pylist())) for each in ends.values()
        )
        used = (each for each in entities.every(self._snap, self._known) if each.id in believed or each.id in former)
        yield from _blocks(self._nodes.entity(each, each.id in believed) for each in used)

    def sources(self) -> Blocks:
        snap, nodes = self._snap, self._nodes
        claims = self._claims
        supports = self._csv(
            "'%d,n%016x,f%016x', claim, subject, fact",
            """supports WHERE ns = ?1 AND subject BETWEEN ?3 AND ?4 AND NOT hidden
               AND recorded_from <= ?2 AND ?2 < recorded_to""",
            self._hashes,
            {"seq": _NUMBER, "subject": _TEXT, "fact": _TEXT},
        )
        if self._is_cut:
            supports = supports.filter(pc.is_in(supports["fact"], pa.chunked_array(self._shown, _TEXT)))
        stating = claims.select(["id", "observation", "source", "confidence"]).take(
            pc.index_in(supports["seq"], claims["seq"])
        )
        source = pc.coalesce(_mapped(stating["observation"], nodes.public_id), stating["id"])
        yield (
            "SUPPORTS",
            [source, supports["subject"], supports["fact"], *stating.select(["id", "source", "confidence"])],
        )
        cited = set[int]()  # in a view: the evidence for its facts and what its steps used, whenever that was observed
        claims = claims.filter(pc.is_null(claims["observation"]))
        if self._is_cut:
            cited.update(map(seq_of, pc.unique(stating["observation"]).drop_null().to_pylist()))
            steps = filter(nodes.sees, snap.entries(ops=["action"]))
            cited.update(seq_of(link[0]) for step in steps for link in step.body.get("links", ()))
            wanted = pa.chunked_array([*supports["seq"].chunks, list(cited)], _NUMBER)
            claims = claims.filter(pc.is_in(claims["seq"], wanted))
        elif self._moment.known is not None:
            claims = claims.filter(pc.less_equal(claims["recorded"], self._known))
        is_special = pc.is_in(claims["seq"], pa.array(nodes.special(), _NUMBER))
        is_plain = pc.and_not(pc.is_valid(claims["text"]), is_special)
        plain, others = claims.filter(is_plain), claims["seq"].filter(pc.invert(is_plain)).to_pylist()
        kind, never = pa.repeat("record", len(plain)), pa.nulls(len(plain), _NUMBER)
        yield (
            "Observation",
            [plain["id"], kind, *plain.select(["text", "source", "status", "observed", "recorded"]), never],
        )
        yield from _blocks(row for seq in others for row in nodes.rows(snap.entry(seq)))
        entries = snap.entries(ops=("observation", "action", "run"))
        yield from _blocks(row for e in entries if e.seq in cited or nodes.sees(e) for row in nodes.rows(e))
        yield from _blocks(row for lesson in lessons.standing(snap, self._moment) for row in nodes.rows(lesson))

    def _facts(self) -> Blocks:
        snap, moment, known, claims = self._snap, self._moment, self._known, self._claims
        where = "ns = ?1 AND subject BETWEEN ?3 AND ?4 AND recorded_from <= ?2"
        if snap.head.has_hidden:
            where += f" AND NOT {facts.HIDDEN_EVIDENCE}"
        types = dict.fromkeys(("subject", "object", "id", "relation"), _TEXT) | dict.fromkeys("abcd", _NUMBER)
        types |= {"is_event": pa.bool_(), "claim": _NUMBER, "properties": _TEXT}
        has_provenance = min(claims["confidence"].null_count, claims["source"].null_count) < len(claims)
        for table, source, is_event, also in (
            ("FACT", "facts", "lane < 0", "1"),
            ("FACT", "former_facts", "is_event", "recorded_to > ?2"),
            ("FORMER_FACT", "former_facts", "is_event", "recorded_to <= ?2"),
        ):
            recorded_to, believed = ("NULL", "?2") if table == "FACT" else ("recorded_to", "f.recorded_to - 1")
            if self._is_cut:
                since, until = moment.period
                also += f" AND valid_from < {until} AND valid_to > iif({is_event}, {moment.earliest}, {since})"
            stating = latest_evidence("f.id", believed)
            if source == "facts":
                stating = f"max(coalesce(claim, 0), coalesce({stating}, 0))"
            line = f"""'n%016x,n%016x,f%016x,%s,%s,%s,%d,%s,%d,%s,"%w"', subject, object, id, hex(relation),
                       nullif(valid_from, {UNKNOWN}), nullif(valid_to, {OPEN}), recorded_from, {recorded_to},
                       {is_event}, {stating if has_provenance else "NULL"}, properties"""
            *block, events, claim, properties = self._csv(
                line, f"{source} f WHERE {where} AND {also}", self._hashes, types
            )
            block[3] = _mapped(block[3], lambda relation: bytes.fromhex(relation).decode())
            if has_provenance:
                block += claims.select(["source", "confidence"]).take(pc.index_in(claim, claims["seq"])).columns
            else:
                block += [claim, claim]  # all NULL
            block += [events, pc.if_else(pc.equal(properties, ""), None, properties)]
            yield table, [column.combine_chunks() for column in block]
        yield from _blocks(
            fact_row(snap, version._replace(recorded_to=OPEN) if known < version.recorded_to else version, known)
            for version in (facts.versions(snap, only_hidden=True) if snap.head.has_hidden else ())
            if facts.holds(version._replace(recorded_to=OPEN), moment)
        )

    def _read_claims(self) -> Any:
        """Every claim's id, observation, confidence and source; and a plain one's `claims.observation_fields`."""
        base = self._snap.ns * SPAN
        line = f"""'%d,c%d-%06x,%d,"%w",%s', position - {base}, position - {base}, abs(recorded) % {CHECK}, recorded,
            json_extract(body, '$.confidence', '$.source'),
            CASE WHEN {_PLAIN} THEN printf(',"%w %w %w",%s,%d',
                    json_extract(body, '$.subject'), json_extract(body, '$.relation'), json_extract(body, '$.object'),
                    coalesce(json_extract(body, '$.status'), 'asserted'), json_extract(body, '$.observed_at'))
                 ELSE printf('%s,,,', json_extract(body, '$.observation')) END"""
        edges = range(base, base + self._snap.head.seq + _BLOCK + 1, _BLOCK)
        types = {"seq": _NUMBER, "id": _TEXT, "recorded": _NUMBER}
        types |= dict.fromkeys(("provenance", "observation", "text", "status"), _TEXT) | {"observed": _NUMBER}
        where = f"log WHERE position BETWEEN ?3 AND ?4 AND op IN {CLAIMS}"
        found = self._csv(line, where, [(first, last - 1) for first, last in pairwise(edges)], types)
        confidence = _mapped(found["provenance"], lambda both: orjson.loads(both)[0], pa.float64())
        source = _mapped(found["provenance"], lambda both: orjson.loads(both)[1])
        found = found.drop_columns("provenance").append_column("confidence", confidence).append_column("source", source)
        return pa.concat_tables([found, *(_of_segment(rows, found.schema) for rows in self._snap.segments())])

    def _csv(self, line: str, source: str, ranges: list[tuple[int, int]], types: dict[str, Any]) -> Any:
        """`line` is what printf takes. `source` may use the namespace, the known time, and a range's two ends."""
        sql = f"SELECT CAST(group_concat(printf({line}), char(10)) AS BLOB) FROM {source}"
        nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
        parse, convert = csv.ParseOptions(newlines_in_values=True), csv.ConvertOptions(column_types=types, **nulls)
        found = [pa.schema(types).empty_table()]
        for first, last in ranges:
            if text := self._snap.one(sql, self._snap.ns, self._known, first, last)[0]:
                read = csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(text) + 1)
                found.append(csv.read_csv(pa.py_buffer(text), read, parse, convert))
        return pa.concat_tables(found)


def _of_segment(rows: Segment, schema: Any) -> Any:
    """As `_read_claims` gives them."""
    seqs, fields, count = range(rows.first, rows.last + 1), rows.fields, len(rows.keys)
    triples = zip(fields["subject"], fields["relation"], fields["object"], strict=True)
    check = f"-{abs(rows.recorded) % CHECK:06x}"
    columns = {
        "seq": seqs,
        "id": [f"c{seq}{check}" for seq in seqs],
        "recorded": [rows.recorded] * count,
        "observation": [None] * count,
        "text": [f"{s} {r} {o}" if type(s) is type(o) is str else None for s, r, o in triples],
        "status": ["asserted"] * count,
        "observed": fields["observed_at"],
    }
    return pa.table(columns | {name: fields.get(name, [None] * count) for name in ("confidence", "source")}, schema)


def _mapped(column: Any, convert: Callable[[str], Any], type: Any = _TEXT) -> Any:
    distinct = pc.unique(column).drop_null()
    converted = pa.chunked_array([list(map(convert, distinct.to_pylist()))], type)
    return converted.take(pc.index_in(column, distinct))


def _blocks(rows: Iterable[tuple[str, Row]]) -> Blocks:
    waiting = defaultdict[str, list[Row]](list)
    for table, row in rows:
        (gathered := waiting[table]).append(row)
        if len(gathered) == _BLOCK:
            yield table, list(zip(*waiting.pop(table), strict=True))
    yield from ((table, list(zip(*gathered, strict=True))) for table, gathered in waiting.items())
