"""Changing a key's bindings, and moving its stored days and corrections to match."""

from datetime import date

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.corrections import correction_table
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.corrections.rows import follow_factors, follow_on_timelines
from mileage.days import day_table, owners
from mileage.days.day import DayKey
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.transaction import DayTransaction
from mileage.jobs import job_schema, job_table
from mileage.vehicles import bindings, handovers
from mileage.vehicles.bindings import Binding


def change(tx: DayTransaction, keys: list[str], old: list[Binding], new: list[Binding]) -> int:
    """Put a key's new bindings in place of the old, and move all that follows them. Returns how many days moved.

    `keys` are the key's stored spellings. The caller has locked them and the vehicles.
    """
    for binding in old:
        bindings.delete(tx.connection, binding)
    for binding in new:
        bindings.write(tx.connection, binding, tx.store.calendar)
    differing = set(old) ^ set(new)
    from_ms = min(binding.from_ms for binding in differing or new)  # nothing earlier has another owner than before
    rebilled = _move_corrections(tx, keys, from_ms)
    job_table.follow_bindings(tx.connection, job_schema.jobs.c.given_key.in_(keys))
    moved = _move_days(tx, keys, tx.store.calendar.date_of(from_ms))
    follow_factors(tx, rebilled)
    handed_over = handovers.redo(tx, [*old, *new][0].key, from_ms)
    follow_on_timelines(tx, rebilled, handed_over)
    return moved


def billed_to(tx: DayTransaction, key: str, time_ms: int) -> str:
    """The vehicle that the key is bound to at the instant, or else the key itself."""
    return bindings.owner_at(bindings.of_key(tx.connection, key), key, time_ms)


def _move_corrections(tx: DayTransaction, keys: list[str], from_ms: int) -> list[Correction]:
    """A key's readings, adjustments and factors go where its points go. Returns each that moved, before and after."""
    changed = []
    for key in keys:
        for row in correction_table.entered_under(tx.connection, key, from_ms):
            if row.kind == CorrectionKind.EXCLUSION:
                continue
            owner = billed_to(tx, row.vehicle_key, row.from_ms)
            if owner != row.billed_to:
                correction_table.bill_to(tx.connection, row.entry, owner)
                changed += [row, row._replace(billed_to=owner)]
    tx.reload_corrections()
    return changed


def _move_days(tx: DayTransaction, spellings: list[str], first: date) -> int:
    """Make the key's days from a date on count toward the vehicles that its bindings name. Returns how many moved."""
    moves = _wanted_moves(tx, spellings, first)
    new_owners = owners.load(tx, moves)
    old_owners = [billed for key in moves for billed in tx.days[key].billed_in(key)]
    touched = {*moves, *new_owners, *old_owners}
    _refuse_sealed(tx, touched)

    for key, wanted in moves.items():
        owners.untie(tx, key)
        owners.tie(tx, key, wanted)
        for vehicle in wanted:
            billed_day = tx.days[key.of(vehicle)]
            if not billed_day.estimate.points:
                billed_day.rules_id = tx.days[key].rules_id
    had_points = {key for key in touched if key in tx.days and tx.days[key].estimate.points}
    for key in sorted(touched):
        tx.refold(key)
    # A key that stays bound has no measured day, and looking for its neighbours would go through all of its days.
    measured = [key for key in touched if key in had_points or tx.days[key].estimate.points]
    assign_boundaries(tx, measured, handed_over=())
    return len(moves)


def _wanted_moves(tx: DayTransaction, spellings: list[str], first: date) -> dict[DayKey, owners.Owners]:
    """The days whose stored owners are not those that the bindings name, each with the latter."""
    stored = [key for name in spellings for key in day_table.keys_of(tx.connection, name, first, date.max)]
    tx.load(stored)
    with_points = [key for key in stored if tx.days[key].chunks or tx.days[key].tail]
    bound = owners.of_bound(tx, with_points)
    tx.load(billed for key in with_points for billed in tx.days[key].billed_in(key))
    moves = {}
    for key in with_points:
        all_its_own: owners.Owners = {key.vehicle: ()}
        wanted = bound.get(key, all_its_own)
        if wanted != owners.stored(tx, key):
            moves[key] = wanted
    return moves


def _refuse_sealed(tx: DayTransaction, keys: set[DayKey]) -> None:
    if sealed := [key for key in keys if key in tx.days and tx.days[key].is_sealed]:
        key = max(sealed)
        message = Message(
            "{vehicle} is sealed on {date}, with its track deleted: bind from a later date",
            vehicle=key.vehicle,
            date=key.date,
        )
        raise MileageError(message)
