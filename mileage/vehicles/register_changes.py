"""Entering vehicles' names, groups, plates, aliases and terminals."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from mileage.changes import log
from mileage.core.errors import Conflict, MileageError
from mileage.core.identity import folded, is_phone_key
from mileage.core.wording import counted
from mileage.corrections.entries import Done
from mileage.days.store import Store
from mileage.days.transaction import day_transaction
from mileage.db import labels
from mileage.db.database import snapshot, transaction
from mileage.db.labels import Label, LabelKind
from mileage.db.retry import retrying
from mileage.inputs.sheets.register_file import RegisterEntry
from mileage.vehicles import binding_changes, plates
from mileage.vehicles.bindings import ALWAYS, Binding, of_key
from mileage.vehicles.plate_changes import show_anew
from mileage.vehicles.register import Register


def enter(store: Store, author: log.Author, entry: RegisterEntry, only_new: bool = False) -> Done:
    """With `only_new`, a vehicle that has a name, a group or a plate already is a `Conflict`."""
    if entry[1:4] == (None, None, None) and not (entry.aliases or entry.terminals):
        raise MileageError("there is nothing to enter: give a name, a group, a plate, an alias or a terminal")
    (entry,) = _resolved(store, [("", entry.checked())]).values()
    return _enter(store, author, entry, only_new)


def enter_all(store: Store, author: log.Author, name: str, entries: Sequence[tuple[str, RegisterEntry]]) -> Done:
    """Each comes with its place in the file. What stands already is passed over, so the file can be loaded again."""
    resolved, changes, faults = _resolved(store, entries), list[log.Change](), list[str]()
    with transaction(store.engine) as connection:
        line = log.append(connection, author, "register", f"{counted(len(entries), 'row')} from {name}")
    for place, entry in resolved.items():
        try:
            changes += _enter(store, replace(author, part_of=line), entry).changes
        except MileageError as error:
            faults.append(f"{place}{error}")
    if faults:
        raise MileageError("\n".join([f"the other rows are stored, as line {line} of the log, but not:", *faults]))
    return Done(line, log.merged(changes))


def _resolved(store: Store, entries: Sequence[tuple[str, RegisterEntry]]) -> dict[str, RegisterEntry]:
    with snapshot(store.engine) as connection:
        register, resolved = Register(connection, store.calendar), dict[str, RegisterEntry]()
        for place, entry in entries:
            try:
                resolved[place] = entry._replace(vehicle=register.or_new(entry.vehicle, entry.from_ms or 0))
            except MileageError as error:
                raise MileageError(f"{place}{error}") from None
    return resolved


def _enter(store: Store, author: log.Author, entry: RegisterEntry, only_new: bool = False) -> Done:
    """Its bindings are parts of its line, or of its file's."""
    from_ms = entry.from_ms or store.calendar.midnight_ms(ALWAYS)
    line, wanted, moved = retrying(_label, store, author, entry, from_ms, only_new)
    part = replace(author, part_of=author.part_of or line)
    changes = [each for binding in wanted for each in retrying(binding_changes.bind, store, binding, part).done.changes]
    return Done(line, log.merged([*moved, *changes]))


def _label(
    store: Store, author: log.Author, entry: RegisterEntry, from_ms: int, only_new: bool
) -> tuple[int, list[Binding], list[log.Change]]:
    """Returns its line in the log, the bindings that are yet to be made, and the days that a plate has moved."""
    with day_transaction(store, [entry.vehicle]) as tx:
        vehicle, connection = tx.names[entry.vehicle.upper()], tx.connection
        if only_new and _is_entered(connection, vehicle):
            raise Conflict(f"{vehicle} is in the register already: change it there")
        new = [
            Label(kind, vehicle, value)
            for kind, value in ((LabelKind.NAME, entry.name), (LabelKind.GROUP, entry.group))
            if value not in (None, labels.current(connection, kind, [vehicle]).get(vehicle, "")) and value is not None
        ]
        if entry.plate is not None and (from_ms, entry.plate) not in plates.read(connection, [vehicle]).history.get(
            vehicle, ()
        ):
            new.append(Label(LabelKind.PLATE, vehicle, entry.plate, from_ms))
        named = {label.value for label in labels.read(connection, LabelKind.TERMINAL, [vehicle])}
        new += [Label(LabelKind.TERMINAL, vehicle, each) for each in entry.terminals if each not in named]
        wanted = [
            Binding(alias, from_ms, vehicle)
            for alias in entry.aliases
            if (from_ms, vehicle) not in [each[1:3] for each in of_key(connection, alias)]
            and not (author.part_of and folded(alias) == folded(vehicle))
        ]
        if wanted and is_phone_key(vehicle):
            raise MileageError(f"{vehicle} is a phone, and cannot have an alias: give a VIN or a name")
        for binding in wanted:
            binding_changes.refuse_chain(tx, binding)
        if author.part_of and not new:
            return author.part_of, wanted, []
        said = [f"{each.kind} {each.value or 'none'}" for each in new] + [f"alias {each.key}" for each in wanted]
        since = f", from {store.calendar.brief(from_ms)}" * bool(entry.from_ms)
        line = tx.entry = log.append(
            connection, author, "register", (", ".join(said) or "nothing new") + since, vehicle_key=vehicle
        )
        labels.write(connection, line, new)
        show_anew(tx, [each.vehicle_key for each in new if each.kind == LabelKind.PLATE])
    return line, wanted, tx.changes


def _is_entered(connection: sa.Connection, vehicle: str) -> bool:
    is_labelled = any(
        labels.current(connection, kind, [vehicle]).get(vehicle) for kind in (LabelKind.NAME, LabelKind.GROUP)
    )
    return is_labelled or bool(plates.read(connection, [vehicle]).history)
