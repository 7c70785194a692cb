"""What people have said of vehicles, trips, drivers and organisations.

Each row belongs to a line of the log. A later row takes an earlier one's place without removing it, so an undo only
has to take out its own. It does so by negating the number of the line in the row's column `entry`.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.history import History, entry_at, histories_by_key
from mileage.db import schema
from mileage.db.database import KEYS_PER_QUERY, batched, select, select_in

FLEET = ""
"""Stands in the place of a vehicle's key, in a label that is about every vehicle."""
SEEN = "seen"
"""The note of a plate that an event named. The note of any other plate is its nation, if that is known."""


class LabelKind(StrEnum):
    NAME = "name"
    GROUP = "group"
    PLATE = "plate"
    TERMINAL = "terminal"
    """A terminal that is admitted in advance. A vehicle may have several."""
    PRIORITY = "priority"
    PURPOSE = "purpose"
    ORGANISATION = "organisation"
    """The name of an organisation, by its id."""
    DRIVER = "driver"
    """The name of a driver, by the driver's id."""
    PARENT = "parent"
    """The organisation that an organisation belongs to."""
    OWNER = "owner"
    """The organisation that a vehicle belongs to."""
    EMPLOYER = "employer"
    """The organisation that a driver belongs to."""
    CARD = "card"
    ERASED = "erased"


class Label(NamedTuple):
    kind: str
    vehicle_key: str
    """What the label is about: a vehicle, or else the key of an organisation, a driver or a card."""
    value: str
    """An empty value takes an earlier one away."""
    from_ms: int = 0
    until_ms: int = 0
    note: str = ""


_SELECT = f"SELECT id, {', '.join(Label._fields)} FROM mileage_label WHERE "


def read(connection: sa.Connection, kind: LabelKind, vehicles: Iterable[str] | None = None) -> list[Label]:
    """The labels of a kind that stand, in the order in which they were entered."""
    sql = _SELECT + "entry > 0 AND kind = ?"
    if vehicles is None:
        return _in_order_of_entry(select(connection, sql, kind.value))
    rows = select_in(connection, sql + " AND vehicle_key IN ({keys})", kind.value, keys=list(vehicles))
    return _in_order_of_entry(rows)


def exists(connection: sa.Connection, kind: LabelKind) -> bool:
    """Whether any label of the kind stands."""
    return bool(select(connection, _SELECT + "entry > 0 AND kind = ? LIMIT 1", kind.value))


def current(connection: sa.Connection, kind: LabelKind, vehicles: Iterable[str] | None = None) -> dict[str, str]:
    """The value that was entered last for each vehicle. A vehicle whose value was taken away is left out."""
    latest = {label.vehicle_key: label.value for label in read(connection, kind, vehicles)}
    return {vehicle: value for vehicle, value in latest.items() if value}


def histories(
    connection: sa.Connection, kind: LabelKind, keys: Iterable[str] | None = None
) -> dict[str, History[Label]]:
    """Each key's labels over time. Plates that were only seen in events are left out."""
    entered = (label for label in read(connection, kind, keys) if label.note != SEEN)
    return histories_by_key((label.vehicle_key, label) for label in entered)


def holding(history: Sequence[Label], time_ms: int) -> Label | None:
    """The label that holds at the instant, or None."""
    return entry_at(history, time_ms)


def at(history: Sequence[Label], time_ms: int) -> str:
    """The value that holds at the instant, or an empty one."""
    label = entry_at(history, time_ms)
    return label.value if label else ""


def write(connection: sa.Connection, entry: int, labels: Iterable[Label]) -> None:
    """Store the labels as belonging to the line `entry` of the log."""
    for batch in batched(list(labels), KEYS_PER_QUERY):
        rows = [label._asdict() | {"entry": entry, "kind": str(label.kind)} for label in batch]
        connection.execute(schema.labels.insert(), rows)


def negate(connection: sa.Connection, entry: int) -> list[str]:
    """Take a line's rows out, or with a negative id put them back. Returns the vehicles whose plates that changes."""
    with_plates = sa.select(schema.labels.c.vehicle_key).filter_by(entry=entry, kind=LabelKind.PLATE.value).distinct()
    vehicles = list(connection.scalars(with_plates))
    connection.execute(schema.labels.update().filter_by(entry=entry).values(entry=-entry))
    return vehicles


def _in_order_of_entry(rows: Iterable[Iterable[object]]) -> list[Label]:
    """Each row begins with its id, which grows as labels are entered."""
    by_id = sorted(map(tuple, rows))
    return [Label._make(fields) for _id, *fields in by_id]
