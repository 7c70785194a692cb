"""What a customer's open month costs so far, by what its closed months were billed. It writes no line."""

from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import billed, pricing
from mileage.billing.ledger import Ledger
from mileage.billing.meter import Meter
from mileage.billing.months import Month
from mileage.billing.pricing import NO_CARRY, Carry
from mileage.billing.uses import Use


class Running(NamedTuple):
    uses: list[Use]
    """With their prices."""
    handed: Carry
    """What the months before have handed on."""


def measured(meter: Meter, customer: str) -> list[Use]:
    """Give the customer's uses of the meter's month, with all that their prices need and no more."""
    timelines = meter.timelines(meter.vehicles_of(customer))
    return [meter.chargeable(each, period) for each in timelines for period in meter.periods(each.key, customer)]


def priced(connection: sa.Connection, ledger: Ledger, customer: str, month: Month, uses: list[Use]) -> Running:
    """Price the month's `measured` uses. If an allowance is handed on, it measures the open months before it too."""
    basis = ledger.basis
    if not any(basis.plans.terms_of(use.period).carries for use in uses):
        pricing.price(uses, basis.plans, basis.periods.of(customer, month).whole_ms, NO_CARRY)
        return Running(uses, NO_CARRY)

    begun = basis.periods.month_at(customer, basis.time_billed_from_ms(customer) or 0)
    first = max(begun, basis.periods.first_open(customer) or begun)
    carry = billed.carries_before(connection, first, [customer]).get(customer, NO_CARRY)
    for earlier in first.through(month.plus(-1)):
        meter = ledger.meter_of(earlier)
        carry = pricing.price(measured(meter, customer), basis.plans, meter.period_of(customer).whole_ms, carry)
    pricing.price(uses, basis.plans, basis.periods.of(customer, month).whole_ms, carry)
    return Running(uses, carry)
