import pytest

from mileage.distance import strays
from mileage.distance.gps_state import Excursion, GpsState, SecondDevice
from mileage.distance.parts import Flag
from mileage.distance.steps import speeds_kmh
from mileage.distance.totals import Anchor, GpsTotals
from tests.distance.measure import KM, RULES, fixes, followed, metres
from tests.drives import NOON, point


def away(jump_m=50_000, held_m=0, confirmed=True, home=None, frozen_ms=0, guessed_mm=0, **state):
    """On an excursion from a vehicle that was at 0 km at noon."""
    held = GpsTotals(seen_mm=held_m * 1000, guessed_mm=guessed_mm)
    return GpsState(
        excursion=Excursion(home or Anchor(point(0, 0), True), NOON, frozen_ms, jump_m, held, confirmed), **state
    )


def way_back(gps, last, fix, jumped=True):
    return strays.way_back(gps, gps.excursion, last, fix, jumped, RULES)


@pytest.mark.parametrize(("speed", "held_m", "moving_ms"), [(2, 10, 36_000), (1.9, 0, 0)])
def test_the_speeds_measure_a_jump_from_2_kmh(speed, held_m, moving_ms):
    gps, last, fix = GpsState(), point(0, 0, 0), point(36, 50, speed)
    strays.jump(gps, last, fix, 50_000, speeds_kmh(last, fix, RULES), RULES)
    assert (gps.excursion.held.seen_mm, gps.moving_ms, gps.jumps) == (metres(held_m), moving_ms, 1)


def test_a_second_jump_without_speeds_keeps_the_home_of_the_first():
    assert followed(fixes((0, 0), (10, 0.1), (20, 50), (30, 100))).excursion.home == Anchor(point(10, 0.1), True)


def test_a_new_jump_from_a_confirmed_excursion_ends_it():
    gps = followed(fixes((0, 0), (10, 0.1), (20, 50), (30, 50.1), (40, 100)))
    assert (gps.seen_mm, gps.excursion.home.fix) == (metres(200), point(30, 50.1))


def test_a_home_that_was_itself_jumped_to_is_not_confirmed():
    assert not followed(fixes((0, 0), (10, 0.1), (20, 50), (30, 100), speed=36)).excursion.home.confirmed


@pytest.mark.parametrize(("shaky", "held_m", "ended"), [(True, 100, True), (True, 0, False), (False, 100, False)])
def test_a_jump_from_shaky_positions_that_the_speeds_measured_is_counted_once_confirmed(shaky, held_m, ended):
    gps = away(held_m=held_m, confirmed=False, home=Anchor(point(0, 0), True, shaky))
    strays.confirm_jump(gps, point(10, 50), RULES)
    assert (gps.excursion is None, gps.seen_mm) == (ended, metres(held_m * ended))


def test_a_jump_from_a_frozen_position_is_guessed_over_the_time_it_was_frozen():
    gps = away(confirmed=False, frozen_ms=NOON - 1_200_000)
    strays.confirm_jump(gps, point(10, 10), RULES)
    assert gps.excursion.held.guessed_mm == metres(13_000)


@pytest.mark.parametrize(
    ("state", "doubt_km"),
    [
        ({"jump_m": 2001}, 2),
        ({"jump_m": 2001, "held_m": 5000}, 5),
        ({"jump_m": 2000}, 0),
        ({"confirmed": False}, 0),
        ({"home": Anchor(point(0, 0))}, 0),
        ({"guessed_mm": 1}, 0),
    ],
)
def test_a_jump_of_over_2_km_that_never_comes_back_leaves_what_followed_in_doubt(state, doubt_km):
    gps = away(**state)
    strays.end_excursion(gps)
    assert (gps.seen_mm, gps.misplaced_mm) == (state.get("held_m", 0) * 1000, doubt_km * KM)


@pytest.mark.parametrize(("jump_m", "wait_s"), [(2000, 300), (2001, 7200)])
def test_fixes_may_come_back_for_five_minutes_or_from_far_for_two_hours(jump_m, wait_s):
    for seconds, waiting in ((wait_s, True), (wait_s + 1, False)):
        gps = away(jump_m)
        assert way_back(gps, point(seconds - 10, 2), point(seconds, 2), jumped=False) is None
        assert (gps.excursion is not None) == waiting


@pytest.mark.parametrize(
    ("confirmed", "place_km", "back"), [(False, 0.9, True), (False, 1.1, False), (True, 0.9, False)]
)
def test_after_a_lone_stray_a_fix_nearer_home_is_back_even_without_a_jump(confirmed, place_km, back):
    assert (way_back(away(confirmed=confirmed), point(10, 2), point(100, place_km), jumped=False) is not None) == back


@pytest.mark.parametrize(("speed", "back"), [(36, False), (None, True)])
def test_a_shaky_home_is_returned_to_only_without_speeds(speed, back):
    gps = away(home=Anchor(point(0, 0), True, True))
    assert (way_back(gps, point(90, 50, speed), point(100, 1, speed)) is not None) == back


@pytest.mark.parametrize(("held_m", "counted_m"), [(874, 0), (876, 976), (1049, 1149), (1051, 0)])
def test_an_excursion_that_measured_the_way_home_to_within_15_percent_was_only_displaced(held_m, counted_m):
    gps = away(held_m=held_m, recent_jumps=2)  # the speeds add 100 m for the step back
    start = way_back(gps, point(90, 50, 36), point(100, 1, 36))
    assert (gps.seen_mm, start) == (metres(counted_m), point(100, 1, 36) if counted_m else point(0, 0))
    assert (gps.recent_jumps, gps.blind_steps) == (1, 1)


@pytest.mark.parametrize(("home_km", "guessed_mm", "noted"), [(0.099, 0, True), (0.101, 0, False), (0.099, 1, False)])
def test_an_excursion_from_a_standing_vehicle_may_be_a_second_device(home_km, guessed_mm, noted):
    gps = away(guessed_mm=guessed_mm)
    way_back(gps, point(90, 50), point(100, home_km))
    assert (gps.second_device is not None) == noted


@pytest.mark.parametrize(
    ("seconds", "away_km", "confirmed", "driven_m"),
    [(90, 1.9, True, 1900), (90, 2.1, True, 700), (36, 1.3, True, 1300), (36, 1.4, True, 700), (90, 2.1, False, 0)],
)
def test_a_second_device_drove_from_home_if_it_is_within_2_km_and_130_kmh(seconds, away_km, confirmed, driven_m):
    gps = away(held_m=700, confirmed=confirmed)
    way_back(gps, point(seconds, away_km), point(100, 0))
    assert gps.second_device.seen_mm == metres(driven_m)


@pytest.mark.parametrize(
    ("seconds", "moved_km", "speeds", "followed_now"),
    [
        (300, 0.026, (None, None), True),
        (301, 0.026, (None, None), False),
        (10, 0.024, (None, None), False),
        (10, 5, (None, None), False),
        (10, 0.01, (15, 30), True),
        (10, 0.01, (14.9, 30), False),
        (10, 0, (15, 30), False),
    ],
)
def test_the_other_device_is_followed_once_it_moves(seconds, moved_km, speeds, followed_now):
    gps = GpsState(last=point(seconds / 2, 0), seen_mm=100, second_device=SecondDevice(point(0, 50, speeds[0]), 700))
    strays.change_device(gps, point(seconds, 50 + moved_km, speeds[1]), RULES)
    assert (gps.seen_mm, gps.flags) == ((800, Flag.SECOND_DEVICE) if followed_now else (100, 0))


@pytest.mark.parametrize(("next_km", "hidden_m"), [(1, 3000), (0, 0)])
def test_a_wrong_first_fix_with_no_speed_may_hide_half_as_much_again_as_the_pace_of_the_next_step(next_km, hidden_m):
    assert followed(fixes((0, 80), (120, 0), (180, next_km))).excursion.held.above_mm == metres(hidden_m)


def test_a_jump_that_the_speeds_measured_hides_only_a_hundredth_of_that():
    assert followed(fixes((0, 80), (120, 0), (180, 1), speed=60)).above_mm == metres(20)


def test_what_a_jump_later_in_the_day_may_hide_is_held_back_with_its_excursion():
    gps = followed(fixes((-180, 77), (-120, 78), (-60, 79), (0, 80), (120, 0), (180, 1)))
    assert (gps.above_mm, gps.excursion.held.above_mm) == (0, metres(3000))


@pytest.mark.parametrize(
    ("seconds", "step_s", "speed", "followed_now"),
    [(75, 5, None, True), (76, 5, None, False), (120, 30, None, True), (121, 30, None, False), (121, 30, 20, True)],
)
def test_with_no_speeds_a_second_device_reports_again_within_75_seconds_or_four_steps(
    seconds, step_s, speed, followed_now
):
    gps = GpsState(last=point(seconds - step_s, 0), second_device=SecondDevice(point(0, 50, speed), 700))
    assert (strays.change_device(gps, point(seconds, 50.3, speed), RULES) is not None) == followed_now


@pytest.mark.parametrize(("frozen_s", "most_km"), [(1800, 30), (7200, 60)])
def test_a_frozen_position_may_hide_up_to_an_hour_at_60_kmh(frozen_s, most_km):
    hidden = strays.kept_back(away(frozen_ms=NOON - frozen_s * 1000).excursion, point(0, 1), RULES)
    assert (hidden.guessed_mm, hidden.guessed_mm + hidden.above_mm) == (metres(1300), metres(most_km * 1000))


@pytest.mark.parametrize(
    ("frozen_s", "leap_km", "speed", "flagged"),
    [(360, 0.41, 0, True), (360, 0.39, 0, False), (300, 0.41, 0, False), (360, 0.41, None, False)],
)
def test_a_position_that_thaws_by_over_400_metres_at_speed_zero_may_have_hidden_a_drive(
    frozen_s, leap_km, speed, flagged
):
    frozen = [(seconds, 0) for seconds in range(0, frozen_s + 1, 60)]
    assert followed(fixes(*frozen, (frozen_s + 60, leap_km), speed=speed)).flags == Flag.UNSEEN * flagged


@pytest.mark.parametrize(("jump_m", "back_km", "back"), [(1000, 0.26, True), (1000, 0.24, False), (9000, 0.51, True)])
def test_a_jump_back_is_at_least_a_quarter_of_the_one_out_or_500_metres(jump_m, back_km, back):
    assert (way_back(away(jump_m), point(99, 1 + back_km), point(100, 1)) is not None) == back
