"""The final statement of a contract that has ended: all that is due for it, without waiting for a month's close.

It closes no month. The customer's next statement leaves out what this has billed, and adjusts whatever has moved since.
"""

from functools import partial
from typing import Any

from mileage.billing import assignments, billed, closes, closing, contracts, issued, issuing, lost_statements
from mileage.billing.account import Asked
from mileage.billing.contracts import Contract
from mileage.billing.issuing import Issue
from mileage.billing.ledger import Ledger
from mileage.billing.months import Month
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
        contract = contracts.find(store.calendar, assignments.read(connection), number)
        _check_has_ended(contract, now_ms)
        lost_statements.refuse(lost_statements.noted(connection))
        key = contract.customer
        ledger = Ledger(store, connection, now_ms, [key])
        periods = ledger.basis.periods

        # It may have been billed beyond its end, if that was entered late.
        billed_months = [Month.read(each) for each in billed.read_balances(connection, [key])[key].partly_billed]
        if last_close := periods.last_close(key):
            billed_months.append(last_close.month)
        month = max([periods.month_at(key, contract.until_ms - 1), *billed_months])

        first_open = periods.first_open(key) or periods.month_at(key, contract.from_ms)
        holding = Holding(store, connection, max(month, first_open), now_ms, [key])
        open_findings = 0
        for each in first_open.through(max(month, first_open)):
            count = holding.open_count(each, partial(_bears_on, contract))
            if count and not force:
                raise MileageError(closing.findings_are_open(each, count))
            open_findings += count

        asked = Asked(month, contract=contract, seen=closes.seen_now(connection))
        (account,) = ledger.accounts(asked, [key])
        if not account.lines:
            return closing.reply(month, None)
        statement = ledger.statement(account, account.lines)
        statement.kind = "final"
        statement.contract = contract.number
        statement.start = min((line.start for line in account.own_lines), default=statement.start)
        statement.until = store.calendar.show(contract.until_ms) if account.own_lines else statement.until
        document = issued.pack(key, statement, issuing.time_of_issue(store.calendar, now_ms))
        issue = Issue([key], issuing.so_far(connection, [key]), [document], [account.booking], from_ms=contract.from_ms)

    what = Message("the final statement of {contract}", contract=contract.number)
    stored = retrying(issuing.store_all, store, author, issuing.CLOSE, closing.forced(what, open_findings), issue)
    return closing.reply(month, stored, open_findings=open_findings)


def _check_has_ended(contract: Contract, now_ms: int) -> None:
    if contract.until_ms > now_ms:
        message = Message(
            "the contract {contract} has not ended: enter the return with `mileage unassign {vehicle} --from TIME`",
            on_web="the contract {contract} has not ended: first enter the return of {vehicle}",
            contract=contract.number,
            vehicle=max(contract.assignments, key=lambda each: each.until_ms).vehicle_key,
        )
        raise MileageError(message)


def _bears_on(contract: Contract, part: Part) -> bool:
    """A finding that names no vehicle is about the customer's whole amount."""
    own = (each for each in contract.assignments if part.vehicle in ("", each.vehicle_key))
    return any(each.overlaps(part.from_ms, part.until_ms) for each in own)
