"""Putting a statement right: a credit note cancels it, and a corrected one is issued in its place.

The corrected one is worked out like any other, as what is due less what has been billed. So whatever it mends is not
adjusted again on the next statement.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.billing import (
    causes,
    closes,
    closing,
    customers,
    final_statements,
    issued,
    issuing,
    lost_statements,
    month_reports,
)
from mileage.billing.account import Account, Asked
from mileage.billing.issuing import Issue
from mileage.billing.ledger import Ledger
from mileage.billing.months import Month
from mileage.billing.statement import Adjusts, Charge, Line, LineDay, Statement
from mileage.changes import catching_up, log
from mileage.core import clock
from mileage.core.errors import Conflict, MileageError, NotFound
from mileage.core.identity import folded_name
from mileage.core.messages import COMMA, Message, joined
from mileage.corrections.entries import need_reason
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.findings.holding import Holding

_OF_NO_MONTH = ("true_up", "credit")
_ADJUSTS: dict[str, Adjusts] = {"fee": "fee", "minimum": "minimum"}
_ADDING_UP = ["km", "measured_km", "estimated_km", "adjusted_km", "private_km", "waived_km"]
_ADDING_UP += ["included_km", "beyond_km", "term_km", "shared_km"]


class _Corrected(NamedTuple):
    account: Account
    statement: Statement
    open_findings: int


def number_of(store: Store, month: Month, customer: str) -> int:
    """Give the number of the customer's statement of that month, or with none that of its only final statement."""
    with snapshot(store.engine) as connection:
        standing = issued.standing(issued.heads(connection, month=str(month), customer=customer))
        name = customers.names(connection, [customer], undone_too=True)[customer]
    found = [head for head in standing if head.kind == "statement"] or standing
    if not found:
        raise NotFound(Message("{customer} has been issued no statement for {month}", customer=name, month=month))
    if len(found) > 1:
        message = Message(
            "{customer} has the final statements {numbers} for {month}: give the number of one",
            customer=name,
            numbers=joined([str(head.number) for head in found], COMMA),
            month=month,
        )
        raise MileageError(message)
    return found[0].number


def reissue(store: Store, author: log.Author, number: int, force: bool) -> dict[str, Any]:
    """Take the number of a statement or a final one. The author must give a reason, which both new documents show.

    It refuses if doubtful km have come since, and nobody has seen them, unless `force` is given.

    Returns `id`, its line in the log, and the numbers of the `cancelled` statement, the `credit_note` and the new
    `statement`.
    """
    need_reason(author)
    cancelled = month_reports.document(store, number, None)
    return issuing.until_not_overtaken(partial(_reissue, store, author, cancelled, force))


def _reissue(store: Store, author: log.Author, cancelled: Statement, force: bool) -> dict[str, Any]:
    now_ms = clock.now_ms()
    month = cancelled.month
    key = folded_name(cancelled.customer)
    catching_up.catch_up(store, catching_up.FOR_BILLING_SOME)
    with snapshot(store.engine) as connection:
        lost_statements.refuse(lost_statements.noted(connection))
        standing = issued.standing(issued.heads(connection, month=month, customer=key))
        if all(head.number != cancelled.number for head in standing):
            raise Conflict(
                Message("document {number} is a credit note, or is cancelled already", number=cancelled.number)
            )
        ledger = Ledger(store, connection, now_ms, [key])
        correct = _corrected_final if cancelled.kind == "final" else _corrected_statement
        account, corrected, open_findings = correct(store, connection, ledger, cancelled, force)
        corrected.replaces = cancelled.number

        credit_note = ledger.statement(account, [_negated(line) for line in cancelled.lines])
        credit_note.kind = "credit_note"
        credit_note.cancels = cancelled.number
        if cancelled.kind == "final":
            credit_note.month = cancelled.month
            credit_note.start = cancelled.start
            credit_note.until = cancelled.until
        corrected.reason = credit_note.reason = " ".join(author.reason.split())
        issued_at = issuing.time_of_issue(store.calendar, now_ms)
        documents = [issued.pack(key, each, issued_at) for each in (credit_note, corrected)]
        issue = Issue(
            [key], issuing.so_far(connection, [key]), documents, [account.booking], from_ms=account.period.from_ms
        )

    what = Message(
        "statement {number}, of {month} for {customer}",
        number=cancelled.number,
        month=month,
        customer=corrected.customer,
    )
    stored = retrying(issuing.store_all, store, author, issuing.REISSUE, closing.forced(what, open_findings), issue)
    credit_note_number, statement_number = stored.numbers
    return {
        "id": stored.entry,
        "month": month,
        "cancelled": cancelled.number,
        "credit_note": credit_note_number,
        "statement": statement_number,
    }


def _corrected_statement(
    store: Store, connection: sa.Connection, ledger: Ledger, cancelled: Statement, force: bool
) -> _Corrected:
    key = folded_name(cancelled.customer)
    month = Month.read(cancelled.month)
    until_ms = ledger.basis.periods.of(key, month).until_ms
    first_open = ledger.basis.periods.first_open(key) or month
    holding = Holding(store, connection, first_open, clock.now_ms(), [key])
    open_findings = holding.open_count(first_open, lambda part: part.holds_reissue and part.from_ms < until_ms)
    if open_findings and not force:
        raise MileageError(closing.findings_are_open(first_open, open_findings))

    (account,) = ledger.accounts(Asked(month, cancelled=cancelled, seen=closes.seen_now(connection)), [key])
    return _Corrected(
        account, ledger.statement(account, _corrected_lines(connection, account, cancelled)), open_findings
    )


def _corrected_final(
    store: Store, connection: sa.Connection, ledger: Ledger, cancelled: Statement, force: bool
) -> _Corrected:
    """It bills its months in full again, and so refuses if another document has billed a part of them."""
    contract = final_statements.ended_contract(store, connection, cancelled.contract, clock.now_ms())
    refusal = Message(
        "the contract {contract} has been adjusted or given away since that statement: "
        "`mileage close --contract {contract}` bills what is still due",
        on_web="the contract {contract} has been adjusted or given away since that statement: "
        "close it again to bill what is still due",
        contract=contract.number,
    )
    if contract.customer != folded_name(cancelled.customer):
        raise Conflict(refusal)
    periods = ledger.basis.periods
    month = max(final_statements.last_month(connection, periods, contract), Month.read(cancelled.month))
    open_findings = final_statements.check_findings(store, connection, periods, contract, month, force)

    asked = Asked(month, contract, cancelled, closes.seen_now(connection))
    (account,) = ledger.accounts(asked, [contract.customer])
    months = {str(each) for each in asked.billed_again}
    replaced = list[Line]()
    repeated = list[Line]()
    for line in cancelled.lines:
        if line.kind not in _OF_NO_MONTH:
            is_replaced = line.month in months and line.contract == contract.number
            (replaced if is_replaced else repeated).append(structs.replace(line))
    on_it = sum(round(1000 * line.km) for line in replaced), sum(line.amount for line in replaced)
    on_all = sum(use.metres for use in account.taken_back), sum(use.total for use in account.taken_back)
    if on_it != on_all:
        raise Conflict(refusal)
    lines = [*account.own_lines, *account.true_ups, *repeated, *account.adjustments, *account.credits]
    return _Corrected(account, final_statements.as_final(ledger, account, lines, contract), open_findings)


def _corrected_lines(connection: sa.Connection, account: Account, cancelled: Statement) -> list[Line]:
    """Its own month is billed in full, less what other documents have billed of it.

    What the cancelled one billed for earlier months comes again, followed by what those have moved since.
    """
    month = cancelled.month
    own = _without_what_cancels_out([*account.own_lines, *_billed_elsewhere(connection, account.customer, cancelled)])
    earlier = [
        structs.replace(line) for line in cancelled.lines if line.month != month and line.kind not in _OF_NO_MONTH
    ]
    return [*own, *account.true_ups, *earlier, *account.adjustments, *account.credits]


def _billed_elsewhere(connection: sa.Connection, customer: str, cancelled: Statement) -> Iterator[Line]:
    """Take back each line that a final statement or a later one has for the cancelled statement's month."""
    standing = issued.standing(issued.heads(connection, customer=customer))
    others = [head for head in standing if head.month >= cancelled.month and head.number != cancelled.number]
    for document in issued.read(connection, others):
        for line in document.lines:
            if line.month == cancelled.month and line.kind not in (*_OF_NO_MONTH, "waiver"):
                taken_back = _negated(line)
                taken_back.adjusts = line.adjusts or _ADJUSTS.get(line.kind, "distance")
                taken_back.kind = "adjustment"
                taken_back.cause = causes.as_text([causes.BILLED_ALREADY])
                taken_back.billed_on = document.number
                taken_back.log = []
                yield taken_back


def _without_what_cancels_out(lines: list[Line]) -> list[Line]:
    """Leave out each contract that other documents have billed all of, as a final statement has."""
    by_contract = defaultdict[str, list[Line]](list)
    for line in lines:
        by_contract[line.contract].append(line)

    def is_billed_elsewhere(own: list[Line]) -> bool:
        metres_by_vehicle = Counter[str]()
        for line in own:
            metres_by_vehicle[line.vehicle] += round(1000 * line.km)
        is_nothing = not sum(line.amount for line in own) and not any(metres_by_vehicle.values())
        return is_nothing and any(line.billed_on for line in own)

    billed_elsewhere = {contract for contract, own in by_contract.items() if is_billed_elsewhere(own)}
    return [line for line in lines if line.contract not in billed_elsewhere]


def _negated(line: Line) -> Line:
    """The line that takes this one back. It has no range, and says nothing more of how the km were measured."""
    return structs.replace(
        line,
        **{name: 0 - getattr(line, name) for name in _ADDING_UP},
        amount=0 - line.amount,
        months=None if line.months is None else -line.months,
        charges=[Charge(-each.km, each.per_km, each.zone) for each in line.charges],
        days=[LineDay(each.date, -each.km, 0 - each.estimated_km) for each in line.days],
        low_km=None,
        high_km=None,
        odometer_start_km=None,
        odometer_end_km=None,
        odometer_start_estimated=False,
        odometer_end_estimated=False,
        differences=[],
        carried_km=0.0,
        jobs=[],
    )
