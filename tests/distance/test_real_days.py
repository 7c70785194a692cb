"""Where the km lie in time, on every real day: nothing is faster than a vehicle, and no stop is a drive."""

import csv
import gzip
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

import pytest
from msgspec import structs

from mileage.core.errors import BadPoint
from mileage.core.geo import chord_m
from mileage.core.point import Point, in_time_order, make_point
from mileage.distance import day_pieces
from mileage.distance.drives import STOP
from mileage.distance.itinerary import spells
from mileage.distance.piece_sequence import Page, PieceSequence
from mileage.distance.stretches import replay
from mileage.distance.trips import trips
from tests.distance.measure import RULES
from tests.distance.timelines import CALENDAR, outlines

TOP_KMH = 200
STOP_MOVES_M = 1000
STOP_MS = 300_000


def read(path):
    points = []
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            values = (float(row[name]) if row[name] else None for name in ("lat", "lon", "speed_kmh", "odometer_km"))
            time_ms = round(datetime.fromisoformat(row["time"]).timestamp() * 1000)
            with suppress(BadPoint):  # an import refuses it too
                points.append(make_point(time_ms, *values))
    return in_time_order(points)


def too_fast(what, start_ms, end_ms, metres):
    if metres * 3600 > TOP_KMH * (end_ms - start_ms):
        yield f"{what} from {CALENDAR.show(start_ms)} has {metres} m in {(end_ms - start_ms) / 1000} s"


def moved_m(stop, points):
    """The most that any witness shows: the stop's own metres, the speeds, and the counter or else the places."""
    start_ms, end_ms = stop.pieces[0].start_ms, stop.pieces[-1].end_ms
    during = [point for point in points if start_ms <= point.time_ms <= end_ms]
    by_speeds_m = 0
    for one, other in pairwise(during):
        step_ms = other.time_ms - one.time_ms
        if step_ms <= 30_000:
            by_speeds_m += min(one.speed_m_per_h or 0, other.speed_m_per_h or 0) * step_ms / 3_600_000

    readings_m = [point.odometer_m for point in during if point.odometer_m]
    places = [place for piece in stop.pieces for place in (piece.start, piece.end) if place]
    between_ends_m = 0
    if readings_m and all(piece.by_odometer for piece in stop.pieces):  # some trucks' positions are false
        between_ends_m = readings_m[-1] - readings_m[0]
    elif places:
        between_ends_m = chord_m(Point(0, *places[0]), Point(0, *places[-1]))
    return round(max(stop.metres, by_speeds_m, between_ends_m))


def faults(points):
    tracks = CALENDAR.split(points)
    for track in tracks.values():
        stretches, _ = replay(track, RULES)
        for each in stretches:
            yield from too_fast(f"a stretch ({each.method})", each.start_ms, each.end_ms, each.length_mm // 1000)

    days = outlines(points)
    sequence = PieceSequence(lambda _: Page(days), lambda day: day_pieces.inside(day, tracks[day.date]))
    for day in days:
        midnight_ms = CALENDAR.midnight_ms(day.date)
        booked = [piece for piece in sequence.pieces(midnight_ms - 1, day.end_ms) if piece.day == day.date]
        for piece in booked:
            yield from too_fast("a piece", piece.start_ms, piece.end_ms, piece.metres - 1)  # it is rounded
        for item in spells(booked, STOP_MS):
            start_ms, end_ms = item.pieces[0].start_ms, item.pieces[-1].end_ms
            yield from too_fast(f"a {item.kind}", start_ms, end_ms, item.metres)
            if item.kind == STOP and (metres := moved_m(item, tracks[day.date])) > STOP_MOVES_M:
                yield f"a stop from {CALENDAR.show(start_ms)} to {CALENDAR.show(end_ms)} moves {metres} m"
        for trip in trips(sequence.pieces, midnight_ms, day.end_ms, STOP_MS, CALENDAR):
            yield from too_fast("a trip", trip.start_ms, trip.end_ms, trip.metres)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["odometer", "cars", "towns"])
@pytest.mark.parametrize("has_odometer", [True, False])
def test_nothing_is_over_200_kmh_and_no_stop_moves_over_a_km(shared, folder, has_odometer):
    paths = sorted((shared / "data" / folder).glob("*.csv.gz"))
    found = []
    for path in paths:
        points = read(path)
        if not has_odometer:
            points = [structs.replace(point, odometer_m=None) for point in points]
        found += (f"{path.name}: {fault}" for fault in faults(points))
    assert paths
    assert not found, "\n".join(found)
