"""The operators and functions that queries use: how each is written, and what it means in Python."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from tests.graph.judge.expressions import AND, ATOM, COMPARISON, NOT, OR, PRODUCT, SUM, XOR, Bag, ordered, property_of
from tests.graph.judge.tables import BEGINNING, EDGE_TABLES, END, FACT_TABLES, NODE_TABLES, Undecided

SCALARS = ("text", "int", "float", "time", "bool")
LISTED = ("text", "int")
FACTS = ("FACT", "natural")


@dataclass(frozen=True, eq=False)
class Function:
    template: str
    parameters: tuple  # a type, or with "=" before it, mostly a constant that the first argument can equal
    result: str
    compute: Callable
    weight: float = 1
    level: int = ATOM
    operand_level: int = OR  # an argument that binds less tightly is put in brackets
    takes_null: bool = False  # if not, a NULL argument makes it NULL
    takes_graph: bool = False
    dialect: str = "kuzu"
    needs_all_time: bool = False
    needs_window: bool = False


FUNCTIONS = []


def define(template, signature, compute, weight=1, **options):
    *parameters, _, result = signature.split()
    FUNCTIONS.append(Function(template, tuple(parameters), result, compute, weight, **options))


def infix(symbol, signature, compute, level, weight=1, **options):
    define(f"{{}} {symbol} {{}}", signature, compute, weight, level=level, operand_level=level + 1, **options)


def predicate(template, signature, compute, weight=1, **options):
    """Kùzu and Neo4j differ on how tightly these bind, so their operands are atoms."""
    define(template, f"{signature} -> bool", compute, weight, level=COMPARISON, operand_level=ATOM, **options)


def agreed(*readings):
    if any(reading != readings[0] for reading in readings):
        raise Undecided("there is more than one fair reading")
    return readings[0]


# Logic and comparison


def _and(a, b):
    return False if False in (a, b) else None if None in (a, b) else True


def _or(a, b):
    return True if True in (a, b) else None if None in (a, b) else False


def _is_in(value, items):
    if value is None or items is None:
        return agreed(None, False) if items == [] else None
    return agreed(None, False) if value not in items and None in items else value in items


infix("AND", "bool bool -> bool", _and, AND, 14, takes_null=True)
infix("OR", "bool bool -> bool", _or, OR, 10, takes_null=True)
infix("XOR", "bool bool -> bool", operator.ne, XOR)
define("NOT {}", "bool -> bool", operator.not_, 6, level=NOT, operand_level=COMPARISON)
define("({})", "bool -> bool", bool, 4)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
for type in SCALARS:
    for symbol, compare in {"=": operator.eq, "<>": operator.ne}.items():
        infix(symbol, f"{type} ={type} -> bool", compare, COMPARISON, {"text": 8, "bool": 0.5}.get(type, 1.5))
    for symbol, compare in _ORDERINGS.items() if type != "bool" else ():
        infix(symbol, f"{type} ={type} -> bool", compare, COMPARISON, 0.7 if type == "text" else 1.5)
    define("coalesce({}, {})", f"{type} ={type} -> {type}", lambda a, b: b if a is None else a, 2, takes_null=True)
    define(
        "CASE WHEN {} THEN {} ELSE {} END",
        f"bool {type} ={type} -> {type}",
        lambda test, a, b: a if test else b,
        2,
        takes_null=True,
    )
    define("CASE WHEN {} THEN {} END", f"bool {type} -> {type}", lambda test, a: a if test else None, takes_null=True)
infix(">", "int =float -> bool", operator.gt, COMPARISON)
infix("<=", "float =int -> bool", operator.le, COMPARISON)
for type in LISTED:
    define(
        "CASE {} WHEN {} THEN {} ELSE {} END",
        f"text =text {type} ={type} -> {type}",
        lambda x, y, a, b: agreed(a, b) if x is None and y is None else a if x == y else b,
        takes_null=True,
    )
    predicate("{} IN {}", f"{type} =[{type}]", _is_in, 4, takes_null=True)
for type in (*SCALARS, "[text]", "path", "natural", *NODE_TABLES, *EDGE_TABLES):
    predicate("{} IS NULL", type, lambda value: value is None, 1.5, takes_null=True)
    predicate("{} IS NOT NULL", type, lambda value: value is not None, 1.5, takes_null=True)

# Numbers. An integer quotient is cut toward zero.

for type in ("int", "float"):
    infix("+", f"{type} ={type} -> {type}", operator.add, SUM, 2)
    infix("-", f"{type} ={type} -> {type}", operator.sub, SUM)
    define("{} * 3", f"{type} -> {type}", lambda n: n * 3, level=PRODUCT, operand_level=PRODUCT)
    define("{} / 4.0", f"{type} -> float", lambda n: n / 4, level=PRODUCT, operand_level=PRODUCT)
    define("abs({})", f"{type} -> {type}", abs, 0.5)
define("{} / 2", "int -> int", lambda n: math.trunc(n / 2), level=PRODUCT, operand_level=PRODUCT)
define("{} % 3", "int -> int", lambda n: int(math.fmod(n, 3)), level=PRODUCT, operand_level=PRODUCT)
define("floor({})", "float -> float", math.floor, 0.5)

# Text

predicate("{} STARTS WITH {}", "text =prefix", str.startswith, 3)
predicate("{} ENDS WITH {}", "text =suffix", str.endswith, 2)
predicate("{} CONTAINS {}", "text =infix", operator.contains, 3)
predicate("{} =~ '[A-Z].*[a-n]'", "text", lambda text: bool(re.fullmatch("[A-Z].*[a-n]", text)), 0.5)
infix("+", "text =text -> text", lambda a, b: agreed(a, b, 0) if None in (a, b) else a + b, SUM, takes_null=True)
define("upper({})", "text -> text", str.upper)
define("lower({})", "text -> text", str.lower)
define("size({})", "text -> int", len, 3)
define("substring({}, 2, 13)", "text -> text", lambda text: text[1:14])
define("left({}, 3)", "text -> text", lambda text: text[:3])
define("CAST({} AS STRING)", "int -> text", str, 0.5)
define("toString({})", "int -> text", str, dialect="all")
define("toString({})", "text -> text", str, 0.3, dialect="all")
define(
    "split({}, ' ')",
    "text -> [text]",
    lambda text: text.split(" ") if _has_words(text) else agreed(0, 1),
    dialect="all",
)


def _has_words(text):
    return "" not in text.split(" ")


# Lists, which count from 1.


def _item(items, index):
    return ordered(items)[index] if items else None


def _sorted(items):
    return [item for item in items if item is None] + sorted(item for item in items if item is not None)


def _joined(a, b):
    return Bag(a + b) if isinstance(a, Bag) or isinstance(b, Bag) else a + b


for type in LISTED:
    define("[{}, {}]", f"{type} ={type} -> [{type}]", lambda *items: list(items), 3, takes_null=True)
    define("[{}, {}][2]", f"={type} {type} -> {type}", lambda a, b: b, 0.3, takes_null=True)
    define("{}[1]", f"[{type}] -> {type}", lambda items: _item(items, 0) if items else agreed(0, 1), operand_level=ATOM)
    define("{}[1:2]", f"[{type}] -> [{type}]", lambda items: list(ordered(items)[:2]), 0.5, operand_level=ATOM)
    define("list_sort({})", f"[{type}] -> [{type}]", _sorted)
    define("list_concat({}, {})", f"[{type}] =[{type}] -> [{type}]", _joined, 0.5)
    define("head({})", f"[{type}] -> {type}", lambda items: _item(items, 0), dialect="all")
    define("head(list_sort({}))", f"[{type}] -> {type}", lambda items: _item(_sorted(items), 0), dialect="all")
for type in (*SCALARS, "natural", *NODE_TABLES, *EDGE_TABLES):
    define("size({})", f"[{type}] -> int", len, 3 if type in LISTED else 2)
define("range(1, {} % 4)", "int -> [int]", lambda n: list(range(1, int(math.fmod(n, 4)) + 1)), operand_level=ATOM)

# Nodes, edges and paths

for type in (*NODE_TABLES, "FACT", "natural"):
    infix("=", f"{type} {type} -> bool", operator.is_, COMPARISON, 1.5)
    infix("<>", f"{type} {type} -> bool", operator.is_not, COMPARISON, 3)
for type in (*NODE_TABLES, *EDGE_TABLES):
    define("label({})", f"{type} -> text", lambda element: element.label)
for type in (*EDGE_TABLES, "natural"):
    define("type({})", f"{type} -> text", lambda edge: edge.properties.get("relation", edge.label), 4, dialect="all")
define(
    "{} {{.name, .type}}",
    "Entity -> map",
    lambda graph, node: {name: property_of(node, name, graph) for name in ("name", "type")},
    takes_graph=True,
    dialect="all",
)
define("{{name: {}, n: {}}}", "text int -> map", lambda name, n: {"name": name, "n": n}, takes_null=True)
for type in ("path", "walk"):
    define("length({})", f"{type} -> int", lambda path: len(path.edges), 10)
define("nodes({})", "path -> [Entity]", lambda path: list(path.certain().nodes), 3)
define("properties(nodes({}), 'id')", "path -> [text]", lambda p: [n.properties["id"] for n in p.certain().nodes], 6)
define("size(rels({}))", "path -> int", lambda path: len(path.edges), 2)
define(
    "[r IN relationships({}) | type(r)]",
    "path -> [text]",
    lambda path: [edge.properties.get("relation", edge.label) for edge in path.certain().edges],
    6,
    dialect="all",
)

# Dates


def _truncated(time, unit):
    day = time.replace(hour=0, minute=0, second=0, microsecond=0)
    starts = {"year": day.replace(month=1, day=1), "month": day.replace(day=1), "day": day}
    return day - timedelta(day.weekday()) if unit == "week" else starts[unit]


def _years(later, earlier):
    """Whole years, where the calendar and a count of days agree."""
    days = (later - earlier).days
    return agreed(relativedelta(later, earlier).years, math.trunc(days / 365), math.trunc(days / 365.25))


for unit in ("year", "month", "day", "hour"):
    define(f"date_part('{unit}', {{}})", "time -> int", operator.attrgetter(unit), 1.5 if unit == "year" else 0.4)
    define(f"{{}}.{unit}", "time -> int", operator.attrgetter(unit), 0.7, operand_level=ATOM, dialect="all")
for unit in ("year", "month", "week", "day"):
    define(f"date_trunc('{unit}', {{}})", "time -> time", lambda time, unit=unit: _truncated(time, unit), 0.7)
define("date_part('week', {})", "time -> int", lambda time: time.isocalendar().week, 0.4)
infix("+", "time =span -> time", operator.add, SUM)
infix("-", "time =time -> span", operator.sub, SUM, 3)
infix(">", "span =span -> bool", operator.gt, COMPARISON)
define("date_part('year', {} - {})", "time time -> int", _years, 0.4, operand_level=ATOM)
predicate("{} - {} >= interval('10 years')", "time time", lambda a, b: _years(a, b) >= 10, 0.4)
predicate("{} < current_timestamp()", "time", lambda time: time < datetime.now(UTC), 0.4)
predicate("{} < datetime()", "time", lambda time: time < datetime.now(UTC), 0.4, dialect="all")
for symbol, compare in _ORDERINGS.items():
    for text, time in {
        "2016": datetime(2016, 1, 1, tzinfo=UTC),
        "2019-06-15": datetime(2019, 6, 15, tzinfo=UTC),
    }.items():
        predicate(f"{{}} {symbol} '{text}'", "time", lambda t, c=compare, time=time: c(t, time), 0.4, dialect="all")
for name, choose in {"least": min, "greatest": max}.items():
    define(f"{name}({{}}, {{}})", "time =time -> time", choose, 0.5)

# The time functions. Those that test a fact are false, and not NULL, where there is no fact.


def _is_fact(edge):
    return edge is not None and edge.label in FACT_TABLES


def _certain_fact(edge):
    if not _is_fact(edge):
        raise Undecided("this is no fact")
    return edge


def _valid_at(edge, time):
    return _is_fact(edge) and edge.start <= time < edge.end


def _known_at(edge, time):
    times = _certain_fact(edge).properties
    return times["recorded_from"] <= time < (times["recorded_to"] or END)


def _overlap(f, g):
    return _certain_fact(f).start < _certain_fact(g).end and g.start < f.end


def _overlaps_window(edge, since, until):
    if since >= until:
        raise Undecided("the window is empty")
    return _certain_fact(edge).start < until and since < edge.end


def _days(graph, edge):
    viewpoint = graph.viewpoint
    start = max(_certain_fact(edge).start, viewpoint.since or BEGINNING)
    end = min(edge.properties["valid_to"] or graph.moment, viewpoint.until or END)
    if end < start:
        raise Undecided("it has no end, and has yet to begin")
    return None if start == BEGINNING else (end - start) / timedelta(days=1)


def _all_active(graph, walk):
    if walk is None:
        raise Undecided("there is no walk")
    return all(map(graph.active, walk.certain().edges))


_OF_THE_VIEW = {"takes_null": True, "takes_graph": True}
for type in FACTS:
    weight = 16 if type == "FACT" else 2
    define("active({})", f"{type} -> bool", lambda graph, edge: graph.active(edge), weight, **_OF_THE_VIEW)
    define("stands({})", f"{type} -> bool", lambda graph, edge: graph.stands(edge), weight / 4, **_OF_THE_VIEW)
    define("overlaps({}, {})", f"{type} {type} -> bool", _overlap, 5, takes_null=True, dialect="all")
    define("days({})", f"{type} -> days", _days, takes_graph=True, dialect="all")
    define(
        "overlaps({}, {}, {})",
        f"{type} =moment =moment -> bool",
        _overlaps_window,
        6,
        takes_null=True,
        dialect="all",
        needs_all_time=True,
        needs_window=type == "natural",
    )
define("valid_at({}, {})", "FACT =moment -> bool", _valid_at, 8, takes_null=True, needs_all_time=True)
define("known_at({}, {})", "FACT =recorded -> bool", _known_at, 4, takes_null=True)
define("active({})", "walk -> bool", _all_active, 8, **_OF_THE_VIEW, dialect="all")
predicate("{} > 400.3", "days", lambda days: days > 400.3, 4, dialect="all")
