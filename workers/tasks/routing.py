"""Which queue a vehicle's points go to."""

import zlib

from mileage.settings import MAX_SHARDS

UPKEEP_QUEUE = "mileage.upkeep"


def shard_of(folded_key: str, shards: int) -> int:
    """The same in every process, which `hash()` is not."""
    return zlib.crc32(folded_key.encode()) % shards


def queue_of(shard: int) -> str:
    return f"mileage.shard.{shard}"


ALL_QUEUES = [*map(queue_of, range(MAX_SHARDS)), UPKEEP_QUEUE]
"""Workers consume them all, so only a bridge needs to know the shard count."""
