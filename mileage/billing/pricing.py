"""What a customer's contracts cost. It is a pure function of all their uses so far, taken a month at a time.

Each month is given what the one before has left, which is a `Carry`. The allowance is shared out in whole metres, and
money is rounded once a line.

A *pool* is the uses of a month that share an allowance: one contract's, or all of the customer's on a pooled plan.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice, pairwise
from typing import NamedTuple

from msgspec import Struct

from mileage.billing import money
from mileage.billing.assignments import Assignment, covered
from mileage.billing.plans import Allowance, Plans, Terms
from mileage.billing.uses import PricedMetres, Use
from mileage.distance.shares import shared

ELSEWHERE = ""
"""In the place of a zone, for the metres outside those that the plan prices."""
PARTS_OF_A_MONTH = 10**9


class Stretch(Struct, array_like=True, gc=False, frozen=True):
    """What has been driven and included at one price. It is stored, so fields are only ever added at the end."""

    plan: str
    from_ms: int
    """An instant at which that price holds."""
    included_m: int
    chargeable_m: int
    in_zones_m: dict[str, int]
    """Those of the chargeable metres that lie in zones with a price."""
    month_parts: int
    """Its time, in `PARTS_OF_A_MONTH`."""


class Carry(Struct, array_like=True, frozen=True):
    """What a customer's months so far hand on to the next. It is stored, so fields are only ever added at the end."""

    unused_m: dict[str, int] = {}
    """For each pool whose allowance rolls over, what is left of it."""
    terms: dict[str, list[Stretch]] = {}
    """For each contract whose allowance covers its term, all that it has had so far."""


NO_CARRY = Carry()


class Pool(NamedTuple):
    allowance: Allowance
    name: str
    """Such as `contract L-7` or `plan fleet`."""


class TrueUp(NamedTuple):
    """What a term's km cost. It is stored."""

    chargeable_m: int = 0
    included_m: int = 0
    charges: tuple[PricedMetres, ...] = ()
    amount: Decimal = Decimal(0)
    until_ms: int = 0
    """When the contract had ended as this was billed."""


class _Band(NamedTuple):
    """The metres of a pool that fall in one tier."""

    per_km: Decimal
    width_m: int


def price(uses: Iterable[Use], plans: Plans, whole_ms: int, carry: Carry) -> Carry:
    """Take all of one customer's uses in a month of that length, set what each costs, and return the month's carry.

    1. Each contract's time is counted once, and brings its share of a month's allowance and fee.
    2. Each pool's km are set against its allowance. Those of a term wait for `true_up`.
    3. A contract that then costs less than its minimum is topped up.
    """
    in_order = sorted(uses, key=lambda use: use.period)
    by_contract = defaultdict[str, list[Use]](list)
    for use in in_order:
        by_contract[use.contract].append(use)

    for own in by_contract.values():
        _count_time(own, plans, whole_ms)

    after = Carry(dict(carry.unused_m), dict(carry.terms))
    for pool, own in pools(in_order, plans).items():
        if pool.allowance is Allowance.TERM:
            _add_to_term(own, plans, whole_ms, after)
        else:
            _price_pool(pool, own, plans, whole_ms, after)

    for own in by_contract.values():
        _top_up(own, plans, whole_ms)
    return after


def true_up(stretches: list[Stretch], plans: Plans) -> TrueUp:
    """Set a whole term's km against its whole allowance.

    For example, 12 months with 1,000 km included in each have 12,500 km. Then 500 km are charged, however they fell.
    """
    all_terms = [_terms_of(stretch, plans) for stretch in stretches]
    included_m = sum(stretch.included_m for stretch in stretches)
    month_parts = sum(stretch.month_parts for stretch in stretches)
    metres_by_price = Counter[tuple[str, Decimal]]()
    for own in _charges_of_pool(stretches, all_terms, included_m, month_parts, PARTS_OF_A_MONTH):
        for charge in own:
            metres_by_price[charge.zone, charge.per_km] += charge.metres
    charges = tuple(PricedMetres(zone, per_km, metres) for (zone, per_km), metres in metres_by_price.items())
    chargeable_m = sum(stretch.chargeable_m for stretch in stretches)
    return TrueUp(chargeable_m, included_m, charges, _amount_of(charges, all_terms[-1]))


def pools(uses: list[Use], plans: Plans) -> dict[Pool, list[Use]]:
    """Sort one customer's uses of a month into their pools. Those with no plan are in none."""
    found = defaultdict[Pool, list[Use]](list)
    unnumbered = defaultdict[str, list[Use]](list)
    for use in uses:
        terms = plans.terms_of(use.period)
        if not use.period.plan:
            continue
        if terms.pooled:
            found[Pool(terms.allowance, f"plan {use.period.plan}")].append(use)
        elif terms.carries or use.period.contract:
            found[Pool(terms.allowance, f"contract {use.contract}")].append(use)
        else:
            unnumbered[use.period.vehicle_key].append(use)
    for vehicle, own in unnumbered.items():
        for index, sharing in enumerate(_sharing_a_plan_or_a_contract(own)):
            found[Pool(Allowance.MONTHLY, f"vehicle {vehicle} {index}")] = sharing
    return found


def _sharing_a_plan_or_a_contract(uses: list[Use]) -> list[list[Use]]:
    """With no contract number, two hires of one vehicle on one monthly plan also share their month's allowance.

    A month that an earlier release billed knew no contracts, and is priced as it was: each plan by itself.
    """

    def share(one: Use, other: Use) -> bool:
        return one.period.plan == other.period.plan or (one.shares_silences and one.contract == other.contract)

    groups = list[list[Use]]()
    for use in uses:
        sharing = [group for group in groups if any(share(use, other) for other in group)]
        groups = [group for group in groups if group not in sharing]
        groups.append(sorted([use, *(other for group in sharing for other in group)], key=lambda each: each.period))
    return groups


def _count_time(uses: list[Use], plans: Plans, whole_ms: int) -> None:
    """Take one contract's uses. Where they overlap, the time counts for the one with the largest allowance.

    A tie never goes by the vehicle's name, since it may decide which pool gets the allowance.
    """

    def rank(use: Use) -> tuple[int, Decimal, Decimal, str]:
        terms = plans.terms_of(use.period)
        return -terms.included_m, -terms.fee, -terms.minimum, use.period.plan

    ranked = sorted(uses, key=rank) if len(uses) > 1 else uses
    by_fee = defaultdict[tuple[str, Decimal], list[Use]](list)
    for index, use in enumerate(ranked):
        left = [use.period]
        for ahead in islice(ranked, index):
            left = covered(left, ahead.period.to_nobody())
            if not left:
                break
        terms = plans.terms_of(use.period)
        use.counted_ms = sum(part.duration_ms for part in left)
        use.included_m = _prorated(terms.included_m, use.counted_ms, whole_ms)
        use.charges = []
        use.carried_m = 0
        use.amount = use.fee = use.top_up = Decimal(0)
        if terms.fee and use.counted_ms:
            by_fee[use.period.plan, terms.fee].append(use)

    for (_plan, fee), own in by_fee.items():
        first = min(own, key=lambda use: use.period.from_ms)
        exact = fee * sum(use.counted_ms for use in own) / whole_ms
        first.fee = money.rounded(exact, plans.terms_of(first.period).amount_decimals)


def _top_up(uses: list[Use], plans: Plans, whole_ms: int) -> None:
    """Take one contract's uses. With a minimum of 600, a fee of 500 and km for 30, it is topped up by 70."""
    with_minimum = [use for use in uses if plans.terms_of(use.period).minimum]
    if not with_minimum:
        return
    first = min(with_minimum, key=lambda use: use.period.from_ms)
    exact = sum(plans.terms_of(use.period).minimum * use.counted_ms for use in with_minimum) / Decimal(whole_ms)
    minimum = money.rounded(exact, plans.terms_of(first.period).amount_decimals)
    first.top_up = max(Decimal(0), minimum - sum(use.total for use in uses))


def _price_pool(pool: Pool, uses: list[Use], plans: Plans, whole_ms: int, carry: Carry) -> None:
    """If the allowance rolls over, the pool also has what is unused in `carry`, and leaves its own rest there."""
    all_terms = [plans.terms_of(use.period) for use in uses]
    stretches = [_stretch_of(use, terms, whole_ms) for use, terms in zip(uses, all_terms, strict=True)]
    included_m = sum(use.included_m for use in uses)
    if pool.allowance is Allowance.ROLLOVER:
        uses[0].carried_m = carry.unused_m.pop(pool.name, 0)
        included_m += uses[0].carried_m
        unused_m = included_m - sum(stretch.chargeable_m for stretch in stretches)
        if unused_m > 0:
            carry.unused_m[pool.name] = unused_m

    counted_ms = sum(use.counted_ms for use in uses)
    all_charges = _charges_of_pool(stretches, all_terms, included_m, counted_ms, whole_ms)
    for use, terms, charges in zip(uses, all_terms, all_charges, strict=True):
        use.charges = charges
        use.amount = _amount_of(charges, terms)


def _add_to_term(uses: list[Use], plans: Plans, whole_ms: int, carry: Carry) -> None:
    """Take one contract's uses, and add each to the stretch in `carry` that has its terms."""
    contract = uses[0].contract
    stretches = list(carry.terms.get(contract, []))
    uses[0].carried_m = sum(stretch.included_m - stretch.chargeable_m for stretch in stretches)
    for use in uses:
        terms = plans.terms_of(use.period)
        new = _stretch_of(use, terms, whole_ms)
        for index, old in enumerate(stretches):
            if _terms_of(old, plans) is terms:
                stretches[index] = _together(old, new)
                break
        else:
            stretches.append(new)
    carry.terms[contract] = stretches


def _together(old: Stretch, new: Stretch) -> Stretch:
    in_zones_m = Counter(old.in_zones_m)
    in_zones_m.update(new.in_zones_m)
    return Stretch(
        plan=old.plan,
        from_ms=old.from_ms,
        included_m=old.included_m + new.included_m,
        chargeable_m=old.chargeable_m + new.chargeable_m,
        in_zones_m=dict(sorted(in_zones_m.items())),
        month_parts=old.month_parts + new.month_parts,
    )


def _stretch_of(use: Use, terms: Terms, whole_ms: int) -> Stretch:
    in_zones_m = Counter[str]()
    if terms.zones:
        for day in use.days:
            in_zones_m.update({zone: metres for zone, metres in (day.zones or {}).items() if zone in terms.zones})
    return Stretch(
        plan=use.period.plan,
        from_ms=use.period.from_ms,
        included_m=use.included_m,
        chargeable_m=use.chargeable_m,
        in_zones_m={zone: metres for zone, metres in sorted(in_zones_m.items()) if metres > 0},
        month_parts=_prorated(PARTS_OF_A_MONTH, use.counted_ms, whole_ms),
    )


def _terms_of(stretch: Stretch, plans: Plans) -> Terms:
    return plans.terms_of(Assignment("", stretch.from_ms, stretch.from_ms, plan=stretch.plan))


def _charges_of_pool(
    stretches: list[Stretch], all_terms: list[Terms], included_m: int, time: int, month: int
) -> list[list[PricedMetres]]:
    """What lies beyond the allowance falls on the stretches in proportion to their km. Gives each one's charges.

    For example, two vans with 100 km included for each drive 225 and 75 km. Of the 100 km beyond, they bear 75 and 25.
    `time` is that of the whole pool, and `month` the length of a month in the same unit.
    """
    beyond_m = sum(stretch.chargeable_m for stretch in stretches) - included_m
    if beyond_m <= 0:
        return [[] for _ in stretches]
    shares_m = shared(beyond_m, [max(0, stretch.chargeable_m) for stretch in stretches])
    return [
        _charges(stretch, share_m, terms, _bands(terms, beyond_m, time, month))
        for stretch, terms, share_m in zip(stretches, all_terms, shares_m, strict=True)
    ]


def _charges(stretch: Stretch, beyond_m: int, terms: Terms, bands: list[_Band]) -> list[PricedMetres]:
    """Share the stretch's metres beyond the allowance among its zones, in proportion to what it drove in each.

    A zone has one price. The metres elsewhere are shared among the tiers, in proportion to the pool's bands.
    """
    in_zones_m = {zone: metres for zone, metres in stretch.in_zones_m.items() if zone in terms.zones}
    driven_m = {ELSEWHERE: max(0, stretch.chargeable_m - sum(in_zones_m.values()))} | in_zones_m
    charges = list[PricedMetres]()
    for zone, zone_m in zip(driven_m, shared(beyond_m, list(driven_m.values())), strict=True):
        if zone == ELSEWHERE:
            parts_m = shared(zone_m, [band.width_m for band in bands])
            for band, part_m in zip(bands, parts_m, strict=True):
                charges.append(PricedMetres(ELSEWHERE, band.per_km, part_m))
        else:
            charges.append(PricedMetres(zone, terms.zones[zone], zone_m))
    return [charge for charge in charges if charge.metres]


def _bands(terms: Terms, beyond_m: int, time: int, month: int) -> list[_Band]:
    """Cut the pool's metres beyond the allowance at the tiers, whose starts are prorated like the allowance.

    For example, one van has a tier from 50 km and is 80 km beyond in a whole month. The bands are 50 and 30 km wide.
    """
    prices = [terms.per_km]
    edges_m = [0]
    for tier in terms.tiers:
        prices.append(tier.per_km)
        edges_m.append(min(beyond_m, _prorated(tier.from_m, time, month)))
    edges_m.append(beyond_m)
    return [_Band(per_km, end_m - start_m) for per_km, (start_m, end_m) in zip(prices, pairwise(edges_m), strict=True)]


def _amount_of(charges: Iterable[PricedMetres], terms: Terms) -> Decimal:
    exact = sum((charge.per_km * charge.metres for charge in charges), Decimal(0)) / 1000
    return money.rounded(exact, terms.amount_decimals)


def _prorated(whole: int, time: int, month: int) -> int:
    """Scale a whole month's number to a time, rounding half up: 100 km for 1 day of 30 are 3,333 m."""
    return (2 * whole * time + month) // (2 * month)
