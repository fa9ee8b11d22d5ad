"""The front end on seeded nonsense: it answers, or raises a QueryError that says where."""

import random
import re
from functools import partial

import pytest

from graphmem import QueryError
from graphmem.graph.cypher import named
from graphmem.graph.cypher.syntax.parser import parse
from tests.graph.cypher import test_dialect

SEEDS = [f"RETURN {each}" for each in test_dialect.KUZUS | test_dialect.OTHERS]
SEEDS += [query for query, _ in test_dialect.test_a_query.pytestmark[0].args[1]]
SEEDS += [re.sub(r"//.*", "", query.text) for query in named.catalogue().values()]
PIECES = [re.findall(r"'[^']*'|\$?\w+|\.\.|->|\S", seed) for seed in SEEDS]
WORDS = sorted({piece for pieces in PIECES for piece in pieces} | {"`", "'", "/*", "\\", "\0", "é", "9" * 50, "null"})
PARAMETERS = {word[1:]: 1 for word in WORDS if word.startswith("$")}


def mutants(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        pieces = list(chance.choice(PIECES))
        for _ in range(chance.choice([1, 1, 1, 2, 4])):
            place, other = chance.randrange(len(pieces) + 1), chance.choice([pieces, chance.choice(PIECES), WORDS])
            alike = [each for each in other if each[0].isalnum() == "".join(pieces[place : place + 1])[:1].isalnum()]
            start = chance.randrange(len(other) + 1)
            new = chance.choice(
                [[], other[start : start + chance.randrange(6)], *[[chance.choice(alike or WORDS)]] * 3]
            )
            pieces[place : place + chance.choice([0, 1, 1, 1, 2])] = new
        yield re.sub(r"(?<=[<>!:=]) (?=[=>~<])", "", " ".join(pieces))


def refusal(call, *arguments):
    try:
        call(*arguments)
    except QueryError as error:
        return str(error)
    return None


def is_placed(message):
    """Or it is about the whole query. A mutant may ask for billions of paths."""
    return message is None or message.endswith("^") or re.match(r"the query (is empty|uses \$|timed out)", message)


def test_the_parser_gives_a_tree_or_a_place():
    outcomes = {query: refusal(parse, query) for query in mutants(1, 2_000)}
    assert [query for query, message in outcomes.items() if not is_placed(message)] == []
    assert 200 < list(outcomes.values()).count(None) < 1_800


@pytest.mark.filterwarnings("ignore::graphmem.GraphmemWarning")
@pytest.mark.parametrize(("seed", "count"), [(2, 1_500), pytest.param(3, 15_000, marks=pytest.mark.slow)])
def test_what_parses_gives_rows_or_a_place(town, seed, count):
    parsed = [query for query in mutants(seed, count) if refusal(parse, query) is None]
    outcomes = {query: refusal(partial(town.cypher, timeout=2), query, PARAMETERS) for query in parsed}
    assert {query: message for query, message in outcomes.items() if not is_placed(message)} == {}
    assert list(outcomes.values()).count(None) > count // 50


@pytest.mark.parametrize(
    "query",
    [
        "RETURN " + "[" * 5_000,
        "RETURN " + "-" * 50_000 + "1",
        "RETURN a" + ".b" * 20_000,
        "RETURN 1" + " IS NULL" * 5_000,
        "RETURN " + "CASE " * 40 + "1" + " WHEN 1 THEN 1 WHEN 2 THEN 2 END" * 40,
        "RETURN " + "1 < (" * 40 + "1" + ") < 1" * 40,
        "MATCH ()" + "--()" * 10_000 + " RETURN 1",
        "CALL {" * 5_000,
        "RETURN " + "[(a)-->({x: " * 2_000,
    ],
    ids=lambda query: query[:24],
)
def test_a_query_that_is_too_deep_or_long_is_refused(query):
    with pytest.raises(QueryError, match=r"nest over|too long"):
        parse(query)


@pytest.mark.parametrize(("opener", "closer"), [("(", ")"), ("[", "][1]"), ("abs(", ")"), ("(0 + ", ")")])
def test_one_within_the_limits_runs(ask, opener, closer):
    assert ask("RETURN " + opener * 60 + "1" + closer * 60 + " + 1" * 490) == [491]
