"""Mailing customers their documents, each once: which mails are needed, waiting for them, and what became of them."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import answers, customers, issued, mail_content, mail_delivery, mails, month_reports
from mileage.billing.issued import Head
from mileage.billing.mail_server import MailServer
from mileage.billing.mails import Mail, MailStatus
from mileage.billing.months import Month
from mileage.billing.terms import entering
from mileage.core import clock
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.retry import retrying

COLUMNS = ["number", "kind", "month", "customer", "address", "status", "at", "problem", "who", "message_id"]
NO_ADDRESS, NOT_NEEDED = "no_address", "not_needed"
"""The statuses of a document that has no mail."""
WAIT_S = 30
MAX_WAIT_S = 3600
ANSWER_MS = 5000
"""For this long, a mail that was in doubt before a send began is taken to be on its way."""
LOOK_EVERY_S = 0.1
LOOK_S_PER_MAIL = 0.0002
"""Many mails take longer to read, and are read less often."""
ROUND_S = 2

Row = dict[str, Any]
HandOver = Callable[[list[int]], None]
"""Has the workers deliver the waiting mails of the documents with these numbers."""


class Order(NamedTuple):
    """What is to be mailed: a month's documents, or one by its number."""

    month: Month | None
    customer: str | None
    """A folded name, which narrows either."""
    number: int | None
    again: bool = False
    """With a number, mail it although it has gone. With a month, repeat the mails that are in doubt."""
    wait_s: float = WAIT_S
    """How long to wait while no mail goes."""


class _Document(NamedTuple):
    head: Head
    customer: str
    """As it is spelt."""
    addresses: list[str]
    mails: list[Mail]
    is_needed: bool


def send(store: Store, who: str, order: Order, hand_over: HandOver | None = None) -> list[Row]:
    """Mail what has yet to go, from this process unless `hand_over` is given. It is safe to kill, or to run twice.

    Returns a row of `COLUMNS` for each document and address. Its `is_new` says whether this call asked for that mail.
    """
    check(store, order)
    began_ms = clock.now_ms()
    queued = retrying(_queue, store, who, order, hand_over is not None)
    with snapshot(store.engine) as connection:
        numbers = [each.head.number for each in _documents(connection, order)]
        waiting = sorted({mail.number for mail in mails.waiting(connection, numbers)})
    if hand_over and waiting:
        hand_over(waiting)
    _wait(store, numbers, order.wait_s, began_ms, delivers=hand_over is None)
    with snapshot(store.engine) as connection:
        return [row for each in _documents(connection, order) for row in _outcomes(store.calendar, each, queued)]


def is_done(row: Row) -> bool:
    """Whether a row of `send` leaves nothing for a person to do."""
    return row["status"] in (MailStatus.MAILED, NOT_NEEDED)


def listed(store: Store, month: Month | None, customer: str | None) -> list[Row]:
    """List every mail that was ever asked for as rows of `COLUMNS`, by document and time."""
    with snapshot(store.engine) as connection:
        found = _documents(connection, Order(month, customer, None))
    return [_row(store.calendar, each, mail) for each in found for mail in each.mails]


def check(store: Store, order: Order) -> None:
    """Refuse, before anything is stored, what could not work."""
    if (order.month is None) == (order.number is None):
        raise MileageError(Message("give either a month or a document's number"))
    if not 0 <= order.wait_s <= MAX_WAIT_S:
        raise MileageError(Message("the wait must be from 0 to {most:,} seconds", most=MAX_WAIT_S))
    if order.number is not None:
        month_reports.document(store, order.number, order.customer)
    with snapshot(store.engine) as connection:
        if order.month and not issued.heads(connection, month=str(order.month), customer=order.customer):
            raise NotFound(Message("nothing has been issued for {month}, and no draft is mailed", month=order.month))
        MailServer.configured(store.settings)
        mail_content.sender(connection, store.settings)


def _documents(connection: sa.Connection, order: Order) -> list[_Document]:
    """A statement that was cancelled before its customer saw it is not needed, and neither is its credit note.

    A credit note that is asked for by its number is, since its statement may have gone by post.
    """
    if order.number is None:
        heads = issued.heads(connection, month=str(order.month) if order.month else None, customer=order.customer)
    else:
        (head,) = issued.heads(connection, number=order.number)
        heads = issued.heads(connection, month=head.month, customer=head.customer)
    numbers = [head.number for head in heads]
    known = customers.read(connection, sorted({head.customer for head in heads}), undone_too=True)
    by_number = mails.of_documents(connection, numbers)
    mailed = {number for number, own in by_number.items() if any(mail.may_have_arrived for mail in own)}
    answered = {each.number for each in answers.of_documents(connection, numbers)}
    cancelled = {head.cancels for head in heads}

    found = []
    for head in heads:
        if head.cancels:
            was_asked_for = head.number == order.number or bool(mails.latest(by_number[head.number]))
            is_needed = was_asked_for or head.cancels in mailed or head.cancels in answered
        else:
            is_needed = head.number in mailed or head.number not in cancelled
        if order.number in (None, head.number):
            customer = known[head.customer]
            addresses = customer.email.split(", ") if customer.email else []
            found.append(_Document(head, customer.customer, addresses, by_number[head.number], is_needed))
    return found


def _queue(store: Store, who: str, order: Order, for_workers: bool) -> set[tuple[int, str]]:
    """Store the mails that are wanted as waiting. Returns each one's document, and its address in lower case."""
    queued = set[tuple[int, str]]()
    with entering(store) as connection:
        for document in _documents(connection, order):
            number = document.head.number
            latest = mails.latest(document.mails)
            wanted = _wanted_addresses(document, order)
            for key, mail in latest.items():
                if mail.has_yet_to_go and key not in wanted:
                    mails.change(connection, mail, MailStatus.WITHDRAWN)
            for key, address in wanted.items():
                before = latest.get(key)
                if before and before.has_yet_to_go:
                    mails.start_over(connection, before, who, for_workers)
                else:
                    mails.add(connection, number, address, _copy_after(before), who, for_workers)
                queued.add((number, key))
    return queued


def _wanted_addresses(document: _Document, order: Order) -> dict[str, str]:
    """Give the addresses that are to get the document now, by their lower case.

    A new address gets it only while some mail of it has yet to go, as after a mistyped one is put right.
    """
    if not document.is_needed:
        return {}
    latest = mails.latest(document.mails)
    repeats_all = order.again and order.number is not None
    repeats_doubts = order.again and any(mail.status is MailStatus.IN_DOUBT for mail in latest.values())
    is_unfinished = not latest or repeats_doubts or any(mail.has_yet_to_go for mail in latest.values())

    def is_wanted(before: Mail | None) -> bool:
        if before is None:
            return is_unfinished
        return before.has_yet_to_go or (order.again and before.status is MailStatus.IN_DOUBT)

    by_key = {address.lower(): address for address in document.addresses}
    return {key: address for key, address in by_key.items() if repeats_all or is_wanted(latest.get(key))}


def _copy_after(before: Mail | None) -> int:
    if before is None:
        return 1
    return before.copy + 1 if before.status is MailStatus.MAILED else before.copy


def _wait(store: Store, numbers: list[int], wait_s: float, began_ms: int, delivers: bool) -> None:
    """Return once none of these documents' mails is under way, or none has ended for so long.

    If this process delivers, it tries each at least once.
    """
    fewest = None
    deadline = time.monotonic()
    while True:
        if delivers:
            mail_delivery.deliver_due(store, numbers, ROUND_S)
        with snapshot(store.engine) as connection:
            found = [mail for own in mails.of_documents(connection, numbers).values() for mail in own]
        waiting = [mail for mail in found if mail.status is MailStatus.WAITING]
        with_the_server = [mail for mail in found if _may_get_an_answer(mail, began_ms)]
        under_way = len(waiting) + len(with_the_server)
        if not under_way:
            return
        if fewest is None or under_way < fewest:
            fewest = under_way
            deadline = time.monotonic() + wait_s

        now_ms = clock.now_ms()
        if delivers and any(not mail.failures and mail.due_ms <= now_ms for mail in waiting):
            continue
        if time.monotonic() >= deadline:
            return
        time.sleep(LOOK_EVERY_S + len(found) * LOOK_S_PER_MAIL)


def _may_get_an_answer(mail: Mail, waiting_since_ms: int) -> bool:
    """Whether another process seems to be handing it over. If so, it is in doubt for only a moment."""
    if mail.status is not MailStatus.IN_DOUBT or mail.problem:
        return False
    return mail.changed_ms >= waiting_since_ms or clock.now_ms() < mail.changed_ms + ANSWER_MS


def _outcomes(calendar: Calendar, document: _Document, queued: set[tuple[int, str]]) -> Iterator[Row]:
    latest = mails.latest(document.mails)
    for key, mail in latest.items():
        yield _row(calendar, document, mail) | {"is_new": (mail.number, key) in queued}
    if not latest:
        status = NO_ADDRESS if document.is_needed else NOT_NEEDED
        yield _about(document) | {"status": status, "is_new": False}


def _about(document: _Document) -> Row:
    head = document.head
    about = {"number": head.number, "kind": head.kind, "month": head.month, "customer": document.customer}
    return dict.fromkeys(COLUMNS) | about


def _row(calendar: Calendar, document: _Document, mail: Mail) -> Row:
    return _about(document) | {
        "address": mail.address,
        "status": mail.status.value,
        "at": calendar.show(mail.changed_ms - mail.changed_ms % 1000),
        "problem": mail.problem,
        "who": mail.who,
        "message_id": mail.message_id or None,
    }
