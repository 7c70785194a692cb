"""A vehicle's distance between two instants."""

from datetime import date
from typing import Any

from mileage.accounts.scope import Scope
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import source_name
from mileage.core.messages import COMMA, Message, joined
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.reports.lines import km_by_source
from mileage.timeline import rented
from mileage.timeline.day_figures import ADJUSTED, DayFigure, range_km
from mileage.timeline.timeline import Timeline
from mileage.vehicles.register import Register

DAY_MS = 86_400_000
COLUMNS = ["vehicle", "from", "until", "distance_km", "low_km", "high_km", "estimated_km", "adjusted_km", "sources"]


def between(
    store: Store, scope: Scope, typed: str, from_ms: int, until_ms: int, source: str | None = None
) -> dict[str, Any]:
    """Measure the period on the vehicle's merged timeline, or on one source's, and give a row of `COLUMNS`.

    A customer gets the part for which it had the vehicle.
    """
    if from_ms >= until_ms:
        raise MileageError(Message("the period's end is excluded, so it must be after its start"))
    with snapshot(store.engine) as connection:
        vehicle = Register(connection, store.calendar).seen(scope, typed, from_ms, until_ms)
        timeline = Timeline.read(store, connection, vehicle)
        if source:
            timeline = _of_source(timeline, scope, source)
        total = _measure(timeline, scope, vehicle, _within_reach(from_ms), _within_reach(until_ms))
    return {
        "vehicle": vehicle,
        "from": store.calendar.show(from_ms),
        "until": store.calendar.show(until_ms),
        "distance_km": total.metres / 1000,
        **range_km(total.metres, total.margin),
        "estimated_km": total.all_guesses_m / 1000,
        "adjusted_km": total.parts[ADJUSTED] / 1000,
        "sources": km_by_source(total.sources),
    }


def _within_reach(time_ms: int) -> int:
    """Keep an instant within a day of those that a point may have."""
    return max(EARLIEST_MS - DAY_MS, min(time_ms, LATEST_MS + DAY_MS))


def _measure(timeline: Timeline, scope: Scope, vehicle: str, from_ms: int, until_ms: int) -> DayFigure:
    total = DayFigure(date.min)
    if not scope.customer:
        return timeline.distance(from_ms, until_ms) if from_ms < until_ms else total
    periods = scope.during(vehicle, from_ms, until_ms)
    timeline = rented.timeline_of(timeline.vehicle, periods)
    for period in periods:
        start_ms, end_ms = period
        total.add_apart(rented.distance(timeline, max(start_ms, from_ms), min(end_ms, until_ms), period))
    return total


def _of_source(timeline: Timeline, scope: Scope, source: str) -> Timeline:
    """Give one source's timeline. A customer knows only of the sources that reported while it had the vehicle."""
    known = rented.sources(timeline, scope.held[timeline.key]) if scope.customer else timeline.sources
    if source_name(source) not in known:
        others = joined(sorted(known), COMMA) or Message("none")
        message = Message(
            "{vehicle} has no points from {source}, only from {others}",
            vehicle=timeline.key,
            source=source,
            others=others,
        )
        raise NotFound(message)
    return Timeline(timeline.vehicle.only([source_name(source)]))
