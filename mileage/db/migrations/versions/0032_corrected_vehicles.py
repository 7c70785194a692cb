"""How far each vehicle's corrections reach, in the row that every write locks anyway."""

import json
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from mileage.db.migrations.steps import add_column

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    add_column("mileage_vehicle", sa.Column("corrected", sa.String(255), nullable=False, server_default=""))
    connection = op.get_bind()
    reach = sa.text("SELECT billed_to, kind, MAX(until_ms) FROM mileage_correction GROUP BY 1, 2")
    by_vehicle = defaultdict[str, dict[str, int]](dict)
    for vehicle, kind, until_ms in connection.execute(reach):
        by_vehicle[vehicle][kind] = until_ms

    note = sa.text("UPDATE mileage_vehicle SET corrected = :corrected WHERE lookup_key = :key")
    for vehicle, until_ms_by_kind in by_vehicle.items():
        connection.execute(note, {"corrected": json.dumps(until_ms_by_kind), "key": vehicle.upper()})
