"""The tables of what is worked out for jobs: each job's progress, each vehicle's watch, and the fleet's pace.

They are written only under the sequencer's lock (`revisions.lock`).
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json

from mileage.core.messages import Message
from mileage.db import blobs
from mileage.db.alternatives import select_any
from mileage.db.database import BY_KEY, execute, execute_in, select, select_in, upsert
from mileage.distance.pieces import END_MS
from mileage.jobs import job_schema
from mileage.jobs.rules.job import Job, Progress, Seen, Status
from mileage.jobs.rules.pace import DEFAULT, Leg
from mileage.jobs.rules.steps import AT_ONCE, NextStep

NOW = 0
"""The `due_ms` after somebody wrote something, whose effect must show at once."""
SOON = 1
"""The `due_ms` after live points that a step cannot take in. Any higher one is a time, and can wait."""

_WATCH = job_schema.watches.c
# A day comes as one JSON array, since PyMySQL takes far longer over four values than over one.
_WATCH_AND_DAY = "w.data, JSON_ARRAY(d.distance_m, d.last_ms, d.lat_e7, d.lon_e7)"
_ITS_DAY = """
LEFT JOIN mileage_day d ON d.stat_date = w.stat_date AND d.source = w.source AND d.vehicle_key = w.vehicle_key"""
_BY_LAST_MS = "SELECT vehicle_key, data FROM mileage_job_progress /*! FORCE INDEX (mileage_job_progress_last) */"
_JOBS_WITH_PROGRESS = "mileage_job j JOIN mileage_job_progress p ON p.vehicle_key = j.vehicle_key AND p.job_id = j.id"


class Watch(Struct, array_like=True, gc=False):
    """Whether one vehicle's stored progress is up to date, and what live points must do to change it."""

    token: int = 0
    """Changes whenever a derivation that is under way would be out of date."""
    due_ms: int | None = None
    """How urgently it must be derived: `NOW`, `SOON` or a time, the lowest first. None while it is up to date."""
    changed_ms: int = END_MS
    """Up to when the timeline and the jobs are as they were at the last derivation."""
    seen: Seen | None = None
    next_step: NextStep = AT_ONCE
    steady_ms: int = END_MS
    """A live point from before this may change what has already happened."""
    last_day: date = date.max
    """No live point after this date concerns its jobs."""
    announced_ms: int = 0
    """When the change feed was last given its jobs."""

    def mark_due(self, due_ms: int, changed_ms: int) -> None:
        """Have the progress derived at least this urgently, and from this instant or an earlier one.

        `END_MS` as the instant raises only the urgency.
        """
        if self.due_ms is None or due_ms < self.due_ms:
            self.due_ms = due_ms
        self.changed_ms = min(self.changed_ms, changed_ms)
        if due_ms <= SOON:
            self.token = new_token()

    def is_provisional(self, progress: Progress) -> bool:
        """Whether the next derivation may change this job of the vehicle."""
        return self.due_ms is not None and progress.last_ms >= self.changed_ms


class LiveDay(Struct, array_like=True, gc=False):
    """The row of the day that a watch has seen, as it is now. Its fields are None if there is no such row."""

    distance_m: int | None
    last_ms: int | None
    lat_e7: int | None
    lon_e7: int | None


class WatchedVehicle(Struct, gc=False):
    watch: Watch
    day: LiveDay


class Learned(Struct, array_like=True):
    """The fleet's pace, and what it was learned from."""

    legs: list[Leg]
    date: date
    """When it was learned."""
    is_ample: bool
    """There was more history than it needed."""
    digest: str
    """Of the days that were sampled."""


_FORMAT = blobs.Format(Message("a job's progress"), 1)
WATCHES = blobs.Codec[Watch](Watch, _FORMAT)
PROGRESS = blobs.Codec[Progress](Progress, _FORMAT)
PACE = blobs.Codec[Learned](Learned, _FORMAT)
_decode_day = json.Decoder(LiveDay).decode


# Watches. Where `vehicles` is None, it stands for all.


def new_token() -> int:
    return secrets.randbits(63)


def any_watched(connection: sa.Connection) -> bool:
    return bool(select(connection, "SELECT 1 FROM mileage_job_watch LIMIT 1"))


def watches(connection: sa.Connection, vehicles: Iterable[str] | None) -> dict[str, Watch]:
    sql = f"SELECT vehicle_key, data FROM mileage_job_watch {BY_KEY} WHERE 1 = 1"
    return {vehicle: WATCHES.unpack(data) for vehicle, data in _select_for(connection, sql, vehicles)}


def watches_with_days(connection: sa.Connection, vehicles: Iterable[str]) -> dict[str, WatchedVehicle]:
    sql = f"SELECT w.vehicle_key, {_WATCH_AND_DAY} FROM mileage_job_watch w {_ITS_DAY} WHERE 1 = 1"
    rows = _select_for(connection, sql, vehicles, column="w.vehicle_key")
    return {vehicle: WatchedVehicle(WATCHES.unpack(watch), _decode_day(day)) for vehicle, watch, day in rows}


def due(connection: sa.Connection, first_ms: int, last_ms: int, limit: int | None) -> list[str]:
    """The vehicles whose `due_ms` is one of these two or between them, the most urgent first."""
    query = sa.select(_WATCH.vehicle_key).where(_WATCH.due_ms.between(first_ms, last_ms)).order_by(_WATCH.due_ms)
    return list(connection.scalars(query.limit(limit)))


def count_due(connection: sa.Connection) -> int:
    """The number of vehicles whose answers cannot be kept up by steps."""
    return int(execute(connection, f"SELECT COUNT(*) FROM mileage_job_watch WHERE due_ms <= {SOON}").scalar_one())


def write_watches(connection: sa.Connection, changed: Mapping[str, Watch]) -> None:
    rows = []
    for vehicle, watch in sorted(changed.items()):
        seen_date = str(watch.seen.date) if watch.seen else None
        seen_source = watch.seen.source if watch.seen else None
        rows.append((vehicle, watch.due_ms, seen_date, seen_source, WATCHES.pack(watch)))
    upsert(connection, job_schema.watches, ["vehicle_key"], ["due_ms", "stat_date", "source", "data"], rows)


# Progress


def every_vehicle(connection: sa.Connection) -> list[str]:
    """Every vehicle that has a job, or the progress of one."""
    sql = "SELECT vehicle_key FROM mileage_job UNION SELECT vehicle_key FROM mileage_job_progress"
    return sorted(vehicle for (vehicle,) in select(connection, sql))


def queues(connection: sa.Connection, vehicles: Iterable[str]) -> dict[str, list[Progress]]:
    """By vehicle and in their order, the jobs that are not over. Any other vehicle gives []."""
    return _as_queues(_select_for(connection, f"{_BY_LAST_MS} WHERE last_ms >= {END_MS}", vehicles))


def queues_since(connection: sa.Connection, since_ms: Mapping[str, int]) -> dict[str, list[Progress]]:
    """Like `queues`, with the jobs that were not over before each vehicle's instant."""
    sql = f"{_BY_LAST_MS} WHERE {{any}}"
    return _as_queues(select_any(connection, sql, "vehicle_key = ? AND last_ms >= ?", list(since_ms.items())))


def active(connection: sa.Connection, vehicles: Iterable[str] | None) -> Iterator[tuple[Progress, WatchedVehicle]]:
    """The active job of each vehicle that has one, with its watch."""
    sql = f"SELECT p.data, {_WATCH_AND_DAY} FROM mileage_job_progress p"
    sql += f" CROSS JOIN mileage_job_watch w ON w.vehicle_key = p.vehicle_key {_ITS_DAY}"
    sql += f" WHERE p.status = '{Status.ACTIVE}'"
    for progress, watch, day in _select_for(connection, sql, vehicles, column="p.vehicle_key"):
        yield PROGRESS.unpack(progress), WatchedVehicle(WATCHES.unpack(watch), _decode_day(day))


def of_jobs(connection: sa.Connection, ids: list[str]) -> dict[str, Progress]:
    """By id, the progress of those jobs that have any on the vehicle that they now belong to."""
    sql = f"SELECT j.id, p.data FROM {_JOBS_WITH_PROGRESS} WHERE j.id IN ({{keys}})"
    return {job_id: PROGRESS.unpack(data) for job_id, data in select_in(connection, sql, keys=ids)}


def free_before_ms(connection: sa.Connection, jobs: Iterable[Job]) -> dict[str, int]:
    """Take one job a vehicle. Returns by vehicle when the last of the jobs before it had ended, if there is any."""
    sql = f"SELECT j.vehicle_key, MAX(p.end_ms) FROM {_JOBS_WITH_PROGRESS} WHERE {{any}} GROUP BY 1"
    is_before = "j.vehicle_key = ? AND j.started_ms <= ? AND (j.started_ms < ? OR j.id < ?)"
    values = [(job.vehicle, job.started_ms, job.started_ms, job.id) for job in jobs]
    return {vehicle: end_ms for vehicle, end_ms in select_any(connection, sql, is_before, values) if end_ms}


def write(connection: sa.Connection, changed: Iterable[Progress]) -> None:
    rows = [
        (each.job.vehicle, each.job.id, each.status.value, each.end_ms, each.last_ms, each.done_m, PROGRESS.pack(each))
        for each in changed
    ]
    columns = ["status", "end_ms", "last_ms", "done_m", "data"]
    upsert(connection, job_schema.progress, ["vehicle_key", "job_id"], columns, sorted(rows))


def delete(connection: sa.Connection, vehicle: str, ids: Collection[str]) -> None:
    sql = "DELETE FROM mileage_job_progress WHERE vehicle_key = ? AND job_id IN ({keys})"
    execute_in(connection, sql, vehicle, keys=list(ids))


# The fleet's pace


def learned(connection: sa.Connection) -> Learned:
    """The stored pace, or else the default."""
    data = execute(connection, "SELECT data FROM mileage_pace").scalar()
    if data is None:
        return Learned(list(DEFAULT), date.min, is_ample=False, digest="")
    return PACE.unpack(data)


def write_learned(connection: sa.Connection, new: Learned) -> None:
    execute(connection, "REPLACE INTO mileage_pace VALUES (1, ?)", PACE.pack(new))


def _select_for(
    connection: sa.Connection, sql: str, vehicles: Iterable[str] | None, column: str = "vehicle_key"
) -> Iterable[Any]:
    """The rows of a query that ends in its WHERE clause, for these vehicles or else for all."""
    if vehicles is None:
        return select(connection, sql)
    return select_in(connection, f"{sql} AND {column} IN ({{keys}})", keys=list(vehicles))


def _as_queues(rows: Iterable[Any]) -> dict[str, list[Progress]]:
    found: dict[str, list[Progress]] = defaultdict(list)
    for vehicle, data in rows:
        found[vehicle].append(PROGRESS.unpack(data))
    for queue in found.values():
        queue.sort(key=lambda progress: (progress.job.started_ms, progress.job.id))
    return found
