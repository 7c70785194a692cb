"""Deciding whether a terminal that has not been seen before counts at once, or is held until a person admits it."""

import sqlalchemy as sa

from mileage.identity import GB32960, JT808, MQTT, folded
from mileage.point import Terminal
from mileage.store import assignments, bindings, days, labels, terminals, vehicles
from mileage.store.terminals import Known
from mileage.terminal_identity import DEVICE, meant_by

IDENTIFY_WITHIN_MS = 30 * 86_400_000
"""After an upgrade, a terminal whose identity was not kept has this long to give it. Later, anyone might."""
_SOURCES_OF_TERMINALS = {JT808, GB32960, MQTT}


def meet(connection: sa.Connection, terminal: Terminal, now_ms: int, was_held: bool = False) -> Known:
    """The terminal's row, which is made if it is new.

    One that the register names is admitted. Any other is held if its vehicle already has a terminal or a customer,
    or if it `was_held` in a database that has been restored since.
    """
    terminals.latest_version(connection, for_update=True)  # else two could each be a vehicle's first
    of_sender = terminals.of_senders(connection, [terminal.sender])
    if known := terminals.among(of_sender, terminal):
        return known

    vehicle = _Vehicle(connection, terminal.sender)
    is_named = terminal.identity.lower() in vehicle.named | vehicle.named_by_bindings
    for each in of_sender.get(folded(terminal.sender), ()):
        is_unidentified = each.protocol == terminal.protocol and each.identity is None
        is_in_time = now_ms < each.first_seen_ms + IDENTIFY_WITHIN_MS
        if is_unidentified and (is_named or (is_in_time and not vehicle.named)):
            return terminals.change(connection, each.id, identity=terminal.identity)

    is_held = not is_named and (was_held or vehicle.has_a_terminal() or vehicle.has_a_customer())
    return terminals.add(connection, terminal, is_held, now_ms)


class _Vehicle:
    """What is known of a sender's vehicle. A sender whose binding has moved has several, and all of them count."""

    def __init__(self, connection: sa.Connection, sender: str) -> None:
        self._connection = connection
        history = bindings.of_key(connection, sender)
        self._owners = {vehicles.spelling(connection, sender) or sender, *(each.vin for each in history)}

        entered = labels.read(connection, labels.Kind.TERMINAL, self._owners)
        self.named = {identity for label in entered for identity in meant_by(label.value)}
        """The identities that were entered as its terminals."""
        self.named_by_bindings = {DEVICE + each.device_id.lower() for each in history if each.device_id}

    def has_a_terminal(self) -> bool:
        """Also one that has not connected yet, or whose points come through another platform."""
        if self.named or self.named_by_bindings:
            return True
        keys = [*self._owners, *(each.key for each in bindings.to_vehicles(self._connection, self._owners))]
        if terminals.of_senders(self._connection, keys):
            return True
        sources = days.sources_by_vehicle(self._connection, keys)
        return any(source in _SOURCES_OF_TERMINALS for some in sources.values() for source in some)

    def has_a_customer(self) -> bool:
        """At any time, since a terminal may send points of any date."""
        return bool(assignments.read(self._connection, self._owners))
