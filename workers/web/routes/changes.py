"""What has changed, and who changed it."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.changes.log import MAX_ID
from workers.web.access import needs
from workers.web.models import changes as models
from workers.web.models.fields import Items
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import Limit, Opened, Parameters, Vehicle
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")


class Changes(Parameters):
    after: int = Field(0, ge=0, lt=2**62, description="0 at first, and then the last page's `next_after`.")
    limit: Limit = 1000


class Log(Parameters):
    vehicle: Vehicle | None = Field(None, description="Only this vehicle.")
    after: int = Field(0, ge=0, le=MAX_ID, description="The last page's `next_after`.")
    limit: Limit = 1000
    newest: bool = Field(False, description="The newest first.")


class Line(Parameters):
    id: int = Field(description="A line of the log.")


class Imports(Parameters):
    limit: Limit = 50


@router.get(
    "/changes",
    summary="Each change to a day's figure, in order, so that another system can keep a copy",
    response_model=models.Changes,
)
@needs(Role.READ)
def get_changes(database: Opened, query: Annotated[Changes, Query()], notices: Noticed) -> Response:
    return as_json(database.changes(query.after, limit=query.limit), notices)


@router.get("/log", summary="Every import, correction, binding and recompute", response_model=models.Log)
@needs(Role.READ)
def get_log(database: Opened, query: Annotated[Log, Query()], notices: Noticed) -> Response:
    items = database.log(**query.model_dump())
    next_after = items[-1]["id"] if items else query.after
    return as_json({"items": items, "next_after": next_after}, notices)


@router.get(
    "/log/days",
    summary="The days that one line of the log changed, with the km before and after",
    response_model=Items[models.DayChange],
)
@needs(Role.READ)
def get_log_days(database: Opened, query: Annotated[Line, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.log_days(query.id)}, notices)


@router.get("/imports", summary="The latest imports, posted points among them", response_model=Items[models.Import])
@needs(Role.READ)
def get_imports(database: Opened, query: Annotated[Imports, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.imports(limit=query.limit)}, notices)
