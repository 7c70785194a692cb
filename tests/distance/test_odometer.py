"""An odometer that GPS watches. `drive` goes a kilometre a minute."""

import pytest

from mileage.distance.parts import Flag
from tests.distance.measure import estimate, km, outcome, parts
from tests.drives import drive, point, sound

ODOMETERS = {
    "sound": (sound, 0),
    "whole kilometres": (lambda km: int(1000 + km), 0),
    "zeros": (lambda km: 0 if 20 < km < 40 else 1000 + km, 0),
    "one spike": (lambda km: 90_000 if km == 30 else 1000 + km, 0),
    "reset": (lambda km: 1000 + km if km < 30 else km - 29, Flag.ODOMETER_JUMPED),
    "wrap": (lambda km: (999_970 + km) % 1_000_000, Flag.ODOMETER_JUMPED),
    "jump": (lambda km: 1000 + km + 5000 * (km > 30), Flag.ODOMETER_JUMPED),
    "frozen all day": (lambda km: 1000, Flag.ODOMETER_STALLED),
    "frozen third": (lambda km: 1000 + min(km, 20) + max(0, km - 40), Flag.ODOMETER_STALLED),
    "tenfold": (lambda km: (1000 + km) * (10 if km > 30 else 1), Flag.ODOMETER_RESCALED),
    "miles": (lambda km: 1000 + km / 1.609344, Flag.ODOMETER_RESCALED),
    "half speed": (lambda km: 1000 + km / 2, Flag.ODOMETER_DISAGREES),
}


@pytest.mark.parametrize("name", ODOMETERS)
def test_sixty_kilometres_are_sixty_whatever_the_odometer_does(name):
    odometer, flag = ODOMETERS[name]
    result = estimate(drive(60, odometer=odometer))
    assert result.distance_m == pytest.approx(60_000, rel=0.01)
    assert result.flags & flag if flag else not result.flags


@pytest.mark.parametrize(
    ("read_km", "flags"), [(65.1, 0), (65.3, Flag.ODOMETER_DISAGREES), (54.9, 0), (54.7, Flag.ODOMETER_DISAGREES)]
)
def test_an_odometer_over_seven_percent_and_a_step_from_gps_is_billed_and_flagged(read_km, flags):
    track = drive(60, odometer=lambda at: 1000 + at * read_km / 60, every_s=60)  # 60 km, give or take 4.2 + 1
    assert outcome(track) == (km(odometer=read_km), flags)


def test_gps_takes_over_from_an_odometer_over_a_quarter_and_a_step_away():
    assert parts(drive(8, odometer=lambda at: 1000 + at * 10.9 / 8)) == km(odometer=10.9)
    assert outcome(drive(8, odometer=lambda at: 1000 + at * 11.1 / 8)) == (km(gps=8), Flag.ODOMETER_DISAGREES)


def test_gps_takes_over_only_the_ten_kilometre_leg_that_is_wrong():
    track = drive(30, odometer=lambda at: 1000 + at + 0.4 * min(at, 10.2), every_s=36)  # a fix every 600 m
    assert parts(track) == km(gps=10.2, odometer=30 - 10.2)


@pytest.mark.parametrize(("every_s", "expected"), [(60, km(gps=8)), (61, km(odometer=8 * 1.4))])
def test_only_fixes_at_most_a_minute_apart_can_overrule_an_odometer(every_s, expected):
    assert parts([point(every_s * at, at, odometer=1000 + at * 1.4) for at in range(9)]) == expected


def test_sparse_fixes_within_a_leg_are_left_out_of_its_comparison():
    track = [point(0, 0, odometer=1000), point(300, 5, odometer=1009)]
    track += [point(60 * at, at, odometer=1004 + at) for at in range(6, 10)]
    assert outcome(track) == (km(odometer=9 + 4), 0)


def test_gps_measures_before_the_first_reading_and_after_the_last():
    assert outcome(drive(10, odometer=lambda at: sound(at) if 2 <= at <= 7 else None)) == (km(odometer=5, gps=2 + 3), 0)


def test_a_counter_that_stands_for_over_two_kilometres_has_stalled():
    def frozen_for(last_km):
        return outcome(drive(15 + last_km, odometer=lambda at: 1000 + min(at, 15), every_s=6))

    # It is stalled when three quarters of GPS's distance are over 1.5 km.
    assert frozen_for(1.9) == (km(odometer=15), Flag.ODOMETER_SHORT)
    assert frozen_for(2.1) == (km(odometer=15, gps=2.1), Flag.ODOMETER_STALLED)


def test_a_counter_that_freezes_and_then_catches_up_is_billed_whole():
    assert outcome(drive(30, odometer=lambda at: 1010 if 10 < at < 20 else 1000 + at)) == (km(odometer=30), 0)


def test_a_sudden_rise_beyond_what_gps_saw_is_not_catching_up():
    def rising_by(rise_km):
        return parts([*drive(8, odometer=lambda at: 1000)[:-1], point(480, 8, 60, 1000 + rise_km)])

    assert rising_by(10.9) == km(odometer=10.9)  # at most 8 * 1.25 + 1
    assert rising_by(11.1) == km(gps=8)


def test_gps_measures_from_a_counters_last_rise_to_its_next_if_it_stays_behind():
    track = drive(15, odometer=lambda at: 1000 + min(at, 4) + max(0, at - 9), every_s=60)
    assert outcome(track) == (km(odometer=4 + 5, gps=10 - 4), Flag.ODOMETER_STALLED)


@pytest.mark.parametrize(("fall_km", "flags"), [(2, 0), (2.001, Flag.ODOMETER_JUMPED)])
def test_a_fall_of_up_to_two_kilometres_is_a_flicker(fall_km, flags):
    parked = [point(60 * minute, 5, 0, 1005 - fall_km) for minute in range(6, 16)]
    assert outcome(drive(5, odometer=sound) + parked) == (km(odometer=5), flags)


def test_gps_bridges_a_reset_and_the_new_count_is_billed_from_its_first_reading():
    track = drive(20, odometer=lambda at: 1000 + at if at <= 8 else at, every_s=60)
    assert outcome(track) == (km(odometer=8 + 11, gps=1), Flag.ODOMETER_JUMPED)


@pytest.mark.parametrize("unit", [1.609344, 10])
def test_a_counter_in_another_unit_is_rescaled(unit):
    track = drive(28, odometer=lambda at: 1000 + at / unit if at > 2.9 else None, every_s=60)
    assert outcome(track) == (km(gps=3, odometer=25), Flag.ODOMETER_RESCALED)


def test_a_proven_unit_holds_where_gps_is_lost():
    track = drive(15, odometer=lambda at: 1000 + at / 10, every_s=60)
    assert estimate([*track, point(900 + 3600, None, odometer=1001.5 + 6)]).distance_m == 15_000 + 60_000
    assert estimate([*track, point(900 + 3600, None, odometer=1001.5 + 20)]).distance_m == 15_000  # not 200 km/h
