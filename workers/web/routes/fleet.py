"""The fleet as it stands now."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Response

from mileage.reports import speeds
from mileage.reports.fleet import fleet
from workers.web.routes.parameters import Parameters, Stored
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")


@router.get("/fleet", summary="Every vehicle's plate, position, last report, km today and this month, and quality")
def get_fleet(store: Stored, _: Annotated[Parameters, Query()]) -> Response:
    return as_json(fleet(store, int(time.time() * 1000)))


@router.get("/about", summary="The time zone, today's date, the speed map's newest day and the map tiles")
def get_about(store: Stored, _: Annotated[Parameters, Query()]) -> Response:
    settings = store.settings
    with store.engine.connect() as connection:
        dates = {"today": store.calendar.now().date(), "speed_map_date": speeds.newest_date(connection)}
    tiles = {"tile_url": settings.mileage_tile_url, "tile_credit": settings.mileage_tile_credit}
    return as_json({"timezone": settings.mileage_timezone, **dates, **tiles})
