"""Closing a connection on which no request is being served."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_S = 10.0


class TimedConnection(H11Protocol):
    """Uvicorn's own timer starts only after a reply, and any byte stops it for good.

    This one bounds the wait for a request's head, and for the rest of a body that was refused unread.
    """

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(IDLE_S, self._close_if_idle)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
