import pytest

from mileage.distance.shares import shared


@pytest.mark.parametrize(
    ("amount", "weights", "parts"),
    [(10, [1, 1, 1], [3, 3, 4]), (12, [1, 0, 3], [3, 0, 9]), (7, [5], [7]), (-10, [1, 4], [-2, -8])],
)
def test_the_parts_follow_the_weights_and_add_up(amount, weights, parts):
    assert shared(amount, weights) == parts


def test_with_no_weight_the_last_takes_all():
    assert shared(10, [0, 0, 0]) == [0, 0, 10]
