"""Noticing from outside the bridge that a database was restored, and has not been rewound yet."""

from contextlib import closing

import sqlalchemy as sa

from mileage.billing import lost_statements
from mileage.core.errors import Conflict
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.days import offsets
from mileage.db import migrate
from mileage.db.database import connect, snapshot
from workers.bridge.commits import confirmed_in
from workers.bridge.decoders import decoders
from workers.kafka import clients, partitions, statement_check


def refuse_missing_points(engine: sa.Engine, settings: Settings) -> None:
    """Raises Conflict if the group's commits say that the database once had more than it has."""
    topics = list(decoders(settings))
    with closing(clients.observer(settings)) as client:
        commits = partitions.commits(client, partitions.spans(client, topics))
    expected = [position for position in map(confirmed_in, commits) if position]
    with snapshot(engine) as connection:
        stored = offsets.read(connection, topics)
    if offsets.falls_short(stored, expected):
        message = Message(
            "the database lacks points that it had stored, as after a restore: start the bridge and a worker, "
            "and wait until `mileage status` shows no lag"
        )
        raise Conflict(message)


def check_before_a_close(engine: sa.Engine, settings: Settings) -> None:
    """Raise Conflict if the database lacks points that it had.

    Lost statements are noted in it, for the close to find.
    """
    if settings.publishes_changes():
        statement_check.follow(engine, settings)
        refuse_missing_points(engine, settings)


def check(settings: Settings) -> str:
    """Compare the database with Kafka for `doctor`, and return the line to print.

    It changes nothing, so it does not look into a database that is still to be migrated.
    """
    engine = connect(settings.database_url())
    try:
        with engine.connect() as connection:
            if migrate.what_is_missing(connection, settings):
                return "the database is compared with Kafka once its tables are up to date"
        lost_statements.refuse(statement_check.lost_months(engine, settings))
        refuse_missing_points(engine, settings)
    finally:
        engine.dispose()
    return "the database lacks no point or statement that Kafka shows it had"
