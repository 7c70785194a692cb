"""Tokens. Each is 256 random bits, so a plain hash of it is safe to store."""

import hashlib
import secrets
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.accounts import account_schema
from mileage.accounts.roles import Role
from mileage.changes import log
from mileage.core import clock
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import checked
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db import schema
from mileage.db.database import transaction

COLUMNS = ["name", "role", "created", "revoked", "customer"]

_TOKEN = account_schema.tokens.c


class Holder(NamedTuple):
    """Whoever has shown a valid token."""

    name: str
    role: Role
    customer: str | None = None
    """The folded name of the customer whose token it is, if any."""

    def may(self, needed: Role) -> bool:
        """Whether it may do what takes that role. No role lets a customer's token do more than read."""
        if self.customer and needed is not Role.READ:
            return False
        return self.role.includes(needed)


SHARED = Holder("MILEAGE_WEB_TOKEN", Role.READ)
"""Whoever has the token of that setting, which a person chose and which is not stored."""


def create(store: Store, name: str, role: Role, customer: str | None = None) -> str:
    """Make a token and return it. Only its hash is stored, so it cannot be shown again."""
    name = _checked_name(name)
    if not name:
        raise MileageError(Message("a token needs a name, which the log will show"))
    token = "mileage_" + secrets.token_hex(32)
    with transaction(store.engine) as connection:
        connection.execute(sa.select(schema.meta).filter_by(name="timezone").with_for_update())  # one at a time
        if connection.scalar(sa.select(_TOKEN.name).filter_by(name=name, revoked_ms=None)):
            raise MileageError(
                Message("there is already a token {name!r}: revoke it first, or choose another name", name=name)
            )
        row = {
            "digest": digest(token.encode()),
            "name": name,
            "role": role.value,
            "customer": customer,
            "created_ms": clock.now_ms(),
        }
        connection.execute(account_schema.tokens.insert().values(row))
    return token


def revoke(store: Store, name: str) -> None:
    """End the token of that name, and with it its sessions. Its row stays, and its name is free again."""
    statement = account_schema.tokens.update().filter_by(name=_checked_name(name), revoked_ms=None)
    with transaction(store.engine) as connection:
        if not connection.execute(statement.values(revoked_ms=clock.now_ms())).rowcount:
            raise NotFound(Message("there is no token {name!r} to revoke: `mileage token list` lists them", name=name))


def listed(store: Store) -> list[dict[str, Any]]:
    """Give all tokens as rows of `COLUMNS`, oldest first. The revoked ones are among them."""

    def shown(time_ms: int | None) -> str | None:
        return store.calendar.show(time_ms - time_ms % 1000) if time_ms else None

    with store.engine.connect() as connection:
        rows = connection.execute(sa.select(account_schema.tokens).order_by(_TOKEN.created_ms)).all()
    return [
        {
            "name": row.name,
            "role": row.role,
            "created": shown(row.created_ms),
            "revoked": shown(row.revoked_ms),
            "customer": row.customer,
        }
        for row in rows
    ]


def holder(store: Store, offered: bytes) -> Holder | None:
    """Give the holder of the token that a caller offers, or None if it is unknown or revoked."""
    shared = store.settings.mileage_web_token
    if shared and secrets.compare_digest(offered, shared.get_secret_value().encode()):
        return SHARED
    return with_digest(store, digest(offered)) if offered else None


def with_digest(store: Store, wanted: str) -> Holder | None:
    """Give the holder of the stored token that has this hash, unless it is revoked."""
    with store.engine.connect() as connection:
        row = connection.execute(sa.select(account_schema.tokens).filter_by(digest=wanted, revoked_ms=None)).first()
    return Holder(row.name, Role(row.role), row.customer) if row else None


def are_in_use(store: Store) -> bool:
    """Whether any token was ever made. Revoked ones count, so that revoking the last does not open the server."""
    with store.engine.connect() as connection:
        return connection.scalar(sa.select(_TOKEN.name).limit(1)) is not None


def digest(token: bytes) -> str:
    return hashlib.sha256(token).hexdigest()


def _checked_name(name: str) -> str:
    return checked(Message("token's name"), name, log.MAX_NAME)
