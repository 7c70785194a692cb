"""Corrections. Each reply has the `id` of its line in the log, and the days that changed."""

import datetime as dt
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictFloat, StrictInt

from mileage.accounts.roles import Role, needed_to_undo
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from workers.web.access import needs, require
from workers.web.models import changes as models
from workers.web.models.fields import Items
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import (
    Asking,
    NoQuery,
    OfVehicle,
    Opened,
    Parameters,
    Reason,
    Source,
    Stored,
    Time,
    Vehicle,
)
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")


class Undo(Parameters):
    import_id: StrictInt | None = Field(None, alias="import", description="An import's id.")
    correction: StrictInt | None = Field(None, description="A line of the log.")
    reason: Reason = ""


class Exclusion(Parameters):
    vehicle: Vehicle
    start: Time = Field(alias="from")
    until: Time
    reason: Reason
    source: Source = None
    bad_points: bool = Field(False, description="Only drop the period's points. The way across is still measured.")


class Adjustment(Parameters):
    vehicle: Vehicle
    date: dt.date = Field(description="The day.")
    km: StrictFloat = Field(description="Negative to take km off.")
    reason: Reason
    source: Source = None
    at: Time | None = Field(None, description="When on that day. A day that two customers share needs it.")


class Reading(Parameters):
    vehicle: Vehicle
    km: StrictFloat = Field(description="What the dashboard showed.")
    at: Time = Field(description="When it was read, in ISO 8601. A date alone is some time on that day.")
    settle: bool = Field(False, description="Bill the difference from the reading before.")
    new_odometer: bool = Field(False, description="The odometer was changed.")
    force: bool = Field(False, description="Settle even if the reports contradict it.")
    reason: Reason = ""


class Service(Parameters):
    vehicle: Vehicle
    km: StrictFloat = Field(description="The odometer's value when it is due.")
    reason: Reason = ""


@router.post(
    "/undo", summary="Make the days as if an import or a correction had never been made", response_model=models.Undone
)
@needs(Role.CLERK)
def post_undo(store: Stored, database: Opened, holder: Asking, body: Undo, _: NoQuery) -> Response:
    if body.import_id is not None and body.correction is None:
        return as_json(database.undo_import(body.import_id, reason=body.reason))
    if body.correction is not None and body.import_id is None:
        require(holder, needed_to_undo(store, body.correction))
        return as_json(database.undo_correction(body.correction, reason=body.reason))
    raise MileageError(Message("give either import or correction"))


@router.post("/exclusions", summary="Say that nothing was driven in a period", response_model=models.Done)
@needs(Role.CLERK)
def post_exclusion(database: Opened, body: Exclusion, _: NoQuery) -> Response:
    return as_json(database.exclude(**body.model_dump()))


@router.post("/adjustments", summary="Add km to a day, or take some off", response_model=models.Done)
@needs(Role.CLERK)
def post_adjustment(database: Opened, body: Adjustment, _: NoQuery) -> Response:
    return as_json(database.adjust(**body.model_dump()))


@router.post(
    "/readings", summary="Enter a dashboard reading, to check our figure or to settle it", response_model=models.Done
)
@needs(Role.CLERK)
def post_reading(database: Opened, body: Reading, _: NoQuery) -> Response:
    return as_json(database.add_reading(**body.model_dump()))


@router.post("/services", summary="Set when a vehicle's next service is due", response_model=models.Done)
@needs(Role.CLERK)
def post_service(database: Opened, body: Service, _: NoQuery) -> Response:
    return as_json(database.set_service(**body.model_dump()))


@router.get(
    "/readings",
    summary="The dashboard readings, each beside what we counted since the one before",
    response_model=Items[models.Reading],
)
@needs(Role.READ)
def get_readings(database: Opened, query: Annotated[OfVehicle, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.readings(vehicle=query.vehicle)}, notices)


@router.get(
    "/odometers",
    summary="Each vehicle's best current odometer, and the km until its service",
    response_model=Items[models.Odometer],
)
@needs(Role.READ)
def get_odometers(database: Opened, query: Annotated[OfVehicle, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.odometers(vehicle=query.vehicle)}, notices)
