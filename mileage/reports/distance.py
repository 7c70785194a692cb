"""A vehicle's distance between two instants."""

from collections.abc import Mapping
from typing import Any

from mileage.accounts.scope import Scope
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import source_name
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.days.day import Spans
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.timeline import rented
from mileage.timeline.day_figures import ADJUSTED, summed
from mileage.timeline.timeline import Timeline
from mileage.vehicles.register import Register

DAY_MS = 86_400_000
COLUMNS = ["vehicle", "from", "until", "distance_km", "estimated_km", "adjusted_km", "sources"]


def between(
    store: Store, scope: Scope, typed: str, from_ms: int, until_ms: int, source: str | None = None
) -> dict[str, Any]:
    """On its merged timeline, unless a source is given. A customer gets the part for which it had the vehicle."""
    if from_ms >= until_ms:
        raise MileageError("the period's end is excluded, so it must be after its start")
    start_ms, end_ms = (max(EARLIEST_MS - DAY_MS, min(ms, LATEST_MS + DAY_MS)) for ms in (from_ms, until_ms))
    with snapshot(store.engine) as connection:
        vehicle = Register(connection, store.calendar).seen(scope, typed, from_ms, until_ms)
        timeline = Timeline.read(store, connection, vehicle)
        if source:
            timeline = _of_source(timeline, scope, source)
        periods: Spans = ((start_ms, end_ms),)
        if scope.customer:
            periods = scope.during(vehicle, start_ms, end_ms)
            timeline = rented.timeline_of(timeline.vehicle, periods)
        found = summed(
            timeline.distance(max(start, start_ms), min(end, end_ms)) for start, end in periods if start < end
        )
    km = found.metres / 1000, found.guess_m / 1000, found.parts[ADJUSTED] / 1000
    values = vehicle, *map(store.calendar.show, (from_ms, until_ms)), *km, km_by_source(found.sources)
    return dict(zip(COLUMNS, values, strict=True))


def km_by_source(metres: Mapping[str, int]) -> dict[str, float]:
    return {source: metres[source] / 1000 for source in sorted(metres) if metres[source]}


def _of_source(timeline: Timeline, scope: Scope, source: str) -> Timeline:
    """A customer knows only of the sources that reported while it had the vehicle."""
    known = rented.sources(timeline, scope.held[timeline.key]) if scope.customer else timeline.sources
    if source_name(source) not in known:
        raise NotFound(f"{timeline.key} has no points from {source}, only from {', '.join(sorted(known)) or 'none'}")
    return Timeline(timeline.vehicle.only([source_name(source)]))
