"""Vehicle names of up to 64 characters, and a row by which any padding finds a phone that was stored with zeros."""

import sqlalchemy as sa
from alembic import op

from mileage.db.migrations.steps import shut_out_the_first_release, widen

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    shut_out_the_first_release()  # before the change feed begins, which would miss what it writes
    for table in ("mileage_binding", "mileage_snapshot", "mileage_location"):
        widen(table, "vin", 64)
    vehicles = sa.table("mileage_vehicle", sa.column("lookup_key"), sa.column("vehicle_key"))
    connection = op.get_bind()
    phones: dict[str, str] = dict(
        connection.execute(sa.select(vehicles).where(vehicles.c.lookup_key.like("JT808:%"))).all()
    )
    bare = {"JT808:" + (key[6:].lstrip("0") or "0"): name for key, name in sorted(phones.items())}
    if rows := [{"lookup_key": key, "vehicle_key": name} for key, name in bare.items() if key not in phones]:
        connection.execute(vehicles.insert(), rows)
