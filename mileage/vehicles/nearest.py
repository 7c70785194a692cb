"""Which vehicle a user may have meant by a key that is not stored."""

import heapq
from difflib import get_close_matches
from itertools import takewhile
from operator import eq

import sqlalchemy as sa

from mileage.core.identity import PHONE_KEY_PREFIX, bare_phone, is_printable, letters
from mileage.core.messages import AND, Message, joined
from mileage.vehicles import bindings, vehicle_keys, vehicle_schema

COMPARED_KEYS = 200


def suggestion(connection: sa.Connection, typed: str) -> Message:
    """The end of a sentence that says the key is unknown."""
    typed = typed.strip()[:70]
    if typed and is_printable(typed):
        if key := _as_phone(connection, typed):
            return with_binding(connection, key, Message("that phone's key is {key!r}", key=key))
        if registered := _by_registration(connection, typed):
            return registered
        if key := _near_spelling(connection, typed):
            return with_binding(connection, key, Message("the nearest key is {key!r}", key=key))
    return Message("a report without the vehicle filter lists the keys")


def with_binding(connection: sa.Connection, key: str, clause: Message) -> Message:
    """Add to a clause about a key the vehicles that it is bound to, if there are any."""
    vins = sorted({binding.vin for binding in bindings.of_key(connection, key)})
    if not vins:
        return clause
    return Message("{clause}, and it is bound to {vehicles}", clause=clause, vehicles=joined(map(repr, vins), AND))


def _as_phone(connection: sa.Connection, typed: str) -> str | None:
    """The key of the phone with that number, as it was typed or without leading zeros."""
    as_typed = vehicle_keys.spelling(connection, PHONE_KEY_PREFIX + typed)
    return as_typed or vehicle_keys.spelling(connection, PHONE_KEY_PREFIX + bare_phone(typed.lower()))


def _by_registration(connection: sa.Connection, typed: str) -> Message | None:
    """A suggestion from the plates and device ids that terminals registered with, which are only their own word."""
    wanted = letters(typed)
    if not wanted:
        return None
    columns = vehicle_schema.registrations.c
    rows = connection.execute(sa.select(columns.phone, columns.plate, columns.device_id)).all()
    phones_by_label = {
        Message("plate"): {row.phone for row in rows if letters(row.plate) == wanted},
        Message("device id"): {row.phone for row in rows if letters(row.device_id) == wanted},
    }
    for label, phones in phones_by_label.items():
        spellings = (vehicle_keys.spelling(connection, PHONE_KEY_PREFIX + phone) for phone in sorted(phones)[:5])
        if keys := [key for key in spellings if key]:
            clause = Message("that is the {label} of {keys}", label=label, keys=joined(map(repr, keys), AND))
            return with_binding(connection, keys[-1], clause)
    return None


def _near_spelling(connection: sa.Connection, typed: str) -> str | None:
    """The stored key that ends in the text, or else the one that is most like it."""
    wanted = letters(typed)
    stored = connection.scalars(sa.select(vehicle_schema.vehicles.c.vehicle_key))
    key_by_letters = {letters(key): key for key in stored}

    def shared_at_both_ends(text: str) -> int:
        return _shared_start(text, wanted) + _shared_start(text[::-1], wanted[::-1])

    # difflib would take seconds over a whole fleet.
    likely = heapq.nlargest(COMPARED_KEYS, key_by_letters, key=shared_at_both_ends)
    # People quote a VIN by its end.
    ending_in_it = [text for text in likely if len(wanted) >= 4 and text.endswith(wanted)]
    matches = ending_in_it or get_close_matches(wanted, likely, 1)
    return key_by_letters[matches[0]] if matches else None


def _shared_start(one: str, other: str) -> int:
    """How many characters the two have in common before they first differ."""
    return sum(takewhile(bool, map(eq, one, other)))
