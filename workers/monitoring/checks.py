"""Checking each server, and saying in one line what to fix. A check returns what it found, or raises."""

from collections.abc import Callable

import redis
import sqlalchemy as sa
from confluent_kafka import KafkaException
from kombu import Connection
from kombu.exceptions import KombuError
from sqlalchemy.exc import DBAPIError

from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted, joined
from mileage.core.settings import Settings
from mileage.days import day_schema, set_aside
from mileage.db import faults, migrate, schema
from mileage.db.blobs import Unreadable
from mileage.db.database import connect
from mileage.db.dialects import dialect_of
from mileage.events.tachograph import health as tachograph_health
from mileage.notifications import notification_schema, target_table, targets
from workers.app import broker_url, results_url
from workers.kafka import topics
from workers.monitoring import redis_checks

Check = Callable[[Settings], str]

SERVER_ERRORS = (DBAPIError, redis.RedisError, KafkaException, KombuError, Unreadable)
_DATABASE_ADVICE = {
    1044: "grant this user access to it",
    1045: "check the user and password in MILEAGE_DATABASE_URL",
    1049: "create the database, or check its name in MILEAGE_DATABASE_URL",
    1142: "grant this user the right, or run `mileage migrate` as one who has it",
    1290: "turn read_only off, or use the primary",
    1665: "run `SET GLOBAL binlog_format = 'ROW'`, and put it in the server's configuration",
    1792: "turn transaction_read_only off",
    1836: "turn read_only off, or use the primary",
    2003: "start it, or check the host and port in MILEAGE_DATABASE_URL",
}


def database(settings: Settings) -> str:
    """Check the database without changing it. Tables still to be made pass, and a server that refuses writes fails."""
    engine = connect(settings.database_url())
    try:
        with engine.connect() as connection:
            missing = migrate.what_is_missing(connection, settings)
            if missing and not settings.jt808_mileage_mysql_initialize_schema:
                raise MileageError(Message("{missing}: run `mileage migrate`", missing=missing))
            if not missing:
                migrate.check(connection, settings)
            dialect_of(engine).check_writable(connection, None if missing else schema.meta)
    finally:
        engine.dispose()
    condition = "its tables will be made on first use" if missing else "up to date"
    return f"{where(settings.database_url())}: {condition}"


def days_set_aside(settings: Settings) -> list[set_aside.SetAside]:
    engine = connect(settings.database_url())
    try:
        with engine.connect() as connection:
            return set_aside.read(connection) if sa.inspect(connection).has_table(day_schema.set_aside.name) else []
    finally:
        engine.dispose()


def notifications(settings: Settings) -> str:
    """Check each target's URL, and that its last message did not fail. Nothing is sent."""
    configured = targets.configured(settings)
    for target in configured:
        target.check()
    engine = connect(settings.database_url())
    try:
        with engine.connect() as connection:
            failing = []
            if sa.inspect(connection).has_table(notification_schema.targets.name):
                now_ms = clock.now_ms()
                failing = [each for each in configured if target_table.read(connection, each.digest, now_ms).failures]
    finally:
        engine.dispose()
    if failing:
        names = joined(target.name for target in failing)
        raise MileageError(Message("the last message to {targets} failed: try `mileage notify --test`", targets=names))
    return f"{counted(len(configured), 'target')}, with links to {settings.mileage_web_url}"


def tachograph(settings: Settings) -> str:
    """Check that the tachograph database answers, that the queries fit it, and that the last run did not fail."""
    engine = connect(settings.database_url())
    try:
        with engine.connect() as connection:
            return tachograph_health.check(settings, connection)
    finally:
        engine.dispose()


def state(settings: Settings, writes: bool = False) -> str:
    if not settings.keeps_state_in_redis():
        return "kept in each process's memory"
    return redis_checks.check(settings.redis_url(settings.redis_database), "REDIS_DATABASE", writes)


def broker(settings: Settings, writes: bool = False) -> str:
    """Check Celery's broker, and the Redis that holds its results.

    A process starts without `writes`, since it takes a worker to empty a Redis that is full of tasks.
    """
    url = broker_url(settings)
    setting = "CELERY_BROKER_URL" if settings.celery_broker_url else "REDIS_DATABASE"
    results = redis_checks.check(results_url(settings), setting, writes)
    if url.startswith("redis"):
        return results
    try:
        with Connection(url, connect_timeout=5) as connection:
            connection.connect()
            return f"{connection.hostname}:{connection.port}, with results in {results}"
    except Exception as error:  # each transport has errors of its own
        raise MileageError(
            Message("the broker cannot be used ({error}): check CELERY_BROKER_URL", error=faults.describe(error))
        ) from None


def writable_state(settings: Settings) -> str:
    return state(settings, writes=True)


def writable_broker(settings: Settings) -> str:
    return broker(settings, writes=True)


def events(settings: Settings) -> str:
    topic = settings.kafka_topic_jt808_event
    note = "exists" if topic in topics.existing(settings) else "will be made when the bridge starts"
    return f"{settings.kafka_bootstrap_servers}: the topic {topic} {note}"


def trouble(settings: Settings, *checks: Check) -> str | None:
    """Run the checks, and explain the first that fails. Returns None if all pass."""
    try:
        for check in checks:
            check(settings)
    except (MileageError, *SERVER_ERRORS) as error:
        return explain(error, settings)
    return None


def explain(error: BaseException, settings: Settings) -> str:
    """Say in one line what a server's error means, and what to do about it."""
    if isinstance(error, DBAPIError):
        advice = _DATABASE_ADVICE.get(faults.error_number(error) or 0, "check it and MILEAGE_DATABASE_URL")
        if "SSL" in faults.describe(error):
            advice = "check that ssl_ca in its URL signed the server's certificate, and that this names the URL's host"
        return f"the database {where(settings.database_url())} cannot be used ({faults.describe(error)}): {advice}"
    if isinstance(error, KafkaException):
        cause = error.args[0]
        return f"Kafka cannot be used ({cause.str() if hasattr(cause, 'str') else cause}): check the KAFKA_ settings"
    if isinstance(error, redis.RedisError | KombuError):
        return f"Redis or the broker cannot be used ({faults.describe(error)}): `mileage doctor` says more"
    return str(error)


def where(url: sa.URL) -> str:
    return dialect_of(url).address(url)
