"""JT/T 808 terminals that have registered, and their auth codes."""

import secrets
from datetime import datetime

import sqlalchemy as sa

from mileage.store import schema
from mileage.store.database import KEYS_PER_QUERY, batched, insert_missing, transaction

_table = schema.registrations


def register(engine: sa.Engine, phone: str, device_id: str, plate: str, vin_matched: bool, now: datetime) -> str | None:
    """The terminal's auth code, or None if another device holds the phone.

    The same device gets the same code again, since a terminal repeats a request whose answer it missed.
    """
    fresh, stamp = secrets.token_hex(8), now.isoformat(" ", "milliseconds")[:23]
    with transaction(engine) as connection:
        insert_missing(connection, _table, [(phone, device_id, plate, fresh, vin_matched, stamp, stamp)])
        row = connection.execute(sa.select(_table).filter_by(phone=phone).with_for_update()).one()
        if row.auth_code and row.device_id != device_id:
            return None
        code: str = row.auth_code or fresh
        if row.auth_code != fresh:
            values = {"device_id": device_id, "plate": plate, "auth_code": code, "last_seen_at": now}
            connection.execute(_table.update().filter_by(phone=phone).values(**values, vin_matched=vin_matched))
    return code


def is_authentic(engine: sa.Engine, phone: str, code: bytes) -> bool:
    with engine.connect() as connection:
        stored = connection.scalar(sa.select(_table.c.auth_code).filter_by(phone=phone))
    return bool(stored) and secrets.compare_digest(str(stored).encode(), code.strip(b"\0 "))


def deregister(engine: sa.Engine, phone: str) -> bool:
    """The row stays, and any device may register the phone again."""
    with transaction(engine) as connection:
        return bool(connection.execute(_table.update().filter_by(phone=phone).values(auth_code="")).rowcount)


def mark_seen(connection: sa.Connection, matched_by_phone: dict[str, bool], now: datetime) -> None:
    for matched in (False, True):
        phones = sorted(phone for phone, is_matched in matched_by_phone.items() if is_matched == matched)
        for some in batched(phones, KEYS_PER_QUERY):
            statement = _table.update().where(_table.c.phone.in_(some))
            connection.execute(statement.values(last_seen_at=now, vin_matched=matched))
