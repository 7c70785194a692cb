"""What km that are at stake are worth, by the plan of the vehicle's month."""

from decimal import Decimal

from msgspec import structs

from mileage.billing import forecast, money
from mileage.billing.plans import Plans
from mileage.billing.pricing import set_prices
from mileage.billing.usage import Driven, Use
from mileage.core.calendar import Calendar
from mileage.findings.examined import Examined
from mileage.findings.finding import Money, Stake


def expected_of(use: Use, calendar: Calendar, now_ms: int) -> Use:
    """The use as it will be at its pace up to last midnight, or with km today up to the next.

    So it changes only with the km and the date, and a stored finding does not age by the minute.
    """
    today = calendar.date_of(now_ms)
    has_km_today = any(day.metres for day in use.days if day.date >= today)
    return forecast.expected(use, calendar.end_ms(today) if has_km_today else calendar.midnight_ms(today))


def worth(examined: Examined, plans: Plans, customer: str, until_ms: int, stake: Stake) -> Money | None:
    """What the customer's month costs with the most km, less what it costs with the least. None with no plan.

    A month that has not ended is taken to go on at its pace. A pool's allowance may be used up by its other vehicles,
    so there each km has its price.
    """
    begun = [use for use in examined.uses if use.period.customer == customer and use.period.from_ms < until_ms]
    if not (begun and begun[-1].period.plan):
        return None
    period = begun[-1].period
    terms = plans.terms_of(period)
    if terms.pooled:
        return Money(money.rounded(terms.per_km * stake.metres / 1000, terms.amount_decimals), terms.currency)

    def amount_with(more_m: int) -> Decimal:
        uses = list[Use]()
        for use in examined.uses:
            if (use.period.customer, use.period.plan) == (customer, period.plan):
                expected = expected_of(use, examined.calendar, examined.now_ms)
                if use.period == period:
                    more = Driven(examined.month.last, more_m, estimated_m=0, adjusted_m=0, flags=0)
                    expected = structs.replace(expected, days=[*expected.days, more])
                uses.append(expected)
        set_prices(uses, plans, examined.meter.month_ms)
        return sum((use.amount for use in uses), Decimal(0))

    return Money(amount_with(stake.above_m) - amount_with(-stake.below_m), terms.currency)
