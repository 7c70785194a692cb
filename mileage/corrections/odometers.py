"""Dashboard readings beside our figures, and each vehicle's best current odometer."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from mileage.core import clock
from mileage.core.calendar import Calendar
from mileage.corrections import correction_schema, correction_table
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.days import day_schema, day_table
from mileage.days.day import Day, DayKey
from mileage.days.store import Store
from mileage.db.database import KEYS_PER_QUERY, batched, snapshot
from mileage.distance.dashboard import Check
from mileage.distance.pieces import END_MS, total_m
from mileage.timeline import reading_checks
from mileage.timeline.reading_checks import SourceChecks
from mileage.timeline.timeline import Timeline

Row = dict[str, Any]
T = TypeVar("T")

READING_COLUMNS = ["id", "vehicle", "time", "reading_km", "source", "dashboard_km", "counted_km", "result"]
ODOMETER_COLUMNS = ["vehicle", "odometer_km", "basis", "read_at", "service_at_km", "to_service_km"]


class _Snapshot(NamedTuple):
    store: Store
    connection: sa.Connection
    recent: dict[DayKey, Day]
    """Days that were read ahead, since a live day costs as much to read alone as with its whole batch."""

    def days(self, keys: list[DayKey]) -> dict[DayKey, Day]:
        others = day_table.read(self.connection, [key for key in keys if key not in self.recent])
        return others | {key: self.recent[key] for key in keys if key in self.recent}


class _Odometer(NamedTuple):
    metres: int
    """Its value now."""
    basis: str
    """Whether the dashboard or the terminal was read."""
    read_at: str


def checked_readings(store: Store, vehicles: Sequence[str] | None) -> Iterator[Row]:
    """A row for each reading and each source that it was compared with, by vehicle and time.

    `dashboard_km` and `counted_km` are since the reading before, and leave out what this one settles.
    """
    if vehicles is None:
        billed_to = correction_schema.corrections.c.billed_to
        vehicles = _distinct(store, sa.select(billed_to).filter_by(kind=CorrectionKind.READING.value))
    for rows in _for_each(store, vehicles, _reading_rows):
        yield from rows


def odometers(store: Store, vehicles: Sequence[str] | None) -> Iterator[Row]:
    """A row for each vehicle: the latest dashboard reading, or else the terminal's, plus what was measured since."""
    if vehicles is None:
        vehicles = _distinct(store, sa.select(day_schema.days.c.vehicle_key).filter_by(counted_in=None))
    yield from _for_each(store, vehicles, _odometer_row)


def of_vehicle(store: Store, connection: sa.Connection, vehicle: str) -> Row:
    """One row of `odometers`. The connection must be a snapshot."""
    return _odometer_row(_Snapshot(store, connection, {}), vehicle)


def checked(store: Store, connection: sa.Connection, vehicle: str) -> list[SourceChecks]:
    """Check the vehicle's readings against each of its sources. The connection must be a snapshot."""
    timeline = Timeline.read(store, connection, vehicle)
    return reading_checks.checked(timeline.vehicle, sorted(timeline.sources.values(), key=lambda each: each.source))


def _distinct(store: Store, vehicles: sa.Select[str]) -> list[str]:
    with snapshot(store.engine) as connection:
        return sorted(connection.scalars(vehicles.distinct()))


def _for_each(store: Store, vehicles: Sequence[str], find: Callable[[_Snapshot, str], T]) -> Iterator[T]:
    """What `find` gives for each vehicle. Each batch has its own snapshot, which ends before the caller gets any."""
    today = clock.today(store.calendar.zone)
    for batch in map(list, batched(vehicles, KEYS_PER_QUERY)):
        with snapshot(store.engine) as connection:
            of_today = day_table.of_every_source(connection, today, batch)
            of_yesterday = day_table.of_every_source(connection, today - timedelta(1), batch)
            stored = _Snapshot(store, connection, day_table.read(connection, [*of_today, *of_yesterday]))
            found = [find(stored, vehicle) for vehicle in batch]
        yield from found


def _reading_rows(stored: _Snapshot, vehicle: str) -> list[Row]:
    readings = correction_table.of_vehicle(stored.connection, CorrectionKind.READING, vehicle)
    return reading_rows(stored.store.calendar, readings, checked(stored.store, stored.connection, vehicle))


def reading_rows(calendar: Calendar, readings: list[Correction], of_sources: list[SourceChecks]) -> list[Row]:
    """The rows of `checked_readings` for these readings of one vehicle, given its checks."""
    comparisons = defaultdict[int, list[Row]](list)
    for checks in of_sources:
        for one in checks.compared:
            comparisons[one.reading.entry].append(_comparison(one.reading.settles, checks.timeline.source, one.check))

    not_compared: Row = {"source": None, "dashboard_km": None, "counted_km": None, "result": "not compared"}
    rows = []
    for reading in _in_order(readings):
        time = _time_of(reading, calendar)
        row = {"id": reading.entry, "vehicle": reading.billed_to, "time": time, "reading_km": reading.value_m / 1000}
        for comparison in comparisons[reading.entry] or [not_compared]:
            rows.append(row | comparison)
    return rows


def _in_order(readings: list[Correction]) -> list[Correction]:
    by_entry = {reading.entry: reading for reading in readings}
    return [by_entry[each.entry] for each in reading_checks.as_dashboard(readings)]


def _time_of(reading: Correction, calendar: Calendar) -> str:
    return calendar.brief(reading.from_ms) if reading.has_only_a_date else calendar.show(reading.from_ms)


def _comparison(settles: bool, source: str, check: Check) -> Row:
    if settles:
        result = "settled"
    elif check.agrees:
        result = "agrees"
    else:
        result = "disagrees"
    return {
        "source": source,
        "dashboard_km": check.rise_m / 1000,
        "counted_km": check.counted_m / 1000,
        "result": result,
    }


def _odometer_row(stored: _Snapshot, vehicle: str) -> Row:
    readings = correction_table.of_vehicle(stored.connection, CorrectionKind.READING, vehicle)
    services = correction_table.of_vehicle(stored.connection, CorrectionKind.SERVICE, vehicle)
    odometer = _by_dashboard(stored, readings) if readings else _by_terminal(stored, vehicle)

    row: Row = dict.fromkeys(ODOMETER_COLUMNS)
    row["vehicle"] = vehicle
    if odometer:
        row["odometer_km"] = odometer.metres / 1000
        row["basis"] = odometer.basis
        row["read_at"] = odometer.read_at
    if services:
        due_m = services[-1].value_m
        row["service_at_km"] = due_m / 1000
        if odometer:
            row["to_service_km"] = (due_m - odometer.metres) / 1000
    return row


def _by_dashboard(stored: _Snapshot, readings: list[Correction]) -> _Odometer:
    """The latest reading, plus what was measured since by the source that has seen the most."""
    latest = _in_order(readings)[-1]
    since_m = [0]
    for source in Timeline.read(stored.store, stored.connection, latest.billed_to).sources.values():
        read_ms = source.place_of(latest).time_ms
        since_m.append(total_m(source.outlined(read_ms, END_MS), read_ms, END_MS))
    return _Odometer(latest.value_m + max(since_m), "dashboard", _time_of(latest, stored.store.calendar))


def _by_terminal(stored: _Snapshot, vehicle: str) -> _Odometer | None:
    """The last value that a terminal reported, plus what its source has measured since."""
    key = _last_day_with_odometer(stored.connection, vehicle)
    if key is None:
        return None
    day = stored.days([key])[key]
    closing = day.summarise(stored.store.rule_sets.get(stored.connection, day.rules_id)).closing
    if closing.reading is None:
        return None
    reported_m = round(closing.reading.value_m * (closing.unit or 1))
    rest_of_day_mm = closing.beyond.total_mm
    if day.closing:
        rest_of_day_mm += day.closing.parts.total_mm
    rest_of_day_mm += 1000 * sum(sum(shift.parts) for shift in day.shifts if shift.start_ms >= closing.reading.time_ms)
    metres = reported_m + rest_of_day_mm // 1000 + _measured_after(stored.connection, key)
    return _Odometer(metres, "terminal", stored.store.calendar.show(closing.reading.time_ms))


def _last_day_with_odometer(connection: sa.Connection, vehicle: str) -> DayKey | None:
    columns = day_schema.days.c
    query = (
        sa.select(columns.stat_date, columns.source)
        .filter_by(vehicle_key=vehicle)
        .where(columns.last_reading_m > 0)
        .order_by(columns.stat_date.desc(), columns.last_ms.desc())
        .limit(1)
    )
    row = connection.execute(query).first()
    return None if row is None else DayKey(row.stat_date, row.source, vehicle)


def _measured_after(connection: sa.Connection, key: DayKey) -> int:
    """The metres of the later days of the same vehicle and source, without what is adjusted."""
    columns = day_schema.days.c
    query = (
        sa.select(sa.func.sum(columns.distance_m - columns.adjusted_m))
        .filter_by(vehicle_key=key.vehicle, source=key.source)
        .where(columns.stat_date > key.date)
    )
    return int(connection.scalar(query) or 0)
