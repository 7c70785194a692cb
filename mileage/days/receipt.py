"""What became of the points that were offered to the transaction."""

from collections import Counter

from msgspec import Struct, field

from mileage.changes.log import Change
from mileage.core.point import Arrival
from mileage.days.day import DayKey


class Refusal(Struct, array_like=True, gc=False):
    """Points that were not stored. The caller must show them to someone."""

    reason: str
    message: str
    arrival: Arrival


class Receipt(Struct, gc=False):
    new: int = 0
    repeated: int = 0
    refolds: int = 0
    refusals: list[Refusal] = field(default_factory=list)
    disagreeing: Counter[int] = field(default_factory=Counter)
    """An import's points that are at the instant of a different stored one, by that one's origin."""
    changes: list[Change] = field(default_factory=list)
    """An import's."""

    def add(self, other: "Receipt") -> None:
        self.new += other.new
        self.repeated += other.repeated
        self.refolds += other.refolds
        self.refusals += other.refusals
        self.disagreeing += other.disagreeing
        self.changes += other.changes

    def refuse_sealed(self, key: DayKey, arrival: Arrival) -> None:
        why = "is sealed: its track was deleted after MILEAGE_TRACK_RETENTION"
        self.refusals.append(Refusal("sealed", f"{key.vehicle} on {key.date} {why}", arrival))

    def refuse_flood(self, key: DayKey, arrival: Arrival, limit: int) -> None:
        why = f"has over {limit:,} points (MILEAGE_MAX_POINTS_PER_DAY)"
        self.refusals.append(Refusal("flood", f"{key.vehicle} on {key.date} {why}", arrival))
