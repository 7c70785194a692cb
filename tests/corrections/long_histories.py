"""Seeded histories of a van over two months, in which each change is near only a small part of what is stored."""

from contextlib import suppress
from random import Random

from msgspec import structs

from mileage.api.database import using
from mileage.core.errors import MileageError
from tests.corrections.doing import DAY_MS, HOUR_MS, tend
from tests.drives import at, bind, drive, put, records, unbind

START_MS = at("2026-03-01T00:00")
DAYS = 60
VAN, BUS, PHONE = "van", "bus", "jt808:139"
FIRST_ODOMETER_KM = 1000


class LongHistory:
    """The van drives up to twice a day, and its dashboard is near the truth. Some drives are never reported."""

    def __init__(self, store, seed):
        self.store = store
        self.office = using(store, "clerk")
        self.random = random = Random(seed)
        self.has_odometer = random.random() < 0.7
        self.dashboard_lead_km = random.choice([0, 0, 4000])
        self.dated_share = random.choice([0, 0.5, 1, 1])
        self.sources = random.choice([["jt808"], ["jt808"], ["jt808", "jt808", "file"], ["jt808", "file", "gb32960"]])
        self.tracker = random.choice([VAN, PHONE])
        self.drives = self._drives()
        self.lines = []
        self.imports = []

    def _drives(self):
        """Each has its start, the km along the road at which it begins, and its length."""
        drives = []
        road_km = 0
        idle_share = self.random.choice([0, 0.2])
        for day in range(DAYS):
            if self.random.random() < idle_share:
                continue
            for hour in self.random.choice([[8], [8, 15], [9, 23.9]]):
                length_km = self.random.choice([4, 12])
                drives.append((START_MS + day * DAY_MS + round(hour * HOUR_MS), road_km, length_km))
                road_km += length_km
        return drives

    def points(self, drives):
        odometer = (lambda km: FIRST_ODOMETER_KM + km) if self.has_odometer else None
        points = []
        for start_ms, from_km, length_km in drives:
            points += drive(length_km, start_ms, from_km, odometer, every_s=120)
        return [structs.replace(point, status=None) for point in points]

    def begin(self):
        """Most drives, with a few long silences, and a reading every few days."""
        if self.tracker == PHONE:
            bind(self.store, "139", START_MS - DAY_MS, VAN)
        reported = list(self.drives)
        for _ in range(4):
            start = self.random.randrange(len(reported))
            del reported[start : start + self.random.choice([1, 3, 12])]
        put(self.store, self.points(reported), self.tracker)
        for day in range(2, DAYS, self.random.choice([3, 5])):
            self.read(START_MS + day * DAY_MS + self.random.choice([0, 5, 8.05, 20]) * HOUR_MS)
        tend(self.store)

    def step(self):
        """Make one change, and return its name."""
        often = [self.arrive, self.import_, self.read, self.undo]
        change = self.random.choice([*often, *often, self.undo_import, self.adjust, self.exclude, self.hand_over])
        with suppress(MileageError):
            change()
        return change.__name__

    def arrive(self):
        put(self.store, self._some_points(), self._key(), self.random.choice(self.sources))
        tend(self.store)  # live points leave a reading's last metres, and a handover's, to upkeep

    def import_(self):
        rows = records(self._some_points(), self._key())
        self.imports.append(self.office.add_points(rows, source=self.random.choice(self.sources))["id"])

    def undo_import(self):
        if self.imports:
            self.office.undo_import(self.imports.pop(self.random.randrange(len(self.imports))))

    def read(self, time_ms=None):
        time_ms = round(time_ms or self._instant())
        driven_km = sum(max(0, min(length_km, (time_ms - ms) / 60_000)) for ms, _, length_km in self.drives)
        km = FIRST_ODOMETER_KM + self.dashboard_lead_km + round(driven_km) + self.random.choice([0, 0, 0, 0, 3, 9])
        when = self.store.calendar.show(time_ms)
        if self.random.random() < self.dated_share:
            when = when[:10]
        with suppress(MileageError):
            done = self.office.add_reading(VAN, km, when, settle=self.random.random() < 0.6, force=True)
            self.lines.append(done["id"])

    def adjust(self):
        day = self.store.calendar.date_of(self._instant())
        km = self.random.choice([-3, 7])
        self.lines.append(self.office.adjust(VAN, day, km, reason="yard", source="jt808")["id"])

    def exclude(self):
        from_ms = self._instant()
        period = map(self.store.calendar.show, (from_ms, from_ms + self.random.choice([300_000, 3 * DAY_MS])))
        done = self.office.exclude(VAN, *period, reason="towed", bad_points=self.random.random() < 0.4)
        self.lines.append(done["id"])

    def undo(self):
        if self.lines:
            self.office.undo_correction(self.lines.pop(self.random.randrange(len(self.lines))))

    def hand_over(self):
        if self.random.random() < 0.1:
            unbind(self.store, "139")
        else:
            from_ms = self._instant()
            bind(self.store, "139", from_ms, BUS)
            bind(self.store, "139", from_ms + self.random.choice([HOUR_MS, 2 * DAY_MS, 9 * DAY_MS]), VAN)

    def _key(self):
        return self.random.choice([self.tracker, self.tracker, VAN, PHONE, BUS])

    def _some_points(self):
        start = self.random.randrange(len(self.drives))
        return self.points(self.drives[start : start + self.random.choice([1, 2, 6])])

    def _instant(self):
        start_ms, _, _ = self.random.choice(self.drives)
        return start_ms + self.random.choice([-3 * HOUR_MS, 150_000, 150_000, 2 * HOUR_MS, 3 * DAY_MS])
