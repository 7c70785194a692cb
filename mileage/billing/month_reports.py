"""Reading a month's statements, before and after its close."""

from collections.abc import Iterator

from mileage.billing import customers, issued
from mileage.billing.ledger import Ledger
from mileage.billing.months import Month
from mileage.billing.statement import Statement, decode
from mileage.changes import catching_up
from mileage.core import clock
from mileage.days.store import Store
from mileage.db.database import snapshot


def statements(store: Store, month: Month, customer: str | None) -> Iterator[Statement]:
    """Give the statements that were issued for a closed month, or the drafts of an open one.

    `customer` is a folded name, and gets exactly one statement, if only an empty one. None stands for every customer
    that has a line.
    """
    any_was_issued = False
    with snapshot(store.engine) as connection:
        is_closed = issued.is_closed(month, issued.closes(connection))
        if is_closed:
            for content in issued.read(connection, str(month), customer):
                any_was_issued = True
                yield decode(content)
    if not is_closed:
        yield from _drafts(store, month, customer)
    elif customer is not None and not any_was_issued:
        yield _empty_statement(store, month, customer)


def closed_months(store: Store, customer: str | None) -> list[str]:
    """Give, in order, the months for which the customer has a statement. With None, give the month of every close."""
    with snapshot(store.engine) as connection:
        if customer is None:
            return list(issued.closes(connection))
        return issued.months_of(connection, customer)


def customer_key(store: Store, typed: str) -> str:
    """Give the folded name of the customer that was typed. Raises `NotFound` if there has never been one."""
    with snapshot(store.engine) as connection:
        return customers.key_of(connection, typed)


def customer_name(store: Store, key: str) -> str:
    """Give the spelling with which a customer was entered, or the key itself if it is unknown."""
    with snapshot(store.engine) as connection:
        return customers.names(connection, [key], undone_too=True).get(key, key)


def _drafts(store: Store, month: Month, customer: str | None) -> list[Statement]:
    catching_up.catch_up(store, catching_up.FOR_READING_MONTHS)
    with snapshot(store.engine) as connection:
        ledger = Ledger(store, connection, month, clock.now_ms(), customer)
        ledger.measure()
        # Adjustments go on the next statement to be issued, so the draft of a later month has none.
        if ledger.closes and not ledger.earlier_month_to_close():
            ledger.find_adjustments()
        return [ledger.with_forecast(key, draft) for key, draft in ledger.drafts()]


def _empty_statement(store: Store, month: Month, customer: str) -> Statement:
    """Stand in for the statement of a customer that had none in a closed month."""
    with snapshot(store.engine) as connection:
        unmeasured = Ledger(store, connection, month, clock.now_ms(), customer)
        statement = dict(unmeasured.drafts())[customer]
    statement.closed = True
    statement.currency = ""
    return statement
