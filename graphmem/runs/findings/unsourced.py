"""An id or a path that nothing had supplied: made up, guessed, or a slip away from one that the run knew."""

import posixpath
import re
from collections.abc import Iterator

from graphmem.runs.slips import Slips
from graphmem.runs.story import Found, Story
from graphmem.values.steps import Step

_ABSENT = re.compile(
    r"""not\ (?:be\ )?found|no\ such|(?:not|n't)\ (?:exist|find|match|open|access|stat)|unknown|invalid|unrecogni[sz]ed
      | not\ a\ valid|no\ (?:\w+\ ){1,3}(?:found|named|with)|\b404\b""",
    re.VERBOSE | re.IGNORECASE,
)


def find(story: Story) -> Found:
    known, reported = Slips(), set[str]()
    known.see(story.task, "the task")
    for step in story.steps:
        known.see(story.messages.get(step.number, ""), "a message")
        if step.number in story.effects:
            slips = known.in_call(story.called[step.number], step.input, _missing(step))
            said = [f"{slip.typed}, which is one slip from {slip.known} in {slip.source}" for slip in slips]
            others = [value for value in _made_up(story, step) if not any(slip.typed in value for slip in slips)]
            said += [value for value in others if not known.has_number_of(value)]
            if new := [what for what in said if what not in reported]:
                failed = ", and the call failed" if story.has_failed(step) else ""
                yield [step.number], f"nothing had supplied {', '.join(new[:3])}{failed}"
                reported.update(new)
        known.see(step.input, None)
        known.see(step.result or "", f"step {step.number}")


def _made_up(story: Story, step: Step) -> Iterator[str]:
    """A path counts only if it turned out not to exist. A service may accept any id, and a maker may choose one."""
    effects, call = story.effects[step.number], story.called[step.number]
    is_new = call.verb in ("create", "make", "register", "provision") and story.has_worked(step)
    chosen = {thing.id for thing in call.things if is_new and call.is_named_for(thing.kind.split("_"))}
    for value in (value for value in step.unsourced if value not in chosen):
        if not (effects.is_shell or effects.reads or effects.runs):
            yield value
        elif (missing := _missing(step)) and not value.startswith(("/usr/", "/bin/")):
            if posixpath.basename(value) in missing or (not effects.is_shell and not effects.runs):
                yield value


def _missing(step: Step) -> str:
    """The lines of a failure which say that something does not exist."""
    lines = (step.result or "")[-20_000:].splitlines() if step.status == "error" else []
    return "\n".join(line for line in lines if _ABSENT.search(line[:1000]))
