"""What to expect of a pattern on tasks that it was not mined from. Pure functions.

A skill is picked for its rate, and among many patterns some have a high one by luck. So each rate is drawn towards
that of all the patterns, the more so the less they truly differ: a beta prior, fitted to their tallies.
"""

import math
from collections.abc import Sequence

from graphmem.experience.tally import Tally

_STRENGTHS = (2, 4, 8, 16, 32, 64, 128)  # of the prior, in uses
_MOST_CERTAIN = 10  # the uses that the runs count for, beside feedback


def expected(mined: Tally, since: Tally, every: Sequence[Tally]) -> float:
    """`since` is the feedback, which had no part in picking it."""
    mean = (sum(each.successes for each in every) + 1) / (sum(each.tries for each in every) + 2)
    logs = [sum(_log_likelihood(each, mean * n, (1 - mean) * n) for each in every) for n in _STRENGTHS]
    weights = [math.exp(log - max(logs)) for log in logs]
    rates = ((mined.successes + n * mean) / (mined.tries + n) for n in _STRENGTHS)
    before = sum(weight * rate for weight, rate in zip(weights, rates, strict=True)) / sum(weights)
    certainty = min(mined.tries + 2, _MOST_CERTAIN)
    return (before * certainty + since.successes) / (certainty + since.tries)


def _log_likelihood(tally: Tally, a: float, b: float) -> float:
    return _log_beta(a + tally.successes, b + tally.tries - tally.successes) - _log_beta(a, b)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
