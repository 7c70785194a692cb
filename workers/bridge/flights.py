"""One task in flight for each shard: when to send a batch, and when to send it again. No I/O."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from workers.bridge.buffer import Batch, Buffer

LINGER_S = 0.5
"""A shard's points wait this long for company. Under load they wait for the task before them anyway."""
BACKLOG_LINGER_S = 3
"""While Kafka has more to give. A write costs as much as thirty points, so small batches would slow the catching up."""
MAX_PAUSE_S = 5
WATCHED_TASKS = 4
PATIENCE, MAX_QUEUED = 6, 8
"""Other bridges may never leave a queue empty. After this many deadlines, a short queue counts as empty."""


@dataclass(slots=True)
class Flight:
    batch: Batch
    due_at: float
    """When to send it, first or again, unless a task has succeeded by then."""
    sent_at: float = 0
    task_ids: deque[str] = field(default_factory=lambda: deque(maxlen=WATCHED_TASKS))
    """The tasks that may still answer. A slow one's success is as good as its replacement's."""
    sends: int = 0
    failures: int = 0
    trouble: str | None = None


class Flights:
    def __init__(self, buffer: Buffer, shards: int, deadline_s: float, clock: Callable[[], float]) -> None:
        self.by_shard: dict[int, Flight] = {}
        self._buffer, self._shards, self._deadline_s, self._clock = buffer, shards, deadline_s, clock

    def due(self, linger_s: float = LINGER_S) -> list[Flight]:
        now = self._clock()
        for shard in range(self._shards):
            waited_s = None if shard in self.by_shard else self._buffer.waited_s(shard)
            if waited_s is not None and waited_s >= linger_s:
                self.by_shard[shard] = Flight(self._buffer.take(shard), now)
        return [flight for flight in self.by_shard.values() if flight.due_at <= now]

    def is_lost(self, flight: Flight, queued: int) -> bool:
        """Judge a flight that is past its deadline. While its task may be waiting, another would only pile up."""
        waited_s = self._clock() - flight.sent_at
        flight.trouble = flight.trouble or f"no worker has finished a batch in {self._deadline_s:g} s"
        if not queued or (waited_s > PATIENCE * self._deadline_s and queued < MAX_QUEUED):
            return True
        flight.due_at = self._clock() + self._deadline_s / 4
        return False

    def sent(self, flight: Flight, task_id: str) -> None:
        flight.task_ids.append(task_id)
        flight.sends += 1
        flight.sent_at = self._clock()
        flight.due_at = flight.sent_at + self._deadline_s

    def failed(self, flight: Flight, task_id: str, why: str) -> None:
        """The batch is kept, however often it fails."""
        flight.trouble = why
        if task_id == flight.task_ids[-1]:
            flight.failures += 1
            flight.due_at = self._clock() + min(MAX_PAUSE_S, flight.failures - 0.5)
        flight.task_ids.remove(task_id)

    def succeeded(self, flight: Flight) -> None:
        self._buffer.release(flight.batch)
        del self.by_shard[flight.batch.shard]
