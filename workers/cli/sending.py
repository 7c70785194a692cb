"""Commands for mailing documents, and for what customers answer."""

from collections import defaultdict
from typing import Annotated

import typer

from mileage.billing import answering, mailing, month_reports
from mileage.billing.mails import MailStatus
from mileage.billing.months import Month
from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from workers import runtime
from workers.cli.billing import OneCustomer, billing
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.month_end import AnyMonth, advise_on_the_font
from workers.cli.options import Reason
from workers.cli.output import say
from workers.tasks import periodic

IN_A_TABLE = ["number", "kind", "customer", "address", "status", "at", "problem"]
NAMED_AT_MOST = 20

Number = Annotated[int, typer.Argument(metavar="NUMBER", help="The statement's, as `mileage documents` lists it.")]


def send(
    month: AnyMonth = None,
    customer: OneCustomer = None,
    number: Annotated[int | None, typer.Option(metavar="N", help="In the place of a month: one document.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Repeat the month's mails that are in doubt, or with --number any.")
    ] = False,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to wait for the server while no mail goes.")
    ] = mailing.WAIT_S,
    form: AnyForm = None,
) -> None:
    """Mail each customer its issued documents, once. Exits with 1 unless all have gone."""
    if (month is None) == (number is None):
        raise MileageError(Message("give either a month such as 2026-06, or --number N"))
    listing = Listing([*mailing.COLUMNS, "is_new"], form, None)
    store = runtime.store()
    order = mailing.Order(
        month=None if month is None else Month.read(month),
        customer=None if customer is None else month_reports.customer_key(store, customer),
        number=number,
        again=again,
        wait_s=wait,
    )
    if periodic.may_have_workers(store.settings):
        from workers.tasks import mailing as through_workers  # Celery is slow to import

        rows = through_workers.send(store, Author().who, order, say)
    else:
        rows = mailing.send(store, Author().who, order)
    listing.write(rows, IN_A_TABLE)
    _sum_up(rows)
    new = sorted({row["number"] for row in rows if row["is_new"]})
    advise_on_the_font((month_reports.document(store, number, None) for number in new), None)
    raise typer.Exit(not all(map(mailing.is_done, rows)))


def mails(month: AnyMonth = None, customer: OneCustomer = None, form: AnyForm = None, output: Output = None) -> None:
    """List the mails: which document went to whom, when, and what became of it."""
    Listing(mailing.COLUMNS, form, output).write(billing().mails(month, customer=customer), IN_A_TABLE)


def confirm(number: Number, reason: Reason = "") -> None:
    """Enter that a customer has confirmed a statement."""
    entry = billing().confirm(number, reason=reason)["id"]
    if entry is None:
        print(f"Statement {number} is confirmed already.")
    else:
        print(f"Statement {number} is confirmed, as line {entry} of the log.")


def dispute(
    number: Number,
    line: Annotated[int, typer.Option(metavar="N", help="Which of its lines, counted from 1.")],
    text: Annotated[str, typer.Option(help="What the customer says is wrong. The customer can read it.")],
) -> None:
    """Enter that a customer disputes a line of a statement. That opens a finding."""
    entry = billing().dispute(number, line, text)["id"]
    if entry is None:
        print(f"Line {line} of statement {number} is disputed already.")
    else:
        print(f"Line {line} of statement {number} is disputed, as line {entry} of the log.")


def answers(month: AnyMonth = None, customer: OneCustomer = None, form: AnyForm = None, output: Output = None) -> None:
    """List the confirmations and the disputes."""
    Listing(answering.COLUMNS, form, output).write(billing().answers(month, customer=customer))


def _sum_up(rows: list[mailing.Row]) -> None:
    by_status = defaultdict[str, list[mailing.Row]](list)
    for row in rows:
        by_status[row["status"]].append(row)
    new = {row["number"] for row in by_status[MailStatus.MAILED] if row["is_new"]}
    earlier = {row["number"] for row in by_status[MailStatus.MAILED]} - new
    say(f"Mailed {counted(len(new), 'document')}." + (f" {len(earlier):,} had gone before." if earlier else ""))

    advice = {
        mailing.NOT_NEEDED: "Not needed, since the statement was cancelled before it was mailed: {}.",
        mailing.NO_ADDRESS: "No address: {}. Give one with `mileage customer NAME --email ADDRESS`, and send again.",
        MailStatus.FAILED: "Failed: {}. Mend the cause, and run this again.",
        MailStatus.WAITING: "Not mailed yet: {}. Run this again to try at once.",
        MailStatus.IN_DOUBT: "In doubt: {}. Ask whether it arrived. Only --again repeats it.",
    }
    for status, sentence in advice.items():
        if by_status[status]:
            say(sentence.format(_named(by_status[status])))


def _named(rows: list[mailing.Row]) -> str:
    names = []
    for row in rows[:NAMED_AT_MOST]:
        address = f" at {row['address']}" if row["address"] else ""
        names.append(f"document {row['number']} for {row['customer']}{address}")
    if len(rows) > NAMED_AT_MOST:
        names.append(f"and {len(rows) - NAMED_AT_MOST:,} more")
    return ", ".join(names)
