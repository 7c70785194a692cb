"""The gateway's stream, read in order.

JetStream would hand out newer messages before it redelivers one that a dead relay held. So each start, and each fault,
makes a new consumer, which begins at the oldest message that is not acknowledged.

A stream that could drop frames is still read to its end, since gateways pass it by and what it holds is at risk.
"""

import asyncio
import logging
import secrets
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import DecodeError

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from workers.jetstream import stream
from workers.kafka.clients import Record
from workers.kafka.dead_letters import Letter

T = TypeVar("T")

MESSAGES_AT_ONCE = 64
WAIT_S = 0.2
ACK_WAIT_S = 86_400
FOREIGN = ""
"""In the place of a topic, for a message that no gateway wrote."""

log = logging.getLogger(__name__)


class NatsSource:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._name = stream.name(settings)
        self._loop = asyncio.new_event_loop()
        self._client: stream.Client | None = None
        self._messages = list[Any]()
        self._delivered = 0
        threading.Thread(target=self._loop.run_forever, daemon=True).start()  # it answers pings during a long write

    def read(self) -> list[Record]:
        self._messages = self._wait(self._fetch())
        records = list[Record]()
        for message in self._messages:
            try:
                records += stream.unpacked(message.data)
            except DecodeError:
                records.append((FOREIGN, b"", message.data))
            except Exception:  # such as a later release's, which must stay first in the stream
                self.close()
                raise
        return records

    def commit(self) -> None:
        try:
            self._wait(self._acknowledge())
        except MileageError as error:
            log.warning("A batch may be relayed again, since %s", error)

    def topic_of(self, record: Record) -> str:
        topic, _, _ = record
        return topic

    def letter(self, record: Record, reason: str, message: str) -> Letter:
        return Letter.within_limits(reason, message, "nats", *record)

    def lag(self) -> int:
        """Return the number of messages in the stream, each of which holds many records."""
        if (client := self._client) is None:
            raise MileageError(Message("NATS is away"))
        return self._wait(client.jsm(timeout=stream.TIMEOUT_S).stream_info(self._name)).state.messages

    def close(self) -> None:
        if client := self._client:
            self._client = None
            asyncio.run_coroutine_threadsafe(stream.close(client), self._loop).result()

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except stream.FAULTS as error:
            self.close()
            raise MileageError(stream.away(error)) from None

    async def _fetch(self) -> list[Any]:
        """Fetch the next messages. Raises ConnectionError if one went missing, so that a new consumer starts afresh."""
        if self._client is None:
            await self._take_over()
        messages = list[Any]()
        with suppress(TimeoutError):
            messages = await self._subscription.fetch(MESSAGES_AT_ONCE, WAIT_S)
        numbers = [message.metadata.sequence.consumer for message in messages]
        first = self._delivered + 1
        if numbers != list(range(first, first + len(numbers))):
            raise ConnectionError("a message was lost on its way")
        self._delivered += len(numbers)
        if not messages:
            given = (await self._subscription.consumer_info()).delivered
            if given and given.consumer_seq > self._delivered + self._subscription.pending_msgs:
                raise ConnectionError("a message was lost on its way")
            assert self._client
            await stream.checked_state(self._client, self._settings)
        return messages

    async def _take_over(self) -> None:
        """Connect, and put a new consumer of ours in the place of all the earlier ones."""
        from nats.js.api import ConsumerConfig, RetentionPolicy

        self._client = await stream.connect(self._settings)
        self._delivered = 0
        streams = self._client.jetstream(timeout=stream.TIMEOUT_S)
        name = f"relay-{secrets.token_hex(4)}"
        try:
            await stream.checked_state(self._client, self._settings)
        except stream.Unsafe as error:
            log.error("Relaying what is left, since %s", error)
        info = await streams.stream_info(self._name)
        earlier = await streams.consumers_info(self._name)
        ours = ConsumerConfig(durable_name=name, ack_wait=ACK_WAIT_S)
        # A work queue allows only one consumer, while an interest stream drops its messages once it has none.
        must_overlap = info.config.retention == RetentionPolicy.INTEREST
        if must_overlap:
            await streams.add_consumer(self._name, ours)
        for consumer in earlier:
            await streams.delete_consumer(self._name, consumer.name)
        if not must_overlap:
            await streams.add_consumer(self._name, ours)
        self._subscription = await streams.pull_subscribe_bind(name, self._name)

    async def _acknowledge(self) -> None:
        for message in self._messages:
            await message.ack()
