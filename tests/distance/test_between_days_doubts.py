"""The doubts of the stretch between two days, and what a late counter owes across it."""

from datetime import date

import pytest

from mileage.distance.between_days import Link, shares
from mileage.distance.doubt import NO_DOUBT, Doubt, by_chance
from mileage.distance.odometer_state import Reading
from mileage.distance.parts import Parts
from mileage.distance.rises import MILE
from mileage.distance.summary import Edge, Summary
from mileage.distance.totals import Anchor, GpsTotals
from mileage.distance.verdicts import Scale, exactly
from tests.distance.measure import KM, RULES
from tests.distance.timelines import CALENDAR
from tests.drives import point

MIDNIGHT = CALENDAR.midnight_ms(date(2026, 6, 3))


def edge(minute, reading_km, place_km=None, speed=None, **others):
    """At this many minutes after midnight."""
    anchor = None if place_km is None else Anchor(point(60 * minute, place_km, speed, start=MIDNIGHT))
    reading = Reading(round(1000 * reading_km), MIDNIGHT + 60_000 * minute, GpsTotals())
    return Edge(anchor, reading, **others)


def shared_between(closing, opening):
    own = Parts(100 * KM)
    earlier = Link(date(2026, 6, 2), Summary(own, 0, closing, closing), RULES)
    later = Link(date(2026, 6, 3), Summary(own, 0, opening, opening), RULES)
    return shares([earlier, later], 1, CALENDAR)


def test_a_split_by_time_may_be_off_by_15_percent_of_its_smaller_part_and_shares_the_scales_doubt():
    first, second = shared_between(edge(-1, 5000, unit=1, scale=Scale(1, 1, 1.1)), edge(3, 5004))
    assert first.doubt == by_chance(150, 150) + Doubt(above_mm=100_000)
    assert second.doubt == by_chance(150, 150) + Doubt(above_mm=300_000)


def test_a_rise_is_billed_between_the_two_days_scales_with_a_range_that_holds_both():
    closing = edge(-60, 5000, unit=1, scale=Scale(1, 0.9, 1))
    _, second = shared_between(closing, edge(60, 5010, unit=1, scale=Scale(1.2, 1.1, 1.4)))
    assert (second.parts, second.doubt) == (Parts(carried_mm=11 * KM), Doubt(2 * KM, 3 * KM))


def test_days_that_proved_different_units_are_compared_in_one():
    opening = edge(60, 5010 / MILE, unit=MILE, scale=exactly(MILE))
    _, second = shared_between(edge(-60, 5000, unit=1, scale=exactly(1)), opening)
    assert second.parts.carried_mm == pytest.approx(10 * KM, abs=2000)


@pytest.mark.parametrize(("rise_km", "carried_km"), [(-0.003, 0), (0.001, 0.001), (49, 49), (51, 0)])
def test_with_no_proof_another_unit_must_put_the_reading_within_a_hundredth_above(rise_km, carried_km):
    _, second = shared_between(edge(-60, 5000), edge(60, (5000 + rise_km) * 10))
    assert second.parts.total_mm == pytest.approx(carried_km * KM, abs=1)


def test_a_counter_that_stands_through_midnight_at_road_speed_may_have_missed_a_fifth_more_than_the_speeds_say():
    _, second = shared_between(edge(-15, 5000, 0, 60), edge(15, 5000.5, 0.1, 60))
    assert second.doubt == Doubt(above_mm=35_500_000)


@pytest.mark.parametrize(("rise_km", "doubt"), [(8.4, NO_DOUBT), (8, Doubt(above_mm=5 * KM))])
def test_a_counter_over_a_step_short_of_the_straight_line_may_have_missed_the_rest_of_the_guess(rise_km, doubt):
    _, second = shared_between(edge(-60, 5000, 0), edge(60, 5000 + rise_km, 10))
    assert second.doubt.above_m == doubt.above_m


@pytest.mark.parametrize(
    ("rise_km", "ahead_km", "expected"),
    [(10, 5, Parts(carried_mm=2 * KM)), (3, 9, Parts(-5 * KM)), (3, 2, Parts(-2 * KM)), (0, 0, Parts())],
)
def test_what_a_counter_was_behind_comes_off_its_rise_overnight_and_then_off_what_it_is_ahead(
    rise_km, ahead_km, expected
):
    _, second = shared_between(edge(-60, 5000, behind_mm=8 * KM), edge(60, 5000 + rise_km, ahead_mm=ahead_km * KM))
    assert second.parts == expected


def test_what_gps_measured_up_to_a_second_reading_is_not_set_against_a_rise_from_it():
    tail = GpsTotals(seen_mm=2 * KM)
    on_second_counter = Reading(9_000_000, MIDNIGHT - 3_000_000, tail)
    first, second = shared_between(edge(-60, 5000, beyond=tail, other=on_second_counter), edge(60, 9003))
    assert (first.parts, second.parts) == (Parts(), Parts(carried_mm=3 * KM))
