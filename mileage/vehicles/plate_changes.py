"""Plates that change, and those that an import's rows name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date

from mileage.core.identity import letters
from mileage.days import day_table
from mileage.days.imports import import_table
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db import labels
from mileage.db.database import batched
from mileage.db.labels import Label, LabelKind
from mileage.db.retry import retrying
from mileage.vehicles import bindings, plate_keys, plates

VEHICLES_PER_TRANSACTION = 200


def show_anew(tx: DayTransaction, vehicles: Iterable[str], aliases: Iterable[str] = ()) -> None:
    """After their plates or aliases have changed."""
    _requeue(tx, vehicles := list(vehicles))
    plate_keys.follow_register(tx, [*vehicles, *aliases])


def _requeue(tx: DayTransaction, vehicles: Iterable[str]) -> None:
    """The fleet page shows a vehicle's plate, and follows the change queue."""
    tx.lock_too(vehicles := list(vehicles))
    for vehicle in vehicles:
        newest = {key.source: key for key in day_table.keys_of(tx.connection, vehicle, date.min, date.max)}.values()
        tx.load(newest)
        for key in newest:
            tx.rewrite(key)
            tx.requeued.add(key)


def enter(store: Store, entry: int, seen: Mapping[str, list[tuple[int, str]]]) -> int:
    """Each key's plates, with when they were seen. Returns how many the register did not have."""
    groups = batched(sorted(seen), VEHICLES_PER_TRANSACTION)
    return sum(retrying(_enter, store, entry, {key: seen[key] for key in some}) for some in groups)


def negate(store: Store, numbers: Iterable[int]) -> None:
    """Take out the plates that these imports brought, or with a negative id put them back."""
    with day_transaction(store, []) as tx:
        for number in numbers:
            entry = import_table.locked(tx.connection, abs(number)).entry
            show_anew(tx, labels.negate(tx.connection, entry if number > 0 else -entry))


def enter_from_events(tx: DayTransaction, seen: Mapping[str, list[tuple[int, str]]]) -> None:
    """These are only shown: `plate_keys` reads the events themselves."""
    _requeue(tx, {label.vehicle_key for label in _write_new(tx, seen, labels.SEEN)})


def _enter(store: Store, entry: int, seen: Mapping[str, list[tuple[int, str]]]) -> int:
    with day_transaction(store, list(seen)) as tx:
        tx.entry = entry
        new = _write_new(tx, seen, "")
        show_anew(tx, {label.vehicle_key for label in new})
    return len(new)


def _write_new(tx: DayTransaction, seen: Mapping[str, list[tuple[int, str]]], note: str) -> list[Label]:
    names, sightings = {key: tx.names[key.upper()] for key in seen}, defaultdict[str, list[tuple[int, str]]](list)
    histories = bindings.histories(tx.connection, names.values())
    for key, name in names.items():
        for time_ms, plate in seen[key]:
            sightings[bindings.owner_at(histories.get(name, ()), name, time_ms)].append((time_ms, plate))
    known, new = plates.read(tx.connection, list(sightings)), list[Label]()
    for vehicle, some in sightings.items():
        for time_ms, plate in sorted(some):
            if plate != (shown := known.at(vehicle, time_ms)) and letters(plate) != letters(shown):
                new.append(Label(LabelKind.PLATE, vehicle, plate, time_ms, note=note))
                known.history[vehicle] = sorted([*known.history.get(vehicle, ()), (time_ms, plate)])
    labels.write(tx.connection, tx.entry, new)
    return new
