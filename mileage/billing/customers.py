"""Customers, and the vehicles that they have."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json, structs

from mileage.billing.assignments import Held
from mileage.billing.plans import Plans
from mileage.core.calendar import Calendar
from mileage.core.errors import NotFound
from mileage.core.identity import folded_name, is_printable
from mileage.core.wording import Language
from mileage.db import labels
from mileage.db.labels import Label, LabelKind
from mileage.distance.pieces import END_MS

COLUMNS = ["customer", "name", "reference", "address", "language"]
ASSIGNMENT_COLUMNS = ["vehicle", "customer", "from", "until", "plan"]


class Customer(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """It is stored as JSON. A field that is None leaves what an earlier entry said."""

    customer: str
    name: str | None = None
    """As its statements print it."""
    reference: str | None = None
    """In the accounting system."""
    address: str | None = None
    language: Language | None = None

    def as_label(self) -> Label:
        return Label(LabelKind.CUSTOMER, folded_name(self.customer), json.encode(self).decode())

    def said(self) -> dict[str, str]:
        return {name: value for name, value in structs.asdict(self).items() if value is not None}

    def updated(self, later: "Customer") -> "Customer":
        return structs.replace(self, **later.said() | {"customer": self.customer})

    def as_row(self) -> dict[str, str]:
        return {name: value or "" for name, value in structs.asdict(self).items()}


_decode = json.Decoder(Customer).decode


def read(connection: sa.Connection, keys: list[str] | None = None, undone_too: bool = False) -> dict[str, Customer]:
    """By folded name. With `undone_too`, also the spelling of those who are gone, but may have statements."""
    found = dict[str, Customer]()
    for label in labels.read(connection, LabelKind.CUSTOMER, keys):
        said = _decode(label.value)
        found[label.vehicle_key] = found.get(label.vehicle_key, said).updated(said)
    for label in labels.read(connection, LabelKind.CUSTOMER, keys, undone=True) if undone_too else ():
        found.setdefault(label.vehicle_key, Customer(_decode(label.value).customer))
    return dict(sorted(found.items()))


def key_of(connection: sa.Connection, typed: str) -> str:
    key = folded_name(typed)
    if not is_printable(key) or key not in read(connection, [key], undone_too=True):
        raise NotFound(f"there is no customer {typed[:100]!r}: `mileage customers` lists them")
    return key


def assignment_rows(connection: sa.Connection, calendar: Calendar, held: Held) -> Iterator[dict[str, Any]]:
    """In the form that they load from."""
    known, plans = read(connection), Plans(connection)
    for each in (each for key in sorted(held) for each in held[key]):
        period = calendar.brief(each.from_ms), calendar.brief(each.until_ms) if each.until_ms < END_MS else ""
        values = each.vehicle_key, known[each.customer].customer, *period, plans.at(each.plan, each.from_ms).name
        yield dict(zip(ASSIGNMENT_COLUMNS, values, strict=True))
