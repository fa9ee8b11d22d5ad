"""Cypher as tokens, and a cursor over them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from graphmem.values.errors import QueryError, quoted

T = TypeVar("T")

_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)
      | (?P<space>[\s\u180e\ufeff]+)
      | (?P<string>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
      | (?P<quoted>(?:`[^`]*`)+)
      | (?P<parameter>\$(?:\w+|(?:`[^`]*`)+))
      | (?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w))
      | (?P<word>\w+)
      | (?P<unclosed>['"`]|/\*)
      | (?P<symbol>\.\.|<>|!=|<=|>=|=~|:=|<<|>>|.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|U0010[0-9a-fA-F]{4}|U[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}


class PlacedError(Exception):
    """What is wrong with a query, and where in its text."""

    def __init__(self, message: str, position: int) -> None:
        self.message, self.position = message, position

    def shown(self, query: str) -> QueryError:
        before = query[: self.position]
        column = self.position - before.rfind("\n") - 1
        line = query[self.position - column :].partition("\n")[0].replace("\t", " ")
        near = f"near {quoted(line[column:], 30)}" if line[column:] else "the end"
        place, cut = f"line {before.count(chr(10)) + 1}, column {column + 1}, {near}", max(0, column - 60)
        return QueryError(f"{self.message} (at {place})\n  {line[cut : cut + 100]}\n  {' ' * (column - cut)}^")


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    word: str  # in capitals, if it could be a keyword or is punctuation

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def meant(self) -> str:
        """A name or a text, without its marks."""
        text = self.text.removeprefix("$") if self.kind == "parameter" else self.text
        if self.kind != "string":
            return text[1:-1].replace("``", "`") if text.startswith("`") else text
        try:  # a pair of \u escapes may be one character
            return _ESCAPE.sub(_unescaped, text[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise PlacedError("syntax error: this text has half of a surrogate pair", self.start) from None


def _unescaped(escape: re.Match[str]) -> str:
    """One that means nothing, such as the `\\d` of a regular expression, keeps its backslash."""
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPED.get(escape[1], escape[0])


def tokenize(query: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(query):
        kind, text = match.lastgroup or "", match[0]
        if kind == "unclosed":
            raise PlacedError(f"syntax error: this {text} is never closed", match.start())
        if kind not in ("comment", "space"):
            yield Token(kind, text, match.start(), text.upper() if kind in ("word", "symbol") else "")


class Cursor:
    def __init__(self, query: str) -> None:
        self.query, self.index = query, 0
        self._tokens = [*tokenize(query), Token("end", "", len(query.rstrip()), "")]
        self._closers: dict[int, int] = {}
        opened = []
        for index, token in enumerate(self._tokens):
            if token.word in ("(", "[", "{"):
                opened.append(index)
            elif token.word in (")", "]", "}") and opened:
                self._closers[opened.pop()] = index

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self.index + ahead, len(self._tokens) - 1)]

    def past_brackets(self, ahead: int) -> int:
        """How far ahead the token lies that follows the brackets which open there."""
        return self._closers.get(self.index + ahead, len(self._tokens)) + 1 - self.index

    @property
    def position(self) -> int:
        return self.peek().start

    def text_from(self, start: int) -> str:
        return self.query[start : self.peek(-1).end]

    def next(self) -> Token:
        token = self.peek()
        self.index += 1
        return token

    def sees(self, *words: str, ahead: int = 0) -> bool:
        return all(self.peek(place).word == word for place, word in enumerate(words, ahead))

    def sees_name(self, ahead: int = 0) -> bool:
        token = self.peek(ahead)
        return token.kind == "quoted" or (token.kind == "word" and not token.text[0].isdigit())

    def takes(self, *words: str) -> bool:
        if found := self.sees(*words):
            self.index += len(words)
        return found

    def expect(self, word: str) -> None:
        if not self.takes(word):
            raise self.expected(word if word.isalpha() else f"'{word}'")

    def expected(self, what: str) -> PlacedError:
        return PlacedError(f"syntax error: expected {what}", self.position)

    def name(self) -> str:
        if not self.sees_name():
            raise self.expected("a name")
        return self.next().meant

    def listed(self, item: Callable[[], T], closer: str | None = None) -> tuple[T, ...]:
        """Items between commas. With a `closer`, there may be none."""
        if closer and self.takes(closer):
            return ()
        items = [item()]
        while self.takes(","):
            items.append(item())
        if closer and not self.takes(closer):
            raise self.expected(f"',' or '{closer}'")
        return tuple(items)
