"""Every vehicle at a glance, from values that were worked out when its points or bindings changed."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from operator import attrgetter
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json

from mileage.accounts.scope import Scope
from mileage.changes import catching_up
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.identity import is_phone_key, is_plate_key
from mileage.core.messages import Message
from mileage.days import day_table, margin_columns
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.db.database import select, snapshot
from mileage.findings import listing
from mileage.findings.finding import FindingKind
from mileage.reports import month_sums
from mileage.reports.lines import has_reports
from mileage.reports.month_sums import Sums
from mileage.timeline import rented, vehicle_days
from mileage.timeline.day_figures import DayFigure, range_km
from mileage.timeline.timeline import Timeline
from mileage.vehicles import bindings, plates

NO_VIN = "no_vin"
NEEDS = (*(kind.value for kind in FindingKind if kind is not FindingKind.FEED), NO_VIN)
"""The kinds of attention that a vehicle may need: those of its findings, and a key that is bound to no vehicle."""

# Each row comes as one JSON array: PyMySQL takes far longer over ten values than over one.
_QUERY = f"""
SELECT JSON_ARRAY(s.vehicle_key, s.source, s.plate, s.stat_date, s.earlier_m, d.distance_m, d.points,
                  {margin_columns.low_m("d")}, {margin_columns.high_m("d")}, {margin_columns.grade("d")},
                  COALESCE(NULLIF(d.last_ms, 0), s.last_ms), COALESCE(d.lat_e7, s.lat_e7), COALESCE(d.lon_e7, s.lon_e7))
FROM mileage_standing s
CROSS JOIN mileage_day d ON d.stat_date = s.stat_date AND d.source = s.source AND d.vehicle_key = s.vehicle_key"""
_UP_TO_TODAY = """
SELECT SUM(CASE WHEN stat_date = ? THEN distance_m ELSE 0 END), SUM(distance_m) FROM mileage_day
WHERE vehicle_key = ? AND source = ? AND stat_date BETWEEN ? AND ?"""


class _NewestDay(Struct, array_like=True, gc=False):
    """A row of `_QUERY`."""

    vehicle: str
    source: str
    plate: str
    day: date
    earlier_m: int
    """What was driven in its month before it."""
    distance_m: int
    points: int
    low_m: int | None
    high_m: int | None
    grade: str
    last_ms: int | None
    """None if the vehicle has nothing but adjustments."""
    lat_e7: int | None
    lon_e7: int | None


_decode = json.Decoder(list[_NewestDay]).decode


class VehicleStatus(Struct, gc=False):
    """One vehicle as one source sees it. `quality`, `last_day_km` and its range are those of `last_date`."""

    vehicle: str
    source: str
    plate: str
    lat: float | None
    lon: float | None
    last_report: datetime
    last_date: date
    last_day_km: float
    last_day_low_km: float | None
    last_day_high_km: float | None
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
    """`first` and `last` are the period's days, and `date` is today."""

    first: date
    last: date
    date: date
    vehicles: list[VehicleStatus]
    now_ms: int


def fleet(store: Store, scope: Scope, now_ms: int, period: tuple[date, date] | None = None) -> Fleet:
    """Give a row for each vehicle and source, in order.

    With no period it is this month, and attention is what every open finding needs. A customer's rows have none.
    """
    if scope.customer and period:
        raise MileageError(Message("a customer's token gets a period's km from the days"))
    catching_up.catch_up(store, catching_up.FOR_READING if scope.customer else catching_up.FOR_THE_FLEET)
    with snapshot(store.engine) as connection:
        whole = _read(connection, store.calendar, now_ms, period)
        if scope.customer:
            whole.vehicles = list(_rented_now(store, connection, scope, whole))
        else:
            _put_attention(connection, store.calendar, whole.vehicles, period)
            whole.vehicles = list(_without_bound_keys(connection, whole.vehicles, now_ms))
        return whole


def _read(connection: sa.Connection, calendar: Calendar, now_ms: int, period: tuple[date, date] | None) -> Fleet:
    today = calendar.date_of(now_ms)
    month_start = today.replace(day=1)
    first, last = period or (month_start, month_sums.month_after(month_start) - timedelta(1))
    period_sums = month_sums.read(connection, first, last)
    stored_from, stored_until = month_sums.whole_months(first, last)
    no_days = Sums()

    vehicles = []
    for newest in _newest_days(connection):
        sums = period_sums.get((newest.vehicle, newest.source), no_days)
        if stored_from <= newest.day < stored_until:  # the stored sums leave it out
            sums = sums.plus(Sums.of_day(newest.distance_m, newest.grade, has_reports=newest.points > 0))

        today_m, month_m = _today_and_this_month_m(connection, newest, today, month_start)
        lat, lon = _position(newest)
        last_ms = newest.last_ms or calendar.midnight_ms(newest.day)
        status = VehicleStatus(
            vehicle=newest.vehicle,
            source=newest.source,
            plate=newest.plate,
            lat=lat,
            lon=lon,
            last_report=calendar.wall_time(last_ms),
            last_date=newest.day,
            last_day_km=newest.distance_m / 1000,
            last_day_low_km=None if newest.low_m is None else newest.low_m / 1000,
            last_day_high_km=None if newest.high_m is None else newest.high_m / 1000,
            today_km=today_m / 1000,
            month_km=month_m / 1000,
            quality=newest.grade,
            attention=(),
            period_km=sums.distance_m / 1000,
            days=sums.days,
            poor_days=sums.poor_days,
        )
        vehicles.append(status)
    return Fleet(first, last, today, vehicles, now_ms)


def _newest_days(connection: sa.Connection) -> list[_NewestDay]:
    arrays = ",".join(text for (text,) in select(connection, _QUERY))
    return sorted(_decode(f"[{arrays}]"), key=attrgetter("vehicle", "source"))


def _today_and_this_month_m(
    connection: sa.Connection, newest: _NewestDay, today: date, month_start: date
) -> tuple[int, int]:
    if newest.day > today:  # a clock that runs a little ahead, just before midnight
        parameters = str(today), newest.vehicle, newest.source, str(month_start), str(today)
        ((today_m, month_m),) = select(connection, _UP_TO_TODAY, *parameters)
        return int(today_m or 0), int(month_m or 0)
    today_m = newest.distance_m if newest.day == today else 0
    month_m = newest.earlier_m + newest.distance_m if newest.day >= month_start else 0
    return today_m, month_m


def _position(newest: _NewestDay) -> tuple[float | None, float | None]:
    if newest.lat_e7 is None or newest.lon_e7 is None:
        return None, None
    return newest.lat_e7 / 1e7, newest.lon_e7 / 1e7


def _put_attention(
    connection: sa.Connection, calendar: Calendar, rows: list[VehicleStatus], period: tuple[date, date] | None
) -> None:
    kinds = listing.kinds_by_vehicle(connection, calendar, period)
    for row in rows:
        row.attention = kinds.get(row.vehicle, ())
        if is_phone_key(row.vehicle) or is_plate_key(row.vehicle):
            row.attention += (NO_VIN,)


def _without_bound_keys(connection: sa.Connection, rows: list[VehicleStatus], now_ms: int) -> Iterator[VehicleStatus]:
    """A key that is bound from a date keeps its earlier days, and is listed only where they count."""
    histories = bindings.histories(connection, (row.vehicle for row in rows))
    for row in rows:
        if row.vehicle in histories:
            owner = bindings.owner_at(histories[row.vehicle], row.vehicle, now_ms)
            if owner != row.vehicle:
                row.bound_to = owner
                row.attention = tuple(need for need in row.attention if need != NO_VIN)
        if row.days or row.period_km or not row.bound_to:
            yield row


def _rented_now(store: Store, connection: sa.Connection, scope: Scope, whole: Fleet) -> Iterator[VehicleStatus]:
    """Give the vehicles that have reported since the customer got them, with only its own km and positions."""
    rows_by_vehicle = defaultdict[str, list[VehicleStatus]](list)
    newest_keys = []
    for row in whole.vehicles:
        if _has_reported_in_this_rental(scope, row, whole.now_ms):
            rows_by_vehicle[row.vehicle].append(row)
            newest_keys.append(DayKey(row.last_date, row.source, row.vehicle))
    known_plates = plates.read(connection, list(rows_by_vehicle))
    newest_days = day_table.read(connection, newest_keys)

    for vehicle in vehicle_days.read(store, connection, list(rows_by_vehicle)):
        for row in rows_by_vehicle[vehicle.key]:
            since = min(whole.first, row.last_date)
            rentals = scope.during(vehicle.key, store.calendar.midnight_ms(since), whole.now_ms + 1)
            _put_figures(row, rented.figures(Timeline(vehicle.only([row.source])), rentals, since, whole.date), whole)
            row.plate = scope.plate(known_plates, vehicle.key, whole.now_ms)
            fix = newest_days[DayKey(row.last_date, row.source, vehicle.key)].estimate.gps.trusted
            if not (fix and scope.covers(vehicle.key, fix.time_ms)):
                row.lat = None
                row.lon = None
            yield row


def _has_reported_in_this_rental(scope: Scope, row: VehicleStatus, now_ms: int) -> bool:
    report_ms = round(row.last_report.timestamp() * 1000)
    return any(start <= report_ms < end for start, end in scope.during(row.vehicle, now_ms, now_ms + 1))


def _put_figures(row: VehicleStatus, figures: list[DayFigure], whole: Fleet) -> None:
    """Put a customer's figures in place of the row's. They are of this month, and of the newest day if it is older."""

    def km_between(first: date, last: date) -> float:
        return sum(figure.metres for figure in figures if first <= figure.date <= last) / 1000

    by_date: dict[date, DayFigure] = {}
    for figure in figures:
        by_date.setdefault(figure.date, DayFigure(figure.date)).add_apart(figure)
    last_day = by_date.get(row.last_date, DayFigure(row.last_date))
    last_range = range_km(last_day.metres, last_day.margin)
    row.last_day_km = last_day.metres / 1000
    row.last_day_low_km = last_range["low_km"]
    row.last_day_high_km = last_range["high_km"]
    row.today_km = km_between(whole.date, whole.date)
    row.month_km = km_between(whole.first, whole.date)
    row.period_km = row.month_km

    sums = Sums()
    for day in by_date.values():
        sums = sums.plus(Sums.of_day(0, day.grade, has_reports(day)))
    has_days_this_month = row.last_date >= whole.first
    row.days = sums.days if has_days_this_month else 0
    row.poor_days = sums.poor_days if has_days_this_month else 0
    row.quality = last_day.grade
