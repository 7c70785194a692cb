"""Entering what a month is billed by: plans, customers, assignments, and findings that a person has accepted."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date

import sqlalchemy as sa

from mileage.billing import assignments, billing_schema, closing, customers, issued
from mileage.billing.assignments import Assignment
from mileage.billing.customers import Customer
from mileage.billing.months import Month
from mileage.billing.plans import Plans, Terms
from mileage.changes import log
from mileage.core import clock
from mileage.core.calendar import Calendar
from mileage.core.errors import Conflict, MileageError, NotFound
from mileage.core.identity import checked, checked_name, folded_name
from mileage.core.wording import Language, counted
from mileage.corrections.entries import Done, need_reason
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import transaction
from mileage.reports.filters import vehicle_of
from mileage.timeline import zone_outlines

ACTIONS = ("plan", "customer", "assign", "accept")


@contextmanager
def entering(store: Store) -> Iterator[sa.Connection]:
    with transaction(store.engine) as connection:
        issued.lock(connection)
        yield connection


def set_plan(store: Store, author: log.Author, terms: Terms, from_ms: int | None, only_new: bool = False) -> Done:
    """A change with no date holds from today. With `only_new`, a plan of that name is a `Conflict`."""
    calendar, key = store.calendar, folded_name(terms.name)
    with entering(store) as connection:
        if unknown := terms.zones.keys() - (zone_outlines.read(connection).keys() if terms.zones else ()):
            raise NotFound(f"there is no zone {min(unknown)[:100]!r}: `mileage zones list` lists them")
        history, notes = Plans(connection).history.get(key), list[str]()
        if history and only_new:
            raise Conflict(f"there is a plan {history[-1][1].name!r} already: change that one, or choose another name")
        if history and from_ms is None:
            from_ms = calendar.midnight_ms(clock.today(calendar.zone))
            notes.append("Earlier days keep their price. To change theirs too, give the date from which it holds.")
        if history and history[0][1].currency != terms.currency:
            raise MileageError(f"the plan {terms.name} is in {history[0][1].currency}: undo it, or make another plan")
        what = f"{terms.name}: {terms}" + (f"; from {calendar.brief(from_ms)}" if history and from_ms else "")
        entry = log.append(connection, author, "plan", what)
        labels.write(connection, entry, [terms.as_label(from_ms or 0)])
        if history and from_ms is not None:
            notes += about_closed_months(connection, calendar, from_ms if from_ms > history[0][0] else 0)
    return Done(entry, [], (f"{what}.", *notes))


def customer(said: Mapping[str, str | None]) -> Customer:
    """From what was typed."""
    limits = ("name", 200), ("reference", 100), ("address", 500)
    name, reference, address = (
        (text := said.get(what)) and checked(what, " ".join(text.split()), most, 3 * most) for what, most in limits
    )
    language = Language.read(typed) if (typed := said.get("language")) else None
    return Customer(checked_name("customer", said["customer"] or ""), name, reference, address, language)


def set_customers(
    store: Store, author: log.Author, name: str, wanted: Sequence[Customer], only_new: bool = False
) -> Done:
    """`name` is their file's, if they have one. With `only_new`, a customer that is known already is a `Conflict`."""
    with entering(store) as connection:
        known = customers.read(connection, [folded_name(each.customer) for each in wanted])
        if known and only_new:
            taken = next(iter(known.values())).customer
            raise Conflict(f"there is a customer {taken!r} already: change that one, or choose another name")
        new = sum(key not in known for key in {folded_name(each.customer) for each in wanted})
        told = ", ".join(f"{what} {value or 'none'}" for what, value in wanted[0].said().items()) if not name else ""
        entry = log.append(
            connection, author, "customer", f"{counted(len(wanted), 'row')} from {name}" if name else told
        )
        labels.write(connection, entry, [each.as_label() for each in wanted])
    return Done(entry, [], (f"{counted(new, 'new customer')}.",) * bool(new))


def accept(store: Store, author: log.Author, vehicle: str, first: date, last: date, kind: str | None) -> Done:
    """Every open finding of the vehicle that touches these days, which lie in one month."""
    need_reason(author)
    key = vehicle_of(store, vehicle, store.calendar.midnight_ms(first), store.calendar.end_ms(last))
    found = [each for each in closing.findings(store, Month.of(first), [key]) if kind in (None, each.kind)]
    if not (found := [each for each in found if each.accepted is None and each.first <= last and first <= each.last]):
        when = f"on {first}" if first == last else f"from {first} to {last}"
        raise NotFound(f"{key} has nothing to accept {when}: `mileage review {Month.of(first)}` lists what is open")
    what = "; ".join(f"{each.kind}, {each.first}, {each.metres / 1000:.3f} km" for each in found)
    with entering(store) as connection:
        entry = log.append(connection, author, "accept", what, vehicle_key=key)
        labels.write(connection, entry, [each.as_label(" ".join(author.reason.split())) for each in found])
    return Done(entry, [], (f"{what}.",))


def take_out(connection: sa.Connection, calendar: Calendar, entry: int) -> None:
    """The rest of undoing a line whose labels are out. It is refused if what stands could not have been entered."""
    own = assignments.of_entry(connection, entry)
    assignments.take_out(connection, entry)
    names = {key: each.customer for key, each in customers.read(connection, undone_too=True).items()} if own else {}

    def refuse(earlier: Assignment, later: Assignment) -> None:
        raise MileageError(f"without it, {overlap(calendar, names, earlier, later)}: undo the later one first")

    held = assignments.read(connection, {each.vehicle_key for each in own}, refuse)
    check_currencies(connection, {each.customer for some in held.values() for each in some})
    gone = {label.vehicle_key for label in labels.of_entry(connection, entry) if label.kind == labels.LabelKind.PLAN}
    table = billing_schema.assignments.c
    for key in gone - Plans(connection).history.keys():
        if vehicle := connection.scalar(
            sa.select(table.vehicle_key).where(table.entry > 0, table.plan == key).limit(1)
        ):
            raise MileageError(f"{vehicle} was assigned on this plan: undo that first, or give the plan another price")


def check_currencies(connection: sa.Connection, keys: Collection[str]) -> None:
    """A customer has one for good, since a statement also adjusts earlier months."""
    plans, found = Plans(connection), defaultdict[str, set[str]](set)
    for key, currency in issued.currencies(connection, keys):
        found[key].add(currency)
    for each in (
        each for some in assignments.read(connection, assignments.ever_of(connection, keys)).values() for each in some
    ):
        found[each.customer] |= {plans.at(each.plan, each.from_ms).currency} - {""}
    for key in (key for key in keys if len(found[key]) > 1):
        name, both = customers.read(connection, [key])[key].customer, " and ".join(sorted(found[key]))
        raise MileageError(f"{name} would be billed in {both}: a customer has one currency, so enter a second customer")


def overlap(calendar: Calendar, names: Mapping[str, str], earlier: Assignment, later: Assignment) -> str:
    one, other = (f"{names[each.customer]} {calendar.period(*each[1:3])}" for each in (earlier, later))
    return f"{earlier.vehicle_key} would be with both {one} and {other}"


def about_closed_months(connection: sa.Connection, calendar: Calendar, from_ms: int) -> list[str]:
    last = max(issued.closes(connection), default=None)
    is_closed = last and from_ms < calendar.end_ms(Month.read(last).last)
    return [f"Months up to {last} are closed: what this changes in them goes on the next statement."] * bool(is_closed)
