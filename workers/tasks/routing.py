"""Which queue a vehicle's points go to, and which queues there are."""

import zlib

from mileage.core.settings import MAX_SHARDS

UPKEEP_QUEUE = "mileage.upkeep"
PERIODIC_QUEUES = {
    "mileage.follow": "mileage.periodic.follow",
    "mileage.upkeep": "mileage.periodic.upkeep",
    "mileage.tachograph_due": "mileage.periodic.tachograph_due",
}
"""By task. Each has its own, so that the queue's depth tells beat whether one waits."""


def shard_of(folded_key: str, shards: int) -> int:
    """The same in every process, which `hash()` is not."""
    return zlib.crc32(folded_key.encode()) % shards


def queue_of(shard: int) -> str:
    return f"mileage.shard.{shard}"


ALL_QUEUES = [*map(queue_of, range(MAX_SHARDS)), UPKEEP_QUEUE, *PERIODIC_QUEUES.values()]
"""Workers consume them all, so only a bridge needs to know the shard count."""
