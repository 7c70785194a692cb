"""Who has which vehicle when.

Each stored row belongs to a line of the log, and a later row covers an earlier one without removing it. A row for
`NOBODY` takes the vehicle back. An undo negates the `entry` of its line's rows, which uncovers the earlier ones.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import billing_schema
from mileage.changes import log_periods
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.db.database import insert, select, select_in
from mileage.vehicles import bindings, vehicle_keys
from mileage.vehicles.bindings import Binding

NOBODY = ""


class Assignment(NamedTuple):
    """A customer has a vehicle on a plan, from an instant and until just before another. Billed months store it."""

    vehicle_key: str
    from_ms: int
    until_ms: int
    customer: str = NOBODY
    """Its folded name."""
    plan: str = ""
    """Its folded name. With none, the km cost nothing."""
    contract: str = ""
    """Its contract's number, if a person has given one."""

    @property
    def instants_ms(self) -> tuple[int, int]:
        return self.from_ms, self.until_ms

    @property
    def duration_ms(self) -> int:
        return self.until_ms - self.from_ms

    def overlaps(self, from_ms: int, until_ms: int) -> bool:
        return self.from_ms < until_ms and from_ms < self.until_ms

    def clipped(self, from_ms: int, until_ms: int) -> "Assignment":
        """Its part within that period."""
        return self._replace(from_ms=max(from_ms, self.from_ms), until_ms=min(until_ms, self.until_ms))

    def to_nobody(self) -> "Assignment":
        """The row that takes the vehicle back for the same period."""
        return Assignment(self.vehicle_key, self.from_ms, self.until_ms)


AssignmentsByVehicle = dict[str, list[Assignment]]
"""Each vehicle's are in order of time, and do not overlap."""
OnOverlap = Callable[[Assignment, Assignment], None]
"""Takes an earlier assignment and a later one that overlaps it, and may refuse them by raising an error."""

_TABLE = billing_schema.assignments
_SELECT = f"SELECT id, {', '.join(Assignment._fields)} FROM mileage_assignment"


def read(
    connection: sa.Connection, keys: Collection[str] | None = None, on_overlap: OnOverlap | None = None
) -> AssignmentsByVehicle:
    """Give the assignments that stand, of these vehicles or of all. A vehicle with none is left out."""
    if keys is None:
        rows = list(select(connection, _SELECT + " WHERE entry > 0"))
    else:
        bound_keys = [binding.key for binding in bindings.to_vehicles(connection, keys)]
        aliases = vehicle_keys.existing(connection, bound_keys)
        sql = _SELECT + " WHERE entry > 0 AND vehicle_key IN ({keys})"
        rows = list(select_in(connection, sql, keys=list({*keys, *aliases})))

    standing = defaultdict[str, list[Assignment]](list)
    for assignment in following_bindings(connection, _in_order_of_entry(rows)):
        vehicle = assignment.vehicle_key
        if keys is None or vehicle in keys:
            standing[vehicle] = covered(standing[vehicle], assignment, on_overlap)
    return {vehicle: _with_numbers_handed_on(own) for vehicle, own in standing.items() if own}


def goes_on(earlier: Assignment, later: Assignment) -> bool:
    """Whether the same customer keeps the vehicle without a break."""
    return earlier.until_ms == later.from_ms and earlier.customer == later.customer


def every(by_vehicle: AssignmentsByVehicle) -> Iterator[Assignment]:
    """Go through the assignments of all the vehicles."""
    return chain.from_iterable(by_vehicle.values())


def covered(earlier: list[Assignment], new: Assignment, on_overlap: OnOverlap | None = None) -> list[Assignment]:
    """Take one vehicle's assignments, and give them in order with the new one in the place of whatever it overlaps.

    If the new one is for nobody, it leaves a gap, and `on_overlap` is not called.
    """
    is_for_somebody = new.customer != NOBODY
    found = [new] if is_for_somebody else []
    for old in earlier:
        if not old.overlaps(new.from_ms, new.until_ms):
            found.append(old)
            continue
        if on_overlap and is_for_somebody:
            on_overlap(old, new)
        if old.from_ms < new.from_ms:
            found.append(old._replace(until_ms=new.from_ms))
        if new.until_ms < old.until_ms:
            found.append(old._replace(from_ms=new.until_ms))
    return sorted(found)


def vehicles_ever_of(connection: sa.Connection, customers: Collection[str]) -> set[str]:
    """Give the vehicles that the customers have, had, or had by a line of the log that is undone."""
    rows = select_in(connection, _SELECT + " WHERE customer IN ({keys})", keys=list(customers))
    as_entered = _in_order_of_entry(rows)
    return {each.vehicle_key for each in chain(as_entered, following_bindings(connection, as_entered))}


def customers_ever_of(connection: sa.Connection, keys: Collection[str] | None) -> set[str]:
    """Give the customers that any line of the log has assigned these keys to, or with None any key."""
    sql = "SELECT DISTINCT customer FROM mileage_assignment"
    if keys is None:
        rows = list(select(connection, sql))
    else:
        rows = list(select_in(connection, sql + " WHERE vehicle_key IN ({keys})", keys=list(keys)))
    return {customer for (customer,) in rows} - {NOBODY}


def keys_as_entered(connection: sa.Connection) -> list[str]:
    """Give the keys that a standing line of the log has assigned, whichever vehicles those count for."""
    return list(connection.scalars(sa.select(_TABLE.c.vehicle_key).where(_TABLE.c.entry > 0).distinct()))


def with_contract_numbers(connection: sa.Connection, numbers: Collection[str]) -> list[Assignment]:
    """Give the assignments that stand in the contracts with these numbers."""
    rows = select_in(connection, _SELECT + " WHERE entry > 0 AND contract IN ({keys})", keys=list(numbers))
    vehicles = {each.vehicle_key for each in following_bindings(connection, _in_order_of_entry(rows))}
    return [each for each in every(read(connection, vehicles)) if each.contract in numbers]


def contract_numbers(connection: sa.Connection) -> list[str]:
    """Give each number that a standing line of the log has entered, even if a later row covers that."""
    query = sa.select(_TABLE.c.contract).where(_TABLE.c.entry > 0, _TABLE.c.contract != "")
    return list(connection.scalars(query.distinct()))


def numbers_ever_of_several_customers(connection: sa.Connection) -> set[str]:
    query = sa.select(_TABLE.c.contract).where(_TABLE.c.entry > 0, _TABLE.c.contract != "").group_by(_TABLE.c.contract)
    return set(connection.scalars(query.having(sa.func.count(_TABLE.c.customer.distinct()) > 1)))


def contracts_of_several(connection: sa.Connection, customers: Collection[str]) -> set[tuple[str, str]]:
    """Give the customer and the number of each of their contracts that standing lines have given several vehicles."""
    sql = (
        "SELECT customer, contract FROM mileage_assignment WHERE entry > 0 AND contract <> '' AND customer IN ({keys}) "
        "GROUP BY customer, contract HAVING COUNT(DISTINCT vehicle_key) > 1"
    )
    return {(customer, number) for customer, number in select_in(connection, sql, keys=list(customers))}


def any_stands(connection: sa.Connection) -> bool:
    """Whether a line of the log that stands has assigned a vehicle."""
    return connection.scalar(sa.select(_TABLE.c.id).where(_TABLE.c.entry > 0).limit(1)) is not None


def of_customer(connection: sa.Connection, customer: str) -> AssignmentsByVehicle:
    """Give the assignments that stand for one customer, by its folded name."""
    found = AssignmentsByVehicle()
    for assignment in every(read(connection, vehicles_ever_of(connection, [customer]))):
        if assignment.customer == customer:
            found.setdefault(assignment.vehicle_key, []).append(assignment)
    return found


def vehicles_of_entry(connection: sa.Connection, entry: int) -> set[str]:
    """Give the vehicles that a standing line of the log has assigned or taken back."""
    as_entered = _in_order_of_entry(select(connection, _SELECT + " WHERE entry = ?", entry))
    return {each.vehicle_key for each in following_bindings(connection, as_entered)}


def a_vehicle_on_plan(connection: sa.Connection, plan: str) -> str | None:
    """Give any vehicle that was assigned on the plan by a line that stands, even if a later row covers that."""
    query = sa.select(_TABLE.c.vehicle_key).where(_TABLE.c.entry > 0, _TABLE.c.plan == plan)
    vehicle: str | None = connection.scalar(query.limit(1))
    return vehicle


def write(connection: sa.Connection, entry: int, rows: list[Assignment]) -> None:
    """Store the rows under a line of the log. Their order matters, since each covers those before it."""
    insert(connection, _TABLE, ["entry", *Assignment._fields], [(entry, *row) for row in rows])
    log_periods.write(connection, entry, [LogPeriod(Whose.ASSIGNED, row.vehicle_key, *row.instants_ms) for row in rows])


def following_bindings(connection: sa.Connection, entered: list[Assignment]) -> Iterator[Assignment]:
    """Move assignments of an alias, such as a phone's key, to its vehicle, and keep their order."""
    if not entered:
        return
    histories = bindings.histories(connection, {each.vehicle_key for each in entered})
    for assignment in entered:
        yield from as_bound(assignment, histories.get(assignment.vehicle_key))


def as_bound(assignment: Assignment, history: Sequence[Binding] | None) -> list[Assignment]:
    """A key's first binding says which vehicle it is. So from that instant on, the key's time is that vehicle's."""
    parts = [assignment]
    if history:
        first = history[0]
        before = assignment._replace(until_ms=min(assignment.until_ms, first.from_ms))
        after = assignment._replace(vehicle_key=first.vin, from_ms=max(assignment.from_ms, first.from_ms))
        parts = [before, after]
    return [part for part in parts if part.duration_ms > 0]


def _with_numbers_handed_on(own: list[Assignment]) -> list[Assignment]:
    """One with no number that goes on from another, as at a change of plan, belongs to that one's contract."""
    for index in range(1, len(own)):
        earlier = own[index - 1]
        if earlier.contract and not own[index].contract and goes_on(earlier, own[index]):
            own[index] = own[index]._replace(contract=earlier.contract)
    return own


def _in_order_of_entry(rows: Iterable[Any]) -> list[Assignment]:
    """Take rows of `_SELECT`, whose first column is the id that orders them."""
    return [Assignment(*fields) for _id, *fields in sorted(map(tuple, rows))]
