"""What km that are at stake are worth, by the plan of the vehicle's month."""

from decimal import Decimal

from msgspec import structs

from mileage.billing import forecast, money, pricing
from mileage.billing.plans import Plans
from mileage.billing.uses import Driven, Use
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

    A month that has not ended is taken to go on at its pace. Where other vehicles or other months may use up the
    allowance, each km has its price.
    """
    begun = [use for use in examined.uses if use.period.customer == customer and use.period.from_ms < until_ms]
    if not (begun and begun[-1].period.plan):
        return None
    period = begun[-1].period
    terms = plans.terms_of(period)
    if terms.pooled or terms.carries or examined.meter.is_shared(period):
        return Money(money.rounded(terms.per_km * stake.metres / 1000, terms.amount_decimals), terms.currency)

    def amount_with(more_m: int) -> Decimal:
        uses = list[Use]()
        for use in examined.uses:
            if use.period.customer == customer:
                expected = expected_of(use, examined.calendar, examined.now_ms)
                if use.period == period:
                    more = Driven(examined.dates.last, more_m, estimated_m=0, adjusted_m=0, flags=0)
                    expected = structs.replace(expected, days=[*expected.days, more])
                uses.append(expected)
        pricing.price(uses, plans, examined.meter.period_of(customer).whole_ms, pricing.NO_CARRY)
        return sum((use.total for use in uses), Decimal(0))

    return Money(amount_with(stake.above_m) - amount_with(-stake.below_m), terms.currency)
