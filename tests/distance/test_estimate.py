import datetime as dt
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import mileage
from mileage.distance.estimate import Estimate
from mileage.distance.figure import figure, grade
from mileage.distance.parts import Flag
from mileage.distance.stretches import replay
from mileage.rules import EstimateRules
from scripts.stack import clean_environment
from tests.drives import NOON, drive, point, sound


def estimate(points):
    fold = Estimate()
    fold.add(points, EstimateRules())
    result = figure(fold.summarise(EstimateRules()), None, None)
    assert round(sum(stretch.length_mm for stretch in replay(points, EstimateRules())[0]) / 1000) == result.distance_m
    return result


ODOMETERS = {
    "sound": (sound, 0),
    "whole kilometres": (lambda km: int(1000 + km), 0),
    "zeros": (lambda km: 0 if 20 < km < 40 else 1000 + km, 0),
    "one spike": (lambda km: 90_000 if km == 30 else 1000 + km, 0),
    "reset": (lambda km: 1000 + km if km < 30 else km - 29, Flag.ODOMETER_JUMPED),
    "wrap": (lambda km: (999_970 + km) % 1_000_000, Flag.ODOMETER_JUMPED),
    "jump": (lambda km: 1000 + km + 5000 * (km > 30), Flag.ODOMETER_JUMPED),
    "frozen all day": (lambda km: 1000, Flag.ODOMETER_STALLED),
    "frozen third": (lambda km: 1000 + min(km, 20) + max(0, km - 40), Flag.ODOMETER_STALLED),
    "tenfold": (lambda km: (1000 + km) * (10 if km > 30 else 1), Flag.ODOMETER_RESCALED),
    "miles": (lambda km: 1000 + km / 1.609344, Flag.ODOMETER_RESCALED),
    "half speed": (lambda km: 1000 + km / 2, Flag.ODOMETER_DISAGREES),
}


@pytest.mark.parametrize("name", ODOMETERS)
def test_sixty_kilometres_are_sixty_whatever_the_odometer_does(name):
    odometer, flag = ODOMETERS[name]
    result = estimate(drive(60, odometer=odometer))
    assert result.distance_m == pytest.approx(60_000, rel=0.01)
    assert result.flags & flag if flag else not result.flags


def test_an_odometer_a_tenth_above_good_gps_is_billed_and_flagged():
    result = estimate(drive(60, odometer=lambda km: 1000 + km * 1.1))
    assert (result.odometer_m, result.flags, grade(result.flags)) == (66_000, Flag.ODOMETER_DISAGREES, "POOR")


def test_points_without_a_position_still_give_their_odometer():
    assert estimate([point(60 * km, None, odometer=1000 + km) for km in range(31)]).odometer_m == 30_000


@pytest.mark.parametrize("speed", [0, None])
def test_parked_drift_is_no_distance(speed):
    noise = random.Random(1)
    assert estimate([point(10 * step, noise.uniform(-0.01, 0.01), speed) for step in range(1000)]).distance_m == 0


def test_a_position_spike_and_a_point_without_a_fix_add_nothing():
    track = drive(20)
    track[30], track[60] = point(300, 80, 60), point(600, 11, 60, status=0)
    assert estimate(track).distance_m == pytest.approx(20_000, abs=20)


def test_a_gap_is_guessed_and_shown_as_such():
    result = estimate(drive(10) + drive(10, NOON + 1_800_000, from_km=30))
    assert result.gps_m == pytest.approx(20_000, abs=5)
    assert 20_000 <= result.guessed_m <= 26_000
    assert result.flags == Flag.MUCH_GUESSED


def test_the_python_api_takes_points_in_any_order_and_gives_days():
    start = dt.datetime(2026, 6, 1, 23, 50, tzinfo=dt.UTC)
    reports = [mileage.Report("van", start + dt.timedelta(minutes=km), odometer_km=500 + km) for km in range(31)]
    days = mileage.daily_distance(reports[::-1] + reports, timezone="UTC")
    assert [(day.date.day, day.distance_km, day.quality) for day in days] == [(1, 10, "GOOD"), (2, 20, "GOOD")]
    with pytest.raises(mileage.MileageError, match=r"report 0: .* no zone"):
        mileage.daily_distance([mileage.Report("van", dt.datetime(2026, 1, 1), 30, 120)], timezone="UTC")
    with pytest.raises(mileage.MileageError, match="report 1: its vehicle must be a str"):
        mileage.daily_distance([reports[0], mileage.Report("van", "2026-01-01")], timezone="UTC")


@pytest.mark.parametrize(("check", "data"), [("cases", "cases"), ("accuracy", "data/odometer")])
def test_known_answers_and_real_odometers_are_met(shared, check, data):
    environment = clean_environment() | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, shared / "tools/score.py", check, shared / data]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
