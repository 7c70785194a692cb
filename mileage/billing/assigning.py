"""Giving vehicles to customers, and taking them back. A file is stored whole or not at all."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import assignments, customers
from mileage.billing.assignments import NOBODY, Assignment, AssignmentsByVehicle, OnOverlap
from mileage.billing.customers import Customer
from mileage.billing.months import DAY_MS
from mileage.billing.plans import Plans
from mileage.billing.terms import check_contracts, check_currencies, described_overlap, entering, notes_on_closed_months
from mileage.changes import log
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.history import histories_by_key
from mileage.core.identity import checked_name, folded_name, identify
from mileage.core.messages import COMMA, Message, counted, joined
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.corrections.entries import Done
from mileage.days import day_table
from mileage.days.store import Store
from mileage.distance.pieces import END_MS
from mileage.inputs.sheets.billing_files import AssignmentRequest, refusal
from mileage.vehicles import vehicle_keys
from mileage.vehicles.register import Register

NAMES_IN_A_NOTE = 5
_OVERLAP_ADVICE = Message(
    "end the first with `mileage unassign`, or give --replace",
    on_web="end the first, or let the new one take the place of whatever it overlaps",
)

Requests = Sequence[tuple[Message, AssignmentRequest]]
"""Each with its place in a file, as the start of a message. The place is empty if there is no file."""


class _Resolved(NamedTuple):
    """A request whose names have become keys."""

    place: Message
    assignment: Assignment


def assign(store: Store, author: log.Author, file_name: str, requests: Requests, replace: bool) -> Done:
    """Store the rows of a file, or one request with no file's name, as one line of the log.

    A request that overlaps a stored assignment is refused, unless `replace` lets it cover that. Rows of a file must
    never overlap each other. A customer that is not known yet is entered too.
    """
    calendar = store.calendar
    problems = list[Message]()
    with entering(store) as connection:
        resolved = _resolve(connection, calendar, requests, problems)
        known_names = customers.names(connection)
        names = _typed_names(requests) | known_names
        rows = _rows_to_write(connection, calendar, names, resolved, replace, problems)
        if problems and file_name:
            raise refusal(Message("assignment"), problems)
        if problems:
            raise MileageError(problems[0])

        new = [row for row in rows if row.customer != NOBODY]
        if file_name:
            what = Message("{rows} from {name}", rows=counted(len(requests), "row"), name=file_name)
            changed = counted(len(new), "assignment")
            summary = Message("{assignments} new or changed, of {total:,}.", assignments=changed, total=len(requests))
            vehicle = None
        else:
            what = _described(connection, calendar, names, new[0]) if new else Message("nothing new")
            summary = Message("{sentence}.", sentence=what)
            vehicle = resolved[0].assignment.vehicle_key

        customer_keys = {row.customer for row in new}
        entry = log.append(connection, author, "assign", what, vehicle_key=vehicle)
        assignments.write(connection, entry, rows)
        customers.write(connection, entry, [Customer(names[key]) for key in customer_keys])
        check_currencies(connection, customer_keys)
        check_contracts(connection)

        new_customers = [names[key] for key in customer_keys if key not in known_names]
        earliest_ms = min((row.from_ms for row in rows), default=END_MS)
        notes = [summary]
        notes += _notes_on_likely_slips(connection, new, new_customers)
        holders = assignments.customers_ever_of(connection, {row.vehicle_key for row in rows})
        notes += notes_on_closed_months(connection, calendar, earliest_ms, holders)
    return Done(entry, [], tuple(notes))


def unassign(store: Store, author: log.Author, vehicle: str, from_ms: int, until_ms: int | None) -> Done:
    """Take a vehicle back for a period, which may have no end. Raises `NotFound` if nobody has it in that time."""
    calendar = store.calendar
    with entering(store) as connection:
        key = Register(connection, calendar).one(vehicle, from_ms, from_ms)
        from_ms, until_ms = checked_period(from_ms, until_ms)
        period = calendar.period(from_ms, until_ms)
        standing = assignments.read(connection, {key}).get(key, [])
        holders = {each.customer for each in standing if each.overlaps(from_ms, until_ms)}
        if not holders:
            message = Message(
                "nobody has {vehicle} {period}: `mileage assignments` lists who does",
                on_web="nobody has {vehicle} {period}: the list of assignments shows who does",
                vehicle=key,
                period=period,
            )
            raise NotFound(message)
        entry = log.append(connection, author, "assign", Message("nobody {period}", period=period), vehicle_key=key)
        assignments.write(connection, entry, [Assignment(key, from_ms, until_ms, NOBODY)])
        return Done(entry, [], tuple(notes_on_closed_months(connection, calendar, from_ms, holders)))


def _resolve(
    connection: sa.Connection, calendar: Calendar, requests: Requests, problems: list[Message]
) -> list[_Resolved]:
    """Find each request's vehicle, customer and plan. One that is wrong is left out, and added to `problems`."""
    register = Register(connection, calendar)
    plans = Plans(connection)
    found = list[_Resolved]()
    for place, request in requests:
        try:
            found.append(_Resolved(place, _as_assignment(request, register, plans)))
        except MileageError as error:
            problems.append(Message("{place}{error}", place=place, error=error))
    return _with_their_contracts(connection, _with_stored_spellings(connection, found))


def _as_assignment(request: AssignmentRequest, register: Register, plans: Plans) -> Assignment:
    if not request.vehicle.strip():
        raise MileageError(Message("the vehicle is missing"))
    from_ms, until_ms = checked_period(request.from_ms, request.until_ms)
    vehicle, _phone = identify(register.named(request.vehicle, request.from_ms), "")
    customer = folded_name(checked_name(Message("customer"), request.customer))
    plan = plans.key(request.plan) if request.plan else ""
    contract = checked_name(Message("contract"), request.contract) if request.contract else ""
    return Assignment(vehicle, from_ms, until_ms, customer, plan, contract)


def _with_their_contracts(connection: sa.Connection, resolved: list[_Resolved]) -> list[_Resolved]:
    """A number keeps its first spelling. With no plan, a vehicle takes the one that its contract has at that time."""
    if not any(each.assignment.contract for each in resolved):
        return resolved
    spellings = {folded_name(number): number for number in assignments.contract_numbers(connection)}
    respelt = list[_Resolved]()
    for place, assignment in resolved:
        if number := assignment.contract:
            assignment = assignment._replace(contract=spellings.setdefault(folded_name(number), number))
        respelt.append(_Resolved(place, assignment))

    entered = [each.assignment for each in respelt if each.assignment.contract]
    stored = assignments.with_contract_numbers(connection, {each.contract for each in entered if not each.plan})
    on_plans = histories_by_key((each.contract, each) for each in [*stored, *entered] if each.plan)
    found = list[_Resolved]()
    for place, assignment in respelt:
        if not assignment.plan and (history := on_plans.get(assignment.contract)):
            assignment = assignment._replace(plan=history.at_or_first(assignment.from_ms).plan)
        found.append(_Resolved(place, assignment))
    return found


def _with_stored_spellings(connection: sa.Connection, resolved: list[_Resolved]) -> list[_Resolved]:
    """Enter the vehicles that are new. A key that differs from a stored one only in its case takes that spelling."""
    keys = {each.assignment.vehicle_key for each in resolved}
    unknown = keys - set(vehicle_keys.existing(connection, list(keys)))
    spellings = vehicle_keys.lock(connection, sorted(unknown)).names
    respelt = list[_Resolved]()
    for place, assignment in resolved:
        key = spellings.get(assignment.vehicle_key.upper(), assignment.vehicle_key)
        respelt.append(_Resolved(place, assignment._replace(vehicle_key=key)))
    return respelt


def checked_period(from_ms: int, until_ms: int | None) -> tuple[int, int]:
    """An end in 2100 or later, such as 9999-12-31, is no end."""
    if not EARLIEST_MS - DAY_MS <= from_ms <= LATEST_MS:
        raise MileageError(Message("the period must start in the years 2000 to 2099"))
    if until_ms is not None and from_ms >= until_ms:
        raise MileageError(Message("the period's end is excluded, so it must be after its start"))
    if until_ms is None or until_ms > LATEST_MS:
        return from_ms, END_MS
    return from_ms, until_ms


def _typed_names(requests: Requests) -> dict[str, str]:
    """Each customer's first spelling among the requests, by its folded name."""
    names = dict[str, str]()
    for _, request in requests:
        names.setdefault(folded_name(request.customer), request.customer.strip())
    return names


def _rows_to_write(
    connection: sa.Connection,
    calendar: Calendar,
    names: dict[str, str],
    resolved: list[_Resolved],
    replace: bool,
    problems: list[Message],
) -> list[Assignment]:
    """Give the rows that make the requests stand. Each overlap that is not allowed is added to `problems`."""

    def refuse_within_file(earlier: Assignment, later: Assignment) -> None:
        raise MileageError(described_overlap(calendar, names, earlier, later))

    def refuse_with_stored(earlier: Assignment, later: Assignment) -> None:
        overlap = described_overlap(calendar, names, earlier, later)
        raise MileageError(Message("{fault}: {advice}", fault=overlap, advice=_OVERLAP_ADVICE))

    standing = assignments.read(connection, {each.assignment.vehicle_key for each in resolved})
    in_file = AssignmentsByVehicle()
    rows = list[Assignment]()
    for place, assignment in sorted(resolved, key=lambda each: each.assignment):
        vehicle = assignment.vehicle_key
        earlier_in_file = in_file.get(vehicle, [])
        if assignment in earlier_in_file:  # a repeated row
            continue
        try:
            in_file[vehicle] = assignments.covered(earlier_in_file, assignment, refuse_within_file)
            rows += _enter(standing, assignment, replace, refuse_with_stored)
        except MileageError as error:
            problems.append(Message("{place}{error}", place=place, error=error))
    return rows


def _enter(standing: AssignmentsByVehicle, new: Assignment, replace: bool, refuse: OnOverlap) -> list[Assignment]:
    """Put one assignment into `standing`, and give the rows that do the same in the table.

    One with the same customer and start as a standing one amends its end, and any plan or contract that it names.
    """
    own = standing.get(new.vehicle_key, [])
    rows = list[Assignment]()
    for old in own:
        if old.from_ms == new.from_ms and old.customer == new.customer:
            new = new._replace(plan=new.plan or old.plan, contract=new.contract or old.contract)
            if new == old:
                return []
            rows.append(old.to_nobody())
    if replace:
        rows.append(new.to_nobody())
    rows.append(new)

    for row in rows:
        own = assignments.covered(own, row, refuse)
    standing[new.vehicle_key] = own
    return rows


def _described(connection: sa.Connection, calendar: Calendar, names: dict[str, str], new: Assignment) -> Message:
    described = Message(
        "{vehicle} to {customer} {period}",
        vehicle=new.vehicle_key,
        customer=names[new.customer],
        period=calendar.period(new.from_ms, new.until_ms),
    )
    if new.contract:
        described = Message("{assignment}, in the contract {contract}", assignment=described, contract=new.contract)
    if not new.plan:
        return described
    return Message("{assignment}, on the plan {plan}", assignment=described, plan=Plans(connection).terms_of(new).name)


def _notes_on_likely_slips(connection: sa.Connection, new: list[Assignment], new_customers: list[str]) -> list[Message]:
    """Point out what is allowed, but may be a slip of the pen."""
    sources = day_table.sources_by_vehicle(connection, list({row.vehicle_key for row in new}))
    without_points = [vehicle for vehicle, own in sources.items() if not own]
    without_plan = list({row.vehicle_key for row in new if not row.plan})
    notes = list[Message]()
    if new_customers:
        notes.append(Message("New customers: {customers}.", customers=_first_few(new_customers)))
    if without_points:
        notes.append(Message("No points have come yet from: {vehicles}.", vehicles=_first_few(without_points)))
    if without_plan:
        notes.append(Message("With no plan, the km cost nothing for: {vehicles}.", vehicles=_first_few(without_plan)))
    return notes


def _first_few(names: list[str]) -> Message:
    first_few = joined(sorted(names)[:NAMES_IN_A_NOTE], COMMA)
    if len(names) <= NAMES_IN_A_NOTE:
        return first_few
    return Message("{names}, and {others:,} more", names=first_few, others=len(names) - NAMES_IN_A_NOTE)
