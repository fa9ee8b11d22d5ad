"""What each log entry does to the tables. A write, an import and a replay all go through `Fold.apply`."""

import os

import orjson

from graphmem.ledger import bodies, claims, entities, intake, lessons
from graphmem.ledger.claims import timeline_claim
from graphmem.ledger.intake import Intake
from graphmem.ledger.lanes import Lanes
from graphmem.ledger.log import CLAIMS, Entry, Snapshot, as_json, row_of, seq_of
from graphmem.ledger.naming import Naming
from graphmem.ledger.runs import all_stated, run_entries, withdrawn
from graphmem.ledger.segments import Segment
from graphmem.ledger.versions import Lane, Versions
from graphmem.values import names, timeline
from graphmem.values.errors import StoreError
from graphmem.values.records import Relation
from graphmem.values.timeline import ANY
from graphmem.values.times import OPEN, UNKNOWN

DERIVED = (
    *("definitions", "relations", "entities", "types", "merges", "claim_rows", "retractions", "hidden"),
    *("facts", "former_facts", "support_rows", "outdated", "trajectories", "run_entries", "lessons"),
    *("properties", "undated_days", "lacks", "loads"),
)


def family(snap: Snapshot, entry: Entry) -> list[Entry]:
    """An entry and all that goes with it: a run's steps, a step's result, an observation's claims."""
    found = [entry]
    if entry.op == "load":
        found += snap.entries(entry.body["after"], entry.seq, ("run", "action", "observation", "outcome", *CLAIMS))
    elif entry.op == "run":
        found += [*run_entries(snap, entry.seq), *withdrawn(snap, entry.seq)]
    elif entry.op == "action":
        found += [e for e in run_entries(snap, seq_of(entry.body["run"])) if e.body.get("action") == entry.id]
    stated = all_stated(snap, [member.seq for member in found if member.op == "observation"])
    return list({member.seq: member for member in [*found, *stated]}.values())


class Fold:
    """Gathers rows and changed lanes; `flush` makes the tables whole again."""

    def __init__(self, snap: Snapshot) -> None:
        self._snap = snap
        self.versions = Versions(snap)
        self.lanes = Lanes(snap, self.versions)
        self._names = Naming(snap, self.versions)
        self._claims = Intake(snap, self._names, self.lanes, self.versions)

    def apply(self, entry: Entry) -> None:
        head = self._snap.head
        head.seq, head.recorded = entry.seq, max(head.recorded, entry.recorded)
        if entry.body.get("erased"):
            self._hide(entry.seq, entry.seq, True)
        if entry.op in CLAIMS:
            self._claim(entry)
            return
        match entry.op:
            case "begin":
                head.salt = entry.body["salt"]
            case "define":
                self._define(entry)
            case "retract":
                self._retract(entry)
            case "reinstate":
                self._reinstate(entry)
            case "lack":
                self._lack(entry)
            case "load":
                self._insert("loads", entry.seq, entry.body["after"], False)
            case "merge":
                self._merge(entry)
            case "type":
                entity = self._names.canonical(self._names.mention(entry.body["entity"], entry))
                self._names.set_type(entity, entry.body["type"], entry)
            case "forget" | "restore":
                self._forget_or_restore(entry)
            case "erase":
                self.drop_graphs()
            case "run":
                self._begin_run(entry)
            case "withdraw":
                self._withdraw(entry)
            case "action" | "observation" | "outcome":
                if "run" in entry.body:
                    self._insert("run_entries", seq_of(entry.body["run"]), entry.seq)
            case "outdate":
                self._insert("outdated", seq_of(entry.body["target"]), entry.seq, seq_of(entry.body["observation"]))
            case "lesson":
                self._learn(entry)
            case "source" | "queue" | "dequeue" | "pin" | "unpin":
                pass  # found again by its `ref`
            case _:
                raise StoreError(f"log entry {entry.seq} has the unknown operation {entry.op!r}")

    def apply_segment(self, rows: Segment) -> None:
        head, claims = self._snap.head, self._claims
        if len(rows.keys) < intake.FEWEST_PACKED or not claims.takes_columns(rows):
            for seq in range(rows.first, rows.last + 1):
                self.apply(row_of(rows, seq))
            return
        head.seq, head.recorded = rows.last, max(head.recorded, rows.recorded)
        self._advance(row_of(rows, rows.first))
        claims.take_columns(rows)
        if claims.is_full:
            self.flush()

    def flush(self) -> None:
        new_subjects = self._claims.settle()
        if self.lanes:
            self.lanes.resolve(new_subjects)

    def spill(self) -> None:
        """Write the gathered rows. Their lanes need not have been resolved afterwards."""
        if self._claims.has_columns:
            self.flush()
        self._claims.spill()

    def spill_entities(self) -> None:
        self._names.spill()

    def has_entity(self, id: int) -> bool:
        return self._names.has(id)

    def drop_graphs(self) -> None:
        self._snap.head.epoch = os.urandom(8).hex()
        self.versions.changes = None

    def _advance(self, entry: Entry) -> None:
        """Called for each entry that bears on facts."""
        if entry.recorded != self.versions.recorded:
            if entry.recorded < self._snap.head.floor:
                raise StoreError(f"log entry {entry.seq} is recorded before an earlier claim")
            self.flush()
            self.versions.begin(entry.recorded)
            self._snap.head.floor = entry.recorded

    def _claim(self, entry: Entry[bodies.Claim]) -> None:
        self._advance(entry)
        self._claims.take(entry)
        if "observation" in entry.body and self._snap.head.has_hidden:
            self._hide_with(entry.seq, seq_of(entry.body["observation"]))
        if self._claims.is_full:
            self.flush()

    def _recount_properties(self) -> None:
        """So that a column that was loaded as text, undone, and loaded as numbers, is one of numbers."""
        snap = self._snap
        if snap.db.execute("UPDATE properties SET is_undone = 1 WHERE ns = ?", (snap.ns,)).rowcount:
            self._claims.noted, self.versions.changes = set(), None  # a graph may need other columns
            sql = "SELECT seq, relation, properties FROM claims WHERE ns = ? AND properties != '' AND live"
            for seq, relation, text in snap.db.execute(sql, (snap.ns,)):
                self._claims.note_properties(seq, relation, orjson.loads(text))

    def _define(self, entry: Entry[bodies.Define]) -> None:
        snap, body = self._snap, entry.body
        relation, is_events = body["relation"], body.get("events", False)
        kind = None if body.get("is_unset") else "events" if is_events else body["cardinality"]
        used = entities.relation_has_claims(snap, relation)
        subjects = []
        if used:
            self._advance(entry)
            self.flush()
            subjects = snap.column(
                "SELECT DISTINCT subject FROM claims WHERE ns = ? AND relation = ?", snap.ns, relation
            )
        for subject in subjects:
            self.lanes.clear(subject, relation)
        # A definition that meets no claim changes no answer, so it may as well count from the beginning.
        since = entry.recorded if used else UNKNOWN
        self._insert("definitions", relation, entry.seq, since, kind, orjson.dumps(body["depends_on"]))
        definition = Relation(relation, body["cardinality"], tuple(body["depends_on"]), is_events)
        snap.definitions, snap.head.defined = {**snap.definitions, relation: definition}, entry.seq
        if kind is None:
            del snap.definitions[relation]
            self._claims.noted.discard(relation)
            snap.db.execute("UPDATE relations SET is_in_use = 0 WHERE ns = ? AND relation = ?", (snap.ns, relation))
        if used:
            lane = "-seq" if is_events else "iif(also, object, 0)" if kind == "one" else "object"
            snap.db.execute(f"UPDATE claim_rows SET lane = {lane} WHERE ns = ? AND relation = ?", (snap.ns, relation))
            for subject in subjects:
                self.lanes.touch_slot(subject, relation)
            self.flush()

    def _retract(self, entry: Entry[bodies.Retract]) -> None:
        snap = self._snap
        self._advance(entry)
        self.spill()
        target = snap.entry(seq_of(entry.body["target"]))
        members = [target] if target.op in CLAIMS else family(snap, target)
        if target.op == "load":
            snap.db.execute("UPDATE loads SET is_undone = 1 WHERE ns = ? AND seq = ?", (snap.ns, target.seq))
            if "at" in target.body:  # later snapshots may rest on its rows, so it says by itself which of them go
                members = [target]
        self._close([lesson.public_id for lesson in lessons.falling(snap, members, even_closed=False)], entry)
        for member in members:
            if claims.retraction(snap, member.seq) is None:
                self._insert("retractions", member.seq, entry.seq, entry.recorded, OPEN)
            if member.op in CLAIMS:
                self._update(member, "live", False)
            elif member.op == "merge":
                entity = names.entity_id(member.body["entity"])
                root = entities.canonical(snap, entity)
                snap.db.execute(
                    "UPDATE merges SET recorded_to = ? WHERE ns = ? AND entity = ? AND seq = ?",
                    (entry.recorded, snap.ns, entity, member.seq),
                )
                self._reidentify(root)
        if target.op == "load":
            self._recount_properties()

    def _begin_run(self, run: Entry[bodies.Run]) -> None:
        self._insert("trajectories", run.seq, run.public_id)
        if "previous" in run.body:
            sql = "UPDATE run_entries SET run = ? WHERE ns = ? AND run = ?"
            self._snap.db.execute(sql, (-run.seq, self._snap.ns, -seq_of(run.body["previous"])))

    def _withdraw(self, entry: Entry[bodies.Target]) -> None:
        """A run, or its events from one on, gave way to late spans. They are filed under the run's negative."""
        snap = self._snap
        self._advance(entry)
        self.spill()
        target = snap.entry(seq_of(entry.body["target"]))
        if target.op != "run" and (target.op == "outcome" or "run" not in target.body):
            raise StoreError(f"log entry {entry.seq} withdraws neither a run nor one of its events")
        run = target.seq if target.op == "run" else seq_of(target.body["run"])
        events = [each for each in run_entries(snap, run, after=target.seq - 1) if each.op != "outcome"]
        if target.op == "run":
            events = [target, *run_entries(snap, run)]
            snap.db.execute("DELETE FROM trajectories WHERE ns = ? AND seq = ?", (snap.ns, run))
        stated = all_stated(snap, [each.seq for each in events])
        self._close([lesson.public_id for lesson in lessons.falling(snap, events, even_closed=False)], entry)
        for event in events:
            snap.db.execute("DELETE FROM run_entries WHERE ns = ? AND run = ? AND seq = ?", (snap.ns, run, event.seq))
            self._insert("run_entries", -run, event.seq)
        for claim in stated:
            if claims.retraction(snap, claim.seq) is None:
                self._insert("retractions", claim.seq, entry.seq, entry.recorded, OPEN)
            self._update(claim, "live", False)
        self.flush()
        for member in (*events, *stated):
            self._hide(member.seq, entry.seq, True)
            self.versions.note(0, "hidden", (member.seq,))
        self._mark_supports(stated)
        snap.head.epoch = f"{snap.head.graph_epoch}.{os.urandom(8).hex()}"

    def _reinstate(self, entry: Entry[bodies.Target]) -> None:
        """Undo a retraction from here on. What had been retracted before it, by itself, stays so."""
        snap = self._snap
        self._advance(entry)
        self.spill()
        target = snap.entry(seq_of(entry.body["target"]))
        if target.op in ("merge", "load") or (retraction := claims.retraction(snap, target.seq)) is None:
            raise StoreError(f"log entry {entry.seq} reinstates no claim, text, run or lesson that is retracted")
        sql = "UPDATE retractions SET recorded_to = ? WHERE ns = ? AND seq = ? AND retraction = ?"
        for member in family(snap, target):
            if snap.db.execute(sql, (entry.recorded, snap.ns, member.seq, retraction.seq)).rowcount:
                if member.op in CLAIMS and "status" not in member.body:
                    self._claims.use(member.body["relation"])
                    if "properties" in member.body:
                        self._claims.note_properties(member.seq, member.body["relation"], member.body["properties"])
                        self.versions.changes = None
                    self._update(member, "live", True)
        for lesson in lessons.regrounded(snap):
            snap.db.execute("UPDATE lessons SET has_fallen = 0 WHERE ns = ? AND seq = ?", (snap.ns, lesson.seq))
            self._open_lesson(lesson, entry)
            self.versions.changes = None

    def _learn(self, entry: Entry[bodies.Lesson]) -> None:
        body = entry.body
        self._close([entry.public_id, *body.get("dropped", ())], entry)
        if body["kind"] == "report":  # an old lesson may now have an edge to a new one
            self.versions.changes = None
        self._open_lesson(entry, entry)

    def _open_lesson(self, lesson: Entry[bodies.Lesson], by: Entry) -> None:
        body, until = lesson.body, by.recorded if lesson.body.get("erased") else OPEN
        about = lesson.public_id, body["kind"], body.get("about")
        self._insert("lessons", lesson.seq, by.seq, *about, by.recorded, until, False)

    def _close(self, ids: list[str], by: Entry) -> None:
        sql = "UPDATE lessons SET recorded_to = ?, has_fallen = ? WHERE ns = ? AND id = ? AND recorded_to = ?"
        rows = [(by.recorded, by.op == "retract", self._snap.ns, id, OPEN) for id in ids]
        if rows and self._snap.db.executemany(sql, rows).rowcount:
            self.versions.changes = None

    def _lack(self, entry: Entry[bodies.Lack]) -> None:
        self._advance(entry)
        self.spill()
        for row in list(self._snap.several(entry.body["claims"])):
            self._insert("lacks", row.seq, entry.seq, entry.recorded, entry.body.get("at", OPEN))
            self._update(row, "lacking_from", entry.body.get("at", OPEN))

    def _unpacked(self, entry: Entry[bodies.Claim]) -> tuple[Lane, timeline.Claim]:
        """A claim and its lane. It has a row of its own afterwards, and so has any other claim of its fact."""
        snap, body, relation = self._snap, entry.body, entry.body["relation"]
        subject = self._names.canonical(names.entity_id(body["subject"]))
        object = self._names.canonical(names.entity_id(body["object"])) if "object" in body else ANY
        claim = timeline_claim(entry, object)
        lane = subject, relation, snap.lane(relation, object, entry.seq, claim.also)
        self.lanes.unpack_at(lane, claim.start)
        return lane, claim

    def _update(self, entry: Entry[bodies.Claim], column: str, value: int) -> None:
        snap, ((subject, relation, lane), claim) = self._snap, self._unpacked(entry)
        snap.db.execute(
            f"""UPDATE claim_rows SET {column} = ? WHERE ns = ? AND subject = ? AND relation = ? AND lane = ?
               AND start = ? AND observed = ? AND seq = ?""",
            (value, snap.ns, subject, relation, lane, claim.start, claim.observed, claim.arrival),
        )
        self.lanes.touch(subject, relation, lane, claim.start, claim.start)

    def _merge(self, entry: Entry[bodies.Merge]) -> None:
        snap = self._snap
        since = UNKNOWN if snap.head.floor == UNKNOWN else entry.recorded
        if since != UNKNOWN:
            self._advance(entry)
        self.spill()
        known = entities.exists(snap, names.entity_id(entry.body["entity"]))
        entity, target = (
            self._names.mention(entry.body["entity"], entry),
            self._names.mention(entry.body["into"], entry),
        )
        self._insert("merges", entity, entry.seq, target, since, OPEN)
        snap.head.has_merges = True
        root = entities.canonical(snap, target)
        if (type := entities.type_of(snap, entity)) and entities.type_of(snap, root) is None:
            self._names.set_type(root, type, entry)
        if known:
            self._reidentify(entity)

    def _reidentify(self, former: int) -> None:
        """Move the claims that were filed under `former` to the entities that their names now mean."""
        snap = self._snap
        self.flush()
        rows = snap.all(
            """SELECT subject, relation, lane, start, observed, seq, said_subject, said_object, also
               FROM claims WHERE ns = ?1 AND (subject = ?2 OR object = ?2)""",
            *(snap.ns, former),
        )
        means = {id: self._names.canonical(id) for id in {id for row in rows for id in row[6:8]}}
        slots = sorted({(row[0], row[1]) for row in rows} | {(means[row[6]], row[1]) for row in rows})
        for slot in slots:
            self.lanes.clear(*slot)
        snap.db.executemany(
            """UPDATE claim_rows SET subject = ?, object = ?, lane = ? WHERE ns = ? AND subject = ?
               AND relation = ? AND lane = ? AND start = ? AND observed = ? AND seq = ?""",
            [(means[r[6]], means[r[7]], snap.lane(r[1], means[r[7]], r[5], r[8]), snap.ns, *r[:6]) for r in rows],
        )
        for slot in slots:
            self.lanes.touch_slot(*slot)
        self.flush()

    def _forget_or_restore(self, entry: Entry[bodies.Target]) -> None:
        snap = self._snap
        self.flush()
        target = snap.entry(seq_of(entry.body["target"]))
        members = family(snap, target)
        caused = "SELECT seq FROM hidden WHERE ns = ? AND cause = ?"
        before = snap.column(caused, snap.ns, target.seq)
        if entry.op == "forget":
            for member in members:
                # One step of a run that stays must keep its place in the order.
                self._hide(member.seq, target.seq, member.op != "action" or target.op == "run")
            if target.op in CLAIMS and "observation" in target.body:
                members.append(snap.entry(seq_of(target.body["observation"])))
                self._hide(members[-1].seq, target.seq, False)
            for member in members:  # a run's task repeats its first message
                if "run" in member.body and member.body.get("text"):
                    run = snap.entry(seq_of(member.body["run"]))
                    if run.body.get("task", "\0") in member.body["text"]:
                        self._hide(run.seq, target.seq, False)
            for lesson in lessons.falling(snap, members, even_closed=True):
                self._hide(lesson.seq, target.seq, True)
        else:
            erased = as_json([member.seq for member in members if member.body.get("erased")])
            snap.db.execute(
                """DELETE FROM hidden WHERE ns = ? AND cause = ?
                   AND NOT (seq = cause AND seq IN (SELECT value FROM json_each(?)))""",
                (snap.ns, target.seq, erased),
            )
        for seq in {*before, *snap.column(caused, snap.ns, target.seq)}:
            self.versions.note(0, "hidden", (seq,))
        self._mark_supports([member for member in members if member.op in CLAIMS])
        snap.head.epoch = f"{snap.head.graph_epoch}.{os.urandom(8).hex()}"

    def _mark_supports(self, claims: list[Entry[bodies.Claim]]) -> None:
        """Of claims that have been hidden or restored. Only a merge files a claim under another subject."""
        snap = self._snap
        for claim in claims:
            if "observation" not in claim.body:
                self._unpacked(claim)
        subjects = as_json([names.entity_id(claim.body["subject"]) for claim in claims])
        among = "?3 IS NOT NULL" if snap.head.has_merges else "subject IN (SELECT value FROM json_each(?3))"
        where = f"WHERE ns = ?1 AND claim IN (SELECT value FROM json_each(?2)) AND {among}"
        given = snap.ns, as_json([claim.seq for claim in claims]), subjects
        for support in snap.all(f"SELECT fact, subject, claim FROM support_rows {where}", *given):
            self.versions.note(0, "support", support)
        is_hidden = "EXISTS (SELECT 1 FROM hidden WHERE ns = ?1 AND seq = claim)"
        snap.db.execute(f"UPDATE support_rows SET hidden = {is_hidden} {where}", given)

    def _hide(self, seq: int, cause: int, whole: bool) -> None:
        self._insert("hidden", seq, cause, whole)
        self._snap.head.has_hidden = True

    def _hide_with(self, claim: int, observation: int) -> None:
        """A claim that is drawn from a hidden observation is hidden from the start."""
        self._snap.db.execute(
            "INSERT OR IGNORE INTO hidden SELECT ns, ?, cause, 1 FROM hidden WHERE ns = ? AND seq = ? AND whole",
            (claim, self._snap.ns, observation),
        )

    def _insert(self, table: str, *row: object) -> None:
        marks = ", ?" * len(row)
        self._snap.db.execute(f"INSERT OR IGNORE INTO {table} VALUES (?{marks})", (self._snap.ns, *row))
