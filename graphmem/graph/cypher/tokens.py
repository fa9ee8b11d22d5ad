"""Cypher as tokens, so that nothing inside a string or a comment is ever taken for code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from graphmem.values.errors import QueryError, quoted

_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)
      | (?P<space>[\s\u180e]+)
      | (?P<string>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
      | (?P<quoted>(?:`[^`]*`)+)
      | (?P<parameter>\$(?:\d+|\w+|`[^`]*`))
      | (?P<number>\d+(?:\.\d+)?(?:[eE]-?\d+)?)
      | (?P<word>\w+)
      | (?P<unclosed>['"`]|/\*)
      | (?P<symbol>\.\.|.)""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def word(self) -> str:
        """In capitals, if it could be a keyword or is punctuation."""
        return self.text.upper() if self.kind in ("word", "symbol") else ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def nesting(self) -> int:
        return (self.word in ("(", "[", "{")) - (self.word in (")", "]", "}"))


NOTHING = Token("", "", 0)
CLAUSES = frozenset({"WITH", "RETURN", "ORDER", "SKIP", "LIMIT", "WHERE", "MATCH", "OPTIONAL", "UNWIND", "UNION"})


def tokenize(query: str) -> Iterator[Token]:
    """Comments go no further than this, so the engine cannot disagree about where one ends."""
    for match in _TOKEN.finditer(query):
        if match.lastgroup == "unclosed":
            raise error_at(query, match.start(), f"syntax error: this {match[0]} is never closed")
        if "\0" in match[0]:
            raise error_at(query, match.start(), "a NUL character must be passed as a parameter")
        if match.lastgroup not in ("comment", "space"):
            yield Token(match.lastgroup or "", match[0], match.start())


def is_keyword(tokens: list[Token], index: int) -> bool:
    """Whether a word stands for itself: it is no property, no alias, and no part of STARTS WITH."""
    before = tokens[index - 1].word if index else ""
    return before not in (".", "AS") and not (before in ("STARTS", "ENDS") and tokens[index].word == "WITH")


def split_list(
    tokens: list[Token], start: int, stop_words: frozenset[str] = frozenset()
) -> tuple[list[list[Token]], int]:
    """The comma-separated items from `start` up to a closing bracket or a stop word, and where that is."""
    items: list[list[Token]] = [[]]
    depth = 0
    for index in range(start, len(tokens)):
        token = tokens[index]
        is_clause = token.word in stop_words and is_keyword(tokens, index)
        if (depth := depth + token.nesting) < 0 or (depth == 0 and is_clause):
            return items, index
        if depth == 0 and token.word == ",":
            items.append([])
        else:
            items[-1].append(token)
    return items, len(tokens)


def error_at(query: str, position: int, message: str) -> QueryError:
    """An error that shows its place in the query as the user wrote it."""
    before = query[:position]
    column = position - before.rfind("\n") - 1
    line = query[position - column :].partition("\n")[0].replace("\t", " ")
    near = f"near {quoted(line[column:], 30)}" if line[column:] else "the end"
    place, cut = f"line {before.count(chr(10)) + 1}, column {column + 1}, {near}", max(0, column - 60)
    return QueryError(f"{message} at {place}\n  {line[cut : cut + 100]}\n  {' ' * (column - cut)}^")
