"""How often each date's passes have changed, and how far the judging of its fast passes has come."""

from bisect import bisect_right
from datetime import date, timedelta
from itertools import accumulate
from typing import NamedTuple

import sqlalchemy as sa

from mileage.db.database import merge
from mileage.speed_map import map_schema
from mileage.speed_map.cells import HISTORY_DAYS


class Track(NamedTuple):
    """One of a date's tracks."""

    source: str
    vehicle: str


START = Track("", "")
"""It sorts before every track. A date that stands here has no sweep under way."""


class Sweep(NamedTuple):
    """One walk over a date's tracks, in the order of their keys."""

    date: date
    changes: int
    """How many changes the date's four weeks had when the walk began. If they have more at its end, another is due."""
    began_s: int
    after: Track
    """The last track that was judged."""


def count_change(connection: sa.Connection, day: date) -> None:
    """Note that the date's passes have changed. That makes it due, and the dates whose history it is in."""
    first_change = (day.isoformat(), 1, 0, 0, 0, *START)
    merge(connection, map_schema.map_dates, [first_change], ["changes = changes + 1"])


def next_sweep(connection: sa.Connection, now_s: int, rest_s: int) -> Sweep | None:
    """Return a sweep that is under way, or else a new one for the changed date that has waited longest.

    A date whose last sweep began less than `rest_s` ago is passed over.
    """
    rows = connection.execute(sa.select(map_schema.map_dates).order_by(map_schema.map_dates.c.stat_date)).all()
    dates = [row.stat_date for row in rows]
    changes_before = [0, *accumulate(row.changes for row in rows)]  # by the index of a row

    due = []
    for index, row in enumerate(rows):
        reached = Track(row.source, row.vehicle_key)
        if reached != START:
            return Sweep(row.stat_date, row.judging, row.began_s, reached)
        first_in_history = bisect_right(dates, row.stat_date - timedelta(days=HISTORY_DAYS))
        changes = changes_before[index + 1] - changes_before[first_in_history]
        has_rested = not rest_s or row.began_s <= now_s - rest_s
        if changes != row.judged and has_rested:
            due.append((row.began_s, Sweep(row.stat_date, changes, now_s, START)))
    if not due:
        return None
    _, longest_waiting = min(due)
    return longest_waiting


def advance(connection: sa.Connection, sweep: Sweep, after: Track | None) -> None:
    """Move the sweep on to that track, or with None end it. It does nothing if another process has moved it first."""
    update = map_schema.map_dates.update().filter_by(
        stat_date=sweep.date, source=sweep.after.source, vehicle_key=sweep.after.vehicle
    )
    if sweep.after != START:
        update = update.filter_by(judging=sweep.changes)

    update = update.values(judging=sweep.changes, began_s=sweep.began_s)
    if after:
        update = update.values(source=after.source, vehicle_key=after.vehicle)
    else:
        update = update.values(source=START.source, vehicle_key=START.vehicle, judged=sweep.changes)
    connection.execute(update)
