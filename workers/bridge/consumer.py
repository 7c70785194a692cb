"""The bridge as a member of the consumer group."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from mileage.settings import Settings
from workers.bridge.commits import OffsetCommits
from workers.bridge.decoders import Decoder
from workers.bridge.pipeline import Pipeline
from workers.kafka import clients, partitions

POLL_S = 0.02
PAUSE_AFTER_S = 2
"""Pausing throws away what was prefetched, so a buffer that is full for a moment is only waited for."""
DRAIN_S = 20
STUCK_S = 120
LAG_EVERY_S = 5

log = logging.getLogger(__name__)


class Bridge:
    def __init__(self, settings: Settings, decoders: Mapping[str, Decoder]) -> None:
        self.pipeline, self.stopping = Pipeline(settings, decoders), threading.Event()
        self._settings, self._topics = settings, sorted(decoders)
        self._consumer = clients.consumer(settings, enable_auto_commit=True, enable_partition_eof=False)
        self._commits = OffsetCommits(self._consumer)
        self._joined = self._paused = False
        self._kafka_trouble: str | None = None
        self._turned_at = self._had_room_at = time.monotonic()
        metrics, buffer = self.pipeline.metrics, self.pipeline.buffer
        metrics.buffered.set_function(lambda: buffer.points)
        metrics.ready.set_function(lambda: not self.unready())

    def run(self) -> None:
        """Until `stopping` is set; then store what is buffered, commit, and leave the group."""
        self._consumer.subscribe(self._topics, on_assign=self._on_assign, on_revoke=self._on_revoke)
        try:
            while not self.stopping.is_set():
                self.pipeline.take_in(self._poll())
                self._commits.commit(self.pipeline.advance())
                self.pipeline.metrics.oldest.set(self.pipeline.buffer.oldest_s())
                self._turned_at = time.monotonic()
            self._drain()
        finally:
            self._consumer.close()

    def watch_lag(self) -> None:
        """For a thread of its own. It asks the brokers, since a paused consumer no longer hears of new records."""
        client = clients.observer(self._settings)
        while True:
            try:
                for topic, records in partitions.lag(client, self._topics).items():
                    self.pipeline.metrics.lag.labels(topic).set(records)
                self._kafka_trouble = None
            except KafkaException as error:
                self._kafka_trouble = f"Kafka does not answer: {error.args[0].str()}"
            client.poll(0)
            if self.stopping.wait(LAG_EVERY_S):
                return client.close()

    def unready(self) -> str | None:
        return self.pipeline.trouble() or self._kafka_trouble or (None if self._joined else "not in the group yet")

    def unhealthy(self) -> str | None:
        return "the main loop is stuck" if time.monotonic() - self._turned_at > STUCK_S else None

    def _poll(self) -> list[Message]:
        if not self.pipeline.is_full:
            self._had_room_at = time.monotonic()
            self._pause(False)
        elif time.monotonic() - self._had_room_at < PAUSE_AFTER_S:
            time.sleep(POLL_S / 2)
            return []
        else:
            self._pause(True)
        records = self._consumer.consume(clients.POLL_RECORDS, POLL_S)
        if not any(errors := list(map(Message.error, records))):
            return records
        for error in filter(None, errors):
            if error.fatal():
                raise KafkaException(error)
            log.warning("Kafka: %s", error.str())
        return [record for record, error in zip(records, errors, strict=True) if not error]

    def _pause(self, paused: bool) -> None:
        if paused != self._paused:
            self._paused = paused
            (self._consumer.pause if paused else self._consumer.resume)(self._consumer.assignment())

    def _drain(self) -> None:
        give_up = time.monotonic() + DRAIN_S
        while not self.pipeline.is_empty and time.monotonic() < give_up:
            self._commits.commit(self.pipeline.advance(hurry=True))
            time.sleep(POLL_S)
        self._commits.commit(self.pipeline.advance())
        log.info("Stopped, with %d points left in Kafka to be read again", self.pipeline.buffer.points)

    def _on_assign(self, consumer: Consumer, given: list[TopicPartition]) -> None:
        self._commits.assigned |= {(each.topic, each.partition) for each in given}
        self._joined = True
        with suppress(KafkaException):  # a partition remembers being paused, across rebalances
            (consumer.pause if self._paused else consumer.resume)(given)
        log.info("Reading %d partitions of %s", len(self._commits.assigned), ", ".join(self._topics))

    def _on_revoke(self, _: Consumer, given: list[TopicPartition]) -> None:
        gone = {(each.topic, each.partition) for each in given}
        self._commits.assigned -= gone
        self.pipeline.buffer.forget(gone)
