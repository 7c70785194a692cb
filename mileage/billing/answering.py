"""Confirming a statement, and disputing one of its lines. The document itself never changes.

`customer` is the folded name of the customer that is asking, and then another's document is not found. With None it is
the office, which enters what a customer has told it.
"""

from typing import Any

import sqlalchemy as sa

from mileage.billing import answers, customers, issued, month_reports
from mileage.billing.answers import Answer, AnswerStatus, Disputed
from mileage.billing.months import Month
from mileage.billing.statement import Statement
from mileage.billing.terms import entering
from mileage.changes import log
from mileage.core import clock
from mileage.core.errors import Conflict, MileageError, NotFound
from mileage.core.identity import is_printable
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.inputs.times import typed_time

COLUMNS = ["number", "month", "customer", "answer", "line", "vehicle", "status", "at", "by", "text"]
MAX_TEXT = 500
MAX_DISPUTES = 50
"""For one document, open or not."""


def confirm(store: Store, author: log.Author, number: int, customer: str | None) -> int | None:
    """Returns its line in the log, or None if the statement was confirmed already."""
    document = month_reports.document(store, number, customer)
    with entering(store) as connection:
        earlier = _answers_so_far(connection, number)
        if still_open := _open_disputes(connection, earlier):
            message = Message(
                "line {line} of statement {number} is disputed: it can be confirmed once that is closed",
                line=still_open[0].disputed.line,
                number=number,
            )
            raise Conflict(message)
        if earlier and not earlier[-1].is_a_dispute:
            return None
        entry = log.append(connection, author, answers.CONFIRM, _named(document))
        answers.write(connection, entry, number, customer is not None, clock.now_ms(), Disputed())
    return entry


def dispute(store: Store, author: log.Author, number: int, line: int, text: str, customer: str | None) -> int | None:
    """Lines are counted from 1. Returns its line in the log, or None if this very dispute is open already."""
    document = month_reports.document(store, number, customer)
    disputed = _disputed(store, document, line, text)
    with entering(store) as connection:
        earlier = _answers_so_far(connection, number)
        for each in _open_disputes(connection, earlier):
            if each.disputed == disputed:
                return None
            if each.disputed.line == line:
                raise Conflict(
                    Message("line {line} of statement {number} is disputed already", line=line, number=number)
                )
        if sum(each.is_a_dispute for each in earlier) >= MAX_DISPUTES:
            raise Conflict(Message("a statement may have {most} disputes at most", most=MAX_DISPUTES))
        what = Message("line {line} of {statement}", line=line, statement=_named(document))
        entry = log.append(connection, author, answers.DISPUTE, what)
        answers.write(connection, entry, number, customer is not None, clock.now_ms(), disputed)
    return entry


def listed(store: Store, month: Month | None, customer: str | None, number: int | None) -> list[dict[str, Any]]:
    """List the answers that stand as rows of `COLUMNS`, by document and time. Each argument narrows the choice."""
    if number is not None:
        month_reports.document(store, number, customer)
    with snapshot(store.engine) as connection:
        heads = issued.heads(connection, month=str(month) if month else None, customer=customer, number=number)
        found = answers.of_documents(connection, [head.number for head in heads])
        statuses = answers.statuses(connection, found)
        names = customers.names(connection, sorted({each.customer for each in found}), undone_too=True)
    return [
        {
            "number": each.number,
            "month": each.month,
            "customer": names[each.customer],
            "answer": "dispute" if each.is_a_dispute else "confirmation",
            "line": each.disputed.line,
            "vehicle": each.disputed.vehicle_key,
            "status": statuses[each.id].value,
            "at": store.calendar.show(each.at_ms - each.at_ms % 1000),
            "by": "customer" if each.by_customer else "office",
            "text": each.disputed.text,
        }
        for each in sorted(found, key=lambda each: (each.number, each.id))
    ]


def _answers_so_far(connection: sa.Connection, number: int) -> list[Answer]:
    """Refuses a document that takes no answer."""
    (head,) = issued.heads(connection, number=number)
    if head.cancels:
        raise Conflict(Message("document {number} is a credit note, which takes no answer", number=number))
    for later in issued.heads(connection, month=head.month, customer=head.customer):
        if later.replaces == number:
            message = Message(
                "statement {number} has been cancelled, and statement {corrected} replaces it",
                number=number,
                corrected=later.number,
            )
            raise Conflict(message)
    return answers.of_documents(connection, [number])


def _open_disputes(connection: sa.Connection, among: list[Answer]) -> list[Answer]:
    statuses = answers.statuses(connection, among)
    return [each for each in among if statuses[each.id] is AnswerStatus.OPEN]


def _disputed(store: Store, document: Statement, position: int, typed: str) -> Disputed:
    text = " ".join(typed.split())
    if not text or len(text) > MAX_TEXT or not is_printable(text):
        raise MileageError(Message("say what is wrong, in 1 to {most} characters that can be printed", most=MAX_TEXT))
    if not 1 <= position <= len(document.lines):
        raise NotFound(Message("document {number} has no line {line}", number=document.number, line=position))
    line = document.lines[position - 1]
    return Disputed(
        line=position,
        text=text,
        vehicle_key=line.vehicle,
        from_ms=typed_time(line.start, store.calendar.zone),
        until_ms=typed_time(line.until, store.calendar.zone),
        metres=round(1000 * abs(line.km or line.term_km or line.waived_km)),
        amount=str(line.amount),
    )


def _named(document: Statement) -> Message:
    return Message(
        "statement {number}, of {month} for {customer}",
        number=document.number,
        month=document.month,
        customer=document.customer,
    )
