"""Closing a month, its documents, and their charges."""

from contextlib import closing
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.billing import charge_export, document_status, documents, month_reports
from mileage.billing.months import Month
from mileage.billing.statement import Statement
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import folded_name
from mileage.core.messages import Message
from mileage.core.wording import Language
from workers.bridge import restored
from workers.web import readers
from workers.web.access import needs
from workers.web.models import billing as models
from workers.web.models import statements as statement_models
from workers.web.models.fields import Items
from workers.web.models.fields import Month as ClosedMonth
from workers.web.routes.notices import Noticed, Notices
from workers.web.routes.parameters import (
    Format,
    Limit,
    Name,
    NoQuery,
    Opened,
    Parameters,
    Reason,
    Seen,
    Stored,
    TypedMonth,
    View,
)
from workers.web.routes.replies import DOCUMENTS, FILES, as_download, as_file, as_json

router = APIRouter(prefix="/api/v1")


Force = Annotated[bool, Field(description="Go on although findings are open.")]


class Closing(Parameters):
    month: TypedMonth | None = Field(None, description="YYYY-MM. Give either this or `contract`.")
    customer: Name | None = Field(None, description="With `month`, close only this customer's period.")
    contract: Name | None = Field(None, description="The number of one that has ended, for its final statement.")
    force: Force = False
    reason: Reason = ""


class Reissue(Parameters):
    month: TypedMonth | None = None
    customer: Name | None = None
    number: int | None = Field(None, description="In the place of a month and a customer.")
    reason: Reason = Field(description="Why. The customer reads this.")
    force: Force = False


class InForm(Parameters):
    format: documents.Form = Field(documents.Form.JSON, description="json, csv, xlsx or pdf.")
    language: Language | None = Field(None, description="en or zh. Without it, a PDF is in its customer's.")


class Statements(InForm):
    month: TypedMonth


class OneStatement(InForm):
    month: TypedMonth | None = Field(None, description="YYYY-MM. Give either this or `number`.")
    customer: Name | None = Field(None, description="With `month`. A customer's token needs none.")
    number: int | None = Field(None, description="Of any issued document.")


class Documents(Parameters):
    month: TypedMonth | None = Field(None, description="Only this month's, as YYYY-MM.")
    customer: Name | None = Field(None, description="Only this customer's.")


class Charges(Documents):
    after: int = Field(0, ge=0, description="Only documents with a higher number, such as the last `next_after`.")
    limit: Limit = Field(1000, description="After this many rows, a page ends with the document that it is in.")
    format: Format = "json"


@router.get(
    "/closes",
    summary="The months that are closed; for a customer, those in which it has a statement",
    response_model=Items[ClosedMonth],
)
@needs(Role.READ)
def get_closes(view: Seen, _: NoQuery) -> Response:
    return as_json({"items": month_reports.closed_months(view.store, view.scope.customer)})


@router.post(
    "/closes",
    summary="Issue a month's statements, one customer's, or a contract's final one. They never change afterwards",
    response_model=models.Closed,
)
@needs(Role.WRITE)
def post_close(database: Opened, store: Stored, body: Closing, _: NoQuery) -> Response:
    restored.check_before_a_close(store.engine, store.settings)
    if body.month is not None and body.contract is None:
        return as_json(database.billing.close(body.month, customer=body.customer, force=body.force, reason=body.reason))
    if body.contract is not None and body.month is None and body.customer is None:
        return as_json(database.billing.close_contract(body.contract, force=body.force, reason=body.reason))
    raise MileageError(Message("give either a month, perhaps with a customer, or a contract"))


@router.post(
    "/reissues",
    summary="Cancel a statement with a credit note, and issue a corrected one",
    response_model=models.Reissued,
)
@needs(Role.WRITE)
def post_reissue(database: Opened, store: Stored, body: Reissue, _: NoQuery) -> Response:
    restored.check_before_a_close(store.engine, store.settings)
    billing = database.billing
    if body.month is not None and body.customer is not None and body.number is None:
        return as_json(billing.reissue(body.month, body.customer, reason=body.reason, force=body.force))
    if body.month is None and body.customer is None and body.number is not None:
        return as_json(billing.reissue_document(body.number, reason=body.reason, force=body.force))
    raise MileageError(Message("give either a month and a customer, or a number"))


@router.get(
    "/statements",
    summary="The totals of a month's statements or drafts; as a file, all of their lines",
    response_model=Items[statement_models.Summary],
    responses=DOCUMENTS,
)
@needs(Role.READ)
def get_statements(view: Seen, query: Annotated[Statements, Query()], notices: Noticed) -> Response:
    month = Month.read(query.month)
    statements = month_reports.statements(view.store, month, view.scope.customer)
    if query.format is documents.Form.JSON:
        return as_json({"items": [documents.summary(statement) for statement in statements]}, notices)
    title = (query.language or Language.ENGLISH).word_for("statements")
    return _as_document(view, query, f"{title} {month}", list(statements), notices)


@router.get(
    "/statement",
    summary="A customer's statement, or before the close its draft with a forecast; or any document by its number",
    response_model=statement_models.Statement,
    responses=DOCUMENTS,
)
@needs(Role.READ)
def get_statement(view: Seen, query: Annotated[OneStatement, Query()], notices: Noticed) -> Response:
    statement = _one_statement(view, query)
    if query.format is documents.Form.JSON:
        return as_json(documents.in_language(statement, query.language or readers.current().language), notices)
    return _as_document(view, query, documents.file_name(statement), [statement], notices)


@router.get(
    "/documents",
    summary="The statements, final statements and credit notes that have been issued, by number",
    response_model=Items[models.Document],
)
@needs(Role.READ)
def get_documents(view: Seen, query: Annotated[Documents, Query()], notices: Noticed) -> Response:
    month = None if query.month is None else Month.read(query.month)
    rows = month_reports.document_rows(view.store, month, _customer(view, query.customer))
    if view.scope.customer:
        rows = list(map(document_status.for_its_customer, rows))
    return as_json({"items": rows}, notices)


@router.get(
    "/charges",
    summary="The issued documents for an accounting system, with a row for each charge",
    response_model=models.Charges,
    responses=FILES,
)
@needs(Role.READ)
def get_charges(view: Seen, query: Annotated[Charges, Query()], notices: Noticed) -> Response:
    month = None if query.month is None else Month.read(query.month)
    with closing(charge_export.rows(view.store, month, _customer(view, query.customer), query.after)) as rows:
        if query.format != "json":
            return as_file("charges", [month, query.customer], query.format, charge_export.COLUMNS, rows, notices)
        page = charge_export.first_documents(rows, query.limit)
    next_after = page[-1]["number"] if page else query.after
    return as_json({"items": [charge_export.for_json(row) for row in page], "next_after": next_after}, notices)


def _one_statement(view: View, query: OneStatement) -> Statement:
    customer = _customer(view, query.customer)
    if query.number is not None and query.month is None:
        return month_reports.document(view.store, query.number, customer)
    if query.number is not None or query.month is None:
        raise MileageError(Message("give either a month or a document's number"))
    if customer is None:
        raise MileageError(Message("give a customer"))
    (statement,) = month_reports.statements(view.store, Month.read(query.month), customer)
    return statement


def _as_document(view: View, query: InForm, name: str, statements: list[Any], notices: Notices) -> Response:
    write = partial(
        documents.write,
        form=query.format,
        statements=statements,
        language=query.language,
        store=view.store,
    )
    return as_download(name, query.format, write, notices)


def _customer(view: View, typed: str | None) -> str | None:
    """Give the key of the customer that is asked for, or None for all. A customer's token only ever gets its own."""
    if view.scope.customer:
        if typed is not None and folded_name(typed) != view.scope.customer:
            raise NotFound(Message("this token sees only its own customer"))
        return view.scope.customer
    return None if typed is None else month_reports.customer_key(view.store, typed)
