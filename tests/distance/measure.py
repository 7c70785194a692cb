"""Points in, kilometres out. The tracks run due north, so a difference in km is a straight line."""

import datetime as dt
from itertools import accumulate

import pytest

import mileage
from mileage.core.rules import EstimateRules
from mileage.distance.estimate import Estimate
from mileage.distance.figure import figure
from mileage.distance.gps import Gps
from mileage.distance.parts import Flag
from mileage.distance.stretches import replay
from tests.drives import point

RULES = EstimateRules()
KM = 1_000_000


def estimate(points):
    """One day's figure, which its stretches must add up to."""
    fold = Estimate()
    fold.add(points, EstimateRules())
    result = figure(fold.summarise(EstimateRules()), None, None)
    assert round(sum(stretch.length_mm for stretch in replay(points, EstimateRules())[0]) / 1000) == result.distance_m
    return result


def followed(points):
    """The GPS rules' state after these fixes."""
    gps = Gps()
    for fix in points:
        gps.add(fix, RULES)
    return gps


def metres(length_m):
    """In mm, to within the rounding of positions."""
    return pytest.approx(length_m * 1000, abs=50)


def parts(points):
    result = estimate(points)
    return {name: getattr(result, f"{name}_m") / 1000 for name in ("odometer", "gps", "guessed", "carried")}


def faults(points):
    """The day's flags, but for the one that a short day gets from readings in whole kilometres."""
    return estimate(points).flags & ~Flag.COARSE.value


def outcome(points):
    return parts(points), faults(points)


def range_km(points):
    result = estimate(points)
    return result.low_m / 1000, result.high_m / 1000


def holds(points, true_km):
    low_km, high_km = range_km(points)
    return low_km <= true_km <= high_km


def days(points):
    reports = [
        mileage.Report("van", dt.datetime.fromtimestamp(each.time_ms / 1000, dt.UTC), **each.measurements())
        for each in points
    ]
    return mileage.daily_distance(reports, timezone="Asia/Shanghai")


def km(odometer=0, gps=0, guessed=0, carried=0):
    """The expected parts, each to within its rounding to metres."""
    return pytest.approx({"odometer": odometer, "gps": gps, "guessed": guessed, "carried": carried}, abs=0.0011)


def fixes(*places, speed=None):
    """From (seconds since noon, km along the road)."""
    return [point(seconds, place, speed) for seconds, place in places]


def moves(*steps, speed=None):
    """From the (seconds, km) that each step takes."""
    return fixes(*accumulate(steps, lambda at, step: (at[0] + step[0], at[1] + step[1]), initial=(0, 0)), speed=speed)


def readings(*values):
    """From (seconds since noon, km on the odometer), with no positions."""
    return [point(seconds, None, odometer=value) for seconds, value in values]
