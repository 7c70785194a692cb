"""Folding in late points, which are those that are no newer than the last point of their day."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from mileage.core.point import LATEST_MS, Point, in_time_order
from mileage.days import saves, tracks
from mileage.days.day import DayKey, unpack_estimate
from mileage.days.transaction import DayTransaction
from mileage.distance.estimate import Estimate

_time_ms = attrgetter("time_ms")


def fold_in(tx: DayTransaction, late_from_ms: dict[DayKey, int]) -> None:
    """Estimate each day again from the last save before its earliest late point. The tracks must hold the new points.

    Say a day has saves up to 10:00, 10:05 and 10:10, and gets a point of 10:07. It forgets the save of 10:10, goes back
    to that of 10:05, and folds on every stored point after that. A point from after 10:10 needs no query.
    """
    _go_back_to_saves(tx, late_from_ms)
    _fold_on(tx, [key for key in late_from_ms if not tx.days[key].spans])
    for key in late_from_ms:
        if tx.days[key].spans:  # on the day of a handover, two vehicles read one track, each from a time of its own
            _fold_on(tx, [key])


def _go_back_to_saves(tx: DayTransaction, late_from_ms: dict[DayKey, int]) -> None:
    """Set each day's estimate to that of its last save before the time, or to an empty one if it has none."""
    slots: dict[DayKey, int] = {}
    for key, from_ms in late_from_ms.items():
        day = tx.days[key]
        earlier_saves = bisect_left(day.saved_ms, from_ms)
        if earlier_saves < len(day.saved_ms):
            tx.edit(key)
            day.saved_ms = day.saved_ms[:earlier_saves]
        if day.saved_estimate:
            day.estimate = unpack_estimate(day.saved_estimate)
            continue
        day.estimate = Estimate()
        if day.saved_ms:
            slots[key] = saves.slot_of(day.saved_ms[-1])

    for key, saved in saves.read(tx.connection, slots).items():
        tx.days[key].estimate = saved.estimate


def _fold_on(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Add to each day's estimate the stored points that come after it. No two of the days may share a track."""
    track_keys = {key: tracks.counted_keys(key, tx.days[key]) for key in keys}
    spans: tracks.SpansByTrack = {}
    for key in keys:
        for track_key in track_keys[key]:
            spans[track_key] = tx.days[key].estimate.last_ms + 1, LATEST_MS

    tracks_in_turn = tracks.read_many(tx.connection, spans, tx.days)
    for key in keys:
        day = tx.days[key]
        stored: list[Point] = []
        for track_key in track_keys[key]:
            _, chunks = next(tracks_in_turn)
            stored += tx.billed(track_key, key, tracks.standing(track_key, chunks))
        points = in_time_order(stored)
        start = bisect_right(points, day.estimate.last_ms, key=_time_ms)  # a chunk may reach back past the save
        day.estimate.add(points[start:], tx.rules(day))
        tx.refolds += 1
