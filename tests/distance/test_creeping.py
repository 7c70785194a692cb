import pytest

from mileage.distance.gps_state import Masts, Slow
from mileage.distance.parts import Flag
from mileage.distance.steps import Heading
from tests.distance.measure import metres
from tests.distance.one_step import moved
from tests.drives import NOON, point

HOME = point(0, 0)


def test_a_held_move_counts_with_the_next_and_so_do_both_their_bends():
    # East 100, north 400, north 900: only the first turn is one, and adds 0.32 of 200.
    gps = moved(60, 900, trusted=point(-60, -0.4), held_mm=400_000, heading=Heading(0, 100, 100, 60))
    assert gps.seen_mm == metres(400 + 900 + 64)


def test_a_held_move_that_turns_back_adds_that_bend():
    # South 100, then north 900: twice 0.32 of 300.
    assert moved(60, 900, trusted=point(-60, 0.1), held_mm=100_000).seen_mm == metres(100 + 900 + 192)


@pytest.mark.parametrize(("chord_m", "kept"), [(199, False), (201, True)])
def test_a_move_too_short_for_a_hop_forgets_the_masts(chord_m, kept):
    assert (moved(10, chord_m, masts=Masts([])).masts is not None) == kept


def test_a_parked_vehicles_first_move_is_held_back_from_its_time():
    gps = moved(10, 150, 0, 0)
    assert (gps.seen_mm, gps.held_mm, gps.held_since_ms) == (0, metres(150), NOON + 10_000)


def test_a_move_with_no_speeds_has_only_one_witness():
    assert moved(10, 150).unvouched_mm == metres(150)


@pytest.mark.parametrize(
    ("seconds", "north_m", "east_m", "arc_m"),
    [(2, 0, 40, 0.15 * 30), (2, 0, 20, 0.15 * 20), (2, 24, 32, 0.15 * 0.4 * 30), (2, -1, 40, 0), (3, 0, 40, 0)],
)
def test_between_close_fixes_a_turn_of_up_to_a_right_angle_adds_its_arc(seconds, north_m, east_m, arc_m):
    before = Heading(north_m, east_m, 20 if east_m == 20 else 40, 2)
    assert moved(seconds, 30, heading=before).seen_mm == metres(30 + arc_m)


@pytest.mark.parametrize(("seconds", "length_m"), [(2, 70 + 30), (3, 50 + 30)])
@pytest.mark.parametrize("held_mm", [0, 50_000])
def test_between_close_fixes_the_way_leads_by_its_waypoints(held_mm, seconds, length_m):
    trusted = point(-10, -0.05)
    slow = Slow(trusted, waypoint=point(-5, -0.01), waypoint_mm=60_000)
    assert moved(seconds, 30, trusted=trusted, slow=slow, held_mm=held_mm).seen_mm == metres(length_m)


def test_a_crawl_is_as_long_as_its_speeds_say_to_within_a_twentieth():
    gps = moved(36, 40, 4, 4, trusted=point(-70, -0.07), slow=Slow(HOME, by_speed_mm=80_000, path_mm=120_000))
    assert (gps.seen_mm, gps.below_mm, gps.above_mm) == (metres(120), metres(6), metres(6))
    assert gps.slow == Slow(point(36, 0.04, 4), is_crawling=True)


@pytest.mark.parametrize(
    ("chord_m", "was", "now", "speedless_m"),
    [(99, False, False, 0), (99, True, False, 0), (116, False, True, 0), (116, True, True, 116)],
)
def test_a_second_move_far_beyond_its_speeds_counts_as_speedless(chord_m, was, now, speedless_m):
    # The speeds say 40 m now and 20 m before: half as much again, plus 25, is 115.
    gps = moved(36, chord_m, 4, 4, zero_means_unknown=was, slow=Slow(HOME, 0, 20_000))
    assert (gps.zero_means_unknown, gps.zero_run_mm) == (now, metres(speedless_m))


def test_speeds_that_give_two_thirds_of_a_move_less_its_noise_are_not_contradicted():
    assert not moved(36, 114, 4, 4, slow=Slow(HOME, 0, 20_000)).zero_means_unknown


@pytest.mark.parametrize(("speed", "speedless_m"), [(1.9, 30), (2, 0)])
def test_any_move_below_2_kmh_is_speedless(speed, speedless_m):
    assert moved(60, 30, 0, speed, zero_means_unknown=True).zero_run_mm == metres(speedless_m)


@pytest.mark.parametrize(("before_m", "carried_m", "chance_m"), [(699, 0, 300), (701, 1001, 0), (1001, 300, 0)])
def test_past_a_kilometre_at_speed_zero_all_of_it_may_have_been_carried(before_m, carried_m, chance_m):
    gps = moved(10, 300, 0, 0, zero_means_unknown=True, zero_run_mm=before_m * 1000)
    assert (gps.speedless_mm, gps.below_m2) == (metres(carried_m), pytest.approx(chance_m**2, abs=30))
    assert gps.flags == (Flag.SPEEDLESS if chance_m else 0)
