"""Where each vehicle stands, for the fleet page: its newest day, and each month's sums before that day.

The rest is in the day's own row. So live traffic changes a summary once a day, and not once a batch.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes.change_queue import DATE, Batch, Cause
from mileage.core.calendar import Calendar
from mileage.days.day_table import VOID
from mileage.db.database import BY_KEY, BY_VEHICLE, KEYS_PER_QUERY, batched, select, select_in, upsert
from mileage.reports import month_sums, report_schema
from mileage.vehicles import plates

_SUMMARY = report_schema.fleet_summary

Months = dict[str, set[str]]
"""Months such as `2026-06`, by vehicle."""


class _Newest(NamedTuple):
    """A vehicle's newest day, position and report from one source. Each may be of a different day."""

    day: str
    lat_e7: int | None
    lon_e7: int | None
    last_ms: int | None


def _newest_value(column: str, condition: str) -> str:
    """Unless the order names the whole index, MySQL sorts all of the vehicle's days."""
    return f"""(SELECT {column} FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = v.vehicle_key AND source = ?
               AND {condition} ORDER BY vehicle_key DESC, source DESC, stat_date DESC LIMIT 1)"""


_NEWEST_VALUES = (
    _newest_value("stat_date", "counted_in IS NULL"),
    _newest_value("lat_e7", "lat_e7 IS NOT NULL"),
    _newest_value("lon_e7", "lat_e7 IS NOT NULL"),
    _newest_value("last_ms", "last_ms > 0"),
)


class Follower:
    """Notes the changed days that pass through `reading`, and refreshes their vehicles in `finish`."""

    def __init__(self, connection: sa.Connection, calendar: Calendar) -> None:
        self._connection = connection
        self._calendar = calendar
        self._stale_by_source = defaultdict[str, Months](lambda: defaultdict(set))
        self._written_live = defaultdict[tuple[str, str], set[str]](set)
        self._is_newest_by_date: dict[str, bool] = {}

    def reading(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the batches, and take in those that are not summarised yet."""
        for batch in batches:
            if batch.days and not batch.summarised:
                self._take_in(batch)
            yield batch

    def finish(self) -> None:
        """A live write to the summary's own day needs nothing."""
        for (source, day), vehicles in self._written_live.items():
            for vehicle in _not_summarised_on(self._connection, source, day, vehicles):
                self._stale_by_source[source][vehicle].add(_month_of(day))
        for source, months in self._stale_by_source.items():
            for keys in batched(sorted(months), KEYS_PER_QUERY):
                refresh(self._connection, self._calendar, source, {key: months[key] for key in keys})

    def _take_in(self, batch: Batch) -> None:
        if batch.is_routine and self._is_newest(batch.days[0][DATE]):
            return  # each day's first change has made it the summary's own, and no later day can have taken over
        today = str(self._calendar.date_of(batch.at_ms))
        for day, source, vehicle, counted_in, *_ in batch.days:
            is_withdrawn = counted_in == VOID and day < today  # a silent day has lost its share
            if batch.cause != Cause.LIVE or is_withdrawn:
                self._stale_by_source[source][vehicle].add(_month_of(day))
            elif counted_in is None:
                self._written_live[source, day].add(vehicle)

    def _is_newest(self, day: str) -> bool:
        """Whether no vehicle at all has a later day."""
        if day not in self._is_newest_by_date:
            later = select(self._connection, "SELECT 1 FROM mileage_day WHERE stat_date > ? LIMIT 1", day)
            self._is_newest_by_date[day] = not later
        return self._is_newest_by_date[day]


def refresh(connection: sa.Connection, calendar: Calendar, source: str, months: Months) -> None:
    """Store these vehicles' summaries afresh from their days, with the sums of these months."""
    vehicles = list(months)
    summarised_days = _read_summarised_days(connection, source, vehicles)
    unsummarised = {vehicle: months[vehicle] for vehicle in vehicles if vehicle not in summarised_days}
    newest = _read_newest(connection, source, [*summarised_days, *_with_shown_days(connection, source, unsummarised)])
    without_days = summarised_days.keys() - newest.keys()
    if without_days:
        connection.execute(_SUMMARY.delete().filter_by(source=source).where(_SUMMARY.c.vehicle_key.in_(without_days)))

    newest_days = {vehicle: found.day for vehicle, found in newest.items()}
    month_metres = _sum_months(connection, source, months, summarised_days, newest_days)
    known_plates = plates.read(connection, vehicles)
    rows = []
    for vehicle, found in sorted(newest.items()):
        earlier_m = month_metres.get((vehicle, _month_of(found.day)), 0)
        plate = known_plates.at(vehicle, calendar.end_ms(date.fromisoformat(found.day)) - 1)
        rows.append((vehicle, source, found.day, earlier_m, plate, found.lat_e7, found.lon_e7, found.last_ms))
    values = ["stat_date", "earlier_m", "plate", "lat_e7", "lon_e7", "last_ms"]
    upsert(connection, _SUMMARY, ["vehicle_key", "source"], values, rows)


def _month_of(day: str) -> str:
    return day[:7]


def _not_summarised_on(connection: sa.Connection, source: str, day: str, vehicles: set[str]) -> set[str]:
    """Give those vehicles whose summary has another day, or none. Mostly there are none, which a count tells faster."""
    on_that_day = f"FROM mileage_standing {BY_KEY} WHERE source = ? AND stat_date = ? AND vehicle_key IN ({{keys}})"
    counts = select_in(connection, f"SELECT COUNT(*) {on_that_day}", source, day, keys=list(vehicles))
    if sum(count for (count,) in counts) >= len(vehicles):
        return set()
    found = select_in(connection, f"SELECT vehicle_key {on_that_day}", source, day, keys=list(vehicles))
    return vehicles - {vehicle for (vehicle,) in found}


def _with_shown_days(connection: sa.Connection, source: str, months: Months) -> list[str]:
    """Those of these vehicles that have a day to show since the first of the months.

    A bound key has none at all, and looking for its newest would read every one of its days.
    """
    first_month = min((month for its_months in months.values() for month in its_months), default="0001-01")
    sql = f"SELECT DISTINCT vehicle_key FROM mileage_day {BY_VEHICLE} WHERE source = ? AND stat_date >= ?"
    sql += " AND counted_in IS NULL AND vehicle_key IN ({keys})"
    return [vehicle for (vehicle,) in select_in(connection, sql, source, f"{first_month}-01", keys=list(months))]


def _read_newest(connection: sa.Connection, source: str, vehicles: list[str]) -> dict[str, _Newest]:
    """A vehicle that has no days from this source is left out."""
    values = ", ".join(_NEWEST_VALUES)
    sql = f"SELECT v.vehicle_key, {values} FROM mileage_vehicle v {BY_KEY} WHERE v.lookup_key IN ({{keys}})"
    source_for_each = [source] * len(_NEWEST_VALUES)
    lookup_keys = [vehicle.upper() for vehicle in vehicles]
    newest = {}
    for vehicle, day, lat_e7, lon_e7, last_ms in select_in(connection, sql, *source_for_each, keys=lookup_keys):
        if day:
            newest[vehicle] = _Newest(str(day), lat_e7, lon_e7, last_ms)
    return newest


def _read_summarised_days(connection: sa.Connection, source: str, vehicles: list[str]) -> dict[str, str]:
    sql = f"SELECT vehicle_key, stat_date FROM mileage_standing {BY_KEY} WHERE source = ? AND vehicle_key IN ({{keys}})"
    return {vehicle: str(day) for vehicle, day in select_in(connection, sql, source, keys=vehicles)}


def _sum_months(
    connection: sa.Connection,
    source: str,
    changed: Months,
    summarised_days: dict[str, str],
    newest_days: dict[str, str],
) -> dict[tuple[str, str], int]:
    """Store the sums of the changed months, and of those of each vehicle's newest day as it was and as it is.

    Give the metres by vehicle and month. Vehicles whose sums cover the same dates share their statements.
    """
    vehicles_by_dates = defaultdict[tuple[str, str], list[str]](list)
    for vehicle in {*changed, *newest_days}:
        months = set(changed.get(vehicle, ()))
        for days in (summarised_days, newest_days):
            if vehicle in days:
                months.add(_month_of(days[vehicle]))
        for month in months:
            next_month = str(month_sums.month_after(date.fromisoformat(f"{month}-01")))
            until = min(next_month, newest_days.get(vehicle, next_month))
            vehicles_by_dates[month, until].append(vehicle)

    month_metres = {}
    for (month, until), vehicles in sorted(vehicles_by_dates.items()):
        for vehicle, metres in month_sums.rewrite(connection, source, month, until, vehicles).items():
            month_metres[vehicle, month] = metres
    return month_metres
