"""Limiting how many requests one token has under way, so that it cannot take the server from the others."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from mileage.accounts.tokens import Holder
from mileage.core.messages import Message
from workers.web.refusals import Refusal

WORKING = 4
OPEN = 16
"""With those that wait for their turn. A page makes several calls at once, and a few people may share a token."""


@dataclass
class _Requests:
    working: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(WORKING))
    open: int = 0


class Turns:
    """Only the event loop may use it. A session counts toward the token that began it."""

    def __init__(self) -> None:
        self._by_holder = defaultdict[Holder, _Requests](_Requests)

    @asynccontextmanager
    async def taken(self, holder: Holder, client_left: asyncio.Event) -> AsyncIterator[bool]:
        """Waits for the holder's turn, and gives False if the client left first. Raises a 429 if too many wait."""
        requests = self._by_holder[holder]
        if requests.open >= OPEN:
            problem = Message("this token has {count} requests under way: wait for them, and try again", count=OPEN)
            raise Refusal(429, problem, {"Retry-After": "1"})
        requests.open += 1
        turn = asyncio.create_task(requests.working.acquire())
        leaving = asyncio.create_task(client_left.wait())
        try:
            await asyncio.wait([turn, leaving], return_when=asyncio.FIRST_COMPLETED)
            yield not client_left.is_set()
        finally:
            requests.open -= 1
            leaving.cancel()
            if turn.done():
                requests.working.release()
            else:
                turn.cancel()
