"""Publishing the numbered changes. The mark moves only once Kafka has them, so each goes out at least once."""

import time
from contextlib import suppress

from confluent_kafka import KafkaError, KafkaException, Producer
from msgspec import json

from mileage.changes import feed, news
from mileage.core import clock
from mileage.core.errors import Busy
from mileage.days.store import Store
from mileage.db.database import snapshot, transaction
from workers.kafka import clients, topics

PAGE, WAIT_S = 2000, 5
TURN_S = 15
"""A publisher that fails keeps its turn, so that no other worker waits for Kafka meanwhile."""


class ChangeTopic:
    def __init__(self, store: Store) -> None:
        self._store, self._errors = store, list[KafkaError]()
        self._producer: Producer | None = None

    def publish(self, seconds: float, in_turn: bool = True) -> int:
        """For about so long, or until nothing is left. Returns how many messages went out."""
        engine, stop, count = self._store.engine, time.monotonic() + seconds, 0
        with engine.connect() as connection:
            if not news.unpublished(connection):
                return 0
        with transaction(engine) as connection:
            now_ms = clock.now_ms()
            if in_turn and not news.take_turn(connection, now_ms, now_ms + TURN_S * 1000):
                return 0
        while True:
            with snapshot(engine) as connection:
                page = feed.messages(connection, after := news.published(connection), PAGE)
            self._send(page)
            count, is_over = count + len(page), len(page) < PAGE or time.monotonic() > stop
            with transaction(engine) as connection:
                news.set_published(connection, after, page[-1]["revision"] if page else after)
                if is_over and in_turn:
                    news.end_turn(connection)
            if is_over:
                return count

    def _send(self, page: list[dict[str, object]]) -> None:
        settings, self._errors = self._store.settings, []
        producer, self._producer = self._producer, None  # one that has failed is not used again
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
            raise Busy(f"Kafka does not take the changes ({cause}): they wait in the database")
        self._producer = producer
