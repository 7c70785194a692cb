import pytest

from mileage.core.geo import chord_m
from mileage.distance import slow_ways
from mileage.distance.gps_state import GpsState, Slow
from mileage.distance.steps import Speeds
from tests.distance.measure import RULES, metres
from tests.drives import point

HOME = point(0, 0)


def along(*places_m, every_s=10):
    """What is kept of a way from home by these places."""
    slow = Slow(HOME)
    last = HOME
    for index, place_m in enumerate(places_m, 1):
        fix = point(index * every_s, place_m / 1000)
        slow_ways.follow(slow, last, fix, chord_m(last, fix), abs(place_m), RULES)
        last = fix
    return slow


def test_every_step_adds_to_the_path_and_one_faster_than_a_walk_is_brisk():
    slow = along(11, 24, 4)
    assert (slow.path_mm, slow.brisk_mm) == (metres(11 + 13 + 20), metres(13 + 20))


def test_the_furthest_fix_within_the_parked_radius_is_kept():
    slow = along(40, 99, 60, 101)
    assert (slow.far, slow.far_m) == (point(20, 0.099), 99)


@pytest.mark.parametrize(
    ("places_m", "waypoint_m"),
    [
        ((24,), None),
        ((26,), 26),
        ((20, 30), None),  # no faster than a walk
        ((30, 54), 30),
        ((30, 56), 56),
        ((30, 50, 60), 30),
        ((30, 18), 30),
        ((30, 17), None),  # it came back by over half the noise
    ],
)
def test_a_brisk_fix_that_is_over_25_metres_further_on_marks_the_way(places_m, waypoint_m):
    slow = along(*places_m)
    assert (slow.waypoint and slow.waypoint_mm) == (waypoint_m and metres(waypoint_m))


@pytest.mark.parametrize(("back_m", "has_turned"), [(39, False), (41, True)])
def test_fixes_have_turned_back_once_they_span_the_parked_radius(back_m, has_turned):
    assert slow_ways.has_turned_back(along(60), point(60, -back_m / 1000), RULES) == has_turned


@pytest.mark.parametrize(
    ("away_m", "by_speed_m", "path_m", "crawled_m"),
    [
        (120, 130, 130, 130),
        (120, 91, 130, 120),
        (120, 89, 130, 0),  # the speeds give under three quarters of the line
        (120, 159, 120, 159),
        (120, 161, 120, 0),  # the path gives under three quarters of the speeds
        (120, 349, 400, 349),
        (120, 351, 400, 0),
        (99, 130, 130, 0),  # it has neither left the parked radius nor spanned it
        (-41, 161, 161, 161),
    ],
)
def test_a_way_was_crawled_if_its_speeds_and_its_fixes_agree(away_m, by_speed_m, path_m, crawled_m):
    slow = Slow(HOME, by_speed_mm=(by_speed_m - 10) * 1000, path_mm=path_m * 1000, far=point(30, 0.06))
    gps = GpsState(trusted=HOME, slow=slow)
    found_m = slow_ways.crawled_m(gps, point(60, 0), point(78, away_m / 1000), Speeds(2, 2), RULES)  # 10 m more
    assert found_m == pytest.approx(crawled_m, abs=0.05)


@pytest.mark.parametrize(("speed", "held_mm", "before_m"), [(1.9, 0, 120), (2, 1, 120), (24, 0, 0)])
def test_no_way_is_crawled_without_a_speed_now_and_before_or_while_a_move_is_held(speed, held_mm, before_m):
    gps = GpsState(trusted=HOME, held_mm=held_mm, slow=Slow(HOME, by_speed_mm=before_m * 1000, path_mm=130_000))
    assert slow_ways.crawled_m(gps, point(60, 0), point(78, 0.12), Speeds(speed, speed), RULES) == 0


@pytest.mark.parametrize(
    ("state", "stood_s", "beyond_m", "lead_m"),
    [
        ({"held_mm": 200_000}, 36, 10, 200),
        ({}, 36, 76, 76),  # 7.5 km/h for 36 s is 75 m
        ({}, 36, 74, 0),
        ({"slow": Slow(HOME, 0, 30_000)}, 36, 74, 30),
        ({"slow": Slow(HOME, 0, 30_000)}, 36, 20, 20),
        ({"slow": Slow(HOME, 0, 30_000)}, 36, -5, 0),
        ({"slow": Slow(HOME, brisk_mm=140_000)}, 36, 74, 40),  # the new step is 100 m of that
        ({"slow": Slow(HOME, waypoint=point(9, 0.03), waypoint_mm=50_000)}, 180, 74, 50 + 44),
        ({"slow": Slow(HOME, waypoint=point(9, 0.03), waypoint_mm=50_000)}, 181, 74, 0),
    ],
)
def test_on_driving_off_the_way_so_far_counts_if_its_pace_its_speeds_or_its_waypoints_vouch_for_it(
    state, stood_s, beyond_m, lead_m
):
    last = point(stood_s, beyond_m / 1000)
    fix = point(stood_s + 10, beyond_m / 1000 + 0.1)
    assert slow_ways.lead_m(GpsState(trusted=HOME, **state), HOME, last, fix, 100) == pytest.approx(lead_m, abs=0.05)
