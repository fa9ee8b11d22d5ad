"""An id or a path that nothing had supplied: made up, guessed, or a slip away from one that the run knew."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from string import ascii_letters

from graphmem.runs.story import Found, Story
from graphmem.runs.tools.ids import is_id_field, words
from graphmem.runs.values import fields
from graphmem.values.records import Step

_TOKEN = re.compile(r"\w(?:[\w@.+-]{0,78}\w)?")
_ABSENT = re.compile(
    r"""not\ (?:be\ )?found|no\ such|(?:not|n't)\ (?:exist|find|match|open|access|stat)|unknown|invalid|unrecogni[sz]ed
      | not\ a\ valid|no\ (?:\w+\ ){1,3}(?:found|named|with)|\b404\b""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMING_FIELDS = {"code", "ref", "reference", "number", "key", "sku", "email", "username", "handle", "slug"}
_MAKING = {"create", "add", "register", "new", "insert", "put", "set", "write", "save", "rename"}
_MIN_SLIP_LENGTH = 5  # shorter ids are all a slip away from each other
_MAX_COMPARED = 2_000  # the latest known tokens of each length
_MAX_SOUGHT = 20  # tokens of one call
_MAX_READ = 200_000  # characters of one text


class _Known:
    """The tokens that the run has come across, each with where it first did."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._by_length = defaultdict[int, list[str]](list)
        self._sources: dict[str, str] = {}

    def add(self, text: str, source: str | None) -> None:
        """With no source, it is the agent's own text: nothing is a slip from that."""
        for _, part in fields(text):
            for token in _TOKEN.findall(part[:_MAX_READ]):
                if token.lower() not in self._seen and source:
                    self._by_length[len(token)].append(token)
                    self._sources[token] = source
                self._seen.add(token.lower())

    def has_number_of(self, id: str) -> bool:
        """Users leave out an id's prefix."""
        number = id.lstrip(ascii_letters + "#_-")
        return number != id and len(number) >= _MIN_SLIP_LENGTH and number in self._seen

    def slip(self, token: str) -> str | None:
        """Says what a new token differs from by one character that is wrong, missing, extra or swapped."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        if len(token) < _MIN_SLIP_LENGTH or token.lower() in self._seen or self.has_number_of(token):
            return None
        for length in (len(token), len(token) + 1, len(token) - 1):
            among = self._by_length[length][-_MAX_COMPARED:]
            if near := process.extractOne(token, among, scorer=OSA.distance, score_cutoff=1):
                return f"{token}, which is one slip from {near[0]} in {self._sources[near[0]]}"
        return None


def find(story: Story) -> Found:
    known, reported = _Known(), set[str]()
    known.add(story.task, "the task")
    for step in story.steps:
        known.add(story.messages.get(step.number, ""), "a message")
        if step.number in story.effects:
            slips = {token: slip for token in _identifiers(story, step) if (slip := known.slip(token))}
            others = [value for value in _made_up(story, step) if not any(token in value for token in slips)]
            others = [value for value in others if not known.has_number_of(value)]
            if new := [what for what in (*slips.values(), *others) if what not in reported]:
                failed = ", and the call failed" if step.status == "error" else ""
                yield [step.number], f"nothing had supplied {', '.join(new[:3])}{failed}"
                reported.update(new)
        known.add(step.input, None)
        known.add(step.result or "", f"step {step.number}")


def _identifiers(story: Story, step: Step) -> list[str]:
    """The tokens by which a call names something that should exist already."""
    found, missing = [], _missing(step)
    makes = not _MAKING.isdisjoint(words(step.tool))
    is_service = not (story.effects[step.number].is_shell or story.effects[step.number].runs)
    for name, text in fields(step.input):
        names = is_service and (is_id_field(name) or not _NAMING_FIELDS.isdisjoint(words(name)[-1:]))
        is_new = makes and (len(words(name)) == 1 or words(name)[:1] == words(step.tool)[-1:])
        tokens = _TOKEN.findall(text[:2000])
        if names and len(tokens) == 1 and (missing or not is_new):
            found += tokens
        elif missing and "\n" not in text.strip():
            found += sorted(set(tokens).intersection(_TOKEN.findall(missing)))
    return found[:_MAX_SOUGHT]


def _made_up(story: Story, step: Step) -> Iterator[str]:
    """A path counts only if it turned out not to exist. A service may accept any id."""
    effects = story.effects[step.number]
    for value in step.unsourced:
        if not (effects.is_shell or effects.reads or effects.runs):
            yield value
        elif (missing := _missing(step)) and not value.startswith(("/usr/", "/bin/")):
            if posixpath.basename(value) in missing or (not effects.is_shell and not effects.runs):
                yield value


def _missing(step: Step) -> str:
    """The lines of a failure which say that something does not exist."""
    lines = (step.result or "")[-20_000:].splitlines() if step.status == "error" else []
    return "\n".join(line for line in lines if _ABSENT.search(line[:1000]))
