"""Each vehicle's newest values, in Redis and in the database. An older report never replaces a newer one."""

from collections.abc import Sequence
from typing import Any

import msgspec
import redis
import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.identity import is_phone_key
from mileage.core.point import Point
from mileage.db.database import batched, merge
from mileage.distance.gps import has_fix
from mileage.vehicles import vehicle_schema

VALUES = ("latitude", "longitude", "speed_kmh", "total_mileage_km", "soc_percent")
TTL_S = 30 * 86_400

# ARGV holds the expiry, whether to merge, and then a JSON object for each key.
_KEEP_NEWER = """
for i, key in ipairs(KEYS) do
  local text, readable, old = ARGV[i + 2], pcall(cjson.decode, redis.pcall('GET', key))
  local new = cjson.decode(text)
  if not readable or type(old) ~= 'table' or type(old.event_time_ms) ~= 'number' then old = nil end
  if not old or old.event_time_ms <= new.event_time_ms then
    if old and ARGV[2] == '1' then
      for name, value in pairs(new) do old[name] = value end
      text = cjson.encode(old)
    end
    redis.call('SET', key, text, 'EX', ARGV[1])
  end
end
"""


class Latest(msgspec.Struct, gc=False):
    protocol: str
    vehicle: str
    plate: str
    event_time_ms: int
    received_at_ms: int
    values: dict[str, float]
    """Those of `VALUES` that were reported. One that is absent keeps what was stored."""
    frame: bytes = b""
    """The raw record's JSON."""

    @classmethod
    def of(
        cls, protocol: str, vehicle: str, plate: str, point: Point, soc_percent: int | None, received_ms: int
    ) -> "Latest":
        measured = [*zip(VALUES, [*point.measurements().values(), soc_percent], strict=True)]
        values = {name: value for name, value in measured[0 if has_fix(point) else 2 :] if value is not None}
        return cls(protocol, vehicle, plate, point.time_ms, received_ms, values)


Waiting = dict[tuple[str, str], Latest]


def hold(waiting: Waiting, report: Latest) -> None:
    """The newer of two stays, with the values that only the older has."""
    if other := waiting.get(key := (report.protocol, report.vehicle)):
        older, report = (other, report) if other.event_time_ms <= report.event_time_ms else (report, other)
        report.values = older.values | report.values
    waiting[key] = report


def write_frames(client: redis.Redis, reports: Sequence[Latest]) -> None:
    for some in batched(reports, 500):
        names = [f"vehicle:realtime-raw:{report.protocol}:{report.vehicle}" for report in some]
        client.eval(_KEEP_NEWER, len(some), *names, TTL_S, 0, *(report.frame for report in some))


def write_values(client: redis.Redis, reports: Sequence[Latest]) -> None:
    for some in batched(sorted(reports, key=lambda report: report.event_time_ms), 500):
        names = [f"vehicle:latest:{report.vehicle}" for report in some]
        client.eval(_KEEP_NEWER, len(some), *names, TTL_S, 1, *map(_as_json, some))


def write_to_database(connection: sa.Connection, calendar: Calendar, reports: Sequence[Latest]) -> None:
    snapshots, locations = [], []
    for report in sorted(reports, key=lambda report: (report.vehicle, report.event_time_ms)):
        if not is_phone_key(report.vehicle):
            event_time, received_at = map(calendar.wall_text, (report.event_time_ms, report.received_at_ms))
            who = report.vehicle, report.plate
            snapshots.append((report.protocol.upper(), *who, event_time, received_at, report.event_time_ms))
            locations.append((*who, *map(report.values.get, VALUES), event_time, report.event_time_ms))
    _upsert_newer(connection, vehicle_schema.snapshots, snapshots)
    _upsert_newer(connection, vehicle_schema.locations, locations)


def _as_json(report: Latest) -> bytes:
    names = {"vehicle_key": report.vehicle, "plate": report.plate, "protocol": report.protocol}
    times = {"event_time_ms": report.event_time_ms, "received_at_ms": report.received_at_ms}
    return msgspec.json.encode({**names, **times, **report.values})


def _upsert_newer(connection: sa.Connection, table: sa.Table, rows: list[Any]) -> None:
    """MySQL assigns from left to right, so `event_time_ms` is each table's last column."""
    changes = (
        f"{name} = CASE WHEN new(event_time_ms) >= event_time_ms THEN COALESCE(new({name}), {name}) ELSE {name} END"
        for name in table.columns.keys()[len(table.primary_key) :]
    )
    merge(connection, table, rows, changes)
