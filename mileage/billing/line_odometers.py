"""The odometer values that a statement shows at the two ends of a line, and why its km differ from their rise.

Both come from one counter: the dashboard, or a source that the line was billed on. A customer will subtract them, so
the rise and the differences add up to the line's km, to the metre.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mileage.billing import reasons
from mileage.billing.assignments import Assignment
from mileage.billing.counter_marks import ROUNDING_M, SourceCounter, metres_between
from mileage.core.messages import Message
from mileage.distance import timing
from mileage.timeline import day_figures
from mileage.timeline.day_figures import ADJUSTED, DayFigure
from mileage.timeline.source_timeline import ODOMETER_DOUBTS, SourceTimeline
from mileage.timeline.timeline import Timeline

FIT_M, FIT_SHARE = 2000, 0.05
"""A rise fits within the larger of these. A counter may show whole km, and a sound one is within 4% of GPS."""


class DifferingMetres(NamedTuple):
    reason: str
    """The id of one of the `reasons`."""
    metres: int


class Odometers(NamedTuple):
    """What one counter showed at the two ends of a period, where that is known.

    It is stored, so fields are only ever added at the end.
    """

    start_m: int | None = None
    end_m: int | None = None
    start_is_estimated: bool = False
    end_is_estimated: bool = False
    differences: tuple[DifferingMetres, ...] = ()
    """Those that have a known cause. `all_differences` adds what is left."""

    @property
    def rise_m(self) -> int | None:
        if self.start_m is None or self.end_m is None:
            return None
        return self.end_m - self.start_m

    def all_differences(self, billed_m: int) -> list[DifferingMetres]:
        """Give what leads from the rise to the billed metres. With an end missing, there is nothing to lead from."""
        if self.rise_m is None:
            return []
        left_m = billed_m - self.rise_m - sum(each.metres for each in self.differences)
        if not left_m:
            return list(self.differences)
        reason = reasons.ROUNDING if abs(left_m) <= ROUNDING_M else reasons.REMAINDER
        return [*self.differences, DifferingMetres(reason.id, left_m)]


UNKNOWN_ODOMETERS = Odometers()


def line_odometers(timeline: Timeline, period: Assignment, whole: Assignment, cut: list[DayFigure]) -> Odometers:
    """Give the first counter whose two ends fit the period's `cut`, or else the one that comes nearest.

    The dashboard comes first, and then the sources by their metres. `whole` is the assignment that the period is part
    of. A single end is given only if no counter has two.
    """
    line = _Line(timeline, period, day_figures.summed(cut))
    dashboard = _of_dashboard(timeline, period)
    of_dashboard = [each for each in [dashboard, *_of_dated_readings(timeline, period)] if each.rise_m is not None]
    for ends in of_dashboard:
        if line.fits(ends):
            return line.against_dashboard(ends)

    of_sources = list[tuple[Odometers, SourceCounter]]()
    for source in _billed_sources(timeline, period, line.total):
        counter = SourceCounter(timeline.vehicle, source, period.instants_ms, whole.instants_ms, line.total)
        ends = _ends_of(counter)
        if line.fits(ends):
            return line.against_source(ends, counter)
        of_sources.append((ends, counter))

    with_both_ends = [line.against_source(ends, counter) for ends, counter in of_sources if ends.rise_m is not None]
    with_both_ends += map(line.against_dashboard, of_dashboard)
    if with_both_ends:
        return min(with_both_ends, key=line.distance_from_rise_m)
    if dashboard == UNKNOWN_ODOMETERS and len(of_sources) == 1:
        ((ends, _),) = of_sources
        return ends
    return dashboard


def shared_by_time_m(timeline: Timeline, period: Assignment) -> int:
    """The period's shares of the silences that its ends split, as far as an odometer measured those silences."""
    silences = []
    for time_ms in period.instants_ms:
        for piece in timing.split_at(next(timeline.pieces(time_ms - 1, time_ms)), time_ms):
            if piece.silent and piece.by_odometer and piece not in silences:
                silences.append(piece)
    shares = [piece.clipped(*period.instants_ms) for piece in silences]
    return sum(share.metres - share.guessed_m for share in shares)


class _Line:
    """What a line bills, to be set against a counter."""

    def __init__(self, timeline: Timeline, period: Assignment, total: DayFigure) -> None:
        self.total = total
        self._timeline = timeline
        self._period = period
        self._by_hand_m = 0
        if timeline.vehicle.adjustments:
            self._by_hand_m = sum(each.metres for each in timeline.adjusted(*period.instants_ms) if not each.is_settled)

    def fits(self, ends: Odometers) -> bool:
        """A counter need not have what people have adjusted."""
        rise_m = ends.rise_m
        if rise_m is None or rise_m < 0:
            return False
        due_m = self.total.metres, self.total.metres - self._by_hand_m
        return any(abs(rise_m - metres) <= max(FIT_M, metres * FIT_SHARE) for metres in due_m)

    def distance_from_rise_m(self, ends: Odometers) -> int:
        return abs(self.total.metres - (ends.rise_m or 0))

    def against_dashboard(self, ends: Odometers) -> Odometers:
        """A correction is a difference only if it leads away from the dashboard. One may be made to match that."""
        left_m = self.total.metres - (ends.rise_m or 0)
        found = Counter[Message]()
        for reason, metres in ((reasons.BY_HAND, self._by_hand_m), (reasons.EXCLUDED, self._excluded_m())):
            if abs(left_m - metres) < abs(left_m):
                found[reason] = metres
                left_m -= metres
        if abs(left_m) > ROUNDING_M:
            found[reasons.TRACKER] = left_m
        return _with_differences(ends, found)

    def against_source(self, ends: Odometers, counter: SourceCounter) -> Odometers:
        """Go from the line to the source's own timeline, and from that to its counter. Most lines need no day read."""
        adjusted_m = self.total.parts[ADJUSTED]
        measured_m = self.total.metres - adjusted_m
        found = Counter({reasons.BY_HAND: self._by_hand_m, reasons.SETTLED: adjusted_m - self._by_hand_m})
        left_m = measured_m - (ends.rise_m or 0)
        is_plain = counter.is_due_to_whole_km(left_m) and not self.total.flags & ODOMETER_DOUBTS
        if abs(left_m) > ROUNDING_M and not is_plain:
            of_source = self._of_source(measured_m, counter)
            found.update(of_source)
            left_m -= of_source.total()
        if counter.is_due_to_whole_km(left_m):
            found[reasons.WHOLE_KM] = left_m
        return _with_differences(ends, found)

    def _of_source(self, measured_m: int, counter: SourceCounter) -> Counter[Message]:
        own_m = measured_m
        if len(self._timeline.sources) > 1:
            own_m = metres_between(counter.source, *self._period.instants_ms)
        found = counter.differences_m()
        found[reasons.OTHER_SOURCE] = measured_m - own_m
        found[reasons.EXCLUDED] = own_m - counter.counted_m
        return found

    def _excluded_m(self) -> int:
        """What exclusions take from the line, and so negative."""
        vehicle = self._timeline.vehicle
        if not any(self._period.overlaps(each.from_ms, each.until_ms) for each in vehicle.standstills):
            return 0
        with_all = Timeline(vehicle._replace(standstills=[]))
        all_m = sum(part.metres for part in with_all.parts(*self._period.instants_ms))
        return self.total.metres - self.total.parts[ADJUSTED] - all_m


def _with_differences(ends: Odometers, metres: Counter[Message]) -> Odometers:
    differences = [DifferingMetres(reason.id, metres[reason]) for reason in reasons.ALL if metres[reason]]
    return ends._replace(differences=tuple(differences))


def _ends_of(counter: SourceCounter) -> Odometers:
    start = counter.start
    end = counter.end
    return Odometers(
        start_m=start.metres if start else None,
        end_m=end.metres if end else None,
        start_is_estimated=bool(start and start.is_estimated),
        end_is_estimated=bool(end and end.is_estimated),
    )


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
