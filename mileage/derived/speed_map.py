"""Keeping the speed map in step with the tracks. A changed day's old passes are taken back, so none counts twice."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from mileage.distance.passes import Tally, is_far_faster, passes
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.point import Point, in_time_order
from mileage.store import cells, schema, tracks
from mileage.store.day import DayKey, TrackState
from mileage.store.store import Store

DAYS_PER_ROUND = 20


def refresh(store: Store, now_s: int, rest_s: int) -> int:
    """Do some changed days, each at most once in `rest_s`. Returns how many; call again until that is 0.

    Passes are judged after the changed days are in, so that a backfill's first vehicle has a history too.
    """
    day, built = schema.days.c, schema.passes.c
    same_day = sa.and_(*(day[name] == built[name] for name in ("stat_date", "source", "vehicle_key")))
    changed = (
        sa.select(day.stat_date, day.source, day.vehicle_key)
        .outerjoin(schema.passes, same_day)
        .where(day.track_state == TrackState.LOOSE.value)
        .where(built.token.is_(None) | ((built.token != day.token) & (built.built_s < now_s - rest_s)))
        .order_by(built.built_s)
    )
    keys = _some(store, changed)
    for key in keys:
        with day_transaction(store, [key.vehicle]) as tx:
            tx.load([key])
            if key in tx.days and not tx.days[key].is_sealed:
                rebuild(tx, key, tracks.read(tx.connection, key), now_s)
    unjudged = sa.select(built.stat_date, built.source, built.vehicle_key).where(built.judged == sa.false())
    judged = _some(store, unjudged.where(built.built_s < now_s - rest_s) if len(keys) == DAYS_PER_ROUND else unjudged)
    for key in judged:
        with day_transaction(store, [key.vehicle]) as tx:
            _judge(tx, key)
    return len(keys) + len(judged)


def rebuild(tx: DayTransaction, key: DayKey, track: list[Point], now_s: int) -> None:
    day, (token, old) = tx.days[key], cells.read_passes(tx.connection, key)
    if token == day.token:
        return
    new, changes = passes(in_time_order(track), tx.rules(day)), defaultdict[tuple[str, int], Tally](Tally)
    for sign, some in ((-1, old), (1, new)):
        for one in some:
            changes[one.cell, tx.store.calendar.wall_time(one.time_ms).hour].add(one.speed, sign)
    cells.add(tx.connection, key.date, changes)
    cells.write_passes(tx.connection, key, day.token, now_s, new)


def _judge(tx: DayTransaction, key: DayKey) -> None:
    _, own = cells.read_passes(tx.connection, key)
    history, fast = cells.history(tx.connection, key.date, sorted({one.cell for one in own})), []
    for one in own:
        whole = history.get(one.cell, Tally())
        others = Tally(whole.passes - 1, whole.speed_sum - one.speed, whole.square_sum - one.speed**2)
        if is_far_faster(one, others):
            fast.append((one, others))
    cells.write_fast(tx.connection, key, list({(one.time_ms, one.cell): (one, t) for one, t in fast}.values()))


def _some(store: Store, query: sa.Select[*tuple[Any, ...]]) -> list[DayKey]:
    with store.engine.connect() as connection:
        return [DayKey(*row) for row in connection.execute(query.limit(DAYS_PER_ROUND))]
