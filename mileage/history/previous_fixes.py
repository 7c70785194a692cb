"""What the enriched feed remembers of each vehicle. It is read for every batch, so any process can take over."""

import sqlalchemy as sa
from msgspec import Struct, json

from mileage.db.database import BY_KEY, merge, pairs_in
from mileage.distance.derived_speed import Previous
from mileage.history import history_schema


class Remembered(Struct, array_like=True, gc=False):
    """It is stored, so fields are only ever added at the end."""

    previous: Previous
    partition: int
    offset: int
    kafka_ms: int
    """Of the vehicle's last record that is on the enriched topic."""


_decode = json.Decoder(Remembered).decode


def read(connection: sa.Connection, reader: str, keys: list[str]) -> dict[str, Remembered]:
    sql = f"SELECT folded_key, state FROM mileage_previous_fix {BY_KEY} WHERE reader = ? AND folded_key IN ({{keys}})"
    return {key: _decode(state) for key, state in pairs_in(connection, sql, reader, keys=keys)}


def write(connection: sa.Connection, reader: str, states: dict[str, Remembered]) -> None:
    """A process that has lost its partition moves none back."""
    rows = [
        (reader, key, json.encode(each).decode(), (each.previous.suspect or each.previous.fix).time_ms)
        for key, each in sorted(states.items())
    ]
    changes = (
        f"{name} = CASE WHEN new(newest_ms) >= newest_ms THEN new({name}) ELSE {name} END"
        for name in ("state", "newest_ms")
    )
    merge(connection, history_schema.previous_fixes, rows, changes)
