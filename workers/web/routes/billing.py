"""Plans, customers and assignments."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictFloat

from mileage.accounts.roles import Role
from workers.web.access import needs
from workers.web.models import billing as models
from workers.web.models.changes import Done
from workers.web.models.fields import Items
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import (
    Name,
    NoQuery,
    OfVehicle,
    OnlyNew,
    Opened,
    Parameters,
    Reason,
    Time,
    Vehicle,
)
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")

Price = Annotated[str | StrictFloat, Field(description="A decimal number, best as text.", examples=["0.35"])]


class Plan(Parameters):
    name: Name
    per_km: Price
    currency: str = Field(description="An ISO 4217 code.", examples=["EUR"])
    included_km: str | StrictFloat = Field(0, description="For a vehicle and a month, prorated by time.")
    tiers: dict[str, Price] = Field({}, description="The price from each number of km beyond the allowance.")
    pooled: bool = Field(False, description="A customer's vehicles share their allowances.")
    zones: dict[str, Price] = Field({}, description="The price in each zone.")
    private_free: bool = Field(False, description="Leave out trips marked private.")
    start: Time | None = Field(None, alias="from", description="For a change. Without it, today.")
    only_new: OnlyNew = False
    reason: Reason = ""


class Customer(Parameters):
    customer: Name
    name: str | None = Field(None, description="As its statements print it. An empty text takes it away.")
    reference: str | None = Field(None, description="In your accounting system.")
    address: str | None = Field(None, description="For its statements.")
    language: str | None = Field(None, description="Of its PDFs: en or zh.")
    only_new: OnlyNew = False
    reason: Reason = ""


class Unassignment(Parameters):
    vehicle: Vehicle
    start: Time = Field(alias="from")
    until: Time | None = Field(None, description="Excluded. Without it, for good.")
    reason: Reason = ""


class Assignment(Unassignment):
    customer: Name
    plan: Name | None = Field(None, description="Without one, its km cost nothing.")
    replace: bool = Field(False, description="Take the place of whatever it overlaps.")


class Assignments(OfVehicle):
    customer: Name | None = Field(None, description="Only this customer's.")


@router.get("/plans", summary="The plans, with a row for each change of terms", response_model=Items[models.Plan])
@needs(Role.READ)
def get_plans(database: Opened, _: NoQuery) -> Response:
    return as_json({"items": database.billing.plans()})


@router.post("/plans", summary="Make a plan, or give it new terms from a date", response_model=Done)
@needs(Role.WRITE)
def post_plan(database: Opened, body: Plan, _: NoQuery) -> Response:
    return as_json(database.billing.set_plan(**body.model_dump()))


@router.get("/customers", summary="The customers", response_model=Items[models.CustomerRow])
@needs(Role.READ)
def get_customers(database: Opened, _: NoQuery) -> Response:
    return as_json({"items": database.billing.customers()})


@router.post("/customers", summary="Enter a customer, or change what its statements say of it", response_model=Done)
@needs(Role.CLERK)
def post_customer(database: Opened, body: Customer, _: NoQuery) -> Response:
    return as_json(database.billing.set_customer(**body.model_dump()))


@router.get("/assignments", summary="Who has which vehicle", response_model=Items[models.Assignment])
@needs(Role.READ)
def get_assignments(database: Opened, query: Annotated[Assignments, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.billing.assignments(**query.model_dump())}, notices)


@router.post("/assignments", summary="Say who has a vehicle, from one instant until another", response_model=Done)
@needs(Role.CLERK)
def post_assignment(database: Opened, body: Assignment, _: NoQuery) -> Response:
    return as_json(database.billing.assign(**body.model_dump()))


@router.post("/assignments/end", summary="Say that nobody has a vehicle from an instant on", response_model=Done)
@needs(Role.CLERK)
def post_unassignment(database: Opened, body: Unassignment, _: NoQuery) -> Response:
    return as_json(database.billing.unassign(**body.model_dump()))
