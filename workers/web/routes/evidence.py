"""The raw frames behind a vehicle's points."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.history import evidence
from mileage.inputs.times import typed_time
from workers.web.access import needs
from workers.web.models import days as models
from workers.web.routes.notices import Notices, noticed
from workers.web.routes.parameters import Parameters, Stored, Time, Vehicle
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")


class Frames(Parameters):
    vehicle: Vehicle
    start: Time = Field(alias="from")
    until: Time
    cursor: str | None = Field(None, description="The last page's `next_cursor`.")
    limit: int = Field(100, ge=1, le=evidence.MAX_PAGE, description=f"The page's size, up to {evidence.MAX_PAGE:,}.")


@router.get("/frames", summary="The raw frames behind a vehicle's points of a period", response_model=models.Frames)
@needs(Role.READ)
def get_frames(
    store: Stored, query: Annotated[Frames, Query()], notices: Annotated[Notices, noticed(dates=False)]
) -> Response:
    from_ms = typed_time(query.start, store.calendar.zone)
    until_ms = typed_time(query.until, store.calendar.zone)
    return as_json(evidence.frames(store, query.vehicle, from_ms, until_ms, query.cursor, query.limit), notices)
