"""Undoing an import or any line of the log, as if it had never been made. The undo is a line of its own."""

import json
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from mileage.acquisition import packages
from mileage.billing import lost_statements
from mileage.corrections import admitting, bindings, recompute, rows, terms
from mileage.corrections.entries import Done, done
from mileage.errors import MileageError
from mileage.ingest import plates, replacing
from mileage.ingest.imports import Progress
from mileage.ingest.retry import retrying
from mileage.ingest.transaction import day_transaction
from mileage.ingest.withdrawal import Origin, check_has_origin, check_has_tracks, negate_everywhere
from mileage.store import corrections, imports, labels, log, statements, timezone, zones
from mileage.store.database import transaction
from mileage.store.day import DayKey
from mileage.store.store import Store

LISTED_CHANGES = 1000
"""An import may have millions of days, and the log has them all."""
_LABELLING = ("register", "priority", "mark", "zones", *terms.ACTIONS)


def undo_import(
    store: Store, author: log.Author, number: int, on_progress: Progress = lambda done, total: None
) -> Done:
    """If it replaced another, that one's points come back. Run again, it finishes what was cut short."""
    origin, old, notes = retrying(_begin, store, author, number)
    changes, days, total = list[log.Change](), 0, imports.count_days(store.engine, origin.negates)
    for count, some in negate_everywhere(store, origin):
        changes += some if len(changes) <= LISTED_CHANGES else []
        on_progress(days := days + count, total)
    retrying(plates.negate, store, origin.negates)
    changes += packages.withdraw(store, number, origin.entry)
    retrying(_finish, store, number, old)
    if are_many := len(changes) > LISTED_CHANGES:
        changes, notes = [], (*notes, f"`mileage log --id {origin.entry}` lists the days that changed.")
    return Done(origin.entry, log.merged(changes), notes, are_many)


def undo_correction(store: Store, author: log.Author, entry: int) -> Done:
    with store.engine.connect() as connection:
        line = log.line(connection, entry)
        if line.undoes:
            raise MileageError(f"{entry} is itself an undo: make the import or the correction again")
    if line.action == "close":
        raise MileageError("an issued statement never changes: mend the cause, and the next statement will adjust it")
    if line.action == "erase":
        raise MileageError("what was erased is gone, and cannot be brought back")
    if line.action == lost_statements.ACTION:
        raise MileageError("that changed no figure, and the statements that were lost cannot be brought back")
    if line.action == timezone.ACTION:
        raise MileageError("a move to another time zone is taken back with `mileage move-timezone`")
    if line.import_id:
        return undo_import(store, author, line.import_id)
    if line.action == "recompute":
        undoing, rules_ids = retrying(_begin_recompute, store, author, line)
        notes = ("It changed no thresholds, and an earlier method cannot be brought back.",) * (not rules_ids)
        return Done(undoing, recompute.undo(store, rules_ids, undoing), notes)
    if line.action == admitting.HOLD:
        raise MileageError("holding a terminal is taken back with `mileage admit`")
    if line.action == admitting.ADMIT:
        return retrying(_undo_admission, store, author, line)
    if line.action in _LABELLING:
        return _undo_labels(store, author, line)
    if line.vehicle_key is None:
        return _undo_parts(store, author, line)
    return retrying(_undo_one, store, author, line)


def _begin(store: Store, author: log.Author, number: int) -> tuple[Origin, int | None, tuple[str, ...]]:
    with transaction(store.engine) as connection:
        row = imports.locked(connection, number)
        check_has_origin(number, row.entry)
        if row.fate not in (None, imports.UNDOING):
            raise MileageError(replacing.why_gone(connection, number))
        negates, notes = [number], ["The query's next run will read these rows again."] * bool(row.job)
        if row.replaces:
            negates = [-row.replaces, *(each.id for each in imports.replacing(connection, row.replaces))]
            notes.append(f"Import {row.replaces}, which it had replaced, stands again.")
        for each in negates:
            check_has_tracks(connection, abs(each))
        what = f"import {number}: {row.input}"
        entry = log.undoing(connection, row.entry) or log.append(
            connection, author, "undo", what, import_id=number, undoes=row.entry
        )
        imports.change(connection, number, fate=imports.UNDOING)
        imports.forget_watermarks(connection, number)
    return Origin(number, entry, tuple(negates), imports.UNDOING), row.replaces, tuple(notes)


def _finish(store: Store, number: int, old: int | None) -> None:
    with transaction(store.engine) as connection:
        if imports.locked(connection, number).fate == imports.UNDOING:
            for each in imports.replacing(connection, old) if old else ():
                imports.change(connection, each.id, fate=imports.UNDONE)
            imports.change(connection, number, fate=imports.UNDONE)
            if old:
                imports.change(connection, old, fate=None)


def _undo_one(store: Store, author: log.Author, line: Any) -> Done:
    with rows.correcting(store, line.vehicle_key) as tx:
        _refuse_second(tx.connection, line.id)
        tx.entry = _undo_line(tx.connection, author, line)
        if line.details:
            bindings.restore(tx, json.loads(line.details))
        else:
            found = corrections.find(tx.connection, entry=line.id)
            corrections.delete(tx.connection, line.id)
            rows.follow(tx, found)
    return done(tx)


def _undo_admission(store: Store, author: log.Author, line: Any) -> Done:
    with admitting.holding_again(store, json.loads(line.details)["terminal"]) as tx:
        _refuse_second(tx.connection, line.id)
        tx.entry = _undo_line(tx.connection, author, line)
    return Done(tx.entry, log.merged(tx.changes), (admitting.HELD_AGAIN,))


def _undo_labels(store: Store, author: log.Author, line: Any) -> Done:
    """Its parts first, so that running it again finishes what was cut short."""
    with store.engine.connect() as connection:
        _refuse_second(connection, line.id)
        parts = log.standing_parts(connection, line.id)
    changes = [change for part in reversed(parts) for change in undo_correction(store, author, part).changes]
    last = retrying(_take_out_labels, store, author, line)
    return Done(last.id, log.merged([*changes, *last.changes]), (), line.action == "priority")


def _take_out_labels(store: Store, author: log.Author, line: Any) -> Done:
    with day_transaction(store, []) as tx:
        if line.action in terms.ACTIONS:
            statements.lock(tx.connection)
        _refuse_second(tx.connection, line.id)
        tx.entry = _undo_line(tx.connection, author, line)
        plates.show_anew(tx, labels.negate(tx.connection, line.id))
        zones.delete(tx.connection, line.id)
        if line.action in terms.ACTIONS:
            terms.take_out(tx.connection, store.calendar, line.id)
    return done(tx)


def _undo_parts(store: Store, author: log.Author, line: Any) -> Done:
    """The readings of a file that still stand, a vehicle at a time. Run again, it finishes what was cut short."""
    with transaction(store.engine) as connection:
        if not (left := log.vehicles_with_standing_parts(connection, line.id)):
            _refuse_second(connection, line.id)
        entry = log.undoing(connection, line.id) or _undo_line(connection, author, line)
    changes = [change for key in left for change in retrying(_undo_vehicles_parts, store, author, key, line.id, entry)]
    return Done(entry, log.merged(changes))


def _undo_vehicles_parts(store: Store, author: log.Author, key: str, file: int, entry: int) -> list[log.Change]:
    with rows.correcting(store, key) as tx:
        tx.entry, lines = entry, log.parts(tx.connection, file, key)
        found = [row for row in corrections.find(tx.connection, vehicle_key=key) if row.entry in lines]
        for row in found:
            _undo_line(tx.connection, replace(author, part_of=entry), lines[row.entry])
            corrections.delete(tx.connection, row.entry)
        rows.follow(tx, found)
    return tx.changes


def _begin_recompute(store: Store, author: log.Author, line: Any) -> tuple[int, dict[DayKey, str]]:
    with transaction(store.engine) as connection:
        left, later = recompute.left_to_undo(store, connection, line.id), log.later_like(connection, line)
        if later or not left:
            _refuse_second(connection, line.id)
        if later:
            raise MileageError(f"recompute {later} has measured some of these days since: undo that first")
        return log.undoing(connection, line.id) or _undo_line(connection, author, line), left


def _undo_line(connection: sa.Connection, author: log.Author, line: Any) -> int:
    what = f"{line.action} {line.id}: {line.what}"
    return log.append(connection, author, "undo", what, vehicle_key=line.vehicle_key, undoes=line.id)


def _refuse_second(connection: sa.Connection, entry: int) -> None:
    if later := log.undoing(connection, entry):
        raise MileageError(f"correction {entry} is already undone, by {later}")
