"""What a period that has not ended is expected to come to, for a draft."""

from decimal import Decimal

from msgspec import structs

from mileage.billing import money, pricing
from mileage.billing.account import Account
from mileage.billing.assignments import Assignment
from mileage.billing.basis import Basis
from mileage.billing.months import DAY_MS
from mileage.billing.statement import Statement
from mileage.billing.uses import Driven, Use


def filled_in(draft: Statement, account: Account, basis: Basis, now_ms: int) -> Statement:
    """Fill in what the draft's own month will come to if each vehicle keeps its pace so far, and return the draft."""
    uses = [expected(use, now_ms) for use in account.uses]
    carry = pricing.price(uses, basis.plans, account.period.whole_ms, account.handed)
    lines = {(line.vehicle, line.start): line for line in draft.lines if line.kind == "distance"}
    metres = 0
    amount = Decimal(0)
    for use in uses:
        if line := lines.get((use.period.vehicle_key, basis.calendar.show(use.period.from_ms))):
            line.forecast_km = use.metres / 1000
            metres += use.metres
            amount += use.total
    for line in draft.lines:
        if line.kind == "true_up" and not line.cause:
            amount += pricing.true_up(carry.terms[line.contract], basis.plans).amount
    draft.forecast_km = metres / 1000
    draft.forecast_amount = money.rounded(amount, basis.plans.decimals(draft.currency))
    return draft


def expected(use: Use, now_ms: int) -> Use:
    """Give a copy of the use as it will be if the vehicle keeps its pace. The copy has yet to be priced.

    For example, 100 km in the first 10 days of a period of 30 become 300 km.
    """
    factor = _factor(use.period, now_ms)
    return structs.replace(use, days=[_scaled(day, factor) for day in use.days])


def _factor(period: Assignment, now_ms: int) -> float:
    """How many times longer the period is than its part so far, which counts as a day at least."""
    if now_ms >= period.until_ms:
        return 1
    shortest_ms = min(DAY_MS, period.duration_ms)
    elapsed_ms = max(now_ms - period.from_ms, shortest_ms)
    return period.duration_ms / elapsed_ms


def _scaled(day: Driven, factor: float) -> Driven:
    """What was adjusted by hand or waived does not come again, so it is not scaled."""
    once_m = day.adjusted_m + day.waived_m
    driven_m = day.metres - once_m
    zones = day.zones
    if zones:
        zones = {name: round(metres * factor) for name, metres in zones.items()}
    return structs.replace(
        day, metres=round(driven_m * factor) + once_m, private_m=round(day.private_m * factor), zones=zones
    )
