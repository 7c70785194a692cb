"""Running stored raw frames through today's decoders.

1. Decode each frame, and compare its points with all that it has been given before.
2. Strike out those that no frame gives any more.
3. Publish today's points.

Each step is harmless to repeat, so a run that is cut short is finished by the next.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import NamedTuple

import msgspec
from confluent_kafka import Consumer

from mileage.changes.log import Author
from mileage.core.errors import BadPoint
from mileage.core.point import MAX_CLOCK_LEAD_MS, Event
from mileage.days import reparsed_table, striking
from mileage.days.reparsed_table import Placed
from mileage.days.store import Store
from mileage.db.retry import retrying
from mileage.inputs.messages import envelope
from mileage.inputs.protocols.frame import Status
from workers.bridge.decoders import envelope_topic
from workers.gateway import records
from workers.gateway.comparison import Comparison, Found
from workers.gateway.first_keys import FirstKeys
from workers.gateway.raw_decoder import Decoded, RawDecoder
from workers.kafka import clients, partitions, topics
from workers.kafka.publisher import Publisher

_decode = msgspec.json.Decoder(records.Raw).decode
_NOT_A_RAW_RECORD = msgspec.DecodeError, ValueError, KeyError


class Reparsed(NamedTuple):
    frames: Counter[tuple[str, str]]
    """How many frames there were, by their old and their new status."""
    points: int
    corrected: striking.Outcome


class _Stored(NamedTuple):
    """One record of a raw topic."""

    frame_id: int
    value: bytes
    reparsed: list[Placed]
    """What earlier runs gave it, beyond the points in the record."""


def reparse(
    store: Store,
    protocol: str,
    from_ms: int | None,
    dry_run: bool,
    on_progress: Callable[[int, int], None],
    author: Author | None = None,
) -> Reparsed:
    """Publish the points of stored frames again, under the keys that they first had, and take out the wrong ones.

    Points that are already stored change nothing, and those of a terminal that is still held stay held.
    """
    settings = store.settings
    with closing(Comparison(store.calendar)) as comparison:
        # 1. Decode and compare.
        with closing(clients.observer(settings)) as client:
            reading = _Reading(store, client, protocol, from_ms, comparison, dry_run)
            reading.compare_frames(on_progress)
            reading.note_earlier_frames()

        # 2. Strike out. It comes first, since a correction may differ only in its status, and would pass for a repeat.
        what = striking.in_words(store, protocol, from_ms)
        corrected = striking.correct(store, author or Author(), what, comparison.changed_days(), dry_run)

        # 3. Publish.
        publisher = Publisher(settings)
        for record in comparison.records():
            publisher.send(*record)
        publisher.flush()
    return Reparsed(reading.counts, reading.points, corrected)


class _Reading:
    """Step 1: it reads one protocol's raw topic into a comparison."""

    def __init__(
        self, store: Store, client: Consumer, protocol: str, from_ms: int | None, comparison: Comparison, dry_run: bool
    ) -> None:
        self._store = store
        self._client = client
        self._comparison = comparison
        self._dry_run = dry_run
        self._raw_topic = store.settings.raw_topic(protocol)
        self._event_topic = envelope_topic(store.settings, protocol)
        topics.ensure(store.settings, [self._event_topic])
        self._decoder = RawDecoder(store, protocol, FirstKeys(store, self._event_topic, from_ms))
        self._spans = partitions.spans(client, [self._raw_topic], from_ms)
        self.counts = Counter[tuple[str, str]]()
        self.points = 0

    def compare_frames(self, on_progress: Callable[[int, int], None]) -> None:
        total = sum(map(len, self._spans.values()))
        for page in self._pages(self._spans):
            new_by_frame = {stored.frame_id: self._compare(stored) for stored in page}
            if not self._dry_run:
                retrying(reparsed_table.add, self._store.engine, new_by_frame)
            on_progress(self.counts.total(), total)

    def note_earlier_frames(self) -> None:
        """A frame from before the run's first may have brought an outdated point too, which must then stay."""
        since_ms = self._comparison.earliest_outdated_ms - MAX_CLOCK_LEAD_MS
        spans = {}
        for where, since in partitions.spans_of(self._client, list(self._spans), since_ms).items():
            if since.start < self._spans[where].start:
                spans[where] = range(since.start, self._spans[where].start)
        for page in self._pages(spans):
            for stored in page:
                with suppress(*_NOT_A_RAW_RECORD):
                    raw = _decode(stored.value)
                    first = _as_stored(self._decoder.first_events(raw), raw)
                    self._comparison.add(Found.UNJUDGED, first + stored.reparsed)

    def _pages(self, spans: partitions.Spans) -> Iterator[list[_Stored]]:
        for some in partitions.read(self._client, spans):
            values = [record.value() or b"" for record in some]
            frame_ids = [reparsed_table.digest_of(value) for value in values]
            reparsed = retrying(reparsed_table.read, self._store.engine, frame_ids)
            yield [_Stored(each, value, reparsed.get(each, [])) for each, value in zip(frame_ids, values, strict=True)]

    def _compare(self, stored: _Stored) -> list[Placed]:
        """Count one frame, and add it to the comparison. Returns the points that its raw record does not have."""
        try:
            raw = _decode(stored.value)
            decoded = self._decoder.decode(raw)
            first_events = self._decoder.first_events(raw, decoded.events if decoded else ())
        except _NOT_A_RAW_RECORD:
            self.counts["not a raw record", ""] += 1
            return []
        if decoded is None:
            self.counts[raw.parse_status, Status.REFUSED] += 1
            return []
        self.counts[raw.parse_status, decoded.frame.status] += 1
        self.points += len(decoded.events)
        if not self._dry_run:
            self._keep_for_publishing(raw, decoded)

        todays = _as_stored(decoded.events, raw)
        first = set(todays if first_events == decoded.events else _as_stored(first_events, raw))
        new = [each for each in todays if each not in first]
        no_longer_given = first.union(stored.reparsed).difference(todays)
        self._comparison.add(Found.UNCHANGED, first.intersection(todays))
        self._comparison.add(Found.NEW, new)
        self._comparison.add(Found.OUTDATED if decoded.is_conclusive else Found.UNJUDGED, no_longer_given)
        return new

    def _keep_for_publishing(self, raw: records.Raw, decoded: Decoded) -> None:
        frame = decoded.frame
        self._comparison.add_records(
            records.event_record(self._event_topic, event, fix, frame, raw.received_at_ms, held)
            for event, fix, held in zip(decoded.events, frame.fixes, decoded.held, strict=False)
        )


def _as_stored(events: Iterable[Event], raw: records.Raw) -> list[Placed]:
    """Return the points as the bridge reads them. It mends a clock that rolled over, and refuses one that is ahead."""
    placed = []
    for event in events:
        with suppress(BadPoint):
            read = envelope.decode(envelope.encode(event, raw.received_at_ms))
            assert isinstance(read, tuple)  # it is a location, and not held
            source, vehicle, _, point = read
            placed.append(Placed(source, vehicle, point))
    return placed
