"""The JT808 table, which may have been the user's before it was ours."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.core.calendar import Calendar
from mileage.core.identity import MAX_ID_LENGTH, is_phone_key
from mileage.core.rules import SegmentRules
from mileage.days.day import Day, DayKey, date_text
from mileage.db.database import KEYS_PER_QUERY, batched, fields_in, insert, upsert
from mileage.db.dialects import dialect_of
from mileage.distance.segments import Segments

log = logging.getLogger(__name__)

_Row = tuple[Any, ...]
"""A date's text and a vehicle's key, and then the other values that we write, in the table's order."""

_UNIQUE_KEY = ("stat_date", "vehicle_key")

# A remembered id may be another vehicle's by now, as after the user has emptied the table. An upsert cannot raise an
# error by name, but a sum beyond the largest number fails in every SQL mode. Only that statement is rolled back.
_IS_THE_SAME_ROW = " AND ".join(f"{name} = VALUES({name})" for name in ("id", *_UNIQUE_KEY))
_FAIL_UNLESS_THE_SAME_ROW = f"id = IF({_IS_THE_SAME_ROW}, id, id + ~0)"
_OUT_OF_RANGE = 1690


class Jt808Table:
    """Reads and writes one row for each key and date, which holds the totals of the segment rules."""

    def __init__(self, table: sa.Table, calendar: Calendar, rules: SegmentRules) -> None:
        self._table = table
        self._calendar = calendar
        self._rules = rules
        self._values = [each.name for each in table.columns if each.name not in ("id", *_UNIQUE_KEY, "updated_at")]
        assignments = [_FAIL_UNLESS_THE_SAME_ROW, *(f"{name} = VALUES({name})" for name in self._values)]
        self._overwrite_if_the_same = f"ON DUPLICATE KEY UPDATE {', '.join(assignments)}"

    def adopt(self, connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, Segments]:
        """For days that are new to us, return the totals of any row that another service wrote, to carry on from."""
        adopted = {}
        columns = self._table.c
        for day, wanted in _by_date_and_upper_key(keys).items():
            for vehicles in batched([key.vehicle for key in wanted.values()], KEYS_PER_QUERY):
                query = sa.select(self._table).where(columns.stat_date == day, columns.vehicle_key.in_(vehicles))
                for row in connection.execute(query):
                    if found := wanted.get(row.vehicle_key.upper()):
                        adopted[found] = self._segments(row)
        return adopted

    def read(self, connection: sa.Connection, day: date, vehicle: str) -> dict[str, Any] | None:
        """Return the values of a vehicle's row by column, or None if it has no row on that date."""
        row = connection.execute(sa.select(self._table).filter_by(stat_date=day, vehicle_key=vehicle)).first()
        if row is None or row.vehicle_key.upper() != vehicle.upper():  # the collation may have matched another key
            return None
        return {name: row._mapping[name] for name in self._values}

    def write(self, connection: sa.Connection, days: dict[DayKey, Day]) -> None:
        """Insert or overwrite the row of each day, which must have segments. A day may learn its row's id."""
        if not dialect_of(connection).upserts_faster_by_id:
            rows = [self._row(key, day) for key, day in days.items()]
            upsert(connection, self._table, _UNIQUE_KEY, self._values, rows)
            return
        try:
            self._write_by_id(connection, days)
        except DBAPIError as error:
            if not error.orig or error.orig.args[:1] != (_OUT_OF_RANGE,):
                raise
            for day in days.values():
                day.jt808_id = None
            self._write_by_id(connection, days)

    def delete(self, connection: sa.Connection, keys: list[DayKey]) -> None:
        """Delete the rows of these days, and none that the table's collation only takes for theirs."""
        wanted_ids = list(self._ids(connection, keys).values())
        for some_ids in batched(wanted_ids, KEYS_PER_QUERY):
            connection.execute(self._table.delete().where(self._table.c.id.in_(some_ids)))

    def _write_by_id(self, connection: sa.Connection, days: dict[DayKey, Day]) -> None:
        """Look up only the ids that the days do not know. Raises `_OUT_OF_RANGE` if one that they know is wrong."""
        self._learn_ids(connection, {key: day for key, day in days.items() if day.jt808_id is None})
        with_ids = []
        new_days = {}
        for key, day in days.items():
            if day.jt808_id is None:
                new_days[key] = day
            else:
                with_ids.append((day.jt808_id, *self._row(key, day)))
        insert(connection, self._table, ["id", *_UNIQUE_KEY, *self._values], with_ids, self._overwrite_if_the_same)
        if new_days:
            self._insert(connection, new_days)

    def _insert(self, connection: sa.Connection, days: dict[DayKey, Day]) -> None:
        """Insert rows that `_ids` did not find, and warn of any that is left out.

        An adopted table's collation may take a key for another vehicle's, whose row must stay as it is.
        """
        rows = [self._row(key, day) for key, day in days.items()]
        change_nothing = f"{dialect_of(connection).on_conflict(_UNIQUE_KEY)} id = id"
        insert(connection, self._table, [*_UNIQUE_KEY, *self._values], rows, change_nothing)
        self._learn_ids(connection, days)
        for key, day in days.items():
            if day.jt808_id is None:
                _warn_once(self._table.name, date_text(key.date), key.vehicle)

    def _learn_ids(self, connection: sa.Connection, days: dict[DayKey, Day]) -> None:
        for key, row_id in self._ids(connection, days).items():
            days[key].jt808_id = row_id

    def _ids(self, connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, int]:
        """Return the id of each of these days that has a row, but none that the collation only takes for theirs."""
        name = connection.dialect.identifier_preparer.format_table(self._table)
        sql = f"SELECT vehicle_key, id FROM {name} WHERE stat_date = ? AND vehicle_key IN ({{keys}})"
        ids = {}
        for day, wanted in _by_date_and_upper_key(keys).items():
            vehicles = [key.vehicle for key in wanted.values()]
            for vehicle, row_id in fields_in(connection, sql, date_text(day), keys=vehicles):
                if found := wanted.get(vehicle.upper()):
                    ids[found] = int(row_id)
        return ids

    def _row(self, key: DayKey, day: Day) -> _Row:
        segments = day.segments
        assert segments is not None
        has_vin = not is_phone_key(key.vehicle)
        vin = key.vehicle if has_vin and len(key.vehicle) <= MAX_ID_LENGTH else ""
        first_ms = segments.first_ms
        last_ms = segments.last.time_ms if segments.last else segments.adopted_until_ms
        gps_m = (segments.gps_um + 500_000) // 1_000_000
        speed_integral_m = (segments.speed_integral_um + 500_000) // 1_000_000
        return (
            date_text(key.date),
            key.vehicle,
            vin,
            day.phone,
            self._calendar.wall_text(first_ms) if first_ms else None,
            self._calendar.wall_text(last_ms) if last_ms else None,
            gps_m / 1000,
            speed_integral_m / 1000,
            None if segments.odometer_m is None else segments.odometer_m / 1000,
            segments.accepted,
            segments.bad_jumps,
            segments.long_gaps,
            segments.out_of_order,
            segments.odometer_anomalies,
            "GOOD" if segments.is_good(has_vin, self._rules) else "PARTIAL",
        )

    def _segments(self, row: Any) -> Segments:
        """Return the state that a stored row stands for. It has the totals, but no last point to measure from."""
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

    def _time_ms(self, wall_time: datetime | None) -> int | None:
        if wall_time is None:
            return None
        return round(wall_time.replace(tzinfo=self._calendar.zone).timestamp() * 1000)


def _by_date_and_upper_key(keys: Iterable[DayKey]) -> dict[date, dict[str, DayKey]]:
    by_date: dict[date, dict[str, DayKey]] = defaultdict(dict)
    for key in keys:
        by_date[key.date][key.vehicle.upper()] = key
    return by_date


@lru_cache(1024)
def _warn_once(table: str, day: str, vehicle: str) -> None:
    why = "its collation takes that key for another vehicle's. `distance_km` counts both"
    log.warning("%s is left out of %s on %s, since %s", vehicle, table, day, why)
