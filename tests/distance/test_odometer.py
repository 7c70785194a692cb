"""An odometer that GPS watches. `drive` goes a kilometre a minute."""

import pytest
from msgspec.structs import replace

from mileage.distance.parts import Flag
from tests.distance.measure import estimate, faults, holds, km, outcome, parts, range_km
from tests.distance.trips import trip
from tests.drives import NOON, drive, point, sound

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


def reading(factor, driven_km=100, every_s=10):
    """A drive whose counter reads this many times the truth."""
    return drive(driven_km, odometer=lambda at: 1000.05 + at * factor, every_s=every_s)


def without_speeds(points):
    return [replace(each, speed_m_per_h=None) for each in points]


@pytest.mark.parametrize("factor", [0.961, 1.039])
def test_an_odometer_within_four_percent_of_gps_is_sound_and_adds_no_doubt(factor):
    assert outcome(reading(factor)) == (km(odometer=100 * factor), 0)
    assert range_km(reading(factor)) == pytest.approx((100 * factor - 0.1, 100 * factor + 0.1), abs=0.002)


@pytest.mark.parametrize("factor", [0.931, 0.959, 1.041, 1.069])
def test_between_four_and_seven_percent_the_odometer_stands_and_the_range_holds_both(factor):
    assert outcome(reading(factor)) == (km(odometer=100 * factor), Flag.ODOMETER_DISAGREES)
    assert holds(reading(factor), 100)
    low_km, high_km = range_km(reading(factor))
    assert high_km - low_km < 100 * abs(factor - 1) + 2


@pytest.mark.parametrize("factor", [0.8, 0.929, 1.071, 1.2])
def test_over_seven_percent_positions_and_speeds_that_agree_overrule_the_odometer(factor):
    assert outcome(reading(factor)) == (km(gps=100), Flag.ODOMETER_DISAGREES)
    assert estimate(reading(factor)).grade == "GOOD"


@pytest.mark.parametrize("factor", [0.76, 1.24])
def test_positions_alone_are_one_against_one_up_to_a_quarter(factor):
    track = without_speeds(reading(factor))
    assert parts(track) == km(odometer=100 * factor)
    assert faults(track) & Flag.ODOMETER_DISAGREES
    assert holds(track, 100)


@pytest.mark.parametrize("factor", [0.74, 1.26])
def test_over_a_quarter_positions_overrule_the_odometer_with_no_speeds(factor):
    assert outcome(without_speeds(reading(factor))) == (km(gps=100), Flag.ODOMETER_DISAGREES)


def test_speeds_that_side_with_the_odometer_let_it_stand():
    track = [replace(each, speed_m_per_h=66_000) for each in reading(1.1, every_s=1, driven_km=20)]
    assert parts(track) == km(odometer=22)


@pytest.mark.parametrize("factor", [0.85, 1.15])
def test_an_overruled_odometers_rise_across_a_gap_is_rescaled(factor):
    after_the_gap = drive(20, NOON + 3 * 3_600_000, 120, lambda at: 1000.05 + (at + 30) * factor)
    track = reading(factor) + after_the_gap  # 100 km, then 50 in the gap, then 20
    assert estimate(track).distance_m == pytest.approx(170_000, abs=200)
    assert holds(track, 170)


def test_a_short_stall_says_nothing_of_the_scale_of_a_rise_across_a_gap():
    stalling = drive(16.5, odometer=lambda at: 1000.05 + min(at, 5) + max(0, at - 6.5), every_s=6)
    track = [*stalling, point(3 * 3600, None, odometer=1015.05 + 100)]
    assert estimate(track).distance_m == pytest.approx(116_500, abs=2)


def test_gps_takes_over_only_the_ten_kilometre_leg_that_is_wrong():
    track = drive(30, odometer=lambda at: 1000 + at + 0.4 * min(at, 10), every_s=60)
    assert parts(track) == km(gps=10, odometer=20)


def test_fixes_so_far_apart_that_the_road_may_wind_between_them_do_not_overrule_an_odometer():
    zigzag = trip(
        [(2, 24 + 12 * (step % 2), 90 * (step % 2)) for step in range(20)], 120, speeds=False, odometer=5000.05
    )
    track = [replace(each, odometer_m=5_000_050 + 1400 * step) for step, each in enumerate(zigzag)]
    assert parts(track) == km(odometer=28)


def test_a_first_rise_that_sparse_fixes_fall_short_of_is_billed_and_the_range_holds_both():
    track = [point(0, 0, odometer=1000), point(300, 5, odometer=1009)]
    track += [point(60 * at, at, odometer=1004 + at) for at in range(6, 10)]
    assert outcome(track) == (km(odometer=9 + 4), Flag.ODOMETER_UNCONFIRMED)
    assert holds(track, 5 + 4)


def test_gps_measures_before_the_first_reading_and_after_the_last():
    assert outcome(drive(10, odometer=lambda at: sound(at) if 2 <= at <= 7 else None)) == (km(odometer=5, gps=2 + 3), 0)


def test_a_counter_that_stands_for_over_two_kilometres_has_stalled():
    def frozen_for(last_km):
        return outcome(drive(15 + last_km, odometer=lambda at: 1000 + min(at, 15), every_s=6))

    # It is stalled when three quarters of GPS's distance are over 1.5 km.
    assert frozen_for(1.9) == (km(gps=16.9), Flag.ODOMETER_DISAGREES)
    assert frozen_for(2.1) == (km(odometer=15, gps=2.1), Flag.ODOMETER_STALLED)


def test_a_counter_that_freezes_and_then_catches_up_is_billed_whole():
    assert outcome(drive(30, odometer=lambda at: 1010 if 10 < at < 20 else 1000 + at)) == (km(odometer=30), 0)


def test_a_sudden_rise_beyond_what_gps_saw_is_not_catching_up():
    def rising_by(rise_km):
        return parts([*drive(8, odometer=lambda at: 1000)[:-1], point(480, 8, 60, 1000 + rise_km)])

    assert rising_by(8.3) == km(odometer=8.3)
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


def test_a_teleport_does_not_excuse_a_stall_where_the_fixes_have_kept_in_step_with_the_counter():
    before = drive(20, odometer=lambda at: 1000.05 + at)
    parked = [point(1210 + 60 * minute, 500, 0, 1020.05) for minute in range(130)]
    after = drive(50, NOON + 9_000_000, 500, lambda at: 1020.05 + min(at - 500, 20))  # it stalls after 20 of 50 km
    assert estimate(before + parked + after).distance_m == pytest.approx(70_000, abs=300)
