"""Copies of a day's state as it once stood. A late point refolds from one, and the journal goes on from the newest."""

import zlib
from collections import defaultdict
from datetime import date

import sqlalchemy as sa

from mileage.days import day_rows, day_schema
from mileage.days.day import Day, DayKey, date_text
from mileage.db.database import BY_KEY, select_in, upsert

SLOT_MS = 300_000
"""A day has one save for each five minutes of its points: a later one in the same slot takes the earlier's place."""
SLOTS = 1000
"""More than any day spans."""

_READ = (
    f"SELECT vehicle_key, state FROM mileage_save {BY_KEY}"
    " WHERE stat_date = ? AND source = ? AND slot = ? AND vehicle_key IN ({keys})"
)


def slot_of(last_ms: int) -> int:
    return last_ms // SLOT_MS % SLOTS


def is_due(day: Day) -> bool:
    return day.estimate.last_ms - (day.saved_ms[-1] if day.saved_ms else day.estimate.first_ms) >= SLOT_MS


def write(connection: sa.Connection, days: dict[DayKey, Day]) -> None:
    rows = []
    for key, day in days.items():
        slot = slot_of(day.estimate.last_ms)
        day.saved_ms = _thinned([*(each for each in day.saved_ms if slot_of(each) != slot), day.estimate.last_ms])
        rows.append((date_text(key.date), key.source, key.vehicle, slot, _deflated(day.pack())))
    columns = day_schema.saves.columns.keys()
    upsert(connection, day_schema.saves, columns[:-1], columns[-1:], rows)


def read(connection: sa.Connection, slots: dict[DayKey, int]) -> dict[DayKey, Day]:
    groups = defaultdict[tuple[date, str, int], list[str]](list)
    for key, slot in slots.items():
        groups[key.date, key.source, slot].append(key.vehicle)
    return {
        DayKey(day, source, vehicle): _inflated(state)
        for (day, source, slot), vehicles in groups.items()
        for vehicle, state in select_in(connection, _READ, day.isoformat(), source, slot, keys=vehicles)
    }


def delete(connection: sa.Connection, days: dict[DayKey, Day]) -> None:
    day_rows.delete(connection, day_schema.saves, days)
    for day in days.values():
        day.saved_ms = []


def _deflated(state: bytes) -> bytes:
    """With a small window, since setting up a large one takes longer than the work."""
    deflate = zlib.compressobj(1, wbits=10, memLevel=2)
    return deflate.compress(state) + deflate.flush()


def _inflated(state: bytes) -> Day:
    try:
        return Day.unpack(zlib.decompress(state))
    except zlib.error as error:
        raise ValueError(f"its row in mileage_save is damaged: {error}") from None


def _thinned(times_ms: list[int]) -> list[int]:
    """Fewer with age, but so that a refold goes back at most about twice as far as its point is late."""
    for index in range(len(times_ms) - 2, 0, -1):
        if times_ms[index + 1] - times_ms[index - 1] <= times_ms[-1] - times_ms[index + 1]:
            del times_ms[index]
    return times_ms
