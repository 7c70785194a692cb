"""The event hub's own routes, whose paths and names follow an existing interface."""

from typing import Any

from fastapi import APIRouter, Response

from mileage.accounts.roles import Role
from mileage.db.retry import retrying
from mileage.events.tachograph import plan, runs
from mileage.inputs.documents import packages
from mileage.inputs.documents.package_events import Event
from mileage.inputs.documents.packages import Header, ImportRequest
from workers.web.access import needs
from workers.web.models import events as models
from workers.web.models.fields import Items
from workers.web.routes.parameters import Asking, Body, NoQuery, Opened, Stored
from workers.web.routes.replies import as_json, json_body, schema_of

router = APIRouter(prefix="/api/eventhub/acquisition")

_PACKAGE: dict[str, Any] = {"package": schema_of(Header), "events": {"type": "array", "items": schema_of(Event)}}


@router.post(
    "/packages",
    summary="Store a package of events, whole or not at all, as one import",
    openapi_extra=json_body({"type": "object", "properties": _PACKAGE, "required": list(_PACKAGE)}),
    response_model=models.Received,
)
@needs(Role.INGEST, packages.MAX_BYTES)
def post_package(database: Opened, body: Body, _: NoQuery) -> Response:
    return as_json(database.events.add_package(body))


@router.post(
    "/tachograph/imports/plan",
    summary="The tables that a tachograph import would read",
    openapi_extra=json_body(schema_of(ImportRequest)),
    response_model=Items[models.PlanItem],
)
@needs(Role.CLERK)
def post_plan(_: Stored, body: Body, __: NoQuery) -> Response:
    return as_json({"items": plan.items(plan.read_request(body))})


@router.post(
    "/tachograph/imports/start",
    summary="Run a tachograph import: on the workers, with the status 202, or else before replying",
    openapi_extra=json_body(schema_of(ImportRequest)),
    response_model=models.Run,
)
@needs(Role.CLERK)
def post_start(store: Stored, body: Body, holder: Asking, _: NoQuery) -> Response:
    from workers.tasks import tachograph  # slow to import

    number = retrying(tachograph.begin, store, plan.read_request(body), holder.name)
    is_queued = tachograph.hand_over(store, number)
    return as_json(runs.listed(store, number)[0], status=202 if is_queued else 200)
