"""Kafka for the event loop: `send` gives a future that is true once Kafka has every record."""

import asyncio
import math
import time
from dataclasses import dataclass
from functools import partial

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka import Message as KafkaRecord

from mileage.core.settings import Settings
from workers.kafka import clients
from workers.kafka.clients import Record
from workers.monitoring.metrics import GatewayMetrics

POLL_S = 0.005
STALLED_S = 10
QUEUE_KB = 32_768


@dataclass(slots=True)
class _Sending:
    """The records of one call of `send`."""

    done: "asyncio.Future[bool]"
    unanswered: int


class Sink:
    def __init__(self, settings: Settings, metrics: GatewayMetrics) -> None:
        # It never gives up on a record, so order holds through an outage; its bounded queue stops the reading.
        self._producer = clients.producer(settings, message_timeout_ms=0, queue_buffering_max_kbytes=QUEUE_KB)
        self._metrics = metrics
        self._moved_at = time.monotonic()
        self._refusal = ""
        self._refused_at = -math.inf
        self.fatal: str | None = None
        self.has_topics = asyncio.Event()

    async def send(self, records: list[Record]) -> "asyncio.Future[bool]":
        """Queue the records, and return a future that says whether Kafka took all.

        Waits only while the queue is full.
        """
        done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        report = partial(self._reported, _Sending(done, unanswered=len(records)))
        for topic, key, value in records:
            while True:
                try:
                    self._producer.produce(topic, value, key, on_delivery=report)
                except BufferError:
                    await asyncio.sleep(0.5)
                    continue
                except KafkaException as error:
                    self._note_answer(done, topic, error.args[0])
                break
        if not records:
            done.set_result(True)
        return done

    async def run(self) -> None:
        """Ends only if the producer cannot go on."""
        while not self.fatal:
            self._producer.poll(0)
            if not len(self._producer):
                self._moved_at = time.monotonic()
            await asyncio.sleep(POLL_S)

    def trouble(self) -> str | None:
        if time.monotonic() - self._refused_at < STALLED_S:
            return self._refusal
        return "Kafka is not taking frames" if time.monotonic() - self._moved_at > STALLED_S else None

    def _reported(self, sending: _Sending, error: KafkaError | None, record: KafkaRecord) -> None:
        sending.unanswered -= 1
        self._note_answer(sending.done, str(record.topic()), error, last=sending.unanswered == 0)

    def _note_answer(
        self, done: "asyncio.Future[bool]", topic: str, error: KafkaError | None, last: bool = False
    ) -> None:
        """Count Kafka's answer to one record. The first error, or else the last answer, decides the future."""
        self._metrics.published(topic, "error" if error else "ok").inc()
        self._moved_at = time.monotonic()
        if error:
            self._refusal = f"Kafka refuses records for {topic} ({error.str()})"
            self._refused_at = self._moved_at
        if error and (error.fatal() or error.code() == KafkaError._FATAL):
            self.fatal = error.str()
        if (error or last) and not done.done():
            done.set_result(not error)
