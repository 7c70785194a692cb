"""Closing a month: issuing its statements, which never change afterwards."""

from collections.abc import Collection
from functools import partial
from typing import Any

import sqlalchemy as sa

from mileage.billing import closes, customers, issued, issuing, lost_statements, open_months
from mileage.billing.account import Asked
from mileage.billing.assignments import NOBODY
from mileage.billing.closes import Close
from mileage.billing.issuing import Issue, Stored
from mileage.billing.ledger import Ledger
from mileage.billing.months import Month
from mileage.billing.periods import Periods
from mileage.changes import catching_up, log
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.findings.holding import Holding

_ASSIGN_FIRST = Message("see `mileage assign`", on_web="assign a vehicle first")
_ASSIGN_OR_GIVE_UP = Message(
    "see `mileage assign`, or give --force and --reason to close it unbilled",
    on_web="assign a vehicle first, or force the close and give a reason to close it unbilled",
)


def close(store: Store, author: log.Author, month: Month, force: bool, customer: str | None = None) -> dict[str, Any]:
    """Issue the month's statements, one for each customer that has a line. It either issues all of them or none.

    `customer` is a folded name, and closes only that one's period. So does a close before the calendar's month has
    ended, for each customer whose billing day has come.

    1. Refuse a period that has not ended. Then bring the jobs, the change feed and the findings up to date.
    2. Take a snapshot, which locks nothing, and note how far the change feed and the log go in it. Stop if the month
       is closed already.
    3. Refuse if statements were lost, if nobody has ever been assigned a vehicle, or if an earlier month must be
       closed or reviewed first.
    4. Refuse if a finding is open, unless `force` is given.
    5. For each customer, work out what is due by the month's end, less what has been billed: see `ledger`.
    6. If nobody is assigned in this month, refuse to leave km unbilled for good, unless given `force` and a reason.
    7. In one short transaction, number and store the statements, with the close and what has now been billed. If one of
       the customers has been billed since the snapshot, start again.

    Only step 7 stores anything of the close. The days stay live: a point that comes after the snapshot is not in these
    statements, and the next close finds it in its step 5, by starting from what step 2 noted.

    `force` goes past the findings of this month only. Earlier open months with nothing to bill close with this one.

    Returns `id`, the close's line in the log; the `month`; how many `statements` there are, and their `numbers`; how
    many findings were `forced`; and the `unassigned_km` that nobody was billed for. `is_for_all` is false if only some
    customers have closed. If the month was closed already, `id` is None.
    """
    return issuing.until_not_overtaken(partial(_close, store, author, month, force, customer))


def _close(store: Store, author: log.Author, month: Month, force: bool, customer: str | None) -> dict[str, Any]:
    # 1. Refuse a period that has not ended, and bring the jobs, the change feed and the findings up to date.
    now_ms = clock.now_ms()
    only = _whose_periods_have_ended(store, month, now_ms, customer)
    need = catching_up.EVERYTHING if only is None else catching_up.FOR_BILLING_SOME
    catching_up.catch_up(store, need, before_ms=store.calendar.end_ms(month.last) - 1, until=month.last)

    # 2. Take a snapshot, and note how far the change feed and the log go in it.
    with snapshot(store.engine) as connection:
        ledger = Ledger(store, connection, now_ms, only)
        periods = ledger.basis.periods
        keys = [key for key in ledger.customers if not periods.is_closed(key, month)]
        if periods.is_closed(NOBODY, month) or (only is not None and not keys):
            return reply(month, None, is_for_all=only is None)
        closing = None if only is None else keys
        issue = Issue(closing, issuing.so_far(connection, closing), close=Close(month, closes.seen_now(connection)))
        issue.closed_days = periods.days_to_keep(keys)
        issue.from_ms = min((periods.open_from_ms(key) for key in keys), default=0)

        # 3. Refuse if this month cannot be the next to close.
        lost_statements.refuse(lost_statements.noted(connection))
        if not (ledger.basis.assigned or periods.last_close_of_all or issue.so_far.last_number):
            raise MileageError(_nothing_to_bill(month, _ASSIGN_FIRST))
        holding = Holding(store, connection, month, now_ms, closing)
        _check_earlier_months(connection, ledger, holding, month, keys if closing else [*keys, NOBODY])

        # 4. Refuse if a finding is open.
        open_findings = holding.open_count(month)
        if open_findings and not force:
            raise MileageError(findings_are_open(month, open_findings))

        # 5. Work out each customer's statement.
        issued_at = issuing.time_of_issue(store.calendar, now_ms)
        for account in ledger.accounts(Asked(month), keys):
            issue.bookings.append(account.booking)
            if account.lines:
                issue.documents.append(
                    issued.pack(account.customer, ledger.statement(account, account.lines), issued_at)
                )
        issue.documents.sort(key=lambda each: each.head.customer)

    # 6. With nobody assigned, give up km only if the author means to.
    if only is None and not any(map(ledger.meter_of(month).vehicles_of, ledger.customers)):
        is_first_close = periods.last_close_of_all is None  # which also closes all earlier time
        gives_up_km = holding.has_unbilled_km(month) or is_first_close
        is_meant = force and bool(author.reason.strip())
        if gives_up_km and not is_meant:
            raise MileageError(_nothing_to_bill(month, _ASSIGN_OR_GIVE_UP))

    # 7. Store it all in one transaction.
    what = Message("{month}: {statements}", month=str(month), statements=counted(len(issue.documents), "statement"))
    if customer is not None:
        what = Message("{close}, for {customer}", close=what, customer=ledger.customers[customer].customer)
    stored = retrying(issuing.store_all, store, author, issuing.CLOSE, forced(what, open_findings), issue)
    return reply(month, stored, only is None, open_findings, holding.unassigned_m(month))


def _whose_periods_have_ended(store: Store, month: Month, now_ms: int, customer: str | None) -> list[str] | None:
    """Give the customers to close, or None for all. It refuses if there are none."""
    if customer is None and store.calendar.end_ms(month.last) <= now_ms:
        return None
    with snapshot(store.engine) as connection:
        keys = sorted(customers.billing_days(connection, None)) if customer is None else [customer]
        periods = Periods(connection, store.calendar, keys)
    if ended := [key for key in keys if periods.of(key, month).until_ms <= now_ms]:
        return ended
    message = Message(
        "{month} has not ended yet: `mileage statement {month}` shows the drafts",
        on_web="{month} has not ended yet: until then, its statements are drafts",
        month=month,
    )
    raise MileageError(message)


def _check_earlier_months(
    connection: sa.Connection, ledger: Ledger, holding: Holding, month: Month, keys: Collection[str]
) -> None:
    """A close also closes the months that it skips, so they must have nothing to bill and no open finding."""
    if earlier := open_months.first_to_close(connection, ledger, month, keys):
        raise MileageError(Message("months close in order: close {earlier} first", earlier=earlier))
    for skipped in open_months.before(connection, ledger, month, keys):
        if open_findings := holding.open_count(skipped):
            message = Message(
                "months close in order: {month} has {findings} open: "
                "see `mileage review {month}`, and then mend or accept each, or close that month first",
                on_web="months close in order: {month} has {findings} open: "
                "see its review, and then mend or accept each, or close that month first",
                month=skipped,
                findings=counted(open_findings, "finding"),
            )
            raise MileageError(message)


def forced(what: Message, open_findings: int) -> Message:
    """Say in the log how many findings a document was issued past, if any."""
    if not open_findings:
        return what
    return Message("{close}, forced past {findings}", close=what, findings=counted(open_findings, "finding"))


def findings_are_open(month: Month, count: int) -> Message:
    return Message(
        "{month} has {findings} open: see `mileage review {month}`, and then mend or accept each, or give --force",
        on_web="{month} has {findings} open: see its review, and then mend or accept each, or force the close",
        month=month,
        findings=counted(count, "finding"),
    )


def reply(
    month: Month, stored: Stored | None, is_for_all: bool = False, open_findings: int = 0, unassigned_m: int = 0
) -> dict[str, Any]:
    numbers = stored.numbers if stored else []
    return {
        "id": stored.entry if stored else None,
        "month": str(month),
        "statements": len(numbers),
        "numbers": numbers,
        "is_for_all": is_for_all,
        "forced": open_findings,
        "unassigned_km": unassigned_m / 1000,
    }


def _nothing_to_bill(month: Month, advice: Message) -> Message:
    return Message(
        "nobody is assigned a vehicle in {month}, so there is nothing to bill: {advice}", month=month, advice=advice
    )
