import datetime as dt

import pytest

import mileage
from mileage.core.rules import EstimateRules
from mileage.distance.estimate import Estimate
from mileage.distance.parts import Flag
from tests.distance.measure import days, moves, readings
from tests.drives import NOON, drive, point, sound


def driving_s(points):
    (day,) = days(points)
    return day.driving_time.total_seconds()


def test_driving_time_counts_movement_between_reports_at_most_five_minutes_apart():
    assert driving_s(moves((60, 1), (300, 5), (40, 0))) == 60 + 300
    assert driving_s(moves((60, 1), (301, 5), (40, 0))) == 60


def test_without_a_fix_a_rising_odometer_is_driving():
    assert driving_s(readings((0, 1000), (300, 1005), (340, 1005))) == 300
    assert driving_s(readings((0, 1000), (301, 1005))) == 0


@pytest.mark.parametrize(("speed", "seconds"), [(2, 10), (1.9, 0), (None, 0)])
def test_without_a_position_a_speed_of_2_kmh_is_driving(speed, seconds):
    assert driving_s([point(0, None, speed, 1000), point(10, None, speed, 1000)]) == seconds


@pytest.mark.parametrize(("reading", "seconds"), [(1000, 0), (1000.1, 10)])
def test_a_stale_fix_is_driving_only_if_the_odometer_rises(reading, seconds):
    assert driving_s([point(0, 0, 36, 1000), point(10, 0, 36, reading)]) == seconds


def test_a_good_fix_decides_whether_the_vehicle_moved():
    assert driving_s([point(0, 0, 0, 1000), point(10, 0, 0, 1001)]) == 0
    assert driving_s([point(0, 0, 36, 1000), point(10, 0.1, 36, 1000)]) == 10


def test_every_point_is_counted_and_timed_whether_usable_or_not():
    fold = Estimate()
    fold.add([point(0, None), point(10, 0), point(20, None)], EstimateRules())
    assert (fold.points, fold.first_ms, fold.last_ms) == (3, NOON, NOON + 20_000)


def test_summarising_after_every_point_changes_nothing():
    rules, whole, resumed = EstimateRules(), Estimate(), Estimate()
    track = drive(12, odometer=sound, every_s=60) + drive(12, NOON + 3_600_000, 30, lambda km: km, every_s=60)
    whole.add(track, rules)
    for each in track:
        resumed.add([each], rules)
        resumed.summarise(rules)
    assert resumed.summarise(rules) == whole.summarise(rules)


def test_the_python_api_takes_points_in_any_order_and_gives_days():
    start = dt.datetime(2026, 6, 1, 23, 50, tzinfo=dt.UTC)
    reports = [mileage.Report("van", start + dt.timedelta(minutes=km), odometer_km=500.05 + km) for km in range(31)]
    days = mileage.daily_distance(reports[::-1] + reports, timezone="UTC")
    assert [(day.date.day, day.distance_km, day.quality) for day in days] == [(1, 10, "GOOD"), (2, 20, "GOOD")]
    with pytest.raises(mileage.MileageError, match=r"report 0: .* no zone"):
        mileage.daily_distance([mileage.Report("van", dt.datetime(2026, 1, 1), 30, 120)], timezone="UTC")
    with pytest.raises(mileage.MileageError, match="report 1: its vehicle must be a str"):
        mileage.daily_distance([reports[0], mileage.Report("van", "2026-01-01")], timezone="UTC")


def unplaced_m(*points):
    fold = Estimate()
    fold.add(list(points), EstimateRules())
    return fold.unplaced_mm / 1000


@pytest.mark.parametrize(
    ("later", "expected_m"),
    [
        (point(36, None, 15), 150),
        (point(36, None, 14.9), 0),
        (point(36, None, 60), 600),
        (point(300, None, 60), 5000),
        (point(301, None, 60), 0),
        (point(36, 0, 50), 500),
        (point(36, 0, 60), 0),
    ],
)
def test_the_way_since_the_last_fix_is_noted_from_fresh_speeds_of_15_kmh(later, expected_m):
    assert unplaced_m(point(0, 0, 60), later) == expected_m


def test_a_new_fix_accounts_for_the_way_since_the_last():
    assert unplaced_m(point(0, 0, 60), point(30, None, 60), point(60, 1, 60)) == 0


def test_time_that_the_counter_has_shown_as_driving_is_not_counted_again_by_the_next_fix():
    assert driving_s([point(0, 0, 60, 1000), point(30, None, 60, 1000.5), point(60, 1, 60, 1001)]) == 60


def test_hops_are_a_drive_if_the_counter_rises_with_them():
    fold = Estimate()
    fold.add([point(60 * step, step % 2, odometer=1000 + step) for step in range(7)], EstimateRules())
    assert not fold.gps.flags & Flag.CELL_TOWERS


def test_hops_that_gps_takes_back_do_not_count_against_a_still_counter():
    points = [point(60 * step, step % 2, odometer=1000 if step < 4 else None) for step in range(7)]
    assert days(points)[0].distance_km == 0


def test_the_last_reading_is_told_when_gps_takes_distance_back():
    fold = Estimate()
    fold.add([point(60 * step, step % 2, odometer=1000 if step < 4 else None) for step in range(5)], EstimateRules())
    assert fold.odometer.last.gps.total_mm == 0
