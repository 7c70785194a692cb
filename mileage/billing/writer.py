"""Turning priced uses into lines, and lines into documents."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from urllib.parse import urlencode

from mileage.billing import money
from mileage.billing.contracts import Contract
from mileage.billing.credits import Credit
from mileage.billing.customers import Customer
from mileage.billing.months import Month
from mileage.billing.periods import Period
from mileage.billing.plans import Plans
from mileage.billing.pricing import TrueUp
from mileage.billing.statement import Adjusts, Charge, Difference, Issuer, Line, LineDay, LineKind, Statement
from mileage.billing.uses import PricedMetres, Use
from mileage.billing.waivers import WaiversByVehicle
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.messages import AND, Message, joined
from mileage.core.wording import Language
from mileage.vehicles.plates import Plates


class Writer:
    def __init__(
        self, calendar: Calendar, plans: Plans, plates: Plates, waivers: WaiversByVehicle, issuer: Issuer | None
    ) -> None:
        self._calendar = calendar
        self._plans = plans
        self._plates = plates
        self._issuer = issuer
        self._waiver_reasons = {each.entry: each.reason for own in waivers.values() for each in own}

    def lines(self, period: Period, uses: Iterable[Use]) -> Iterator[Line]:
        """Bill these uses in full. Each contract has its distances and waivers, and then its fees and its minimum."""
        by_contract = defaultdict[str, list[Use]](list)
        for use in sorted(uses, key=lambda use: use.period):
            by_contract[use.contract].append(use)
        for own in by_contract.values():
            own.sort(key=lambda use: use.period.from_ms)
            for use in own:
                yield self._distance(period.month, use)
                yield from self._waivers(period.month, use)
            yield from (self._fee(period, use, own) for use in own if use.fee)
            yield from (self._minimum(period, use, own) for use in own if use.top_up)

    def adjusted_distance(self, month: Month, now: Sequence[Use], before: Sequence[Use]) -> Line:
        """Write one vehicle's uses of a billed month as they are now, less those that were billed before."""
        line = self._with_km("adjustment", month, now, before)
        line.adjusts = "distance"
        return line

    def adjusted_amount(self, month: Month, adjusts: Adjusts, uses: Sequence[Use], amount: Decimal) -> Line:
        """Write a change to the fee or the minimum of the contract that has or had these uses."""
        line = self._about("adjustment", month, uses)
        line.adjusts = adjusts
        line.amount = amount
        return line

    def true_up(self, period: Period, number: str, contract: Contract | None, due: TrueUp, billed: TrueUp) -> Line:
        """Write what a term's km cost, less what was billed for them. The contract may be gone by now."""
        line = self._spanning("true_up", period.month, *period.instants_ms)
        if contract:
            until_ms = min(contract.until_ms, max(period.until_ms, contract.from_ms))
            line = self._spanning("true_up", period.month, contract.from_ms, until_ms)
            line.plan = self._plans.terms_of(contract.assignments[-1]).name
            self._name_the_vehicle(line, contract.vehicles, until_ms)
        line.contract = number
        line.term_km = (due.chargeable_m - billed.chargeable_m) / 1000
        line.included_km = (due.included_m - billed.included_m) / 1000
        line.amount = due.amount - billed.amount
        _add_priced_metres(line, due.charges, billed.charges)
        return line

    def credit(self, period: Period, credit: Credit, amount: Decimal) -> Line:
        """`amount` is what the customer pays more, and so is negative for a credit."""
        line = self._spanning("credit", period.month, *period.instants_ms)
        line.amount = amount
        line.reason = credit.reason
        line.log = [credit.entry]
        return line

    def statement(self, period: Period, customer: Customer, lines: list[Line], currencies: set[str]) -> Statement:
        """Write a draft with these lines. It refuses a customer that has more than one currency."""
        currency = _only_currency(customer, currencies)
        decimals = self._plans.decimals(currency)
        for line in lines:
            line.amount = money.rounded(line.amount, decimals)
        with_allowance = [line for line in lines if line.kind in ("distance", "adjustment")]
        return Statement(
            month=str(period.month),
            customer=customer.customer,
            name=customer.name or customer.customer,
            reference=customer.reference or "",
            address=customer.address or "",
            language=customer.language or Language.ENGLISH,
            timezone=self._calendar.zone.key,
            closed=False,
            issued=None,
            currency=currency,
            total_km=round(sum((line.km for line in lines), 0.0), 3) + 0,
            included_km=round(sum((line.included_km for line in with_allowance), 0.0), 3) + 0,
            total_amount=money.rounded(sum((line.amount for line in lines), Decimal(0)), decimals),
            lines=lines,
            start=self._calendar.show(period.from_ms),
            until=self._calendar.show(period.until_ms),
            issuer=self._issuer,
        )

    def _distance(self, month: Month, use: Use) -> Line:
        line = self._with_km("distance", month, [use], [])
        line.carried_km = use.carried_m / 1000
        line.shared_km = max(0.0, min(use.shared_m / 1000, line.estimated_km))
        _reconcile(line, use)
        if use.period.plan:
            line.allowance = self._plans.terms_of(use.period).allowance.value
        if use.margin:
            line.low_km = use.margin.low_m(use.metres) / 1000
            line.high_km = use.margin.high_m(use.metres) / 1000
        return line

    def _waivers(self, month: Month, use: Use) -> Iterator[Line]:
        for each in use.waived:
            line = self._about("waiver", month, [use])
            line.start = self._calendar.show(each.from_ms)
            line.until = self._calendar.show(each.until_ms)
            line.link = self._link(line.vehicle, each.from_ms, each.until_ms)
            line.waived_km = each.metres / 1000
            line.reason = self._waiver_reasons.get(each.entry, "")
            line.log = [each.entry]
            yield line

    def _fee(self, period: Period, bearer: Use, of_contract: list[Use]) -> Line:
        fee = self._plans.terms_of(bearer.period).fee
        on_plan = [use for use in of_contract if use.period.plan == bearer.period.plan]
        line = self._for_time("fee", period, [use for use in on_plan if self._plans.terms_of(use.period).fee == fee])
        line.per_month = fee
        line.amount = bearer.fee
        return line

    def _minimum(self, period: Period, bearer: Use, of_contract: list[Use]) -> Line:
        """If the minimum changed within the month, the line has their mean."""
        terms = self._plans.terms_of(bearer.period)
        minimums = [(self._plans.terms_of(use.period).minimum, use) for use in of_contract]
        uses = [use for minimum, use in minimums if minimum]
        line = self._for_time("minimum", period, uses)
        weighted = sum((minimum * use.counted_ms for minimum, use in minimums), Decimal(0))
        line.per_month = money.rounded(weighted / sum(use.counted_ms for use in uses), terms.amount_decimals)
        line.amount = bearer.top_up
        return line

    def _for_time(self, kind: LineKind, period: Period, uses: list[Use]) -> Line:
        line = self._about(kind, period.month, uses)
        line.months = round(sum(use.counted_ms for use in uses) / period.whole_ms, 6)
        return line

    def _with_km(self, kind: LineKind, month: Month, now: Sequence[Use], before: Sequence[Use]) -> Line:
        """Take uses of one vehicle."""
        included_m = private_m = adjusted_m = waived_m = 0
        metres_by_day = Counter[dt.date]()
        estimated_by_day = Counter[dt.date]()
        for sign, use in _now_less_before(now, before):
            included_m += sign * use.included_m
            for day in use.days:
                metres_by_day[day.date] += sign * day.metres
                estimated_by_day[day.date] += sign * day.estimated_m
                private_m += sign * day.private_m
                adjusted_m += sign * day.adjusted_m
                waived_m += sign * day.waived_m
        metres = metres_by_day.total()
        estimated_m = estimated_by_day.total()
        driven_dates = sorted(day for day, day_m in metres_by_day.items() if day_m)

        uses = [*now, *before]
        line = self._about(kind, month, uses)
        line.km = metres / 1000
        line.measured_km = (metres - estimated_m - adjusted_m) / 1000
        line.estimated_km = estimated_m / 1000
        line.adjusted_km = adjusted_m / 1000
        line.private_km = private_m / 1000
        line.waived_km = waived_m / 1000
        line.included_km = included_m / 1000
        line.days = [LineDay(day, metres_by_day[day] / 1000, estimated_by_day[day] / 1000) for day in driven_dates]
        line.link = self._link(line.vehicle, *_span_ms(uses))
        add_charges(line, now, before)
        return line

    def _about(self, kind: LineKind, month: Month, uses: Sequence[Use]) -> Line:
        """A line that spans all the uses' periods, and names the plan and the contract of the first."""
        from_ms, until_ms = _span_ms(uses)
        line = self._spanning(kind, month, from_ms, until_ms)
        line.plan = self._plans.terms_of(uses[0].period).name
        line.contract = uses[0].contract
        self._name_the_vehicle(line, list({use.period.vehicle_key for use in uses}), until_ms)
        return line

    def _spanning(self, kind: LineKind, month: Month, from_ms: int, until_ms: int) -> Line:
        return Line(
            kind=kind, month=str(month), start=self._calendar.show(from_ms), until=self._calendar.show(until_ms)
        )

    def _name_the_vehicle(self, line: Line, vehicles: list[str], until_ms: int) -> None:
        if len(vehicles) == 1:
            line.vehicle = vehicles[0]
            line.plate = self._plates.at(line.vehicle, until_ms - 1)

    def _link(self, vehicle: str, from_ms: int, until_ms: int) -> str:
        first = self._calendar.date_of(from_ms)
        last = self._calendar.date_of(until_ms - 1)
        return "#/vehicle?" + urlencode({"vehicle": vehicle, "from": first, "to": last, "merged": "true"})


def add_charges(line: Line, now: Sequence[Use], before: Sequence[Use]) -> None:
    """Add to the line's amount, charges and km beyond what these uses' km cost now, less what they cost before."""
    line.amount += sum(sign * use.amount for sign, use in _now_less_before(now, before))
    charged_now = [charge for use in now for charge in use.charges]
    charged_before = [charge for use in before for charge in use.charges]
    _add_priced_metres(line, charged_now, charged_before)


def priced_metres(line: Line) -> Counter[tuple[str, Decimal]]:
    """The metres that the line charges, by zone and price."""
    return Counter({(charge.zone, charge.per_km): round(charge.km * 1000) for charge in line.charges})


def _reconcile(line: Line, use: Use) -> None:
    """Give a distance its odometers, and what leads from their rise to its km."""
    odometers = use.odometer_m
    line.odometer_start_km = _km(odometers.start_m)
    line.odometer_end_km = _km(odometers.end_m)
    line.odometer_start_estimated = odometers.start_is_estimated
    line.odometer_end_estimated = odometers.end_is_estimated
    line.differences = [Difference(each.reason, each.metres / 1000) for each in odometers.all_differences(use.metres)]


def _add_priced_metres(line: Line, now: Iterable[PricedMetres], before: Iterable[PricedMetres]) -> None:
    metres_by_price = priced_metres(line)
    for charge in now:
        metres_by_price[charge.zone, charge.per_km] += charge.metres
    for charge in before:
        metres_by_price[charge.zone, charge.per_km] -= charge.metres
    line.charges = [Charge(metres / 1000, per_km, zone) for (zone, per_km), metres in metres_by_price.items() if metres]
    line.beyond_km = metres_by_price.total() / 1000


def _span_ms(uses: Sequence[Use]) -> tuple[int, int]:
    return min(use.period.from_ms for use in uses), max(use.period.until_ms for use in uses)


def _now_less_before(now: Sequence[Use], before: Sequence[Use]) -> Iterator[tuple[int, Use]]:
    """Each use, with the sign with which it counts."""
    for use in now:
        yield 1, use
    for use in before:
        yield -1, use


def _only_currency(customer: Customer, currencies: set[str]) -> str:
    """It is empty if the customer has never had a plan."""
    named = sorted(currencies - {""})
    if len(named) > 1:
        message = Message(
            "{customer} has plans in {currencies}: keep to one",
            customer=customer.customer,
            currencies=joined(named, AND),
        )
        raise MileageError(message)
    return named[0] if named else ""


def _km(metres: int | None) -> float | None:
    return None if metres is None else metres / 1000
