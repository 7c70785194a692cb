"""Empty databases that have their tables already. Migrating a new one would be most of a short test's time."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

import sqlalchemy as sa

from mileage.days.store import open_store
from scripts.stack import new_database, settings_from

SCHEMA_CHANGES = (
    "SHOW GLOBAL STATUS WHERE Variable_name RLIKE '^Com_(create|drop|alter|rename)_(table|index|view|trigger)$'"
)


def migrate(url):
    open_store(settings_from({"MILEAGE_DATABASE_URL": url})).engine.dispose()
    return url


class Sqlite:
    def __init__(self, path):
        self._path = path
        migrate(f"sqlite:///{path}")
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, path):
        return f"sqlite:///{shutil.copy(self._path, path)}"


class MySQL:
    """One database, emptied after each test, and replaced if the test changed any table's definition."""

    def __init__(self, services):
        self._services, self._url = services, None

    @contextmanager
    def lent(self):
        url, self._url = self._url or migrate(new_database(self._services)), None
        engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            run = connection.exec_driver_sql
            before, meta = run(SCHEMA_CHANGES).all(), [tuple(row) for row in run("SELECT * FROM mileage_meta")]
            version = run("SELECT * FROM mileage_schema_version").all()
        yield url
        with engine.connect() as connection:
            run = connection.exec_driver_sql
            others = run("SELECT 1 FROM performance_schema.metadata_locks WHERE object_schema = DATABASE()").all()
            if others or (run(SCHEMA_CHANGES).all(), run("SELECT * FROM mileage_schema_version").all()) != (
                before,
                version,
            ):
                return
            run("SET information_schema_stats_expiry = 0")
            tables = "SELECT table_name, auto_increment FROM information_schema.tables WHERE table_schema = DATABASE()"
            for table, next_id in run(tables + " AND table_type = 'BASE TABLE'").all():
                if table != "mileage_schema_version":
                    run(f"TRUNCATE {table}" if (next_id or 1) > 1 else f"DELETE FROM {table}")
            run("INSERT INTO mileage_meta VALUES (%s, %s)", meta)
        self._url = url
