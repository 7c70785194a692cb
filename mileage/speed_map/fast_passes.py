"""Judging passes against their cells' history, and again whenever that history has changed."""

import sqlalchemy as sa

from mileage.days.day import DayKey
from mileage.days.rounds import attempt, some_days
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.db.database import transaction
from mileage.distance.passes import MIN_HISTORY, Pass, Tally, is_far_faster
from mileage.speed_map import cells, map_dates, map_schema


def refresh(store: Store, now_s: int, rest_s: int) -> bool:
    """Judge a few tracks. Returns whether any was due.

    A date is walked to its end before it is begun again, and at most once in `rest_s`, however often it changes.
    """
    with store.engine.connect() as connection:
        sweep = map_dates.next_sweep(connection, now_s, rest_s)
    if sweep is None:
        return False

    keys = _next_tracks(store, sweep)
    failed = attempt(store, keys, now_s, _judge)
    with transaction(store.engine) as connection:
        cells.ask_for_rebuild(connection, failed)  # which has them judged again once they can be read

    last_judged = map_dates.Track(keys[-1].source, keys[-1].vehicle) if keys else None
    with transaction(store.engine) as connection:
        map_dates.advance(connection, sweep, last_judged)
    return True


def _next_tracks(store: Store, sweep: map_dates.Sweep) -> list[DayKey]:
    """Return one round of the tracks that the sweep has not reached yet."""
    table = map_schema.passes.c
    is_later_in_source = (table.source == sweep.after.source) & (table.vehicle_key > sweep.after.vehicle)
    is_later = (table.source > sweep.after.source) | is_later_in_source
    query = sa.select(*map_schema.passes.primary_key).where(table.stat_date == sweep.date, is_later)
    return some_days(store, query.order_by(table.source, table.vehicle_key))


def _judge(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Find and store the fast passes of these tracks, which are all of one date."""
    by_track = cells.read_passes(tx.connection, keys)
    passed_cells: set[str] = set()
    for passes in by_track.values():
        passed_cells.update(each.cell for each in passes)
    history = cells.history(tx.connection, keys[0].date, sorted(passed_cells), MIN_HISTORY)
    cells.write_fast(tx.connection, {key: _far_faster(passes, history) for key, passes in by_track.items()})


def _far_faster(passes: list[Pass], history: dict[str, Tally]) -> list[cells.FastPass]:
    """Compare each pass with its cell's history, less the pass itself. Returns at most one for a time and a cell."""
    found = {}
    for each in passes:
        if whole := history.get(each.cell):
            others = Tally(whole.passes - 1, whole.speed_sum - each.speed, whole.square_sum - each.speed**2)
            if is_far_faster(each, others):
                found[each.time_ms, each.cell] = cells.FastPass(each, others)
    return list(found.values())
