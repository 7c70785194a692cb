"""The listeners. A connection reads again only once what it read last is stored, so nothing grows in an outage."""

import asyncio
import logging
import resource
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial

from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.identity import GB32960, JT808, MQTT
from mileage.days.store import Store
from mileage.db import faults
from mileage.inputs.protocols import gb32960, jt808
from mileage.inputs.protocols.frame import Status
from workers.gateway import records, udp
from workers.gateway.context import Context
from workers.gateway.directory import Accept
from workers.gateway.gb32960_session import Gb32960Session
from workers.gateway.jt808_session import Jt808Session
from workers.gateway.kafka_watch import KafkaWatch
from workers.gateway.mqtt import Subscriber
from workers.kafka import topics
from workers.monitoring import endpoint

Session = Jt808Session | Gb32960Session
Reader = asyncio.StreamReader | udp.Peer

SESSIONS: dict[str, Callable[[Context], Session]] = {JT808: Jt808Session, GB32960: Gb32960Session}
READ_BYTES = 8192
LOGIN_S = 60
"""A connection that has not been let in by now is closed."""
MAX_STRIKES = 100
"""So is one that sends this many useless frames in a row."""
DOUBT_S = 3
"""After this much silence, a frame that seems to have swallowed another is taken for damaged."""
_USELESS = (Status.MALFORMED, Status.BAD_CHECKSUM, Status.REFUSED)

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, store: Store, accept: Accept, address: str, ports: dict[str, int], udp_port: int = 0) -> None:
        self._address, self._ports = address, {protocol: port for protocol, port in ports.items() if port}
        self._udp_port, self._udp = udp_port, udp.Listener(self._serve_udp, store.settings.gateway_max_connections)
        self._context = Context(
            store, accept, [*self._ports, *[JT808] * bool(udp_port), *[MQTT] * bool(store.settings.mqtt_url)]
        )
        self._mqtt = Subscriber(self._context) if store.settings.mqtt_url else None
        self._open: set[asyncio.StreamWriter] = set()
        self._context.metrics.connections.set_function(lambda: len(self._open) + len(self._udp.peers))
        self._topics = {topic for pair in self._context.topics.values() for topic in pair}
        if not self._context.nats:
            topics.ensure(store.settings, self._topics)
        self._kafka = KafkaWatch(store.settings, self._topics)

    async def run(self) -> None:
        context, stopping = self._context, asyncio.Event()
        allow_open_files(context.settings.gateway_max_connections + 1000)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        servers = [await self._listen(protocol, port) for protocol, port in self._ports.items()]
        if self._udp_port:
            await self._listen_to_udp()
        work = [
            stopping.wait(),
            context.sink.run(),
            self._watch_kafka(),
            *([context.nats.run(), context.nats.watch()] if context.nats else []),
            context.latest_writer.run(),
            context.terminals.run(),
            *([self._mqtt.run()] if self._mqtt else []),
        ]
        tasks = [asyncio.ensure_future(each) for each in work]
        endpoint.serve(context.settings, "gateway", context.metrics.registry, self._unready)
        (ended, *_), _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for server in servers:
            server.close()
        for writer in self._open:
            writer.close()  # what was not acknowledged, the terminals send again
        await context.latest_writer.write()
        if not ended.result():
            raise MileageError(f"the Kafka producer cannot go on ({context.sink.fatal}): start the gateway again")

    def _unready(self) -> str | None:
        trouble, nats = self._kafka.trouble or self._context.sink.trouble(), self._context.nats
        if nats:
            trouble = nats.trouble if nats.is_full else nats.trouble and trouble and f"{nats.trouble}; and {trouble}"
        return trouble or (self._mqtt.trouble if self._mqtt else None) or self._context.terminals.trouble

    async def _watch_kafka(self) -> None:
        """With NATS, terminals are served before Kafka has ever answered."""
        while self._context.nats and not self._context.sink.has_topics.is_set():
            self._kafka.trouble = self._kafka.trouble or "Kafka has not answered yet"
            try:
                await asyncio.to_thread(topics.ensure, self._context.settings, self._topics)
                self._context.sink.has_topics.set()
            except MileageError as error:
                self._kafka.trouble = str(error)
                await asyncio.sleep(1)
        await self._kafka.run()

    async def _listen_to_udp(self) -> None:
        address = self._address, self._udp_port
        try:
            await asyncio.get_running_loop().create_datagram_endpoint(lambda: self._udp, address)
        except OSError as error:
            raise MileageError(
                "jt808 cannot be served on {}:{} over UDP: {}".format(*address, error.strerror)
            ) from None
        log.info("Listening for jt808 over UDP on %s:%d", *address)

    async def _listen(self, protocol: str, port: int) -> asyncio.Server:
        try:
            serve = partial(self._serve, protocol)
            server = await asyncio.start_server(serve, self._address, port, limit=READ_BYTES, backlog=4096)
        except OSError as error:
            raise MileageError(f"{protocol} cannot be served on {self._address}:{port}: {error.strerror}") from None
        log.info("Listening for %s on %s:%d, accepting %s", protocol, self._address, port, self._context.accept)
        return server

    async def _serve(self, protocol: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._open) < self._context.settings.gateway_max_connections:
            self._open.add(writer)
            writer.transport.max_size = READ_BYTES  # type: ignore[attr-defined]  # else each buffers 256 KB
            await self._to_its_end(self._converse(SESSIONS[protocol](self._context), reader, writer))
        else:
            self._context.metrics.closed.labels("too_many").inc()
        self._open.discard(writer)
        writer.transport.abort() if writer.transport.get_write_buffer_size() else writer.close()

    async def _serve_udp(self, peer: udp.Peer) -> None:
        await self._to_its_end(self._converse(Jt808Session(self._context), peer, peer))

    async def _to_its_end(self, conversation: Awaitable[str]) -> None:
        try:
            why = await conversation
        except TimeoutError:
            why = "idle"
        except (OSError, asyncio.CancelledError):
            why = "left"
        except Exception as error:  # such as the database being away: no answer makes the terminal try again
            log.error("A connection was dropped: %s", faults.describe(error), exc_info=not faults.is_expected(error))
            why = "error"
        self._context.metrics.closed.labels(why).inc()

    async def _converse(self, session: Session, reader: Reader, writer: asyncio.StreamWriter | udp.Peer) -> str:
        """Returns why it ended."""
        context, loop, strikes = self._context, asyncio.get_running_loop(), 0
        idle_s = context.settings.gateway_idle_timeout.total_seconds()
        deadline = loop.time() + min(idle_s, LOGIN_S)
        while strikes < MAX_STRIKES:
            async with asyncio.timeout_at(deadline):
                await writer.drain()
                if (pieces := await _next_pieces(session.splitter, reader)) is None:
                    return "left"
            now_ms, outgoing, replies, began = clock.now_ms(), [], [], loop.time()
            for piece in pieces:
                frame, reply = await session.handle(piece, now_ms)
                events = records.events(frame, context.directory)
                senders = [session.terminal] * max(1, len(events)) if session.terminal else []
                outgoing += context.records_of(frame, events, senders, now_ms)
                replies.append(reply)
                strikes = strikes + 1 if frame.status in _USELESS else 0
                if strikes == MAX_STRIKES:
                    break
            if not await (await context.send(outgoing)):
                return "error"
            if any(replies):
                writer.writelines([*filter(None, replies)])
            # Time spent waiting for our own servers is not held against the terminal.
            deadline = loop.time() + (idle_s if replies and session.is_let_in else deadline - began)
        return "garbage"


async def _next_pieces(splitter: jt808.Splitter | gb32960.Splitter, reader: Reader) -> Iterator[bytes] | None:
    """None once the terminal has left."""
    if isinstance(splitter, gb32960.Splitter) and splitter.is_in_doubt:
        with suppress(TimeoutError):
            if data := await asyncio.wait_for(reader.read(READ_BYTES), DOUBT_S):
                return splitter.feed(data)
        return splitter.give_up()
    return splitter.feed(data) if (data := await reader.read(READ_BYTES)) else None


def allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count if hard < 0 else min(count, hard)), hard))
    if (allowed := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) < count:
        log.warning("Only %d files may be open, which limits the connections: raise `ulimit -n` to %d", allowed, count)
