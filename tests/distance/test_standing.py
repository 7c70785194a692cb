import pytest

from mileage.distance import standing
from mileage.distance.gps_state import Excursion, GpsState, Masts, Slow, Spot
from mileage.distance.steps import Speeds
from mileage.distance.totals import Anchor, GpsTotals
from tests.distance.measure import RULES
from tests.drives import NOON, point

HOME = point(0, 0)


def stays(away_m, speeds=None, since_s=10, **state):
    gps = GpsState(**{"trusted": HOME, **state})
    fix = point(since_s + 10, away_m / 1000)
    return standing.stays(gps, point(since_s, 0), fix, away_m, speeds and Speeds(*speeds), RULES)


@pytest.mark.parametrize(
    ("speeds", "since_s", "radius_m"),
    [(None, 59, 25), (None, 60, 100), ((0, 1.9), 10, 100), ((0, 2), 10, 25), ((0, 14.9), 10, 25), ((20, 20), 60, 100)],
)
def test_a_vehicle_stays_within_25_metres_or_100_once_it_is_parked(speeds, since_s, radius_m):
    assert stays(radius_m - 1, speeds, since_s)
    assert not stays(radius_m + 1, speeds, since_s)


def test_from_15_kmh_any_move_counts():
    assert not stays(1, (0, 15))


def test_a_speed_of_zero_does_not_park_a_vehicle_that_has_moved_at_zero():
    assert not stays(26, (0, 0), zero_means_unknown=True)


def test_a_vehicle_does_not_stay_where_it_has_jumped_to():
    assert not stays(1, astray=True)


@pytest.mark.parametrize(("speed", "expected"), [(1.9, True), (2, False)])
def test_among_shaky_positions_any_real_speed_is_driving(speed, expected):
    assert stays(1, (0, speed), recent_jumps=3, jumped_ms=HOME.time_ms) == expected


@pytest.mark.parametrize(("furthest_m", "away_m", "expected"), [(41, 60, True), (39, 60, False), (99, 101, False)])
def test_a_slow_move_counts_if_a_third_of_it_leads_further_out(furthest_m, away_m, expected):
    assert stays(away_m, slow=Slow(HOME, furthest_m)) == expected


def test_staying_drops_a_held_move_and_notes_what_the_speeds_said():
    gps = GpsState(trusted=HOME, held_mm=500, slow=Slow(HOME, 0, 1000))
    standing.stays(gps, HOME, point(18, 0.01), 10, Speeds(2, 4), RULES)
    assert (gps.held_mm, gps.slow.by_speed_mm) == (0, 1000 + 15_000)


@pytest.mark.parametrize(("out_m", "slow"), [(99, Slow(HOME, 99)), (101, Slow(point(10, 0.101)))])
def test_creeping_out_of_the_parked_radius_starts_a_new_one(out_m, slow):
    gps = GpsState(slow=Slow(HOME))
    standing.crept_to(gps, point(10, out_m / 1000), RULES)
    assert gps.slow == slow


@pytest.mark.parametrize(("far_m", "back_m", "left_m"), [(60, 41, 0), (60, 39, 60), (51, 50, 0)])
def test_a_way_to_and_fro_across_the_parked_radius_with_no_speeds_does_not_count(far_m, back_m, left_m):
    gps = GpsState(trusted=HOME, slow=Slow(HOME, far=point(30, far_m / 1000), far_m=far_m))
    assert standing.stays(gps, point(60, 0), point(70, -back_m / 1000), back_m, None, RULES)
    assert gps.slow.far_m == left_m


@pytest.mark.parametrize(
    ("seconds", "far_m", "place_m", "is_stray"),
    [(75, 99, 224, True), (76, 99, 224, False), (75, 100, 224, False), (75, 99, 226, False)],
)
def test_a_leap_from_a_parking_place_may_be_a_stray_for_75_seconds_unless_it_leads_on(
    seconds, far_m, place_m, is_stray
):
    gps = GpsState(trusted=HOME, held_mm=200_000, held_since_ms=NOON, slow=Slow(HOME, far_m=far_m))
    assert standing.may_be_a_stray(gps, point(0, 0.2), point(seconds, place_m / 1000)) == is_stray


@pytest.mark.parametrize(
    "away",
    [
        {"trusted": HOME, "held_mm": 500_000, "held_since_ms": NOON},
        {"trusted": point(1, 0.5), "excursion": Excursion(Anchor(HOME), NOON, 0, 500, GpsTotals())},
    ],
)
@pytest.mark.parametrize(
    ("seconds", "place_m", "spots", "is_back"),
    [(75, 24, 2, True), (76, 24, 2, False), (75, 26, 2, False), (75, 24, 3, False)],
)
def test_fixes_that_are_soon_home_from_one_other_spot_were_strays(away, seconds, place_m, spots, is_back):
    gps = GpsState(masts=Masts([Spot(HOME, GpsTotals())] * spots), **away)
    assert standing.is_back_from_a_stray(gps, point(1, 0.5), point(seconds, place_m / 1000)) == is_back
