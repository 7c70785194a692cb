"""Keeping the database's own offsets ahead of the group's. No I/O.

An offset goes to the database first, along with a batch, and is committed to Kafka only once that has succeeded. Each
batch also says what the database has confirmed so far. So the first batch finds out one that was restored.
"""

from collections.abc import Callable, Iterable

from mileage.days.continuity import Continuation
from mileage.days.offsets import Position
from workers.bridge.buffer import Offsets
from workers.kafka.partitions import Partition
from workers.kafka.shapes import Shape

IDLE_CHECK_S = 15
"""With no points to send, an empty batch asks this often."""


class DatabaseOffsets:
    """Follows each offset through its stages: unsent, sent with a batch, and confirmed, which makes it committable."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.confirmed: dict[Partition, Position] = {}
        self.behind: list[Position] | None = None
        """Where the database stands, once it has turned out to lack what it had confirmed."""
        self._clock = clock
        self._unsent: dict[Partition, Position] = {}
        self._sent: dict[Partition, Position] = {}
        self._is_sending = False
        self._committable: Offsets = {}
        self._has_stored_points = False
        self._check_at = 0.0

    @property
    def is_settled(self) -> bool:
        return not (self._unsent or self._sent)

    @property
    def wants_a_batch(self) -> bool:
        """Whether a batch should go to the database even if it has no points."""
        return bool(self._unsent) or (bool(self.confirmed) and self._clock() >= self._check_at)

    def expect(self, where: Partition, position: Position | None) -> None:
        """Take up a partition. `position` is what the database had confirmed, according to the group's commit."""
        self.confirmed.pop(where, None)
        if position:
            self.confirmed[where] = position
            self._check_at = 0

    def add(self, offsets: Offsets, shape_of: Callable[[str], Shape]) -> None:
        """Take offsets before which everything is stored.

        Until a point has been stored the database has nothing to lose, so they may be committed at once.
        """
        if not self._has_stored_points:
            self._committable |= offsets
            return
        for (topic, partition), offset in offsets.items():
            shape = shape_of(topic)
            self._unsent[topic, partition] = Position(topic, shape.id, partition, offset, shape.partitions)

    def take_unsent(self) -> list[Position]:
        """Return the offsets for a new batch to carry. Only one batch at a time carries any."""
        if self._is_sending or not self._unsent:
            return []
        self._sent = self._unsent
        self._unsent = {}
        self._is_sending = True
        return list(self._sent.values())

    def continuation(self, reached: list[Position]) -> Continuation:
        return Continuation(list(self.confirmed.values()), reached)

    def succeeded(self, reached: list[Position], had_points: bool) -> None:
        """Note that a batch was stored. `reached` are the offsets that it carried."""
        self._has_stored_points |= had_points
        self._check_at = self._clock() + IDLE_CHECK_S
        if reached:
            self.confirmed |= self._sent
            self._committable |= {where: position.next_offset for where, position in self._sent.items()}
            self._sent = {}
            self._is_sending = False

    def committable(self) -> Offsets:
        """Return the offsets that may now be committed to Kafka. Each is returned once."""
        offsets = self._committable
        self._committable = {}
        return offsets

    def forget(self, partitions: Iterable[Partition]) -> None:
        """Give up partitions that are now another bridge's. What was confirmed still guards their buffered points."""
        for where in partitions:
            for pending in (self._unsent, self._sent, self._committable):
                pending.pop(where, None)
