"""What is stored for one key on one date, in its row and in the state cache.

The structs inside `Day` are written as arrays. Once released, a field may only be added at the end, with a
default; anything else needs a new `FORMAT` and a reader for the old one.
"""

from datetime import date
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct, field

from mileage.distance.between_days import Share
from mileage.distance.estimate import Estimate
from mileage.distance.segments import Segments

FORMAT = 1


class DayKey(NamedTuple):
    date: date
    source: str
    vehicle: str

    def of(self, vehicle: str) -> "DayKey":
        return DayKey(self.date, self.source, vehicle)


class TrackState(IntEnum):
    COMPACT = 0
    LOOSE = 1
    SEALED = 2


class Day(Struct, array_like=True, gc=False):
    """A day has two halves: what this key sent, and what is billed to it. They differ when a phone is bound."""

    rules_id: str
    token: int = 0
    """Changes with every write, so a cached copy is current exactly when its token is the row's."""

    phone: str = ""
    chunks: int = 0
    points: int = 0
    newest_ms: int = 0
    written_s: int = 0
    track_state: TrackState = TrackState.COMPACT
    segments: Segments | None = None
    counted_in: str | None = None
    """The VIN whose day these points count toward, if not this one."""

    members: tuple[str, ...] = ()
    """The phone keys whose points count toward this day."""
    estimate: Estimate = field(default_factory=Estimate)
    opening: Share | None = None
    closing: Share | None = None
    checkpoint: Estimate | None = None
    """The estimate as it stood a while ago, kept while points come late so that they need not refold the day."""

    @property
    def is_sealed(self) -> bool:
        return self.track_state is TrackState.SEALED
