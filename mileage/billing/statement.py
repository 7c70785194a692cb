"""A statement and its lines. An issued one is stored as this JSON, so fields are only ever added, with a default."""

import datetime as dt
import hashlib
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal
from urllib.parse import urlencode

from msgspec import Struct, field, json

from mileage.billing import money
from mileage.billing.customers import Customer
from mileage.billing.months import Month
from mileage.billing.plans import Plans
from mileage.billing.usage import Use
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.wording import Language
from mileage.vehicles.plates import Plates


class LineDay(Struct, gc=False):
    date: dt.date
    km: float
    estimated_km: float


class Charge(Struct, gc=False):
    km: float
    per_km: Decimal
    zone: str


class LineJob(Struct, gc=False):
    id: str
    km: float


class Line(Struct, gc=False):
    """On an adjustment, each km and amount is the change since it was last billed."""

    kind: Literal["distance", "adjustment"]
    month: str
    vehicle: str
    plate: str
    start: str = field(name="from")
    until: str
    plan: str
    km: float
    measured_km: float
    estimated_km: float
    adjusted_km: float
    private_km: float
    included_km: float
    beyond_km: float
    amount: Decimal
    odometer_start_km: float | None
    odometer_end_km: float | None
    charges: list[Charge]
    days: list[LineDay]
    link: str
    """To the page of its days, from the server's address."""
    cause: str = ""
    log: list[int] = []
    """The lines of the log behind the cause."""
    forecast_km: float | None = None
    jobs: list[LineJob] = []
    """The customer's that ended in the period. They are named, and not priced."""


class Statement(Struct, gc=False):
    month: str
    customer: str
    name: str
    reference: str
    address: str
    language: Language
    timezone: str
    closed: bool
    issued: str | None
    currency: str
    total_km: float
    included_km: float
    total_amount: Decimal
    lines: list[Line]
    forecast_km: float | None = None
    forecast_amount: Decimal | None = None
    """A draft's, for its own month."""
    digest: str | None = None
    """SHA-256 of an issued one's stored content."""


def decode(content: bytes) -> Statement:
    statement = json.decode(content, type=Statement)
    statement.digest = hashlib.sha256(content).hexdigest()
    return statement


class Writer:
    def __init__(self, calendar: Calendar, plans: Plans, plates: Plates) -> None:
        self._calendar, self._plans, self._plates = calendar, plans, plates

    def line(self, month: Month, now: Sequence[Use], before: Sequence[Use] | None = None) -> Line:
        """Of one use; or, as an adjustment, of one vehicle's uses less those that were billed."""
        signed = [(use, 1) for use in now] + [(use, -1) for use in before or ()]
        (first, _), sums, days, estimated = signed[0], Counter[str](), Counter[dt.date](), Counter[dt.date]()
        from_ms, until_ms = min(use.period.from_ms for use, _ in signed), max(use.period.until_ms for use, _ in signed)
        for use, sign in signed:
            sums.update(included=sign * use.included_m, private=sign * use.total("private_m"))
            sums["adjusted"] += sign * use.total("adjusted_m")
            for day in use.days:
                days[day.date] += sign * day.metres
                estimated[day.date] += sign * day.estimated_m
        vehicle, metres, estimated_m = first.period.vehicle_key, days.total(), estimated.total()
        ends = (now[0].odometer_m[0], now[-1].odometer_m[1]) if now else (None, None)
        dates = {"from": self._calendar.date_of(from_ms), "to": self._calendar.date_of(until_ms - 1)}
        line = Line(
            kind="distance" if before is None else "adjustment",
            month=str(month),
            vehicle=vehicle,
            plate=self._plates.at(vehicle, until_ms - 1),
            start=self._calendar.show(from_ms),
            until=self._calendar.show(until_ms),
            plan=self._plans.at(first.period.plan, first.period.from_ms).name,
            km=metres / 1000,
            measured_km=(metres - estimated_m - sums["adjusted"]) / 1000,
            estimated_km=estimated_m / 1000,
            adjusted_km=sums["adjusted"] / 1000,
            private_km=sums["private"] / 1000,
            included_km=sums["included"] / 1000,
            beyond_km=0,
            amount=Decimal(0),
            odometer_start_km=None if ends[0] is None else ends[0] / 1000,
            odometer_end_km=None if ends[1] is None else ends[1] / 1000,
            charges=[],
            days=[LineDay(day, days[day] / 1000, estimated[day] / 1000) for day in sorted(days) if days[day]],
            link="#/vehicle?" + urlencode({"vehicle": vehicle, **dates, "merged": "true"}),
        )
        charge(line, now, before or ())
        return line

    def statement(self, month: Month, customer: Customer, lines: list[Line], currencies: set[str]) -> Statement:
        """As a draft."""
        if len(currencies := currencies - {""}) > 1:
            raise MileageError(f"{customer.customer} has plans in {' and '.join(sorted(currencies))}: keep to one")
        currency, own = min(currencies, default=""), [line for line in lines if line.kind == "distance"]
        decimals = self._plans.decimals(currency)
        for line in lines:
            line.amount = money.rounded(line.amount, decimals)
        return Statement(
            month=str(month),
            customer=customer.customer,
            name=customer.name or customer.customer,
            reference=customer.reference or "",
            address=customer.address or "",
            language=customer.language or Language.ENGLISH,
            timezone=self._calendar.zone.key,
            closed=False,
            issued=None,
            currency=currency,
            total_km=round(sum((line.km for line in lines), 0.0), 3),
            included_km=round(sum((line.included_km for line in own), 0.0), 3),
            total_amount=money.rounded(sum((line.amount for line in lines), Decimal(0)), decimals),
            lines=lines,
        )


def charge(line: Line, now: Sequence[Use], before: Sequence[Use]) -> None:
    """Adds to the line what these uses cost now, less what they did before."""
    metres = Counter({(each.zone, each.per_km): round(each.km * 1000) for each in line.charges})
    for uses, sign in ((now, 1), (before, -1)):
        for use in uses:
            line.amount += sign * use.amount
            for zone, per_km, part_m in use.charges:
                metres[zone, per_km] += sign * part_m
    line.charges = [Charge(part_m / 1000, per_km, zone) for (zone, per_km), part_m in metres.items() if part_m]
    line.beyond_km = metres.total() / 1000
