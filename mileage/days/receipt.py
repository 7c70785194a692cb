"""What became of the points that were offered to the transaction."""

from collections import Counter

from msgspec import Struct, field, msgpack

from mileage.changes.log import Change
from mileage.core.messages import Message
from mileage.core.point import Arrival
from mileage.days.day import DayKey


class Refusal(Struct, array_like=True, gc=False):
    """Points that were not stored. The caller must show them to someone."""

    reason: str
    message: str
    """A `Message` in the process that refused the points, and its English once it has been packed."""
    arrival: Arrival


def pack_refusals(refusals: list[Refusal]) -> bytes:
    """Write refusals as MessagePack, for a task's result. Each message goes as its English."""
    return msgpack.encode(refusals, enc_hook=str)


class Receipt(Struct, gc=False):
    """What one transaction did with its points, or several transactions together."""

    new: int = 0
    repeated: int = 0
    """How many points were stored already."""
    refolds: int = 0
    """How many times a day was folded again, as for a late point."""
    refusals: list[Refusal] = field(default_factory=list)
    disagreeing: Counter[int] = field(default_factory=Counter)
    """How many of an import's points contradict a stored one at their instant, by that one's origin."""
    changes: list[Change] = field(default_factory=list)
    """The metres of each day before and after. Only an import gets them."""

    def add(self, other: "Receipt") -> None:
        """Count another receipt into this one."""
        self.new += other.new
        self.repeated += other.repeated
        self.refolds += other.refolds
        self.refusals += other.refusals
        self.disagreeing += other.disagreeing
        self.changes += other.changes

    def refuse_sealed(self, key: DayKey, arrival: Arrival) -> None:
        message = Message(
            "{vehicle} on {date} is sealed: its track was deleted after MILEAGE_TRACK_RETENTION",
            vehicle=key.vehicle,
            date=key.date,
        )
        self.refusals.append(Refusal("sealed", message, arrival))

    def refuse_flood(self, key: DayKey, arrival: Arrival, limit: int) -> None:
        message = Message(
            "{vehicle} on {date} has over {limit:,} points (MILEAGE_MAX_POINTS_PER_DAY)",
            vehicle=key.vehicle,
            date=key.date,
            limit=limit,
        )
        self.refusals.append(Refusal("flood", message, arrival))
