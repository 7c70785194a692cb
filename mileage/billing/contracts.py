"""Contracts. A contract is some of one customer's assignments, which share one allowance, one fee and one minimum.

Assignments with the same number are one contract. With no number, a customer's back-to-back assignments of one vehicle
are one, which is named by that vehicle and its start, as in `van-1/2026-06-01`.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from mileage.billing import assignments
from mileage.billing.assignments import Assignment, AssignmentsByVehicle
from mileage.billing.plans import Plans
from mileage.core.calendar import Calendar
from mileage.core.errors import NotFound
from mileage.core.identity import folded_name
from mileage.core.messages import Message
from mileage.distance.pieces import END_MS

COLUMNS = ["contract", "customer", "from", "until", "vehicles", "plans"]


class Contract(NamedTuple):
    number: str
    customer: str
    """Its folded name."""
    assignments: list[Assignment]
    """In the order of their starts."""

    @property
    def from_ms(self) -> int:
        return self.assignments[0].from_ms

    @property
    def until_ms(self) -> int:
        return max(each.until_ms for each in self.assignments)

    @property
    def vehicles(self) -> list[str]:
        """In the order in which they first serve it."""
        return list(dict.fromkeys(each.vehicle_key for each in self.assignments))


ContractsByNumber = dict[str, Contract]


def numbered(calendar: Calendar, own: list[Assignment]) -> Iterator[tuple[str, Assignment]]:
    """Take all of one vehicle's assignments, and give each with the number of its contract."""
    number = ""
    for index, each in enumerate(own):
        if each.contract:
            number = each.contract
        elif index == 0 or not assignments.goes_on(own[index - 1], each):
            number = f"{each.vehicle_key}/{calendar.brief(each.from_ms)[: len('2026-06-01T10:30:00')]}"
        yield number, each


def by_customer(calendar: Calendar, assigned: AssignmentsByVehicle) -> defaultdict[str, ContractsByNumber]:
    """Give each customer's contracts. One is whole only if all of its vehicles are among those given."""
    found = defaultdict[str, ContractsByNumber](dict)
    every = (pair for own in assigned.values() for pair in numbered(calendar, own))
    for number, each in sorted(every, key=lambda pair: (pair[1].from_ms, pair[1].vehicle_key)):
        found[each.customer].setdefault(number, Contract(number, each.customer, [])).assignments.append(each)
    return found


def find(calendar: Calendar, assigned: AssignmentsByVehicle, typed: str) -> Contract:
    """Give the contract with that number, in any letter case, or raise `NotFound`."""
    wanted = folded_name(typed)
    for own in by_customer(calendar, assigned).values():
        for contract in own.values():
            if folded_name(contract.number) == wanted:
                return contract
    message = Message(
        "there is no contract {number!r}: `mileage contracts` lists them",
        on_web="there is no contract {number!r}: see the list of contracts",
        number=typed[:100],
    )
    raise NotFound(message)


def as_row(contract: Contract, customer_name: str, calendar: Calendar, plans: Plans) -> dict[str, Any]:
    """Give the contract as a row of `COLUMNS`."""
    plan_names = dict.fromkeys(plans.terms_of(each).name for each in contract.assignments if each.plan)
    return {
        "contract": contract.number,
        "customer": customer_name,
        "from": calendar.brief(contract.from_ms),
        "until": calendar.brief(contract.until_ms) if contract.until_ms < END_MS else "",
        "vehicles": contract.vehicles,
        "plans": list(plan_names),
    }
