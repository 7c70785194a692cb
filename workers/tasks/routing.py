"""Which queues there are, which of them a vehicle's points go to, and what beat sends to the others."""

import zlib
from typing import Any

from mileage.core.settings import MAX_SHARDS, Settings
from workers.tasks import periodic

TACHOGRAPH_DUE = periodic.TACHOGRAPH_DUE.task

UPKEEP_QUEUE = "mileage.upkeep"
"""For every task that is neither periodic nor a batch of points."""
PERIODIC_QUEUES = {job.task: job.queue for job in periodic.JOBS}
"""By task."""


def shard_of(folded_key: str, shards: int) -> int:
    """A vehicle's shard. It is the same in every process, which `hash()` is not."""
    return zlib.crc32(folded_key.encode()) % shards


def queue_of(shard: int) -> str:
    return f"mileage.shard.{shard}"


def beat_schedule(settings: Settings) -> dict[str, dict[str, Any]]:
    """The periodic jobs that these settings need, as Celery's configuration takes them."""
    return {job.task: {"task": job.task, "schedule": job.every_s} for job in periodic.needed_jobs(settings)}


ALL_QUEUES = [*map(queue_of, range(MAX_SHARDS)), UPKEEP_QUEUE, *PERIODIC_QUEUES.values()]
"""Workers consume them all, so only a bridge needs to know the shard count."""
