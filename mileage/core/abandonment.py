"""Stopping a read once nobody waits for its answer."""

from contextvars import ContextVar
from threading import Event

import sqlalchemy as sa

_caller_left: ContextVar[Event | None] = ContextVar("caller_left", default=None)


class Abandoned(BaseException):
    """Like an interrupt, it is no `Exception`, so that nothing takes it for a fault in the data and carries on."""


def watch(caller_left: Event) -> None:
    """Once the event is set, the work of this task, and of the threads that it hands work to, stops at a `check`."""
    _caller_left.set(caller_left)


def check() -> None:
    """Raises `Abandoned` if the caller has left. It does so once, so that cleaning up can still use the database."""
    caller_left = _caller_left.get()
    if caller_left is not None and caller_left.is_set():
        caller_left.clear()
        raise Abandoned


def check_before_each_query(engine: sa.Engine) -> None:
    sa.event.listen(engine, "before_cursor_execute", lambda *_: check())
