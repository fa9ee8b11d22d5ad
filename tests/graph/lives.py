"""Seeded lives of a namespace, with every kind of write that the graph must follow, under a fixed clock."""

import random
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from unittest import mock

from graphmem import GraphmemError, Name

NAMES = ["Ann", "Bob", "Cy", "Di", "Acme", "Leeds"]
START = datetime(2021, 1, 1, tzinfo=UTC)


class Life:
    def __init__(self, mem, seed):
        self.mem, self.chance, self.now = mem, random.Random(seed), START
        self.ids, self.forgotten, self.taken_back, self.runs, self.times = [], [], [], [], [START]

    def live(self, *kinds):
        """One write, a few days after the last. Gives its kind."""
        kind = self.chance.choice(kinds or _KINDS)
        self.now += timedelta(days=self.chance.randint(1, 9))
        self.times.append(self.now)
        clock = mock.patch("time.time_ns", return_value=int(self.now.timestamp()) * 10**9)
        with clock, warnings.catch_warnings(action="ignore"), suppress(GraphmemError):
            getattr(self, kind)()
        return kind

    def view(self):
        chance = self.chance
        known = chance.choice([None, chance.choice(self.times), chance.choice(self.times)])
        if chance.random() < 0.45:
            return self.mem.as_of(valid_at=chance.choice([None, self.day(), self.day()]), known_at=known)
        since, until = self.day(), self.day()
        since, until = min(since, until), max(since, until) + timedelta(days=1)
        window = chance.choice([(since, until), (since, until), (since, None), (None, until), (None, None)])
        return self.mem.during(*window, known_at=known)

    def day(self):
        years = datetime(self.chance.randint(2017, 2024), 1, 1, tzinfo=UTC)
        return self.chance.choice([years, self.chance.choice(self.times)])

    def name(self):
        name = self.chance.choice(NAMES if self.chance.random() < 0.85 else [f"Rare {len(self.times)}"])
        return Name(name, type=self.chance.choice(["person", "firm"])) if self.chance.random() < 0.2 else name

    def provenance(self):
        return {"source": self.chance.choice([None, "hr", "crm"]), "confidence": self.chance.choice([None, None, 0.5])}

    def add(self):
        chance, start = self.chance, self.day()
        span = chance.choice([{}, {"valid_from": start}, {"valid_from": start, "valid_to": start + timedelta(400)}])
        relation = chance.choice(["lives_in", "lives_in", "knows"])
        subject = "Ann" if chance.random() < 0.4 else self.name()
        described = {"properties": {"rank": chance.randrange(2)}} if chance.random() < 0.2 else {}
        self.ids.append(self.mem.add(subject, relation, self.name(), **span, **described, **self.provenance()).id)

    def load(self):
        """A table, in which a row may confirm the one before."""
        chance, who = self.chance, self.chance.choice(["Di", f"Rare {len(self.times)}"])
        rows = [
            {"subject": who, "relation": "lives_in", "object": chance.choice([*NAMES[4:], 7])}
            | {"valid_from": datetime(year, 1, 1, tzinfo=UTC), "source": chance.choice(["hr", "hr", "crm"])}
            for year in range(2018, 2018 + chance.randint(1, 4))
        ]
        self.mem.ingest(rows)
        self.ids += [claim.id for claim in self.mem.claims(who)[-2:]]

    def restate(self):
        if facts := self.mem.history():
            fact = self.chance.choice(facts)
            times = {"valid_from": fact.valid_from, "valid_to": fact.valid_to}
            self.ids.append(self.mem.add(fact.subject, fact.relation, fact.object, **times, **self.provenance()).id)

    def pay(self):
        described = {"amount": self.chance.randrange(3)}
        self.ids.append(self.mem.add(self.name(), "paid", self.name(), at=self.day(), properties=described).id)

    def end(self):
        self.ids.append(self.mem.end(self.chance.choice(NAMES), "lives_in", at=self.day()).id)

    def observe(self):
        text = f"{self.chance.choice(NAMES[:4])} {self.chance.choice(['lives in Leeds', 'lives in York', 'nodded'])}."
        self.ids.append(self.mem.observe(text, observed_at=min(self.day(), self.now)).id)

    def set_type(self):
        self.mem.set_type(self.chance.choice(NAMES), self.chance.choice(["person", "firm", "city"]))

    def merge(self):
        self.ids.append(self.mem.merge(*self.chance.sample(NAMES, 2)).id)

    def retract(self):
        self.taken_back.append(self.mem.retract(id := self.chance.choice(self.ids or ["none"])) and id)

    def forget(self):
        self.forgotten.append(self.mem.forget(id := self.chance.choice(self.ids or ["none"])) and id)

    def restore(self):
        if ids := self.chance.choice([self.forgotten, self.taken_back]):
            self.mem.restore(ids.pop(self.chance.randrange(len(ids))))

    def step(self):
        """Of a new run or of an earlier one, so that runs last through windows."""
        chance = self.chance
        if not self.runs or chance.random() < 0.35:
            self.runs.append(f"run-{len(self.runs)}")
            self.ids.append(self.runs[-1])
        id, number = chance.choice(self.runs[-3:]), len(self.times)
        with self.mem.record("Refund the kettle", id=id) as run:
            if chance.random() < 0.3:
                self.ids.append(run.message("Refund the kettle").id)
            for tool in ("find_order", "refund_order")[: chance.randint(1, 2)]:
                used = self.mem.facts(chance.choice(NAMES))[:1]
                result = {"order_id": f"ORD-{7100 + chance.randrange(3)}", "status": f"at {number}"}
                step = run.step(tool, {"order_id": f"ORD-{7100 + chance.randrange(3)}"}, result, used=used)
                self.ids += [step.id, step.observation]
            if chance.random() < 0.2:
                self.ids.append(run.insight(f"Check the card {number}").id)
            if chance.random() < 0.6:
                run.finish(chance.choice(["success", "success", "failure"]), reward=chance.choice([None, 1]))

    def consolidate(self):
        self.mem.experience.consolidate()


_KINDS = ["add"] * 5 + ["restate", "step", "forget"] * 3 + ["retract", "restore", "load"] * 2
_KINDS += ["pay", "end", "observe", "set_type", "merge"]
