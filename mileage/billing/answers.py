"""What customers have answered to their documents: confirmations, and disputes of lines.

Each row belongs to a line of the log, and an undo negates its `entry`. `answering` enters them.
"""

from collections.abc import Collection
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import acceptances, billing_schema, sending_schema
from mileage.billing.acceptances import Accepted
from mileage.db.database import KEYS_PER_QUERY, batched

CONFIRM, DISPUTE = "confirm", "dispute"
"""The actions of the log."""

_TABLE = sending_schema.answers
_ROW = _TABLE.c
_DOCUMENT = billing_schema.documents.c
_WITH_DOCUMENTS = _TABLE.join(billing_schema.documents, _DOCUMENT.number == _ROW.number)
_SELECT = sa.select(_TABLE, _DOCUMENT.customer, _DOCUMENT.month, _DOCUMENT.kind, _DOCUMENT.currency)
_STANDING = _SELECT.select_from(_WITH_DOCUMENTS).where(_ROW.entry > 0).order_by(_ROW.id)


class AnswerStatus(StrEnum):
    CONFIRMED = "confirmed"
    OPEN = "open"
    CLOSED = "closed"
    """The office has accepted the dispute's finding."""
    REISSUED = "reissued"


class Disputed(NamedTuple):
    """What a dispute keeps of its line, so that its finding need not read the document."""

    line: int | None = None
    """Counted from 1. It is None for a confirmation."""
    text: str = ""
    vehicle_key: str = ""
    from_ms: int = 0
    until_ms: int = 0
    metres: int = 0
    amount: str = "0"


class Answer(NamedTuple):
    id: int
    entry: int
    number: int
    by_customer: bool
    """If not, the office has entered it."""
    at_ms: int
    disputed: Disputed
    customer: str
    month: str
    kind: str
    currency: str
    """These four are the document's."""

    @property
    def is_a_dispute(self) -> bool:
        return self.disputed.line is not None

    @property
    def amount_at_stake(self) -> Decimal:
        return abs(Decimal(self.disputed.amount))

    def acceptance(self) -> Accepted:
        """What accepts a dispute's finding. It has the dispute's id in the place of metres, which never change."""
        return Accepted(
            self.disputed.vehicle_key, DISPUTE, date.fromisoformat(f"{self.month}-01"), self.id, None, self.customer
        )


def of_documents(connection: sa.Connection, numbers: Collection[int]) -> list[Answer]:
    """Give the answers that stand. Those of one document are in order of time."""
    found = list[Answer]()
    for some in batched(sorted(numbers), KEYS_PER_QUERY):
        found += map(_answer_of, connection.execute(_STANDING.where(_ROW.number.in_(some))))
    return found


def disputes_of(connection: sa.Connection, customer: str) -> list[Answer]:
    query = _STANDING.where(_DOCUMENT.customer == customer, _ROW.line.is_not(None))
    return list(map(_answer_of, connection.execute(query)))


def statuses(connection: sa.Connection, among: Collection[Answer]) -> dict[int, AnswerStatus]:
    """Give each answer's status, by its id."""
    found = {each.id: AnswerStatus.CONFIRMED for each in among}
    disputes = [each for each in among if each.is_a_dispute]
    for customer in {each.customer for each in disputes}:
        accepted = acceptances.of_customer(connection, customer)
        cancelled = set(connection.scalars(sa.select(_DOCUMENT.cancels).filter_by(customer=customer)))
        for each in disputes:
            if each.customer != customer:
                continue
            if each.number in cancelled:
                found[each.id] = AnswerStatus.REISSUED
            else:
                found[each.id] = AnswerStatus.CLOSED if each.acceptance() in accepted else AnswerStatus.OPEN
    return found


def texts(connection: sa.Connection, ids: Collection[int]) -> dict[int, str]:
    """Give what was typed with these disputes, also if they have been undone."""
    found = dict[int, str]()
    for some in batched(sorted(ids), KEYS_PER_QUERY):
        found |= {
            row.id: row.text for row in connection.execute(sa.select(_ROW.id, _ROW.text).where(_ROW.id.in_(some)))
        }
    return found


def customers_of_entry(connection: sa.Connection, entry: int) -> list[str]:
    """Whose answer a line of the log entered, also if it has been undone."""
    query = sa.select(_DOCUMENT.customer).select_from(_WITH_DOCUMENTS).where(_ROW.entry.in_([entry, -entry]))
    return list(connection.scalars(query))


def write(
    connection: sa.Connection, entry: int, number: int, by_customer: bool, at_ms: int, disputed: Disputed
) -> None:
    values = disputed._asdict() | {"entry": entry, "number": number, "by_customer": by_customer, "at_ms": at_ms}
    connection.execute(_TABLE.insert().values(values))


def _answer_of(row: sa.Row[*tuple[Any, ...]]) -> Answer:
    columns = row._asdict()
    disputed = Disputed(**{name: columns.pop(name) for name in Disputed._fields})
    return Answer(disputed=disputed, **columns)
