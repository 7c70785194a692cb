"""The logbook: trips and adjustments, with their ids and what they were for."""

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.accounts.scope import Scope
from mileage.core import paging
from mileage.core.calendar import Calendar
from mileage.core.errors import NotFound
from mileage.core.messages import Message
from mileage.days.day import Spans
from mileage.days.store import Store
from mileage.db import faults, labels
from mileage.db.database import snapshot, transaction
from mileage.db.labels import Label
from mileage.db.retry import retrying
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.trips import Trip, trips
from mileage.reports.daily import Selection
from mileage.reports.distance import DAY_MS
from mileage.reports.lines import km_by_source
from mileage.timeline import geojson, rented, trip_ids, zones
from mileage.timeline.day_figures import range_km
from mileage.timeline.timeline import Timeline
from mileage.timeline.trip_ids import Anchor
from mileage.vehicles import bindings, plates

if TYPE_CHECKING:
    from mileage.distance.zones import Zones

Row = dict[str, Any]

COLUMNS = [
    "id",
    "vehicle",
    "start",
    "end",
    "distance_km",
    "low_km",
    "high_km",
    "purpose",
    "note",
    "kind",
    "estimated_km",
    "duration_minutes",
    "idle_minutes",
    "top_speed_kmh",
    "start_lat",
    "start_lon",
    "start_zone",
    "end_lat",
    "end_lon",
    "end_zone",
    "plate",
    "sources",
]
DRAWN_POSITIONS = 300
LOOK_BACK_DAYS = (0, 1, 30)
"""How long before the instant that its id names a trip may have started. The cheapest search comes first."""
MARK_MARGIN_MS = 2 * DAY_MS
"""A mark this far outside a period may still be that of a trip which reaches into the period."""

log = logging.getLogger(__name__)


class Purpose(StrEnum):
    BUSINESS = "business"
    PRIVATE = "private"
    NONE = "none"


class _Key(NamedTuple):
    """An entry's place in the logbook."""

    vehicle: str
    start_ms: int
    end_ms: int


class _Entry(NamedTuple):
    """A trip, or the adjustments of one instant."""

    key: _Key
    anchor: Anchor
    """For its id, if it has none yet."""
    row: Row
    """It has every column from the start, and those that take a look-up are filled in later."""
    trip: Trip | None


def listed(
    store: Store, scope: Scope, selection: Selection, purpose: Purpose | None = None, drawn: bool = False
) -> Iterator[Row]:
    """Give the entries that start in the period, by vehicle and time. A customer's have no ids, notes or zones.

    `drawn` makes each a GeoJSON feature.
    """
    for entry in _entries(store, scope, selection, purpose):
        yield _shown(entry, drawn)


def page(
    store: Store,
    scope: Scope,
    selection: Selection,
    purpose: Purpose | None,
    drawn: bool,
    limit: int,
    offset: int | str,
) -> paging.Page[Row]:
    """Give one page of `listed`. Its `offset` is a count of rows, or the cursor that the page before gave."""
    start = paging.read_offset(offset, paging.text, paging.instant_ms, paging.instant_ms)
    after = _Key(*start.after) if start.after else None
    entries = _entries(store, scope, selection, purpose, after)
    found = paging.by_key(((entry.key, entry) for entry in entries), limit, start.skipped_rows)
    return paging.Page([_shown(entry, drawn) for entry in found.rows], found.next)


def with_id(store: Store, number: int) -> tuple[str, Trip]:
    """Give the vehicle and the trip that an id stands for now, or raise `NotFound`."""
    with snapshot(store.engine) as connection:
        anchor = trip_ids.anchor(connection, number)
        if anchor.is_adjustment:
            raise NotFound(Message("{number} is an adjustment, and no trip", number=number))
        trip = _trip_at(store, Timeline.read(store, connection, anchor.vehicle_key), anchor.at_ms)
    if trip is None:
        message = Message(
            "trip {number} is gone, since the points have changed: `mileage trips` lists those that stand",
            on_web="trip {number} is gone, since the points have changed: load the list of trips again",
            number=number,
        )
        raise NotFound(message)
    return anchor.vehicle_key, trip


def marked(timeline: Timeline, purpose: Purpose, from_ms: int, until_ms: int) -> Iterator[Trip]:
    """Give the trips that have a purpose: at least those that overlap the period.

    Only the tracks around the marks are read.
    """
    marks = _marks(timeline.vehicle.connection, timeline.key)
    dates: set[date] = set()
    for mark in marks:
        is_near_the_period = mark.from_ms - MARK_MARGIN_MS < until_ms and from_ms < mark.until_ms + MARK_MARGIN_MS
        if mark.value == purpose and is_near_the_period:
            dates.update(_dates_around(timeline, mark))
    for day in sorted(dates):
        for trip in _trips(timeline.vehicle.store, timeline.pieces, day, day):
            own_mark = _mark_of(trip, marks)
            if own_mark and own_mark.value == purpose:
                yield trip


def lacks_range(row: Row) -> bool:
    """Whether a row of `COLUMNS` is a trip with no range, since a day of it awaits a recompute."""
    return row["kind"] != "adjustment" and row["low_km"] is None


def aliases_at(histories: dict[str, bindings.History], vehicle: str, time_ms: int) -> list[str]:
    """Give those of the keys that were bound to the vehicle at that instant."""
    return [key for key, history in histories.items() if bindings.owner_at(history, key, time_ms) == vehicle]


def _shown(entry: _Entry, drawn: bool) -> Row:
    if not drawn:
        return entry.row
    pieces = entry.trip.pieces if entry.trip else []
    return geojson.feature(geojson.way(pieces, DRAWN_POSITIONS), entry.row)


def _entries(
    store: Store, scope: Scope, selection: Selection, purpose: Purpose | None, after: _Key | None = None
) -> Iterator[_Entry]:
    """Give finished entries in order of key. No vehicle and no day before that of `after` is searched for trips."""
    with snapshot(store.engine) as connection:
        sources_by_vehicle = selection.sources(connection)
        known_plates = plates.read(connection)
        areas = None if scope.customer else zones.read(connection)

    for vehicle, sources in sources_by_vehicle.items():
        if after and vehicle < after.vehicle:
            continue
        first, last = selection.measurable
        if after and vehicle == after.vehicle:
            first = max(first, min(last, store.calendar.date_of(after.start_ms)))
        with snapshot(store.engine) as connection:
            timeline = Timeline.read(store, connection, vehicle, sources)
            entries = _visible_entries(store, scope, selection, timeline, first, last)
            if not entries:
                continue
            marks = _marks(connection, vehicle)

        if areas:
            _fill_zones(entries, areas)
        if not scope.customer:
            _fill_ids(store, vehicle, entries)
        for entry in entries:
            entry.row["plate"] = scope.plate(known_plates, vehicle, entry.key.start_ms)
            _fill_purpose(entry, marks, scope)
            has_the_purpose = purpose is None or purpose == (entry.row["purpose"] or Purpose.NONE)
            if has_the_purpose and (after is None or entry.key > after):
                yield entry


def _visible_entries(
    store: Store, scope: Scope, selection: Selection, timeline: Timeline, first: date, last: date
) -> list[_Entry]:
    """Give one vehicle's entries that start on these days, in order. A customer's are cut to its rentals."""
    periods: Spans = ((BEGINNING_MS, END_MS),)
    if scope.customer:
        periods = scope.during(timeline.key, *selection.instants_ms(store.calendar))
        timeline = rented.timeline_of(timeline.vehicle, periods)
    entries = []
    for from_ms, until_ms in periods:
        for trip in _trips(store, rented.pieces(timeline, from_ms, until_ms), first, last):
            entries.append(_trip_entry(store.calendar, timeline.key, trip))
        for time_ms, metres in _adjustments(timeline, first, last).items():
            if from_ms <= time_ms < until_ms:
                entries.append(_adjustment_entry(store.calendar, timeline.key, time_ms, metres))
    return sorted(entries, key=lambda entry: entry.key)


def _trips(store: Store, pieces: Pieces, first: date, last: date) -> Iterator[Trip]:
    """Give the trips that start on these days."""
    calendar = store.calendar
    stop_ms = int(store.settings.mileage_trip_stop.total_seconds() * 1000)
    return trips(pieces, calendar.midnight_ms(first), calendar.end_ms(last), stop_ms, calendar)


def _trip_at(store: Store, timeline: Timeline, time_ms: int) -> Trip | None:
    piece = next(timeline.pieces(time_ms, time_ms + 1))
    if not piece.day:
        return None
    last = store.calendar.date_of(time_ms)
    for days_back in LOOK_BACK_DAYS:
        first = store.calendar.date_of(piece.start_ms) - timedelta(days_back)
        for trip in _trips(store, timeline.pieces, first, last):
            if trip.start_ms <= time_ms < trip.end_ms:
                return trip
    return None


def _adjustments(timeline: Timeline, first: date, last: date) -> dict[int, Counter[str]]:
    """Give the adjusted metres of these days, by instant and source."""
    found: dict[int, Counter[str]] = {}
    for adjusted in timeline.adjusted(timeline.calendar.midnight_ms(first), timeline.calendar.end_ms(last)):
        found.setdefault(adjusted.time_ms, Counter())[adjusted.source] += adjusted.metres
    return found


def _trip_entry(calendar: Calendar, vehicle: str, trip: Trip) -> _Entry:
    key = _Key(vehicle, trip.start_ms, trip.end_ms)
    top_speed_kmh = trip.top_speed_kmh
    row = _new_row(calendar, key, trip.sources)
    row |= range_km(trip.sources.total(), trip.margin)
    row["kind"] = "short" if trip.is_short else "trip"
    row["estimated_km"] = trip.estimated_m / 1000
    row["duration_minutes"] = round((key.end_ms - key.start_ms) / 60_000, 1)
    row["idle_minutes"] = round(trip.idle_ms / 60_000, 1)
    row["top_speed_kmh"] = None if top_speed_kmh is None else round(top_speed_kmh, 1)
    row["start_lat"], row["start_lon"] = _in_degrees(trip.pieces[0].start)
    row["end_lat"], row["end_lon"] = _in_degrees(trip.pieces[-1].end)
    return _Entry(key, Anchor(vehicle, trip.surest_ms, is_adjustment=False), row, trip)


def _adjustment_entry(calendar: Calendar, vehicle: str, time_ms: int, metres: Counter[str]) -> _Entry:
    key = _Key(vehicle, time_ms, time_ms)
    row = _new_row(calendar, key, metres)
    row["kind"] = "adjustment"
    row["estimated_km"] = 0.0
    return _Entry(key, Anchor(vehicle, time_ms, is_adjustment=True), row, None)


def _new_row(calendar: Calendar, key: _Key, metres_by_source: Counter[str]) -> Row:
    return dict.fromkeys(COLUMNS) | {
        "vehicle": key.vehicle,
        "start": calendar.show(key.start_ms),
        "end": calendar.show(key.end_ms),
        "distance_km": sum(metres_by_source.values()) / 1000,
        "note": "",
        "start_zone": "",
        "end_zone": "",
        "sources": km_by_source(metres_by_source),
    }


def _in_degrees(place: tuple[int, int] | None) -> tuple[float | None, float | None]:
    if place is None:
        return None, None
    lat_e7, lon_e7 = place
    return lat_e7 / 1e7, lon_e7 / 1e7


def _fill_zones(entries: list[_Entry], areas: "Zones") -> None:
    """All places are looked up in one call, which is far faster than one by one."""
    places = []
    for entry in entries:
        places.append((entry.row["start_lon"], entry.row["start_lat"]))
        places.append((entry.row["end_lon"], entry.row["end_lat"]))
    names = iter(areas.names_at(places))
    for entry in entries:
        entry.row["start_zone"] = next(names)
        entry.row["end_zone"] = next(names)


def _fill_ids(store: Store, vehicle: str, entries: list[_Entry]) -> None:
    """An entry gets its id when it is first listed."""
    numbers = _known_ids(store, vehicle, entries)
    new_anchors = [entry.anchor for entry, number in zip(entries, numbers, strict=True) if number is None]
    if new_anchors:
        try:
            retrying(_store_anchors, store, new_anchors)
        except DBAPIError as error:  # as on a replica
            log.warning("New trips have no ids: %s", faults.describe(error))
        numbers = _known_ids(store, vehicle, entries)
    for entry, number in zip(entries, numbers, strict=True):
        entry.row["id"] = number


def _store_anchors(store: Store, anchors: list[Anchor]) -> None:
    with transaction(store.engine) as connection:
        trip_ids.add(connection, anchors)


def _known_ids(store: Store, vehicle: str, entries: list[_Entry]) -> list[int | None]:
    """Give each entry's id, or None. Of two trips that have grown together, the older id stays."""
    from_ms = entries[0].key.start_ms
    until_ms = max(entry.key.end_ms for entry in entries)
    with store.engine.connect() as connection:
        known = trip_ids.ids(connection, vehicle, from_ms, until_ms)
    trip_anchors = sorted(anchor for anchor in known if not anchor.is_adjustment)
    times_ms = [anchor.at_ms for anchor in trip_anchors]

    numbers = []
    for entry in entries:
        if entry.anchor.is_adjustment:
            numbers.append(known.get(entry.anchor))
        else:
            start = bisect_left(times_ms, entry.key.start_ms)
            end = bisect_left(times_ms, entry.key.end_ms)
            numbers.append(min((known[anchor] for anchor in trip_anchors[start:end]), default=None))
    return numbers


def _fill_purpose(entry: _Entry, marks: list[Label], scope: Scope) -> None:
    mark = _mark_of(entry.trip, marks) if entry.trip else None
    if mark is None:
        return
    entry.row["purpose"] = mark.value or None
    if not scope.customer:
        entry.row["note"] = mark.note


def _marks(connection: sa.Connection, vehicle: str) -> list[Label]:
    """Read a vehicle's marks, with those of the keys that it had at their time.

    It does not matter which vehicle those keys counted toward when the marks were made.
    """
    histories = bindings.ever_bound_to(connection, vehicle)
    marks = []
    for mark in labels.read(connection, labels.LabelKind.PURPOSE, [vehicle, *histories]):
        aliases_at_start = aliases_at(histories, vehicle, mark.from_ms)
        aliases_at_end = aliases_at(histories, vehicle, mark.until_ms - 1)
        if mark.vehicle_key in (vehicle, *aliases_at_start, *aliases_at_end):
            marks.append(mark)
    return marks


def _mark_of(trip: Trip, marks: list[Label]) -> Label | None:
    """Give the mark that covers most of a trip, or of equal ones the latest."""
    start_ms = trip.start_ms
    end_ms = trip.end_ms

    def overlap_ms(mark: Label) -> int:
        return min(end_ms, mark.until_ms) - max(start_ms, mark.from_ms)

    overlapping = [mark for mark in reversed(marks) if mark.from_ms < end_ms and start_ms < mark.until_ms]
    return max(overlapping, key=overlap_ms, default=None)


def _dates_around(timeline: Timeline, mark: Label) -> list[date]:
    """Give the dates on which a trip that the mark covers may start."""
    first_piece = next(timeline.pieces(mark.from_ms, mark.until_ms))
    first = timeline.calendar.date_of(first_piece.start_ms) - timedelta(1)
    last = timeline.calendar.date_of(mark.until_ms)
    return [first + timedelta(days) for days in range((last - first).days + 1)]
