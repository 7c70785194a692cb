"""The odometer values that a statement shows at the two ends of a line.

Both come from one counter: the dashboard, or a source that the line was billed on. A customer will subtract them, so
they are shown only if that gives about the line's km.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mileage.billing.assignments import Assignment
from mileage.timeline import day_figures
from mileage.timeline.day_figures import ADJUSTED, DayFigure
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.timeline import Timeline

FIT_M, FIT_SHARE = 2000, 0.05
"""A rise fits within the larger of these. A counter may show whole km, and a sound one is within 4% of GPS."""


class Odometers(NamedTuple):
    """What one counter showed at the two ends of a period, where that is known."""

    start_m: int | None = None
    end_m: int | None = None

    @property
    def rise_m(self) -> int | None:
        if self.start_m is None or self.end_m is None:
            return None
        return self.end_m - self.start_m


UNKNOWN_ODOMETERS = Odometers()


def line_odometers(timeline: Timeline, period: Assignment, whole: Assignment, cut: list[DayFigure]) -> Odometers:
    """Give the first counter whose two ends fit the period's `cut`. `whole` is the assignment that it is part of.

    The dashboard comes first, and then the sources by their metres. A single end is given only if no counter has two,
    as when the other lies in a silence. It is then the dashboard's, or that of the line's only source.
    """
    total = day_figures.summed(cut)
    dashboard = _of_dashboard(timeline, period)
    of_sources = [
        Odometers(*(source.odometer_m(time_ms, whole.instants_ms) for time_ms in period.instants_ms))
        for source in _billed_sources(timeline, period, total)
    ]
    due_m = total.metres, total.metres - _by_hand_m(timeline, period, total)
    for counter in [dashboard, *_of_dated_readings(timeline, period), *of_sources]:
        if any(_fits(counter, metres) for metres in due_m):
            return counter

    if any(counter.rise_m is not None for counter in [dashboard, *of_sources]):
        return UNKNOWN_ODOMETERS
    if dashboard == UNKNOWN_ODOMETERS and len(of_sources) == 1:
        return of_sources[0]
    return dashboard


def _fits(counter: Odometers, metres: int) -> bool:
    rise_m = counter.rise_m
    return rise_m is not None and rise_m >= 0 and abs(rise_m - metres) <= max(FIT_M, metres * FIT_SHARE)


def _by_hand_m(timeline: Timeline, period: Assignment, total: DayFigure) -> int:
    """What people have adjusted. The line shows that apart, and a counter need not have it."""
    if not total.parts[ADJUSTED]:
        return 0
    return sum(each.metres for each in timeline.adjusted(*period.instants_ms) if not each.is_settled)


def _of_dashboard(timeline: Timeline, period: Assignment) -> Odometers:
    """The readings that were taken at the period's very ends."""
    timed = (reading for reading in timeline.vehicle.readings if reading.from_ms == reading.until_ms)
    values_m = {reading.from_ms: reading.value_m for reading in timed}
    return Odometers(values_m.get(period.from_ms), values_m.get(period.until_ms))


def _of_dated_readings(timeline: Timeline, period: Assignment) -> Iterator[Odometers]:
    """Each pair of readings that may be from the period's ends. One with only a date may be from either midnight."""
    readings = timeline.vehicle.readings
    at_start = [each for each in readings if period.from_ms in (each.from_ms, each.until_ms)]
    at_end = [each for each in readings if period.until_ms in (each.from_ms, each.until_ms)]
    for start in reversed(at_start):
        for end in at_end:
            if start != end:
                yield Odometers(start.value_m, end.value_m)


def _billed_sources(timeline: Timeline, period: Assignment, total: DayFigure) -> list[SourceTimeline]:
    """The sources that gave the line metres, the most first. If none did, those that show that the vehicle stood."""
    around = [source for source in timeline.sources.values() if _is_within_reports(source, period)]
    billed = [source for source in around if total.sources.get(source.source)]
    return sorted(billed, key=lambda source: -total.sources[source.source]) or around


def _is_within_reports(source: SourceTimeline, period: Assignment) -> bool:
    """Whether any of the period lies between the source's first report and its last."""
    _, next_report_ms = source.reports_around(period.from_ms)  # the days are asked first, since that needs no track
    if next_report_ms and next_report_ms < period.until_ms:
        return True
    return any(piece.day for piece in source.pieces(period.from_ms, period.until_ms))
