"""Jobs, for programs: `Database.jobs`. The commands and the routes call this too."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import structs

from mileage.accounts.scope import EVERYTHING
from mileage.billing import customers
from mileage.core import clock
from mileage.core.errors import Conflict, Invalid, NotFound
from mileage.core.identity import folded_name
from mileage.days import day_table
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.db.retry import retrying
from mileage.inputs.documents.packages import Document, decoded
from mileage.jobs import job_json, job_list, job_schema, job_table, job_updates
from mileage.jobs.job_json import MAX_JOBS, Change, Where
from mileage.jobs.rules.answer import Row
from mileage.jobs.rules.job import Job
from mileage.vehicles import vehicle_keys
from mileage.vehicles.register import Register

WRITER = job_updates.Effort(60, 1, 0.3, True)
NAMED = 5

Fields = Mapping[str, Any]


class Dispatch:
    """A job, a condition and a change are the dicts that the HTTP API takes. Each call does all of its work or none."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def put(self, id: str, job: Document, *, only_new: bool = False) -> Row:
        """With `only_new`, a job with that id is refused, and not replaced."""
        given = job_json.read_job(decoded(job, object), str(id), self._store.calendar.zone, clock.now_ms())
        notice = self._enter([given], only_new)
        return self.get(given.id) | notice

    def put_all(self, jobs: Sequence[Fields] | bytes) -> Row:
        given = job_json.read_jobs(decoded(jobs, object), self._store.calendar.zone, clock.now_ms())
        return {"stored": len(given)} | self._enter(given, only_new=False)

    def get(self, id: str) -> Row:
        return job_list.one(self._store, EVERYTHING, str(id), clock.now_ms())

    def find(self, where: Fields | Where | None = None) -> list[Row]:
        return list(job_list.listed(self._store, EVERYTHING, job_json.as_model(where or {}, Where), clock.now_ms()))

    def change(self, where: Fields | Where, set: Fields | Change, *, dry_run: bool = False) -> list[Row]:
        """Returns the jobs as they were, in a form that `put_all` takes back."""
        change = job_json.as_model(set, Change)
        if not (fields := job_json.read_change(change, self._store.calendar.zone, clock.now_ms())):
            raise Invalid("set: it names nothing to change")
        return self._on_all(job_json.as_model(where, Where), fields, dry_run)

    def delete_all(self, where: Fields | Where, *, dry_run: bool = False) -> list[Row]:
        """Likewise."""
        return self._on_all(job_json.as_model(where, Where), None, dry_run)

    def delete(self, id: str) -> Row:
        if not (found := self.delete_all(Where([str(id).strip()]))):
            raise NotFound("there is no job with that id")
        return found[0]

    def _enter(self, given: list[Job], only_new: bool) -> Row:
        keys, doubts = retrying(self._write, given, only_new)
        job_updates.update_due(self._store, WRITER, keys)
        return {"notice": " ".join(doubts)} if doubts else {}

    def _write(self, given: list[Job], only_new: bool) -> tuple[list[str], list[str]]:
        with transaction(self._store.engine) as connection:
            keys = self._keys(connection, [(job.vehicle, job.started_ms) for job in given])
            job_table.lock(connection)
            if only_new and job_table.read(connection, job_schema.jobs.c.id.in_([job.id for job in given])):
                raise Conflict("there is a job with that id already")
            job_table.write(
                connection, [structs.replace(job, vehicle=key) for job, key in zip(given, keys, strict=True)]
            )
            silent = [
                key for key, some in day_table.sources_by_vehicle(connection, sorted({*keys})).items() if not some
            ]
            names = {folded_name(job.customer): job.customer for job in given if job.customer}
            unknown = [names[key] for key in sorted(names.keys() - customers.read(connection, list(names)).keys())]
        told = ("No points have come yet from {}.", silent), ("There is no customer {} yet.", unknown)
        return keys, [text.format(_some_of(found)) for text, found in told if found]

    def _on_all(self, where: Where, fields: dict[str, Any] | None, dry_run: bool) -> list[Row]:
        if where == Where():
            raise Invalid("where: give a condition, such as `until` for all jobs that start before a time")
        job_updates.update_due(self._store, WRITER if where.status else job_updates.READER)
        found = retrying(self._change, where, fields, dry_run)
        job_updates.update_due(self._store, WRITER)
        return found

    def _change(self, where: Where, fields: dict[str, Any] | None, dry_run: bool) -> list[Row]:
        with transaction(self._store.engine) as connection:
            if fields and "vehicle" in fields:
                time_ms = fields.get("started_ms", clock.now_ms())
                fields = fields | {"vehicle": self._keys(connection, [(fields["vehicle"], time_ms)])[0]}
            job_table.lock(connection)
            wanted = job_list.conditions(self._store, connection, EVERYTHING, where)
            if len(found := job_table.read(connection, *wanted, limit=MAX_JOBS + 1)) > MAX_JOBS:
                raise Invalid(f"where: it holds for over {MAX_JOBS:,} jobs, so take them in parts")
            rows, chosen = (
                job_list.whole(self._store, connection, EVERYTHING, found, clock.now_ms()),
                [job.id for job in found],
            )
            if dry_run:
                connection.rollback()
            elif fields:
                job_table.change(connection, [job_schema.jobs.c.id.in_(chosen)], fields)
                job_table.follow_bindings(connection, job_schema.jobs.c.id.in_(chosen))
            else:
                job_table.delete(connection, job_schema.jobs.c.id.in_(chosen))
        return rows

    def _keys(self, connection: sa.Connection, typed: list[tuple[str, int]]) -> list[str]:
        """A vehicle that has not reported yet is entered, so that its points come under the same spelling."""
        register = Register(connection, self._store.calendar)
        with job_json.naming("vehicle"):
            keys = [register.named(*each) for each in typed]
        spellings = vehicle_keys.lock(connection, sorted({*keys} - {*vehicle_keys.existing(connection, keys)}))
        return [spellings.get(key.upper(), key) for key in keys]


def _some_of(names: list[str]) -> str:
    return ", ".join(map(repr, names[:NAMED])) + f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)
