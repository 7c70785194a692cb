"""The record of one import taking another's place. One that was cut short is finished by the next attempt."""

import sqlalchemy as sa

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.days.imports import import_table
from mileage.days.imports.withdrawal import check_has_origin, check_has_tracks
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.events import event_schema


def check(store: Store, old: int) -> tuple[int, ...]:
    """Refuse an import that cannot be replaced. Returns its id, and those of the attempts that were cut short."""
    with transaction(store.engine) as connection:
        return _to_take_out(connection, old)


def begin(store: Store, old: int, new: int) -> tuple[int, ...]:
    """Record that `new` is replacing `old`. Returns the imports whose points it must take out, as `check` does.

    `new` is not among them, though it may be an attempt that was cut short and is being carried on.
    """
    with transaction(store.engine) as connection:
        to_take_out = tuple(number for number in _to_take_out(connection, old) if number != new)
        for number in to_take_out:
            fate = import_table.REPLACING if number == old else import_table.REPLACED
            import_table.change(connection, number, fate=fate)
        import_table.change(connection, new, replaces=old)
        import_table.forget_watermarks(connection, old)
    return to_take_out


def finish(connection: sa.Connection, old: int, new: int) -> None:
    """Record that `old` is replaced, unless another command has changed either import meanwhile."""
    is_still_replacing = import_table.locked(connection, old).fate == import_table.REPLACING
    if is_still_replacing and import_table.locked(connection, new).fate is None:
        import_table.change(connection, old, fate=import_table.REPLACED)


def why_gone(connection: sa.Connection, number: int) -> Message:
    """Say why an import no longer stands in whole. Its row must have a `fate`."""
    row = import_table.locked(connection, number)
    if row.fate == import_table.UNDONE:
        return Message("import {number} is already undone", number=number)
    if row.fate == import_table.UNDOING:
        return Message(
            "import {number} is partly undone: run `mileage undo --import {number}` to finish that",
            on_web="import {number} is partly undone: undo it again to finish that",
            number=number,
        )

    # An attempt that was cut short has no replacement of its own: the next attempt at the same import took its place.
    replacements = import_table.replacing(connection, number) or import_table.replacing(connection, row.replaces)
    later = replacements[-1].id
    if row.fate == import_table.REPLACED:
        return Message("import {number} was already replaced by import {later}", number=number, later=later)
    return Message(
        "import {later} has not finished replacing import {number}: run it again, or undo it",
        later=later,
        number=number,
    )


def _to_take_out(connection: sa.Connection, old: int) -> tuple[int, ...]:
    row = import_table.locked(connection, old)
    attempts = import_table.replacing(connection, old)
    check_has_origin(old, row.entry)
    if connection.scalar(sa.select(event_schema.packages.c.id).filter_by(import_id=old).limit(1)):
        message = Message(
            "import {number} is of packages, which points cannot replace: undo it, and send them again", number=old
        )
        raise MileageError(message)
    if row.fate not in (None, import_table.REPLACING):
        raise MileageError(why_gone(connection, old))
    if row.replaces and import_table.locked(connection, row.replaces).fate == import_table.REPLACING:
        raise MileageError(why_gone(connection, row.replaces))
    for attempt in attempts:
        if attempt.fate == import_table.UNDOING:
            raise MileageError(why_gone(connection, attempt.id))
    check_has_tracks(connection, old)
    return old, *(attempt.id for attempt in attempts)
