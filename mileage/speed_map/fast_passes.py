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
    table, (source, vehicle) = map_schema.passes.c, sweep.after
    later = (table.source > source) | ((table.source == source) & (table.vehicle_key > vehicle))
    query = sa.select(*map_schema.passes.primary_key).where(table.stat_date == sweep.date, later)
    keys = some_days(store, query.order_by(table.source, table.vehicle_key))
    failed = attempt(store, keys, now_s, _judge)
    with transaction(store.engine) as connection:
        cells.ask_for_rebuild(connection, failed)  # which has them judged again once they can be read
    with transaction(store.engine) as connection:
        map_dates.advance(connection, sweep, keys[-1][1:] if keys else None)
    return True


def _judge(tx: DayTransaction, keys: list[DayKey]) -> None:
    """They are all of one date."""
    found = cells.read_passes(tx.connection, keys)
    history = cells.history(
        tx.connection, keys[0].date, sorted({one.cell for own in found.values() for one in own}), MIN_HISTORY
    )
    cells.write_fast(tx.connection, {key: _far_faster(own, history) for key, own in found.items()})


def _far_faster(own: list[Pass], history: dict[str, Tally]) -> list[tuple[Pass, Tally]]:
    fast = {}
    for one in own:
        if whole := history.get(one.cell):
            others = Tally(whole.passes - 1, whole.speed_sum - one.speed, whole.square_sum - one.speed**2)
            if is_far_faster(one, others):
                fast[one.time_ms, one.cell] = one, others
    return list(fast.values())
