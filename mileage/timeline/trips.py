"""The logbook: trips and adjustments, with their ids and what they were for.

A trip that crosses an end of the period is cut there, so a vehicle's rows add up to its report for the same dates.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from enum import StrEnum
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from mileage.accounts.scope import Scope
from mileage.core import paging
from mileage.core.calendar import Calendar
from mileage.core.errors import NotFound
from mileage.core.messages import Message
from mileage.days.day import Spans
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import snapshot
from mileage.db.labels import Label
from mileage.distance import timing
from mileage.distance.doubt import NO_SLACK, Slack
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece
from mileage.distance.trips import Trip, trips
from mileage.reports.daily import Selection
from mileage.reports.distance import DAY_MS
from mileage.reports.lines import km_by_source
from mileage.timeline import geojson, rented, trip_ids, vehicle_days, zones
from mileage.timeline.day_figures import range_km
from mileage.timeline.timeline import Timeline
from mileage.timeline.trip_ids import MINUTE_MS, Anchor
from mileage.timeline.trip_odometers import TripOdometers
from mileage.timeline.vehicle_days import VehicleDays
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
    "odometer_start_km",
    "odometer_end_km",
]
DRAWN_POSITIONS = 300
MARK_MARGIN_MS = 2 * DAY_MS
"""A mark this far outside a period may still be that of a trip which reaches into the period."""
_ALL_TIME = (BEGINNING_MS, END_MS)
_BLANK_ROW: Row = dict.fromkeys(COLUMNS) | {"note": "", "start_zone": "", "end_zone": ""}
_LEFT_OUT_IF_PRIVATE: Row = {
    "note": "",
    "start_lat": None,
    "start_lon": None,
    "start_zone": "",
    "end_lat": None,
    "end_lon": None,
    "end_zone": "",
}


class Purpose(StrEnum):
    BUSINESS = "business"
    PRIVATE = "private"
    NONE = "none"


class Showing(NamedTuple):
    """Which of a period's entries are listed, and how."""

    purpose: Purpose | None = None
    drawn: bool = False
    """Each is a GeoJSON feature."""
    hides_private: bool = False
    """A private trip has no places, no way and no note."""


ALL = Showing()


class Found(NamedTuple):
    """The whole trip that an id stands for."""

    trip: Trip
    anchor: Anchor


class _Key(NamedTuple):
    """An entry's place in the logbook."""

    vehicle: str
    start_ms: int
    end_ms: int
    is_adjustment: int


class _Entry(NamedTuple):
    """A trip's part in the period, the adjustments of one instant, or settled km that are shared by time."""

    key: _Key
    row: Row
    """It has every column from the start, and those that take a look-up are filled in later."""
    whole: Trip | None = None
    """All of the trip, which has the id and the mark."""
    way: Sequence[Piece] = ()
    """Its steps with their positions, if it is to be drawn."""


def listed(store: Store, scope: Scope, selection: Selection, showing: Showing = ALL) -> Iterator[Row]:
    """Give the period's entries, by vehicle and time. A customer's have no ids, notes or zones."""
    for entry in _entries(store, scope, selection, showing):
        yield _shown(entry, showing)


def page(
    store: Store, scope: Scope, selection: Selection, showing: Showing, limit: int, offset: int | str
) -> paging.Page[Row]:
    """Give one page of `listed`. Its `offset` is a count of rows, or the cursor that the page before gave."""
    start = paging.read_offset(offset, paging.text, paging.instant_ms, paging.instant_ms, paging.number)
    after = _Key(*start.after) if start.after else None
    entries = _entries(store, scope, selection, showing, after)
    found = paging.by_key(((entry.key, entry) for entry in entries), limit, start.skipped_rows)
    return paging.Page([_shown(entry, showing) for entry in found.rows], found.next)


def with_id(store: Store, number: int) -> Found:
    """Give the trip that an id stands for now, or raise `NotFound`."""
    with snapshot(store.engine) as connection:
        stored = trip_ids.stored_anchor(connection, number)
        if number in trip_ids.ADJUSTMENT_IDS or (stored and stored.is_adjustment):
            raise NotFound(Message("{number} is an adjustment, and no trip", number=number))
        anchors = [stored] if stored else trip_ids.minutes_named(connection, store.calendar, number)
        named_ms = 1 if stored else MINUTE_MS
        found = [each for anchor in anchors if (each := _trip_at(store, connection, anchor, named_ms))]

    if not anchors:
        message = Message(
            "there is no trip {number}: `mileage trips` lists them",
            on_web="there is no trip {number}: see the list of trips",
            number=number,
        )
        raise NotFound(message)
    if not found:
        message = Message(
            "trip {number} is gone, since the points have changed: `mileage trips` lists those that stand",
            on_web="trip {number} is gone, since the points have changed: load the list of trips again",
            number=number,
        )
        raise NotFound(message)
    if len(found) > 1:
        found = [each for each in found if trip_ids.of_trip(each.anchor.vehicle_key, each.trip.surest_ms) == number]
    if len(found) != 1:
        raise NotFound(Message("trips of several vehicles have the id {number}, so none was marked", number=number))
    return found[0]


def keep_id(connection: sa.Connection, number: int, found: Found) -> None:
    """See that the trip is from now on listed under this id, unless it has a stored one."""
    stored = trip_ids.stored(connection, found.anchor.vehicle_key, found.trip.start_ms, found.trip.end_ms - 1)
    if all(anchor.is_adjustment for anchor in stored):
        trip_ids.keep(connection, number, found.anchor)


def marked(timeline: Timeline, purpose: Purpose, from_ms: int, until_ms: int) -> Iterator[Trip]:
    """Give the trips that have a purpose, with at least their parts in the period. With no mark near, none is read."""
    marks = _marks(timeline.vehicle.connection, timeline.key)
    near = [mark for mark in marks if mark.from_ms < until_ms + MARK_MARGIN_MS]
    near = [mark for mark in near if from_ms - MARK_MARGIN_MS < mark.until_ms]
    if not any(mark.value == purpose for mark in near):
        return
    first = timeline.calendar.date_of(from_ms)
    last = timeline.calendar.date_of(until_ms - 1)
    for trip in _trips(timeline.vehicle.store, timeline.pieces, first, last):
        own_mark = _mark_of(trip, marks)
        if own_mark and own_mark.value == purpose:
            yield trip


def lacks_range(row: Row) -> bool:
    """Whether a row of `COLUMNS` is a trip with no range, since a day of it awaits a recompute."""
    return row["kind"] != "adjustment" and row["low_km"] is None


def aliases_at(histories: dict[str, bindings.History], vehicle: str, time_ms: int) -> list[str]:
    """Give those of the keys that were bound to the vehicle at that instant."""
    return [key for key, history in histories.items() if bindings.owner_at(history, key, time_ms) == vehicle]


def _shown(entry: _Entry, showing: Showing) -> Row:
    row = entry.row
    way = entry.way
    if showing.hides_private and row["purpose"] == Purpose.PRIVATE:
        row = row | _LEFT_OUT_IF_PRIVATE
        way = ()
    return geojson.feature(geojson.way(way, DRAWN_POSITIONS), row) if showing.drawn else row


def _entries(
    store: Store, scope: Scope, selection: Selection, showing: Showing, after: _Key | None = None
) -> Iterator[_Entry]:
    """Give finished entries in order of key. No vehicle and no day before that of `after` is searched for trips."""
    with snapshot(store.engine) as connection:
        sources_by_vehicle = selection.sources(connection)
        known_plates = plates.read(connection)
        areas = None if scope.customer else zones.read(connection)

    for vehicle, sources in sources_by_vehicle.items():
        if after and vehicle < after.vehicle:
            continue
        since, last = selection.measurable
        if after and vehicle == after.vehicle:
            since = max(since, min(last, store.calendar.date_of(after.start_ms)))
        with snapshot(store.engine) as connection:
            (days,) = vehicle_days.read(store, connection, [vehicle], sources)
            entries = _visible_entries(scope, selection, days, since, showing.drawn)
            if not entries:
                continue
            marks = _marks(connection, vehicle)
            if not scope.customer:
                _fill_ids(connection, vehicle, entries)

        if areas:
            _fill_zones(entries, areas)
        for entry in entries:
            entry.row["plate"] = scope.plate(known_plates, vehicle, entry.key.start_ms)
            _fill_purpose(entry, marks, scope)
            has_the_purpose = showing.purpose in (None, entry.row["purpose"] or Purpose.NONE)
            if has_the_purpose and (after is None or entry.key > after):
                yield entry


def _visible_entries(scope: Scope, selection: Selection, days: VehicleDays, since: date, drawn: bool) -> list[_Entry]:
    """Give one vehicle's entries in order, but for the trips that end before `since`. A customer's are its rentals'."""
    period_ms = selection.instants_ms(days.store.calendar)
    from_ms, until_ms = period_ms
    _, last = selection.measurable
    days.expect(since, last)
    rentals: Spans = (_ALL_TIME,)
    if scope.customer:
        rentals = scope.during(days.key, from_ms, until_ms)
        timeline = rented.timeline_of(days.joined(chain.from_iterable(rentals)), rentals)
    else:
        timeline = Timeline(days.joined())

    entries: list[_Entry] = []
    for rental in rentals:
        start_ms, end_ms = rental
        odometers = TripOdometers(timeline, rental)
        steps = _pieces_seen(scope, timeline.with_positions(), rental) if drawn else None
        for whole in _trips(days.store, _pieces_seen(scope, timeline, rental), since, last):
            part = whole.within(from_ms, until_ms)
            if not any(piece.metres for piece in part.pieces + part.loose):
                continue
            slack = _slack(timeline, whole, period_ms, is_for_customer=bool(scope.customer))
            entry = _trip_entry(timeline, whole, part, slack, odometers)
            entries.append(entry._replace(way=_way(steps, part)) if steps else entry)
        entries += _adjustment_entries(timeline, max(from_ms, start_ms), min(until_ms, end_ms))
    return sorted(entries, key=lambda entry: entry.key)


def _pieces_seen(scope: Scope, timeline: Timeline, rental: tuple[int, int]) -> Pieces:
    return rented.pieces(timeline, *rental) if scope.customer else timeline.pieces


def _way(steps: Pieces, trip: Trip) -> list[Piece]:
    return [step.clipped(trip.start_ms, trip.end_ms) for step in steps(trip.start_ms, trip.end_ms)]


def _trips(store: Store, pieces: Pieces, first: date, last: date) -> Iterator[Trip]:
    """Give, whole, the trips that overlap these days."""
    calendar = store.calendar
    stop_ms = int(store.settings.mileage_trip_stop.total_seconds() * 1000)
    return trips(pieces, calendar.midnight_ms(first), calendar.end_ms(last), stop_ms, calendar)


def _trip_at(store: Store, connection: sa.Connection, anchor: Anchor, named_ms: int) -> Found | None:
    """Give the trip that an id names with this long a time from its anchor on. The anchor is moved into the trip.

    If two overlap that time, it is the one that would be given the id, or else the later.
    """
    (days,) = vehicle_days.read(store, connection, [anchor.vehicle_key])
    timeline = Timeline(days.joined())
    day = store.calendar.date_of(anchor.at_ms)
    found = None
    for trip in _trips(store, timeline.pieces, day, day):
        if trip.start_ms < anchor.at_ms + named_ms and anchor.at_ms < trip.end_ms:
            found = Found(trip, anchor._replace(at_ms=max(anchor.at_ms, trip.start_ms)))
            if anchor.at_ms <= trip.surest_ms < anchor.at_ms + named_ms:
                break
    return found


def _slack(timeline: Timeline, whole: Trip, period_ms: tuple[int, int], is_for_customer: bool) -> Slack:
    """The doubt about when, where the period's ends cut a trip. A customer's rests only on the trip's own pieces."""

    from_ms, until_ms = period_ms
    if from_ms <= whole.start_ms and whole.end_ms <= until_ms:
        return NO_SLACK

    def shared_across(time_ms: int) -> list[Piece]:
        if not whole.start_ms < time_ms < whole.end_ms:
            return []
        if is_for_customer:
            return [part for piece in whole.pieces for part in timing.split_at(piece, time_ms)]
        return timeline.shared_across(time_ms)

    at_start = shared_across(from_ms)
    at_end = shared_across(until_ms)
    if not (at_start or at_end):
        return NO_SLACK
    return timing.of_period(at_start, at_end, from_ms, until_ms, timeline.top_kmh)


def _trip_entry(timeline: Timeline, whole: Trip, part: Trip, slack: Slack, odometers: TripOdometers) -> _Entry:
    key = _Key(timeline.key, part.start_ms, part.end_ms, is_adjustment=0)
    metres_by_source = part.sources
    top_speed_kmh = part.top_speed_kmh
    start_m, end_m = odometers.at_ends(whole, part)
    row = _new_row(timeline.calendar, key, metres_by_source)
    row |= range_km(sum(metres_by_source.values()), part.margin(slack))
    row["kind"] = "short" if part.is_short else "trip"
    row["estimated_km"] = part.estimated_m / 1000
    row["duration_minutes"] = round((key.end_ms - key.start_ms) / 60_000, 1)
    row["idle_minutes"] = round(part.idle_ms / 60_000, 1)
    row["top_speed_kmh"] = None if top_speed_kmh is None else round(top_speed_kmh, 1)
    row["start_lat"], row["start_lon"] = _in_degrees(part.pieces[0].start)
    row["end_lat"], row["end_lon"] = _in_degrees(part.pieces[-1].end)
    row["odometer_start_km"] = None if start_m is None else start_m / 1000
    row["odometer_end_km"] = None if end_m is None else end_m / 1000
    return _Entry(key, row, whole)


def _adjustment_entries(timeline: Timeline, from_ms: int, until_ms: int) -> Iterator[_Entry]:
    """Give an entry for each instant that has adjustments, and for each unbroken time that shares a reading's km."""
    metres_by_time = defaultdict[tuple[int, int], Counter[str]](Counter)
    run_starts_ms: dict[tuple[int, int], int] = {}  # by the reading's line and the end of the run so far
    for adjusted in sorted(timeline.adjusted(from_ms, until_ms), key=lambda each: each.time_ms):
        start_ms = end_ms = adjusted.time_ms
        if adjusted.is_shared_by_time:
            start_ms = run_starts_ms.get((adjusted.entry, adjusted.time_ms), adjusted.time_ms)
            end_ms = adjusted.amount.until_ms
            run_starts_ms[adjusted.entry, end_ms] = start_ms
        if start_ms < adjusted.time_ms:
            metres_by_time[start_ms, end_ms].update(metres_by_time.pop((start_ms, adjusted.time_ms), None))
        metres_by_time[start_ms, end_ms][adjusted.source] += adjusted.metres

    for (start_ms, end_ms), metres_by_source in metres_by_time.items():
        key = _Key(timeline.key, start_ms, end_ms, is_adjustment=1)
        row = _new_row(timeline.calendar, key, metres_by_source)
        row["kind"] = "adjustment"
        row["estimated_km"] = 0.0
        yield _Entry(key, row)


def _new_row(calendar: Calendar, key: _Key, metres_by_source: Mapping[str, int]) -> Row:
    row = _BLANK_ROW.copy()
    row["vehicle"] = key.vehicle
    row["start"] = calendar.show(key.start_ms)
    row["end"] = calendar.show(key.end_ms)
    row["distance_km"] = sum(metres_by_source.values()) / 1000
    row["sources"] = km_by_source(metres_by_source)
    return row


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


def _fill_ids(connection: sa.Connection, vehicle: str, entries: list[_Entry]) -> None:
    """A stored id comes before one that is worked out. Of two trips that have grown together, the lower stays."""
    from_ms = min(entry.whole.start_ms if entry.whole else entry.key.start_ms for entry in entries)
    until_ms = max(entry.whole.end_ms if entry.whole else entry.key.end_ms for entry in entries)
    stored = trip_ids.stored(connection, vehicle, from_ms, until_ms)
    trip_anchors = sorted(anchor for anchor in stored if not anchor.is_adjustment)
    times_ms = [anchor.at_ms for anchor in trip_anchors]

    for key, row, whole, _ in entries:
        if whole:
            held = trip_anchors[bisect_left(times_ms, whole.start_ms) : bisect_left(times_ms, whole.end_ms)]
            number = min(stored[anchor] for anchor in held) if held else None
            row["id"] = number or trip_ids.of_trip(vehicle, whole.surest_ms)
        else:
            is_at_an_instant = key.start_ms == key.end_ms
            number = stored.get(Anchor(vehicle, key.start_ms, is_adjustment=True)) if is_at_an_instant else None
            row["id"] = number or trip_ids.of_adjustment(vehicle, key.start_ms, key.end_ms)


def _fill_purpose(entry: _Entry, marks: list[Label], scope: Scope) -> None:
    mark = _mark_of(entry.whole, marks) if entry.whole and marks else None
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
