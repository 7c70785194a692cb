"""Jobs, for programs: `Database.jobs`. The commands and the routes call this too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.accounts.scope import EVERYTHING
from mileage.api.plain_text import ForPython
from mileage.billing import customers
from mileage.changes import catching_up
from mileage.changes.log import Author
from mileage.core import clock
from mileage.core.errors import Conflict, Invalid, NotFound
from mileage.core.identity import folded_name
from mileage.core.messages import COMMA, SPACE, Message, joined
from mileage.corrections.entries import Done
from mileage.days import day_table
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.db.retry import retrying
from mileage.inputs.documents import json_file
from mileage.inputs.documents.packages import Document, decoded
from mileage.inputs.files.opening import naming, shown_name
from mileage.inputs.mapping import Mapping as InputMapping
from mileage.inputs.sheets.job_file import read_job_file
from mileage.jobs import job_json, job_list, job_log, job_schema, job_table
from mileage.jobs.job_json import MAX_JOBS, Change, Where
from mileage.jobs.job_log import Verb
from mileage.jobs.rules.answer import Row
from mileage.jobs.rules.job import Job
from mileage.vehicles import bindings, vehicle_keys
from mileage.vehicles.register import Register

NAMED = 5
"""How many vehicles or customers a notice lists."""

Fields = Mapping[str, Any]

_JOB = job_schema.jobs.c


class _Entered(NamedTuple):
    entry: int | None
    """The line in the log, unless every job stood already."""
    vehicles: list[str]
    notices: list[Message]

    def notice(self) -> Row:
        """The reply's `notice`, if there is one."""
        return {"notice": joined(self.notices, SPACE)} if self.notices else {}


class Dispatch(ForPython):
    """A job, a condition and a change are the dicts that the HTTP API takes. Each call does all of its work or none.

    A call that changes any job adds a line to the log, which `Database.undo_correction` takes back.
    """

    def __init__(self, store: Store, author: Author | None = None) -> None:
        self._store = store
        self._author = author or Author()

    def put(self, id: str, job: Document, *, only_new: bool = False) -> Row:
        """Enter a job or replace it, and return it. With `only_new`, it is refused if there is one with that id."""
        given = job_json.read_job(decoded(job, object), str(id), self._store.calendar.zone, clock.now_ms())
        entered = self._enter([given], self._author, only_new)
        return self.get(given.id) | entered.notice()

    def put_all(self, jobs: Sequence[Fields] | bytes) -> Row:
        """Enter or replace a list of jobs, each with its id. Returns how many were `stored`."""
        given = job_json.read_jobs(decoded(jobs, object), self._store.calendar.zone, clock.now_ms())
        entered = self._enter(given, self._author)
        return {"stored": len(given)} | entered.notice()

    def load(self, path: str | PathLike[str], *, reason: str = "", **mapping: Any) -> Row:
        """Enter or replace the jobs of a CSV, xlsx or JSON file. The other keywords say how to read a table.

        Returns how many were `stored`, the `notes`, and the `id` of the line in the log, which is None if none changed.
        """
        file = Path(path)
        options = InputMapping().merged(**mapping)
        zone = self._store.calendar.zone
        notes = list[Message]()
        if json_file.is_json(file):
            with naming(shown_name(file)):
                json_file.refuse_options(options)
                given = job_json.read_jobs(decoded(json_file.read_json(file), object), zone, clock.now_ms())
        else:
            listed = read_job_file(file, options, zone)
            given = job_json.read_listed_jobs(listed, zone, clock.now_ms())
            notes = listed.notes
        entered = self._enter(given, replace(self._author, reason=reason))
        done = Done(entered.entry or 0, [], (*notes, *entered.notices))
        return done.as_json() | {"id": entered.entry, "stored": len(given)}

    def get(self, id: str) -> Row:
        """One job with its progress. Raises `NotFound` if there is none with that id."""
        return job_list.one(self._store, EVERYTHING, str(id), clock.now_ms())

    def find(self, where: Fields | Where | None = None) -> list[Row]:
        """The jobs that meet the condition, or else all, in the order of their starts."""
        condition = job_json.as_model(where or {}, Where)
        return list(job_list.listed(self._store, EVERYTHING, condition, clock.now_ms()))

    def change(self, where: Fields | Where, set: Fields | Change, *, dry_run: bool = False) -> list[Row]:
        """Change the jobs that meet the condition. Returns them as they were, in a form that `put_all` takes."""
        fields = job_json.read_change(job_json.as_model(set, Change), self._store.calendar.zone, clock.now_ms())
        if not fields:
            raise Invalid(Message("set: it names nothing to change"))
        return self._edit_all(job_json.as_model(where, Where), fields, dry_run)

    def delete_all(self, where: Fields | Where, *, dry_run: bool = False) -> list[Row]:
        """Delete the jobs that meet the condition. Returns them as they were, in a form that `put_all` takes."""
        return self._edit_all(job_json.as_model(where, Where), None, dry_run)

    def delete(self, id: str) -> Row:
        """Delete one job, and return it as it was. Raises `NotFound` if there is none with that id."""
        deleted = self.delete_all(Where(ids=[str(id).strip()]))
        if not deleted:
            raise NotFound(Message("there is no job with that id"))
        return deleted[0]

    def _enter(self, given: list[Job], author: Author, only_new: bool = False) -> _Entered:
        """Store the jobs and derive their progress."""
        entered = retrying(self._write, given, only_new, author)
        catching_up.catch_up(self._store, catching_up.FOR_EDITING_JOBS, entered.vehicles)
        return entered

    def _write(self, given: list[Job], only_new: bool, author: Author) -> _Entered:
        ids = [job.id for job in given]
        with transaction(self._store.engine) as connection:
            keys = self._vehicle_keys(connection, [(job.vehicle, job.started_ms) for job in given])
            jobs = [structs.replace(job, vehicle=key) for job, key in zip(given, keys, strict=True)]
            job_table.lock(connection)
            if only_new and job_table.as_given(connection, ids):
                raise Conflict(Message("there is a job with that id already"))
            with job_log.logged(connection, author, Verb.ENTERED, ids) as logged:
                job_table.write(connection, jobs)
            return _Entered(logged.entry, keys, _notices(connection, jobs))

    def _edit_all(self, where: Where, fields: dict[str, Any] | None, dry_run: bool) -> list[Row]:
        """Set these fields of the jobs that meet the condition, or with None delete them."""
        if where == Where():
            raise Invalid(Message("where: give a condition, such as `until` for all jobs that start before a time"))
        # A condition on the status needs the progress to be up to date.
        need = catching_up.FOR_EDITING_JOBS if where.status else catching_up.FOR_READING
        catching_up.catch_up(self._store, need)
        as_they_were = retrying(self._write_edit, where, fields, dry_run)
        catching_up.catch_up(self._store, catching_up.FOR_EDITING_JOBS)
        return as_they_were

    def _write_edit(self, where: Where, fields: dict[str, Any] | None, dry_run: bool) -> list[Row]:
        with transaction(self._store.engine) as connection:
            if fields and "vehicle" in fields:
                time_ms = fields.get("started_ms", clock.now_ms())
                (key,) = self._vehicle_keys(connection, [(fields["vehicle"], time_ms)])
                fields = fields | {"vehicle": key}
            job_table.lock(connection)
            wanted = job_list.conditions(self._store, connection, EVERYTHING, where)
            jobs = job_table.read(connection, *wanted, limit=MAX_JOBS + 1)
            if len(jobs) > MAX_JOBS:
                raise Invalid(Message("where: it holds for over {most:,} jobs, so take them in parts", most=MAX_JOBS))
            as_they_were = job_list.whole(self._store, connection, EVERYTHING, jobs, clock.now_ms())

            ids = [job.id for job in jobs]
            if dry_run:
                connection.rollback()
            elif fields:
                with job_log.logged(connection, self._author, Verb.CHANGED, ids):
                    job_table.change(connection, ids, fields)
                    job_table.follow_bindings(connection, _JOB.id.in_(ids))
            else:
                with job_log.logged(connection, self._author, Verb.DELETED, ids):
                    job_table.delete(connection, ids)
        return as_they_were

    def _vehicle_keys(self, connection: sa.Connection, typed: list[tuple[str, int]]) -> list[str]:
        """The key of the vehicle that each typed name meant at its instant.

        A vehicle that has not reported yet is entered, so that its points come under the same spelling.
        """
        register = Register(connection, self._store.calendar)
        plain_keys = _unbound_keys(connection, {name for name, _ in typed})
        with job_json.naming("vehicle"):
            keys = [plain_keys.get(name.upper()) or register.named(name, time_ms) for name, time_ms in typed]
        new_keys = set(keys) - set(vehicle_keys.existing(connection, keys))
        spellings = vehicle_keys.lock(connection, sorted(new_keys)).names
        return [spellings.get(key.upper(), key) for key in keys]


def _unbound_keys(connection: sa.Connection, names: set[str]) -> dict[str, str]:
    """By their upper case, the stored keys among these names that have no binding. Each stands for itself."""
    keys = vehicle_keys.existing(connection, sorted(names))
    bound = bindings.histories(connection, keys)
    return {key.upper(): key for key in keys if key not in bound}


def _notices(connection: sa.Connection, jobs: list[Job]) -> list[Message]:
    """A sentence about the vehicles that have no points, and one about the unknown customers: either may be a typo."""
    notices = []
    sources = day_table.sources_by_vehicle(connection, sorted({job.vehicle for job in jobs}))
    silent = [vehicle for vehicle, its_sources in sources.items() if not its_sources]
    if silent:
        notices.append(Message("No points have come yet from {vehicles}.", vehicles=_some_of(silent)))

    names = {folded_name(job.customer): job.customer for job in jobs if job.customer}
    known = customers.read(connection, list(names))
    unknown = [names[folded] for folded in sorted(names) if folded not in known]
    if unknown:
        notices.append(Message("There is no customer {names} yet.", names=_some_of(unknown)))
    return notices


def _some_of(names: list[str]) -> Message:
    listed = joined(map(repr, names[:NAMED]), COMMA)
    if len(names) > NAMED:
        return Message("{listed} and {others:,} more", listed=listed, others=len(names) - NAMED)
    return listed
