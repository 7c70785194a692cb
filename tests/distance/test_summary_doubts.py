"""What a day's summary adds to the verdicts on its runs: doubts, their causes, and what its edges owe."""

import pytest
from msgspec.structs import replace

from mileage.distance.doubt import Doubt, by_chance
from mileage.distance.gps import Gps
from mileage.distance.odometer import starting_at
from mileage.distance.odometer_state import BLIND, STALLED, WATCHED, Reading, Run, StartLeap
from mileage.distance.parts import Flag
from mileage.distance.summary import summarise
from mileage.distance.totals import Anchor, GpsTotals
from tests.distance.measure import KM, RULES
from tests.distance.test_verdicts import said
from tests.drives import point

OF_A_FINE_COUNTER = by_chance(100, 100)


def gps_with(totals, **state):
    gps = Gps(**state)
    gps.count(totals)
    return gps


def summary_of(*runs, tail=None, resolution_m=100, **state):
    """Each run is its legs by kind. GPS measured `tail` after the last reading."""
    whole = sum((testimony.gps for run in runs for testimony in run.values()), GpsTotals())
    odometer = starting_at(Reading(1_000_000, 0, GpsTotals()), RULES)
    odometer.leg = odometer.step = odometer.last = Reading(2_000_000, 1, whole)
    odometer.runs = tuple(Run(run) for run in runs)
    odometer.resolution_m = resolution_m
    odometer.risen_ms = 1
    for name, value in state.items():
        setattr(odometer, name, value)
    return summarise(gps_with(whole + (tail or GpsTotals())), odometer, whole.points, whole.points, RULES)


def test_each_run_leaves_a_step_of_the_counter_in_doubt_by_chance():
    assert summary_of(*[{WATCHED: said(50, 50)}] * 4).doubt == by_chance(200, 200)


@pytest.mark.parametrize(
    ("read_km", "seen_km", "below_m", "above_m"),
    [(10, 10, 100, 140), (10, 10.5, 0, 647), (10, 9.5, 595, 0), (50, 51.5, 0, 800), (50, 51.7, 800, 800)],
)
def test_gps_narrows_the_doubt_of_whole_kilometres_if_it_is_within_two_steps(read_km, seen_km, below_m, above_m):
    summary = summary_of({WATCHED: said(read_km, seen_km)}, resolution_m=1000)
    assert summary.doubt == by_chance(below_m, above_m)
    assert summary.causes == Flag.COARSE


def test_a_counter_that_has_flipped_may_count_tenths_of_a_mile():
    summary = summary_of({WATCHED: said(50, 50)}, flags=Flag.ODOMETER_RESCALED.value)
    assert (summary.doubt.reach_m, summary.causes) == (160, 0)


@pytest.mark.parametrize(("tail_doubt_m", "causes"), [(25, 0), (26, Flag.SPARSE)])
def test_gps_is_named_if_its_doubt_is_a_quarter_of_the_days(tail_doubt_m, causes):
    tail = GpsTotals(above_m2=tail_doubt_m**2)  # 26 m beside the counter's 100 make 103
    assert summary_of({WATCHED: said(50, 50)}, tail=tail).causes == causes


@pytest.mark.parametrize(
    ("doubt", "cause"), [(Doubt(above_mm=KM), Flag.ODOMETER_SHORT), (Doubt(below_mm=KM), Flag.ODOMETER_UNCONFIRMED)]
)
def test_what_speaks_against_a_billed_counter_is_named(doubt, cause):
    assert summary_of({BLIND: said(50, 0, doubt=doubt)}).causes == cause


def test_a_leap_from_the_first_value_is_billed_with_the_doubt_of_the_scale():
    start = StartLeap(Reading(990_000, 0, GpsTotals()), is_leap=True, is_contradicted=False, is_lone=False)
    summary = summary_of({WATCHED: said(95, 100)}, start_leap=start)
    assert summary.parts.odometer_mm == 105 * KM
    assert summary.doubt == OF_A_FINE_COUNTER + Doubt(above_mm=105 * 65_000)  # its scale may be 1.065


def test_a_day_closes_behind_by_what_its_last_counter_stalled():
    stalling = {WATCHED: said(50, 50), STALLED: said(1, 9)}
    assert summary_of(stalling).closing.behind_mm == 8 * KM
    assert summary_of(stalling, {WATCHED: said(5, 5)}).closing.behind_mm == 0


@pytest.mark.parametrize(("read_km", "ahead_km"), [(103, 0), (105, 5), (95, 0)])
def test_a_day_opens_ahead_by_what_a_doubted_counter_has_over_gps(read_km, ahead_km):
    assert summary_of({WATCHED: said(read_km, 100)}).opening.ahead_mm == ahead_km * KM


def test_of_a_rise_across_a_gap_only_what_gps_contradicts_is_ahead():
    across_a_gap = said(20, 1, doubt=Doubt(below_mm=3 * KM))
    across_a_gap = replace(across_a_gap, gps=replace(across_a_gap.gps, blind_steps=1))
    assert summary_of({BLIND: across_a_gap}).opening.ahead_mm == 3 * KM


@pytest.mark.parametrize(("seen_km", "is_doubted"), [(2, False), (1.9, True)])
def test_a_dead_counter_may_be_right_if_gps_saw_under_a_tenth_of_what_it_guessed(seen_km, is_doubted):
    summary = summary_of({STALLED: said(0, seen_km, guessed=20)}, risen_ms=0)
    assert summary.closing.behind_mm == summary.parts.total_mm
    assert (summary.doubt.below_mm > summary.parts.total_mm) == is_doubted


@pytest.mark.parametrize(("speed", "seconds", "error_km"), [(None, 1000, 3), (60, 1000, 0.2), (60, 100_000, 5)])
def test_among_many_jumps_half_is_in_doubt_or_with_speeds_a_share_by_the_interval(speed, seconds, error_km):
    ends = {"first": Anchor(point(0, 0, speed)), "last": point(seconds, 10, speed)}
    gps = gps_with(GpsTotals(seen_mm=10 * KM, unvouched_mm=6 * KM), fixes=100, jumps=5, **ends)
    error_mm = round(error_km * KM)
    assert summarise(gps, None, 100, 100, RULES).doubt == Doubt(100_000 + error_mm, 140_000 + error_mm)
