"""One vehicle's timeline in one source, read from its stored days as far as it is asked for."""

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
from mileage.timeline import stored_timelines
from mileage.timeline.vehicle_days import Adjusted, VehicleDays

FIRST_PAGE_DAYS, PAGE_DAYS, TRACKS_AT_ONCE = 3, 40, 32
KEPT_PAGES = 2
"""Billing goes back and forth between the two ends of a period."""
ODOMETER_DOUBTS = (Flag.ODOMETER_JUMPED | Flag.ODOMETER_STALLED | Flag.ODOMETER_DISAGREES).value


class _Reported(NamedTuple):
    summary: Summary
    first_ms: int
    last_ms: int


class SourceTimeline:
    def __init__(self, vehicle: VehicleDays, source: str) -> None:
        self.source, self.sides, self._vehicle = source, vehicle.sides[source], vehicle
        self._days, self._tracks = dict[DayKey, Day](), dict[DayKey, Callable[[DayKey], list[Point]]]()
        self._pages = deque[tuple[dict[DayKey, Day], Page]](maxlen=KEPT_PAGES)
        self._course = PieceSequence(self._page_at, self._points, self._refined)
        self.pieces = self._course.pieces

    def reach(self, from_ms: int, until_ms: int) -> tuple[date, date]:
        """The dates outside which no change of this source's days can move its pieces in the period."""
        earlier, later = self._course.around(from_ms - 1)[0], self._course.around(until_ms - 1)[1]
        return earlier.date if earlier else date.min, later.date if later else date.max

    def reports_around(self, time_ms: int) -> tuple[int | None, int | None]:
        """The last report of the day at or before the instant, and the first of the day after."""
        earlier, later = self._course.around(time_ms)
        return earlier and earlier.last.time_ms, later and later.first.time_ms

    def last_fix(self) -> tuple[int, Position] | None:
        """Its time and position, if one of the newest days has any."""
        time_ms = END_MS
        for _ in range(FIRST_PAGE_DAYS):
            if (day := self._course.around(time_ms - 1)[0]) is None:
                break
            if day.last.position and day.summary.closing.anchor:
                return day.summary.closing.anchor.fix.time_ms, day.last.position
            time_ms = day.first.time_ms
        return None

    def odometer_m(self, time_ms: int, rental: tuple[int, int] = (BEGINNING_MS, END_MS)) -> int | None:
        """The terminal's, from the nearest day's end that has a reading and no doubt about it.

        It is not known inside a silence in which the vehicle was driven. Only the reports in `rental` are used.
        """
        piece = next(self.pieces(time_ms - 1, time_ms))
        if piece.silent and time_ms < piece.end_ms and piece.metres * 1000 > NOTABLE_MM:
            return None
        earlier, later = self._course.around(time_ms - 1)
        is_inside = earlier and time_ms < earlier.last.time_ms
        for day, closes in ((earlier, not is_inside), (None if is_inside else later, False)):
            part = day and self._part_of(day, *rental)
            edge = part and (part.summary.closing if closes else part.summary.opening)
            if part and edge and edge.reading and not part.summary.flags & ODOMETER_DOUBTS:
                end_ms, sign = (part.last_ms, 1) if closes else (part.first_ms, -1)
                period = min(end_ms, time_ms), max(end_ms, time_ms)
                between_m = total_m(self.pieces(*period), *period) * (1 if end_ms < time_ms else -1)
                return round(edge.reading.value_m * (edge.unit or 1)) + sign * edge.beyond.total_mm // 1000 + between_m
        return None

    def adjusted(self, since: date) -> list[Adjusted]:
        vehicle, found = self._vehicle, list[Adjusted]()
        periods = {period[1].entry: period for period in vehicle.settled_periods()}
        stored = vehicle.read(self.source, "stat_date >= ?", str(since)) if periods or vehicle.adjustments else {}
        for key, day in sorted(stored.items()):
            if day.booked:
                settled = [
                    vehicle.adjusted(key.date, m, self.source, periods[entry]) for entry, m in day.booked.settlements
                ]
                rules = vehicle.store.rule_sets.get(vehicle.connection, day.rules_id)
                left_m = day.figure(day.summarise(rules)).adjusted_m - sum(each.metres for each in settled)
                found += [*settled, vehicle.adjusted(key.date, left_m, self.source)]
        return [each for each in found if each.metres]

    def _part_of(self, day: Outline, from_ms: int, until_ms: int) -> _Reported | None:
        """The day's reports in the period. A sealed day's can no longer be told apart, so it gives them all."""
        if day.last.time_ms < from_ms or until_ms < day.first.time_ms:
            return None
        is_whole = from_ms <= day.first.time_ms and day.last.time_ms <= until_ms
        if is_whole or not (points := self._points(day)):
            return _Reported(day.summary, day.first.time_ms, day.last.time_ms)
        own = [point for point in points if from_ms <= point.time_ms <= until_ms]
        if not own:
            return None
        estimate = Estimate()
        estimate.add(own, day.rules)
        return _Reported(estimate.summarise(day.rules), own[0].time_ms, own[-1].time_ms)

    def _page_at(self, time_ms: int) -> Page:
        """A walk through the days gets long pages, and a jump a short one."""
        when = self._vehicle.store.calendar.date_of(time_ms)
        size = PAGE_DAYS if self._days and max(self._days).date == when else FIRST_PAGE_DAYS
        kept = (each for each in self._pages if each[1].from_ms <= time_ms < each[1].until_ms)
        self._days, page = next(kept, None) or self._read_page(when, size)
        return page

    def _read_page(self, when: date, size: int) -> tuple[dict[DayKey, Day], Page]:
        store, connection, *_ = self._vehicle
        found, outlines = self._vehicle.around(self.source, when, size), []
        for key, day in sorted(found.items()):
            rules, more_m = store.rule_sets.get(connection, day.rules_id), sum(each.own_m for each in day.handed)
            if outline := day.outline(key, day.summarise(rules), rules, store.calendar, more_m):
                outlines.append(outline)
        from_ms = outlines[0].first.time_ms if found and min(found).date < when else BEGINNING_MS
        self._pages.append(
            (found, Page(outlines, from_ms, outlines[-1].first.time_ms if len(found) == size else END_MS))
        )
        return self._pages[-1]

    def _points(self, day: Outline) -> list[Point]:
        """While days are asked for in order, ever more are read ahead."""
        abandonment.check()  # replaying the tracks that were read ahead takes no query
        key = DayKey(day.date, self.source, self._vehicle.key)
        if key not in self._tracks:
            earlier = [each for each in self._days if each < key]
            count = min(TRACKS_AT_ONCE, 4 * len(self._tracks)) if earlier and max(earlier) in self._tracks else 1
            ahead = {each: self._days[each] for each in sorted(self._days.keys() - earlier)[:count]}
            self._tracks = dict.fromkeys(ahead, correction_table.counted_tracks(self._vehicle.connection, ahead))
        return in_time_order(self._tracks[key](key))

    def _refined(self, silence: Piece) -> list[Piece]:
        pieces = carved(silence, self.sides, self._vehicle.store.calendar)
        instants = [each.from_ms for each in self._vehicle.readings if silence.start_ms < each.from_ms < silence.end_ms]
        if pieces != [silence] or not (instants and silence.metres > 0):
            return pieces
        pins = [(0, 0)]
        for time_ms in (time_ms for time_ms in instants if time_ms in self._pinned_m):
            pins.append((time_ms, max(pins[-1][1], min(self._pinned_m[time_ms], silence.metres))))
        return [structs.replace(silence, pins=tuple(pins[1:]))]

    @cached_property
    def _pinned_m(self) -> dict[int, int]:
        """How far into its silence each reading lies, where the others decide that."""
        store, connection, vehicle, _, readings, adjustments, _ = self._vehicle
        stored = day_table.read(connection, day_table.keys_of(connection, vehicle, date.min, date.max))
        every = stored_timelines.checked(store, connection, stored, readings, adjustments, every_source=True)
        own = {one.reading.from_ms: one for one in every if one.source == self.source}
        found = {time_ms: (one.place, one.check) for time_ms, one in own.items()}
        places = dashboard.pinned(found, {time_ms for time_ms, one in own.items() if one.reading.settles})
        return {time_ms: metres - own[time_ms].timeline.at(time_ms).least_m for time_ms, metres in places.items()}
