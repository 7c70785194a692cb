"""Reading and writing rows of `mileage_day`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.days import day_rows, day_schema, journal
from mileage.days.day import MARK, Day, DayKey, Kept, TrackState, date_text
from mileage.days.rule_sets import has_earlier_method
from mileage.db.database import BY_KEY, BY_VEHICLE, select, select_in, upsert
from mileage.distance.between_days import ODOMETER_REACH
from mileage.distance.figure import Figure
from mileage.distance.summary import Summary

NO_EDGES, FIX_EDGES, ODOMETER_EDGES = range(3)

_KEY, _REST = day_schema.days.columns.keys()[:3], day_schema.days.columns.keys()[3:]

SHOWN = day_schema.days.columns.keys()[: day_schema.days.columns.keys().index("rules_id") + 1]
Shown = tuple[Any, ...]
"""The values of those columns: a day's key, and what a report shows of it."""
VOID = ""
"""The `counted_in` of a day on which nothing stands."""


class Span(NamedTuple):
    """Some dates of one source, both ends included."""

    source: str
    first: date
    last: date


def read_distances(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, tuple[int, str]]:
    """Each with the id of the rules that measured it."""
    return {key: (metres, rules_id) for key, metres, rules_id in _read(connection, "distance_m, rules_id", keys)}


def read(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, Day]:
    """Needs the vehicles' locks, or a snapshot. A day that an earlier method measured keeps the figure in its row."""
    return unpacked(connection, list(_read(connection, "token, state", keys)))


def of_vehicle(
    connection: sa.Connection, vehicle: str, source: str, condition: str, *values: object
) -> dict[DayKey, Day]:
    """Like `read`, for its days that meet a condition in SQL, in one query."""
    sql = f"SELECT stat_date, token, state FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = ? AND source = ? AND "
    rows = select(connection, sql + condition, vehicle, source, *values)
    return unpacked(connection, [(DayKey(date.fromisoformat(str(day)), source, vehicle), *rest) for day, *rest in rows])


def nearest(
    connection: sa.Connection, vehicle: str, source: str, since: date, step: int, most: int, edges: int = NO_EDGES
) -> list[DayKey]:
    """From that date on, or with a negative step back."""
    sql = f"SELECT stat_date FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = ? AND source = ? AND edges >= {edges}"
    sql += " AND stat_date >= ? ORDER BY stat_date" if step > 0 else " AND stat_date <= ? ORDER BY stat_date DESC"
    rows = select(connection, f"{sql} LIMIT {most}", vehicle, source, since.isoformat())
    return [DayKey(date.fromisoformat(str(day)), source, vehicle) for (day,) in rows]


def sources_with_rows(connection: sa.Connection, vehicles: list[str]) -> list[str]:
    return sorted({source for some in sources_by_vehicle(connection, vehicles).values() for source in some})


def sources_by_vehicle(connection: sa.Connection, vehicles: list[str]) -> dict[str, dict[str, tuple[date, date]]]:
    """With the first and the last date of each."""
    found = {vehicle: dict[str, tuple[date, date]]() for vehicle in vehicles}
    sql = f"SELECT vehicle_key, source, MIN(stat_date), MAX(stat_date) FROM mileage_day {BY_VEHICLE}"
    sql += " WHERE vehicle_key IN ({keys}) GROUP BY vehicle_key, source"
    for vehicle, source, first, last in select_in(connection, sql, keys=vehicles):
        found[vehicle][source] = date.fromisoformat(str(first)), date.fromisoformat(str(last))
    return found


def write(connection: sa.Connection, days: Iterable[tuple[DayKey, Day, Summary]]) -> list[Shown]:
    rows = [_row(*day) for day in days]
    upsert(connection, day_schema.days, _KEY, _REST, rows)
    return [row[: len(SHOWN)] for row in rows]


def keys_of(connection: sa.Connection, vehicle: str, first: date, last: date) -> list[DayKey]:
    table = day_schema.days.c
    query = sa.select(table.stat_date, table.source).where(
        table.vehicle_key == vehicle, table.stat_date.between(first, last)
    )
    return sorted(DayKey(day, source, vehicle) for day, source in connection.execute(query))


def of_every_source(connection: sa.Connection, day: date, vehicles: list[str]) -> list[DayKey]:
    sql = f"SELECT source, vehicle_key FROM mileage_day {BY_VEHICLE} WHERE stat_date = ? AND vehicle_key IN ({{keys}})"
    return sorted(DayKey(day, *row) for row in select_in(connection, sql, day.isoformat(), keys=vehicles))


def sources_of(connection: sa.Connection, vehicle: str, first: date = date.min, last: date = date.max) -> list[str]:
    """Those of the days that a report shows."""
    table = day_schema.days.c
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
    sql = f"SELECT v.vehicle_key, {columns} FROM mileage_vehicle v {BY_KEY} WHERE v.lookup_key IN ({{keys}})"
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


def first_date(connection: sa.Connection, only_shown: bool = False) -> date | None:
    """With `only_shown`, a day is passed over if its points are all held or taken out."""
    query = sa.select(day_schema.days.c.stat_date).order_by(day_schema.days.c.stat_date).limit(1)
    found: date | None = connection.scalar(query.filter_by(counted_in=None) if only_shown else query)
    return found


def flagged(connection: sa.Connection, since: date, flag: int) -> set[str]:
    """The vehicles that have it on a day from that date on."""
    sql = "SELECT DISTINCT vehicle_key FROM mileage_day WHERE stat_date >= ? AND flags & ? <> 0"
    return {vehicle for (vehicle,) in select(connection, sql, since.isoformat(), flag)}


def sealed(connection: sa.Connection, vehicles: list[str], first: date, last: date) -> dict[str, set[date]]:
    found, period = defaultdict[str, set[date]](set), (first.isoformat(), last.isoformat())
    sql = f"SELECT vehicle_key, stat_date FROM mileage_day WHERE track_state = {TrackState.SEALED.value}"
    for vehicle, day in select_in(
        connection, sql + " AND stat_date BETWEEN ? AND ? AND vehicle_key IN ({keys})", *period, keys=vehicles
    ):
        found[vehicle].add(date.fromisoformat(str(day)))
    return dict(found)


def newest_sealed(connection: sa.Connection) -> date | None:
    query = sa.select(sa.func.max(day_schema.days.c.stat_date)).filter_by(track_state=TrackState.SEALED.value)
    found: date | None = connection.scalar(query)
    return found


def every_source(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(day_schema.days.c.source).distinct()))


def unpacked(connection: sa.Connection, rows: list[Any]) -> dict[DayKey, Day]:
    """From each row's key, token and state."""
    days = {key: Day.unpack(state) for key, _, state in rows if state[:1] != MARK}
    days |= journal.restore(connection, {key: (token, state) for key, token, state in rows if key not in days})
    earlier = [key for key, day in days.items() if has_earlier_method(day.rules_id) and not day.kept]
    for key, *columns in _read(connection, ", ".join(Figure._fields), earlier):
        days[key].kept = Kept(Figure(*columns), (days[key].opening, days[key].closing))
    return days


def _read(connection: sa.Connection, columns: str, keys: Iterable[DayKey]) -> Iterator[Any]:
    return day_rows.select(connection, day_schema.days, columns, keys)


def _row(key: DayKey, day: Day, summary: Summary) -> tuple[object, ...]:
    result = day.figure(summary)
    first, last, fix = summary.opening.reading, summary.closing.reading, day.estimate.gps.trusted
    return (
        date_text(key.date),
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
        day.pack() if day.journaled is None else journal.mark(day, day.journaled),
    )
