"""What people have said of vehicles, trips, plans, customers, drivers and organisations.

Each row belongs to a line of the log. A later row takes an earlier one's place without removing it, so an undo only
has to take out its own.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from mileage.db import schema
from mileage.db.database import KEYS_PER_QUERY, batched, select, select_in

FLEET = ""
"""In the place of a vehicle."""
SEEN = "seen"
"""The note of a plate that an event named. Any other plate's is its nation, if that is known."""


class LabelKind(StrEnum):
    NAME = "name"
    GROUP = "group"
    PLATE = "plate"
    TERMINAL = "terminal"
    """One that is admitted in advance. A vehicle may have several."""
    PRIORITY = "priority"
    PURPOSE = "purpose"
    PLAN = "plan"
    CUSTOMER = "customer"
    ACCEPTED = "accepted"
    ORGANISATION = "organisation"
    DRIVER = "driver"
    """These two are names, by id."""
    PARENT = "parent"
    OWNER = "owner"
    EMPLOYER = "employer"
    """The organisation of an organisation, of a vehicle and of a driver."""
    CARD = "card"
    ERASED = "erased"


class Label(NamedTuple):
    kind: str
    vehicle_key: str
    """Or the folded name of a plan or a customer, or the key of an organisation, a driver or a card."""
    value: str
    """Empty to take an earlier one away."""
    from_ms: int = 0
    until_ms: int = 0
    note: str = ""


_SELECT = f"SELECT id, {', '.join(Label._fields)} FROM mileage_label WHERE "


def read(
    connection: sa.Connection, kind: LabelKind, vehicles: Iterable[str] | None = None, undone: bool = False
) -> list[Label]:
    """In the order in which they were entered."""
    sql = _SELECT + f"entry {'<' if undone else '>'} 0 AND kind = ?"
    if vehicles is None:
        return _in_order(select(connection, sql, kind.value))
    return _in_order(select_in(connection, sql + " AND vehicle_key IN ({keys})", kind.value, keys=list(vehicles)))


def of_entry(connection: sa.Connection, entry: int) -> list[Label]:
    """Whether it stands or is undone."""
    return _in_order(select(connection, _SELECT + "entry IN (?, ?)", entry, -entry))


def exists(connection: sa.Connection, kind: LabelKind) -> bool:
    return bool(select(connection, _SELECT + "entry > 0 AND kind = ? LIMIT 1", kind.value))


def current(connection: sa.Connection, kind: LabelKind, vehicles: Iterable[str] | None = None) -> dict[str, str]:
    latest = {label.vehicle_key: label.value for label in read(connection, kind, vehicles)}
    return {vehicle: value for vehicle, value in latest.items() if value}


def histories(connection: sa.Connection, kind: LabelKind, keys: Iterable[str] | None = None) -> dict[str, list[Label]]:
    """By time. Each holds until the next, and none was only seen."""
    found = defaultdict[str, dict[int, Label]](dict)
    for label in (label for label in read(connection, kind, keys) if label.note != SEEN):
        found[label.vehicle_key][label.from_ms] = label
    return {key: [some[from_ms] for from_ms in sorted(some)] for key, some in found.items()}


def holding(history: Sequence[Label], time_ms: int) -> Label | None:
    index = bisect_right(history, time_ms, key=lambda label: label.from_ms)
    return history[index - 1] if index else None


def at(history: Sequence[Label], time_ms: int) -> str:
    return label.value if (label := holding(history, time_ms)) else ""


def write(connection: sa.Connection, entry: int, labels: Iterable[Label]) -> None:
    for some in batched(list(labels), KEYS_PER_QUERY):
        rows = [label._asdict() | {"entry": entry, "kind": str(label.kind)} for label in some]
        connection.execute(schema.labels.insert(), rows)


def negate(connection: sa.Connection, entry: int) -> list[str]:
    """Take a line's rows out, or with a negative id put them back. Returns the vehicles whose plates that changes."""
    plated = sa.select(schema.labels.c.vehicle_key).filter_by(entry=entry, kind=LabelKind.PLATE.value).distinct()
    vehicles = list(connection.scalars(plated))
    connection.execute(schema.labels.update().filter_by(entry=entry).values(entry=-entry))
    return vehicles


def _in_order(rows: Iterable[Iterable[object]]) -> list[Label]:
    return [Label._make(row[1:]) for row in sorted(map(tuple, rows))]
