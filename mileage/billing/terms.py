"""Entering what a month is billed by: plans, customers and the issuer.

It also has the checks that these share with `assigning` and with an undo.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import sqlalchemy as sa
from msgspec import structs

from mileage.billing import (
    answers,
    assignments,
    billing_schema,
    closes,
    credits,
    customers,
    issued,
    issuers,
    plans,
    sending_schema,
    waivers,
)
from mileage.billing.assignments import NOBODY, Assignment
from mileage.billing.customers import Customer
from mileage.billing.periods import Periods
from mileage.billing.plans import Plans, Terms, Version
from mileage.changes import log
from mileage.core.calendar import Calendar
from mileage.core.errors import Conflict, MileageError, NotFound
from mileage.core.identity import folded_name
from mileage.core.messages import AND, Message, counted, joined
from mileage.corrections.entries import Done
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.timeline import zone_outlines

BILLING_DAY = "billing_day"
"""The action of a line about customers that changes a billing day. It moves money, so it is told from the others."""
ACTIONS: tuple[str, ...] = ("plan", "customer", "assign", "accept", waivers.ACTION, credits.ACTION, issuers.ACTION)
ACTIONS += (BILLING_DAY, answers.CONFIRM, answers.DISPUTE)
"""The actions of the log whose undo must call `take_out`, inside `entering`."""
_TABLES = [billing_schema.plans, billing_schema.customers, billing_schema.assignments, billing_schema.acceptances]
_TABLES += [billing_schema.waivers, billing_schema.credits, billing_schema.issuers, sending_schema.answers]


class MistakeOrNewPrice(MileageError):
    """A known plan was given other terms, and nobody has said whether the earlier days get them too."""


class BillingDayWouldChange(MileageError):
    """A customer was given another billing day, by a caller that has asked to keep them."""


@contextmanager
def entering(store: Store) -> Iterator[sa.Connection]:
    """Open a transaction beside which nobody else stores a close or changes what a month is billed by."""
    with transaction(store.engine) as connection:
        closes.lock(connection)
        yield connection


def set_plan(
    store: Store, author: log.Author, terms: Terms, from_ms: int | None, is_mistake: bool, only_new: bool
) -> Done:
    """Enter a new plan, or give a known one other terms from an instant on.

    With `is_mistake`, they take the place of the terms that hold at that instant, or with no instant of the last ones.
    With neither, other terms raise `MistakeOrNewPrice`. With `only_new`, a known plan is a `Conflict`. A plan's
    currency never changes.
    """
    calendar = store.calendar
    what = Message("{plan}: {terms}", plan=terms.name, terms=terms.described())
    notes = list[Message]()
    with entering(store) as connection:
        _check_zones(connection, terms)
        if versions := Plans(connection).versions(folded_name(terms.name)):
            _check_may_change(versions, terms, only_new)
            if is_mistake or from_ms is None:
                replaced = versions[-1] if from_ms is None else versions.at_or_first(from_ms)
                if not is_mistake and not terms.charge_the_same_as(replaced.terms):
                    raise MistakeOrNewPrice(_which_is_meant(replaced.terms))
                from_ms = replaced.from_ms
            becomes_first = from_ms <= versions[0].from_ms  # and so holds for all earlier time
            if from_ms and not (becomes_first and is_mistake):
                what = Message("{terms}; from {start}", terms=what, start=calendar.brief(from_ms))
            if not terms.charge_the_same_as(versions.at_or_first(from_ms).terms):
                notes += notes_on_closed_months(connection, calendar, 0 if becomes_first else from_ms, None)
        entry = log.append(connection, author, "plan", what)
        plans.write(connection, entry, Version(from_ms or 0, terms))
    return Done(entry, [], (Message("{sentence}.", sentence=what), *notes))


def set_customers(
    store: Store,
    author: log.Author,
    file_name: str,
    wanted: Sequence[Customer],
    only_new: bool = False,
    keep_billing_days: bool = False,
) -> Done:
    """Enter or change the customers of a file, or one customer with no file's name.

    With `only_new`, a customer that is known already is a `Conflict`. With `keep_billing_days`, another billing day
    raises `BillingDayWouldChange`.
    """
    keys = [folded_name(each.customer) for each in wanted]
    with entering(store) as connection:
        known_names = customers.names(connection, keys)
        if known_names and only_new:
            taken = next(iter(known_names.values()))
            raise Conflict(
                Message("there is a customer {name!r} already: change that one, or choose another name", name=taken)
            )
        wanted = _without_unchanged_days(wanted, customers.billing_days(connection, keys))
        moved = [each.customer for each in wanted if each.billing_day]
        if moved and keep_billing_days:
            raise BillingDayWouldChange(Message("this changes the billing day of {customer}", customer=moved[0]))
        if file_name:
            what = Message("{rows} from {name}", rows=counted(len(wanted), "row"), name=file_name)
        else:
            what = wanted[0].described()
        entry = log.append(connection, author, BILLING_DAY if moved else "customer", what)
        customers.write(connection, entry, wanted)
    new = set(keys) - known_names.keys()
    if not new:
        return Done(entry, [])
    return Done(entry, [], (Message("{sentence}.", sentence=counted(len(new), "new customer")),))


def set_issuer(store: Store, author: log.Author, change: issuers.Change) -> Done:
    """Change who the next documents are from. Those that have been issued keep theirs."""
    with entering(store) as connection:
        entry = log.append(connection, author, issuers.ACTION, change.described())
        issuers.write(connection, entry, change)
    return Done(entry, [])


def take_out(connection: sa.Connection, calendar: Calendar, entry: int) -> None:
    """Mark the rows of a line of one of the `ACTIONS` as undone.

    It refuses if what then stands could not have been entered: two customers with one vehicle, a customer with two
    currencies, a contract with two customers, or an assignment on a plan that is gone.
    """
    vehicles = assignments.vehicles_of_entry(connection, entry)
    plan_keys = plans.keys_of_entry(connection, entry)
    for table in _TABLES:
        connection.execute(table.update().filter_by(entry=entry).values(entry=-entry))
    names = customers.names(connection, undone_too=True) if vehicles else {}

    def refuse(earlier: Assignment, later: Assignment) -> None:
        overlap = described_overlap(calendar, names, earlier, later)
        raise MileageError(Message("without it, {overlap}: undo the later one first", overlap=overlap))

    standing = assignments.read(connection, vehicles, refuse)
    check_currencies(connection, {each.customer for each in assignments.every(standing)})
    if vehicles:
        check_contracts(connection)
    _check_no_plan_in_use_is_gone(connection, plan_keys)


def check_currencies(connection: sa.Connection, customer_keys: Collection[str]) -> None:
    """Refuse a customer with two currencies. It has one for good, since a statement also adjusts earlier months."""
    known_plans = Plans(connection)
    currencies = issued.currencies(connection, customer_keys)
    standing = assignments.read(connection, assignments.vehicles_ever_of(connection, customer_keys))
    for assignment in assignments.every(standing):
        if currency := known_plans.terms_of(assignment).currency:
            currencies[assignment.customer].add(currency)
    for key in customer_keys:
        if len(currencies[key]) > 1:
            name = customers.names(connection, [key])[key]
            message = Message(
                "{customer} would be billed in {currencies}: a customer has one currency, so enter a second customer",
                customer=name,
                currencies=joined(sorted(currencies[key]), AND),
            )
            raise MileageError(message)


def check_contracts(connection: sa.Connection) -> None:
    """Refuse a contract's number that two customers have."""
    numbers = assignments.numbers_ever_of_several_customers(connection)
    holders = dict[str, str]()
    for each in assignments.with_contract_numbers(connection, numbers):
        holder = holders.setdefault(each.contract, each.customer)
        if holder != each.customer:
            names = customers.names(connection, [holder, each.customer], undone_too=True)
            message = Message(
                "the contract {contract} would be with {customers}: give one of them another number",
                contract=each.contract,
                customers=joined(names.values(), AND),
            )
            raise MileageError(message)


def described_overlap(calendar: Calendar, names: Mapping[str, str], earlier: Assignment, later: Assignment) -> Message:
    """Describe two assignments of one vehicle for a refusal. `names` has the customers' spellings."""
    return Message(
        "{vehicle} would be with both {one} {one_period} and {other} {other_period}",
        vehicle=earlier.vehicle_key,
        one=names[earlier.customer],
        one_period=calendar.period(earlier.from_ms, earlier.until_ms),
        other=names[later.customer],
        other_period=calendar.period(later.from_ms, later.until_ms),
    )


def notes_on_closed_months(
    connection: sa.Connection, calendar: Calendar, from_ms: int, customer_keys: Collection[str] | None
) -> list[Message]:
    """Give one note if a change from that instant on reaches into a closed month of these customers, or of any."""
    periods = Periods(connection, calendar, customer_keys)
    keys = [NOBODY, *closes.last_of_each(connection, None)] if customer_keys is None else customer_keys
    reached = [periods.last_close(key) for key in keys if from_ms < periods.open_from_ms(key)]
    last = max((close.month for close in reached if close), default=None)
    if last is None:
        return []
    note = Message(
        "Months up to {month} are closed: what this changes in them goes on the next statement.", month=str(last)
    )
    return [note]


def _without_unchanged_days(wanted: Sequence[Customer], standing: Mapping[str, int]) -> list[Customer]:
    """A form or an exported file repeats the billing day that a customer has, which is no change."""
    days = dict(standing)
    found = []
    for each in wanted:
        key = folded_name(each.customer)
        is_unchanged = each.billing_day == days.get(key, 1)
        found.append(structs.replace(each, billing_day=None) if is_unchanged else each)
        if each.billing_day:
            days[key] = each.billing_day
    return found


def _check_may_change(versions: Sequence[Version], terms: Terms, only_new: bool) -> None:
    known = versions[-1].terms
    if only_new:
        raise Conflict(
            Message("there is a plan {name!r} already: change that one, or choose another name", name=known.name)
        )
    if terms.currency != known.currency:
        message = Message(
            "the plan {name} is in {currency}: undo it, or make another plan", name=terms.name, currency=known.currency
        )
        raise MileageError(message)


def _which_is_meant(known: Terms) -> Message:
    return Message(
        "the plan {name} has {terms}. If that was a typing mistake, give --mistake, and earlier days are priced anew. "
        "For a new price, give --from with its date",
        on_web="the plan {name} has {terms}. Say whether that was a typing mistake, so that earlier days are priced "
        "anew, or give the date from which the new price holds",
        name=known.name,
        terms=known.described(),
    )


def _check_zones(connection: sa.Connection, terms: Terms) -> None:
    if not terms.zones:
        return
    if unknown := terms.zones.keys() - zone_outlines.read(connection).keys():
        message = Message(
            "there is no zone {name!r}: `mileage zones list` lists them",
            on_web="there is no zone {name!r}: see the list of zones",
            name=min(unknown)[:100],
        )
        raise NotFound(message)


def _check_no_plan_in_use_is_gone(connection: sa.Connection, plan_keys: set[str]) -> None:
    standing = Plans(connection)
    for plan in plan_keys:
        if standing.versions(plan):
            continue
        if vehicle := assignments.a_vehicle_on_plan(connection, plan):
            message = Message(
                "{vehicle} was assigned on this plan: undo that first, or give the plan another price", vehicle=vehicle
            )
            raise MileageError(message)
