"""Raphtory and DuckDB on the table of homes, each in an environment of its own.

Raphtory keeps each row as an event and supersedes nothing. DuckDB is given the ends by one window function.
Neither has a second time axis, evidence, a check of the rows, or a way to know a row that it has loaded before.
"""

import csv
import os
import random
from datetime import date, timedelta

from benchmarks.speed.measure import report, timed

HOMES = 10  # for each person
MOMENT = "2020-06-01"  # by which everyone has a home


def homes(size):
    chance = random.Random(0)
    for number in range(size // HOMES):
        days = sorted(chance.sample(range(3650), HOMES - 1))
        for city, day in zip(chance.sample(range(1000), HOMES), [-1, *days], strict=True):
            yield f"Person {number}", "lives_in", f"City {city}", date(2015, 1, 1) + timedelta(day)


def table(folder, size):
    with open(folder / "homes.csv", "w", newline="") as file:
        csv.writer(file).writerows([("subject", "relation", "object", "valid_from"), *homes(size)])


def moments(size, count=50):
    """Each a person and a day that has not been asked about."""
    days = random.sample(range(1, 3650), count)
    return [(f"Person {random.randrange(size // HOMES)}", str(date(2015, 1, 1) + timedelta(day))) for day in days]


def raphtory(folder, size):
    from raphtory import Graph

    def load(path):
        graph = Graph()
        graph.load_edges(str(folder / "homes.csv"), "valid_from", "subject", "object", layer_col="relation")
        graph.save_to_file(str(path))
        os.sync()
        assert graph.count_temporal_edges() == size
        return graph

    report("Raphtory: load and save", [timed(load, folder / f"raphtory-{n}") for n in range(3)])
    graph = load(folder / "raphtory")

    def at(who, day):
        return [(edge.dst.name, edge.latest_time) for edge in graph.before(day).node(who).out_edges]

    report("Raphtory: one entity at a new moment", [timed(at, *moment) for moment in moments(size)])


def duckdb(folder, size):
    import duckdb

    db = duckdb.connect(folder / "homes.duckdb")
    load = """CREATE TABLE facts AS
        SELECT *, lead(valid_from) OVER (PARTITION BY subject, relation ORDER BY valid_from) AS valid_to
        FROM read_csv(?)"""
    report(
        "DuckDB: load and save", [timed(db.execute, load, [str(folder / "homes.csv")]) + timed(db.sql, "CHECKPOINT")]
    )
    held = "SELECT * FROM facts WHERE valid_from <= ?::DATE AND (valid_to IS NULL OR valid_to > ?1::DATE)"
    assert len(db.execute(held, [MOMENT]).df()) == size // HOMES
    report("DuckDB: one moment into pandas", [timed(lambda: db.execute(held, [MOMENT]).df()) for _ in range(7)])
    top = "SELECT object, count(*) AS n FROM facts GROUP BY object ORDER BY n DESC, object LIMIT 10"
    report("DuckDB: the top ten", [timed(lambda: db.execute(top).fetchall()) for _ in range(7)])
