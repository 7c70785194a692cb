"""A line of `mileage doctor` for each system that is set up, and for each consumer that has run."""

from contextlib import closing, suppress
from functools import partial

from confluent_kafka import KafkaException

from mileage.changes import news
from mileage.core.errors import MileageError
from mileage.core.settings import Settings
from mileage.core.wording import counted
from mileage.db import migrate
from mileage.db.database import connect
from mileage.history.server import HistoryServer
from workers.kafka import clients, partitions
from workers.monitoring.checks import Check
from workers.sinks.kafka_source import group_of
from workers.sinks.reports import Reports
from workers.sinks.search import SearchServer


def configured(settings: Settings) -> dict[str, Check]:
    has_run = _groups(settings)
    checks: dict[str, tuple[object, Check]] = {
        "changes": (settings.publishes_changes(), _changes),
        "relay": (settings.nats_url, _relay),
        "history": (settings.history_url, lambda _: f"{HistoryServer(settings).check()}; {_lag('history', settings)}"),
        "index": (settings.search_url, lambda _: f"{SearchServer(settings).check()}; {_lag('index', settings)}"),
        **{name: (group_of(settings, name) in has_run, partial(_lag, name)) for name in ("latest", "enrich")},
    }
    return {name: check for name, (is_wanted, check) in checks.items() if is_wanted}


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


def _lag(name: str, settings: Settings) -> str:
    raw = settings.raw_topics() * (name == "history" or (name == "latest" and bool(settings.redis_host)))
    topics, group = (
        [settings.enriched_topic()] if name == "index" else [*Reports(settings).topics, *raw],
        group_of(settings, name),
    )
    with closing(clients.consumer(settings, group_id=group)) as client:
        behind = counted(sum(partitions.lag(client, topics).values()), "record")
    running = partitions.members(settings, group)
    return f"{running} running, {behind} behind" if running else f"{behind} behind: start `mileage {name}`"
