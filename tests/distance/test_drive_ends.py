"""A silence of ten hours, from minute 0 to minute 600."""

import pytest

from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.drive_ends import pins
from tests.distance.timelines import minute_of, silence


def pinned(metres, before_kmh, after_kmh, minutes=600, doubt=NO_DOUBT):
    found = pins(silence(0, minutes, metres, doubt=doubt), before_kmh, after_kmh)
    return [(minute_of(time_ms), driven_m) for time_ms, driven_m in found]


def test_a_tracker_that_wakes_at_speed_has_missed_the_start_of_that_drive():
    assert pinned(2000, 0, 60) == [(598, 0)]


def test_one_that_dies_at_speed_has_missed_the_end_of_its_drive():
    assert pinned(40_000, 80, 0) == [(30, 40_000)]


def test_with_both_the_start_has_up_to_ten_minutes_and_the_end_the_rest():
    assert pinned(25_000, 90, 60) == [(10, 15_000), (590, 15_000)]


@pytest.mark.parametrize(("before_kmh", "after_kmh", "most_m"), [(0, 60, 10_000), (60, 0, 60_000), (60, 60, 70_000)])
def test_what_the_ends_cannot_explain_is_all_shared_by_time(before_kmh, after_kmh, most_m):
    assert pinned(most_m, before_kmh, after_kmh)
    assert not pinned(most_m + 1, before_kmh, after_kmh)


def test_a_slow_end_counts_from_5_kmh_and_is_taken_to_drive_at_30():
    assert pinned(2000, 0, 5) == [(596, 0)]
    assert pinned(2000, 5, 0) == [(4, 2000)]
    assert not pinned(2000, 4.9, 4.9)


def test_up_to_a_kilometre_of_a_parked_vehicle_goes_with_its_next_drive():
    assert pinned(1000, 0, 0) == [(598, 0)]
    assert not pinned(1001, 0, 0)
    assert pinned(1000, 60, 0) == [(1, 1000)]


def test_a_silence_with_no_time_for_a_quarter_of_an_hours_stop_is_all_one_drive():
    assert pinned(5000, 0, 60, minutes=20) == [(15, 0)]
    assert not pinned(5000, 0, 60, minutes=19.9)


def test_a_silence_with_no_metres_or_of_an_earlier_method_has_no_pins():
    assert not pinned(0, 60, 60)
    assert not pinned(2000, 0, 60, doubt=None)


@pytest.mark.parametrize(("straight_m", "expected"), [(10_000, [(570, 0)]), (10_001, [])])
def test_a_guess_goes_whole_to_the_drive_that_it_wakes_in_if_the_straight_line_fits(straight_m, expected):
    guessed = silence(0, 600, 30_000, guessed_m=30_000, doubt=Doubt(below_mm=1000 * (30_000 - straight_m)))
    assert [(minute_of(time_ms), driven_m) for time_ms, driven_m in pins(guessed, 0, 60)] == expected
