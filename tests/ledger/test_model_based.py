"""The store against the brute-force reference, at every past known_at, in Python and in Cypher."""

import os
import random
import shutil
import tempfile
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, seed, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from graphmem import Memory
from tests import reference
from tests.reference import Said
from tests.support import utc

EFFORT = int(os.environ.get("GRAPHMEM_EFFORT", "1"))
SUBJECTS, OBJECTS = ["ann", "ann", "ann", "anne"], ["x", "y", "z"]
FEEDS = ["even", "odd"]
DEFINITIONS = {
    "home": (True, ()),
    "club": (False, ()),
    "gym": (True, ("home",)),
    "locker": (False, ("gym", "club")),
}
BELIEVED = """MATCH (s:Entity)-[f:FACT|FORMER_FACT]->(o:Entity) WHERE known_at(f, $known)
              RETURN s.name, f.relation, o.name, f.valid_from, f.valid_to"""


def year(moment):
    return moment and moment.year


class World:
    """Applies each write to both, and keeps what the reference knew after each commit."""

    def __init__(self, mem):
        self.mem, self.ids, self.hidden, self.retracted = mem, [], set(), {}
        self.claims, self.definitions, self.merges, self.commits = {}, {}, {}, {}
        self.snapshots = []  # those that stand, each with its source, year, rows and report
        for relation, (one, parents) in DEFINITIONS.items():
            self.define(relation, one, parents)

    def note(self, receipt):
        claims = [*self.claims.values()]
        for source in FEEDS:
            tables = {year: rows for of, year, rows, _ in self.snapshots if of == source}
            claims += reference.snapshot_claims(source, tables)
        self.commits[(receipt and receipt.recorded_at) or self.mem.status()["last_recorded_at"]] = (
            claims,
            dict(self.definitions),
            dict(self.merges),
        )

    def happen(self, subject, object, start, party):
        if "paid" not in self.definitions:
            self.definitions["paid"] = ("events", ())
        when = {"at": str(start)} if self.definitions["paid"][0] else {"valid_from": str(start), "valid_to": str(start)}
        receipt = self.mem.add(subject, "paid", object, **when, observed_at="2020", properties={"party": party})
        self.claims[len(self.ids)] = Said(len(self.ids), subject, "paid", object, start, start + 1, 2020, party=party)
        self.ids.append(receipt.id)
        self.note(receipt)

    def toggle_events(self):
        events = self.definitions.get("paid") != ("events", ())
        self.definitions["paid"] = ("events" if events else False, ())
        self.note(self.mem.define("paid", events=events))

    def snapshot(self, year, rows):
        """Each source has its own years, since an exact tie between two sources goes by arrival."""
        source, rows = FEEDS[year % 2], {(relation, *row) for relation, row in rows.items()}
        table = pd.DataFrame(
            [("ann", *row) for row in sorted(rows)], columns=["subject", "relation", "object", "party"]
        )
        report = self.mem.ingest(table, source=source, snapshot_at=str(year), properties=["party"])
        if report.id:
            self.snapshots.append((source, year, rows, report))
            self.note(None)

    def undo_snapshot(self, number):
        self.note(self.mem.retract(self.snapshots.pop(number % len(self.snapshots))[3]))

    def number_of(self, claim):
        is_row = claim.source in FEEDS
        return (claim.source, claim.valid_from.year, claim.relation) if is_row else self.ids.index(claim.id)

    def define(self, relation, one, parents):
        if self.definitions.get(relation) != (one, parents):
            self.definitions[relation] = (one, parents)
            self.note(self.mem.define(relation, cardinality="one" if one else "many", depends_on=parents))

    def say(self, subject, relation, object, start, length, observed, kind, party=None, also=False):
        to = None if length is None else min(start + length, 2014)
        times = {"observed_at": utc(observed)}
        if kind in ("end", "end all"):
            object = object if kind == "end" else None
            with warnings.catch_warnings(action="ignore"):  # that it ends nothing
                receipt = self.mem.end(subject, relation, object, at=utc(start), **times)
        else:
            start, to = (None, start) if kind == "until" else (start, to)
            times |= {"valid_from": start and utc(start), "valid_to": to and utc(to), "properties": {"party": party}}
            status = kind if kind == "planned" else "asserted"
            receipt = self.mem.add(subject, relation, object, status=status, also=also, **times)
        if kind != "planned":
            is_end = kind.startswith("end")
            said = Said(len(self.ids), subject, relation, object, start, None if is_end else to, observed, is_end)
            self.claims[len(self.ids)] = replace(said, party=party, also=also)
        self.ids.append(receipt.id)
        self.note(receipt)

    def retract(self, number):
        number %= len(self.ids)
        if number in self.claims:
            self.retracted[number] = self.claims.pop(number)
            self.note(self.mem.retract(self.ids[number]))

    def reinstate(self, number):
        if choices := sorted(self.retracted.keys() - self.hidden):
            number = choices[number % len(choices)]
            self.claims[number] = self.retracted.pop(number)
            self.note(self.mem.restore(self.ids[number]))

    def toggle_forgotten(self, number):
        number %= len(self.ids)
        with warnings.catch_warnings(action="ignore"):  # that it is still retracted
            (self.mem.restore if number in self.hidden else self.mem.forget)(self.ids[number])
        self.hidden ^= {number}

    def toggle_merge(self, name):
        if name in self.merges:
            self.note(self.mem.retract(self.merges.pop(name)[1]))
        else:
            into = {"anne": "ann", "z": "y"}[name]
            receipt = self.mem.alias(into, name)
            self.merges[name] = (into, receipt.id)
            self.note(receipt)

    def expected(self, known):
        claims, definitions, merges = self.commits[known]
        means = {name: into for name, (into, _) in merges.items()}
        said = [
            replace(
                c,
                subject=means.get(c.subject, c.subject),
                object=means.get(c.object, c.object),
                hidden=c.arrival in self.hidden,
            )
            for c in claims
        ]
        return reference.facts(said, definitions)

    def check(self, known, cypher=False):
        expected = self.expected(known)
        found = [
            (
                f.subject,
                f.relation,
                f.object,
                year(f.valid_from),
                year(f.valid_to),
                frozenset(map(self.number_of, f.claims)),
                f.properties.get("party"),
            )
            for f in self.mem.history(known_at=known)
        ]
        assert Counter(found) == Counter(expected)
        if cypher:
            rows = [list(row.values()) for row in self.mem.cypher(BELIEVED, {"known": known})]
            assert len(rows) == len(expected)
            assert {(*row[:3], *map(year, row[3:])) for row in rows} == {fact[:5] for fact in expected}

    def check_moment(self, known, valid, cypher=False):
        held = [f for f in self.expected(known) if (f[3] or 0) <= valid < (f[4] or reference.NEVER)]
        is_events = self.commits[known][1].get("paid") == ("events", ())
        events = [f for f in self.expected(known) if is_events and f[1] == "paid"]
        view = self.mem.as_of(valid_at=utc(valid), known_at=known)
        assert sorted((f.subject, f.relation, f.object) for f in view.facts()) == sorted(f[:3] for f in held)
        for relation in DEFINITIONS:
            assert sorted(f.object for f in view.facts("ann", relation)) == sorted(
                f[2] for f in held if f[:2] == ("ann", relation)
            )
        begun = {f[:2] for f in self.expected(known) if (f[3] or 0) <= valid and f not in events}
        assert {(slot.subject, slot.relation) for slot in view.unknown()} == begun - {f[:2] for f in held}
        if cypher:
            rows = view.cypher("MATCH (s)-[f:FACT]->(o) RETURN s.name, f.relation, o.name")
            happened = [f for f in events if f[4] <= valid]
            assert sorted(tuple(row.values()) for row in rows) == sorted(f[:3] for f in held + happened)


KINDS = ["add"] * 10 + ["end", "end all", "until", "planned"]
PARTIES = [None, None, "D", "I"]
ALSO = [False] * 5 + [True]
LENGTHS = [None, None, None, 1, 2, 5]
CLAIM = st.tuples(
    *map(st.sampled_from, (SUBJECTS, list(DEFINITIONS), OBJECTS)),
    st.integers(2001, 2010),
    st.sampled_from(LENGTHS),
    st.integers(2020, 2021),
    st.sampled_from(KINDS),
    st.sampled_from(PARTIES),
    st.sampled_from(ALSO),
)
ROWS = st.dictionaries(st.sampled_from(["home", "club"]), st.tuples(st.sampled_from("xz"), st.sampled_from(PARTIES)))


class Machine(RuleBasedStateMachine):
    def __init__(self, url=None):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        shared = {"path": url, "cache": self.folder / "cache", "namespace": self.folder.name}
        self.options = shared if url else {"path": self.folder / "store"}
        self.world = World(Memory(**self.options))

    @rule(
        subject=st.sampled_from(SUBJECTS),
        object=st.sampled_from("yz"),
        start=st.integers(2005, 2008),
        party=st.sampled_from(PARTIES),
    )
    def happen(self, subject, object, start, party):
        self.world.happen(subject, object, start, party)

    @rule()
    def redefine_events(self):
        self.world.toggle_events()

    @rule(tables=st.lists(st.tuples(st.integers(2002, 2008), ROWS), min_size=1, max_size=3))
    def snapshots(self, tables):
        for year, rows in tables:
            self.world.snapshot(year, rows)

    @precondition(lambda self: self.world.snapshots)
    @rule(number=st.integers(0, 99))
    def undo_snapshot(self, number):
        self.world.undo_snapshot(number)

    @rule(claim=CLAIM)
    def say(self, claim):
        self.world.say(*claim)

    @rule(claims=st.lists(CLAIM, min_size=2, max_size=6), retract=st.none() | st.integers(0, 99))
    def batch(self, claims, retract):
        with self.world.mem.batch():
            for claim in claims:
                self.world.say(*claim)
            if retract is not None:
                self.world.retract(retract)
                if retract % 3 == 0:
                    self.world.reinstate(retract)

    @rule(claim=CLAIM)
    def failed_batch(self, claim):
        with suppress(ZeroDivisionError), self.world.mem.batch():
            self.world.mem.add(*claim[:3], valid_from=utc(claim[3]))
            raise ZeroDivisionError

    @precondition(lambda self: self.world.ids)
    @rule(number=st.integers(0, 99))
    def retract(self, number):
        self.world.retract(number)

    @precondition(lambda self: self.world.retracted)
    @rule(number=st.integers(0, 99))
    def reinstate(self, number):
        self.world.reinstate(number)

    @precondition(lambda self: self.world.ids)
    @rule(number=st.integers(0, 99))
    def forget_or_restore(self, number):
        self.world.toggle_forgotten(number)

    @precondition(lambda self: self.world.ids)
    @rule(name=st.sampled_from(["anne", "z"]))
    def merge_or_part(self, name):
        self.world.toggle_merge(name)

    @rule(relation=st.sampled_from(list(DEFINITIONS)), one=st.booleans(), dependent=st.booleans())
    def redefine(self, relation, one, dependent):
        self.world.define(relation, one, DEFINITIONS[relation][1] if dependent else ())

    @rule(reopen=st.booleans())
    def query(self, reopen):
        if reopen:
            self.world.mem.close()
            self.world.mem = Memory(**self.options)
        self.world.check(max(self.world.commits), cypher=True)

    def teardown(self):
        try:
            commits = sorted(self.world.commits)
            for known in commits:
                self.world.check(known, cypher=True)
            self.world.check_moment(commits[len(commits) * 3 // 4], 2007, cypher=True)
            assert self.world.mem.verify().problems == ()
            self.check_erasure_and_copy(commits)
        finally:
            self.world.mem.close()
            shutil.rmtree(self.folder)

    def check_erasure_and_copy(self, commits):
        """An erased event is gone as a forgotten one is. The copy then gives every past answer too."""
        world, mem = self.world, self.world.mem
        if all(definitions.get("paid", ("events",))[0] for _, definitions, _ in world.commits.values()):
            for number in [number for number, said in world.claims.items() if said.relation == "paid"][:1]:
                mem.erase(world.ids[number])
                world.hidden.add(number)
        mem.export(self.folder / "log.jsonl")
        with Memory() as copy:
            copy.import_(self.folder / "log.jsonl")
            try:
                for world.mem in (mem, copy):
                    for known in commits:
                        world.check(known)
            finally:
                world.mem = mem


@pytest.mark.parametrize(
    "log", ["folder", *(pytest.param(log, marks=pytest.mark.slow) for log in ("packed", "postgres"))]
)
def test_every_past_answer_matches_the_reference(log, request):
    if log == "packed":
        request.getfixturevalue("all_in_bulk")
    url = request.getfixturevalue("url") if log == "postgres" else None
    chosen = settings(
        max_examples=15 * EFFORT,
        stateful_step_count=30,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(2024)(lambda: Machine(url)), settings=chosen)


@pytest.mark.parametrize("in_order", [True, False], ids=["mostly in order", "any order"])
@pytest.mark.parametrize("relations", [["home"], ["club"], list(DEFINITIONS)], ids="+".join)
@pytest.mark.slow
def test_long_random_histories_match_the_reference(relations, in_order):
    """Many more claims per slot than the machine reaches, to stress the constant-time and windowed routes."""
    for case in range(40 * EFFORT):
        chance = random.Random(case)
        with Memory() as mem:
            world, start = World(mem), 2001
            for _ in range(30):
                start = min(start + chance.choice([0, 1, 1, 1]), 2013) if in_order else chance.randint(2001, 2013)
                start = 2001 if start == 2013 and in_order and chance.random() < 0.2 else start
                if world.ids and chance.random() < 0.15:
                    world.retract(chance.randrange(99))
                elif world.retracted and chance.random() < 0.1:
                    world.reinstate(chance.randrange(99))
                elif case % 2 and chance.random() < 0.4:
                    fed = [relation for relation in relations[:2] if chance.random() < 0.8]
                    world.snapshot(start, {each: (chance.choice("xxy"), chance.choice(PARTIES)) for each in fed})
                elif world.snapshots and chance.random() < 0.2:
                    world.undo_snapshot(chance.randrange(99))
                else:
                    party = chance.choice(PARTIES) if case % 4 > 1 else None
                    slot = ("ann", chance.choice(relations), chance.choice(OBJECTS))
                    length, observed, kind = map(chance.choice, (LENGTHS, [2020, 2021], KINDS))
                    world.say(*slot, start, length, observed, kind, party, case % 3 == 0 and chance.choice(ALSO))
                world.check(max(world.commits))
            world.check_moment(chance.choice(list(world.commits)), chance.randint(2000, 2014))


@pytest.mark.parametrize("case", range(10))
def test_shuffled_arrival_gives_the_same_timeline(case, tmp_path):
    chance = random.Random(case)
    claims = [
        (
            "ann",
            chance.choice(list(DEFINITIONS)),
            chance.choice(OBJECTS),
            chance.randint(2001, 2010),
            chance.choice(LENGTHS),
            2020 + n,
            chance.choice(KINDS),
            chance.choice(PARTIES),
            case % 2 == 0 and chance.choice(ALSO),
        )
        for n in range(30)
    ]
    timelines = set()
    for _ in range(4):
        chance.shuffle(claims)
        with Memory() as mem:
            world = World(mem)
            for claim in claims:
                world.say(*claim)
            timelines.add(tuple((f.id, f.object, f.valid_from, f.valid_to) for f in mem.history()))
            mem.export(tmp_path / "log.jsonl")
        with Memory() as bulk:  # all at once, by the route that imports take
            bulk.import_(tmp_path / "log.jsonl")
            timelines.add(tuple((f.id, f.object, f.valid_from, f.valid_to) for f in bulk.history()))
    assert len(timelines) == 1 and len(timelines.pop()) > 2
