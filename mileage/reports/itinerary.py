"""One day's drives, stops and gaps, with the odometer at each end. They add up to its figure."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

from mileage.core.calendar import Calendar
from mileage.core.point import Point
from mileage.days.day import Spans
from mileage.distance.drives import GAP, LONGEST_WAIT_MS, STOP, for_classing
from mileage.distance.itinerary import ItineraryItem, spells
from mileage.distance.pieces import END_MS, Piece
from mileage.distance.stretches import ADJUSTED, METHODS
from mileage.timeline import geojson, rented
from mileage.timeline.timeline import Timeline

COLUMNS = ["kind", "from", "to", "km", "method", "odometer_km", "odometer_start_km", "odometer_end_km"]
NEAR_MS = 60_000
"""A reading this close to an instant is the odometer at that instant."""


class _Odometer:
    """One source's odometer on one day."""

    def __init__(self, timeline: Timeline, day: date, points: list[Point], may_look_beyond: bool) -> None:
        (self._source,) = timeline.sources.values()
        self._midnights_ms = timeline.calendar.midnight_ms(day), timeline.calendar.end_ms(day)
        self._readings = [(point.time_ms, point.odometer_m) for point in points if point.odometer_m]
        self._may_look_beyond = may_look_beyond

    def km_at(self, time_ms: int) -> float | None:
        """Give the day's nearest reading if it is near enough. At a midnight, ask the timeline."""
        index = bisect_left(self._readings, (time_ms, 0))
        either_side = self._readings[max(0, index - 1) : index + 1]
        if either_side:
            read_ms, metres = min(either_side, key=lambda reading: abs(reading[0] - time_ms))
            if abs(read_ms - time_ms) <= NEAR_MS:
                return metres / 1000
        if self._may_look_beyond and time_ms in self._midnights_ms:
            at_midnight_m = self._source.odometer_m(time_ms)
            if at_midnight_m:
                return at_midnight_m / 1000
        return None


class _Day(NamedTuple):
    """A day's items within one period."""

    items: list[ItineraryItem]
    carried: list[Piece]
    """The silences across its midnights, whole."""
    cuts_ms: tuple[int, ...]
    """Its midnights and the period's ends, where metres may be shared by time."""


def features(
    timeline: Timeline, day: date, points: list[Point], adjusted_m: int, periods: Spans | None = None
) -> Iterator[dict[str, Any]]:
    """Give a day's itinerary as GeoJSON features, whose properties are `COLUMNS`. The timeline has one source.

    `periods` are a customer's rentals, and `points` are then only its own.
    """
    odometer = _Odometer(timeline, day, points, may_look_beyond=periods is None)
    for from_ms, until_ms in periods or ((0, END_MS),):
        of_period = _day_within(timeline, day, from_ms, until_ms)
        for item in of_period.items:
            yield _feature(item, of_period, timeline.calendar, odometer)
    if adjusted_m:
        yield _adjustment(day, adjusted_m, timeline.calendar)


def _day_within(timeline: Timeline, day: date, from_ms: int, until_ms: int) -> _Day:
    midnight_ms = timeline.calendar.midnight_ms(day)
    end_ms = timeline.calendar.end_ms(day)
    # Only its neighbours tell whether a silence across midnight is the tracker's usual wait.
    pieces = list(rented.pieces(timeline, from_ms, until_ms)(midnight_ms - LONGEST_WAIT_MS, end_ms + LONGEST_WAIT_MS))
    of_day = (piece for piece in for_classing(pieces) if piece.day and piece.overlaps(midnight_ms, end_ms))
    stop_ms = int(timeline.vehicle.store.settings.mileage_trip_stop.total_seconds() * 1000)
    items = spells((piece.clipped(midnight_ms, end_ms) for piece in of_day), stop_ms)
    carried = [piece for piece in pieces if piece.silent and (piece.start_ms < midnight_ms or end_ms < piece.end_ms)]
    return _Day(items, carried, (midnight_ms, end_ms, from_ms, until_ms))


def _feature(item: ItineraryItem, day: _Day, calendar: Calendar, odometer: _Odometer) -> dict[str, Any]:
    start_ms = item.pieces[0].start_ms
    end_ms = item.pieces[-1].end_ms
    by_odometer_m = sum(piece.metres - piece.guessed_m for piece in item.pieces if piece.by_odometer)
    start_km = odometer.km_at(start_ms)
    end_km = odometer.km_at(end_ms)
    if not item.metres:
        start_km = end_km if start_km is None else start_km
    elif item.kind == GAP and by_odometer_m == item.metres:
        # No report lies where a tracker's late waking or its dying has cut a silence.
        if start_km is None and end_km is not None and start_ms not in day.cuts_ms:
            start_km = round(end_km - item.metres / 1000, 3)
        if end_km is None and start_km is not None and end_ms not in day.cuts_ms:
            end_km = round(start_km + item.metres / 1000, 3)
    properties = {
        "kind": item.kind,
        "from": _shown(start_ms, calendar),
        "to": _shown(end_ms, calendar),
        "km": item.metres / 1000,
        "method": _main_method(item.pieces, day.carried) if item.metres else None,
        "odometer_km": by_odometer_m / 1000,
        "odometer_start_km": start_km,
        "odometer_end_km": end_km,
    }
    shape = geojson.place(item.pieces) if item.kind == STOP else geojson.way(item.pieces)
    return geojson.feature(shape, properties)


def _main_method(parts: list[Piece], carried: list[Piece]) -> str:
    """Give the method that measured most of the metres, or of equal ones the first."""
    metres = dict.fromkeys(METHODS, 0)
    for part in parts:
        whole = next((each for each in carried if each.overlaps(part.start_ms, part.end_ms)), part)
        for method, part_m in zip(METHODS, whole.parts_of(part), strict=True):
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
