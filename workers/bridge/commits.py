"""The one place where offsets are committed. `DatabaseOffsets.committable` says which may be.

Kafka files a commit under the topic's name, so each one carries a note of the topic that it was meant for.
"""

import re
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, TopicPartition

from mileage.days.offsets import Position
from workers.bridge.buffer import Offsets
from workers.kafka.partitions import Partition

EVERY_S = 0.25
_NOTE = re.compile(r"mileage topic=(\S+) partitions=(\d{1,9})(?: stored=(\d{1,19}))?")


class Note(NamedTuple):
    """What the bridge writes in the metadata of a commit."""

    topic_id: str
    open_partitions: int
    """How many of the topic's partitions were being read."""
    stored: int | None
    """The offset that the database had confirmed, if any."""

    def __str__(self) -> str:
        text = f"mileage topic={self.topic_id} partitions={self.open_partitions}"
        return text if self.stored is None else f"{text} stored={self.stored}"


def noted(commit: TopicPartition) -> Note | None:
    """Read a commit's note. Another program's commit has none."""
    found = _NOTE.match(commit.metadata or "")
    if not found:
        return None
    topic_id, open_partitions, stored = found.groups()
    return Note(topic_id, int(open_partitions), int(stored) if stored else None)


def confirmed_in(commit: TopicPartition) -> Position | None:
    """Return the position that the database had confirmed when this commit was made, if the commit says."""
    note = noted(commit)
    if note is None or note.stored is None:
        return None
    return Position(commit.topic, note.topic_id, commit.partition, note.stored, note.open_partitions)


class OffsetCommits:
    """Collects the offsets that may be committed, and sends them to Kafka a few times a second."""

    def __init__(self, note_for: Callable[[Partition], Note]) -> None:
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
        """Commit the new offsets without waiting for the answer, though closing the consumer does wait for it.

        Call it just after the topics were confirmed.
        """
        is_due = hurry or time.monotonic() - self._sent_at >= EVERY_S
        if not (self._unsent and is_due):
            return
        commits = [_commit(where, self._offsets[where], self._note_for(where)) for where in self._unsent]
        self._unsent = set()
        self._sent_at = time.monotonic()
        consumer.commit(offsets=commits, asynchronous=True)

    def go_back(self, consumer: Consumer, targets: dict[Partition, tuple[int, Note]]) -> None:
        """Commit earlier offsets, and wait until Kafka has them."""
        self.forget(targets)
        if targets:
            commits = [_commit(where, offset, note) for where, (offset, note) in targets.items()]
            consumer.commit(offsets=commits, asynchronous=False)

    def answered(self, error: KafkaError | None, commits: list[TopicPartition]) -> None:
        """Take Kafka's answer to a commit. After any error, all the offsets are sent again."""
        if error or any(each.error for each in commits):
            self._unsent = set(self._offsets)


def _commit(where: Partition, offset: int, note: Note) -> TopicPartition:
    return TopicPartition(*where, offset, str(note))
