"""Rewrites `f.name` and `property(f, 'name')` to the column that holds an edge's property."""

import re
from difflib import get_close_matches
from functools import lru_cache

from graphmem.graph.cypher.tokens import NOTHING, Token, error_at, split_list, tokenize
from graphmem.graph.layout import Layout
from graphmem.values.errors import quoted

_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_USAGE = "write this as property(f, 'name') or property(f, 'name', 'kind'), with the name spelled out"


@lru_cache(maxsize=256)
def words_of(query: str) -> frozenset[str]:
    """All that could name a property, in lower case."""
    return frozenset(_meant(token).lower() for token in tokenize(query))


def to_columns(query: str, tokens: list[Token], layout: Layout) -> list[Token]:
    padded = [NOTHING, NOTHING, *tokens, NOTHING]
    edges = {_meant(c) for a, b, c in zip(padded, padded[1:], tokens, strict=False) if (a.word, b.word) == ("-", "[")}
    found, index = [], 0
    while index < len(tokens):
        owner, before, token, after = padded[index : index + 4]
        if token.word == "PROPERTY" and after.word == "(" and before.word not in (".", ":"):
            arguments, index = split_list(tokens, index + 2)
            texts = [each[0] for each in arguments[1:] if [part.kind for part in each] == ["string"]]
            if index == len(tokens) or not arguments[0] or len(texts) not in (1, 2) or len(texts) < len(arguments) - 1:
                raise error_at(query, token.start, _USAGE)
            edge = arguments[0]
            if len(edge) > 1:
                edge = [Token("symbol", "(", token.start), *edge, Token("symbol", ")", token.start)]
            column = _column(query, layout, *texts)
            found += [*edge, Token("symbol", ".", column.start - 1), column]
        elif before.word == "." and _meant(owner) in edges and _is_property(token, layout):
            found.append(_column(query, layout, token))
        else:
            found.append(token)
        index += 1
    return found


def heading(text: str, layout: Layout) -> str:
    """A result's column, with each property under its own name."""
    names = {column.name: column.property for column in layout.columns} if "graphmem_property_" in text else {}
    return re.sub(r"graphmem_property_\d+_", lambda match: names.get(match[0], match[0]), text) if names else text


def advice(name: str, layout: Layout) -> str:
    """For a property that the engine could not find."""
    if same := [each for each in layout.kinds if each.lower() == name.lower()]:
        return f"; an edge's property of that name is reached with property(f, {quoted(same[0])})"
    return f"; did you mean {quoted(close[0])}?" if (close := get_close_matches(name, layout.kinds, 1)) else ""


def _is_property(token: Token, layout: Layout) -> bool:
    return token.kind in ("word", "quoted") and _meant(token) in layout.kinds and _meant(token) not in layout.own


def _column(query: str, layout: Layout, name: Token, kind: Token | None = None) -> Token:
    meant = _meant(name)
    if not (columns := {column.kind: column for column in layout.columns if column.property == meant}):
        raise error_at(query, name.start, f"no edge has had the property {quoted(meant)}{advice(meant, layout)}")
    if (column := columns.get(_meant(kind)) if kind else next(iter(columns.values()))) and (kind or len(columns) == 1):
        return Token("quoted", f"`{column.name}`", name.start)
    forms = " or ".join(f"property(f, {quoted(meant)}, {each!r})" for each in columns)
    message = f"the property {quoted(meant)} has held {' and '.join(columns)} values; choose with {forms}"
    raise error_at(query, name.start, message)


def _meant(token: Token) -> str:
    """A name or a text, without its quotes."""
    if token.kind == "quoted":
        return token.text[1:-1].replace("``", "`")
    if token.kind == "string":
        return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, token.text[1:-1])
    return token.text


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPES.get(escape[1], escape[1])
