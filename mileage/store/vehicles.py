"""One row per vehicle key: the lock for all of its days, and the spelling that it was first seen in."""

from collections.abc import Iterable

import sqlalchemy as sa

from mileage.identity import folded
from mileage.store import schema
from mileage.store.database import BY_KEY, insert_missing, select_in
from mileage.store.dialects import dialect_of

_READ = f"SELECT folded_key, vehicle_key FROM mileage_vehicle {BY_KEY} WHERE folded_key IN ({{keys}})"


def lock(connection: sa.Connection, vehicles: Iterable[str]) -> dict[str, str]:
    """Lock the vehicles until the transaction ends, and map each folded key to its stored spelling."""
    wanted: dict[str, str] = {}
    for vehicle in vehicles:
        wanted.setdefault(folded(vehicle), vehicle)
    sql = _READ + dialect_of(connection).for_update
    names = dict(select_in(connection, sql, keys=sorted(wanted)))
    if missing := sorted(wanted.keys() - names.keys()):  # FOR UPDATE on a missing row locks nothing
        insert_missing(connection, schema.vehicles, [(key, wanted[key]) for key in missing])
        names.update(select_in(connection, sql, keys=missing))
    return names


def existing(connection: sa.Connection, keys: list[str]) -> list[str]:
    return [name for _, name in select_in(connection, _READ, keys=list(map(folded, keys)))]


def spelling(connection: sa.Connection, vehicle: str) -> str | None:
    return next((name for _, name in select_in(connection, _READ, keys=[folded(vehicle.strip())])), None)
