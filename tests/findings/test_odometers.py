"""A truck that goes 50 km north and back on each day, at 2.00 a km. 1 June is a Monday."""

import re

import pytest

from tests.drives import at, point, put
from tests.findings.hiring import brief, hire, on


def shuttle(store, days, odometer, month="06", has_speed=True, source="file"):
    """`days` maps each day that is reported to the km driven before it, and `odometer` a day and km to a reading."""
    points = []
    for day, before_km in days.items():
        start = at(f"2026-{month}-{day:02}T08:00")
        for km in range(101):
            speed = 60 if has_speed else None
            points.append(point(60 * km, 50 - abs(50 - km), speed, odometer(day, before_km + km), start=start))
    put(store, points, "truck", source)


def reported(*days):
    return {day: 100 * (day - 1) for day in days}


def review(office, until="2026-06-11"):
    hire(office, "truck", until=until)
    return office.billing.review("2026-06")


@pytest.mark.parametrize(
    ("after", "found"),
    [
        (lambda km: 9000 + km, []),
        (lambda km: 8000 + km, [("odometer_back", "2026-06-03", "2026-06-09")]),
        (lambda km: km - 800, [("odometer_back", "2026-06-03", "2026-06-09")]),
        (lambda km: None, [("silent", "2026-06-03", "2026-06-09")]),
    ],
    ids=["honest", "wound back", "reset", "missing"],
)
def test_the_km_of_a_silence_are_billed_or_else_at_stake(office, store, after, found):
    shuttle(store, reported(1, 2, 3, 9, 10), lambda day, km: 9000 + km if day <= 3 else after(km))
    rows = review(office)
    assert brief(rows, "kind", "date", "last_date") == found
    billed = float(office.billing.statement("2026-06", "Acme")["total_amount"])
    at_stake = sum(float(row["amount"]) for row in rows)
    assert billed == pytest.approx(1000 if found else 2000, abs=10)
    assert 1990 <= billed + at_stake <= 2200  # ten days were driven, and a silence has parts of two more


def test_an_odometer_that_is_wound_back_in_part_has_far_less_than_usual(office, store):
    shuttle(store, reported(1, 2, 3, 9, 10), lambda day, km: 9000 + km if day <= 3 else 8600 + km)
    (row,) = review(office)
    assert (row["kind"], "has 100 km for that time" in row["detail"]) == ("silent", True)
    assert 400 <= row["km"] <= 600  # 400 km were taken off, in a silence of almost six days


def test_a_truck_that_stood_for_days_has_no_finding(office, store):
    shuttle(store, {1: 0, 2: 100, 3: 200, 9: 300, 10: 400}, lambda day, km: 9000 + km)
    assert review(office) == []


def test_an_odometer_that_goes_missing_across_one_day_is_a_finding(office, store):
    shuttle(store, reported(1, 2, 3, 5), lambda day, km: 9000 + km if day <= 3 else None)
    assert brief(review(office, "2026-06-06"), "kind", "date") == [("silent", "2026-06-03")]


def test_the_long_silences_of_a_truck_with_no_odometer_are_one_finding(office, store):
    shuttle(store, reported(1, 5, 9, 13), lambda day, km: None)
    assert brief(review(office, "2026-06-14"), "kind", "date", "last_date") == [("silent", "2026-06-01", "2026-06-13")]


@pytest.mark.parametrize("has_speed", [True, False])
def test_one_day_that_is_a_quarter_too_high_is_billed_right_or_at_stake(office, store, has_speed):
    shuttle(store, reported(*range(1, 11)), lambda _, km: 9000 + km + min(100, max(0, km - 400)) / 4, "06", has_speed)
    rows = review(office)
    too_much_km = office.billing.statement("2026-06", "Acme")["total_km"] - 1000
    assert too_much_km <= 1 + sum(row["km"] for row in rows if row["date"] == "2026-06-05")


@pytest.mark.parametrize("scale", [0.8, 0.94, 1.06, 1.09])
def test_a_wrong_scale_is_one_finding_across_months_and_silences_which_its_factor_closes(office, store, scale):
    def odometer(_, km):
        return round(9000 + km * scale, 1)

    with on("2026-07-04T12:00"):
        shuttle(store, reported(1, 2, 3, *range(15, 31)), odometer)
        shuttle(store, {1: 3000, 2: 3100, 3: 3200}, odometer, "07")
        hire(office, "truck")
        (row,) = office.billing.findings()
        assert (row["kind"], row["date"], row["last_date"]) == ("odometer_scale", "2026-06-01", "2026-07-03")
        factor, start = re.search(r"factor (\S+) --from ([\d-]+)", row["step"]).groups()
        assert float(factor) == pytest.approx(1 / scale, rel=0.01)

        office.set_vehicle("truck", odometer_factor=float(factor), start=start)
        assert office.billing.findings() == []


def test_an_odometer_that_is_three_percent_high_has_no_finding(office, store):
    shuttle(store, reported(*range(1, 11)), lambda _, km: 9000 + 1.03 * km)
    assert review(office) == []


@pytest.mark.parametrize(("first", "found"), [("sound", []), ("high", [("odometer_scale",)])])
def test_a_wrong_scale_matters_only_in_the_source_that_is_billed(office, store, first, found):
    shuttle(store, reported(*range(1, 11)), lambda _, km: 9000 + km, source="sound")
    shuttle(store, reported(*range(1, 11)), lambda _, km: 9000 + 1.06 * km, source="high")
    office.set_priority(first)
    assert brief(review(office), "kind") == found
