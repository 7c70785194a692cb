"""Reading and writing rows of `mileage_day`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import msgpack

from mileage.distance.between_days import ODOMETER_REACH
from mileage.distance.figure import Figure
from mileage.distance.summary import Summary
from mileage.store import schema
from mileage.store.chunk import check_format
from mileage.store.database import BY_KEY, BY_VEHICLE, select_in, upsert
from mileage.store.day import FORMAT, Day, DayKey, Kept
from mileage.store.rule_sets import has_earlier_method

NO_EDGES, FIX_EDGES, ODOMETER_EDGES = range(3)

_FORMAT = bytes([FORMAT])
_decode = msgpack.Decoder(Day).decode
_KEY, _REST = schema.days.columns.keys()[:3], schema.days.columns.keys()[3:]

SHOWN = schema.days.columns.keys()[: schema.days.columns.keys().index("rules_id") + 1]
Shown = tuple[Any, ...]
"""The values of those columns: a day's key, and what a report shows of it."""
VOID = ""
"""The `counted_in` of a day on which nothing stands."""


class Span(NamedTuple):
    """Some dates of one source, both ends included."""

    source: str
    first: date
    last: date


def read_tokens(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, int]:
    return dict(_read(connection, "token", keys))


def read_distances(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, tuple[int, str]]:
    """Each with the id of the rules that measured it."""
    return {key: (metres, rules_id) for key, metres, rules_id in _read(connection, "distance_m, rules_id", keys)}


def read(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, Day]:
    """A day that an earlier method measured keeps the figure in its row."""
    days = {key: _decoded(state) for key, state in _read(connection, "state", keys)}
    earlier = [key for key, day in days.items() if has_earlier_method(day.rules_id) and not day.kept]
    for key, *columns in _read(connection, ", ".join(Figure._fields), earlier):
        days[key].kept = Kept(Figure(*columns), (days[key].opening, days[key].closing))
    return days


def write(connection: sa.Connection, days: Iterable[tuple[DayKey, Day, Summary]]) -> list[Shown]:
    rows = [_row(*day) for day in days]
    upsert(connection, schema.days, _KEY, _REST, rows)
    return [row[: len(SHOWN)] for row in rows]


def delete(connection: sa.Connection, key: DayKey) -> None:
    connection.execute(schema.days.delete().filter_by(stat_date=key.date, source=key.source, vehicle_key=key.vehicle))


def keys_of(connection: sa.Connection, vehicle: str, first: date, last: date) -> list[DayKey]:
    table = schema.days.c
    query = sa.select(table.stat_date, table.source).where(
        table.vehicle_key == vehicle, table.stat_date.between(first, last)
    )
    return sorted(DayKey(day, source, vehicle) for day, source in connection.execute(query))


def sources_of(connection: sa.Connection, vehicle: str, first: date = date.min, last: date = date.max) -> list[str]:
    """Those of the days that a report shows."""
    table = schema.days.c
    query = sa.select(table.source).filter_by(vehicle_key=vehicle, counted_in=None).distinct()
    return sorted(connection.scalars(query.where(table.stat_date.between(first, last))))


def neighbourhoods(connection: sa.Connection, span: Span, upper_keys: list[str]) -> list[DayKey]:
    """Each vehicle's days in the span and beyond it, out to the nearest with edges and with an odometer."""
    source, first, last = span.source, span.first.isoformat(), span.last.isoformat()
    earliest, latest = (span.first - ODOMETER_REACH).isoformat(), (span.last + ODOMETER_REACH).isoformat()
    nearest = f"(SELECT stat_date FROM mileage_day {BY_VEHICLE}"
    nearest += " WHERE vehicle_key = v.vehicle_key AND source = ? AND {} LIMIT 1)"
    lookups = [
        f"edges >= {FIX_EDGES} AND stat_date < ? ORDER BY stat_date DESC",
        f"edges = {ODOMETER_EDGES} AND stat_date < ? AND stat_date >= ? ORDER BY stat_date DESC",
        f"edges >= {FIX_EDGES} AND stat_date > ? ORDER BY stat_date",
        f"edges = {ODOMETER_EDGES} AND stat_date > ? AND stat_date <= ? ORDER BY stat_date",
    ]
    columns = ", ".join(map(nearest.format, lookups))
    sql = f"SELECT v.vehicle_key, {columns} FROM mileage_vehicle v {BY_KEY} WHERE v.folded_key IN ({{keys}})"
    values = (source, first, source, first, earliest, source, last, source, last, latest)
    reaches: dict[tuple[str, str], list[str]] = defaultdict(list)
    for vehicle, *found in select_in(connection, sql, *values, keys=upper_keys):
        dates = [first, last, *(str(day) for day in found if day)]
        reaches[min(dates), max(dates)].append(vehicle)
    sql = f"SELECT stat_date, vehicle_key FROM mileage_day {BY_VEHICLE} WHERE source = ? AND stat_date BETWEEN ? AND ?"
    return [
        DayKey(date.fromisoformat(str(day)), source, vehicle)
        for reach, vehicles in reaches.items()
        for day, vehicle in select_in(connection, sql + " AND vehicle_key IN ({keys})", source, *reach, keys=vehicles)
    ]


def _decoded(state: bytes) -> Day:
    check_format(state, _FORMAT, "a day's state")
    return _decode(state[1:])


def _read(connection: sa.Connection, column: str, keys: Iterable[DayKey]) -> Iterator[Any]:
    groups: dict[tuple[date, str], dict[str, DayKey]] = defaultdict(dict)
    for key in keys:
        groups[key.date, key.source][key.vehicle] = key
    sql = f"SELECT vehicle_key, {column} FROM mileage_day {BY_KEY}"
    sql += " WHERE stat_date = ? AND source = ? AND vehicle_key IN ({keys})"
    for (day, source), group in groups.items():
        for vehicle, *values in select_in(connection, sql, day.isoformat(), source, keys=list(group)):
            yield group[vehicle], *values


def _row(key: DayKey, day: Day, summary: Summary) -> tuple[object, ...]:
    result = day.figure(summary)
    first, last, fix = summary.opening.reading, summary.closing.reading, day.estimate.gps.trusted
    return (
        key.date.isoformat(),
        key.source,
        key.vehicle,
        VOID if day.is_void else day.counted_in,
        result.distance_m,
        result.odometer_m,
        result.gps_m,
        result.guessed_m,
        result.carried_m,
        result.adjusted_m,
        day.estimate.driving_ms // 1000,
        day.estimate.points,
        result.flags,
        day.rules_id,
        first and first.value_m,
        last and last.value_m,
        day.estimate.last_ms,
        fix and fix.lat_e7,
        fix and fix.lon_e7,
        NO_EDGES if not summary.has_edges or day.is_covered else ODOMETER_EDGES if first else FIX_EDGES,
        day.track_state.value,
        day.written_s,
        day.token,
        _FORMAT + msgpack.encode(day),
    )
