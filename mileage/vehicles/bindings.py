"""Which vehicle a key's points count toward. A binding holds from its instant until that key's next one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.identity import bare_phone, folded, is_phone_key
from mileage.days.day import DayKey, Spans
from mileage.db.database import select, select_in, upsert
from mileage.distance.pieces import END_MS
from mileage.vehicles import vehicle_schema

ALWAYS = date(2000, 1, 1)
"""No point is older."""

_SELECT = "SELECT spelling, from_ms, vin, plate, device_id FROM mileage_binding"


class Binding(NamedTuple):
    key: str
    """The alias: a phone's key without padding, or any other."""
    from_ms: int
    vin: str
    plate: str = ""
    device_id: str = ""

    @property
    def phone(self) -> str:
        return folded(bare_phone(self.key)) if is_phone_key(self.key) else ""


History = Sequence[Binding]
"""One key's, in order."""


def histories(connection: sa.Connection, keys: Iterable[str]) -> dict[str, History]:
    """For those of the keys that have bindings. Most fleets bind only phones, and then no other key is looked up."""
    keys = set(keys)
    phones = set(filter(is_phone_key, keys))
    if len(phones) < len(keys) and not select(connection, "SELECT 1 FROM mileage_binding WHERE phone = '' LIMIT 1"):
        keys = phones
    found = _by_alias(select_in(connection, _SELECT + " WHERE alias IN ({keys})", keys=list(map(folded, keys))))
    return {key: found[folded(key)] for key in keys if folded(key) in found} if found else {}


def of_key(connection: sa.Connection, key: str) -> History:
    return histories(connection, [key]).get(key, ())


def to_vehicles(connection: sa.Connection, vins: Iterable[str]) -> list[Binding]:
    return sorted(map(Binding._make, select_in(connection, _SELECT + " WHERE vin IN ({keys})", keys=list(vins))))


def ever_bound_to(connection: sa.Connection, vin: str) -> dict[str, History]:
    return histories(connection, keys) if (keys := {each.key for each in to_vehicles(connection, [vin])}) else {}


def any_after(connection: sa.Connection, time_ms: int) -> bool:
    return bool(select(connection, "SELECT 1 FROM mileage_binding WHERE from_ms > ? LIMIT 1", time_ms))


def read_all(connection: sa.Connection) -> dict[str, History]:
    """By the key in its folded form."""
    return _by_alias(select(connection, _SELECT))


def owner_at(history: History, key: str, time_ms: int) -> str:
    return next((binding.vin for binding in reversed(history) if binding.from_ms <= time_ms), key)


def owners(history: History, key: DayKey, calendar: Calendar) -> dict[str, Spans]:
    """The vehicles that the key's day counts toward, the key itself included, each with its times unless it has all."""
    from_ms, end_ms = calendar.midnight_ms(key.date), calendar.end_ms(key.date)
    starts = [from_ms, *(binding.from_ms for binding in history if from_ms < binding.from_ms < end_ms)]
    found = defaultdict[str, Spans](tuple)
    for start_ms, until_ms in zip(starts, [*starts[1:], END_MS], strict=True):
        found[owner_at(history, key.vehicle, start_ms)] += ((start_ms, until_ms),)
    return dict(found) if len(found) > 1 else dict.fromkeys(found, ())


def write(connection: sa.Connection, binding: Binding, calendar: Calendar) -> None:
    columns, (key, from_ms, vin, plate, device_id) = vehicle_schema.bindings.columns.keys(), binding
    row = folded(key), from_ms, key, vin, device_id, plate, binding.phone, str(calendar.date_of(from_ms))
    upsert(connection, vehicle_schema.bindings, columns[:2], columns[2:], [row])


def delete(connection: sa.Connection, binding: Binding) -> None:
    connection.execute(vehicle_schema.bindings.delete().filter_by(alias=folded(binding.key), from_ms=binding.from_ms))


def _by_alias(rows: Iterable[Iterable[object]]) -> dict[str, History]:
    found = defaultdict[str, list[Binding]](list)
    for binding in sorted(map(Binding._make, rows), key=lambda binding: binding.from_ms):
        found[folded(binding.key)].append(binding)
    return dict(found)
