"""Gathers claims, one by one or as columns, until their lanes are resolved. Where there are many, most are packed."""

from itertools import compress, islice
from operator import eq
from typing import TYPE_CHECKING, Any

from graphmem.ledger import bodies
from graphmem.ledger.claims import timeline_claim
from graphmem.ledger.lanes import Lanes
from graphmem.ledger.log import BY_ID, Entry, Snapshot, as_json, seq_of
from graphmem.ledger.naming import Naming
from graphmem.ledger.segments import Segment
from graphmem.ledger.versions import Versions
from graphmem.values import names, properties
from graphmem.values.columns import each
from graphmem.values.timeline import ANY, Claim
from graphmem.values.times import DAY, OPEN, UNKNOWN

if TYPE_CHECKING:
    from graphmem.ledger.packing import Gathered

FEWEST_PACKED = 200  # claims. Fewer are not worth NumPy's import
_MOST_ROWS, _MOST_IN_COLUMNS = 100_000, 3_000_000  # claims held in memory
_FEWEST_LOOKED_UP = 9  # claims for which it pays to ask which subjects are new
_PLAIN = {"subject", "relation", "object", "valid_from", "valid_to", "observed_at"}
_PLAIN |= {"properties", "source", "confidence", "snapshot"}
_CLAIM, _IS_LIVE = slice(4, 4 + len(Claim._fields)), 4 + len(Claim._fields)  # in a row of `claim_rows`


class Intake:
    def __init__(self, snap: Snapshot, naming: Naming, lanes: Lanes, versions: Versions) -> None:
        self._snap, self._names, self._lanes, self._versions = snap, naming, lanes, versions
        self._plain: list[tuple[Any, ...]] = []  # rows of `claim_rows` that could be packed
        self._others: list[tuple[Any, ...]] = []
        self._columns: Gathered | None = None
        self.noted: set[object] = set()  # the relations, kinds of property and days that the tables have

    @property
    def has_columns(self) -> bool:
        return self._columns is not None

    @property
    def is_full(self) -> bool:
        return len(self._plain) + len(self._others) >= _MOST_ROWS or len(self._columns or ()) >= _MOST_IN_COLUMNS

    def take(self, entry: Entry[bodies.Claim]) -> None:
        snap, body, mention = self._snap, entry.body, self._names.mention
        subject = said_subject = mention(body["subject"], entry)
        object = said_object = mention(body["object"], entry) if "object" in body else ANY
        if snap.head.has_merges:
            subject, object = self._names.canonical(subject), self._names.canonical(object)
        if (relation := body["relation"]) not in self.noted:
            self.use(relation)
        claim = timeline_claim(entry, object)
        if claim.properties and not body.get("erased"):
            self.note_properties(entry.seq, relation, body["properties"])
        if claim.start == claim.observed:
            self._note_day(claim.start // DAY)
        is_plain = body.keys() <= _PLAIN and subject == said_subject and object == said_object
        lane = snap.lane(relation, object, entry.seq, claim.also)
        observation = seq_of(body["observation"]) if "observation" in body else None
        row = (
            snap.ns,
            subject,
            relation,
            lane,
            *claim,
            int("status" not in body),
            said_subject,
            said_object,
            observation,
        )
        (self._plain if is_plain else self._others).append(row)

    def takes_columns(self, rows: Segment) -> bool:
        if not rows.fields.keys() <= _PLAIN:
            return False
        ids = (id for end in ("subject", "object") for id in each(names.entity_id, rows.fields[end]))
        sql = "SELECT 1 FROM json_each(?2) CROSS JOIN merges ON ns = ?1 AND entity = value"
        return not (self._snap.head.has_merges and self._snap.one(sql, self._snap.ns, as_json(list(set(ids)))))

    def take_columns(self, rows: Segment) -> None:
        snap, fields, count = self._snap, rows.fields, len(rows.keys)
        (subjects, objects), relations = self._names.mention_all(rows), fields["relation"]
        for relation in (distinct := dict.fromkeys(relations)).keys() - self.noted:
            self.use(relation)
        seqs, observed = range(rows.first, rows.last + 1), fields["observed_at"]
        starts, ends = (
            [usual if time is None else time for time in fields[name]] if name in fields else [usual] * count
            for name, usual in (("valid_from", UNKNOWN), ("valid_to", OPEN))
        )
        for day in {time // DAY for time in compress(starts, map(eq, starts, observed))}:
            self._note_day(day)
        described = each(properties.to_text, fields["properties"]) if "properties" in fields else [""] * count
        if "properties" in fields:
            shapes = [
                own and (relation, *own, *map(type, own.values()))
                for relation, own in zip(relations, fields["properties"], strict=True)
            ]
            for row in sorted(dict(zip(reversed(shapes), reversed(range(count)), strict=True)).values()):
                self.note_properties(seqs[row], relations[row], fields["properties"][row] or {})
        if all(map(snap.is_one, distinct)):
            lanes = [0] * count
        else:
            lanes = list(map(snap.lane, relations, objects, seqs, [0] * count))
        self._gathered().add(subjects, relations, lanes, starts, observed, seqs, objects, ends, described)

    def use(self, relation: str) -> None:
        self.noted.add(relation)
        sql = "INSERT INTO relations VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET is_in_use = 1 WHERE NOT is_in_use"
        self._snap.db.execute(sql, (self._snap.ns, relation))

    def note_properties(self, seq: int, relation: str, described: dict[str, Any]) -> None:
        sql = "INSERT INTO properties VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE SET is_undone = 0"
        for name, value in described.items():
            found = name, properties.logged_kind(value), relation
            if found not in self.noted and name != properties.ERASED:
                self.noted.add(found)
                self._snap.db.execute(sql, (self._snap.ns, *found, seq))

    def _note_day(self, day: int) -> None:
        if day not in self.noted:
            self.noted.add(day)
            self._snap.db.execute("INSERT OR IGNORE INTO undated_days VALUES (?, ?)", (self._snap.ns, day))

    def settle(self) -> set[int]:
        """Pack what can be packed, and hand the rest to the lanes. Gives subjects that had no claims before."""
        if self._plain and (self._columns or len(self._plain) >= FEWEST_PACKED):
            _, subject, relation, lane, start, observed, seq, object, end, _, _, described, *_ = zip(
                *self._plain, strict=True
            )
            self._gathered().add(subject, relation, lane, start, observed, seq, object, end, described)
            self._plain = []
        gathered, self._columns, waiting = self._columns, None, self._plain + self._others
        new = set[int]()
        if gathered or len(waiting) >= _FEWEST_LOOKED_UP:
            subjects = {row[1] for row in waiting} | (gathered.subjects() if gathered else set())
            new = subjects - (old := self._with_claims(subjects))
            if gathered:
                rest = gathered.pack(self._snap, self._versions, self._lanes.report, old, {row[1:3] for row in waiting})
                while rows := list(islice(rest, _MOST_ROWS)):
                    self._plain = list(map(self._row, rows))
                    self.spill()
        self.spill()
        return new

    def spill(self) -> None:
        """Write the rows that were taken one by one, and tell their lanes."""
        self._names.spill()
        if rows := self._plain + self._others:
            self._plain, self._others = [], []
            for row in rows:
                if row[_IS_LIVE]:
                    self._lanes.add(row[1], row[2], row[3], Claim._make(row[_CLAIM]))
            rows.sort(key=BY_ID)
            self._snap.insert("claim_rows", "?, " * 16 + "?", rows)

    def _row(self, claim: tuple[Any, ...]) -> tuple[Any, ...]:
        *most, object, end, described = claim
        return self._snap.ns, *most, object, end, 0, OPEN, described, 0, 1, most[0], object, None

    def _with_claims(self, subjects: set[int]) -> set[int]:
        sql = """SELECT value FROM json_each(?2)
                 WHERE EXISTS (SELECT 1 FROM claim_rows WHERE ns = ?1 AND subject = value)
                 OR EXISTS (SELECT 1 FROM facts WHERE ns = ?1 AND subject = value)"""
        return set(self._snap.column(sql, self._snap.ns, as_json(list(subjects))))

    def _gathered(self) -> "Gathered":
        from graphmem.ledger.packing import Gathered

        if self._columns is None:
            self._columns = Gathered()
        return self._columns
