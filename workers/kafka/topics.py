"""Finding and creating topics."""

import logging
import time
from collections.abc import Iterable

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.cimpl import NewTopic

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from workers.kafka import clients, retention
from workers.kafka.clients import TIMEOUT_S

_ADVICE = {
    KafkaError._AUTHENTICATION: "check KAFKA_SASL_USERNAME, KAFKA_SASL_PASSWORD and KAFKA_SASL_MECHANISM",
    KafkaError._SSL: "check KAFKA_SSL_CA_LOCATION, and that the broker's certificate is for this host name",
}

log = logging.getLogger(__name__)


def existing(settings: Settings) -> set[str]:
    """Return the names of all topics. Raises MileageError, with advice, if Kafka cannot be reached."""
    errors: list[KafkaError] = []
    admin = clients.admin(settings, error_cb=errors.append)
    try:
        return set(admin.list_topics(timeout=TIMEOUT_S / 2).topics)
    except KafkaException as error:
        admin.poll(0)  # a refused login or certificate shows only in the callback
        seen = [each for each in errors if each.code() != KafkaError._ALL_BROKERS_DOWN]
        cause = min(seen, key=lambda each: each.code() not in _ADVICE, default=error.args[0])  # one with advice first
        reason, _, _ = cause.str().partition(" (after")
        usual_advice = "start it, or check KAFKA_BOOTSTRAP_SERVERS and the KAFKA_ security settings"
        advice = _ADVICE.get(cause.code(), usual_advice)
        servers = settings.kafka_bootstrap_servers
        message = Message(
            "Kafka at {servers} cannot be reached ({reason}): {advice}", servers=servers, reason=reason, advice=advice
        )
        raise MileageError(message) from None


def ensure(settings: Settings, needed: Iterable[str], optional: Iterable[str] = ()) -> set[str]:
    """Create the topics that are missing, see to the retention of all, and return those that now exist."""
    needed = set(needed)
    present = existing(settings)
    wanted = needed | set(optional)
    retention.apply_to_existing(settings, sorted(wanted & present))
    if missing := sorted(wanted - present):
        admin = clients.admin(settings)
        new = [
            NewTopic(name, settings.kafka_topic_partitions, config=retention.config_for_new(settings, name))
            for name in missing
        ]
        for name, created in admin.create_topics(new, request_timeout=30, operation_timeout=20).items():
            error = created.exception()
            if error is None or error.args[0].code() == KafkaError.TOPIC_ALREADY_EXISTS:
                continue
            problem = f"the topic {name} is missing and cannot be created ({error.args[0].str()})"
            if name in needed:
                raise MileageError(Message("{problem}: create it, or let this Kafka user do so", problem=problem))
            log.warning("Going on, though %s", problem)
            wanted.remove(name)
        give_up = time.monotonic() + TIMEOUT_S
        while wanted - existing(settings) and time.monotonic() < give_up:  # the brokers learn of it a moment later
            time.sleep(0.1)
    return wanted
