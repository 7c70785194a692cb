"""The stored profiles, as bytes in parts. The table is also upkeep's list of those that it has to make.

A row's `made_under` names the zones and the length of a stop that it was made under. Upkeep makes again every profile
that names others than today's. A profile is asked for by a row with no data, which names none. A sealed day's
cannot be made again, and has NULL there.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import Any

import sqlalchemy as sa

from mileage.days import day_rows, set_aside
from mileage.days.day import DayKey, date_text
from mileage.db import blobs
from mileage.db.database import BY_KEY, insert, select
from mileage.timeline.timeline_schema import profiles

ASKED_FOR = ""

_OF_VEHICLE = (
    f"SELECT stat_date, start, data FROM mileage_profile {BY_KEY}"
    " WHERE vehicle_key = ? AND source = ? AND stat_date BETWEEN ? AND ?"
)


def read(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, bytes]:
    """The profile of each of these days that has one. It may be out of date."""
    return _joined(day_rows.select(connection, profiles, "start, data", keys))


def of_vehicle(connection: sa.Connection, first: DayKey, last: date) -> dict[DayKey, bytes]:
    """As `read`, in one query, for one vehicle's days of one source up to a last date."""
    rows = select(connection, _OF_VEHICLE, first.vehicle, first.source, date_text(first.date), date_text(last))
    return _joined(
        (DayKey(date.fromisoformat(str(day)), first.source, first.vehicle), start, data) for day, start, data in rows
    )


def write(connection: sa.Connection, packed: Mapping[DayKey, bytes], made_under: str) -> None:
    """Store these profiles in place of those that the days had. The vehicles must be locked."""
    delete(connection, packed)
    rows = []
    for key, data in sorted(packed.items()):
        for part in blobs.split(data):
            rows.append((key.vehicle, key.source, date_text(key.date), part.start, made_under, part.data))
    insert(connection, profiles, profiles.columns.keys(), rows)


def ask_for(connection: sa.Connection, keys: Collection[DayKey]) -> None:
    """Delete these days' profiles, and have upkeep make them again."""
    write(connection, dict.fromkeys(keys, b""), ASKED_FOR)


def keep_for_good(connection: sa.Connection, keys: Iterable[DayKey]) -> None:
    """Have upkeep leave these days' profiles as they are."""
    day_rows.update(connection, profiles, "made_under = NULL", keys)


def delete(connection: sa.Connection, keys: Iterable[DayKey]) -> None:
    day_rows.delete(connection, profiles, keys)


def due(made_under: str) -> sa.Select[*tuple[Any, ...]]:
    """A query for the keys of the days whose profiles are asked for, or were made under anything but this."""
    row = profiles.c
    is_other = (row.made_under < made_under) | (row.made_under > made_under)  # `<>` takes no index in SQLite
    return sa.select(row.stat_date, row.source, row.vehicle_key).where(
        is_other, row.start == 0, set_aside.lacks(profiles)
    )


def _joined(rows: Iterable[tuple[DayKey, int, bytes]]) -> dict[DayKey, bytes]:
    """Each day's bytes, from its rows in any order. Nearly every profile has only one."""
    found: dict[DayKey, bytes] = {}
    later_parts = defaultdict[DayKey, list[blobs.Part]](list)
    for key, start, data in rows:
        if start:
            later_parts[key].append(blobs.Part(start, data))
        elif data:
            found[key] = data
    for key, parts in later_parts.items():
        found[key] = found.get(key, b"") + blobs.joined(parts)
    return found
