"""How far the bridge has read each partition, and so which records left Kafka unread. No I/O."""

import logging
from collections.abc import Iterable

from workers.bridge.buffer import Offsets
from workers.bridge.fetched import Fetched
from workers.kafka.partitions import Partition, Progress
from workers.monitoring.metrics import BridgeMetrics

log = logging.getLogger(__name__)


class Positions:
    def __init__(self, metrics: BridgeMetrics) -> None:
        self._metrics = metrics
        self._next: Offsets = {}
        self._unread_until: dict[Partition, range] = {}

    def read(self, fetched: Iterable[Fetched]) -> None:
        for each in fetched:
            self._next[each.where] = max(self._next.get(each.where, 0), each.next_offset or 0)

    def see(self, progress: Progress) -> None:
        for where, span in progress.held.items():
            if span.stop >= self._unread_until.get(where, span).stop:  # else it is already the next topic's
                self._unread_until[where] = range(max(span.start, progress.done.get(where, 0)), span.stop)

    def count_expired(self, where: Partition, progress: Progress) -> None:
        """Only for a partition with no fetch under way, which might still bring what the broker has since dropped."""
        known = [offsets[where] for offsets in (self._next, progress.done) if where in offsets]
        if known and where in progress.held and (lost := progress.held[where].start - max(known)) > 0:
            self._next[where] = progress.held[where].start
            self._metrics.lost.labels(where[0], "expired").inc(lost)
            log.error("%d records of %s partition %d expired unread: import that period from elsewhere", lost, *where)

    def count_deleted(self, topic: str) -> None:
        """As far as is known: records may have come since the last look."""
        lost = sum(
            max(0, span.stop - max(span.start, self._next[where]))
            for where, span in self._unread_until.items()
            if where[0] == topic and where in self._next
        )
        self._next = {where: offset for where, offset in self._next.items() if where[0] != topic}
        self._unread_until = {where: span for where, span in self._unread_until.items() if where[0] != topic}
        self._metrics.lost.labels(topic, "deleted").inc(lost)
        log.error("The topic %s was deleted, with %d records known to be unread. Those read are stored", topic, lost)
