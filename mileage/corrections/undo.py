"""Undoing an import or any line of the log, as if it had never been made. The undo is a line of its own.

An undo that takes several transactions may be cut short. Run again, it finishes what is left, under the same line.
"""

import json
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import lost_statements, terms
from mileage.changes import catching_up, log
from mileage.changes.log import Author, Line
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.corrections import correction_table, recompute, rows
from mileage.corrections.entries import Done, done
from mileage.days import striking
from mileage.days.day import DayKey
from mileage.days.imports import holders, import_table, replacing
from mileage.days.imports.importing import Progress
from mileage.days.imports.withdrawal import Origin, check_has_origin, check_has_tracks, negate_everywhere
from mileage.days.store import Store
from mileage.days.transaction import day_transaction
from mileage.db import labels, timezone
from mileage.db.database import transaction
from mileage.db.retry import retrying
from mileage.events import packages
from mileage.jobs import job_log, job_table
from mileage.timeline import timeline_changes, zone_outlines
from mileage.vehicles import binding_changes, plate_changes
from mileage.vehicles.terminals import admitting

LISTED_CHANGES = 1000
"""An import may have millions of days, and the log has them all."""

_NEVER_CHANGES = Message(
    "an issued statement never changes: mend the cause, and then reissue it, or let the next statement adjust it"
)
_WHY_NOT = {
    "close": _NEVER_CHANGES,
    "reissue": _NEVER_CHANGES,
    "erase": Message("what was erased is gone, and cannot be brought back"),
    lost_statements.ACTION: Message("that changed no figure, and the statements that were lost cannot be brought back"),
    timezone.ACTION: Message("a move to another time zone is taken back with `mileage move-timezone`"),
    admitting.HOLD: Message(
        "holding a terminal is taken back with `mileage admit`",
        on_web="holding a terminal is taken back by admitting it",
    ),
}
"""The actions that cannot be undone."""
_ACTIONS_WITH_LABELS = ("register", "priority", "mark", "zones")
_ACTION_WORDS = {
    "accept": Message("accept"),
    "adjust": Message("adjust"),
    "admit": Message("admit"),
    "assign": Message("assign"),
    "bind": Message("bind"),
    "calibrate": Message("calibrate"),
    "confirm": Message("confirm"),
    "credit": Message("credit"),
    "customer": Message("customer"),
    "dispute": Message("dispute"),
    "exclude": Message("exclude"),
    "issuer": Message("issuer"),
    "jobs": Message("jobs"),
    "mark": Message("mark"),
    "plan": Message("plan"),
    "priority": Message("priority"),
    "reading": Message("reading"),
    "readings": Message("readings"),
    "recompute": Message("recompute"),
    "register": Message("register"),
    "reparse": Message("reparse"),
    "service": Message("service"),
    "settle": Message("settle"),
    "unbind": Message("unbind"),
    "waive": Message("waive"),
    "zones": Message("zones"),
}
"""How an undo's line names the action that it takes back. One that is missing here stays in English."""


def undo_correction(store: Store, author: Author, entry: int) -> Done:
    """Undo any line of the log. It is refused if the line is undone already, or is of a kind that cannot be."""
    with store.engine.connect() as connection:
        line = log.line(connection, entry)
    if line.undoes:
        raise MileageError(Message("{entry} is itself an undo: make the import or the correction again", entry=entry))
    if line.action in _WHY_NOT:
        raise MileageError(_WHY_NOT[line.action])

    if line.import_id:
        return undo_import(store, author, line.import_id)
    if line.action == "recompute":
        return _undo_recompute(store, author, line)
    if line.action == striking.ACTION:
        return _undo_reparse(store, author, line)
    if line.action == admitting.ADMIT:
        return retrying(_undo_admission, store, author, line)
    if line.action == job_log.ACTION:
        return _undo_edit_of_jobs(store, author, line)
    if line.action in terms.ACTIONS:
        return retrying(_undo_terms, store, author, line)
    if line.action in _ACTIONS_WITH_LABELS:
        return _undo_labels(store, author, line)
    if line.vehicle_key is None:
        return _undo_file_of_readings(store, author, line)
    return retrying(_undo_for_one_vehicle, store, author, line, line.vehicle_key)


def undo_import(store: Store, author: Author, number: int, on_progress: Progress = lambda done, total: None) -> Done:
    """Take an import's points, plates and events out. If it replaced another import, that one's points come back.

    The days are undone in batches. If it is killed, the rest still count until it is run again. A point that
    another import or live traffic also brought stays, and the result says who holds how many.
    """
    origin, replaced, notes = retrying(_begin_undoing_import, store, author, number)

    changes: list[log.Change] = []
    total_days = import_table.count_days(store.engine, origin.negates)
    done_days = 0
    for day_count, their_changes in negate_everywhere(store, origin):
        if len(changes) <= LISTED_CHANGES:
            changes += their_changes
        done_days += day_count
        on_progress(done_days, total_days)
    retrying(plate_changes.negate, store, origin.negates)
    changes += packages.withdraw(store, number, origin.entry)
    retrying(_finish_undoing_import, store, number, replaced)

    held_by = retrying(holders.find, store, number, replaced)
    notes += holders.notes_about(held_by)
    return _with_changes_listed(origin.entry, changes, notes)._replace(held_by=held_by)


def _with_changes_listed(entry: int, changes: list[log.Change], notes: list[Message]) -> Done:
    """If the changes are too many to list, a note says where they are."""
    if len(changes) <= LISTED_CHANGES:
        return Done(entry, log.merged(changes), tuple(notes))
    note = Message(
        "`mileage log --id {entry}` lists the days that changed.",
        on_web="Line {entry} of the log lists the days that changed.",
        entry=entry,
    )
    return Done(entry, [], (*notes, note), moves_more=True)


class _ImportUndo(NamedTuple):
    origin: Origin
    replaced: int | None
    """The import that the undone one had replaced."""
    notes: list[Message]


def _begin_undoing_import(store: Store, author: Author, number: int) -> _ImportUndo:
    """Check that the import can be undone, mark it as being undone, and give the undo its line."""
    with transaction(store.engine) as connection:
        row = import_table.locked(connection, number)
        check_has_origin(number, row.entry)
        if row.fate not in (None, import_table.UNDOING):
            raise MileageError(replacing.why_gone(connection, number))

        notes = []
        if row.job:
            notes.append(Message("The query's next run will read these rows again."))
        negates = [number]
        if row.replaces:
            # A negative number puts that import's points back. This import is one of its replacements, which all go.
            replacements = import_table.replacing(connection, row.replaces)
            negates = [-row.replaces, *(each.id for each in replacements)]
            notes.append(Message("Import {number}, which it had replaced, stands again.", number=row.replaces))
        for negated in negates:
            check_has_tracks(connection, abs(negated))

        entry = log.undoing(connection, row.entry)
        if entry is None:
            what = Message("import {number}: {name}", number=number, name=import_table.input_of(connection, row))
            entry = log.append(connection, author, "undo", what, import_id=number, undoes=row.entry)
        import_table.change(connection, number, fate=import_table.UNDOING)
        import_table.forget_watermarks(connection, number)
    return _ImportUndo(Origin(number, entry, tuple(negates), import_table.UNDOING), row.replaces, notes)


def _finish_undoing_import(store: Store, number: int, replaced: int | None) -> None:
    with transaction(store.engine) as connection:
        if import_table.locked(connection, number).fate != import_table.UNDOING:
            return
        if replaced:
            for replacement in import_table.replacing(connection, replaced):
                import_table.change(connection, replacement.id, fate=import_table.UNDONE)
            import_table.change(connection, replaced, fate=None)
        import_table.change(connection, number, fate=import_table.UNDONE)


def _undo_for_one_vehicle(store: Store, author: Author, line: Line, vehicle: str) -> Done:
    """Undo a change of bindings, whose line has details, or else a correction, which has a row of its own."""
    with rows.correcting(store, vehicle) as tx:
        tx.entry = _log_the_undo(tx.connection, author, line)
        if line.details:
            binding_changes.restore(tx, json.loads(line.details))
        else:
            corrections = correction_table.find(tx.connection, entry=line.id)
            correction_table.delete(tx.connection, line.id)
            rows.follow(tx, corrections)
    return done(tx)


def _undo_admission(store: Store, author: Author, line: Line) -> Done:
    assert line.details is not None
    with admitting.holding_again(store, json.loads(line.details)["terminal"]) as tx:
        tx.entry = _log_the_undo(tx.connection, author, line)
    return done(tx, admitting.HELD_AGAIN)


def _undo_edit_of_jobs(store: Store, author: Author, line: Line) -> Done:
    entry = retrying(_restore_jobs, store, author, line)
    catching_up.catch_up(store, catching_up.FOR_EDITING_JOBS)
    return Done(entry, [])


def _restore_jobs(store: Store, author: Author, line: Line) -> int:
    with transaction(store.engine) as connection:
        job_table.lock(connection)
        entry = _log_the_undo(connection, author, line)
        job_log.take_back(connection, line.id)
    return entry


def _undo_terms(store: Store, author: Author, line: Line) -> Done:
    with terms.entering(store) as connection:
        entry = _log_the_undo(connection, author, line)
        terms.take_out(connection, store.calendar, line.id)
    return Done(entry, [])


def _undo_labels(store: Store, author: Author, line: Line) -> Done:
    """Undo the line's parts, last first, and only then the line itself, so that a second run can finish the first."""
    with store.engine.connect() as connection:
        _refuse_if_undone(connection, line.id)
        parts = log.standing_parts(connection, line.id)
    changes = []
    for part in reversed(parts):
        changes += undo_correction(store, author, part).changes
    undone = retrying(_take_out_labels, store, author, line)
    changes += undone.changes
    return Done(undone.id, log.merged(changes), moves_more=line.action == "priority")


def _take_out_labels(store: Store, author: Author, line: Line) -> Done:
    with day_transaction(store, []) as tx:
        tx.entry = _log_the_undo(tx.connection, author, line)
        plate_changes.show_anew(tx, labels.negate(tx.connection, line.id))
        if line.action == "priority":
            timeline_changes.queue_changed_priority(tx.connection, line.vehicle_key)
        zone_outlines.delete(tx.connection, line.id)
    return done(tx)


def _undo_file_of_readings(store: Store, author: Author, line: Line) -> Done:
    """Undo those of the file's readings that still stand, a vehicle at a time."""
    with transaction(store.engine) as connection:
        vehicles = log.vehicles_with_standing_parts(connection, line.id)
        if not vehicles:
            _refuse_if_undone(connection, line.id)
        entry = log.undoing(connection, line.id) or _append_undo(connection, author, line)
    changes = []
    for vehicle in vehicles:
        changes += retrying(_undo_readings_of_vehicle, store, author, vehicle, line.id, entry)
    return Done(entry, log.merged(changes))


def _undo_readings_of_vehicle(
    store: Store, author: Author, vehicle: str, file_entry: int, undo_entry: int
) -> list[log.Change]:
    """Each reading's undo gets a line, as a part of the file's undo."""
    with rows.correcting(store, vehicle) as tx:
        tx.entry = undo_entry
        lines = log.parts(tx.connection, file_entry, vehicle)
        readings = [row for row in correction_table.find(tx.connection, vehicle_key=vehicle) if row.entry in lines]
        for reading in readings:
            _append_undo(tx.connection, replace(author, part_of=undo_entry), lines[reading.entry])
            correction_table.delete(tx.connection, reading.entry)
        rows.follow(tx, readings)
    return tx.changes


def _undo_recompute(store: Store, author: Author, line: Line) -> Done:
    entry, earlier_rules = retrying(_begin_undoing_recompute, store, author, line)
    changes = recompute.undo(store, earlier_rules, entry)
    if not earlier_rules:
        note = Message("It changed no thresholds, and an earlier method cannot be brought back.")
        return Done(entry, changes, (note,))
    return Done(entry, changes)


def _begin_undoing_recompute(store: Store, author: Author, line: Line) -> tuple[int, dict[DayKey, str]]:
    """Returns the undo's line, and for each day that is left to undo, the id of the rules that it had before."""
    with transaction(store.engine) as connection:
        earlier_rules = recompute.left_to_undo(store, connection, line.id)
        later = log.later_like(connection, line)
        if later or not earlier_rules:
            _refuse_if_undone(connection, line.id)
        if later:
            raise MileageError(
                Message("recompute {later} has measured some of these days since: undo that first", later=later)
            )
        entry = log.undoing(connection, line.id) or _append_undo(connection, author, line)
    return entry, earlier_rules


def _undo_reparse(store: Store, author: Author, line: Line) -> Done:
    """The points that it took out count again, and those that it put in are taken out."""
    entry = retrying(_begin_undoing_reparse, store, author, line)
    return _with_changes_listed(entry, striking.undo(store, line.id, entry), [])


def _begin_undoing_reparse(store: Store, author: Author, line: Line) -> int:
    with transaction(store.engine) as connection:
        entry = log.undoing(connection, line.id)
        if entry and not striking.is_left_to_undo(store, line.id, entry):
            _refuse_if_undone(connection, line.id)
        striking.check_undoable(connection, line)
        return entry or _append_undo(connection, author, line)


def _log_the_undo(connection: sa.Connection, author: Author, line: Line) -> int:
    """Add the line that undoes this one and return its id, or refuse if there is one already."""
    _refuse_if_undone(connection, line.id)
    return _append_undo(connection, author, line)


def _append_undo(connection: sa.Connection, author: Author, line: Line) -> int:
    action = _ACTION_WORDS.get(line.action, line.action)
    what = Message("{action} {entry}: {what}", action=action, entry=line.id, what=line.what)
    return log.append(connection, author, "undo", what, vehicle_key=line.vehicle_key, undoes=line.id)


def _refuse_if_undone(connection: sa.Connection, entry: int) -> None:
    later = log.undoing(connection, entry)
    if later:
        raise MileageError(Message("correction {entry} is already undone, by {later}", entry=entry, later=later))
