"""Statements that were issued and that the database no longer has, as after the restore of an older backup.

Whoever reads the topic of changes finds them, and notes their months here. No month closes while any is noted.
"""

import hashlib
from collections.abc import Collection

import sqlalchemy as sa

from mileage.billing import issued
from mileage.core.errors import Conflict
from mileage.core.messages import COMMA, Message, joined
from mileage.db import schema

ACTION = "accept_loss"
"""The action of the log by which a person accepts the loss."""
MAX_NOTED_MONTHS = 24


def digests(connection: sa.Connection, month: str) -> set[str]:
    """Give the digests of the month's stored documents, in the form in which the topic of changes has them."""
    contents = issued.contents(connection, issued.heads(connection, month=month))
    return {hashlib.sha256(content).hexdigest() for _number, content in contents}


def noted(connection: sa.Connection) -> list[str]:
    """Give the months that are noted as lost, in order."""
    text: str = connection.execute(sa.select(schema.meta.c.value).filter_by(name="lost_statements")).scalar_one()
    return text.split()


def note(connection: sa.Connection, months: Collection[str]) -> None:
    """Note these months in the place of those noted before. Of too many, the latest are kept."""
    text = " ".join(sorted(months)[-MAX_NOTED_MONTHS:])
    connection.execute(schema.meta.update().filter_by(name="lost_statements").values(value=text))


def described(months: Collection[str]) -> Message:
    """Say in the log what a person has accepted the loss of."""
    return Message("the statements of {months}", months=joined(sorted(months), COMMA))


def refuse(months: Collection[str]) -> None:
    """Raise `Conflict` if there are any such months."""
    if months:
        message = Message(
            "the topic of changes shows statements of {months} that this database lacks: restore a backup from after "
            "that close, or withdraw them from your customers and run `mileage accept-lost-statements`",
            months=joined(sorted(months), COMMA),
        )
        raise Conflict(message)
