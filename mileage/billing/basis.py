"""All that people have entered about who pays what, read once from a snapshot."""

from collections.abc import Collection
from functools import cached_property

import sqlalchemy as sa

from mileage.billing import assignments, contracts, waivers
from mileage.billing.contracts import ContractsByNumber
from mileage.billing.periods import Periods
from mileage.billing.plans import Plans
from mileage.billing.waivers import WaiversByVehicle
from mileage.core.calendar import Calendar


class Basis:
    """The plans, assignments, periods and waivers that bear on some vehicles, or with None on all."""

    def __init__(
        self,
        connection: sa.Connection,
        calendar: Calendar,
        vehicles: Collection[str] | None,
        customers: Collection[str] = (),
    ) -> None:
        """It knows the periods of whoever has those vehicles, and of `customers`."""
        self._connection = connection
        self.calendar = calendar
        self.vehicles = vehicles
        self.plans = Plans(connection)
        self.assigned = assignments.read(connection, vehicles)
        holders = {each.customer for each in assignments.every(self.assigned)}
        self.periods = Periods(connection, calendar, None if vehicles is None else {*holders, *customers})

    @cached_property
    def waivers(self) -> WaiversByVehicle:
        return waivers.read(self._connection, self.vehicles)

    def contracts_of(self, customer: str) -> ContractsByNumber:
        """They are whole if it was read for all of the customer's vehicles."""
        return self._contracts[customer]

    def time_billed_from_ms(self, customer: str) -> int | None:
        """When the customer's first assignment starts on which a month counts even with no km. None if it has none."""
        own = (each for contract in self.contracts_of(customer).values() for each in contract.assignments)
        return min((each.from_ms for each in own if each.plan in self.plans_billing_time), default=None)

    @cached_property
    def shared_contracts(self) -> set[tuple[str, str]]:
        """The customer and the number of each contract that several vehicles have been given, whichever they are."""
        numbered = {each.customer for each in assignments.every(self.assigned) if each.contract}
        return assignments.contracts_of_several(self._connection, numbered)

    @cached_property
    def plans_billing_time(self) -> set[str]:
        return self.plans.billing_time()

    @cached_property
    def _contracts(self) -> dict[str, ContractsByNumber]:
        return contracts.by_customer(self.calendar, self.assigned)
