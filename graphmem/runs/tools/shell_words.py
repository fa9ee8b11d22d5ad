"""The words that the shell makes of a command's text, as far as the text alone decides."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from graphmem.runs.tools.shell_syntax import HEREDOC

if TYPE_CHECKING:
    from tree_sitter import Node

Variables = dict[str, str]

_MAX_VARIABLES = 64
_MAX_VALUE_LENGTH = 512
_MAX_ALTERNATIVES = 64  # that the braces of one word give
# While a word is put together, its unquoted specials are these noncharacters.
_SPECIALS, _MARKS = "*?[{},", "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"
_SPLIT, _UNKNOWN = "\ufdd6", "\ufdd7"
_MARK = str.maketrans(_SPECIALS, _MARKS)
_UNMARK = str.maketrans(_MARKS, _SPECIALS, _UNKNOWN)
_GLOB = re.compile("[\ufdd0-\ufdd2]")
_BRACES = re.compile("\ufdd3([^\ufdd3-\ufdd5]*+\ufdd5[^\ufdd3\ufdd4]*+)\ufdd4")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_IN_HEREDOC = re.compile(rf"\\([$`\\\n])|{_VARIABLE.pattern}|\$[({{]|`")
_ANSI_ESCAPE = re.compile(r"""\\(?:[abfnrtv\\'"]|x[0-9a-fA-F]{2}|[0-3]?[0-7]{1,2})""")


class Unknown(str):
    """A word as it was written, whose value only the running shell knew."""


class Pattern(str):
    """A word that stands for the files that match it."""


class Words(NamedTuple):
    source: bytes
    variables: Variables
    substitute: Callable[["Node"], None]  # is shown each $(...) and <(...)

    def text(self, node: "Node") -> str:
        return self._between(node.start_byte, node.end_byte)

    def of(self, nodes: Iterable["Node"]) -> list[str]:
        marked: list[list[str]] = []
        end = -1
        for node in nodes:
            if node.start_byte != end:  # the grammar sometimes cuts one word in two
                marked.append([])
            marked[-1] += self._parts(node)
            end = node.end_byte
        return [_finished(word) for parts in marked for whole in _split("".join(parts)) for word in _unbraced(whole)]

    def assign(self, assignment: "Node") -> None:
        name, value = assignment.child_by_field_name("name"), assignment.child_by_field_name("value")
        text = _finished("".join(self._parts(value)).replace(_SPLIT, " ")) if value else ""
        self.variables.pop(key := self.text(name) if name else "", None)
        is_plain = not isinstance(text, Unknown) and not any(child.type == "+=" for child in assignment.children)
        if is_plain and len(text) <= _MAX_VALUE_LENGTH and len(self.variables) < _MAX_VARIABLES:
            self.variables[key] = text

    def expanded(self, heredoc: str) -> str:
        def value(found: re.Match[str]) -> str:
            return found[1].strip("\n") if found[1] else self.variables.get(found[2] or found[3], _UNKNOWN + found[0])

        text = _IN_HEREDOC.sub(value, heredoc)
        return Unknown(text.replace(_UNKNOWN, "")) if _UNKNOWN in text else text

    def _between(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def _parts(self, word: "Node") -> Iterator[str]:
        for node in word.children if word.type == "command_name" else [word]:
            for part in node.children if node.type == "concatenation" else [node]:
                yield self._part(part)

    def _part(self, node: "Node") -> str:
        text = self.text(node)
        if node.type == "raw_string":
            return text[1:-1]
        if node.type == "ansi_c_string":
            return unescaped(text[2:-1])
        if node.type == "string":
            return "".join(self._quoted(node))
        if node.type == "brace_expression" and (ends := re.fullmatch(r"\{([1-9]?\d)\.\.([1-9]?\d)\}", text)):
            first, last = sorted(map(int, ends.groups()))
            return ("{" + ",".join(map(str, range(first, last + 1))) + "}").translate(_MARK)
        if node.child_count == 0:
            pieces = re.split(r"\\(.)", text, flags=re.DOTALL)
            return "".join(piece if index % 2 else piece.translate(_MARK) for index, piece in enumerate(pieces))
        value = self._expansion(node)
        return value if _UNKNOWN in value else re.sub(r"\s+", _SPLIT, value) or _SPLIT

    def _quoted(self, string: "Node") -> Iterator[str]:
        start = string.start_byte + 1
        for child in (child for child in string.children if child.child_count):
            opening = child.start_byte + len(self.text(child)) - len(self.text(child).lstrip())
            yield _unquoted(self._between(start, opening))
            yield self._expansion(child).lstrip() if opening > child.start_byte else self._expansion(child)
            start = child.end_byte
        yield _unquoted(self._between(start, string.end_byte - 1))

    def _expansion(self, node: "Node") -> str:
        text = self.text(node).strip()
        if (variable := _VARIABLE.fullmatch(text)) and (name := variable[1] or variable[2]) in self.variables:
            value = self.variables[name]
            return value.translate(_MARK) if isinstance(value, Pattern) else value
        if text in ("$HOME", "${HOME}", "$PWD", "${PWD}", "$(pwd)"):
            return "~" if "HOME" in text else "."
        if node.type in ("command_substitution", "process_substitution"):
            self.substitute(node)
            text = text if len(text) < 80 and HEREDOC not in text else f"{text[:80].split()[0]} ...)"
        return _UNKNOWN + text


def unescaped(text: str) -> str:
    r"""With \n, \t and their like read as $'...', `printf` and `echo -e` read them."""
    return _ANSI_ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), text)


def _unquoted(text: str) -> str:
    return re.sub(r"""\\([$`"\\])""", r"\1", text)


def _split(word: str) -> list[str]:
    return list(filter(None, word.split(_SPLIT))) if _SPLIT in word else [word]


def _unbraced(word: str) -> list[str]:
    words = [word]
    while found := _BRACES.search(words[0]):
        alternatives = found[1].split(_MARKS[-1])
        if len(words) * len(alternatives) > _MAX_ALTERNATIVES or len(word) > _MAX_VALUE_LENGTH:
            return [_UNKNOWN + word]
        words = [each.replace(found[0], alternative, 1) for each in words for alternative in alternatives]
    return words


def _finished(word: str) -> str:
    text = word.translate(_UNMARK)
    return Unknown(text) if _UNKNOWN in word else Pattern(text) if _GLOB.search(word) else text
