"""Commands that list the findings, and accept them."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.findings import finding_rows
from mileage.findings.finding import Status
from mileage.findings.finding_rows import Row
from workers.cli.billing import OneCustomer, billing, print_entry
from workers.cli.corrections import NeededReason, OneVehicle
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.month_end import TypedMonth
from workers.cli.output import say, table_lines
from workers.cli.screen import indented

COLUMNS_IN_A_TABLE = ["id", "amount", "km", "kind", "vehicle", "date"]

OneKind = Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Only of this kind, such as silent.")]


def findings(
    vehicle: OneVehicle = None,
    kind: OneKind = None,
    every: Annotated[bool, typer.Option("--all", help="Also those that are accepted, billed or gone.")] = False,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """List what needs a person now, the most money first."""
    listing = Listing(finding_rows.COLUMNS, form, output)
    _write(listing, billing().findings(vehicle=vehicle, kind=kind, all=every))


def review(
    month: TypedMonth,
    vehicle: OneVehicle = None,
    customer: OneCustomer = None,
    kind: OneKind = None,
    accepted: Annotated[bool, typer.Option("--accepted", help="Also those that were accepted.")] = False,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """List the findings that hold up a month's close, the most money first."""
    listing = Listing(finding_rows.COLUMNS, form, output)
    _write(listing, billing().review(month, vehicle=vehicle, customer=customer, kind=kind, accepted=accepted))


def accept(
    reason: NeededReason,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="VEHICLE DATE", help="A vehicle's findings of one day, or of a month as YYYY-MM."),
    ] = None,
    ids: Annotated[
        list[int] | None, typer.Option("--finding", metavar="ID...", help="One or more, from `mileage findings`.")
    ] = None,
    kind: OneKind = None,
    below: Annotated[str | None, typer.Option(metavar="AMOUNT", help="Only with less money at stake.")] = None,
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="Only what that month's review lists.")] = None,
) -> None:
    """Let findings stand: by id, by kind, below an amount, or those of a vehicle's day. It is one line of the log."""
    arguments = arguments or []
    if ids:
        ids = ids + [_further_id(argument) for argument in arguments]
    if ids or not arguments:
        done = billing().accept_findings(ids or (), reason=reason, kind=kind, below=below, month=month)
    elif len(arguments) == 2 and below is None and month is None:
        vehicle, day = arguments
        done = billing().accept(vehicle, day, reason=reason, kind=kind)
    else:
        raise MileageError(Message("give either VEHICLE DATE, or any of --finding ID, --kind, --below and --month"))
    print_entry("Accepted", done)


def _further_id(argument: str) -> int:
    """An option takes one value, so the 4 and the 5 of `--finding 3 4 5` come as arguments."""
    try:
        return int(argument)
    except ValueError:
        message = Message(
            "{text!r} is no id: with --finding, give only ids from `mileage findings`", text=argument[:40]
        )
        raise MileageError(message) from None


def _write(listing: Listing, rows: list[Row]) -> None:
    """The total ends a table. Beside any other format it is a notice, so that programs get nothing but rows."""
    if listing.is_a_table:
        _show_table(rows)
    else:
        listing.write(rows)
    amounts = [f"{amount} {currency}" for currency, amount in finding_rows.at_stake(rows).items()]
    total = f"At stake: {' and '.join(amounts)}."
    if amounts and listing.is_a_table:
        print(total)
    sys.stdout.flush()
    if amounts and not listing.is_a_table:
        say(total)

    left = sum(row["status"] == Status.OPEN for row in rows)
    if left:
        say(f"{counted(left, 'finding')} open. Mend each, or run `mileage accept --finding ID --reason TEXT`.")
    else:
        say("Nothing is open.")


def _show_table(rows: list[Row]) -> None:
    """Each row has its sentences below it, wrapped to the terminal."""
    cells = [row | {"amount": row["amount"] and f"{row['amount']} {row['currency']}"} for row in rows]
    heading, *lines = table_lines(COLUMNS_IN_A_TABLE, cells, to_the_right=["amount"])
    print(heading)
    for row, line in zip(rows, lines, strict=True):
        print(line)
        for sentence in _sentences(row):
            print(indented(sentence))


def _sentences(row: Row) -> Iterator[str]:
    """What happened, and then what to do, or why nothing is left to do."""
    lasting = f"to {row['last_date']}" if row["last_date"] != row["date"] else ""
    about = ", ".join(filter(None, [row["plate"], row["customer"], lasting]))
    yield f"{about}: {row['detail']}" if about else row["detail"]
    if row["status"] == Status.OPEN:
        yield row["step"]
    elif row["status"] == Status.GONE:
        yield "Its cause is gone."
    elif row["accepted"] is not None:
        yield f"Accepted: {row['accepted']}"
    else:
        yield "Its month is closed."
