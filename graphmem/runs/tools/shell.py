"""A shell command line as simple commands. It only reads text: nothing is expanded or run."""

import re
from collections import deque
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<space>(?:[ \t\r]|\\\n)+|(?<![^\s;])\#[^\n]*)
      | (?P<heredoc><<-?[ \t]*['"\\]?(?P<marker>\w+)['"]?)
      | (?P<duplicate>\d?>&[\d-])
      | (?P<redirect>(?:\d|&)?>>?\|?|<{1,3})
      | (?P<separator>&&|\|\|?|[;&\n()])
      | (?P<word>(?:[^\s'"\\;&|<>()]++|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?|\\.?)++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'?|"((?:[^"\\]|\\.)*+)"?|\\(.)""", re.DOTALL)
_PREFIXES = {"sudo", "time", "env", "nohup", "exec", "timeout", "xargs", "then", "do", "else", "if", "!", "{", "}"}


@dataclass
class Command:
    words: list[str] = field(default_factory=list)  # unquoted, from the program's name on
    outputs: list[str] = field(default_factory=list)  # the files of > and >>
    appends: bool = False
    inputs: list[str] = field(default_factory=list)
    heredoc: str = ""

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    def option(self, *flags: str) -> str | None:
        return next((value for flag, value in zip(self.words, self.words[1:], strict=False) if flag in flags), None)


def parse(text: str) -> list[Command]:
    found, position, redirect = [Command()], 0, ""
    awaiting = deque[tuple[Command, str]]()
    while match := _TOKEN.search(text, position):
        position, command = match.end(), found[-1]
        if match["marker"]:
            awaiting.append((command, match["marker"]))
        elif match["redirect"]:
            redirect = match[0]
        elif match["separator"]:
            found.append(Command())
            while awaiting and match[0] == "\n":
                owner, marker = awaiting.popleft()
                end = re.compile(rf"^[ \t]*{marker}[ \t\r]*$", re.MULTILINE).search(text, position)
                owner.heredoc, position = text[position : end.start() if end else None], end.end() if end else len(text)
        elif match["word"]:
            word = _QUOTED.sub(lambda part: part[1] or (part[2] or "").replace('\\"', '"') or part[3] or "", match[0])
            if ">" in redirect:
                command.outputs += [] if word.startswith("/dev/") else [word]
                command.appends = ">>" in redirect
            elif redirect:
                command.inputs.append(word)
            elif command.words or not (word in _PREFIXES or re.match(r"\w+=|\d+[smh]?$", word)):
                command.words.append(word)
            redirect = ""
    return [command for command in found if command.words or command.outputs]
