"""One vehicle's timeline in one source, read from its stored days as far as it is asked for.

The days are read a *page* at a time: a few that follow each other. A day's track is read only when a piece inside that
day is wanted.
"""

from collections import deque
from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from mileage.core import abandonment
from mileage.core.point import Point, in_time_order
from mileage.corrections import correction_table
from mileage.days import day_table
from mileage.days.day import Day, DayKey
from mileage.distance import dashboard
from mileage.distance.day_pieces import Outline
from mileage.distance.estimate import Estimate
from mileage.distance.handover import carved
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.piece_sequence import Page, PieceSequence
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, Position, total_m
from mileage.distance.summary import Summary
from mileage.timeline import reading_checks
from mileage.timeline.vehicle_days import Adjusted, VehicleDays

FIRST_PAGE_DAYS = 3
"""The size of a page after a jump to another time."""
PAGE_DAYS = 40
"""The size of a page during a walk through the days."""
KEPT_PAGES = 2
"""Billing goes back and forth between the two ends of a period."""
TRACKS_AT_ONCE = 32
ODOMETER_DOUBTS = (Flag.ODOMETER_JUMPED | Flag.ODOMETER_STALLED | Flag.ODOMETER_DISAGREES).value


class Fix(NamedTuple):
    time_ms: int
    position: Position


class _Reported(NamedTuple):
    """Some or all of a day's reports: their summary, and the times of the first and the last."""

    summary: Summary
    first_ms: int
    last_ms: int


class _StoredPage(NamedTuple):
    days: dict[DayKey, Day]
    page: Page


class SourceTimeline:
    def __init__(self, vehicle: VehicleDays, source: str) -> None:
        self.source = source
        self.sides = vehicle.sides[source]
        """The vehicle's sides of the handovers at which a device came or left."""
        self._vehicle = vehicle
        self._days = dict[DayKey, Day]()
        """Those of the page that is in use."""
        self._kept_pages = deque[_StoredPage](maxlen=KEPT_PAGES)
        self._tracks = dict[DayKey, Callable[[DayKey], list[Point]]]()
        """For each day whose track has been read, the function that unpacks it."""
        self._sequence = PieceSequence(self._page_at, self._points, self._refined)
        self.pieces = self._sequence.pieces
        """Gives, whole and in order, the pieces that overlap a period."""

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
        odometer_m = self._odometer_by_day(earlier, time_ms, rental, from_closing=True)
        if odometer_m is None:
            odometer_m = self._odometer_by_day(later, time_ms, rental, from_closing=False)
        return odometer_m

    def adjusted(self, since: date) -> list[Adjusted]:
        """What readings have settled and people have adjusted on this source's days, from that date on."""
        vehicle = self._vehicle
        periods = {period.reading.entry: period for period in vehicle.settled_periods()}
        if not (periods or vehicle.adjustments):
            return []
        found = list[Adjusted]()
        for key, day in sorted(vehicle.read(self.source, "stat_date >= ?", str(since)).items()):
            if not day.booked:
                continue
            rules = vehicle.store.rule_sets.get(vehicle.connection, day.rules_id)
            by_hand_m = day.figure(day.summarise(rules)).adjusted_m
            for entry, settled_m in day.booked.settlements:
                found.append(vehicle.settled(key.date, settled_m, self.source, periods[entry]))
                by_hand_m -= settled_m
            found.append(vehicle.adjusted(key.date, by_hand_m, self.source))
        return [adjusted for adjusted in found if adjusted.metres]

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
            return at_report_m + self._metres_between(report_ms, time_ms)
        return at_report_m - self._metres_between(time_ms, report_ms)

    def _metres_between(self, from_ms: int, until_ms: int) -> int:
        return total_m(self.pieces(from_ms, until_ms), from_ms, until_ms)

    def _reports_within(self, day: Outline, from_ms: int, until_ms: int) -> _Reported | None:
        """The day's reports in the period. A sealed day's can no longer be told apart, so it gives them all."""
        if day.last.time_ms < from_ms or until_ms < day.first.time_ms:
            return None
        whole_day = _Reported(day.summary, day.first.time_ms, day.last.time_ms)
        if from_ms <= day.first.time_ms and day.last.time_ms <= until_ms:
            return whole_day
        points = self._points(day)
        if not points:
            return whole_day
        within = [point for point in points if from_ms <= point.time_ms <= until_ms]
        if not within:
            return None
        estimate = Estimate()
        estimate.add(within, day.rules)
        return _Reported(estimate.summarise(day.rules), within[0].time_ms, within[-1].time_ms)

    def _page_at(self, time_ms: int) -> Page:
        """Turn to the page that covers the instant. A walk through the days gets long pages, and a jump a short one."""
        for stored in self._kept_pages:
            if stored.page.from_ms <= time_ms < stored.page.until_ms:
                break
        else:
            when = self._vehicle.store.calendar.date_of(time_ms)
            is_walking = bool(self._days) and max(self._days).date == when
            stored = self._read_page(when, PAGE_DAYS if is_walking else FIRST_PAGE_DAYS)
            self._kept_pages.append(stored)
        self._days = stored.days
        return stored.page

    def _read_page(self, when: date, size: int) -> _StoredPage:
        store = self._vehicle.store
        days = self._vehicle.around(self.source, when, size)
        outlines = []
        for key, day in sorted(days.items()):
            rules = store.rule_sets.get(self._vehicle.connection, day.rules_id)
            from_handovers_m = sum(share.own_m for share in day.handed)
            if outline := day.outline(key, day.summarise(rules), rules, store.calendar, from_handovers_m):
                outlines.append(outline)
        may_have_earlier_days = bool(days) and min(days).date < when
        may_have_later_days = len(days) == size
        from_ms = outlines[0].first.time_ms if may_have_earlier_days else BEGINNING_MS
        until_ms = outlines[-1].first.time_ms if may_have_later_days else END_MS
        return _StoredPage(days, Page(outlines, from_ms, until_ms))

    def _points(self, day: Outline) -> list[Point]:
        """The points that count toward a day of the page in use."""
        abandonment.check()  # replaying the tracks that were read ahead takes no query
        key = DayKey(day.date, self.source, self._vehicle.key)
        if key not in self._tracks:
            self._read_tracks_from(key)
        unpack = self._tracks[key]
        return in_time_order(unpack(key))

    def _read_tracks_from(self, key: DayKey) -> None:
        """While days are asked for in order, ever more tracks are read ahead: 1, then 4, 16 and 32."""
        day_before = max((other for other in self._days if other < key), default=None)
        is_walking = day_before in self._tracks
        count = min(TRACKS_AT_ONCE, 4 * len(self._tracks)) if is_walking else 1
        keys = sorted(other for other in self._days if other >= key)[:count]
        unpack = correction_table.counted_tracks(self._vehicle.connection, {each: self._days[each] for each in keys})
        self._tracks = dict.fromkeys(keys, unpack)

    def _refined(self, silence: Piece) -> list[Piece]:
        """The silence with what else is known of it: the handovers in it, or else the dashboard readings."""
        pieces = carved(silence, self.sides, self._vehicle.store.calendar)
        has_handover = pieces != [silence]
        read_ms = [each.from_ms for each in self._vehicle.readings if silence.start_ms < each.from_ms < silence.end_ms]
        if has_handover or not read_ms or silence.metres <= 0:
            return pieces
        pins = []
        driven_m = 0
        for time_ms in read_ms:
            if time_ms in self._pinned_m:
                driven_m = max(driven_m, min(self._pinned_m[time_ms], silence.metres))
                pins.append((time_ms, driven_m))
        return [structs.replace(silence, pins=tuple(pins))]

    @cached_property
    def _pinned_m(self) -> dict[int, int]:
        """By each reading's instant, how many metres into its silence it lies, where the other readings decide that."""
        vehicle = self._vehicle
        keys = day_table.keys_of(vehicle.connection, vehicle.key, date.min, date.max)
        days = day_table.read(vehicle.connection, keys)
        of_every_source = reading_checks.checked(
            vehicle.store, vehicle.connection, days, vehicle.readings, vehicle.adjustments, every_source=True
        )
        checked = {one.reading.from_ms: one for one in of_every_source if one.source == self.source}
        places_and_checks = {time_ms: (one.place, one.check) for time_ms, one in checked.items()}
        settling = {time_ms for time_ms, one in checked.items() if one.reading.settles}
        pinned_m = {}
        for time_ms, place_m in dashboard.pinned(places_and_checks, settling).items():
            silence_starts_m = checked[time_ms].run.at(time_ms).least_m
            pinned_m[time_ms] = place_m - silence_starts_m
        return pinned_m
