"""Finding a locked vehicle's days near some date, as a transaction has them. No look-up grows with history."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, timedelta

import sqlalchemy as sa

from mileage.billing.months import Dates
from mileage.days import day_table
from mileage.days.day import DayKey, TrackState
from mileage.days.transaction import DayTransaction
from mileage.db.database import BY_VEHICLE, select

ALL_DATES = Dates(date(1990, 1, 1), date(2200, 1, 1))
"""Every day lies between these two. Unlike `date.min` and `date.max`, they have midnights in every zone."""
ONE_DAY = timedelta(days=1)
_BACKWARD, _FORWARD = -1, 1


def spanning(dates: Iterable[date]) -> Dates:
    """From the earliest of these dates to the latest. There must be at least one."""
    in_order = sorted(dates)
    return Dates(in_order[0], in_order[-1])


def edited_by_vehicle(tx: DayTransaction) -> defaultdict[str, list[DayKey]]:
    """The days of which the table does not yet have what the transaction has."""
    found = defaultdict[str, list[DayKey]](list)
    for key in tx.edited:
        found[key.vehicle].append(key)
    return found


class LockedSource:
    """One locked vehicle's days in one source. `edited` are the vehicle's, as `edited_by_vehicle` gives them."""

    def __init__(self, tx: DayTransaction, vehicle: str, source: str, edited: Collection[DayKey]) -> None:
        self._tx = tx
        self._vehicle = vehicle
        self._source = source
        self._edited = {key for key in edited if key.source == source}
        self._nearest_found = dict[tuple[date, int], date | None]()

    @property
    def is_edited(self) -> bool:
        return bool(self._edited)

    def key(self, day: date) -> DayKey:
        return DayKey(day, self._source, self._vehicle)

    def measured_before(self, day: date) -> date | None:
        """The last date before this one that has a fix or an odometer value, if there is any."""
        return self._nearest(day - ONE_DAY, _BACKWARD)

    def measured_after(self, day: date) -> date | None:
        """The first date after this one that has a fix or an odometer value, if there is any."""
        return self._nearest(day + ONE_DAY, _FORWARD)

    def widened(self, dates: Dates) -> Dates:
        """The dates, and beyond them as far as the nearest measured day on each side, or else to that end of time."""
        first = self.measured_before(dates.first) or ALL_DATES.first
        last = self.measured_after(dates.last) or ALL_DATES.last
        return Dates(first, last)

    def load(self, dates: Dates) -> list[DayKey]:
        """Load the days on these dates, and return them in order."""
        tx = self._tx
        keys = {key for key in self._edited if dates.first <= key.date <= dates.last}
        unread = []
        for key, track_state in _track_states(tx.connection, self._vehicle, self._source, dates):
            keys.add(key)
            if key not in tx.days and track_state != TrackState.LOOSE:
                unread.append(key.date)
        if unread:  # no cache has these, and one query reads them all
            first, last = spanning(unread)
            condition = f"stat_date BETWEEN ? AND ? AND track_state <> {TrackState.LOOSE.value}"
            stored = day_table.of_vehicle(tx.connection, self._vehicle, self._source, condition, str(first), str(last))
            for key, day in stored.items():
                tx.days.setdefault(key, day)
        tx.load(keys)
        return sorted(keys)

    def _nearest(self, since: date, step: int) -> date | None:
        if (since, step) not in self._nearest_found:
            self._nearest_found[since, step] = self._find_nearest(since, step)
        return self._nearest_found[since, step]

    def _find_nearest(self, since: date, step: int) -> date | None:
        """An edited day may have gained its edges or lost them, so its row is passed over."""
        tx = self._tx
        if step == _FORWARD:
            edited = {key for key in self._edited if key.date >= since}
        else:
            edited = {key for key in self._edited if key.date <= since}
        most = len(edited) + 1
        stored = day_table.nearest(tx.connection, self._vehicle, self._source, since, step, most, day_table.FIX_EDGES)
        dates = [key.date for key in stored if key not in edited]
        dates += [key.date for key in edited if tx.summary(key).has_edges and not tx.days[key].is_covered]
        return min(dates, default=None) if step == _FORWARD else max(dates, default=None)


def _track_states(connection: sa.Connection, vehicle: str, source: str, dates: Dates) -> list[tuple[DayKey, int]]:
    sql = f"SELECT stat_date, track_state FROM mileage_day {BY_VEHICLE}"
    sql += " WHERE vehicle_key = ? AND source = ? AND stat_date BETWEEN ? AND ?"
    rows = select(connection, sql, vehicle, source, str(dates.first), str(dates.last))
    return [(DayKey(date.fromisoformat(str(day)), source, vehicle), track_state) for day, track_state in rows]
