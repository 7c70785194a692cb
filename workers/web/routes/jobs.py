"""Jobs, one at a time and in bulk."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.core import clock, paging
from mileage.core.wording import Language
from mileage.inputs.documents.packages import decoded
from mileage.jobs import job_list
from mileage.jobs.job_json import Changing, Deleting, Given, Where
from mileage.jobs.rules.job import Status
from workers.web.access import BULK_BYTES, needs
from workers.web.models import jobs as models
from workers.web.models.fields import Features, Items, Page
from workers.web.routes.notices import Notices, noticed
from workers.web.routes.parameters import (
    Body,
    Format,
    InLanguage,
    Limit,
    Name,
    NoQuery,
    Offset,
    OfVehicle,
    OnlyNew,
    Opened,
    Parameters,
    Seen,
    Time,
)
from workers.web.routes.replies import FILES, GeoJson, as_file, as_json, as_page, json_body, schema_of

router = APIRouter(prefix="/api/v1/jobs")

Id = Annotated[str, Path(max_length=200, description="Your own name for the job.")]


class Jobs(OfVehicle):
    customer: Name | None = None
    status: Status | None = Field(None, description="One of active, queued, finished and ended.")
    start: Time | None = Field(None, alias="from", description="Only those that start at this time or later.")
    until: Time | None = Field(None, description="Only those that start before this time.")
    limit: Limit = 1000
    offset: Offset = 0
    format: Format = "json"
    language: InLanguage = Language.ENGLISH


class Putting(Parameters):
    only_new: OnlyNew = False


@router.get("", summary="Jobs with their progress, by their start", response_model=Page[models.Job], responses=FILES)
@needs(Role.READ)
def get_jobs(
    view: Seen, query: Annotated[Jobs, Query()], notices: Annotated[Notices, noticed(dates=False)]
) -> Response:
    where = Where(None, query.vehicle, query.customer, query.status, query.start, query.until)
    now_ms = clock.now_ms()
    if query.format == "json":
        jobs = list(job_list.listed(view.store, view.scope, where, now_ms, query.limit + 1, query.offset))
        return as_page(paging.by_count(jobs, query.limit, query.offset), notices)
    rows = map(job_list.as_row, job_list.listed(view.store, view.scope, where, now_ms))
    about = query.status, query.start, query.until
    return as_file("jobs", about, query.format, job_list.COLUMNS, rows, notices, query.language)


@router.post(
    "",
    summary="Enter or replace a list of jobs, each with its id: all of them, or none",
    openapi_extra=json_body(schema_of(list[Given])),
    response_model=models.Stored,
)
@needs(Role.CLERK, BULK_BYTES)
def post_jobs(database: Opened, body: Body, _: NoQuery) -> Response:
    return as_json(database.jobs.put_all(body))


@router.post(
    "/update",
    summary="Change all jobs that meet a condition. The reply has them as they were",
    openapi_extra=json_body(schema_of(Changing)),
    response_model=Items[models.Job],
)
@needs(Role.CLERK, BULK_BYTES)
def post_change(database: Opened, body: Body, _: NoQuery) -> Response:
    given = decoded(body, Changing)
    return as_json({"items": database.jobs.change(given.where, given.set, dry_run=given.dry_run)})


@router.post(
    "/delete",
    summary="Delete all jobs that meet a condition. The reply has them as they were",
    openapi_extra=json_body(schema_of(Deleting)),
    response_model=Items[models.Job],
)
@needs(Role.CLERK, BULK_BYTES)
def post_deletion(database: Opened, body: Body, _: NoQuery) -> Response:
    given = decoded(body, Deleting)
    return as_json({"items": database.jobs.delete_all(given.where, dry_run=given.dry_run)})


@router.get("/{id}", summary="A job, with each stop's arrival or ETA", response_model=models.Job)
@needs(Role.READ)
def get_job(view: Seen, id: Id, _: NoQuery) -> Response:
    return as_json(job_list.one(view.store, view.scope, id, clock.now_ms()))


@router.put(
    "/{id}", summary="Enter or replace a job", openapi_extra=json_body(schema_of(Given)), response_model=models.Job
)
@needs(Role.CLERK)
def put_job(database: Opened, id: Id, query: Annotated[Putting, Query()], body: Body) -> Response:
    return as_json(database.jobs.put(id, body, only_new=query.only_new))


@router.delete("/{id}", summary="Delete a job. The reply has it as it was", response_model=models.Job)
@needs(Role.CLERK)
def delete_job(database: Opened, id: Id, _: NoQuery) -> Response:
    return as_json(database.jobs.delete(id))


@router.get(
    "/{id}/track", summary="The way driven on a job", response_model=Features[models.Way], response_class=GeoJson
)
@needs(Role.READ)
def get_job_track(view: Seen, id: Id, _: NoQuery) -> Response:
    return as_json(job_list.track(view.store, view.scope, id), kind=GeoJson.media_type)
