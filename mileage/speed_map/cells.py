"""The speed map's tables: each track's passes, their sums by cell and hour, and the passes that were far too fast."""

from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from pygeohash import decode_exactly

from mileage.core.messages import Message
from mileage.days import day_rows
from mileage.days.day import Day, DayKey
from mileage.db import blobs
from mileage.db.database import insert, merge, select_in, upsert
from mileage.distance.passes import Pass, Tally
from mileage.speed_map import map_schema

HISTORY_DAYS = 28
"""What is usual in a cell is judged from this many days."""

_SUMS = Tally.__struct_fields__
CODEC = blobs.Codec[list[Pass]](list[Pass], blobs.Format(Message("the speed map"), 1, is_compressed=True))


class TrackPasses(NamedTuple):
    token: int
    """The token that the day had when they were found. If it has another now, they may be out of date."""
    passes: list[Pass]


class FastPass(NamedTuple):
    fast: Pass
    usual: Tally
    """The other passes through its cell."""


def read_passes(connection: sa.Connection, keys: list[DayKey]) -> dict[DayKey, list[Pass]]:
    """Return the stored passes of each track, which are none if it has no row."""
    stored: dict[DayKey, bytes] = dict(day_rows.select(connection, map_schema.passes, "data", keys))
    may_have_more_parts = [key for key, data in stored.items() if len(data) == blobs.PART_BYTES]
    further_parts = day_rows.select(connection, map_schema.passes_parts, "seq, data", may_have_more_parts)
    for key, _, data in sorted(further_parts):
        stored[key] += data
    return {key: _unpacked(key, stored[key]) if key in stored else [] for key in keys}


def write_passes(connection: sa.Connection, found: dict[DayKey, TrackPasses], now_s: int) -> None:
    """Store each track's passes in place of those that it had. The cells' sums are left to `add`."""
    rows = []
    further_rows = []
    for key in sorted(found):
        token, passes = found[key]
        first_part, *further_parts = blobs.split(CODEC.pack(passes))
        rows.append((*_key_values(key), token, now_s, True, first_part.data))
        for part in further_parts:
            further_rows.append((*_key_values(key), part.start, part.data))

    key_columns = map_schema.passes.primary_key.columns.keys()
    upsert(connection, map_schema.passes, key_columns, ["token", "built_s", "judged", "data"], rows)
    day_rows.delete(connection, map_schema.passes_parts, found)
    insert(connection, map_schema.passes_parts, map_schema.passes_parts.columns.keys(), further_rows)


def outdated(connection: sa.Connection, days: dict[DayKey, Day]) -> list[DayKey]:
    """Return the days whose passes are missing, or older than the day, or asked to be rebuilt."""
    rows = day_rows.select(connection, map_schema.passes, "token, judged", days)
    current = {key for key, token, judged in rows if judged and token == days[key].token}
    return [key for key in days if key not in current]


def ask_for_rebuild(connection: sa.Connection, keys: list[DayKey]) -> None:
    """Have these days' passes found again, even in a round of upkeep that leaves the days that are due."""
    rows = [(*_key_values(key), 0, 0, False, CODEC.pack([])) for key in sorted(keys)]
    merge(connection, map_schema.passes, rows, ["judged = new(judged)"])


def mark_due(connection: sa.Connection, due_s: dict[tuple[str, str, str], int]) -> None:
    """Have each day's passes found again at the given time. One that is waiting already keeps the earlier time.

    A day is given as its date's text, its source and its vehicle.
    """
    rows = [(*key, seconds) for key, seconds in sorted(due_s.items())]
    merge(connection, map_schema.map_due, rows, ["due_s = CASE WHEN new(due_s) < due_s THEN new(due_s) ELSE due_s END"])


def clear_due(connection: sa.Connection, keys: list[DayKey]) -> None:
    day_rows.delete(connection, map_schema.map_due, keys)


def forget(connection: sa.Connection, keys: list[DayKey]) -> None:
    """Remove what tells where these vehicles were. The cells' sums stay."""
    for table in (map_schema.passes, map_schema.passes_parts, map_schema.fast_passes):
        day_rows.delete(connection, table, keys)


def add(connection: sa.Connection, day: date, changes: dict[tuple[str, int], Tally]) -> None:
    """Add to the sums of one date. `changes` is by cell and hour, and may be negative."""
    date_text = day.isoformat()
    rows = []
    for cell, hour in sorted(changes):
        change = changes[cell, hour]
        if change.passes or change.speed_sum or change.square_sum:
            lat, lon, _, _ = decode_exactly(cell)
            rows.append((date_text, cell, hour, change.passes, change.speed_sum, change.square_sum, lat, lon))
    merge(connection, map_schema.cells, rows, [f"{name} = {name} + new({name})" for name in _SUMS])


def sums_of(connection: sa.Connection, day: date) -> dict[tuple[str, int], Tally]:
    """Return the sums of one date, by cell and hour."""
    rows = connection.execute(sa.select(map_schema.cells).filter_by(stat_date=day))
    return {(row.cell, row.hour): Tally(row.passes, row.speed_sum, row.square_sum) for row in rows}


def history(connection: sa.Connection, day: date, cells: list[str], over: int = 0) -> dict[str, Tally]:
    """Sum each cell over the four weeks that end with this day. A cell with no more passes than `over` is left out."""
    dates = [(day - timedelta(days=back)).isoformat() for back in range(HISTORY_DAYS)]
    sums = ", ".join(f"SUM({name})" for name in _SUMS)
    marks = ",".join("?" * len(dates))
    sql = (
        f"SELECT cell, {sums} FROM mileage_cell WHERE stat_date IN ({marks}) AND cell IN ({{keys}})"
        f" GROUP BY cell HAVING SUM(passes) > {over}"
    )
    return {cell: Tally(*map(int, totals)) for cell, *totals in select_in(connection, sql, *dates, keys=cells)}


def write_fast(connection: sa.Connection, by_track: dict[DayKey, list[FastPass]]) -> None:
    """Store each track's fast passes in place of those that it had."""
    day_rows.delete(connection, map_schema.fast_passes, by_track)
    rows = []
    for key, fast_passes in by_track.items():
        for fast, usual in fast_passes:
            speed_kmh = fast.speed / 10
            usual_kmh = round(usual.mean_kmh, 1)
            rows.append((*_key_values(key), fast.time_ms, fast.cell, speed_kmh, usual_kmh, usual.passes))
    insert(connection, map_schema.fast_passes, map_schema.fast_passes.columns.keys(), rows)


def _key_values(key: DayKey) -> tuple[str, str, str]:
    return key.date.isoformat(), key.source, key.vehicle


def _unpacked(key: DayKey, data: bytes) -> list[Pass]:
    try:
        return CODEC.unpack(data)
    except blobs.DAMAGE as error:
        raise blobs.Unreadable(f"the row of {key.vehicle} in mileage_passes", error) from None
