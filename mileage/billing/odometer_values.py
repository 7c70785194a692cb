"""What a source's odometer showed at an instant, from the days on either side of it."""

from typing import NamedTuple

from mileage.distance import timing
from mileage.distance.day_pieces import Outline
from mileage.distance.parts import NOTABLE_MM
from mileage.distance.summary import Edge
from mileage.timeline.source_timeline import SourceTimeline

NOTABLE_M = NOTABLE_MM // 1000


class Value(NamedTuple):
    """What the odometer showed at one end of the period."""

    metres: int
    is_estimated: bool = False
    outside_m: int = 0
    """If it is only the period's first or last reading, what was driven between that and this end."""


class OdometerValues:
    def __init__(self, counted: SourceTimeline, rental_ms: tuple[int, int], has_other_unit: bool) -> None:
        """`counted` must have no standstills. No report outside the rental is used."""
        self._counted = counted
        self._rental_ms = rental_ms
        self._has_other_unit = has_other_unit

    def at(self, time_ms: int) -> Value | None:
        """The value at the very instant, if the days around it tell that.

        In a silence that the odometer measured, it is estimated from the share that lies before the instant.
        """
        if self._is_far_from_a_reading(time_ms) or self._lacks_its_unit(time_ms):
            return None
        metres = self._counted.odometer_m(time_ms, self._rental_ms)
        if metres is not None:
            return Value(metres, is_estimated=self._lies_between_other_values(time_ms, metres))
        piece = next(self._counted.pieces(time_ms - 1, time_ms))
        if not piece.by_odometer or piece.guessed_m:
            return None
        earlier, later = self._counted.around(time_ms - 1)
        if is_among_reports(earlier, time_ms):
            metres = self._from_ends_of_piece(time_ms, piece.start_ms, piece.end_ms)
        else:
            metres = self._from_neighbours(time_ms, earlier, later)
        if metres is None:
            return None
        is_estimated = piece.silent and any(each.metres > NOTABLE_M for each in timing.split_at(piece, time_ms))
        return Value(metres, is_estimated)

    def _lies_between_other_values(self, time_ms: int, metres: int) -> bool:
        """Whether the last report before the instant had a lower value, as when its tracker died in mid-drive."""
        earlier, _ = self._counted.around(time_ms - 1)
        if earlier is None or time_ms <= earlier.last.time_ms or earlier.last.time_ms < self._rental_ms[0]:
            return False
        closing = earlier.summary.closing
        return bool(closing.reading and metres - closing.reading.value_m * (closing.unit or 1) > NOTABLE_M)

    def _is_far_from_a_reading(self, time_ms: int) -> bool:
        """Whether only GPS measured the way between the instant and the last reading of a day, or the first."""
        earlier, later = self._counted.around(time_ms - 1)
        if earlier and not earlier.last.share.by_odometer:
            closing = earlier.summary.closing
            if closing.reading and closing.reading.time_ms < time_ms and closing.beyond.total_mm > NOTABLE_MM:
                return True
        day = earlier if is_among_reports(earlier, time_ms) else later
        if day is None or day.first.share.by_odometer:
            return False
        opening = day.summary.opening
        return bool(opening.reading and time_ms < opening.reading.time_ms and opening.beyond.total_mm > NOTABLE_MM)

    def _lacks_its_unit(self, time_ms: int) -> bool:
        """Whether the odometer counts in miles, say, and a day beside the instant was too short to prove that."""
        if not self._has_other_unit:
            return False
        around = [day.summary.opening for day in self._counted.around(time_ms - 1) if day]
        return any(edge.reading and edge.unit is None for edge in around)

    def _from_ends_of_piece(self, time_ms: int, start_ms: int, end_ms: int) -> int | None:
        rental_from_ms, rental_until_ms = self._rental_ms
        if rental_from_ms <= start_ms and (metres := self._counted.odometer_m(start_ms, self._rental_ms)) is not None:
            return metres + self._counted.counted_m(start_ms, time_ms)
        if end_ms <= rental_until_ms and (metres := self._counted.odometer_m(end_ms, self._rental_ms)) is not None:
            return metres - self._counted.counted_m(time_ms, end_ms)
        return None

    def _from_neighbours(self, time_ms: int, earlier: Outline | None, later: Outline | None) -> int | None:
        """The odometer measured the way between the two days, so their readings are sound whatever else they have."""
        rental_from_ms, rental_until_ms = self._rental_ms
        if earlier and rental_from_ms <= earlier.last.time_ms:
            closing = earlier.summary.closing
            if closing.reading:
                at_report_m = round(closing.reading.value_m * (closing.unit or 1)) + beyond_m(closing)
                return at_report_m + self._counted.counted_m(earlier.last.time_ms, time_ms)
        if later and later.first.time_ms <= rental_until_ms:
            opening = later.summary.opening
            if opening.reading:
                at_report_m = round(opening.reading.value_m * (opening.unit or 1)) - beyond_m(opening)
                return at_report_m - self._counted.counted_m(time_ms, later.first.time_ms)
        return None


def is_among_reports(day: Outline | None, time_ms: int) -> bool:
    return day is not None and day.first.time_ms < time_ms < day.last.time_ms


def beyond_m(edge: Edge) -> int:
    return edge.beyond.total_mm // 1000
