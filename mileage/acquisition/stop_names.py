"""Taking an erased driver out of the names of jobs' stops, and out of their copies in progress and in the news."""

from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sa
from msgspec import json, structs

from mileage.jobs.job import Job
from mileage.store import changes, job_progress, job_schema, jobs, news, schema
from mileage.store.database import KEYS_PER_QUERY, batched


def clean(connection: sa.Connection, cleaned: Callable[[str], str]) -> None:
    """`cleaned` gives what a stop's name becomes."""
    jobs.lock(connection)
    ids = list(connection.scalars(sa.select(job_schema.jobs.c.id)))
    for some in batched(ids, KEYS_PER_QUERY):
        for job in jobs.read(connection, job_schema.jobs.c.id.in_(some)):
            names = {stop.name: cleaned(stop.name) for stop in job.stops}
            if renamed := {old: new for old, new in names.items() if old != new}:
                _rename(connection, job, renamed)


def _rename(connection: sa.Connection, job: Job, renamed: Mapping[str, str]) -> None:
    changes.lock(connection)
    jobs.replace_stops(connection, _with_names(job, renamed))
    for progress in job_progress.of_jobs(connection, [job.id]).values():
        progress.job = _with_names(progress.job, renamed)
        job_progress.write(connection, [progress])
    told = sa.select(schema.news).filter_by(kind=news.Kind.JOB.value, vehicle_key=job.vehicle, name=job.id)
    for row in connection.execute(told).all():
        message = _with_names_in_json(json.decode(row.data), renamed)
        news.tell(connection, news.Kind.JOB, {(job.vehicle, job.id): message})


def _with_names(job: Job, renamed: Mapping[str, str]) -> Job:
    stops = tuple(structs.replace(stop, name=renamed.get(stop.name, stop.name)) for stop in job.stops)
    return structs.replace(job, stops=stops)


def _with_names_in_json(value: Any, renamed: Mapping[str, str]) -> Any:
    """A job's id, vehicle and customer stay, even if a stop is called the same."""
    if isinstance(value, dict):
        kept = {name: value[name] for name in ("id", "vehicle", "customer") if name in value}
        return {name: _with_names_in_json(each, renamed) for name, each in value.items()} | kept
    if isinstance(value, list):
        return [_with_names_in_json(each, renamed) for each in value]
    return renamed.get(value, value) if isinstance(value, str) else value
