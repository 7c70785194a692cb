"""Which vehicle a key's points count toward. A binding holds from its instant until that key's next one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.history import History as HistoryOf
from mileage.core.history import entry_at, histories_by_key
from mileage.core.identity import bare_phone, folded, is_phone_key
from mileage.db.database import select, select_in, upsert
from mileage.distance.pieces import END_MS
from mileage.vehicles import vehicle_schema

if TYPE_CHECKING:
    from mileage.days.day import DayKey, Spans

ALWAYS = date(2000, 1, 1)
"""No point is older, so a binding from this date holds for all of a key's points."""

_SELECT = "SELECT spelling, from_ms, vin, plate, device_id FROM mileage_binding"
_LAST_UP_TO = """
SELECT spelling, from_ms, vin, plate, device_id
FROM (
    SELECT alias AS its_alias, MAX(from_ms) AS last_ms FROM mileage_binding /*! FORCE INDEX (PRIMARY) */
    WHERE from_ms <= ? AND alias IN ({keys}) GROUP BY alias
) AS latest
JOIN mileage_binding /*! FORCE INDEX (PRIMARY) */ ON alias = its_alias AND from_ms = last_ms"""


class Binding(NamedTuple):
    key: str
    """The alias: a phone's key without padding, or any other."""
    from_ms: int
    vin: str
    plate: str = ""
    device_id: str = ""

    @property
    def phone(self) -> str:
        """The phone's number, or an empty text if the key is not a phone's."""
        return folded(bare_phone(self.key)) if is_phone_key(self.key) else ""


History = HistoryOf[Binding]
"""One key's bindings."""


def histories(connection: sa.Connection, keys: Iterable[str]) -> dict[str, History]:
    """The bindings of each of the keys that has any. Most fleets bind only phones, and then no other is looked up."""
    keys = _may_be_bound(connection, keys)
    rows = select_in(connection, _SELECT + " WHERE alias IN ({keys})", keys=[folded(key) for key in keys])
    return _by_key(keys, rows)


def histories_since(connection: sa.Connection, keys: Iterable[str], time_ms: int) -> dict[str, History]:
    """As `histories`, without the bindings that had ended by the instant. Mostly that leaves one for each key."""
    keys = _may_be_bound(connection, keys)
    rows = list(select_in(connection, _LAST_UP_TO, END_MS, keys=[folded(key) for key in keys]))
    changed_since = [folded(row.spelling) for row in rows if row.from_ms > time_ms]
    if changed_since:
        rows = [row for row in rows if row.from_ms <= time_ms]
        rows += select_in(connection, _LAST_UP_TO, time_ms, keys=changed_since)
        rows += select_in(connection, _SELECT + " WHERE from_ms > ? AND alias IN ({keys})", time_ms, keys=changed_since)
    return _by_key(keys, rows)


def of_key(connection: sa.Connection, key: str) -> History:
    """The key's bindings, of which there may be none."""
    return histories(connection, [key]).get(key) or History()


def to_vehicles(connection: sa.Connection, vins: Iterable[str]) -> list[Binding]:
    """Every binding to one of these vehicles, by key and then by time."""
    return sorted(map(Binding._make, select_in(connection, _SELECT + " WHERE vin IN ({keys})", keys=list(vins))))


def ever_bound_to(connection: sa.Connection, vin: str) -> dict[str, History]:
    """The whole history of each key that was at some time bound to the vehicle."""
    keys = {binding.key for binding in to_vehicles(connection, [vin])}
    return histories(connection, keys) if keys else {}


def any_after(connection: sa.Connection, time_ms: int) -> bool:
    """Whether any binding begins after the instant."""
    return bool(select(connection, "SELECT 1 FROM mileage_binding WHERE from_ms > ? LIMIT 1", time_ms))


def read_all(connection: sa.Connection) -> dict[str, History]:
    """Every key's bindings, by the key in its folded form."""
    return _by_alias(select(connection, _SELECT))


def owner_at(history: Sequence[Binding], key: str, time_ms: int) -> str:
    """The vehicle that the key's points count toward at the instant. Before its first binding, that is the key."""
    binding = entry_at(history, time_ms)
    return binding.vin if binding else key


def owners(history: History, key: DayKey, calendar: Calendar) -> dict[str, Spans]:
    """The vehicles that the key's day counts toward, each with its times. The key itself may be one of them.

    A vehicle that has all of the day is given no times.
    """
    midnight_ms = calendar.midnight_ms(key.date)
    changes = history.changes_within(midnight_ms, calendar.end_ms(key.date))
    edges_ms = [midnight_ms, *(binding.from_ms for binding in changes), END_MS]
    spans: defaultdict[str, Spans] = defaultdict(tuple)
    for from_ms, until_ms in pairwise(edges_ms):
        spans[owner_at(history, key.vehicle, from_ms)] += ((from_ms, until_ms),)
    if len(spans) == 1:
        return dict.fromkeys(spans, ())
    return dict(spans)


def write(connection: sa.Connection, binding: Binding, calendar: Calendar) -> None:
    """Store the binding, in place of any that its key has from the same instant. No stored day moves."""
    identity = {"alias": folded(binding.key), "from_ms": binding.from_ms}
    values = {
        "spelling": binding.key,
        "vin": binding.vin,
        "device_id": binding.device_id,
        "plate": binding.plate,
        "phone": binding.phone,
        "valid_from": str(calendar.date_of(binding.from_ms)),
    }
    row = (*identity.values(), *values.values())
    upsert(connection, vehicle_schema.bindings, list(identity), list(values), [row])


def delete(connection: sa.Connection, binding: Binding) -> None:
    connection.execute(vehicle_schema.bindings.delete().filter_by(alias=folded(binding.key), from_ms=binding.from_ms))


def _may_be_bound(connection: sa.Connection, keys: Iterable[str]) -> set[str]:
    keys = set(keys)
    phones = set(filter(is_phone_key, keys))
    if len(phones) < len(keys) and not _any_but_phones_are_bound(connection):
        return phones
    return keys


def _by_key(keys: set[str], rows: Iterable[Iterable[object]]) -> dict[str, History]:
    by_alias = _by_alias(rows)
    if not by_alias:
        return {}
    return {key: by_alias[folded(key)] for key in keys if folded(key) in by_alias}


def _any_but_phones_are_bound(connection: sa.Connection) -> bool:
    return bool(select(connection, "SELECT 1 FROM mileage_binding WHERE phone = '' LIMIT 1"))


def _by_alias(rows: Iterable[Iterable[object]]) -> dict[str, History]:
    in_order = sorted(map(Binding._make, rows), key=lambda binding: binding.from_ms)
    return histories_by_key((folded(binding.key), binding) for binding in in_order)
