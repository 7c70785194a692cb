"""Taking an erased driver out of the names of jobs' stops, and out of their copies in progress, news and the log."""

from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sa
from msgspec import json, structs

from mileage.changes import change_schema, news, revisions
from mileage.db.database import KEYS_PER_QUERY, batched
from mileage.jobs import job_log, job_progress, job_schema, job_table
from mileage.jobs.rules.job import Job


def clean(connection: sa.Connection, cleaned: Callable[[str], str]) -> None:
    """`cleaned` gives what a stop's name becomes."""
    job_table.lock(connection)
    job_log.forget_erased_stops(connection, cleaned)
    ids = list(connection.scalars(sa.select(job_schema.jobs.c.id)))
    for some in batched(ids, KEYS_PER_QUERY):
        for job in job_table.read(connection, job_schema.jobs.c.id.in_(some)):
            names = {stop.name: cleaned(stop.name) for stop in job.stops}
            if renamed := {old: new for old, new in names.items() if old != new}:
                _rename(connection, job, renamed)


def _rename(connection: sa.Connection, job: Job, renamed: Mapping[str, str]) -> None:
    revisions.lock(connection)
    job_table.replace_stops(connection, _with_names(job, renamed))
    for progress in job_progress.of_jobs(connection, [job.id]).values():
        progress.job = _with_names(progress.job, renamed)
        job_progress.write(connection, [progress])
    told = sa.select(change_schema.news).filter_by(kind=news.Subject.JOB.value, vehicle_key=job.vehicle, name=job.id)
    for row in connection.execute(told).all():
        message = _with_names_in_json(json.decode(row.data), renamed)
        news.announce(connection, news.Subject.JOB, {(job.vehicle, job.id): message})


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
