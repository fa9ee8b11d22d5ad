"""Seeded stores. A world is a list of writes under a fixed clock and salt, so it is the same in every process."""

import random
import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from unittest import mock

from graphmem import GraphmemWarning, InputError, Name, Value

PEOPLE = ["Ann", "Bob", "Zoë", "Åsa", "O'Neil", "李雷", "Alexandria Smith", "Alexandria Smyth", "Alexandria Smithson"]
FIRMS = ["Acme", "International Widgets", "International Waffles"]
UNTYPED = ["Leeds", "Tea", "São Paulo"]
STATUSES = ["open", "closed", "on leave until spring", "on leave until summer", "a\nb"]
TOOLS = ["find_order", "get_order", "refund_order"]
LITERAL_RELATIONS = {"age": "float", "status": "text"}
RELATIONS = ["knows", "works_at", "lives_in", "supports", "paid", *LITERAL_RELATIONS]
TYPES = ["person", "company"]
LARGE = 2_200  # rows of a table, to pass the 2,048 of one of the engine's vectors

FIRST_RECORDED = datetime(2021, 1, 1, tzinfo=UTC)
EARLIEST_KNOWN = datetime(2021, 7, 1, tzinfo=UTC)  # every relation, type and property has been written by then


@dataclass(frozen=True)
class Write:
    recorded: datetime
    action: str  # a method of Memory, or one of `_ACTIONS`
    arguments: tuple
    options: dict

    def __str__(self):
        options = [f"{name}={value!r}" for name, value in self.options.items() if value is not None]
        return f"{self.recorded:%Y-%m-%d} {self.action}({', '.join([*map(repr, self.arguments), *options])[:300]})"

    def apply(self, mem):
        clock = mock.patch("time.time_ns", return_value=int(self.recorded.timestamp()) * 10**9)
        salt = mock.patch("os.urandom", bytes) if self.action == "define" else nullcontext()  # the first write draws it
        with clock, salt, warnings.catch_warnings():
            warnings.simplefilter("ignore", GraphmemWarning)  # such as for an end that ends nothing
            if self.action in _ACTIONS:
                _ACTIONS[self.action](mem, *self.arguments, **self.options)
            else:
                getattr(mem, self.action)(*self.arguments, **self.options)


@dataclass(frozen=True)
class World:
    stages: tuple[tuple[Write, ...], ...]  # the graph is built after the first, and catches up with each other one
    on_disk: bool = False
    is_large: bool = False


@dataclass(frozen=True)
class Viewpoint:
    """The present, or a call of `as_of` or `during`."""

    method: str | None = None
    valid_at: datetime | None = None
    since: datetime | None = None
    until: datetime | None = None
    known_at: datetime | None = None

    @property
    def options(self):
        return {name: time for name, time in vars(self).items() if isinstance(time, datetime)}

    @property
    def has_all_time(self):
        return self.method != "as_of" and not self.since and not self.until

    def of(self, mem):
        return getattr(mem, self.method)(**self.options) if self.method else mem

    def __str__(self):
        options = ", ".join(f"{name}='{time:%Y-%m-%d}'" for name, time in self.options.items())
        return f"{self.method}({options})" if self.method else "the present"


def _run(mem, id, tools, outcome, reward=None, domain=None, uses=None):
    with mem.record(f"Refund the kettle of {id}", id=id, domain=domain) as run:
        for number, tool in enumerate(tools):
            used = mem.facts(uses)[:1] if uses and number == 0 else ()
            given, result = f"{id}-ORD-{7100 + number}", f"found {id}-ORD-{7101 + number}"
            run.step(tool, {"order": given}, result, used=used, agent="helper" if number % 2 else None)
        if outcome == "failure":
            run.insight("Check the card first", confidence=0.5)
        if outcome:
            run.finish(outcome, reward=reward)


def _retract(mem, number):
    if claims := mem.claims():
        with suppress(InputError):
            mem.retract(claims[number % len(claims)].id)


def _crowd(mem, seed):
    """Many people with few edges each, and one long run."""
    chance = random.Random(seed)
    people = [Name(f"{chance.choice(['P', 'Alexandria Number '])}{n}", type="person") for n in range(LARGE)]
    firms = [Name(f"Firm {n}", type="company") for n in range(LARGE // 3)]
    with mem.batch():
        for person in people:
            mem.add(person, "works_at", chance.choice(firms), valid_from=day(chance, 2010, 2017))
            if chance.random() < 0.7:
                mem.add(person, "knows", chance.choice(people), valid_from=chance.choice([None, day(chance)]))
            if chance.random() < 0.3:
                mem.add(person, "age", chance.randrange(20, 70), valid_from="2015")
            if chance.random() < 0.3:
                mem.add(person, "paid", chance.choice(people), at=day(chance), properties=_payment(chance))
    with mem.batch():
        for person in people:
            mem.add(person, "works_at", chance.choice(firms), valid_from=day(chance, 2018, 2024))
    with mem.batch():
        _run(mem, "long", [chance.choice(TOOLS) for _ in range(LARGE)], "success")


_ACTIONS = {
    "run": _run,
    "retract_claim": _retract,
    "crowd": _crowd,
    "consolidate": lambda mem: mem.experience.consolidate(),
}


def day(chance, first=2010, last=2024):
    """From few enough days that ends often meet."""
    month, date = chance.choice([(1, 1), (1, 1), (1, 7), (6, 15), (11, 20)])
    return datetime(chance.randint(first, last), month, date, tzinfo=UTC)


def _payment(chance):
    every = {
        "amount": chance.choice([-5, 0, 10, 100, 100, 250, 70_000]),
        "rate": chance.choice([0.25, 0.5, 1.5]),
        "note": chance.choice(["rent", "a gift for Zoë", "a gift for Zoë and Åsa"]),
        "settled": chance.random() < 0.5,
        "due": day(chance),
    }
    return {name: value for name, value in every.items() if chance.random() < 0.7}


class _Writer:
    def __init__(self, chance):
        self.chance, self.recorded, self.writes = chance, FIRST_RECORDED, []
        self.people = [Name(name, type="person") for name in chance.sample(PEOPLE, chance.randint(4, 7))]
        self.firms = [Name(name, type="company") for name in FIRMS]

    def write(self, action, *arguments, **options):
        self.recorded += timedelta(days=self.chance.randint(1, 9))
        self.writes.append(Write(self.recorded, action, arguments, options))

    def stage(self):
        writes, self.writes = tuple(self.writes), []
        return writes

    def vocabulary(self):
        for relation in ("works_at", "lives_in", *LITERAL_RELATIONS):
            self.write("define", relation, cardinality="one")
        for relation in ("knows", "supports"):
            self.write("define", relation, cardinality="many")
        for relation in RELATIONS:
            self.claim(relation)
        every = {"amount": 10, "rate": 0.5, "note": "rent", "settled": True, "due": day(self.chance)}
        self.write("add", self.people[0], "paid", self.people[1], at=day(self.chance), properties=every)

    def claim(self, relation):
        chance = self.chance
        subject = chance.choice(self.people if chance.random() < 0.85 else [*self.firms, *UNTYPED])
        objects = {
            "works_at": self.firms,
            "lives_in": UNTYPED,
            "supports": [*self.firms, *UNTYPED],
            "age": [30, 41, 41, 58, 7.5],
            "status": [Value(status) for status in STATUSES],
        }
        start = day(chance)
        end = start + timedelta(days=chance.choice([1, 365, 3604]))
        end = min(end, datetime(2025, 6, 1, tzinfo=UTC))
        if relation == "paid":
            moment = start + timedelta(hours=13, minutes=5)
            options = {"at": chance.choice([start.date(), start.date(), moment, moment, "2095-03"])}
            options["properties"] = _payment(chance)
        else:
            spans = [(start, None)] * 5 + [(start, end), (start, end), (None, None), (None, None), (None, end)]
            spans += [(start, "2095"), ("2090", None)]
            options = dict(zip(("valid_from", "valid_to"), chance.choice(spans), strict=True))
        options |= {"source": chance.choice([None, "hr", "crm"]), "confidence": chance.choice([None, 0.25, 0.5, 1])}
        self.write("add", subject, relation, chance.choice(objects.get(relation, self.people)), **options)

    def change(self):
        chance, roll = self.chance, self.chance.random()
        if roll < 0.08:
            self.write("retract_claim", chance.randrange(1000))
        elif roll < 0.16:
            self.write("end", chance.choice(self.people), chance.choice(["knows", "works_at"]), at=day(chance, 2018))
        else:
            self.claim(chance.choice([*RELATIONS, "knows", "knows", "knows", "works_at", "paid"]))

    def run(self, id, outcome):
        chance = self.chance
        tools = TOOLS[: chance.randint(2, 3)] if outcome == "success" else chance.choices(TOOLS, k=chance.randint(1, 3))
        reward, domain = chance.choice([None, 0.5, 1.0]), chance.choice([None, "retail"])
        self.write("run", id, tools, outcome, reward=reward, domain=domain, uses=chance.choice(self.people))


def world(seed, is_large=False, consolidates=False):
    chance = random.Random(f"world {seed}")
    writer = _Writer(chance)
    writer.vocabulary()
    if is_large:
        writer.write("crowd", seed)
    for _ in range(chance.randint(10, 30)):
        writer.change()
    writer.write("add", writer.people[0], "knows", writer.people[0])
    writer.write("observe", f"{writer.people[1].name} lives in Leeds.", speaker="user")
    for number, outcome in enumerate(["success"] * 5 + ["failure"]):
        writer.run(f"run-{number}", outcome)
    if consolidates:
        writer.write("consolidate")
    stages = [writer.stage()]
    for number in range(2):
        for _ in range(chance.randint(2, 6)):
            writer.change()
        if chance.random() < 0.5:
            writer.run(f"late-{number}", chance.choice([None, "failure"]))
        stages.append(writer.stage())
    return World(tuple(stages), on_disk=chance.random() < 0.5, is_large=is_large)


def viewpoints(chance, world):
    """A moment and a window of valid time, each perhaps as it was known earlier, and all of valid time."""
    last = world.stages[0][-1].recorded

    def known():
        return EARLIEST_KNOWN + timedelta(days=chance.randint(0, max((last - EARLIEST_KNOWN).days, 0)))

    since, until = day(chance, 2012, 2020), day(chance, 2021, 2024)
    since, until = chance.choice([(since, until), (since, until), (since, None), (None, until)])
    return [
        Viewpoint("as_of", valid_at=day(chance, 2016)),
        Viewpoint("as_of", valid_at=chance.choice([None, day(chance, 2016)]), known_at=known()),
        Viewpoint("during", since=since, until=until, known_at=chance.choice([None, None, known()])),
        Viewpoint("during", known_at=chance.choice([None, known()])),
    ]
