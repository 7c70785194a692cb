"""A line of `mileage doctor` for each system that is set up, and for each consumer that has run."""

from contextlib import closing, suppress
from functools import partial

from confluent_kafka import KafkaException

from mileage.changes import news
from mileage.core.errors import MileageError
from mileage.core.messages import counted
from mileage.core.settings import Settings
from mileage.db import migrate
from mileage.db.database import connect
from mileage.history.server import HistoryServer
from workers.kafka import clients, partitions
from workers.monitoring.checks import Check
from workers.sinks.kafka_source import group_of
from workers.sinks.reports import Reports
from workers.sinks.search import SearchServer


def configured(settings: Settings) -> dict[str, Check]:
    """Return the checks that apply under these settings, by name."""
    has_run = _groups(settings)
    checks: dict[str, Check] = {}
    if settings.publishes_changes():
        checks["changes"] = _changes
    if settings.nats_url:
        checks["relay"] = _relay
    if settings.history_url:
        checks["history"] = _history
    if settings.search_url:
        checks["index"] = _index
    for name in ("latest", "enrich"):
        if group_of(settings, name) in has_run:
            checks[name] = partial(_lag, name)
    return checks


def _history(settings: Settings) -> str:
    return f"{HistoryServer(settings).check()}; {_lag('history', settings)}"


def _index(settings: Settings) -> str:
    return f"{SearchServer(settings).check()}; {_lag('index', settings)}"


def _changes(settings: Settings) -> str:
    engine = connect(settings.database_url())
    try:
        with engine.connect() as connection:
            waiting = 0 if migrate.what_is_missing(connection, settings) else news.unpublished(connection)
    finally:
        engine.dispose()
    return f"{counted(waiting, 'revision')} not yet on {settings.kafka_topic_changes}, where beat has workers put them"


def _relay(settings: Settings) -> str:
    from workers.jetstream import stream  # needs an extra

    return stream.check(settings)


def _groups(settings: Settings) -> set[str]:
    with suppress(MileageError, KafkaException):  # Kafka's own line says why
        admin = clients.admin(settings)
        return {each.group_id for each in admin.list_consumer_groups(request_timeout=2).result().valid}
    return set()


def _topics_read_by(name: str, settings: Settings) -> list[str]:
    if name == "index":
        return [settings.enriched_topic()]
    topics = list(Reports(settings).topics)
    if name == "history" or (name == "latest" and settings.redis_host):
        topics += settings.raw_topics()
    return topics


def _lag(name: str, settings: Settings) -> str:
    topics = _topics_read_by(name, settings)
    group = group_of(settings, name)
    with closing(clients.consumer(settings, group_id=group)) as client:
        behind = counted(sum(partitions.lag(client, topics).values()), "record")
    running = partitions.members(settings, group)
    return f"{running} running, {behind} behind" if running else f"{behind} behind: start `mileage {name}`"
