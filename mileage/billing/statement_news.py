"""Issued documents for the change feed, a message for each vehicle on each."""

import hashlib
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from msgspec import json

from mileage.billing import issued
from mileage.billing.issued import Head
from mileage.changes import news
from mileage.changes.change_queue import About, Batch

_FIELDS_OF_A_LINE = "kind", "month", "from", "until", "km", "amount"


def follow(connection: sa.Connection, batches: Iterable[Batch]) -> None:
    """Announce the documents that these batches of the change queue note.

    A note names a month and the line of the log that issued them. One that an earlier release queued has no line.
    """
    names = {note.name for batch in batches for note in batch.notes if note.about == About.STATEMENTS}
    for name in sorted(names):
        month, _, entry = name.partition(" ")
        heads = [head for head in issued.heads(connection, month=month) if entry in ("", str(head.entry))]
        news.announce(connection, news.Subject.STATEMENT, _messages(connection, heads))


def _messages(connection: sa.Connection, heads: list[Head]) -> dict[tuple[str, str], dict[str, Any]]:
    """Each message is keyed by its vehicle and the name of its document, and has only that vehicle's lines."""
    messages = dict[tuple[str, str], dict[str, Any]]()
    for head, (number, content) in zip(heads, issued.contents(connection, heads), strict=True):
        statement = json.decode(content)
        is_the_first_of_its_period = head.kind == "statement" and head.replaces is None
        name = f"{head.month} {head.customer}" if is_the_first_of_its_period else f"number {number}"
        about = {
            "month": head.month,
            "customer": statement["customer"],
            "currency": head.currency,
            "digest": hashlib.sha256(content).hexdigest(),
            "number": number,
            "document": head.kind,
            "cancels": head.cancels,
            "replaces": head.replaces,
        }
        for line in statement["lines"]:
            message = messages.setdefault((line["vehicle"], name), about | {"lines": []})
            message["lines"].append({field: line[field] for field in _FIELDS_OF_A_LINE})
    return messages
