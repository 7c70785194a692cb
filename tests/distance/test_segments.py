import pytest

from mileage.core.rules import SegmentRules
from mileage.distance.segments import Segments
from tests.drives import NOON, point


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
        (10, 0.299, 0.299, 0, 0),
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


@pytest.mark.parametrize(("jumps", "good"), [(10, True), (11, False)])
def test_quality_allows_at_most_ten_jumps(jumps, good):
    assert fold(*(point(10 * step, 50 * step) for step in range(jumps + 1))).is_good(True, SegmentRules()) == good


@pytest.mark.parametrize(("first", "second"), [(50, None), (None, 50)])
def test_the_mean_speed_needs_a_speed_at_both_ends(first, second):
    assert fold(point(0, 0, first), point(60, 1, second)).speed_integral_um == 0


@pytest.mark.parametrize(
    ("rise_km", "counted_m", "anomalies"), [(2, 2000, 0), (2.001, 0, 1), (0, 0, 0), (-0.001, 0, 1)]
)
def test_an_odometer_may_rise_at_200_kmh_plus_a_kilometre_and_never_fall(rise_km, counted_m, anomalies):
    day = fold(point(0, 0, odometer=100), point(18, 0, odometer=100 + rise_km))
    assert (day.odometer_m, day.odometer_anomalies) == (counted_m, anomalies)


def test_the_day_starts_at_its_first_point_with_a_position():
    assert fold(point(0, None), point(10, 0), point(20, 0)).first_ms == NOON + 10_000


@pytest.mark.parametrize(("replayed_s", "km"), [((0, 60), 2), ((0,), 1), ((), 1)])
def test_an_adopted_row_is_measured_on_from_its_last_point_only_if_that_is_replayed(replayed_s, km):
    day = Segments(first_ms=NOON, adopted_until_ms=NOON + 60_000)
    day.add([point(s, s / 60, odometer=100 + s / 60) for s in (*replayed_s, 120, 180)], SegmentRules())
    assert (day.gps_um / 1e9, day.odometer_m) == (pytest.approx(km, abs=1e-4), km * 1000)
    assert (day.first_ms, day.accepted, day.out_of_order) == (NOON, 2, 0)


@pytest.mark.parametrize(("seconds", "length_um"), [(0.003, 0), (0.004, 1)])
def test_the_mean_speed_is_rounded_to_the_nearest_micrometre(seconds, length_um):
    # Half a metre an hour is 0.42 um in 3 ms, and 0.56 um in 4 ms.
    assert fold(point(0, 0, 0), point(seconds, 0, 0.001)).speed_integral_um == length_um
