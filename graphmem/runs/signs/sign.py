"""One piece of evidence against a step."""

from typing import NamedTuple


class Sign(NamedTuple):
    step: int
    kind: str  # which `runs.suspects` has a weight for
    reason: str  # for people
