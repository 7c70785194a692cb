"""Who the documents are from.

Each stored row has what one line of the log says of the issuer, and NULL leaves what an earlier row said. An undo
negates its `entry`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import billing_schema, customers, logos
from mileage.billing.statement import Issuer
from mileage.core.errors import MileageError
from mileage.core.identity import checked
from mileage.core.messages import COMMA, Message, joined
from mileage.db.database import add_row

ACTION = "issuer"
NO_ISSUER = Message(
    "No issuer is entered, so documents do not say whom they are from: see `mileage issuer --help`.",
    on_web="No issuer is entered, so documents do not say whom they are from.",
)


class _Text(NamedTuple):
    word: Message
    longest: int


_TEXTS = {
    "name": _Text(Message("name"), 200),
    "address": _Text(Message("address"), 500),
    "email": _Text(Message("email"), 200),
    "phone": _Text(Message("telephone"), 100),
    "tax_number": _Text(Message("tax number"), 100),
    "footer": _Text(Message("footer"), 500),
}


class Change(NamedTuple):
    """What a person has said of the issuer. What is missing or None stays as it was, and what is empty is removed."""

    texts: dict[str, str]
    logo_png: bytes | None
    seal: bool | None

    def described(self) -> Message:
        """As the log has it, such as "name Harbour Leasing, telephone none, a new logo"."""
        clauses = [
            Message("{field} {given}", field=_TEXTS[field].word, given=given or Message("none"))
            for field, given in self.texts.items()
        ]
        if self.logo_png is not None:
            clauses.append(Message("a new logo") if self.logo_png else Message("no logo"))
        if self.seal is not None:
            clauses.append(Message("room for a seal") if self.seal else Message("no room for a seal"))
        return joined(clauses, COMMA)


def from_typed(typed: Mapping[str, str | None], logo: bytes | None, seal: bool | None) -> Change:
    """Check what a person gave. `typed` has the texts by the names of `Issuer`, and `logo` is a file's content."""
    texts = {}
    for field, (word, longest) in _TEXTS.items():
        if (value := typed.get(field)) is not None:
            texts[field] = checked(word, " ".join(value.split()), longest, 3 * longest)
    if not texts and logo is None and seal is None:
        raise MileageError(Message("give the issuer's name, or whatever else is to change"))
    if texts.get("email"):
        customers.check_mail_address(texts["email"])
    return Change(texts, logos.prepared(logo) if logo else logo, seal)


def read(connection: sa.Connection) -> Issuer | None:
    """Give the issuer that stands. There is none without a name."""
    table = billing_schema.issuers
    said = dict[str, Any]()
    for row in connection.execute(sa.select(table).where(table.c.entry > 0).order_by(table.c.id)).mappings():
        said |= {field: row[field] for field in Issuer.__struct_fields__ if row[field] is not None}
    return Issuer(**said) if said.get("name") else None


def write(connection: sa.Connection, entry: int, change: Change) -> None:
    """Store a line of the log. It refuses one that leaves the issuer without a name."""
    logo = None
    if change.logo_png is not None:
        logo = logos.write(connection, change.logo_png) if change.logo_png else ""
    add_row(connection, billing_schema.issuers, entry=entry, logo=logo, seal=change.seal, **change.texts)
    if read(connection) is None:
        raise MileageError(Message("the issuer needs a name"))
