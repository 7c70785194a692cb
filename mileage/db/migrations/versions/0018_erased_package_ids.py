"""Packages whose driver was erased earlier lose their `externalPackageId`, which may hold the name."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    connection = op.get_bind()
    for package in sorted(_packages_with_erased_events(connection)):
        header = connection.scalar(sa.text("SELECT header FROM mileage_package WHERE id = :id"), {"id": package})
        without_id = json.dumps(json.loads(header) | {"externalPackageId": None}, ensure_ascii=False)
        update = sa.text("UPDATE mileage_package SET header = :header WHERE id = :id")
        connection.execute(update, {"header": without_id, "id": package})


def _packages_with_erased_events(connection: sa.Connection) -> set[int]:
    """An erased event's record is its source's id, then `erased:` and a digest."""
    packages = set[int]()
    for source in connection.scalars(sa.text("SELECT id FROM mileage_event_source")).all():
        for table in ("mileage_event", "mileage_event_repeat"):
            query = sa.text(f"SELECT DISTINCT package FROM {table} WHERE record LIKE :start")
            packages.update(connection.scalars(query, {"start": f"{source}erased:%"}))
    return packages
