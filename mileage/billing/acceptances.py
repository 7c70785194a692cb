"""Findings that a person has accepted. Each row belongs to a line of the log, and an undo negates its `entry`."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import billing_schema
from mileage.db.database import KEYS_PER_QUERY, batched

_TABLE = billing_schema.acceptances


class Accepted(NamedTuple):
    """What an acceptance is of. It has the metres, so that it lapses when they change.

    Findings that are alike in all of this are accepted together.
    """

    vehicle_key: str
    kind: str
    first_date: date
    metres: int
    terminal: int | None
    customer: str = ""
    """The folded name, if the finding is about a customer's amounts."""


def read(connection: sa.Connection, vehicles: Collection[str]) -> dict[Accepted, str]:
    """Give what stands accepted for these vehicles, each with the reason that was given last."""
    query = sa.select(_TABLE.c.reason, *_TABLE.c[*Accepted._fields]).where(_TABLE.c.entry > 0).order_by(_TABLE.c.id)
    reasons = dict[Accepted, str]()
    for some in batched(list(vehicles), KEYS_PER_QUERY):
        for reason, *fields in connection.execute(query.where(_TABLE.c.vehicle_key.in_(some))):
            reasons[Accepted(*fields)] = reason
    return reasons


def of_customer(connection: sa.Connection, customer: str) -> dict[Accepted, str]:
    """As `read`, for the findings about one customer's amounts."""
    query = sa.select(_TABLE.c.reason, *_TABLE.c[*Accepted._fields]).where(_TABLE.c.entry > 0).order_by(_TABLE.c.id)
    return {Accepted(*fields): reason for reason, *fields in connection.execute(query.filter_by(customer=customer))}


def of_entry(connection: sa.Connection, entry: int) -> list[Accepted]:
    """What a line of the log accepted, also if it has been undone."""
    query = sa.select(*_TABLE.c[*Accepted._fields]).where(_TABLE.c.entry.in_([entry, -entry]))
    return list(map(Accepted._make, connection.execute(query)))


def write(connection: sa.Connection, entry: int, reasons: Mapping[Accepted, str]) -> None:
    """Store at least one acceptance under a line of the log."""
    rows = [accepted._asdict() | {"entry": entry, "reason": reason} for accepted, reason in reasons.items()]
    connection.execute(_TABLE.insert(), rows)
