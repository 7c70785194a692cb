"""The odometer values that a statement shows at the two ends of a line."""

from typing import NamedTuple

from mileage.billing.assignments import Assignment
from mileage.timeline.timeline import Timeline


class Odometers(NamedTuple):
    """What one counter showed at the two ends of a period, where that is known."""

    start_m: int | None = None
    end_m: int | None = None

    @property
    def known_ends(self) -> int:
        return sum(value_m is not None for value_m in self)


UNKNOWN_ODOMETERS = Odometers()


def line_odometers(timeline: Timeline, period: Assignment, whole: Assignment) -> Odometers:
    """Give both values from one counter: the one that knows the most ends of the period.

    Among equals, the dashboard comes first, and then the sources in their order.
    """
    readings_m = {reading.from_ms: reading.value_m for reading in timeline.vehicle.readings}
    counters = [Odometers(readings_m.get(period.from_ms), readings_m.get(period.until_ms))]
    if _is_within_reports(timeline, period):
        for source in timeline.sources.values():
            start_m = source.odometer_m(period.from_ms, whole.instants_ms)
            end_m = source.odometer_m(period.until_ms, whole.instants_ms)
            counters.append(Odometers(start_m, end_m))
    return max(counters, key=lambda counter: counter.known_ends)


def _is_within_reports(timeline: Timeline, period: Assignment) -> bool:
    """Whether any of the period lies between the vehicle's first report and its last."""
    for source in timeline.sources.values():  # the days are asked first, since that needs no track
        _, next_report_ms = source.reports_around(period.from_ms)
        if next_report_ms and next_report_ms < period.until_ms:
            return True
    return any(piece.day for piece in timeline.pieces(period.from_ms, period.until_ms))
