"""The JT808 table, which may have been the user's before it was ours."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.identity import MAX_ID_LENGTH, is_phone_key
from mileage.core.rules import SegmentRules
from mileage.days.day import DayKey, date_text
from mileage.db.database import KEYS_PER_QUERY, batched, insert, pairs_in, upsert
from mileage.db.dialects import dialect_of
from mileage.distance.segments import Segments

log = logging.getLogger(__name__)


class Jt808Table:
    def __init__(self, table: sa.Table, calendar: Calendar, rules: SegmentRules) -> None:
        self._table, self._calendar, self._rules = table, calendar, rules
        self._values = table.columns.keys()[3:-1]

    def adopt(self, connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, Segments]:
        """For days that are new to us, the totals of any row that another service wrote, to carry on from."""
        by_date: dict[date, dict[str, DayKey]] = defaultdict(dict)
        for key in keys:
            by_date[key.date][key.vehicle.upper()] = key
        adopted, columns = {}, self._table.c
        for day, wanted in by_date.items():
            for some in batched([key.vehicle for key in wanted.values()], KEYS_PER_QUERY):
                query = sa.select(self._table).where(columns.stat_date == day, columns.vehicle_key.in_(some))
                for row in connection.execute(query):
                    if found := wanted.get(row.vehicle_key.upper()):
                        adopted[found] = self._segments(row)
        return adopted

    def read(self, connection: sa.Connection, day: date, vehicle: str) -> dict[str, Any] | None:
        row = connection.execute(sa.select(self._table).filter_by(stat_date=day, vehicle_key=vehicle)).first()
        return (
            {name: row._mapping[name] for name in self._values}
            if row and row.vehicle_key.upper() == vehicle.upper()
            else None
        )

    def write(self, connection: sa.Connection, days: Iterable[tuple[DayKey, str, Segments]]) -> None:
        """Upsert each day, given with its phone."""
        rows = [self._row(key, phone, segments) for key, phone, segments in days]
        if not dialect_of(connection).upserts_faster_by_id:
            return upsert(connection, self._table, ("stat_date", "vehicle_key"), self._values, rows)
        ids = self._ids(connection, rows)
        numbered = [(ids[key], *row) for row in rows if (key := (row[0], row[1].upper())) in ids]
        upsert(connection, self._table, ("id", "stat_date", "vehicle_key"), self._values, numbered)
        if new := [row for row in rows if (row[0], row[1].upper()) not in ids]:
            self._insert(connection, new)
        return None

    def delete(self, connection: sa.Connection, keys: list[DayKey]) -> None:
        ids = self._ids(connection, [(date_text(key.date), key.vehicle) for key in keys])
        wanted = {(date_text(key.date), key.vehicle.upper()) for key in keys}
        for some in batched([number for key, number in ids.items() if key in wanted], KEYS_PER_QUERY):
            connection.execute(self._table.delete().where(self._table.c.id.in_(some)))

    def _insert(self, connection: sa.Connection, rows: list[Any]) -> None:
        """An adopted table's collation may take a key for another vehicle's, whose row must stay as it is."""
        key = ("stat_date", "vehicle_key")
        insert(
            connection, self._table, [*key, *self._values], rows, f"{dialect_of(connection).on_conflict(key)} id = id"
        )
        ids = self._ids(connection, rows)
        for day, vehicle, *_ in rows:
            if (day, vehicle.upper()) not in ids:
                _warn_once(self._table.name, day, vehicle)

    def _ids(self, connection: sa.Connection, rows: list[Any]) -> dict[tuple[str, str], int]:
        name = connection.dialect.identifier_preparer.format_table(self._table)
        sql = f"SELECT vehicle_key, id FROM {name} WHERE stat_date = ? AND vehicle_key IN ({{keys}})"
        return {
            (day, vehicle.upper()): int(number)
            for day in {row[0] for row in rows}
            for vehicle, number in pairs_in(connection, sql, day, keys=[row[1] for row in rows if row[0] == day])
        }

    def _row(self, key: DayKey, phone: str, segments: Segments) -> tuple[Any, ...]:
        has_vin = not is_phone_key(key.vehicle)
        return (
            date_text(key.date),
            key.vehicle,
            key.vehicle if has_vin and len(key.vehicle) <= MAX_ID_LENGTH else "",
            phone,
            self._wall_time(segments.first_ms),
            self._wall_time(segments.last.time_ms if segments.last else segments.adopted_until_ms),
            (segments.gps_um + 500_000) // 1_000_000 / 1000,
            (segments.speed_integral_um + 500_000) // 1_000_000 / 1000,
            None if segments.odometer_m is None else segments.odometer_m / 1000,
            segments.accepted,
            segments.bad_jumps,
            segments.long_gaps,
            segments.out_of_order,
            segments.odometer_anomalies,
            "GOOD" if segments.is_good(has_vin, self._rules) else "PARTIAL",
        )

    def _segments(self, row: Any) -> Segments:
        return Segments(
            first_ms=self._time_ms(row.first_event_time),
            adopted_until_ms=self._time_ms(row.last_event_time) or 0,
            gps_um=round(row.gps_mileage_km * 1e9),
            speed_integral_um=round(row.speed_integral_km * 1e9),
            odometer_m=None if row.odometer_mileage_km is None else round(row.odometer_mileage_km * 1000),
            accepted=row.accepted_points,
            bad_jumps=row.bad_jump_segments,
            long_gaps=row.long_gap_segments,
            out_of_order=row.out_of_order_points,
            odometer_anomalies=row.odometer_anomalies,
        )

    def _wall_time(self, time_ms: int | None) -> str | None:
        return self._calendar.wall_text(time_ms) if time_ms else None

    def _time_ms(self, wall_time: datetime | None) -> int | None:
        return round(wall_time.replace(tzinfo=self._calendar.zone).timestamp() * 1000) if wall_time else None


@lru_cache(1024)
def _warn_once(table: str, day: str, vehicle: str) -> None:
    why = "its collation takes that key for another vehicle's. `distance_km` counts both"
    log.warning("%s is left out of %s on %s, since %s", vehicle, table, day, why)
