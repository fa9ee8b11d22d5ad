import pytest

from graphmem.recall.diversity import diversified


def first_two_alike(one, other):
    return float({one, other} == {0, 1})


@pytest.mark.parametrize(
    ("diversity", "count", "order"), [(0, 3, [0, 1, 2]), (0.5, 9, [0, 2, 1]), (1, 2, [0, 2]), (0.5, 0, [])]
)
def test_a_near_copy_gives_way_as_diversity_grows(diversity, count, order):
    assert diversified([10, 9, 5], first_two_alike, diversity, count) == order
