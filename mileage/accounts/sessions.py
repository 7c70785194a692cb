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
    """Begin a session for a token, and return its secret, of which only a hash is stored.

    Returns None if there is no such token. Sessions that have expired are deleted on the way.
    """
    token_holder = tokens.holder(store, token)
    if token_holder is None:
        return None
    secret = secrets.token_hex(32)
    now_ms = clock.now_ms()
    row = {
        "digest": tokens.digest(secret.encode()),
        "token_digest": _salted_digest(secret, token) if token_holder is tokens.SHARED else tokens.digest(token),
        "expires_ms": now_ms + 1000 * LIFETIME_S,
    }
    with transaction(store.engine) as connection:
        connection.execute(account_schema.sessions.delete().where(_SESSION.expires_ms < now_ms))
        connection.execute(account_schema.sessions.insert().values(row))
    return secret


def holder(store: Store, secret: str) -> tokens.Holder | None:
    """Give the holder of the session's token, or None if the session is unknown or has ended."""
    query = sa.select(_SESSION.token_digest).filter_by(digest=tokens.digest(secret.encode()))
    with store.engine.connect() as connection:
        token_digest = connection.scalar(query.where(_SESSION.expires_ms > clock.now_ms()))
    if not token_digest:
        return None
    shared = store.settings.mileage_web_token
    if shared and token_digest == _salted_digest(secret, shared.get_secret_value().encode()):
        return tokens.SHARED
    return tokens.with_digest(store, token_digest)


def end(store: Store, secret: str) -> None:
    """End the session, if there is one with this secret."""
    with transaction(store.engine) as connection:
        connection.execute(account_schema.sessions.delete().filter_by(digest=tokens.digest(secret.encode())))


def _salted_digest(secret: str, shared_token: bytes) -> str:
    """A person chose the shared token, so a plain hash of it could be guessed at."""
    return tokens.digest(secret.encode() + shared_token)
