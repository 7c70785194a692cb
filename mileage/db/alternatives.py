"""One query in place of one for each vehicle, where each has values of its own, such as an instant."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from mileage.db.database import batched, select

ALTERNATIVES_PER_QUERY = 100
"""SQLite refuses a chain of a thousand."""


def select_any(
    connection: sa.Connection, sql: str, condition: str, values: Sequence[Sequence[object]]
) -> Iterator[Any]:
    """The rows of a query in which `{any}` stands for the condition being met with any of these sets of values.

    With no values there is no query. Many take several, so an ordering or a sum in the SQL holds only within each.
    """
    for some in batched(values, ALTERNATIVES_PER_QUERY):
        alternatives = " OR ".join([f"({condition})"] * len(some))
        every_value = [value for of_one in some for value in of_one]
        yield from select(connection, sql.format(any=f"({alternatives})"), *every_value)
