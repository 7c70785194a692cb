"""What becomes of readings that do not follow on from a counter that stands at 1,000 km."""

import pytest

from mileage.distance import rivals
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.odometer import add_reading, starting_at
from mileage.distance.odometer_state import Reading, Rival, Sight
from mileage.distance.rises import MILE
from mileage.distance.totals import GpsTotals
from tests.distance.measure import KM, RULES


def reading(km, seconds, seen_km=0, guessed_km=0, blind_steps=0, above_km=0):
    """The GPS totals are those since the counter stood at 1,000 km."""
    gps = GpsTotals(
        seen_mm=round((50 + seen_km) * KM),
        guessed_mm=round(guessed_km * KM),
        blind_steps=blind_steps,
        above_mm=round(above_km * KM),
    )
    return Reading(round(km * 1000) + 50, 3_600_000 + seconds * 1000, gps)


def counter(*readings, sight=Sight.WATCHING):
    """One that GPS has watched rise by 50 km in an hour, and is then given these readings."""
    odometer = starting_at(reading(950, -3600, -50), RULES)
    add_reading(odometer, reading(1000, 0), Sight.WATCHING, True, 0, RULES)
    for each in readings:
        add_reading(odometer, each, sight, True, 0, RULES)
    return odometer


def last_km(odometer):
    return (odometer.last.value_m - 50) / 1000


def begun(first, sight=Sight.WATCHING, held_mm=0, stood_s=0):
    odometer = counter(reading(1000, stood_s))
    rivals.begin(odometer, first, sight, held_mm, RULES)
    return odometer.rival


@pytest.mark.parametrize(
    ("first", "is_contradicted"),
    [
        (reading(1003, 120, above_km=5), True),
        (reading(1003, 121, above_km=5), False),
        (reading(1003, 60, blind_steps=1), False),
        (reading(1003.31, 240, above_km=1), True),
        (reading(1003.29, 240, above_km=1), False),
        (reading(1005, 240, seen_km=5), False),
    ],
)
def test_gps_contradicts_a_leap_within_two_minutes_or_beyond_three_times_its_doubt(first, is_contradicted):
    assert begun(first).is_contradicted == is_contradicted  # and 300 m for a late fix


@pytest.mark.parametrize(("sight", "held_mm"), [(Sight.UNSURE, 0), (Sight.NO_POSITION, 0), (Sight.WATCHING, 1)])
def test_gps_that_is_not_sure_of_the_vehicle_contradicts_nothing(sight, held_mm):
    assert not begun(reading(1003, 60), sight, held_mm).is_contradicted


@pytest.mark.parametrize(
    ("sight", "held_mm", "guessed_km", "is_leap"),
    [
        (Sight.WATCHING, 0, 0, False),
        (Sight.WATCHING, 1, 0, False),
        (Sight.UNSURE, 0, 0, False),
        (Sight.UNSURE, 1, 0, True),
        (Sight.THAWED, 0, 0, True),
        (Sight.WATCHING, 0, 5, True),
    ],
)
def test_a_counter_may_have_kept_back_a_drive_only_if_the_position_did_too(sight, held_mm, guessed_km, is_leap):
    first = reading(1030, 1810, guessed_km=guessed_km)
    assert begun(first, sight, held_mm, stood_s=1800).is_leap == is_leap


def test_an_offset_is_measured_from_where_gps_would_have_the_counter():
    odometer = counter()
    assert rivals.offset_m(odometer, reading(1030, 600, seen_km=10)) == 20_000
    odometer.scale = 2.0
    assert rivals.offset_m(odometer, reading(1030, 600, seen_km=10)) == 25_000


@pytest.mark.parametrize(("above_m", "is_other"), [(15_999, False), (16_000, True), (24_000, True), (24_001, False)])
def test_a_second_counter_stays_within_15_percent_and_a_step_of_where_it_was(above_m, is_other):
    odometer = counter(reading(1020, 10), reading(1000, 20))
    assert rivals.is_other_counter(odometer, above_m, RULES) == is_other


def test_with_no_earlier_rival_there_is_no_second_counter():
    assert not rivals.is_other_counter(counter(), 0, RULES)


def test_a_rival_that_the_counter_comes_back_from_is_passed_over():
    odometer = counter(reading(1020, 10), reading(1020, 20), reading(1000, 30))
    assert (odometer.rival, odometer.passed_over, odometer.other_offset_m) == (None, 2, 20_000)


def test_a_leap_that_gps_catches_up_with_is_no_second_counter():
    odometer = counter(reading(1002, 60), reading(1002, 120, seen_km=2))
    assert (odometer.rival, odometer.passed_over, last_km(odometer)) == (None, 0, 1002)


@pytest.mark.parametrize(
    ("later", "is_leap", "goes_on"),
    [
        (reading(1018, 20), False, True),
        (reading(1017.9, 20), False, False),
        (reading(1021.5, 20), True, True),
        (reading(1030, 20), False, False),
        (reading(1030, 20, seen_km=0.1), False, True),
        (reading(1030, 20, seen_km=0.1), True, False),
    ],
)
def test_a_rival_may_flicker_or_rise_and_a_new_count_may_be_in_any_unit(later, is_leap, goes_on):
    first = reading(1020, 10)
    rival = Rival(first, first, 1, is_leap, Sight.WATCHING, False)
    assert rivals.goes_on(counter(), rival, later, RULES) == goes_on


@pytest.mark.parametrize(("then_km", "expected_km"), [(1020.9, 1000), (1021, 1020)])
def test_a_leap_takes_over_once_it_has_risen_by_a_step(then_km, expected_km):
    odometer = counter(reading(1020, 1800, blind_steps=1))
    rivals.takes(odometer, odometer.rival, reading(then_km, 1860, 1, blind_steps=1), 0, RULES)
    assert last_km(odometer) == expected_km


@pytest.mark.parametrize(("blind_steps", "doubt"), [(0, Doubt(below_mm=2 * KM)), (1, NO_DOUBT)])
def test_what_a_leap_has_beyond_gps_is_in_doubt_if_gps_watched(blind_steps, doubt):
    odometer = counter(reading(1002.5, 60, 0.5, blind_steps=blind_steps))
    rivals.accept_leap(odometer, odometer.rival, RULES)
    assert (odometer.leapt_mm, odometer.step_doubt, last_km(odometer)) == (2 * KM, doubt, 1002.5)


@pytest.mark.parametrize(
    ("repeats", "sight", "doubt"),
    [(1, Sight.WATCHING, Doubt(below_mm=20 * KM)), (2, Sight.WATCHING, NO_DOUBT), (1, Sight.NO_POSITION, NO_DOUBT)],
)
def test_a_wild_reading_lets_a_leap_stand_and_a_lone_one_is_then_in_doubt(repeats, sight, doubt):
    leap = [reading(1020, 1800 + each, blind_steps=1) for each in range(repeats)]
    odometer = counter(*leap, reading(9000, 1860, blind_steps=1), sight=sight)
    assert (last_km(odometer), odometer.step_doubt) == (1020, doubt)


def test_a_wild_reading_displaces_a_leap_that_gps_contradicts():
    odometer = counter(reading(1003, 60), reading(9000, 120))
    assert (last_km(odometer), odometer.passed_over) == (1000, 1)


def new_count(km_per_km, minutes):
    """It starts from 25 km, while GPS sees a kilometre a minute."""
    return counter(*[reading(25 + each * km_per_km, 60 + 60 * each, 1 + each) for each in range(minutes + 1)])


def test_a_new_count_takes_over_after_five_minutes_and_remembers_the_old_one():
    assert last_km(new_count(1, 4)) == 1000
    odometer = new_count(1, 5)
    assert (last_km(odometer), odometer.other_offset_m, odometer.leapt_mm) == (30, 976_000, 0)


@pytest.mark.parametrize(("km_per_km", "unit"), [(10, 0.1), (MILE, 1)])
def test_a_new_count_that_rises_impossibly_is_in_the_unit_that_fits_gps(km_per_km, unit):
    assert new_count(km_per_km, 5).runs[-1].unit == unit


def test_a_new_count_that_fits_no_unit_never_takes_over():
    odometer = new_count(30, 5)
    assert (last_km(odometer), odometer.rival.readings) == (1000, 1)


@pytest.mark.parametrize(
    ("later", "doubt"),
    [(reading(8, 200, 1), Doubt(above_mm=2 * KM)), (reading(7, 200, 1), NO_DOUBT), (reading(90, 200, 1), NO_DOUBT)],
)
def test_a_young_count_leaves_in_doubt_what_it_may_have_risen_unseen_if_that_is_over_a_step(later, doubt):
    assert rivals.left_over(counter(reading(5, 60), later), RULES) == doubt


@pytest.mark.parametrize(
    ("blind_steps", "held_mm", "guessed_km", "expected_km"),
    [(1, 1, 0, 1030), (1, 0, 9, 1030), (1, 0, 0, 1000), (0, 1, 0, 1000)],
)
def test_a_rival_was_kept_back_if_the_position_jumped_with_it_and_that_proves_to_be_a_gap(
    blind_steps, held_mm, guessed_km, expected_km
):
    odometer = counter(reading(1000, 1800), reading(1030, 1810, blind_steps=blind_steps))
    later = reading(1031, 1870, guessed_km=guessed_km, blind_steps=blind_steps)
    rivals.takes(odometer, odometer.rival, later, held_mm, RULES)
    assert last_km(odometer) == expected_km
