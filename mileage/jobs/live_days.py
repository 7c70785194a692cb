"""What jobs read from the rows of a vehicle's newest days, where a track would cost too much."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from mileage.db.database import BY_VEHICLE, select_in
from mileage.jobs.rules.steps import DayRow

_ROWS = f"""
SELECT vehicle_key, stat_date, distance_m, last_ms, lat_e7, lon_e7 FROM mileage_day {BY_VEHICLE}
WHERE source = ? AND stat_date >= ? AND counted_in IS NULL AND last_ms > 0 AND vehicle_key IN ({{keys}})"""
_TOKENS = f"""
SELECT vehicle_key, SUM(token & 4294967295) FROM mileage_day {BY_VEHICLE}
WHERE stat_date >= ? AND vehicle_key IN ({{keys}}) GROUP BY 1"""


class SourceDay(NamedTuple):
    source: str
    date: date


def rows_from_the_day_before(connection: sa.Connection, days: Mapping[str, SourceDay]) -> dict[str, list[DayRow]]:
    """By vehicle and in order, its days in that source that have reports, from the day before that date on."""
    vehicles_by_day: dict[SourceDay, list[str]] = defaultdict(list)
    for vehicle, day in days.items():
        vehicles_by_day[day].append(vehicle)

    found: dict[str, list[DayRow]] = defaultdict(list)
    for day, vehicles in vehicles_by_day.items():
        rows = select_in(connection, _ROWS, day.source, str(day.date - timedelta(1)), keys=vehicles)
        for vehicle, stat_date, distance_m, last_ms, lat_e7, lon_e7 in sorted(rows):
            found[vehicle].append(day_row(date.fromisoformat(str(stat_date)), distance_m, last_ms, lat_e7, lon_e7))
    return found


def token_sums(connection: sa.Connection, vehicles: list[str], since: date) -> dict[str, int]:
    """For each vehicle, a number that changes with any write to its days from that date on."""
    return dict(select_in(connection, _TOKENS, str(since), keys=vehicles))


def day_row(day: date, distance_m: int, last_ms: int, lat_e7: int | None, lon_e7: int | None) -> DayRow:
    if lat_e7 is None or lon_e7 is None:
        return DayRow(day, distance_m, last_ms, None)
    return DayRow(day, distance_m, last_ms, (lat_e7, lon_e7))
