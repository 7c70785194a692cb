"""Jobs as they were given. `capture` queues every write to them, however it is made."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa
from msgspec import msgpack

from mileage.identity import folded_name
from mileage.jobs.job import Job, Stop
from mileage.store import bindings, job_schema, schema
from mileage.store.chunk import check_format
from mileage.store.database import KEYS_PER_QUERY, batched

Condition = sa.ColumnElement[bool]

_FORMAT = b"\x01"
_JOB = job_schema.jobs.c
_decode = msgpack.Decoder(tuple[Stop, ...]).decode


def lock(connection: sa.Connection) -> None:
    """Be the only one to enter or change jobs until the transaction ends."""
    connection.execute(sa.select(schema.meta).filter_by(name="jobs").with_for_update())


def read(connection: sa.Connection, *conditions: Condition, limit: int | None = None, offset: int = 0) -> list[Job]:
    """In the order in which a vehicle does them."""
    query = sa.select(job_schema.jobs).where(*conditions).order_by(_JOB.started_ms, _JOB.id).limit(limit)
    return [_job(row) for row in connection.execute(query.offset(offset or None))]


def write(connection: sa.Connection, jobs: list[Job]) -> None:
    """Each takes the place of the one with its id."""
    for some in batched(jobs, KEYS_PER_QUERY):
        delete(connection, _JOB.id.in_([job.id for job in some]))
        connection.execute(job_schema.jobs.insert(), [_row(job) for job in some])


def change(connection: sa.Connection, conditions: Iterable[Condition], fields: Mapping[str, Any]) -> None:
    """`fields` are those of `Job`, but for its id and its stops."""
    connection.execute(job_schema.jobs.update().where(*conditions).values(_columns(fields)))


def replace_stops(connection: sa.Connection, job: Job) -> None:
    """Nothing else of the stored job changes."""
    connection.execute(job_schema.jobs.update().where(_JOB.id == job.id).values(stops=_row(job)["stops"]))


def delete(connection: sa.Connection, *conditions: Condition) -> None:
    connection.execute(job_schema.jobs.delete().where(*conditions))


def follow_bindings(connection: sa.Connection, condition: Condition) -> None:
    """Each goes to the vehicle that its given key is bound to at its start."""
    query = sa.select(_JOB.id, _JOB.given_key, _JOB.vehicle_key, _JOB.started_ms).where(condition)
    rows, moving = list(connection.execute(query)), defaultdict[str, list[str]](list)
    histories = bindings.histories(connection, {row.given_key for row in rows})
    for row in rows:
        owner = bindings.owner_at(histories.get(row.given_key, ()), row.given_key, row.started_ms)
        moving[owner] += [row.id] * (owner != row.vehicle_key)
    for owner, ids in moving.items():
        for some in batched(ids, KEYS_PER_QUERY):
            connection.execute(job_schema.jobs.update().where(_JOB.id.in_(some)).values(vehicle_key=owner))


def _row(job: Job) -> dict[str, Any]:
    fields = {name: getattr(job, name) for name in Job.__struct_fields__}
    return _columns(fields) | {"stops": _FORMAT + msgpack.encode(job.stops)}


def _columns(fields: Mapping[str, Any]) -> dict[str, Any]:
    columns = dict(fields)
    if "vehicle" in fields:
        columns["given_key"] = columns["vehicle_key"] = columns.pop("vehicle")
    if "customer" in fields:
        columns |= {"customer": folded_name(fields["customer"]), "customer_name": fields["customer"]}
    return columns


def _job(row: Any) -> Job:
    check_format(row.stops, _FORMAT, "a job")
    return Job(row.id, row.vehicle_key, row.started_ms, _decode(row.stops[1:]), row.customer_name, row.ended_ms)
