"""Ranks the steps of a run by the evidence that each decided a failure. A step with none is no suspect.

`runs.signs` gathers the evidence. A step's weight is the sum over its signs. The second step to show a kind of sign
gets half of that kind's weight and the third a third, since a fault that is in the run already tends to recur.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import fields
from typing import Protocol, runtime_checkable

from graphmem.runs.secrets.masker import Masker
from graphmem.runs.signs import changed, failed, said
from graphmem.runs.signs.sign import Sign
from graphmem.runs.story import Story
from graphmem.values.steps import Step, Suspect

_WEIGHTS = {
    # The run was bound to go wrong from here.
    **dict.fromkeys(["stale_belief", "off_task"], 8.0),
    # The run itself shows that the step was wrong.
    **dict.fromkeys(["unsourced", "miscounts", "led_to_failure"], 4.0),
    "code_failed": 3.0,
    # It failed, or nothing backs it.
    **dict.fromkeys(["failed", "false_success", "wrong_record", "left_open"], 2.0),
    **dict.fromkeys(["brings_in", "concludes", "asserts", "makes_up"], 2.0),
    **dict.fromkeys(["types_data", "claims_a_look"], 1.0),
    # The outcome rests on it.
    **dict.fromkeys(["changes", "untested", "computes", "supplied"], 1.0),
}
_SLIGHT = 0.5  # any other sign, such as a loop, which is more often an effect than a cause


@runtime_checkable
class Judge(Protocol):
    """What `LLMJudge` is to a run. That class is slow to import."""

    def _verdicts(self, story: Story, suspects: list[Suspect], masker: Masker) -> list[Sign]: ...


def rank(story: Story, verdicts: Sequence[Sign] = ()) -> list[Suspect]:
    """The steps that a judge has given `verdicts` on come first, in its order."""
    if not story.steps:
        return []
    found: dict[tuple[int, str], str] = {}
    for sign in (*failed.signs(story), *changed.signs(story), *said.signs(story)):
        found.setdefault((sign.step, sign.kind), sign.reason)
    parts, times = defaultdict[int, list[tuple[float, str]]](list), Counter[str]()
    for (number, kind), reason in sorted(found.items()):
        times[kind] += 1
        parts[number].append((_WEIGHTS.get(kind, _SLIGHT) / times[kind], reason))
    for verdict in reversed(verdicts):
        heaviest = max((sum(weight for weight, _ in each) for each in parts.values()), default=0)
        parts[verdict.step].append((heaviest + 1, verdict.reason))
    weights = {number: sum(weight for weight, _ in each) for number, each in parts.items()}
    total = sum(weights.values())
    return [
        Suspect(
            **{field.name: getattr(story.step(number), field.name) for field in fields(Step)},
            score=round(weights[number] / total, 3),
            reasons=tuple(reason for _, reason in sorted(parts[number], key=lambda part: -part[0])),
        )
        for number in sorted(weights, key=lambda number: (-weights[number], number))
    ]
