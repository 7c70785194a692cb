"""How often each date's passes have changed, and how far the judging of its fast passes has come."""

from bisect import bisect_right
from datetime import date, timedelta
from itertools import accumulate
from typing import NamedTuple

import sqlalchemy as sa

from mileage.db.database import merge
from mileage.speed_map import map_schema
from mileage.speed_map.cells import HISTORY_DAYS

START = ("", "")


class Sweep(NamedTuple):
    """One walk over a date's tracks, in the order of their keys."""

    date: date
    changes: int
    """Over the date's four weeks, when the walk began. If there are more when it ends, another is due."""
    began_s: int
    after: tuple[str, str]
    """The source and key of the last track that was judged."""


def count_change(connection: sa.Connection, day: date) -> None:
    merge(connection, map_schema.map_dates, [(day.isoformat(), 1, 0, 0, 0, *START)], ["changes = changes + 1"])


def next_sweep(connection: sa.Connection, now_s: int, rest_s: int) -> Sweep | None:
    """One that is under way, or else that of the date which has waited longest, if it has rested."""
    rows = connection.execute(sa.select(map_schema.map_dates).order_by(map_schema.map_dates.c.stat_date)).all()
    dates, totals = [row.stat_date for row in rows], [0, *accumulate(row.changes for row in rows)]
    due = []
    for index, row in enumerate(rows):
        if (row.source, row.vehicle_key) != START:
            return Sweep(row.stat_date, row.judging, row.began_s, (row.source, row.vehicle_key))
        changes = totals[index + 1] - totals[bisect_right(dates, row.stat_date - timedelta(HISTORY_DAYS))]
        if changes != row.judged and (not rest_s or row.began_s <= now_s - rest_s):
            due.append((row.began_s, Sweep(row.stat_date, changes, now_s, START)))
    return min(due)[1] if due else None


def advance(connection: sa.Connection, sweep: Sweep, after: tuple[str, str] | None) -> None:
    """To that track, or with None to the end. It does nothing if another process has moved the sweep meanwhile."""
    source, vehicle = after or START
    update = map_schema.map_dates.update().filter_by(
        stat_date=sweep.date, source=sweep.after[0], vehicle_key=sweep.after[1]
    )
    if sweep.after != START:
        update = update.filter_by(judging=sweep.changes)
    update = update.values(judging=sweep.changes, began_s=sweep.began_s, source=source, vehicle_key=vehicle)
    connection.execute(update if after else update.values(judged=sweep.changes))
