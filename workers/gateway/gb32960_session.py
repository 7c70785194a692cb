"""One GB/T 32960 connection: a vehicle that speaks for itself, or a platform that speaks for many."""

import secrets

from mileage.core.identity import GB32960
from mileage.core.point import Terminal
from mileage.core.terminal_identity import ICCID, PLATFORM
from mileage.inputs.protocols import gb32960
from mileage.inputs.protocols.frame import Frame, Status
from workers.gateway import records
from workers.gateway.context import Context
from workers.gateway.directory import Accept


class Gb32960Session:
    def __init__(self, context: Context) -> None:
        self.splitter = gb32960.Splitter()
        self.terminal: Terminal | None = None
        """Who sent the latest frame that was for a vehicle."""
        self._context = context
        self._vin = ""
        self._identity: str | None = None
        """The vehicle's, while it is logged in."""
        self._platform: str | None = None
        """The platform's identity, while it is logged in."""

    @property
    def is_let_in(self) -> bool:
        return self._identity is not None or self._platform is not None

    async def handle(self, data: bytes, now_ms: int) -> tuple[Frame, bytes]:
        """Decode one frame, and return it with the reply to send, which may be empty."""
        frame = records.parse(gb32960.unwrap(data), self._context.settings)
        if not frame.header or frame.status is Status.BAD_CHECKSUM or frame.fields["flag"] != gb32960.REQUEST:
            return frame, b""
        if not await self._allows(frame):
            frame.status = Status.REFUSED
        flag = gb32960.SUCCESS if frame.status in (Status.OK, Status.PARTIAL) else gb32960.ERROR
        return frame, gb32960.reply(frame, flag, now_ms)

    async def _allows(self, frame: Frame) -> bool:
        """Whether the frame may come from this connection. A login or a logout takes effect here."""
        command = frame.message_id
        if command == gb32960.PLATFORM_LOGIN:
            self._platform = self._platform_of(frame)
            return self._platform is not None
        if command == gb32960.PLATFORM_LOGOUT:
            was_logged_in = self._platform is not None
            self._platform = None
            return was_logged_in
        if self._platform is None:
            return await self._allows_from_a_vehicle(frame)
        if command in (gb32960.HEARTBEAT, gb32960.CLOCK):
            return True
        vin = records.key_of(frame) or ""
        return self._context.lets_in(vin) and await self._speaks_as(frame, vin, self._platform)

    async def _allows_from_a_vehicle(self, frame: Frame) -> bool:
        command = frame.message_id
        vin = records.key_of(frame) or ""
        self._vin = self._vin or frame.terminal
        if frame.terminal != self._vin or not self._context.lets_in(vin):
            return False
        if command == gb32960.VEHICLE_LOGIN and frame.status is Status.OK:
            self._identity = ICCID + frame.fields["iccid"]
        elif self._identity is None and self._context.accept is Accept.ANYONE:
            self._identity = ""
        if self._identity is None:
            return command == gb32960.CLOCK
        is_allowed = await self._speaks_as(frame, vin, self._identity)
        if command == gb32960.VEHICLE_LOGOUT or not is_allowed:
            self._identity = None
        return is_allowed

    async def _speaks_as(self, frame: Frame, vin: str, identity: str) -> bool:
        """A terminal is stored when it logs in or reports, and not for a mere heartbeat."""
        self.terminal = Terminal(GB32960, vin, identity)
        if frame.fixes or "iccid" in frame.fields:
            return await self._context.terminals.meet(self.terminal)
        return True

    def _platform_of(self, login: Frame) -> str | None:
        """Return the identity of the platform that logs in, or None if its user or its password is wrong."""
        user: str = login.fields.get("user", "")
        password = self._context.settings.gateway_platform_passwords.get(user)
        wanted = password.get_secret_value().encode() if password else b""
        if wanted and secrets.compare_digest(wanted, login.secret):
            return PLATFORM + user
        return None
