"""Checking each server, and saying in one line what to fix. A check returns what it found, or raises."""

from collections.abc import Callable
from contextlib import closing

import redis
import sqlalchemy as sa
from confluent_kafka import KafkaException
from kombu import Connection
from kombu.exceptions import KombuError
from sqlalchemy.exc import DBAPIError

from mileage.errors import MileageError
from mileage.settings import Settings
from mileage.store import faults, migrate
from mileage.store.database import connect
from mileage.store.dialects import dialect_of
from workers.app import broker_url, results_url
from workers.kafka import topics

Check = Callable[[Settings], str]

SERVER_ERRORS = (DBAPIError, redis.RedisError, KafkaException, KombuError)
_DATABASE_ADVICE = {
    1044: "grant this user access to it",
    1045: "check the user and password in MILEAGE_DATABASE_URL",
    1049: "create the database, or check its name in MILEAGE_DATABASE_URL",
    1142: "grant this user the right, or run `mileage migrate` as one who has it",
    2003: "start it, or check the host and port in MILEAGE_DATABASE_URL",
}


def database(settings: Settings) -> str:
    """Changes nothing, so a schema that is still to be made passes."""
    engine = connect(settings.database_url())
    try:
        with engine.connect() as connection:
            todo = migrate.what_is_missing(connection, settings)
            if todo and not settings.jt808_mileage_mysql_initialize_schema:
                raise MileageError(f"{todo}: run `mileage migrate`")
            if not todo:
                migrate.check(connection, settings)
    finally:
        engine.dispose()
    return f"{where(settings.database_url())}: " + ("its tables will be made on first use" if todo else "up to date")


def state(settings: Settings) -> str:
    if not settings.keeps_state_in_redis():
        return "kept in each process's memory"
    return _redis(settings.redis_url(settings.redis_database), "REDIS_DATABASE")


def broker(settings: Settings) -> str:
    url, setting = broker_url(settings), "CELERY_BROKER_URL" if settings.celery_broker_url else "REDIS_DATABASE"
    results = _redis(results_url(settings), setting)
    if url.startswith("redis"):
        return results
    try:
        with Connection(url, connect_timeout=5) as connection:
            connection.connect()
            return f"{connection.hostname}:{connection.port}, with results in {results}"
    except Exception as error:  # each transport has errors of its own
        raise MileageError(f"the broker cannot be used ({faults.describe(error)}): check CELERY_BROKER_URL") from None


def events(settings: Settings) -> str:
    topic = settings.kafka_topic_jt808_event
    note = "exists" if topic in topics.existing(settings) else "will be made when the bridge starts"
    return f"{settings.kafka_bootstrap_servers}: the topic {topic} {note}"


def trouble(settings: Settings, *checks: Check) -> str | None:
    try:
        for check in checks:
            check(settings)
    except (MileageError, *SERVER_ERRORS) as error:
        return explain(error, settings)
    return None


def explain(error: BaseException, settings: Settings) -> str:
    if isinstance(error, DBAPIError):
        advice = _DATABASE_ADVICE.get(faults.error_number(error) or 0, "check it and MILEAGE_DATABASE_URL")
        return f"the database {where(settings.database_url())} cannot be used ({faults.describe(error)}): {advice}"
    if isinstance(error, KafkaException):
        cause = error.args[0]
        return f"Kafka cannot be used ({cause.str() if hasattr(cause, 'str') else cause}): check the KAFKA_ settings"
    if isinstance(error, redis.RedisError | KombuError):
        return f"Redis or the broker cannot be used ({faults.describe(error)}): `mileage doctor` says more"
    return str(error)


def where(url: sa.URL) -> str:
    return dialect_of(url).address(url)


def _redis(url: str, setting: str) -> str:
    try:
        client = redis.Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5)
    except ValueError:
        raise MileageError(f"{setting} does not give a Redis address such as redis://:password@host:6379/1") from None
    options = client.connection_pool.connection_kwargs
    name, number = f"Redis at {options.get('host')}:{options.get('port')}", options.get("db", 0)
    try:
        with closing(client):
            client.ping()
    except redis.AuthenticationError:
        raise MileageError(f"{name} refuses the login: check REDIS_PASSWORD and REDIS_USERNAME") from None
    except redis.RedisError as error:
        if "DB index" in str(error):
            raise MileageError(
                f"{name} has no database {number}, since stock Redis has only 0 to 15: "
                f"start it with `--databases 64`, or set {setting} to use 14 or lower"
            ) from None
        advice = "start it, or check REDIS_HOST and REDIS_PORT"
        raise MileageError(f"{name} cannot be reached ({faults.describe(error)}): {advice}") from None
    return f"{name}, database {number}"
