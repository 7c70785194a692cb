"""What the view `jt808_registration` shows of each phone: its admitted terminal, or else the first that registered."""

from datetime import datetime

import sqlalchemy as sa

from mileage.core.identity import JT808, PHONE_KEY_PREFIX, bare_phone, folded
from mileage.core.terminal_identity import DEVICE
from mileage.db.database import KEYS_PER_QUERY, batched, insert_missing, transaction
from mileage.vehicles import vehicle_schema
from mileage.vehicles.terminals import terminal_table
from mileage.vehicles.terminals.terminal_table import Known

_table = vehicle_schema.registrations


def show(connection: sa.Connection, known: Known, plate: str, vin_matched: bool, now: datetime) -> None:
    """Show a terminal that has just registered. One that is held does not take the place of another device."""
    stamp = now.isoformat(" ", "milliseconds")[:23]
    row = _phone(known), _device_id(known), plate, known.auth_code, vin_matched, stamp, stamp
    insert_missing(connection, _table, [row])
    shown = _table.update().filter_by(phone=_phone(known))
    if known.is_held:
        shown = shown.filter_by(device_id=_device_id(known))
    device = {"device_id": _device_id(known), "auth_code": known.auth_code}
    connection.execute(shown.values(**device, plate=plate, vin_matched=vin_matched, last_seen_at=now))


def show_admitted(connection: sa.Connection, known: Known) -> None:
    """Show a registered terminal that has just been admitted, in place of any other of its phone."""
    if known.protocol == JT808 and known.auth_code:
        shown = _table.update().filter_by(phone=_phone(known))
        connection.execute(shown.values(device_id=_device_id(known), auth_code=known.auth_code))


def deregister(connection: sa.Connection, known: Known) -> Known:
    """Its auth code no longer holds. It stays admitted or held, and may register again."""
    without_code = terminal_table.change(connection, known.id, auth_code="")
    connection.execute(_table.update().filter_by(phone=_phone(known), auth_code=known.auth_code).values(auth_code=""))
    return without_code


def deregister_phone(engine: sa.Engine, phone: str) -> bool:
    """Deregister each of the phone's terminals. Returns whether it has any."""
    sender = PHONE_KEY_PREFIX + bare_phone(phone)
    with transaction(engine) as connection:
        known = terminal_table.of_senders(connection, [sender]).get(folded(sender), [])
        for each in known:
            deregister(connection, each)
    return bool(known)


def mark_seen(connection: sa.Connection, matched_by_phone: dict[str, bool], now: datetime) -> None:
    """Note that these phones have just reported, each with whether it is matched to a VIN."""
    for matched in (False, True):
        phones = sorted(phone for phone, is_matched in matched_by_phone.items() if is_matched == matched)
        for some in batched(phones, KEYS_PER_QUERY):
            statement = _table.update().where(_table.c.phone.in_(some))
            connection.execute(statement.values(last_seen_at=now, vin_matched=matched))


def _phone(known: Known) -> str:
    return bare_phone(known.sender).lower()


def _device_id(known: Known) -> str:
    return (known.identity or "").removeprefix(DEVICE)
