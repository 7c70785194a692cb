"""Reading and writing rows of `mileage_day`."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.days import day_rows, day_schema, journal, margin_columns
from mileage.days.day import MARK, Day, DayKey, Kept, TrackState, date_text
from mileage.days.rule_sets import has_earlier_method
from mileage.db.database import BY_VEHICLE, select, select_in, upsert
from mileage.distance.figure import Figure
from mileage.distance.summary import Summary

# The values of the column `edges`, which says what a day offers its neighbours to measure from.
NO_EDGES = 0
FIX_EDGES = 1
ODOMETER_EDGES = 2

_COLUMNS = day_schema.days.columns.keys()
_KEY_COLUMNS = day_schema.days.primary_key.columns.keys()
_VALUE_COLUMNS = _COLUMNS[len(_KEY_COLUMNS) :]
_KEPT_COLUMNS = "odometer_m, gps_m, guessed_m, carried_m, flags"
"""The first fields of a `Figure`."""

SHOWN = _COLUMNS[: _COLUMNS.index(margin_columns.NAMES[-1]) + 1]
"""The columns of a day's key, and of what a report shows of it."""
Shown = tuple[Any, ...]
"""The values of those columns."""
Measured = tuple[Any, ...]
"""The values of a row in the order of its columns, as far as `edges`. It begins with what is `Shown`."""
VOID = ""
"""The `counted_in` of a day on which nothing stands."""


class StoredDistance(NamedTuple):
    distance_m: int
    rules_id: str
    """Names the rules that measured it."""


class Span(NamedTuple):
    """Some dates of one source, both ends included."""

    source: str
    first: date
    last: date


def read_distances(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, StoredDistance]:
    """Return the distance in the row of each of these days that exists."""
    rows = _read(connection, "distance_m, rules_id", keys)
    return {key: StoredDistance(distance_m, rules_id) for key, distance_m, rules_id in rows}


def read(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, Day]:
    """Return the state of each of these days that exists. It needs the vehicles' locks, or a snapshot.

    A day that an earlier method measured keeps the figure in its row.
    """
    return unpacked(connection, list(_read(connection, "token, state", keys)))


def read_with_edges(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, Day]:
    """Like `read`, for those of these days that have edges."""
    rows = _read(connection, "token, state, edges", keys)
    return unpacked(connection, [(key, token, state) for key, token, state, edges in rows if edges >= FIX_EDGES])


def of_vehicle(
    connection: sa.Connection, vehicle: str, source: str, condition: str, *values: object
) -> dict[DayKey, Day]:
    """Like `read`, for those of a vehicle's days that meet a condition in SQL. They are found in one query."""
    sql = f"SELECT stat_date, token, state FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = ? AND source = ? AND "
    rows = []
    for day, token, state in select(connection, sql + condition, vehicle, source, *values):
        rows.append((DayKey(_as_date(day), source, vehicle), token, state))
    return unpacked(connection, rows)


def from_the_one_before(connection: sa.Connection, key: DayKey, most: int) -> dict[DayKey, Day]:
    """Like `read`, for up to `most` days in a row that have edges, from the last such day before this one, if any."""
    has_edges = f"edges >= {FIX_EDGES}"
    day_before = (
        f"SELECT stat_date FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = ? AND source = ? AND {has_edges}"
        " AND stat_date < ? ORDER BY stat_date DESC LIMIT 1"
    )
    condition = f"{has_edges} AND stat_date >= COALESCE(({day_before}), ?) ORDER BY stat_date LIMIT {most}"
    when = date_text(key.date)
    return of_vehicle(connection, key.vehicle, key.source, condition, key.vehicle, key.source, when, when)


def with_edges(connection: sa.Connection, vehicle: str, source: str, first: date, last: date) -> dict[DayKey, Day]:
    """Like `read`, for a vehicle's days on these dates that have edges."""
    condition = f"edges >= {FIX_EDGES} AND stat_date BETWEEN ? AND ?"
    return of_vehicle(connection, vehicle, source, condition, str(first), str(last))


def nearest(
    connection: sa.Connection, vehicle: str, source: str, since: date, step: int, most: int, edges: int = NO_EDGES
) -> list[DayKey]:
    """Return up to `most` of a vehicle's days that have at least these edges, nearest to `since` first.

    They are from that date on if `step` is positive, and otherwise from that date back.
    """
    sql = f"SELECT stat_date FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = ? AND source = ? AND edges >= {edges}"
    if step > 0:
        sql += " AND stat_date >= ? ORDER BY stat_date"
    else:
        sql += " AND stat_date <= ? ORDER BY stat_date DESC"
    rows = select(connection, f"{sql} LIMIT {most}", vehicle, source, since.isoformat())
    return [DayKey(_as_date(day), source, vehicle) for (day,) in rows]


def sources_by_vehicle(connection: sa.Connection, vehicles: list[str]) -> dict[str, dict[str, tuple[date, date]]]:
    """Return each vehicle's sources, with the first and the last date of each. A vehicle with no days has none."""
    found = {vehicle: dict[str, tuple[date, date]]() for vehicle in vehicles}
    sql = f"SELECT vehicle_key, source, MIN(stat_date), MAX(stat_date) FROM mileage_day {BY_VEHICLE}"
    sql += " WHERE vehicle_key IN ({keys}) GROUP BY vehicle_key, source"
    for vehicle, source, first, last in select_in(connection, sql, keys=vehicles):
        found[vehicle][source] = _as_date(first), _as_date(last)
    return found


def measured(key: DayKey, day: Day, summary: Summary) -> Measured:
    estimate = day.estimate
    figure = day.figure(summary)
    first_reading = summary.opening.reading
    last_reading = summary.closing.reading
    last_fix = estimate.gps.trusted

    if not summary.has_edges or day.is_covered:
        edges = NO_EDGES
    elif first_reading:
        edges = ODOMETER_EDGES
    else:
        edges = FIX_EDGES

    return (
        date_text(key.date),
        key.source,
        key.vehicle,
        VOID if day.is_void else day.counted_in,
        figure.distance_m,
        figure.odometer_m,
        figure.gps_m,
        figure.guessed_m,
        figure.carried_m,
        figure.adjusted_m,
        estimate.driving_ms // 1000,
        estimate.points,
        figure.flags,
        day.rules_id,
        *margin_columns.values_of(figure.margin),
        first_reading.value_m if first_reading else None,
        last_reading.value_m if last_reading else None,
        estimate.last_ms,
        last_fix.lat_e7 if last_fix else None,
        last_fix.lon_e7 if last_fix else None,
        edges,
    )


def write(connection: sa.Connection, days: Iterable[tuple[Day, Measured]]) -> None:
    """Insert or overwrite the row of each day."""
    rows = []
    for day, measured_values in days:
        state = day.pack() if day.journaled is None else journal.mark(day, day.journaled)
        rows.append((*measured_values, day.track_state.value, day.written_s, day.token, state))
    upsert(connection, day_schema.days, _KEY_COLUMNS, _VALUE_COLUMNS, rows)


def keys_of(connection: sa.Connection, vehicle: str, first: date, last: date) -> list[DayKey]:
    """Return a vehicle's days of every source between two dates, both included, in order."""
    table = day_schema.days.c
    query = sa.select(table.stat_date, table.source).where(
        table.vehicle_key == vehicle, table.stat_date.between(first, last)
    )
    return sorted(DayKey(day, source, vehicle) for day, source in connection.execute(query))


def of_every_source(connection: sa.Connection, day: date, vehicles: list[str]) -> list[DayKey]:
    """Return the days that these vehicles have on one date, in order."""
    sql = f"SELECT source, vehicle_key FROM mileage_day {BY_VEHICLE} WHERE stat_date = ? AND vehicle_key IN ({{keys}})"
    return sorted(DayKey(day, *row) for row in select_in(connection, sql, day.isoformat(), keys=vehicles))


def first_date(connection: sa.Connection, only_shown: bool = False) -> date | None:
    """Return the earliest date that has a day. `only_shown` passes over days whose points are all held or taken out."""
    query = sa.select(day_schema.days.c.stat_date).order_by(day_schema.days.c.stat_date).limit(1)
    if only_shown:
        query = query.filter_by(counted_in=None)
    found: date | None = connection.scalar(query)
    return found


def flagged(connection: sa.Connection, since: date, flag: int) -> set[str]:
    """Return the vehicles that have the flag on any day from that date on."""
    sql = "SELECT DISTINCT vehicle_key FROM mileage_day WHERE stat_date >= ? AND flags & ? <> 0"
    return {vehicle for (vehicle,) in select(connection, sql, since.isoformat(), flag)}


def sealed(connection: sa.Connection, vehicles: list[str], first: date, last: date) -> dict[str, set[date]]:
    """Return the sealed dates from `first` to `last`, for each of the vehicles that has any."""
    sql = f"SELECT vehicle_key, stat_date FROM mileage_day WHERE track_state = {TrackState.SEALED.value}"
    sql += " AND stat_date BETWEEN ? AND ? AND vehicle_key IN ({keys})"
    found: dict[str, set[date]] = {}
    for vehicle, day in select_in(connection, sql, first.isoformat(), last.isoformat(), keys=vehicles):
        found.setdefault(vehicle, set()).add(_as_date(day))
    return found


def newest_sealed(connection: sa.Connection) -> date | None:
    query = sa.select(sa.func.max(day_schema.days.c.stat_date)).filter_by(track_state=TrackState.SEALED.value)
    found: date | None = connection.scalar(query)
    return found


def every_source(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(day_schema.days.c.source).distinct()))


def unpacked(connection: sa.Connection, rows: list[Any]) -> dict[DayKey, Day]:
    """Take each row's key, token and state, and return its day. A row with only a mark is restored from the journal."""
    days: dict[DayKey, Day] = {}
    marked: dict[DayKey, journal.MarkedRow] = {}
    for key, token, state in rows:
        if state[:1] == MARK:
            marked[key] = journal.MarkedRow(token, state)
        else:
            days[key] = Day.unpack(state)
    days |= journal.restore(connection, marked)

    # Today's code cannot work out an earlier method's figure again, so the day takes it from its row.
    by_earlier_method = [key for key, day in days.items() if has_earlier_method(day.rules_id) and not day.kept]
    for key, *columns in _read(connection, _KEPT_COLUMNS, by_earlier_method):
        day = days[key]
        day.kept = Kept.of_row(Figure(*columns), day)
    return days


def _read(connection: sa.Connection, columns: str, keys: Iterable[DayKey]) -> Iterator[Any]:
    return day_rows.select(connection, day_schema.days, columns, keys)


def _as_date(value: date | str) -> date:
    """To plain SQL, MySQL gives a date and SQLite gives its text."""
    return date.fromisoformat(str(value))
