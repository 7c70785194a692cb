"""Days: their figures, explanations and points."""

import datetime as dt
import io
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from mileage.reports import changes, daily, export, filters
from mileage.reports.explain import Explanation, explain
from mileage.reports.history import history
from mileage.store.database import snapshot
from mileage.store.store import Store
from workers.web.routes.notices import Noticed, Notices, noticed
from workers.web.routes.parameters import (
    Limit,
    Offset,
    Parameters,
    Period,
    Source,
    Stored,
    Vehicle,
)
from workers.web.routes.replies import as_json, as_page

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = APIRouter(prefix="/api/v1")


class Days(Period):
    vehicle: list[Annotated[str, Field(max_length=64)]] = Field([], description="Only this vehicle. May be repeated.")
    source: Source = None
    by: daily.By = Field(daily.By.DAY, description="day, month or period.")
    format: Literal["json", "csv", "xlsx"] = Field("json", description="json, or csv or xlsx, which are not paged.")
    as_of: str | None = Field(None, max_length=64, description="A revision or a time: the figures as they stood then.")
    limit: Limit = 1000
    offset: Offset = 0


class OneDay(Parameters):
    vehicle: Vehicle
    date: dt.date = Field(description="The day.")
    source: Source = None


class History(Period):
    vehicle: Vehicle
    source: Source = None
    cursor: str | None = Field(None, description="The last page's `next_cursor`.")
    limit: Limit = 1000


@router.get("/days", summary="Distance per vehicle and source, by day, month or whole period")
def get_days(
    store: Stored, query: Annotated[Days, Query()], notices: Annotated[Notices, noticed("vehicle")]
) -> Response:
    period = replace(query.selection(), as_of=None if query.as_of is None else changes.as_of(store, query.as_of))
    selection = _narrow(store, period, query.vehicle, query.source, notices)
    by, form, columns = query.by, query.format, daily.columns(query.by, query.as_of is not None)
    with snapshot(store.engine) as connection:
        notices += [changes.OPEN_NOTICE] * daily.has_open_days(connection, selection)
        if form == "json":
            rows = daily.report(connection, selection, by, query.limit + 1, query.offset)
            return as_page(list(rows), query.limit, query.offset, notices)
        file, rows = tempfile.TemporaryFile(), daily.report(connection, selection, by)  # noqa: SIM115
        if form == "xlsx":
            export.write_xlsx(file, columns, rows)
        else:  # written out first, so that a slow client holds no connection and a failure is no short file
            export.write_csv(text := io.TextIOWrapper(file, "utf-8-sig", newline=""), columns, rows)
            text.detach()
    name = {"Content-Disposition": f'attachment; filename="mileage-{query.first}-{query.last}.{form}"'}
    return StreamingResponse(
        _blocks(file), headers=name | notices.as_header(), media_type=XLSX if form == "xlsx" else "text/csv"
    )


@router.get("/explanation", summary="One day as stretches that add up to its figure, beside the JT808 table's row")
def get_explanation(store: Stored, query: Annotated[OneDay, Query()], notices: Noticed) -> Response:
    return as_json(_explain(store, query, notices).as_json(), notices)


@router.get("/track", summary="One day as GeoJSON, with its speed and odometer over time in `series`")
def get_track(store: Stored, query: Annotated[OneDay, Query()], notices: Noticed) -> Response:
    explanation = _explain(store, query, notices)
    return as_json(explanation.as_geojson() | {"series": explanation.series()}, notices, "application/geo+json")


@router.get("/history", summary="A vehicle's points in time order, each with the speed derived from its position")
def get_history(store: Stored, query: Annotated[History, Query()], notices: Noticed) -> Response:
    selection = _narrow(store, query.selection(), [query.vehicle], query.source, notices)
    return as_json(history(store, selection, query.cursor, query.limit), notices)


def _narrow(
    store: Store, period: daily.Selection, keys: list[str], source: Source, notices: Notices
) -> daily.Selection:
    selection, told = filters.narrow(store, period, keys, source)
    notices += told
    return selection


def _explain(store: Store, query: OneDay, notices: Notices) -> Explanation:
    _narrow(store, daily.Selection(query.date, query.date), [query.vehicle], query.source, notices)
    return explain(store, query.vehicle, query.date, query.source)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 16), b"")
