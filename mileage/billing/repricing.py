"""One customer's months, priced in order. What a billed month now costs more or less becomes adjustment lines.

It compares with what was billed, and does not add up changes, so nothing can be adjusted twice. To give each cause a
line of its own, it goes from the billed month to today's in *stages*, and prices the month after each:

1. The plans are today's.
2. The assignments are today's too.
3. Each further stage adds what one cause has changed on the days, such as late points or a waiver.

For example, June was billed at 90 km, with 100 included and 1.00 for each km beyond. Then 25 km come late, and a clerk
takes off 5. The next statement gets a line of +25 km and +15.00, and one of -5 km and -5.00.

Each stage hands its own carry to the next month, so what a cause does to later months is under that cause too.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain

from msgspec import structs

from mileage.billing import causes, day_changes, pricing
from mileage.billing.causes import CHANGED_PLAN, NO_LINE, SHARED_ALLOWANCE, Aspect, Event
from mileage.billing.day_changes import DayChange
from mileage.billing.months import Month
from mileage.billing.plans import Plans
from mileage.billing.pricing import Carry
from mileage.billing.remeasuring import Compared
from mileage.billing.statement import Line
from mileage.billing.uses import Use
from mileage.billing.writer import Writer, add_charges
from mileage.core.calendar import Calendar
from mileage.distance.pieces import END_MS

UsesByVehicle = dict[str, list[Use]]
_PLANS = causes.as_text([CHANGED_PLAN])
_ASSIGNMENTS = "the assignments"


@dataclass
class _Stage:
    name: str
    """`_PLANS`, `_ASSIGNMENTS`, or the cause of some changed days."""
    carry: Carry
    events: list[Event] = field(default_factory=list)
    """All that it stands for, in the months so far."""


class Repricing:
    def __init__(
        self, plans: Plans, writer: Writer, calendar: Calendar, carry: Carry, only_contract: str | None
    ) -> None:
        """It starts at a month that was handed this carry. With `only_contract`, the others get no lines."""
        self._plans = plans
        self._writer = writer
        self._calendar = calendar
        self._only_contract = only_contract
        self._stages = [_Stage(_ASSIGNMENTS, carry)]

    @property
    def carry(self) -> Carry:
        """What the months so far hand on, as they are now."""
        return self._stages[-1].carry

    @property
    def events(self) -> list[Event]:
        """All that has moved the months so far."""
        return [event for stage in self._stages for event in stage.events]

    def hands_on(self, carry: Carry) -> bool:
        """Whether every stage hands on just this, so that a next month which has not moved costs what it did."""
        return all(stage.carry == carry for stage in self._stages)

    def pass_over(self, carry: Carry) -> None:
        """Go on after a month that is left as it was billed, and that hands on this."""
        for stage in self._stages:
            stage.carry = carry

    def price(self, month: Compared, billed_carry: Carry, new_contracts: set[str]) -> list[Line]:
        """Price the uses of `month.now`, and give the adjustments. The month was billed with `billed_carry`.

        The uses of `new_contracts` are billed in full by the caller. They share allowances, and get no adjustments.
        """
        now = {vehicle: each.uses for vehicle, each in month.now.items()}
        new = [use for use in _every(now) if use.contract in new_contracts]
        before = _less(_as_billed(month), new_contracts)
        rest = _less(now, new_contracts)
        if not (before or rest):
            self.pass_over(pricing.price(new, self._plans, month.period.whole_ms, self.carry))
            return []

        changes = {
            vehicle: list(day_changes.between(before.get(vehicle, []), rest.get(vehicle, []), events, self._calendar))
            for vehicle, events in month.moved.items()
        }
        reassigned = {
            vehicle for vehicle in month.moved if _is_reassigned(before.get(vehicle, []), rest.get(vehicle, []))
        }
        self._add_stages(month, changes, billed_carry)

        lines = list[Line]()
        earlier = before
        for index, stage in enumerate(self._stages):
            to_come = {each.name for each in self._stages[index + 1 :]}
            uses = rest
            if to_come:
                uses = self._short_of(to_come, rest, changes)
                uses |= {vehicle: _copies(before.get(vehicle, [])) for vehicle in reassigned if _ASSIGNMENTS in to_come}
            stage.carry = pricing.price([*_every(uses), *new], self._plans, month.period.whole_ms, stage.carry)
            events = {vehicle: _events_of(stage.name, month, vehicle, own) for vehicle, own in changes.items()}
            stage.events += chain.from_iterable(events.values())
            for line in self._lines(month.period.month, earlier, uses, is_repriced=stage.name == _PLANS):
                lines.append(with_cause(line, events.get(line.vehicle) or stage.events))
            earlier = uses
        return lines

    def _add_stages(self, month: Compared, changes: dict[str, list[DayChange]], billed_carry: Carry) -> None:
        """A cause has moved nothing before its first month, so its stage starts with the carry of the one before it."""
        has_new_prices = any(Aspect.PRICES in event.moves for events in month.moved.values() for event in events)
        if has_new_prices and self._stages[0].name != _PLANS:
            self._stages.insert(0, _Stage(_PLANS, billed_carry))
        every_change = chain.from_iterable(changes.values())
        for change in sorted(every_change, key=lambda each: each.events[0].entry):
            if all(stage.name != change.cause for stage in self._stages):
                self._stages.append(_Stage(change.cause, self.carry))

    def _short_of(self, to_come: set[str], now: UsesByVehicle, changes: dict[str, list[DayChange]]) -> UsesByVehicle:
        """Copy the uses, without what the stages of these names change on their days."""
        found = UsesByVehicle()
        for vehicle, uses in now.items():
            later = [change for change in changes.get(vehicle, ()) if change.cause in to_come]
            found[vehicle] = day_changes.without(uses, later, self._calendar)
        return found

    def _lines(self, month: Month, old: UsesByVehicle, new: UsesByVehicle, is_repriced: bool) -> Iterator[Line]:
        """Give a line for each vehicle's km, each fee and each minimum that differs between two stages."""
        old_by_contract = _by_contract(old)
        new_by_contract = _by_contract(new)
        contracts = sorted(old_by_contract.keys() | new_by_contract.keys())
        wanted = [each for each in contracts if self._only_contract in (None, each)]

        pairs = list[tuple[list[Use], list[Use]]]()
        for contract in wanted:
            before = old_by_contract[contract]
            now = new_by_contract[contract]
            pairs += [(before.get(key, []), now.get(key, [])) for key in sorted(before.keys() | now.keys())]
        yield from self._distance_lines(month, pairs, is_repriced)

        for contract in wanted:
            before_uses = list(_every(old_by_contract[contract]))
            now_uses = list(_every(new_by_contract[contract]))
            fee = _total(use.fee for use in now_uses) - _total(use.fee for use in before_uses)
            top_up = _total(use.top_up for use in now_uses) - _total(use.top_up for use in before_uses)
            if fee:
                yield self._writer.adjusted_amount(month, "fee", now_uses + before_uses, fee)
            if top_up:
                yield self._writer.adjusted_amount(month, "minimum", now_uses + before_uses, top_up)

    def _distance_lines(self, month: Month, pairs: list[tuple[list[Use], list[Use]]], is_repriced: bool) -> list[Line]:
        """Take each vehicle's uses before and now, a contract at a time.

        In a pool, one vehicle's km change what the others cost. The others get no line for that: it is added to the
        pool's line with the most km. A contract with a number always has its own.
        """
        lines = defaultdict[str, list[Line]](list)
        only_share_changed = list[tuple[list[Use], list[Use]]]()
        for before, now in pairs:
            if _as_charged(before) == _as_charged(now):
                continue
            line = self._writer.adjusted_distance(month, now, before)
            has_own_change = line.days or line.waived_km or line.private_km or line.included_km or not (before and now)
            if is_repriced or has_own_change:
                lines[self._sharing((now or before)[0])].append(line)
            else:
                only_share_changed.append((before, now))

        for before, now in only_share_changed:
            if sharing := lines[self._sharing(now[0])]:
                add_charges(max(sharing, key=lambda line: abs(line.km)), now, before)
            else:
                sharing.append(self._writer.adjusted_distance(month, now, before))
        every_line = chain.from_iterable(lines.values())
        return [line for line in every_line if line.km or line.amount or line.waived_km]

    def _sharing(self, use: Use) -> str:
        is_pooled = self._plans.terms_of(use.period).pooled and not use.period.contract
        return f"plan {use.period.plan}" if is_pooled else f"contract {use.contract}"


def with_cause(line: Line, events: list[Event]) -> Line:
    """With no event, only an earlier document can have changed what the line's allowance had left."""
    in_order = sorted(events)
    line.cause = causes.as_text([event.cause for event in in_order] or [SHARED_ALLOWANCE])
    line.log = sorted({event.entry for event in in_order} - {NO_LINE})
    return line


def _as_billed(month: Compared) -> UsesByVehicle:
    """A month that a close skipped has no billed uses. Unless the assignment is new, it had them, with no km."""
    found = {vehicle: each.uses for vehicle, each in month.before.items()}
    for vehicle, events in month.moved.items():
        if vehicle not in found and not any(Aspect.ASSIGNED in event.moves for event in events):
            found[vehicle] = [Use(use.period, [], contract=use.contract) for use in month.now[vehicle].uses]
    return found


def _is_reassigned(before: list[Use], now: list[Use]) -> bool:
    return day_changes.assigned_time(before, (0, END_MS)) != day_changes.assigned_time(now, (0, END_MS))


def _events_of(stage: str, month: Compared, vehicle: str, changes: list[DayChange]) -> list[Event]:
    """What has happened to the vehicle's month that the stage of that name stands for."""
    if stage in (_PLANS, _ASSIGNMENTS):
        aspect = Aspect.PRICES if stage == _PLANS else Aspect.ASSIGNED
        return [event for event in month.moved[vehicle] if aspect in event.moves]
    return [event for change in changes if change.cause == stage for event in change.events]


def _every(uses: UsesByVehicle) -> Iterator[Use]:
    return chain.from_iterable(uses.values())


def _copies(uses: list[Use]) -> list[Use]:
    return [structs.replace(use) for use in uses]


def _less(uses: UsesByVehicle, contracts: set[str]) -> UsesByVehicle:
    left = {vehicle: [use for use in own if use.contract not in contracts] for vehicle, own in uses.items()}
    return {vehicle: own for vehicle, own in left.items() if own}


def _by_contract(uses: UsesByVehicle) -> defaultdict[str, UsesByVehicle]:
    found = defaultdict[str, UsesByVehicle](dict)
    for use in _every(uses):
        found[use.contract].setdefault(use.period.vehicle_key, []).append(use)
    return found


def _as_charged(uses: list[Use]) -> list[object]:
    """The km and the prices of these uses, in a form to compare. Their ranges and grades are no part of that."""
    return [(use.metres, use.chargeable_m, use.charges, use.amount) for use in uses]


def _total(amounts: Iterable[Decimal]) -> Decimal:
    return sum(amounts, Decimal(0))
