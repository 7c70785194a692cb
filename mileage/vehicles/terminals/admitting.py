"""Admitting a held terminal, and holding an admitted one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mileage.changes import log
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.corrections.entries import Done
from mileage.days.day import DayKey
from mileage.days.imports.withdrawal import sealed
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.vehicles.terminals import held_points, registrations, terminal_table
from mileage.vehicles.terminals.terminal_list import described, vehicle_of
from mileage.vehicles.terminals.terminal_table import Known

ADMIT, HOLD = "admit", "hold"
"""Their actions in the log."""
HELD_AGAIN = Message(
    "It is held again. What it sent while it was admitted stays: `mileage exclude --bad-points` can drop that.",
    on_web="It is held again. What it sent while it was admitted stays: you can exclude that period.",
)
MAX_TERMINALS = 100_000


def admit(store: Store, author: log.Author, numbers: Sequence[int]) -> Done:
    """Each gets a line in the log, and the result has the last. One that is admitted already is passed over."""
    if not 0 < len(numbers) <= MAX_TERMINALS:
        message = Message(
            "give from 1 to {most:,} terminals: `mileage terminals --held` lists their ids",
            on_web="give from 1 to {most:,} terminals, by their ids in the list of held terminals",
            most=MAX_TERMINALS,
        )
        raise MileageError(message)
    with snapshot(store.engine) as connection:
        for number in numbers:
            terminal_table.with_id(connection, number)  # so that a mistyped id admits none

    results = [retrying(_admit_one, store, author, number) for number in dict.fromkeys(numbers)]
    return Done(
        max(each.id for each in results),
        log.merged(change for each in results for change in each.changes),
        tuple(note for each in results for note in each.notes),
    )


@contextmanager
def holding_again(store: Store, number: int) -> Iterator[DayTransaction]:
    """The caller writes the line of the log. Then what the terminal sent while it was held goes out again."""
    with _changing(store, number) as (tx, known, keys):
        if gone := _without_tracks(tx, keys):
            raise MileageError(Message("that cannot be undone, since {why}", why=sealed(gone[0])))
        yield tx
        _hold(tx, known, keys)


def hold(store: Store, author: log.Author, number: int) -> Done:
    """From now on its points wait to be admitted, as do again any that it sent while it was held before."""
    with _changing(store, number) as (tx, known, keys):
        if known.is_held:
            raise MileageError(Message("terminal {number} is held already", number=number))
        vehicle = vehicle_of(tx.connection, known, tx.now_s * 1000)
        tx.entry = log.append(tx.connection, author, HOLD, described(known), vehicle_key=vehicle)
        _hold(tx, known, keys)
    return Done(tx.entry, log.merged(tx.changes), (HELD_AGAIN,))


def _hold(tx: DayTransaction, known: Known, keys: list[DayKey]) -> None:
    held_points.take_out(tx, known, keys)
    terminal_table.change(tx.connection, known.id, is_held=True)


def _without_tracks(tx: DayTransaction, keys: list[DayKey]) -> list[DayKey]:
    tx.load(keys)
    return [key for key in keys if key not in tx.days or tx.days[key].is_sealed]


def _admit_one(store: Store, author: log.Author, number: int) -> Done:
    with _changing(store, number) as (tx, known, keys):
        if not known.is_held:
            return Done(0, [], (Message("Terminal {number} was admitted already.", number=number),))
        vehicle = vehicle_of(tx.connection, known, tx.now_s * 1000)
        details = {"terminal": number}
        tx.entry = log.append(tx.connection, author, ADMIT, described(known), details, vehicle_key=vehicle)
        held_points.put_in(tx, known, keys)
        terminal_table.change(tx.connection, number, is_held=False)
        registrations.show_admitted(tx.connection, known)
        gone = _without_tracks(tx, keys)
    note = Message(
        "What terminal {number} sent for {days} was deleted after MILEAGE_TRACK_RETENTION.",
        number=number,
        days=counted(len(gone), "day"),
    )
    return Done(tx.entry, log.merged(tx.changes), (note,) if gone else ())


@contextmanager
def _changing(store: Store, number: int) -> Iterator[tuple[DayTransaction, Known, list[DayKey]]]:
    """One transaction on the terminal and its days. It locks vehicles before terminals, as the workers do."""
    with day_transaction(store, []) as tx:
        tx.lock_too(key.vehicle for key in _days_of(tx, terminal_table.with_id(tx.connection, number)))
        known = terminal_table.with_id(tx.connection, number, for_update=True)
        keys = _days_of(tx, known)  # a worker may have added one before the lock
        tx.lock_too(key.vehicle for key in keys)
        yield tx, known, keys


def _days_of(tx: DayTransaction, known: Known) -> list[DayKey]:
    return sorted(terminal_table.held_points(tx.connection, [known])[known.id])
