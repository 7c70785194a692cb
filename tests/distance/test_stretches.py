import pytest
from msgspec import structs

from mileage.core.rules import EstimateRules
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.gps import Step
from mileage.distance.stretches import Stretch, _by_gps, _joined, _share_out, _slow_down, _stands_out, replay
from mileage.distance.totals import GpsTotals
from tests.distance.measure import fixes
from tests.drives import NOON, drive, point, sound

NO_READINGS, SOUND = "no odometer readings", "nothing contradicts the odometer"
STALLED = "the odometer stood still while the vehicle moved"


def listed(points):
    """(from, to) in seconds since noon, km, method and reason."""
    return [
        (
            (each.start_ms - NOON) / 1000,
            (each.end_ms - NOON) / 1000,
            round(each.length_mm / 1e6, 3),
            each.method,
            each.reason,
        )
        for each in replay(points, EstimateRules())[0]
    ]


def test_a_day_without_movement_has_no_stretches():
    assert listed([]) == listed(fixes((0, 0), (10, 0), (1000, 0))) == []


def test_sound_legs_join_into_one_stretch():
    assert listed(drive(25, odometer=sound, every_s=60)) == [(0, 1500, 25, "odometer", SOUND)]


def test_each_gap_is_a_stretch_of_its_own():
    gap = f"a gap in the positions; {NO_READINGS}"
    assert listed(fixes((0, 0), (60, 1), (120, 2), (1000, 12), (1060, 13), (2000, 14))) == [
        (0, 120, 2, "gps", NO_READINGS),
        (120, 1000, 13, "guessed", gap),
        (1000, 1060, 1, "gps", NO_READINGS),
        (1060, 2000, 1.3, "guessed", gap),
    ]


def test_a_gap_takes_in_the_correction_of_its_end():
    assert listed(fixes((0, 0), (1000, 0), (1010, 9.9), (1020, 10))) == [
        (0, 1000, 13, "guessed", f"a gap in the positions; {NO_READINGS}"),
        (1000, 1020, 0.1, "gps", NO_READINGS),
    ]


def test_a_stretch_starts_at_the_last_real_fix():
    track = [point(0, 0, 36), point(10, 0, 36), point(20, None), point(30, 0.3, 36)]
    assert listed(track) == [(0, 30, 0.3, "gps", NO_READINGS)]


def test_the_ends_of_a_day_without_readings_say_so():
    assert listed(drive(10, odometer=lambda km: sound(km) if 2 <= km <= 7 else None, every_s=60)) == [
        (0, 120, 2, "gps", "before the first odometer reading"),
        (120, 420, 5, "odometer", SOUND),
        (420, 600, 3, "gps", "after the last good reading"),
    ]


def test_a_stalled_counter_is_named_as_the_reason():
    assert listed(drive(10, odometer=lambda km: 1000)) == [(0, 600, 10, "gps", STALLED)]
    assert listed(drive(10, odometer=lambda km: 1000 + min(km, 4))) == [
        (0, 240, 4, "odometer", SOUND),
        (240, 600, 6, "gps", STALLED),
    ]


def test_a_reset_is_a_gps_stretch_between_two_counts():
    assert listed(drive(20, odometer=lambda km: 1000 + km if km <= 8 else km, every_s=60)) == [
        (0, 480, 8, "odometer", SOUND),
        (480, 540, 1, "gps", "the odometer jumped or was reset"),
        (540, 1200, 11, "odometer", SOUND),
    ]


def test_each_point_is_told_what_gps_made_of_it():
    track = fixes((0, 0), (10, 0.1), (20, 0.1), (30, None), (40, 50), (1000, 10), speed=36)
    steps = replay(track, EstimateRules())[1].steps
    assert steps == [Step.STILL, Step.DRIVEN, Step.STALE, Step.NO_FIX, Step.JUMP, Step.GAP]


def test_distance_that_gps_takes_back_comes_off_the_latest_stretches_of_its_kind():
    # A drive, a gap, and then hops between two masts, the first three of which are measured and taken back.
    drive_km = [(0, 0), (10, 0.1), (610, 1.1), (620, 1.2)]
    points = fixes(*drive_km, *[(630 + 10 * hop, 1.5 - 0.3 * (hop % 2)) for hop in range(4)])
    found = [(round(each.length_mm / 1000), each.method) for each in replay(points, EstimateRules())[0]]
    assert found == [(100, "gps"), (1300, "guessed"), (100, "gps")]


def test_distance_is_taken_back_past_a_stretch_of_another_kind():
    lengths = [(500, "gps"), (900, "guessed"), (100, "gps"), (-300, "gps")]
    joined = _joined([Stretch(0, 0, length_mm, method, NO_READINGS) for length_mm, method in lengths])
    assert [(each.length_mm, each.method) for each in joined] == [(300, "gps"), (900, "guessed")]


@pytest.mark.parametrize(
    "odometer", [None, sound, lambda km: 1000 + km * 1.055, lambda km: 1000 + min(km, 15), lambda km: 1000 + km // 1]
)
def test_the_stretches_add_up_to_the_days_length_and_doubt(odometer):
    whole = drive(60, odometer=odometer, every_s=30)
    stretches, replayed = replay(whole[:50] + whole[90:], EstimateRules())
    assert sum(each.length_mm for each in stretches) == replayed.summary.parts.total_mm
    assert sum((each.doubt for each in stretches), NO_DOUBT) == replayed.summary.doubt != NO_DOUBT


def test_a_gap_has_its_own_doubt_and_the_road_around_it_has_little():
    whole = drive(60, every_s=30)
    stretches, _ = replay(whole[:20] + whole[100:], EstimateRules())
    reaches = [(each.method, max(each.doubt.below_m, each.doubt.above_m) > 1000) for each in stretches]
    assert reaches == [("gps", False), ("guessed", True), ("gps", False)]


def stretch(length_mm, method="gps", reason=NO_READINGS, doubt=NO_DOUBT, start_ms=0, end_ms=0):
    return Stretch(start_ms, end_ms, length_mm, method, reason, doubt)


def test_neighbours_join_only_if_their_method_and_their_reason_are_the_same():
    parts = [
        stretch(1, doubt=Doubt(1), start_ms=0, end_ms=1),
        stretch(0, "guessed"),
        stretch(2, doubt=Doubt(2), start_ms=1, end_ms=2),
        stretch(4, reason=STALLED),
        stretch(8, "guessed", STALLED),
    ]
    assert _joined(parts) == [stretch(3, doubt=Doubt(3), end_ms=2), parts[3], parts[4]]


def test_a_stretch_of_no_length_stays_for_a_large_doubt():
    hidden_drive = stretch(0, "guessed", doubt=Doubt(above_mm=5_000_000))
    assert _joined([stretch(0, doubt=Doubt(above_mm=1000)), hidden_drive]) == [hidden_drive]


def test_a_doubt_stands_out_if_it_is_half_of_its_step():
    assert _stands_out(Doubt(below_mm=2_000_000), 4_000_000)
    assert _stands_out(Doubt(above_mm=2_000_000), 4_000_000)
    assert not _stands_out(Doubt(below_mm=2_000_000), 4_000_001)


def test_a_doubt_of_no_one_stretch_is_shared_by_length():
    stretches = [stretch(100, doubt=Doubt(1)), stretch(-50), stretch(200)]
    _share_out(Doubt(10), stretches)
    assert [each.doubt for each in stretches] == [Doubt(4), NO_DOUBT, Doubt(7)]


@pytest.mark.parametrize(
    ("start_s", "end_s", "expected_s"),
    [(50, 73.5, (50, 73.5)), (50, 73.3, (37.3, 73.3)), (10, 11, (0, 36))],
)
def test_a_stretch_beyond_200_kmh_is_given_the_time_that_it_takes_at_130(start_s, end_s, expected_s):
    """1,300 m take 23.4 s and 36 s."""
    fast = stretch(1_300_000, start_ms=NOON + round(1000 * start_s), end_ms=NOON + round(1000 * end_s))
    _slow_down(fast, fixes((0, 0), (100, 0)), EstimateRules())
    assert ((fast.start_ms - NOON) / 1000, (fast.end_ms - NOON) / 1000) == expected_s


def test_no_stretch_reaches_beyond_its_days_points():
    fast = stretch(1_300_000, start_ms=NOON, end_ms=NOON + 1000)
    _slow_down(fast, fixes((0, 0), (30, 0)), EstimateRules())
    assert (fast.start_ms, fast.end_ms) == (NOON, NOON + 30_000)


def of_gps(steps, *totals):
    """The stretches of points a minute apart, given GPS's totals after each but the first."""
    _, replayed = replay(fixes(*((60 * minute, minute) for minute in range(len(steps) + 1))), EstimateRules())
    numbered = [structs.replace(each, points=count) for count, each in enumerate([GpsTotals(), GpsTotals(), *totals])]
    replayed = replayed._replace(steps=[Step.STILL, *steps], totals=numbered)
    found = _by_gps(replayed, numbered[0], numbered[-1], NO_READINGS)
    return [(each.method, each.length_mm, each.doubt.above_m2) for each in found]


def test_a_gap_with_no_guess_keeps_its_doubt_and_a_later_step_keeps_its_own():
    totals = GpsTotals(above_m2=900), GpsTotals(above_m2=904), GpsTotals(above_m2=904)
    assert of_gps([Step.GAP, Step.STILL, Step.STILL], *totals) == [("guessed", 0, 900), ("gps", 0, 4)]


def test_a_guess_that_comes_with_no_gap_is_a_stretch_too():
    assert of_gps([Step.JUMP], GpsTotals(guessed_mm=500, above_m2=9)) == [("guessed", 500, 9)]
