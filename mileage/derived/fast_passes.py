"""Judging passes against their cells' history, and again whenever that history has changed."""

import sqlalchemy as sa

from mileage.derived.rounds import DAYS_PER_ROUND, attempt, some_days
from mileage.distance.passes import Tally, is_far_faster
from mileage.ingest.transaction import DayTransaction
from mileage.store import cells, map_dates, schema
from mileage.store.database import transaction
from mileage.store.day import DayKey
from mileage.store.store import Store


def refresh(store: Store, now_s: int, rest_s: int) -> bool:
    """Judge a few tracks. Returns whether any was due.

    A date is walked to its end before it is begun again, and at most once in `rest_s`, however often it changes.
    """
    with store.engine.connect() as connection:
        sweep = map_dates.next_sweep(connection, now_s, rest_s)
    if sweep is None:
        return False
    table, (source, vehicle) = schema.passes.c, sweep.after
    later = (table.source > source) | ((table.source == source) & (table.vehicle_key > vehicle))
    query = sa.select(*schema.passes.primary_key).where(table.stat_date == sweep.date, later)
    keys = some_days(store, query.order_by(table.source, table.vehicle_key))
    failed = [key for key in keys if not attempt(store, key, now_s, _judge)]
    with transaction(store.engine) as connection:
        cells.ask_for_rebuild(connection, failed)  # which has them judged again once they can be read
    with transaction(store.engine) as connection:
        map_dates.advance(connection, sweep, keys[-1][1:] if len(keys) == DAYS_PER_ROUND else None)
    return True


def _judge(tx: DayTransaction, key: DayKey) -> None:
    _, own = cells.read_passes(tx.connection, key)
    history, fast = cells.history(tx.connection, key.date, sorted({one.cell for one in own})), []
    for one in own:
        whole = history.get(one.cell, Tally())
        others = Tally(whole.passes - 1, whole.speed_sum - one.speed, whole.square_sum - one.speed**2)
        if is_far_faster(one, others):
            fast.append((one, others))
    cells.write_fast(tx.connection, key, list({(one.time_ms, one.cell): (one, t) for one, t in fast}.values()))
