"""Seeded mixes of assignments, prices, late points, corrections and closes."""

import os
import random
from collections import Counter
from contextlib import suppress
from decimal import Decimal

import pytest

from mileage.api.database import using
from mileage.core.errors import MileageError
from tests.billing.driving import ms
from tests.corrections.doing import HOUR_MS, load
from tests.drives import drive, put, sound
from tests.timeline.cuts import band, geojson, metres

MONTHS = ["2026-02", "2026-03", "2026-04", "2026-05"]
VEHICLES, CUSTOMERS, PLANS = ["a", "b", "c"], ["Acme", "Bolt"], ["plain", "pool", "fancy"]
SEEDS = range(int(os.environ.get("BILLING_SEEDS", 1)))


class World:
    """Does the same to each database. Only the first closes its months as it goes."""

    def __init__(self, rng, stores):
        self.rng, self.stores, self.offices = rng, stores, [using(store) for store in stores]
        self.start_ms, self.end_ms = ms(stores[0], "2026-01-25"), ms(stores[0], "2026-06-05")
        self.waiting, self.done = [], []
        for vehicle in VEHICLES:
            km, time_ms = 0, ms(stores[0], "2026-02-01")
            while (time_ms := time_ms + rng.choice([3, 20, 200, 500]) * HOUR_MS) < self.end_ms:
                km, length = km + rng.choice([0, 0, 30]), rng.choice([5, 40, 100])
                points = drive(length, time_ms, km, sound if vehicle != "b" else None, every_s=240)
                self.waiting += [
                    (vehicle, source, points) for source in ("x", "y")[: 1 + (vehicle == "c" and rng.random() < 0.4)]
                ]
                km += length
        self.do(lambda office: office.load_zones(geojson(city=[band(50, 300)])))
        for name in PLANS:
            self.price(name)
        self.done.clear()
        for vehicle in VEHICLES[:2]:
            self.do(lambda office, vehicle=vehicle: office.billing.assign(vehicle, "Acme", "2026-02-01", plan="pool"))

    def do(self, action):
        with suppress(MileageError):
            self.done.append([action(office)["id"] for office in self.offices])

    def when(self):
        """Often in the middle of a drive."""
        rng = self.rng
        near = self.waiting and rng.random() < 0.5 and rng.choice(rng.choice(self.waiting)[2]).time_ms + 1234
        return self.stores[0].calendar.show(near or rng.randrange(self.start_ms, self.end_ms))

    def price(self, name=None):
        rng = self.rng
        terms = {"included_km": rng.choice([0, 70, 200]), "per_km": rng.choice(["0.333", "1.07"]), "currency": "EUR"}
        terms["start"], name = None if name else self.when(), name or rng.choice(PLANS)
        terms |= {"tiers": {50: "0.219"}, "zones": {"city": "2.5"}, "private_free": True} if name == "fancy" else {}
        self.do(lambda office: office.billing.set_plan(name, pooled=name == "pool", **terms))

    def arrive(self):
        for _ in range(min(3, len(self.waiting))):
            vehicle, source, points = self.waiting.pop(self.rng.randrange(len(self.waiting)))
            if self.rng.random() < 0.5:
                for store in self.stores:
                    put(store, points, vehicle, source)
                continue
            for office in self.offices:
                load(office, points, vehicle, source)
            self.done.append([office.log()[-1]["id"] for office in self.offices])

    def step(self):
        rng, vehicle, (start, until) = self.rng, self.rng.choice(VEHICLES), sorted([self.when(), self.when()])
        customer, plan, km, number = (
            rng.choice(CUSTOMERS),
            rng.choice([*PLANS, None]),
            rng.choice([-3, 12]),
            rng.randrange(99),
        )
        earlier = self.done and rng.choice(self.done)

        def mark(office):
            trips = office.trips("2026-01-01", "2026-06-30", vehicle=vehicle) or [{"id": 0}]
            return office.mark_trip(trips[number % len(trips)]["id"], "private")

        actions = [
            lambda office: office.billing.assign(vehicle, customer, start, until, plan=plan, replace=True),
            lambda office: office.billing.assign(vehicle, customer, start, plan=plan, replace=number < 70),
            lambda office: office.billing.unassign(vehicle, start, until),
            lambda office: office.adjust(vehicle, start[:10], km, reason="r", source="x"),
            lambda office: office.exclude(vehicle, start, f"{start[:10]}T23:59", reason="r"),
            lambda office: office.add_reading(
                vehicle, int(start[5:7]) * 300 + int(start[8:10]) * 9, start, settle=number < 60
            ),
            lambda office: office.undo_correction(earlier[self.offices.index(office)] if earlier else 0),
            lambda office: office.set_priority(*"xy"[:: km // abs(km)]),
            lambda office: office.load_zones(geojson(city=[band(number, 200 + number)])),
            mark,
        ]
        rng.choice([self.arrive] * 4 + [self.price] + [lambda each=each: self.do(each) for each in actions])()


@pytest.mark.parametrize("seed", SEEDS)
def test_statements_add_up_to_the_timeline_and_to_one_close_at_the_end_and_never_change(
    opened, database_url, tmp_path, seed
):
    rng = random.Random(f"{seed} {database_url[:5]}")
    world = World(rng, [opened(database_url), opened(f"sqlite:///{tmp_path}/late.db")])
    (office, late), issued = world.offices, {}
    for _ in range(4):
        world.arrive()
    for month in MONTHS:
        for _ in range(14):
            world.step()
        drafts = office.billing.statements(month)
        office.billing.close(month, force=True, reason="as it goes")
        issued[month] = office.billing.statements(month)
        assert [each["total_amount"] for each in drafts] == [each["total_amount"] for each in issued[month]]
    assert {month: office.billing.statements(month) for month in MONTHS} == issued

    billed = [(each["customer"], line) for some in issued.values() for each in some for line in each["lines"]]
    assert any(line["kind"] == "adjustment" and line["cause"] for _, line in billed)
    findings = [row for month in ["2026-01", *MONTHS] for row in office.billing.review(month)]
    for vehicle in (row["vehicle"] for row in office.vehicles()):
        own = [line for _, line in billed if line["vehicle"] == vehicle]
        own += [row for row in findings if (row["vehicle"], row["kind"]) == (vehicle, "unassigned")]
        assert metres(own, "km") == metres([office.distance(vehicle, "2026-01-01", "2026-06-01")]), vehicle

    charged, at_the_end = Counter(), Counter()
    for customer, line in billed:
        charged[customer] += Decimal(line["amount"])
    for month in ["2026-01", *MONTHS]:
        late.billing.close(month, force=True, reason="all at once")
        at_the_end.update({each["customer"]: Decimal(each["total_amount"]) for each in late.billing.statements(month)})
    assert charged == at_the_end
