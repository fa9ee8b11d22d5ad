"""A table that is read, logged and resolved a column at a time gives the very store that it gives row by row."""

import os
import random
import warnings
from contextlib import ExitStack
from datetime import date, datetime
from functools import partial
from unittest.mock import patch

import pytest

from graphmem import GraphmemError, Memory, Name, Value
from graphmem.ledger import integrity
from graphmem.ledger.fold import DERIVED
from graphmem.upkeep.tombstones import Tokens

EFFORT = int(os.environ.get("GRAPHMEM_EFFORT", "1"))
NOW = 1_800_000_000_000_000
PEOPLE = ["Ann", "ann", "Bob", "Cy", "Di", "Ed", "O'Neil", "O’Neil", " Flo ", "7"]
THINGS = ["York", "Leeds", "Hull", "york", "Bob", "'=1", "7", "8"]
DAYS = [f"20{year}-0{month}-11" for year in range(10, 20) for month in (1, 5, 9)] + ["2015", "13/02/2008"]


def random_table(chance):
    """Rows, and options for `ingest`."""

    def some(values, gaps=0.0):
        chosen = chance.sample(values, chance.randint(1, len(values)))
        return lambda: None if chance.random() < gaps else chance.choice(chosen)

    kind = chance.choice(["states", "states", "states", "bounded", "events", "undated", "wide", "snapshot"])
    is_numbered, gaps = chance.random() < 0.2, chance.choice([0, 0, 0.1])
    cells = {"subject": some([1, 2, 3, 7] if is_numbered else PEOPLE)}
    objects = chance.choice([THINGS] * 4 + [[1, 2, 7, 8], [1, 1.0, 2.5, True, "1"]])
    options = {"skip_bad": True}
    if kind == "wide":
        cells |= {"lives_in": some(THINGS, 0.2), "size": some(objects)}
        options["wide"] = True
    else:
        relations = ["paid", "met"] if kind == "events" else ["lives_in", "Lives In", "likes", "local_gym", "paid"]
        cells |= {"relation": some(relations[: chance.randint(1, 5)]), "object": some(objects, gaps / 3)}
    if kind in ("states", "bounded"):
        cells["valid_from"] = some(chance.choice([DAYS, DAYS, [date(2011, 1, 1), datetime(2012, 3, 4, 5)]]), gaps)
    if kind == "bounded":
        cells["valid_to"] = some(["2012-01-11", "2016-05-11", "2020", "present"], 0.3)
    if kind == "events":
        cells["at"] = some(DAYS, gaps / 3)
    if kind == "snapshot":
        options = {"source": "feed", "snapshot_at": chance.choice(DAYS[:4])}
    extras = {
        "observed_at": some(DAYS),
        "source": some(["a", "b"], 0.3),
        "confidence": some([0, 0.5, "90%"], 0.3),
        "subject_type": some(["person", "Person", "firm"][: chance.choice([1, 2, 3])], gaps),
        "amount": some([1, 1.0, 2, 2.5, "12", "x", True, 0], 0.2),
    }
    if kind != "wide":
        cells |= {name: cell for name, cell in extras.items() if chance.random() < 0.2}
        cells = {name: cell for name, cell in cells.items() if name != "observed_at" or kind != "snapshot"}
        options |= {"properties": ["amount"]} if "amount" in cells else {}
    rows = [{name: cell() for name, cell in cells.items()} for _ in range(chance.choice([2, 5, 12, 40]))]
    return rows, options


def random_call(chance, tables, folder):
    """A function of a store."""
    who, what, when, number = *(chance.choice(each) for each in (PEOPLE, THINGS, DAYS[:-1])), chance.randrange(999)
    relation = chance.choice(["lives_in", "lives_in", "likes", "local_gym"])

    def pick(mem, *ops):
        with mem._ledger.read() as snap:
            ids = [entry.id for entry in snap.entries(ops=ops)]
        return ids[number % len(ids)] if ids else "none"

    if not tables or chance.random() < 0.3:
        rows, options = random_table(chance)
        if chance.random() < 0.5:
            lines = [rows[0], *([("" if cell is None else str(cell)) for cell in row.values()] for row in rows)]
            (rows := folder / f"{number % 3}.csv").write_text("\n".join(map(",".join, lines)))
        tables.append((rows, options))
        return lambda mem: mem.ingest(rows, **options).to_dict()
    rows, options = chance.choice(tables)
    mention = chance.choice([what, what, Value(what), Name(what, key="k"), Name(what, type="town"), 7])
    return chance.choice(
        [
            lambda mem: mem.ingest(rows, **options).to_dict(),
            lambda mem: mem.add(who, relation, mention, valid_from=when).to_dict(),
            lambda mem: mem.add(who, relation, what, valid_from=when, also=number % 3 == 0).to_dict(),
            lambda mem: mem.add(who, relation, what).to_dict(),
            lambda mem: mem.add(who, relation, what, valid_from=when, valid_to="2021", properties={"n": 1}).to_dict(),
            lambda mem: mem.end(who, relation, what if number % 2 else None, at=when).to_dict(),
            lambda mem: mem.retract(pick(mem, "add", "merge")).to_dict(),
            lambda mem: mem.retract(pick(mem, "load")).to_dict(),
            lambda mem: mem.forget(pick(mem, "add")).to_dict(),
            lambda mem: mem.restore(pick(mem, "add")).to_dict(),
            lambda mem: mem.erase(pick(mem, "add")).to_dict(),
            lambda mem: mem.erase(pick(mem, "add")).to_dict(),
            lambda mem: mem.erase(entity=who).to_dict(),
            lambda mem: mem.merge(who, into="Bob").to_dict(),
            lambda mem: mem.define(relation, cardinality="one" if number % 2 else "many").to_dict(),
        ]
    )


def define_all(mem, has_dependent):
    """In bulk, new relations are defined ahead of all the rows, which would then have other places."""
    for relation in ("lives_in", "size"):
        mem.define(relation, cardinality="one")
    mem.define("local_gym", cardinality="one", depends_on=["lives_in"] * has_dependent)
    mem.define("likes")
    mem.define("met", events=True)
    mem.define("paid", events=not has_dependent)


def outcome(call, mem, step, in_bulk):
    """What it gives, and the whole store afterwards. Both stores have the same clock, salt and tokens."""

    def token(tokens, erased):  # the same in whatever order the two ask for them
        return tokens.setdefault(erased, random.Random(f"{step} {erased}").randbytes(8).hex())

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(patch("graphmem.values.times.now", lambda: NOW + step * 10**6))
        stack.enter_context(patch("os.urandom", random.Random(step).randbytes))
        stack.enter_context(patch.object(Tokens, "__missing__", token))
        if not in_bulk:
            stack.enter_context(patch("graphmem.ingest.fact_columns.ColumnReader.parse_columns", lambda *_: None))
            stack.enter_context(patch("graphmem.ledger.intake.FEWEST_PACKED", 10**9))
        try:
            found = {"result": call(mem)}
        except GraphmemError as error:
            found = {"result": str(error)}
        with mem._ledger.read() as snap:
            found["log"] = [repr((*entry[:3], sorted(entry.body.items()), *entry[4:])) for entry in snap.entries()]
            found |= {table: list(integrity._rows(snap, table)) for table in DERIVED}
            found["damage"] = integrity.table_damage(snap)
        return found | {"evidence": [(fact.id, [claim.id for claim in fact.claims]) for fact in mem.history()]}


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 40 * EFFORT))])
def test_a_store_is_the_same_whichever_way_its_tables_were_loaded(all_in_bulk, monkeypatch, tmp_path, seed):
    chance, tables = random.Random(seed), []
    monkeypatch.setattr("graphmem.ingest.load_table._CHUNK", chance.choice([6, 1000]))
    monkeypatch.setattr("graphmem.ingest.load_table._SMALL_CHUNK", chance.choice([1, 3]))
    with Memory(embedder=False) as bulk, Memory(embedder=False) as plain:
        for step in range(11):
            call = random_call(chance, tables, tmp_path) if step else partial(define_all, has_dependent=seed % 2)
            found, expected = outcome(call, bulk, step, True), outcome(call, plain, step, False)
            for part in expected:
                assert found[part] == expected[part], (step, part)
            assert found["damage"] == []
