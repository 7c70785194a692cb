"""A day as it stands: its parts, its flags, and its two edges."""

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
    reading: Reading | None = None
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
    parts: Parts
    flags: int
    opening: Edge
    closing: Edge

    @property
    def has_odometer(self) -> bool:
        return self.opening.reading is not None

    @property
    def has_edges(self) -> bool:
        return self.opening.anchor is not None or self.opening.reading is not None


def summarise(
    gps: GpsState, odometer: OdometerState | None, points: int, measured: int, unplaced_mm: int, rules: EstimateRules
) -> Summary:
    """It closes the odometer's open leg, so give it a copy."""
    whole, flags = gps.totals(points), 0 if measured >= 2 else Flag.TOO_FEW_POINTS.value
    opening, closing, parts = Edge(gps.first), Edge(gps.anchor()), _by_gps(whole)
    if odometer is not None:
        first, newest, last = odometer.first, odometer.last, legs.close(odometer, rules)
        flags |= doubts.about_the_odometer(odometer, rules)
        if last != first or not flags & Flag.ODOMETER_STALLED.value:  # else it was frozen all day
            tail, unit = whole - last.gps, odometer.first_unit and odometer.unit
            opening = Edge(opening.anchor, first, odometer.first_unit, first.gps, *_other_start(odometer, last))
            closing = Edge(closing.anchor, last, unit, tail, *_other_end(odometer, newest))
            parts = _by_gps(first.gps) + odometer.paid + _by_gps(tail)
            flags |= doubts.about_whole_kilometres(odometer, parts)
    flags |= doubts.about_the_positions(gps, unplaced_mm, parts, opening.reading is not None)
    return Summary(parts, flags, opening, closing)


def _by_gps(stretch: GpsTotals) -> Parts:
    return Parts(0, stretch.seen_mm, stretch.guessed_mm)


def _other_start(odometer: OdometerState, last: Reading) -> tuple[Reading | None, int, bool]:
    first, other = odometer.first, odometer.other_start
    if other is None or other.time_ms > last.time_ms:
        return None, 0, False
    if other.time_ms < first.time_ms:
        return other, _unseen_mm(odometer, other, first), True
    was_billed = not odometer.flags & Flag.ODOMETER_JUMPED.value
    return other, -min(_unseen_mm(odometer, first, other), odometer.paid.odometer_mm) * was_billed, False


def _other_end(odometer: OdometerState, newest: Reading) -> tuple[Reading | None, int, bool]:
    if (before := odometer.before_rise) is None:
        return odometer.old_count, 0, False
    if odometer.doubtful_readings == 1:
        return newest, _unseen_mm(odometer, before, newest), True
    return before, -min(_unseen_mm(odometer, before, newest), odometer.paid.odometer_mm), odometer.doubtful_readings > 1


def _unseen_mm(odometer: OdometerState, start: Reading, end: Reading) -> int:
    """How much more the counter rose than GPS saw."""
    return max(0, round((end.value_m - start.value_m) * 1000 * odometer.unit) - (end.gps - start.gps).total_mm)
