"""Closing a connection on which no request is being served, or whose client has stopped reading its reply."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_S = 10.0
STALLED_S = 30.0


class TimedConnection(H11Protocol):
    """Uvicorn's own timer starts only after a reply, and any byte stops it for good.

    This one bounds the wait for a request's head, and for the rest of a body that was refused unread. A second one
    runs while a reply waits for its client to read, since that request holds one of its token's turns.
    """

    _timer: asyncio.TimerHandle | None = None
    _stall_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        self._stop_stall_timer()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_stall_timer()

    def resume_writing(self) -> None:
        self._stop_stall_timer()
        super().resume_writing()

    def _start_stall_timer(self) -> None:
        unsent_bytes = self.transport.get_write_buffer_size()
        self._stall_timer = self.loop.call_later(STALLED_S, self._abort_if_stalled, unsent_bytes)

    def _stop_stall_timer(self) -> None:
        if self._stall_timer is not None:
            self._stall_timer.cancel()

    def _abort_if_stalled(self, unsent_bytes_before: int) -> None:
        if self.transport.get_write_buffer_size() < unsent_bytes_before:
            self._start_stall_timer()
        else:
            self.transport.abort()  # closing would wait for the client to read the rest

    def _start_timer(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(IDLE_S, self._close_if_idle)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
