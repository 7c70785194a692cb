"""One row per vehicle key: the lock for all of its days, and the spelling that it was first seen in.

A row is found by the key in upper case. A phone that was first seen with leading zeros has a second row without
them, through which every other padding finds it. Two paddings that each have a row of their own stay two vehicles.
"""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from mileage.core.identity import PHONE_KEY_PREFIX, folded
from mileage.db.database import BY_KEY, insert_missing, pairs_in, select_in
from mileage.db.dialects import dialect_of
from mileage.vehicles import vehicle_schema

_READ = f"SELECT lookup_key, vehicle_key FROM mileage_vehicle {BY_KEY} WHERE lookup_key IN ({{keys}})"


def lock(connection: sa.Connection, vehicles: Iterable[str]) -> dict[str, str]:
    """Lock the vehicles until the transaction ends, and map each key in upper case to its stored spelling."""
    wanted: dict[str, str] = {}
    for vehicle in vehicles:
        wanted.setdefault(vehicle.upper(), vehicle)
    locked = _lock_rows(connection, dict.fromkeys(wanted))

    # A key without a row of its own is looked for without padding. If that row is missing too, the first to ask for it
    # gives the spelling, which then gets a row of its own.
    new = [vehicle for key, vehicle in wanted.items() if key not in locked]
    locked |= _lock_rows(connection, {folded(vehicle): vehicle for vehicle in reversed(new)})
    locked |= _lock_rows(connection, {name.upper(): name for name in locked.values() if name.upper() not in locked})
    return locked | {vehicle.upper(): locked[folded(vehicle)] for vehicle in new}


def existing(connection: sa.Connection, keys: list[str]) -> list[str]:
    """The stored spellings of those of the keys that have a row, each once."""
    return list({name: None for _, name in select_in(connection, _READ, keys=[key.upper() for key in keys])})


def spelling(connection: sa.Connection, vehicle: str) -> str | None:
    """The stored spelling of a key in any letter case, and of a phone's in any padding. None if it is unknown."""
    key = vehicle.strip().upper()
    bare = folded(key.replace(PHONE_KEY_PREFIX.upper(), PHONE_KEY_PREFIX, 1))
    names: dict[str, str] = dict(select_in(connection, _READ, keys=[key, bare]))
    return names.get(key) or names.get(bare)


def _lock_rows(connection: sa.Connection, rows: Mapping[str, str | None]) -> dict[str, str]:
    """Lock these rows, and return their spellings. A row that is missing is made, if it is given a spelling."""
    sql = _READ + dialect_of(connection).for_update
    names = dict(pairs_in(connection, sql, keys=sorted(rows)))
    missing = sorted(key for key in rows.keys() - names.keys() if rows[key])
    if missing:  # FOR UPDATE on them locks nothing
        insert_missing(connection, vehicle_schema.vehicles, [(key, rows[key]) for key in missing])
        names.update(pairs_in(connection, sql, keys=missing))
    return names
