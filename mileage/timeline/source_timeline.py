"""One vehicle's timeline in one source.

Its pieces are those that its days measured, in which three things are then put, in this order: the vehicle's sides of
handovers, the periods in which nothing was driven, and the dashboard readings that pin a silence.
"""

from collections.abc import Iterator, Mapping
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol

from msgspec import structs

from mileage.core.point import Point
from mileage.corrections.correction_table import Correction
from mileage.days.day import BookedAmount, Day, DayKey
from mileage.distance import day_pieces, shifts, standstills
from mileage.distance.dashboard import Amount
from mileage.distance.day_pieces import Outline
from mileage.distance.estimate import Estimate
from mileage.distance.handover import carved
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.piece_sequence import Page, Pieces, PieceSequence
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, Position, total_m
from mileage.distance.reading_places import Place
from mileage.distance.shifts import Shift
from mileage.distance.summary import Summary
from mileage.timeline.adjusted import Adjusted, at_least
from mileage.timeline.stored_days import FIRST_PAGE_DAYS
from mileage.timeline.vehicle_days import VehicleDays

ODOMETER_DOUBTS = (Flag.ODOMETER_JUMPED | Flag.ODOMETER_STALLED | Flag.ODOMETER_DISAGREES).value


class Fix(NamedTuple):
    time_ms: int
    position: Position


class _Reported(NamedTuple):
    """Some or all of a day's reports: their summary, and the times of the first and the last."""

    summary: Summary
    first_ms: int
    last_ms: int


class SourceDays(Protocol):
    """Where a timeline gets one vehicle's days of one source: from the database, or from a transaction."""

    def page_at(self, time_ms: int) -> Page:
        """A page whose period holds the instant."""

    def inside(self, day: Outline) -> list[Piece]:
        """The pieces from a day's first report to its last. They must not be changed."""

    def points(self, day: Outline) -> list[Point]:
        """The points that count toward a day, in time order. A sealed day has none."""

    def between(self, first: date, last: date) -> dict[DayKey, Day]:
        """Every day on these dates, whether or not it has points."""


class SourceTimeline:
    def __init__(
        self,
        vehicle: VehicleDays,
        source: str,
        days: SourceDays | None = None,
        places: Mapping[int, Place] | None = None,
    ) -> None:
        """By default the days are the stored ones. `places`, by each reading's line, replace those that they hold."""
        self.source = source
        self.sides = vehicle.sides[source]
        """The vehicle's sides of the handovers at which a device came or left."""
        self.days = days or vehicle.days(source)
        self._vehicle = vehicle
        self._calendar = vehicle.store.calendar
        self._places = places
        of_source = (each for each in vehicle.standstills if each.source in ("", source))
        self._standstills = standstills.joined((each.from_ms, each.until_ms) for each in of_source)
        # With nothing to put in, nothing refers back to this, and its days are freed without the garbage collector.
        refined = self._refined if self.sides or self._standstills or vehicle.readings else None
        self._sequence = PieceSequence(self.days.page_at, self.days.inside, refined)
        self.pieces = self._sequence.pieces
        """Gives, whole and in order, the pieces that overlap a period."""

    @cached_property
    def outlined(self) -> Pieces:
        """As `pieces`, for sums over long times. A day in which no correction or handover falls is one piece."""
        read_on = {self._calendar.date_of(reading.from_ms) for reading in self._vehicle.readings}

        def inside(day: Outline) -> list[Piece]:
            has_side = any(day.first.time_ms <= side.probe_ms <= day.last.time_ms for side in self.sides)
            if has_side or day.date in read_on or self._has_standstill(day):
                return self.days.inside(day)
            return [day_pieces.as_one_piece(day)]

        return PieceSequence(self.days.page_at, inside, self._refined).pieces

    def with_places(self, places: Mapping[int, Place]) -> "SourceTimeline":
        """The same timeline, pinned by only these readings."""
        return SourceTimeline(self._vehicle, self.source, self.days, places)

    def place_of(self, reading: Correction) -> Place:
        """Where a dashboard reading lies. Unless the timeline has had to place it, that is at its own time."""
        at_its_time = Place(reading.entry, reading.from_ms)
        if self._places is not None:
            return self._places.get(reading.entry, at_its_time)
        when = self._calendar.date_of(reading.from_ms)
        for day in self.days.between(when, when).values():
            places = day.booked.places if day.booked else ()
            for place in places:
                if place.entry == reading.entry:
                    return place
        return at_its_time

    def shifts(self, days: list[Outline | None]) -> Iterator[tuple[date, Shift]]:
        """What makes the days' figures follow the timeline, from the first report of these days to their last.

        They follow each other, and None stands for an end of time.
        """
        runs = [day_pieces.between(earlier, later) for earlier, later in pairwise(days)]
        runs += [self.days.inside(day) for day in days if day and self._has_standstill(day)]
        for run in runs:
            yield from shifts.placed(
                self._carved(run), self._refined(run), self._calendar, self._vehicle.store.top_kmh
            ).items()

    def around(self, time_ms: int) -> tuple[Outline | None, Outline | None]:
        """The last day whose first report had come by an instant, and the next day. Either is None if there is none."""
        return self._sequence.around(time_ms)

    def reach(self, from_ms: int, until_ms: int) -> tuple[date, date]:
        """The dates outside which no change of this source's days can move its pieces in the period."""
        earlier, _ = self._sequence.around(from_ms - 1)
        _, later = self._sequence.around(until_ms - 1)
        first = earlier.date if earlier else date.min
        last = later.date if later else date.max
        return first, last

    def reports_around(self, time_ms: int) -> tuple[int | None, int | None]:
        """When the last day that has begun by the instant has its last report, and when the next has its first.

        So the first of the two lies after the instant, if the instant is among a day's reports.
        """
        earlier, later = self._sequence.around(time_ms)
        last_report_ms = earlier.last.time_ms if earlier else None
        next_report_ms = later.first.time_ms if later else None
        return last_report_ms, next_report_ms

    def last_fix(self) -> Fix | None:
        """The newest position, if one of the newest days has any."""
        before_ms = END_MS
        for _ in range(FIRST_PAGE_DAYS):
            day, _later = self._sequence.around(before_ms - 1)
            if day is None:
                break
            anchor = day.summary.closing.anchor
            if day.last.position and anchor:
                return Fix(anchor.fix.time_ms, day.last.position)
            before_ms = day.first.time_ms
        return None

    def odometer_m(self, time_ms: int, rental: tuple[int, int] = (BEGINNING_MS, END_MS)) -> int | None:
        """The terminal's odometer at the instant, from the nearest day's end that has a reading and no doubt about it.

        It is not known inside a silence in which the vehicle was driven. Only the reports in `rental` are used.
        """
        piece = next(self.pieces(time_ms - 1, time_ms))
        is_inside_silence = piece.silent and time_ms < piece.end_ms
        if is_inside_silence and piece.metres * 1000 > NOTABLE_MM:
            return None

        earlier, later = self._sequence.around(time_ms - 1)
        if earlier and time_ms < earlier.last.time_ms:  # the instant lies among that day's reports
            return self._odometer_by_day(earlier, time_ms, rental, from_closing=False)
        odometer_m = None
        begins_other_counter = False
        if earlier and later and later.first.time_ms == time_ms:
            begins_other_counter = earlier.summary.closing.device != later.summary.opening.device
        if not begins_other_counter:
            odometer_m = self._odometer_by_day(earlier, time_ms, rental, from_closing=True)
        if odometer_m is None:
            odometer_m = self._odometer_by_day(later, time_ms, rental, from_closing=False)
        return odometer_m

    def counted_m(self, from_ms: int, until_ms: int) -> int:
        """How far an odometer rose in the period. It also counts where a person has said that nothing was driven."""
        counted = self._with_no_standstills if self._standstills else self
        return total_m(counted.pieces(from_ms, until_ms), from_ms, until_ms)

    @cached_property
    def _with_no_standstills(self) -> "SourceTimeline":
        return SourceTimeline(self._vehicle._replace(standstills=[]), self.source, self.days, self._places)

    def adjusted(self, first: date, last: date) -> list[Adjusted]:
        """What readings have settled and people have adjusted on these days. It adds up to their rows."""
        vehicle = self._vehicle
        if not (vehicle.adjustments or any(reading.settles for reading in vehicle.readings)):
            return []
        found = list[Adjusted]()
        for key, day in sorted(self.days.between(first, last).items()):
            if not (day.booked and day.booked.amounts):
                continue
            rules = vehicle.store.rule_sets.get(vehicle.connection, day.rules_id)
            least_m = -max(0, day.measured(day.summarise(rules)).distance_m)
            by_hand = at_least([self._as_adjusted(key.date, each, False) for each in day.booked.adjustments], least_m)
            least_m -= sum(each.metres for each in by_hand)
            found += by_hand
            found += at_least([self._as_adjusted(key.date, each, True) for each in day.booked.settlements], least_m)
        return found

    def _as_adjusted(self, day: date, booked: BookedAmount, is_settled: bool) -> Adjusted:
        amount = Amount(booked.from_ms, booked.until_ms, booked.metres)
        return Adjusted(day, amount, self.source, booked.entry, is_settled)

    def _odometer_by_day(
        self, day: Outline | None, time_ms: int, rental: tuple[int, int], from_closing: bool
    ) -> int | None:
        """The odometer at the day's last report, or else its first, moved to the instant along the timeline."""
        reported = self._reports_within(day, *rental) if day else None
        if reported is None or reported.summary.flags & ODOMETER_DOUBTS:
            return None
        if from_closing:
            edge = reported.summary.closing
            report_ms = reported.last_ms
            reading_to_report_mm = edge.beyond.total_mm
        else:
            edge = reported.summary.opening
            report_ms = reported.first_ms
            reading_to_report_mm = -edge.beyond.total_mm
        if not edge.reading:
            return None
        at_report_m = round(edge.reading.value_m * (edge.unit or 1)) + reading_to_report_mm // 1000
        if report_ms < time_ms:
            return at_report_m + self.counted_m(report_ms, time_ms)
        return at_report_m - self.counted_m(time_ms, report_ms)

    def _reports_within(self, day: Outline, from_ms: int, until_ms: int) -> _Reported | None:
        """The day's reports in the period. A sealed day's can no longer be told apart, so it gives them all."""
        if day.last.time_ms < from_ms or until_ms < day.first.time_ms:
            return None
        whole_day = _Reported(day.summary, day.first.time_ms, day.last.time_ms)
        if from_ms <= day.first.time_ms and day.last.time_ms <= until_ms:
            return whole_day
        points = self.days.points(day)
        if not points:
            return whole_day
        within = [point for point in points if from_ms <= point.time_ms <= until_ms]
        if not within:
            return None
        estimate = Estimate()
        estimate.add(within, day.rules)
        return _Reported(estimate.summarise(day.rules), within[0].time_ms, within[-1].time_ms)

    def _has_standstill(self, day: Outline) -> bool:
        return any(
            from_ms < day.last.time_ms and day.first.time_ms < until_ms for from_ms, until_ms in self._standstills
        )

    def _refined(self, run: list[Piece]) -> list[Piece]:
        run = self._carved(run)
        if self._standstills:
            run = standstills.without(run, self._standstills, self._vehicle.store.top_kmh)
        if self._vehicle.readings:
            run = [self._pinned(piece) if piece.silent and piece.metres > 0 else piece for piece in run]
        return run

    def _carved(self, run: list[Piece]) -> list[Piece]:
        if not self.sides:
            return run
        return [part for piece in run for part in carved(piece, self.sides, self._calendar)]

    def _pinned(self, silence: Piece) -> Piece:
        """The silence with the pins of the readings in it, if it has any. They replace any others."""
        pins: list[tuple[int, int]] = []
        driven_m = 0
        near = (each for each in self._vehicle.readings if silence.overlaps(each.from_ms, each.until_ms))
        for place in sorted(map(self.place_of, near), key=lambda place: place.time_ms):
            reached_ms = pins[-1][0] if pins else silence.start_ms
            if place.pinned_m is not None and reached_ms < place.time_ms < silence.end_ms:
                driven_m = max(driven_m, min(place.pinned_m, silence.metres))
                pins.append((place.time_ms, driven_m))
        return structs.replace(silence, pins=tuple(pins)) if pins else silence
