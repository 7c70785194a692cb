"""Entering waivers and credits. Each needs a reason, which the customer reads on its statement."""

from decimal import Decimal

import sqlalchemy as sa

from mileage.billing import assignments, credits, customers, issued, money, waivers
from mileage.billing.assigning import checked_period
from mileage.billing.credits import Credit
from mileage.billing.plans import Plans
from mileage.billing.terms import entering, notes_on_closed_months
from mileage.billing.waivers import Waiver
from mileage.changes import log
from mileage.core.errors import Conflict, MileageError
from mileage.core.messages import Message
from mileage.corrections.entries import Done, need_reason
from mileage.days.store import Store
from mileage.vehicles.register import Register

_NOBODY_HAS_IT = Message("Nobody has the vehicle in that time, so this changes nothing until somebody is assigned.")


def waive(store: Store, author: log.Author, vehicle: str, from_ms: int, until_ms: int) -> Done:
    """Leave a period's km uncharged. Time that is waived already is a `Conflict`."""
    need_reason(author)
    calendar = store.calendar
    from_ms, until_ms = checked_period(from_ms, until_ms)
    with entering(store) as connection:
        key = Register(connection, calendar).one(vehicle, from_ms, from_ms)
        standing = waivers.read(connection, [key]).get(key, [])
        if earlier := next(waivers.within(standing, from_ms, until_ms), None):
            message = Message(
                "line {entry} of the log waives {vehicle} {period} already: undo that, or leave that time out",
                entry=earlier.entry,
                vehicle=key,
                period=calendar.period(earlier.from_ms, earlier.until_ms),
            )
            raise Conflict(message)
        what = Message("not charged {period}", period=calendar.period(from_ms, until_ms))
        entry = log.append(connection, author, waivers.ACTION, what, vehicle_key=key)
        waivers.write(connection, key, Waiver(from_ms, until_ms, entry, " ".join(author.reason.split())))

        holders = [
            each for each in assignments.read(connection, [key]).get(key, []) if each.overlaps(from_ms, until_ms)
        ]
        if not holders:
            return Done(entry, [], (_NOBODY_HAS_IT,))
        notes = notes_on_closed_months(connection, calendar, from_ms, {each.customer for each in holders})
    return Done(entry, [], tuple(notes))


def credit(store: Store, author: log.Author, customer: str, amount: Decimal) -> Done:
    """Put a credit on the customer's next document, or with a negative amount a charge."""
    need_reason(author)
    with entering(store) as connection:
        key = customers.key_of(connection, customer)
        name = customers.names(connection, [key], undone_too=True)[key]
        plans = Plans(connection)
        currency = currency_of(connection, plans, key)
        if not currency:
            raise MileageError(
                Message("{customer} has no currency yet: first assign it a vehicle on a plan", customer=name)
            )
        rounded = money.rounded(amount, plans.decimals(currency))
        if rounded != amount:
            raise MileageError(Message("{amount} has more decimals than {currency}", amount=amount, currency=currency))
        if amount > 0:
            what = Message("{amount} {currency} credited to {name}", amount=rounded, currency=currency, name=name)
        else:
            what = Message("{amount} {currency} charged to {name}", amount=-rounded, currency=currency, name=name)
        entry = log.append(connection, author, credits.ACTION, what)
        credits.write(connection, key, Credit(entry, rounded, " ".join(author.reason.split())))
    return Done(entry, [], (Message("{credit}, on its next statement.", credit=what),))


def currency_of(connection: sa.Connection, plans: Plans, customer: str) -> str:
    """Take a folded name. It is empty if the customer has had no plan and no document."""
    of_plans = {
        plans.terms_of(each).currency for each in assignments.every(assignments.of_customer(connection, customer))
    }
    return max(of_plans | issued.currencies(connection, [customer])[customer], default="")
