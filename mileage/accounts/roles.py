"""What a token's role lets it do."""

from enum import StrEnum

from mileage.changes import log
from mileage.days.store import Store


class Role(StrEnum):
    METRICS = "metrics"
    INGEST = "ingest"
    READ = "read"
    CLERK = "clerk"
    WRITE = "write"

    def includes(self, other: "Role") -> bool:
        """Whether this role may do all that the other may."""
        return other is self or other in _NARROWER[self]


_NARROWER: dict[Role, set[Role]] = {
    Role.METRICS: set(),
    Role.INGEST: set(),
    Role.READ: {Role.METRICS},
    Role.CLERK: {Role.METRICS, Role.INGEST, Role.READ},
    Role.WRITE: {Role.METRICS, Role.INGEST, Role.READ, Role.CLERK},
}

CLERKS_ACTIONS = frozenset(
    {"import", "replace", "undo"}
    | {"exclude", "adjust", "reading", "readings", "settle", "service", "mark", "priority", "zones"}
    | {"register", "calibrate", "bind", "unbind", "admit"}
    | {"customer", "assign", "accept", "jobs", "confirm", "dispute"}
)
"""The actions of the log that a clerk can make. Any other, and so any new one, takes the role `write`."""


def needed_to_undo(store: Store, entry: int) -> Role:
    """The role that it takes to make a change like this line of the log. Raises `NotFound` if there is no such line."""
    with store.engine.connect() as connection:
        action = log.line(connection, entry).action
    return Role.CLERK if action in CLERKS_ACTIONS else Role.WRITE
