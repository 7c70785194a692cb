"""Giving each day what the standing adjustments and readings book to it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from mileage.changes.change_queue import Cause
from mileage.core import clock
from mileage.corrections import correction_table, reading_doubts
from mileage.corrections.correction_table import CorrectionKind
from mileage.days import day_table
from mileage.days.day import Booked, Day, DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance.dashboard import Check, settlement
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.parts import Flag
from mileage.timeline import reading_checks

_Amounts = defaultdict[DayKey, list[tuple[int, int]]]
"""For each day, the log entry and the metres of each correction that books to it."""

STEADY_AFTER_MS = 3_600_000
"""Live points this long after a reading hardly move it on the timeline, so they leave it to the day's compaction."""


def follow_readings(tx: DayTransaction) -> None:
    """Book again for each vehicle whose days have changed where one of its readings may notice."""
    if tx.corrected:
        book(tx, {key.vehicle for key in tx.changed_from_ms if _may_be_noticed(tx, key)})


def book(tx: DayTransaction, vehicles: Iterable[str]) -> None:
    """Work out afresh what is booked to every day of these vehicles, and edit the days where it differs."""
    vehicles = sorted(vehicles)
    if vehicles:
        tx.end_bound_tails()
    for vehicle in vehicles:
        _book_vehicle(tx, vehicle)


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
    return tx.summary(key).has_edges or day.estimate.first_ms < reading_day_ends_ms


def _book_vehicle(tx: DayTransaction, vehicle: str) -> None:
    tx.load(day_table.keys_of(tx.connection, vehicle, date.min, date.max))
    days = {key: day for key, day in tx.days.items() if key.vehicle == vehicle}
    cuts_before = {key: day.cuts for key, day in days.items()}
    wanted = _wanted(tx, vehicle, days)
    for key in days.keys() | wanted.keys():
        booked = days[key].booked if key in days else None
        if wanted.get(key) != booked:
            day = tx.edit(key)
            day.booked = wanted.get(key)
            day.written_s = day.written_s or clock.now_s()
        elif days[key].cuts != cuts_before[key]:  # checking has placed a reading in it, which is worth keeping
            tx.rewrite(key)


def _wanted(tx: DayTransaction, vehicle: str, days: dict[DayKey, Day]) -> dict[DayKey, Booked]:
    """What each day should have booked to it, for the days that should have anything."""
    adjustments = correction_table.of_vehicle(tx.connection, CorrectionKind.ADJUSTMENT, vehicle)
    readings = correction_table.of_vehicle(tx.connection, CorrectionKind.READING, vehicle)
    adjusted = _Amounts(list)
    for adjustment in adjustments:
        key = DayKey(tx.store.calendar.date_of(adjustment.from_ms), adjustment.source, vehicle)
        adjusted[key].append((adjustment.entry, adjustment.value_m))

    settled = _Amounts(list)
    settled_doubts: dict[DayKey, Doubt] = {}
    disputed = defaultdict[DayKey, Doubt](Doubt)
    flagged = set[DayKey]()
    for one in reading_checks.checked(tx.store, tx.connection, days, readings, adjustments):
        if one.check is None:
            continue
        if one.reading.settles:
            booked_m = settlement(one.check, one.date)
            for when, metres in booked_m.items():
                settled[DayKey(when, one.source, vehicle)].append((one.reading.entry, metres))
            for when, doubt in _doubts_left(tx, vehicle, one, one.check, booked_m).items():
                settled_doubts[DayKey(when, one.source, vehicle)] = doubt
        elif not one.check.agrees:
            measured_by_then = [day.date for day in one.run.days if day.date <= one.date]
            if measured_by_then:
                flagged.add(DayKey(measured_by_then[-1], one.source, vehicle))
                for when, doubt in reading_doubts.disputed(one.check, measured_by_then[-1]).items():
                    disputed[DayKey(when, one.source, vehicle)] += doubt

    wanted = {}
    for key in {*adjusted, *settled, *settled_doubts, *disputed, *flagged}:
        wanted[key] = Booked(
            adjustments=tuple(adjusted[key]),
            settlements=tuple(settled[key]),
            flags=Flag.READING_DISAGREES.value if key in flagged else 0,
            disputed=disputed.get(key, NO_DOUBT),
            settled_doubt=settled_doubts.get(key),
        )
    return wanted


def _doubts_left(
    tx: DayTransaction, vehicle: str, one: reading_checks.Checked, check: Check, booked_m: dict[date, int]
) -> dict[date, Doubt]:
    """The doubt that a settling reading leaves to each whole day of its period. There is none if any has no range."""
    first_date = tx.store.calendar.date_of(check.since_ms)
    until_m = one.place.least_m
    from_m = until_m - check.measured_m
    doubts = {}
    whole_days = []
    for measured in one.run.days:
        if not (first_date <= measured.date <= one.date or measured.date in check.counted):
            continue
        key = DayKey(measured.date, one.source, vehicle)
        margin = tx.days[key].measured(tx.summary(key)).margin
        if margin is None:
            return {}
        doubts[key.date] = margin.doubt
        metres = one.run.of_day(key.date)
        has_all_its_metres = bool(metres) and from_m <= metres.start and metres.stop <= until_m
        stood_between = not metres and first_date < key.date < one.date
        if has_all_its_metres or stood_between:
            whole_days.append(key.date)
    return reading_doubts.settled(check, booked_m, doubts, whole_days)
