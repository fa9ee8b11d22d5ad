"""A user's Cypher, made ready for the engine: checked to be one read, with its macros expanded."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from graphmem.graph.cypher import guard, ordering, properties, workarounds
from graphmem.graph.cypher.tokens import NOTHING, Token, error_at, split_list, tokenize
from graphmem.graph.layout import Layout
from graphmem.values.errors import QueryError

# The first and last instant of the time that a query is about, and the instant from which its events count.
FIRST, LAST, EARLIEST = "graphmem_first", "graphmem_last", "graphmem_earliest"

_BEGUN = "{f}.recorded_from IS NOT NULL AND ({f}.valid_from IS NULL OR {f}.valid_from <= {last})"
_LASTS = "{f}.valid_to IS NULL OR {f}.valid_to > {first}"
_MACROS = {
    "ACTIVE": f"({_BEGUN} AND ({_LASTS}) AND {{f}}.recorded_to IS NULL)",
    "STANDS": f"""({_BEGUN} AND ({_LASTS} OR ({{f}}.is_event = true AND {{f}}.valid_to > {{earliest}}))
        AND {{f}}.recorded_to IS NULL)""",
    "VALID_AT": f"({_BEGUN} AND ({_LASTS}))",
    "KNOWN_AT": "({f}.recorded_from <= {t} AND ({f}.recorded_to IS NULL OR {f}.recorded_to > {t}))",
}


@dataclass
class Statement:
    original: str
    layout: Layout
    tokens: list[Token] = field(default_factory=list)
    parameters: set[str] = field(default_factory=set)  # the user's
    moments: dict[str, Token] = field(default_factory=dict)  # times given to macros, by generated parameter
    valid_times: dict[str, int] = field(default_factory=dict)  # where each of `valid_at` is; "" for an expression
    conditions: dict[str, list[Token]] = field(default_factory=dict)  # to be evaluated first, likewise
    limit: list[Token] = field(default_factory=list)  # a final LIMIT that the engine is not to see
    places: list[int] | None = None  # where the engine puts each column, if they were reordered
    uses_now: bool = False
    has_lambda: bool = False
    capped_walk: bool = False
    sorts_a_union: bool = False
    takes_limit: bool = False  # whether a LIMIT may be appended without changing which rows come first
    rendered: "dict[int | None, Rendered]" = field(default_factory=dict)  # as it was last rendered, by its row limit

    def error(self, message: str, position: int) -> QueryError:
        return error_at(self.original, position, message)


@lru_cache(maxsize=256)
def prepare(query: str, layout: Layout) -> Statement:
    tokens = list(tokenize(query))
    while tokens and tokens[-1].word == ";":
        tokens.pop()
    if not tokens:
        raise QueryError("the query is empty")
    guard.check_read_only(query, tokens)
    guard.check_size(query, tokens)
    tokens = properties.to_columns(query, tokens, layout)
    statement = Statement(query, layout, has_lambda=workarounds.has_lambda(tokens))
    words = {token.word for token in tokens}
    statement.sorts_a_union = {"UNION", "ORDER"} <= words
    statement.takes_limit = "RETURN" in words and not words & {"LIMIT", "ORDER", "UNION", "EXPLAIN", "PROFILE"}
    tokens, statement.places = workarounds.put_distinct_last(query, tokens)
    for start, end in sorted(workarounds.constant_conditions(tokens), reverse=True):
        name = f"graphmem_condition_{start}"
        statement.conditions[name], tokens[start:end] = tokens[start:end], [Token("own", name, tokens[start].start)]
    tokens = workarounds.bound_open_walks(workarounds.add_row_before_with(workarounds.compare_bare_booleans(tokens)))
    tokens, statement.limit = ordering.separate_limits(ordering.pad_keys(tokens))
    statement.tokens = _expand_macros(statement, tokens)
    statement.capped_walk = any(token.kind == "bound" for token in tokens)
    every = chain(statement.tokens, statement.limit, *statement.conditions.values())
    statement.parameters = {name_of(token) for token in every if token.kind == "parameter"}
    return statement


def name_of(parameter: Token) -> str:
    return parameter.text.removeprefix("$").strip("`")


class Rendered(NamedTuple):
    text: str
    parameters: dict[str, Any]
    tokens: list[Token]
    offsets: list[int]  # of each token in `text`

    def origin(self, line: int, column: int) -> int | None:
        """Where a place in `text` is in the query as it was written. None: past its end."""
        position = sum(len(each) + 1 for each in self.text.split("\n")[: line - 1]) + column
        return self.tokens[bisect_right(self.offsets, position) - 1].start if position < len(self.text) else None


def render(tokens: list[Token], values: dict[str, Any], spell_out: bool) -> Rendered:
    """Text always stays a parameter. Other values are spelled out where the engine would mishandle one."""
    parts, offsets, length, used = [], [], 0, {}
    for before, token in pairwise([NOTHING, *tokens]):
        text = token.text
        if token.kind in ("parameter", "own"):
            value = values[name := name_of(token)]
            if value is None or isinstance(value, bool):
                text = {None: "NULL", True: "true", False: "false"}[value]
            elif spell_out and isinstance(value, datetime):
                text = f"timestamp('{value.isoformat(' ')}')"
            elif spell_out and isinstance(value, int | float) and math.isfinite(value):
                text = repr(value).replace("e+", "e") if value >= 0 else f"({value!r})".replace("e+", "e")
            else:
                text, used[name] = f"${name}" if token.kind == "own" else text, value
                if type(value) is int and before.word not in ("LIMIT", "SKIP"):  # else 60 * 24 overflows an INT8
                    text = f"CAST({text} AS INT64)"
        gap = " " if before.kind and before.end != token.start and not text.startswith((".", ",")) else ""
        parts += [gap, text]
        offsets.append(length + len(gap))
        length += len(gap) + len(text)
    return Rendered("".join(parts), used, tokens, offsets)


def _expand_macros(statement: Statement, tokens: list[Token]) -> list[Token]:
    found, index = [], 0
    padded = [*tokens, NOTHING]
    while index < len(tokens):
        token = tokens[index]
        if token.word in _MACROS and padded[index + 1].word == "(" and padded[index - 1].word not in (".", ":"):
            arguments, index = split_list(tokens, index + 2)
            if index == len(tokens):
                raise statement.error(f"syntax error: {token.text}( is never closed", token.start)
            found += _macro(statement, token, arguments)
        else:
            found.append(token)
        index += 1
    return found


def _macro(statement: Statement, macro: Token, arguments: list[list[Token]]) -> list[Token]:
    def text(written: str) -> Token:
        return Token("added", written, macro.start)

    is_of_now = macro.word in ("ACTIVE", "STANDS")
    usage = f"{macro.word.lower()}(f)" if is_of_now else f"{macro.word.lower()}(f, time)"
    if len(arguments) != usage.count(",") + 1 or not all(arguments):
        raise statement.error(f"write this as {usage}", macro.start)
    if is_of_now:
        statement.uses_now, time = True, []
    elif len(arguments[1]) == 1 and arguments[1][0].kind in ("parameter", "string", "number"):
        time = [Token("own", f"graphmem_time_{len(statement.moments)}", macro.start)]  # read like any other time
        statement.moments[time[0].text] = arguments[1][0]
    else:
        time = [text("CAST("), *arguments[1], text(" AS TIMESTAMP)")]
    if macro.word == "VALID_AT":
        statement.valid_times[time[0].text if len(time) == 1 else ""] = macro.start
    edge = arguments[0] if len(arguments[0]) == 1 else [text("("), *arguments[0], text(")")]
    own = {"{first}": FIRST, "{last}": LAST, "{earliest}": EARLIEST}
    filled = {"{f}": edge, "{t}": time} | {key: time or [Token("own", name, macro.start)] for key, name in own.items()}
    pieces = re.split(r"(\{\w+\})", _MACROS[macro.word])
    return [token for piece in pieces for token in filled.get(piece, [text(piece)])]
