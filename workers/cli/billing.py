"""Commands for plans, customers, contracts, waivers and credits."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from mileage.api.database import using
from mileage.api.month_end import MonthEnd
from mileage.billing import concession_reports
from mileage.billing import contracts as contract_report
from mileage.billing import customers as customer_report
from mileage.billing import plans as plan_report
from mileage.billing.terms import MistakeOrNewPrice
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets import billing_files
from workers import runtime
from workers.cli.corrections import OneVehicle
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.mapping_options import with_mapping
from workers.cli.options import Form, Reason, Since, Until, Vehicle
from workers.cli.output import Format, say, show

OneCustomer = Annotated[str | None, typer.Option("--customer", metavar="NAME", help="Only this customer.")]
ShownReason = Annotated[str, typer.Option(metavar="TEXT", help="Why. The customer reads this.")]
Text = Annotated[str | None, typer.Option(metavar="TEXT")]


def plan(
    name: str,
    per_km: Annotated[str, typer.Option(metavar="PRICE", help="For each km beyond those included.")],
    currency: Annotated[str, typer.Option(metavar="CODE", help="Such as CNY or EUR.")],
    included_km: Annotated[str, typer.Option(metavar="N", help="For a contract and a month, prorated by time.")] = "0",
    allowance: Annotated[
        str,
        typer.Option(
            metavar="monthly|rollover|term", help="Unused km lapse, are kept, or are set against the whole term's."
        ),
    ] = "monthly",
    fee: Annotated[str, typer.Option(metavar="MONEY", help="For a contract and a month, prorated by time.")] = "0",
    minimum: Annotated[str, typer.Option(metavar="MONEY", help="What a contract's month costs at least.")] = "0",
    tier: Annotated[
        list[str] | None,
        typer.Option(metavar="KM=PRICE", help="From so many km beyond the allowance. May be repeated."),
    ] = None,
    zone: Annotated[
        list[str] | None, typer.Option(metavar="NAME=PRICE", help="The price in this zone. May be repeated.")
    ] = None,
    pooled: Annotated[bool, typer.Option("--pooled", help="A customer's contracts share their allowances.")] = False,
    private_free: Annotated[bool, typer.Option("--private-free", help="Leave out trips marked private.")] = False,
    since: Annotated[str | None, typer.Option("--from", metavar="TIME", help="When a new price starts.")] = None,
    mistake: Annotated[
        bool, typer.Option("--mistake", help="The terms were mistyped: these hold for the earlier days too.")
    ] = False,
    reason: Reason = "",
) -> None:
    """Make a plan, give it new terms from a date, or correct it. Its first terms hold for all earlier time."""
    set_plan = partial(
        billing().set_plan,
        name,
        per_km=per_km,
        currency=currency,
        included_km=included_km,
        tiers=_prices("--tier", tier),
        pooled=pooled,
        zones=_prices("--zone", zone),
        private_free=private_free,
        fee=fee,
        minimum=minimum,
        allowance=allowance,
        reason=reason,
    )
    try:
        done = set_plan(start=since, mistake=mistake)
    except MistakeOrNewPrice:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise
        if typer.confirm(f"{name} has other terms. Were they a typing mistake?", default=None):
            done = set_plan(mistake=True)
        else:
            done = set_plan(start=typer.prompt("From which date does the new price hold"))
    print_entry("Entered", done)


def plans(form: Form = Format.TABLE) -> None:
    """List the plans, with a row for each change of terms."""
    show(plan_report.COLUMNS, billing().plans(), form)


@with_mapping("encoding", "separator")
def customer(
    mapping: Mapping,
    customer: Annotated[str | None, typer.Argument(help="What you call it, which may be new.")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="As its statements print it.")] = None,
    reference: Annotated[str | None, typer.Option(metavar="TEXT", help="In your accounting system.")] = None,
    address: Text = None,
    language: Annotated[str | None, typer.Option(metavar="en|zh", help="Of its PDFs.")] = None,
    billing_day: Annotated[str | None, typer.Option(metavar="N", help="Its periods start on this day.")] = None,
    email: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="For `mileage send`. Several take commas.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="CSV or xlsx: customer, and any of these options as columns.")
    ] = None,
    reason: Reason = "",
) -> None:
    """Enter a customer, or change what its statements say of it."""
    options = mapping.model_dump(exclude_none=True)
    details: dict[str, Any] = {"name": name, "reference": reference, "address": address, "language": language}
    details |= {"billing_day": billing_day, "email": email}
    if customer is not None and not (file or options):
        print_entry("Entered", billing().set_customer(customer, reason=reason, **details))
    elif file and customer is None and all(value is None for value in details.values()):
        print_entry("Entered the file", billing().load_customers(file, reason=reason, **options))
    else:
        raise MileageError(
            Message("give either CUSTOMER with what to enter, or --file FILE with the options for reading it")
        )


def customers(form: AnyForm = None, output: Output = None) -> None:
    """List the customers, in a form that `customer --file` reads."""
    Listing(customer_report.COLUMNS, form, output).write(billing().customers())


@with_mapping(*billing_files.OPTIONS)
def assign(
    mapping: Mapping,
    vehicle: Annotated[str | None, typer.Argument(help="A VIN, a name, a plate or an alias.")] = None,
    customer: Annotated[str | None, typer.Argument(help="It is created if it is new.")] = None,
    since: Since = None,
    until: Until = None,
    plan: Annotated[str | None, typer.Option(metavar="NAME", help="Without one, its km cost nothing.")] = None,
    contract: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Assignments with one number share an allowance and a fee.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Take the place of whatever it overlaps.")] = False,
    file: Annotated[
        Path | None,
        typer.Option(help="CSV or xlsx: vehicle, customer, from, and optionally until or to, plan, contract."),
    ] = None,
    reason: Reason = "",
) -> None:
    """Say who has a vehicle, from one instant until another."""
    options = mapping.model_dump(exclude_none=True)
    if vehicle and customer is not None and since and not (file or options):
        done = billing().assign(
            vehicle, customer, since, until, plan=plan, contract=contract, replace=replace, reason=reason
        )
        print_entry("Assigned", done)
    elif file and not (vehicle or since or until or contract):
        done = billing().load_assignments(file, plan=plan, replace=replace, reason=reason, **options)
        print_entry("Entered the file", done)
    else:
        raise MileageError(
            Message("give either VEHICLE, CUSTOMER and --from TIME, or --file FILE with the options for reading it")
        )


def unassign(
    vehicle: Vehicle,
    since: Annotated[str, typer.Option("--from", metavar="TIME", help="When it came back.")],
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Keep the assignments from then on.")] = None,
    reason: Reason = "",
) -> None:
    """Say that nobody has a vehicle from an instant on."""
    print_entry("Unassigned", billing().unassign(vehicle, since, until, reason=reason))


def assignments(
    vehicle: OneVehicle = None, customer: OneCustomer = None, form: AnyForm = None, output: Output = None
) -> None:
    """List who has which vehicle, in a form that `assign --file` reads."""
    listing = Listing(customer_report.ASSIGNMENT_COLUMNS, form, output)
    listing.write(billing().assignments(vehicle=vehicle, customer=customer))


def contracts(
    vehicle: OneVehicle = None, customer: OneCustomer = None, form: AnyForm = None, output: Output = None
) -> None:
    """List the contracts, each with its term, its vehicles and its plans."""
    listing = Listing(contract_report.COLUMNS, form, output)
    listing.write(billing().contracts(vehicle=vehicle, customer=customer))


def waive(
    vehicle: Vehicle,
    since: Annotated[str, typer.Option("--from", metavar="TIME", help="From this date or time, included.")],
    until: Annotated[str, typer.Option(metavar="TIME", help="Up to this date or time, excluded.")],
    reason: ShownReason,
) -> None:
    """Neither charge a period's km nor set them against the allowance. They stay in every report."""
    print_entry("Waived", billing().waive(vehicle, since, until, reason=reason))


def waivers(
    vehicle: OneVehicle = None, customer: OneCustomer = None, form: AnyForm = None, output: Output = None
) -> None:
    """List the waivers, and whether each has been billed."""
    listing = Listing(concession_reports.WAIVER_COLUMNS, form, output)
    listing.write(billing().waivers(vehicle=vehicle, customer=customer))


def credit(
    customer: str,
    amount: Annotated[str, typer.Argument(help="In the customer's currency. A negative one is a charge.")],
    reason: ShownReason,
) -> None:
    """Put a credit or a charge on a customer's next statement. It changes no km."""
    print_entry("Entered", billing().credit(customer, amount, reason=reason))


def credits(customer: OneCustomer = None, form: AnyForm = None, output: Output = None) -> None:
    """List the credits and the charges, and whether each has been billed."""
    Listing(concession_reports.CREDIT_COLUMNS, form, output).write(billing().credits(customer=customer))


def billing() -> MonthEnd:
    return using(runtime.store()).billing


def print_entry(what: str, done: dict[str, Any]) -> None:
    """Print which line of the log a change to the billing became, and its notes."""
    print(f"{what}, as line {done['id']} of the log.", flush=True)
    for note in done["notes"]:
        say(note)


def _prices(flag: str, given: list[str] | None) -> dict[str, str]:
    """Read options such as `100=0.5` into {"100": "0.5"}."""
    prices = {}
    for option in given or ():
        name, _, price = option.rpartition("=")
        name = name.strip()
        if not name or name in prices:
            raise MileageError(
                Message("each {flag} must be given once, with its price after an equals sign", flag=flag)
            )
        prices[name] = price
    return prices
