"""A day's profile as it is stored: stamped with what it was made from, so that a reader can tell if it is fresh."""

import zlib
from datetime import timedelta
from typing import TYPE_CHECKING

from msgspec import Struct

from mileage.core.messages import Message
from mileage.core.point import Point
from mileage.days.day import Day
from mileage.days.store import Store
from mileage.db import blobs
from mileage.distance import day_pieces, profile, zone_runs
from mileage.distance.day_pieces import Outline
from mileage.distance.doubt import Doubt
from mileage.distance.profile import Profile
from mileage.timeline.zone_outlines import NO_ZONES

if TYPE_CHECKING:
    from mileage.distance.zones import Zones


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    """What a day's points and rules gave. A new point changes it, and whatever takes points out deletes the profile.

    The day's token would not do: it also changes when the next morning gives the day its share of the night.
    """

    from_ms: int
    until_ms: int
    rules_id: str
    points: int
    own_mm: int
    doubt: Doubt

    @classmethod
    def of(cls, day: Day, outline: Outline) -> "Stamp":
        own_mm = outline.summary.parts.total_mm
        from_ms, until_ms = outline.first.time_ms, outline.last.time_ms
        return cls(from_ms, until_ms, day.rules_id, day.estimate.points, own_mm, outline.summary.doubt)


class Stamped(Struct, array_like=True, gc=False):
    stamp: Stamp
    zones_stamp: str
    profile: Profile

    def is_fresh(self, day: Day, outline: Outline) -> bool:
        """A sealed day can have no better one, so its profile need only cover its time."""
        if day.is_sealed:
            return (self.stamp.from_ms, self.stamp.until_ms) == (outline.first.time_ms, outline.last.time_ms)
        return self.stamp == Stamp.of(day, outline)


CODEC = blobs.Codec[Stamped](Stamped, blobs.Format(Message("a day's profile"), 1))
_CHECKSUM_BYTES = 4


def made(day: Day, outline: Outline, points: list[Point], stop_ms: int, zones: "Zones | None") -> Stamped:
    """Replay a day's points, which are in time order."""
    steps = day_pieces.own_steps(outline, points)
    zoning = zones.runs if zones else zone_runs.all_outside
    zones_stamp = zones.stamp if zones else NO_ZONES
    return Stamped(Stamp.of(day, outline), zones_stamp, profile.of_steps(steps, stop_ms, zoning))


def packed(stamped: Stamped) -> bytes:
    """It ends in a checksum, since its steps are unpacked too late for a reader to turn to the track instead."""
    data = CODEC.pack(stamped)
    return data + _checksum(data)


def unpacked(data: bytes | None) -> Stamped | None:
    """None if there are no bytes, or if they are damaged. The day is then read as one that has no profile."""
    if not data:
        return None
    content = data[:-_CHECKSUM_BYTES]
    if _checksum(content) != data[-_CHECKSUM_BYTES:]:
        return None
    return CODEC.unpack(content)


def fresh(data: bytes | None, day: Day, outline: Outline) -> Stamped | None:
    """The profile in these bytes, if it is that of the day as it is now."""
    stamped = unpacked(data)
    return stamped if stamped and stamped.is_fresh(day, outline) else None


def stop_ms_of(store: Store) -> int:
    """How long a stop must be to end a trip."""
    return store.settings.mileage_trip_stop // timedelta(milliseconds=1)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)
