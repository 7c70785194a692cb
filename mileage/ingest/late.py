"""Folding in points that are not newer than their day."""

from bisect import bisect_right
from operator import attrgetter

from msgspec import msgpack

from mileage.distance.estimate import Estimate
from mileage.ingest.transaction import DayTransaction
from mileage.point import LATEST_MS, in_time_order
from mileage.store import tracks
from mileage.store.day import Day, DayKey

MARGIN_MS = 120_000
"""A checkpoint is left this far before a late point, since the next may be a little older."""
KEEP_CHECKPOINT_MS = 3_600_000

_decode = msgpack.Decoder(Estimate).decode
_time = attrgetter("time_ms")


def fold_in(tx: DayTransaction, late_from_ms: dict[DayKey, int]) -> None:
    """Estimate each day again from before its earliest late point. The tracks must hold the new points already."""
    spans, parts = dict[DayKey, tuple[int, int]](), dict[DayKey, list[DayKey]]()
    for key, from_ms in late_from_ms.items():
        day = tx.edit(key)
        usable = day.checkpoint if day.checkpoint and day.checkpoint.last_ms < from_ms else None
        day.estimate, parts[key] = usable or Estimate(), tracks.counted_keys(key, day)
        spans |= dict.fromkeys(parts[key], (day.estimate.last_ms + 1, LATEST_MS))
    read = tracks.read_many(tx.connection, spans)
    for key, from_ms in late_from_ms.items():
        stored = [tx.counted(each, key.vehicle, tracks.standing(*next(read))) for each in parts[key]]
        day, points = tx.days[key], in_time_order([point for part in stored for point in part])
        start = bisect_right(points, day.estimate.last_ms, key=_time)  # a chunk may reach back past the checkpoint
        middle = bisect_right(points, from_ms - MARGIN_MS, start, key=_time)
        day.estimate.add(points[start:middle], tx.rules(day))
        day.checkpoint = _decode(msgpack.encode(day.estimate)) if day.estimate.points else None
        day.estimate.add(points[middle:], tx.rules(day))
        tx.refolds += 1


def age_checkpoint(day: Day) -> None:
    """It doubles the size of the day's row, so it goes once points have stopped coming late."""
    if day.checkpoint and day.estimate.last_ms - day.checkpoint.last_ms > KEEP_CHECKPOINT_MS:
        day.checkpoint = None
