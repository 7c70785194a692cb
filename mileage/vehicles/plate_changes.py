"""Entering the plates that imports and events name, and following up any change of a plate."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date

from mileage.core.history import Dated, History
from mileage.core.identity import letters
from mileage.days import day_sources, day_table
from mileage.days.day import DayKey
from mileage.days.imports import import_table
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db import labels
from mileage.db.database import batched
from mileage.db.labels import Label, LabelKind
from mileage.db.retry import retrying
from mileage.vehicles import bindings, plate_keys, plates

VEHICLES_PER_TRANSACTION = 200

Seen = Mapping[str, list[tuple[int, str]]]
"""For each key, the instants at which it was seen with a plate, each with that plate."""


def show_anew(tx: DayTransaction, vehicles: Iterable[str], aliases: Iterable[str] = ()) -> None:
    """Bring the fleet page and the plates' keys in line, after these vehicles' plates or aliases have changed."""
    vehicles = list(vehicles)
    _requeue(tx, vehicles)
    plate_keys.follow_register(tx, [*vehicles, *aliases])


def enter(store: Store, entry: int, seen: Seen) -> int:
    """Enter an import's plates, as part of its line `entry` of the log. Returns how many the register did not have."""
    new_count = 0
    for keys in batched(sorted(seen), VEHICLES_PER_TRANSACTION):
        new_count += retrying(_enter, store, entry, {key: seen[key] for key in keys})
    return new_count


def negate(store: Store, numbers: Iterable[int]) -> None:
    """Take out the plates that these imports brought, or with a negative id put them back."""
    with day_transaction(store, []) as tx:
        for number in numbers:
            entry = import_table.locked(tx.connection, abs(number)).entry
            vehicles = labels.negate(tx.connection, entry if number > 0 else -entry)
            show_anew(tx, vehicles)


def enter_from_events(tx: DayTransaction, seen: Seen) -> None:
    """Enter the plates that events name. These are only shown: `plate_keys` reads the events themselves."""
    new = _write_new(tx, seen, labels.SEEN)
    _requeue(tx, list({label.vehicle_key for label in new}))


def _enter(store: Store, entry: int, seen: Seen) -> int:
    with day_transaction(store, list(seen)) as tx:
        tx.entry = entry
        new = _write_new(tx, seen, "")
        show_anew(tx, {label.vehicle_key for label in new})
    return len(new)


def _requeue(tx: DayTransaction, vehicles: list[str]) -> None:
    """Queue each source's newest day again, since the fleet page shows the plate and follows the change queue."""
    tx.lock_too(vehicles)
    for vehicle in vehicles:
        newest = list[DayKey]()
        for source in day_sources.sources_with_rows(tx.connection, [vehicle]):
            newest += day_table.nearest(tx.connection, vehicle, source, date.max, step=-1, most=1)
        tx.load(newest)
        for key in newest:
            tx.rewrite(key)
            tx.requeued.add(key)


def _write_new(tx: DayTransaction, seen: Seen, note: str) -> list[Label]:
    """Store a label wherever a vehicle was seen with another plate than it had then. Returns those labels."""
    by_vehicle = _by_vehicle(tx, seen)
    known = plates.read(tx.connection, list(by_vehicle))
    new = []
    for vehicle, sightings in by_vehicle.items():
        for time_ms, plate in sorted(sightings):
            had = known.at(vehicle, time_ms)
            if plate == had or letters(plate) == letters(had):
                continue
            new.append(Label(LabelKind.PLATE, vehicle, plate, time_ms, note=note))
            so_far = known.history.get(vehicle, ())
            known.history[vehicle] = History([*so_far, Dated(time_ms, plate)])
    labels.write(tx.connection, tx.entry, new)
    return new


def _by_vehicle(tx: DayTransaction, seen: Seen) -> Seen:
    """The same sightings, each under the vehicle that its key was then bound to."""
    spellings = {key: tx.names[key.upper()] for key in seen}
    histories = bindings.histories(tx.connection, spellings.values())
    by_vehicle = defaultdict[str, list[tuple[int, str]]](list)
    for key, spelling in spellings.items():
        history = histories.get(spelling, ())
        for time_ms, plate in seen[key]:
            by_vehicle[bindings.owner_at(history, spelling, time_ms)].append((time_ms, plate))
    return by_vehicle
