"""A closed month's statements for the change feed, a message for each vehicle on each."""

import hashlib
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from msgspec import json

from mileage.billing import issued
from mileage.changes import news
from mileage.changes.change_queue import About, Batch
from mileage.core.identity import folded_name

_FIELDS_OF_A_LINE = "kind", "month", "from", "until", "km", "amount"


def follow(connection: sa.Connection, batches: Iterable[Batch]) -> None:
    """Announce the statements of each month that these batches of the change queue note as closed."""
    months = {note.name for batch in batches for note in batch.notes if note.about == About.STATEMENTS}
    for month in sorted(months):
        news.announce(connection, news.Subject.STATEMENT, _messages(connection, month))


def _messages(connection: sa.Connection, month: str) -> dict[tuple[str, str], dict[str, Any]]:
    """Each message is keyed by its vehicle and the name of its statement, and has only that vehicle's lines."""
    messages = dict[tuple[str, str], dict[str, Any]]()
    for content in issued.read(connection, month):
        statement = json.decode(content)
        name = f"{month} {folded_name(statement['customer'])}"
        head = {
            "month": statement["month"],
            "customer": statement["customer"],
            "currency": statement["currency"],
            "digest": hashlib.sha256(content).hexdigest(),
        }
        for line in statement["lines"]:
            message = messages.setdefault((line["vehicle"], name), head | {"lines": []})
            message["lines"].append({field: line[field] for field in _FIELDS_OF_A_LINE})
    return messages
