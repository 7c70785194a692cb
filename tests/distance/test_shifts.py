"""Times are minutes since noon, so the midnights are minutes 720 and 2160. The top pace is 120 km/h."""

from datetime import timedelta

import pytest

from mileage.distance.doubt import NO_DOUBT, Doubt, Margin, Slack
from mileage.distance.figure import Figure
from mileage.distance.parts import Flag
from mileage.distance.shifts import Shift, placed, shifted
from tests.distance.measure import days
from tests.distance.timelines import CALENDAR, TODAY, TOMORROW, at, seen, silence
from tests.drives import point

DAY_AFTER = TOMORROW + timedelta(1)
TWO_DAYS = silence(0, 2880, 400_000, doubt=Doubt(above_mm=8_000_000))


def shifts_of(measured, *final):
    return placed([measured], final or [measured], CALENDAR, 120)


def test_a_silence_is_shared_by_time_and_its_doubt_with_it():
    found = shifts_of(TWO_DAYS)
    assert {day: (shift.parts, shift.doubt.above_mm) for day, shift in found.items()} == {
        TODAY: ((0, 0, 0, 100_000), 2_000_000),
        TOMORROW: ((0, 0, 0, 200_000), 4_000_000),
        DAY_AFTER: ((0, 0, 0, -300_000), -6_000_000),
    }
    assert {(shift.start_ms, shift.end_ms) for shift in found.values()} == {(at(0), at(2880))}


def test_at_each_midnight_either_side_may_have_what_the_other_was_given():
    found = shifts_of(silence(0, 2880, 400_000, doubt=NO_DOUBT))
    assert [(found[day].at_start, found[day].at_end) for day in (TODAY, TOMORROW, DAY_AFTER)] == [
        ((0, 0), (100_000, 300_000)),
        ((300_000, 100_000), (300_000, 100_000)),
        ((100_000, 300_000), (0, 0)),
    ]


def test_a_guess_is_shared_with_its_metres():
    found = shifts_of(silence(600, 840, 10_000, guessed_m=10_000))
    assert {day: shift.guessed_m for day, shift in found.items()} == {TODAY: 5000, TOMORROW: -5000}


@pytest.mark.parametrize(
    "piece",
    [
        seen(0, 4, 4000),
        silence(0, 600, 4000),
        silence(0, 2880, 0, doubt=Doubt(above_mm=5_000_000)),
        silence(0, 2880, 2000, doubt=NO_DOUBT, pins=((at(2878), 0),)),
    ],
)
def test_what_lies_in_the_day_that_measured_it_shifts_nothing(piece):
    assert shifts_of(piece) == {}


def test_a_drive_that_the_tracker_died_in_leaves_no_doubt_about_when():
    found = shifts_of(silence(0, 2880, 30_000, doubt=NO_DOUBT, pins=((at(30), 30_000),)))
    assert {day: (shift.parts[3], shift.at_start, shift.at_end) for day, shift in found.items()} == {
        TODAY: (30_000, (0, 0), (0, 0)),
        DAY_AFTER: (-30_000, (0, 0), (0, 0)),
    }


def test_metres_that_are_taken_out_come_off_the_part_that_measured_them():
    towed = seen(0, 60, 50_000, by_odometer=True, doubt=Doubt(below_mm=100_000))
    assert shifts_of(towed, towed.emptied()) == {
        TODAY: Shift(at(0), at(60), (-50_000, 0, 0, 0), doubt=Doubt(below_mm=-100_000))
    }


def test_a_figure_takes_the_slack_of_its_shifts_and_says_that_it_has_a_share():
    shift = Shift(0, 0, (0, 0, 0, -300_000), doubt=NO_DOUBT, at_start=Slack(100_000, 300_000))
    result = shifted(Figure(50_000, 0, 0, 400_000, Flag.CARRIED.value, 0, Margin(100, 100)), 0, [shift])
    assert (result.distance_m, result.low_m, result.high_m, result.flags) == (150_000, 49_900, 450_100, Flag.SPREAD)


@pytest.mark.parametrize(("share_m", "more_m", "flags"), [(400, 500, 0), (400, 501, Flag.SPREAD)])
def test_a_small_share_is_named_only_if_it_costs_the_day_its_grade(share_m, more_m, flags):
    shift = Shift(0, 0, (0, 0, 0, share_m), doubt=NO_DOUBT, at_end=Slack(share_m, more_m))
    assert shifted(Figure(5000, 0, 0, 0, 0, 0, Margin()), 0, [shift]).flags == flags


def parked(minute, km):
    return [point(60 * minute + seconds, km, 0, 1000.05 + km) for seconds in (-60, 0)]


def test_a_silent_day_with_a_share_is_among_the_days_with_no_points():
    found = days(parked(0, 0) + parked(2881, 400))
    assert [(day.distance_km, day.points, day.low_km) for day in found] == [(100, 2, 0), (200, 0, 0), (100, 2, 0)]


@pytest.mark.parametrize("speed", [60, None])
def test_a_tracker_that_wakes_two_minutes_into_a_drive_gives_that_day_its_km(speed):
    morning = [point(60 * (2640 + step), 2 + step, speed, 1002.05 + step) for step in range(11)]
    assert [(day.distance_km, day.quality) for day in days(parked(0, 0) + morning)] == [(0, "GOOD"), (12, "GOOD")]
