"""What a period that has not ended is expected to come to, for a draft."""

from msgspec import structs

from mileage.billing.assignments import Assignment
from mileage.billing.months import DAY_MS
from mileage.billing.usage import Driven, Use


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
    """What was adjusted by hand does not come again, so it is not scaled."""
    driven_m = day.metres - day.adjusted_m
    zones = day.zones
    if zones:
        zones = {name: round(metres * factor) for name, metres in zones.items()}
    return structs.replace(
        day, metres=round(driven_m * factor) + day.adjusted_m, private_m=round(day.private_m * factor), zones=zones
    )
