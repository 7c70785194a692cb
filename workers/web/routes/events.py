"""Events, activities, and the drivers and organisations that they are of."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.accounts.scope import EVERYTHING
from mileage.core import paging
from mileage.core.wording import Language
from mileage.db.database import snapshot
from mileage.events import event_list
from mileage.events.tachograph import runs
from mileage.inputs.documents.master_data import MasterData
from mileage.inputs.documents.packages import Family
from mileage.reports import filters
from workers.web.access import BULK_BYTES, needs
from workers.web.models import events as models
from workers.web.models.changes import Done
from workers.web.models.fields import Items, Page
from workers.web.routes.notices import Noticed, Notices, noticed
from workers.web.routes.parameters import (
    Body,
    Format,
    InLanguage,
    Limit,
    NoQuery,
    Offset,
    Opened,
    Parameters,
    Period,
    Reason,
    Stored,
    Vehicles,
)
from workers.web.routes.replies import FILES, as_file, as_json, as_page, json_body, schema_of

router = APIRouter(prefix="/api/v1")

Driver = Annotated[str, Field(min_length=1, max_length=200, description="A driver's id, name or card.")]


class Paged(Parameters):
    limit: Limit = 1000
    offset: Offset = 0


class Events(Period, Paged):
    vehicle: Vehicles = Field([])
    driver: Driver | None = None
    family: Family | None = Field(None, description="Only the events of this eventDomain.")
    once: bool = Field(False, description="Of what several sources saw, only the record of the first by priority.")


class Activities(Period):
    driver: Driver
    format: Format = "json"
    language: InLanguage = Language.ENGLISH


class Runs(Parameters):
    id: int | None = Field(None, ge=1, description="Only this run.")


class Why(Parameters):
    reason: Reason = ""


class Erasure(Why):
    driver: Driver


@router.get("/events", summary="Every source's events of some days, in order", response_model=Page[models.Event])
@needs(Role.READ)
def get_events(
    store: Stored, query: Annotated[Events, Query()], notices: Annotated[Notices, noticed("vehicle")]
) -> Response:
    selection, about_filters = filters.narrow(
        store, EVERYTHING, query.selection(), query.vehicle, None, needs_days=False
    )
    wanted = event_list.EventFilter(query.driver, query.family, query.once)
    with snapshot(store.engine) as connection:
        rows = event_list.listed(store, connection, selection, wanted, query.limit + 1, query.offset)
        page = paging.by_count(rows, query.limit, query.offset)
    notices += about_filters
    return as_page(page, notices)


@router.get(
    "/activities",
    summary="A driver's activities as intervals, its sources merged by priority",
    response_model=Items[models.Activity],
    responses=FILES,
)
@needs(Role.READ)
def get_activities(database: Opened, query: Annotated[Activities, Query()], notices: Noticed) -> Response:
    rows = database.events.activities(query.driver, *query.selection().measurable)
    if query.format == "json":
        return as_json({"items": rows}, notices)
    about = query.driver, query.first, query.last
    return as_file("activities", about, query.format, event_list.ACTIVITY_COLUMNS, rows, notices, query.language)


@router.get("/drivers", summary="The drivers, and the cards that are nobody's", response_model=Items[models.DriverRow])
@needs(Role.READ)
def get_drivers(database: Opened, _: NoQuery) -> Response:
    return as_json({"items": database.events.drivers()})


@router.post("/drivers/erase", summary="Erase a driver for good. The km stay", response_model=Done)
@needs(Role.WRITE)
def post_erasure(database: Opened, body: Erasure, _: NoQuery) -> Response:
    return as_json(database.events.erase_driver(**body.model_dump()))


@router.get("/organisations", summary="The organisations", response_model=Items[models.Organisation])
@needs(Role.READ)
def get_organisations(database: Opened, _: NoQuery) -> Response:
    return as_json({"items": database.events.organisations()})


@router.post(
    "/master-data",
    summary="Enter organisations, vehicles' plates, drivers and cards, each with its period",
    openapi_extra=json_body(schema_of(MasterData)),
    response_model=Done,
)
@needs(Role.CLERK, BULK_BYTES)
def post_master_data(database: Opened, query: Annotated[Why, Query()], body: Body) -> Response:
    return as_json(database.events.load_master_data(body, reason=query.reason))


@router.get("/packages", summary="The packages, newest first", response_model=Page[models.Package])
@needs(Role.READ)
def get_packages(store: Stored, query: Annotated[Paged, Query()], notices: Noticed) -> Response:
    with snapshot(store.engine) as connection:
        rows = list(event_list.packages(store, connection, query.limit + 1, query.offset))
    return as_page(paging.by_count(rows, query.limit, query.offset), notices)


@router.get("/tachograph-runs", summary="The latest tachograph imports", response_model=Items[models.Run])
@needs(Role.READ)
def get_runs(store: Stored, query: Annotated[Runs, Query()], notices: Noticed) -> Response:
    return as_json({"items": runs.listed(store, query.id)}, notices)
