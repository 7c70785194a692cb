"""Folding in points that are not newer than their day."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from mileage.core.point import LATEST_MS, in_time_order
from mileage.days import saves, tracks
from mileage.days.day import DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance.estimate import Estimate

_time = attrgetter("time_ms")


def fold_in(tx: DayTransaction, late_from_ms: dict[DayKey, int]) -> None:
    """Estimate each day again from the last save before its earliest late point. The tracks hold the new points."""
    for key, from_ms in late_from_ms.items():
        saved_ms = tx.days[key].saved_ms
        if (earlier := bisect_left(saved_ms, from_ms)) < len(saved_ms):
            tx.edit(key).saved_ms = saved_ms[:earlier]
    days = {key: tx.days[key] for key in late_from_ms}
    saved = saves.read(
        tx.connection, {key: saves.slot_of(day.saved_ms[-1]) for key, day in days.items() if day.saved_ms}
    )
    for key, day in days.items():
        day.estimate = saved[key].estimate if key in saved else Estimate()
    _fold_on(tx, [key for key, day in days.items() if not day.spans])
    for key, day in days.items():
        if day.spans:  # on the day of a handover, two vehicles read one track, each from a time of its own
            _fold_on(tx, [key])


def _fold_on(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Add to each day's estimate the stored points that come after it. No two of the days may share a track."""
    parts = {key: tracks.counted_keys(key, tx.days[key]) for key in keys}
    spans = {each: (tx.days[key].estimate.last_ms + 1, LATEST_MS) for key in keys for each in parts[key]}
    chunks = tracks.read_many(tx.connection, spans, tx.days)
    for key in keys:
        day = tx.days[key]
        stored = [tx.billed(each, key, tracks.standing(*next(chunks))) for each in parts[key]]
        points = in_time_order([point for part in stored for point in part])
        start = bisect_right(points, day.estimate.last_ms, key=_time)  # a chunk may reach back past the save
        day.estimate.add(points[start:], tx.rules(day))
        tx.refolds += 1
