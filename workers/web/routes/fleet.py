"""The fleet as it stands now."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Response

from mileage.reports import speeds
from mileage.reports.fleet import fleet
from workers.web.routes.parameters import Parameters, Seen
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")


@router.get("/fleet", summary="Every vehicle's plate, position, last report, km today and this month, and quality")
def get_fleet(view: Seen, _: Annotated[Parameters, Query()]) -> Response:
    return as_json(fleet(*view, int(time.time() * 1000)))


@router.get("/about", summary="The time zone, today's date, the speed map's newest day and the map tiles")
def get_about(view: Seen, _: Annotated[Parameters, Query()]) -> Response:
    (store, scope), settings = view, view.store.settings
    with store.engine.connect() as connection:
        dates = {
            "today": store.calendar.now().date(),
            "speed_map_date": None if scope.customer else speeds.newest_date(connection),
        }
    tiles = {"tile_url": settings.mileage_tile_url, "tile_credit": settings.mileage_tile_credit}
    return as_json({"timezone": settings.mileage_timezone, **dates, **tiles})
