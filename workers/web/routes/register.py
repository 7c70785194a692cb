"""The vehicle register."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictFloat

from mileage.accounts.roles import Role
from mileage.core.wording import Language
from mileage.vehicles import register
from workers.web.access import needs
from workers.web.models import timeline as models
from workers.web.models.changes import Done
from workers.web.models.fields import Items
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import (
    Format,
    InLanguage,
    NoQuery,
    OfVehicle,
    OnlyNew,
    Opened,
    Parameters,
    Reason,
    Time,
    Vehicle,
)
from workers.web.routes.replies import FILES, as_file, as_json

router = APIRouter(prefix="/api/v1")


class Listing(OfVehicle):
    format: Format = "json"
    language: InLanguage = Language.ENGLISH


class Entry(Parameters):
    vehicle: Vehicle
    name: str | None = Field(None, description="What people call it. An empty text takes it away.")
    group: str | None = Field(None, description="For reports by group.")
    plate: str | None = Field(None, description="Its plate.")
    aliases: list[Vehicle] = Field([], max_length=100, description="Keys whose points are this vehicle's.")
    terminals: list[str] = Field([], max_length=100, description="ICCIDs or device ids to admit in advance.")
    odometer_factor: StrictFloat | None = Field(
        None, description="What multiplies its odometer's rises. 1 ends an earlier factor."
    )
    start: Time | None = Field(
        None, alias="from", description="For the plate, the aliases and the odometer factor. Without it, always."
    )
    only_new: OnlyNew = False
    reason: Reason = ""


class Unbinding(Parameters):
    alias: Vehicle = Field(description="A phone number, or any other alias.")
    start: Time | None = Field(None, alias="from", description="Only its binding from this time.")
    reason: Reason = ""


@router.get(
    "/vehicles",
    summary="The register: each vehicle's name and group, with a row for each plate, alias and odometer factor",
    response_model=Items[models.RegisterRow],
    responses=FILES,
)
@needs(Role.READ)
def get_vehicles(database: Opened, query: Annotated[Listing, Query()], notices: Noticed) -> Response:
    rows = database.vehicles(vehicle=query.vehicle)
    if query.format == "json":
        return as_json({"items": rows}, notices)
    return as_file("vehicles", [query.vehicle], query.format, register.COLUMNS, rows, notices, query.language)


@router.post(
    "/vehicles",
    summary="Enter a vehicle's name, group, plate, aliases, terminals or odometer factor",
    response_model=Done,
)
@needs(Role.CLERK)
def post_vehicle(database: Opened, body: Entry, _: NoQuery) -> Response:
    return as_json(database.set_vehicle(**body.model_dump()))


@router.post(
    "/vehicles/unbind", summary="Take an alias away, so that its points are its own again", response_model=Done
)
@needs(Role.CLERK)
def post_unbinding(database: Opened, body: Unbinding, _: NoQuery) -> Response:
    return as_json(database.unbind(**body.model_dump()))
