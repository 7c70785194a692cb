"""Bindings of any key from an instant, handovers, labels, zones and trips' ids. Day state 6 comes with it."""

from datetime import date
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from mileage.core.calendar import Calendar, zone_named
from mileage.db.migrations.steps import create_table

revision = "0011"
down_revision = "0010"

BINDINGS, COPY = "mileage_binding", "mileage_binding_copy"


def upgrade() -> None:
    _rekey_bindings()
    blob = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql")
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    create_table(
        "mileage_handover",
        sa.Column("vehicle_key", sa.String(64), primary_key=True),
        sa.Column("source", sa.String(24), primary_key=True),
        sa.Column("alias", sa.String(128), primary_key=True),
        sa.Column("data", blob, nullable=False),
        sa.Index("mileage_handover_alias", "alias"),
    )
    create_table(
        "mileage_label",
        sa.Column("id", serial, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
        sa.Column("value", sa.String(500), nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("from_ms", "until_ms")),
        sa.Column("note", sa.String(500), nullable=False),
        sa.Index("mileage_label_vehicle", "kind", "vehicle_key"),
        sa.Index("mileage_label_entry", "entry"),
    )
    create_table(
        "mileage_zone",
        sa.Column("entry", sa.Integer, primary_key=True),
        sa.Column("name", sa.String(100), primary_key=True),
        sa.Column("start", sa.Integer, primary_key=True),
        sa.Column("data", blob, nullable=False),
    )
    create_table(
        "mileage_trip",
        sa.Column("id", serial, primary_key=True),
        sa.Column("vehicle_key", sa.String(64), nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("is_adjustment", sa.Boolean, nullable=False),
        sa.Index("mileage_trip_vehicle", "vehicle_key", "at_ms", "is_adjustment", unique=True),
    )


def _rekey_bindings() -> None:
    """By way of a copy, and under the same name, so that every view of it goes on working."""
    connection = op.get_bind()
    found = sa.inspect(connection)
    if found.has_table(BINDINGS) and "alias" not in [column["name"] for column in found.get_columns(BINDINGS)]:
        create_table(COPY, *_columns())
        op.execute(f"DELETE FROM {COPY}")
        if rows := connection.exec_driver_sql(f"SELECT phone, valid_from, vin, plate, device_id FROM {BINDINGS}").all():
            zone = connection.exec_driver_sql("SELECT value FROM mileage_meta WHERE name = 'timezone'").scalar_one()
            calendar = Calendar(zone_named(zone))
            copy = sa.Table(COPY, sa.MetaData(), *_columns())
            connection.execute(copy.insert(), [_rekeyed(row._asdict(), calendar) for row in rows])
        op.drop_table(BINDINGS)
    indexes = (sa.Index(f"mileage_binding_{name}", name) for name in ("vin", "phone", "from_ms"))
    create_table(BINDINGS, *_columns(), *indexes)
    if sa.inspect(connection).has_table(COPY):
        op.execute(f"DELETE FROM {BINDINGS}")
        op.execute(f"INSERT INTO {BINDINGS} SELECT * FROM {COPY}")
        op.drop_table(COPY)


def _rekeyed(row: dict[str, Any], calendar: Calendar) -> dict[str, Any]:
    key = "jt808:" + row["phone"]
    day = date.fromisoformat(str(row["valid_from"]))
    return row | {"alias": key.upper(), "from_ms": calendar.midnight_ms(day), "spelling": key, "valid_from": day}


def _columns() -> list["sa.Column[Any]"]:
    return [
        sa.Column("alias", sa.String(128), primary_key=True),
        sa.Column("from_ms", sa.BigInteger, primary_key=True),
        *(sa.Column(name, sa.String(64), nullable=False) for name in ("spelling", "vin", "device_id")),
        *(sa.Column(name, sa.String(32), nullable=False) for name in ("plate", "phone")),
        sa.Column("valid_from", sa.Date, nullable=False),
    ]
