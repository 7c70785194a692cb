"""Plans, customers, assignments and contracts, and waivers and credits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictFloat, StrictInt

from mileage.accounts.roles import Role
from mileage.billing.terms import BillingDayWouldChange
from mileage.core.messages import Message
from workers.web.access import how_to_get, needs
from workers.web.models import billing as models
from workers.web.models.changes import Done
from workers.web.models.fields import Items
from workers.web.refusals import Refusal
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import (
    Asking,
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

Price = Annotated[
    str | StrictInt | StrictFloat, Field(description="A decimal number, best as text.", examples=["0.35"])
]


class Plan(Parameters):
    name: Name
    per_km: Price
    currency: str = Field(description="An ISO 4217 code.", examples=["EUR"])
    included_km: str | StrictFloat = Field(0, description="For a contract and a month, prorated by time.")
    tiers: dict[str, Price] = Field({}, description="The price from each number of km beyond the allowance.")
    pooled: bool = Field(False, description="A customer's contracts share their allowances.")
    zones: dict[str, Price] = Field({}, description="The price in each zone.")
    private_free: bool = Field(False, description="Leave out trips marked private.")
    fee: Price = Field(0, description="For a contract and a month, prorated by time.")
    minimum: Price = Field(0, description="What a contract's month costs at least, with its fee.")
    allowance: str = Field("monthly", description="What becomes of unused km: monthly, rollover or term.")
    start: Time | None = Field(None, alias="from", description="When a known plan's new price starts.")
    mistake: bool = Field(False, description="These replace the last terms, or those at `from`, for earlier days too.")
    only_new: OnlyNew = False
    reason: Reason = ""


class Customer(Parameters):
    customer: Name
    name: str | None = Field(None, description="As its statements print it. An empty text takes it away.")
    reference: str | None = Field(None, description="In your accounting system.")
    address: str | None = Field(None, description="For its statements.")
    language: str | None = Field(None, description="Of its PDFs: en or zh.")
    billing_day: StrictInt | str | None = Field(
        None, description="Its periods start on this day, from 1 to 31. Changing it takes the role write."
    )
    email: str | None = Field(None, description="Where its documents are mailed. Several take commas.")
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
    contract: Name | None = Field(None, description="Assignments with one number share an allowance and a fee.")
    replace: bool = Field(False, description="Take the place of whatever it overlaps.")


class Waiver(Parameters):
    vehicle: Vehicle
    start: Time = Field(alias="from")
    until: Time = Field(description="Excluded.")
    reason: Reason = Field(description="Why. The customer reads this.")


class Credit(Parameters):
    customer: Name
    amount: Price = Field(description="In the customer's currency, best as text. A negative one is a charge.")
    reason: Reason = Field(description="Why. The customer reads this.")


class OfCustomer(Parameters):
    customer: Name | None = Field(None, description="Only this customer's.")


class OfVehicleAndCustomer(OfVehicle, OfCustomer):
    pass


@contextmanager
def billing_days_take_write() -> Iterator[None]:
    """Answer 403 where a change of customers that was to keep their billing days would not."""
    try:
        yield
    except BillingDayWouldChange as error:
        advice = how_to_get(Role.WRITE)
        message = Message("{change}, which a clerk may not do: {advice}", change=error.message, advice=advice)
        raise Refusal(403, message) from None


@router.get("/plans", summary="The plans, with a row for each change of terms", response_model=Items[models.Plan])
@needs(Role.READ)
def get_plans(database: Opened, _: NoQuery) -> Response:
    return as_json({"items": database.billing.plans()})


@router.post("/plans", summary="Make a plan, give it new terms from a date, or correct it", response_model=Done)
@needs(Role.WRITE)
def post_plan(database: Opened, body: Plan, _: NoQuery) -> Response:
    return as_json(database.billing.set_plan(**body.model_dump()))


@router.get("/customers", summary="The customers", response_model=Items[models.CustomerRow])
@needs(Role.READ)
def get_customers(database: Opened, _: NoQuery) -> Response:
    return as_json({"items": database.billing.customers()})


@router.post("/customers", summary="Enter a customer, or change what its statements say of it", response_model=Done)
@needs(Role.CLERK)
def post_customer(database: Opened, holder: Asking, body: Customer, _: NoQuery) -> Response:
    with billing_days_take_write():
        done = database.billing.set_customer(**body.model_dump(), keep_billing_days=not holder.may(Role.WRITE))
    return as_json(done)


@router.get("/assignments", summary="Who has which vehicle", response_model=Items[models.Assignment])
@needs(Role.READ)
def get_assignments(database: Opened, query: Annotated[OfVehicleAndCustomer, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.billing.assignments(**query.model_dump())}, notices)


@router.post("/assignments", summary="Say who has a vehicle, from one instant until another", response_model=Done)
@needs(Role.CLERK)
def post_assignment(database: Opened, body: Assignment, _: NoQuery) -> Response:
    return as_json(database.billing.assign(**body.model_dump()))


@router.post("/assignments/end", summary="Say that nobody has a vehicle from an instant on", response_model=Done)
@needs(Role.CLERK)
def post_unassignment(database: Opened, body: Unassignment, _: NoQuery) -> Response:
    return as_json(database.billing.unassign(**body.model_dump()))


@router.get("/contracts", summary="The contracts, with their terms and vehicles", response_model=Items[models.Contract])
@needs(Role.READ)
def get_contracts(database: Opened, query: Annotated[OfVehicleAndCustomer, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.billing.contracts(**query.model_dump())}, notices)


@router.get("/waivers", summary="The waivers, and whether each has been billed", response_model=Items[models.Waiver])
@needs(Role.READ)
def get_waivers(database: Opened, query: Annotated[OfVehicleAndCustomer, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.billing.waivers(**query.model_dump())}, notices)


@router.post("/waivers", summary="Leave a period's km uncharged", response_model=Done)
@needs(Role.WRITE)
def post_waiver(database: Opened, body: Waiver, _: NoQuery) -> Response:
    return as_json(database.billing.waive(**body.model_dump()))


@router.get("/credits", summary="The credits, and whether each has been billed", response_model=Items[models.Credit])
@needs(Role.READ)
def get_credits(database: Opened, query: Annotated[OfCustomer, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.billing.credits(**query.model_dump())}, notices)


@router.post("/credits", summary="Put a credit or a charge on a customer's next statement", response_model=Done)
@needs(Role.WRITE)
def post_credit(database: Opened, body: Credit, _: NoQuery) -> Response:
    return as_json(database.billing.credit(**body.model_dump()))
