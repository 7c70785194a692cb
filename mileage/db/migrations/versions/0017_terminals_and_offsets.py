"""Terminals, with those that have reported so far admitted; and how far the database has read each partition."""

import time
from collections.abc import Iterator

import sqlalchemy as sa
from alembic import op

from mileage.core.identity import PHONE_KEY_PREFIX, folded
from mileage.db.migrations.steps import create_table, shut_out_the_first_release

revision = "0017"
down_revision = "0016"

NEW_META = {"terminals": "0", "lost_statements": ""}

SENDERS_WITH_DAYS = """
    SELECT DISTINCT source, vehicle_key FROM mileage_day
    WHERE source IN ('gb32960', 'mqtt') OR (source = 'jt808' AND SUBSTR(vehicle_key, 1, 6) = 'jt808:')"""
SENDERS_WITH_LATEST_VALUES = """
    SELECT LOWER(protocol), vin FROM mileage_snapshot WHERE LOWER(protocol) IN ('gb32960', 'mqtt')"""
BOUND_PHONES_THAT_NEVER_REGISTER = """
    SELECT 'jt808', b.spelling FROM mileage_binding b
    WHERE b.phone <> ''
    AND EXISTS (
        SELECT 1 FROM mileage_day d WHERE d.vehicle_key = b.vin AND d.source = 'jt808' AND d.stat_date >= b.valid_from)
    AND NOT EXISTS (
        SELECT 1 FROM mileage_binding other JOIN mileage_registration r ON r.phone = LOWER(other.phone)
        WHERE other.vin = b.vin)"""
"""Their points carry the VIN. Where one phone of a VIN has registered, those that have not are yet to connect."""
BOUND_PHONES_OVER_MQTT = """
    SELECT 'mqtt', b.spelling FROM mileage_binding b
    WHERE b.phone <> ''
    AND EXISTS (
        SELECT 1 FROM mileage_day d
        WHERE d.vehicle_key = b.vin AND d.source = 'mqtt' AND d.stat_date >= b.valid_from)"""


def upgrade() -> None:
    shut_out_the_first_release()
    create_table(
        "mileage_terminal",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("protocol", sa.String(24), nullable=False),
        sa.Column("sender", sa.String(64), nullable=False),
        sa.Column("folded_sender", sa.String(128), nullable=False),
        sa.Column("identity", sa.String(64)),
        sa.Column("is_held", sa.Boolean, nullable=False),
        sa.Column("auth_code", sa.String(32), nullable=False),
        sa.Column("first_seen_ms", sa.BigInteger, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Index("mileage_terminal_sender", "folded_sender"),
        sa.Index("mileage_terminal_version", "version"),
        sa.Index("mileage_terminal_held", "is_held"),
    )
    create_table(
        "mileage_offset",
        sa.Column("topic", sa.String(249), primary_key=True),
        sa.Column("topic_id", sa.String(32), primary_key=True),
        sa.Column("partition_number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("next_offset", sa.BigInteger, nullable=False),
        sa.Column("open_partitions", sa.Integer, nullable=False),
    )
    connection = op.get_bind()
    for name, value in NEW_META.items():
        if connection.scalar(sa.text(f"SELECT 1 FROM mileage_meta WHERE name = '{name}'")) is None:
            op.execute(f"INSERT INTO mileage_meta VALUES ('{name}', '{value}')")
    op.execute("DELETE FROM mileage_terminal")
    if rows := list(_terminals_so_far(connection)):
        connection.execute(sa.table("mileage_terminal", *map(sa.column, rows[0])).insert(), rows)


def _terminals_so_far(connection: sa.Connection) -> Iterator[dict[str, object]]:
    """Only a registration says which device it was. The others' identities are learned when they next log in."""
    now_ms = int(time.time() * 1000)
    found = set[tuple[str, str]]()

    def row(protocol: str, sender: str, identity: str | None = None, auth_code: str = "") -> dict[str, object]:
        found.add((protocol, folded(sender)))
        return {
            "protocol": protocol,
            "sender": sender,
            "folded_sender": folded(sender),
            "identity": identity,
            "is_held": False,
            "auth_code": auth_code,
            "first_seen_ms": now_ms,
            "version": 0,
        }

    registered = connection.exec_driver_sql("SELECT phone, device_id, auth_code FROM mileage_registration").all()
    for phone, device_id, auth_code in registered:
        yield row("jt808", PHONE_KEY_PREFIX + phone, f"device:{device_id}", auth_code)
    queries = SENDERS_WITH_DAYS, SENDERS_WITH_LATEST_VALUES, BOUND_PHONES_THAT_NEVER_REGISTER, BOUND_PHONES_OVER_MQTT
    for query in queries:
        for protocol, sender in connection.exec_driver_sql(query).all():
            if (protocol, folded(sender)) not in found:
                yield row(protocol, sender)
