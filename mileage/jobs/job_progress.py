"""What is worked out for jobs: each one's progress, and for each vehicle a watch that says what is due.

It is written only under the sequencer's lock.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from mileage.db import blobs
from mileage.db.database import BY_KEY, BY_VEHICLE, execute, execute_in, select, select_in, upsert
from mileage.distance.pieces import END_MS
from mileage.jobs import job_schema
from mileage.jobs.rules.job import Progress, Seen, Status
from mileage.jobs.rules.pace import DEFAULT, Leg
from mileage.jobs.rules.steps import DayRow

NOW, SOON = 0, 1
"""Due because somebody wrote, whose effect must show; and because live points need the track. Any other is a time."""

_WATCH, _PROGRESS = job_schema.watches.c, job_schema.progress.c
_WITH_ITS_DAY = """
SELECT w.vehicle_key, w.data, d.distance_m, d.last_ms, d.lat_e7, d.lon_e7 FROM mileage_job_watch w
LEFT JOIN mileage_day d ON d.stat_date = w.stat_date AND d.source = w.source AND d.vehicle_key = w.vehicle_key"""


class Watch(Struct, array_like=True, gc=False):
    token: int = 0
    """Changes whenever a derivation that is under way would be out of date."""
    due_ms: int | None = None
    """None while the progress is what the timeline gives. The lowest is derived first."""
    changed_ms: int = END_MS
    """Up to when the timeline and the jobs are as they were at the last derivation."""
    seen: Seen | None = None
    look: tuple[int, int] = (0, 0)
    """See `steps.next_look`."""
    steady_ms: int = END_MS
    """A live point from before this may change what has already happened."""
    reach: date = date.max
    """No live point after this date concerns its jobs."""
    told_ms: int = 0

    def mark(self, due_ms: int, changed_ms: int) -> None:
        self.due_ms = due_ms if self.due_ms is None else min(self.due_ms, due_ms)
        self.changed_ms = min(self.changed_ms, changed_ms)
        if due_ms <= SOON:
            self.token = secrets.randbits(63)


class Learned(Struct, array_like=True):
    legs: list[Leg]
    date: date
    is_ample: bool
    """There was more history than it needed."""
    digest: str


_FORMAT = blobs.Format("a job's progress", 1)
WATCHES = blobs.Codec[Watch](Watch, _FORMAT)
PROGRESS = blobs.Codec[Progress](Progress, _FORMAT)
PACE = blobs.Codec[Learned](Learned, _FORMAT)


def any_watched(connection: sa.Connection) -> bool:
    return bool(select(connection, "SELECT 1 FROM mileage_job_watch LIMIT 1"))


def watches(connection: sa.Connection, vehicles: Iterable[str] | None) -> dict[str, Watch]:
    rows = _of(connection, f"SELECT vehicle_key, data FROM mileage_job_watch {BY_KEY} WHERE 1 = 1", vehicles)
    return {vehicle: WATCHES.unpack(data) for vehicle, data in rows}


def with_days(connection: sa.Connection, vehicles: Iterable[str] | None) -> Iterator[tuple[str, Watch, DayRow | None]]:
    """Each with the day that it has seen, as that is now."""
    for vehicle, data, metres, last_ms, lat, lon in _of(connection, _WITH_ITS_DAY + " WHERE 1 = 1", vehicles, "w."):
        seen = (watch := WATCHES.unpack(data)).seen
        yield vehicle, watch, _day_row(seen.date, metres, last_ms, lat, lon) if seen and last_ms else None


def due(connection: sa.Connection, first_ms: int, last_ms: int, limit: int | None) -> list[str]:
    query = sa.select(_WATCH.vehicle_key).where(_WATCH.due_ms.between(first_ms, last_ms)).order_by(_WATCH.due_ms)
    return list(connection.scalars(query.limit(limit)))


def count_due(connection: sa.Connection) -> int:
    """Those whose answers cannot be kept up by steps."""
    return int(select(connection, f"SELECT COUNT(*) FROM mileage_job_watch WHERE due_ms <= {SOON}")[0][0])


def write_watches(connection: sa.Connection, changed: Mapping[str, Watch]) -> None:
    rows = [
        (vehicle, each.due_ms, each.seen and str(each.seen.date), each.seen and each.seen.source, WATCHES.pack(each))
        for vehicle, each in sorted(changed.items())
    ]
    upsert(connection, job_schema.watches, ["vehicle_key"], _WATCH.keys()[1:], rows)


def every_vehicle(connection: sa.Connection) -> list[str]:
    """That has a job, or progress."""
    sql = "SELECT vehicle_key FROM mileage_job UNION SELECT vehicle_key FROM mileage_job_progress"
    return sorted(vehicle for (vehicle,) in select(connection, sql))


def queues(connection: sa.Connection, vehicles: Iterable[str], since_ms: int = END_MS) -> dict[str, list[Progress]]:
    """In their order, the jobs that were not over before that instant."""
    sql = "SELECT vehicle_key, data FROM mileage_job_progress /*! FORCE INDEX (mileage_job_progress_last) */"
    return _by_vehicle(_of(connection, f"{sql} WHERE last_ms >= {since_ms}", vehicles))


def active(connection: sa.Connection, vehicles: Iterable[str] | None) -> dict[str, list[Progress]]:
    sql = f"SELECT vehicle_key, data FROM mileage_job_progress WHERE status = '{Status.ACTIVE}'"
    return _by_vehicle(_of(connection, sql, vehicles))


def of_jobs(connection: sa.Connection, ids: list[str]) -> dict[str, Progress]:
    sql = "SELECT j.id, p.data FROM mileage_job j JOIN mileage_job_progress p ON p.vehicle_key = j.vehicle_key"
    sql += " AND p.job_id = j.id WHERE j.id IN ({keys})"
    return {name: PROGRESS.unpack(data) for name, data in select_in(connection, sql, keys=ids)}


def free_ms(connection: sa.Connection, vehicle: str, before: tuple[int, str]) -> int:
    """When the last of the jobs before that start and id had ended."""
    sql = "SELECT MAX(p.end_ms) FROM mileage_job j JOIN mileage_job_progress p ON p.vehicle_key = j.vehicle_key"
    sql += " AND p.job_id = j.id WHERE j.vehicle_key = ? AND (j.started_ms < ? OR (j.started_ms = ? AND j.id < ?))"
    return int(select(connection, sql, vehicle, before[0], *before)[0][0] or 0)


def write(connection: sa.Connection, changed: Iterable[Progress]) -> None:
    rows = [
        (each.job.vehicle, each.job.id, each.status.value, each.end_ms, each.last_ms, each.done_m, PROGRESS.pack(each))
        for each in changed
    ]
    upsert(connection, job_schema.progress, _PROGRESS.keys()[:2], _PROGRESS.keys()[2:], sorted(rows))


def delete(connection: sa.Connection, vehicle: str, ids: Collection[str]) -> None:
    sql = "DELETE FROM mileage_job_progress WHERE vehicle_key = ? AND job_id IN ({keys})"
    execute_in(connection, sql, vehicle, keys=list(ids))


def day_rows(connection: sa.Connection, newest: Mapping[str, tuple[str, date]]) -> dict[str, list[DayRow]]:
    """For each vehicle's source and date, its days that have reports, from the day before."""
    alike, found = defaultdict[tuple[str, date], list[str]](list), defaultdict[str, list[DayRow]](list)
    for vehicle, key in newest.items():
        alike[key].append(vehicle)
    sql = f"SELECT vehicle_key, stat_date, distance_m, last_ms, lat_e7, lon_e7 FROM mileage_day {BY_VEHICLE}"
    sql += " WHERE source = ? AND stat_date >= ? AND counted_in IS NULL AND last_ms > 0 AND vehicle_key IN ({keys})"
    for (source, day), some in alike.items():
        for vehicle, when, *rest in sorted(select_in(connection, sql, source, str(day - timedelta(1)), keys=some)):
            found[vehicle].append(_day_row(date.fromisoformat(str(when)), *rest))
    return found


def day_tokens(connection: sa.Connection, vehicles: list[str], since: date) -> dict[str, int]:
    """Each changes with any write to the vehicle's days from that date on."""
    sql = f"SELECT vehicle_key, SUM(token & 4294967295) FROM mileage_day {BY_VEHICLE} WHERE stat_date >= ?"
    return dict(select_in(connection, sql + " AND vehicle_key IN ({keys}) GROUP BY 1", str(since), keys=vehicles))


def learned(connection: sa.Connection) -> Learned:
    found = select(connection, "SELECT data FROM mileage_pace")
    return PACE.unpack(found[0][0]) if found else Learned(list(DEFAULT), date.min, False, "")


def write_learned(connection: sa.Connection, new: Learned) -> None:
    execute(connection, "REPLACE INTO mileage_pace VALUES (1, ?)", PACE.pack(new))


def _of(connection: sa.Connection, sql: str, vehicles: Iterable[str] | None, table: str = "") -> Iterable[Any]:
    if vehicles is None:
        return select(connection, sql)
    return select_in(connection, f"{sql} AND {table}vehicle_key IN ({{keys}})", keys=list(vehicles))


def _by_vehicle(rows: Iterable[Any]) -> dict[str, list[Progress]]:
    found = defaultdict[str, list[Progress]](list)
    for vehicle, data in rows:
        found[vehicle].append(PROGRESS.unpack(data))
    for queue in found.values():
        queue.sort(key=lambda each: (each.job.started_ms, each.job.id))
    return found


def _day_row(day: date, metres: int, last_ms: int, lat_e7: int | None, lon_e7: int | None) -> DayRow:
    return DayRow(day, metres, last_ms, None if lat_e7 is None or lon_e7 is None else (lat_e7, lon_e7))
