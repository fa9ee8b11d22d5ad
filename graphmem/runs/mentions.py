"""The figures and names that a run's messages state, and the step at which each one entered the run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from graphmem.runs.story import Story
from graphmem.runs.tools.ids import words
from graphmem.runs.values import fields
from graphmem.values.steps import REPLY, Step

_ATOM = re.compile(r"\d{1,3}(?:,\d{3}){1,6}(?:\.\d{1,20})?(?!\d)|\d+(?:\.\d+)?|[^\W\d_]+")
_FIGURE = re.compile(r"(?<![\w.#/=-])(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,20})(?:\.\d{1,20})?(?![\w/]|[.,]\d)")
_NAME = re.compile(r"(?<![\w/.@-])[A-Z][^\W\d_]{2,30}(?:[ -][A-Z][^\W\d_]{1,30}){0,4}(?![\w@])")
_QUOTED = re.compile(r'["“]([^\W_][^"“”\n]{0,60})["”]')
_LAYOUT = re.compile(  # addresses, the keys of JSON, headings, and the numbers of lists and steps
    r"""https?://\S+ | "[\w:-]{1,60}": | ^\#.* | ^[ \t*-]{0,12}\d{1,2}[.)] | (?i:\bsteps?\ \d{1,2}\b)""",
    re.VERBOSE | re.MULTILINE,
)
_TECHNICAL = re.compile(r"[A-Z]{2}|Error|Exception")  # an abbreviation, or the name of a fault
_MAX_READ = 20_000  # characters of one message


class Origin(NamedTuple):
    step: int  # 0 for the task and the user's words
    is_shown: bool  # by the step's result; or else the agent came up with it


class Mentions:
    def __init__(self, story: Story) -> None:
        self._first: dict[str, Origin] = {}
        self._ordinary: set[str] = set()  # the words that the run also writes in lower case
        self._index(story.task, Origin(0, True))
        for agent in {step.agent for step in story.steps if step.agent}:
            self._index(" ".join([agent, *words(agent)]), Origin(0, True))
        for step in story.steps:
            self._index(story.messages.get(step.number, ""), Origin(0, True))
            self._index(step.input, Origin(step.number, False))
            self._index(step.result or "", Origin(0 if step.tool == REPLY else step.number, True))
        self.stated = {step.number: list(self._stated(step)) for step in story.steps if step.tool == REPLY}
        self.repeats = defaultdict[str, list[int]](list)  # the messages that state each value
        for number, values in self.stated.items():
            for value in values:
                self.repeats[value].append(number)

    def origin(self, value: str) -> Origin:
        """A name has entered once its last word has."""
        return max((self._first.get(atom, Origin(0, True)) for atom in atoms(value)), default=Origin(0, True))

    def _index(self, text: str, origin: Origin) -> None:
        for _, part in fields(text):
            for atom in set(_ATOM.findall(part)):
                self._first.setdefault(_plain(atom), origin)
                if "." in atom and len(atom) < 30:  # it may be quoted with fewer decimals
                    for places in range(min(4, len(atom.partition(".")[2]))):
                        self._first.setdefault(_plain(f"{float(_plain(atom)):.{places}f}"), origin)
                elif atom.islower():
                    self._ordinary.add(atom)

    def _stated(self, step: Step) -> Iterator[str]:
        text = _LAYOUT.sub(" ", "\n".join(part for _, part in fields(prose(step.input))))
        found = figures(text)
        for name in _NAME.finditer(text):
            rare = [word for word in atoms(name[0]) if word not in self._ordinary]
            opens = text[max(0, name.start() - 12) : name.start()].rstrip(' \t*#>"-')[-1:] in ".!?:\n"  # a sentence
            is_label = text[name.end() : name.end() + 3].lstrip("*").startswith(":")
            if rare and not _TECHNICAL.search(name[0]) and not is_label and (not opens or len(rare) > 1):
                found.append(name[0])
        found += [each.strip(".,") for each in _QUOTED.findall(text) if each.count(" ") < 3 and not each.isupper()]
        yield from dict.fromkeys(found)


def prose(message: str) -> str:
    """A message without its blocks of code."""
    return "\n".join(message[:_MAX_READ].split("```")[::2])


def code(message: str) -> str:
    return "\n".join(message[:_MAX_READ].split("```")[1::2])


def figures(text: str) -> list[str]:
    """Its numbers of more than one digit."""
    return [figure for figure in dict.fromkeys(_FIGURE.findall(text)) if len(figure) > 1]


def atoms(text: str) -> list[str]:
    """Its words and numbers, each in one spelling."""
    return [_plain(atom) for atom in _ATOM.findall(text)]


def _plain(atom: str) -> str:
    if not atom[0].isdigit():
        return atom.lower()
    return atom.replace(",", "").rstrip("0").rstrip(".") if "." in atom else atom.replace(",", "")
