"""Dashboard readings beside our figures, and each vehicle's best current odometer."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from mileage.core import clock
from mileage.corrections import correction_schema, correction_table
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.days import day_schema, day_table
from mileage.days.day import Day, DayKey
from mileage.days.store import Store
from mileage.db.database import KEYS_PER_QUERY, batched, snapshot
from mileage.distance.dashboard import Check
from mileage.timeline import reading_checks

Row = dict[str, Any]
T = TypeVar("T")

READING_COLUMNS = ["id", "vehicle", "time", "reading_km", "source", "dashboard_km", "counted_km", "result"]
ODOMETER_COLUMNS = ["vehicle", "odometer_km", "basis", "read_at", "service_at_km", "to_service_km"]


def checked_readings(store: Store, vehicles: Sequence[str] | None) -> Iterator[Row]:
    """By vehicle and time. `dashboard_km` and `counted_km` are since the reading before, and leave out its settling."""
    with snapshot(store.engine) as connection:
        names = (
            sa.select(correction_schema.corrections.c.billed_to).filter_by(kind=CorrectionKind.READING.value).distinct()
        )
        vehicles = sorted(connection.scalars(names)) if vehicles is None else vehicles
    for vehicle, (readings, found) in _for_each(store, vehicles, _readings):
        by_entry = defaultdict(list)
        for entry, source, check in found:
            by_entry[entry].append((source, check))
        for reading in readings:
            row = {"id": reading.entry, "vehicle": vehicle, "time": store.calendar.show(reading.from_ms)}
            row |= {"reading_km": reading.value_m / 1000, "source": None, "dashboard_km": None, "counted_km": None}
            compared = by_entry[reading.entry]
            for source, check in compared:
                result = "settled" if reading.settles else "agrees" if check.agrees else "disagrees"
                counted = {"dashboard_km": check.rise_m / 1000, "counted_km": (check.rise_m - check.missing_m) / 1000}
                yield row | counted | {"source": source, "result": result}
            if not compared:
                yield row | {"result": "not compared"}


def odometers(store: Store, vehicles: Sequence[str] | None) -> Iterator[Row]:
    """The latest dashboard reading, or else the terminal's, plus what was measured since."""
    with snapshot(store.engine) as connection:
        query = sa.select(day_schema.days.c.vehicle_key).filter_by(counted_in=None).distinct()
        vehicles = sorted(connection.scalars(query)) if vehicles is None else vehicles
    for vehicle, (has_readings, best, due_m) in _for_each(store, vehicles, _odometer):
        yield {
            "vehicle": vehicle,
            "odometer_km": best and best[0] / 1000,
            "basis": best and ("dashboard" if has_readings else "terminal"),
            "read_at": best and store.calendar.show(best[1]),
            "service_at_km": None if due_m is None else due_m / 1000,
            "to_service_km": None if due_m is None else best and (due_m - best[0]) / 1000,
        }


class _Snapshot(NamedTuple):
    store: Store
    connection: sa.Connection
    recent: dict[DayKey, Day]
    """Read ahead, since a live day costs as much to read alone as with its whole batch."""

    def days(self, keys: list[DayKey]) -> dict[DayKey, Day]:
        others = day_table.read(self.connection, [key for key in keys if key not in self.recent])
        return others | {key: self.recent[key] for key in keys if key in self.recent}


def _for_each(store: Store, vehicles: Sequence[str], find: Callable[[_Snapshot, str], T]) -> Iterator[tuple[str, T]]:
    today = clock.today(store.calendar.zone)
    for some in map(list, batched(vehicles, KEYS_PER_QUERY)):
        with snapshot(store.engine) as connection:
            keys = [
                key for back in (0, 1) for key in day_table.of_every_source(connection, today - timedelta(back), some)
            ]
            seen = _Snapshot(store, connection, day_table.read(connection, keys))
            found = [(vehicle, find(seen, vehicle)) for vehicle in some]
        yield from found


def _readings(seen: _Snapshot, vehicle: str) -> tuple[list[Correction], list[tuple[int, str, Check]]]:
    """With each check's reading and source."""
    readings = correction_table.read(seen.connection, CorrectionKind.READING, [vehicle])[vehicle]
    return readings, [
        (one.reading.entry, one.source, one.check) for one in _checked(seen, vehicle, readings) if one.check
    ]


def _odometer(seen: _Snapshot, vehicle: str) -> tuple[bool, tuple[int, int] | None, int | None]:
    """Whether it has readings, its metres and their time, and at what metres a service is due."""
    readings = correction_table.read(seen.connection, CorrectionKind.READING, [vehicle])[vehicle]
    services = correction_table.read(seen.connection, CorrectionKind.SERVICE, [vehicle])[vehicle]
    best = _by_dashboard(seen, readings) if readings else _by_terminal(seen, vehicle)
    return bool(readings), best, services[-1].value_m if services else None


def checked(
    store: Store, connection: sa.Connection, vehicle: str, readings: list[Correction]
) -> list[reading_checks.Checked]:
    return _checked(_Snapshot(store, connection, {}), vehicle, readings)


def _checked(
    seen: _Snapshot, vehicle: str, readings: list[Correction], every_source: bool = False
) -> list[reading_checks.Checked]:
    store, connection, _ = seen
    own = seen.days(day_table.keys_of(connection, vehicle, date.min, date.max) if readings else [])
    adjustments = correction_table.read(connection, CorrectionKind.ADJUSTMENT, [vehicle])[vehicle]
    return list(reading_checks.checked(store, connection, own, readings, adjustments, every_source))


def _by_dashboard(seen: _Snapshot, readings: list[Correction]) -> tuple[int, int]:
    """Of several sources, the one that has seen the most since."""
    last = readings[-1]
    found = _checked(seen, last.billed_to, readings, every_source=True)
    since_m = (one.run.total_m - sum(one.place) // 2 for one in found if one.reading == last)
    return last.value_m + max(since_m, default=0), last.from_ms


def _by_terminal(seen: _Snapshot, vehicle: str) -> tuple[int, int] | None:
    (store, connection, _), table = seen, day_schema.days.c
    query = sa.select(table.stat_date, table.source).filter_by(vehicle_key=vehicle).where(table.last_reading_m > 0)
    if (
        row := connection.execute(query.order_by(table.stat_date.desc(), table.last_ms.desc()).limit(1)).first()
    ) is None:
        return None
    key = DayKey(row.stat_date, row.source, vehicle)
    day = seen.days([key])[key]
    closing = day.summarise(store.rule_sets.get(connection, day.rules_id)).closing
    if closing.reading is None:
        return None
    later = sa.select(sa.func.sum(table.distance_m - table.adjusted_m)).filter_by(
        vehicle_key=vehicle, source=key.source
    )
    since_mm = closing.beyond.total_mm + (day.closing.parts.total_mm if day.closing else 0)
    since_m = since_mm // 1000 + int(connection.scalar(later.where(table.stat_date > key.date)) or 0)
    return round(closing.reading.value_m * (closing.unit or 1)) + since_m, closing.reading.time_ms
