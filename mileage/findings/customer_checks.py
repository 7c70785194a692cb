"""What only a customer's priced month shows: late changes, an unusual amount, and an allowance that will not last."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import causes, issued, money, pricing, running_prices
from mileage.billing.acceptances import Accepted
from mileage.billing.account import Asked
from mileage.billing.ledger import Ledger
from mileage.billing.months import DAY_MS, Month
from mileage.billing.plans import Allowance
from mileage.billing.pricing import Pool
from mileage.billing.statement import Line, Statement
from mileage.billing.uses import Use
from mileage.core.identity import folded_name
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.findings import day_checks, stakes
from mileage.findings.finding import STILL_GROWING, FindingKind, Money, Noticed, Stake
from mileage.inputs.times import typed_time
from mileage.timeline.timeline import Timeline

LARGE_KM = 100
"""A change to a closed month is large if it has more km than this, or is worth more than they are."""
USUAL_MONTHS = 6
UNUSUAL_TIMES = 3
UNUSUAL_KM = 500
"""An amount is unusual if it is `UNUSUAL_TIMES` beyond every recent one, and by more than these km are worth."""
PACE_AFTER_MS = 3 * DAY_MS
"""How much of a period must have gone by for its pace to mean something."""
_OF_THE_MONTH = ("distance", "fee", "minimum")


class _Level(NamedTuple):
    """What a customer's month costs."""

    per_day: Decimal
    """For each day for which it has a vehicle."""
    per_km: Decimal | None
    """For each km beyond its allowances. None if there are none."""


class CustomersMonth:
    """The connection must be a snapshot."""

    def __init__(self, store: Store, connection: sa.Connection, customer: str, month: Month, now_ms: int) -> None:
        self._store = store
        self._connection = connection
        self._customer = customer
        self._month = month
        self._now_ms = now_ms
        self._ledger = Ledger(store, connection, now_ms, [customer])
        self._plans = self._ledger.basis.plans
        self._period = self._ledger.basis.periods.of(customer, month)
        self._from_ms, self._until_ms = self._period.instants_ms

    def late_changes(self) -> Iterator[Noticed]:
        """The adjustments that are large or doubtful, a vehicle's month at a time. The month must be the first open."""
        (account,) = self._ledger.accounts(Asked(self._month.plus(-1)), [self._customer])
        together = defaultdict[tuple[str, str], list[Line]](list)
        for line in account.adjustments:
            together[line.month, line.vehicle].append(line)
        for lines in together.values():
            if noticed := self._late_change(lines):
                yield noticed

    def unusual_amount(self) -> Iterator[Noticed]:
        """The month's amount, if a price in it is far from the one before, or it is far from all recent statements."""
        statements = self._recent_statements
        usual = [level for level in map(self._level_of, statements) if level]
        uses = self._running.uses
        if not any(use.metres or use.total for use in uses):
            return
        amount = sum((use.total for use in uses), Decimal(0))
        last_price = next((level.per_km for level in reversed(usual) if level.per_km), None)
        expected = sum((self._at_the_price_before(use, last_price) for use in uses), Decimal(0))
        expected += sum(use.fee + use.top_up for use in uses)
        if expected == amount and usual:
            expected = self._by_earlier_amounts(uses, amount, usual, last_price)
        if expected == amount:
            return

        currencies = [self._plans.terms_of(use.period).currency for use in uses] + [
            each.currency for each in statements
        ]
        currency = next(filter(None, currencies))
        amount = money.rounded(amount, self._plans.decimals(currency))
        expected = money.rounded(expected, self._plans.decimals(currency))
        detail = Message(
            "{month} comes to {amount} {currency}, where earlier prices and statements suggest about {expected}",
            month=self._month,
            amount=str(amount),
            currency=currency,
            expected=str(expected),
        )
        step = Message("Check the plan's prices and the customer's km.")
        accepted = round(1000 * amount) if self._now_ms >= self._until_ms else STILL_GROWING
        noticed = self._noticed(FindingKind.UNUSUAL_AMOUNT, "", detail, step, accepted)
        vehicles = {use.period.vehicle_key for use in uses}
        vehicle = vehicles.pop() if len(vehicles) == 1 else ""
        yield noticed._replace(vehicle=vehicle, money=Money(abs(amount - expected), currency))

    def allowances(self) -> Iterator[Noticed]:
        """Each vehicle or pool that will overrun its allowance at its pace. The month must be the present one."""
        meter = self._ledger.meter_of(self._month)
        periods = [each for key in meter.vehicles_of(self._customer) for each in meter.periods(key, self._customer)]
        if not any(self._plans.terms_of(each).included_m for each in periods):
            return
        if not any(use.metres for use in self._uses):  # it has no pace
            return
        calendar = self._store.calendar
        expected = [stakes.expected_of(use, calendar, self._now_ms) for use in self._running.uses]
        carry = pricing.price(expected, self._plans, self._period.whole_ms, self._running.handed)
        so_far = pricing.pools(self._running.uses, self._plans)
        today = calendar.date_of(self._now_ms)
        today_ms = calendar.midnight_ms(today), calendar.end_ms(today)
        for pool, uses in pricing.pools(expected, self._plans).items():
            has_an_allowance = any(use.included_m for use in uses)
            is_running = any(use.period.overlaps(*today_ms) for use in uses)
            has_a_pace = today_ms[0] - min(use.period.from_ms for use in uses) >= PACE_AFTER_MS
            is_overrun = any(use.charges for use in so_far[pool])
            if has_an_allowance and is_running and (has_a_pace or is_overrun):
                yield from self._overrun(pool, uses, carry)

    @cached_property
    def _uses(self) -> list[Use]:
        return running_prices.measured(self._ledger.meter_of(self._month), self._customer)

    @cached_property
    def _running(self) -> running_prices.Running:
        return running_prices.priced(self._connection, self._ledger, self._customer, self._month, self._uses)

    @cached_property
    def _recent_statements(self) -> list[Statement]:
        recent = issued.statements(self._connection, None, self._customer)[-USUAL_MONTHS:]
        return list(issued.read(self._connection, recent))

    def _late_change(self, lines: list[Line]) -> Noticed | None:
        """Take the adjustments of one vehicle's month."""
        month, vehicle = lines[0].month, lines[0].vehicle
        from_ms = min(self._ms(line.start) for line in lines)
        until_ms = max(self._ms(line.until) for line in lines)
        km = round(sum(line.km for line in lines), 3)
        amount = sum((line.amount for line in lines), Decimal(0))
        changed = sorted({day.date for line in lines for day in line.days})
        terms = self._plans.terms_at(lines[0].plan, from_ms)

        is_large = abs(km) > LARGE_KM or abs(amount) > LARGE_KM * terms.per_km > 0
        is_repriced = not km and abs(amount) > 0 and self._is_far_from_billed(month, vehicle, amount)
        doubt = self._doubt_about(Month.read(month), vehicle, changed)
        if not (is_large or is_repriced or doubt):
            return None

        cause = causes.together(line.cause for line in lines)
        detail = Message(
            "{month} is closed, and has changed by {km:+,.1f} km: {cause}", month=month, km=km, cause=cause
        )
        if not km:
            detail = Message("{month} is closed, and its price has changed: {cause}", month=month, cause=cause)
        if doubt:
            detail = Message("{change}; {doubt}", change=detail, doubt=doubt)
        if changed:
            from_ms = max(from_ms, self._store.calendar.midnight_ms(changed[0]))
            until_ms = min(until_ms, self._store.calendar.end_ms(changed[-1]))
        step = Message(
            "If the change is wrong, reverse it or exclude its points. Otherwise it goes on the next statement."
        )
        metres = round(1000 * km)
        noticed = self._noticed(FindingKind.LATE_CHANGE, vehicle, detail, step, metres, round(1000 * amount))
        return noticed._replace(
            from_ms=from_ms,
            until_ms=until_ms,
            stake=Stake(abs(metres)),
            cause=month,
            money=Money(abs(amount), terms.currency) if terms.currency else None,
            holds_reissue=doubt is not None,
        )

    def _at_the_price_before(self, use: Use, last_price: Decimal | None) -> Decimal:
        """The use's amount, or what it would be at the price before if its own is far from that.

        That is its plan's, if the plan was changed in this month, and else that of the customer's last statement.
        """
        beyond_km = Decimal(sum(charge.metres for charge in use.charges)) / 1000
        if not beyond_km:
            return use.amount
        price = self._plans.terms_of(use.period).per_km
        before = self._plans.terms_of(use.period._replace(from_ms=self._from_ms - 1)).per_km
        if before == price:
            has_been_billed = (use.period.plan, price) in self._prices_billed
            before = price if has_been_billed or last_price is None else last_price
        return before * beyond_km if before and _nearest_if_far(price, [before]) is not None else use.amount

    def _by_earlier_amounts(
        self, uses: list[Use], amount: Decimal, usual: list[_Level], last_price: Decimal | None
    ) -> Decimal:
        """The amount, or the nearest of the recent ones for the same time if it is far from all of them."""
        days = Decimal(sum(use.period.duration_ms for use in uses)) / DAY_MS
        nearest = _nearest_if_far(amount, [level.per_day * days for level in usual])
        if nearest is None or (amount < nearest and self._now_ms < self._until_ms):
            return amount
        price = last_price or max(self._plans.terms_of(use.period).per_km for use in uses)
        return nearest if abs(amount - nearest) > UNUSUAL_KM * price else amount

    @cached_property
    def _prices_billed(self) -> set[tuple[str, Decimal]]:
        """Each plan and price on the customer's last statement."""
        lines = [line for statement in self._recent_statements[-1:] for line in statement.lines]
        return {(folded_name(line.plan), charge.per_km) for line in lines for charge in line.charges}

    def _overrun(self, pool: Pool, expected: list[Use], carry: pricing.Carry) -> Iterator[Noticed]:
        """Take a pool's uses as they will be at the month's end, and what that month will hand on."""
        if pool.allowance is Allowance.TERM:
            true_up = pricing.true_up(carry.terms[expected[0].contract], self._plans)
            charges = list(true_up.charges)
            amount = true_up.amount
            detail = Message(
                "at this pace the contract will have {km:,.0f} km by the end of {month}, "
                "and {included_km:,.0f} are included until then",
                month=self._month,
                km=true_up.chargeable_m / 1000,
                included_km=true_up.included_m / 1000,
            )
        else:
            charges = [charge for use in expected for charge in use.charges]
            amount = sum((use.amount for use in expected), Decimal(0))
            detail = Message(
                "at this pace {month} will have {km:,.0f} km, and {included_km:,.0f} are included",
                month=self._month,
                km=sum(use.chargeable_m for use in expected) / 1000,
                included_km=sum(use.included_m + use.carried_m for use in expected) / 1000,
            )
        if not charges:
            return
        terms = self._plans.terms_of(expected[-1].period)
        vehicles = {use.period.vehicle_key for use in expected}
        vehicle = vehicles.pop() if len(vehicles) == 1 and not terms.pooled else ""
        step = Message("Tell the customer, or offer a larger plan.")
        noticed = self._noticed(FindingKind.ALLOWANCE, vehicle, detail, step, STILL_GROWING)
        yield noticed._replace(
            stake=Stake(above_m=sum(charge.metres for charge in charges)),
            money=Money(amount, terms.currency),
            holds_close=False,
            cause=f"{self._month} {pool.name}",
        )

    def _noticed(self, kind: FindingKind, vehicle: str, detail: Message, step: Message, *accepted: int) -> Noticed:
        """Something in the whole month. An acceptance names these figures."""
        keys = tuple(Accepted(vehicle, kind.value, self._month.first, each, None, self._customer) for each in accepted)
        return Noticed(
            kind=kind,
            vehicle=vehicle,
            customer=self._customer,
            from_ms=self._from_ms,
            until_ms=self._until_ms,
            stake=Stake(),
            detail=detail,
            step=step,
            keys=keys,
            holds_close=True,
            cause=str(self._month),
        )

    def _doubt_about(self, month: Month, vehicle: str, changed: list[date]) -> Message | None:
        """Why one of the days that have changed would have held up its month's close, if it would."""
        if not changed:
            return None
        timeline = Timeline.read(self._store, self._connection, vehicle)
        meter = self._ledger.meter_of(month)
        wide_m = 1000 * self._store.settings.mileage_doubt_km
        for period in meter.periods(vehicle, self._customer):
            for day in meter.use(timeline, period).days:
                is_wide = day.margin is not None and day_checks.range_of(day).metres > wide_m
                if day.date in changed and (is_wide or day_checks.is_poor(day)):
                    return day_checks.why_poor(day)
        return None

    def _is_far_from_billed(self, month: str, vehicle: str, more: Decimal) -> bool:
        """Whether another price has made the vehicle's month cost several times as much as before, or as little."""
        statements = issued.read(self._connection, issued.statements(self._connection, month, self._customer))
        lines = [line for statement in statements for line in statement.lines]
        billed = sum(line.amount for line in lines if line.kind in _OF_THE_MONTH and line.vehicle == vehicle)
        return bool(billed) and _nearest_if_far(billed + more, [Decimal(billed)]) is not None

    def _level_of(self, statement: Statement) -> _Level | None:
        lines = [line for line in statement.lines if line.kind == "distance" and line.plan]
        amount = sum((line.amount for line in statement.lines if line.kind in _OF_THE_MONTH), Decimal(0))
        if not (lines and (amount or any(line.km for line in lines))):
            return None
        days = Decimal(sum(self._ms(line.until) - self._ms(line.start) for line in lines)) / DAY_MS
        beyond_km = Decimal(sum(round(1000 * line.beyond_km) for line in lines)) / 1000
        for_km = sum((line.amount for line in lines), Decimal(0))
        return _Level(amount / days, for_km / beyond_km if beyond_km >= 1 else None)

    def _ms(self, time: str) -> int:
        return typed_time(time, self._store.calendar.zone)


def _nearest_if_far(value: Decimal, usual: list[Decimal]) -> Decimal | None:
    """The nearest of the usual values, if this one is several times as much as all of them, or as little."""
    if value > UNUSUAL_TIMES * max(usual):
        return max(usual)
    if UNUSUAL_TIMES * value < min(usual):
        return min(usual)
    return None
