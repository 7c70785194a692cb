"""Days: their figures, explanations and points."""

import datetime as dt
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.changes import feed
from mileage.core.errors import MileageError
from mileage.core.wording import Language
from mileage.db.database import snapshot
from mileage.reports import daily, grouped
from mileage.reports.explain import explain
from mileage.reports.explanation import Explanation
from mileage.reports.history import history
from mileage.timeline.day_figures import NO_RANGE
from workers.web.access import needs
from workers.web.models import days as models
from workers.web.routes.notices import Noticed, Notices, noticed
from workers.web.routes.parameters import (
    Format,
    Group,
    InLanguage,
    Limit,
    OffsetOrCursor,
    Parameters,
    Period,
    Seen,
    Source,
    Vehicle,
    Vehicles,
    View,
)
from workers.web.routes.replies import FILES, GeoJson, as_file, as_json, as_page, named_vehicles

router = APIRouter(prefix="/api/v1")


class Days(Period):
    vehicle: Vehicles = Field([])
    source: Source = None
    group: Group = None
    by: daily.By = Field(
        daily.By.DAY, description="day, week, month, period, zone, group, driver, organisation or country."
    )
    merged: bool = Field(False, description="One row per vehicle, its sources merged by priority.")

    total: bool = Field(False, description="End with a total for each source.")
    format: Format = "json"
    language: InLanguage = Language.ENGLISH
    as_of: str | None = Field(None, max_length=64, description="A revision or a time: the figures as they stood then.")
    limit: Limit = 1000
    offset: OffsetOrCursor = 0


class OneDay(Parameters):
    vehicle: Vehicle
    date: dt.date = Field(description="The day.")
    source: Source = None


class History(Period):
    vehicle: Vehicle
    source: Source = None
    cursor: str | None = Field(None, description="The last page's `next_cursor`.")
    limit: Limit = 1000


@router.get(
    "/days",
    summary="Distance per vehicle by day, week, month, period or zone; or per group, driver, organisation or country",
    response_model=models.Days,
    responses=FILES,
)
@needs(Role.READ)
def get_days(view: Seen, query: Annotated[Days, Query()], notices: Annotated[Notices, noticed("vehicle")]) -> Response:
    store, scope = view
    if scope.customer and query.as_of is not None:
        raise MileageError(grouped.NOT_FOR_CUSTOMERS)
    period = query.selection()
    if query.as_of is not None:
        period = replace(period, as_of=feed.as_of(store, query.as_of))
    selection = view.narrow(period, query.vehicle, query.source, notices, query.group)
    form = grouped.Form(query.by, query.merged, query.total)
    with snapshot(store.engine) as connection:
        if daily.has_open_days(connection, selection):
            notices.append(feed.OPEN_NOTICE)
        if query.format == "json":
            page = grouped.page(store, connection, scope, selection, form, query.limit, query.offset)
            if any(map(daily.lacks_range, page.rows)):
                notices.append(NO_RANGE)
            return as_page(page, notices)
        rows = grouped.report(store, connection, scope, selection, form)
        columns = form.columns(query.as_of is not None)
        about = _file_name_parts(query, selection)
        return as_file("mileage", about, query.format, columns, rows, notices, query.language)


@router.get(
    "/explanation",
    summary="One day as stretches that add up to its figure, beside the JT808 table's row",
    response_model=models.Explanation,
)
@needs(Role.READ)
def get_explanation(view: Seen, query: Annotated[OneDay, Query()], notices: Noticed) -> Response:
    return as_json(_explain(view, query, notices).as_json(), notices)


@router.get(
    "/track",
    summary="One day as GeoJSON, with its speed and odometer over time in `series`",
    response_model=models.Track,
    response_class=GeoJson,
)
@needs(Role.READ)
def get_track(view: Seen, query: Annotated[OneDay, Query()], notices: Noticed) -> Response:
    explanation = _explain(view, query, notices)
    return as_json(explanation.as_geojson() | {"series": explanation.series()}, notices, GeoJson.media_type)


@router.get(
    "/history",
    summary="A vehicle's points in time order, each with the speed derived from its position",
    response_model=models.History,
)
@needs(Role.READ)
def get_history(view: Seen, query: Annotated[History, Query()], notices: Noticed) -> Response:
    selection = view.narrow(query.selection(), [query.vehicle], query.source, notices)
    return as_json(history(view.store, view.scope, selection, query.cursor, query.limit), notices)


def _file_name_parts(query: Days, selection: daily.Selection) -> list[object]:
    parts: list[object] = [*named_vehicles(selection, query.vehicle), query.group, query.source]
    if query.merged:
        parts.append(query.language.word_for("merged"))
    if query.by is not daily.By.DAY:
        parts.append(query.by)
    return [*parts, query.first, query.last]


def _explain(view: View, query: OneDay, notices: Notices) -> Explanation:
    """The filters are narrowed only for their notices, which an error's reply has too."""
    view.narrow(daily.Selection(query.date, query.date), [query.vehicle], query.source, notices)
    explanation = explain(view.store, view.scope, query.vehicle, query.date, query.source)
    if explanation.figure.margin is None:
        notices.append(NO_RANGE)
    return explanation
