"""One row per vehicle key: the lock for all of its days, and the spelling that it was first seen in.

A row is found by the key in upper case. A phone that was first seen with leading zeros has a second row without
them, through which every other padding finds it. Two paddings that each have a row of their own stay two vehicles.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import json

from mileage.core.identity import PHONE_KEY_PREFIX, folded
from mileage.db.database import BY_KEY, fields_in, insert_missing, merge, select_in
from mileage.db.dialects import dialect_of
from mileage.vehicles import vehicle_schema

_OF_KEYS = f"FROM mileage_vehicle {BY_KEY} WHERE lookup_key IN ({{keys}})"
_READ = f"SELECT lookup_key, vehicle_key {_OF_KEYS}"
_READ_WHOLE = f"SELECT lookup_key, vehicle_key, corrected {_OF_KEYS}"

Corrected = dict[tuple[str, str], int]
"""By vehicle and kind of correction: the instant up to which those corrections reach. Few writes need to know more.

A vehicle's row has its own as JSON, so that the lock brings it along however many corrections there are.
"""
_decode_corrected = json.Decoder(dict[str, int]).decode


class Locked(NamedTuple):
    names: dict[str, str]
    """The stored spelling of each key, by that key in upper case."""
    corrected: Corrected


def lock(connection: sa.Connection, vehicles: Iterable[str]) -> Locked:
    """Lock the vehicles until the transaction ends."""
    wanted: dict[str, str] = {}
    for vehicle in vehicles:
        wanted.setdefault(vehicle.upper(), vehicle)
    locked = Locked({}, {})
    names = locked.names
    _lock_rows(connection, dict.fromkeys(wanted), locked)

    # A key without a row of its own is looked for without padding. If that row is missing too, the first to ask for it
    # gives the spelling, which then gets a row of its own.
    new = [vehicle for key, vehicle in wanted.items() if key not in names]
    _lock_rows(connection, {folded(vehicle): vehicle for vehicle in reversed(new)}, locked)
    _lock_rows(connection, {name.upper(): name for name in names.values() if name.upper() not in names}, locked)
    names.update({vehicle.upper(): names[folded(vehicle)] for vehicle in new})
    return locked


def corrected(connection: sa.Connection, vehicles: Iterable[str]) -> Corrected:
    """Read how far these vehicles' corrections reach, without locking them. They must have their stored spellings."""
    found = Locked({}, {})
    _take_in(fields_in(connection, _READ_WHOLE, keys=[vehicle.upper() for vehicle in vehicles]), found)
    return found.corrected


def set_corrected(connection: sa.Connection, vehicle: str, until_ms_by_kind: dict[str, int]) -> None:
    text = json.encode(until_ms_by_kind).decode() if until_ms_by_kind else ""
    merge(connection, vehicle_schema.vehicles, [(vehicle.upper(), vehicle, text)], ["corrected = new(corrected)"])


def existing(connection: sa.Connection, keys: list[str]) -> list[str]:
    """The stored spellings of those of the keys that have a row, each once."""
    return list({name: None for _, name in select_in(connection, _READ, keys=[key.upper() for key in keys])})


def spelling(connection: sa.Connection, vehicle: str) -> str | None:
    """The stored spelling of a key in any letter case, and of a phone's in any padding. None if it is unknown."""
    key = vehicle.strip().upper()
    bare = folded(key.replace(PHONE_KEY_PREFIX.upper(), PHONE_KEY_PREFIX, 1))
    names: dict[str, str] = dict(select_in(connection, _READ, keys=[key, bare]))
    return names.get(key) or names.get(bare)


def _lock_rows(connection: sa.Connection, rows: Mapping[str, str | None], locked: Locked) -> None:
    """Lock these rows, and add them to `locked`. A row that is missing is made, if it is given a spelling."""
    sql = _READ_WHOLE + dialect_of(connection).for_update
    _take_in(fields_in(connection, sql, keys=sorted(rows)), locked)
    missing = sorted(key for key, name in rows.items() if name and key not in locked.names)
    if missing:  # FOR UPDATE on them locks nothing
        insert_missing(connection, vehicle_schema.vehicles, [(key, rows[key], "") for key in missing])
        _take_in(fields_in(connection, sql, keys=missing), locked)


def _take_in(rows: Iterable[tuple[str, ...]], locked: Locked) -> None:
    for key, name, text in rows:
        locked.names[key] = name
        if text:
            for kind, until_ms in _decode_corrected(text).items():
                locked.corrected[name, kind] = until_ms
