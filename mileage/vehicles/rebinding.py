"""Changing a key's bindings, and moving its stored days and corrections to match."""

from datetime import date

from mileage.core.errors import MileageError
from mileage.corrections import correction_table
from mileage.corrections.booking import book, follow_readings
from mileage.corrections.correction_table import CorrectionKind
from mileage.days import day_table, owners
from mileage.days.day import DayKey
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.transaction import DayTransaction
from mileage.jobs import job_schema, job_table
from mileage.vehicles import bindings, handovers
from mileage.vehicles.bindings import Binding


def change(tx: DayTransaction, keys: list[str], old: list[Binding], new: list[Binding]) -> int:
    """`keys` are the key's stored spellings. Returns how many days moved."""
    for binding in old:
        bindings.delete(tx.connection, binding)
    for binding in new:
        bindings.write(tx.connection, binding, tx.store.calendar)
    rebilled = _move_corrections(tx, keys)
    job_table.follow_bindings(tx.connection, job_schema.jobs.c.given_key.in_(keys))
    moved = _follow_bindings(tx, keys)
    handovers.redo(tx, [*old, *new][0].key)
    follow_readings(tx)
    book(tx, rebilled)
    return moved


def billed_to(tx: DayTransaction, key: str, time_ms: int) -> str:
    return bindings.owner_at(bindings.of_key(tx.connection, key), key, time_ms)


def _move_corrections(tx: DayTransaction, keys: list[str]) -> set[str]:
    """A key's readings and adjustments go where its points go. Returns the vehicles that lose or gain one."""
    changed = set()
    for row in (row for key in keys for row in correction_table.find(tx.connection, vehicle_key=key)):
        if (
            row.kind != CorrectionKind.EXCLUSION
            and (owner := billed_to(tx, row.vehicle_key, row.from_ms)) != row.billed_to
        ):
            correction_table.bill_to(tx.connection, row.entry, owner)
            changed |= {owner, row.billed_to}
    tx.reload_corrections()
    return changed


def _follow_bindings(tx: DayTransaction, names: list[str]) -> int:
    keys = [key for name in names for key in day_table.keys_of(tx.connection, name, date.min, date.max)]
    tx.load(keys)
    keys = [key for key in keys if tx.days[key].chunks or tx.days[key].tail]  # the others have no points to move
    bound = owners.of_bound(tx, keys)
    tx.load(each for key in keys for each in tx.days[key].billed_in(key))
    wanted = {key: bound.get(key, {key.vehicle: ()}) for key in keys}
    moves = {key: new for key, new in wanted.items() if new != owners.stored(tx, key)}
    touched = {*moves, *owners.load(tx, moves), *(each for key in moves for each in tx.days[key].billed_in(key))}
    _refuse_sealed(tx, touched)

    for key, new in moves.items():
        owners.untie(tx, key)
        owners.tie(tx, key, new)
        for billed in (tx.days[key.of(vehicle)] for vehicle in new):
            if not billed.estimate.points:
                billed.rules_id = tx.days[key].rules_id
    for key in sorted(touched):
        tx.refold(key)
    assign_boundaries(tx, touched, handed_over=())
    return len(moves)


def _refuse_sealed(tx: DayTransaction, keys: set[DayKey]) -> None:
    if sealed := [key for key in keys if key in tx.days and tx.days[key].is_sealed]:
        key = max(sealed)
        raise MileageError(f"{key.vehicle} is sealed on {key.date}, with its track deleted: bind from a later date")
