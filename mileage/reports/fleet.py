"""Every vehicle at a glance, from values that were worked out when its points or bindings changed."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache, reduce
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json

from mileage.accounts.scope import Scope
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.identity import is_phone_key, is_plate_key
from mileage.days import day_table
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.db.database import select, snapshot
from mileage.distance.figure import grade
from mileage.jobs import job_updates
from mileage.reports import month_sums
from mileage.reports.month_sums import Sums
from mileage.timeline import rented, vehicle_days
from mileage.timeline.timeline import Timeline
from mileage.vehicles import bindings, plates

SILENT_MS = 24 * 3_600_000
NEEDS = ("silent", "odometer_disagrees", "no_vin", "much_guessed", "poor_days", "odometer_reset")

# Each row comes as one JSON array: PyMySQL takes far longer over ten values than over one.
_QUERY = """
SELECT JSON_ARRAY(s.vehicle_key, s.source, s.plate, s.stat_date, s.earlier_m, d.distance_m, d.flags,
                  COALESCE(NULLIF(d.last_ms, 0), s.last_ms), COALESCE(d.lat_e7, s.lat_e7), COALESCE(d.lon_e7, s.lon_e7))
FROM mileage_standing s
CROSS JOIN mileage_day d ON d.stat_date = s.stat_date AND d.source = s.source AND d.vehicle_key = s.vehicle_key"""
_UP_TO_TODAY = """
SELECT SUM(CASE WHEN stat_date = ? THEN distance_m ELSE 0 END), SUM(distance_m) FROM mileage_day
WHERE vehicle_key = ? AND source = ? AND stat_date BETWEEN ? AND ?"""
_decode = json.Decoder(list[tuple[str, str, str, date, int, int, int, int | None, int | None, int | None]]).decode


class VehicleStatus(Struct, gc=False):
    """One vehicle as one source sees it. `quality` and `last_day_km` are those of `last_date`."""

    vehicle: str
    source: str
    plate: str
    lat: float | None
    lon: float | None
    last_report: datetime
    last_date: date
    last_day_km: float
    today_km: float
    month_km: float
    quality: str
    attention: tuple[str, ...]
    period_km: float
    days: int
    poor_days: int
    bound_to: str | None = None
    name: str = ""
    job: dict[str, Any] | None = None


class Fleet(Struct):
    first: date
    last: date
    date: date
    vehicles: list[VehicleStatus]
    now_ms: int


def fleet(store: Store, scope: Scope, now_ms: int, period: tuple[date, date] | None = None) -> Fleet:
    """With no period, it is this month, and attention also covers each vehicle's newest day."""
    if scope.customer and period:
        raise MileageError("a customer's token gets a period's km from the days")
    job_updates.try_updating(store)
    with snapshot(store.engine) as connection:
        whole = _read(connection, store.calendar, now_ms, period)
        if scope.customer:
            whole.vehicles = list(_held_now(store, connection, scope, whole, now_ms))
        else:
            whole.vehicles = list(_without_bound_keys(connection, whole.vehicles, now_ms))
        return whole


def _held_now(
    store: Store, connection: sa.Connection, scope: Scope, whole: Fleet, now_ms: int
) -> Iterator[VehicleStatus]:
    """Those that have reported since the customer got them, with only its own km and positions."""
    rows, first = defaultdict[str, list[VehicleStatus]](list), whole.first
    for row in whole.vehicles:
        report_ms = round(row.last_report.timestamp() * 1000)
        if any(start <= report_ms < end for start, end in scope.during(row.vehicle, now_ms, now_ms + 1)):
            rows[row.vehicle].append(row)
    known = plates.read(connection, list(rows))
    newest = day_table.read(connection, [DayKey(row.last_date, row.source, key) for key in rows for row in rows[key]])
    for vehicle in vehicle_days.read(store, connection, list(rows), None, (first, whole.date + timedelta(1))):
        for row in rows[vehicle.key]:
            since = min(first, row.last_date)
            periods = scope.during(vehicle.key, store.calendar.midnight_ms(since), now_ms + 1)
            figures = rented.figures(Timeline(vehicle.only([row.source])), periods, since, whole.date)
            dates = (row.last_date, row.last_date), (whole.date, whole.date), (first, whole.date)
            km = (sum(each.metres for each in figures if start <= each.date <= end) / 1000 for start, end in dates)
            row.last_day_km, row.today_km, row.month_km = km
            flags = {each.date: each.flags for each in figures}
            row.quality = grade(flags.get(row.last_date, 0))
            row.plate = scope.plate(known, vehicle.key, now_ms)
            sums = reduce(Sums.plus, (Sums.of_day(0, each) for each in flags.values()), Sums())
            row.period_km, (row.days, row.poor_days) = row.month_km, sums[1:3] if since == first else (0, 0)
            row.attention = _attention("silent" in row.attention, _lacks_vin(row.vehicle), *sums[2:])
            fix = newest[DayKey(row.last_date, row.source, vehicle.key)].estimate.gps.trusted
            if not (fix and scope.covers(vehicle.key, fix.time_ms)):
                row.lat = row.lon = None
            yield row


def _without_bound_keys(connection: sa.Connection, rows: list[VehicleStatus], now_ms: int) -> Iterator[VehicleStatus]:
    """A key that is bound from a date keeps its earlier days, and is listed only where they count."""
    bound = bindings.histories(connection, (row.vehicle for row in rows))
    for row in rows:
        if row.vehicle in bound and (vin := bindings.owner_at(bound[row.vehicle], row.vehicle, now_ms)) != row.vehicle:
            row.bound_to, row.attention = vin, tuple(each for each in row.attention if each not in ("silent", "no_vin"))
        if row.days or not row.bound_to:
            yield row


def _read(connection: sa.Connection, calendar: Calendar, now_ms: int, period: tuple[date, date] | None) -> Fleet:
    today, vehicles, nothing = calendar.date_of(now_ms), [], Sums()
    month = today.replace(day=1)
    first, last = period or (month, month_sums.month_after(month) - timedelta(1))
    earlier, (start, until) = month_sums.read(connection, first, last), month_sums.whole_months(first, last)
    silent_before_ms = min(now_ms, calendar.end_ms(last)) - SILENT_MS
    rows = _decode("[" + ",".join(text for (text,) in select(connection, _QUERY)) + "]")
    for vehicle, source, plate, day, earlier_m, day_m, flags, last_ms, lat_e7, lon_e7 in sorted(rows):
        last_ms = last_ms or calendar.midnight_ms(day)  # it has nothing but adjustments
        today_m, month_m = day_m * (day == today), (earlier_m + day_m) * (day >= month)
        if day > today:  # a clock that runs a little ahead, just before midnight
            (found,) = select(connection, _UP_TO_TODAY, str(today), vehicle, source, str(month), str(today))
            today_m, month_m = (int(metres or 0) for metres in found)
        lat, lon = (None, None) if lat_e7 is None or lon_e7 is None else (lat_e7 / 1e7, lon_e7 / 1e7)
        sums = judged = earlier.get((vehicle, source), nothing)
        if start <= day < until:
            sums = judged = sums.plus(Sums.of_day(day_m, flags))
        elif not period:
            judged = sums.plus(Sums.of_day(day_m, flags))
        verdict = grade(flags), _attention(last_ms < silent_before_ms, _lacks_vin(vehicle), *judged[2:])
        seen, km = (lat, lon, calendar.wall_time(last_ms), day), (day_m / 1000, today_m / 1000, month_m / 1000)
        vehicles.append(VehicleStatus(vehicle, source, plate, *seen, *km, *verdict, sums[0] / 1000, sums[1], sums[2]))
    return Fleet(first, last, today, vehicles, now_ms)


def _lacks_vin(vehicle: str) -> bool:
    return is_phone_key(vehicle) or is_plate_key(vehicle)


@lru_cache(4096)
def _attention(is_silent: bool, lacks_vin: bool, poor: int, doubted: int, reset: int, guessed: int) -> tuple[str, ...]:
    found = is_silent, doubted, lacks_vin, guessed, poor, reset
    return tuple(name for name, holds in zip(NEEDS, found, strict=True) if holds)
