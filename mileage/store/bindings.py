"""Which VIN a phone belongs to. A binding holds from its date until that phone's next one."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.identity import bare_phone, folded, is_phone_key
from mileage.store import schema
from mileage.store.database import select_in, upsert
from mileage.store.day import DayKey


class Binding(NamedTuple):
    phone: str
    valid_from: date
    vin: str
    plate: str = ""
    device_id: str = ""


class Plates(NamedTuple):
    history: dict[str, list[tuple[date, str]]]

    def on(self, vin: str, day: date) -> str:
        """The plate in the VIN's latest binding up to that day."""
        return max((entry for entry in self.history.get(vin, ()) if entry[0] <= day), default=(day, ""))[1]


def plates(connection: sa.Connection, vins: list[str] | None = None) -> Plates:
    history: dict[str, list[tuple[date, str]]] = defaultdict(list)
    table = schema.bindings.c
    query = sa.select(table.vin, table.valid_from, table.plate).where(table.plate != "")
    for vin, valid_from, plate in connection.execute(query if vins is None else query.where(table.vin.in_(vins))):
        history[vin].append((valid_from, plate))
    return Plates(history)


def vins_of(connection: sa.Connection, phone: str) -> list[str]:
    return list(connection.scalars(sa.select(schema.bindings.c.vin).filter_by(phone=phone)))


def owners(connection: sa.Connection, keys: Iterable[DayKey]) -> dict[DayKey, str]:
    """The VIN that each of these days counts toward, for those of a bound phone."""
    phones = {key: folded(bare_phone(key.vehicle)) for key in keys if is_phone_key(key.vehicle)}
    history: dict[str, list[tuple[str, str]]] = defaultdict(list)
    sql = "SELECT phone, valid_from, vin FROM mileage_binding WHERE phone IN ({keys})"
    for phone, valid_from, vin in select_in(connection, sql, keys=list(set(phones.values()))):
        history[phone].append((str(valid_from), vin))
    return {
        key: max(begun)[1]
        for key, phone in phones.items()
        if (begun := [binding for binding in history.get(phone, ()) if binding[0] <= key.date.isoformat()])
    }


def read_all(connection: sa.Connection) -> list[Binding]:
    return sorted(Binding(*row) for row in connection.execute(sa.select(schema.bindings)))


def write(connection: sa.Connection, binding: Binding) -> None:
    row = (binding.phone, binding.valid_from.isoformat(), *binding[2:])
    upsert(connection, schema.bindings, Binding._fields[:2], Binding._fields[2:], [row])


def of_phone(connection: sa.Connection, phone: str, valid_from: date | None = None) -> list[Binding]:
    query = sa.select(schema.bindings).filter_by(phone=phone)
    return sorted(
        Binding(*row) for row in connection.execute(query.filter_by(valid_from=valid_from) if valid_from else query)
    )


def delete(connection: sa.Connection, binding: Binding) -> None:
    connection.execute(schema.bindings.delete().filter_by(phone=binding.phone, valid_from=binding.valid_from))
