"""The speed map, and the passes that were far too fast."""

import re
from typing import Annotated

from fastapi import Query, Response

from mileage.distance.passes import PRECISION
from mileage.errors import MileageError
from mileage.reports import speeds
from mileage.store.database import snapshot
from workers.web.routes.parameters import MAX_MAP_DAYS, First, Last, Limit, Offset, Stored, new_router, selected
from workers.web.routes.replies import as_json, as_page

router = new_router()


@router.get("/speed-map", summary="Mean speed and number of passes for each geohash cell")
def get_speed_map(
    store: Stored,
    first: First,
    last: Last,
    hour: Annotated[int | None, Query(ge=0, le=23, description="Only this hour of each day.")] = None,
    precision: Annotated[
        int, Query(ge=1, le=PRECISION, description="Geohash characters; 7 is about 150 m.")
    ] = PRECISION,
    bbox: Annotated[
        str | None,
        Query(max_length=100, description="west,south,east,north"),
    ] = None,
) -> Response:
    if not re.fullmatch(r"(-?\d+(\.\d+)?,){4}", (bbox := bbox or "-180,-90,180,90") + ","):
        raise MileageError("bbox must be four numbers: west,south,east,north")
    west, south, east, north = map(float, bbox.split(","))
    with snapshot(store.engine) as connection:
        period = selected(first, last, MAX_MAP_DAYS)
        return as_json(speeds.speed_cells(connection, period, hour, precision, (west, south, east, north)))


@router.get("/fast-passes", summary="Passes that were far faster than is usual for their cell")
def get_fast_passes(store: Stored, first: First, last: Last, limit: Limit = 100, offset: Offset = 0) -> Response:
    with snapshot(store.engine) as connection:
        rows = speeds.fast_passes(connection, store.calendar, selected(first, last, MAX_MAP_DAYS), limit + 1, offset)
    return as_page(rows, limit, offset)
