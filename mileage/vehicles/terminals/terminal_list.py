"""The list of terminals."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from mileage.core import clock
from mileage.core.identity import PHONE_KEY_PREFIX, folded
from mileage.core.messages import COMMA, Message, joined
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.vehicles import bindings, vehicle_keys
from mileage.vehicles.terminals import terminal_table
from mileage.vehicles.terminals.terminal_table import Known

COLUMNS = ["id", "status", "vehicle", "protocol", "sender", "identity", "first_seen", "held_points"]


def listed(store: Store, keys: Collection[str] | None, only_held: bool) -> list[dict[str, Any]]:
    """A row for each terminal of these vehicles, or with None of all. Those that are held come first."""
    now_ms = clock.now_ms()
    with snapshot(store.engine) as connection:
        known = terminal_table.read(connection, only_held)
        histories = bindings.histories(connection, {each.sender for each in known})
        held_points = terminal_table.held_points(connection, [each for each in known if each.is_held])

    wanted = None if keys is None else set(map(folded, keys))
    rows = []
    for each in sorted(known, key=lambda each: not each.is_held):
        vehicle = bindings.owner_at(histories.get(each.sender, ()), each.sender, now_ms)
        if wanted is None or wanted & {folded(vehicle), folded(each.sender)}:
            rows.append(
                {
                    "id": each.id,
                    "status": "held" if each.is_held else "admitted",
                    "vehicle": vehicle,
                    "protocol": each.protocol,
                    "sender": each.sender.removeprefix(PHONE_KEY_PREFIX),
                    "identity": each.identity or "",
                    "first_seen": store.calendar.show(each.first_seen_ms - each.first_seen_ms % 1000),
                    "held_points": sum(held_points.get(each.id, {}).values()),
                }
            )
    return rows


def vehicle_of(connection: sa.Connection, known: Known, time_ms: int) -> str:
    """The vehicle that the terminal's points count toward at the instant."""
    sender = vehicle_keys.spelling(connection, known.sender) or known.sender
    return bindings.owner_at(bindings.of_key(connection, sender), sender, time_ms)


def described(known: Known) -> Message:
    """How the log names the terminal."""
    facts = known.protocol, known.sender.removeprefix(PHONE_KEY_PREFIX), known.identity
    return Message("terminal {number} ({facts})", number=known.id, facts=joined(filter(None, facts), COMMA))
