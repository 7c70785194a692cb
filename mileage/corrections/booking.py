"""Making each day's figure what its source's timeline has of it, with what adjustments and readings book.

All of it is assigned and never added, so a second call changes nothing. A change books only the days that it can reach,
which `locked_vehicle` finds.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from mileage.billing.months import Dates
from mileage.changes.change_queue import Cause
from mileage.core.calendar import QUARTER_HOUR_MS
from mileage.corrections.booked_days import booked_days
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.corrections.locked_vehicle import Checked, LockedVehicle, corrected
from mileage.days.day import Day, DayKey
from mileage.days.day_table import Span
from mileage.days.locked_source import ALL_DATES, edited_by_vehicle, spanning
from mileage.days.transaction import DayTransaction
from mileage.distance.day_pieces import Outline
from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.shifts import Shift
from mileage.timeline.loaded_days import LoadedDays
from mileage.timeline.reading_checks import SourceChecks
from mileage.timeline.source_timeline import SourceTimeline
from mileage.vehicles import handover_sides

STEADY_AFTER_MS = 3_600_000
"""Live points this long after a reading hardly move it on the timeline, so they leave it to the day's compaction."""
SMALL_STEP_MS = 300_000
"""Until then, a write that changes no more than this of the time after the reading leaves it to that hour's end."""

Changed = list[tuple[str, date]]
"""Vehicles, each with a date on which its days, its corrections or its handovers have changed."""
_Shifts = dict[DayKey, tuple[Shift, ...]]


class Neighbourhood(NamedTuple):
    """Some changed days of one vehicle and source."""

    changed: Span
    keys: list[DayKey]
    """All of its loaded days, in order, as far as the nearest day with edges on each side."""


def follow(tx: DayTransaction, neighbourhoods: Mapping[tuple[str, str], Neighbourhood], handed_over: Changed) -> None:
    """Bring the days in line after a change. The neighbourhoods go by source and vehicle.

    A vehicle is booked again if one of its handovers has changed, or if one of its readings may notice. Any other needs
    only its shifts, and no more days than are loaded.
    """
    to_book = list(handed_over)
    if tx.corrected:
        to_book += [(key.vehicle, key.date) for key in tx.changed_from_ms if _may_be_noticed(tx, key)]
    booked_vehicles = {vehicle for vehicle, _ in to_book}
    wanted = _Shifts()
    for (source, vehicle), (changed, keys) in neighbourhoods.items():
        if vehicle not in booked_vehicles and _may_have_shifts(tx, vehicle, keys):
            wanted |= _shifts_around(tx, vehicle, source, changed, keys)
    _assign_shifts(tx, wanted)
    book_around(tx, to_book)


def book_around(tx: DayTransaction, changed: Changed, has_changed_readings: bool = False) -> dict[str, Checked]:
    """Work out afresh what is shifted and booked to the days that a change reaches, and edit those where it differs.

    The days that the transaction has changed so far count as changed too. Returns each vehicle's checks.
    """
    if not changed:
        return {}
    dates_by_vehicle = defaultdict[str, list[date]](list)
    for vehicle, day in changed:
        dates_by_vehicle[vehicle].append(day)
    edited = edited_by_vehicle(tx)
    found = {}
    for vehicle, dates in sorted(dates_by_vehicle.items()):
        dates += [key.date for key in edited[vehicle] if key in tx.changed_from_ms]
        found[vehicle] = LockedVehicle(tx, vehicle, edited[vehicle]).checked(spanning(dates), has_changed_readings)
        _book_vehicle(tx, vehicle, found[vehicle])
    return found


def book(tx: DayTransaction, vehicles: Iterable[str]) -> None:
    """As `book_around`, for every day of these vehicles."""
    book_around(tx, [(vehicle, day) for vehicle in vehicles for day in ALL_DATES])


def has_standstill(tx: DayTransaction, key: DayKey) -> bool:
    """Whether a period in which nothing was driven may reach into the day, so that each new point matters."""
    until_ms = tx.corrected.get((key.vehicle, CorrectionKind.STANDSTILL), 0)
    return until_ms > tx.store.calendar.midnight_ms(key.date)


def with_last_readings(tx: DayTransaction, keys: Iterable[DayKey]) -> Changed:
    """Those of the days that may hold their vehicle's latest reading, which later live points have left in place."""
    calendar = tx.store.calendar
    found = []
    for key in keys:
        read_ms = tx.corrected.get((key.vehicle, CorrectionKind.READING))
        if read_ms is not None and calendar.midnight_ms(key.date) <= read_ms <= calendar.end_ms(key.date):
            found.append((key.vehicle, key.date))
    return found


def checked(tx: DayTransaction, vehicle: str, unstored: Sequence[Correction]) -> list[SourceChecks]:
    """Check these further readings of a locked vehicle, and those around them, against each source."""
    dates = spanning(tx.store.calendar.date_of(reading.from_ms) for reading in unstored)
    locked = LockedVehicle(tx, vehicle, edited_by_vehicle(tx)[vehicle])
    return locked.checked(dates, has_changed_readings=True, unstored=unstored).sources


def _may_be_noticed(tx: DayTransaction, key: DayKey) -> bool:
    """Whether the change of this day may move the vehicle's latest reading on its timeline."""
    reading_ms = tx.corrected.get((key.vehicle, CorrectionKind.READING))
    if reading_ms is None:
        return False
    changed_from_ms = tx.changed_from_ms[key]
    if tx.cause is Cause.LIVE and changed_from_ms > reading_ms + STEADY_AFTER_MS:
        return False
    calendar = tx.store.calendar
    reading_day_ends_ms = calendar.end_ms(calendar.date_of(reading_ms))
    day = tx.days[key]
    if day.opening and day.opening.other_ms >= reading_day_ends_ms:
        return False  # another day lies between
    if tx.cause is not Cause.LIVE:
        return changed_from_ms <= reading_day_ends_ms
    if reading_ms < changed_from_ms and _is_a_small_step(day, changed_from_ms, reading_ms + STEADY_AFTER_MS):
        return False  # an earlier report has placed it
    is_at_midnight = reading_ms == calendar.midnight_ms(calendar.date_of(reading_ms))
    has_only_todays_date = is_at_midnight and reading_ms > 1000 * tx.now_s
    if has_only_todays_date and _has_grown_only_a_little(day, changed_from_ms):
        return False  # or else each of today's points would book the vehicle
    return tx.summary(key).has_edges or day.estimate.first_ms < reading_day_ends_ms


def _is_a_small_step(day: Day, changed_from_ms: int, limit_ms: int) -> bool:
    """Whether only the day's last few minutes have changed, and it does not reach beyond the limit."""
    return day.estimate.last_ms <= min(changed_from_ms + SMALL_STEP_MS, limit_ms)


def _has_grown_only_a_little(day: Day, changed_from_ms: int) -> bool:
    """Whether all that is new lies in the same quarter of an hour as what the day had before."""
    return changed_from_ms // QUARTER_HOUR_MS == day.estimate.last_ms // QUARTER_HOUR_MS


def _may_have_shifts(tx: DayTransaction, vehicle: str, keys: list[DayKey]) -> bool:
    """False for most vehicles on most nights, since they are found where they were left."""
    for day in map(tx.days.__getitem__, keys):
        if day.shifts or day.handed or (day.opening and day.opening.parts.total_mm > 0):
            return True
    return bool(keys) and has_standstill(tx, keys[0])


def _shifts_around(tx: DayTransaction, vehicle: str, source: str, changed: Span, keys: list[DayKey]) -> _Shifts:
    """The shifts of a neighbourhood, in which every reading keeps its place."""
    has_handovers = any(tx.days[key].handed for key in keys)
    sides = handover_sides.of_vehicles(tx.connection, [vehicle])[vehicle, source] if has_handovers else []
    days = LoadedDays(tx, keys)
    chain = _with_open_ends(days.outlines, Dates(changed.first, changed.last))
    since = chain[0].date if chain[0] else ALL_DATES.first
    timeline = SourceTimeline(corrected(tx, vehicle, {source: sides}, since), source, days)
    return _shifts(tx, vehicle, timeline, keys, chain)


def _with_open_ends(days: list[Outline], changed: Dates) -> list[Outline | None]:
    """The days, with None on each side on which the vehicle has none beyond the changed ones."""
    chain: list[Outline | None] = [*days]
    if not days or days[0].date >= changed.first:
        chain.insert(0, None)
    if not days or days[-1].date <= changed.last:
        chain.append(None)
    return chain


def _book_vehicle(tx: DayTransaction, vehicle: str, checked: Checked) -> None:
    first, last = checked.dates
    for checks in checked.sources:
        source = checks.timeline.source
        keys = checked.keys[source]
        wanted = {DayKey(when, source, vehicle): booked for when, booked in booked_days(tx.store, checks).items()}
        if source not in checked.ended:
            outlines = checks.timeline.days.page_at(BEGINNING_MS).days
            earlier = [day for day in outlines if day.date < first]
            chain = _with_open_ends([*earlier[-1:], *outlines[len(earlier) :]], checked.dates)
            _assign_shifts(tx, _shifts(tx, vehicle, checks.timeline, keys, chain))
        for key in {*keys, *wanted}:
            stored = tx.days[key].booked if key in tx.days else None
            if first <= key.date <= last and wanted.get(key) != stored:
                _edit(tx, key).booked = wanted.get(key)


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
