"""One stay in the consumer group. It lasts while the topics keep their ids and their numbers of partitions."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka import Message as KafkaRecord

from mileage.core.settings import Settings
from mileage.days.offsets import Position
from workers.bridge.added_partitions import AddedPartitions
from workers.bridge.buffer import Offsets
from workers.bridge.commits import Note, OffsetCommits, confirmed_in, noted
from workers.bridge.database_offsets import DatabaseOffsets
from workers.bridge.fetched import Fetched, by_partition
from workers.bridge.positions import Positions
from workers.kafka import clients, partitions
from workers.kafka.partitions import Partition, Progress
from workers.kafka.shapes import Shape, Shapes

log = logging.getLogger(__name__)


class Member:
    def __init__(
        self,
        settings: Settings,
        shapes: Shapes,
        first_shapes: Shapes,
        added: AddedPartitions,
        positions: Positions,
        offsets: DatabaseOffsets,
        on_revoke: Callable[[set[Partition]], None],
    ) -> None:
        self.shapes = shapes
        self.assigned = set[Partition]()
        self.paused = set[Partition]()
        self.has_joined = False
        self.has_lost_its_place = False
        self._first_shapes = first_shapes
        self._added = added
        self._positions = positions
        self._report_revoked = on_revoke
        self._offsets = offsets
        self._commits = OffsetCommits(self._note_for)
        self._starts_at_end = clients.starts_at_end(settings)
        self._is_incremental = clients.is_incremental(settings)
        self._starts: list[Fetched] = []
        self._is_full = False
        self._consumer = clients.member(settings, self._commits.answered)
        if shapes:
            self._consumer.subscribe(sorted(shapes), on_assign=self._on_assign, on_revoke=self._on_revoke)

    def poll(self, is_full: bool, timeout_s: float) -> list[Fetched]:
        """Fetch records, and news of how far each partition has been read. While `is_full`, all are paused."""
        self._is_full = is_full
        self._pause_and_resume()
        records = self._consumer.consume(clients.POLL_RECORDS, timeout_s)
        ends = list[Fetched]()
        errors = list(map(KafkaRecord.error, records))
        if any(errors):
            for event in filter(KafkaRecord.error, records):
                if end := self._on_event(event):
                    ends.append(end)
            records = [record for record, error in zip(records, errors, strict=True) if not error]
        starts = self._starts
        self._starts = []
        fetched = by_partition(records)
        read_to = {each.where: each.next_offset or 0 for each in fetched}
        for end in ends:
            if (end.next_offset or 0) > read_to.get(end.where, 0):
                fetched.append(end)
        if self.has_lost_its_place:
            return []
        return starts + fetched

    def keep(self, offsets: Offsets) -> None:
        """Take offsets before which everything is stored. They are committed once the database has noted them."""
        self._offsets.add(self._own(offsets), self._open_shape)
        self._commits.keep(self._own(self._offsets.committable()))

    def commit(self, hurry: bool = False) -> None:
        self._commits.send(self._consumer, hurry)

    def go_back_to(self, stored: list[Position]) -> None:
        """Move the group to where a restored database stands. It has nothing of a partition that it does not name."""
        held = partitions.spans_of(self._consumer, sorted(self.assigned & self._offsets.confirmed.keys()))
        targets = {}
        for where, span in held.items():
            topic, number = where
            shape = self.shapes[topic]
            of_topic = {each.partition: each for each in stored if each.topic == topic and each.topic_id == shape.id}
            open_partitions = max((each.open_partitions for each in of_topic.values()), default=self._added.open[topic])
            if position := of_topic.get(number):
                targets[where] = position.next_offset, Note(shape.id, open_partitions, position.next_offset)
            else:
                targets[where] = span.start, Note(shape.id, open_partitions, None)
        self._commits.go_back(self._consumer, targets)

    def close(self) -> None:
        self._consumer.close()
        self._report_revoked(self.assigned)

    def _open_shape(self, topic: str) -> Shape:
        """Return the topic's shape without the added partitions that still wait."""
        return Shape(self.shapes[topic].id, self._added.open[topic])

    def _own(self, offsets: Offsets) -> Offsets:
        return {where: offset for where, offset in offsets.items() if where in self.assigned}

    def _note_for(self, where: Partition) -> Note:
        topic, _ = where
        confirmed = self._offsets.confirmed.get(where)
        stored = confirmed.next_offset if confirmed else None
        return Note(self.shapes[topic].id, self._added.open[topic], stored)

    def _on_event(self, event: KafkaRecord) -> Fetched | None:
        """Handle a message that is no record. The end of a partition is returned, as a fetch of nothing."""
        error = event.error()
        assert error
        if error.fatal():
            raise KafkaException(error)
        if error.code() == KafkaError._PARTITION_EOF:  # its offset is past any transaction markers
            return Fetched(partitions.partition_of(event), [], event.offset())
        if not self.has_lost_its_place:  # else every partition says the same
            log.warning("Kafka: %s", error.str())
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            self.has_lost_its_place = True
        return None

    def _pause_and_resume(self) -> None:
        if self._is_full:
            wanted = set(self.assigned)
        else:
            wanted = {where for where in self.assigned if self._added.must_wait(where)}
        if to_pause := wanted - self.paused:
            self._consumer.pause([TopicPartition(*where) for where in to_pause])
        if to_resume := self.paused - wanted:
            self._consumer.resume([TopicPartition(*where) for where in to_resume])
        self.paused = wanted

    def _on_assign(self, consumer: Consumer, given: list[TopicPartition]) -> None:
        mine = [(each.topic, each.partition) for each in given]
        try:
            progress, confirmed = self._look()
            starts = [TopicPartition(*where, self._start(where, progress)) for where in mine]
        except (KafkaException, KeyError) as error:  # a KeyError is a partition that came or went just now
            log.warning("Joining the group again, since Kafka did not say where to start: %s", error)
            self.has_lost_its_place = True
            return
        if self._is_incremental:
            consumer.incremental_assign(starts)
        else:
            consumer.assign(starts)
        self.assigned.update(mine)
        for where, start in zip(mine, starts, strict=True):
            self._offsets.expect(where, confirmed.get(where))
            with suppress(KafkaException):  # a partition remembers being paused, across rebalances
                if self._is_full or self._added.must_wait(where):
                    self.paused.add(where)
                    consumer.pause([start])
                else:
                    self.paused.discard(where)
                    consumer.resume([start])
        self.has_joined = True
        log.info("Reading %d partitions of %s", len(self.assigned), ", ".join(sorted(self.shapes)))

    def _on_revoke(self, _: Consumer, given: list[TopicPartition]) -> None:
        gone = {(each.topic, each.partition) for each in given}
        self.assigned -= gone
        self.paused -= gone
        self._commits.forget(gone)
        self._report_revoked(gone)

    def _look(self) -> tuple[Progress, dict[Partition, Position | None]]:
        """Ask Kafka where the group stands, and what the database had confirmed of each partition.

        Commits that were meant for an earlier topic of the same name are left out.
        """
        every = [(topic, number) for topic, shape in self.shapes.items() for number in range(shape.partitions)]
        progress = Progress(time.monotonic(), partitions.spans_of(self._consumer, every), {})
        open_counts: dict[str, list[int]] = {topic: [] for topic in self.shapes}
        confirmed = {}
        for commit in partitions.commits(self._consumer, every):
            note = noted(commit)
            if note and note.topic_id != self.shapes[commit.topic].id:
                continue
            where = (commit.topic, commit.partition)
            progress.done[where] = commit.offset
            confirmed[where] = confirmed_in(commit)
            if note:
                open_counts[commit.topic].append(note.open_partitions)
        for topic, shape in self.shapes.items():
            self._added.notice(topic, shape.partitions, open_counts[topic], progress)
        return progress, confirmed

    def _start(self, where: Partition, progress: Progress) -> int:
        """Choose the offset to read a partition from: the group's commit, if Kafka still has that record."""
        topic, _ = where
        span = progress.held[where]
        done = progress.done.get(where)
        if done is not None and span.start <= done <= span.stop:
            self._positions.read([Fetched(where, [], done)])
            return done
        self._positions.count_expired(where, progress)
        has_commits = any(committed_topic == topic for committed_topic, _ in progress.done)
        is_unchanged = self._first_shapes.get(topic) == self.shapes[topic]
        is_new_group = is_unchanged and not has_commits
        start = span.stop if is_new_group and self._starts_at_end else span.start
        self._starts.append(Fetched(where, [], start))  # committed at once, so that later losses can be told
        return start
