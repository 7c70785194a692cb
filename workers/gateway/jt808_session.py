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

# The results in a general reply.
OK = 0
FAILED = 1
MALFORMED = 2
UNSUPPORTED = 3
# The refusals in a reply to a registration.
TERMINAL_TAKEN = 3
TERMINAL_UNKNOWN = 4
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
        self._context = context
        self._phone = ""
        self._serial = -1
        self._seen_ms = 0
        self._needs_no_code = context.accept is Accept.ANYONE

    @property
    def is_let_in(self) -> bool:
        return self.terminal is not None

    async def handle(self, data: bytes, now_ms: int) -> tuple[Frame, bytes]:
        """Decode one frame, and return it with the reply to send, which may be empty."""
        frame = jt808.unwrap(data)
        context = self._context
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
            body = await self._register(frame, sender, is_welcome)
            return frame, self._reply(frame, jt808.REGISTER_REPLY, body)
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
        """Register the frame's device, and return the body of the reply.

        Each device that registers with a phone is a terminal of its own, with its own code.
        """
        context = self._context
        fields = frame.fields
        result = TERMINAL_UNKNOWN
        code = None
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
        """Find the terminal that has this code.

        Where no code is needed, a right one still says which terminal it is.
        """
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
