"""Keeping each vehicle's order when a topic gets more partitions. No I/O.

A vehicle's newer points then go to another partition than its older ones. If the count was multiplied, that is always
one of the added partitions, so it is enough that those wait until the group has caught up on the earlier ones.
"""

import logging
from dataclasses import dataclass
from math import inf

from workers.kafka.partitions import Partition, Progress
from workers.monitoring.metrics import BridgeMetrics

CAUGHT_UP_S = 5

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Wait:
    partitions: int
    ends: dict[Partition, int]
    """What the earlier partitions held at `since`."""
    since: float
    last_round_s: float = inf


class AddedPartitions:
    """Holds back the partitions that were added to a topic, until the earlier ones have been read."""

    def __init__(self, metrics: BridgeMetrics) -> None:
        self.open: dict[str, int] = {}
        """How many of each topic's partitions may be read."""
        self._metrics = metrics
        self._waits: dict[str, _Wait] = {}

    @property
    def are_waiting(self) -> bool:
        return bool(self._waits)

    def must_wait(self, where: Partition) -> bool:
        topic, number = where
        return number >= self.open[topic]

    def forget(self, topic: str) -> None:
        self.open.pop(topic, None)
        self._waits.pop(topic, None)

    def notice(self, topic: str, partitions: int, noted: list[int], progress: Progress) -> None:
        """Take note of how many partitions a topic has, and begin a wait if that is more than may be read.

        `noted` has the open counts in the group's commits, which is how a bridge that starts learns of a wait.
        """
        earlier = max([*noted, self.open.get(topic, 0)]) or partitions
        self.open[topic] = earlier
        if earlier >= partitions:
            self._waits.pop(topic, None)
            return
        wait = self._waits.get(topic)
        if wait and wait.partitions == partitions:
            return

        ends = self._ends(topic, progress)
        self._waits[topic] = _Wait(partitions, ends, progress.at)
        grew_during_a_wait = wait is not None
        was_multiplied = partitions % earlier == 0
        at_risk = grew_during_a_wait or (not was_multiplied and not progress.has_reached(ends))
        self._metrics.repartitions.labels(topic, "at_risk" if at_risk else "kept").inc()
        log.warning("%s grew from %d to %d partitions, and the earlier are read first", topic, earlier, partitions)
        if at_risk:
            log.error(
                "Vehicles of %s moved between partitions that have unread records. The JT808 table may leave "
                "points out as out_of_order_points, though distance_km counts them all",
                topic,
            )

    def advance(self, progress: Progress) -> None:
        """Open the added partitions of each topic whose earlier ones have been read.

        Producers may take minutes to learn of new partitions, so the wait goes on in rounds while those shorten.
        """
        for topic, wait in list(self._waits.items()):
            if progress.at <= wait.since or not progress.has_reached(wait.ends):
                continue
            ends = self._ends(topic, progress)
            round_s = progress.at - wait.since
            has_caught_up = progress.has_reached(ends) or round_s < CAUGHT_UP_S
            is_gaining = round_s < wait.last_round_s
            if has_caught_up or not is_gaining:
                self.open[topic] = self._waits.pop(topic).partitions
                log.info("The added partitions of %s are now read", topic)
            else:
                self._waits[topic] = _Wait(wait.partitions, ends, progress.at, round_s)

    def _ends(self, topic: str, progress: Progress) -> dict[Partition, int]:
        """Return the end offset of each of the topic's open partitions."""
        ends = {}
        for where, span in progress.held.items():
            its_topic, _ = where
            if its_topic == topic and not self.must_wait(where):
                ends[where] = span.stop
        return ends
