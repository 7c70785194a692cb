"""The findings, a month's review, and accepting. They are the office's alone."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictFloat, StrictInt

from mileage.accounts.roles import Role
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.wording import Language
from mileage.findings import finding_rows, kind_names
from mileage.findings.finding import FindingKind, Status
from workers.web.access import needs
from workers.web.models import findings as models
from workers.web.models.changes import Done
from workers.web.routes.notices import Noticed, Notices
from workers.web.routes.parameters import (
    Format,
    InLanguage,
    Name,
    NoQuery,
    OfVehicle,
    Opened,
    Parameters,
    Reason,
    TypedMonth,
    Vehicle,
)
from workers.web.routes.replies import FILES, as_file, as_json

MAX_IDS = 10_000
STATUS_NAMES = {
    Status.OPEN: Message("open"),
    Status.ACCEPTED: Message("accepted"),
    Status.BILLED: Message("billed"),
    Status.GONE: Message("gone"),
}

router = APIRouter(prefix="/api/v1")

OneKind = Annotated[FindingKind | None, Field(description="Only findings of this kind.")]


class FindingFilter(OfVehicle):
    kind: OneKind = None
    format: Format = "json"
    language: InLanguage = Language.ENGLISH


class AnyMonth(FindingFilter):
    all: bool = Field(False, description="Also those that are accepted, billed or gone.")


class Review(FindingFilter):
    month: TypedMonth
    customer: Name | None = Field(None, description="Only those that hold up this customer's close.")
    accepted: bool = Field(False, description="Also the findings that were accepted.")


class Acceptance(Parameters):
    """Each field that is given narrows the choice. `vehicle` and `date` go together, and only with `kind`."""

    ids: list[StrictInt] | None = Field(
        None, min_length=1, max_length=MAX_IDS, description=f"Of open findings, up to {MAX_IDS:,}."
    )
    kind: OneKind = None
    below: str | StrictFloat | None = Field(
        None, description="Only those with less money at stake, best as text.", examples=["20.00"]
    )
    month: TypedMonth | None = Field(None, description="Only what that month's review lists.")
    vehicle: Vehicle | None = None
    date: str | None = Field(None, max_length=40, description="A day of the finding, or YYYY-MM for all of a month's.")
    reason: Reason


@router.get(
    "/findings",
    summary="What needs a person now, the most money first",
    response_model=models.Findings,
    responses=FILES,
)
@needs(Role.READ)
def get_findings(database: Opened, query: Annotated[AnyMonth, Query()], notices: Noticed) -> Response:
    rows = database.billing.findings(vehicle=query.vehicle, kind=query.kind, all=query.all)
    return _as_listing("findings", [query.vehicle, query.kind], query, rows, notices)


@router.get(
    "/review",
    summary="The findings that hold up a month's close, the most money first",
    response_model=models.Findings,
    responses=FILES,
)
@needs(Role.READ)
def get_review(database: Opened, query: Annotated[Review, Query()], notices: Noticed) -> Response:
    rows = database.billing.review(
        query.month, vehicle=query.vehicle, customer=query.customer, kind=query.kind, accepted=query.accepted
    )
    return _as_listing("review", [query.month, query.customer, query.vehicle, query.kind], query, rows, notices)


@router.post(
    "/acceptances",
    summary="Let findings stand: by id, by kind, below an amount, or those of a vehicle's day",
    response_model=Done,
)
@needs(Role.CLERK)
def post_acceptance(database: Opened, body: Acceptance, _: NoQuery) -> Response:
    billing = database.billing
    if body.vehicle is None and body.date is None:
        ids = body.ids or ()
        done = billing.accept_findings(ids, reason=body.reason, kind=body.kind, below=body.below, month=body.month)
        return as_json(done)
    has_another_choice = any(given is not None for given in (body.ids, body.below, body.month))
    if body.vehicle is None or body.date is None or has_another_choice:
        raise MileageError(Message("give either vehicle and date, or any of ids, kind, below and month"))
    return as_json(billing.accept(body.vehicle, body.date, reason=body.reason, kind=body.kind))


def _as_listing(
    title: str, about: Iterable[object], query: FindingFilter, rows: list[finding_rows.Row], notices: Notices
) -> Response:
    if query.format == "json":
        return as_json({"items": rows, "at_stake": finding_rows.at_stake(rows)}, notices)
    return as_file(title, about, query.format, finding_rows.COLUMNS, map(_in_words, rows), notices, query.language)


def _in_words(row: finding_rows.Row) -> finding_rows.Row:
    """As bare names, `sources` and `open` would get the Chinese of other files' columns."""
    return row | {"kind": kind_names.name_of(FindingKind(row["kind"])), "status": STATUS_NAMES[row["status"]]}
