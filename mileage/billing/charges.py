"""A document's charges, as an accounting system books them: each is a quantity at one unit price.

They are worked out once, as the document is issued, and are stored with it. `charge_export` reads them.
"""

import datetime as dt
from decimal import Decimal
from typing import NamedTuple

from mileage.billing import money
from mileage.billing.statement import Line, Statement
from mileage.core.messages import Message
from mileage.core.wording import Reader

KM, MONTH, EACH = "km", "month", "each"
"""The units."""

_NAMES = {
    "distance": Message("Distance"),
    "fee": Message("Monthly fee"),
    "minimum": Message("Top-up to the minimum"),
    "true_up": Message("Distance over the whole term"),
}


class ChargeRow(NamedTuple):
    """As it is stored, but for its document's number. The numbers are decimal text, which no database rounds."""

    item: int
    """Its place among the document's charges, from 1."""
    customer: str
    name: str
    reference: str
    contract: str
    vehicle: str
    kind: str
    description: str
    quantity: str
    unit: str
    unit_price: str
    amount: str


class _Part(NamedTuple):
    """What a line charges at one price."""

    quantity: Decimal
    unit: str
    unit_price: Decimal
    amount: Decimal
    zone: str = ""


def rows_of(document: Statement) -> list[ChargeRow]:
    """Give the charges in the order of the lines. Those of a line add up to its amount, and none is for nothing."""
    reader = Reader(document.language)
    rows = list[ChargeRow]()
    for line in document.lines:
        for part in _parts(line):
            row = ChargeRow(
                item=len(rows) + 1,
                customer=document.customer,
                name=document.name,
                reference=document.reference,
                contract=line.contract,
                vehicle=line.vehicle,
                kind=line.kind,
                description=reader.worded(_described(line, part.zone)),
                quantity=str(part.quantity),
                unit=part.unit,
                unit_price=str(part.unit_price),
                amount=str(part.amount),
            )
            rows.append(row)
    return rows


def _parts(line: Line) -> list[_Part]:
    if not line.amount:
        return []
    return _by_km(line) or _by_month(line) or [_lump_sum(line.amount)]


def _by_km(line: Line) -> list[_Part]:
    """A line is rounded once, so its largest part takes what rounding each part leaves over.

    For example, 1.01 km at 0.50 and 2.01 km at 0.50 in a zone cost 1.51 together. The parts are 0.51 and 1.00.
    """
    parts = []
    for charge in line.charges:
        km = Decimal(f"{charge.km:.3f}")
        if charge.per_km:
            parts.append(_Part(km, KM, charge.per_km, _rounded_like(line, km * charge.per_km), charge.zone))
    if not parts:
        return []
    left_over = line.amount - sum(part.amount for part in parts)
    largest = max(parts, key=lambda part: abs(part.amount))
    parts[parts.index(largest)] = largest._replace(amount=largest.amount + left_over)
    return [part for part in parts if part.amount]


def _by_month(line: Line) -> list[_Part]:
    """A fee is a share of a month, unless the share's six decimals are too few to give its amount."""
    if (line.adjusts or line.kind) != "fee" or line.months is None or line.per_month is None:
        return []
    months = Decimal(f"{line.months:.6f}")
    if _rounded_like(line, months * line.per_month) != line.amount:
        return []
    return [_Part(months, MONTH, line.per_month, line.amount)]


def _lump_sum(amount: Decimal) -> _Part:
    """The sign is the quantity's, since many accounting systems take no negative price."""
    return _Part(Decimal(1 if amount > 0 else -1), EACH, abs(amount), amount)


def _rounded_like(line: Line, amount: Decimal) -> Decimal:
    """A document's amounts have the decimals of its currency."""
    return money.rounded(amount, -int(line.amount.as_tuple().exponent))


def _described(line: Line, zone: str) -> str:
    """Such as "Distance in City, 2026-06-01 to 2026-06-30". A credit has the reason that was typed."""
    if line.kind == "credit":
        return line.reason
    what = _NAMES[(line.adjusts or "distance") if line.kind == "adjustment" else line.kind]
    if zone:
        what = Message("{charge} in {zone}", charge=what, zone=zone)
    if line.kind == "adjustment":
        what = Message("{charge}, adjusted", charge=what)
    last_instant = dt.datetime.fromisoformat(line.until) - dt.timedelta(milliseconds=1)
    first = dt.datetime.fromisoformat(line.start).date()
    return Message("{charge}, {first} to {last}", charge=what, first=first, last=last_instant.date())
