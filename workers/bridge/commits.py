"""The one place where offsets are committed. `Buffer.committable` says which may be.

Kafka files a commit under the topic's name, so each one carries a note of the topic that it was meant for.
"""

import re
import time
from collections.abc import Callable, Iterable

from confluent_kafka import Consumer, KafkaError, TopicPartition

from workers.bridge.buffer import Offsets
from workers.kafka.partitions import Partition
from workers.kafka.shapes import Shape

EVERY_S = 0.25
_NOTE = re.compile(r"mileage topic=(\S+) partitions=(\d{1,9})")


def noted(commit: TopicPartition) -> Shape | None:
    """The topic's id, and how many of its partitions were being read. None for another program's commit."""
    found = _NOTE.match(commit.metadata or "")
    return Shape(found[1], int(found[2])) if found else None


class OffsetCommits:
    def __init__(self, note_for: Callable[[str], Shape]) -> None:
        self._note_for = note_for
        self._offsets: Offsets = {}
        self._unsent: set[Partition] = set()
        self._sent_at = 0.0

    def keep(self, offsets: Offsets) -> None:
        self._offsets |= offsets
        self._unsent |= offsets.keys()

    def forget(self, partitions: Iterable[Partition]) -> None:
        for where in partitions:
            self._offsets.pop(where, None)
            self._unsent.discard(where)

    def send(self, consumer: Consumer, hurry: bool = False) -> None:
        """Call it just after the topics were confirmed. Closing the consumer waits for the answer."""
        if self._unsent and (hurry or time.monotonic() - self._sent_at >= EVERY_S):
            commits = [TopicPartition(*where, self._offsets[where], self._note(where[0])) for where in self._unsent]
            self._unsent, self._sent_at = set(), time.monotonic()
            consumer.commit(offsets=commits, asynchronous=True)

    def answered(self, error: KafkaError | None, commits: list[TopicPartition]) -> None:
        if error or any(each.error for each in commits):
            self._unsent = set(self._offsets)

    def _note(self, topic: str) -> str:
        return "mileage topic={} partitions={}".format(*self._note_for(topic))
