"""The segment rules for the Python peers, on a plain list that any state store can hold. Needs only PyMySQL."""

import os
import time
from datetime import datetime, timedelta
from functools import cache, lru_cache
from math import asin, cos, radians, sin, sqrt
from typing import Any

import pymysql

_COLUMNS = (
    "first_event_time, last_event_time, gps_mileage_km, speed_integral_km, odometer_mileage_km, accepted_points, "
    "bad_jump_segments, long_gap_segments, out_of_order_points, odometer_anomalies, data_quality"
)
UPSERT = (
    f"INSERT INTO vehicle_daily_mileage_jt808 (stat_date, vehicle_key, vin, phone, {_COLUMNS})"
    f" VALUES ({', '.join(['%s'] * 15)}) ON DUPLICATE KEY UPDATE "
) + ", ".join(f"{column} = VALUES({column})" for column in _COLUMNS.split(", "))
FIRST, LAST, LAT, LON, SPEED, GPS, INTEGRAL, ODOMETER, READING, READ_AT, ACCEPTED, JUMPS, GAPS, LATE, ANOMALIES = range(
    15
)


def connect() -> "pymysql.Connection[Any]":
    user, password, port, database = (os.environ[f"PEER_{name}"] for name in ("USER", "PASSWORD", "PORT", "DATABASE"))
    connection = pymysql.connect(host="127.0.0.1", user=user, password=password, port=int(port), database=database)
    connection.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    return connection


@cache
def note_first_record() -> None:
    print(f"FIRST {time.time()}", flush=True)


def date_of(time_ms: int) -> str:
    return _date((time_ms + 28_800_000) // 86_400_000)


def fold(day: list[Any] | None, envelope: Any) -> list[Any]:
    snapshot, time_ms = envelope.telemetry_snapshot, envelope.event_time_ms
    lat, lon, speed, reading = snapshot.latitude, snapshot.longitude, snapshot.speed_kmh, snapshot.total_mileage_km
    if day is None:
        day = [time_ms, 0, 0, 0, 0, 0, 0, None, None, 0, 0, 0, 0, 0, 0]
    elif time_ms <= day[LAST]:
        day[LATE] += 1
        return day
    elif (seconds := (time_ms - day[LAST]) / 1000) > 300:
        day[GAPS] += 1
    else:
        north, east = sin(radians(lat - day[LAT]) / 2), sin(radians(lon - day[LON]) / 2)
        km = 12_742.0176 * asin(sqrt(north * north + cos(radians(lat)) * cos(radians(day[LAT])) * east * east))
        if km * 3600 > 200 * seconds or (seconds <= 10 and km > 0.3):
            day[JUMPS] += 1
        else:
            day[GPS] += km
            day[INTEGRAL] += (speed + day[SPEED]) * seconds / 7200
    if reading:
        rise = reading - (day[READING] or reading)
        good = 0 <= rise <= 200 * (time_ms - day[READ_AT]) / 3_600_000 + 1
        day[ODOMETER], day[READING], day[READ_AT] = (day[ODOMETER] or 0) + rise * good, reading, time_ms
        day[ANOMALIES] += not good
    day[LAST : SPEED + 1] = time_ms, lat, lon, speed
    day[ACCEPTED] += 1
    return day


def row(date: str, vin: str, phone: str, day: list[Any]) -> tuple[Any, ...]:
    times = (datetime(1970, 1, 1, 8) + timedelta(milliseconds=day[end]) for end in (FIRST, LAST))
    quality = "GOOD" if vin and day[ACCEPTED] >= 2 and max(day[JUMPS], day[GAPS]) <= 10 else "PARTIAL"
    return date, vin or f"jt808:{phone}", vin, phone, *times, *day[GPS : ODOMETER + 1], *day[ACCEPTED:], quality


@lru_cache
def _date(number: int) -> str:
    return str((datetime(1970, 1, 1) + timedelta(number)).date())
