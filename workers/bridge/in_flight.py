"""One task in flight for each shard: when to send a batch, and when to send it again. No I/O."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from mileage.days.offsets import Position
from workers.bridge.buffer import Batch, Buffer
from workers.bridge.database_offsets import DatabaseOffsets

LINGER_S = 0.5
"""A shard's points wait this long for company. Under load they wait for the task before them anyway."""
BACKLOG_LINGER_S = 2.5
"""While Kafka has more to give. A write costs as much as thirty points, so small batches would slow the catching up."""
MAX_PAUSE_S = 5
WATCHED_TASKS = 4
PATIENCE = 6
MAX_QUEUED = 8
"""Other bridges may never leave a queue empty. After this many deadlines, a short queue counts as empty."""


@dataclass(slots=True)
class Delivery:
    """A batch on its way to the database, however many tasks that takes."""

    batch: Batch
    due_at: float
    """When to send it, first or again, unless a task has succeeded by then."""
    reached: list[Position]
    """The offsets that it carries to the database."""
    sent_at: float = 0
    task_ids: deque[str] = field(default_factory=lambda: deque(maxlen=WATCHED_TASKS))
    """The tasks that may still answer. A slow one's success is as good as its replacement's."""
    sends: int = 0
    failures: int = 0
    trouble: str | None = None


class InFlight:
    def __init__(self, buffer: Buffer, shards: int, deadline_s: float, clock: Callable[[], float]) -> None:
        self.by_shard: dict[int, Delivery] = {}
        self.offsets = DatabaseOffsets(clock)
        self._buffer = buffer
        self._shards = shards
        self._deadline_s = deadline_s
        self._clock = clock

    def due(self, linger_s: float = LINGER_S) -> list[Delivery]:
        """Give each free shard a batch once its points have waited `linger_s`, and return all that must be sent now."""
        now = self._clock()
        waited_s = {}
        for shard in range(self._shards):
            seconds = self._buffer.waited_s(shard)
            if seconds is not None and shard not in self.by_shard:
                waited_s[shard] = seconds
        ready = [shard for shard, seconds in waited_s.items() if seconds >= linger_s]
        if waited_s and not ready and not self.by_shard and self._buffer.has_long_runs:
            # The workers would stand idle. One shard is enough to keep them busy, and the others' runs go on growing.
            ready = [max(waited_s, key=waited_s.__getitem__)]
        for shard in ready:
            self.by_shard[shard] = Delivery(self._buffer.take(shard), now, self.offsets.take_unsent())

        is_idle = not self.by_shard and not self._buffer.points
        if is_idle and self.offsets.wants_a_batch:
            self.by_shard[0] = Delivery(Batch(shard=0, runs=[]), now, self.offsets.take_unsent())
        return [delivery for delivery in self.by_shard.values() if delivery.due_at <= now]

    def is_lost(self, delivery: Delivery, queued: int) -> bool:
        """Judge a delivery that is past its deadline. While its task may be waiting, another would only pile up."""
        waited_s = self._clock() - delivery.sent_at
        delivery.trouble = delivery.trouble or f"no worker has finished a batch in {self._deadline_s:g} s"
        has_waited_too_long = waited_s > PATIENCE * self._deadline_s
        if not queued or (has_waited_too_long and queued < MAX_QUEUED):
            return True
        delivery.due_at = self._clock() + self._deadline_s / 4
        return False

    def sent(self, delivery: Delivery, task_id: str) -> None:
        delivery.task_ids.append(task_id)
        delivery.sends += 1
        delivery.sent_at = self._clock()
        delivery.due_at = delivery.sent_at + self._deadline_s

    def failed(self, delivery: Delivery, task_id: str, why: str) -> None:
        """Note that a task failed. The batch is kept however often that happens, and is sent again after a pause."""
        delivery.trouble = why
        if task_id == delivery.task_ids[-1]:
            delivery.failures += 1
            delivery.due_at = self._clock() + min(MAX_PAUSE_S, delivery.failures - 0.5)
        delivery.task_ids.remove(task_id)

    def succeeded(self, delivery: Delivery) -> None:
        self._buffer.release(delivery.batch)
        self.offsets.succeeded(delivery.reached, had_points=bool(delivery.batch.runs))
        del self.by_shard[delivery.batch.shard]
