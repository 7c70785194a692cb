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

_OF_A_LINE = "kind", "month", "from", "until", "km", "amount"


def follow(connection: sa.Connection, batches: Iterable[Batch]) -> None:
    for month in sorted({note.name for batch in batches for note in batch.notes if note.about == About.STATEMENTS}):
        messages = dict[tuple[str, str], dict[str, Any]]()
        for content in issued.read(connection, month):
            whole = json.decode(content)
            head = {name: whole[name] for name in ("month", "customer", "currency")}
            head["digest"], name = hashlib.sha256(content).hexdigest(), f"{month} {folded_name(whole['customer'])}"
            for line in whole["lines"]:
                message = messages.setdefault((line["vehicle"], name), head | {"lines": []})
                message["lines"].append({field: line[field] for field in _OF_A_LINE})
        news.announce(connection, news.Subject.STATEMENT, messages)
