"""Trips, with their ids and what they were for."""

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from enum import StrEnum
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.accounts.scope import Scope
from mileage.core.errors import NotFound
from mileage.days.day import Spans
from mileage.days.store import Store
from mileage.db import faults, labels
from mileage.db.database import snapshot, transaction
from mileage.db.labels import Label
from mileage.db.retry import retrying
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece
from mileage.distance.trips import Trip, trips
from mileage.reports.daily import Selection
from mileage.reports.distance import DAY_MS, km_by_source
from mileage.timeline import geojson, rented, trip_ids, zones
from mileage.timeline.timeline import Timeline
from mileage.timeline.trip_ids import Anchor
from mileage.vehicles import bindings, plates

Row = dict[str, Any]

COLUMNS = [
    *("id", "vehicle", "start", "end", "distance_km", "purpose", "note", "kind", "estimated_km"),
    *("duration_minutes", "idle_minutes", "top_speed_kmh"),
    *(f"{end}_{what}" for end in ("start", "end") for what in ("lat", "lon", "zone")),
    *("plate", "sources"),
]
DRAWN_POSITIONS = 300

log = logging.getLogger(__name__)


class Purpose(StrEnum):
    BUSINESS = "business"
    PRIVATE = "private"
    NONE = "none"


class _Listed(NamedTuple):
    start_ms: int
    end_ms: int
    anchor: Anchor
    """For its id, if it has none yet."""
    row: Row
    pieces: Sequence[Piece] = ()


def listed(
    store: Store, scope: Scope, selection: Selection, purpose: Purpose | None = None, drawn: bool = False
) -> Iterator[Row]:
    """Those that start in the period, by vehicle and time. A customer's have no ids, notes or zones.

    `drawn` makes each a GeoJSON feature.
    """
    period_ms = selection.instants_ms(store.calendar)
    with snapshot(store.engine) as connection:
        vehicles, known = selection.sources(connection), plates.read(connection)
        areas = None if scope.customer else zones.read(connection)
    for vehicle, sources in vehicles.items():
        with snapshot(store.engine) as connection:
            timeline = Timeline.read(store, connection, vehicle, sources)
            periods: Spans = ((BEGINNING_MS, END_MS),)
            if scope.customer:
                periods = scope.during(vehicle, *period_ms)
                timeline = rented.timeline_of(timeline.vehicle, periods)
            found = [each for period in periods for each in _of_vehicle(store, timeline, *selection.measurable, period)]
            marks = _marks(connection, vehicle) if found else []
        ends = [(each.row[f"{end}_lon"], each.row[f"{end}_lat"]) for each in found for end in ("start", "end")]
        places = iter(areas.names_at(ends)) if areas else repeat("")
        for each, number in zip(found, repeat(None) if scope.customer else _ids(store, vehicle, found), strict=False):
            mark = None if each.anchor.is_adjustment else _mark_of(each.start_ms, each.end_ms, marks)
            row = each.row | {"id": number, "vehicle": vehicle, "plate": scope.plate(known, vehicle, each.start_ms)}
            row |= {"purpose": (mark and mark.value) or None, "note": mark.note if mark and not scope.customer else ""}
            row |= {"start_zone": next(places), "end_zone": next(places)}
            if purpose in (None, row["purpose"] or Purpose.NONE):
                row = {name: row.get(name) for name in COLUMNS}
                yield geojson.feature(geojson.way(each.pieces, DRAWN_POSITIONS), row) if drawn else row


def with_id(store: Store, number: int) -> tuple[str, Trip]:
    with snapshot(store.engine) as connection:
        vehicle, at_ms, is_adjustment = trip_ids.anchor(connection, number)
        if is_adjustment:
            raise NotFound(f"{number} is an adjustment, and no trip")
        timeline = Timeline.read(store, connection, vehicle)
        piece, last = next(timeline.pieces(at_ms, at_ms + 1)), store.calendar.date_of(at_ms)
        for back in (0, 1, 30) if piece.day else ():
            for trip in _trips(store, timeline.pieces, store.calendar.date_of(piece.start_ms) - timedelta(back), last):
                if trip.start_ms <= at_ms < trip.end_ms:
                    return vehicle, trip
    raise NotFound(f"trip {number} is gone, since the points have changed: `mileage trips` lists those that stand")


def marked(timeline: Timeline, purpose: Purpose, from_ms: int, until_ms: int) -> Iterator[Trip]:
    """At least those that overlap the period. Only the tracks around the marks are read."""
    (store, connection, *_), dates = timeline.vehicle, set[date]()
    marks = _marks(connection, timeline.key)
    for mark in marks:
        if mark.value == purpose and mark.from_ms - 2 * DAY_MS < until_ms and from_ms < mark.until_ms + 2 * DAY_MS:
            first = timeline.calendar.date_of(next(timeline.pieces(mark.from_ms, mark.until_ms)).start_ms)
            last = timeline.calendar.date_of(mark.until_ms)
            dates.update(map(date.fromordinal, range(first.toordinal() - 1, last.toordinal() + 1)))
    for trip in (trip for day in sorted(dates) for trip in _trips(store, timeline.pieces, day, day)):
        if (found := _mark_of(trip.start_ms, trip.end_ms, marks)) and found.value == purpose:
            yield trip


def _trips(store: Store, pieces: Pieces, first: date, last: date) -> Iterator[Trip]:
    calendar, stop_ms = store.calendar, int(store.settings.mileage_trip_stop.total_seconds() * 1000)
    return trips(pieces, calendar.midnight_ms(first), calendar.end_ms(last), stop_ms, calendar)


def _of_vehicle(store: Store, timeline: Timeline, first: date, last: date, period: tuple[int, int]) -> list[_Listed]:
    found, calendar, adjusted = list[_Listed](), store.calendar, dict[int, Counter[str]]()
    for trip in _trips(store, rented.pieces(timeline, *period), first, last):
        row: Row = {"kind": "short" if trip.is_short else "trip", "estimated_km": trip.estimated_m / 1000}
        row |= {"duration_minutes": round((trip.end_ms - trip.start_ms) / 60_000, 1)}
        row |= {
            "idle_minutes": round(trip.idle_ms / 60_000, 1),
            "top_speed_kmh": (top := trip.top_speed_kmh) and round(top, 1),
        }
        for end, place in (("start", trip.pieces[0].start), ("end", trip.pieces[-1].end)):
            row |= {f"{end}_lat": place and place[0] / 1e7, f"{end}_lon": place and place[1] / 1e7}
        anchor = Anchor(timeline.key, trip.surest_ms, False)
        found.append(_listed(store, trip.start_ms, trip.end_ms, anchor, trip.sources, row)._replace(pieces=trip.pieces))
    for each in timeline.adjusted(first, last):
        if first <= calendar.date_of(each.time_ms) <= last and period[0] <= each.time_ms < period[1]:
            adjusted.setdefault(each.time_ms, Counter())[each.source] += each.metres
    for time_ms, metres in adjusted.items():
        row = {"kind": "adjustment", "estimated_km": 0.0} | {
            name: None for name in COLUMNS if name.endswith(("lat", "lon"))
        }
        found.append(_listed(store, time_ms, time_ms, Anchor(timeline.key, time_ms, True), metres, row))
    return sorted(found, key=lambda each: each[:2])


def _listed(store: Store, start_ms: int, end_ms: int, anchor: Anchor, metres: Counter[str], row: Row) -> _Listed:
    row |= {"start": store.calendar.show(start_ms), "end": store.calendar.show(end_ms)}
    row |= {"distance_km": sum(metres.values()) / 1000, "sources": km_by_source(metres)}
    return _Listed(start_ms, end_ms, anchor, row)


def _ids(store: Store, vehicle: str, found: list[_Listed]) -> list[int | None]:
    """A trip gets its id when it is first listed. Of two that have grown together, the older id stays."""
    numbers = _known_ids(store, vehicle, found) if found else []
    if new := [each.anchor for each, number in zip(found, numbers, strict=True) if number is None]:
        try:
            retrying(_add, store, new)
        except DBAPIError as error:  # as on a replica
            log.warning("New trips have no ids: %s", faults.describe(error))
        return _known_ids(store, vehicle, found)
    return numbers


def _add(store: Store, anchors: list[Anchor]) -> None:
    with transaction(store.engine) as connection:
        trip_ids.add(connection, anchors)


def _known_ids(store: Store, vehicle: str, found: list[_Listed]) -> list[int | None]:
    with store.engine.connect() as connection:
        known = trip_ids.ids(connection, vehicle, found[0].start_ms, max(each.end_ms for each in found))
    anchors = sorted(anchor for anchor in known if not anchor.is_adjustment)

    def within(trip: _Listed) -> list[Anchor]:
        return anchors[slice(*(bisect_left(anchors, time_ms, key=lambda each: each.at_ms) for time_ms in trip[:2]))]

    return [
        known.get(each.anchor) if each.anchor.is_adjustment else min(map(known.__getitem__, within(each)), default=None)
        for each in found
    ]


def aliases_at(histories: dict[str, bindings.History], vehicle: str, time_ms: int) -> list[str]:
    return [key for key, bound in histories.items() if bindings.owner_at(bound, key, time_ms) == vehicle]


def _marks(connection: sa.Connection, vehicle: str) -> list[Label]:
    """With those of the keys that it had at their time, whichever vehicle those counted toward when they were made."""
    histories = bindings.ever_bound_to(connection, vehicle)
    had, marks = (
        partial(aliases_at, histories, vehicle),
        labels.read(connection, labels.LabelKind.PURPOSE, [vehicle, *histories]),
    )
    return [mark for mark in marks if mark.vehicle_key in (vehicle, *had(mark.from_ms), *had(mark.until_ms - 1))]


def _mark_of(start_ms: int, end_ms: int, marks: list[Label]) -> Label | None:
    """The one that covers most of it, or of equal ones the latest."""
    around = (mark for mark in reversed(marks) if mark.from_ms < end_ms and start_ms < mark.until_ms)
    return max(around, key=lambda mark: min(end_ms, mark.until_ms) - max(start_ms, mark.from_ms), default=None)
