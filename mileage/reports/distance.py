"""A vehicle's distance between two instants."""

from collections import Counter
from typing import Any

import sqlalchemy as sa

from mileage.derived.timeline import Timeline
from mileage.errors import MileageError, NotFound
from mileage.identity import source_name
from mileage.point import EARLIEST_MS, LATEST_MS
from mileage.reports.register import Register
from mileage.store import days
from mileage.store.database import snapshot
from mileage.store.store import Store

DAY_MS = 86_400_000
COLUMNS = ["vehicle", "from", "until", "distance_km", "estimated_km", "adjusted_km", "sources"]


def between(store: Store, typed: str, from_ms: int, until_ms: int, source: str | None = None) -> dict[str, Any]:
    """On its merged timeline, unless a source is given."""
    if from_ms >= until_ms:
        raise MileageError("the period's end is excluded, so it must be after its start")
    within = (max(EARLIEST_MS - DAY_MS, min(time_ms, LATEST_MS + DAY_MS)) for time_ms in (from_ms, until_ms))
    with snapshot(store.engine) as connection:
        vehicle = Register(connection, store.calendar).one(typed, from_ms, until_ms)
        found = Timeline(store, connection, vehicle, _chosen(connection, vehicle, source)).distance(*within)
    km = found.metres / 1000, found.estimated_m / 1000, found.adjusted_m / 1000
    values = vehicle, *map(store.calendar.show, (from_ms, until_ms)), *km, km_by_source(found.sources)
    return dict(zip(COLUMNS, values, strict=True))


def km_by_source(metres: Counter[str]) -> dict[str, float]:
    return {source: metres[source] / 1000 for source in sorted(metres) if metres[source]}


def _chosen(connection: sa.Connection, vehicle: str, source: str | None) -> list[str] | None:
    if source and source_name(source) not in (known := days.sources_with_rows(connection, [vehicle])):
        raise NotFound(f"{vehicle} has no points from {source}, only from {', '.join(known) or 'none'}")
    return [source_name(source)] if source else None
