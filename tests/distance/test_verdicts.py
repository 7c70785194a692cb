"""Verdicts on runs that are written down by hand. Close fixes may be 1% too long, or 1.4% too short."""

import pytest
from msgspec.structs import replace

from mileage.distance import odometer_state
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.odometer_state import BLIND, BRIDGED, CATCHING_UP, DISPUTED, FOLLOWED, STALLED, WATCHED, Run
from mileage.distance.parts import Flag, Parts
from mileage.distance.rises import MILE
from mileage.distance.totals import GpsTotals
from mileage.distance.verdicts import Scale, Verdict, exactly, judge, measure
from tests.distance.measure import KM, RULES

ALL_THAT_GPS_SAW = FOLLOWED | {BRIDGED}


def said(read_km, seen_km, legs=1, doubt=NO_DOUBT, **gps_km):
    """What the counter and GPS say. Speeds vouch for the positions, unless `unvouched` says otherwise."""
    gps_mm = {f"{name}_mm": round(length_km * KM) for name, length_km in gps_km.items()}
    gps = GpsTotals(points=1000, seen_mm=round(seen_km * KM), **gps_mm)
    return odometer_state.Testimony(round(read_km * KM), gps, legs, doubt)


def watched(read_km, seen_km, **gps_km):
    return Run({WATCHED: said(read_km, seen_km, **gps_km)})


def verdict_on(run, resolution_m=100):
    (verdict,) = judge([run], resolution_m, RULES)
    return verdict


def outcome(run, resolution_m=100):
    verdict = verdict_on(run, resolution_m)
    if WATCHED in verdict.by_gps:
        return "overruled"
    return "sound" if verdict.is_sound else "doubted"


def scale_of(verdict):
    return pytest.approx((verdict.scale.billed, verdict.scale.least, verdict.scale.most))


@pytest.mark.parametrize(
    ("read_km", "expected"),
    [(92.9, "overruled"), (93.1, "doubted"), (95.9, "doubted"), (96, "sound"), (104, "sound"), (107.1, "overruled")],
)
def test_with_speeds_a_counter_is_sound_within_four_percent_and_overruled_past_seven(read_km, expected):
    assert outcome(watched(read_km, 100)) == expected


@pytest.mark.parametrize(("unvouched_km", "expected"), [(49, "overruled"), (50, "doubted")])
def test_speeds_are_a_witness_only_if_most_of_the_road_has_them(unvouched_km, expected):
    assert outcome(watched(110, 100, unvouched=unvouched_km)) == expected


@pytest.mark.parametrize(
    ("read_km", "by_speeds_km", "expected"),
    [
        (110, 4.9, "overruled"),
        (110, 5.1, "doubted"),
        (110, -9.9, "overruled"),
        (110, -10.1, "doubted"),
        (107.5, -7.9, "overruled"),
        (107.5, -8.1, "doubted"),
    ],
)
def test_speeds_side_with_the_positions_if_they_are_near_and_the_counter_is_not_nearer(read_km, by_speeds_km, expected):
    assert outcome(watched(read_km, 100, by_speeds=by_speeds_km)) == expected


def test_speeds_are_compared_with_the_part_of_the_road_that_has_them():
    assert outcome(watched(110, 100, by_speeds=3.1, unvouched=40)) == "doubted"  # 5.2% of 60 km


def test_an_overruled_counter_is_scaled_to_gps_and_its_errors():
    verdict = verdict_on(watched(80, 100))
    assert scale_of(verdict) == (1.25, 1.24, 1.27)  # 100, 99 and 101.4 km for 80, to half a percent


@pytest.mark.parametrize(("read_km", "scale"), [(95, (1, 1, 1.065)), (105, (1, 0.945, 1))])
def test_a_doubted_counter_stands_and_its_scale_reaches_past_gps(read_km, scale):
    assert scale_of(verdict_on(watched(read_km, 100))) == scale  # 101.4 km for 95, and 99 for 105


@pytest.mark.parametrize(
    ("read_km", "resolution_m", "expected"),
    [
        (3.24, 100, "sound"),
        (3.26, 100, "doubted"),
        (3.37, 100, "doubted"),
        (3.38, 100, "overruled"),
        (4, 1000, "sound"),
    ],
)
def test_on_a_short_run_a_counter_may_be_off_by_its_step_and_150_metres(read_km, resolution_m, expected):
    assert outcome(watched(read_km, 3), resolution_m) == expected  # overruled at one and a half times that


@pytest.mark.parametrize(("read_km", "expected"), [(12.1, "sound"), (12.2, "doubted")])
def test_each_break_in_the_comparison_may_hide_a_step_of_the_counter(read_km, expected):
    sparse = said(read_km, 10)
    sparse = replace(sparse, gps=replace(sparse.gps, points=40))
    run = Run({WATCHED: sparse, BLIND: said(50, 0, legs=3)})
    assert outcome(run, 1000) == expected  # 150 m, and four steps of 1 km that make 2 by chance


@pytest.mark.parametrize(
    ("read_km", "gps_km", "expected"),
    [
        (112.9, {"above": 18.6, "unvouched": 100}, "sound"),
        (113.1, {"above": 18.6, "unvouched": 100}, "doubted"),
        (87.1, {"below": 19, "unvouched": 100}, "sound"),
        (86.9, {"below": 19, "unvouched": 100}, "doubted"),
        (108.9, {"above": 18.6, "by_speeds": 5}, "sound"),
        (109.1, {"above": 18.6, "by_speeds": 5}, "doubted"),
        (91.1, {"below": 19, "by_speeds": -5}, "sound"),
        (90.9, {"below": 19, "by_speeds": -5}, "doubted"),
    ],
)
def test_sparse_fixes_excuse_a_counter_by_most_of_their_doubt_as_far_as_the_speeds_allow(read_km, gps_km, expected):
    assert outcome(watched(read_km, 100, **gps_km)) == expected  # 65% of 20 km, or 4 km more than the speeds


def test_a_counter_that_a_unit_explains_is_sound_in_that_unit():
    verdict = verdict_on(watched(62, 100))
    assert (verdict.unit, verdict.scale, verdict.is_sound) == (MILE, exactly(MILE), True)


def test_a_counter_that_never_rose_gives_no_scale():
    verdict = verdict_on(watched(0, 1.5))
    assert (verdict.by_gps, verdict.scale, verdict.is_sound) == (ALL_THAT_GPS_SAW, exactly(1), False)


@pytest.mark.parametrize(("read_km", "billed"), [(8, 1), (7.9, 1.265)])
def test_two_missing_kilometres_may_be_a_stall_and_give_no_scale(read_km, billed):
    verdict = verdict_on(watched(read_km, 10))
    assert (verdict.by_gps, verdict.scale.billed) == (ALL_THAT_GPS_SAW, pytest.approx(billed))


def test_gps_is_billed_for_a_stall_and_the_counter_for_the_rest():
    verdict = verdict_on(Run({WATCHED: said(82, 80), STALLED: said(1, 20)}))
    assert (WATCHED in verdict.by_gps, STALLED in verdict.by_gps) == (False, True)
    assert (verdict.is_late, verdict.surplus_mm) == (False, 2 * KM)


@pytest.mark.parametrize(("read_km", "is_late"), [(98.95, True), (98.85, False)])
def test_a_stall_is_made_up_if_the_whole_run_is_within_one_percent_and_a_step(read_km, is_late):
    verdict = verdict_on(Run({WATCHED: said(read_km, 96), STALLED: said(0, 4)}))
    assert verdict.is_late == is_late


@pytest.mark.parametrize(("watched_km", "expected"), [(89.1, "sound"), (88.9, "overruled"), (91.5, "overruled")])
def test_a_late_counter_is_billed_only_if_it_ends_up_level_with_gps(watched_km, expected):
    run = Run({WATCHED: said(watched_km, 90), STALLED: said(0, 10), CATCHING_UP: said(10, 0)})
    assert outcome(run) == expected
    assert verdict_on(run).scale.billed == 1


@pytest.mark.parametrize(("watched_km", "expected"), [(94.1, "overruled"), (93.9, "sound")])
def test_a_late_counter_is_never_further_behind_than_it_has_been_seen_to_lag(watched_km, expected):
    assert outcome(Run({WATCHED: said(watched_km, 97), CATCHING_UP: said(3.5, 2), STALLED: said(0, 1)})) == expected


def test_a_counter_that_lags_by_chance_like_one_in_miles_keeps_its_unit():
    verdict = verdict_on(Run({STALLED: said(1, 14), WATCHED: said(6, 6), CATCHING_UP: said(5.4, 0)}))
    assert (verdict.unit, verdict.scale, verdict.by_gps) == (1, Scale(1, 1, MILE), ALL_THAT_GPS_SAW)


@pytest.mark.parametrize(("legs", "watched_km", "unit"), [(4, 9, MILE), (3, 9, 1), (4, 10, 1)])
def test_a_counter_that_hardly_does_anything_but_stall_is_in_another_unit(legs, watched_km, unit):
    run = Run({WATCHED: said(watched_km, watched_km), STALLED: said(60, 100, legs)})
    assert verdict_on(run).unit == unit


@pytest.mark.parametrize(("watched_km", "expected"), [(19, "overruled"), (20, "sound")])
def test_disputed_legs_are_the_exception_unless_they_are_most_of_the_run(watched_km, expected):
    assert outcome(Run({WATCHED: said(watched_km, watched_km), DISPUTED: said(28, 20)})) == expected


def between_sparse_fixes(read_km, short_legs=4, moved_legs=10):
    return Run({BLIND: said(read_km, 0, guessed=130, line=100)}, short_legs=short_legs, moved_legs=moved_legs)


@pytest.mark.parametrize(("read_km", "unit"), [(57.7, None), (57.9, MILE), (15.5, 10), (15.7, None)])
def test_between_sparse_fixes_a_unit_must_put_the_counter_from_the_lines_to_a_fifth_over_the_guess(read_km, unit):
    verdict = verdict_on(between_sparse_fixes(read_km))  # from 93 to 156 km
    assert (None if BLIND in verdict.by_gps else verdict.unit) == unit


@pytest.mark.parametrize(
    ("run", "unit"),
    [(between_sparse_fixes(91.9), MILE), (between_sparse_fixes(92.1), 1), (between_sparse_fixes(62, moved_legs=11), 1)],
)
def test_short_rises_count_if_they_are_two_in_five_and_short_by_over_a_step_in_all(run, unit):
    assert verdict_on(run).unit == unit


def test_a_run_that_gps_hardly_watched_takes_the_scale_of_the_nearest_that_it_did():
    runs = [watched(80, 100), watched(1, 1), watched(1, 1), watched(125, 100), Run(unit=10)]
    assert [verdict.scale.billed for verdict in judge(runs, 100, RULES)] == [1.25, 1.25, 0.8, 0.8, 10]


def beside_a_teleport(before, after):
    return judge([before, replace(after, follows_teleport=True)], 100, RULES)


def test_the_side_of_a_teleport_that_the_counter_disagrees_with_is_false():
    trusted = Verdict(1, exactly(1))
    assert beside_a_teleport(watched(20, 35), watched(50, 50))[0] == trusted
    assert beside_a_teleport(watched(50, 50), watched(20, 35))[1] == trusted


@pytest.mark.parametrize(("read_km", "is_false"), [(105.9, False), (106.1, True)])
def test_the_false_side_is_twice_as_far_from_the_counter_as_the_other(read_km, is_false):
    first, _ = beside_a_teleport(watched(read_km, 100), watched(103, 100))
    assert first.may_be_spoofed != is_false


def test_fixes_that_fit_another_unit_by_chance_do_not_overrule_the_side_that_needs_none():
    first, _ = beside_a_teleport(watched(50, 50), watched(20, 32))
    assert first.unit == 1


def test_fixes_on_both_sides_of_a_teleport_overrule_a_counter_only_if_they_find_the_same_scale():
    alike = beside_a_teleport(watched(80, 100), watched(82, 100))
    unlike = beside_a_teleport(watched(80, 100), watched(85, 100))
    assert [WATCHED in verdict.by_gps for verdict in alike + unlike] == [True, True, False, False]


SOUND = Verdict(1, exactly(1), is_proven=True)


def test_the_counter_is_billed_at_its_scale_with_that_scales_doubt():
    verdict = replace(SOUND, scale=Scale(1.1, 1, 1.3), is_sound=False)
    assert measure(BLIND, said(10, 0), verdict) == (Parts(11 * KM), Doubt(1 * KM, 2 * KM), Flag.ODOMETER_DISAGREES)


@pytest.mark.parametrize(
    ("kind", "changes", "counts"),
    [
        (WATCHED, {}, True),
        (WATCHED, {"is_late": True}, False),
        (WATCHED, {"is_proven": False}, False),
        (WATCHED, {"is_sound": False}, False),
        (BLIND, {"is_sound": False, "scale": exactly(1.2)}, True),
        (BLIND, {"scale": exactly(1.21)}, False),
    ],
)
def test_what_spoke_against_a_leg_counts_unless_the_verdict_explains_it(kind, changes, counts):
    doubt = measure(kind, said(10, 10, doubt=Doubt(above_mm=KM)), replace(SOUND, **changes)).doubt
    assert doubt == (Doubt(above_mm=KM) if counts else NO_DOUBT)


def test_a_counter_that_only_false_fixes_may_speak_against_has_a_range_a_fifth_past_them():
    verdict = replace(SOUND, is_sound=False, may_be_spoofed=True)
    assert measure(DISPUTED, said(10, 15), verdict).doubt == Doubt(above_mm=6 * KM)
    assert measure(BLIND, said(10, 15), verdict).doubt == NO_DOUBT


@pytest.mark.parametrize(
    ("kind", "testimony", "changes", "below_km", "above_km"),
    [
        (BRIDGED, said(0, 10, doubt=Doubt(above_mm=3 * KM)), {}, 0, 3),
        (DISPUTED, said(14, 10), {}, 0, 4),
        (DISPUTED, said(14, 10), {"by_gps": ALL_THAT_GPS_SAW}, 0, 0),
        (STALLED, said(1, 10), {}, 0, 0),
        (STALLED, said(1, 10), {"may_be_spoofed": True}, 9, 0),
        (STALLED, said(1, 10, unvouched=10), {}, 9, 0),
        (STALLED, said(1, 10, unvouched=1, guessed=2), {"surplus_mm": 4 * KM}, 7, 0),
    ],
)
def test_where_gps_is_billed_the_range_holds_a_counter_that_may_be_right(kind, testimony, changes, below_km, above_km):
    verdict = replace(SOUND, **{"by_gps": frozenset([kind]), **changes})
    of_close_fixes = Doubt(100_000, 140_000)
    assert measure(kind, testimony, verdict).doubt == of_close_fixes + Doubt(below_km * KM, above_km * KM)


def test_many_blind_legs_that_fall_short_together_are_named():
    assert measure(BLIND, said(9, 10, legs=20), SOUND).flag == Flag.ODOMETER_SHORT


@pytest.mark.parametrize(("read_km", "unit"), [(0.2, 10), (1.3, 1), (1.2, MILE)])
def test_another_unit_is_tried_only_past_a_quarter_and_the_counters_slack(read_km, unit):
    assert verdict_on(watched(read_km, 2)).unit == unit  # 500 m and 250 m
