"""Seeded mixes of assignments, prices, late points, corrections and closes."""

import os
import random
from collections import Counter
from datetime import date
from decimal import Decimal
from typing import NamedTuple

import pytest

from mileage.api.database import using
from mileage.core.errors import MileageError
from tests.billing.driving import ms
from tests.corrections.doing import HOUR_MS, load
from tests.drives import drive, put, sound
from tests.timeline.cuts import band, geojson, metres

MONTHS = ["2026-02", "2026-03", "2026-04", "2026-05"]
VEHICLES = ["a", "b", "c"]
CUSTOMERS = ["Acme", "Bolt"]
PLANS = ["plain", "pool", "fancy"]
STEPS_IN_A_MONTH = 14
SEEDS = range(int(os.environ.get("BILLING_SEEDS", 1)))


class Drive(NamedTuple):
    vehicle: str
    source: str
    points: list


class World:
    """Does the same to each database, and counts the steps that took effect and those that were refused."""

    def __init__(self, rng, stores):
        self.rng = rng
        self.stores = stores
        self.offices = [using(store) for store in stores]
        self.start_ms = ms(stores[0], "2026-01-25")
        self.end_ms = ms(stores[0], "2026-06-05")
        self.waiting = [each for vehicle in VEHICLES for each in self.drives_of(vehicle)]
        self.undoable = []  # for each change, its line in each database's log
        self.took_effect = 0
        self.refusals = []

        self.do(lambda office: office.load_zones(geojson(city=[band(50, 300)])))
        for name in PLANS:
            self.set_plan(name, start=None)
        self.undoable.clear()
        for vehicle in VEHICLES[:2]:
            self.do(lambda office, vehicle=vehicle: office.billing.assign(vehicle, "Acme", "2026-02-01", plan="pool"))
        assert self.refusals == []

    def drives_of(self, vehicle):
        """Vehicle b has no odometer, and some of c's drives come from two sources."""
        km = 0
        time_ms = ms(self.stores[0], "2026-02-01")
        while (time_ms := time_ms + self.rng.choice([3, 20, 200, 500]) * HOUR_MS) < self.end_ms:
            km += self.rng.choice([0, 0, 30])  # driven unseen
            length = self.rng.choice([5, 40, 100])
            points = drive(length, time_ms, km, None if vehicle == "b" else sound, every_s=240)
            yield Drive(vehicle, "x", points)
            if vehicle == "c" and self.rng.random() < 0.4:
                yield Drive(vehicle, "y", points)
            km += length

    def do(self, action):
        """Returns whether the action took effect. It must do so in all of the databases, or in none."""
        entries = []
        refusals = []
        for office in self.offices:
            try:
                entries.append(action(office)["id"])
            except MileageError as error:
                refusals.append(str(error))
        if refusals:
            assert entries == [], refusals
            self.refusals.append(refusals[0])
            return False
        self.undoable.append(entries)
        return True

    def when(self):
        """An instant, which is often in the middle of a drive."""
        if self.waiting and self.rng.random() < 0.5:
            time_ms = self.rng.choice(self.rng.choice(self.waiting).points).time_ms + 1234
        else:
            time_ms = self.rng.randrange(self.start_ms, self.end_ms)
        return self.stores[0].calendar.show(time_ms)

    def set_plan(self, name, start):
        terms = {"included_km": self.rng.choice([0, 70, 200]), "per_km": self.rng.choice(["0.333", "1.07"])}
        if name == "pool":
            terms["pooled"] = True
        if name == "fancy":
            terms |= {"tiers": {50: "0.219"}, "zones": {"city": "2.5"}, "private_free": True}
        return self.do(lambda office: office.billing.set_plan(name, currency="EUR", start=start, **terms))

    def arrive(self):
        """Up to three drives come, each as live points or as an import."""
        for _ in range(min(3, len(self.waiting))):
            vehicle, source, points = self.waiting.pop(self.rng.randrange(len(self.waiting)))
            if self.rng.random() < 0.5:
                for store in self.stores:
                    put(store, points, vehicle, source)
            else:
                for office in self.offices:
                    load(office, points, vehicle, source)
                self.undoable.append([office.log()[-1]["id"] for office in self.offices])

    def step(self):
        kind = self.rng.choices(["arrive", "price", "change"], weights=[4, 1, 10])[0]
        if kind == "arrive" and self.waiting:
            self.arrive()
            self.took_effect += 1
        elif kind == "price":
            self.took_effect += self.set_plan(self.rng.choice(PLANS), start=self.when())
        else:
            self.took_effect += self.do(self.some_change())

    def some_change(self):
        """Everything is drawn here, so that the action is the same in each database."""
        rng = self.rng
        vehicle = rng.choice(VEHICLES)
        start, until = sorted([self.when(), self.when()])
        day = date.fromisoformat(start[:10])
        customer = rng.choice(CUSTOMERS)
        plan = rng.choice([*PLANS, None])
        km = rng.choice([-3, 12])
        dashboard_km = day.month * 300 + day.day * 9  # which rises with time
        sources = rng.sample(["x", "y"], 2)
        number = rng.randrange(99)
        to_undo = dict(zip(self.offices, rng.choice(self.undoable), strict=True))

        def mark(office):
            trips = office.trips("2026-01-01", "2026-06-30", vehicle=vehicle) or [{"id": 0}]
            return office.mark_trip(trips[number % len(trips)]["id"], "private")

        actions = [
            lambda office: office.billing.assign(vehicle, customer, start, until, plan=plan, replace=True),
            lambda office: office.billing.assign(vehicle, customer, start, plan=plan, replace=number < 70),
            lambda office: office.billing.unassign(vehicle, start, until),
            lambda office: office.adjust(vehicle, str(day), km, reason="r", source="x"),
            lambda office: office.exclude(vehicle, start, f"{day}T23:59", reason="r"),
            lambda office: office.add_reading(vehicle, dashboard_km, start, settle=number < 60),
            lambda office: office.undo_correction(to_undo[office]),
            lambda office: office.set_priority(*sources),
            lambda office: office.load_zones(geojson(city=[band(number, 200 + number)])),
            mark,
        ]
        return rng.choice(actions)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow_on_mysql
def test_statements_add_up_to_the_timeline_and_to_one_close_at_the_end_and_never_change(
    opened, database_url, tmp_path, seed
):
    """`office` closes each month as it goes, and `late` closes them all after the last step."""
    rng = random.Random(f"{seed} {database_url[:5]}")
    world = World(rng, [opened(database_url), opened(f"sqlite:///{tmp_path}/late.db")])
    office, late = world.offices
    issued = {}
    for _ in range(4):
        world.arrive()
    for month in MONTHS:
        for _ in range(STEPS_IN_A_MONTH):
            world.step()
        drafts = office.billing.statements(month)
        office.billing.close(month, force=True, reason="as it goes")
        issued[month] = office.billing.statements(month)
        assert [each["total_amount"] for each in drafts] == [each["total_amount"] for each in issued[month]]
    assert world.took_effect >= 2 / 3 * len(MONTHS) * STEPS_IN_A_MONTH, world.refusals
    assert {month: office.billing.statements(month) for month in MONTHS} == issued

    billed = [(each["customer"], line) for some in issued.values() for each in some for line in each["lines"]]
    assert any(line["kind"] == "adjustment" and line["cause"] for _, line in billed)
    findings = [row for month in ["2026-01", *MONTHS] for row in office.billing.review(month)]
    for vehicle in (row["vehicle"] for row in office.vehicles()):
        own = [line for _, line in billed if line["vehicle"] == vehicle]
        own += [row for row in findings if (row["vehicle"], row["kind"]) == (vehicle, "unassigned")]
        assert metres(own, "km") == metres([office.distance(vehicle, "2026-01-01", "2026-06-01")]), vehicle

    charged = Counter()
    at_the_end = Counter()
    for customer, line in billed:
        charged[customer] += Decimal(line["amount"])
    for month in ["2026-01", *MONTHS]:
        late.billing.close(month, force=True, reason="all at once")
        at_the_end.update({each["customer"]: Decimal(each["total_amount"]) for each in late.billing.statements(month)})
    assert charged == at_the_end
