"""Which topic stands behind each name. A topic that is deleted and created again keeps its name, and not its id."""

from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, TopicCollection
from confluent_kafka.admin import AdminClient

from workers.kafka.clients import TIMEOUT_S


class Shape(NamedTuple):
    id: str
    partitions: int


Shapes = dict[str, Shape]
"""By name, for the topics that exist."""


class Question:
    """Asks without waiting, and creates no topic."""

    def __init__(self, admin: AdminClient, names: Iterable[str]) -> None:
        wanted = TopicCollection(list(names))
        self._futures: dict[str, Future[Any]] = admin.describe_topics(wanted, request_timeout=TIMEOUT_S / 2)

    @property
    def is_answered(self) -> bool:
        return all(future.done() for future in self._futures.values())

    def answer(self, hidden_is_missing: bool = True) -> Shapes:
        """Raises KafkaException if Kafka did not say. By default, a topic that this user may not see does not exist."""
        missing = [KafkaError.UNKNOWN_TOPIC_OR_PART]
        if hidden_is_missing:
            missing.append(KafkaError.TOPIC_AUTHORIZATION_FAILED)
        shapes = {}
        for name, future in self._futures.items():
            error = future.exception()
            if error is None:
                shapes[name] = Shape(str(future.result().topic_id), len(future.result().partitions))
            elif error.args[0].code() not in missing:
                raise error
        return shapes
