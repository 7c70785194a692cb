"""The speed map, and the passes that were far too fast."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from mileage.distance.passes import PRECISION
from mileage.errors import MileageError
from mileage.reports import speeds
from mileage.store.database import snapshot
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import Limit, Offset, Period, Stored
from workers.web.routes.replies import as_json, as_page

router = APIRouter(prefix="/api/v1")
_read_box = TypeAdapter(tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]).validate_python


class MapPeriod(Period):
    MAX_DAYS = 92


class Cells(MapPeriod):
    hour: int | None = Field(None, ge=0, le=23, description="Only this hour of each day.")
    precision: int = Field(PRECISION, ge=1, le=PRECISION, description="Geohash characters; 7 is about 150 m.")
    bbox: str | None = Field(None, max_length=100, description="west,south,east,north")

    def box(self) -> speeds.Box:
        try:
            return _read_box((self.bbox or "-180,-90,180,90").split(","))
        except ValidationError:
            raise MileageError("bbox must be four numbers: west,south,east,north") from None


class FastPasses(MapPeriod):
    limit: Limit = 100
    offset: Offset = 0


@router.get("/speed-map", summary="Mean speed and number of passes for each geohash cell")
def get_speed_map(store: Stored, query: Annotated[Cells, Query()], notices: Noticed) -> Response:
    with snapshot(store.engine) as connection:
        cells = speeds.speed_cells(connection, query.selection(), query.hour, query.precision, query.box())
    return as_json(cells, notices)


@router.get("/fast-passes", summary="Passes that were far faster than is usual for their cell")
def get_fast_passes(store: Stored, query: Annotated[FastPasses, Query()], notices: Noticed) -> Response:
    with snapshot(store.engine) as connection:
        rows = speeds.fast_passes(connection, store.calendar, query.selection(), query.limit + 1, query.offset)
    return as_page(rows, query.limit, query.offset, notices)
