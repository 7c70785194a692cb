import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import km, outcome
from tests.drives import drive, point, sound


def leaping(rise_km):
    """The position stands frozen for 20 minutes, and the last fix is 10 km on."""
    first, last = (None, None) if rise_km is None else (1000, 1000 + rise_km)
    return outcome(
        [*(point(seconds, 0, odometer=first) for seconds in range(0, 1200, 60)), point(1200, 10, None, last)]
    )


@pytest.mark.parametrize("rise_km", [9.4, 39.9])
def test_a_last_leap_is_billed_if_the_counter_leaps_by_between_the_line_and_three_times_the_guess(rise_km):
    assert leaping(rise_km) == (km(odometer=rise_km), Flag.ODOMETER_UNCONFIRMED)


@pytest.mark.parametrize("rise_km", [0, 9.2, 40.1])
def test_a_last_leap_that_the_counter_does_not_match_is_a_spike(rise_km):
    assert leaping(rise_km)[0] == km()


def test_a_last_leap_with_no_counter_is_not_billed_but_flagged():
    assert leaping(None) == (km(), Flag.UNSEEN)


@pytest.mark.parametrize(("last_reading", "expected"), [(1000.4, km(odometer=0.4)), (None, km(odometer=0.1, gps=0.3))])
def test_fixes_that_never_come_back_are_billed_once_by_the_counter_or_else_by_gps(last_reading, expected):
    start = [point(0, 0, 36, 1000), point(10, 0.1, 36, 1000.1)]
    assert outcome([*start, point(20, 50, 36), point(30, 50.1, 36), point(40, 50.2, 36, last_reading)])[0] == expected


@pytest.mark.parametrize(
    ("last_s", "moved_km", "speed", "flags"),
    [(58, 1, None, Flag.UNSEEN), (57, 1, None, 0), (300, 0, None, 0), (300, 1, 60, 0)],
)
def test_a_wrong_last_fix_with_no_speed_may_hide_25_kmh_of_a_moving_vehicle(last_s, moved_km, speed, flags):
    # 400 m at 25 km/h take 57.6 s.
    assert outcome([point(-60, -moved_km, speed), point(0, 0, speed), point(last_s, 80, speed)])[1] == flags


@pytest.mark.parametrize(("watched_km", "flags"), [(0, Flag.ODOMETER_UNCONFIRMED), (12, 0)])
def test_a_kept_back_rise_is_in_doubt_unless_gps_has_watched_the_counter(watched_km, flags):
    start_s, end_km = watched_km * 60, watched_km + 30
    frozen = [point(start_s + seconds, watched_km, 0, sound(watched_km)) for seconds in range(60, 2400, 60)]
    parked = [point(start_s + seconds, end_km, 0, sound(end_km + 5)) for seconds in range(2400, 3000, 60)]
    assert outcome(drive(watched_km, odometer=sound) + frozen + parked) == (km(odometer=end_km + 5), flags)
