"""The final statement of a contract that has ended: all that is due for it, without waiting for a month's close.

It closes no month. The customer's next statement leaves out what this has billed, and adjusts whatever has moved since.
"""

from functools import partial
from typing import Any

import sqlalchemy as sa

from mileage.billing import assignments, billed, closes, closing, contracts, issued, issuing, lost_statements
from mileage.billing.account import Account, Asked
from mileage.billing.contracts import Contract
from mileage.billing.issuing import Issue
from mileage.billing.ledger import Ledger
from mileage.billing.months import Month
from mileage.billing.periods import Periods
from mileage.billing.statement import Line, Statement
from mileage.changes import catching_up, log
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.findings.finding import Part
from mileage.findings.holding import Holding


def issue_final(store: Store, author: log.Author, number: str, force: bool) -> dict[str, Any]:
    """It refuses while one of the contract's findings is open, unless `force` is given.

    Returns what `closing.close` does. If all that is due has been billed, `id` is None and nothing is issued.
    """
    return issuing.until_not_overtaken(partial(_issue_final, store, author, number, force))


def _issue_final(store: Store, author: log.Author, number: str, force: bool) -> dict[str, Any]:
    now_ms = clock.now_ms()
    catching_up.catch_up(store, catching_up.FOR_BILLING_SOME)
    with snapshot(store.engine) as connection:
        contract = ended_contract(store, connection, number, now_ms)
        lost_statements.refuse(lost_statements.noted(connection))
        key = contract.customer
        ledger = Ledger(store, connection, now_ms, [key])
        month = last_month(connection, ledger.basis.periods, contract)
        open_findings = check_findings(store, connection, ledger.basis.periods, contract, month, force)

        asked = Asked(month, contract=contract, seen=closes.seen_now(connection))
        (account,) = ledger.accounts(asked, [key])
        if not account.lines:
            return closing.reply(month, None)
        statement = as_final(ledger, account, account.lines, contract)
        document = issued.pack(key, statement, issuing.time_of_issue(store.calendar, now_ms))
        issue = Issue([key], issuing.so_far(connection, [key]), [document], [account.booking], from_ms=contract.from_ms)

    what = Message("the final statement of {contract}", contract=contract.number)
    stored = retrying(issuing.store_all, store, author, issuing.CLOSE, closing.forced(what, open_findings), issue)
    return closing.reply(month, stored, open_findings=open_findings)


def last_month(connection: sa.Connection, periods: Periods, contract: Contract) -> Month:
    """That of its end. If the end was entered late, it may have been billed beyond that."""
    key = contract.customer
    billed_months = [Month.read(each) for each in billed.read_balances(connection, [key])[key].partly_billed]
    if last_close := periods.last_close(key):
        billed_months.append(last_close.month)
    return max([periods.month_at(key, contract.until_ms - 1), *billed_months])


def check_findings(
    store: Store, connection: sa.Connection, periods: Periods, contract: Contract, month: Month, force: bool
) -> int:
    """Refuse if one of the contract's findings is open, unless `force` is given. Returns how many are."""
    key = contract.customer
    first_open = periods.first_open(key) or periods.month_at(key, contract.from_ms)
    holding = Holding(store, connection, max(month, first_open), clock.now_ms(), [key])
    open_findings = 0
    for each in first_open.through(max(month, first_open)):
        count = holding.open_count(each, partial(_bears_on, contract))
        if count and not force:
            raise MileageError(closing.findings_are_open(each, count))
        open_findings += count
    return open_findings


def as_final(ledger: Ledger, account: Account, lines: list[Line], contract: Contract) -> Statement:
    statement = ledger.statement(account, lines)
    statement.kind = "final"
    statement.contract = contract.number
    if account.own_lines:
        statement.start = min(line.start for line in account.own_lines)
        statement.until = ledger.basis.calendar.show(contract.until_ms)
    return statement


def ended_contract(store: Store, connection: sa.Connection, number: str, now_ms: int) -> Contract:
    """Give the contract with that number, or refuse if it is unknown or goes on."""
    contract = contracts.find(store.calendar, assignments.read(connection), number)
    if contract.until_ms > now_ms:
        message = Message(
            "the contract {contract} has not ended: enter the return with `mileage unassign {vehicle} --from TIME`",
            on_web="the contract {contract} has not ended: first enter the return of {vehicle}",
            contract=contract.number,
            vehicle=max(contract.assignments, key=lambda each: each.until_ms).vehicle_key,
        )
        raise MileageError(message)
    return contract


def _bears_on(contract: Contract, part: Part) -> bool:
    """A finding that names no vehicle is about the customer's whole amount."""
    own = (each for each in contract.assignments if part.vehicle in ("", each.vehicle_key))
    return any(each.overlaps(part.from_ms, part.until_ms) for each in own)
