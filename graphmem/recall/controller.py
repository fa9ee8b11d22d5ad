"""From the feedback on one thing to its value and its state. benchmarks/lifecycle.py chose the constants."""

from collections.abc import Sequence
from typing import Literal

State = Literal["promoted", "retained", "consolidated", "dormant", "invalid"]

# What its score is multiplied by, for the order in which things are offered.
WEIGHTS: dict[str, float] = {"promoted": 1.25, "retained": 1, "consolidated": 0.25, "dormant": 0.25, "invalid": 0.1}

_ACTIONS = dict(zip(WEIGHTS, ("promote", "retain", "consolidate", "sleep", "invalidate"), strict=True))
_PRIOR, _PRIOR_WEIGHT = 0.5, 2  # what is expected of a thing that has had no feedback, and as how many uses that counts
_MEMORY = 0.7  # what a use counts for, beside the next one
_PROMOTE_FROM, _SLEEP_UNDER = 0.55, 0.35
_MAX_FAILURES = 8  # in a row


def value(outcomes: Sequence[bool], memory: float = _MEMORY) -> float:
    """The chance that it helps next time. The outcomes are oldest first."""
    helped = tries = 0.0
    for outcome in outcomes:
        helped, tries = helped * memory + outcome, tries * memory + 1
    return (helped + _PRIOR * _PRIOR_WEIGHT) / (tries + _PRIOR_WEIGHT)


def state(outcomes: Sequence[bool], worth: float, promote: float = _PROMOTE_FROM, sleep: float = _SLEEP_UNDER) -> State:
    if len(outcomes) >= _MAX_FAILURES and not any(outcomes[-_MAX_FAILURES:]):
        return "invalid"
    return "promoted" if worth >= promote else "dormant" if worth < sleep else "retained"


def leans_towards(outcomes: Sequence[bool], weight: float) -> bool:
    """Whether these outcomes by themselves would move a thing the way that this weight does."""
    return (value(outcomes) - _PRIOR) * (weight - 1) > 0


def action(before: str | None, after: State) -> str:
    if before in ("dormant", "invalid") and after in ("retained", "promoted"):
        return "wake"
    return "retain" if before == after else _ACTIONS[after]
