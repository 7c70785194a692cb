"""A fleet with years of days in its tables, for `benchmarks.history`.

A few vehicles really live through those years, with a settling reading, an adjustment and an exclusion in each month.
Two of them also swap their trackers each month. The others are copies of their rows, made by MySQL.
"""

import time
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from mileage.api.database import using
from mileage.changes import sequencer
from mileage.core.identity import JT808, PHONE_KEY_PREFIX
from mileage.core.point import Arrival, Point
from mileage.days import upkeep
from mileage.days.record import record
from mileage.days.store import Store
from mileage.vehicles import binding_changes
from mileage.vehicles.bindings import ALWAYS, Binding

HOUR_MS = 3_600_000
DRIVE_BEGINS_MS = 8 * HOUR_MS
DRIVE_MS = 2 * HOUR_MS
"""Each earlier day has one drive of this length."""
DRIVE_STEP_MS = 60_000
METRES_PER_S = 15
DASHBOARD_FACTOR = 1.004
"""So that every reading has something to settle."""
MONTH_DAYS = 30
TRACK_DAYS = 100
"""The copies have tracks and profiles for this many days. Their earlier days have only their rows."""

ORIGINAL = 70_000_000
"""The number in the keys of the vehicles that are copied. Each copy has another of the same length, even in a blob."""
ENTRIES_PER_COPY = 100_000
WITH_KEYS_INSIDE = ("state",)
COPIED_TABLES = (
    "mileage_vehicle",
    "mileage_binding",
    "mileage_handover",
    "mileage_correction",
    "mileage_day",
    "vehicle_daily_mileage_jt808",
    "mileage_track",
    "mileage_profile",
)
RECENT_TABLES = ("mileage_track", "mileage_profile")


class Van(NamedTuple):
    vin: str
    phone: str

    def key(self, is_bound: bool) -> str:
        """The key under which its tracker's points arrive."""
        return PHONE_KEY_PREFIX + self.phone if is_bound else self.vin


def plain_van(copy: int) -> Van:
    """One whose points arrive under its VIN."""
    return Van(f"LSMDEM0V1{ORIGINAL + copy}", f"131{ORIGINAL + copy}")


def pair(copy: int) -> tuple[Van, Van]:
    """Two whose points arrive under their trackers' phones, each with the phone that it began with."""
    number = ORIGINAL + copy
    return Van(f"LSMDEM0V2{number}", f"132{number}"), Van(f"LSMDEM0V3{number}", f"133{number}")


class AgedFleet:
    """Every van drives the same way round a square. `days` is how many lie before `today`, and may be 0."""

    def __init__(self, store: Store, today: date, days: int) -> None:
        self.store = store
        self.office = using(store, "benchmark")
        self.today = today
        self.days = days
        self._swaps = 0

    def start_ms(self, days_ago: int = 0) -> int:
        """When that day's drive begins."""
        return self.store.calendar.midnight_ms(self.today - timedelta(days_ago)) + DRIVE_BEGINS_MS

    def point(self, driven_ms: int, days_ago: int = 0) -> Point:
        metres = _road_m(driven_ms, days_ago)
        side, along = divmod(metres % 40_000, 10_000)
        north, east = [(along, 0), (10_000, along), (10_000 - along, 10_000), (0, 10_000 - along)][side]
        time_ms = self.start_ms(days_ago) + driven_ms
        return Point(time_ms, 300_000_000 + north * 90, 1_200_000_000 + east * 104, 54_000, metres // 100 * 100, 2)

    def reading(self, driven_ms: int, days_ago: int = 0) -> tuple[int, str]:
        """What each dashboard shows by then, in km, and the time."""
        km = round(_road_m(driven_ms, days_ago) * DASHBOARD_FACTOR / 1000)
        return km, self.store.calendar.show(self.start_ms(days_ago) + driven_ms)

    def fill(self, plain_vans: int, pairs: int) -> None:
        first_pair = pair(0)
        for van in first_pair:
            self._bind(van, van.vin, self.store.calendar.midnight_ms(ALWAYS))
        months_ago = range(self.days // MONTH_DAYS * MONTH_DAYS, 0, -MONTH_DAYS)
        for days_ago in months_ago:
            self.swap_trackers(range(1), self.start_ms(days_ago - MONTH_DAYS // 2) - HOUR_MS)

        points = []
        for days_ago in range(self.days, 0, -1):
            points += [self.point(driven_ms, days_ago) for driven_ms in range(0, DRIVE_MS + 1, DRIVE_STEP_MS)]
        if points:
            van = plain_van(0)
            record(self.store, [Arrival(JT808, van.vin, van.phone, points)])
            record(self.store, [Arrival(JT808, van.key(is_bound=True), van.phone, points) for van in first_pair])
        self._do_upkeep()
        for days_ago in months_ago:
            for van in (plain_van(0), *first_pair):
                self._correct(van.vin, days_ago, settles=days_ago < months_ago[0])
        self._do_upkeep()
        self._copy(plain_vans, pairs)

    def swap_trackers(self, copies: range, at_ms: int) -> None:
        self._swaps += 1
        for copy in copies:
            one, other = pair(copy)
            vins = [other.vin, one.vin] if self._swaps % 2 else [one.vin, other.vin]
            for van, vin in zip((one, other), vins, strict=True):
                self._bind(van, vin, at_ms)

    def _bind(self, first_owner: Van, vin: str, from_ms: int) -> None:
        binding_changes.bind(self.store, Binding(first_owner.key(is_bound=True), from_ms, vin))

    def _correct(self, vin: str, days_ago: int, settles: bool) -> None:
        self.office.add_reading(vin, *self.reading(HOUR_MS, days_ago), settle=settles)
        self.office.adjust(vin, self.today - timedelta(days_ago - 5), 0.5, reason="yard")
        towed_ms = self.start_ms(days_ago - 10) + HOUR_MS
        show = self.store.calendar.show
        self.office.exclude(vin, show(towed_ms), show(towed_ms + DRIVE_STEP_MS), reason="towed")

    def _do_upkeep(self) -> None:
        while upkeep.run_round(self.store, int(time.time()) + 1, upkeep.UpkeepProgress(), timedelta(0)):
            pass
        sequencer.catch_up(self.store)

    def _copy(self, plain_vans: int, pairs: int) -> None:
        """Each date is copied on its own, so that the rows are stored in the order in which they would have been."""
        engine = sa.create_engine(self.store.engine.url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            connection.exec_driver_sql("SET sql_log_bin = 0")
            copies = sa.Table(
                "copies", sa.MetaData(), sa.Column("number", sa.Integer), sa.Column("has_pair", sa.Boolean)
            )
            copies.create(connection)
            rows = [{"number": number, "has_pair": number < pairs} for number in range(1, plain_vans)]
            connection.execute(copies.insert(), rows)
            for name in COPIED_TABLES:
                table = sa.Table(name, sa.MetaData(), autoload_with=connection)
                self._copy_table(connection, table, copies)
                connection.exec_driver_sql(f"ANALYZE TABLE {name}")
            copies.drop(connection)

    def _copy_table(self, connection: sa.Connection, table: sa.Table, copies: sa.Table) -> None:
        values = {column.name: _copied(column, copies) for column in table.columns if column.name != "id"}
        key = table.c.vehicle_key if "vehicle_key" in table.c else table.c.vin
        is_wanted = sa.or_(key == plain_van(0).vin, copies.c.has_pair)
        rows = sa.select(*values.values()).select_from(table.join(copies, is_wanted))
        rows = rows.order_by(*(values[column.name] for column in table.primary_key if column.name != "id"))
        if "stat_date" not in table.c:
            connection.execute(table.insert().from_select(list(values), rows))
            return
        days = min(self.days, TRACK_DAYS) if table.name in RECENT_TABLES else self.days
        of_date = table.insert().from_select(list(values), rows.where(table.c.stat_date == sa.bindparam("day")))
        for days_ago in range(days, 0, -1):
            connection.execute(of_date, {"day": self.today - timedelta(days_ago)})


def _road_m(driven_ms: int, days_ago: int) -> int:
    return 500_000_000 + (driven_ms - days_ago * DRIVE_MS) * METRES_PER_S // 1000


def _copied(column: sa.Column[object], copies: sa.Table) -> sa.ColumnElement[object]:
    if isinstance(column.type, sa.String) or column.name in WITH_KEYS_INSIDE:
        return sa.func.replace(column, str(ORIGINAL), copies.c.number + ORIGINAL)
    if column.name == "entry":
        return column + copies.c.number * ENTRIES_PER_COPY
    return column
