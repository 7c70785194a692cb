"""One JT/T 808 connection: who it speaks for, and what each frame is answered."""

import struct

from mileage.core.errors import Busy
from mileage.core.identity import JT808
from mileage.core.point import Terminal
from mileage.core.terminal_identity import DEVICE
from mileage.inputs.protocols import jt808
from mileage.inputs.protocols.frame import Frame, Status, time_parts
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
        self.terminal: Terminal | None = None
        """Who is speaking, once it is let in."""
        self._context, self._phone, self._serial, self._seen_ms = context, "", -1, 0
        self._needs_no_code = context.accept is Accept.ANYONE

    @property
    def is_let_in(self) -> bool:
        return self.terminal is not None

    async def handle(self, data: bytes, now_ms: int) -> tuple[Frame, bytes]:
        frame, context = jt808.unwrap(data), self._context
        if not frame.terminal:
            return frame, b""
        self._phone = self._phone or frame.terminal
        sender = records.key_of(frame) or ""
        is_welcome = frame.terminal == self._phone and context.lets_in(sender)
        if is_welcome and self._needs_no_code and self.terminal is None:
            self.terminal = Terminal(JT808, sender, "")
        if is_welcome and self.terminal:
            context.joiner.add(frame, now_ms, self.terminal.identity)
        records.parse(frame, context.settings)

        if frame.message_id == jt808.REGISTER and frame.status is Status.OK:
            return frame, self._reply(frame, jt808.REGISTER_REPLY, await self._register(frame, sender, is_welcome))
        if is_welcome and frame.message_id == jt808.AUTHENTICATE:
            await self._authenticate(sender, frame.secret)
        if frame.message_id == jt808.TIME_REQUEST and is_welcome:
            clock = bytes.fromhex("".join(f"{part:02}" for part in time_parts(now_ms, 0)))
            return frame, self._reply(frame, jt808.TIME_REPLY, clock)

        has_points = frame.fixes or frame.status is Status.FRAGMENT
        if not is_welcome or self.terminal is None:
            frame.status = Status.REFUSED
        elif frame.message_id == jt808.DEREGISTER:
            await context.terminals.deregister(self.terminal)
            self.terminal = None
        elif has_points and not await context.terminals.meet(self.terminal):
            frame.status = Status.REFUSED
        elif now_ms - self._seen_ms > SEEN_EVERY_MS:
            context.latest_writer.saw(self._phone)
            self._seen_ms = now_ms
        if frame.message_id in _UNANSWERED:
            return frame, b""
        answer = struct.pack(">HHB", frame.fields["serial"], frame.message_id, _RESULTS.get(frame.status, OK))
        return frame, self._reply(frame, jt808.GENERAL_REPLY, answer)

    async def _register(self, frame: Frame, sender: str, is_welcome: bool) -> bytes:
        """Each device that registers with a phone is a terminal of its own, with its own code."""
        context, fields = self._context, frame.fields
        result, code = TERMINAL_UNKNOWN, None
        if is_welcome:
            terminal = Terminal(JT808, sender, DEVICE + fields["device_id"])
            code = await context.terminals.register(terminal, fields.get("plate", ""), context.directory.knows(sender))
            result = OK if code else TERMINAL_TAKEN
            if code and self._needs_no_code:
                self.terminal = terminal
        if code is None:
            frame.status = Status.REFUSED
        return struct.pack(">HB", fields["serial"], result) + (code or "").encode()

    async def _authenticate(self, sender: str, code: bytes) -> None:
        """Where none is needed, a right code still says which terminal this is."""
        try:
            terminal = await self._context.terminals.authenticate(sender, code)
        except Busy:
            if not self._needs_no_code:
                raise  # a refusal would make it throw its code away
            terminal = None
        if terminal or not self._needs_no_code:
            self.terminal = terminal

    def _reply(self, frame: Frame, message_id: int, body: bytes) -> bytes:
        self._serial += 1
        return jt808.wrap(frame.header, message_id, self._serial, body)
