"""The terminals, and admitting those that are held."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.vehicles.terminals.admitting import MAX_TERMINALS
from workers.web.access import needs
from workers.web.models import terminals as models
from workers.web.models.changes import Done
from workers.web.models.fields import Items
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import NoQuery, OfVehicle, Opened, Parameters, Reason
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")


class TerminalFilter(OfVehicle):
    held: bool = Field(False, description="Only those that wait to be admitted.")


class Admission(Parameters):
    ids: list[int] = Field(min_length=1, max_length=MAX_TERMINALS, description="From the list of terminals.")
    reason: Reason = ""


@router.get(
    "/terminals",
    summary="The terminals that have connected to a gateway, with those that are held first",
    response_model=Items[models.Terminal],
)
@needs(Role.READ)
def get_terminals(database: Opened, query: Annotated[TerminalFilter, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.terminals(vehicle=query.vehicle, held=query.held)}, notices)


@router.post(
    "/admissions",
    summary="Let held terminals count, with the points that they have sent so far",
    response_model=Done,
)
@needs(Role.CLERK)
def post_admission(database: Opened, body: Admission, _: NoQuery) -> Response:
    return as_json(database.admit(body.ids, reason=body.reason))
