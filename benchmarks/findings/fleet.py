"""A fleet's month, stored and billed through `mileage.Database`."""

import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from benchmarks.findings import trucks
from benchmarks.findings.faults import FAULTS, wound_back_exactly
from benchmarks.findings.trucks import FIRST, MONTH, Truck
from mileage import Database
from mileage.billing.months import Dates
from mileage.core import clock

REVIEWED_AT = datetime(2026, 7, 1, 21, tzinfo=UTC)
"""05:00 on 2 July in Shanghai, before any truck sets off."""
TRUCKS_A_FILE = 50
TRUCKS_A_CUSTOMER = 10


class Plan(NamedTuple):
    name: str
    per_km: float
    included_km: int

    def price(self, km: float) -> float:
        return self.per_km * max(0, km - self.included_km)


PLANS = [Plan("by the km", 1.2, 0), Plan("light", 0.8, 0), Plan("allowance", 1.5, 2000)]


class Truth(NamedTuple):
    """What the simulation knows of a truck, and the product does not."""

    name: str
    customer: str
    plan: Plan
    true_km: float
    bias: float
    fault: str
    """Empty for a sound truck."""
    dates: Dates | None
    leaves_no_trace: bool = False
    """Its reports are those of a sound truck that stood at its depot."""


class Billed(NamedTuple):
    truth: Truth
    km: float
    amount: float
    findings: list[dict[str, Any]]
    """Those of the month's review."""


class Month(NamedTuple):
    trucks: list[Billed]
    points: int
    review_s: float
    """The processor's time for deriving every truck's findings."""


def simulate(folder: Path, count: int, seed: int, one_in: int) -> Month:
    """Bill a month of `count` trucks, of which one in `one_in` has a fault. The database is made in the folder."""
    url = f"sqlite:///{folder}/mileage.db"
    with clock.using(REVIEWED_AT.timestamp), Database(url, timezone="Asia/Shanghai") as database:
        truths = []
        points = 0
        for first in range(0, count, TRUCKS_A_FILE):
            lines = ["vehicle,time,lat,lon,speed_kmh,odometer_km\n"]
            for number in range(first, min(count, first + TRUCKS_A_FILE)):
                truck, truth = _truck(number, seed, one_in)
                truths.append(truth)
                lines += truck.lines()
            points += len(lines) - 1
            file = folder / "points.csv"
            file.write_text("".join(lines))
            database.import_files(file)
        _assign(database, truths, folder)

        began_s = time.process_time()
        review = database.billing.review(MONTH)
        review_s = time.process_time() - began_s
        return Month(_billed(truths, database.billing.statements(MONTH), review), points, review_s)


def _truck(number: int, seed: int, one_in: int) -> tuple[Truck, Truth]:
    rng = Random(f"truck {seed} {number}")
    truck = trucks.sound(f"T{number:04}", rng, seed)
    customer = number // TRUCKS_A_CUSTOMER
    truth = Truth(truck.name, f"C{customer}", rng.choice(PLANS), truck.true_km, truck.bias, "", None)
    if number % one_in == 0:
        fault = FAULTS[number // one_in % len(FAULTS)]
        leaves_no_trace = fault is wound_back_exactly and truck.has_depot
        truth = truth._replace(fault=fault.__name__, dates=fault(truck, rng), leaves_no_trace=leaves_no_trace)
    return truck, truth


def _assign(database: Database, truths: list[Truth], folder: Path) -> None:
    for plan in PLANS:
        database.billing.set_plan(plan.name, per_km=str(plan.per_km), currency="CNY", included_km=plan.included_km)
    lines = [f"{truth.name},{truth.customer},{FIRST},{truth.plan.name}\n" for truth in truths]
    file = folder / "assignments.csv"
    file.write_text("vehicle,customer,from,plan\n" + "".join(lines))
    database.billing.load_assignments(file)


def _billed(truths: list[Truth], statements: list[dict[str, Any]], review: list[dict[str, Any]]) -> list[Billed]:
    lines = defaultdict[str, list[dict[str, Any]]](list)
    for statement in statements:
        for line in statement["lines"]:
            lines[line["vehicle"]].append(line)
    billed = []
    for truth in truths:
        km = sum(float(line["km"]) for line in lines[truth.name])
        amount = sum(float(line["amount"]) for line in lines[truth.name])
        billed.append(Billed(truth, km, amount, [row for row in review if row["vehicle"] == truth.name]))
    return billed
