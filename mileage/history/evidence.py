"""The raw frames behind a vehicle's points, a page at a time."""

import re
from contextlib import closing
from typing import Any

from msgspec import json

from mileage.core.errors import MileageError
from mileage.core.identity import MQTT, folded
from mileage.core.point import EARLIEST_MS, LATEST_MS, MAX_CLOCK_LEAD_MS
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.history.lines import NS_PER_MS, stored_tag
from mileage.history.server import HistoryServer
from mileage.vehicles import bindings
from mileage.vehicles.register import Register

COLUMNS = ["received", "first", "last", "protocol", "sender", "parse_status", "size", "hex", "text", "parsed"]
MAX_PAGE = 1000

_STORED = "seq, received_ms, first_ms, last_ms, protocol, sender, parse_status, size, encoding, payload, parsed"


def frames(store: Store, typed: str, from_ms: int, until_ms: int, cursor: str | None, limit: int) -> dict[str, Any]:
    """Those with a point in the period, however late they came, and those without points that came in it.

    They are in the order of their receipt, so a late frame never shifts a page.
    """
    if from_ms >= until_ms:
        raise MileageError("the period's end is excluded, so it must be after its start")
    if cursor and not re.fullmatch(r"[1-4]?[0-9]{18}", cursor):
        raise MileageError("the cursor is not one that an earlier page gave")
    from_ms, until_ms = (max(EARLIEST_MS, min(time_ms, LATEST_MS)) for time_ms in (from_ms, until_ms))
    senders = " OR ".join(
        f"(sender = '{stored_tag(folded(key))}' AND first_ms < {end_ms} AND last_ms >= {start_ms})"
        for key, start_ms, end_ms in _senders(store, typed, from_ms, until_ms)
    )
    after_ns = max(int(cursor or 0), (from_ms - MAX_CLOCK_LEAD_MS) * NS_PER_MS)
    sql = f"SELECT {_STORED} FROM raw_frames WHERE _ts > {after_ns} AND ({senders}) ORDER BY _ts LIMIT {limit + 1}"
    with closing(HistoryServer(store.settings)) as server:
        rows = server.query(sql)
    more = len(rows) > limit and str(rows[limit - 1][1] * NS_PER_MS + rows[limit - 1][0])
    return {"items": [_item(store, *row[1:]) for row in rows[:limit]], "next_cursor": more or None}


def _senders(store: Store, typed: str, from_ms: int, until_ms: int) -> list[tuple[str, int, int]]:
    """The vehicle itself, and each key for the time that it was bound to it. An unknown one is taken as typed."""
    with snapshot(store.engine) as connection:
        register = Register(connection, store.calendar)
        is_known = register.find(typed, from_ms, until_ms)
        vehicle = register.one(typed, from_ms, until_ms) if is_known else typed.strip()
        histories = bindings.ever_bound_to(connection, vehicle)
    found = [(vehicle, from_ms, until_ms)]
    for key, history in histories.items():
        for binding, end_ms in zip(history, [*(each.from_ms for each in history[1:]), until_ms], strict=True):
            if binding.vin == vehicle and binding.from_ms < until_ms and from_ms < end_ms:
                found.append((key, max(from_ms, binding.from_ms), min(until_ms, end_ms)))
    return found


def _item(store: Store, *stored: Any) -> dict[str, Any]:
    *times_ms, protocol, sender, status, size, encoding, payload, parsed = stored
    data = (payload or "").encode() if encoding == "text" else bytes.fromhex(payload or "")
    text = data.decode(errors="replace") if protocol == MQTT else None
    values = *map(store.calendar.show, times_ms), protocol, sender, status, size, data.hex(), text, json.decode(parsed)
    return dict(zip(COLUMNS, values, strict=True))
