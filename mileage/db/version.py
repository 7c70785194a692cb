"""Which schema a database has, and refusing one that is newer than this release."""

from pathlib import Path

import sqlalchemy as sa

from mileage.core.errors import LaterRelease
from mileage.core.messages import Message

VERSION_TABLE = "mileage_schema_version"
MIGRATIONS = Path(__file__).parent / "migrations"
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def known_revision(connection: sa.Connection) -> str | None:
    """Return the database's revision, or None if it has none yet. Raises `LaterRelease` for one that we do not know."""
    revision: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if revision and revision not in REVISIONS:
        raise LaterRelease(Message("the database has schema {revision}", revision=revision))
    return revision
