"""Giving each day what the standing adjustments and readings book to it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from mileage.changes.change_queue import Cause
from mileage.core import clock
from mileage.corrections import correction_table
from mileage.corrections.correction_table import CorrectionKind
from mileage.days import day_table
from mileage.days.day import Booked, DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance.dashboard import settlement
from mileage.distance.parts import Flag
from mileage.timeline import reading_checks

Amounts = defaultdict[DayKey, list[tuple[int, int]]]

STEADY_AFTER_MS = 3_600_000
"""Live points this long after a reading hardly move it on the timeline, so they leave it to the day's compaction."""


def follow_readings(tx: DayTransaction) -> None:
    """Book again for each vehicle whose days have changed where one of its readings may notice."""
    if tx.corrected:
        book(tx, {key.vehicle for key in tx.changed_from_ms if _may_be_noticed(tx, key)})


def _may_be_noticed(tx: DayTransaction, key: DayKey) -> bool:
    if (reading_ms := tx.corrected.get((key.vehicle, CorrectionKind.READING))) is None:
        return False
    end_ms, opening = tx.store.calendar.end_ms(tx.store.calendar.date_of(reading_ms)), tx.days[key].opening
    if opening and opening.other_ms >= end_ms:
        return False  # another day lies between
    if tx.cause is not Cause.LIVE:
        return tx.changed_from_ms[key] <= end_ms
    return tx.changed_from_ms[key] <= reading_ms + STEADY_AFTER_MS and (
        tx.summary(key).has_edges or tx.days[key].estimate.first_ms < end_ms
    )


def book(tx: DayTransaction, vehicles: Iterable[str]) -> None:
    if vehicles := sorted(vehicles):
        tx.end_bound_tails()
    for vehicle in vehicles:
        keys = day_table.keys_of(tx.connection, vehicle, date.min, date.max)
        tx.load(keys)
        own = {key: day for key, day in tx.days.items() if key.vehicle == vehicle}
        cuts = {key: day.cuts for key, day in own.items()}
        wanted = _wanted(tx, vehicle, list(own))
        for key in own.keys() | wanted.keys():
            if wanted.get(key) != (own[key].booked if key in own else None):
                day = tx.edit(key)
                day.booked, day.written_s = wanted.get(key), day.written_s or clock.now_s()
            elif own[key].cuts != cuts[key]:
                tx.rewrite(key)


def _wanted(tx: DayTransaction, vehicle: str, keys: list[DayKey]) -> dict[DayKey, Booked]:
    adjustments = correction_table.read(tx.connection, CorrectionKind.ADJUSTMENT, [vehicle])[vehicle]
    readings = correction_table.read(tx.connection, CorrectionKind.READING, [vehicle])[vehicle]
    adjusted, settled, doubted = Amounts(list), Amounts(list), set()
    for each in adjustments:
        adjusted[DayKey(tx.store.calendar.date_of(each.from_ms), each.source, vehicle)].append(
            (each.entry, each.value_m)
        )
    for one in reading_checks.checked(
        tx.store, tx.connection, {key: tx.days[key] for key in keys}, readings, adjustments
    ):
        if one.check and one.reading.settles:
            for day, metres in settlement(one.check, one.date).items():
                settled[DayKey(day, one.source, vehicle)].append((one.reading.entry, metres))
        elif (
            one.check and not one.check.agrees and (dates := [day.date for day in one.run.days if day.date <= one.date])
        ):
            doubted.add(DayKey(dates[-1], one.source, vehicle))
    return {
        key: Booked(tuple(adjusted[key]), tuple(settled[key]), Flag.READING_DISAGREES.value * (key in doubted))
        for key in adjusted.keys() | settled.keys() | doubted
    }
