"""Points that are not newer than their day: telling repeats from late ones, and folding the late ones in."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

from msgspec import msgpack

from mileage.distance.estimate import Estimate
from mileage.ingest.transaction import DayTransaction
from mileage.point import LATEST_MS, Point, in_time_order, is_ascending, measured, says_no_fix
from mileage.store import tracks
from mileage.store.day import Day, DayKey

MARGIN_MS = 120_000
"""A checkpoint is left this far before a late point, since the next may be a little older."""
KEEP_CHECKPOINT_MS = 3_600_000

_decode = msgpack.Decoder(Estimate).decode
_time = attrgetter("time_ms")


def without_repeats(
    tx: DayTransaction, received: dict[DayKey, list[Point]]
) -> Iterator[tuple[DayKey, list[Point], list[Point]]]:
    """Each key with its points, and those of them that its track does not hold yet."""
    doubtful = {}
    for key, points in received.items():
        newest_ms = day.newest_ms if (day := tx.days.get(key)) else 0
        if points[0].time_ms > newest_ms and is_ascending(points):
            yield key, points, points
        elif old := [point.time_ms for point in points if point.time_ms <= newest_ms]:
            doubtful[key] = min(old), max(old)
        else:
            yield key, points, _new(tx, [], points)
    for key, track in tracks.read_many(tx.connection, doubtful):
        yield key, received[key], _new(tx, track, received[key])


def _new(tx: DayTransaction, track: list[Point], points: list[Point]) -> list[Point]:
    """A copy is kept only to say that its report had no fix, which the stored one does not say."""
    known, unfixed = set(map(measured, track)), set(map(measured, filter(says_no_fix, track)))
    new = []
    for point in points:
        if (report := measured(point)) not in known:
            new.append(point)
        elif says_no_fix(point) and report not in unfixed:
            new.append(point)
            tx.copies.add(id(point))
        known.add(report)
        if says_no_fix(point):
            unfixed.add(report)
    return new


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
        day, points = tx.days[key], in_time_order([point for _ in parts[key] for point in next(read)[1]])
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
