"""Statements that were issued and that the database no longer has, as after the restore of an older backup.

Whoever reads the topic of changes finds them, and notes their months here. No month closes while any is noted.
"""

import hashlib
from collections.abc import Collection

import sqlalchemy as sa

from mileage.billing import issued
from mileage.core.errors import Conflict
from mileage.db import schema

ACTION = "accept_loss"
MAX_NOTED_MONTHS = 24


def digests(connection: sa.Connection, month: str) -> set[str]:
    """Of the month's statements, as the topic of changes gives them."""
    return {hashlib.sha256(content).hexdigest() for content in issued.read(connection, month)}


def noted(connection: sa.Connection) -> list[str]:
    text: str = connection.execute(sa.select(schema.meta.c.value).filter_by(name="lost_statements")).scalar_one()
    return text.split()


def note(connection: sa.Connection, months: Collection[str]) -> None:
    text = " ".join(sorted(months)[-MAX_NOTED_MONTHS:])
    connection.execute(schema.meta.update().filter_by(name="lost_statements").values(value=text))


def refuse(months: Collection[str]) -> None:
    if months:
        raise Conflict(
            f"the topic of changes shows statements of {', '.join(sorted(months))} that this database lacks: "
            "restore a backup from after that close, or withdraw them from your customers and run "
            "`mileage accept-lost-statements`"
        )
