from mileage.core.rules import EstimateRules
from mileage.distance.gps import Step
from mileage.distance.stretches import Stretch, _joined, replay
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
        (1010, 1020, 0.1, "gps", NO_READINGS),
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
    assert replay(track, EstimateRules())[1] == [Step.STILL, Step.DRIVEN, Step.STALE, Step.NO_FIX, Step.JUMP, Step.GAP]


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
