"""One JT/T 808 connection: who it speaks for, and what each frame is answered."""

import asyncio
import struct

from mileage.protocols import jt808
from mileage.protocols.frame import Frame, Status, time_parts
from mileage.store import registrations
from workers.gateway import records
from workers.gateway.context import Context
from workers.gateway.directory import Accept

OK, FAILED, MALFORMED, UNSUPPORTED = range(4)
TERMINAL_TAKEN, TERMINAL_UNKNOWN = 3, 4
SEEN_EVERY_MS = 60_000

_RESULTS = {
    Status.REFUSED: FAILED,
    Status.MALFORMED: MALFORMED,
    Status.UNSUPPORTED: UNSUPPORTED,
    Status.ENCRYPTED: UNSUPPORTED,
}
_UNANSWERED = (jt808.TERMINAL_REPLY, jt808.QUERY_ANSWER, jt808.GENERAL_REPLY, jt808.REGISTER_REPLY)


class Jt808Session:
    def __init__(self, context: Context) -> None:
        self.splitter = jt808.Splitter()
        self.is_admitted = False
        self._context, self._phone, self._serial, self._seen_ms = context, "", -1, 0

    async def handle(self, data: bytes, now_ms: int) -> tuple[Frame, bytes]:
        frame, context = jt808.unwrap(data), self._context
        if not frame.terminal:
            return frame, b""
        self._phone = self._phone or frame.terminal
        known = frame.terminal == self._phone and context.admits(records.key_of(frame))
        self.is_admitted |= known and context.accept is Accept.ANYONE
        if known and self.is_admitted:
            context.joiner.add(frame, now_ms)
        records.parse(frame, context.settings)

        if frame.message_id == jt808.REGISTER and frame.status is Status.OK:
            return frame, self._reply(frame, jt808.REGISTER_REPLY, await self._register(frame, known))
        if known and frame.message_id == jt808.AUTHENTICATE and context.accept is not Accept.ANYONE:
            self.is_admitted = await asyncio.to_thread(
                registrations.is_authentic, context.store.engine, self._phone, frame.secret
            )
        if not known or not (self.is_admitted or frame.message_id == jt808.TIME_REQUEST):
            frame.status = Status.REFUSED
        elif frame.message_id == jt808.TIME_REQUEST:
            clock = bytes.fromhex("".join(f"{part:02}" for part in time_parts(now_ms, 0)))
            return frame, self._reply(frame, jt808.TIME_REPLY, clock)
        elif frame.message_id == jt808.DEREGISTER:
            await asyncio.to_thread(registrations.deregister, context.store.engine, self._phone)
            self.is_admitted = False
        elif now_ms - self._seen_ms > SEEN_EVERY_MS:
            context.latest_writer.saw(self._phone)
            self._seen_ms = now_ms
        if frame.message_id in _UNANSWERED:
            return frame, b""
        answer = struct.pack(">HHB", frame.fields["serial"], frame.message_id, _RESULTS.get(frame.status, OK))
        return frame, self._reply(frame, jt808.GENERAL_REPLY, answer)

    async def _register(self, frame: Frame, known: bool) -> bytes:
        context, fields, code = self._context, frame.fields, None
        if known:
            matched = context.directory.knows(records.key_of(frame) or "")
            terminal = frame.terminal, fields["device_id"], fields.get("plate", ""), matched
            code = await asyncio.to_thread(
                registrations.register, context.store.engine, *terminal, context.store.calendar.now()
            )
        if code is None:
            frame.status = Status.REFUSED
        result = OK if code else TERMINAL_TAKEN if known else TERMINAL_UNKNOWN
        return struct.pack(">HB", fields["serial"], result) + (code or "").encode()

    def _reply(self, frame: Frame, message_id: int, body: bytes) -> bytes:
        self._serial += 1
        return jt808.wrap(frame.header, message_id, self._serial, body)
