"""Rewrites that keep a query clear of the engine's faults, without changing what it means."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from graphmem.graph.cypher.tokens import CLAUSES, NOTHING, Token, error_at, is_keyword, split_list

WALK_HOPS = 1_000  # where a `*` with no upper bound stops, unless it asks for shortest paths

_AGGREGATES = {"COUNT", "SUM", "AVG", "MIN", "MAX", "COLLECT"}
_OPERATORS = {"TRUE", "FALSE", "NULL", "IS", "NOT", "IN", "AND", "OR", "XOR", "CONTAINS", "STARTS", "ENDS", "WITH"}
_OPERATORS |= {"AS", "INT64", "DOUBLE", "STRING", "TIMESTAMP"}


def add_row_before_with(tokens: list[Token]) -> list[Token]:
    """kuzu crashes on `WITH 1 AS x WHERE …` when no clause comes before it."""
    found = []
    for index, token in enumerate(tokens):
        opens = index == 0 or tokens[index - 1].word in ("UNION", "ALL", "EXPLAIN", "PROFILE")
        if token.word == "WITH" and opens:
            found.append(Token("added", "UNWIND [0] AS graphmem_row ", token.start))
        found.append(token)
    return found


def compare_bare_booleans(tokens: list[Token]) -> list[Token]:
    """A bare variable or property picks the wrong rows: after `CASE WHEN` on kuzu, and after `WHERE` on ladybug."""
    found, searched, index = [], [False], 0  # for each open CASE, whether its WHENs are conditions
    padded = [*tokens, NOTHING, NOTHING]
    while index < len(tokens):
        before, token = padded[index - 1], tokens[index]
        if token.word == "CASE":
            searched.append(padded[index + 1].word == "WHEN")
        elif token.word == "END" and len(searched) > 1:
            searched.pop()
        opens = before.word in ("WHERE", "AND") or (before.word == "WHEN" and searched[-1])
        end = _end_of_reference(padded, index) if opens else None
        if end and (padded[end] is NOTHING or padded[end].word in {"THEN", "AND", ")", *CLAUSES}):
            found += [Token("added", "(", token.start), *tokens[index:end], Token("added", " = true)", token.start)]
            index = end
        else:
            found.append(token)
            index += 1
    return found


def _end_of_reference(tokens: list[Token], start: int) -> int | None:
    """Of a variable or one of its properties, in any number of brackets."""
    if tokens[start].word == "(":
        end = _end_of_reference(tokens, start + 1)
        end = end + 1 if end and tokens[end].word == ")" else None
    else:
        end = start + 1 if _is_name(tokens[start]) else None
    while end and tokens[end].word == "." and tokens[end + 1].kind in ("word", "quoted"):
        end += 2
    return end


def _is_name(token: Token) -> bool:
    return token.kind in ("word", "quoted") and token.word not in _OPERATORS


def constant_conditions(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """kuzu ignores a condition that has parameters and no variable. Gives the range of each."""
    for index in (index for index, token in enumerate(tokens) if token.word == "WHERE" and is_keyword(tokens, index)):
        end = index + 1 + len(split_list(tokens, index + 1, CLAUSES | {"|"})[0][0])
        depths = accumulate(t.nesting + (t.word == "CASE") - (t.word == "END") for t in tokens[index + 1 : end])
        top = [(at, tokens[at].word) for at, depth in enumerate(depths, index + 1) if depth == 0]
        ands = [] if any(word in ("OR", "XOR") for _, word in top) else [at for at, word in top if word == "AND"]
        for left, right in pairwise([index, *ands, end]):
            part = [*tokens[left + 1 : right], NOTHING]
            named = (_is_name(token) and after.word != "(" for token, after in pairwise(part))
            if any(token.kind == "parameter" for token in part) and not any(named):
                yield left + 1, right


def has_lambda(tokens: list[Token]) -> bool:
    """Neither engine takes a parameter inside `all(x IN … WHERE …)` or `x -> …`."""
    words = [token.word for token in tokens]
    calls = {name for name, after in pairwise(words) if after == "("}
    return not calls.isdisjoint({"ALL", "ANY", "NONE", "SINGLE", "LIST_FILTER", "LIST_TRANSFORM", "LIST_REDUCE"})


def bound_open_walks(tokens: list[Token]) -> list[Token]:
    """The connection's hop limit is raised for SHORTEST. A plain walk that deep would exhaust memory on a cycle."""
    found, index = [], 0
    while index < len(tokens):
        found.append(star := tokens[index])
        if star.word == "*" and (given := _open_walk(tokens, index)) is not None:
            mode = "".join(f" {token.text}" for token in given if token.kind == "word")
            lower = next((token.text for token in given if token.kind == "number"), "1")
            found.append(Token("bound", f"{mode} {lower}..{WALK_HOPS} ", star.start))
            index += len(given)
        index += 1
    return found


def _open_walk(tokens: list[Token], star: int) -> list[Token] | None:
    """If this `*` opens a pattern with no upper bound and no SHORTEST, the tokens of its mode and range."""
    opening = star - 1
    while opening > 0 and (tokens[opening].kind in ("word", "quoted") or tokens[opening].word in (":", "|")):
        opening -= 1
    if opening < 1 or (tokens[opening - 1].word, tokens[opening].word) != ("-", "["):
        return None
    shape = ""
    for token in tokens[star + 1 : star + 6]:
        if token.word in ("]", "(", "{"):
            return tokens[star + 1 : star + 1 + len(shape)] if re.fullmatch(r"m?(n?r)?", shape) else None
        shape += "n" if token.kind == "number" else {"TRAIL": "m", "ACYCLIC": "m", "..": "r"}.get(token.word, "?")
    return None


def put_distinct_last(query: str, tokens: list[Token]) -> tuple[list[Token], list[int] | None]:
    """In a grouping, both engines give 0 or NULL for a plain aggregate that follows a DISTINCT one.

    Gives the tokens with such items reordered, and for a RETURN, where each column now stands.
    """
    tokens, places = list(tokens), None
    for index, token in enumerate(tokens):
        if token.word not in ("WITH", "RETURN") or not is_keyword(tokens, index):
            continue
        start = index + 1 + (index + 1 < len(tokens) and tokens[index + 1].word == "DISTINCT")
        items, end = split_list(tokens, start, CLAUSES)
        kinds = [_aggregates(item) for item in items]  # "d" for each DISTINCT aggregate, "p" for each plain one
        if all(kinds) or "dp" not in "".join(kinds):
            continue
        order = sorted(range(len(items)), key=lambda item: ("d" in kinds[item], "p" not in kinds[item]))
        is_union = token.word == "RETURN" and any(each.word == "UNION" for each in tokens)
        if "dp" in "".join(kinds[item] for item in order) or is_union or items[0][0].word == "*":
            message = "the engine miscounts an aggregate that follows a DISTINCT one; compute them in a WITH first"
            raise error_at(query, token.start, message)
        tokens[start:end] = [each for item in order for each in (*items[item], Token("symbol", ",", token.start))][:-1]
        if token.word == "RETURN":
            places = sorted(range(len(items)), key=order.__getitem__)
    return tokens, places


def _aggregates(item: list[Token]) -> str:
    calls = [i for i, (name, after) in enumerate(pairwise(item[:-1])) if name.word in _AGGREGATES and after.word == "("]
    return "".join("d" if item[call + 2].word == "DISTINCT" else "p" for call in calls)
