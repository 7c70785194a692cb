"""`/api/v1`. A vehicle's key goes in the query, since it may hold any character."""

import io
import re
import tempfile
import time
from collections.abc import Iterator
from datetime import date
from typing import IO, Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from mileage.distance.passes import PRECISION
from mileage.errors import MileageError
from mileage.reports import daily, export, speeds
from mileage.reports.explain import explain
from mileage.reports.fleet import fleet
from mileage.reports.history import history
from mileage.store.database import snapshot
from mileage.store.store import Store

MAX_DAYS, MAX_MAP_DAYS, MAX_PAGE, MAX_OFFSET = 3660, 92, 10_000, 10_000_000
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def _refuse_unknown_parameters(request: Request) -> None:
    """A mistyped filter would otherwise give the whole fleet's figures."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    if unknown := request.query_params.keys() - set(known):
        raise MileageError(f"there is no parameter {min(unknown)[:40]!r}, only: {', '.join(known) or 'none'}")


router = APIRouter(prefix="/api/v1", dependencies=[Depends(_refuse_unknown_parameters)])


def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


Stored = Annotated[Store, Depends(_store)]
First = Annotated[date, Query(alias="from", description="The first day.")]
Last = Annotated[date, Query(alias="to", description="The last day, included.")]
Day = Annotated[date, Query(alias="date", description="The day.")]
Vehicle = Annotated[str, Query(min_length=1, max_length=64, description="A VIN, a name or jt808:PHONE.")]
Source = Annotated[str | None, Query(max_length=24, description="Only this source.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description=f"The page's size, up to {MAX_PAGE:,}.")]
Offset = Annotated[int, Query(ge=0, le=MAX_OFFSET, description="The last page's `next_offset`.")]


@router.get("/fleet", summary="Every vehicle's plate, position, last report, km today and this month, and quality")
def get_fleet(store: Stored) -> Response:
    with snapshot(store.engine) as connection:
        return _json(fleet(connection, store.calendar, int(time.time() * 1000)))


@router.get("/days", summary="Distance per vehicle and source, by day, month or whole period")
def get_days(
    store: Stored,
    first: First,
    last: Last,
    vehicle: Annotated[str | None, Query(max_length=64, description="Only this vehicle.")] = None,
    source: Source = None,
    by: Annotated[daily.By, Query(description="day, month or period.")] = daily.By.DAY,
    form: Annotated[
        Literal["json", "csv", "xlsx"], Query(alias="format", description="json, or csv or xlsx, which are not paged.")
    ] = "json",
    limit: Limit = 1000,
    offset: Offset = 0,
) -> Response:
    selection = _selection(first, last, MAX_DAYS, vehicle, source)
    with snapshot(store.engine) as connection:
        if form == "json":
            return _page(list(daily.report(connection, selection, by, limit + 1, offset)), limit, offset)
        file, rows = tempfile.TemporaryFile(), daily.report(connection, selection, by)  # noqa: SIM115
        if form == "xlsx":
            export.write_xlsx(file, daily.columns(by), rows)
        else:  # written out first, so that a slow client holds no connection and a failure is no short file
            export.write_csv(text := io.TextIOWrapper(file, "utf-8-sig", newline=""), daily.columns(by), rows)
            text.detach()
    name = {"Content-Disposition": f'attachment; filename="mileage-{first}-{last}.{form}"'}
    return StreamingResponse(_blocks(file), headers=name, media_type=XLSX if form == "xlsx" else "text/csv")


@router.get("/explanation", summary="One day as stretches that add up to its figure, beside the JT808 table's row")
def get_explanation(store: Stored, vehicle: Vehicle, day: Day, source: Source = None) -> Response:
    return _json(explain(store, vehicle, day, source).as_json())


@router.get("/track", summary="One day as GeoJSON, with its speed and odometer over time in `series`")
def get_track(store: Stored, vehicle: Vehicle, day: Day, source: Source = None) -> Response:
    explanation = explain(store, vehicle, day, source)
    return _json(explanation.as_geojson() | {"series": explanation.series()}, "application/geo+json")


@router.get("/history", summary="A vehicle's points in time order, each with the speed derived from its position")
def get_history(
    store: Stored,
    vehicle: Vehicle,
    first: First,
    last: Last,
    source: Source = None,
    cursor: Annotated[str | None, Query(description="The last page's `next_cursor`.")] = None,
    limit: Limit = 1000,
) -> Response:
    return _json(history(store, _selection(first, last, MAX_DAYS, vehicle, source), cursor, limit))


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
        period = _selection(first, last, MAX_MAP_DAYS)
        return _json(speeds.speed_cells(connection, period, hour, precision, (west, south, east, north)))


@router.get("/fast-passes", summary="Passes that were far faster than is usual for their cell")
def get_fast_passes(store: Stored, first: First, last: Last, limit: Limit = 100, offset: Offset = 0) -> Response:
    with snapshot(store.engine) as connection:
        rows = speeds.fast_passes(connection, store.calendar, _selection(first, last, MAX_MAP_DAYS), limit + 1, offset)
    return _page(rows, limit, offset)


@router.get("/about", summary="The time zone, today's date, the speed map's newest day and the map tiles")
def get_about(store: Stored) -> Response:
    settings = store.settings
    with store.engine.connect() as connection:
        dates = {"today": store.calendar.now().date(), "speed_map_date": speeds.newest_date(connection)}
    tiles = {"tile_url": settings.mileage_tile_url, "tile_credit": settings.mileage_tile_credit}
    return _json({"timezone": settings.mileage_timezone, **dates, **tiles})


def _selection(
    first: date, last: date, most: int, vehicle: str | None = None, source: str | None = None
) -> daily.Selection:
    if (last - first).days >= most:
        raise MileageError(f"the period may be {most:,} days at most: ask for it in parts")
    return daily.Selection(first, last, vehicle, source)


def _page(rows: list[Any], limit: int, offset: int) -> Response:
    return _json({"items": rows[:limit], "next_offset": offset + limit if len(rows) > limit else None})


def _json(content: object, kind: str = "application/json") -> Response:
    return Response(msgspec.json.encode(content), media_type=kind)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 16), b"")
