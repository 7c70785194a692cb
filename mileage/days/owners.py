"""Tying the day of a bound key, such as a phone, to the days of its owners: the vehicles that its points count toward.

The key's day keeps the track, and names its owners in `counted_in` and `also_in`. An owner's day has the figure, and
names the key among its `members`. If the key changed hands during the day, each owner's `spans` say when it had it.
"""

from collections.abc import Collection, Iterable

from mileage.days.day import Day, DayKey, Spans, TrackState
from mileage.days.transaction import DayTransaction
from mileage.vehicles import bindings

Owners = dict[str, Spans]
"""Each vehicle that a day counts toward, with its periods. A sole owner has none, since it has the whole day."""


def of_bound(tx: DayTransaction, keys: Collection[DayKey]) -> dict[DayKey, Owners]:
    """Return the owners, by the bindings, of those of the days that count toward another vehicle, wholly or in part."""
    if not keys:
        return {}
    from_ms = tx.store.calendar.midnight_ms(min(keys).date)
    histories = bindings.histories_since(tx.connection, (key.vehicle for key in keys), from_ms)
    if not histories:
        return {}
    tx.bindings |= histories

    found = {}
    for key in keys:
        if key.vehicle in histories:
            owners = bindings.owners(histories[key.vehicle], key, tx.store.calendar)
            if owners.keys() != {key.vehicle}:
                found[key] = owners
    return found


def load(tx: DayTransaction, owners: dict[DayKey, Owners], others: Iterable[DayKey] = ()) -> list[DayKey]:
    """Lock the owners and load their days, along with `others`, which must be locked. Returns the owners' days."""
    owner_keys = []
    for key, vehicles in owners.items():
        owner_keys += [key.of(vehicle) for vehicle in vehicles]
    tx.lock_too(key.vehicle for key in owner_keys)
    tx.load([*others, *owner_keys])
    return owner_keys


def is_sealed(tx: DayTransaction, key: DayKey, bound: dict[DayKey, Owners]) -> bool:
    """Whether the day is sealed, or any day that it counts toward. Those that exist must be loaded."""
    day = tx.days.get(key)
    if day and day.is_sealed:
        return True
    for vehicle in bound.get(key, ()):
        owner = tx.days.get(key.of(vehicle))
        if owner and owner.is_sealed:
            return True
    return False


def stored(tx: DayTransaction, key: DayKey) -> Owners:
    """Return the owners that the day is tied to now, whatever the bindings say. Their days must be loaded."""
    owners: Owners = {}
    for owner_key in tx.days[key].billed_in(key):
        spans_by_track = tx.days[owner_key].spans or {}
        owners[owner_key.vehicle] = spans_by_track.get(key.vehicle, ())
    return owners


def tie(tx: DayTransaction, key: DayKey, owners: Owners) -> None:
    """Make the day count toward these owners, whose days are created if need be. No points are folded."""
    day = tx.rewrite(key)
    others = sorted(owners.keys() - {key.vehicle})
    if key.vehicle in owners:
        day.counted_in = None
        day.also_in = tuple(others)
    else:
        day.counted_in = others[0]
        day.also_in = tuple(others[1:])

    for vehicle, spans in owners.items():
        owner = tx.edit(key.of(vehicle))
        _set_spans(owner, key.vehicle, spans)
        if owner.track_state is TrackState.SEALED and not owner.is_sealed:
            owner.track_state = TrackState.COMPACT
        if vehicle != key.vehicle:
            owner.members = tuple(sorted({*owner.members, key.vehicle}))
            owner.written_s = max(owner.written_s, day.written_s)


def untie(tx: DayTransaction, key: DayKey) -> None:
    """Take the key out of its owners' days, which must be loaded. Its own day names them until the next `tie`."""
    for owner_key in tx.days[key].billed_in(key):
        owner = tx.edit(owner_key)
        owner.members = tuple(member for member in owner.members if member != key.vehicle)
        _set_spans(owner, key.vehicle, ())


def _set_spans(day: Day, track: str, spans: Spans) -> None:
    """Note when a track counts toward the day. With no spans, the track is taken off the list."""
    spans_by_track = dict(day.spans or {})
    if spans:
        spans_by_track[track] = spans
    else:
        spans_by_track.pop(track, None)
    day.spans = spans_by_track or None
