"""Simulated terminals, for `mileage simulate`, the tests and the benchmark."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.point import Event, Point
from mileage.inputs.protocols import gb32960, jt808, jt808_bodies
from mileage.inputs.protocols.frame import STANDARD_OFFSET_H, Frame, time_parts
from mileage.simulation import frames

PACKET_BYTES = 1000
BATCH_POINTS = 500
CONNECTING_AT_ONCE = 100


class Terminal(ABC):
    """One connection to a gateway. `acknowledged` counts the points that the gateway has accepted."""

    def __init__(self, header: bytes, split: Callable[[bytes], Iterable[bytes]]) -> None:
        self.acknowledged = 0
        self._header = header
        self._split = split
        self._inbox = deque[bytes]()

    async def connect(self, host: str, port: int) -> None:
        self._reader, self.writer = await asyncio.open_connection(host, port)

    @abstractmethod
    async def log_in(self) -> None:
        """Introduce the terminal, and wait until the gateway has accepted it."""

    @abstractmethod
    async def report(self, points: list[Point], late: bool = False) -> None:
        """Send them all, and then wait for every answer. `late` marks them as stored while offline."""

    async def _answer(self) -> bytes:
        """Wait for the gateway's next frame, and return its bytes."""
        while not self._inbox:
            data = await self._reader.read(65_536)
            if not data:
                raise ConnectionError("the gateway closed the connection")
            self._inbox.extend(self._split(data))
        return self._inbox.popleft()


class Jt808Terminal(Terminal):
    def __init__(self, phone: str, version: str = "2019", device_id: str = "") -> None:
        super().__init__(jt808.header_for(phone, version), jt808.Splitter().feed)
        self.auth_code = b""
        self._device_id = (device_id or phone[-7:]).encode()
        self._version = version
        self._serial = 0

    def send(self, message_id: int, body: bytes = b"", packet: tuple[int, int] | None = None) -> None:
        """Send one frame. For a part of a long message, `packet` is how many parts it has, and which this is."""
        self._serial += 1
        self.writer.write(jt808.wrap(self._header, message_id, self._serial, body, packet))

    async def answer(self) -> Frame:
        return jt808_bodies.parse(jt808.unwrap(await self._answer()))

    async def log_in(self) -> None:
        if self._version == "2019":
            region_maker_and_model = bytes(45)
            device_id = self._device_id.ljust(30, b"\0")
        else:
            region_maker_and_model = bytes(29)
            device_id = self._device_id.ljust(7, b"\0")
        yellow_plate = b"\x02" + "浙A00000".encode("gbk")
        self.send(jt808.REGISTER, region_maker_and_model + device_id + yellow_plate)
        reply = await self._accepted()
        self.auth_code = reply.secret
        await self.authenticate()

    async def authenticate(self) -> None:
        body = self.auth_code
        if self._version == "2019":
            imei_and_software = bytes(35)
            body = bytes([len(self.auth_code)]) + self.auth_code + imei_and_software
        self.send(jt808.AUTHENTICATE, body)
        await self._accepted()

    async def report(self, points: list[Point], late: bool = False) -> None:
        if late:
            for first in range(0, len(points), BATCH_POINTS):
                await self._report_batch(points[first : first + BATCH_POINTS])
            return
        for point in points:
            self.send(jt808.LOCATION, frames.jt808_location(point))
        for _ in points:
            await self._accepted()
            self.acknowledged += 1

    async def _report_batch(self, points: list[Point]) -> None:
        """Send the points as one message, in several packets if it is long."""
        body = frames.jt808_batch(points)
        packets = [body[start : start + PACKET_BYTES] for start in range(0, len(body), PACKET_BYTES)]
        for number, packet in enumerate(packets, 1):
            numbering = (len(packets), number) if len(packets) > 1 else None
            self.send(jt808.BATCH, packet, numbering)
            await self._accepted()
        self.acknowledged += len(points)

    async def _accepted(self) -> Frame:
        frame = await self.answer()
        result = frame.fields["result"]
        if result:
            raise MileageError(Message("the gateway answered with result {result}: see its --accept", result=result))
        return frame


class Gb32960Terminal(Terminal):
    def __init__(self, vin: str, version: str = "2016", iccid: str = "0" * 20) -> None:
        super().__init__(gb32960.header_for(vin, version), gb32960.Splitter().feed)
        self._version = version
        self._iccid = iccid.encode().ljust(20, b"\0")

    def send(self, command: int, body: bytes = b"") -> None:
        self.writer.write(gb32960.wrap(self._header, command, gb32960.REQUEST, body))

    async def answer(self) -> Frame:
        return gb32960.unwrap(await self._answer())

    async def log_in(self) -> None:
        stamp = time_parts(clock.now_ms(), STANDARD_OFFSET_H)
        login_serial = (1).to_bytes(2)
        no_batteries = bytes(2 if self._version == "2016" else 1)
        self.send(gb32960.VEHICLE_LOGIN, stamp + login_serial + self._iccid + no_batteries)
        await self._accepted()

    async def report(self, points: list[Point], late: bool = False) -> None:
        command = gb32960.REISSUE if late else gb32960.REAL_TIME
        for point in points:
            self.send(command, frames.gb32960_report(point, self._version))
        for _ in points:
            await self._accepted()
            self.acknowledged += 1

    async def _accepted(self) -> None:
        frame = await self.answer()
        flag = frame.fields["flag"]
        if flag != gb32960.SUCCESS:
            raise MileageError(Message("the gateway answered with flag {flag}: see its --accept", flag=flag))


async def connect_all(terminals: Iterable[Terminal], host: str, port: int) -> None:
    """Connect every terminal and log it in, a hundred at a time."""
    room = asyncio.Semaphore(CONNECTING_AT_ONCE)

    async def join(terminal: Terminal) -> None:
        async with room:
            await terminal.connect(host, port)
            await terminal.log_in()

    await asyncio.gather(*map(join, terminals))


async def play(terminals: dict[str, Terminal], events: Iterable[Event], waits_s: list[float] | None = None) -> None:
    """Send each event from its vehicle's terminal once its time has come, and then close the terminals.

    If `waits_s` is given, it gets the seconds that each report waited for its answer.
    """
    queues = {vehicle: asyncio.Queue[Point | None](1000) for vehicle in terminals}

    async def send_queued(terminal: Terminal, queue: "asyncio.Queue[Point | None]") -> None:
        newest_ms = 0
        while point := await queue.get():
            began = time.monotonic()
            await terminal.report([point], late=point.time_ms < newest_ms)
            newest_ms = max(newest_ms, point.time_ms)
            if waits_s is not None:
                waits_s.append(time.monotonic() - began)
        terminal.writer.close()
        with suppress(OSError):
            await terminal.writer.wait_closed()

    async def queue_when_due() -> None:
        for _, vehicle, _, point in events:
            await asyncio.sleep(max(0, (point.time_ms - clock.now_ms()) / 1000))
            await queues[vehicle].put(point)
        for queue in queues.values():
            await queue.put(None)  # which ends its sender

    senders = [send_queued(terminals[vehicle], queue) for vehicle, queue in queues.items()]
    await asyncio.gather(queue_when_due(), *senders)
