from datetime import date

import pytest

from mileage.core.rules import EstimateRules
from mileage.distance.run_of_days import MeasuredDay, Place, RunOfDays, cuts
from mileage.distance.shares import shared
from tests.drives import NOON, drive, point, sound

JUNE_1, JUNE_3 = date(2026, 6, 1), date(2026, 6, 3)


def cut(points, own_km, seconds):
    (found,) = cuts(points, round(own_km * 1e6), [NOON + seconds * 1000], EstimateRules()).values()
    return found


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(-1, (None, 0)), (0, (0, 0)), (63, (1050, 1050)), (600, (10_000, 10_000)), (601, (10_000, None))],
)
def test_an_instant_falls_between_its_two_points_by_time(seconds, expected):
    assert cut(drive(10), 10, seconds) == expected


def test_a_rise_of_the_odometer_is_shared_by_gps():
    """It reads 2 km after 110 s, and 3 km after 170 s."""
    whole_km = drive(10, odometer=lambda km: 1000 + int(km * 1.1 + 1e-6))
    assert cut(whole_km, 11, 150) == pytest.approx((2667, 2667), abs=1)


def test_without_positions_it_is_shared_by_the_readings():
    track = [point(60 * n, None, odometer=sound(km)) for n, km in enumerate([0, 1, 1, 1, 3, 4])]
    assert [cut(track, 4, seconds) for seconds in (120, 210)] == [(1000, 1000), (2000, 2000)]


def test_inside_a_silence_all_of_its_km_may_be_before_or_after():
    track = drive(5, odometer=sound) + drive(5, NOON + 3_600_000, 25, sound)
    assert [cut(track, 30, seconds) for seconds in (301, 3599, 3600)] == [
        (5000, 25_000),
        (5000, 25_000),
        (25_000, 25_000),
    ]


def test_points_with_no_fix_do_not_end_a_silence_and_five_minutes_are_none():
    track = [*drive(5), point(1800, None), *drive(5, NOON + 3_600_000, 5)]
    assert cut([*track, point(4000, None)], 10, 3950) == (10_000, None)
    assert cut([point(0, 0, 60), point(300, 5, 60)], 5, 60) == (1000, 1000)


def test_a_day_that_an_earlier_method_measured_is_scaled_to_its_figure():
    assert (cut(drive(10), 20, 300), cut([point(0, 0)], 0, 0)) == ((10_000, 10_000), (0, 0))


def two_days(opening_m=500, closing_m=40):
    first = MeasuredDay(
        JUNE_1, 0, 100, 1000 + closing_m, 0, closing_m, {10: (None, 0), 50: (200, 700), 90: (1000, None)}
    )
    second = {200: (None, 0), 250: (0, 0), 260: (300, 300), 299: (2000, None)}
    return RunOfDays([first, MeasuredDay(JUNE_3, 200, 300, 2000 + opening_m, opening_m, 0, second)])


@pytest.mark.parametrize(
    ("time_ms", "expected"),
    [
        *[(-5, (0, 0)), (10, (0, 0)), (50, (200, 700))],
        *[(time_ms, (1000, 1540)) for time_ms in (90, 100, 199, 200)],
        *[(260, (1840, 1840)), (299, (3540, 3540)), (300, (3540, 3540))],
    ],
)
def test_the_stretch_between_two_days_is_one_silence(time_ms, expected):
    assert two_days().at(time_ms) == expected


def test_km_that_were_taken_back_at_midnight_never_turn_the_timeline_backward():
    line = two_days(opening_m=-100, closing_m=-400)
    assert [line.at(time_ms) for time_ms in (50, 150, 250, 260)] == [
        (200, 600),
        Place(600, 600),
        (600, 600),
        (800, 800),
    ]


def test_a_part_of_the_timeline_is_told_by_day():
    line = two_days()
    assert (line.by_day(40, 1100), line.by_day(1040, 1041), line.by_day(0, 1040)) == (
        {JUNE_1: 1000, JUNE_3: 60},
        {JUNE_3: 1},
        {JUNE_1: 1040},
    )


def test_shares_are_whole_and_add_up():
    assert (shared(10, [1, 1, 1]), shared(-7, [5, 0, 2]), shared(4, [0, 0, 0])) == ([3, 3, 4], [-5, 0, -2], [0, 0, 4])
