"""Making each day's figure what its source's timeline has of it, with what adjustments and readings book.

All of it is assigned and never added, so a second call changes nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from typing import NamedTuple

from mileage.changes.change_queue import Cause
from mileage.core.calendar import QUARTER_HOUR_MS
from mileage.corrections import correction_table
from mileage.corrections.booked_days import booked_days
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.days import day_table
from mileage.days.day import Day, DayKey
from mileage.days.day_table import Span
from mileage.days.transaction import DayTransaction
from mileage.distance.day_pieces import Outline
from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.shifts import Shift
from mileage.timeline import reading_checks
from mileage.timeline.loaded_days import LoadedDays
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.vehicle_days import VehicleDays
from mileage.vehicles import handover_sides

STEADY_AFTER_MS = 3_600_000
"""Live points this long after a reading hardly move it on the timeline, so they leave it to the day's compaction."""

_Shifts = dict[DayKey, tuple[Shift, ...]]


class Neighbourhood(NamedTuple):
    """Some changed days of one vehicle and source."""

    changed: Span
    keys: list[DayKey]
    """All of its loaded days, in order, as far as the nearest day with edges on each side."""


def follow(
    tx: DayTransaction, neighbourhoods: Mapping[tuple[str, str], Neighbourhood], with_handovers: set[str]
) -> None:
    """Bring the days in line after a change. The neighbourhoods go by source and vehicle.

    All of a vehicle's days are booked again if its handovers were measured again, or if one of its readings may notice.
    """
    noticing = {key.vehicle for key in tx.changed_from_ms if _may_be_noticed(tx, key)} if tx.corrected else set()
    noticing |= with_handovers
    wanted = _Shifts()
    for (source, vehicle), (changed, keys) in neighbourhoods.items():
        if vehicle not in noticing and _may_have_shifts(tx, vehicle, keys):
            has_handovers = any(tx.days[key].handed for key in keys)
            days = LoadedDays(tx, keys)
            timeline = SourceTimeline(_vehicle(tx, vehicle, [source], has_handovers), source, days)
            wanted |= _shifts(tx, vehicle, timeline, keys, _with_open_ends(days.outlines, changed))
    _assign_shifts(tx, wanted)
    book(tx, noticing)


def book(tx: DayTransaction, vehicles: Iterable[str]) -> None:
    """Work out afresh what is shifted and booked to every day of these vehicles, and edit those where it differs."""
    for vehicle in sorted(set(vehicles)):
        _book_vehicle(tx, vehicle)


def has_standstill(tx: DayTransaction, key: DayKey) -> bool:
    """Whether a period in which nothing was driven may reach into the day, so that each new point matters."""
    until_ms = tx.corrected.get((key.vehicle, CorrectionKind.STANDSTILL), 0)
    return until_ms > tx.store.calendar.midnight_ms(key.date)


def may_hold_last_reading(tx: DayTransaction, key: DayKey) -> bool:
    """Whether the vehicle's latest reading was taken on the day, or at one of its midnights."""
    read_ms = tx.corrected.get((key.vehicle, CorrectionKind.READING))
    calendar = tx.store.calendar
    return read_ms is not None and calendar.midnight_ms(key.date) <= read_ms <= calendar.end_ms(key.date)


def checked(tx: DayTransaction, vehicle: str, unstored: Iterable[Correction] = ()) -> list[reading_checks.SourceChecks]:
    """Load all of a locked vehicle's days, and check its readings, with these further ones, against each source."""
    keys = _keys_by_source(tx, vehicle)
    corrected = _vehicle(tx, vehicle, list(keys), has_handovers=True)
    corrected = corrected._replace(readings=[*corrected.readings, *unstored])
    sources = [SourceTimeline(corrected, source, LoadedDays(tx, keys[source])) for source in corrected.sides]
    return reading_checks.checked(corrected, sources)


def _may_be_noticed(tx: DayTransaction, key: DayKey) -> bool:
    """Whether the change of this day may move the vehicle's latest reading on its timeline."""
    reading_ms = tx.corrected.get((key.vehicle, CorrectionKind.READING))
    if reading_ms is None:
        return False
    calendar = tx.store.calendar
    reading_day_ends_ms = calendar.end_ms(calendar.date_of(reading_ms))
    day = tx.days[key]
    if day.opening and day.opening.other_ms >= reading_day_ends_ms:
        return False  # another day lies between
    changed_from_ms = tx.changed_from_ms[key]
    if tx.cause is not Cause.LIVE:
        return changed_from_ms <= reading_day_ends_ms
    if changed_from_ms > reading_ms + STEADY_AFTER_MS:
        return False
    has_only_todays_date = reading_ms > 1000 * tx.now_s + STEADY_AFTER_MS
    if has_only_todays_date and _has_grown_only_a_little(day, changed_from_ms):
        return False  # or else each of today's points would book the vehicle
    return tx.summary(key).has_edges or day.estimate.first_ms < reading_day_ends_ms


def _has_grown_only_a_little(day: Day, changed_from_ms: int) -> bool:
    """Whether all that is new lies in the same quarter of an hour as what the day had before."""
    return changed_from_ms // QUARTER_HOUR_MS == day.estimate.last_ms // QUARTER_HOUR_MS


def _may_have_shifts(tx: DayTransaction, vehicle: str, keys: list[DayKey]) -> bool:
    """False for most vehicles on most nights, since they are found where they were left."""
    for day in map(tx.days.__getitem__, keys):
        if day.shifts or day.handed or (day.opening and day.opening.parts.total_mm > 0):
            return True
    return (vehicle, CorrectionKind.STANDSTILL) in tx.corrected


def _with_open_ends(days: list[Outline], changed: Span) -> list[Outline | None]:
    """The days, with None on each side on which the vehicle has none beyond the changed ones."""
    chain: list[Outline | None] = [*days]
    if not days or days[0].date >= changed.first:
        chain.insert(0, None)
    if not days or days[-1].date <= changed.last:
        chain.append(None)
    return chain


def _book_vehicle(tx: DayTransaction, vehicle: str) -> None:
    of_sources = checked(tx, vehicle)
    keys = _keys_by_source(tx, vehicle)
    for checks in of_sources:
        source = checks.timeline.source
        outlines = checks.timeline.days.page_at(BEGINNING_MS).days
        wanted = {DayKey(when, source, vehicle): booked for when, booked in booked_days(tx.store, checks).items()}
        _assign_shifts(tx, _shifts(tx, vehicle, checks.timeline, keys[source], [None, *outlines, None]))
        for key in {*keys[source], *wanted}:
            if wanted.get(key) != (tx.days[key].booked if key in tx.days else None):
                _edit(tx, key).booked = wanted.get(key)


def _keys_by_source(tx: DayTransaction, vehicle: str) -> defaultdict[str, list[DayKey]]:
    """Load all of a vehicle's days, and return each source's in order."""
    tx.load(day_table.keys_of(tx.connection, vehicle, date.min, date.max))
    keys = defaultdict[str, list[DayKey]](list)
    for key in sorted(key for key in tx.days if key.vehicle == vehicle):
        keys[key.source].append(key)
    for adjustment in _corrections(tx, vehicle, CorrectionKind.ADJUSTMENT):
        keys.setdefault(adjustment.source, [])
    return keys


def _vehicle(tx: DayTransaction, vehicle: str, sources: list[str], has_handovers: bool) -> VehicleDays:
    """A locked vehicle's corrections and handovers. Only those that it has take a query."""
    sides = handover_sides.of_vehicles(tx.connection, [vehicle]) if has_handovers else {}
    return VehicleDays(
        store=tx.store,
        connection=tx.connection,
        key=vehicle,
        sides={source: sides.get((vehicle, source), []) for source in sources},
        readings=_corrections(tx, vehicle, CorrectionKind.READING),
        adjustments=_corrections(tx, vehicle, CorrectionKind.ADJUSTMENT),
        standstills=_corrections(tx, vehicle, CorrectionKind.STANDSTILL),
    )


def _corrections(tx: DayTransaction, vehicle: str, kind: CorrectionKind) -> list[Correction]:
    return correction_table.of_vehicle(tx.connection, kind, vehicle) if (vehicle, kind) in tx.corrected else []


def _shifts(
    tx: DayTransaction, vehicle: str, timeline: SourceTimeline, keys: list[DayKey], chain: list[Outline | None]
) -> _Shifts:
    """The shifts that these loaded days, and any further ones, are to have. Those beyond the chain's reports stay."""
    from_ms = chain[0].first.time_ms if chain[0] else BEGINNING_MS
    until_ms = chain[-1].last.time_ms if chain[-1] else END_MS
    found = defaultdict[DayKey, list[Shift]](list)
    for key in keys:
        found[key] = [each for each in tx.days[key].shifts if each.end_ms <= from_ms or until_ms <= each.start_ms]
    for when, shift in timeline.shifts(chain):
        found[DayKey(when, timeline.source, vehicle)].append(shift)
    return {key: tuple(sorted(shifts, key=lambda shift: shift.start_ms)) for key, shifts in found.items()}


def _assign_shifts(tx: DayTransaction, wanted: _Shifts) -> None:
    tx.load(wanted)
    for key, shifts in wanted.items():
        if shifts != (tx.days[key].shifts if key in tx.days else ()):
            _edit(tx, key).shifts = shifts


def _edit(tx: DayTransaction, key: DayKey) -> Day:
    """A day that this creates has no points, and ages from now."""
    day = tx.edit(key)
    day.written_s = day.written_s or tx.now_s
    return day
