"""One source's odometer over a period, set against that source's timeline.

A *mark* is a value of the odometer, with how far the timeline had come by then. Where the two rise by different amounts
from one mark to the next, the flags of that day or night say why. Each day has a mark at its first reading and at its
last, so it takes no track, unless the period begins or ends among a day's reports.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from mileage.billing import reasons
from mileage.billing.odometer_values import NOTABLE_M, OdometerValues, Value, beyond_m, is_among_reports
from mileage.core.messages import Message
from mileage.distance import counters
from mileage.distance.day_pieces import Outline
from mileage.distance.estimate import Estimate
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.pieces import total_m
from mileage.distance.summary import Summary
from mileage.timeline.day_figures import ODOMETER, DayFigure
from mileage.timeline.source_timeline import ODOMETER_DOUBTS, SourceTimeline
from mileage.timeline.vehicle_days import VehicleDays

ROUNDING_M = 50
"""Each of a month's days is rounded to the metre, so this much needs no other reason."""

_REASONS_BY_FLAG = {
    Flag.ODOMETER_JUMPED: reasons.JUMPED,
    Flag.ODOMETER_STALLED: reasons.STALLED,
    Flag.ODOMETER_DISAGREES: reasons.DISAGREED,
    Flag.ODOMETER_RESCALED: reasons.OTHER_UNIT,
}
"""The first that applies is named."""


class _Mark(NamedTuple):
    value_m: int
    driven_m: int
    """What the timeline has from the period's start up to it."""


class _Reports(NamedTuple):
    """Those of a day's reports that lie in the period."""

    day: Outline
    summary: Summary
    first_ms: int
    last_ms: int
    stuck_at_m: int | None
    """The value of an odometer that stood still through them all, and so is not in the summary."""


class _MarkedDay(NamedTuple):
    reports: _Reports
    marks: tuple[_Mark, _Mark] | None
    """At its first reading and at its last, if it has any."""


class SourceCounter:
    """`start` and `end` are None where the odometer is not known. No report outside the rental is used for them."""

    def __init__(
        self,
        vehicle: VehicleDays,
        source: SourceTimeline,
        period_ms: tuple[int, int],
        rental_ms: tuple[int, int],
        line: DayFigure,
    ) -> None:
        """`line` is what the vehicle is billed for in the period."""
        self.source = source
        self._from_ms, self._until_ms = period_ms
        self._counted = source  # an odometer also counts where a person has said that nothing was driven
        if vehicle.standstills:
            self._counted = SourceTimeline(vehicle._replace(standstills=[]), source.source)

        values = OdometerValues(self._counted, rental_ms, has_other_unit=bool(line.flags & Flag.ODOMETER_RESCALED))
        self.start = values.at(self._from_ms)
        self.end = values.at(self._until_ms)
        may_have_readings = self.start or self.end or line.parts[ODOMETER] or line.flags & ODOMETER_DOUBTS
        if may_have_readings and not (self.start and self.end):
            self._take_outermost_readings()

    @cached_property
    def counted_m(self) -> int:
        """What the source's timeline has in the period, before anything is excluded as not driven."""
        return metres_between(self._counted, self._from_ms, self._until_ms)

    def is_due_to_whole_km(self, difference_m: int) -> bool:
        """Whether this much may be because an end lies among the reports of an odometer that shows only whole km."""
        most_m = 0
        for time_ms in (self._from_ms, self._until_ms):
            day, _ = self._counted.around(time_ms)
            if day and is_among_reports(day, time_ms):
                readings = day.summary.opening.reading, day.summary.closing.reading
                if all(each and each.value_m % 1000 == 0 for each in readings):
                    most_m += 1000
        return ROUNDING_M < abs(difference_m) <= most_m

    def differences_m(self) -> Counter[Message]:
        """By reason, what `counted_m` has beyond the rise from `start` to `end`. What has no known one is left out."""
        found = Counter[Message]()
        if self.start is None or self.end is None:
            return found
        found[reasons.BEFORE_FIRST] = self.start.outside_m
        found[reasons.AFTER_LAST] = self.end.outside_m

        last_mark = _Mark(self.start.metres, self.start.outside_m)
        since_mark: Message | None = None  # why the two may have parted since then
        for reports, marks in self._days:
            of_day = self._reason_of_day(reports)
            of_night = self._reason_of_night(reports.day) if reports.first_ms == reports.day.first.time_ms else None
            if marks is None:
                since_mark = of_night or since_mark or of_day or reasons.NOT_REPORTED
                continue
            opening, closing = marks
            factor = reports.day.rules.odometer_factor
            before_day = of_night or since_mark or of_day
            _note(found, _gained_m(last_mark, opening), before_day, factor(reports.first_ms) != 1)
            self._note_day(found, reports, _gained_m(opening, closing), of_day)
            last_mark = closing
            has_unread_end = reports.summary.closing.beyond.total_mm > NOTABLE_MM
            since_mark = reasons.NOT_REPORTED if has_unread_end else of_day

        end = _Mark(self.end.metres, self.counted_m - self.end.outside_m)
        earlier, later = self._counted.around(self._until_ms - 1)
        of_night = self._reason_of_night(later) if later and not is_among_reports(earlier, self._until_ms) else None
        is_calibrated = earlier is not None and earlier.rules.odometer_factor(self._until_ms) != 1
        _note(found, _gained_m(last_mark, end), of_night or since_mark, is_calibrated)
        return found

    def _take_outermost_readings(self) -> None:
        """Let the period's first or last reading stand in for an end that is not known."""
        marks = [mark for day in self._days for mark in day.marks or ()]
        if not marks:
            return
        if self.start is None:
            self.start = Value(marks[0].value_m, outside_m=marks[0].driven_m)
        if self.end is None:
            self.end = Value(marks[-1].value_m, outside_m=self.counted_m - marks[-1].driven_m)

    @cached_property
    def _days(self) -> list[_MarkedDay]:
        """The period's days. One that has not proved the odometer's unit has that of the last which has."""
        every_day = list(self._reports())
        proven_units = (each.summary.opening.unit for each in every_day)
        unit = next(filter(None, proven_units), 1.0)
        days = []
        reached_ms = self._from_ms
        reached_m = 0
        for reports in every_day:
            by_first_m = reached_m + metres_between(self._counted, reached_ms, reports.first_ms)
            reached_m = by_first_m + metres_between(self._counted, reports.first_ms, reports.last_ms)
            reached_ms = reports.last_ms
            opening = reports.summary.opening
            closing = reports.summary.closing
            marks = None
            if opening.reading and closing.reading:
                first_m = round(opening.reading.value_m * (opening.unit or unit))
                unit = closing.unit or unit
                last_m = round(closing.reading.value_m * unit)
                marks = _Mark(first_m, by_first_m + beyond_m(opening)), _Mark(last_m, reached_m - beyond_m(closing))
            elif reports.stuck_at_m is not None:
                stuck_m = round(reports.stuck_at_m * unit)
                marks = _Mark(stuck_m, by_first_m), _Mark(stuck_m, reached_m)
            days.append(_MarkedDay(reports, marks))
        return days

    def _reports(self) -> Iterator[_Reports]:
        day, later = self._counted.around(self._from_ms)
        if day is None or day.last.time_ms < self._from_ms:
            day = later
        while day and day.first.time_ms < self._until_ms:
            if reports := self._within_period(day):
                yield reports
            _, day = self._counted.around(day.first.time_ms)

    def _within_period(self, day: Outline) -> _Reports | None:
        """A day that the period cuts is replayed for its part. If it is sealed, that cannot be done, and gives None."""
        if self._from_ms <= day.first.time_ms and day.last.time_ms <= self._until_ms:
            stuck_at_m = None
            if _is_stuck(day.summary):
                (state,) = self._counted.days.between(day.date, day.date).values()
                stuck_at_m = _last_value_m(state.estimate)
            return _Reports(day, day.summary, day.first.time_ms, day.last.time_ms, stuck_at_m)

        points = [each for each in self._counted.days.points(day) if self._from_ms <= each.time_ms <= self._until_ms]
        if not points:
            return None
        estimate = Estimate()
        estimate.add(points, day.rules)
        summary = estimate.summarise(day.rules)
        stuck_at_m = _last_value_m(estimate) if _is_stuck(summary) else None
        first_ms = max(points[0].time_ms, day.first.time_ms)
        return _Reports(day, summary, first_ms, max(first_ms, points[-1].time_ms), stuck_at_m)

    def _note_day(self, found: Counter[Message], reports: _Reports, gained_m: int, reason: Message | None) -> None:
        """Note what the timeline gained on the odometer from a day's first reading to its last."""
        parts = reports.summary.parts
        factor = reports.day.rules.odometer_factor(reports.last_ms)
        if reason and factor != 1:
            calibrated_m = round(parts.odometer_mm * (1 - 1 / factor) / 1000)
            found[reasons.CALIBRATED] += calibrated_m
            gained_m -= calibrated_m
        has_stalled_too = reason is reasons.JUMPED and reports.summary.flags & Flag.ODOMETER_STALLED
        if has_stalled_too and 0 < gained_m <= (parts.gps_mm + parts.guessed_mm) // 1000 + NOTABLE_M:
            reason = reasons.STALLED  # its wild values were passed over
        was_calibrated = reports.day.rules.odometer_factor(reports.first_ms) != 1
        _note(found, gained_m, reason, was_calibrated or factor != 1)

    def _reason_of_day(self, reports: _Reports) -> Message | None:
        summary = reports.day.summary
        if counters.are_different(summary.opening.device, summary.closing.device):
            return reasons.OTHER_DEVICE
        if self._has_handover(reports.first_ms, reports.last_ms):
            return reasons.OTHER_DEVICE
        if _reason_by(reports.summary.flags) is None:
            return None
        # The whole day decided what is billed. Its part in the period only shows which of its faults lie there.
        return _reason_by(summary.flags & reports.summary.flags) or _reason_by(summary.flags)

    def _reason_of_night(self, day: Outline) -> Message | None:
        """Of the time from the day before up to this one's first reading."""
        before, _ = self._counted.around(day.first.time_ms - 1)
        if before is None:
            return None
        if counters.are_different(before.summary.closing.device, day.summary.opening.device):
            return reasons.OTHER_DEVICE
        if self._has_handover(before.last.time_ms, day.first.time_ms):
            return reasons.OTHER_DEVICE
        return _reason_by(day.first.share.flags)

    def _has_handover(self, from_ms: int, until_ms: int) -> bool:
        return any(from_ms < side.at_ms <= until_ms for side in self.source.sides)


def metres_between(source: SourceTimeline, from_ms: int, until_ms: int) -> int:
    """What the source's timeline has in a period. Only a day that an end cuts is read in steps."""
    whole_from_ms = from_ms
    first_day, _ = source.around(from_ms)
    if first_day and is_among_reports(first_day, from_ms):
        whole_from_ms = min(until_ms, first_day.last.time_ms)
    whole_until_ms = until_ms
    last_day, _ = source.around(until_ms)
    if last_day and is_among_reports(last_day, until_ms):
        whole_until_ms = max(whole_from_ms, last_day.first.time_ms)

    before_m = total_m(source.pieces(from_ms, whole_from_ms), from_ms, whole_from_ms)
    whole_m = total_m(source.outlined(whole_from_ms, whole_until_ms), whole_from_ms, whole_until_ms)
    after_m = total_m(source.pieces(whole_until_ms, until_ms), whole_until_ms, until_ms)
    return before_m + whole_m + after_m


def _note(found: Counter[Message], gained_m: int, reason: Message | None, is_calibrated: bool) -> None:
    if reason and abs(gained_m) > ROUNDING_M:
        found[reason] += gained_m
    elif is_calibrated:
        found[reasons.CALIBRATED] += gained_m


def _gained_m(earlier: _Mark, later: _Mark) -> int:
    """How much more the timeline has between two marks than the odometer rose."""
    driven_m = later.driven_m - earlier.driven_m
    rise_m = later.value_m - earlier.value_m
    return driven_m - rise_m


def _reason_by(flags: int) -> Message | None:
    return next((reason for flag, reason in _REASONS_BY_FLAG.items() if flags & flag.value), None)


def _is_stuck(summary: Summary) -> bool:
    return not summary.has_odometer and bool(summary.flags & Flag.ODOMETER_STALLED)


def _last_value_m(estimate: Estimate) -> int | None:
    return estimate.odometer.last.value_m if estimate.odometer else None
