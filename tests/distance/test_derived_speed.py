import pytest

from mileage.core.rules import SegmentRules
from mileage.distance.derived_speed import Previous, follow
from tests.drives import point


@pytest.mark.parametrize(
    ("fixes", "speeds"),
    [
        ([(0, 0), (60, 1), (120, 1), (150, 2)], [60, 0, 120]),
        ([(0, 0), (120, 2), (60, 1), (120, 2), (180, 3)], [60, None, None, 60]),  # late, and repeated
        ([(0, 0), (60, 50), (120, 1)], [None, 30]),  # a spike costs the next fix nothing
        ([(0, 50), (60, 0), (120, 1), (180, 2)], [None, 60, 60]),  # the first was the wrong one
        ([(0, 0), (60, 50), (30, 0.5), (120, 1)], [None, None, 30]),
        ([(0, 0), (300, 5), (601, 10), (661, 11)], [60, None, 60]),  # a gap
        ([(0, 0), (18, 0.999), (36, 2.001)], [199.8, None]),
    ],
)
def test_a_fix_has_the_speed_from_the_last_one_that_could_be_right(fixes, speeds):
    previous = Previous(point(*fixes[0]))
    found = [follow(previous, point(*each), SegmentRules()) for each in fixes[1:]]
    assert [each and round(each, 1) for each in found] == speeds
