"""A day as it stands: its parts, its flags, and its two edges."""

from typing import NamedTuple

from msgspec import Struct

from mileage.core.rules import EstimateRules
from mileage.distance import doubts, legs
from mileage.distance.gps_state import GpsState
from mileage.distance.odometer_state import OdometerState, Reading
from mileage.distance.parts import Flag, Parts
from mileage.distance.totals import Anchor, GpsTotals


class Edge(Struct, frozen=True, gc=False):
    """The start or the end of a day, as its neighbour needs to know it."""

    anchor: Anchor | None
    """The fix at this end, if the day has any."""
    reading: Reading | None = None
    """The odometer reading nearest to this end that was billed from or to."""
    unit: float | None = None
    """The odometer's unit, if GPS has proved it."""
    beyond: GpsTotals = GpsTotals()
    """What GPS measured between `reading` and this end of the day."""
    other: Reading | None = None
    """The reading that stands in for `reading`, if the neighbouring day agrees with it better."""
    other_mm: int = 0
    """What that changes of this day."""
    in_doubt: bool = False
    """Only the neighbour can say which of the two is right."""


class Summary(Struct, frozen=True, gc=False):
    """A day's own distance, without its shares of the stretches to its neighbours."""

    parts: Parts
    flags: int
    opening: Edge
    closing: Edge

    @property
    def has_odometer(self) -> bool:
        return self.opening.reading is not None

    @property
    def has_edges(self) -> bool:
        """Whether the day has a fix or a reading, so that a neighbour can measure to it."""
        return self.opening.anchor is not None or self.opening.reading is not None


class _Other(NamedTuple):
    """A second reading for an edge. These are the last three fields of `Edge`."""

    reading: Reading | None
    change_mm: int = 0
    in_doubt: bool = False


_NO_OTHER = _Other(None)


def summarise(
    gps: GpsState, odometer: OdometerState | None, points: int, measured: int, unplaced_mm: int, rules: EstimateRules
) -> Summary:
    """Sum up a day of `points` points, of which `measured` had a fix or a reading.

    The odometer's legs measure from its first reading to its last, and GPS measures before and after. It closes the
    odometer's open leg, so give it a copy.
    """
    whole = gps.totals(points)
    flags = 0 if measured >= 2 else Flag.TOO_FEW_POINTS.value
    opening = Edge(gps.first)
    closing = Edge(gps.anchor())
    parts = _by_gps(whole)
    if odometer is not None:
        first = odometer.first
        newest = odometer.last
        last = legs.close(odometer, rules)
        flags |= doubts.about_the_odometer(odometer, rules)
        was_frozen_all_day = last == first and flags & Flag.ODOMETER_STALLED.value
        if not was_frozen_all_day:
            tail = whole - last.gps
            last_unit = odometer.unit if odometer.first_unit else None
            opening = Edge(opening.anchor, first, odometer.first_unit, first.gps, *_other_start(odometer, last))
            closing = Edge(closing.anchor, last, last_unit, tail, *_other_end(odometer, newest))
            parts = _by_gps(first.gps) + odometer.paid + _by_gps(tail)
            flags |= doubts.about_whole_kilometres(odometer, parts)
    flags |= doubts.about_the_positions(gps, unplaced_mm, parts, opening.reading is not None)
    return Summary(parts, flags, opening, closing)


def _by_gps(stretch: GpsTotals) -> Parts:
    return Parts(0, stretch.seen_mm, stretch.guessed_mm)


def _other_start(odometer: OdometerState, last: Reading) -> _Other:
    """The day's first value may have been wild or stale, so the day before may choose between it and the next."""
    first, other = odometer.first, odometer.other_start
    if other is None or other.time_ms > last.time_ms:
        return _NO_OTHER
    if other.time_ms < first.time_ms:
        return _Other(other, _unseen_mm(odometer, other, first), in_doubt=True)
    if odometer.flags & Flag.ODOMETER_JUMPED.value:  # the rise between the two was not billed
        return _Other(other)
    return _Other(other, -min(_unseen_mm(odometer, first, other), odometer.paid.odometer_mm))


def _other_end(odometer: OdometerState, newest: Reading) -> _Other:
    """If GPS saw nothing of the day's last rise, the day after may choose between the readings on its two sides."""
    before = odometer.before_rise
    if before is None:
        return _Other(odometer.old_count) if odometer.old_count else _NO_OTHER
    unseen_mm = _unseen_mm(odometer, before, newest)
    if odometer.doubtful_readings == 1:  # a rise that only one reading shows was not billed
        return _Other(newest, unseen_mm, in_doubt=True)
    return _Other(before, -min(unseen_mm, odometer.paid.odometer_mm), in_doubt=odometer.doubtful_readings > 1)


def _unseen_mm(odometer: OdometerState, start: Reading, end: Reading) -> int:
    """How much more the counter rose than GPS saw."""
    rise_mm = round((end.value_m - start.value_m) * 1000 * odometer.unit)
    return max(0, rise_mm - (end.gps - start.gps).total_mm)
