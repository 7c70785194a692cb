"""How long Kafka keeps dead letters, changes and raw frames. A retention that an operator chose stays.

For raw frames, KAFKA_RAW_RETENTION is that choice whenever it is set.
"""

import logging
from collections.abc import Iterable
from datetime import timedelta

from confluent_kafka import KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]  # they are public, and missing from its exports
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
)

from mileage.settings import Settings
from workers.kafka import clients

LETTERS_AND_CHANGES = timedelta(days=100)
KAFKAS_DEFAULT = timedelta(days=7)

_RETENTION = "retention.ms"

log = logging.getLogger(__name__)


def config_for_new(settings: Settings, topic: str) -> dict[str, str]:
    """What to create the topic with. It is empty for a topic that follows the broker."""
    wanted = _wanted(settings, topic)
    return {_RETENTION: _in_ms(wanted)} if wanted else {}


def apply_to_existing(settings: Settings, topics: Iterable[str]) -> None:
    """Give raw topics the setting, and others our retention if nobody chose one. A refusal is only logged."""
    for topic in topics:
        wanted = _wanted(settings, topic)
        if wanted is None:
            continue
        try:
            _apply(settings, topic, _in_ms(wanted))
        except KafkaException as error:
            log.warning(
                "The retention of %s cannot be checked or set (%s): give it retention.ms=%s, or let this Kafka user "
                "describe and alter its configuration",
                topic,
                error.args[0].str(),
                _in_ms(wanted),
            )


def _wanted(settings: Settings, topic: str) -> timedelta | None:
    if topic in (settings.kafka_topic_dead_letter, settings.kafka_topic_changes):
        return LETTERS_AND_CHANGES
    if topic in settings.raw_topics():
        return settings.kafka_raw_retention
    return None


def _apply(settings: Settings, topic: str, wanted_ms: str) -> None:
    admin = clients.admin(settings)
    current = _read(admin, topic)
    if current is None or current.value == wanted_ms:
        return
    is_topics_own = ConfigSource(current.source) == ConfigSource.DYNAMIC_TOPIC_CONFIG
    is_from_setting = topic in settings.raw_topics()
    # Kafka's sample configuration spells out its default, so only another value shows a choice for the broker.
    is_chosen = is_topics_own or current.value != _in_ms(KAFKAS_DEFAULT)
    if is_from_setting or not is_chosen:
        _write(admin, topic, wanted_ms)
        log.info("The topic %s now has retention.ms=%s", topic, wanted_ms)


def _read(admin: AdminClient, topic: str) -> ConfigEntry | None:
    resource = ConfigResource(ConfigResource.Type.TOPIC, topic)
    answers = admin.describe_configs([resource], request_timeout=clients.TIMEOUT_S)
    config: dict[str, ConfigEntry] = answers[resource].result()
    return config.get(_RETENTION)


def _write(admin: AdminClient, topic: str, retention_ms: str) -> None:
    entry = ConfigEntry(_RETENTION, retention_ms, incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource(ConfigResource.Type.TOPIC, topic, incremental_configs=[entry])
    admin.incremental_alter_configs([resource], request_timeout=clients.TIMEOUT_S)[resource].result()


def _in_ms(retention: timedelta) -> str:
    return str(retention // timedelta(milliseconds=1))
