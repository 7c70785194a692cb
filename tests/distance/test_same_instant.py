import pytest
from msgspec.structs import replace

from mileage.distance import same_instant
from mileage.distance.gps_state import GpsState
from tests.distance.measure import RULES, estimate, fixes
from tests.distance.trips import shifted
from tests.drives import NOON, point


def ordered(points, last_s=0):
    """After a fix at noon."""
    return same_instant.ordered(points, GpsState(last=point(0, 0)), NOON + last_s * 1000, RULES)


@pytest.mark.parametrize(("start", "end"), [(0, 1), (1, 3), (3, 5)])
def test_an_instant_ends_after_the_last_point_with_its_time(start, end):
    assert same_instant.end_of(fixes((0, 0), (1, 0), (1, 1), (2, 0), (2, 1)), start) == end


def test_the_fixes_of_a_whole_minute_follow_nearest_first_and_share_the_minute_before():
    assert ordered(fixes((60, -0.9), (60, -0.3), (60, -0.6))) == fixes((20, -0.3), (40, -0.6), (60, -0.9))


def test_an_odometer_knows_the_order_best():
    points = [point(60, 0.3, odometer=1000.9), point(60, 0.6, odometer=1000.6)]
    assert ordered(points) == [point(30, 0.6, odometer=1000.6), point(60, 0.3, odometer=1000.9)]


@pytest.mark.parametrize(
    ("points", "last_s"),
    [
        (fixes((61, 0.6), (61, 0.3)), 0),
        (fixes((60, 0.6), (60, 0.3)), 1),
        (fixes((60, 0.6), (60, None)), 0),
        (fixes(*[(60, index / 1000) for index in range(121)]), 0),
    ],
)
def test_other_points_of_one_instant_stay_as_they_are(points, last_s):
    assert ordered(points, last_s) == points


@pytest.mark.parametrize(("far_km", "first_s"), [(3.27, 30), (3.28, 60)])
def test_fixes_share_a_minute_only_if_130_kmh_reaches_them_with_a_step_to_spare(far_km, first_s):
    assert ordered(fixes((60, 1), (60, far_km)))[0] == point(first_s, 1)  # 3,250 m in 90 s, and 25 m of noise


@pytest.mark.parametrize("stale", ["lat_e7", "lon_e7"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_fix_with_one_coordinate_of_the_last_and_one_of_its_twin_loses_its_position(stale, order):
    whole = shifted(point(60, 0.3, 36), east_km=0.4)
    half = replace(whole, **{stale: getattr(point(0, 0), stale)})
    assert ordered([whole, half][::order]) == [whole, point(60, None)]


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("first_minute_km", [(0, 0.3, 0.6), (0.3, 0, 0.6)])
def test_the_first_minute_counts_in_the_direction_that_leads_to_the_second(first_minute_km, way):
    first = [(0, way * place) for place in first_minute_km]
    second = [(60, way * place) for place in (0.9, 1.2, 1.5)]
    assert estimate(fixes(*first, *second)).distance_m == 1500


@pytest.mark.parametrize(
    ("seconds", "apart_km", "is_a_drive"),
    [(0, 0.101, True), (0, 0.099, False), (0, 2.19, True), (0, 2.2, False), (1, 0.5, False)],
)
def test_the_first_fixes_are_a_minutes_drive_if_they_leave_the_parked_radius_at_up_to_130_kmh(
    seconds, apart_km, is_a_drive
):
    gps = GpsState()
    same_instant.ordered(fixes((seconds, 0), (seconds, apart_km)), gps, 0, RULES)
    assert (gps.first_minute is not None) == is_a_drive


def test_two_first_fixes_that_no_second_minute_follows_are_no_drive():
    assert estimate(fixes((0, 0), (0, 0.5), (120, 0.5), (120, 0.501))).distance_m == 0
