"""Cuts of the timeline, and what decides them."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictInt

from mileage.reports import distance, trips
from mileage.reports.trips import Purpose
from mileage.sources.times import typed_time
from workers.web.routes.notices import Noticed, Notices, noticed
from workers.web.routes.parameters import (
    Body,
    Format,
    Group,
    Limit,
    NoQuery,
    Offset,
    OfVehicle,
    Opened,
    Parameters,
    Period,
    Reason,
    Seen,
    Source,
    Time,
    Vehicle,
    Vehicles,
)
from workers.web.routes.replies import as_file, as_json, as_page

router = APIRouter(prefix="/api/v1")

_GEOJSON = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


class Distance(Parameters):
    vehicle: Vehicle
    start: Time = Field(alias="from")
    until: Time
    source: Source = None
    format: Format = "json"


class Trips(Period):
    vehicle: Vehicles = Field([])
    group: Group = None
    source: Source = None
    purpose: Purpose | None = Field(None, description="Only those marked business, private or none.")
    format: Format = "json"
    limit: Limit = 1000
    offset: Offset = 0


class Mark(Parameters):
    trip: StrictInt = Field(description="Its id.")
    purpose: Purpose = Field(description="business, private or none.")
    note: Reason = Field("", description="For the logbook.")
    reason: Reason = ""


class Priority(Parameters):
    sources: list[str] = Field(description="The most trusted first. An empty list takes the order away.")
    vehicle: Vehicle | None = Field(None, description="For this vehicle, and not the fleet.")
    reason: Reason = ""


class Loading(Parameters):
    replace: bool = Field(False, description="Remove every zone that is not in the body.")
    reason: Reason = ""


class Removal(Parameters):
    name: str = Field(max_length=100, description="The zone's.")
    reason: Reason = ""


@router.get("/distance", summary="A vehicle's distance between two instants, and how much of it is estimated")
def get_distance(
    view: Seen, query: Annotated[Distance, Query()], notices: Annotated[Notices, noticed(dates=False)]
) -> Response:
    from_ms, until_ms = (typed_time(time, view.store.calendar.zone) for time in (query.start, query.until))
    found = distance.between(*view, query.vehicle, from_ms, until_ms, query.source)
    if query.format == "json":
        return as_json(found, notices)
    return as_file("distance", query.format, distance.COLUMNS, [found], notices)


@router.get("/trips", summary="The trips that start in a period; as a file, a logbook")
def get_trips(
    view: Seen, query: Annotated[Trips, Query()], notices: Annotated[Notices, noticed("vehicle")]
) -> Response:
    selection = view.narrow(query.selection(), query.vehicle, query.source, notices, query.group)
    rows = trips.listed(view.store, selection, query.purpose)
    if query.format == "json":
        return as_page(
            list(islice(rows, query.offset, query.offset + query.limit + 1)), query.limit, query.offset, notices
        )
    return as_file(f"trips-{query.first}-{query.last}", query.format, trips.COLUMNS, rows, notices)


@router.post("/marks", summary="Say what a trip was for")
def post_mark(database: Opened, body: Mark, _: NoQuery) -> Response:
    return as_json(database.mark_trip(body.trip, body.purpose, note=body.note, reason=body.reason))


@router.get("/priorities", summary="The orders in which sources are merged")
def get_priorities(database: Opened, query: Annotated[OfVehicle, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.priorities(vehicle=query.vehicle)}, notices)


@router.post("/priorities", summary="Set the order in which sources are merged, for the fleet or for one vehicle")
def post_priority(database: Opened, body: Priority, _: NoQuery) -> Response:
    return as_json(database.set_priority(*body.sources, vehicle=body.vehicle, reason=body.reason))


@router.get("/zones", summary="The zones")
def get_zones(database: Opened, _: NoQuery) -> Response:
    return as_json({"items": database.zones()})


@router.post("/zones", summary="Add zones from GeoJSON polygons with the property `name`", openapi_extra=_GEOJSON)
def post_zones(database: Opened, query: Annotated[Loading, Query()], body: Body) -> Response:
    return as_json(database.load_zones(body, replace=query.replace, reason=query.reason))


@router.post("/zones/remove", summary="Remove a zone")
def post_removal(database: Opened, body: Removal, _: NoQuery) -> Response:
    return as_json(database.remove_zone(body.name, reason=body.reason))
