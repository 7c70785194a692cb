"""Findings as rows, for people and programs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import urlencode

import sqlalchemy as sa

from mileage.billing import acceptances, answers, customers
from mileage.billing.acceptances import Accepted
from mileage.core.messages import Message, from_stored
from mileage.days.store import Store
from mileage.distance.pieces import END_MS
from mileage.findings.finding import Finding, FindingKind, Money, Part
from mileage.vehicles import plates

Row = dict[str, Any]
COLUMNS = [
    "km",
    "kind",
    "vehicle",
    "date",
    "last_date",
    "customer",
    "detail",
    "accepted",
    "plate",
    "id",
    "amount",
    "currency",
    "from",
    "until",
    "step",
    "status",
    "holds_close",
    "link",
]
_IN_EVERY_MONTH = (FindingKind.READING, FindingKind.NEW_TERMINAL)
"""Each month's part of these has all that is at stake, since each close must wait for it."""


class Shown(NamedTuple):
    """A finding as a listing has it."""

    finding: Finding
    parts: Sequence[Part]
    """Those that are asked for."""
    others: Sequence[Finding] = ()
    """For the feed, the vehicles' findings that it stands for. Their parts are among `parts`."""

    @property
    def counted(self) -> Sequence[Part]:
        return self.parts[-1:] if self.finding.kind in _IN_EVERY_MONTH else self.parts

    @property
    def metres(self) -> int:
        return sum(part.metres for part in self.counted)

    @property
    def money(self) -> Money | None:
        """Amounts in different currencies are not added up. It is then the largest of their sums."""
        sums = _sums(part.money for part in self.counted if part.money)
        return max((Money(amount, currency) for currency, amount in sums.items()), default=None)


def rows(store: Store, connection: sa.Connection, shown: Sequence[Shown], quotes: bool = True) -> list[Row]:
    """A row for each, with the most money first, and then the most km. `quotes` adds a dispute's text to its detail."""
    if not shown:
        return []
    names = customers.names(
        connection, sorted({part.customer for each in shown for part in each.parts}), undone_too=True
    )
    known_plates = plates.read(connection, sorted({each.finding.vehicle for each in shown} - {""}))
    accepted = [part for each in shown for part in each.finding.parts if part.is_accepted]
    reasons = acceptances.read(connection, {part.keys[-1].vehicle_key for part in accepted})
    found = [_row(store, each, names, known_plates, reasons) for each in shown]
    if quotes:
        _quote_disputes(connection, shown, found)
    return sorted(
        found, key=lambda row: (-Decimal(row["amount"] or 0), -row["km"], row["kind"], row["vehicle"], row["from"])
    )


def at_stake(found: Iterable[Row]) -> dict[str, str]:
    """The money at stake in the open ones of these rows, by currency."""
    is_open = (row for row in found if row["status"] == "open" and row["amount"])
    sums = _sums(Money(Decimal(row["amount"]), row["currency"]) for row in is_open)
    return {currency: str(amount) for currency, amount in sorted(sums.items())}


def _quote_disputes(connection: sa.Connection, shown: Sequence[Shown], found: list[Row]) -> None:
    disputes = [
        (int(each.parts[0].cause), row)
        for each, row in zip(shown, found, strict=True)
        if each.finding.kind is FindingKind.DISPUTE
    ]
    texts = answers.texts(connection, [dispute_id for dispute_id, _ in disputes])
    for dispute_id, row in disputes:
        row["detail"] = Message("{detail}: “{text}”", detail=row["detail"], text=texts[dispute_id])


def _sums(amounts: Iterable[Money]) -> dict[str, Decimal]:
    sums = defaultdict[str, Decimal](Decimal)
    for amount, currency in amounts:
        sums[currency] += amount
    return sums


def _row(
    store: Store, shown: Shown, names: dict[str, str], known_plates: plates.Plates, reasons: dict[Accepted, str]
) -> Row:
    calendar = store.calendar
    finding = shown.finding
    told = finding.parts[-1] if finding.kind is FindingKind.FEED else shown.parts[-1]
    from_ms = min(part.from_ms for part in shown.parts)
    until_ms = max(part.until_ms for part in shown.parts)
    has_end = until_ms < END_MS
    first = calendar.date_of(from_ms)
    last = calendar.date_of(until_ms - 1) if has_end else first
    money = shown.money
    link = "#/findings"
    if finding.kind is FindingKind.DISPUTE:
        link = "#/statement?" + urlencode({"number": from_stored(told.detail).values["number"]})
    elif finding.vehicle:
        link = "#/vehicle?" + urlencode({"vehicle": finding.vehicle, "from": first, "to": last, "merged": "true"})
    return {
        "id": finding.id,
        "kind": finding.kind.value,
        "vehicle": finding.vehicle,
        "plate": known_plates.at(finding.vehicle, calendar.end_ms(last) - 1),
        "customer": names.get(told.customer, ""),
        "from": calendar.show(from_ms),
        "until": calendar.show(until_ms) if has_end else None,
        "date": str(first),
        "last_date": str(last),
        "km": shown.metres / 1000,
        "amount": str(money.amount) if money else None,
        "currency": money.currency if money else None,
        "detail": from_stored(told.detail),
        "step": from_stored(told.step),
        "status": finding.status.value,
        "accepted": reasons.get(told.keys[-1]) if told.is_accepted else None,
        "holds_close": any(part.holds_close for part in shown.parts),
        "link": link,
    }
