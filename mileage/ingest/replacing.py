"""The record of one import taking another's place. One that was cut short is finished by the next attempt."""

import sqlalchemy as sa

from mileage.errors import MileageError
from mileage.ingest.withdrawal import check_has_origin, check_has_tracks
from mileage.store import event_schema, imports
from mileage.store.database import transaction
from mileage.store.store import Store


def check(store: Store, old: int) -> tuple[int, ...]:
    """Refuse an import that cannot be replaced. Returns its id, and those of the attempts that were cut short."""
    with transaction(store.engine) as connection:
        return _to_take_out(connection, old)


def begin(store: Store, old: int, new: int) -> tuple[int, ...]:
    with transaction(store.engine) as connection:
        numbers = _to_take_out(connection, old)
        for number in numbers:
            imports.change(connection, number, fate=imports.REPLACING if number == old else imports.REPLACED)
        imports.change(connection, new, replaces=old)
        imports.forget_watermarks(connection, old)
    return numbers


def finish(store: Store, old: int, new: int) -> None:
    with transaction(store.engine) as connection:
        if imports.locked(connection, old).fate == imports.REPLACING and imports.locked(connection, new).fate is None:
            imports.change(connection, old, fate=imports.REPLACED)


def why_gone(connection: sa.Connection, number: int) -> str:
    """For an import that has a fate."""
    row = imports.locked(connection, number)
    if row.fate == imports.UNDONE:
        return f"import {number} is already undone"
    if row.fate == imports.UNDOING:
        return f"import {number} is partly undone: run `mileage undo --import {number}` to finish that"
    later = (imports.replacing(connection, number) or imports.replacing(connection, row.replaces))[-1].id
    if row.fate == imports.REPLACED:
        return f"import {number} was already replaced by import {later}"
    return f"import {later} has not finished replacing import {number}: run it again, or undo it"


def _to_take_out(connection: sa.Connection, old: int) -> tuple[int, ...]:
    row, attempts = imports.locked(connection, old), imports.replacing(connection, old)
    check_has_origin(old, row.entry)
    if connection.scalar(sa.select(event_schema.packages.c.id).filter_by(import_id=old).limit(1)):
        raise MileageError(f"import {old} is of packages, which points cannot replace: undo it, and send them again")
    if row.fate not in (None, imports.REPLACING):
        raise MileageError(why_gone(connection, old))
    if row.replaces and imports.locked(connection, row.replaces).fate == imports.REPLACING:
        raise MileageError(why_gone(connection, row.replaces))
    if undoing := [each.id for each in attempts if each.fate == imports.UNDOING]:
        raise MileageError(why_gone(connection, undoing[0]))
    check_has_tracks(connection, old)
    return old, *(each.id for each in attempts)
