"""A statement and its lines. An issued one is stored as this JSON, so fields are only ever added, with a default."""

import datetime as dt
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Literal
from urllib.parse import urlencode

from msgspec import Struct, field, json

from mileage.billing import causes, money
from mileage.billing.customers import Customer
from mileage.billing.months import Month
from mileage.billing.plans import Plans
from mileage.billing.usage import Use
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.messages import AND, Message, joined
from mileage.core.wording import Language
from mileage.vehicles.plates import Plates

NO_RANGE = Message("A distance has no range if an earlier release measured a day of it.")


class LineDay(Struct, gc=False):
    date: dt.date
    km: float
    estimated_km: float


class Charge(Struct, gc=False):
    """The km beyond the allowance that have one price."""

    km: float
    per_km: Decimal
    zone: str


class LineJob(Struct, gc=False):
    id: str
    km: float


class Line(Struct, kw_only=True, gc=False):
    """One vehicle in one period. On an adjustment, each km and amount is the change since it was last billed."""

    kind: Literal["distance", "adjustment"]
    month: str
    vehicle: str
    plate: str
    start: str = field(name="from")
    until: str
    plan: str
    km: float
    low_km: float | None = None
    high_km: float | None = None
    """The range of `km`. An adjustment has none, and nor has a line with a day that an earlier release measured."""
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
    """To the page of its days, relative to the server's address."""
    cause: str = ""
    """What made an adjustment necessary, in English. `cause_of` gives it for any language."""
    log: list[int] = []
    """The lines of the log behind the cause."""
    forecast_km: float | None = None
    jobs: list[LineJob] = []
    """The customer's jobs that ended in the period. They are named, and not priced."""


class Statement(Struct, gc=False):
    """One customer's month. It is a draft until it is `closed`."""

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
    """Only a draft has these two. They are for its own month, without adjustments."""
    digest: str | None = None
    """SHA-256 of an issued one's stored content."""


def decode(content: bytes) -> Statement:
    """Read an issued statement's stored JSON, and fill in its digest."""
    statement = json.decode(content, type=Statement)
    statement.digest = hashlib.sha256(content).hexdigest()
    return statement


def cause_of(line: Line) -> Message:
    """What made an adjustment necessary. For any other line it is empty."""
    return causes.from_text(line.cause)


class Writer:
    """Turns priced uses into lines, and lines into statements."""

    def __init__(self, calendar: Calendar, plans: Plans, plates: Plates) -> None:
        self._calendar = calendar
        self._plans = plans
        self._plates = plates

    def distance_line(self, month: Month, use: Use) -> Line:
        """Write the line of one use in the statement's own month."""
        line = self._line("distance", month, [use], [])
        if use.margin:
            line.low_km = use.margin.low_m(use.metres) / 1000
            line.high_km = use.margin.high_m(use.metres) / 1000
        return line

    def adjustment_line(self, month: Month, now: Sequence[Use], before: Sequence[Use]) -> Line:
        """Write one vehicle's uses of a closed month as they are now, less those that were billed before."""
        return self._line("adjustment", month, now, before)

    def statement(self, month: Month, customer: Customer, lines: list[Line], currencies: set[str]) -> Statement:
        """Write a draft with these lines. It refuses a customer that has more than one currency."""
        currency = _only_currency(customer, currencies)
        decimals = self._plans.decimals(currency)
        for line in lines:
            line.amount = money.rounded(line.amount, decimals)
        distance_lines = [line for line in lines if line.kind == "distance"]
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
            included_km=round(sum((line.included_km for line in distance_lines), 0.0), 3),
            total_amount=money.rounded(sum((line.amount for line in lines), Decimal(0)), decimals),
            lines=lines,
        )

    def _line(
        self, kind: Literal["distance", "adjustment"], month: Month, now: Sequence[Use], before: Sequence[Use]
    ) -> Line:
        """The line spans all the uses' periods, and names the plan of the first."""
        periods = [use.period for use in (*now, *before)]
        vehicle = periods[0].vehicle_key
        from_ms = min(period.from_ms for period in periods)
        until_ms = max(period.until_ms for period in periods)

        included_m = private_m = adjusted_m = 0
        metres_by_day = Counter[dt.date]()
        estimated_by_day = Counter[dt.date]()
        for sign, use in _now_less_before(now, before):
            included_m += sign * use.included_m
            private_m += sign * use.private_m
            adjusted_m += sign * use.adjusted_m
            for day in use.days:
                metres_by_day[day.date] += sign * day.metres
                estimated_by_day[day.date] += sign * day.estimated_m
        metres = metres_by_day.total()
        estimated_m = estimated_by_day.total()
        driven_dates = sorted(day for day, day_m in metres_by_day.items() if day_m)

        line = Line(
            kind=kind,
            month=str(month),
            vehicle=vehicle,
            plate=self._plates.at(vehicle, until_ms - 1),
            start=self._calendar.show(from_ms),
            until=self._calendar.show(until_ms),
            plan=self._plans.terms_of(periods[0]).name,
            km=metres / 1000,
            measured_km=(metres - estimated_m - adjusted_m) / 1000,
            estimated_km=estimated_m / 1000,
            adjusted_km=adjusted_m / 1000,
            private_km=private_m / 1000,
            included_km=included_m / 1000,
            beyond_km=0,
            amount=Decimal(0),
            odometer_start_km=_km(now[0].odometer_m.start_m) if now else None,
            odometer_end_km=_km(now[-1].odometer_m.end_m) if now else None,
            charges=[],
            days=[LineDay(day, metres_by_day[day] / 1000, estimated_by_day[day] / 1000) for day in driven_dates],
            link=self._link(vehicle, from_ms, until_ms),
        )
        add_charges(line, now, before)
        return line

    def _link(self, vehicle: str, from_ms: int, until_ms: int) -> str:
        first = self._calendar.date_of(from_ms)
        last = self._calendar.date_of(until_ms - 1)
        return "#/vehicle?" + urlencode({"vehicle": vehicle, "from": first, "to": last, "merged": "true"})


def add_charges(line: Line, now: Sequence[Use], before: Sequence[Use]) -> None:
    """Add to the line's amount, charges and km beyond what these uses cost now, less what they cost before."""
    metres_by_price = Counter({(charge.zone, charge.per_km): round(charge.km * 1000) for charge in line.charges})
    for sign, use in _now_less_before(now, before):
        line.amount += sign * use.amount
        for charge in use.charges:
            metres_by_price[charge.zone, charge.per_km] += sign * charge.metres
    line.charges = [Charge(metres / 1000, per_km, zone) for (zone, per_km), metres in metres_by_price.items() if metres]
    line.beyond_km = metres_by_price.total() / 1000


def _now_less_before(now: Sequence[Use], before: Sequence[Use]) -> Iterator[tuple[int, Use]]:
    """Each use, with the sign with which it counts."""
    for use in now:
        yield 1, use
    for use in before:
        yield -1, use


def _only_currency(customer: Customer, currencies: set[str]) -> str:
    """It is empty if the customer has never had a plan."""
    named = sorted(currencies - {""})
    if len(named) > 1:
        message = Message(
            "{customer} has plans in {currencies}: keep to one",
            customer=customer.customer,
            currencies=joined(named, AND),
        )
        raise MileageError(message)
    return named[0] if named else ""


def _km(metres: int | None) -> float | None:
    return None if metres is None else metres / 1000
