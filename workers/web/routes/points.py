"""Points that are posted."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.core.errors import MileageError
from mileage.core.messages import SPACE, Message, joined
from mileage.days.imports.posted import COLUMNS, MAX_POINTS
from workers.web.access import BULK_BYTES, needs, require
from workers.web.models import changes as models
from workers.web.routes.parameters import Asking, Body, Opened, Parameters, Reason
from workers.web.routes.replies import as_json, json_body

router = APIRouter(prefix="/api/v1")

_POINT = {"type": "object", "properties": {name: {"type": ["string", "number", "null"]} for name in COLUMNS}}


class Posting(Parameters):
    source: str = Field("http", max_length=24, description="The points' source. Sources are never added together.")
    tz: str | None = Field(None, max_length=64, description="The zone of times that have none.")
    replace: int | None = Field(None, description="Take this import's points out, and put these in.")
    dry_run: bool = Field(False, description="List the days that would change, and store nothing.")
    reason: Reason = ""


@router.post(
    "/points",
    summary="Store a list of points, as one import",
    openapi_extra=json_body({"type": "array", "maxItems": MAX_POINTS, "items": _POINT}),
    response_model=models.Imported,
)
@needs(Role.INGEST, BULK_BYTES)
def post_points(database: Opened, holder: Asking, query: Annotated[Posting, Query()], body: Body) -> Response:
    if query.replace is not None or query.dry_run:  # one takes stored points out, and the other shows stored km
        require(holder, Role.CLERK)
    try:
        rows = msgspec.json.decode(body, type=list[msgspec.Raw])  # a list that is far too long is never unpacked
        points: list[Any] = rows if len(rows) > MAX_POINTS else list(map(msgspec.json.decode, rows))
    except (ValueError, RecursionError) as error:
        raise MileageError(Message("the body must be a JSON list of points: {error}", error=error)) from None
    result = database.add_points(points, **query.model_dump())
    if result["rejected"]:
        return as_json({"error": joined(result["notes"], SPACE), **result}, status=409)
    return as_json(result)
