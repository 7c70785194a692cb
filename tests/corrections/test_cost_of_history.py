"""No write reads more because its vehicle has a longer history. Two vans have the same last weeks, and one has more."""

from contextlib import contextmanager
from typing import NamedTuple

import pytest
import sqlalchemy as sa
from msgspec import structs

from mileage.changes import sequencer
from mileage.corrections.correction_table import Correction
from mileage.days import upkeep
from mileage.days.transaction import DayTransaction
from tests.corrections.doing import DAY_MS
from tests.drives import NOON, bind, drive, put, records, sound

SHORT_DAYS, LONG_DAYS = 48, 250
CORRECTED_DAYS_AGO = (250, 150, 48, 36, 26, 16, 6)
"""A van has a reading on each, and soon after an adjustment, both kinds of exclusion and perhaps two handovers."""
FAR_AHEAD_S = 2**33
DAY_KM = 10
TODAY_KM = 1000 * DAY_KM
"""Where along the road today's drive begins."""


class Cost(NamedTuple):
    days: int
    """Those that its transactions loaded."""
    corrections: int
    """The rows of corrections that it fetched."""
    rows: int
    """All that MySQL read, or 0 on SQLite."""


class Meter:
    def __init__(self, store, monkeypatch):
        self._store = store
        self._days = 0
        self._corrections = 0
        write = DayTransaction.write

        def write_and_count(tx):
            self._days += len(tx.days)
            write(tx)

        def make_and_count(row):
            self._corrections += isinstance(row, sa.Row)
            return Correction(*row)

        monkeypatch.setattr(DayTransaction, "write", write_and_count)
        monkeypatch.setattr(Correction, "_make", staticmethod(make_and_count))

    @contextmanager
    def measuring(self, costs, name):
        self._days = 0
        self._corrections = 0
        rows_before = self._rows()
        yield
        costs[name] = Cost(self._days, self._corrections, self._rows() - rows_before)

    def _rows(self):
        if self._store.engine.name == "sqlite":
            return 0
        with self._store.engine.connect() as connection:  # the pool has only this one
            connection.exec_driver_sql("SET optimizer_switch = 'index_condition_pushdown=off'")  # it hides rows
            return sum(int(count) for _, count in connection.exec_driver_sql("SHOW STATUS LIKE 'Handler_read%%'"))


class Van:
    def __init__(self, office, store, days, has_dates, is_bound):
        self.office = office
        self.store = store
        self.days = days
        self.has_dates = has_dates
        self.name = f"van-{days:03}"
        self.phone = f"139{days:03}"
        self.is_bound = is_bound
        self.key = f"jt808:{self.phone}" if is_bound else self.name

    def points(self, days_ago, every_s=120):
        points = drive(
            DAY_KM, NOON - days_ago * DAY_MS, 0, lambda km: sound(TODAY_KM - days_ago * DAY_KM + km), every_s
        )
        return [structs.replace(point, status=None) for point in points]

    def time(self, days_ago, minutes=0):
        return self.store.calendar.show(NOON - days_ago * DAY_MS + minutes * 60_000)

    def reading(self, days_ago, minutes):
        """Its km and its time."""
        time = self.time(days_ago, minutes)
        return sound(TODAY_KM - days_ago * DAY_KM + minutes), time[:10] if self.has_dates else time

    def live_through_its_history(self):
        corrected = [days_ago for days_ago in CORRECTED_DAYS_AGO if days_ago <= self.days]
        if self.is_bound:
            bind(self.store, self.phone, NOON - 999 * DAY_MS, self.name)
            for days_ago in corrected:
                self.lend_its_tracker(days_ago - 2, -60, 60)
        put(self.store, [point for days_ago in range(self.days, 0, -1) for point in self.points(days_ago)], self.key)
        self.office.set_vehicle(self.name, odometer_factor=1.001)
        for days_ago in corrected:
            self.office.add_reading(self.name, *self.reading(days_ago, 4), settle=days_ago < self.days, force=True)
            self.adjust(days_ago - 1)
            self.exclude(days_ago - 3, bad_points=False)
            self.exclude(days_ago - 3, bad_points=True)

    def lend_its_tracker(self, days_ago, from_minute, until_minute):
        noon_ms = NOON - days_ago * DAY_MS
        bind(self.store, self.phone, noon_ms + from_minute * 60_000, f"spare-{self.days:03}")
        bind(self.store, self.phone, noon_ms + until_minute * 60_000, self.name)

    def adjust(self, days_ago):
        return self.office.adjust(self.name, self.time(days_ago)[:10], 0.1, reason="yard")

    def exclude(self, days_ago, bad_points):
        period = self.time(days_ago, -60), self.time(days_ago, -50)
        self.office.exclude(self.name, *period, reason="towed", bad_points=bad_points)

    def costs_of_today(self, meter, folder):
        """What each kind of write costs, by its name."""
        costs = {}
        today = self.points(0, every_s=60)
        file = folder / f"{self.name}.csv"
        km, time = self.reading(0, 7)
        file.write_text(f"vehicle,time,km\n{self.name},{time},{km}\n")
        line = {}
        writes = {
            "a day's first point": lambda: put(self.store, today[:1], self.key),
            "further points": lambda: put(self.store, today[2:4], self.key),
            "a reading": lambda: self.office.add_reading(self.name, *self.reading(0, 3), settle=True),
            "the point after it": lambda: put(self.store, today[4:5], self.key),
            "a late point": lambda: put(self.store, today[1:2], self.key),
            "an import": lambda: self.office.add_points(records(today[5:9], self.key), source="jt808"),
            "a file of readings": lambda: self.office.load_readings(file),
            "an adjustment": lambda: line.update(self.adjust(1)),
            "its undo": lambda: self.office.undo_correction(line["id"]),
            "a standstill": lambda: self.exclude(0, bad_points=False),
            "an exclusion of points": lambda: self.exclude(0, bad_points=True),
            "a point after those": lambda: put(self.store, today[9:10], self.key),
            "a new factor": lambda: self.office.set_vehicle(self.name, odometer_factor=1.002, start=self.time(0)),
            "a handover": lambda: self.lend_its_tracker(0, 5, 7),
            "a point after that": lambda: put(self.store, today[10:], self.key),
            "numbering": lambda: sequencer.catch_up(self.store),
            "compaction": lambda: upkeep.compact(self.store, FAR_AHEAD_S),
        }
        for name, write in writes.items():
            with meter.measuring(costs, name):
                write()
        return costs


def compact_and_number(store):
    while upkeep.compact(store, FAR_AHEAD_S):
        pass
    sequencer.catch_up(store)


@pytest.mark.parametrize(("has_dates", "is_bound"), [(False, True), (True, False)])
@pytest.mark.slow_on_mysql
def test_a_longer_history_makes_no_write_load_more_days_or_corrections(
    office, store, monkeypatch, tmp_path, has_dates, is_bound
):
    short_van = Van(office, store, SHORT_DAYS, has_dates, is_bound)
    long_van = Van(office, store, LONG_DAYS, has_dates, is_bound)
    short_van.live_through_its_history()
    long_van.live_through_its_history()
    meter = Meter(store, monkeypatch)
    compact_and_number(store)
    short = short_van.costs_of_today(meter, tmp_path)
    compact_and_number(store)
    long = long_van.costs_of_today(meter, tmp_path)

    for name, cost in long.items():
        assert (cost.days, cost.corrections) == (short[name].days, short[name].corrections), name
        assert cost.rows - short[name].rows < LONG_DAYS - SHORT_DAYS, name  # it went through no index of days


def test_of_the_live_points_in_the_hour_after_a_reading_only_the_first_and_the_last_load_other_days(
    office, store, monkeypatch
):
    van = Van(office, store, 6, has_dates=False, is_bound=False)
    van.live_through_its_history()
    today = drive(80, NOON, 0, lambda km: sound(TODAY_KM + km), every_s=60)
    put(store, today[:11], van.key)
    office.add_reading(van.name, *van.reading(0, 10), settle=True)

    meter = Meter(store, monkeypatch)
    costs = {}
    for minute in range(11, 81):
        with meter.measuring(costs, minute):
            put(store, [today[minute]], van.key)
    assert [minute for minute, cost in costs.items() if cost.days > 1] == [11, 71]
