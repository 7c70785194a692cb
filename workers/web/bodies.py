"""Reading a request's body within limits of size and time, whether or not it says how long it is."""

import asyncio
import time

from starlette.requests import Request
from starlette.types import Message as AsgiMessage

from mileage.core.messages import Message
from workers.web.refusals import Refusal

LONGEST_PAUSE_S = 15.0
SLOWEST_BYTES_PER_S = 1000
"""Each pause uses up the sender's time, and each byte earns some back. So a body that only drips ends too."""


class LimitedBody:
    """Stands in for a request's `receive`. Nothing is read until that is called."""

    def __init__(self, request: Request, most_bytes: int) -> None:
        """Raises a 413 if the request says that its body is too large."""
        self._receive = request.receive
        self._most_bytes = most_bytes
        self._size = 0
        self._time_left_s = LONGEST_PAUSE_S
        self._is_whole = False
        self._check_size(int(request.headers.get("content-length", 0)))

    async def receive(self) -> AsgiMessage:
        """Raises a 413 once the body is too large, and a 408 once it is too slow."""
        if self._is_whole:
            return await self._receive()
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._time_left_s):
                message = await self._receive()
        except TimeoutError:
            too_slow = Message("the body did not arrive in time: send it again")
            raise Refusal(408, too_slow, {"Connection": "close"}) from None
        size = len(message.get("body", b""))
        self._size += size
        self._check_size(self._size)
        waited_s = time.monotonic() - began
        self._time_left_s = min(LONGEST_PAUSE_S, self._time_left_s - waited_s + size / SLOWEST_BYTES_PER_S)
        self._is_whole = not message.get("more_body", False)
        return message

    def _check_size(self, size: int) -> None:
        if size <= self._most_bytes:
            return
        if self._most_bytes < 1 << 20:
            raise Refusal(413, Message("the body may be {size} KB at most", size=self._most_bytes >> 10))
        raise Refusal(413, Message("the body may be {size} MB at most: send it in parts", size=self._most_bytes >> 20))
