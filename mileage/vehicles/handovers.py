"""Keeping each vehicle's side of a handover in step with the device's points around it.

A *handover* is an instant at which a device's key is bound to another vehicle. The stretch that the device drove across
that instant is split there, and each vehicle gets its *side*. It takes two steps: measure the sides and store them in
`handover_sides`, and then book them to each vehicle's days.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain

from mileage.core.identity import folded, is_plate_key
from mileage.core.point import MAX_CLOCK_LEAD_MS
from mileage.days import day_table
from mileage.days.day import DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance import handover
from mileage.distance.handover import Side, Tracks
from mileage.distance.piece_sequence import Pieces, PieceSequence
from mileage.distance.shifts import Shift
from mileage.timeline.loaded_days import LoadedDays
from mileage.vehicles import bindings, devices, handover_sides
from mileage.vehicles.bindings import History
from mileage.vehicles.devices import Device, Window

_VehicleAndSource = tuple[str, str]


def follow(tx: DayTransaction, changed: Iterable[DayKey]) -> set[str]:
    """Measure again the handovers that these days take part in. Returns the vehicles that must be booked again."""
    by_vehicle = defaultdict[str, list[DayKey]](list)
    for key in changed:
        by_vehicle[key.vehicle].append(key)
    always_ms = tx.store.calendar.midnight_ms(bindings.ALWAYS)
    if not (by_vehicle and bindings.any_after(tx.connection, always_ms)):
        return set()

    aliases = {*by_vehicle, *(binding.key for binding in bindings.to_vehicles(tx.connection, by_vehicle))}
    histories = {folded(key): history for key, history in bindings.histories(tx.connection, aliases).items()}
    by_folded_key = defaultdict[str, list[DayKey]](list)
    for vehicle, keys in by_vehicle.items():
        by_folded_key[folded(vehicle)] += keys

    to_book = set[_VehicleAndSource]()
    for alias, history in sorted(histories.items()):
        instants = _handover_instants(tx, history)
        names = {alias, *(folded(binding.vin) for binding in history)}
        its_days = [key for name in names for key in by_folded_key[name]]
        may_matter = [key for key in its_days if any(_may_matter(tx, key, at_ms) for at_ms in instants)]
        if may_matter:
            to_book |= _measure(tx, history[0].key, history, may_matter)
    return _book(tx, to_book)


def redo(tx: DayTransaction, alias: str) -> set[str]:
    """As `follow`, for all of a key's handovers, after its bindings have changed."""
    if is_plate_key(alias):
        return set()
    return _book(tx, _measure(tx, alias, bindings.of_key(tx.connection, alias), changed=None))


def _handover_instants(tx: DayTransaction, history: History) -> list[int]:
    """The instants at which the key changed hands, and which points can lie on both sides of.

    A plate takes no odometer with it, so it has none.
    """
    if history and is_plate_key(history[0].key):
        return []
    always_ms = tx.store.calendar.midnight_ms(bindings.ALWAYS)
    latest_ms = tx.now_s * 1000 + MAX_CLOCK_LEAD_MS
    instants = []
    vehicle = None
    for binding in history:
        if binding.vin != vehicle and always_ms < binding.from_ms <= latest_ms:
            instants.append(binding.from_ms)
        vehicle = binding.vin
    return instants


def _may_matter(tx: DayTransaction, key: DayKey, at_ms: int) -> bool:
    """False only if a change of this day cannot move the handover at that instant."""
    day = tx.days.get(key)
    return not day or day.is_shared or bool(day.members) or _borders_on(tx, key, at_ms)


def _borders_on(tx: DayTransaction, key: DayKey, at_ms: int) -> bool:
    """Whether the day, with the stretches to its neighbours, reaches the date of this instant."""
    day = tx.days.get(key)
    if day is None or day.counted_in:
        return False
    calendar = tx.store.calendar
    when = calendar.date_of(at_ms)
    begins_later = day.opening is not None and day.opening.other_ms >= calendar.end_ms(when)
    ends_earlier = day.closing is not None and day.closing.other_ms < calendar.midnight_ms(when)
    return not (begins_later or ends_earlier)


def _measure(tx: DayTransaction, alias: str, history: History, changed: list[DayKey] | None) -> set[_VehicleAndSource]:
    """Measure and store the sides of the handovers that these days take part in, or with None of every handover.

    Returns each vehicle and source that has or had a side, since their days may have to change.
    """
    vehicles = devices.vehicles_of(tx.connection, alias, history)
    own_key = vehicles[0]
    instants = _handover_instants(tx, history)
    if changed is None:
        sources = set(day_table.sources_with_rows(tx.connection, vehicles))
    else:
        sources = {key.source for key in changed}

    new = defaultdict[_VehicleAndSource, list[Side]](list)
    measured = set[tuple[str, int]]()  # each source and instant
    for source in sorted(sources):
        device = Device(tx, vehicles, history, source)
        for window in device.windows(instants):
            if changed is not None and not _is_touched(tx, window, source, changed):
                continue
            tracks = device.tracks(window)
            if tracks is None:
                continue
            measured |= {(source, at_ms) for at_ms in window.instants}
            for side in _sides_in(tx, window, tracks, source):
                new[_owner(history, own_key, side), source].append(side)
    if changed is not None and not measured:
        return set()

    # A stored side stays if it was not measured again, and its handover still concerns the same vehicle.
    old = handover_sides.of_alias(tx.connection, alias)
    for (vehicle, source), sides in old.items():
        for side in sides:
            still_stands = side.at_ms in instants and _owner(history, own_key, side) == vehicle
            if still_stands and (source, side.at_ms) not in measured:
                new[vehicle, source].append(side)
    if new != old:
        handover_sides.replace(tx.connection, alias, new)
    return {*old, *new}


def _is_touched(tx: DayTransaction, window: Window, source: str, changed: list[DayKey]) -> bool:
    """Whether one of the source's changed days lies in the window, or borders on one of its handovers."""
    for key in changed:
        if key.source != source:
            continue
        if window.has(key.date) or any(_borders_on(tx, key, cut_ms) for cut_ms in window.cuts_ms):
            return True
    return False


def _sides_in(tx: DayTransaction, window: Window, tracks: Tracks, source: str) -> list[Side]:
    """The sides are split where the points really changed hands, but each bears the instant of its binding."""
    instant_of_cut = dict(zip(window.cuts_ms, window.instants, strict=True))
    sides = list(chain.from_iterable(handover.sides(tracks, window.cuts_ms, source, tx.store.calendar)))
    for side in sides:
        side.at_ms = instant_of_cut[side.at_ms]
    return sides


def _owner(history: History, own_key: str, side: Side) -> str:
    """The vehicle that the device came to, or the one that it left."""
    time_ms = side.at_ms if side.arrives else side.at_ms - 1
    return bindings.owner_at(history, own_key, time_ms)


def _book(tx: DayTransaction, to_book: set[_VehicleAndSource]) -> set[str]:
    """Give these vehicles' days what their stored sides add to them, and return the vehicles."""
    tx.lock_too(vehicle for vehicle, _ in to_book)
    for vehicle, source in sorted(to_book):
        tx.load(key for key in day_table.keys_of(tx.connection, vehicle, date.min, date.max) if key.source == source)
        own = sorted(key for key in tx.days if key.vehicle == vehicle and key.source == source)
        sides = handover_sides.of_vehicles(tx.connection, [vehicle])[vehicle, source]
        wanted = defaultdict[DayKey, tuple[Shift, ...]](tuple)
        for when, share in _shares(tx, own, sides):
            wanted[DayKey(when, source, vehicle)] += (share,)
        for key in {*own, *wanted}:
            booked = tx.days[key].handed if key in tx.days else ()
            if wanted[key] != booked:
                day = tx.edit(key)
                day.handed = wanted[key]
                day.written_s = day.written_s or tx.now_s
    return {vehicle for vehicle, _ in to_book}


def _shares(tx: DayTransaction, keys: list[DayKey], sides: list[Side]) -> Iterator[tuple[date, Shift]]:
    """What the sides add to each of a vehicle's days.

    What is spread over a day's own pieces changes the silences among them. So a first pass finds only that.
    """
    if not sides:
        return
    spread_m = Counter[date]()
    for when, share in handover.handed(_pieces(tx, keys, Counter()), sides, tx.store.calendar):
        spread_m[when] += share.own_m
    yield from handover.handed(_pieces(tx, keys, spread_m), sides, tx.store.calendar)


def _pieces(tx: DayTransaction, keys: list[DayKey], spread_m: Counter[date]) -> Pieces:
    """The pieces of these days as the transaction has them, each day with so many more metres spread over its own."""
    days = LoadedDays(tx, keys, spread_m)
    return PieceSequence(days.page_at, days.inside).pieces
