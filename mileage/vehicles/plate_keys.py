"""Binding the key of events that know only a plate to the vehicles that had that plate.

Those bindings follow from the register, and where it is silent from the events that name both plate and VIN. So they
do not depend on what came first.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from itertools import groupby, pairwise

import sqlalchemy as sa

from mileage.core.identity import is_plate_key, letters
from mileage.days import day_table
from mileage.days.transaction import DayTransaction
from mileage.db import labels
from mileage.db.database import insert_missing, select_in
from mileage.db.labels import LabelKind
from mileage.distance.pieces import END_MS
from mileage.events import event_schema, event_table
from mileage.vehicles import bindings, plates, rebinding
from mileage.vehicles.bindings import Binding

Sighting = tuple[str, str, int]
"""A plate's key, the key of the vehicle that an event names with it, and the event's time."""
_Step = tuple[int, str]

_EVENT, _SEEN = event_schema.events.c, event_schema.plates_seen.c
_PAIRS = "SELECT plate_key, vehicle_key FROM mileage_plate_seen WHERE plate_key IN ({keys})"


def follow_events(tx: DayTransaction, sightings: Collection[Sighting]) -> None:
    """After they were stored. One that agrees with its plate's bindings cannot change them."""
    pairs = {each[:2] for each in sightings}
    known = set(map(tuple, select_in(tx.connection, _PAIRS, keys=list({key for key, _ in pairs}))))
    insert_missing(tx.connection, event_schema.plates_seen, new := sorted(pairs - known))
    alone = {key for key, vehicle in known if key == vehicle}
    bound, due = bindings.histories(tx.connection, alone), {key for key, vehicle in new if key == vehicle}
    for key, vehicle, time_ms in sightings:
        if key in alone and vehicle not in (key, bindings.owner_at(bound.get(key, ()), key, time_ms)):
            due.add(key)
    follow(tx, due)


def follow_register(tx: DayTransaction, vehicles: list[str]) -> None:
    """After these vehicles' plates or aliases have changed."""
    if vehicles and event_table.tenant(tx.connection):
        event_table.lock(tx.connection)
        numbers = {letters(label.value) for label in labels.read(tx.connection, LabelKind.PLATE, vehicles)}
        numbers |= {letters(each.plate) for each in bindings.to_vehicles(tx.connection, vehicles)}
        bound = {each.key for each in bindings.to_vehicles(tx.connection, vehicles)}
        follow(tx, (key for key in every_key(tx.connection) if key in bound or key.rpartition(":")[2] in numbers))


def every_key(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(_SEEN.plate_key).where(_SEEN.plate_key == _SEEN.vehicle_key)))


def follow(tx: DayTransaction, keys: Iterable[str]) -> list[str]:
    """Returns those whose bindings changed. The caller holds the events' lock."""
    seen, changed = defaultdict[str, list[str]](list), list[str]()
    for key, vehicle in select_in(tx.connection, _PAIRS, keys=list(keys)):
        seen[key].append(vehicle)
    if not (keys := sorted(key for key in seen if key in seen[key])):
        return []
    tx.lock_too(keys)
    held, bound = plates.Holders(tx.connection), bindings.histories(tx.connection, keys)
    with_days = day_table.sources_by_vehicle(tx.connection, keys)
    for key in keys:
        old = list(bound.get(key, ()))
        steps = _through_aliases(tx, key, _owners(tx, key, held, sorted({*seen[key]} - {key})))
        if (new := _as_bindings(tx, key, steps, old)) == old:
            continue
        changed.append(key)
        if with_days.get(key) or old:
            tx.flush()
            tx.lock_too(each.vin for each in [*old, *new])
            rebinding.change(tx, [key], old, new)
            tx.flush()
        else:
            for binding in new:
                bindings.write(tx.connection, binding, tx.store.calendar)
    return changed


def _owners(tx: DayTransaction, key: str, held: plates.Holders, vins: list[str]) -> Iterator[_Step]:
    """Each vehicle, or the key itself, with the instant from which it has the plate."""
    always_ms = tx.store.calendar.midnight_ms(bindings.ALWAYS)
    edges = sorted({always_ms, END_MS, *(ms for each in held.periods(key) for ms in each[:2] if ms > always_ms)})
    for from_ms, until_ms in pairwise(edges):
        if holder := held.at(key, from_ms):
            yield from_ms, holder
            continue
        query = sa.select(_EVENT.time_ms, _EVENT.vehicle_key).filter_by(plate_key=key)
        query = query.where(_EVENT.vehicle_key.in_(vins), _EVENT.time_ms >= from_ms, _EVENT.time_ms < until_ms)
        query = query.with_hint(event_schema.events, "FORCE INDEX (mileage_event_vehicle)", "mysql")
        rows = tx.connection.execute(query if len(vins) > 1 else query.limit(1)) if vins else ()
        sightings = sorted((time_ms, vin) for time_ms, vin in rows)
        yield from_ms, sightings[0][1] if sightings else key
        yield from (next(run) for _, run in groupby(sightings, lambda each: each[1]))


def _through_aliases(tx: DayTransaction, key: str, steps: Iterable[_Step]) -> Iterator[_Step]:
    """Points count toward a vehicle in one step, and a VIN may itself be an alias."""
    steps = sorted(dict(steps).items())
    histories = bindings.histories(tx.connection, {vin for _, vin in steps if not is_plate_key(vin)})
    for (from_ms, vin), (until_ms, _) in pairwise([*steps, (END_MS, key)]):
        history = histories.get(vin, ())
        yield from_ms, bindings.owner_at(history, vin, from_ms)
        yield from ((each.from_ms, each.vin) for each in history if from_ms < each.from_ms < until_ms)


def _as_bindings(tx: DayTransaction, key: str, steps: Iterable[_Step], old: list[Binding]) -> list[Binding]:
    """One to the key itself ends the one before. Up to the last sealed day, nothing can move."""
    wanted = [Binding(key, *step) for step in steps]
    if (
        tx.store.settings.mileage_track_retention
        and old != wanted
        and day_table.sources_with_rows(tx.connection, [key])
    ):
        sealed = day_table.sealed(tx.connection, [key, *{each.vin for each in [*old, *wanted]}], date.min, date.max)
        if sealed:
            since_ms = tx.store.calendar.end_ms(max(map(max, sealed.values())))
            first = Binding(key, since_ms, bindings.owner_at(wanted, key, since_ms))
            later = (each for each in wanted if each.from_ms > since_ms)
            wanted = [*(each for each in old if each.from_ms < since_ms), first, *later]
    return [each for before, each in pairwise([Binding(key, 0, key), *wanted]) if each.vin != before.vin]
