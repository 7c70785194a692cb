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
KEYS_PER_CALL = 500
_REPLACE, _MERGE = 0, 1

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
        """The report of one point. Its position is left out unless it is a fix."""
        reported = zip(VALUES, [*point.measurements().values(), soc_percent], strict=True)
        values = {name: value for name, value in reported if value is not None}
        if not has_fix(point):
            values.pop("latitude", None)
            values.pop("longitude", None)
        return cls(protocol, vehicle, plate, point.time_ms, received_ms, values)


Waiting = dict[tuple[str, str], Latest]
"""The reports that are yet to be written, by protocol and vehicle."""


def hold(waiting: Waiting, report: Latest) -> None:
    """Add a report to those that wait. Of a vehicle's two the newer stays, with the values that only the older has."""
    key = report.protocol, report.vehicle
    other = waiting.get(key)
    if other is None:
        waiting[key] = report
    elif other.event_time_ms <= report.event_time_ms:
        report.values = other.values | report.values
        waiting[key] = report
    else:
        other.values = report.values | other.values


def write_frames(client: redis.Redis, reports: Sequence[Latest]) -> None:
    """Keep each vehicle's newest raw record in Redis, for each protocol."""
    for some in batched(reports, KEYS_PER_CALL):
        names = [f"vehicle:realtime-raw:{report.protocol}:{report.vehicle}" for report in some]
        client.eval(_KEEP_NEWER, len(some), *names, TTL_S, _REPLACE, *(report.frame for report in some))


def write_values(client: redis.Redis, reports: Sequence[Latest]) -> None:
    """Merge the reports into each vehicle's newest values in Redis."""
    for some in batched(sorted(reports, key=lambda report: report.event_time_ms), KEYS_PER_CALL):
        names = [f"vehicle:latest:{report.vehicle}" for report in some]
        client.eval(_KEEP_NEWER, len(some), *names, TTL_S, _MERGE, *map(_as_json, some))


def write_to_database(connection: sa.Connection, calendar: Calendar, reports: Sequence[Latest]) -> None:
    """Merge the reports into the tables of snapshots and locations. Those are by VIN, so a phone's key is left out."""
    snapshots = []
    locations = []
    for report in sorted(reports, key=lambda report: (report.vehicle, report.event_time_ms)):
        if is_phone_key(report.vehicle):
            continue
        protocol = report.protocol.upper()
        event_time = calendar.wall_text(report.event_time_ms)
        received_at = calendar.wall_text(report.received_at_ms)
        values = map(report.values.get, VALUES)
        snapshots.append((protocol, report.vehicle, report.plate, event_time, received_at, report.event_time_ms))
        locations.append((report.vehicle, report.plate, *values, event_time, report.event_time_ms))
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
