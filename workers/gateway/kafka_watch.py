"""Asking Kafka for the gateway's topics, since a producer with nothing to send notices nothing."""

import asyncio
import logging
from collections.abc import Iterable

from confluent_kafka import KafkaError, KafkaException, TopicCollection

from mileage.core.settings import Settings
from workers.kafka import clients

ASK_EVERY_S = 1
TIMEOUT_S = 4

log = logging.getLogger(__name__)


class KafkaWatch:
    def __init__(self, settings: Settings, topics: Iterable[str]) -> None:
        self._admin = clients.admin(settings, reconnect_backoff_max_ms=2000)
        self._topics = sorted(topics)
        self.trouble: str | None = None

    async def run(self) -> None:
        """Keep `trouble` up to date. It never returns."""
        while self._topics:
            trouble = await self._ask()
            if trouble and trouble != self.trouble:
                log.error("Not ready: %s", trouble)
            self.trouble = trouble
            self._admin.poll(0)  # else its log lines pile up
            await asyncio.sleep(ASK_EVERY_S)
        await asyncio.Event().wait()

    async def _ask(self) -> str | None:
        """Say what is wrong with the topics, if anything. Unlike a request for metadata, this never creates one."""
        asked = self._admin.describe_topics(TopicCollection(self._topics), request_timeout=TIMEOUT_S)
        answers = await asyncio.gather(*map(asyncio.wrap_future, asked.values()), return_exceptions=True)
        for topic, answer in zip(asked, answers, strict=True):
            if isinstance(answer, KafkaException):
                error = answer.args[0]
                if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    return f"the topic {topic} is gone: create it, or start the gateway again"
                return f"Kafka is away ({error.str()})"
            if isinstance(answer, BaseException):
                return f"Kafka is away ({answer})"
            if any(partition.leader is None or partition.leader.id < 0 for partition in answer.partitions):
                return f"a partition of {topic} has no leader"
        return None
