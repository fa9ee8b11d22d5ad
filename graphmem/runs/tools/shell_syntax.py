"""The syntax tree of a shell line, from tree-sitter's grammar of Bash.

The text is first put into a form that the grammar reads rightly and in linear time. As it stands, the grammar allows
one here-document to a line, ends it at any line that begins like its marker, takes quadratic time over its body, joins
the line after `a | b | c` to `c`, knows no `!` before a loop or a group, and takes `((a); b)` for arithmetic.
"""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

HEREDOC = "__heredoc__"  # `<<EOF` becomes `< __heredoc__0`
HERESTRING = "__herestring__"  # `<<< word` becomes `< __herestring__word`
NOT = "__not__"  # `! a` becomes `__not__ && a`

_MAX_PIPES = 1_000  # before an error, the grammar takes quadratic time in their number
_CHUNK = 256  # bytes that the parser is given at a time
_MAX_REREADINGS = 16  # of the text by the parser, which some nonsense makes it read again from every character
_BARE = re.compile(
    r"""(?P<space>[ \t\r]+) | (?P<continuation>\\\r?\n) | (?P<newline>\n)
      | (?P<comment>(?<![^\s;&|(])\#[^\n]*)
      | (?P<herestring><<<[ \t]*)
      | (?P<heredoc><<(?P<tabs>-?)[ \t]*(?P<marker>(?:[^\s;&|<>()'"`\\]|\\.|'[^'\n]{0,200}'|"[^"\n]{0,200}"){1,200}))
      | (?P<open>(?:\$\(\(|\(\((?![^)\n]{0,200}["']))(?![^()\n]{0,200}\)[^)])|[$=]?\(|\$\{|")
      | (?P<close>[)}]) | (?P<backtick>`)
      | (?P<operator>&&|\|[|&]?|[;&<>])
      | \$'(?:[^'\\]++|\\.)*+'? | '[^']*+'? | \\. | [^\s;&|<>()'"`\\$=}]++ | .""",
    re.VERBOSE | re.DOTALL,
)
_IN_QUOTES = re.compile(
    r"""(?P<continuation>\\\n) | (?P<open>\$\(\(?|\$\{) | (?P<close>") | (?P<backtick>`) | \\. | [^"`\\$]++ | .""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {'"': '"', "${": "}"}
_HOLD_COMMANDS = {"", "(", "$(", "`"}
_AWAIT_MORE = {"", "{", "if", "then", "elif", "else", "while", "until", "do", "in"}


class Heredoc(NamedTuple):
    text: str
    expands: bool  # its marker was not quoted


class Syntax(NamedTuple):
    root: "Node"
    source: bytes  # has the lines of the text, each in its place
    heredocs: list[Heredoc]
    is_whole: bool  # false if the end was left unread, as too costly


def syntax(text: str) -> Syntax:
    from tree_sitter import Parser

    plain, heredocs, is_whole = _plain(text)
    source = plain.replace("\0", " ").encode(errors="replace")
    chunks_left = _MAX_REREADINGS * (len(source) // _CHUNK + 8)

    def read(offset: int, _: object) -> bytes:
        nonlocal chunks_left
        chunks_left -= 1
        return source[offset : offset + _CHUNK] if chunks_left > 0 else b""

    root = Parser(_bash()).parse(read).root_node
    return Syntax(root, source, heredocs, is_whole and chunks_left > 0)


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _plain(text: str) -> tuple[str, list[Heredoc], bool]:
    """The text without comments, here-documents and backticks, and with `;` wherever a line ends a command."""
    parts: list[str] = []
    heredocs: list[Heredoc] = []
    awaited: list[tuple[str, bool]] = []  # the markers of this line's here-documents, and whether tabs are dropped
    opened, position, pipes, last_word, joined_lines = [""], 0, 0, "", 0
    while pipes <= _MAX_PIPES and (token := (_IN_QUOTES if opened[-1] == '"' else _BARE).match(text, position)):
        kind, part, position = token.lastgroup, token[0], token.end()
        holds_commands = opened[-1] in _HOLD_COMMANDS
        if kind == "continuation":
            part, joined_lines = "", joined_lines + 1
        elif kind == "comment":
            part, position = ("", position) if holds_commands or opened[-1] == "=(" else ("#", token.start() + 1)
        elif kind == "herestring":
            part = f"< {HERESTRING}"
        elif kind == "heredoc" and holds_commands:
            part = f"< {HEREDOC}{len(heredocs) + len(awaited)} "
            awaited.append((token["marker"], bool(token["tabs"])))
        elif kind == "newline" and holds_commands:
            start = position
            for marker, drops_tabs in awaited:
                heredoc, position = _body(text, position, marker, drops_tabs)
                heredocs.append(heredoc)
            skipped_lines = joined_lines + text.count("\n", start, position)
            part, awaited, joined_lines = ("" if last_word in _AWAIT_MORE else ";") + "\n" * (1 + skipped_lines), [], 0
        elif kind == "backtick" and opened[-1] == "`":
            opened.pop()
            part = ")"
        elif kind == "backtick":
            opened.append(part)
            part = "$("
        elif kind == "open":
            opened += [part, part] if part.endswith("((") else [part]
        elif kind == "close" and opened[-1] not in ("", "`") and part == _CLOSERS.get(opened[-1], ")"):
            kind = "operator" if opened.pop() == "(" else kind
        elif part == "!" and last_word in _AWAIT_MORE and holds_commands and text[position : position + 1] == " ":
            kind, part = "operator", f"{NOT} &&"
        elif part == ")":  # ends a pattern of `case`
            kind = "operator"
        if kind == "operator" and part in ("|", "|&"):
            pipes += 1
        if kind not in ("space", "comment", "continuation"):
            last_word = "" if kind in ("operator", "newline") or part in ("(", "$(") else part
        parts.append(f"{part} " if kind == "open" and part in ("(", "$(") and text.startswith("(", position) else part)
    return "".join(parts), heredocs + [Heredoc("", False)] * len(awaited), position >= len(text)


def _body(text: str, position: int, marker: str, drops_tabs: bool) -> tuple[Heredoc, int]:
    """A here-document, and where the text goes on. Without its marker, it ends with the text."""
    lines, end = [], re.sub(r"""["'\\]""", "", marker)
    while position < len(text):
        stop = text.find("\n", position) + 1 or len(text)
        line, position = text[position:stop].lstrip("\t" if drops_tabs else ""), stop
        if line.rstrip("\r\n") == end:
            break
        lines.append(line)
    return Heredoc("".join(lines), end == marker), position
