import pytest

from mileage.distance import standing
from mileage.distance.gps_state import GpsState, Slow
from mileage.distance.steps import Speeds
from tests.distance.measure import RULES
from tests.drives import point

HOME = point(0, 0)


def stays(away_m, speeds=None, since_s=10, **state):
    gps = GpsState(**{"trusted": HOME, **state})
    return standing.stays(gps, point(since_s, 0), point(since_s + 10, away_m / 1000), speeds and Speeds(*speeds), RULES)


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
    standing.stays(gps, HOME, point(18, 0.01), Speeds(2, 4), RULES)
    assert (gps.held_mm, gps.slow.by_speed_mm) == (0, 1000 + 15_000)


@pytest.mark.parametrize(("out_m", "slow"), [(99, Slow(HOME, 99)), (101, Slow(point(10, 0.101)))])
def test_creeping_out_of_the_parked_radius_starts_a_new_one(out_m, slow):
    gps = GpsState(slow=Slow(HOME))
    standing.crept_to(gps, point(10, out_m / 1000), RULES)
    assert gps.slow == slow


@pytest.mark.parametrize(
    ("state", "beyond_m", "lead_m"),
    [
        ({"held_mm": 200_000}, 10, 200),
        ({}, 76, 76),  # 7.5 km/h for 36 s is 75 m
        ({}, 74, 0),
        ({"slow": Slow(HOME, 0, 30_000)}, 74, 30),
        ({"slow": Slow(HOME, 0, 30_000)}, 20, 20),
        ({"slow": Slow(HOME, 0, 30_000)}, -5, 0),
    ],
)
def test_on_driving_off_the_way_so_far_counts_if_its_pace_or_the_speeds_vouch_for_it(state, beyond_m, lead_m):
    assert standing.lead_m(GpsState(**state), HOME, point(36, 0), beyond_m) == lead_m
