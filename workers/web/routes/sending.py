"""Mailing documents, and confirming or disputing them. The last two are all that a customer's token may write."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictInt

from mileage.accounts.roles import Role
from mileage.billing import answering, mailing, month_reports
from mileage.billing.months import Month
from mileage.changes.log import Author
from mileage.db.retry import retrying
from workers.tasks import mailing as through_workers
from workers.web.access import needs, needs_or_own_customer
from workers.web.models import sending as models
from workers.web.models.fields import Items
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import Asking, Name, NoQuery, Opened, Parameters, Seen, Stored, TypedMonth
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")


class MailFilter(Parameters):
    month: TypedMonth | None = Field(None, description="Only this month's, as YYYY-MM.")
    customer: Name | None = Field(None, description="Only this customer's.")


class Sending(MailFilter):
    number: StrictInt | None = Field(None, description="In the place of a month: one document.")
    again: bool = Field(False, description="Repeat the month's mails that are in doubt, or with a number any.")
    wait_s: float = Field(mailing.WAIT_S, ge=0, le=60, description="How long to wait while no mail goes.")


class AnswerFilter(Parameters):
    month: TypedMonth | None = Field(None, description="Only to this month's documents, as YYYY-MM.")
    number: int | None = Field(None, description="Only to this document.")


class Confirmation(Parameters):
    number: StrictInt = Field(description="Of a statement or a final statement.")


class Dispute(Confirmation):
    line: StrictInt = Field(description="Counted from 1.")
    text: str = Field(max_length=answering.MAX_TEXT, description="What is wrong.")


@router.get("/mails", summary="Which document was mailed to whom, and when", response_model=Items[models.Mail])
@needs(Role.READ)
def get_mails(database: Opened, query: Annotated[MailFilter, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.billing.mails(query.month, customer=query.customer)}, notices)


@router.post("/mails", summary="Mail each customer its issued documents, once", response_model=models.Sent)
@needs(Role.WRITE)
def post_mails(store: Stored, holder: Asking, body: Sending, _: NoQuery, notices: Noticed) -> Response:
    order = mailing.Order(
        month=None if body.month is None else Month.read(body.month),
        customer=None if body.customer is None else month_reports.customer_key(store, body.customer),
        number=body.number,
        again=body.again,
        wait_s=body.wait_s,
    )
    rows = through_workers.send(store, holder.name, order, notices.append)
    return as_json({"items": rows, "is_done": all(map(mailing.is_done, rows))}, notices)


@router.get("/answers", summary="The confirmations and the disputes", response_model=Items[models.Answer])
@needs(Role.READ)
def get_answers(view: Seen, query: Annotated[AnswerFilter, Query()], notices: Noticed) -> Response:
    month = None if query.month is None else Month.read(query.month)
    return as_json({"items": answering.listed(view.store, month, view.scope.customer, query.number)}, notices)


@router.post("/confirmations", summary="Confirm a statement", response_model=models.Answered)
@needs_or_own_customer(Role.CLERK)
def post_confirmation(view: Seen, holder: Asking, body: Confirmation, _: NoQuery) -> Response:
    customer = view.scope.customer
    entry = retrying(answering.confirm, view.store, Author(who=holder.name), body.number, customer)
    return as_json({"id": None if customer else entry})


@router.post(
    "/disputes", summary="Dispute a line of a statement, which opens a finding", response_model=models.Answered
)
@needs_or_own_customer(Role.CLERK)
def post_dispute(view: Seen, holder: Asking, body: Dispute, _: NoQuery) -> Response:
    customer = view.scope.customer
    author = Author(who=holder.name)
    entry = retrying(answering.dispute, view.store, author, body.number, body.line, body.text, customer)
    return as_json({"id": None if customer else entry})
