"""Cuts of the timeline, and what decides them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictInt

from mileage.accounts.roles import Role
from mileage.core.wording import Language
from mileage.db.database import snapshot
from mileage.inputs.times import typed_time
from mileage.reports import distance
from mileage.timeline import trips, zones
from mileage.timeline.day_figures import NO_RANGE
from mileage.timeline.trips import Purpose
from workers.web.access import BULK_BYTES, needs
from workers.web.models import timeline as models
from workers.web.models.changes import Done
from workers.web.models.fields import Features, Items
from workers.web.routes.notices import Noticed, Notices, noticed
from workers.web.routes.parameters import (
    Asking,
    Body,
    Format,
    Group,
    InLanguage,
    Limit,
    NoQuery,
    OffsetOrCursor,
    OfVehicle,
    Opened,
    Parameters,
    Period,
    Reason,
    Seen,
    Source,
    Stored,
    Time,
    Vehicle,
    Vehicles,
)
from workers.web.routes.replies import FILES, as_file, as_json, as_page, named_vehicles

router = APIRouter(prefix="/api/v1")

_GEOJSON = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


class Distance(Parameters):
    vehicle: Vehicle
    start: Time = Field(alias="from")
    until: Time
    source: Source = None
    format: Format = "json"
    language: InLanguage = Language.ENGLISH


class Trips(Period):
    vehicle: Vehicles = Field([])
    group: Group = None
    source: Source = None
    purpose: Purpose | None = Field(None, description="Only those marked business, private or none.")
    format: Format | Literal["geojson"] = Field(
        "json", description="json or geojson; or csv or xlsx, which are not paged."
    )
    language: InLanguage = Language.ENGLISH
    limit: Limit = 1000
    offset: OffsetOrCursor = 0


class Mark(Parameters):
    trip: StrictInt = Field(description="Its id.")
    purpose: Purpose = Field(description="business, private or none.")
    note: Reason = Field("", description="For the logbook.")
    reason: Reason = ""


class Priority(Parameters):
    sources: list[str] = Field(description="The most trusted first. An empty list takes the order away.")
    vehicle: Vehicle | None = Field(None, description="For this vehicle, and not the fleet.")
    reason: Reason = ""


class Zones(Parameters):
    format: Literal["json", "geojson"] = Field("json", description="json, or geojson for their outlines.")


class Loading(Parameters):
    replace: bool = Field(False, description="Remove every zone that is not in the body.")
    reason: Reason = ""


class Removal(Parameters):
    name: str = Field(max_length=100, description="The zone's.")
    reason: Reason = ""


@router.get(
    "/distance",
    summary="A vehicle's distance between two instants, its range, and how much of it is estimated",
    response_model=models.Distance,
    responses=FILES,
)
@needs(Role.READ)
def get_distance(
    view: Seen, query: Annotated[Distance, Query()], notices: Annotated[Notices, noticed(dates=False)]
) -> Response:
    from_ms = typed_time(query.start, view.store.calendar.zone)
    until_ms = typed_time(query.until, view.store.calendar.zone)
    row = distance.between(view.store, view.scope, query.vehicle, from_ms, until_ms, query.source)
    if row["low_km"] is None:
        notices.append(NO_RANGE)
    if query.format == "json":
        return as_json(row, notices)
    about = row["vehicle"], row["from"], row["until"]
    return as_file("distance", about, query.format, distance.COLUMNS, [row], notices, query.language)


@router.get(
    "/trips",
    summary="The trips of a period, cut at its two ends; as a file, a logbook",
    response_model=models.Page_Trip_ | models.DrawnTrips,
    responses=FILES,
)
@needs(Role.READ)
def get_trips(
    view: Seen, holder: Asking, query: Annotated[Trips, Query()], notices: Annotated[Notices, noticed("vehicle")]
) -> Response:
    selection = view.narrow(query.selection(), query.vehicle, query.source, notices, query.group)
    is_drawn = query.format == "geojson"
    may_write = holder.role.includes(Role.CLERK) and not holder.customer
    showing = trips.Showing(query.purpose, is_drawn, hides_private=not may_write)
    if query.format in ("csv", "xlsx"):
        rows = trips.listed(view.store, view.scope, selection, showing)
        vehicles = named_vehicles(selection, query.vehicle)
        about = *vehicles, query.group, query.source, query.purpose, query.first, query.last
        return as_file("trips", about, query.format, trips.COLUMNS, rows, notices, query.language)
    page = trips.page(view.store, view.scope, selection, showing, query.limit, query.offset)
    if any(trips.lacks_range(row["properties"] if is_drawn else row) for row in page.rows):
        notices.append(NO_RANGE)
    if is_drawn:
        return as_page(page, notices, "features", type="FeatureCollection")
    return as_page(page, notices)


@router.post("/marks", summary="Say what a trip was for", response_model=Done)
@needs(Role.CLERK)
def post_mark(database: Opened, body: Mark, _: NoQuery) -> Response:
    return as_json(database.mark_trip(body.trip, body.purpose, note=body.note, reason=body.reason))


@router.get("/priorities", summary="The orders in which sources are merged", response_model=Items[models.Priority])
@needs(Role.READ)
def get_priorities(database: Opened, query: Annotated[OfVehicle, Query()], notices: Noticed) -> Response:
    return as_json({"items": database.priorities(vehicle=query.vehicle)}, notices)


@router.post(
    "/priorities",
    summary="Set the order in which sources are merged, for the fleet or for one vehicle",
    response_model=Done,
)
@needs(Role.CLERK)
def post_priority(database: Opened, body: Priority, _: NoQuery) -> Response:
    return as_json(database.set_priority(*body.sources, vehicle=body.vehicle, reason=body.reason))


@router.get("/zones", summary="The zones", response_model=Items[models.Zone] | Features[models.Zone])
@needs(Role.READ)
def get_zones(store: Stored, query: Annotated[Zones, Query()]) -> Response:
    with snapshot(store.engine) as connection:
        if query.format == "json":
            return as_json({"items": list(zones.listed(connection))})
        return as_json({"type": "FeatureCollection", "features": list(zones.drawn(connection))})


@router.post(
    "/zones",
    summary="Add zones from GeoJSON polygons with the property `name`",
    openapi_extra=_GEOJSON,
    response_model=Done,
)
@needs(Role.CLERK, BULK_BYTES)
def post_zones(database: Opened, query: Annotated[Loading, Query()], body: Body) -> Response:
    return as_json(database.load_zones(body, replace=query.replace, reason=query.reason))


@router.post("/zones/remove", summary="Remove a zone", response_model=Done)
@needs(Role.CLERK)
def post_removal(database: Opened, body: Removal, _: NoQuery) -> Response:
    return as_json(database.remove_zone(body.name, reason=body.reason))
