"""The one place where offsets are committed. `Buffer.committable` says which may be."""

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from workers.bridge.buffer import Offsets
from workers.kafka.partitions import Partition


class OffsetCommits:
    def __init__(self, consumer: Consumer) -> None:
        self.assigned: set[Partition] = set()
        self._consumer = consumer

    def commit(self, offsets: Offsets) -> None:
        """librdkafka sends them on every second, on a revoke and on closing."""
        if ours := [TopicPartition(*where, offset) for where, offset in offsets.items() if where in self.assigned]:
            try:
                self._consumer.store_offsets(offsets=ours)
            except KafkaException as error:
                if error.args[0].code() != KafkaError._STATE:  # they were taken away meanwhile
                    raise
