"""Publishing the numbered changes. The mark moves only once Kafka has them, so each goes out at least once."""

import time
from contextlib import suppress

from confluent_kafka import KafkaError, KafkaException, Producer
from msgspec import json

from mileage.changes import feed, news
from mileage.core import clock
from mileage.core.errors import Busy
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db.database import snapshot, transaction
from workers.kafka import clients, topics

PAGE = 2000
WAIT_S = 5
TURN_S = 15
"""A publisher that fails keeps its turn, so that no other worker waits for Kafka meanwhile."""


class ChangeTopic:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._errors = list[KafkaError]()
        self._producer: Producer | None = None

    def publish(self, seconds: float, in_turn: bool = True) -> int:
        """Publish for about so many seconds, or until nothing is left, and return how many messages went out.

        With `in_turn`, it publishes nothing while another worker has the turn.
        """
        engine = self._store.engine
        stop = time.monotonic() + seconds
        count = 0
        with engine.connect() as connection:
            if not news.unpublished(connection):
                return 0
        with transaction(engine) as connection:
            now_ms = clock.now_ms()
            if in_turn and not news.take_turn(connection, now_ms, now_ms + TURN_S * 1000):
                return 0
        while True:
            with snapshot(engine) as connection:
                after = news.published(connection)
                page = feed.messages(connection, after, PAGE)
            self._send(page)
            count += len(page)
            is_over = len(page) < PAGE or time.monotonic() > stop
            last_revision = page[-1]["revision"] if page else after
            with transaction(engine) as connection:
                news.set_published(connection, after, last_revision)
                if is_over and in_turn:
                    news.end_turn(connection)
            if is_over:
                return count

    def _send(self, page: list[dict[str, object]]) -> None:
        """Return once Kafka has the whole page, or raise Busy."""
        settings = self._store.settings
        self._errors = []
        producer = self._producer
        self._producer = None  # it is put back on success, so one that has failed is not used again
        if producer is None:
            topics.ensure(settings, [settings.kafka_topic_changes])
            producer = clients.producer(
                settings,
                message_timeout_ms=0,  # one that timed out would leave a gap in its vehicle's order
                enable_gapless_guarantee=True,
                delivery_report_only_error=True,
                on_delivery=lambda error, _: self._errors.append(error),
            )
        for message in page:
            producer.produce(settings.kafka_topic_changes, json.encode(message), str(message["vehicle"]).encode())
        if producer.flush(WAIT_S) or self._errors:
            cause = self._errors[0].str() if self._errors else f"no answer in {WAIT_S} s"
            with suppress(KafkaException):
                producer.purge()
            raise Busy(Message("Kafka does not take the changes ({cause}): they wait in the database", cause=cause))
        self._producer = producer
