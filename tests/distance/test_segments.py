import pytest

from mileage.distance.segments import Segments
from mileage.rules import SegmentRules
from tests.drives import point


def fold(*points):
    segments = Segments()
    segments.add(points, SegmentRules())
    return segments


def test_a_segment_adds_its_length_and_its_mean_speed():
    day = fold(point(0, 0, 50), point(60, 1, 70))
    assert (day.gps_um / 1e9, day.speed_integral_um / 1e9) == pytest.approx((1, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("seconds", "km", "counted", "gaps", "jumps"),
    [
        (300, 1, 1, 0, 0),
        (301, 1, 0, 1, 0),
        (60, 3.33, 3.33, 0, 0),
        (60, 3.34, 0, 0, 1),
        (10, 0.301, 0, 0, 1),
        (11, 0.301, 0.301, 0, 0),
    ],
)
def test_gaps_and_jumps_begin_just_past_their_limits(seconds, km, counted, gaps, jumps):
    day = fold(point(0, 0), point(seconds, km))
    assert (day.gps_um / 1e9, day.long_gaps, day.bad_jumps) == (pytest.approx(counted, abs=1e-4), gaps, jumps)


def test_a_late_point_is_only_counted_and_one_without_a_position_is_passed_over():
    day = fold(point(60, 1), point(0, 0), point(60, 2), point(90, None, odometer=5))
    assert (day.accepted, day.out_of_order, day.gps_um, day.odometer_m) == (1, 2, 0, None)


def test_every_odometer_reading_is_the_base_for_the_next():
    day = fold(*(point(60 * minute, 0, odometer=km) for minute, km in enumerate([100, 101, 0, 50, 52, 900, 901])))
    assert (day.odometer_m, day.odometer_anomalies) == (4000, 2)


def test_quality_needs_a_vin_two_points_and_at_most_ten_gaps():
    def is_good(points, has_vin=True):
        return fold(*(point(400 * number, 0) for number in range(points))).is_good(has_vin, SegmentRules())

    assert [is_good(1), is_good(2), is_good(2, False), is_good(11), is_good(12)] == [False, True, False, True, False]
