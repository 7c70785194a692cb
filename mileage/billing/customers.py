"""Customers, and the vehicles that they have. A customer's key is its folded name.

Each stored row has what one line of the log says of a customer. An undo negates its `entry`.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, structs

from mileage.billing import billing_schema
from mileage.billing.assignments import AssignmentsByVehicle
from mileage.billing.plans import Plans
from mileage.changes import log_periods
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import checked, checked_name, folded_name, is_printable
from mileage.core.messages import COMMA, Message, joined
from mileage.core.wording import Language
from mileage.db.database import insert, select, select_in
from mileage.distance.pieces import END_MS

COLUMNS = ["customer", "name", "reference", "address", "language", "billing_day", "email"]
ASSIGNMENT_COLUMNS = ["vehicle", "customer", "from", "until", "plan", "contract"]
LAST_BILLING_DAY = 31
MAX_ADDRESSES = 10
_FIELD_WORDS = {
    "customer": Message("customer"),
    "name": Message("name"),
    "reference": Message("reference"),
    "address": Message("address"),
    "language": Message("language"),
    "billing_day": Message("billing day"),
    "email": Message("email"),
}
_STORED_COLUMNS = ["entry", "customer", "spelling", "name", "reference", "address", "language", "billing_day", "email"]
_MAIL_ADDRESS = re.compile(r"[\w.+'=&%#!$*/?^`{|}~-]+@[\w-]+(\.[\w-]+)*")
_SELECT = f"SELECT id, {', '.join(_STORED_COLUMNS)} FROM mileage_customer"


class Customer(Struct, frozen=True):
    """What was entered about a customer. A field that is None leaves what was entered before."""

    customer: str
    """The name by which commands and files know it."""
    name: str | None = None
    """As its statements print it."""
    reference: str | None = None
    """In the accounting system."""
    address: str | None = None
    language: Language | None = None
    billing_day: int | None = None
    """The day of the month on which its periods start."""
    email: str | None = None
    """Where its documents are mailed. Several addresses have a comma and a space between them."""

    def given_fields(self) -> dict[str, object]:
        """The fields that are not None."""
        return {field: value for field, value in structs.asdict(self).items() if value is not None}

    def described(self) -> Message:
        """The given fields as the log has them, such as "customer North, address none"."""
        clauses = [
            Message("{field} {given}", field=_FIELD_WORDS[field], given=given or Message("none"))
            for field, given in self.given_fields().items()
        ]
        return joined(clauses, COMMA)

    def updated(self, later: "Customer") -> "Customer":
        """Take over the fields that a later entry gives. The first spelling of `customer` stays."""
        changes = later.given_fields()
        del changes["customer"]
        return structs.replace(self, **changes)

    def as_row(self) -> dict[str, Any]:
        row = {field: value or "" for field, value in structs.asdict(self).items()}
        return row | {"billing_day": self.billing_day or 1}


def from_typed(typed: Mapping[str, str | None]) -> Customer:
    """Check what a person typed, or a file's row, by the names in `COLUMNS`."""

    def text(field: str, longest: int) -> str | None:
        value = typed.get(field)
        if not value:
            return value
        return checked(_FIELD_WORDS[field], " ".join(value.split()), longest, 3 * longest)

    name = text("name", 200)
    reference = text("reference", 100)
    address = text("address", 500)
    typed_language = typed.get("language")
    language = Language.read(typed_language) if typed_language else None
    customer = checked_name(_FIELD_WORDS["customer"], typed["customer"] or "")
    billing_day = _billing_day(typed.get("billing_day"))
    return Customer(customer, name, reference, address, language, billing_day, _mail_addresses(text("email", 500)))


def read(connection: sa.Connection, keys: list[str] | None = None, undone_too: bool = False) -> dict[str, Customer]:
    """Give these customers, or all, by key and in order.

    With `undone_too`, it also gives the bare spelling of those whose entries are undone, who may have statements.
    """
    if keys is None:
        rows = list(select(connection, _SELECT))
    else:
        rows = list(select_in(connection, _SELECT + " WHERE customer IN ({keys})", keys=keys))
    rows.sort(key=lambda row: row.id)

    found = dict[str, Customer]()
    for row in rows:
        if row.entry > 0:
            language = Language(row.language) if row.language else None
            entered = Customer(row.spelling, row.name, row.reference, row.address, language, row.billing_day, row.email)
            found[row.customer] = found.get(row.customer, entered).updated(entered)
    if undone_too:
        for row in rows:
            found.setdefault(row.customer, Customer(row.spelling))
    return dict(sorted(found.items()))


def write(connection: sa.Connection, entry: int, entered: Collection[Customer]) -> None:
    """Store what a line of the log says of these customers."""
    rows = []
    for each in entered:
        key = folded_name(each.customer)
        language = each.language.value if each.language else None
        details = each.name, each.reference, each.address, language, each.billing_day, each.email
        rows.append((entry, key, each.customer, *details))
    insert(connection, billing_schema.customers, _STORED_COLUMNS, rows)
    with_a_day = [folded_name(each.customer) for each in entered if each.billing_day]
    log_periods.write(connection, entry, [LogPeriod(Whose.CUSTOMER, key) for key in with_a_day])


def billing_days(connection: sa.Connection, keys: Collection[str] | None) -> dict[str, int]:
    """Give the billing day that stands for those of these customers, or of all, that have been given one."""
    sql = "SELECT id, customer, billing_day FROM mileage_customer WHERE entry > 0 AND billing_day IS NOT NULL"
    if keys is None:
        rows = list(select(connection, sql))
    else:
        rows = list(select_in(connection, sql + " AND customer IN ({keys})", keys=list(keys)))
    return {customer: day for _id, customer, day in sorted(map(tuple, rows))}


def names(connection: sa.Connection, keys: list[str] | None = None, undone_too: bool = False) -> dict[str, str]:
    """Give the spelling of each customer that `read` gives."""
    return {key: each.customer for key, each in read(connection, keys, undone_too).items()}


def key_of(connection: sa.Connection, typed: str) -> str:
    """Give the key of the customer that was typed. Raises `NotFound` if there has never been one."""
    key = folded_name(typed)
    if not is_printable(key) or key not in read(connection, [key], undone_too=True):
        message = Message(
            "there is no customer {name!r}: `mileage customers` lists them",
            on_web="there is no customer {name!r}: see the list of customers",
            name=typed[:100],
        )
        raise NotFound(message)
    return key


def assignment_rows(
    connection: sa.Connection, calendar: Calendar, by_vehicle: AssignmentsByVehicle
) -> Iterator[dict[str, Any]]:
    """Give the assignments as rows of `ASSIGNMENT_COLUMNS`, which can be loaded again as a file."""
    spellings = names(connection)
    plans = Plans(connection)
    for vehicle in sorted(by_vehicle):
        for assignment in by_vehicle[vehicle]:
            has_end = assignment.until_ms < END_MS
            yield {
                "vehicle": assignment.vehicle_key,
                "customer": spellings[assignment.customer],
                "from": calendar.brief(assignment.from_ms),
                "until": calendar.brief(assignment.until_ms) if has_end else "",
                "plan": plans.terms_of(assignment).name,
                "contract": assignment.contract,
            }


def check_mail_address(address: str) -> None:
    if not _MAIL_ADDRESS.fullmatch(address):
        raise MileageError(Message("{text!r} is not a mail address such as ap@example.com", text=address[:100]))


def _billing_day(typed: str | None) -> int | None:
    """A workbook may give 26 as 26.0, and a person as 26th or 26日."""
    if not typed:
        return None
    found = re.fullmatch(r"([0-9]{1,2})(\.0*|st|nd|rd|th|日|号)?", unicodedata.normalize("NFKC", typed).strip().lower())
    if not found or not 1 <= int(found[1]) <= LAST_BILLING_DAY:
        raise MileageError(Message("the billing day {text!r} must be a number from 1 to 31", text=typed[:40]))
    return int(found[1])


def _mail_addresses(typed: str | None) -> str | None:
    if not typed:
        return typed
    addresses = [each for each in re.split(r"[\s,;，；]+", typed) if each]
    for address in addresses:
        check_mail_address(address)
    text = ", ".join(addresses)
    if len(addresses) > MAX_ADDRESSES or len(text) > 500:
        raise MileageError(Message("a customer may have {most} mail addresses at most", most=MAX_ADDRESSES))
    return text
