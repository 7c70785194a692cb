"""The speed map, and the passes that were far too fast."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from mileage.accounts.roles import Role
from mileage.core import paging
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.db.database import snapshot
from mileage.distance.passes import PRECISION
from mileage.speed_map import speeds
from workers.web.access import needs
from workers.web.models import timeline as models
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import Limit, Offset, Period, Stored
from workers.web.routes.replies import as_json, as_page

router = APIRouter(prefix="/api/v1")
_read_box = TypeAdapter(tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]).validate_python


class MapPeriod(Period):
    MAX_DAYS = 92

    hour: int | None = Field(None, ge=0, le=23, description="Only this hour of each day, or from it.")
    until_hour: int | None = Field(None, ge=0, le=24, description="Excluded. If it is not after `hour`, past midnight.")

    def hours(self) -> list[int] | None:
        """Give the hours of the day that are asked for, or None for all. From 22 until 2 is 22, 23, 0 and 1."""
        if self.until_hour is None:
            return None if self.hour is None else [self.hour]
        first = self.hour or 0
        until = self.until_hour
        if until <= first:
            until += 24
        return [hour % 24 for hour in range(first, until)]


class Cells(MapPeriod):
    precision: int = Field(PRECISION, ge=1, le=PRECISION, description="Geohash characters; 7 is about 150 m.")
    bbox: str | None = Field(None, max_length=100, description="west,south,east,north")

    def box(self) -> speeds.Box:
        try:
            return _read_box((self.bbox or "-180,-90,180,90").split(","))
        except ValidationError:
            raise MileageError(Message("bbox must be four numbers: west,south,east,north")) from None


class FastPasses(MapPeriod):
    limit: Limit = 100
    offset: Offset = 0


@router.get(
    "/speed-map", summary="Mean speed and number of passes for each geohash cell", response_model=models.SpeedMap
)
@needs(Role.READ)
def get_speed_map(store: Stored, query: Annotated[Cells, Query()], notices: Noticed) -> Response:
    with snapshot(store.engine) as connection:
        cells = speeds.speed_cells(connection, query.selection(), query.hours(), query.precision, query.box())
    return as_json(cells, notices)


@router.get(
    "/fast-passes", summary="Passes that were far faster than is usual for their cell", response_model=models.FastPasses
)
@needs(Role.READ)
def get_fast_passes(store: Stored, query: Annotated[FastPasses, Query()], notices: Noticed) -> Response:
    selection = query.selection()
    hours = query.hours()
    with snapshot(store.engine) as connection:
        rows = speeds.fast_passes(connection, store.calendar, selection, query.limit + 1, query.offset, hours)
        total = speeds.count_fast_passes(connection, store.calendar, selection, hours)
    return as_page(paging.by_count(rows, query.limit, query.offset), notices, total=total)
