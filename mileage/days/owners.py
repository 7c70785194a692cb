"""Tying the day of a bound key to the days of the vehicles that its points count toward."""

from collections.abc import Iterable

from mileage.days.day import Day, DayKey, Spans
from mileage.days.transaction import DayTransaction
from mileage.vehicles import bindings

Owners = dict[str, Spans]
"""As `bindings.owners` gives them."""


def of_bound(tx: DayTransaction, keys: Iterable[DayKey]) -> dict[DayKey, Owners]:
    """For those of the days that count toward another vehicle, wholly or in part."""
    if not (histories := bindings.histories(tx.connection, (key.vehicle for key in keys))):
        return {}
    tx.bound |= histories
    found = {
        key: bindings.owners(histories[key.vehicle], key, tx.store.calendar) for key in keys if key.vehicle in histories
    }
    return {key: owners for key, owners in found.items() if owners.keys() != {key.vehicle}}


def load(tx: DayTransaction, owners: dict[DayKey, Owners], others: Iterable[DayKey] = ()) -> list[DayKey]:
    keys = [key.of(vehicle) for key, some in owners.items() for vehicle in some]
    tx.lock_too(key.vehicle for key in keys)
    tx.load([*others, *keys])
    return keys


def is_sealed(tx: DayTransaction, key: DayKey, bound: dict[DayKey, Owners]) -> bool:
    """Whether the day is, or any that it counts toward. Those that exist must be loaded."""
    day = tx.days.get(key)
    if day and day.is_sealed:
        return True
    return key in bound and any(tx.days[each].is_sealed for each in map(key.of, bound[key]) if each in tx.days)


def stored(tx: DayTransaction, key: DayKey) -> Owners:
    """The days that it is tied to must be loaded."""
    return {each.vehicle: (tx.days[each].spans or {}).get(key.vehicle, ()) for each in tx.days[key].billed_in(key)}


def tie(tx: DayTransaction, key: DayKey, owners: Owners) -> None:
    day, others = tx.rewrite(key), sorted(owners.keys() - {key.vehicle})
    day.counted_in = None if key.vehicle in owners else others[0]
    day.also_in = tuple(vehicle for vehicle in others if vehicle != day.counted_in)
    for vehicle, spans in owners.items():
        billed = tx.edit(key.of(vehicle))
        _set_spans(billed, key.vehicle, spans)
        if vehicle != key.vehicle:
            billed.members = tuple(sorted({*billed.members, key.vehicle}))
            billed.written_s = max(billed.written_s, day.written_s)


def untie(tx: DayTransaction, key: DayKey) -> None:
    for each in tx.days[key].billed_in(key):
        billed = tx.edit(each)
        billed.members = tuple(member for member in billed.members if member != key.vehicle)
        _set_spans(billed, key.vehicle, ())


def _set_spans(day: Day, track: str, spans: Spans) -> None:
    day.spans = {name: some for name, some in ((day.spans or {}) | {track: spans}).items() if some} or None
