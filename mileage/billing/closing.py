"""Closing a month: issuing its statements, which never change afterwards."""

from typing import Any, NamedTuple

from msgspec import json

from mileage.billing import issued, lost_statements
from mileage.billing.issued import BilledRow, Seen, StatementRow
from mileage.billing.ledger import Ledger
from mileage.billing.months import Month
from mileage.changes import catching_up, log
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.days.store import Store
from mileage.db.database import snapshot, transaction
from mileage.db.retry import retrying
from mileage.findings.listing import Holding

_ASSIGN_FIRST = Message("see `mileage assign`", on_web="assign a vehicle first")
_ASSIGN_OR_GIVE_UP = Message(
    "see `mileage assign`, or give --force and --reason to close it unbilled",
    on_web="assign a vehicle first, or force the close and give a reason to close it unbilled",
)


class _Close(NamedTuple):
    """All that a close has worked out in its snapshot, and has yet to store."""

    month: Month
    earlier_closes: set[str]
    """The months that had been closed when the snapshot was taken."""
    seen: Seen
    statements: list[StatementRow]
    billed: list[BilledRow]
    forced: int
    """How many open findings it went past."""


def close(store: Store, author: log.Author, month: Month, force: bool) -> dict[str, Any]:
    """Issue the month's statements, one for each customer that has a line. It either issues all of them or none.

    1. Refuse a month that has not ended. Then bring the jobs, the change feed and the findings up to date.
    2. Take a snapshot, which locks nothing, and note how far the change feed and the log go in it. Stop if the month
       is closed already.
    3. Refuse if statements were lost, if nobody has ever been assigned a vehicle, or if an earlier month must be
       closed or reviewed first.
    4. Refuse if a finding is open, unless `force` is given. Then measure each vehicle's month.
    5. Measure again what may have moved in the closed months. Each difference from what was billed is an adjustment.
    6. Price the month, and write each customer's statement: this month's lines, and then the adjustments.
    7. If nobody is assigned in this month, refuse to leave km unbilled for good, unless given `force` and a reason.
    8. In one short transaction, store the close, the statements, and what each vehicle's month was billed at.

    Only step 8 stores anything of the close. The days stay live: a point that comes after the snapshot is not in these
    statements, and the next close finds it in its step 5, by starting from what step 2 noted.

    `force` goes past the findings of this month only. Earlier open months with nothing to bill close with this one.

    Returns `id`, the close's line in the log; the `month`; the numbers of `statements` and of findings that were
    `forced`; and the `unassigned_km` that nobody was billed for. If the month was closed already, `id` is None.
    """
    # 1. Refuse a month that has not ended, and bring the jobs, the change feed and the findings up to date.
    now_ms = clock.now_ms()
    end_ms = store.calendar.end_ms(month.last)
    if now_ms < end_ms:
        message = Message(
            "{month} has not ended yet: `mileage statement {month}` shows the drafts",
            on_web="{month} has not ended yet: until then, its statements are drafts",
            month=month,
        )
        raise MileageError(message)
    catching_up.catch_up(store, catching_up.EVERYTHING, before_ms=end_ms - 1, until=month.last)

    # 2. Take a snapshot, and note how far the change feed and the log go in it.
    with snapshot(store.engine) as connection:
        seen = issued.seen_now(connection)
        ledger = Ledger(store, connection, month, now_ms)
        if ledger.is_closed:
            return _reply(month, entry=None)

        # 3. Refuse if this month cannot be the next to close.
        lost_statements.refuse(lost_statements.noted(connection))
        if not ledger.has_assignments and not ledger.closes:
            raise MileageError(_nothing_to_bill(month, _ASSIGN_FIRST))
        holding = Holding(store, connection, month, now_ms)
        _check_earlier_months(ledger, holding)

        # 4. Refuse if a finding is open, and measure each vehicle's month.
        open_findings = holding.open_count(month)
        if open_findings and not force:
            raise MileageError(_findings_are_open(month, open_findings))
        ledger.measure()

        # 5. Find the adjustments to the closed months.
        ledger.find_adjustments()

        # 6. Price the month, and write the statements.
        statements = _final_statements(ledger, issued_at=store.calendar.show(now_ms - now_ms % 1000))
        billed = ledger.billed_rows()

    # 7. With nobody assigned, give up km only if the author means to.
    if not ledger.meter.assigned_vehicles():
        is_first_close = not ledger.closes  # which also closes all earlier time
        gives_up_km = holding.has_unbilled_km(month) or is_first_close
        is_meant = force and bool(author.reason.strip())
        if gives_up_km and not is_meant:
            raise MileageError(_nothing_to_bill(month, _ASSIGN_OR_GIVE_UP))

    # 8. Store it all in one transaction.
    worked_out = _Close(month, set(ledger.closes), seen, statements, billed, forced=open_findings)
    entry = retrying(_store_close, store, author, worked_out)
    if entry is None:
        return _reply(month, entry=None)
    return _reply(month, entry, len(statements), open_findings, holding.unassigned_m(month))


def _check_earlier_months(ledger: Ledger, holding: Holding) -> None:
    """A close also closes the months that it skips, so they must have nothing to bill and no open finding."""
    if earlier := ledger.earlier_month_to_close():
        raise MileageError(Message("months close in order: close {earlier} first", earlier=earlier))
    for skipped in ledger.earlier_open_months():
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


def _final_statements(ledger: Ledger, issued_at: str) -> list[StatementRow]:
    """Mark the ledger's drafts as issued at that time, and pack them for storing."""
    rows = list[StatementRow]()
    for customer, statement in ledger.drafts():
        statement.closed = True
        statement.issued = issued_at
        rows.append(StatementRow(customer, statement.currency, issued.packed(json.encode(statement))))
    return rows


def _store_close(store: Store, author: log.Author, worked_out: _Close) -> int | None:
    """Returns the close's line in the log, or None if another process has closed the month since the snapshot.

    If another month was closed since, it refuses: that close may have issued the same adjustments.
    """
    month = str(worked_out.month)
    what = Message("{month}: {statements}", month=month, statements=counted(len(worked_out.statements), "statement"))
    if worked_out.forced:
        what = Message("{close}, forced past {findings}", close=what, findings=counted(worked_out.forced, "finding"))

    with transaction(store.engine) as connection:
        issued.lock(connection)
        closes = issued.closes(connection)
        if month in closes:
            return None
        if closes.keys() != worked_out.earlier_closes:
            raise MileageError(Message("{month} was closed meanwhile: run this again", month=max(closes)))
        entry = log.append(connection, author, "close", what)
        issued.issue(connection, month, entry, worked_out.seen, worked_out.statements)
        issued.write_billed(connection, worked_out.billed)
    return entry


def _findings_are_open(month: Month, count: int) -> Message:
    return Message(
        "{month} has {findings} open: see `mileage review {month}`, and then mend or accept each, or give --force",
        on_web="{month} has {findings} open: see its review, and then mend or accept each, or force the close",
        month=month,
        findings=counted(count, "finding"),
    )


def _nothing_to_bill(month: Month, advice: Message) -> Message:
    return Message(
        "nobody is assigned a vehicle in {month}, so there is nothing to bill: {advice}", month=month, advice=advice
    )


def _reply(
    month: Month, entry: int | None, statements: int = 0, forced: int = 0, unassigned_m: int = 0
) -> dict[str, Any]:
    return {
        "id": entry,
        "month": str(month),
        "statements": statements,
        "forced": forced,
        "unassigned_km": unassigned_m / 1000,
    }
