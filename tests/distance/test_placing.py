"""Placing, on replays that are made by hand, so that what the rules measured is given."""

from itertools import accumulate

import pytest
from msgspec import structs

from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.gps_state import DRIVEN, GAP, JUMP, NO_FIX, STALE, STILL
from mileage.distance.odometer_state import Reading
from mileage.distance.placing import along_mm, doubts_along, odometer_legs
from mileage.distance.replay import MeasuredLeg, fold_stepwise
from mileage.distance.totals import GpsTotals
from tests.distance.measure import RULES
from tests.drives import point


def minutes(*readings_km):
    return [point(60 * minute, None, odometer=km) for minute, km in enumerate(readings_km)]


def replayed(points, seen_m, guessed_m=None, **fields):
    """`seen_m` and `guessed_m` are what GPS counted at each point."""
    count = len(points)
    running = zip(accumulate(seen_m), accumulate(guessed_m or [0] * count), strict=True)
    totals = [GpsTotals(index + 1, 1000 * seen, 1000 * guessed) for index, (seen, guessed) in enumerate(running)]
    made = {
        "points": points,
        "steps": [DRIVEN] * count,
        "totals": [GpsTotals(), *totals],
        "moved_mm": [0] * count,
        "is_settled": [True] * count,
    }
    return fold_stepwise([], RULES)._replace(**(made | fields))


def leg(day, first, last, metres, doubt=NO_DOUBT, is_timely=True):
    """From one point to another, by their indexes. With no metres, GPS measured it."""
    start, end = (
        Reading(time_ms=day.points[index].time_ms, value_m=day.points[index].odometer_m or 0, gps=day.totals[index + 1])
        for index in (first, last)
    )
    return MeasuredLeg(start, end, None if metres is None else 1000 * metres, None, doubt, is_timely)


def along_m(day, *legs):
    day = day._replace(legs=[leg(day, *each) for each in legs])
    return [round(length_mm / 1000) for length_mm in along_mm(day, RULES)]


def test_a_day_without_points_has_no_lengths_and_no_doubts():
    empty = fold_stepwise([], RULES)
    assert (along_mm(empty, RULES), doubts_along(empty, [])) == ([], [])


def test_each_step_has_what_gps_counted_at_it():
    assert along_m(replayed(minutes(*[None] * 4), [0, 500, 0, 100], [0, 0, 700, 0])) == [0, 500, 1200, 1300]


def test_what_is_taken_back_comes_off_the_steps_before():
    assert along_m(replayed(minutes(*[None] * 5), [0, 500, 300, -400, 100])) == [0, 400, 400, 400, 500]
    assert along_m(replayed(minutes(*[None] * 3), [0, -100, 300])) == [0, 0, 200]


def late(points, steps, total_m, **fields):
    """A day whose last point counts all that the others were waiting for."""
    waiting = len(points) - 2
    settled = [True, *[False] * waiting, True]
    return replayed(points, [0, *[0] * waiting, total_m], steps=steps, is_settled=settled, **fields)


def test_steps_without_a_fix_share_by_the_higher_of_their_two_speeds_and_their_time():
    points = [point(0, 0, 30), point(60, None, 10), point(180, None, 10), point(240, 1, 40)]
    assert along_m(late(points, [DRIVEN, NO_FIX, STALE, DRIVEN], 900)) == [0, 300, 500, 900]


def test_a_step_with_no_speed_counts_as_40_kmh_and_none_as_over_200():
    points = [point(0, 0, 0), point(60, None), point(120, 1, 600)]
    assert along_m(late(points, [DRIVEN, NO_FIX, DRIVEN], 600)) == [0, 100, 600]


def test_moves_that_were_held_back_share_by_their_fixes():
    points = [point(0, 0), point(60, 0.01), point(120, 0.04), point(180, 0.1)]
    assert along_m(late(points, [DRIVEN, STILL, STILL, DRIVEN], 200)) == [0, 20, 80, 200]


def test_a_jump_has_what_was_measured_at_it_or_else_what_its_speed_says():
    points = [point(0, 0, 6), point(60, 50, 6), point(120, 60, 6), point(180, 1, 6)]
    day = late(points, [DRIVEN, JUMP, JUMP, DRIVEN], 1200, moved_mm=[0, 0, 200_000, 300_000])
    assert along_m(day) == [0, 200, 600, 1200]


def test_a_gap_among_waiting_steps_keeps_its_guess():
    points = [point(0, 0, 6), point(60, 50, 6), point(660, 3, 6)]
    day = replayed(points, [0, 0, 100], [0, 0, 3000], steps=[DRIVEN, JUMP, GAP], is_settled=[True, False, True])
    assert along_m(day) == [0, 100, 3100]


def test_what_is_still_waiting_at_the_days_end_is_shared_too():
    points = [point(0, 0, 30), point(60, None, 30), point(120, None, 30)]
    day = replayed(points, [0, 0, 800], steps=[DRIVEN, NO_FIX, NO_FIX], is_settled=[True, False, False])
    assert along_m(day) == [0, 400, 800]


def test_a_leg_is_shared_among_its_rises_and_a_rise_among_its_steps_by_gps():
    day = replayed(minutes(10, 10, 11, 11, 13), [0, 100, 300, 500, 500])
    assert along_m(day, (0, 4, 3000)) == [0, 250, 1000, 2000, 3000]
    assert along_m(day, (0, 4, 1500)) == [0, 125, 500, 1000, 1500]


def test_a_reading_that_the_counter_falls_back_from_places_nothing():
    day = replayed(minutes(10, 12.5, 11, 2, None, 13), [0, 500, 500, 500, 500, 1000])
    assert along_m(day, (0, 5, 3000)) == [0, 500, 1000, 1500, 2000, 3000]


def test_a_rise_that_gps_saw_nothing_of_lies_in_the_step_that_shows_it():
    assert along_m(replayed(minutes(10, 10, 11), [0, 0, 0]), (0, 2, 1000)) == [0, 0, 1000]


@pytest.mark.parametrize(
    ("rise_m", "expected"),
    [(3000, [0, 400, 2400, 3000]), (1200, [0, 400, 600, 1200]), (500, [0, 200, 200, 500])],
)
def test_a_gap_takes_what_the_counter_shows_beyond_gps_and_gives_up_what_it_lacks(rise_m, expected):
    day = replayed(minutes(10, None, None, 13), [0, 400, 0, 600], [0, 0, 1000, 0])
    assert along_m(day, (0, 3, rise_m)) == expected


def test_gps_keeps_the_legs_that_it_measured_and_the_steps_around_them():
    day = replayed(minutes(None, 10, 10, 11, None), [0, 100, 200, 300, 400])
    assert along_m(day, (1, 2, None), (2, 3, 1000)) == [0, 100, 300, 1300, 1700]


def test_the_legs_of_a_late_counter_are_one_and_gps_alone_places_them():
    day = replayed(minutes(10, 10, 10.1, 12, 13), [0, 500, 250, 250, 700])
    legs = (0, 2, 100, NO_DOUBT, False), (2, 3, 1900, NO_DOUBT, False), (3, 4, 1000)
    assert along_m(day, *legs) == [0, 1000, 1500, 2000, 3000]
    joined = odometer_legs(day._replace(legs=[leg(day, *each) for each in (*legs, (4, 4, 0))]))
    assert [(each.indexes, each.odometer_mm) for each in joined] == [(slice(1, 4), 2_000_000), (slice(4, 5), 1_000_000)]


@pytest.mark.parametrize(("woken_km", "expected"), [(10, [0, 0, 1000]), (None, [0, 900, 1000])])
def test_a_silence_through_which_the_counter_stood_has_no_metres(woken_km, expected):
    points = [point(0, 0, 60, 10), point(3600, 0, 60, woken_km), point(3660, 1, 60, 11)]
    assert along_m(replayed(points, [0, 900, 100]), (0, 2, 1000)) == expected


def test_what_is_too_fast_moves_into_the_steps_before_at_130_kmh():
    """That is 1,300 m in a step of 36 s. The highest speed, less a twentieth, is 1,900 m."""
    points = [point(36 * step, None) for step in range(5)]
    assert along_m(replayed(points, [0, 0, 0, 0, 1890])) == [0, 0, 0, 0, 1890]
    assert along_m(replayed(points, [0, 0, 0, 0, 1910])) == [0, 0, 0, 610, 1910]
    assert along_m(replayed(points, [0, 100, 0, 0, 3000])) == [0, 100, 500, 1800, 3100]


def test_what_is_too_fast_at_the_days_start_moves_into_the_steps_after():
    points = [point(36 * step, None) for step in range(5)]
    assert along_m(replayed(points, [0, 1890, 0, 0, 0])) == [0, 1890, 1890, 1890, 1890]
    assert along_m(replayed(points, [0, 3000, 0, 0, 100])) == [0, 1300, 2600, 3000, 3100]


def doubts(day, of_day, *legs):
    day = day._replace(legs=[leg(day, *each) for each in legs], summary=structs.replace(day.summary, doubt=of_day))
    return doubts_along(day, along_mm(day, RULES))


def with_a_doubt_at(day, index, above_m2):
    totals = [structs.replace(each, above_m2=above_m2 * (each.points > index)) for each in day.totals]
    return day._replace(totals=totals)


def test_a_gap_keeps_its_doubt_and_the_days_other_doubt_is_shared_by_distance():
    day = with_a_doubt_at(replayed(minutes(*[None] * 4), [0] * 4, [0, 100, 300, 0]), 2, 900)
    assert doubts(day, Doubt(40, 80, 400, 900)) == [
        NO_DOUBT,
        Doubt(10, 20, 100, 0),
        Doubt(40, 80, 400, 900),
        Doubt(40, 80, 400, 900),
    ]


def test_a_leg_of_the_odometer_has_its_own_doubt_and_none_of_gps():
    day = with_a_doubt_at(replayed(minutes(10, 10.5, 12, None), [0] * 4, [0, 0, 0, 700]), 1, 900)
    found = doubts(day, Doubt(above_mm=400), (0, 2, 2000, Doubt(above_mm=400)))
    assert found == [NO_DOUBT, Doubt(above_mm=100), Doubt(above_mm=400), Doubt(above_mm=400)]


def test_a_leg_of_gps_has_its_steps_doubts_and_shares_the_rest_of_its_own():
    day = with_a_doubt_at(replayed(minutes(10, 10, 10, None), [0] * 4, [0, 100, 300, 700]), 1, 900)
    of_leg = Doubt(below_mm=40, above_m2=900)
    assert doubts(day, of_leg, (0, 2, None, of_leg)) == [NO_DOUBT, Doubt(below_mm=10, above_m2=900), of_leg, of_leg]


def test_on_a_day_with_no_metres_the_last_step_has_the_doubt():
    assert doubts(replayed(minutes(10, 10, 10), [0, 0, 0]), Doubt(0, 7)) == [NO_DOUBT, NO_DOUBT, Doubt(0, 7)]


def test_a_silence_through_which_a_coarse_counter_stood_keeps_what_gps_guessed_of_it():
    points = [point(0, 0, 60, 10), point(3600, 0.3, 60, 10), point(3660, 1, 60, 11)]
    assert along_m(replayed(points, [0, 0, 700], [0, 300, 0]), (0, 2, 1000)) == [0, 300, 1000]


def test_an_earlier_gap_gives_a_later_one_no_weight():
    points = [point(0, 0, 6), point(600, 1, 6), point(660, 50, 6), point(1260, 3, 6)]
    fields = {"steps": [DRIVEN, GAP, JUMP, GAP], "is_settled": [True, True, False, True]}
    assert along_m(replayed(points, [0, 0, 0, 100], [0, 1000, 0, 2000], **fields)) == [0, 1000, 1100, 3100]


def test_waiting_steps_that_show_no_movement_leave_the_metres_where_they_were_counted():
    points = [point(0, 0, 0), point(60, None, 0), point(120, 1, 0)]
    day = replayed(points, [0, 300, 100], steps=[DRIVEN, NO_FIX, DRIVEN], is_settled=[True, False, True])
    assert along_m(day) == [0, 300, 400]
