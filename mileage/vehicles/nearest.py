"""Which vehicle a user may have meant by a key that is not stored."""

import heapq
from difflib import get_close_matches
from itertools import takewhile
from operator import eq

import sqlalchemy as sa

from mileage.core.identity import PHONE_KEY_PREFIX, bare_phone, is_printable, letters
from mileage.vehicles import bindings, vehicle_keys, vehicle_schema

COMPARED_KEYS = 200


def suggestion(connection: sa.Connection, typed: str) -> str:
    """The end of a sentence that says the key is unknown."""
    typed = typed.strip()[:70]
    if typed and is_printable(typed):
        phone_key = PHONE_KEY_PREFIX + bare_phone(typed.lower())
        for written in (PHONE_KEY_PREFIX + typed, phone_key):
            if key := vehicle_keys.spelling(connection, written):
                return f"that phone's key is {key!r}{bound_to(connection, key)}"
        if labelled := _by_label(connection, typed):
            return labelled
        if key := _near_spelling(connection, typed):
            return f"the nearest key is {key!r}{bound_to(connection, key)}"
    return "a report without the vehicle filter lists the keys"


def bound_to(connection: sa.Connection, key: str) -> str:
    """A clause to add to a sentence about a bound key, or nothing."""
    vins = sorted({binding.vin for binding in bindings.of_key(connection, key)})
    return f", and it is bound to {' and '.join(map(repr, vins))}" if vins else ""


def _by_label(connection: sa.Connection, typed: str) -> str | None:
    """The plates and device ids that terminals registered with, which are only their own word."""
    registered, wanted = vehicle_schema.registrations.c, letters(typed)
    rows = (
        connection.execute(sa.select(registered.phone, registered.plate, registered.device_id)).all() if wanted else []
    )
    for column, label in ((1, "plate"), (2, "device id")):
        owners = sorted({PHONE_KEY_PREFIX + row[0] for row in rows if letters(row[column]) == wanted})[:5]
        if keys := [key for owner in owners if (key := vehicle_keys.spelling(connection, owner))]:
            return f"that is the {label} of {' and '.join(map(repr, keys))}{bound_to(connection, keys[-1])}"
    return None


def _near_spelling(connection: sa.Connection, typed: str) -> str | None:
    wanted = letters(typed)
    keys = {letters(key): key for key in connection.scalars(sa.select(vehicle_schema.vehicles.c.vehicle_key))}

    def shared_ends(key: str) -> int:
        return sum(sum(takewhile(bool, map(eq, key[::way], wanted[::way]))) for way in (1, -1))

    likely = heapq.nlargest(COMPARED_KEYS, keys, key=shared_ends)  # difflib would take seconds over a whole fleet
    endings = [key for key in likely if len(wanted) >= 4 and key.endswith(wanted)]  # people quote a VIN by its end
    return next((keys[key] for key in endings or get_close_matches(wanted, likely, 1)), None)
