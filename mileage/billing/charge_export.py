"""Reading the issued documents' `charges` for an accounting system. The view `mileage_charges` has the same rows."""

from collections.abc import Generator, Iterable
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from mileage.billing import billing_schema as tables
from mileage.billing.months import Month
from mileage.days.store import Store
from mileage.db.database import batched, snapshot

Row = dict[str, Any]

COLUMNS = ["number", "item", "document", "date", "month", "cancels", "customer", "name", "reference", "contract"]
COLUMNS += ["vehicle", "kind", "description", "quantity", "unit", "unit_price", "amount", "currency"]
DOCUMENTS_AT_ONCE = 100
_DECIMAL_COLUMNS = ("quantity", "unit_price", "amount")
_LAST_NUMBER = 2**31 - 1

_DOCUMENT = tables.documents.c
_CHARGE = tables.document_charges.c
_ROWS = (
    sa.select(
        tables.document_charges,
        _DOCUMENT.kind.label("document"),
        sa.func.substr(_DOCUMENT.issued, 1, len("2026-06-01")).label("date"),
        _DOCUMENT.month,
        _DOCUMENT.cancels,
        _DOCUMENT.currency,
    )
    .join_from(tables.document_charges, tables.documents, _DOCUMENT.number == _CHARGE.number)
    .order_by(_CHARGE.number, _CHARGE.item)
)


def rows(store: Store, month: Month | None, customer: str | None, after: int = 0) -> Generator[Row]:
    """Give rows of `COLUMNS` by number and item, for the documents whose number is above `after`.

    `customer` is a folded name. The quantity, the unit price and the amount are `Decimal`.
    """
    wanted = sa.select(_DOCUMENT.number).where(_DOCUMENT.number > max(0, min(after, _LAST_NUMBER)))
    if month is not None:
        wanted = wanted.where(_DOCUMENT.month == str(month))
    if customer is not None:
        wanted = wanted.where(_DOCUMENT.customer == customer)
    with snapshot(store.engine) as connection:
        numbers = connection.scalars(wanted.order_by(_DOCUMENT.number)).all()
        for some in batched(numbers, DOCUMENTS_AT_ONCE):
            for stored in connection.execute(_ROWS.where(_CHARGE.number.in_(some))).mappings().all():
                row = {column: stored[column] for column in COLUMNS}
                yield row | {column: Decimal(stored[column]) for column in _DECIMAL_COLUMNS}


def first_documents(found: Iterable[Row], limit: int) -> list[Row]:
    """Take `limit` rows, and the rest of the last one's document. So a page can go on after that number."""
    page = list[Row]()
    for row in found:
        if len(page) >= limit and row["number"] != page[-1]["number"]:
            break
        page.append(row)
    return page


def for_json(row: Row) -> Row:
    """Make floats of the decimals, which JSON then has as numbers. A float keeps any 15 digits."""
    return row | {column: float(row[column]) for column in _DECIMAL_COLUMNS}
