"""What a customer's month costs. The allowance is shared out in whole metres, and money is rounded once a line."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise

from mileage.billing import money
from mileage.billing.plans import Plans, Terms
from mileage.billing.usage import Use
from mileage.distance.run_of_days import shared

ELSEWHERE = ""


def price(uses: Iterable[Use], plans: Plans, month_ms: int) -> None:
    """Sets the allowance, charges and amount of each of one customer's uses in one month."""
    pools = defaultdict[tuple[str, str], list[tuple[Use, Terms]]](list)
    for use in sorted(uses, key=lambda use: use.period):
        terms = plans.at(use.period.plan, use.period.from_ms)
        pools[use.period.plan, "" if terms.pooled else use.period.vehicle_key].append((use, terms))
    for pool in pools.values():
        _price_pool(pool, month_ms)


def _price_pool(pool: list[tuple[Use, Terms]], month_ms: int) -> None:
    """What lies beyond the pool's allowance falls on its periods, and their zones, in proportion to their km."""
    held_ms = 0
    for use, terms in pool:
        held_ms += (duration_ms := use.period.until_ms - use.period.from_ms)
        use.included_m = _prorated(terms.included_m, duration_ms, month_ms)
    driven_m = [use.total() - use.total("private_m") for use, _ in pool]
    beyond_m = max(0, sum(driven_m) - sum(use.included_m for use, _ in pool))
    for (use, terms), own_m in zip(pool, shared(beyond_m, [max(0, metres) for metres in driven_m]), strict=True):
        by_zone, use.charges = _by_zone(use, terms), []
        for zone, metres in zip(by_zone, shared(own_m, list(by_zone.values())), strict=True):
            bands = [(terms.zones[zone], 1)] if zone else _bands(terms, beyond_m, held_ms, month_ms)
            parts_m = shared(metres, [width_m for _, width_m in bands])
            use.charges += [(zone, each, part_m) for (each, _), part_m in zip(bands, parts_m, strict=True) if part_m]
        exact = sum((each * metres for _, each, metres in use.charges), Decimal(0)) / 1000
        use.amount = money.rounded(exact, terms.amount_decimals)


def _by_zone(use: Use, terms: Terms) -> dict[str, int]:
    metres = Counter[str]()
    for day in use.days if terms.zones else ():
        metres.update({zone: each for zone, each in (day.zones or {}).items() if zone in terms.zones})
    return {ELSEWHERE: max(0, use.total() - use.total("private_m") - metres.total()), **dict(sorted(metres.items()))}


def _bands(terms: Terms, beyond_m: int, held_ms: int, month_ms: int) -> list[tuple[Decimal, int]]:
    """Each price, with the pool's metres that fall in its tier."""
    starts_m = [0, *(min(beyond_m, _prorated(metres, held_ms, month_ms)) for metres, _ in terms.tiers), beyond_m]
    prices = [terms.per_km, *(each for _, each in terms.tiers)]
    return [(each, end - start) for each, (start, end) in zip(prices, pairwise(starts_m), strict=True)]


def _prorated(metres: int, held_ms: int, month_ms: int) -> int:
    return (2 * metres * held_ms + month_ms) // (2 * month_ms)
