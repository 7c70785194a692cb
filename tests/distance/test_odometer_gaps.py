"""An odometer where GPS sees only part of the road."""

import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import estimate, holds, km, outcome, parts
from tests.drives import NOON, drive, point, sound


def test_a_tunnel_is_counted_once():
    track = [point(60 * at, None if 5 < at < 15 else at, 60, sound(at)) for at in range(31)]
    assert outcome(track) == (km(odometer=30), 0)


def test_the_odometer_sees_a_round_trip_inside_a_gap():
    track = drive(5, odometer=sound) + drive(5, NOON + 3_600_000, from_km=6, odometer=lambda at: 1040 + at)
    assert outcome(track) == (km(odometer=40 + 11), 0)


def test_a_ferry_is_guessed_and_flagged_as_a_stalled_odometer():
    track = [point(60 * at, at, odometer=1000 + at) for at in range(6)]
    track += [point(3600 + 60 * at, 25 + at, odometer=1005 + at) for at in range(6)]
    result = estimate(track)
    assert (result.odometer_m + result.gps_m, result.guessed_m) == pytest.approx((10_000, 20_000 * 1.3), abs=1)
    assert result.flags == Flag.ODOMETER_STALLED | Flag.MUCH_GUESSED | Flag.GAP
    assert holds(track, 10)


def test_one_stray_fix_between_two_gaps_does_not_overrule_a_standing_counter():
    places = [(0, 0), (10, 0), (1000, 20), (2000, 0), (2010, 0)]
    assert outcome([point(seconds, at, odometer=1000) for seconds, at in places]) == (km(), Flag.ODOMETER_SHORT)


@pytest.mark.parametrize(("gaps", "expected"), [(5, km()), (6, km(guessed=6 * 2 * 1.3))])
def test_six_moves_between_lone_fixes_overrule_a_standing_counter(gaps, expected):
    assert parts([point(600 * gap, 2 * gap, odometer=1000) for gap in range(gaps + 1)]) == expected


def test_gaps_that_the_counter_spanned_lend_no_weight_to_a_later_stray_fix():
    places = [(600 * gap + seconds, 10 * gap + seconds / 60) for gap in range(4) for seconds in (0, 60)]
    track = [point(seconds, at, odometer=sound(at)) for seconds, at in [*places, (1920, 32), (1980, 33)]]
    track += [point(seconds, at, odometer=sound(33)) for seconds, at in [(3000, 53), (4000, 33)]]
    assert outcome(track) == (km(odometer=33), Flag.ODOMETER_SHORT)


def test_among_lone_fixes_the_counter_is_billed_up_to_where_it_stalled():
    values = [1000, 1012, *[1024] * 6, 1025]
    track = [point(600 * gap, 10 * gap, odometer=value) for gap, value in enumerate(values)]
    assert parts(track) == km(odometer=24, guessed=6 * 10 * 1.3)


def test_gps_judges_the_counter_again_once_its_fixes_are_close():
    track = [point(120 * step, 2.1 * step, odometer=1000 + 2.1 * step) for step in range(6)]
    track += [point(600 + 60 * at, 10.5 + at, odometer=1010.5 + 1.4 * at) for at in range(1, 9)]
    assert parts(track) == km(odometer=10.5, gps=8)


def test_after_a_reset_an_impossible_rise_that_gps_did_not_watch_is_passed_over():
    track = drive(15, odometer=lambda at: 1000 + at if at <= 8 else at, every_s=60)
    assert parts([*track, point(900 + 120, 17, 60, 5000)]) == km(odometer=8 + 6, gps=1 + 2)
