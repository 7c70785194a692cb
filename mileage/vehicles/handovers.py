"""Keeping each vehicle's side of a handover in step with the device's points around it.

A *handover* is an instant at which a device's key is bound to another vehicle. The stretch that the device drove across
that instant is split there, and each vehicle gets its *side*. It takes two steps: measure the sides and store them in
`handover_sides`, and then book them to each vehicle's days.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain

from mileage.billing.months import Dates
from mileage.core.calendar import Calendar
from mileage.core.identity import bare_phone, folded, is_plate_key
from mileage.core.point import MAX_CLOCK_LEAD_MS
from mileage.corrections.booking import Changed
from mileage.days import day_sources
from mileage.days.day import DayKey
from mileage.days.locked_source import LockedSource, edited_by_vehicle, spanning
from mileage.days.transaction import DayTransaction
from mileage.distance import handover
from mileage.distance.handover import Side, Tracks
from mileage.distance.piece_sequence import Pieces, PieceSequence
from mileage.distance.shifts import Shift
from mileage.timeline.loaded_days import LoadedDays
from mileage.vehicles import bindings, devices, handover_sides
from mileage.vehicles.bindings import History
from mileage.vehicles.devices import Device, Window
from mileage.vehicles.handover_sides import Sides

_VehicleAndSource = tuple[str, str]


def follow(tx: DayTransaction, changed: Iterable[DayKey]) -> Changed:
    """Measure again the handovers that these days take part in. Returns what must be booked again."""
    by_vehicle = defaultdict[str, list[DayKey]](list)
    for key in changed:
        by_vehicle[key.vehicle].append(key)
    always_ms = tx.store.calendar.midnight_ms(bindings.ALWAYS)
    if not (by_vehicle and bindings.any_after(tx.connection, always_ms)):
        return []

    aliases = {*by_vehicle, *(binding.key for binding in bindings.to_vehicles(tx.connection, by_vehicle))}
    histories = {folded(key): history for key, history in bindings.histories(tx.connection, aliases).items()}
    by_folded_key = defaultdict[str, list[DayKey]](list)
    for vehicle, keys in by_vehicle.items():
        by_folded_key[folded(vehicle)] += keys

    near_handovers = set[DayKey]()
    moved_sides = set[DayKey]()
    for alias, history in sorted(histories.items()):
        instants = _handover_instants(tx, history)
        names = {alias, *(folded(binding.vin) for binding in history)}
        its_days = [key for name in names for key in by_folded_key[name]]
        may_matter = [key for key in its_days if any(_may_matter(tx, key, at_ms) for at_ms in instants)]
        near_handovers.update(may_matter)
        with_its_points = [key for key in may_matter if _may_have_its_points(tx, key, history, instants)]
        if with_its_points:
            since = min(key.date for key in with_its_points)
            moved_sides |= _measure(tx, history[0].key, history, since, with_its_points)
    return _book(tx, near_handovers, moved_sides)


def redo(tx: DayTransaction, alias: str, from_ms: int) -> Changed:
    """As `follow`, after a key's bindings have changed from an instant on."""
    if is_plate_key(alias):
        return []
    history = bindings.of_key(tx.connection, alias)
    # The handover before that instant is cut no later than the next, so it may have changed too.
    earlier_ms = [at_ms for at_ms in _handover_instants(tx, history) if at_ms < from_ms]
    since = tx.store.calendar.date_of(max(earlier_ms, default=from_ms))
    moved_sides = _measure(tx, alias, history, since, changed=None)
    return _book(tx, set(tx.changed_from_ms), moved_sides)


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


def _may_have_its_points(tx: DayTransaction, key: DayKey, history: History, instants: list[int]) -> bool:
    """False for the day of a vehicle that the device left long ago, or came to long after."""
    day = tx.days.get(key)
    alias = history[0]
    if day is None or folded(alias.key) in map(folded, [key.vehicle, *day.members]):
        return True
    if alias.phone and folded(bare_phone(day.phone)) == alias.phone:
        return True
    return any(_borders_on(tx, key, at_ms) for at_ms in instants)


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


def _measure(
    tx: DayTransaction, alias: str, history: History, since: date, changed: list[DayKey] | None
) -> set[DayKey]:
    """Measure and store the sides of the handovers that these days take part in, or with None any day from `since` on.

    Returns the days on which a side that has changed begins or ends, or did.
    """
    vehicles = devices.vehicles_of(tx.connection, alias, history)
    own_key = vehicles[0]
    instants = _handover_instants(tx, history)
    if changed is None:
        sources = set(day_sources.sources_with_rows(tx.connection, vehicles))
    else:
        sources = {key.source for key in changed}

    new = defaultdict[_VehicleAndSource, list[Side]](list)
    measured = set[tuple[str, int]]()  # each source and instant
    for source in sorted(sources):
        device = Device(tx, vehicles, history, source)
        for window in device.windows(instants, since):
            if changed is not None and not any(key.source == source and window.has(key.date) for key in changed):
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
    moved = _ends_of_differing(old, new, tx.store.calendar)
    if moved:
        in_order = {whose: sorted(sides, key=_order) for whose, sides in new.items()}
        handover_sides.replace(tx.connection, alias, in_order)
    return moved


def _order(side: Side) -> tuple[int, bool]:
    return side.at_ms, side.arrives


def _ends_of_differing(old: Sides, new: Sides, calendar: Calendar) -> set[DayKey]:
    """The days on which those sides begin and end that only one of the two has."""
    found = set()
    for vehicle, source in {*old, *new}:
        before = {_order(side): side for side in old.get((vehicle, source), ())}
        after = {_order(side): side for side in new.get((vehicle, source), ())}
        for side in [*before.values(), *after.values()]:
            if before.get(_order(side)) != after.get(_order(side)):
                ends_ms = side.piece.start_ms, side.piece.end_ms
                found |= {DayKey(calendar.date_of(end_ms), source, vehicle) for end_ms in ends_ms}
    return found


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


def _book(tx: DayTransaction, changed: set[DayKey], moved_sides: set[DayKey]) -> Changed:
    """Give the days around these what the stored sides add to them. Returns the dates that lie near a side, or did.

    `moved_sides` are as `_measure` gives them.
    """
    changed = changed | moved_sides
    if not changed:
        return []
    tx.lock_too(key.vehicle for key in changed if key.vehicle.upper() not in tx.names)
    dates = defaultdict[_VehicleAndSource, list[date]](list)
    for key in changed:
        dates[key.vehicle, key.source].append(key.date)
    sides = handover_sides.of_vehicles(tx.connection, sorted({key.vehicle for key in changed}))
    edited = edited_by_vehicle(tx)

    with_moved_sides = {(key.vehicle, key.source) for key in moved_sides}
    to_book: Changed = []
    for (vehicle, source), its_dates in sorted(dates.items()):
        its_dates += [key.date for key in edited[vehicle] if key.source == source and key in tx.changed_from_ms]
        span = spanning(its_dates)
        locked = LockedSource(tx, vehicle, source, edited[vehicle])
        its_sides = sides[vehicle, source]
        if (vehicle, source) in with_moved_sides or _has_any_near(tx, locked, span, its_sides):
            _book_source(tx, locked, span, its_sides)
            to_book += [(vehicle, span.first), (vehicle, span.last)]
    return to_book


def _has_any_near(tx: DayTransaction, source: LockedSource, changed: Dates, sides: list[Side]) -> bool:
    """Whether a side lies between the measured days on both sides of the changed dates, or on one of the two."""
    if not sides:
        return False
    first, last = source.widened(changed)
    return any(first <= tx.store.calendar.date_of(side.probe_ms) <= last for side in sides)


def _book_source(tx: DayTransaction, source: LockedSource, changed: Dates, sides: list[Side]) -> None:
    """Assign what the sides add to the changed days, and to those as far as the next measured day on each side.

    Each of those two has a stretch to a further day, which is loaded but left as it is.
    """
    calendar = tx.store.calendar
    booked = source.widened(changed)
    loaded = source.widened(booked)
    keys = source.load(loaded)
    near = [side for side in sides if loaded.first <= calendar.date_of(side.probe_ms) <= loaded.last]
    wanted = defaultdict[DayKey, tuple[Shift, ...]](tuple)
    for when, share in _shares(tx, keys, near, booked):
        wanted[source.key(when)] += (share,)
    for key in {*keys, *wanted}:
        stored = tx.days[key].handed if key in tx.days else ()
        if booked.first <= key.date <= booked.last and wanted[key] != stored:
            day = tx.edit(key)
            day.handed = wanted[key]
            day.written_s = day.written_s or tx.now_s


def _shares(tx: DayTransaction, keys: list[DayKey], sides: list[Side], booked: Dates) -> Iterator[tuple[date, Shift]]:
    """What the sides add to each of a vehicle's days. That is complete only for the `booked` dates.

    What is spread over a day's own pieces changes the silences among them. So a first pass finds only that.
    """
    if not sides:
        return
    spread_m = Counter[date]()
    for when, share in handover.handed(_pieces(tx, keys, Counter()), sides, tx.store.calendar):
        spread_m[when] += share.own_m
    for key in keys:
        if not booked.first <= key.date <= booked.last:
            spread_m[key.date] = sum(share.own_m for share in tx.days[key].handed)
    yield from handover.handed(_pieces(tx, keys, spread_m), sides, tx.store.calendar)


def _pieces(tx: DayTransaction, keys: list[DayKey], spread_m: Counter[date]) -> Pieces:
    """The pieces of these days as the transaction has them, each day with so many more metres spread over its own."""
    days = LoadedDays(tx, keys, spread_m)
    return PieceSequence(days.page_at, days.inside).pieces
