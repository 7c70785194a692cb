"""The table of jobs as they were given. Only this module writes it, and it queues a note of each write.

A job has two keys. Its given key is the vehicle that it was entered for. Its vehicle key is the vehicle that does it,
which is another one if the given key has since been bound to that.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from mileage.changes import change_queue
from mileage.changes.change_queue import About, Note
from mileage.core.identity import folded_name
from mileage.core.messages import Message
from mileage.db import blobs, schema
from mileage.db.alternatives import select_any
from mileage.db.database import KEYS_PER_QUERY, batched, select_in
from mileage.jobs import job_schema
from mileage.jobs.rules.job import Job, Stop
from mileage.vehicles import bindings

Condition = sa.ColumnElement[bool]

STOPS = blobs.Codec[tuple[Stop, ...]](tuple[Stop, ...], blobs.Format(Message("a job"), 1))

_JOB = job_schema.jobs.c


def lock(connection: sa.Connection) -> None:
    """Be the only one to enter or change jobs until the transaction ends."""
    connection.execute(sa.select(schema.meta).filter_by(name="jobs").with_for_update())


def read(connection: sa.Connection, *conditions: Condition, limit: int | None = None, offset: int = 0) -> list[Job]:
    """The jobs that meet the conditions, in the order in which a vehicle does them."""
    query = sa.select(job_schema.jobs).where(*conditions).order_by(_JOB.started_ms, _JOB.id)
    rows = connection.execute(query.limit(limit).offset(offset or None))
    return [_job(row, row.vehicle_key) for row in rows]


def starting_from(connection: sa.Connection, from_ms: Mapping[str, int]) -> dict[str, list[Job]]:
    """By vehicle and in their order, the jobs that start at its instant or later. Any other vehicle gives []."""
    sql = "SELECT * FROM mileage_job /*! FORCE INDEX (mileage_job_vehicle) */ WHERE {any} ORDER BY started_ms, id"
    found: dict[str, list[Job]] = defaultdict(list)
    for row in select_any(connection, sql, "vehicle_key = ? AND started_ms >= ?", list(from_ms.items())):
        found[row.vehicle_key].append(_job(row, row.vehicle_key))
    return found


def starts_ms(connection: sa.Connection, ids: Sequence[str]) -> dict[str, int]:
    """By id, the start of each of these jobs that exists."""
    return dict(select_in(connection, "SELECT id, started_ms FROM mileage_job WHERE id IN ({keys})", keys=ids))


def as_given(connection: sa.Connection, ids: Sequence[str]) -> dict[str, Job]:
    """By id, those of these jobs that exist, each with its given key as its vehicle."""
    found = {}
    for some in batched(ids, KEYS_PER_QUERY):
        for row in connection.execute(sa.select(job_schema.jobs).where(_JOB.id.in_(some))):
            found[row.id] = _job(row, row.given_key)
    return found


def write(connection: sa.Connection, jobs: list[Job]) -> None:
    """Store these jobs. Each takes the place of any job with its id."""
    for some in batched(jobs, KEYS_PER_QUERY):
        delete(connection, [job.id for job in some])
        connection.execute(job_schema.jobs.insert(), [_row(job) for job in some])
        _queue_notes(connection, [_note(job.vehicle, job.started_ms, job.ended_ms) for job in some])


def change(connection: sa.Connection, ids: Sequence[str], fields: Mapping[str, Any]) -> None:
    """Set fields of the jobs with these ids. They are named as in `Job`, and may be any but its id and its stops."""
    _update(connection, ids, _columns(fields))


def replace_stops(connection: sa.Connection, job: Job) -> None:
    """Give the stored job this one's stops. Nothing else of it changes."""
    _update(connection, [job.id], {"stops": STOPS.pack(job.stops)})


def delete(connection: sa.Connection, ids: Sequence[str]) -> None:
    for some in batched(ids, KEYS_PER_QUERY):
        _queue_notes(connection, _notes_of_stored(connection, some))
        connection.execute(job_schema.jobs.delete().where(_JOB.id.in_(some)))


def follow_bindings(connection: sa.Connection, condition: Condition) -> None:
    """Give each job that meets the condition to the vehicle that its given key is bound to at the job's start."""
    query = sa.select(_JOB.id, _JOB.given_key, _JOB.vehicle_key, _JOB.started_ms).where(condition)
    rows = connection.execute(query).all()
    histories = bindings.histories(connection, {row.given_key for row in rows})
    ids_by_new_owner: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        owner = bindings.owner_at(histories.get(row.given_key, ()), row.given_key, row.started_ms)
        if owner != row.vehicle_key:
            ids_by_new_owner[owner].append(row.id)
    for owner, ids in ids_by_new_owner.items():
        _update(connection, ids, {"vehicle_key": owner})


def _update(connection: sa.Connection, ids: Sequence[str], columns: dict[str, Any]) -> None:
    for some in batched(ids, KEYS_PER_QUERY):
        notes_before = _notes_of_stored(connection, some)
        connection.execute(job_schema.jobs.update().where(_JOB.id.in_(some)).values(columns))
        _queue_notes(connection, notes_before + _notes_of_stored(connection, some))


def _notes_of_stored(connection: sa.Connection, ids: Sequence[str]) -> list[Note]:
    """A note for each of these jobs as it is stored now. It locks their rows."""
    query = sa.select(_JOB.vehicle_key, _JOB.started_ms, _JOB.ended_ms).where(_JOB.id.in_(ids)).with_for_update()
    return [_note(row.vehicle_key, row.started_ms, row.ended_ms) for row in connection.execute(query)]


def _note(vehicle: str, started_ms: int, ended_ms: int | None) -> Note:
    """A job matters to its vehicle's queue from its start, or from its end if it was cancelled before that."""
    return Note(About.JOBS, vehicle, min(started_ms, ended_ms or started_ms))


def _queue_notes(connection: sa.Connection, notes: list[Note]) -> None:
    change_queue.put_notes(connection, sorted(set(notes)))


def _row(job: Job) -> dict[str, Any]:
    fields = {name: getattr(job, name) for name in Job.__struct_fields__}
    return _columns(fields) | {"stops": STOPS.pack(job.stops)}


def _columns(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The columns that hold these fields of a job."""
    columns = dict(fields)
    if "vehicle" in fields:
        del columns["vehicle"]
        columns["given_key"] = fields["vehicle"]
        columns["vehicle_key"] = fields["vehicle"]
    if "customer" in fields:
        columns["customer"] = folded_name(fields["customer"])
        columns["customer_name"] = fields["customer"]
    return columns


def _job(row: Any, vehicle: str) -> Job:
    return Job(row.id, vehicle, row.started_ms, STOPS.unpack(row.stops), row.customer_name, row.ended_ms)
