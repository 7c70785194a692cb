"""The records of what a customer has driven, and of what that costs. They are stored: see `billed`."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from mileage.billing.assignments import Assignment
from mileage.billing.line_odometers import UNKNOWN_ODOMETERS, Odometers
from mileage.distance.doubt import Margin


class Driven(Struct, array_like=True, gc=False):
    """A period's part of one day. It is stored, so fields are only ever added at the end."""

    date: date
    metres: int
    estimated_m: int
    adjusted_m: int
    flags: int
    private_m: int = 0
    """What is free as a private trip, and is not waived."""
    zones: dict[str, int] | None = None
    """The metres in each zone that are neither private nor waived. None unless the plan has prices by zone."""
    margin: Margin | None = None
    """The doubt about how far the vehicle went, and not when. None if the day has no range."""
    waived_m: int = 0


class PricedMetres(NamedTuple):
    """Metres beyond the allowance that have one price."""

    zone: str
    """Empty for the metres outside the zones that the plan prices."""
    per_km: Decimal
    metres: int


class Waived(NamedTuple):
    """A waiver's part of one use."""

    entry: int
    from_ms: int
    until_ms: int
    metres: int


class PartlyBilled(NamedTuple):
    """How things stood when a final statement or a reissue billed a use."""

    last_entry: int
    """Of the log."""
    period_ms: tuple[int, int, int]
    """The start, the end and the `whole_ms` of its customer's period."""


class Use(Struct, array_like=True, gc=False):
    """One customer's use of one vehicle at one price, within one period. It becomes one line of a statement.

    The `Meter` fills in what was driven, and `pricing.price` what that costs. It is stored, so fields are only ever
    added at the end.
    """

    period: Assignment
    days: list[Driven]
    odometer_m: Odometers = UNKNOWN_ODOMETERS
    included_m: int = 0
    charges: list[PricedMetres] = []
    amount: Decimal = Decimal(0)
    """What its km cost."""
    margin: Margin | None = None
    """The range around its metres, which tells nothing of the time outside the assignment. No price depends on it."""
    shares_silences: bool = False
    """Its days share each silence by time. Those that an earlier release billed have it on the day of return."""
    contract: str = ""
    """Its contract's number, whether or not a person gave that."""
    waived: list[Waived] = []
    counted_ms: int = 0
    """The time for which it brings an allowance and a fee. Where a contract's vehicles overlap, only one does."""
    carried_m: int = 0
    """On the first use of a pool, what earlier months have left of the allowance. A term's may be negative."""
    fee: Decimal = Decimal(0)
    """On the first of a contract's uses with one fee, the fee for them all."""
    top_up: Decimal = Decimal(0)
    """On the first of a contract's uses, what its month lacks of the minimum."""
    partly_billed: PartlyBilled | None = None
    """None if a close has billed it. It only serves to name the cause of an adjustment."""
    shared_m: int = 0
    """Those of its estimated metres that an odometer measured, in a silence that it shares with another period."""

    @property
    def metres(self) -> int:
        return sum(day.metres for day in self.days)

    @property
    def private_m(self) -> int:
        return sum(day.private_m for day in self.days)

    @property
    def waived_m(self) -> int:
        return sum(day.waived_m for day in self.days)

    @property
    def adjusted_m(self) -> int:
        return sum(day.adjusted_m for day in self.days)

    @property
    def chargeable_m(self) -> int:
        """What is set against the allowance: all but what is waived, and the private trips that the plan makes free."""
        return sum(day.metres - day.private_m - day.waived_m for day in self.days)

    @property
    def total(self) -> Decimal:
        return self.amount + self.fee + self.top_up


def distances(uses: list[Use]) -> list[object]:
    """All that the price of these uses depends on, besides the plans, in a form to compare."""
    found = list[object]()
    for use in uses:
        driven = (day for day in use.days if day.metres or day.adjusted_m)
        found.append(
            (use.period, [(day.date, day.metres, day.private_m, day.waived_m, day.zones or {}) for day in driven])
        )
    return found
