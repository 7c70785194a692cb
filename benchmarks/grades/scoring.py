"""Each simulated day goes through the clock repair and the fold, as a file's rows would."""

import datetime as dt
import random
from typing import NamedTuple

import mileage
from benchmarks.grades.drives import START_MS, simulate
from benchmarks.grades.faults import FAULTS
from mileage.inputs.clocks.repair import ClockRepair

DATE = dt.date(2026, 6, 2)
DENSE_S = 60


class Outcome(NamedTuple):
    seed: int
    faults: tuple[str, ...]
    interval_s: int
    true_km: float
    day: mileage.Day

    @property
    def is_right(self) -> bool:
        return abs(self.day.distance_km - self.true_km) <= max(0.5, 0.02 * self.true_km)


def outcome(seed: int) -> Outcome:
    """A quarter of the days are undisturbed, half have one fault, and a quarter two."""
    rng = random.Random(seed)
    drive = simulate(rng)
    faults = sorted(rng.sample(FAULTS, rng.choice([0, 1, 1, 2])), key=FAULTS.index)
    for fault in faults:
        fault(drive, rng)
    rows = ((number, ("file", "van", "", point), 0) for number, point in enumerate(drive.points()))
    reports = [
        mileage.Report("van", dt.datetime.fromtimestamp(point.time_ms / 1000, dt.UTC), **point.measurements())
        for *_, point in ClockRepair(2 * START_MS, lambda *_: None).events(rows)
    ]
    (day,) = (day for day in mileage.daily_distance(reports, timezone="Asia/Shanghai") if day.date == DATE)
    true_km = (drive.rows[-1].driven_m - drive.rows[0].driven_m) / 1000
    return Outcome(seed, tuple(fault.__name__ for fault in faults), drive.interval_s, true_km, day)


def shares(outcomes: list[Outcome]) -> tuple[float, float]:
    """Of the GOOD days, the share that is right; and of the undisturbed, dense ones, the share that is GOOD."""
    good = [each.is_right for each in outcomes if each.day.quality == "GOOD"]
    calm = [each.day.quality == "GOOD" for each in outcomes if not each.faults and each.interval_s <= DENSE_S]
    return sum(good) / len(good), sum(calm) / len(calm)
