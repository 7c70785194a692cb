"""Whatever was done and undone, the figures are those of a new database that is given only what stands."""

import os
import shutil
from datetime import date
from random import Random

import pytest
from msgspec import structs

from mileage.accounts.scope import EVERYTHING
from mileage.api.database import using
from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import verbatim
from mileage.corrections import rows
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.distance.pieces import END_MS
from mileage.reports.daily import Selection
from mileage.reports.fleet import fleet
from mileage.speed_map import speeds
from tests import reference
from tests.corrections.doing import DAY_MS, HOUR_MS, Copy, as_copy, tend
from tests.drives import at, bind, days, drive, put, records, unbind

START_MS = at("2026-06-01T00:00")
PHONE = "jt808:139"
STEPS = 40
KEYS = ("van", "bus", PHONE)
ALL = ("2026-01-01", "2026-12-31")
ACTION_OF_KIND = {
    CorrectionKind.ADJUSTMENT: "adjust",
    CorrectionKind.READING: "settle",
    CorrectionKind.STANDSTILL: "exclude",
    CorrectionKind.CALIBRATION: "calibrate",
}


def trip(random):
    """One of a few dozen drives, so that the same points come again and again, whole, in part or a little off."""
    number = random.randrange(12)
    variant = random.choice(["gps", "gps", "odometer", "odometer", "off", "no fix"])
    start_ms = START_MS + number * 8 * HOUR_MS + 7 * HOUR_MS + 50 * 60_000  # every third crosses midnight
    from_km = number * 30 + (0.2 if variant == "off" else 0)
    points = drive(20, start_ms, from_km, (lambda km: 1000 + km * 1.05) if variant == "odometer" else None, 60)
    first = random.choice([0, 0, 5])
    points = points[first : random.choice([21, 21, 12])]
    return [structs.replace(point, status=0) for point in points[:4]] if variant == "no fix" else points


class History:
    def __init__(self, store, random):
        self.store = store
        self.office = using(store, "clerk")
        self.random = random
        self.live, self.imports, self.replaced, self.corrections, self.bound, self.bind_lines = [], {}, {}, {}, {}, []
        self.arrived = []

    def arrive(self):
        key = self.random.choice(KEYS)
        points = trip(self.random)
        self.random.shuffle(points) if self.random.random() < 0.3 else None
        put(self.store, points, key)
        self.live.append(("jt808", key, points))
        self.arrived.append(self.live[-1])
        if self.bound or any(
            row.kind == CorrectionKind.READING and 0 < points[0].time_ms - row.from_ms < DAY_MS
            for row in self.corrections.values()
        ):
            tend(self.store)  # live points leave a reading's place, and a handover's last metres, to upkeep

    def import_(self, replace=None):
        source = self.random.choice(["jt808", "jt808", "jt808", "file"])
        trips = [(self.random.choice(KEYS), trip(self.random)) for _ in range(self.random.randint(1, 3))]
        trips = [(source, key, [structs.replace(point, status=None) for point in points]) for key, points in trips]
        if self.imports and self.random.random() < 0.3:
            trips = [(source, *rest) for _, *rest in self.random.choice(list(self.imports.values()))]
        objects = [row for _, key, points in trips for row in records(points, key)]
        before = as_copy(days(self.store))
        rows_before = days(self.store)
        foreseen = self.office.add_points(objects, source=source, replace=replace, dry_run=True)
        assert days(self.store) == rows_before
        result = self.office.add_points(objects, source=source, replace=replace)
        has_readings = any(row.kind == CorrectionKind.READING for row in self.corrections.values())
        may_be_taken_apart = self.bound or (replace and has_readings)  # a phone and its VIN, or two sources
        if not may_be_taken_apart:
            after = as_copy(days(self.store))
            changed = {key: after.get(key, 0) for key in before | after if before.get(key, 0) != after.get(key, 0)}
            assert {(c["date"], c["vehicle"], c["source"]): c["after_km"] for c in foreseen["changes"]} == changed
        self.imports[result["id"]] = trips
        self.arrived += trips
        if replace:
            self.replaced[result["id"]] = replace, self.imports.pop(replace)

    def replace(self):
        self.import_(self.random.choice(list(self.imports)) if self.imports else None)

    def undo_import(self):
        if self.imports:
            number = self.random.choice(list(self.imports))
            self.office.undo_import(number)
            del self.imports[number]
            self.imports.update([self.replaced.pop(number)] if number in self.replaced else [])

    def exclude(self):
        key = self.random.choice(KEYS)
        from_ms = self.instant()
        until_ms = from_ms + self.random.choice([300_000, 9 * HOUR_MS, 2 * DAY_MS])
        shown = map(self.store.calendar.show, (from_ms, until_ms))
        kind = self.random.choice([CorrectionKind.EXCLUSION, CorrectionKind.STANDSTILL])
        bad_points = kind == CorrectionKind.EXCLUSION
        row = kind, key, "", from_ms, until_ms
        self.enter(lambda: self.office.exclude(key, *shown, reason="x", bad_points=bad_points), *row)

    def read(self):
        key = self.random.choice(["van", "van", PHONE])
        time_ms = self.instant()
        settles = self.random.random() < 0.6
        km = 5000 + (time_ms - START_MS) // HOUR_MS * 4 + self.random.randrange(4)
        shown = self.store.calendar.show(time_ms)
        row = CorrectionKind.READING, key, "", time_ms, time_ms, km * 1000, settles
        self.enter(lambda: self.office.add_reading(key, km, shown, settle=settles, force=True), *row)

    def adjust(self):
        key = self.random.choice(KEYS)
        offset = self.random.randrange(5)
        km = self.random.choice([-3, 7])
        row = (
            CorrectionKind.ADJUSTMENT,
            key,
            "jt808",
            START_MS + offset * DAY_MS,
            START_MS + (offset + 1) * DAY_MS,
            km * 1000,
        )
        self.enter(lambda: self.office.adjust(key, date(2026, 6, 1 + offset), km, reason="x", source="jt808"), *row)

    def calibrate(self):
        key = self.random.choice(["van", "van", "bus", PHONE])
        factor = self.random.choice([0.95, 0.98, 1, 1.03])
        from_ms = self.random.choice([None, self.instant(), START_MS + DAY_MS])
        shown = from_ms and self.store.calendar.show(from_ms)
        if key == PHONE and self.bound:  # a bound key is only a name for its vehicle
            key = "van"
        row = CorrectionKind.CALIBRATION, key, "", from_ms or at("2000-01-01T00:00"), END_MS, round(factor * 1e6)
        self.enter(lambda: self.office.set_vehicle(key, odometer_factor=factor, start=shown), *row)

    def undo_correction(self):
        if self.corrections:
            entry = self.random.choice(list(self.corrections))
            self.office.undo_correction(entry)
            del self.corrections[entry]

    def bind(self):
        before = dict(self.bound)
        first = self.random.choice([self.instant(), START_MS + DAY_MS])
        if self.bound and self.random.random() < 0.3:
            unbind(self.store, "139", None)
            self.bound.clear()
        else:
            self.bound[first] = self.random.choice(["van", "bus"])
            bind(self.store, "139", first, self.bound[first], f"plate of {self.bound[first]}")
        if self.bound != before:
            self.bind_lines.append((self.office.log()[-1]["id"], before))

    def undo_binding(self):
        if self.bind_lines:
            entry, self.bound = self.bind_lines.pop()
            self.office.undo_correction(entry)

    def upkeep(self):
        tend(self.store)

    def instant(self):
        return START_MS + self.random.randrange(13) * 8 * HOUR_MS + self.random.choice([0, -330_000, 3 * HOUR_MS])

    def enter(self, make, kind, key, *rest):
        before = days(self.store), self.office.log()
        try:
            self.corrections[make()["id"]] = Correction(0, kind, key, key, *rest)
        except MileageError:
            assert (days(self.store), self.office.log()) == before

    def owner(self, key, time_ms):
        begun = [first for first in self.bound if key == PHONE and first <= time_ms]
        return self.bound[max(begun)] if begun else key

    def give_what_stands(self, new):
        """Excluded points are never shown to the new database, and it has the odometer factors before any point."""
        for first, vin in self.bound.items():
            bind(new, "139", first, vin, f"plate of {vin}")
        self.enter_anew(new, CorrectionKind.CALIBRATION)
        exclusions = [row for row in self.corrections.values() if row.kind == CorrectionKind.EXCLUSION]

        def counts(key, point):
            own = (row for row in exclusions if row.vehicle_key in (key, self.owner(key, point.time_ms)))
            return not any(row.from_ms <= point.time_ms < row.until_ms for row in own)

        tracks = {}
        for source, key, points in [*self.live, *(each for trips in self.imports.values() for each in trips)]:
            tracks.setdefault((source, key), []).extend(point for point in points if counts(key, point))
        for (source, key), points in tracks.items():
            if points:
                put(new, points, key, source)
        self.enter_anew(new, CorrectionKind.READING, CorrectionKind.ADJUSTMENT, CorrectionKind.STANDSTILL)

    def enter_anew(self, new, *kinds):
        for row in (row for row in self.corrections.values() if row.kind in kinds):
            with rows.correcting(new, row.vehicle_key) as tx:
                action = ACTION_OF_KIND[row.kind]
                owner = self.owner(row.vehicle_key, row.from_ms)
                rows.enter(tx, Author(), action, verbatim(""), row._replace(billed_to=owner))


ACTIONS = [
    *[History.arrive, History.import_, History.read] * 3,
    *[History.replace, History.undo_import, History.undo_correction, History.calibrate] * 2,
    *[History.exclude, History.adjust, History.bind, History.undo_binding, History.upkeep],
]


def speed_map(store):
    tend(store)
    with store.engine.connect() as connection:
        return speeds.speed_cells(
            connection, Selection(date(2026, 1, 1), date(2026, 12, 31)), None, 7, (-180, -90, 180, 90)
        )


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 1))))
@pytest.mark.slow_on_mysql
def test_each_figure_is_that_of_a_new_database_given_only_what_stands(store, opened, tmp_path, seed):
    history = History(store, Random(f"{seed} {store.engine.name}"))
    copy = Copy()
    then = {}
    opened(f"sqlite:///{tmp_path}/empty.db").engine.dispose()
    for step in range(STEPS):
        (action := history.random.choice(ACTIONS))(history)
        new = opened(f"sqlite:///{shutil.copy(tmp_path / 'empty.db', tmp_path / f'{step}.db')}")
        history.give_what_stands(new)
        found = days(store)
        assert found == days(new), f"step {step}, {action.__name__}"
        assert fleet(store, EVERYTHING, START_MS + 3 * DAY_MS) == fleet(new, EVERYTHING, START_MS + 3 * DAY_MS)
        assert copy.follow(history.office.changes) == as_copy(found)
        then[copy.after] = as_copy(found)
        new.engine.dispose()

    assert speed_map(store) == speed_map(new)
    assert {revision: as_copy(history.office.report(*ALL, as_of=revision)) for revision in then} == then
    arrived = [
        {name: "" if value is None else value for name, value in row.items()}
        for source, key, points in history.arrived
        for row in (records(points, key) if source == "jt808" else ())
    ]
    assert reference.actual_table(store.engine) == reference.expected_table(arrived)
    for row in found:
        told = history.office.explain(row["vehicle"], row["date"], source=row["source"])
        assert sum(stretch["km"] for stretch in told["stretches"]) == pytest.approx(row["distance_km"], abs=0.0011)
