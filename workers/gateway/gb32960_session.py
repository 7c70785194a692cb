"""One GB/T 32960 connection: a vehicle that speaks for itself, or a platform that speaks for many."""

import secrets

from mileage.protocols import gb32960
from mileage.protocols.frame import Frame, Status
from workers.gateway import records
from workers.gateway.context import Context
from workers.gateway.directory import Accept


class Gb32960Session:
    def __init__(self, context: Context) -> None:
        self.splitter = gb32960.Splitter()
        self._context, self._vin, self._logged_in, self._is_platform = context, "", False, False

    @property
    def is_admitted(self) -> bool:
        return self._logged_in or self._is_platform

    async def handle(self, data: bytes, now_ms: int) -> tuple[Frame, bytes]:
        frame = records.parse(gb32960.unwrap(data), self._context.settings)
        if not frame.header or frame.status is Status.BAD_CHECKSUM or frame.fields["flag"] != gb32960.REQUEST:
            return frame, b""
        if not self._allows(frame):
            frame.status = Status.REFUSED
        flag = gb32960.SUCCESS if frame.status in (Status.OK, Status.PARTIAL) else gb32960.ERROR
        return frame, gb32960.reply(frame, flag, now_ms)

    def _allows(self, frame: Frame) -> bool:
        context, command = self._context, frame.message_id
        if command == gb32960.PLATFORM_LOGIN:
            password = context.settings.gateway_platform_passwords.get(frame.fields.get("user", ""))
            wanted = password.get_secret_value().encode() if password else b""
            self._is_platform = bool(wanted) and secrets.compare_digest(wanted, frame.secret)
            return self._is_platform
        if command == gb32960.PLATFORM_LOGOUT:
            was_platform, self._is_platform = self._is_platform, False
            return was_platform
        if self._is_platform:
            return command in (gb32960.HEARTBEAT, gb32960.CLOCK) or context.admits(records.key_of(frame))
        self._vin = self._vin or frame.terminal
        if frame.terminal != self._vin or not context.admits(records.key_of(frame)):
            return False
        logs_in = command == gb32960.VEHICLE_LOGIN and frame.status is Status.OK
        allowed = self._logged_in or logs_in or context.accept is Accept.ANYONE
        self._logged_in = allowed and command != gb32960.VEHICLE_LOGOUT
        return allowed or command == gb32960.CLOCK
