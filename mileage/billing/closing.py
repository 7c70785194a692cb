"""Closing a month, and reading its statements before and after."""

from collections.abc import Collection, Iterator
from typing import Any

from msgspec import json

from mileage.billing import customers, lost_statements, statement
from mileage.billing import issued as statements
from mileage.billing.issued import Seen
from mileage.billing.ledger import Ledger
from mileage.billing.months import Month
from mileage.billing.review import Finding
from mileage.billing.statement import Statement
from mileage.changes import log, sequencer
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.wording import counted
from mileage.days.store import Store
from mileage.db.database import snapshot, transaction
from mileage.db.retry import retrying
from mileage.jobs import job_updates
from mileage.vehicles import plates


def close(store: Store, author: log.Author, month: Month, force: bool) -> dict[str, Any]:
    """It reckons in a snapshot, which locks nothing, and then issues everything in one short transaction.

    `force` passes this month's findings only. To give up its km with nobody assigned, it needs the author's reason too.
    """
    if (now_ms := clock.now_ms()) < month.instants_ms(store.calendar)[1]:
        raise MileageError(f"{month} has not ended yet: `mileage statement {month}` shows the drafts")
    job_updates.update_due(store, job_updates.ALL, before_ms=month.instants_ms(store.calendar)[1] - 1)
    sequencer.catch_up(store)
    with snapshot(store.engine) as connection:
        seen, ledger = statements.seen_now(connection), Ledger(store, connection, month, now_ms)
        if ledger.is_closed:
            return _told(month, None)
        lost_statements.refuse(lost_statements.noted(connection))
        if not ledger.has_assignments and not ledger.closes:
            raise MileageError(f"{_nothing_to_bill(month)}: see `mileage assign`")
        _check_earlier_months(ledger)
        review = ledger.review(measuring=True)
        if (left := review.open_count()) and not force:
            advice = f"see `mileage review {month}`, and then mend or accept each, or give --force"
            raise MileageError(f"{month} has {counted(left, 'finding')} open: {advice}")
        ledger.adjust()
        issued = []
        for key, each in ledger.statements():
            each.closed, each.issued = True, store.calendar.show(now_ms - now_ms % 1000)
            issued.append((key, each.currency, statements.packed(json.encode(each))))
    gives_up_km = bool(left) or not ledger.closes  # a first close also closes all earlier time
    is_meant = force and bool(author.reason.strip())
    if gives_up_km and not ledger.meter.assigned() and not is_meant:
        advice = "see `mileage assign`, or give --force and --reason to close it unbilled"
        raise MileageError(f"{_nothing_to_bill(month)}: {advice}")
    what = f"{month}: {counted(len(issued), 'statement')}" + f", forced past {counted(left, 'finding')}" * bool(left)
    entry = retrying(_issue, store, author, ledger, seen, what, issued)
    return _told(month, entry, len(issued), left, review.unassigned_m) if entry else _told(month, None)


def read(store: Store, month: Month, customer: str | None) -> Iterator[Statement]:
    """Those that were issued, or else drafts. `customer` is a folded name, and None is all who have any lines."""
    with snapshot(store.engine) as connection:
        if is_closed := str(month) <= max(statements.closes(connection), default=""):
            found = statements.read(connection, str(month), customer)
            if first := next(found, None):
                yield statement.decode(first)
                yield from map(statement.decode, found)
            if first or customer is None:
                return
    if not is_closed:
        job_updates.try_updating(store)
        sequencer.try_catching_up(store)
    with snapshot(store.engine) as connection:
        ledger = Ledger(store, connection, month, clock.now_ms(), customer)
        if not is_closed:
            ledger.measure()
            if ledger.closes and not ledger.earlier_open():
                ledger.adjust()
        drafts = [ledger.forecast(key, each) for key, each in ledger.statements()]
    for each in drafts:
        if is_closed:  # it had no statement
            each.closed, each.currency, each.forecast_km, each.forecast_amount = True, "", None, None
        yield each


def findings(store: Store, month: Month, vehicles: Collection[str] | None = None) -> list[Finding]:
    with snapshot(store.engine) as connection:
        return Ledger(store, connection, month, clock.now_ms()).review(vehicles).findings()


def review_rows(store: Store, month: Month, vehicles: Collection[str] | None, accepted: bool) -> list[dict[str, Any]]:
    found = [each for each in findings(store, month, vehicles) if accepted or each.accepted is None]
    with snapshot(store.engine) as connection:
        names, known = {key: each.customer for key, each in customers.read(connection).items()}, plates.read(connection)
    return [
        each.as_row(names.get(each.customer, ""), known.at(each.vehicle, store.calendar.end_ms(each.last) - 1))
        for each in found
    ]


def customer_key(store: Store, typed: str) -> str:
    with snapshot(store.engine) as connection:
        return customers.key_of(connection, typed)


def customer_name(store: Store, key: str) -> str:
    with snapshot(store.engine) as connection:
        found = customers.read(connection, [key], undone_too=True)
    return found[key].customer if key in found else key


def closed_months(store: Store, customer: str | None) -> list[str]:
    with snapshot(store.engine) as connection:
        return list(statements.closes(connection)) if customer is None else statements.months_of(connection, customer)


def _check_earlier_months(ledger: Ledger) -> None:
    """A close also closes the months that it skips, so they must have nothing to bill and no open finding."""
    if earlier := ledger.earlier_open():
        raise MileageError(f"months close in order: close {earlier} first")
    for skipped in ledger.skipped():
        if left := ledger.review_of(skipped).open_count():
            fact = f"{skipped} has {counted(left, 'finding')} open"
            advice = f"see `mileage review {skipped}`, and then mend or accept each, or close that month first"
            raise MileageError(f"months close in order: {fact}: {advice}")


def _nothing_to_bill(month: Month) -> str:
    return f"nobody is assigned a vehicle in {month}, so there is nothing to bill"


def _issue(
    store: Store, author: log.Author, ledger: Ledger, seen: Seen, what: str, issued: list[tuple[str, str, bytes]]
) -> int | None:
    """Returns its line in the log, or None if another process has closed the month meanwhile."""
    with transaction(store.engine) as connection:
        statements.lock(connection)
        if str(ledger.month) in (closes := statements.closes(connection)):
            return None
        if closes.keys() != ledger.closes.keys():
            raise MileageError(f"{max(closes)} was closed meanwhile: run this again")
        entry = log.append(connection, author, "close", what)
        statements.issue(connection, str(ledger.month), entry, seen, issued)
        statements.write_billed(connection, ledger.billed)
    return entry


def _told(month: Month, entry: int | None, issued: int = 0, forced: int = 0, unassigned_m: int = 0) -> dict[str, Any]:
    return {
        "id": entry,
        "month": str(month),
        "statements": issued,
        "forced": forced,
        "unassigned_km": unassigned_m / 1000,
    }
