"""Closing a month, and its statements."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.billing import documents, month_reports
from mileage.billing.months import Month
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
from workers.web.routes.replies import DOCUMENTS, as_download, as_json

router = APIRouter(prefix="/api/v1")


class Closing(Parameters):
    month: TypedMonth
    force: bool = Field(False, description="Go on although findings are open.")
    reason: Reason = ""


class Statements(Parameters):
    month: TypedMonth
    format: documents.Form = Field(documents.Form.JSON, description="json, csv, xlsx or pdf.")
    language: Language | None = Field(None, description="en or zh. Without it, a PDF is in its customer's.")


class OneStatement(Statements):
    customer: Name | None = Field(None, description="A customer's token needs none.")


@router.get(
    "/closes",
    summary="The months that are closed; for a customer, those in which it has a statement",
    response_model=Items[ClosedMonth],
)
@needs(Role.READ)
def get_closes(view: Seen, _: NoQuery) -> Response:
    return as_json({"items": month_reports.closed_months(view.store, view.scope.customer)})


@router.post(
    "/closes", summary="Issue a month's statements, which never change afterwards", response_model=models.Closed
)
@needs(Role.WRITE)
def post_close(database: Opened, store: Stored, body: Closing, _: NoQuery) -> Response:
    restored.check_before_a_close(store.engine, store.settings)
    return as_json(database.billing.close(**body.model_dump()))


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
    summary="One customer's statement, or before the close its draft with a forecast",
    response_model=statement_models.Statement,
    responses=DOCUMENTS,
)
@needs(Role.READ)
def get_statement(view: Seen, query: Annotated[OneStatement, Query()], notices: Noticed) -> Response:
    (statement,) = month_reports.statements(view.store, Month.read(query.month), _customer(view, query.customer))
    if query.format is documents.Form.JSON:
        return as_json(documents.in_language(statement, query.language or readers.current().language), notices)
    return _as_document(view, query, documents.file_name(statement), [statement], notices)


def _as_document(view: View, query: Statements, name: str, statements: list[Any], notices: Notices) -> Response:
    write = partial(
        documents.write,
        form=query.format,
        statements=statements,
        language=query.language,
        font=view.store.settings.mileage_pdf_font,
    )
    return as_download(name, query.format, write, notices)


def _customer(view: View, typed: str | None) -> str:
    """Give the key of the customer that is asked for. A customer's token may ask only for its own."""
    if view.scope.customer:
        if typed is not None and folded_name(typed) != view.scope.customer:
            raise NotFound(Message("this token sees only its own customer"))
        return view.scope.customer
    if typed is None:
        raise MileageError(Message("give a customer"))
    return month_reports.customer_key(view.store, typed)
