"""What a customer's month costs. The allowance is shared out in whole metres, and money is rounded once a line.

A pool is the uses that share an allowance: all of the customer's on a pooled plan, or else one vehicle's on one plan.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from mileage.billing import money
from mileage.billing.plans import Plans, Terms
from mileage.billing.usage import PricedMetres, Use
from mileage.distance.shares import shared

ELSEWHERE = ""
"""In the place of a zone, for the metres outside those that the plan prices."""
_ALL_VEHICLES = ""


class _Band(NamedTuple):
    """The metres of a pool that fall in one tier."""

    per_km: Decimal
    width_m: int


def set_prices(uses: Iterable[Use], plans: Plans, month_ms: int) -> None:
    """Take all of one customer's uses in a month of that length, and set the allowance, charges and amount of each."""
    pools = defaultdict[tuple[str, str], list[Use]](list)
    for use in sorted(uses, key=lambda use: use.period):
        sharers = _ALL_VEHICLES if plans.terms_of(use.period).pooled else use.period.vehicle_key
        pools[use.period.plan, sharers].append(use)
    for pool in pools.values():
        _price_pool(pool, plans, month_ms)


def _price_pool(pool: list[Use], plans: Plans, month_ms: int) -> None:
    """What lies beyond the pool's allowance falls on its uses in proportion to their km.

    For example, two vans with 100 km included for each drive 225 and 75 km. Of the 100 km beyond, they bear 75 and 25.
    """
    for use in pool:
        use.included_m = _prorated(plans.terms_of(use.period).included_m, use.period.duration_ms, month_ms)
    assigned_ms = sum(use.period.duration_ms for use in pool)
    included_m = sum(use.included_m for use in pool)
    chargeable_m = [use.chargeable_m for use in pool]
    beyond_m = max(0, sum(chargeable_m) - included_m)

    shares_m = shared(beyond_m, [max(0, metres) for metres in chargeable_m])
    for use, share_m in zip(pool, shares_m, strict=True):
        terms = plans.terms_of(use.period)
        use.charges = _charges(use, share_m, terms, _bands(terms, beyond_m, assigned_ms, month_ms))
        exact = sum((charge.per_km * charge.metres for charge in use.charges), Decimal(0)) / 1000
        use.amount = money.rounded(exact, terms.amount_decimals)


def _charges(use: Use, beyond_m: int, terms: Terms, bands: list[_Band]) -> list[PricedMetres]:
    """Share the use's metres beyond the allowance among its zones, in proportion to what it drove in each.

    A zone has one price. The metres elsewhere are shared among the tiers, in proportion to the pool's bands.
    """
    driven_m = _metres_by_zone(use, terms)
    charges = list[PricedMetres]()
    for zone, zone_m in zip(driven_m, shared(beyond_m, list(driven_m.values())), strict=True):
        if zone == ELSEWHERE:
            parts_m = shared(zone_m, [band.width_m for band in bands])
            for band, part_m in zip(bands, parts_m, strict=True):
                charges.append(PricedMetres(ELSEWHERE, band.per_km, part_m))
        else:
            charges.append(PricedMetres(zone, terms.zones[zone], zone_m))
    return [charge for charge in charges if charge.metres]


def _metres_by_zone(use: Use, terms: Terms) -> dict[str, int]:
    """The use's chargeable metres `ELSEWHERE`, and then in each zone that the plan prices, by name."""
    in_zones = Counter[str]()
    if terms.zones:
        for day in use.days:
            for zone, metres in (day.zones or {}).items():
                if zone in terms.zones:
                    in_zones[zone] += metres
    elsewhere_m = max(0, use.chargeable_m - in_zones.total())
    return {ELSEWHERE: elsewhere_m} | dict(sorted(in_zones.items()))


def _bands(terms: Terms, beyond_m: int, assigned_ms: int, month_ms: int) -> list[_Band]:
    """Cut the pool's metres beyond the allowance at the tiers, whose starts are prorated like the allowance.

    For example, one van has a tier from 50 km and is 80 km beyond in a whole month. The bands are 50 and 30 km wide.
    """
    prices = [terms.per_km]
    edges_m = [0]
    for tier in terms.tiers:
        prices.append(tier.per_km)
        edges_m.append(min(beyond_m, _prorated(tier.from_m, assigned_ms, month_ms)))
    edges_m.append(beyond_m)
    return [_Band(per_km, end_m - start_m) for per_km, (start_m, end_m) in zip(prices, pairwise(edges_m), strict=True)]


def _prorated(metres: int, assigned_ms: int, month_ms: int) -> int:
    """Scale a whole month's metres to the time assigned, rounding half up: 100 km for 1 day of 30 are 3,333 m."""
    return (2 * metres * assigned_ms + month_ms) // (2 * month_ms)
