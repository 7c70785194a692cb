"""Copies of a day's state as it once stood. A late point refolds from one, and the journal goes on from the newest."""

import zlib
from collections import defaultdict
from datetime import date

import sqlalchemy as sa

from mileage.days import day_rows, day_schema
from mileage.days.day import Day, DayKey, date_text
from mileage.db.database import BY_KEY, select_in, upsert

SaveRow = tuple[str, str, str, int, bytes]
"""The columns of `mileage_save`, in order."""

SLOT_MS = 300_000
"""A day has one save for each five minutes of its points: a later one in the same slot takes the earlier's place."""
SLOTS = 1000
"""More slots than any day spans, so that no two of one day's have the same number."""

_READ = (
    f"SELECT vehicle_key, state FROM mileage_save {BY_KEY}"
    " WHERE stat_date = ? AND source = ? AND slot = ? AND vehicle_key IN ({keys})"
)


def slot_of(last_ms: int) -> int:
    """Return the slot of a save whose last point is at this time."""
    return last_ms // SLOT_MS % SLOTS


def is_due(day: Day) -> bool:
    """Whether the day has five minutes of points since its newest save, or with no save since its first point."""
    saved_until_ms = day.saved_ms[-1] if day.saved_ms else day.estimate.first_ms
    return day.estimate.last_ms - saved_until_ms >= SLOT_MS


def next_row(key: DayKey, day: Day) -> SaveRow:
    """Note in the day's `saved_ms` that it is saved as it stands. Returns the row, which `write` must then store."""
    slot = slot_of(day.estimate.last_ms)
    day.saved_ms = [time_ms for time_ms in day.saved_ms if slot_of(time_ms) != slot]
    day.saved_ms.append(day.estimate.last_ms)
    _thin_out(day.saved_ms)
    return date_text(key.date), key.source, key.vehicle, slot, _deflated(day.pack())


def write(connection: sa.Connection, rows: list[SaveRow]) -> None:
    upsert(connection, day_schema.saves, day_schema.saves.primary_key.columns.keys(), ["state"], rows)


def read(connection: sa.Connection, slots: dict[DayKey, int]) -> dict[DayKey, Day]:
    """Return each day as it was saved in the given slot. A day with no such save is left out."""
    groups = defaultdict[tuple[date, str, int], list[str]](list)
    for key, slot in slots.items():
        groups[key.date, key.source, slot].append(key.vehicle)

    saved = {}
    for (day, source, slot), vehicles in groups.items():
        for vehicle, state in select_in(connection, _READ, day.isoformat(), source, slot, keys=vehicles):
            saved[DayKey(day, source, vehicle)] = _inflated(state)
    return saved


def delete(connection: sa.Connection, days: dict[DayKey, Day]) -> None:
    """Delete every save of these days."""
    day_rows.delete(connection, day_schema.saves, days)
    for day in days.values():
        day.saved_ms = []


def _deflated(state: bytes) -> bytes:
    """Compress with a small window, since setting up a large one takes longer than the work."""
    deflate = zlib.compressobj(1, wbits=10, memLevel=2)
    return deflate.compress(state) + deflate.flush()


def _inflated(state: bytes) -> Day:
    try:
        return Day.unpack(zlib.decompress(state))
    except zlib.error as error:
        raise ValueError(f"its row in mileage_save is damaged: {error}") from None


def _thin_out(times_ms: list[int]) -> None:
    """Keep fewer saves with age, but so that a refold goes back at most about twice as far as its point is late.

    A save is dropped if the gap that it leaves is no longer than the time since that gap ended.
    """
    for index in range(len(times_ms) - 2, 0, -1):
        gap_ms = times_ms[index + 1] - times_ms[index - 1]
        age_ms = times_ms[-1] - times_ms[index + 1]
        if gap_ms <= age_ms:
            del times_ms[index]
