"""The listeners. A connection reads again only once what it read last is stored, so nothing grows in an outage."""

import asyncio
import logging
import resource
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.identity import GB32960, JT808, MQTT
from mileage.core.messages import Message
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
        self._address = address
        self._ports = {protocol: port for protocol, port in ports.items() if port}
        self._udp_port = udp_port
        self._udp = udp.Listener(self._serve_udp, store.settings.gateway_max_connections)
        protocols = list(self._ports)
        if udp_port:
            protocols.append(JT808)
        if store.settings.mqtt_url:
            protocols.append(MQTT)
        self._context = Context(store, accept, protocols)
        self._mqtt = Subscriber(self._context) if store.settings.mqtt_url else None
        self._open: set[asyncio.StreamWriter] = set()
        self._context.metrics.connections.set_function(lambda: len(self._open) + len(self._udp.peers))
        self._topics = {topic for pair in self._context.topics.values() for topic in pair}
        if not self._context.nats:
            topics.ensure(store.settings, self._topics)
        self._kafka = KafkaWatch(store.settings, self._topics)

    async def run(self) -> None:
        """Serve until SIGTERM or SIGINT. Raises MileageError if the Kafka producer cannot go on."""
        context = self._context
        stopping = asyncio.Event()
        allow_open_files(context.settings.gateway_max_connections + 1000)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        servers = [await self._listen(protocol, port) for protocol, port in self._ports.items()]
        if self._udp_port:
            await self._listen_to_udp()
        work: list[Awaitable[Any]] = [stopping.wait(), context.sink.run(), self._watch_kafka()]
        if context.nats:
            work += [context.nats.run(), context.nats.watch()]
        work += [context.latest_writer.run(), context.terminals.run()]
        if self._mqtt:
            work.append(self._mqtt.run())
        tasks = [asyncio.ensure_future(each) for each in work]
        endpoint.serve(context.settings, "gateway", context.metrics.registry, self._unready)
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for server in servers:
            server.close()
        for writer in self._open:
            writer.close()  # what was not acknowledged, the terminals send again
        await context.latest_writer.write()
        was_told_to_stop = next(iter(ended)).result()  # only `stopping.wait` returns True
        if not was_told_to_stop:
            raise MileageError(
                Message("the Kafka producer cannot go on ({fatal}): start the gateway again", fatal=context.sink.fatal)
            )

    def _unready(self) -> str | None:
        if trouble := self._publishing_trouble():
            return trouble
        if self._mqtt and self._mqtt.trouble:
            return self._mqtt.trouble
        return self._context.terminals.trouble

    def _publishing_trouble(self) -> str | None:
        """Say why frames cannot be stored. With NATS, one of the two servers is enough, unless the stream is full."""
        kafka_trouble = self._kafka.trouble or self._context.sink.trouble()
        nats = self._context.nats
        if nats is None:
            return kafka_trouble
        if nats.is_full:
            return nats.trouble
        if nats.trouble and kafka_trouble:
            return f"{nats.trouble}; and {kafka_trouble}"
        return None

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
        host = self._address
        port = self._udp_port
        try:
            await asyncio.get_running_loop().create_datagram_endpoint(lambda: self._udp, (host, port))
        except OSError as error:
            message = Message(
                "jt808 cannot be served on {host}:{port} over UDP: {cause}", host=host, port=port, cause=error.strerror
            )
            raise MileageError(message) from None
        log.info("Listening for jt808 over UDP on %s:%d", host, port)

    async def _listen(self, protocol: str, port: int) -> asyncio.Server:
        try:
            serve = partial(self._serve, protocol)
            server = await asyncio.start_server(serve, self._address, port, limit=READ_BYTES, backlog=4096)
        except OSError as error:
            message = Message(
                "{protocol} cannot be served on {address}:{port}: {cause}",
                protocol=protocol,
                address=self._address,
                port=port,
                cause=error.strerror,
            )
            raise MileageError(message) from None
        log.info("Listening for %s on %s:%d, accepting %s", protocol, self._address, port, self._context.accept)
        return server

    async def _serve(self, protocol: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._open) < self._context.settings.gateway_max_connections:
            self._open.add(writer)
            writer.transport.max_size = READ_BYTES  # type: ignore[attr-defined]  # else each buffers 256 KB
            session = SESSIONS[protocol](self._context)
            await self._to_its_end(self._converse(session, reader, writer))
        else:
            self._context.metrics.closed.labels("too_many").inc()
        self._open.discard(writer)
        if writer.transport.get_write_buffer_size():
            writer.transport.abort()
        else:
            writer.close()

    async def _serve_udp(self, peer: udp.Peer) -> None:
        await self._to_its_end(self._converse(Jt808Session(self._context), peer, peer))

    async def _to_its_end(self, conversation: Awaitable[str]) -> None:
        """Wait for a conversation to end, however it does, and count the reason."""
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
        """Read frames, store them, and only then answer them, until the connection ends. Returns why it did."""
        context = self._context
        loop = asyncio.get_running_loop()
        strikes = 0
        idle_s = context.settings.gateway_idle_timeout.total_seconds()
        deadline = loop.time() + min(idle_s, LOGIN_S)
        while strikes < MAX_STRIKES:
            async with asyncio.timeout_at(deadline):
                await writer.drain()
                pieces = await _next_pieces(session.splitter, reader)
            if pieces is None:
                return "left"
            now_ms = clock.now_ms()
            outgoing = []
            replies = []
            began = loop.time()
            for piece in pieces:
                frame, reply = await session.handle(piece, now_ms)
                events = records.events(frame, context.directory)
                senders = [session.terminal] * max(1, len(events)) if session.terminal else []
                outgoing += context.records_of(frame, events, senders, now_ms)
                replies.append(reply)
                strikes = strikes + 1 if frame.status in _USELESS else 0
                if strikes == MAX_STRIKES:
                    break
            stored = await context.send(outgoing)
            if not await stored:
                return "error"
            if any(replies):
                writer.writelines([reply for reply in replies if reply])
            if replies and session.is_let_in:
                deadline = loop.time() + idle_s
            else:
                deadline += loop.time() - began  # waiting for our own servers is not held against the terminal
        return "garbage"


async def _next_pieces(splitter: jt808.Splitter | gb32960.Splitter, reader: Reader) -> Iterator[bytes] | None:
    """Read once, and return the bytes of each frame that is now whole. Returns None once the terminal has left."""
    if isinstance(splitter, gb32960.Splitter) and splitter.is_in_doubt:
        with suppress(TimeoutError):
            if data := await asyncio.wait_for(reader.read(READ_BYTES), DOUBT_S):
                return splitter.feed(data)
        return splitter.give_up()
    data = await reader.read(READ_BYTES)
    return splitter.feed(data) if data else None


def allow_open_files(count: int) -> None:
    """Raise this process's limit on open files to `count`, and warn if the system allows fewer."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    is_unlimited = hard < 0
    wanted = count if is_unlimited else min(count, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed < count:
        log.warning("Only %d files may be open, which limits the connections: raise `ulimit -n` to %d", allowed, count)
