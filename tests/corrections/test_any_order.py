"""Readings, adjustments and exclusions depend only on which ones stand. `HISTORIES=200` runs more seeds."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from random import Random
from typing import NamedTuple

import pytest

from mileage.api.database import using
from mileage.core.errors import MileageError
from tests.corrections.doing import HOUR_MS, load, tend
from tests.drives import at, drive

START_MS = at("2026-06-01T00:00")
DAYS = 8
MINUTE_MS = 60_000


class Drive(NamedTuple):
    start_ms: int
    from_km: int
    km: int

    def km_by(self, time_ms):
        return max(0, min(self.km, (time_ms - self.start_ms) / MINUTE_MS))


class Reading(NamedTuple):
    time_ms: int
    km: int
    settles: bool
    has_only_a_date: bool


class Week:
    """Drives of which the tracker misses some, and what people enter about them."""

    def __init__(self, random, calendar):
        self.random = random
        self.calendar = calendar
        self.drives = []
        for slot in sorted(random.sample(range(3 * DAYS), 10)):
            start_ms = START_MS + slot * 8 * HOUR_MS + random.choice([0, 3 * HOUR_MS, 450 * MINUTE_MS])
            if not self.drives or start_ms > self.drives[-1].start_ms + 2 * HOUR_MS:
                self.drives.append(Drive(start_ms, sum(each.km for each in self.drives), random.choice([8, 40, 90])))
        self.odometer = random.choice([None, lambda km: 5000 + km, lambda km: 700 + km])
        self.dashboard_factor = random.choice([1, 1, 0.96, 1.3])
        self.seen = [self.drives[3], *random.sample(self.drives, 5)]
        self.readings = [self.reading(time_ms) for time_ms in sorted({self.instant() for _ in range(6)})]

    def instant(self):
        if self.random.random() < 0.3:
            return self.random.choice(self.drives).start_ms + self.random.randrange(8 * MINUTE_MS)
        return START_MS + self.random.randrange(DAYS * 24) * HOUR_MS

    def reading(self, time_ms):
        km = 5000 + round(self.dashboard_factor * sum(each.km_by(time_ms) for each in self.drives))
        return Reading(time_ms, km, self.random.random() < 0.7, self.random.random() < 0.3)

    def import_(self, each, office, source="file"):
        odometer = self.odometer if source == "file" else None
        return load(office, drive(each.km, each.start_ms, each.from_km, odometer, every_s=120), source=source)

    def read(self, each, office):
        when = self.calendar.date_of(each.time_ms) if each.has_only_a_date else self.calendar.show(each.time_ms)
        return office.add_reading("van", each.km, when, settle=each.settles, force=True)

    def adjustment(self) -> Callable:
        time_ms = self.instant()
        day = self.calendar.date_of(time_ms)
        km = self.random.choice([3, 25])
        when = self.random.choice([None, self.calendar.show(time_ms)])
        return lambda office: office.adjust("van", day, km, reason="x", at=when, source="file")

    def exclusion(self, bad_points=False) -> Callable:
        from_ms = self.instant()
        until_ms = from_ms + self.random.choice([5 * MINUTE_MS, 3 * HOUR_MS, 30 * HOUR_MS])
        period = self.calendar.show(from_ms), self.calendar.show(until_ms)
        return lambda office: office.exclude("van", *period, reason="x", bad_points=bad_points)

    def mistake(self) -> Callable:
        return self.random.choice([self.adjustment(), self.exclusion(), self.exclusion(bad_points=True)])


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 6))))
@pytest.mark.slow_on_mysql
def test_the_rows_are_the_same_in_any_order_and_a_settled_period_has_the_dashboards_km(store, opened, tmp_path, seed):
    random = Random(seed)
    week = Week(random, store.calendar)
    first, *imports = [partial(week.import_, each) for each in week.seen]
    imports += [partial(week.import_, each, source="phone") for each in random.sample(week.drives, seed % 2 * 3)]
    steps = [*imports, week.adjustment(), week.adjustment(), week.exclusion(), week.exclusion(random.random() < 0.5)]
    in_order = using(opened(f"sqlite:///{tmp_path}/in_order.db"))
    for step in [first, *steps]:
        step(in_order)
    readings = []
    for each in week.readings:
        with suppress(MileageError):  # two of one date may be the same
            week.read(each, in_order)
            readings.append(each)

    office = using(store)
    first(office)
    steps += [partial(week.read, each) for each in readings]
    to_undo = []
    for step in random.sample(steps, len(steps)):
        if random.random() < 0.3:
            to_undo.append(week.mistake()(office)["id"])
        done = step(office)
        if step not in imports and random.random() < 0.2:
            office.undo_correction(done["id"])
            step(office)
        if to_undo and random.random() < 0.4:
            office.undo_correction(to_undo.pop(0))
    for entry in to_undo:
        office.undo_correction(entry)

    expected = in_order.report("2026-05-01", "2026-06-30")
    assert office.report("2026-05-01", "2026-06-30") == expected
    tend(store)
    assert office.report("2026-05-01", "2026-06-30") == expected

    settling = {line["id"] for line in office.log() if line["action"] == "settle"}
    listed = {each["id"]: each for each in office.readings()}
    for before, reading in pairwise(listed.values()):
        if reading["id"] in settling and "T" in before["time"] and "T" in reading["time"]:
            between = office.distance("van", before["time"], reading["time"])
            assert between["distance_km"] == reading["reading_km"] - before["reading_km"]
