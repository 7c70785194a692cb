"""How steps are sorted into legs, and what the verdict on their run then bills."""

import pytest

from mileage.distance import legs, verdicts
from mileage.distance.doubt import NO_DOUBT
from mileage.distance.odometer import starting_at
from mileage.distance.odometer_state import Reading
from mileage.distance.parts import Flag, Parts
from mileage.distance.totals import GpsTotals
from tests.distance.measure import KM, RULES

ACROSS_A_GAP = GpsTotals(guessed_mm=5 * KM, line_mm=5 * KM, gaps=1, blind_steps=1)


class Judged:
    """Each step is the metres read, and what GPS measured meanwhile."""

    def __init__(self, *steps):
        odometer = starting_at(Reading(1_000_001, 0, GpsTotals()), RULES)
        for read_m, gps in steps:
            odometer.last = Reading(odometer.last.value_m + read_m, 0, odometer.last.gps + gps)
            legs.end_step(odometer, odometer.last, RULES)
        legs.close(odometer, RULES)
        (self.verdict,) = verdicts.judge(odometer.runs, odometer.resolution_m, RULES)
        self.parts, self.doubt, self.flags = Parts(), NO_DOUBT, odometer.flags
        for kind, testimony in odometer.runs[0].legs.items():
            measure = verdicts.measure(kind, testimony, self.verdict)
            self.parts += measure.parts
            self.doubt += measure.doubt
            self.flags |= measure.flag or 0


@pytest.mark.parametrize(
    ("speedless_km", "parts", "flag"),
    [(8, Parts(100_000), Flag.TRANSPORTED), (7.8, Parts(gps_mm=10 * KM), Flag.ODOMETER_STALLED)],
)
def test_a_still_counter_is_believed_if_it_kept_up_with_what_moved_under_power(speedless_km, parts, flag):
    run = Judged((100, GpsTotals(seen_mm=10 * KM, speedless_mm=round(speedless_km * KM))))
    assert (run.parts, run.flags) == (parts, flag)


def test_four_rises_that_are_shorter_than_the_straight_line_show_another_unit():
    assert Judged(*[(3125, ACROSS_A_GAP)] * 3).parts == Parts(9_375_000)
    run = Judged(*[(3125, ACROSS_A_GAP)] * 4)
    assert (run.parts, run.flags) == (Parts(20_116_800), Flag.ODOMETER_RESCALED)  # 12.5 miles
    assert run.doubt == NO_DOUBT


def test_short_rises_that_no_unit_explains_are_billed_by_gps():
    run = Judged(*[(2500, ACROSS_A_GAP)] * 4)
    assert (run.parts, run.flags) == (Parts(guessed_mm=20 * KM), Flag.ODOMETER_DISAGREES)


def test_a_short_rise_among_sound_ones_is_billed_and_what_it_missed_is_in_doubt():
    run = Judged(*[(read_m, ACROSS_A_GAP) for read_m in (5000, 3600, 5000, 3500)])
    assert (run.parts, run.doubt.above_mm) == (Parts(17_100_000), 1_400_000 + 1_500_000)


def test_many_blind_legs_that_fall_short_only_together_are_in_doubt():
    among_jumps = GpsTotals(seen_mm=160_000, blind_steps=1)
    assert Judged(*[(100, among_jumps)] * 19).doubt == NO_DOUBT
    assert Judged(*[(100, among_jumps)] * 20).doubt.above_mm == 20 * 60_000 * 1.2


@pytest.mark.parametrize(("watched_m", "is_proven"), [(1999, False), (2000, True)])
def test_two_watched_kilometres_prove_the_unit(watched_m, is_proven):
    run = Judged((watched_m, GpsTotals(seen_mm=watched_m * 1000)), (5000, ACROSS_A_GAP))
    assert run.verdict.is_proven == is_proven
