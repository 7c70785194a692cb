"""Folding in points that are not newer than their day."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from mileage.distance.estimate import Estimate
from mileage.ingest.transaction import DayTransaction
from mileage.point import LATEST_MS, in_time_order
from mileage.store import saves, tracks
from mileage.store.day import DayKey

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
    spans, parts = tracks.Spans(), {key: tracks.counted_keys(key, day) for key, day in days.items()}
    for key, day in days.items():
        day.estimate = saved[key].estimate if key in saved else Estimate()
        for each in parts[key]:  # on the day of a handover, two vehicles read the same track
            earliest_ms, _ = spans.get(each, (LATEST_MS, LATEST_MS))
            spans[each] = min(earliest_ms, day.estimate.last_ms + 1), LATEST_MS
    chunks = dict(tracks.read_many(tx.connection, spans, tx.days))
    for key, day in days.items():
        stored = [tx.billed(each, key, tracks.standing(each, chunks[each])) for each in parts[key]]
        points = in_time_order([point for part in stored for point in part])
        start = bisect_right(points, day.estimate.last_ms, key=_time)  # a chunk may reach back past the save
        day.estimate.add(points[start:], tx.rules(day))
        tx.refolds += 1
