"""Reads about trajectories: their entries, and the steps that those make up."""

from graphmem.ledger.claims import IN_FORCE, own_time
from graphmem.ledger.log import SPAN, TEXT_FIELDS, Entry, Moment, Snapshot, as_json, or_latest, seq_of
from graphmem.values.steps import Link, Step
from graphmem.values.times import optional_datetime

MEASURES = ("model", "tokens_in", "tokens_out", "cost", "duration")
WHOLLY_HIDDEN = "EXISTS (SELECT 1 FROM hidden WHERE ns = t.ns AND seq = t.seq AND whole)"


def visible_runs(snap: Snapshot, moment: Moment, id: str | None = None, among: set[int] | None = None) -> list[Entry]:
    where = "ns = ?1 AND id = ?2" if id is not None else "ns = ?1 AND ?2 IS NULL"
    where += " AND ?3 = '[]'" if among is None else " AND seq IN (SELECT value FROM json_each(?3))"
    sql = f"SELECT seq FROM trajectories t WHERE {where} AND NOT {WHOLLY_HIDDEN}"
    seqs = snap.column(sql, snap.ns, id, as_json([*(among or ())]))
    begun = [run for run in map(snap.entry, sorted(seqs)) if moment.sees(run.recorded, run.body["at"])]
    return [run for run in begun if run.body["at"] >= moment.earliest or _went_on(snap, run, moment)]


def _went_on(snap: Snapshot, run: Entry, moment: Moment) -> bool:
    """Whether a run that began before a window was not yet over at its start."""
    entries = (entry.body for entry in run_entries(snap, run.seq) if moment.knows(entry.recorded))
    return any(body.get("observed_at", body.get("at", 0)) >= moment.earliest for body in entries)


def first_readings(snap: Snapshot) -> list[Entry]:
    """The runs that the first readers read from files."""
    where = """position IN (SELECT ?1 + seq FROM trajectories WHERE ns = ?2) AND json_extract(body, '$.reading') IS NULL
               AND json_extract(body, '$.format') IS NOT 'recorded'"""
    return list(snap.select(where, snap.ns * SPAN, snap.ns))


def id_is_taken(snap: Snapshot, id: str) -> bool:
    return snap.one("SELECT 1 FROM trajectories WHERE ns = ? AND id = ?", snap.ns, id) is not None


def named(snap: Snapshot, id: str) -> Entry | None:
    row = snap.one("SELECT seq FROM trajectories WHERE ns = ? AND id = ?", snap.ns, id)
    return snap.entry(row[0]) if row else None


def has(snap: Snapshot, run: int, seq: int) -> bool:
    """False for an entry that was withdrawn."""
    return snap.one("SELECT 1 FROM run_entries WHERE ns = ? AND run = ? AND seq = ?", snap.ns, run, seq) is not None


def withdrawn(snap: Snapshot, run: int) -> list[Entry]:
    """What a run held before late spans replaced it. No read shows these, but an erasure must reach them."""
    return run_entries(snap, -run)


def are_any_taken_back(snap: Snapshot, seqs: list[int]) -> bool:
    """Other than by an extractor that has read a text again."""
    causes = snap.several(list(_retractions(snap, seqs, None).values()))
    return bool(hidden_among(snap, seqs)) or any("by" not in cause.body for cause in causes)


def all_stated(snap: Snapshot, observations: list[int]) -> list[Entry]:
    """The claims of these observations, whatever has become of them."""
    sql = """SELECT seq FROM claim_rows INDEXED BY claims_observation
             WHERE ns = ? AND observation IN (SELECT value FROM json_each(?)) ORDER BY seq"""
    return list(snap.several(snap.column(sql, snap.ns, as_json(observations))))


def run_entries(snap: Snapshot, run: int, op: str | None = None, after: int = 0) -> list[Entry]:
    """A run's actions, observations and outcomes, in order."""
    where = """position IN (SELECT ?1 + seq FROM run_entries WHERE ns = ?2 AND run = ?3 AND seq > ?5)
               AND coalesce(op = ?4, 1)"""
    return list(snap.select(where, snap.ns * SPAN, snap.ns, run, op, after))


def stated(snap: Snapshot, observations: list[int], moment: Moment) -> list[Entry]:
    """The visible, asserted claims of these observations, retracted ones included, in order."""
    where = f"""position IN (SELECT ?1 + seq FROM claim_rows t INDEXED BY claims_observation
        WHERE ns = ?2 AND observation IN (SELECT value FROM json_each(?3)) AND NOT {WHOLLY_HIDDEN})"""
    found = snap.select(where, snap.ns * SPAN, snap.ns, as_json(observations))
    return [claim for claim in found if moment.knows(claim.recorded) and "status" not in claim.body]


def hidden_among(snap: Snapshot, seqs: list[int]) -> dict[int, bool]:
    """Those of the entries that are hidden, and whether wholly."""
    return dict(
        snap.all(
            "SELECT seq, max(whole) FROM hidden WHERE ns = ? AND seq IN (SELECT value FROM json_each(?)) GROUP BY 1",
            *(snap.ns, as_json(seqs)),
        )
    )


def seen(snap: Snapshot, run: Entry, moment: Moment, after: int = 0) -> list[Entry]:
    """A run's entries as a reader may see them: none from after `moment`, and hidden text left out."""
    entries = [
        entry
        for entry in run_entries(snap, run.seq, after=after)
        if moment.sees(entry.recorded, entry.body.get("observed_at", entry.body.get("at", 0)))
    ]
    cited = [seq_of(link[0]) for entry in entries for link in entry.body.get("links", ())]
    hidden = hidden_among(snap, [entry.seq for entry in entries] + cited)
    return [without_hidden(entry, hidden) for entry in entries if not hidden.get(entry.seq)]


def without_hidden(entry: Entry, hidden: dict[int, bool]) -> Entry:
    """An entry of a run without its hidden text, or the values that its links quote from such text."""
    if not hidden:
        return entry
    body = dict(entry.body)
    if entry.seq in hidden:
        body = {name: value for name, value in body.items() if name not in TEXT_FIELDS}
    if "links" in body:
        body["links"] = [
            [source, rule, "" if rule != "belief" and (entry.seq in hidden or seq_of(source) in hidden) else via]
            for source, rule, via in body["links"]
            if not hidden.get(seq_of(source))
        ]
    return entry._replace(body=body)


def steps(run: Entry, entries: list[Entry], numbers: dict[str, int] | None = None) -> list[Step]:
    """`numbers` gives the step of each observation, where `entries` is only part of the run."""
    actions = {entry.id: entry for entry in entries if entry.op == "action"}
    caused = [entry for entry in entries if entry.body.get("action") in actions]
    results = {entry.body["action"]: entry for entry in caused if entry.body["kind"] != "delegation"}
    numbers = numbers or {entry.id: actions[entry.body["action"]].body["number"] for entry in caused}
    found = []
    for id, action in actions.items():
        body, result = action.body, results.get(id)
        outcome = result.body if result else {}
        found.append(
            Step(
                id=id,
                trajectory=run.public_id,
                number=body["number"],
                tool=body.get("tool", ""),
                input=body.get("input", ""),
                result=outcome.get("text"),
                status=outcome.get("status", body.get("status", "missing")),
                agent=body.get("agent"),
                at=optional_datetime(own_time(action, run)),
                thought=body.get("thought"),
                strategy=body.get("strategy"),
                exit_code=outcome.get("exit_code"),
                source_index=body.get("source_index"),
                source_step=body.get("source_step"),
                observation=result.id if result else None,
                links=tuple(Link(numbers.get(o), o, rule, via) for o, rule, via in body.get("links", ())),
                unsourced=tuple(body.get("unsourced", ())),
                **{name: body.get(name) for name in MEASURES},
            )
        )
    return found


def last_event(snap: Snapshot, run: int) -> int | None:
    """The latest action or observation of a run."""
    row = snap.one(
        f"""SELECT seq FROM run_entries CROSS JOIN log ON position = ns * {SPAN} + seq
            WHERE ns = ? AND run = ? AND op != 'outcome' ORDER BY seq DESC LIMIT 1""",
        *(snap.ns, run),
    )
    return row[0] if row else None


def changed(snap: Snapshot, after: int) -> tuple[set[int], bool]:
    """The runs that entries after this place bear on, and whether any of those retracts or reinstates."""
    found, retracted = set[int](), False
    for entry in snap.entries(
        after=after, ops=("run", "action", "observation", "outcome", "retract", "reinstate", "withdraw")
    ):
        target = snap.entry(seq_of(entry.body["target"])) if "target" in entry.body else entry
        if target.op == "run" or "run" in target.body:
            found.add(seq_of(target.body["run"]) if "run" in target.body else target.seq)
            retracted |= "target" in entry.body
    return found, retracted


def retracted(snap: Snapshot, seqs: list[int], moment: Moment) -> set[int]:
    return set(_retractions(snap, seqs, moment.known))


def _retractions(snap: Snapshot, seqs: list[int], known: int | None) -> dict[int, int]:
    """Those of the entries that stand retracted, each with the entry that says so."""
    sql = f"""SELECT seq, retraction FROM retractions
              WHERE ns = ?1 AND {IN_FORCE} AND seq IN (SELECT value FROM json_each(?3))"""
    return dict(snap.all(sql, snap.ns, or_latest(known), as_json(seqs)))
