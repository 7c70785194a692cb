"""Bringing a database to this release's schema, and checking one that we may not touch."""

import sqlalchemy as sa

from mileage.errors import MileageError
from mileage.settings import Settings
from mileage.store import schema
from mileage.store.database import insert_missing, transaction
from mileage.store.dialects import dialect_of
from mileage.store.version import MIGRATIONS, REVISIONS, VERSION_TABLE, known_revision


def prepare(engine: sa.Engine, settings: Settings) -> None:
    """Migrate if the settings allow it, and refuse a database that this release cannot use."""
    with engine.connect() as connection:
        missing = what_is_missing(connection, settings)
    if missing and not settings.jt808_mileage_mysql_initialize_schema:
        raise MileageError(f"{missing}, and JT808_MILEAGE_MYSQL_INITIALIZE_SCHEMA is false: run `mileage migrate`")
    if missing:
        migrate(engine, settings)
    with engine.connect() as connection:
        check(connection, settings)


def migrate(engine: sa.Engine, settings: Settings) -> None:
    """Safe when several processes start at once."""
    from alembic import command, config  # slow to import, and rarely needed

    with transaction(engine, migrating=True) as connection, dialect_of(engine).migration_lock(connection):
        what_is_missing(connection, settings)
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(alembic, "head")
        if settings.jt808_mileage_enabled:
            schema.jt808_table(settings.jt808_mileage_mysql_table, dialect_of(engine)).create(
                connection, checkfirst=True
            )
        insert_missing(connection, schema.meta, [("timezone", settings.mileage_timezone)])


def what_is_missing(connection: sa.Connection, settings: Settings) -> str | None:
    tables = sa.inspect(connection)
    revision = known_revision(connection) if tables.has_table(VERSION_TABLE) else None
    if revision != REVISIONS[-1] or recorded_timezone(connection) is None:
        return "the mileage_ tables are missing or from an earlier release"
    if settings.jt808_mileage_enabled and not tables.has_table(settings.jt808_mileage_mysql_table):
        return f"the table {settings.jt808_mileage_mysql_table} is missing"
    return None


def check(connection: sa.Connection, settings: Settings) -> None:
    if (recorded := recorded_timezone(connection)) != settings.mileage_timezone:
        raise MileageError(
            f"this database's days are in {recorded}, but MILEAGE_TIMEZONE is {settings.mileage_timezone}: "
            f"set it to {recorded}, or use another database"
        )
    if settings.jt808_mileage_enabled:
        _check_jt808_table(connection, settings.jt808_mileage_mysql_table)


def recorded_timezone(connection: sa.Connection) -> str | None:
    zone: str | None = connection.scalar(sa.select(schema.meta.c.value).where(schema.meta.c.name == "timezone"))
    return zone


def _check_jt808_table(connection: sa.Connection, name: str) -> None:
    tables, advice = sa.inspect(connection), "add it, or name another table in JT808_MILEAGE_MYSQL_TABLE"
    present = {column["name"].lower() for column in tables.get_columns(name)}
    for column in schema.jt808_table(name, dialect_of(connection)).columns:
        if column.name not in present:
            raise MileageError(f"the table {name} has no column {column.name}: {advice}")
    unique = [key["column_names"] for key in tables.get_unique_constraints(name)]
    unique += [[str(column) for column in key["column_names"]] for key in tables.get_indexes(name) if key["unique"]]
    if {"stat_date", "vehicle_key"} not in [{column.lower() for column in key} for key in unique]:
        raise MileageError(f"the table {name} has no unique key on (stat_date, vehicle_key): {advice}")
