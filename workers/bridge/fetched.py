"""What a poll gave, by partition."""

from dataclasses import dataclass
from itertools import groupby

from confluent_kafka import Message as KafkaRecord

from workers.kafka.partitions import Partition


@dataclass(slots=True)
class Fetched:
    where: Partition
    records: list[KafkaRecord]
    """Empty where reading moved on without any: past transaction markers, or records that have expired."""
    next_offset: int | None
    """None once it must not be committed."""


def by_partition(records: list[KafkaRecord]) -> list[Fetched]:
    """Cut a poll's records into runs of one partition each, keeping their order."""
    fetched = []
    for topic, of_topic in groupby(records, KafkaRecord.topic):
        for partition, of_partition in groupby(of_topic, KafkaRecord.partition):
            run = list(of_partition)
            where = (str(topic), partition or 0)
            last_offset = run[-1].offset() or 0
            fetched.append(Fetched(where, run, next_offset=last_offset + 1))
    return fetched
