"""Maximal marginal relevance: an order in which each item is relevant, and unlike those before it."""

from collections.abc import Callable, Sequence


def diversified(
    scores: Sequence[float], similarity: Callable[[int, int], float], diversity: float, count: int
) -> list[int]:
    """The indexes of up to `count` items. `scores` are in descending order, and `similarity` takes two indexes."""
    chosen, nearest = list[int](), dict.fromkeys(range(len(scores)), 0.0)
    while nearest and len(chosen) < count:
        best = max(nearest, key=lambda i: (1 - diversity) * scores[i] / max(scores[0], 1e-12) - diversity * nearest[i])
        chosen.append(best)
        nearest = {i: max(near, similarity(best, i)) for i, near in nearest.items() if i != best}
    return chosen
