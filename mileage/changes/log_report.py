"""The log as people read it."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from mileage.changes import change_schema, log
from mileage.core.calendar import Calendar
from mileage.core.messages import Message
from mileage.corrections import correction_schema
from mileage.corrections.correction_table import CorrectionKind
from mileage.days.day import DayKey
from mileage.days.imports import import_table
from mileage.days.store import Store
from mileage.db.database import KEYS_PER_QUERY, batched, snapshot

Row = dict[str, Any]

COLUMNS = ["id", "time", "who", "action", "vehicle", "before_km", "after_km", "what", "reason", "import_id", "undoes"]
DAY_COLUMNS = ["date", "vehicle", "source", "before_km", "after_km"]
IMPORT_COLUMNS = ["id", "started", "status", "source", "from", "until", *vars(import_table.Counts()), "input"]

_LINE = change_schema.log.c
_DAY = change_schema.log_days.c


def lines(
    store: Store, vehicles: Sequence[str] | None = None, after: int = 0, limit: int | None = None, newest: bool = False
) -> list[Row]:
    """Give the lines that come after the line `after` in the listing's order, or from its start if that is 0.

    Of lines 1 to 5, those after 3 are 4 and 5; with `newest` first, they are 2 and 1.
    The km are those of the days that each line changed, and of only these vehicles.
    """
    query = sa.select(change_schema.log).order_by(_LINE.id.desc() if newest else _LINE.id).limit(limit)
    if after > 0:
        query = query.where(_LINE.id < after if newest else _LINE.id > after)
    counted_days: sa.ColumnElement[bool] = sa.true()
    if vehicles is not None:
        counted_days = _DAY.vehicle_key.in_(vehicles)
        changed_their_days = _LINE.id.in_(sa.select(_DAY.entry).where(counted_days))
        query = query.where(_LINE.vehicle_key.in_(vehicles) | changed_their_days)
    with snapshot(store.engine) as connection:
        return _rows(store, connection, query, counted_days)


def days_of(store: Store, entry: int) -> list[Row]:
    """Give the days that one line changed. The line of a file also has those that its rows changed."""
    with snapshot(store.engine) as connection:
        line = log.line(connection, entry)
        with_its_parts = sa.select(_LINE.id).where((_LINE.id == line.id) | (_LINE.part_of == entry))
        query = (
            sa.select(_DAY.vehicle_key, _DAY.source, _DAY.stat_date, _DAY.before_m, _DAY.after_m)
            .where(_DAY.entry.in_(with_its_parts))
            .order_by(_DAY.entry)
        )
        changes = log.merged(log.Change(*row) for row in connection.execute(query))
        return [change.as_row() for change in changes]


def about_day(store: Store, connection: sa.Connection, key: DayKey, members: Sequence[str]) -> list[Row]:
    """Give the lines that have corrected this day, or stand on it. `members` are the keys that count in it.

    Plain imports are left out, and their undoing is not.
    """
    is_this_day = sa.and_(_DAY.vehicle_key == key.vehicle, _DAY.stat_date == key.date, _DAY.source == key.source)
    entries = set(connection.scalars(sa.select(_DAY.entry).where(is_this_day)))
    entries.update(connection.scalars(_corrections_standing_on(store.calendar, key, members)))
    query = sa.select(change_schema.log).where(_LINE.id.in_(entries), _LINE.action != "import").order_by(_LINE.id)
    return _rows(store, connection, query, is_this_day)


def reasons(connection: sa.Connection, entries: Sequence[int]) -> dict[int, Message]:
    """Give a phrase for each of these lines that says what booked its km, such as "adjustment 7: towed"."""
    phrases = {}
    for line in connection.execute(sa.select(change_schema.log).where(_LINE.id.in_(entries))):
        if line.action == "adjust":
            phrase = Message("adjustment {entry}", entry=line.id)
        else:
            phrase = Message("settled by the dashboard reading {entry}", entry=line.id)
        if line.reason:
            phrase = Message("{correction}: {reason}", correction=phrase, reason=line.reason)
        phrases[line.id] = phrase
    return phrases


def latest_imports(store: Store, limit: int) -> list[Row]:
    """Give rows of `IMPORT_COLUMNS`, with their times in whole seconds."""
    rows = []
    for stored in import_table.latest(store.engine, limit):
        values = {**stored, "status": stored["fate"] or stored["status"]}
        for name in ("started", "from", "until"):
            time_ms = stored[f"{name}_ms"]
            values[name] = time_ms and store.calendar.show(time_ms - time_ms % 1000)
        rows.append({name: values[name] for name in IMPORT_COLUMNS})
    return rows


def _corrections_standing_on(calendar: Calendar, key: DayKey, members: Sequence[str]) -> sa.Select[*tuple[Any, ...]]:
    """Select the lines of the readings that were taken on this day, and of the corrections whose period overlaps it."""
    correction = correction_schema.corrections.c
    start_ms = calendar.midnight_ms(key.date)
    end_ms = calendar.end_ms(key.date)
    was_adjusted_at_its_start = sa.and_(
        correction.kind == CorrectionKind.ADJUSTMENT.value,
        correction.from_ms == start_ms,
    )
    was_read_that_day = sa.and_(
        correction.kind == CorrectionKind.READING.value,
        correction.until_ms == correction.from_ms,
        correction.from_ms.between(start_ms, end_ms),
    )
    overlaps_the_day = sa.and_(
        correction.kind != CorrectionKind.SERVICE.value,
        correction.from_ms < end_ms,
        correction.until_ms > start_ms,
    )
    is_not_a_members_factor = sa.or_(
        correction.kind != CorrectionKind.CALIBRATION.value,
        correction.billed_to == key.vehicle,
    )
    return sa.select(correction.entry).where(
        correction.billed_to.in_([key.vehicle, *members]),
        is_not_a_members_factor,
        correction.source.in_(["", key.source]),
        was_read_that_day | was_adjusted_at_its_start | overlaps_the_day,
    )


def _rows(
    store: Store, connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], counted_days: sa.ColumnElement[bool]
) -> list[Row]:
    """Give a row of `COLUMNS` for each line that the query selects."""
    found = connection.execute(query).all()
    metres = _metres_before_and_after(connection, [line.id for line in found], counted_days)
    rows = []
    for line in found:
        before_m, after_m = metres.get(line.id, (0, 0))
        row = {
            "id": line.id,
            "time": store.calendar.show(line.at_ms),
            "who": line.who,
            "action": line.action,
            "vehicle": line.vehicle_key,
            "before_km": before_m / 1000,
            "after_km": after_m / 1000,
            "what": log.what_of(line),
            "reason": line.reason,
            "import_id": line.import_id,
            "undoes": line.undoes,
        }
        rows.append(row)
    return rows


def _metres_before_and_after(
    connection: sa.Connection, entries: list[int], counted_days: sa.ColumnElement[bool]
) -> dict[int, tuple[int, int]]:
    """Sum the days that each line changed, as far as they meet the condition."""
    sums = sa.select(_DAY.entry, sa.func.sum(_DAY.before_m), sa.func.sum(_DAY.after_m))
    sums = sums.where(counted_days).group_by(_DAY.entry)
    metres = {}
    for batch in batched(entries, KEYS_PER_QUERY):
        for entry, before_m, after_m in connection.execute(sums.where(_DAY.entry.in_(batch))):
            metres[entry] = int(before_m), int(after_m)
    return metres
