"""What a timeline needs of a vehicle that has several sources, or none: their pieces as one, and what is adjusted.

Nothing of a merge is stored. It is worked out from the sources' timelines, and never depends on the period asked for.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

from mileage.distance import dashboard, released_readings
from mileage.distance.dashboard import Dashboard
from mileage.distance.merging import Merge
from mileage.distance.pieces import total_m
from mileage.timeline import reading_checks
from mileage.timeline.adjusted import Adjusted, at_least
from mileage.timeline.source_order import SourceOrder
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.vehicle_days import VehicleDays, every_date


class MergedSources:
    def __init__(self, vehicle: VehicleDays, sources: Mapping[str, SourceTimeline]) -> None:
        self._sources = sources
        self._calendar = vehicle.store.calendar
        self._readings = vehicle.readings
        self._standstills = reading_checks.standstills_of(vehicle)
        self._order = SourceOrder(sources, vehicle.prioritised, self._calendar)
        merge = Merge(self._order.pieces_on, self._calendar)
        self.pieces = merge.pieces
        self.shared_across = merge.shared_across
        self._settled_by_entry: dict[int, list[Adjusted]] = {}

    def dates_that_may_count(self, with_rows: Collection[date], first: date, last: date) -> list[date]:
        """Those of these dates that lie among the vehicle's reports. A merge may have metres where no source has."""
        period = self._calendar.midnight_ms(first), self._calendar.end_ms(last)
        reaches = [source.reach(*period) for source in self._sources.values()]
        has_earlier_days = any(earlier > date.min for earlier, _ in reaches)
        has_later_days = any(later < date.max for _, later in reaches)
        since = first if has_earlier_days else min(with_rows, default=date.max)
        until = last if has_later_days else max(with_rows, default=date.min)
        return every_date(since, until)

    def is_alone(self, name: str, from_ms: int, until_ms: int) -> bool:
        """Whether the merge has just this source's pieces in the period, since no other has a say in any of them."""
        own = self._sources[name].pieces
        first = next(own(from_ms, from_ms + 1))
        last = next(own(until_ms - 1, until_ms))
        since_ms = first.start_ms if first.day else from_ms
        up_to_ms = last.end_ms if last.day else until_ms
        for other, source in self._sources.items():
            if other != name:
                piece = next(source.pieces(since_ms, up_to_ms))
                if piece.day or piece.end_ms < up_to_ms:
                    return False
        return True

    def adjusted(self, from_ms: int, until_ms: int) -> list[Adjusted]:
        """At least all that was adjusted by hand, or settled by a reading, in the period."""
        found = self._by_hand(from_ms, until_ms)
        for before, reading in dashboard.pairs(reading_checks.as_dashboard(self._readings)):
            if self._sources and reading.settles and before.from_ms < until_ms and from_ms <= reading.until_ms:
                if reading.entry not in self._settled_by_entry:
                    self._settled_by_entry[reading.entry] = self._settled(before, reading)
                found += self._settled_by_entry[reading.entry]
        return found

    def _stored(self, from_ms: int, until_ms: int) -> list[Adjusted]:
        """What each source's rows have on the dates of the period."""
        first = self._calendar.date_of(from_ms)
        last = self._calendar.date_of(until_ms - 1)
        return [each for source in self._sources.values() for each in source.adjusted(first, last)]

    def _by_hand(self, from_ms: int, until_ms: int) -> list[Adjusted]:
        """The adjustments of each date's first source that has any. No more comes off than the merged day has.

        That is the first by priority and then by name, so that new points never change which one it is.
        """
        by_date = defaultdict[date, list[Adjusted]](list)
        for each in self._stored(from_ms, until_ms):
            if not each.is_settled:
                by_date[each.date].append(each)

        found = []
        for day, of_sources in sorted(by_date.items()):
            standing = [each for each in of_sources if each.source == of_sources[0].source]
            if any(each.metres < 0 for each in standing):
                day_ms = self._calendar.midnight_ms(day), self._calendar.end_ms(day)
                standing = at_least(standing, -max(0, total_m(self.pieces(*day_ms), *day_ms)))
            found += standing
        return found

    def _settled(self, before: Dashboard, reading: Dashboard) -> list[Adjusted]:
        """What makes the merged timeline agree with a reading.

        Each source was settled for what it missed, which another may have seen. So what is stored for a source holds
        only if no other has a say. Otherwise the merge is settled afresh.
        """
        period = before.from_ms, reading.until_ms + 1
        stored = self._stored(*period)
        with_a_say = {each.source for each in stored if not each.is_settled}
        with_a_say.update(name for name in self._sources if self._has_reports_around(name, *period))
        for name in self._sources:
            its_own = [each for each in stored if each.source == name and each.entry == reading.entry]
            if its_own and with_a_say <= {name}:
                return its_own
        return self._settled_afresh(before, reading)

    def _settled_afresh(self, before: Dashboard, reading: Dashboard) -> list[Adjusted]:
        calendar = self._calendar
        start_ms = self._instant_of(before)
        end_ms = max(start_ms + 1, self._instant_of(reading))
        by_hand = [each.amount for each in self._by_hand(start_ms, end_ms)]
        rise_m = reading.value_m - before.value_m
        period = start_ms, end_ms
        check = dashboard.check(self.pieces(*period), period, rise_m, by_hand, calendar, self._standstills)
        source = self._first_with_reports(start_ms, end_ms)
        if reading.is_released:
            amounts = released_readings.settlement(check, self.pieces(*period), calendar)
        else:
            amounts = dashboard.settlement(check, self.pieces, calendar)
        return [
            Adjusted(calendar.date_of(amount.from_ms), amount, source, reading.entry, is_settled=True)
            for amount in amounts
        ]

    def _instant_of(self, reading: Dashboard) -> int:
        """Where a reading lies. That is the same for the period that it ends and the one that it begins."""
        entered = next(each for each in self._readings if each.entry == reading.entry)
        until_ms = max(reading.until_ms, reading.from_ms + 1)
        source = self._sources[self._first_with_reports(reading.from_ms, until_ms)]
        return source.place_of(entered).time_ms

    def _first_with_reports(self, from_ms: int, until_ms: int) -> str:
        """The first source that reported on the period's dates, or else around it, or else the first of all."""
        first = self._calendar.date_of(from_ms)
        last = self._calendar.date_of(until_ms - 1)
        names = self._order.names_on(first)
        for name in names:
            latest, _ = self._sources[name].around(self._calendar.end_ms(last) - 1)
            if latest and latest.date >= first:
                return name
        return next((name for name in names if self._has_reports_around(name, from_ms, until_ms)), names[0])

    def _has_reports_around(self, name: str, from_ms: int, until_ms: int) -> bool:
        """Whether any of the period lies between a source's first report and its last."""
        return any(piece.day for piece in self._sources[name].outlined(from_ms, until_ms))
