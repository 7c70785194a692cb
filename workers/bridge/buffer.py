"""Points that have been read and not yet stored, grouped by vehicle, and the offsets that wait on them. No I/O."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from msgspec import msgpack

from mileage.core import identity
from mileage.core import point as packing
from mileage.core.point import Event, HeldEvent, PackedArrival
from mileage.days.record import MAX_VEHICLES
from workers.tasks.routing import shard_of

Offsets = dict[tuple[str, int], int]
"""The next offset to read, by topic and partition."""

BATCH_POINTS = 100_000
RUN_POINTS = 20_000
POINTS_PER_RUN_IN_MEMORY = 5
"""Capacity allows one run for this many points, since a run costs far more memory than a point."""
ENOUGH_POINTS = 200_000
LONG_RUN_POINTS = 30
"""With this many points in runs of this length on average, a backlog is worth writing."""
ENOUGH_WAIT_S = 3.5
"""Longer runs still save writes, so reading goes on until the oldest point has waited this long."""


@dataclass(slots=True)
class Checkpoint:
    """Its offsets may be committed once its runs, and those of every checkpoint before it, are stored."""

    read_at: float
    runs: int = 0
    offsets: Offsets = field(default_factory=dict)


class Run(PackedArrival, kw_only=True):
    """Consecutive points of one vehicle."""

    topic: str
    checkpoint: Checkpoint


_OpenRuns = dict[str, dict[str, Run]]
"""The runs that can take more points, by source and then by folded key."""


@dataclass(frozen=True, slots=True)
class Batch:
    """The runs that one task stores."""

    shard: int
    runs: list[Run]

    @property
    def points(self) -> int:
        return sum(run.points for run in self.runs)

    def points_by_topic(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for run in self.runs:
            counts[run.topic] += run.points
        return counts

    def encode(self) -> bytes:
        """The MessagePack of a `list[Arrival]`."""
        return msgpack.encode([run.as_arrival() for run in self.runs])


class Buffer:
    """Holds each point from `add` until `release`. In between, `take` puts it into a batch."""

    def __init__(self, shards: int, capacity: int, clock: Callable[[], float]) -> None:
        self.points = 0
        self._runs = 0
        self._capacity = capacity
        self._clock = clock
        self._waiting: list[deque[Run]] = [deque() for _ in range(shards)]
        self._open: _OpenRuns = {}
        self._checkpoints: deque[Checkpoint] = deque()

    @property
    def has_long_runs(self) -> bool:
        return self.points >= max(ENOUGH_POINTS, self._runs * LONG_RUN_POINTS)

    @property
    def is_full(self) -> bool:
        if self.has_long_runs and self.oldest_s() >= ENOUGH_WAIT_S:
            return True
        return self.points >= self._capacity or self._runs * POINTS_PER_RUN_IN_MEMORY >= self._capacity

    def add(self, topic: str, events: Iterable[Event | HeldEvent], offsets: Offsets) -> None:
        """Hold these events. `offsets` are those after the records that gave them, unusable records included."""
        checkpoint = Checkpoint(self._clock())
        self.points += _group(self._open, self._waiting, topic, events, checkpoint)
        self._runs += checkpoint.runs
        if checkpoint.runs or not self._checkpoints:
            self._checkpoints.append(checkpoint)
        self._checkpoints[-1].offsets |= offsets

    def waited_s(self, shard: int) -> float | None:
        """How long the shard's oldest point has waited to be taken, if it has one."""
        waiting = self._waiting[shard]
        return self._clock() - waiting[0].checkpoint.read_at if waiting else None

    def oldest_s(self) -> float:
        """Return how long ago the oldest records that cannot be committed yet were read, or 0 if there are none."""
        if not self._checkpoints:
            return 0
        return self._clock() - self._checkpoints[0].read_at

    def take(self, shard: int) -> Batch:
        """Make a batch of the shard's vehicles that have waited longest, each with all of its points."""
        waiting = self._waiting[shard]
        runs = list[Run]()
        points = 0
        while waiting and len(runs) < MAX_VEHICLES and points < BATCH_POINTS:
            run = waiting.popleft()
            of_source = self._open[run.source]
            key = identity.folded(run.vehicle)
            if of_source.get(key) is run:
                del of_source[key]
            runs.append(run)
            points += run.points
        return Batch(shard, runs)

    def release(self, batch: Batch) -> None:
        """Free the room of a batch that is now in the database."""
        for run in batch.runs:
            run.checkpoint.runs -= 1
        self.points -= batch.points
        self._runs -= len(batch.runs)

    def committable(self) -> Offsets:
        """Offsets before which every point is stored. Each is returned once."""
        offsets: Offsets = {}
        while self._checkpoints and not self._checkpoints[0].runs:
            offsets |= self._checkpoints.popleft().offsets
        return offsets

    def forget(self, partitions: Iterable[tuple[str, int]]) -> None:
        """Give up the offsets of partitions that are now another bridge's. Their points are still stored, which does no
        harm.
        """
        for partition in partitions:
            for checkpoint in self._checkpoints:
                checkpoint.offsets.pop(partition, None)


def _group(
    open_runs: _OpenRuns,
    waiting: list[deque[Run]],
    topic: str,
    events: Iterable[Event | HeldEvent],
    checkpoint: Checkpoint,
) -> int:
    """Append each point to its vehicle's open run, or to a new one. Returns how many there were."""
    points = 0
    for event in events:
        held = None
        if not isinstance(event, tuple):  # compiled, this is far quicker than asking for a `HeldEvent`
            held = event.terminal
            event = event.event
        source, vehicle, phone, point = event
        of_source = open_runs.get(source)
        if of_source is None:
            of_source = open_runs.setdefault(source, {})
        run = of_source.get(vehicle)  # a VIN is its own folded key
        if run is None:
            run = of_source.get(identity.folded(vehicle))
        if run is not None and run.held is not held and run.held != held:
            run = None
        # Two paddings of a phone may be stored apart, so they share a shard but not a run.
        if run is None or run.points == RUN_POINTS or len(run.vehicle) != len(vehicle):
            run = Run(source, vehicle, phone, bytearray(), held=held, topic=topic, checkpoint=checkpoint)
            key = identity.folded(vehicle)
            of_source[key] = run
            waiting[shard_of(key, len(waiting))].append(run)
            checkpoint.runs += 1
        packing.pack_into(run, phone, point)
        points += 1
    return points
