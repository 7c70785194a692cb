"""Each simulated day goes through the clock repair and the fold, as a file's rows would."""

import datetime as dt
import random
from typing import NamedTuple

import mileage
from benchmarks.grades.drives import START_MS, simulate
from benchmarks.grades.faults import FAULTS, HELD_OUT
from mileage.core.point import Point
from mileage.inputs.clocks.repair import ClockRepair

DATE = dt.date(2026, 6, 2)
DENSE_S = 60


class Simulated(NamedTuple):
    faults: tuple[str, ...]
    interval_s: int
    true_km: float
    points: list[Point]


class Outcome(NamedTuple):
    seed: int
    faults: tuple[str, ...]
    interval_s: int
    true_km: float
    day: mileage.Day

    @property
    def is_right(self) -> bool:
        return abs(self.day.distance_km - self.true_km) <= max(0.5, 0.02 * self.true_km)

    @property
    def is_in_range(self) -> bool:
        return self.day.low_km <= self.true_km <= self.day.high_km

    @property
    def is_good(self) -> bool:
        return self.day.quality == "GOOD"


def simulated(seed: int, is_held_out: bool = False) -> Simulated:
    """A quarter of the days are undisturbed, half have one fault, and a quarter two. A held-out day has one."""
    rng = random.Random(seed)
    drive = simulate(rng)
    if is_held_out:
        faults = [rng.choice(HELD_OUT)]
    else:
        faults = sorted(rng.sample(FAULTS, rng.choice([0, 1, 1, 2])), key=FAULTS.index)
    for fault in faults:
        fault(drive, rng)
    rows = ((number, ("file", "van", "", point), 0) for number, point in enumerate(drive.points()))
    points = [point for *_, point in ClockRepair(2 * START_MS, lambda *_: None).events(rows)]
    true_km = (drive.rows[-1].driven_m - drive.rows[0].driven_m) / 1000
    return Simulated(tuple(fault.__name__ for fault in faults), drive.interval_s, true_km, points)


def outcome(seed: int, is_held_out: bool = False) -> Outcome:
    faults, interval_s, true_km, points = simulated(seed, is_held_out)
    reports = [
        mileage.Report("van", dt.datetime.fromtimestamp(point.time_ms / 1000, dt.UTC), **point.measurements())
        for point in points
    ]
    (day,) = (day for day in mileage.daily_distance(reports, timezone="Asia/Shanghai") if day.date == DATE)
    return Outcome(seed, faults, interval_s, true_km, day)


def share_in_range(outcomes: list[Outcome]) -> float:
    return sum(each.is_in_range for each in outcomes) / len(outcomes)


def share_right_of_good(outcomes: list[Outcome]) -> float:
    good = [each for each in outcomes if each.is_good]
    return sum(each.is_right for each in good) / len(good)


def share_good_of_calm(outcomes: list[Outcome]) -> float:
    """Of the undisturbed days with fixes up to `DENSE_S` apart, the share that is GOOD."""
    calm = [each for each in outcomes if not each.faults and each.interval_s <= DENSE_S]
    return sum(each.is_good for each in calm) / len(calm)
