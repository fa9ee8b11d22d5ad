"""The simple commands that a shell line is made of, and what their words say of what runs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from graphmem.runs.tools.shell_words import Pattern, Unknown

SHELLS = frozenset({"bash", "sh", "zsh", "dash", "ksh"})

# Programs that run the rest of their line, each with its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -C -D",
    "env": "-u",
    "timeout": "-s -k",
    "nice": "-n",
    "xargs": "-I -n -P -d -L -a -s -E",
    **dict.fromkeys(("time", "nohup", "exec", "command", "builtin", "stdbuf", "setsid"), ""),
}


@dataclass(eq=False)
class Label:
    """Where a line goes on: at the command of this index, or at one of the two ends."""

    index: int = -1


@dataclass(eq=False)
class Command:
    """One with no words stands for a bare redirection, or for a choice that the text does not settle."""

    words: list[str] = field(default_factory=list)  # unquoted, from the program's name on; some `Unknown` or `Pattern`
    outputs: dict[str, bool] = field(default_factory=dict)  # the files of > and >>, and whether each is appended to
    stdout: str | None = None  # the one of them that gets what it prints
    inputs: list[str] = field(default_factory=list)
    heredoc: str | None = None
    piped_from: "Command | None" = None
    after_cd: "Command | None" = None  # the last that changed its folder
    shows_output: bool = True
    shows_errors: bool = True
    in_background: bool = False
    is_garbled: bool = False  # its line breaks the grammar
    last_line: int = 1  # of all that the shell reads before it runs this
    on_success: Label = field(default_factory=Label)
    on_failure: Label = field(default_factory=Label)

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @property
    def launched(self) -> list[str]:
        """Its words, without a launcher such as `npx`, `uv run` or `python -m`."""
        if self.program in ("npx", "uvx"):
            return self.words[1:]
        return self.words[2:] if self.words[1:2] in (["-m"], ["run"], ["exec"]) else self.words

    def option(self, *flags: str) -> str | None:
        return next((value for flag, value in zip(self.words, self.words[1:], strict=False) if flag in flags), None)


class Script(NamedTuple):
    """Labels only point forward."""

    commands: list[Command]
    is_whole: bool  # false if a part was left unread, as too large or too deep
    last_cd: Command | None  # of those that are in no subshell

    def end(self, failed: bool) -> int:
        """The index at which the line ends. Its two ends follow its commands."""
        return len(self.commands) + 1 if failed else len(self.commands)


def unwrapped(words: list[str]) -> list[str]:
    """Without `sudo`, `timeout 5` and their like. What `xargs` adds is an unknown word."""
    start, added, placeholder = 0, list[str](), None
    while start < len(words) - 1 and (wrapper := words[start].rpartition("/")[2]) in _WRAPPERS:
        if wrapper == "command" and words[start + 1] in ("-v", "-V"):
            break
        start += 1
        while start < len(words) and re.match(r"-|\w+=|[\d.]+[smhd]?$", word := words[start]):
            takes_value = word in _WRAPPERS[wrapper].split()
            if wrapper == "xargs" and word.startswith("-I"):
                placeholder = word[2:] or "".join(words[start + 1 : start + 2])
            start += 2 if takes_value else 1
        added = [Unknown("{}")] if wrapper == "xargs" else added
    if placeholder:
        return [Unknown(word.replace(placeholder, "{}")) if placeholder in word else word for word in words[start:]]
    return [*words[start:], *added] if start < len(words) else words


def inner_script(command: Command) -> str | None:
    """What `bash -c` or `bash <<EOF` is given to run."""
    flag = next((word for word in command.words[1:] if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
    script = command.option(flag) if flag else None if command.operands else command.heredoc
    return None if isinstance(script, Pattern) else script


def with_options(options: frozenset[str], words: Iterable[str]) -> frozenset[str]:
    """Those of `set` that decide what runs: "e" and "pipefail"."""
    sign = ""
    for word in words:
        is_flags = re.fullmatch(r"[-+][a-zA-Z]+", word)
        sign = word[0] if is_flags else sign
        named = {"e"} if word == "errexit" or (is_flags and "e" in word) else {word} & {"pipefail"}
        options = options | named if sign == "-" else options - named
    return options
