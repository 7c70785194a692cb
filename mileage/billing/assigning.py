"""Giving vehicles to customers, and taking them back. A file is stored whole or not at all."""

from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa

from mileage.billing import assignments, customers
from mileage.billing.assignments import Assignment, Held
from mileage.billing.customers import Customer
from mileage.billing.plans import Plans
from mileage.billing.terms import about_closed_months, check_currencies, entering, overlap
from mileage.changes import log
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import checked_name, folded_name, identify
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.core.wording import counted
from mileage.corrections.entries import Done
from mileage.days import day_table
from mileage.days.store import Store
from mileage.db import labels
from mileage.distance.pieces import END_MS
from mileage.inputs.sheets.billing_files import AssignmentRequest, refusal
from mileage.vehicles import vehicle_keys
from mileage.vehicles.register import Register

DAY_MS = 86_400_000
NAMED = 5
"""How many vehicles a note names."""


def assign(
    store: Store, author: log.Author, name: str, wanted: Sequence[tuple[str, AssignmentRequest]], replace: bool
) -> Done:
    """Each comes with its place in the file `name`, if there is one. With `replace`, each covers what it overlaps."""
    calendar, problems = store.calendar, list[str]()
    with entering(store) as connection:
        resolved = _resolved(connection, calendar, wanted, problems)
        known, plans = customers.read(connection), Plans(connection)
        names = {folded_name(each.customer): each.customer.strip() for _, each in reversed(wanted)}
        names |= {key: each.customer for key, each in known.items()}
        stored, rows = assignments.read(connection, {each.vehicle_key for _, each in resolved}), list[Assignment]()
        in_file = Held()
        for place, each in sorted(resolved, key=lambda pair: pair[1]):
            try:
                if each not in (own := in_file.get(each.vehicle_key, [])):
                    in_file[each.vehicle_key] = assignments.covered(own, each, partial(_refuse, calendar, names, ""))
                    rows += _entered(stored, each, replace, partial(_refuse, calendar, names, _ADVICE))
            except MileageError as error:
                problems.append(f"{place}{error}")
        if problems:
            raise refusal("assignment", problems) if name else MileageError(problems[0])
        new = [each for each in rows if each.customer]
        what = f"{counted(len(wanted), 'row')} from {name}" if name else _described(calendar, names, plans, new)
        vehicle = None if name else resolved[0][1].vehicle_key
        entry = log.append(connection, author, "assign", what, vehicle_key=vehicle)
        assignments.write(connection, entry, rows)
        labels.write(connection, entry, [Customer(names[key]).as_label() for key in {each.customer for each in new}])
        check_currencies(connection, {each.customer for each in new})
        notes = [f"{counted(len(new), 'assignment')} new or changed, of {len(wanted):,}." if name else f"{what}."]
        notes += _doubts(connection, new, [names[key] for key in {each.customer for each in new} - known.keys()])
        notes += about_closed_months(connection, calendar, min((each.from_ms for each in rows), default=END_MS))
    return Done(entry, [], tuple(notes))


def unassign(store: Store, author: log.Author, vehicle: str, from_ms: int, until_ms: int | None) -> Done:
    with entering(store) as connection:
        key = Register(connection, store.calendar).one(vehicle, from_ms, from_ms)
        row = Assignment(key, *_period(from_ms, until_ms))
        if not any(each.overlaps(*row[1:3]) for each in assignments.read(connection, {key}).get(key, ())):
            raise NotFound(f"nobody has {key} {store.calendar.period(*row[1:3])}: `mileage assignments` lists who does")
        entry = log.append(connection, author, "assign", f"nobody {store.calendar.period(*row[1:3])}", vehicle_key=key)
        assignments.write(connection, entry, [row])
        return Done(entry, [], tuple(about_closed_months(connection, store.calendar, from_ms)))


_ADVICE = ": end the first with `mileage unassign`, or give --replace"


def _resolved(
    connection: sa.Connection, calendar: Calendar, wanted: Sequence[tuple[str, AssignmentRequest]], problems: list[str]
) -> list[tuple[str, Assignment]]:
    register, plans, found = Register(connection, calendar), Plans(connection), list[tuple[str, Assignment]]()
    for place, each in wanted:
        try:
            if not each.vehicle.strip():
                raise MileageError("the vehicle is missing")
            period = _period(each.from_ms, each.until_ms)
            key = identify(register.named(each.vehicle, each.from_ms), "")[0]
            customer = folded_name(checked_name("customer", each.customer))
            found.append((place, Assignment(key, *period, customer, plans.key(each.plan) if each.plan else "")))
        except MileageError as error:
            problems.append(f"{place}{error}")
    keys = {each.vehicle_key for _, each in found}
    spellings = vehicle_keys.lock(connection, sorted(keys - set(vehicle_keys.existing(connection, list(keys)))))
    return [
        (place, each._replace(vehicle_key=spellings.get(each.vehicle_key.upper(), each.vehicle_key)))
        for place, each in found
    ]


def _period(from_ms: int, until_ms: int | None) -> tuple[int, int]:
    """An end in 2100 or later, such as 9999-12-31, is no end."""
    if not EARLIEST_MS - DAY_MS <= from_ms <= LATEST_MS:
        raise MileageError("the period must start in the years 2000 to 2099")
    if until_ms is not None and from_ms >= until_ms:
        raise MileageError("the period's end is excluded, so it must be after its start")
    return from_ms, END_MS if until_ms is None or until_ms > LATEST_MS else until_ms


def _entered(stored: Held, new: Assignment, replace: bool, refuse: assignments.OnOverlap) -> list[Assignment]:
    """The rows to write. One with the same customer and start as a stored one amends its end and its plan."""
    own, rows = stored.get(new.vehicle_key, []), list[Assignment]()
    for each in (each for each in own if (each.from_ms, each.customer) == (new.from_ms, new.customer)):
        if (new := new._replace(plan=new.plan or each.plan)) == each:
            return []
        rows.append(Assignment(*each[:3]))
    for row in (rows := [*rows, *[Assignment(*new[:3])] * replace, new]):
        own = assignments.covered(own, row, refuse)
    stored[new.vehicle_key] = own
    return rows


def _refuse(calendar: Calendar, names: dict[str, str], advice: str, earlier: Assignment, later: Assignment) -> None:
    raise MileageError(overlap(calendar, names, earlier, later) + advice)


def _described(calendar: Calendar, names: dict[str, str], plans: Plans, new: list[Assignment]) -> str:
    for each in new:
        plan = f", on the plan {plans.at(each.plan, each.from_ms).name}" if each.plan else ""
        return f"{each.vehicle_key} to {names[each.customer]} {calendar.period(*each[1:3])}{plan}"
    return "nothing new"


def _doubts(connection: sa.Connection, new: list[Assignment], new_customers: list[str]) -> list[str]:
    """What may be a slip of the pen."""
    sources = day_table.sources_by_vehicle(connection, list({each.vehicle_key for each in new}))
    found = {
        "New customers": new_customers,
        "No points have come yet from": [key for key, some in sources.items() if not some],
        "With no plan, the km cost nothing for": list({each.vehicle_key for each in new if not each.plan}),
    }
    more = {text: f", and {len(some) - NAMED:,} more" * (len(some) > NAMED) for text, some in found.items()}
    return [f"{text}: {', '.join(sorted(some)[:NAMED])}{more[text]}." for text, some in found.items() if some]
