"""What a poll gave, by partition."""

from dataclasses import dataclass
from itertools import groupby

from confluent_kafka import Message

from workers.kafka.partitions import Partition


@dataclass(slots=True)
class Fetched:
    where: Partition
    records: list[Message]
    """Empty where reading moved on without any: past transaction markers, or records that have expired."""
    next_offset: int | None
    """None once it must not be committed."""


def by_partition(records: list[Message]) -> list[Fetched]:
    fetched = []
    for topic, of_topic in groupby(records, Message.topic):
        for partition, of_partition in groupby(of_topic, Message.partition):
            some = list(of_partition)
            fetched.append(Fetched((str(topic), partition or 0), some, (some[-1].offset() or 0) + 1))
    return fetched
