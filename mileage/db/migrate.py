"""Bringing a database to this release's schema, and checking one that we may not touch."""

import logging

import sqlalchemy as sa

from mileage.core.calendar import Calendar, zone_named
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.days import day_schema
from mileage.db import schema, timezone
from mileage.db.database import insert_missing, transaction
from mileage.db.dialects import dialect_of
from mileage.db.version import MIGRATIONS, REVISIONS, VERSION_TABLE, known_revision

REBOOKING_ROW = "rebooking"
"""The row of `mileage_meta` that says that the days are yet to be booked again: see `changes.rebooking`."""
PASSED_OVER = sa.select(schema.meta.c.value).where(schema.meta.c.name.like(f"{REBOOKING_ROW}:%"))
"""The query for the vehicles that could not be booked again, each of which has a row of its own."""

_logger = logging.getLogger(__name__)


def prepare(engine: sa.Engine, settings: Settings) -> None:
    """Migrate if the settings allow it, and refuse a database that this release cannot use."""
    bring_up_to_date(engine, settings)
    with engine.connect() as connection:
        takes_our_zone = _takes_our_zone(connection, settings)
    if takes_our_zone:
        _give_our_zone(engine, settings)
    with engine.connect() as connection:
        check(connection, settings)
    timezone.expect(engine, settings.mileage_timezone)


def bring_up_to_date(engine: sa.Engine, settings: Settings) -> None:
    with engine.connect() as connection:
        missing = what_is_missing(connection, settings)
    if missing and not settings.jt808_mileage_mysql_initialize_schema:
        message = Message(
            "{missing}, and JT808_MILEAGE_MYSQL_INITIALIZE_SCHEMA is false: run `mileage migrate`", missing=missing
        )
        raise MileageError(message)
    if missing:
        migrate(engine, settings)


def migrate(engine: sa.Engine, settings: Settings) -> None:
    """Safe when several processes start at once."""
    from alembic import command, config  # slow to import, and rarely needed

    with transaction(engine, migrating=True) as connection, dialect_of(engine).migration_lock(connection):
        what_is_missing(connection, settings)
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(alembic, "head")
        if settings.jt808_mileage_enabled:
            day_schema.jt808_table(settings.jt808_mileage_mysql_table, dialect_of(engine)).create(
                connection, checkfirst=True
            )
        _record_zone(connection, settings)


def awaits_rebooking(engine: sa.Engine) -> bool:
    with engine.connect() as connection:
        marks = sa.select(schema.meta.c.name).where(schema.meta.c.name.like(f"{REBOOKING_ROW}%"))
        return connection.scalar(marks.limit(1)) is not None


def what_is_missing(connection: sa.Connection, settings: Settings) -> Message | None:
    tables = sa.inspect(connection)
    revision = known_revision(connection) if tables.has_table(VERSION_TABLE) else None
    if revision != REVISIONS[-1] or timezone.read(connection) is None:
        return Message("the mileage_ tables are missing or from an earlier release")
    if settings.jt808_mileage_enabled and not tables.has_table(settings.jt808_mileage_mysql_table):
        return Message("the table {table} is missing", table=settings.jt808_mileage_mysql_table)
    return None


def check(connection: sa.Connection, settings: Settings) -> None:
    """Raise if the database is in another time zone, or its JT808 table cannot take our rows."""
    recorded = timezone.read(connection)
    wanted = settings.mileage_timezone
    assert recorded
    if recorded.is_moving:
        raise MileageError(timezone.unfinished_move(recorded.zone))
    if recorded.zone != wanted and not _takes_our_zone(connection, settings):
        message = Message(
            "this database's days are in {zone}, but MILEAGE_TIMEZONE is {wanted}: set it to {zone}",
            zone=recorded.zone,
            wanted=wanted,
        )
        if timezone.is_set(settings):
            message = Message("{fault}, or run `mileage move-timezone {zone}`", fault=message, zone=wanted)
        raise MileageError(message)
    if settings.jt808_mileage_enabled:
        _check_jt808_table(connection, settings.jt808_mileage_mysql_table)


def _record_zone(connection: sa.Connection, settings: Settings) -> None:
    """Unless it has one. Earlier releases did not record whether somebody chose it."""
    zone = settings.mileage_timezone
    insert_missing(connection, schema.meta, [(timezone.ZONE_ROW, zone)])
    recorded_zone = connection.scalar(sa.select(schema.meta.c.value).filter_by(name=timezone.ZONE_ROW))
    is_chosen = timezone.is_set(settings) and recorded_zone == zone
    insert_missing(connection, schema.meta, [(timezone.CHOICE_ROW, zone if is_chosen else "")])


def _takes_our_zone(connection: sa.Connection, settings: Settings) -> bool:
    return settings.mileage_timezone != timezone.DEFAULT and timezone.is_undecided(connection)


def _give_our_zone(engine: sa.Engine, settings: Settings) -> None:
    """It has no days to move, but its register may have dates and times of day."""
    from mileage.changes import log
    from mileage.days.rezoning import local_times

    zone = settings.mileage_timezone
    with transaction(engine) as connection:
        recorded = timezone.locked(connection)
        if not _takes_our_zone(connection, settings):
            return
        moved = local_times.move(connection, Calendar(zone_named(recorded.zone)), settings.calendar())
        timezone.write(connection, zone)
        if not (moved.with_dates or moved.with_instants):
            return
        what = Message("from {old_zone} to {new_zone}", old_zone=recorded.zone, new_zone=zone)
        log.append(connection, log.Author("MILEAGE_TIMEZONE was set"), timezone.ACTION, what)
    _logger.warning(
        "This database is now in %s, but has entries that were made in %s. Those at midnight keep their date: %d. "
        "Those with another time of day keep their instant: %d. If such a time had no offset, enter it again.",
        zone,
        recorded.zone,
        moved.with_dates,
        moved.with_instants,
    )


def _check_jt808_table(connection: sa.Connection, name: str) -> None:
    tables = sa.inspect(connection)
    advice = Message("add it, or name another table in JT808_MILEAGE_MYSQL_TABLE")
    present = {column["name"].lower() for column in tables.get_columns(name)}
    for column in day_schema.jt808_table(name, dialect_of(connection)).columns:
        if column.name not in present:
            fault = Message("the table {table} has no column {column}", table=name, column=column.name)
            raise MileageError(Message("{fault}: {advice}", fault=fault, advice=advice))
    unique = [key["column_names"] for key in tables.get_unique_constraints(name)]
    unique += [[str(column) for column in key["column_names"]] for key in tables.get_indexes(name) if key["unique"]]
    if {"stat_date", "vehicle_key"} not in [{column.lower() for column in key} for key in unique]:
        fault = Message("the table {table} has no unique key on (stat_date, vehicle_key)", table=name)
        raise MileageError(Message("{fault}: {advice}", fault=fault, advice=advice))
