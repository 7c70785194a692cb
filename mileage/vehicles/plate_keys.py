"""Binding a plate's key to the vehicles that had that plate.

An event that knows only a plate is stored under a key made from the plate. That key's bindings follow from the
register. Where that is silent, they follow from the events that name both plate and VIN, or else from pairs of events
that match. So they do not depend on what came first.

A database may also have days under other spellings of a plate's nation. Such a key is bound like the plate's own, and
to the plate's own while no vehicle is known.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import change_queue
from mileage.changes.change_queue import About, Note
from mileage.core.history import Dated, History
from mileage.core.identity import PLATE_KEY_PREFIX, is_plate_key, letters, plate_key
from mileage.core.nations import code_of_stored
from mileage.days import day_sources, day_table
from mileage.days.transaction import DayTransaction
from mileage.db import labels
from mileage.db.database import insert_missing, select_in
from mileage.db.labels import LabelKind
from mileage.distance.pieces import END_MS
from mileage.events import event_schema, event_table, matches
from mileage.events.matches import Match, Measured
from mileage.vehicles import bindings, plates, rebinding
from mileage.vehicles.bindings import Binding

Sighting = tuple[str, str, int]
"""A plate's key, the key of the vehicle that an event names with it, and the event's time.

An event that names only the plate has the plate's key in both places. Only a plate with such an event needs bindings.
"""
_Owner = Dated[str]
"""A vehicle, or the plate's key itself, with the instant from which it has the plate."""

_EVENT = event_schema.events.c
_SEEN = event_schema.plates_seen.c
_PAIRS = "SELECT plate_key, vehicle_key FROM mileage_plate_seen WHERE plate_key IN ({keys})"


class _Plate(NamedTuple):
    key: str
    stored_keys: list[str]
    """Those of the events that name it alone."""
    vins: list[str]
    """The vehicles that events name together with it."""


def follow_events(tx: DayTransaction, sightings: Collection[Sighting]) -> None:
    """Bring the bindings in line with events that have just been stored.

    An event that agrees with its plate's bindings cannot change them, so most events cost nothing more here.
    """
    pairs = {(key, vehicle) for key, vehicle, _ in sightings}
    keys = list({key for key, _ in pairs})
    known_pairs = {(key, vehicle) for key, vehicle in select_in(tx.connection, _PAIRS, keys=keys)}
    new_pairs = sorted(pairs - known_pairs)
    insert_missing(tx.connection, event_schema.plates_seen, new_pairs)

    alone_before = {key: vehicle for key, vehicle in known_pairs if is_plate_key(vehicle)}
    bound = bindings.histories(tx.connection, alone_before.values())
    due = {key for key, vehicle in new_pairs if key == vehicle}
    for key, vehicle, time_ms in sightings:
        if key not in alone_before or vehicle == key:
            continue
        stored_key = alone_before[key]
        is_first_with_both = (key, vehicle) not in known_pairs  # it takes the place of any matches
        if is_first_with_both or vehicle != bindings.owner_at(bound.get(stored_key, ()), stored_key, time_ms):
            due.add(key)
    follow(tx, due)


def follow_matches(tx: DayTransaction, new: Collection[Match]) -> None:
    """Bring the bindings in line with matches that have just been stored, unless they only bear those out."""
    bound = bindings.histories(tx.connection, {match.plate_key for match in new})
    due = set[str]()
    for key, vin, time_ms, _lifecycle, measured in new:
        if measured is Measured.TWO_VEHICLES or vin != bindings.owner_at(bound.get(key, ()), key, time_ms):
            due.add(key)
    follow(tx, due)


def follow_register(tx: DayTransaction, vehicles: list[str]) -> None:
    """Bring the bindings in line after these vehicles' plates or aliases have changed."""
    if not (vehicles and event_table.tenant(tx.connection)):
        return
    event_table.lock(tx.connection)
    entered = labels.read(tx.connection, LabelKind.PLATE, vehicles)
    their_bindings = bindings.to_vehicles(tx.connection, vehicles)
    numbers = {letters(label.value) for label in entered} | {letters(each.plate) for each in their_bindings}
    bound = {_plate_of(binding.key) for binding in their_bindings if is_plate_key(binding.key)}
    follow(tx, [key for key in every_key(tx.connection) if key in bound or plates.number_of(key) in numbers])


def every_key(connection: sa.Connection) -> list[str]:
    """The keys of the plates that some event has named alone."""
    is_alone = _SEEN.vehicle_key.startswith(PLATE_KEY_PREFIX)
    return list(connection.scalars(sa.select(_SEEN.plate_key).where(is_alone).distinct().order_by(_SEEN.plate_key)))


def follow(tx: DayTransaction, keys: Iterable[str]) -> list[str]:
    """Work out these keys' bindings afresh. Returns the keys whose bindings changed.

    The caller holds the events' lock.
    """
    plate_keys = sorted({_plate_of(key) for key in keys if key})
    seen_with = defaultdict[str, list[str]](list)
    seen_alone = defaultdict[str, list[str]](list)
    for plate, vehicle in sorted(select_in(tx.connection, _PAIRS, keys=plate_keys)):
        if is_plate_key(vehicle):
            seen_alone[plate].append(vehicle)
        else:
            seen_with[plate].append(vehicle)
    stored_keys = [key for own in seen_alone.values() for key in own]
    if not stored_keys:
        return []

    tx.lock_too(stored_keys)
    holders = plates.Holders(tx.connection)
    bound = bindings.histories(tx.connection, stored_keys)
    sources = day_table.sources_by_vehicle(tx.connection, stored_keys)
    changed = []
    for plate, own_keys in seen_alone.items():
        owners = History(_owners(tx, _Plate(plate, own_keys, seen_with[plate]), holders))
        for key in own_keys:
            old = list(bound.get(key, ()))
            new = _as_bindings(tx, key, _through_aliases(tx, owners), old)
            if new != old:
                _replace_bindings(tx, key, old, new, has_days=bool(sources.get(key)))
                changed.append(key)
    return changed


def _plate_of(key: str) -> str:
    """The plate's own key, for one that may spell the nation otherwise."""
    _prefix, nation, number = key.split(":")
    return plate_key(code_of_stored(nation), number)


def _replace_bindings(tx: DayTransaction, key: str, old: list[Binding], new: list[Binding], has_days: bool) -> None:
    concerned = {key, *(binding.vin for binding in [*old, *new])}
    change_queue.put_notes(tx.connection, [Note(About.CARDS, vehicle, 0) for vehicle in sorted(concerned)])
    if has_days or old:
        tx.flush()
        tx.lock_too(binding.vin for binding in [*old, *new])
        rebinding.change(tx, [key], old, new)
        tx.flush()
    else:  # there is nothing to move
        for binding in new:
            bindings.write(tx.connection, binding, tx.store.calendar)


def _owners(tx: DayTransaction, plate: _Plate, holders: plates.Holders) -> Iterator[_Owner]:
    """Who has the plate over time: whom the register names, or else the vehicle that was last seen with it."""
    key = plate.key
    always_ms = tx.store.calendar.midnight_ms(bindings.ALWAYS)
    edges_ms = {always_ms, END_MS}
    for holding in holders.periods(key):
        edges_ms.update(time_ms for time_ms in (holding.from_ms, holding.until_ms) if time_ms > always_ms)

    for from_ms, until_ms in pairwise(sorted(edges_ms)):
        if holder := holders.at(key, from_ms):
            yield Dated(from_ms, holder)
            continue
        sightings = _sightings(tx.connection, key, plate.vins, from_ms, until_ms)
        if not sightings:
            ties = matches.that_tie(tx.connection, plate.stored_keys, from_ms, until_ms)
            sightings = sorted(Dated(match.time_ms, match.vin) for match in ties)
        # The first vehicle that was seen with the plate is taken to have had it before, too.
        yield Dated(from_ms, sightings[0].value if sightings else key)
        previous = None
        for sighting in sightings:
            if sighting.value != previous:
                yield sighting
            previous = sighting.value


def _sightings(connection: sa.Connection, key: str, vins: list[str], from_ms: int, until_ms: int) -> list[_Owner]:
    """When events of the period named the plate with one of these vehicles, in order. Of a single one, any will do."""
    if not vins:
        return []
    query = (
        sa.select(_EVENT.time_ms, _EVENT.vehicle_key)
        .filter_by(plate_key=key)
        .where(_EVENT.vehicle_key.in_(vins), _EVENT.time_ms >= from_ms, _EVENT.time_ms < until_ms)
        .with_hint(event_schema.events, "FORCE INDEX (mileage_event_vehicle)", "mysql")
    )
    if len(vins) == 1:
        query = query.limit(1)
    return sorted(Dated(time_ms, vin) for time_ms, vin in connection.execute(query))


def _through_aliases(tx: DayTransaction, owners: History[_Owner]) -> Iterator[_Owner]:
    """Where a VIN is itself an alias, put its vehicle in its place, since points count toward a vehicle in one step."""
    vins = {owner.value for owner in owners if not is_plate_key(owner.value)}
    histories = bindings.histories(tx.connection, vins)
    for from_ms, until_ms, owner in owners.periods(END_MS):
        history = histories.get(owner.value) or bindings.History()
        yield Dated(from_ms, bindings.owner_at(history, owner.value, from_ms))
        for binding in history.changes_within(from_ms, until_ms):
            yield Dated(binding.from_ms, binding.vin)


def _as_bindings(tx: DayTransaction, key: str, owners: Iterable[_Owner], old: list[Binding]) -> list[Binding]:
    """A binding for each change of owner. One to the key itself only ends the one before."""
    wanted = [Binding(key, from_ms, vehicle) for from_ms, vehicle in owners]
    if tx.store.settings.mileage_track_retention and wanted != old:
        wanted = _unchanged_while_sealed(tx, key, old, wanted)
    changes = []
    owner = key
    for binding in wanted:
        if binding.vin != owner:
            changes.append(binding)
        owner = binding.vin
    return changes


def _unchanged_while_sealed(tx: DayTransaction, key: str, old: list[Binding], wanted: list[Binding]) -> list[Binding]:
    """The old bindings up to the last sealed day, since nothing can move there, and the wanted ones after it."""
    if not day_sources.sources_with_rows(tx.connection, [key]):
        return wanted
    vehicles = {binding.vin for binding in [*old, *wanted]}
    sealed = day_table.sealed(tx.connection, [key, *vehicles], date.min, date.max)
    if not sealed:
        return wanted
    last_sealed = max(max(dates) for dates in sealed.values())
    since_ms = tx.store.calendar.end_ms(last_sealed)
    earlier = [binding for binding in old if binding.from_ms < since_ms]
    first = Binding(key, since_ms, bindings.owner_at(wanted, key, since_ms))
    later = [binding for binding in wanted if binding.from_ms > since_ms]
    return [*earlier, first, *later]
