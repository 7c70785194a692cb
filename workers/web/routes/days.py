"""Days: their figures, explanations and points."""

import io
import tempfile
from collections.abc import Iterator
from typing import IO, Annotated, Literal

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from mileage.reports import daily, export
from mileage.reports.explain import explain
from mileage.reports.history import history
from mileage.store.database import snapshot
from workers.web.routes.parameters import (
    MAX_DAYS,
    Day,
    First,
    Last,
    Limit,
    Offset,
    Source,
    Stored,
    Vehicle,
    new_router,
    selected,
)
from workers.web.routes.replies import as_json, as_page

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = new_router()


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
    selection = selected(first, last, MAX_DAYS, vehicle, source)
    with snapshot(store.engine) as connection:
        if form == "json":
            return as_page(list(daily.report(connection, selection, by, limit + 1, offset)), limit, offset)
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
    return as_json(explain(store, vehicle, day, source).as_json())


@router.get("/track", summary="One day as GeoJSON, with its speed and odometer over time in `series`")
def get_track(store: Stored, vehicle: Vehicle, day: Day, source: Source = None) -> Response:
    explanation = explain(store, vehicle, day, source)
    return as_json(explanation.as_geojson() | {"series": explanation.series()}, "application/geo+json")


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
    return as_json(history(store, selected(first, last, MAX_DAYS, vehicle, source), cursor, limit))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 16), b"")
