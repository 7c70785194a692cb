"""Making sure that a batch from Kafka follows on from what the database has."""

from msgspec import Struct

from mileage.days import offsets
from mileage.days.offsets import Position
from mileage.days.store import Store
from mileage.db.database import transaction


class Continuation(Struct, array_like=True, gc=False):
    """What a bridge sends along with a batch."""

    expected: list[Position]
    """What the database has already confirmed."""
    reached: list[Position]
    """How far earlier batches have brought it since. It is to note these."""


def follow_on(store: Store, continuation: Continuation) -> list[Position] | None:
    """Note what was reached, and return None. If the database is behind, note nothing and return where it stands.

    It is behind after a restore. The batch must then wait, or it would overtake the points that were lost.
    """
    if not (continuation.expected or continuation.reached):
        return None
    only_reads = not continuation.reached  # as for most batches, which are spared a transaction's checks and commit
    with store.engine.connect() if only_reads else transaction(store.engine) as connection:
        stored = offsets.read(connection, {each.topic for each in continuation.expected})
        if offsets.falls_short(stored, continuation.expected):
            return stored
        offsets.advance(connection, continuation.reached)
    return None
