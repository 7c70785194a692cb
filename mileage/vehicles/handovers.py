"""Keeping each vehicle's side of a handover in step with the device's points around it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from itertools import chain

from mileage.core.identity import folded, is_plate_key
from mileage.core.point import MAX_CLOCK_LEAD_MS
from mileage.days import day_table
from mileage.days.day import DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance import handover
from mileage.distance.handover import HandoverShare, Side
from mileage.distance.piece_sequence import Page, Pieces, PieceSequence
from mileage.vehicles import bindings, handover_sides
from mileage.vehicles.bindings import History
from mileage.vehicles.devices import Device

_Track = tuple[str, str]
"""A vehicle and a source."""


def follow(tx: DayTransaction, changed: Iterable[DayKey]) -> None:
    """Measure again the handovers that these days take part in."""
    by_vehicle, always_ms = defaultdict[str, list[DayKey]](list), tx.store.calendar.midnight_ms(bindings.ALWAYS)
    for key in changed:
        by_vehicle[key.vehicle].append(key)
    if not (by_vehicle and bindings.any_after(tx.connection, always_ms)):
        return
    aliases = {*by_vehicle, *(binding.key for binding in bindings.to_vehicles(tx.connection, by_vehicle))}
    found, touched = defaultdict[str, list[DayKey]](list), set[_Track]()
    histories = {folded(key): history for key, history in bindings.histories(tx.connection, aliases).items()}
    for vehicle, keys in by_vehicle.items():
        found[folded(vehicle)] += keys
    for alias, history in sorted(histories.items()):
        keys = [key for name in {alias, *(folded(each.vin) for each in history)} for key in found[name]]
        if keys := [key for key in keys if any(_may_matter(tx, key, at_ms) for at_ms in _instants(tx, history))]:
            touched |= _measure(tx, history[0].key, history, keys)
    _book(tx, touched)


def redo(tx: DayTransaction, alias: str) -> None:
    """After the key's bindings have changed."""
    if not is_plate_key(alias):
        _book(tx, _measure(tx, alias, bindings.of_key(tx.connection, alias), None))


def _instants(tx: DayTransaction, history: History) -> list[int]:
    """Those at which the key changed hands, and which points can lie on both sides of.

    A plate takes no odometer with it, so it has none.
    """
    if history and is_plate_key(history[0].key):
        return []
    always_ms, latest_ms = tx.store.calendar.midnight_ms(bindings.ALWAYS), tx.now_s * 1000 + MAX_CLOCK_LEAD_MS
    changes = (
        each for each, before in zip(history, [None, *history], strict=False) if not before or before.vin != each.vin
    )
    return [each.from_ms for each in changes if always_ms < each.from_ms <= latest_ms]


def _may_matter(tx: DayTransaction, key: DayKey, at_ms: int) -> bool:
    day = tx.days.get(key)
    return not day or day.is_shared or bool(day.members) or _borders_on(tx, key, at_ms)


def _borders_on(tx: DayTransaction, key: DayKey, at_ms: int) -> bool:
    """Whether the day, with the stretches to its neighbours, reaches the date of this instant."""
    if (day := tx.days.get(key)) is None or day.counted_in:
        return False
    when, calendar = tx.store.calendar.date_of(at_ms), tx.store.calendar
    is_later = day.opening is not None and day.opening.other_ms >= calendar.end_ms(when)
    return not (is_later or (day.closing is not None and day.closing.other_ms < calendar.midnight_ms(when)))


def _measure(tx: DayTransaction, alias: str, history: History, changed: list[DayKey] | None) -> set[_Track]:
    """With no days given, every handover. Returns the vehicles whose sides were measured."""
    device = partial(Device, tx, alias, history)
    names, instants = device("").vehicles, _instants(tx, history)
    sources = {key.source for key in changed} if changed else set(day_table.sources_with_rows(tx.connection, names))
    measured, new = set[tuple[str, int]](), defaultdict[_Track, list[Side]](list)
    for source in sorted(sources):
        for window in device(source).windows(instants):
            keys = (key for key in changed or () if key.source == source)
            is_due = any(window.has(key.date) or any(_borders_on(tx, key, at) for at in window.cuts_ms) for key in keys)
            if (is_due or changed is None) and (tracks := device(source).tracks(window)) is not None:
                measured |= {(source, at_ms) for at_ms in window.instants}
                nominal = dict(zip(window.cuts_ms, window.instants, strict=True))
                for side in chain.from_iterable(handover.sides(tracks, window.cuts_ms, source, tx.store.calendar)):
                    side.at_ms = nominal[side.at_ms]
                    new[_owner(history, names[0], side), source].append(side)
    if not measured and changed is not None:
        return set()
    old = handover_sides.of_alias(tx.connection, alias)
    for (vehicle, source), sides in old.items():
        stay = (side for side in sides if side.at_ms in instants and (source, side.at_ms) not in measured)
        new[vehicle, source] += [side for side in stay if _owner(history, names[0], side) == vehicle]
    if {track: sides for track, sides in new.items() if sides} != old:
        handover_sides.replace(tx.connection, alias, new)
    return {*old, *new}


def _owner(history: History, key: str, side: Side) -> str:
    return bindings.owner_at(history, key, side.at_ms - (not side.arrives))


def _book(tx: DayTransaction, tracks: set[_Track]) -> None:
    tx.lock_too(vehicle for vehicle, _ in tracks)
    for vehicle, source in sorted(tracks):
        tx.load(key for key in day_table.keys_of(tx.connection, vehicle, date.min, date.max) if key.source == source)
        own = sorted(key for key in tx.days if key[1:] == (source, vehicle))
        wanted = defaultdict[DayKey, tuple[HandoverShare, ...]](tuple)
        for day, handed in _handed(tx, own, handover_sides.of_vehicles(tx.connection, [vehicle])[vehicle, source]):
            wanted[DayKey(day, source, vehicle)] += (handed,)
        for key in {*own, *wanted}:
            if wanted[key] != (tx.days[key].handed if key in tx.days else ()):
                changed = tx.edit(key)
                changed.handed, changed.written_s = wanted[key], changed.written_s or tx.now_s


def _handed(tx: DayTransaction, keys: list[DayKey], sides: list[Side]) -> Iterator[tuple[date, HandoverShare]]:
    """What is spread over a day's own pieces changes the silences among them, so that is found first."""
    more_m = Counter[date]()
    for day, handed in handover.handed(_pieces(tx, keys, more_m), sides, tx.store.calendar) if sides else ():
        more_m[day] += handed.own_m
    return handover.handed(_pieces(tx, keys if sides else [], more_m), sides, tx.store.calendar)


def _pieces(tx: DayTransaction, keys: list[DayKey], more_m: Counter[date]) -> Pieces:
    calendar, by_date = tx.store.calendar, {key.date: key for key in keys}
    found = (
        tx.days[key].outline(key, tx.summary(key), tx.rules(tx.days[key]), calendar, more_m[key.date]) for key in keys
    )
    page = Page([outline for outline in found if outline])
    return PieceSequence(lambda _: page, lambda day: tx.points(by_date[day.date])).pieces
