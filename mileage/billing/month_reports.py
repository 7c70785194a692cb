"""Reading the documents that have been issued, and the drafts of those that have not."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from mileage.billing import closes, customers, document_status, forecast, issued, links, open_months
from mileage.billing.account import Account, Asked
from mileage.billing.assignments import NOBODY
from mileage.billing.ledger import Ledger
from mileage.billing.months import Month
from mileage.billing.periods import Periods
from mileage.billing.statement import Line, Statement
from mileage.changes import catching_up
from mileage.core import clock
from mileage.core.errors import NotFound
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db.database import snapshot

DOCUMENT_COLUMNS = ["number", "kind", "month", "customer", "contract", "issued", "total_amount", "currency"]
DOCUMENT_COLUMNS += ["cancels", "replaces", "cancelled_by", *document_status.COLUMNS]
_LAST_NUMBER = 2**31 - 1


def statements(store: Store, month: Month, customer: str | None) -> Iterator[Statement]:
    """Give, by customer, the statement that stands for each closed period of that name, and the draft of each open one.

    `customer` is a folded name, and gets exactly one statement, if only an empty one. None stands for every customer
    that has a line.
    """
    return (links.for_programs(each, store.settings) for each in _issued_or_drafted(store, month, customer))


def document(store: Store, number: int, customer: str | None) -> Statement:
    """Give a document as it was issued. With a customer's folded name, another's is `NotFound` like a missing one."""
    with snapshot(store.engine) as connection:
        heads = issued.heads(connection, number=number, customer=customer) if 0 < number <= _LAST_NUMBER else []
        for found in issued.read(connection, heads):
            return links.for_programs(found, store.settings)
    message = Message(
        "there is no document {number}: `mileage documents` lists them",
        on_web="there is no document {number}: see the list of documents",
        number=number,
    )
    raise NotFound(message)


def document_rows(store: Store, month: Month | None, customer: str | None) -> list[dict[str, Any]]:
    """List the issued documents as rows of `DOCUMENT_COLUMNS`, in the order of their numbers."""
    with snapshot(store.engine) as connection:
        heads = issued.heads(connection, month=str(month) if month else None, customer=customer)
        names = customers.names(connection, [customer] if customer else None, undone_too=True)
        statuses = document_status.of(connection, store.calendar, heads)
    credit_notes = {head.cancels: head.number for head in heads if head.cancels}
    rows = []
    for head in heads:
        row = head._asdict() | {"customer": names[head.customer], "cancelled_by": credit_notes.get(head.number)}
        row |= statuses[head.number]
        rows.append({column: row[column] for column in DOCUMENT_COLUMNS})
    return rows


def closed_months(store: Store, customer: str | None) -> list[str]:
    """Give, in order, the months for which the customer has a statement. With None, those that are closed for all."""
    with snapshot(store.engine) as connection:
        if customer is None:
            return closes.months(connection)
        return [head.month for head in issued.statements(connection, None, customer)]


def customer_key(store: Store, typed: str) -> str:
    """Give the folded name of the customer that was typed. Raises `NotFound` if there has never been one."""
    with snapshot(store.engine) as connection:
        return customers.key_of(connection, typed)


def customer_name(store: Store, key: str) -> str:
    """Give the spelling with which a customer was entered, or the key itself if it is unknown."""
    with snapshot(store.engine) as connection:
        return customers.names(connection, [key], undone_too=True).get(key, key)


def _issued_or_drafted(store: Store, month: Month, customer: str | None) -> Iterator[Statement]:
    with snapshot(store.engine) as connection:
        periods = Periods(connection, store.calendar, [customer] if customer else [])
        if periods.is_closed(customer or NOBODY, month):
            heads = issued.statements(connection, str(month), customer)
            yield from issued.read(connection, heads)
            if customer is not None and not heads:
                yield _empty_statement(store, connection, month, customer)
            return
    yield from _with_drafts(store, month, customer)


def _with_drafts(store: Store, month: Month, customer: str | None) -> list[Statement]:
    catching_up.catch_up(store, catching_up.FOR_READING_MONTHS)
    now_ms = clock.now_ms()
    with snapshot(store.engine) as connection:
        ledger = Ledger(store, connection, now_ms, [customer] if customer else None)
        heads = issued.statements(connection, str(month), customer)
        found = {head.customer: each for head, each in zip(heads, issued.read(connection, heads), strict=True)}
        still_open = [key for key in ledger.customers if not ledger.basis.periods.is_closed(key, month)]
        for account in ledger.accounts(Asked(month), still_open):
            lines = _lines_of_draft(connection, ledger, account)
            if lines or customer:
                draft = ledger.statement(account, lines)
                found[account.customer] = forecast.filled_in(draft, account, ledger.basis, now_ms)
        if customer is not None and not found:  # it was closed a moment ago
            return [_empty_statement(store, connection, month, customer)]
    return [found[key] for key in sorted(found)]


def _lines_of_draft(connection: sa.Connection, ledger: Ledger, account: Account) -> list[Line]:
    """Adjustments and credits go on the next statement to be issued, so the draft of a later month has none."""
    period = account.period
    if account.lines == account.own_lines:
        return account.lines
    if not open_months.first_to_close(connection, ledger, period.month, [account.customer]):
        return account.lines
    contracts = {use.contract for use in account.uses}
    return account.own_lines + [line for line in account.true_ups if line.contract in contracts and not line.cause]


def _empty_statement(store: Store, connection: sa.Connection, month: Month, customer: str) -> Statement:
    """Stand in for the statement of a customer that had none in a closed month."""
    statement = Ledger(store, connection, clock.now_ms(), [customer]).empty_statement(customer, month)
    statement.closed = True
    return statement
