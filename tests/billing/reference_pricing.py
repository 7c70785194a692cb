"""What contracts cost over their whole terms, by the rules of docs/billing.md, in exact fractions.

It shares no code with `mileage.billing`, and knows nothing of documents, closes or the order in which things were
entered. It leaves out zone prices and private trips.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

NEVER = 2**62


class Terms(NamedTuple):
    plan: str
    from_ms: int  # a plan's first terms also hold before this
    included_km: Fraction
    per_km: Fraction
    tiers: tuple[tuple[Fraction, Fraction], ...]  # km beyond the allowance, and the price from there
    fee: Fraction
    minimum: Fraction
    allowance: str
    pooled: bool


class Hire(NamedTuple):
    vehicle: str
    customer: str
    from_ms: int
    until_ms: int
    plan: str | None
    number: str | None


class Waiver(NamedTuple):
    vehicle: str
    from_ms: int
    until_ms: int


class Period(NamedTuple):
    from_ms: int
    until_ms: int
    whole_ms: int  # the length against which it is prorated


class Contract(NamedTuple):
    number: str | None
    hires: tuple[Hire, ...]

    @property
    def until_ms(self) -> int:
        return max(hire.until_ms for hire in self.hires)


class Stretch(NamedTuple):
    """A time in one period in which a vehicle serves a contract, and nothing else about that contract changes."""

    contract: Contract
    vehicle: str
    terms: Terms
    km: Fraction  # without what is waived
    months: Fraction  # 0 if another vehicle brings the allowance and the fee for this time


@dataclass
class Facts:
    terms: list[Terms]
    hires: list[Hire]
    waivers: list[Waiver]
    km_between: Callable[[str, int, int], Fraction]
    contracts: list[Contract] = field(init=False)

    def __post_init__(self) -> None:
        self.contracts = contracts_of(self.hires)

    def terms_at(self, plan: str, time_ms: int) -> Terms:
        own = sorted((each for each in self.terms if each.plan == plan), key=lambda each: each.from_ms)
        begun = [each for each in own if each.from_ms <= time_ms]
        return begun[-1] if begun else own[0]

    def chargeable_km(self, vehicle: str, from_ms: int, until_ms: int) -> Fraction:
        own = [each for each in self.waivers if each.vehicle == vehicle]
        instants = [time_ms for each in own for time_ms in (each.from_ms, each.until_ms)]
        km = Fraction(0)
        for start_ms, end_ms in cut(from_ms, until_ms, instants):
            if not any(each.from_ms <= start_ms < each.until_ms for each in own):
                km += self.km_between(vehicle, start_ms, end_ms)
        return km


def cut(from_ms: int, until_ms: int, instants: list[int]) -> list[tuple[int, int]]:
    inside = {each for each in instants if from_ms < each < until_ms}
    return list(pairwise([from_ms, *sorted(inside), until_ms]))


def contracts_of(hires: list[Hire]) -> list[Contract]:
    """A hire with no number continues the one before it, if the customer keeps the vehicle without a break."""
    numbered = defaultdict(list)
    others = []
    ending = {}
    for hire in sorted(hires, key=lambda each: each.from_ms):
        before = ending.get((hire.vehicle, hire.customer, hire.from_ms))
        if hire.number is not None:
            together = numbered[hire.number]
        elif before is not None:
            together = before
        else:
            together = []
            others.append(together)
        together.append(hire)
        ending[hire.vehicle, hire.customer, hire.until_ms] = together
    with_numbers = [Contract(number, tuple(own)) for number, own in numbered.items()]
    return with_numbers + [Contract(None, tuple(own)) for own in others]


def precedence(terms: Terms) -> tuple[Fraction, Fraction, Fraction, str]:
    return -terms.included_km, -terms.fee, -terms.minimum, terms.plan


def stretches_of(facts: Facts, contract: Contract, period: Period) -> list[Stretch]:
    instants = [time_ms for hire in contract.hires for time_ms in (hire.from_ms, hire.until_ms)]
    plans = {hire.plan for hire in contract.hires}
    instants += [each.from_ms for each in facts.terms if each.plan in plans]
    found = []
    for from_ms, until_ms in cut(period.from_ms, period.until_ms, instants):
        serving = [hire for hire in contract.hires if hire.plan and hire.from_ms <= from_ms < hire.until_ms]
        terms = {hire: facts.terms_at(hire.plan, from_ms) for hire in serving}
        leader = min(serving, key=lambda hire: precedence(terms[hire]), default=None)
        for hire in serving:
            months = Fraction(until_ms - from_ms, period.whole_ms) if hire is leader else Fraction(0)
            km = facts.chargeable_km(hire.vehicle, from_ms, until_ms)
            found.append(Stretch(contract, hire.vehicle, terms[hire], km, months))
    return found


def allowances_of(stretches: list[Stretch]) -> dict[object, list[Stretch]]:
    """Sort one period's stretches by the allowance that they share."""
    shared = defaultdict(list)
    for each in stretches:
        owner = each.terms.plan if each.terms.pooled else each.contract
        shared[owner, each.terms.allowance].append(each)

    def repeated_hires(key: object) -> set[tuple[str, str]]:
        return {
            (each.vehicle, each.terms.plan)
            for each in shared[key]
            if each.contract.number is None and each.terms.allowance == "monthly" and not each.terms.pooled
        }

    while joined := [(a, b) for a in shared for b in shared if a != b and repeated_hires(a) & repeated_hires(b)]:
        kept, other = joined[0]
        shared[kept] += shared.pop(other)
    return shared


def included_km(stretches: list[Stretch]) -> Fraction:
    return sum((each.terms.included_km * each.months for each in stretches), Fraction(0))


def price_of(beyond_km: Fraction, terms: Terms, months: Fraction) -> Fraction:
    amount = Fraction(0)
    steps = [(Fraction(0), terms.per_km), *terms.tiers]
    for start_km, price in reversed(steps):
        in_tier_km = max(beyond_km - start_km * months, 0)
        amount += in_tier_km * price
        beyond_km -= in_tier_km
    return amount


def charge(stretches: list[Stretch], allowance_km: Fraction, amounts: dict[Contract, Fraction]) -> Fraction:
    """Add what each contract pays for the km beyond one allowance. Returns the km that are left of it."""
    km = sum(each.km for each in stretches)
    months = sum(each.months for each in stretches)
    if km <= allowance_km:
        return allowance_km - km
    for each in stretches:
        amounts[each.contract] += price_of(km - allowance_km, each.terms, months) * each.km / km
    return Fraction(0)


def costs(facts: Facts, customer: str, periods: list[Period]) -> dict[Contract, Fraction]:
    """What each of the customer's contracts costs from its start to the end of the last period."""
    contracts = [each for each in facts.contracts if each.hires[0].customer == customer]
    total = dict.fromkeys(contracts, Fraction(0))
    carried_km = defaultdict(Fraction)
    on_term = defaultdict(list)
    for period in periods:
        stretches = [each for contract in contracts for each in stretches_of(facts, contract, period)]
        month = dict.fromkeys(contracts, Fraction(0))
        least = dict.fromkeys(contracts, Fraction(0))
        for each in stretches:
            month[each.contract] += each.terms.fee * each.months
            least[each.contract] += each.terms.minimum * each.months
        for (owner, kind), sharing in allowances_of(stretches).items():
            if kind == "monthly":
                charge(sharing, included_km(sharing), month)
            elif kind == "rollover":
                carried_km[owner] = charge(sharing, carried_km[owner] + included_km(sharing), month)
            else:
                on_term[owner] += sharing
        for contract in contracts:
            total[contract] += max(month[contract], least[contract])
    for contract, stretches in on_term.items():
        if contract.until_ms <= periods[-1].until_ms:
            charge(stretches, included_km(stretches), total)
    return total
