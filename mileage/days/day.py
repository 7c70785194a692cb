"""What is stored for one key on one date, in its row and in the state cache.

The structs inside `Day` are written as arrays. A field may only be added at the end, with a default, so that
earlier formats still read. Adding one needs a new `FORMAT`, or an earlier release would read the day and drop it.
"""

from datetime import date
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, field, structs

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.db import blobs
from mileage.distance.between_days import Share
from mileage.distance.day_pieces import Outline, outline
from mileage.distance.estimate import Estimate
from mileage.distance.figure import ABOUT_GUESSES, Figure, figure, guessed_mm
from mileage.distance.handover import HandoverShare, with_handed
from mileage.distance.parts import Parts
from mileage.distance.run_of_days import Cut
from mileage.distance.segments import Segments
from mileage.distance.summary import Summary

FORMAT = 6
MARK = b"\x04"
"""The first byte of a row's state if that is not the state itself, but says where in the journal to find it."""
date_text = lru_cache(1024)(date.isoformat)

Spans = tuple[tuple[int, int], ...]
"""Periods, each up to but not including its end."""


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


class Kept(Struct, frozen=True, array_like=True, gc=False):
    """The figure that an earlier method gave a day, with the shares that were in it then."""

    figure: Figure
    shares: tuple[Share | None, Share | None]

    def own_parts(self) -> Parts:
        parts_mm = [structs.astuple(share.parts) for share in self.shares if share]
        return Parts(*(1000 * self.figure[part] - sum(mm[part] for mm in parts_mm) for part in range(4)))


class Booked(Struct, frozen=True, array_like=True, gc=False):
    """What the standing adjustments and readings give one day. It is assigned from their rows, never added to."""

    adjustments: tuple[tuple[int, int], ...] = ()
    settlements: tuple[tuple[int, int], ...] = ()
    """Each correction's id, and its metres."""
    flags: int = 0

    @property
    def amounts(self) -> tuple[tuple[int, int], ...]:
        return self.adjustments + self.settlements


class Day(Struct, array_like=True, gc=False, forbid_unknown_fields=True):
    """A day has two halves: what this key sent, and what is billed to it. They differ when a key is bound."""

    rules_id: str
    token: int = 0
    """Changes with every write, so a cached copy is current exactly when its token is the row's."""

    phone: str = ""
    chunks: int = 0
    points: int = 0
    newest_ms: int = 0
    """Of the points in its chunks."""
    written_s: int = 0
    track_state: TrackState = TrackState.COMPACT
    segments: Segments | None = None
    counted_in: str | None = None
    """The VIN whose day these points count toward, if not this one."""

    members: tuple[str, ...] = ()
    """The bound keys whose points count toward this day."""
    estimate: Estimate = field(default_factory=Estimate)
    opening: Share | None = None
    closing: Share | None = None
    checkpoint: Estimate | None = None
    """Earlier formats kept here what saves now hold."""
    kept: Kept | None = None
    """Set while `estimate` is an earlier method's. It must then be refolded before it takes a point."""
    booked: Booked | None = None
    cuts: dict[int, Cut] | None = None
    """Where each reading's instant falls in the day's own distance. Empty once the points have changed since."""

    tail: list[Point] = field(default_factory=list)
    """The live points that came after its last chunk."""
    journaled: int | None = None
    """How many entries of the journal lead here from its newest save. None if its row holds the state."""
    saved_ms: list[int] = field(default_factory=list)
    """How far each save goes that a refold may begin from, in order."""
    opening_digest: bytes = b""
    """Of its first edge, if known, which spares a summary in telling whether new points have moved that."""

    also_in: tuple[str, ...] = ()
    """The further vehicles that its points count toward, if the key changed hands during the day."""
    spans: dict[str, Spans] | None = None
    """For each track that counts toward this day only in part, when it does."""
    handed: tuple[HandoverShare, ...] = ()

    def pack(self) -> bytes:
        return CODEC.pack(self)

    @staticmethod
    def unpack(state: bytes) -> "Day":
        return CODEC.unpack(state)

    @property
    def is_void(self) -> bool:
        """Nothing stands on it, so no report shows it. It stays for the points that were taken out."""
        return not (self.counted_in or self.estimate.points or self.handed or (self.booked and self.booked.amounts))

    @property
    def can_be_journaled(self) -> bool:
        """Its figure is its own track's, by today's method."""
        return bool(self.estimate.points) and not (self.is_shared or self.members or self.kept or self.cuts)

    @property
    def is_shared(self) -> bool:
        """Another vehicle's day reads its track."""
        return bool(self.counted_in or self.also_in)

    @property
    def is_sealed(self) -> bool:
        return self.track_state is TrackState.SEALED

    @property
    def is_covered(self) -> bool:
        """It lies inside a silence that a sealed day was billed for, so it is no neighbour to any day."""
        return self.opening is None and self.closing is not None and not self.closing.other_ms

    def billed_in(self, key: DayKey) -> list[DayKey]:
        return [key.of(vehicle) for vehicle in (self.counted_in or key.vehicle, *self.also_in)]

    def its_part(self, track: str, points: list[Point]) -> list[Point]:
        if not (self.spans and (spans := self.spans.get(track))):
            return points
        return [point for point in points if any(start <= point.time_ms < end for start, end in spans)]

    def outline(
        self, key: DayKey, summary: Summary, rules: EstimateRules, calendar: Calendar, more_m: int = 0
    ) -> Outline | None:
        """As if no device had come or left, but with `more_m`. None if it is no neighbour to any day."""
        if not summary.has_edges or self.is_covered:
            return None
        shares, distance_m = (self.opening, self.closing), self._by_its_points(summary).distance_m + more_m
        return outline(key.date, key.source, summary, shares, distance_m, rules, calendar)

    def summarise(self, rules: EstimateRules) -> Summary:
        summary = self.estimate.summarise(rules)
        if self.kept is None:
            return summary
        return structs.replace(summary, parts=self.kept.own_parts(), flags=self.kept.figure.flags & ~ABOUT_GUESSES)

    def figure(self, summary: Summary) -> Figure:
        measured = self.measured(summary)
        if self.booked is None:
            return measured
        adjusted = measured.adjusted(sum(metres for _, metres in self.booked.adjustments))
        return adjusted.adjusted(sum(metres for _, metres in self.booked.settlements), self.booked.flags)

    def measured(self, summary: Summary) -> Figure:
        own = self._by_its_points(summary)
        return with_handed(own, guessed_mm(own.parts, self.opening), self.handed) if self.handed else own

    def guessed_m(self, guessed_m: int, carried_m: int) -> int:
        """From its row's two parts: what was carried is a guess too, unless the odometer measured it."""
        handed_m = sum(each.parts[3] for each in self.handed)
        own_m = (carried_m - handed_m) * (self.opening is not None and not self.opening.by_odometer)
        return guessed_m + own_m + sum(each.guessed_m for each in self.handed if each.parts[3])

    def _by_its_points(self, summary: Summary) -> Figure:
        if self.kept and self.kept.shares == (self.opening, self.closing):
            return self.kept.figure
        return figure(summary, self.opening, self.closing)


CODEC = blobs.Codec[Day](Day, blobs.Format("a day's state", FORMAT))
