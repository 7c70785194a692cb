"""How steps are sorted into legs, and what the verdict on their run then bills."""

import pytest

from mileage.distance import legs, verdicts
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.odometer import starting_at
from mileage.distance.odometer_state import BLIND, CATCHING_UP, DISPUTED, STALLED, WATCHED, Reading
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


def seen(km, **others):
    return GpsTotals(seen_mm=round(km * KM), **others)


def after_steps(*steps):
    """The state of a fine counter. Each step is the kilometres read, and what GPS measured meanwhile."""
    odometer = starting_at(Reading(1_000_001, 0, GpsTotals()), RULES, log=[])
    for read_km, gps in steps:
        odometer.last = Reading(odometer.last.value_m + round(1000 * read_km), 0, odometer.last.gps + gps)
        legs.end_step(odometer, odometer.last, RULES)
    return odometer


def kinds(*steps):
    odometer = after_steps(*steps)
    legs.end_leg(odometer, RULES)
    return [leg.kind for leg in odometer.log]


def test_a_leg_ends_when_gps_has_seen_ten_kilometres():
    assert [leg.testimony.read_mm for leg in after_steps(*[(1, seen(1))] * 25).log] == [10 * KM, 10 * KM]


def test_a_counter_may_catch_up_by_a_tenth_more_than_it_has_missed_in_its_legs_and_since():
    odometer = after_steps((1, seen(9)), (5, ACROSS_A_GAP), (2, seen(2.5)), (2, seen(2.5)))
    assert legs.behind_mm(odometer) == pytest.approx((8 + 1) * 1.1 * KM)
    assert legs.behind_mm(after_steps((3, seen(2.5)))) == 0


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        ((2.79, seen(2)), WATCHED),
        ((2.81, seen(2)), CATCHING_UP),
        ((11.09, seen(2)), CATCHING_UP),
        ((11.11, seen(2)), DISPUTED),
        ((8, seen(0, guessed_mm=3_999_000)), CATCHING_UP),
        ((8, seen(0, guessed_mm=4 * KM)), BLIND),
    ],
)
def test_after_a_stall_a_sudden_rise_that_no_gap_explains_is_catching_up(step, kind):
    assert kinds((1, seen(9)), step) == [STALLED, kind]  # from a quarter more than GPS to 8.8 km more, and 300 m


@pytest.mark.parametrize(
    ("blind_steps", "misplaced_mm", "kind"), [(1, 0, BLIND), (1, KM, WATCHED), (2, KM, BLIND), (0, KM, WATCHED)]
)
def test_a_jump_makes_a_step_blind_unless_it_is_the_one_of_a_teleport(blind_steps, misplaced_mm, kind):
    assert kinds((5, seen(5, blind_steps=blind_steps, misplaced_mm=misplaced_mm))) == [kind]


@pytest.mark.parametrize(
    ("read_km", "kind", "doubt"),
    [
        (11, WATCHED, NO_DOUBT),
        (11.5, WATCHED, Doubt(below_mm=1_800_000)),
        (8, WATCHED, Doubt(above_mm=2_400_000)),
        (12.79, WATCHED, Doubt(below_mm=3_348_000)),
        (12.81, DISPUTED, NO_DOUBT),
    ],
)
def test_a_leg_is_in_doubt_past_a_tenth_and_disputed_past_a_quarter_and_300_metres(read_km, kind, doubt):
    (leg,) = after_steps((read_km, seen(10))).log
    assert (leg.kind, leg.testimony.doubt) == (kind, doubt)


@pytest.mark.parametrize(("read_km", "is_doubted"), [(2.32, False), (2.34, True)])
def test_a_short_leg_may_be_off_by_gpss_errors_and_300_metres(read_km, is_doubted):
    odometer = after_steps((read_km, seen(2)))
    legs.end_leg(odometer, RULES)
    assert (odometer.log[0].testimony.doubt != NO_DOUBT) == is_doubted


def test_the_unit_is_learnt_from_disputed_legs():
    assert after_steps((100, seen(10))).scale == 0.1


def test_past_eight_runs_the_last_takes_all_further_legs():
    assert len(after_steps(*[(1, seen(1, misplaced_mm=KM))] * 20).runs) == 8


def test_a_counter_that_stands_at_road_speed_may_have_missed_a_fifth_more_than_the_speeds_say():
    odometer = after_steps((1.5, seen(1, blind_steps=1, rolled_mm=10 * KM)))
    assert odometer.log[0].testimony.doubt == Doubt(above_mm=(1000 + 12_000 - 1500) * 1000)
    assert odometer.flags == Flag.ODOMETER_STALLED


@pytest.mark.parametrize(("above_km", "missed_km"), [(1, 4 + 1), (9, 4 + 5)])
def test_a_short_rise_may_have_missed_gpss_doubt_too_up_to_half_the_guess(above_km, missed_km):
    gap = GpsTotals(guessed_mm=10 * KM, line_mm=8 * KM, blind_steps=1, above_mm=above_km * KM)
    assert after_steps((6, gap)).log[0].testimony.doubt == Doubt(above_mm=missed_km * KM)


@pytest.mark.parametrize(
    ("seen_km", "is_contradicted", "has_stalled", "kind"),
    [
        (0.5, True, False, DISPUTED),
        (0.49, True, False, BLIND),
        (0.5, False, False, BLIND),
        (0, True, True, CATCHING_UP),
    ],
)
def test_a_leap_is_blind_unless_gps_watched_the_vehicle_move_or_the_counter_stall(
    seen_km, is_contradicted, has_stalled, kind
):
    odometer = after_steps((0, seen(3))) if has_stalled else after_steps()
    odometer.leapt_mm = 10 * KM
    odometer.step_doubt = Doubt(below_mm=10 * KM) if is_contradicted else NO_DOUBT
    odometer.last = Reading(odometer.last.value_m + 10_500, 0, odometer.last.gps + seen(seen_km))
    legs.close(odometer, RULES)
    assert [leg.kind for leg in odometer.log if leg.testimony.read_mm] == [kind]
