"""The raw frames behind a vehicle's points, a page at a time."""

from contextlib import closing
from typing import Any, NamedTuple

from msgspec import json

from mileage.core import paging
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.identity import MQTT, folded
from mileage.core.messages import Message
from mileage.core.point import EARLIEST_MS, LATEST_MS, MAX_CLOCK_LEAD_MS
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.history.lines import NS_PER_MS, stored_tag
from mileage.history.server import HistoryServer
from mileage.vehicles import bindings
from mileage.vehicles.register import Register

COLUMNS = ["received", "first", "last", "protocol", "sender", "parse_status", "size", "hex", "text", "parsed"]
MAX_PAGE = 1000

_TIMESTAMPS_NS = range(10**17, 5 * 10**18)
"""Those that a cursor may have: from 1973 to 2128."""


class _Frame(NamedTuple):
    """A row of `raw_frames`. The fields have its columns' names."""

    seq: int
    received_ms: int
    first_ms: int
    last_ms: int
    protocol: str
    sender: str
    parse_status: str
    size: int
    encoding: str
    payload: str | None
    parsed: str

    @property
    def timestamp_ns(self) -> int:
        """Its `_ts`, by which frames are ordered."""
        return self.received_ms * NS_PER_MS + self.seq


class _Sender(NamedTuple):
    """A key, and the time for which its frames are the vehicle's."""

    key: str
    from_ms: int
    until_ms: int

    def as_sql(self) -> str:
        tag = stored_tag(folded(self.key))
        return f"(sender = '{tag}' AND first_ms < {self.until_ms} AND last_ms >= {self.from_ms})"


def frames(store: Store, typed: str, from_ms: int, until_ms: int, cursor: str | None, limit: int) -> dict[str, Any]:
    """Give a page of frames as `items`, and `next_cursor`.

    They are those with a point in the period, however late they came, and those without points that came in it.
    They are in the order of their receipt, so a late frame never shifts a page.
    """
    if from_ms >= until_ms:
        raise MileageError(Message("the period's end is excluded, so it must be after its start"))
    from_ms = _within_reach(from_ms)
    until_ms = _within_reach(until_ms)
    after_ns = (from_ms - MAX_CLOCK_LEAD_MS) * NS_PER_MS
    if cursor:
        after_ns = max(after_ns, _read_cursor(cursor))

    columns = ", ".join(_Frame._fields)
    senders = " OR ".join(sender.as_sql() for sender in _senders(store, typed, from_ms, until_ms))
    sql = f"SELECT {columns} FROM raw_frames WHERE _ts > {after_ns} AND ({senders}) ORDER BY _ts LIMIT {limit + 1}"
    with closing(HistoryServer(store.settings)) as server:
        found = [_Frame(*row) for row in server.query(sql)]
    page = paging.by_key((((frame.timestamp_ns,), frame) for frame in found), limit)
    return {"items": [_item(store.calendar, frame) for frame in page.rows], "next_cursor": page.next}


def _within_reach(time_ms: int) -> int:
    return max(EARLIEST_MS, min(time_ms, LATEST_MS))


def _read_cursor(cursor: str) -> int:
    (timestamp_ns,) = paging.read_cursor(cursor, paging.number)
    if timestamp_ns not in _TIMESTAMPS_NS:
        raise MileageError(paging.BAD_CURSOR)
    return int(timestamp_ns)


def _senders(store: Store, typed: str, from_ms: int, until_ms: int) -> list[_Sender]:
    """Give the vehicle itself, and each key for the time that it was bound to it. An unknown one is taken as typed."""
    with snapshot(store.engine) as connection:
        register = Register(connection, store.calendar)
        is_known = register.find(typed, from_ms, until_ms)
        vehicle = register.one(typed, from_ms, until_ms) if is_known else typed.strip()
        histories = bindings.ever_bound_to(connection, vehicle)

    senders = [_Sender(vehicle, from_ms, until_ms)]
    for key, history in histories.items():
        ends_ms = [binding.from_ms for binding in history[1:]] + [until_ms]
        for binding, end_ms in zip(history, ends_ms, strict=True):
            overlaps_the_period = binding.from_ms < until_ms and from_ms < end_ms
            if binding.vin == vehicle and overlaps_the_period:
                senders.append(_Sender(key, max(from_ms, binding.from_ms), min(until_ms, end_ms)))
    return senders


def _item(calendar: Calendar, frame: _Frame) -> dict[str, Any]:
    payload = frame.payload or ""
    data = payload.encode() if frame.encoding == "text" else bytes.fromhex(payload)
    return {
        "received": calendar.show(frame.received_ms),
        "first": calendar.show(frame.first_ms),
        "last": calendar.show(frame.last_ms),
        "protocol": frame.protocol,
        "sender": frame.sender,
        "parse_status": frame.parse_status,
        "size": frame.size,
        "hex": data.hex(),
        "text": data.decode(errors="replace") if frame.protocol == MQTT else None,
        "parsed": json.decode(frame.parsed),
    }
