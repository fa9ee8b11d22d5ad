"""The floor: one durable SQLite table with two indexes, given the same rows."""

import csv
import sqlite3


class Plain:
    def __init__(self, file):
        self.db = sqlite3.connect(file, isolation_level=None)
        self.db.executescript(
            """PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-65536;
            CREATE TABLE IF NOT EXISTS facts (subject TEXT, relation TEXT, object TEXT, valid_from TEXT);
            CREATE INDEX IF NOT EXISTS by_slot ON facts (subject, relation, valid_from);
            CREATE INDEX IF NOT EXISTS by_object ON facts (object);"""
        )

    def add(self, *row):
        self.db.execute("INSERT INTO facts VALUES (?, ?, ?, ?)", row)

    def facts(self, *slot_and_time):
        sql = """SELECT * FROM facts WHERE subject = ? AND relation = ? AND valid_from <= ?
                 ORDER BY valid_from DESC LIMIT 1"""
        return self.db.execute(sql, slot_and_time).fetchall()

    def ingest(self, file):
        with open(file, newline="") as text:
            rows = csv.reader(text)
            next(rows)
            self.db.execute("BEGIN")
            self.db.executemany("INSERT INTO facts VALUES (?, ?, ?, ?)", rows)
            self.db.execute("COMMIT")

    def batch(self, rows):
        self.db.execute("BEGIN")
        self.db.executemany("INSERT INTO facts VALUES (?, ?, ?, ?)", rows)
        self.db.execute("COMMIT")
