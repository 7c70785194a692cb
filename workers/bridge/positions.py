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
        """Remember which records of each partition are not committed yet, in case their topic is deleted."""
        for where, span in progress.held.items():
            if span.stop >= self._unread_until.get(where, span).stop:  # else it is already the next topic's
                self._unread_until[where] = range(max(span.start, progress.done.get(where, 0)), span.stop)

    def count_expired(self, where: Partition, progress: Progress) -> None:
        """Count and log the partition's records that Kafka dropped before they were read.

        Call it only for a partition with no fetch under way, which might still bring what the broker has since dropped.
        """
        reached = [offsets[where] for offsets in (self._next, progress.done) if where in offsets]
        if not reached or where not in progress.held:
            return
        first_held = progress.held[where].start
        lost = first_held - max(reached)
        if lost <= 0:
            return
        topic, number = where
        self._next[where] = first_held
        self._metrics.lost.labels(topic, "expired").inc(lost)
        log.error(
            "%d records of %s partition %d expired unread: import that period from elsewhere", lost, topic, number
        )

    def count_deleted(self, topic: str) -> None:
        """Count and log a deleted topic's unread records, and forget it. More may have come since the last look."""
        lost = 0
        for where in {*self._next, *self._unread_until}:
            its_topic, _ = where
            if its_topic != topic:
                continue
            next_offset = self._next.pop(where, None)
            unread = self._unread_until.pop(where, None)
            if next_offset is not None and unread is not None:
                lost += max(0, unread.stop - max(unread.start, next_offset))
        self._metrics.lost.labels(topic, "deleted").inc(lost)
        log.error("The topic %s was deleted, with %d records known to be unread. Those read are stored", topic, lost)
