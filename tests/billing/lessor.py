"""A lessor whose year is drawn from a seed. It enters changes, and keeps its own notes of what stands."""

import calendar
from collections import Counter, defaultdict
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from mileage.api.database import using
from mileage.core.errors import MileageError
from tests.billing import reference_pricing as reference
from tests.billing.driving import ms
from tests.billing.reference_pricing import NEVER, Hire, Period, Terms, Waiver
from tests.corrections.doing import DAY_MS, HOUR_MS, load
from tests.drives import drive, put, sound

MONTHS = [f"{2026 + index // 12}-{index % 12 + 1:02}" for index in range(15)]
VEHICLES = ["a", "b", "c", "d", "e", "spare"]
CUSTOMERS = ["Acme", "Bolt", "Cargo"]
PLANS = {
    "plain": {},
    "least": {"minimum": "90", "fee": "20"},
    "lease": {"allowance": "term", "fee": "300"},
    "roll": {"allowance": "rollover"},
    "pool": {"pooled": True},
    "rolling pool": {"pooled": True, "allowance": "rollover"},
}


class Drive(NamedTuple):
    vehicle: str
    points: list
    arrives_ms: int


class Happened(NamedTuple):
    cause: str  # as an adjustment would name it
    vehicle: str | None = None


class Lessor:
    """Each step returns whether it took effect."""

    def __init__(self, rng, store):
        self.rng = rng
        self.store = store
        self.office = using(store)
        self.billing = self.office.billing
        self.start_ms = self.now_ms = ms(store, "2026-01-01")
        self.drives = [each for vehicle in VEHICLES for each in self._drives_of(vehicle)]
        self.waiting = list(self.drives)
        self.happened = []
        self.refusals = []
        self.undoable = defaultdict(list)  # lines of the log, by kind of step
        self.waivers = {}  # this and the next two have what stands, by line of the log
        self.credits = {}
        self.billing_days = {}
        self.closed_with = {customer: [] for customer in CUSTOMERS}  # the billing day of each closed month
        self.hires = []
        self.hires_ever = set()
        self.numbers = Counter()

    def open_for_business(self):
        for name in PLANS:
            self._set_plan(name)
        self._assign("a", "Acme", self.start_ms + 9 * DAY_MS, plan="lease", contract=self._new_number("Acme"))
        self._assign("b", "Acme", self.start_ms, plan="roll", contract=self._new_number("Acme"))
        pool = self.rng.choice(["pool", "rolling pool"])
        self._assign("c", "Bolt", self.start_ms, plan=pool, contract=self.rng.choice([None, self._new_number("Bolt")]))
        self._assign("d", "Bolt", self.start_ms + 3 * DAY_MS, plan=pool)
        self._assign("e", "Cargo", self.start_ms, plan="least")
        self.undoable.clear()
        assert self.refusals == []

    def pass_time(self, until_ms):
        """The drives that are due come, each as live points or as an import."""
        self.now_ms = until_ms
        for each in [each for each in self.waiting if each.arrives_ms <= until_ms]:
            self.waiting.remove(each)
            if self.rng.random() < 0.7:
                put(self.store, each.points, each.vehicle, "x")
            else:
                load(self.office, each.points, each.vehicle, "x")
                self.undoable["import"].append((self.office.log()[-1]["id"], each.vehicle))
            self.happened.append(Happened("late points", each.vehicle))

    # What stands

    def facts(self, km_between):
        terms = [self._terms_of(row) for row in self.billing.plans()]
        return reference.Facts(terms, self.hires, list(self.waivers.values()), km_between)

    def contracts(self):
        return reference.contracts_of(self.hires)

    def billing_day(self, customer):
        return [1, *(day for whose, day in self.billing_days.values() if whose == customer)][-1]

    def first_open(self, customer):
        return MONTHS[len(self.closed_with[customer])]

    def periods(self, customer):
        """Those that are closed, and the first open one."""
        days = [*self.closed_with[customer], self.billing_day(customer)]
        found = []
        for month, day in zip(["2025-12", *MONTHS], days, strict=False):
            whole_from_ms = self._end_ms(month, day)
            until_ms = self._end_ms(MONTHS[len(found)], day)
            found.append(Period(found[-1].until_ms if found else whole_from_ms, until_ms, until_ms - whole_from_ms))
        return found

    def show(self, time_ms):
        return None if time_ms in (None, NEVER) else self.store.calendar.show(time_ms)

    # Steps

    def hire(self):
        """A new contract, which takes the vehicle from whoever has it."""
        customer = self.rng.choice(CUSTOMERS)
        from_ms = self._when()
        until_ms = self.rng.choice([None, None, from_ms + self._while()])
        number = self.rng.choice([None, self._new_number(customer), self._new_number(customer)])
        plan = self.rng.choice([*PLANS, "lease", None])
        idle = [each for each in VEHICLES if not any(h.vehicle == each and h.until_ms > from_ms for h in self.hires)]
        return self._assign(self.rng.choice(idle or VEHICLES), customer, from_ms, until_ms, plan, number)

    def replace_in_turn(self):
        hire, from_ms = self._during(lambda hire: hire.number)
        if hire is None:
            return False
        until_ms = from_ms + self._while()
        self._unassign(hire.vehicle, from_ms, until_ms)
        return self._stand_in(hire, from_ms, until_ms)

    def replace_side_by_side(self):
        hire, from_ms = self._during(lambda hire: hire.number)
        return hire is not None and self._stand_in(hire, from_ms, from_ms + self._while())

    def make_a_gap(self):
        hire, from_ms = self._during()
        return hire is not None and self._unassign(hire.vehicle, from_ms, from_ms + self._while() // 4)

    def take_back(self):
        """A return, which is often entered late. Mostly it is that of a term, if one is running."""
        on_term = any(hire.plan == "lease" and hire.until_ms > self.now_ms for hire in self.hires)
        wants_term = on_term and self.rng.random() < 0.6
        hire, from_ms = self._during(lambda hire: hire.plan == "lease" or not wants_term)
        return hire is not None and self._unassign(hire.vehicle, from_ms)

    def extend(self):
        """A contract that has ended goes on. Mostly it is a term, which may have had its true-up."""
        ended = [each for each in self.contracts() if each.until_ms < self.now_ms]
        terms = [each for each in ended if each.hires[-1].plan == "lease"]
        if not ended:
            return False
        last = max(self.rng.choice(terms * 3 + ended).hires, key=lambda hire: hire.until_ms)
        until_ms = self.rng.choice([None, last.until_ms + self._while(), self.now_ms + self._while()])
        return self._assign(last.vehicle, last.customer, last.until_ms, until_ms, last.plan, last.number)

    def change_plan(self):
        hire, from_ms = self._during()
        plan = self.rng.choice(list(PLANS))
        return hire is not None and self._assign(hire.vehicle, hire.customer, from_ms, hire.until_ms, plan, hire.number)

    def give_a_number(self):
        hire, _ = self._during(lambda hire: not hire.number)
        if hire is None:
            return False
        number = self._new_number(hire.customer)
        return self._assign(hire.vehicle, hire.customer, hire.from_ms, hire.until_ms, hire.plan, number)

    def new_price(self):
        return self._set_plan(self._a_plan(), start=self.show(self._when()))

    def mend_a_mistake(self):
        return self._set_plan(self._a_plan(), start=self.rng.choice([None, self.show(self._when())]), mistake=True)

    def move_billing_day(self):
        customer = self.rng.choice(CUSTOMERS)
        day = self.rng.choice([each for each in (1, 26, 31, 10) if each != self.billing_day(customer)])
        happened = Happened("a changed billing day")
        entry = self._enter("billing day", happened, self.billing.set_customer, customer, billing_day=day)
        self.billing_days[entry] = customer, day
        return True

    def adjust(self):
        vehicle, time_ms = self._in_a_drive()
        at = self.show(time_ms)
        km = self.rng.choice([-3, 12, 70])
        happened = Happened("an adjustment by hand", vehicle)
        return self._enter("adjust", happened, self.office.adjust, vehicle, at[:10], km, at=at, source="x", reason="r")

    def exclude(self):
        vehicle, time_ms = self._in_a_drive()
        period = self.show(time_ms), self.show(time_ms + HOUR_MS)
        return self._enter(
            "exclude", Happened("an exclusion", vehicle), self.office.exclude, vehicle, *period, reason="towed"
        )

    def waive(self):
        vehicle, from_ms = self._in_a_drive()
        until_ms = from_ms + self.rng.choice([HOUR_MS // 3, self._while()])
        period = self.show(from_ms), self.show(until_ms)
        entry = self._enter("waive", Happened("a waiver", vehicle), self.billing.waive, vehicle, *period, reason="r")
        if entry:
            self.waivers[entry] = Waiver(vehicle, from_ms, until_ms)
        return entry

    def credit(self):
        customer = self.rng.choice(CUSTOMERS)
        amount = Decimal(self.rng.choice(["150", "33.33", "-80"]))
        entry = self._enter("credit", Happened("a credit"), self.billing.credit, customer, amount, reason="goodwill")
        if entry:
            self.credits[entry] = customer, amount
        return entry

    def undo(self, kind):
        if not self.undoable[kind]:
            return False
        entry, vehicle = self.undoable[kind].pop(self.rng.choice([-1, self.rng.randrange(len(self.undoable[kind]))]))
        cause = {"plan": "a changed plan", "billing day": "a changed billing day"}.get(kind, "an undo")
        if not self._enter("undo", Happened(cause, vehicle), self.office.undo_correction, entry):
            return False
        for standing in (self.waivers, self.credits, self.billing_days):
            standing.pop(entry, None)
        self._read_hires()
        return True

    def take_all_back(self):
        for vehicle in VEHICLES:
            self._unassign(vehicle, self.now_ms)

    # How steps are drawn and entered

    def _drives_of(self, vehicle):
        """Some go on over midnight, some come weeks late, and some km are driven unseen."""
        km = 0
        time_ms = self.start_ms + 22 * HOUR_MS
        while time_ms < self.start_ms + 360 * DAY_MS:
            length = self.rng.choice([20, 60, 160])
            late_ms = self.rng.choice([0, 0, 0, 20, 70]) * DAY_MS
            points = drive(length, time_ms, km % 3000, lambda place, km=km: sound(place + km - km % 3000), every_s=240)
            yield Drive(vehicle, points, min(points[-1].time_ms + late_ms, self.start_ms + 364 * DAY_MS))
            km += length + self.rng.choice([0, 0, 0, 30])
            time_ms += self.rng.choice([5, 120, 480, 600, 840]) * HOUR_MS

    def _when(self):
        """An instant up to now, and mostly of the last weeks. It may be a midnight, or in the middle of a drive."""
        back_ms = self.rng.choice([3, 20, 50, 150]) * DAY_MS
        time_ms = self.rng.randrange(max(self.start_ms, self.now_ms - back_ms), self.now_ms) // 1000 * 1000
        day = self.show(time_ms)[:10]
        driving = [each.points[2].time_ms + 7000 for each in self.drives if each.points[2].time_ms < time_ms - 7000]
        choices = [time_ms, ms(self.store, day), ms(self.store, day[:8] + "01"), max(driving, default=time_ms)]
        return max(self.start_ms, self.rng.choice(choices))

    def _while(self):
        return self.rng.choice([2, 12, 45]) * DAY_MS

    def _during(self, is_wanted=lambda hire: True):
        """A hire and an instant in it, if there is one."""
        for _ in range(5):
            time_ms = self._when()
            if running := [hire for hire in self.hires if hire.from_ms < time_ms < hire.until_ms and is_wanted(hire)]:
                return self.rng.choice(running), time_ms
        return None, None

    def _in_a_drive(self):
        come = sorted((each for each in self.drives if each not in self.waiting), key=lambda each: each.arrives_ms)
        chosen = self.rng.choice(come[-30:])
        return chosen.vehicle, self.rng.choice(chosen.points[:-1]).time_ms + 7000

    def _a_plan(self):
        return self.rng.choice([hire.plan for hire in self.hires if hire.plan] or list(PLANS))

    def _new_number(self, customer):
        self.numbers[customer] += 1
        return f"{customer[0]}-{self.numbers[customer]}"

    def _stand_in(self, hire, from_ms, until_ms):
        vehicle = self.rng.choice([each for each in ["spare", "spare", *VEHICLES] if each != hire.vehicle])
        plan = self.rng.choice([hire.plan, hire.plan, self.rng.choice(list(PLANS))])
        return self._assign(vehicle, hire.customer, from_ms, until_ms, plan, hire.number)

    def _set_plan(self, name, **when):
        """Now and then a known plan becomes another kind of plan."""
        kind = self.rng.choice(list(PLANS)) if when and self.rng.random() < 0.15 else name
        terms = {
            "included_km": self.rng.choice([0, 60, 110, 200]),
            "per_km": self.rng.choice(["0.333", "1.07"]),
            "tiers": self.rng.choice([{}, {15: "0.219", 50: "2"}]),
            "fee": self.rng.choice(["0", "0", "49.99"]),
            "minimum": self.rng.choice(["0", "0", "0", "75"]),
        }
        terms |= PLANS[kind] | when
        return self._enter("plan", Happened("a changed plan"), self.billing.set_plan, name, currency="EUR", **terms)

    def _assign(self, vehicle, customer, from_ms, until_ms=None, plan=None, contract=None):
        arguments = vehicle, customer, self.show(from_ms), self.show(until_ms)
        happened = Happened("a changed assignment", vehicle)
        entry = self._enter(
            "assign", happened, self.billing.assign, *arguments, plan=plan, contract=contract, replace=True
        )
        self._read_hires()
        return entry

    def _unassign(self, vehicle, from_ms, until_ms=None):
        happened = Happened("a changed assignment", vehicle)
        entry = self._enter("assign", happened, self.billing.unassign, vehicle, self.show(from_ms), self.show(until_ms))
        self._read_hires()
        return entry

    def _enter(self, kind, happened, change, *arguments, **options):
        """Returns the change's line in the log, or None if it was refused."""
        try:
            entry = change(*arguments, **options)["id"]
        except MileageError as error:
            self.refusals.append(f"{kind}: {error}")
            return None
        self.happened.append(happened)
        self.undoable[kind].append((entry, happened.vehicle))
        return entry

    def _read_hires(self):
        self.hires = [
            Hire(
                vehicle=row["vehicle"],
                customer=row["customer"],
                from_ms=ms(self.store, row["from"]),
                until_ms=ms(self.store, row["until"]) if row["until"] else NEVER,
                plan=row["plan"] or None,
                number=row["contract"] or None,
            )
            for row in self.billing.assignments()
        ]
        for contract in self.contracts():
            self.hires_ever.update((contract.number, hire) for hire in contract.hires)

    def _terms_of(self, row):
        return Terms(
            plan=row["plan"],
            from_ms=ms(self.store, row["from"]) if row["from"] else 0,
            included_km=Fraction(row["included_km"]),
            per_km=Fraction(row["per_km"]),
            tiers=tuple(sorted((Fraction(km), Fraction(price)) for km, price in row["tiers"].items())),
            fee=Fraction(row["fee"]),
            minimum=Fraction(row["minimum"]),
            allowance=row["allowance"],
            pooled=row["pooled"],
        )

    def _end_ms(self, month, billing_day):
        """When the period of that name ends."""
        first = date.fromisoformat(f"{month}-01")
        length = calendar.monthrange(first.year, first.month)[1]
        days = length if billing_day == 1 else min(billing_day, length) - 1
        return ms(self.store, str(first)) + days * DAY_MS
