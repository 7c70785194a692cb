"""The command that exports the issued documents' charges."""

from typing import Annotated

import typer

from mileage.billing import charge_export, month_reports
from mileage.billing.months import Month
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from workers import runtime
from workers.cli.billing import OneCustomer
from workers.cli.listings import AnyForm, FileFormat, Listing, Output
from workers.cli.month_end import AnyMonth

IN_A_TABLE = ["number", "customer", "vehicle", "description", "quantity", "unit", "unit_price", "amount", "currency"]


def charges(
    month: AnyMonth = None,
    customer: OneCustomer = None,
    after: Annotated[int, typer.Option(metavar="NUMBER", min=0, help="Only documents with a higher number.")] = 0,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """Export the issued documents for an accounting system, as csv, json or xlsx, with a row for each charge."""
    listing = Listing(charge_export.COLUMNS, form, output)
    if listing.form is FileFormat.PARQUET:
        raise MileageError(Message("the charges come as csv, json or xlsx"))
    store = runtime.store()
    wanted_month = None if month is None else Month.read(month)
    key = None if customer is None else month_reports.customer_key(store, customer)
    rows = charge_export.rows(store, wanted_month, key, after)
    listing.write(map(charge_export.for_json, rows) if listing.form is FileFormat.JSON else rows, IN_A_TABLE)
