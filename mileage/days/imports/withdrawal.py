"""Taking an import's points out of their days, and putting them back.

Either is done by negating the origin of the import's chunks, and refolding the days. No point is deleted.
"""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import log
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.point import in_time_order
from mileage.days import tracks
from mileage.days.day import DayKey
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.imports import import_table
from mileage.days.imports.spool import BATCH_DAYS, BATCH_POINTS
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db.retry import retrying

_STATES = {
    None: Message("back"),
    import_table.UNDOING: Message("undoing"),
    import_table.UNDONE: Message("undone"),
    import_table.REPLACING: Message("replacing"),
    import_table.REPLACED: Message("replaced"),
}
"""What a message calls each `fate` of an import."""


class Origin(NamedTuple):
    """What a transaction does on behalf of an import: the origin of the chunks that it adds, and which it takes out."""

    id: int
    entry: int = 0
    """The line of the log that answers for the changes."""
    negates: tuple[int, ...] = ()
    """The imports whose points go out of each day that it touches. A negative id's come back."""
    fate: str | None = None
    """What the import's row must say in that column for the work to go on."""

    def hold(self, tx: DayTransaction) -> None:
        """Lock the import's row until the commit. Raises if another process has undone or replaced it meanwhile."""
        tx.entry = self.entry
        if tx.store.dry_run_connection:
            return
        fate = import_table.locked(tx.connection, self.id).fate
        if fate != self.fate:
            message = Message(
                "import {number} is now {state}, by another command: this one has stopped",
                number=self.id,
                state=_STATES[fate],
            )
            raise MileageError(message)


class Negated(NamedTuple):
    """What one transaction of `negate_everywhere` did."""

    days: int
    changes: list[log.Change]


def check_has_tracks(connection: sa.Connection, number: int) -> None:
    """Refuse to change an import if any of its days has lost its track."""
    if key := import_table.without_track(connection, number):
        message = Message("import {number} cannot be changed, since {cause}", number=number, cause=sealed(key))
        raise MileageError(message)


def check_has_origin(number: int, entry: int | None) -> None:
    """Refuse to change an import that has no line in the log, since its chunks do not name it either."""
    if entry is None:
        message = Message(
            "import {number} was made by an earlier release, which did not mark its points: "
            "use `mileage exclude --bad-points`",
            on_web=(
                "import {number} was made by an earlier release, which did not mark its points: exclude their period"
            ),
            number=number,
        )
        raise MileageError(message)


def sealed(key: DayKey) -> Message:
    """Say that a day is sealed, and what can still be done."""
    return Message(
        "{vehicle} is sealed on {date}, with its track deleted: `mileage adjust` can still change its km",
        on_web="{vehicle} is sealed on {date}, with its track deleted: you can still adjust its km",
        vehicle=key.vehicle,
        date=key.date,
    )


def negate_everywhere(store: Store, origin: Origin) -> Iterator[Negated]:
    """Negate the imports in `origin.negates` on all of their days, yielding after each transaction.

    Only chunks that still have one of those numbers are changed. So each transaction is harmless to repeat, and the
    work can stop anywhere and be begun again.
    """
    for keys in batches(store, origin):
        changes = retrying(negate, store, origin, keys)
        yield Negated(len(keys), changes)


def batches(store: Store, origin: Origin) -> Iterator[list[DayKey]]:
    """Yield the days of the imports in `origin.negates`, each once. A batch that is half full ends with its vehicle."""
    days_by_import = [import_table.days_of(store.engine, abs(number)) for number in origin.negates]
    in_order = merge(*days_by_import, key=lambda day: (day.key.vehicle, day.key.source, day.key.date))

    keys: list[DayKey] = []
    points = 0
    for key, of_each_import in groupby(in_order, attrgetter("key")):
        fullness = max(points / BATCH_POINTS, len(keys) / BATCH_DAYS)
        if fullness >= 1 or (fullness >= 0.5 and key.vehicle != keys[-1].vehicle):
            yield keys
            keys = []
            points = 0
        keys.append(key)
        points += max(day.points for day in of_each_import)
    if keys:
        yield keys


def negate(store: Store, origin: Origin, keys: list[DayKey]) -> list[log.Change]:
    """Negate the imports in `origin.negates` on these days, in one transaction. Returns what changed."""
    with day_transaction(store, list({key.vehicle for key in keys})) as tx:
        origin.hold(tx)
        negate_days(tx, origin, keys)
    return tx.changes


def negate_days(tx: DayTransaction, origin: Origin, keys: Iterable[DayKey]) -> None:
    """Like `negate`, in a transaction that has locked the days' vehicles."""
    changed = []
    for key in keys:
        if tracks.negate(tx.connection, key, list(origin.negates)):
            changed.append(key)
    tx.load(changed)
    for key in changed:
        standing = in_time_order(tx.track(key))
        tx.edit(key).points = len(standing)
    refold_billed(tx, changed)


def refold_billed(tx: DayTransaction, keys: list[DayKey]) -> None:
    """Estimate afresh the days that these loaded ones count toward. Raises if any of those is sealed."""
    billed = sorted({each for key in keys for each in tx.days[key].billed_in(key)})
    tx.lock_too(key.vehicle for key in billed if key.vehicle.upper() not in tx.names)
    tx.load(billed)
    for key in billed:
        if tx.days[key].is_sealed:
            raise MileageError(sealed(key))
        tx.refold(key)
    assign_boundaries(tx, billed)
