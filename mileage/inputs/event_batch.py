"""Events on their way from a reader to the disk, many at a time."""

from collections.abc import Iterable, Iterator
from itertools import compress, islice

from msgspec import Raw, Struct, msgpack

from mileage.core.point import Event, Point

BATCH_EVENTS = 500
"""Few enough to stay in the processor's cache."""

_decode_point = msgpack.Decoder(Point).decode


class EventBatch(Struct, array_like=True):
    """Events, column by column. Their points are packed, since an import only sorts them, and writes them out again."""

    sources: list[str]
    vehicles: list[str]
    phones: list[str]
    times_ms: list[int]
    points: list[Raw]

    def __len__(self) -> int:
        return len(self.points)

    def events(self) -> Iterator[Event]:
        return zip(self.sources, self.vehicles, self.phones, map(_decode_point, self.points), strict=True)

    def within(self, times_ms: range) -> "EventBatch":
        """Give the batch of those events whose time is in this range."""
        is_kept = [time_ms in times_ms for time_ms in self.times_ms]
        return EventBatch(
            sources=list(compress(self.sources, is_kept)),
            vehicles=list(compress(self.vehicles, is_kept)),
            phones=list(compress(self.phones, is_kept)),
            times_ms=list(compress(self.times_ms, is_kept)),
            points=list(compress(self.points, is_kept)),
        )


def in_batches(events: Iterable[Event]) -> Iterator[EventBatch]:
    """Give the events in their order. No batch is empty."""
    events = iter(events)
    while some := list(islice(events, BATCH_EVENTS)):
        sources, vehicles, phones, points = map(list, zip(*some, strict=True))
        times_ms = [point.time_ms for point in points]
        packed = [Raw(msgpack.encode(point)) for point in points]
        yield EventBatch(sources, vehicles, phones, times_ms, packed)


def one_by_one(batches: Iterable[EventBatch]) -> Iterator[Event]:
    for batch in batches:
        yield from batch.events()
