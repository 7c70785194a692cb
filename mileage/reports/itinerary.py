"""One day's drives, stops and gaps, with the odometer at each end. They add up to its figure."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from typing import Any

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.days.day import Spans
from mileage.distance.drives import STOP
from mileage.distance.itinerary import ItineraryItem, spells
from mileage.distance.pieces import END_MS, Piece
from mileage.distance.stretches import ADJUSTED, METHODS
from mileage.timeline import geojson, rented
from mileage.timeline.timeline import Timeline

COLUMNS = ["kind", "from", "to", "km", "method", "odometer_km", "odometer_start_km", "odometer_end_km"]
NEAR_MS = 60_000
"""A reading this close to an instant is the odometer at that instant."""


class _Odometer:
    """One source's odometer around one day."""

    def __init__(self, timeline: Timeline, day: date, points: list[Point], may_look_back: bool) -> None:
        (self._source,) = timeline.sources.values()
        self._midnight_ms = timeline.calendar.midnight_ms(day)
        self._readings = [(point.time_ms, point.odometer_m) for point in points if point.odometer_m]
        self._may_look_back = may_look_back

    def km_at(self, time_ms: int) -> float | None:
        """Give the day's nearest reading if it is near enough. Before the day, ask the timeline."""
        index = bisect_left(self._readings, (time_ms, 0))
        either_side = self._readings[max(0, index - 1) : index + 1]
        if either_side:
            read_ms, metres = min(either_side, key=lambda reading: abs(reading[0] - time_ms))
            if abs(read_ms - time_ms) <= NEAR_MS:
                return metres / 1000
        if self._may_look_back and time_ms < self._midnight_ms:
            earlier_m = self._source.odometer_m(time_ms)
            if earlier_m:
                return earlier_m / 1000
        return None


def features(
    timeline: Timeline, day: date, points: list[Point], adjusted_m: int, periods: Spans | None = None
) -> Iterator[dict[str, Any]]:
    """Give a day's itinerary as GeoJSON features, whose properties are `COLUMNS`. The timeline has one source.

    `periods` are a customer's rentals, and `points` are then only its own.
    """
    odometer = _Odometer(timeline, day, points, may_look_back=periods is None)
    for from_ms, until_ms in periods or ((0, END_MS),):
        for item in _items(timeline, day, from_ms, until_ms):
            yield _feature(item, day, timeline.calendar, odometer)
    if adjusted_m:
        yield _adjustment(day, adjusted_m, timeline.calendar)


def _items(timeline: Timeline, day: date, from_ms: int, until_ms: int) -> list[ItineraryItem]:
    """Give the day's items within one period."""
    midnight_ms = timeline.calendar.midnight_ms(day)
    end_ms = timeline.calendar.end_ms(day)
    pieces = rented.pieces(timeline, from_ms, until_ms)(midnight_ms, end_ms)
    parts = (piece.clipped(midnight_ms, end_ms) for piece in pieces if piece.day)
    stop_ms = int(timeline.vehicle.store.settings.mileage_trip_stop.total_seconds() * 1000)
    return spells(parts, stop_ms)


def _feature(item: ItineraryItem, day: date, calendar: Calendar, odometer: _Odometer) -> dict[str, Any]:
    start_ms = item.pieces[0].start_ms
    end_ms = item.pieces[-1].end_ms
    start_km = odometer.km_at(start_ms)
    end_km = odometer.km_at(end_ms)
    if start_km is None and not item.metres:
        start_km = end_km
    by_odometer_m = sum(piece.metres - piece.guessed_m for piece in item.pieces if piece.by_odometer)
    properties = {
        "kind": item.kind,
        "from": _shown(start_ms, calendar),
        "to": _shown(end_ms, calendar),
        "km": item.metres / 1000,
        "method": _main_method(item.pieces, calendar.midnight_ms(day)) if item.metres else None,
        "odometer_km": by_odometer_m / 1000,
        "odometer_start_km": start_km,
        "odometer_end_km": end_km,
    }
    shape = geojson.place(item.pieces) if item.kind == STOP else geojson.way(item.pieces)
    return geojson.feature(shape, properties)


def _main_method(pieces: list[Piece], midnight_ms: int) -> str:
    """Give the method that measured most of the metres, or of equal ones the first."""
    metres = dict.fromkeys(METHODS, 0)
    for piece in pieces:
        for method, part_m in zip(METHODS, piece.as_parts(midnight_ms), strict=True):
            metres[method] += part_m
    return max(METHODS, key=lambda method: metres[method])


def _adjustment(day: date, adjusted_m: int, calendar: Calendar) -> dict[str, Any]:
    end = _shown(calendar.end_ms(day), calendar)
    properties = {
        "kind": "adjustment",
        "from": end,
        "to": end,
        "km": adjusted_m / 1000,
        "method": ADJUSTED,
        "odometer_km": 0.0,
        "odometer_start_km": None,
        "odometer_end_km": None,
    }
    return geojson.feature(None, properties)


def _shown(time_ms: int, calendar: Calendar) -> str:
    return calendar.wall_time(time_ms).isoformat(timespec="seconds")
