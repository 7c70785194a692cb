"""What the enriched feed remembers of each vehicle. It is read for every batch, so any process can take over."""

import sqlalchemy as sa
from msgspec import Struct, json

from mileage.db.database import BY_KEY, fields_in, merge
from mileage.distance.derived_speed import Previous
from mileage.history import history_schema


class Remembered(Struct, array_like=True, gc=False):
    """A vehicle's previous fix, and the record that it came in. It is stored, so fields are only added at the end."""

    previous: Previous
    partition: int
    offset: int
    kafka_ms: int
    """These three name the vehicle's last record that has reached the enriched topic."""


_decode = json.Decoder(Remembered).decode


def read(connection: sa.Connection, reader: str, keys: list[str]) -> dict[str, Remembered]:
    """Return what this reader remembers of each of the folded keys that it knows."""
    sql = f"SELECT folded_key, state FROM mileage_previous_fix {BY_KEY} WHERE reader = ? AND folded_key IN ({{keys}})"
    return {key: _decode(state) for key, state in fields_in(connection, sql, reader, keys=keys)}


def write(connection: sa.Connection, reader: str, states: dict[str, Remembered]) -> None:
    """Store each state unless a newer one is stored, so that a process that has lost its partition moves none back."""
    rows = []
    for key, state in sorted(states.items()):
        newest_fix = state.previous.suspect or state.previous.fix
        rows.append((reader, key, json.encode(state).decode(), newest_fix.time_ms))
    # MySQL assigns from left to right, so `newest_ms` must come last.
    unless_older = [
        f"{name} = CASE WHEN new(newest_ms) >= newest_ms THEN new({name}) ELSE {name} END"
        for name in ("state", "newest_ms")
    ]
    merge(connection, history_schema.previous_fixes, rows, unless_older)
