"""One customer's next document: what is due by the end of a month, less what has been billed. It does no I/O.

A statement, a final statement and a corrected one differ only in what is `Asked`.
"""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from msgspec import structs

from mileage.billing import billed, causes, pricing
from mileage.billing.basis import Basis
from mileage.billing.billed import Balance, BalanceRow, Booking, CarryRow, VehicleMonth
from mileage.billing.causes import NO_LINE, Aspect
from mileage.billing.closes import NOTHING_SEEN, Seen
from mileage.billing.contracts import Contract
from mileage.billing.credits import Credit
from mileage.billing.months import Month
from mileage.billing.pricing import Carry, TrueUp
from mileage.billing.remeasuring import Compared
from mileage.billing.repricing import Repricing, with_cause
from mileage.billing.statement import Line, Statement
from mileage.billing.uses import PartlyBilled, PricedMetres, Use
from mileage.billing.writer import Writer, priced_metres


class Asked(NamedTuple):
    month: Month
    """All that is due by the end of the period with this name."""
    contract: Contract | None = None
    """For a final statement, only what is due for this one."""
    cancelled: Statement | None = None
    """For a corrected statement, the one that no longer counts as billed."""
    seen: Seen = NOTHING_SEEN
    """For either of those two, how far the change feed and the log go."""

    @property
    def is_partial(self) -> bool:
        """Whether it may leave something that is due to the customer's next close."""
        return bool(self.contract or self.cancelled)

    @property
    def billed_again(self) -> set[Month]:
        """The months that the cancelled document billed in full, and that its replacement so bills in full too."""
        if self.cancelled is None:
            return set()
        if self.contract is None:
            return {self.month}
        return {Month.read(line.month) for line in self.cancelled.lines if line.kind == "distance"}


class Account:
    """Give it each month in order, from the first that may have moved to the one that is asked for. Then `finish`."""

    def __init__(
        self, customer: str, asked: Asked, basis: Basis, writer: Writer, balance: Balance, carry: Carry
    ) -> None:
        """`carry` is what that first month was handed."""
        self.customer = customer
        self.period = basis.periods.of(customer, asked.month)
        self._asked = asked
        self._billed_again = asked.billed_again
        self._basis = basis
        self._writer = writer
        self._billed_balance = balance
        self._balance = Balance(dict(balance.true_ups), dict(balance.credits), dict(balance.partly_billed))
        self._billed_carry = carry
        self._repricing = Repricing(basis.plans, writer, basis.calendar, carry, self._is_wanted)

        self.own_lines = list[Line]()
        """For the time that is billed for the first time."""
        self.adjustments = list[Line]()
        self.true_ups = list[Line]()
        self.credits = list[Line]()
        self.taken_back = list[Use]()
        """What had been billed for the time that is billed again."""
        self.booking = Booking([], [], [])
        self.uses = list[Use]()
        """Those of the month that is asked for, with their prices."""
        self.handed = carry
        """What that month is handed."""

    @property
    def lines(self) -> list[Line]:
        return [*self.own_lines, *self.true_ups, *self.adjustments, *self.credits]

    def is_partly_billed(self, month: Month) -> bool:
        return str(month) in self._billed_balance.partly_billed

    def seen_when_billed(self, month: Month) -> Seen:
        """Take a month that is partly billed."""
        return self._billed_balance.partly_billed[str(month)]

    def must_price_again(self, month: Month) -> bool:
        """Whether a closed month may cost something else even if none of its vehicles has moved."""
        is_billed_again = month in self._billed_again
        return is_billed_again or self.is_partly_billed(month) or not self._repricing.hands_on(self._billed_carry)

    def pass_over(self, stored_carry: Carry | None) -> None:
        """Leave a closed month as it was billed. `stored_carry` is its own, if it has one."""
        self._billed_carry = self._billed_carry if stored_carry is None else stored_carry
        self._repricing.pass_over(self._billed_carry)

    def note_reaches(self, month: Compared) -> None:
        """Book the newer reaches of a month that was measured again, and has not moved."""
        if not self._asked.is_partial:
            self._book_vehicles(month)

    def take(self, month: Compared, stored_carry: Carry | None) -> None:
        """Price a month, and write its lines."""
        name = month.period.month
        uses = [use for each in month.now.values() for use in each.uses]
        new_contracts = self._not_billed_yet(month, uses)
        self.taken_back += [use for each in month.before.values() for use in each.uses if use.contract in new_contracts]
        handed = self._repricing.carry
        billed_carry = None if self.is_partly_billed(name) else self._billed_carry
        self.adjustments += self._repricing.price(month, billed_carry, new_contracts)
        self._billed_carry = self._billed_carry if stored_carry is None else stored_carry
        if name == self._asked.month:
            self.uses = uses
            self.handed = handed
        # Any other open month has nothing to bill, or comes before the month of a draft, and only hands on its carry.
        if name == self._asked.month or self._asked.contract:
            in_full = [use for use in uses if use.contract in new_contracts and self._is_wanted(use.contract)]
            self.own_lines += self._writer.lines(month.period, in_full)
        if self._asked.is_partial:
            self._book_partly(month)
            return
        self._book_vehicles(month)
        if stored_carry is not None or self._repricing.carry != handed:
            self.booking.carries.append(CarryRow(self.customer, str(name), billed.CARRIES.pack(self._repricing.carry)))

    def finish(self, credits: list[Credit], now_ms: int) -> None:
        """Write the lines that belong to no month, and book the balance."""
        if self._asked.cancelled:
            self._take_off_the_balance(self._asked.cancelled)
        self.true_ups = list(self._true_up_lines(now_ms))
        self.credits = list(self._credit_lines(credits))
        if not self._asked.is_partial:
            closed = str(self._asked.month)
            self._balance.partly_billed = {
                key: seen for key, seen in self._balance.partly_billed.items() if key > closed
            }
        if self._balance != self._billed_balance:
            self.booking.balances.append(BalanceRow(self.customer, billed.BALANCES.pack(self._balance)))

    def _is_wanted(self, contract: str) -> bool:
        """A final statement also gives back what was billed for a contract that is gone, such as a mistyped number."""
        only = self._asked.contract
        return only is None or contract == only.number or contract not in self._basis.contracts_of(self.customer)

    def _not_billed_yet(self, month: Compared, uses: list[Use]) -> set[str]:
        """The contracts whose month is billed in full. In a closed month, even a new one is an adjustment."""
        contracts = {use.contract for use in uses}
        billed_contracts = {use.contract for each in month.before.values() for use in each.uses}
        if month.period.month in self._billed_again:
            return {self._asked.contract.number} if self._asked.contract else contracts | billed_contracts
        if self._basis.periods.is_closed(self.customer, month.period.month):
            return set()
        return contracts - billed_contracts

    def _book_vehicles(self, month: Compared) -> None:
        for vehicle, now in month.now.items():
            if now != month.before.get(vehicle):
                self.booking.months.append(billed.month_row(month.period.month, self.customer, vehicle, now))

    def _book_partly(self, month: Compared) -> None:
        """Another contract's uses stay as they were billed. With no last piece, the next close measures them again."""
        mark = PartlyBilled(self._asked.seen.last_entry, month.period.measures_ms)
        for vehicle, now in month.now.items():
            before = month.before[vehicle].uses if vehicle in month.before else []
            uses = [use for use in before if not self._is_wanted(use.contract)]
            uses += [structs.replace(use, partly_billed=mark) for use in now.uses if self._is_wanted(use.contract)]
            uses.sort(key=lambda use: use.period)
            if uses != before:
                booked = VehicleMonth(now.reach, uses, last_piece=None)
                self.booking.months.append(billed.month_row(month.period.month, self.customer, vehicle, booked))
        self._balance.partly_billed.setdefault(str(month.period.month), self._asked.seen)

    def _true_up_lines(self, now_ms: int) -> Iterator[Line]:
        """A term's km are due once its contract has ended, and are given back if it turns out to go on."""
        terms = self._repricing.carry.terms
        contracts = self._basis.contracts_of(self.customer)
        for number in filter(self._is_wanted, sorted(terms.keys() | self._balance.true_ups.keys())):
            contract = contracts.get(number)
            ends_later = contract is not None and contract.until_ms > self.period.until_ms
            if contract and ends_later and contract.until_ms <= now_ms:
                continue  # it is for the document of a later month
            due = None
            if contract and number in terms and not ends_later:
                due = pricing.true_up(terms[number], self._basis.plans)._replace(until_ms=contract.until_ms)
            before = self._balance.true_ups.get(number)
            if due and before and due.amount == before.amount:
                self._balance.true_ups[number] = before._replace(until_ms=due.until_ms)
                continue
            if not (due or before):
                continue
            line = self._writer.true_up(self.period, number, contract, due or TrueUp(), before or TrueUp())
            yield self._with_cause_of_true_up(line, contract, before) if before else line
            if due:
                self._balance.true_ups[number] = due
            else:
                del self._balance.true_ups[number]

    def _with_cause_of_true_up(self, line: Line, contract: Contract | None, before: TrueUp) -> Line:
        """A corrected statement keeps the causes of the cancelled one's line. If that had none, it was the first
        true-up, and `before` is what later documents have added to it.
        """
        events = self._repricing.events_of(line.contract)
        has_another_end = contract is None or contract.until_ms != before.until_ms
        if has_another_end and not any(Aspect.ASSIGNED in event.moves for event in events):
            events.append(causes.changed_assignment(self.period.dates))
        cancelled_lines = self._asked.cancelled.lines if self._asked.cancelled else []
        for replaced in cancelled_lines:
            if replaced.kind == "true_up" and replaced.contract == line.contract:
                earlier = causes.listed(replaced.cause) or [causes.BILLED_ALREADY]
                line.cause = causes.as_text([*earlier, *(event.cause for event in sorted(events))])
                line.log = sorted({*replaced.log, *(event.entry for event in events)} - {NO_LINE})
                return line
        return with_cause(line, events)

    def _credit_lines(self, credits: list[Credit]) -> Iterator[Line]:
        """One that was undone after it was billed is taken back."""
        for credit in credits:
            due = -credit.amount if credit.stands else Decimal(0)
            before = self._balance.credits.get(credit.entry, Decimal(0))
            if due == before:
                continue
            line = self._writer.credit(self.period, credit, due - before)
            if line.amount == credit.amount:  # else it bills the credit, which a later document may have taken back
                line.cause = causes.as_text([causes.UNDO])
            self._balance.credits[credit.entry] = due
            yield line

    def _take_off_the_balance(self, cancelled: Statement) -> None:
        for line in cancelled.lines:
            if line.kind == "credit":
                self._balance.credits[line.log[0]] -= line.amount
            elif line.kind == "true_up":
                left = _less(self._balance.true_ups.pop(line.contract, TrueUp()), line)
                if left != TrueUp(until_ms=left.until_ms):
                    self._balance.true_ups[line.contract] = left


def _less(billed_so_far: TrueUp, line: Line) -> TrueUp:
    metres_by_price = Counter({(each.zone, each.per_km): each.metres for each in billed_so_far.charges})
    metres_by_price.subtract(priced_metres(line))
    return TrueUp(
        chargeable_m=billed_so_far.chargeable_m - round(1000 * line.term_km),
        included_m=billed_so_far.included_m - round(1000 * line.included_km),
        charges=tuple(
            PricedMetres(zone, per_km, metres) for (zone, per_km), metres in metres_by_price.items() if metres
        ),
        amount=billed_so_far.amount - line.amount,
        until_ms=billed_so_far.until_ms,
    )
