"""JetStream first, and Kafka while NATS is away. One batch is under way at a time, so order holds.

NATS may go away with records that the relay has not moved on. So before it falls back, the gateway gives Kafka its own
copies of those. The relay's copies come later, as repeats, which change nothing.
"""

import asyncio
import logging
import time
from collections.abc import Coroutine

from mileage.core.errors import MileageError
from mileage.core.settings import Settings
from workers.gateway.sink import Sink
from workers.gateway.unrelayed import Unrelayed
from workers.jetstream import stream
from workers.kafka.clients import Record
from workers.monitoring.metrics import GatewayMetrics

BATCH_EVERY_S = 0.005
ASK_EVERY_S = 0.5
FULL = "the NATS stream is full, so no frame is read: start the relay, or see why it is stuck"
_FULL_CODE = 10077

log = logging.getLogger(__name__)


class NatsSink:
    def __init__(self, settings: Settings, metrics: GatewayMetrics, kafka: Sink) -> None:
        self._settings = settings
        self._metrics = metrics
        self._kafka = kafka
        self._unrelayed = Unrelayed()
        self._waiting = list[tuple[list[Record], asyncio.Future[bool]]]()
        self._has_work = asyncio.Event()
        self._client: stream.Client | None = None
        self._is_up = asyncio.Event()
        self._is_tried = asyncio.Event()
        self._must_send_copies = False
        """The stream may have dropped their originals, so they cannot wait for the next frame."""
        self.trouble: str | None = "not connected to NATS yet"

    @property
    def is_full(self) -> bool:
        return self.trouble is FULL

    async def send(self, records: list[Record]) -> "asyncio.Future[bool]":
        """Queue the records, and return a future that says whether they were stored.

        Each caller waits for the future before it reads on, which bounds what is held.
        """
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((records, done))
        self._has_work.set()
        return done

    async def run(self) -> None:
        """Store the queued records, one batch at a time. It never returns."""
        await self._is_tried.wait()
        while await self._has_work.wait():
            began = time.monotonic()
            batch = self._waiting
            self._waiting = []
            self._has_work.clear()
            if self._must_send_copies:
                self._must_send_copies = False
                await self._unless_nats_returns(self._copies_to_kafka())
            is_stored = True
            outgoing = [record for records, _ in batch for record in records]
            for message in stream.packed(outgoing):
                if not await self._store(message):
                    is_stored = False
                    break
            for _, done in batch:
                if not done.done():
                    done.set_result(is_stored)
            await asyncio.sleep(began + BATCH_EVERY_S - time.monotonic())

    async def watch(self) -> None:
        """Connects whenever it can, leaves a stream that could drop frames, and forgets copies that were relayed."""
        while True:
            client = self._client
            try:
                if client is None:
                    client = await stream.connect(self._settings)
                    await stream.checked_state(client, self._settings)
                    self._client = client
                    self.trouble = None
                    self._is_up.set()
                    log.info("Frames go to NATS")
                else:
                    state = await stream.checked_state(client, self._settings)
                    if client is self._client:
                        self._unrelayed.drop_before(state.first_seq)
            except (MileageError, *stream.FAULTS) as error:
                await self._lose(client, error)
                if isinstance(error, stream.Unsafe) and self._unrelayed:
                    self._must_send_copies = True
                    self._has_work.set()
            self._metrics.falling_back.set(self._client is None)
            self._is_tried.set()
            await asyncio.sleep(ASK_EVERY_S)

    async def _store(self, message: bytes) -> bool:
        """Give the message to NATS, or to Kafka while NATS is away. Returns False if Kafka refuses it."""
        while True:
            if client := self._client:
                if await self._to_nats(client, message):
                    return True
                continue
            is_stored = await self._unless_nats_returns(self._to_kafka(message))
            if is_stored is not None:
                return is_stored

    async def _unless_nats_returns(self, writing: Coroutine[None, None, bool]) -> bool | None:
        """Kafka may be away too. If NATS comes back first, this gives up and returns None."""
        direct = asyncio.ensure_future(writing)
        back = asyncio.ensure_future(self._is_up.wait())
        done, pending = await asyncio.wait((direct, back), return_when=asyncio.FIRST_COMPLETED)
        for each in pending:
            each.cancel()
        return direct.result() if direct in done else None

    async def _to_nats(self, client: stream.Client, message: bytes) -> bool:
        subject = stream.subject(self._settings)
        try:
            async with asyncio.timeout(stream.TIMEOUT_S):
                stored = await client.jetstream().publish(subject, message, stream=stream.name(self._settings))
                self._unrelayed.add(stored.seq, message)
        except stream.FAULTS as error:
            if getattr(error, "err_code", None) == _FULL_CODE and "maximum" in str(error):
                self._report(FULL)
                await asyncio.sleep(ASK_EVERY_S)
            else:
                await self._lose(client, error)
            return False
        self._metrics.published(subject, "ok").inc()
        if self._client:
            self.trouble = None
        return True

    async def _to_kafka(self, message: bytes) -> bool:
        if not await self._copies_to_kafka():
            return False
        return await self._send_to_kafka(message)

    async def _send_to_kafka(self, message: bytes) -> bool:
        stored = await self._kafka.send(stream.unpacked(message))
        return await stored

    async def _copies_to_kafka(self) -> bool:
        await self._kafka.has_topics.wait()
        while self._unrelayed:
            if not await self._send_to_kafka(self._unrelayed.oldest()):
                return False
            self._unrelayed.drop_oldest()
        return True

    async def _lose(self, client: stream.Client | None, error: BaseException) -> None:
        """Close a connection that failed, and fall back to Kafka unless a newer connection has taken its place."""
        if self._client in (client, None):
            self._client = None
            self._is_up.clear()
            self._report(str(error) if isinstance(error, MileageError) else stream.away(error))
        if client:
            await stream.close(client)

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s", trouble if trouble is FULL else f"Frames go straight to Kafka, since {trouble}")
        self.trouble = trouble
