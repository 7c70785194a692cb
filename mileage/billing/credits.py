"""Credits and charges in money, which go on a customer's next document and change no km.

Each stored row belongs to a line of the log. An undo negates its `entry`.
"""

from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import billing_schema
from mileage.db.database import add_row, select_in

ACTION = "credit"


class Credit(NamedTuple):
    entry: int
    amount: Decimal
    """What the customer pays less. A negative one is a charge."""
    reason: str
    stands: bool = True


def read(connection: sa.Connection, customers: Collection[str]) -> defaultdict[str, list[Credit]]:
    """Give each customer's in the order in which they were entered, with those that are undone."""
    rows = select_in(connection, "SELECT * FROM mileage_credit WHERE customer IN ({keys})", keys=list(customers))
    found = defaultdict[str, list[Credit]](list)
    for row in sorted(rows, key=lambda row: row.id):
        found[row.customer].append(Credit(abs(row.entry), Decimal(row.amount), row.reason, stands=row.entry > 0))
    return found


def write(connection: sa.Connection, customer: str, credit: Credit) -> None:
    amount = str(credit.amount)
    add_row(
        connection, billing_schema.credits, entry=credit.entry, customer=customer, amount=amount, reason=credit.reason
    )
