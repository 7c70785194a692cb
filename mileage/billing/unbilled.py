"""Which days a customer has yet to be billed for. Their tracks are needed to split and to price them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa

from mileage.billing import assignments, touched
from mileage.billing.assignments import Assignment
from mileage.billing.closes import Seen
from mileage.billing.months import Dates
from mileage.billing.periods import Periods
from mileage.changes import log_periods, revisions
from mileage.core.calendar import Calendar
from mileage.core.point import LATEST_MS
from mileage.days.day import DayKey, date_text
from mileage.distance.pieces import END_MS

__all__ = ["Dates", "Unbilled"]

_ONE_DAY = timedelta(days=1)


class Unbilled:
    """Tells the unbilled days of some vehicles, which are given by their stored keys.

    An assigned day is unbilled until its month is closed. It is unbilled again from a change to its figure or its
    assignment until the next close, which issues the adjustment.
    """

    def __init__(self, connection: sa.Connection, calendar: Calendar, vehicles: Collection[str]) -> None:
        self._connection = connection
        self._calendar = calendar
        self._assignments = assignments.read(connection, set(vehicles))
        self._open_from_ms = dict[str, int]()
        self._seen = dict[str, Seen]()
        """Both are by customer, for those that have had a close."""
        self._reassigned = dict[Seen, defaultdict[str, list[Assignment]]]()
        if holders := {each.customer for each in assignments.every(self._assignments)}:
            periods = Periods(connection, calendar, holders)
            for customer in holders:
                if last_close := periods.last_close(customer):
                    self._open_from_ms[customer] = periods.open_from_ms(customer)
                    self._seen[customer] = last_close.seen
            self._reassigned = {seen: _reassigned_since(connection, seen) for seen in set(self._seen.values())}

    def among(self, keys: Collection[DayKey]) -> set[DayKey]:
        """Those of the vehicles' days that are unbilled."""
        assigned = {key for key in keys if self._touches(key, self._assignments.get(key.vehicle, []))}
        waiting = {key for key in assigned if self._touches(key, self._waiting(key.vehicle))}
        return waiting | self._changed_since_close(assigned - waiting)

    def dates_outside(self, vehicle: str, within: Dates) -> list[Dates]:
        """The runs of dates that no unbilled assignment touches. `among` has the last word on each of their days."""
        found = list[Dates]()
        first = within.first
        for period in sorted(self._waiting(vehicle)):
            day_before = self._calendar.date_of(period.from_ms) - _ONE_DAY
            found.append(Dates(first, min(day_before, within.last)))
            day_after = self._calendar.date_of(min(period.until_ms - 1, LATEST_MS)) + _ONE_DAY
            first = max(first, day_after)
        found.append(Dates(first, within.last))
        return [dates for dates in found if dates.first <= dates.last]

    def _waiting(self, vehicle: str) -> list[Assignment]:
        """The parts of its assignments that no close has seen."""
        parts = list[Assignment]()
        for assignment in self._assignments.get(vehicle, []):
            unseen_ms = [(self._open_from_ms.get(assignment.customer, 0), END_MS)]
            if seen := self._seen.get(assignment.customer):
                unseen_ms += [each.instants_ms for each in self._reassigned[seen][vehicle]]
            parts += [assignment.clipped(*period) for period in unseen_ms if assignment.overlaps(*period)]
        return parts

    def _touches(self, key: DayKey, periods: list[Assignment]) -> bool:
        from_ms = self._calendar.midnight_ms(key.date)
        until_ms = self._calendar.end_ms(key.date)
        return any(each.overlaps(from_ms, until_ms) for each in periods)

    def _changed_since_close(self, keys: set[DayKey]) -> set[DayKey]:
        """Take days that every customer who had them has closed."""
        by_text = {(date_text(key.date), key.source, key.vehicle): key for key in keys}
        changed = set[DayKey]()
        for text, revision in revisions.newest(self._connection, by_text).items():
            key = by_text[text]
            holders = [each.customer for each in self._assignments[key.vehicle] if self._touches(key, [each])]
            if any(revision.number > self._seen[customer].revision for customer in holders):
                changed.add(key)
        return changed


def _reassigned_since(connection: sa.Connection, seen: Seen) -> defaultdict[str, list[Assignment]]:
    """By vehicle, the periods in which an assignment or a waiver has changed since a close."""
    found = defaultdict[str, list[Assignment]](list)
    periods = [logged.period for logged in log_periods.read(connection, seen.lines_since())]
    for each in touched.reassigned(connection, periods):
        found[each.vehicle_key].append(each)
    return found
