"""Successes out of tries, and how a run of them moves a skill's state. Pure functions."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

State = Literal["active", "dormant", "invalid"]

MIN_SKILL_USES = 3
MIN_SKILL_SUCCESS_RATE = 0.7
STREAK = 3  # failures in a row retire a skill, and so many successes bring it back

_Z = 1.96  # the normal quantile for 95%


class Tally(NamedTuple):
    successes: int = 0
    tries: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Tally":
        listed = list(outcomes)
        return cls(sum(listed), len(listed))

    @property
    def rate(self) -> float | None:
        return self.successes / self.tries if self.tries else None

    @property
    def qualifies(self) -> bool:
        return self.tries >= MIN_SKILL_USES and self.successes / self.tries >= MIN_SKILL_SUCCESS_RATE

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        successes, tries = self
        spread = _Z * math.sqrt(successes * (tries - successes) / max(tries, 1) + _Z**2 / 4)
        low, high = ((successes + _Z**2 / 2 + side * spread) / (tries + _Z**2) for side in (-1, 1))
        return round(max(low, 0), 3), round(min(high, 1), 3)

    def differs_from(self, other: "Tally") -> bool:
        (low, high), (other_low, other_high) = self.interval, other.interval
        return low > other_high or other_low > high

    def __str__(self) -> str:
        return f"{self.successes} of {self.tries}"


class Outcome(NamedTuple):
    place: int  # in the log
    worked: bool
    is_dated: bool  # else it is no part of a streak: the order of a file says nothing


def judge(outcomes: Iterable[Outcome], admitted: int) -> tuple[State, Tally]:
    """The state of a pattern that became a skill at the place `admitted`, and the tries that count for it now.

    One that comes back after a long outage starts its count afresh.
    """
    tally, streak, retired = Tally(), 0, False  # a streak of failures is negative
    for place, worked, is_dated in sorted(outcomes):
        if place > admitted:
            retired |= not tally.qualifies or streak <= -STREAK
        tally = Tally(tally.successes + worked, tally.tries + 1)
        if is_dated:
            streak = max(streak, 0) + 1 if worked else min(streak, 0) - 1
        if retired and streak >= STREAK and is_dated:
            retired, tally = False, tally if tally.qualifies else Tally(STREAK, STREAK)
        elif retired and not is_dated and streak > -STREAK:
            retired = not tally.qualifies
    return "dormant" if retired or not tally.qualifies or streak <= -STREAK else "active", tally
