"""Speeds whose unit the file does not state."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from tests.drives import KM_PER_DEGREE, reported
from tests.inputs.importing import load
from tests.inputs.shapes import read

START = datetime(2026, 6, 2, 4, tzinfo=UTC)


def rows(speed, vehicle="van", steps=12, odometer=lambda km: ""):
    """A drive north at 72 km/h, with a fix each 10 s and 200.2 m."""
    return "".join(
        f"{vehicle},{START + timedelta(seconds=10 * n)},{30 + 0.2002 * n / KM_PER_DEGREE:.7f},120,{speed},"
        f"{odometer(0.2002 * n)}\n"
        for n in range(steps + 1)
    )


def table(*parts, name="speed"):
    return f"vehicle,time,lat,lon,{name},odometer_km\n" + "".join(parts)


def speeds(result):
    return {point.speed_m_per_h for point in result.points}


@pytest.mark.parametrize(
    ("written", "unit", "read_as"), [(45, "mph", 72_420), (39, "knots", 72_228), (20, "m/s", 72_000)]
)
def test_two_km_of_positions_show_the_unit_of_a_plain_speed(written, unit, read_as):
    result = read(table(rows(written)))
    assert (speeds(result), len(result.points)) == ({read_as}, 13)
    assert f"speed = 'speed' in {unit}" in result.told
    assert f"so they are read in {unit}" in result.told


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (table(rows(45), name="speed_kmh"), {}),
        (table(rows("45 km/h")), {}),
        (table(rows(45)), {"speed_unit": "km/h"}),
        (table(rows(45, steps=3)), {}),
    ],
    ids=["header", "cell", "flag", "too short to tell"],
)
def test_a_unit_that_is_stated_or_cannot_be_told_stays(content, keys):
    assert speeds(read(content, **keys)) == {45_000}


def test_a_receivers_noise_at_walking_pace_is_no_sign_of_another_unit():
    random = Random(1)
    noisy = "".join(
        f"van,{START + timedelta(seconds=n)},{30 + (2 * n + random.uniform(-8, 8)) / 1000 / KM_PER_DEGREE},120,7.2,\n"
        for n in range(1500)
    )
    assert speeds(read(table(noisy))) == {7200}


@pytest.mark.parametrize(
    "content", [table(rows(51)), table(rows(45, steps=30), rows(72, "car"))], ids=["no unit", "two units"]
)
def test_speeds_that_no_one_unit_fits_are_left_out(content):
    result = read(content)
    assert (speeds(result), "so they are left out" in result.told) == ({None}, True)


def test_positions_that_leap_about_cost_no_speeds():
    leaping = [row.replace(",120,", f",{120 + n % 2 / 10},") for n, row in enumerate(rows(72).splitlines(True))]
    assert speeds(read(table(*leaping))) == {72_000}


def test_speeds_in_mph_side_with_the_positions_against_a_wrong_odometer(mileage):
    content = table(rows(45, steps=200, odometer=lambda km: f"{1000 + 1.15 * km:.3f}"))
    told = load(mileage, "a.csv", content).stderr
    (day,) = reported(mileage)
    assert (round(day["distance_km"]), day["quality"], "If the unit is wrong" in told) == (40, "GOOD", False)
    assert "0 new points" in mileage("import", "a.csv", "--speed-unit", "mph").stdout
