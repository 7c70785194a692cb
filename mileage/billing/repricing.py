"""One customer's months, priced in order. What a billed month now costs more or less becomes adjustment lines.

It compares with what was billed, and does not add up changes, so nothing can be adjusted twice. To give each cause a
line of its own, it goes from the billed month to today's in *stages*, and prices the month after each:

1. The plans are today's.
2. The assignments and the period's ends are today's too.
3. Each further stage adds what one cause has changed on the days, such as late points or a waiver.

For example, June was billed at 90 km, with 100 included and 1.00 for each km beyond. Then 25 km come late, and a clerk
takes off 5. The next statement gets a line of +25 km and +15.00, and one of -5 km and -5.00.

Each stage hands its own carry to the next month, so what a cause does to later months is under that cause too.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, pairwise
from typing import NamedTuple

from msgspec import structs

from mileage.billing import causes, day_changes, pricing
from mileage.billing.causes import CHANGED_PLAN, NO_LINE, SHARED_ALLOWANCE, Aspect, Event
from mileage.billing.day_changes import DayChange
from mileage.billing.months import Month
from mileage.billing.plans import Plans
from mileage.billing.pricing import Carry
from mileage.billing.remeasuring import Compared
from mileage.billing.statement import Line
from mileage.billing.uses import Use, distances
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
    events: defaultdict[str, set[Event]] = field(default_factory=lambda: defaultdict(set))
    """By contract, all that it stands for in the months so far."""

    def events_behind(self, line: Line) -> set[Event]:
        """For a line whose own vehicle has not moved: what has moved its contract, or else the others in its pool."""
        return self.events[line.contract] or set(chain.from_iterable(self.events.values()))


class _Move(NamedTuple):
    """How one vehicle's month differs from what was billed."""

    is_reassigned: bool
    day_changes: list[DayChange]
    events: defaultdict[str, list[Event]]
    """By the name of the stage that stands for them."""

    @classmethod
    def between(
        cls, before: list[Use], now: list[Use], events: list[Event], was_renamed: bool, calendar: Calendar
    ) -> "_Move":
        all_time_ms = 0, END_MS
        is_reassigned = day_changes.assigned_time(before, all_time_ms) != day_changes.assigned_time(now, all_time_ms)
        changes = list(day_changes.between(before, now, events, calendar))
        by_stage = defaultdict[str, list[Event]](list)
        by_stage[_PLANS] = [event for event in events if Aspect.PRICES in event.moves]
        # Another contract's assignment, or one that only repeats what stood, is no cause.
        has_other_periods = [use.period for use in before] != [use.period for use in now]
        aspect = Aspect.ASSIGNED if has_other_periods or was_renamed else Aspect.PERIOD
        by_stage[_ASSIGNMENTS] = [event for event in events if aspect in event.moves]
        for change in changes:
            by_stage[change.cause] += change.events
        return cls(is_reassigned, changes, by_stage)


class Repricing:
    def __init__(
        self, plans: Plans, writer: Writer, calendar: Calendar, carry: Carry, is_wanted: Callable[[str], bool]
    ) -> None:
        """It starts at a month that was handed this carry. Only the contracts that are wanted get lines."""
        self._plans = plans
        self._writer = writer
        self._calendar = calendar
        self._is_wanted = is_wanted
        self._stages = [_Stage(_ASSIGNMENTS, carry)]

    @property
    def carry(self) -> Carry:
        """What the months so far hand on, as they are now."""
        return self._stages[-1].carry

    def events_of(self, contract: str) -> list[Event]:
        """All that has moved the contract's months so far."""
        return [event for stage in self._stages for event in stage.events[contract]]

    def hands_on(self, carry: Carry) -> bool:
        """Whether every stage hands on just this, so that a next month which has not moved costs what it did."""
        return all(stage.carry == carry for stage in self._stages)

    def pass_over(self, carry: Carry) -> None:
        """Go on after a month that is left as it was billed, and that hands on this."""
        for stage in self._stages:
            stage.carry = carry

    def price(self, month: Compared, billed_carry: Carry | None, new_contracts: set[str]) -> list[Line]:
        """Price the uses of `month.now`, and give the adjustments. The month was billed with `billed_carry`, if known.

        The uses of `new_contracts` are billed in full by the caller. They share allowances, and get no adjustments.
        """
        now = {vehicle: each.uses for vehicle, each in month.now.items()}
        new = [use for use in _every(now) if use.contract in new_contracts]
        before = _less(_as_billed(month), new_contracts)
        rest = _less(now, new_contracts)
        if not (before or rest):
            self.pass_over(pricing.price(new, self._plans, month.period.whole_ms, self.carry))
            return []

        moves = {
            vehicle: _Move.between(
                before.get(vehicle, []), rest.get(vehicle, []), events, vehicle in month.renamed, self._calendar
            )
            for vehicle, events in month.moved.items()
        }
        self._add_stages(moves, billed_carry or self._stages[0].carry)
        after_each_stage = [before]
        for index, stage in enumerate(self._stages):
            to_come = {each.name for each in self._stages[index + 1 :]}
            uses = _short_of(to_come, before, rest, moves) if to_come else rest
            stage.carry = pricing.price([*_every(uses), *new], self._plans, month.period.whole_ms, stage.carry)
            after_each_stage.append(uses)

        # A contract that ends up as it was billed gets no lines, which would only cancel each other.
        wanted = set(filter(self._is_wanted, _changed_contracts(before, rest)))
        lines = list[Line]()
        for stage, (earlier, later) in zip(self._stages, pairwise(after_each_stage), strict=True):
            events = {vehicle: move.events[stage.name] for vehicle, move in moves.items()}
            for use in chain(_every(before), _every(rest)):
                stage.events[use.contract].update(events.get(use.period.vehicle_key, ()))
            for line in self._lines(month.period.month, earlier, later, wanted, is_repriced=stage.name == _PLANS):
                lines.append(with_cause(line, events.get(line.vehicle) or stage.events_behind(line)))
        return lines

    def _add_stages(self, moves: dict[str, _Move], billed_carry: Carry) -> None:
        """A cause has moved nothing before its first month, so its stage starts with the carry of the one before it."""
        if any(move.events[_PLANS] for move in moves.values()) and self._stages[0].name != _PLANS:
            self._stages.insert(0, _Stage(_PLANS, billed_carry))
        every_change = chain.from_iterable(move.day_changes for move in moves.values())
        for change in sorted(every_change, key=lambda each: each.events[0].entry):
            if all(stage.name != change.cause for stage in self._stages):
                self._stages.append(_Stage(change.cause, self.carry))

    def _lines(
        self, month: Month, old: UsesByVehicle, new: UsesByVehicle, contracts: set[str], is_repriced: bool
    ) -> Iterator[Line]:
        """Give a line for each of these contracts' vehicles, fees and minimums that differs between two stages."""
        old_by_contract = _by_contract(old)
        new_by_contract = _by_contract(new)
        wanted = sorted(contracts)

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
            uses = now_uses + before_uses  # the line names the plan of the first
            if fee:
                yield self._writer.adjusted_amount(month, "fee", sorted(uses, key=lambda use: not use.fee), fee)
            if top_up:
                bearer_first = sorted(uses, key=lambda use: not use.top_up)
                yield self._writer.adjusted_amount(month, "minimum", bearer_first, top_up)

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


def with_cause(line: Line, events: Iterable[Event]) -> Line:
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


def _short_of(to_come: set[str], before: UsesByVehicle, now: UsesByVehicle, moves: dict[str, _Move]) -> UsesByVehicle:
    """Copy today's uses, without what the stages of these names change."""
    found = {vehicle: _copies(uses) for vehicle, uses in now.items()}
    for vehicle, move in moves.items():
        if move.is_reassigned and _ASSIGNMENTS in to_come:
            found[vehicle] = _copies(before.get(vehicle, []))
        else:
            later = [change for change in move.day_changes if change.cause in to_come]
            found[vehicle] = day_changes.without(now.get(vehicle, []), later)
    return found


def _changed_contracts(before: UsesByVehicle, now: UsesByVehicle) -> set[str]:
    def as_billed(uses: UsesByVehicle) -> list[object]:
        own = sorted(_every(uses), key=lambda use: use.period)
        return [distances(own), [(use.adjusted_m, use.charges, use.amount, use.fee, use.top_up) for use in own]]

    old = _by_contract(before)
    new = _by_contract(now)
    return {each for each in old.keys() | new.keys() if as_billed(old[each]) != as_billed(new[each])}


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
