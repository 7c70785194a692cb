"""Checking a vehicle's dashboard readings against the timeline of each of its sources."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from mileage.corrections.correction_table import Correction
from mileage.distance import dashboard, reading_places, standstills
from mileage.distance.dashboard import Amount, Check, Dashboard
from mileage.distance.pieces import BEGINNING_MS, END_MS, total_m
from mileage.distance.reading_places import Basis, Place, Witnesses
from mileage.distance.standstills import Period
from mileage.timeline.adjusted import Adjusted, at_least
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.vehicle_days import VehicleDays


class Compared(NamedTuple):
    """One reading against the one before it, in one source."""

    reading: Dashboard
    check: Check
    unsure_m: int
    """How far the two may lie from where they were placed, in all."""


class SourceChecks(NamedTuple):
    vehicle: VehicleDays
    timeline: SourceTimeline
    """With its silences pinned by the readings."""
    places: dict[int, Place]
    """By each reading's line in the log."""
    unchanged: list[Correction]
    """The readings before the change that were placed afresh, in order: see `Part`."""
    moved: list[tuple[Dashboard, Place]]
    """The readings whose place says more than their own time."""
    adjustments: list[Adjusted]
    """What was adjusted by hand, each at its instant."""
    compared: list[Compared]
    """Those readings that the source has measured enough for."""


class Part(NamedTuple):
    """Says that timelines hold only the later part of a vehicle's history."""

    from_ms: int = BEGINNING_MS
    """A midnight. The readings before it keep their stored places, and are not compared."""
    changed_from_ms: int = BEGINNING_MS
    """Nothing has changed before this. A first reading that lies before it has what earlier ones say in its place."""
    began: Mapping[str, date] = MappingProxyType({})
    """The first date that each source measured. It is needed only with several sources."""


_WHOLE = Part()


def checked(vehicle: VehicleDays, sources: Sequence[SourceTimeline], part: Part = _WHOLE) -> list[SourceChecks]:
    """Place the vehicle's readings on each source's timeline, and check them.

    A reading is compared with every source that measured all the way since the one before, or else the last to measure.
    """
    rows = {row.entry: row for row in vehicle.readings if row.from_ms >= part.from_ms}
    earlier = [row for row in vehicle.readings if row.from_ms < part.from_ms]
    readings = as_dashboard(rows.values())
    unchanged = [rows[each.entry] for each in readings if each.from_ms < part.changed_from_ms]
    dates = _dates_by_source(sources, part) if readings else {}
    found = []
    for source in sources:
        unpinned = source.with_places({})
        adjustments = _adjustments(vehicle, unpinned)
        amounts = [each.amount for each in adjustments]
        witnesses = Witnesses(unpinned.pieces, unpinned.outlined, unpinned.odometer_m, amounts)
        first = source.place_of(unchanged[0]) if unchanged else None
        places = {row.entry: source.place_of(row) for row in earlier}
        places |= {place.entry: place for place in reading_places.places(readings, witnesses, first)}
        moved = [(each, places[each.entry]) for each in readings if _is_moved(rows[each.entry], places[each.entry])]
        checks = SourceChecks(vehicle, source.with_places(places), places, unchanged, moved, adjustments, [])
        if dates:
            checks.compared.extend(_compared(readings, checks, dates))
        found.append(checks)
    return found


def lie_as_stored(checks: SourceChecks) -> bool:
    """Whether the readings before the change are where they were, so that no earlier one can have moved either."""
    if checks.unchanged and not checks.places[checks.unchanged[0].entry].stands_for_earlier_readings:
        return False
    stored = SourceTimeline(checks.vehicle, checks.timeline.source, checks.timeline.days)
    for row in checks.unchanged:
        place = checks.places[row.entry]
        if place != stored.place_of(row) and (place.basis is not Basis.OWN_TIME or _is_moved(row, place)):
            return False
    return True


def as_dashboard(readings: Iterable[Correction]) -> list[Dashboard]:
    """The stored readings in the form that the rules take, and in the order in which they were taken."""
    return dashboard.in_order(
        Dashboard(each.from_ms, each.until_ms, each.value_m, each.restarts, each.settles, each.entry, each.is_released)
        for each in readings
    )


def standstills_of(vehicle: VehicleDays, source: str = "") -> list[Period]:
    """The periods in which nothing was driven according to one source, or with none according to every source."""
    return standstills.joined(
        (each.from_ms, each.until_ms) for each in vehicle.standstills if each.source in ("", source)
    )


def _is_moved(reading: Correction, place: Place) -> bool:
    is_open_date = reading.has_only_a_date and place.basis is not Basis.OWN_TIME
    return is_open_date or place.pinned_m is not None or place.time_ms != reading.from_ms


def _dates_by_source(sources: Sequence[SourceTimeline], part: Part) -> dict[str, list[date]]:
    """The days that have a fix, an odometer value or a share of a handover, in order, for each source that has any.

    A sole source is compared whatever its dates, so that its first one is enough.
    """
    found = {}
    for source in sources:
        measured = (piece.day for piece in source.with_places({}).outlined(0, END_MS) if piece.day)
        dates = set(islice(measured, 1) if len(sources) == 1 else measured)
        if began := part.began.get(source.source):
            dates = {began, *(day for day in dates if day > began)}
        if dates:
            found[source.source] = sorted(dates)
    return found


def _adjustments(vehicle: VehicleDays, source: SourceTimeline) -> list[Adjusted]:
    """Each of the source's adjustments at its instant."""
    found = []
    for each in vehicle.adjustments:
        if each.source == source.source:
            time_ms = each.from_ms if each.from_ms == each.until_ms else _instant_for_day(each, vehicle, source)
            day = vehicle.store.calendar.date_of(time_ms)
            found.append(Adjusted(day, Amount.at(time_ms, each.value_m), each.source, each.entry))
    return found


def _instant_for_day(adjustment: Correction, vehicle: VehicleDays, source: SourceTimeline) -> int:
    """One that has only a date lies at the day's end, or just before a reading that follows half of its driving.

    That is the driving that was measured as part of the day, so a later day's return does not move it.
    """
    midnight_ms, end_ms = adjustment.from_ms, adjustment.until_ms
    day = vehicle.store.calendar.date_of(midnight_ms)
    for reading in vehicle.readings:
        if midnight_ms < reading.from_ms == reading.until_ms < end_ms:
            pieces = [piece for piece in source.pieces(midnight_ms, end_ms) if piece.day == day]
            before_m = sum(piece.metres_by(reading.from_ms) for piece in pieces)
            if 2 * before_m >= sum(piece.metres for piece in pieces):
                return reading.from_ms - 1
    return end_ms - 1


def _compared(readings: list[Dashboard], checks: SourceChecks, dates: dict[str, list[date]]) -> Iterator[Compared]:
    vehicle = checks.vehicle
    calendar = vehicle.store.calendar
    source = checks.timeline
    amounts = _standing(checks)
    stood = standstills_of(vehicle, source.source)
    for before, reading in dashboard.pairs(readings):
        start, end = checks.places[before.entry], checks.places[reading.entry]
        period = start.time_ms, max(start.time_ms + 1, end.time_ms)
        last = calendar.date_of(period[1] - 1)
        if source.source in _sources_to_compare(dates, calendar.date_of(start.time_ms), last):
            rise_m = reading.value_m - before.value_m
            check = dashboard.check(source.outlined(*period), period, rise_m, amounts, calendar, stood)
            yield Compared(reading, check, start.unsure_m + end.unsure_m)


def _standing(checks: SourceChecks) -> list[Amount]:
    """The adjustments, of which no more comes off than their days have."""
    calendar = checks.vehicle.store.calendar
    by_day = defaultdict[date, list[Adjusted]](list)
    for each in checks.adjustments:
        by_day[each.date].append(each)
    amounts = []
    for day, of_day in by_day.items():
        day_ms = calendar.midnight_ms(day), calendar.end_ms(day)
        measured_m = total_m(checks.timeline.outlined(*day_ms), *day_ms)
        amounts += [each.amount for each in at_least(of_day, -max(0, measured_m))]
    return amounts


def _sources_to_compare(dates: dict[str, list[date]], first: date, last: date) -> list[str]:
    """The sources that measured all the way through these days. `dates` has each source's days, in order.

    A source that began or ended part of the way through has not seen what the dashboard has.
    """
    during = {}
    for source, all_dates in dates.items():
        if within := all_dates[bisect_left(all_dates, first) : bisect_right(all_dates, last)]:
            during[source] = within
    if not during:
        return [_last_to_measure(dates, last)]
    first_measured = min(within[0] for within in during.values())
    last_measured = max(within[-1] for within in during.values())
    return [source for source in during if dates[source][0] <= first_measured and dates[source][-1] >= last_measured]


def _last_to_measure(dates: dict[str, list[date]], until: date) -> str:
    """The source with the latest day up to that date. Of equals, the one that began first, and then by name."""

    def rank(source: str) -> tuple[int, date, str]:
        latest = max((day for day in dates[source] if day <= until), default=date.min)
        return -latest.toordinal(), dates[source][0], source

    return min(dates, key=rank)
