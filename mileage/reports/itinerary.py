"""One day's drives, stops and gaps, with the odometer at each end. They add up to its figure."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from typing import Any

from mileage.core.point import Point
from mileage.days.day import Spans
from mileage.distance.itinerary import STOP, ItineraryItem, spells
from mileage.distance.pieces import END_MS
from mileage.distance.stretches import ADJUSTED, METHODS
from mileage.timeline import geojson, rented
from mileage.timeline.timeline import Timeline

COLUMNS = ["kind", "from", "to", "km", "method", "odometer_km", "odometer_start_km", "odometer_end_km"]
NEAR_MS = 60_000
"""A reading this close to an instant is the odometer at that instant."""


def features(
    timeline: Timeline, day: date, points: list[Point], adjusted_m: int, periods: Spans | None = None
) -> Iterator[dict[str, Any]]:
    """Of a timeline with one source. `periods` are a customer's, and `points` are then only its own."""
    calendar, (source,) = timeline.calendar, timeline.sources.values()
    stop_ms = int(timeline.vehicle.store.settings.mileage_trip_stop.total_seconds() * 1000)
    readings = [(point.time_ms, point.odometer_m) for point in points if point.odometer_m]

    def odometer_km(time_ms: int) -> float | None:
        index = bisect_left(readings, (time_ms, 0))
        near = min(readings[max(0, index - 1) : index + 1], key=lambda each: abs(each[0] - time_ms), default=(0, 0))
        if abs(near[0] - time_ms) <= NEAR_MS:
            return near[1] / 1000
        is_before = periods is None and time_ms < calendar.midnight_ms(day)
        return metres / 1000 if is_before and (metres := source.odometer_m(time_ms)) else None

    def feature(spell: ItineraryItem) -> dict[str, Any]:
        ends_ms = spell.pieces[0].start_ms, spell.pieces[-1].end_ms
        parts = [*map(sum, zip(*(piece.as_parts(calendar.midnight_ms(day)) for piece in spell.pieces), strict=True))]
        measured_m = sum(piece.metres - piece.guessed_m for piece in spell.pieces if piece.by_odometer)
        start_km, end_km = map(odometer_km, ends_ms)
        start_km = end_km if start_km is None and not spell.metres else start_km
        method = METHODS[parts.index(max(parts))] if spell.metres else None
        values = (
            spell.kind,
            *map(shown, ends_ms),
            spell.metres / 1000,
            method,
            measured_m / 1000,
            start_km,
            end_km,
        )
        shape = geojson.place(spell.pieces) if spell.kind == STOP else geojson.way(spell.pieces)
        return geojson.feature(shape, dict(zip(COLUMNS, values, strict=True)))

    def shown(time_ms: int) -> str:
        return calendar.wall_time(time_ms).isoformat(timespec="seconds")

    for start_ms, end_ms in periods or ((0, END_MS),):
        pieces = rented.pieces(timeline, start_ms, end_ms)(calendar.midnight_ms(day) - 1, calendar.end_ms(day))
        ends_in_it = end_ms <= calendar.end_ms(day)
        own = (each for each in pieces if each.day and (each.day == day or (ends_in_it and each.day > day)))
        found = spells(own, stop_ms)
        if found and found[0].kind == STOP and not found[0].metres:  # it may have stood since any earlier day
            found[0].pieces[0] = (
                found[0].pieces[0].clipped(min(calendar.midnight_ms(day), found[0].pieces[0].end_ms - 1), END_MS)
            )
        yield from map(feature, found)
    if adjusted_m:
        end = shown(calendar.end_ms(day))
        values = "adjustment", end, end, adjusted_m / 1000, ADJUSTED, 0.0, None, None
        yield geojson.feature(None, dict(zip(COLUMNS, values, strict=True)))
