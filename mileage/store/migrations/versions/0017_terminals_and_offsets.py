"""Terminals, with those that have reported so far admitted; and how far the database has read each partition."""

import time
from collections.abc import Iterator

import sqlalchemy as sa
from alembic import op

from mileage.identity import PHONE_KEY_PREFIX, folded
from mileage.store.migrations.steps import create_table, shut_out_the_first_release

revision = "0017"
down_revision = "0016"

NEW_META = {"terminals": "0", "lost_statements": ""}

GB32960_SENDERS = "SELECT vin FROM mileage_snapshot WHERE LOWER(protocol) = 'gb32960'"
"""Days prove nothing here, since another platform may have sent their points."""
MQTT_SENDERS = """
    SELECT vin FROM mileage_snapshot WHERE LOWER(protocol) = 'mqtt'
    UNION SELECT DISTINCT vehicle_key FROM mileage_day WHERE source = 'mqtt'
    UNION SELECT b.spelling FROM mileage_binding b JOIN mileage_snapshot s ON s.vin = b.vin
    WHERE b.phone <> '' AND LOWER(s.protocol) = 'mqtt'"""
JT808_SENDERS = """
    SELECT DISTINCT vehicle_key FROM mileage_day WHERE source = 'jt808' AND SUBSTR(vehicle_key, 1, 6) = 'jt808:'
    UNION SELECT b.spelling FROM mileage_binding b JOIN mileage_snapshot s ON s.vin = b.vin
    WHERE b.phone <> '' AND LOWER(s.protocol) = 'jt808'"""
"""Those of them that never registered gave no identity, which only `--accept anyone` lets in."""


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
    """No ICCID was kept, so a GB/T 32960 terminal's identity is learned when it next logs in."""
    now_ms = int(time.time() * 1000)
    found = set[tuple[str, str]]()

    def row(protocol: str, sender: str, identity: str | None, auth_code: str = "") -> dict[str, object]:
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
    others = ("gb32960", GB32960_SENDERS, None), ("mqtt", MQTT_SENDERS, "mqtt"), ("jt808", JT808_SENDERS, "")
    for protocol, query, identity in others:
        for (sender,) in connection.exec_driver_sql(query).all():
            if (protocol, folded(sender)) not in found:
                yield row(protocol, sender, identity)
