"""Sessions of the pages. One stands for the token that began it, and ends when that is revoked or changed."""

import secrets

import sqlalchemy as sa

from mileage.accounts import account_schema, tokens
from mileage.core import clock
from mileage.days.store import Store
from mileage.db.database import transaction

LIFETIME_S = 12 * 3600

_SESSION = account_schema.sessions.c


def begin(store: Store, token: bytes) -> str | None:
    """Returns its secret, of which only a hash is stored; or None if there is no such token."""
    if (holder := tokens.holder(store, token)) is None:
        return None
    secret, now_ms = secrets.token_hex(32), clock.now_ms()
    # A person chose the shared token, so a plain hash of it could be guessed at.
    token_digest = tokens.digest(secret.encode() * (holder is tokens.SHARED) + token)
    with transaction(store.engine) as connection:
        connection.execute(account_schema.sessions.delete().where(_SESSION.expires_ms < now_ms))
        row = tokens.digest(secret.encode()), token_digest, now_ms + 1000 * LIFETIME_S
        connection.execute(account_schema.sessions.insert().values(row))
    return secret


def holder(store: Store, secret: str) -> tokens.Holder | None:
    query = sa.select(_SESSION.token_digest).filter_by(digest=tokens.digest(secret.encode()))
    with store.engine.connect() as connection:
        found = connection.scalar(query.where(_SESSION.expires_ms > clock.now_ms()))
    shared = store.settings.mileage_web_token
    if found and shared and found == tokens.digest((secret + shared.get_secret_value()).encode()):
        return tokens.SHARED
    return tokens.with_digest(store, found) if found else None


def end(store: Store, secret: str) -> None:
    with transaction(store.engine) as connection:
        connection.execute(account_schema.sessions.delete().filter_by(digest=tokens.digest(secret.encode())))
