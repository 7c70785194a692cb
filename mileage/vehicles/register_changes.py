"""Entering vehicles' names, groups, plates, aliases, terminals and odometer factors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import log
from mileage.core.errors import Conflict, MileageError
from mileage.core.identity import folded, is_phone_key
from mileage.core.messages import COMMA, NEW_LINE, Message, counted, joined, verbatim
from mileage.corrections import calibration
from mileage.corrections.entries import Done
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db import labels
from mileage.db.database import snapshot, transaction
from mileage.db.labels import Label, LabelKind
from mileage.db.retry import retrying
from mileage.inputs.sheets.register_file import RegisterEntry
from mileage.vehicles import binding_changes, bindings, plates
from mileage.vehicles.bindings import ALWAYS, Binding
from mileage.vehicles.plate_changes import show_anew
from mileage.vehicles.register import Register


class _Labelled(NamedTuple):
    """What is done, and left to do, once an entry's labels are stored."""

    line: int
    """Its line in the log."""
    to_bind: list[Binding]
    new_factor: float | None
    """The entry's odometer factor, unless that stands already."""
    changes: list[log.Change]
    """The days that a new plate has moved."""


def enter(store: Store, author: log.Author, entry: RegisterEntry, only_new: bool = False) -> Done:
    """Enter one vehicle. With `only_new`, one that has a name, a group or a plate already is a `Conflict`.

    An odometer factor that comes alone is a correction, with no line of the register around it.
    """
    has_label = any(value is not None for value in (entry.name, entry.group, entry.plate))
    is_for_the_register = bool(has_label or entry.aliases or entry.terminals)
    if not is_for_the_register and entry.odometer_factor is None:
        message = Message(
            "there is nothing to enter: give a name, a group, a plate, an alias, a terminal or an odometer factor"
        )
        raise MileageError(message)
    (entry,) = _with_vehicles_found(store, [(verbatim(""), entry.checked())]).values()
    if entry.odometer_factor is not None and not (is_for_the_register or only_new):
        return retrying(calibration.calibrate, store, author, entry.vehicle, entry.odometer_factor, entry.from_ms)
    return _enter(store, author, entry, only_new)


def enter_all(store: Store, author: log.Author, name: str, entries: Sequence[tuple[Message, RegisterEntry]]) -> Done:
    """Enter the rows of the file `name`. Each comes with its place in the file, for the messages.

    What stands already is passed over, so the file can be loaded again. A row that fails does not stop the others.
    """
    by_place = _with_vehicles_found(store, entries)
    with transaction(store.engine) as connection:
        what = Message("{rows} from {name}", rows=counted(len(entries), "row"), name=name)
        line = log.append(connection, author, "register", what)
    changes = list[log.Change]()
    faults = list[Message]()
    for place, entry in by_place.items():
        try:
            changes += _enter(store, replace(author, part_of=line), entry).changes
        except MileageError as error:
            faults.append(Message("{place}{error}", place=place, error=error))
    if faults:
        heading = Message("the other rows are stored, as line {line} of the log, but not:", line=line)
        raise MileageError(joined([heading, *faults], NEW_LINE))
    return Done(line, log.merged(changes))


def _with_vehicles_found(
    store: Store, entries: Sequence[tuple[Message, RegisterEntry]]
) -> dict[Message, RegisterEntry]:
    """The entries by their places, each with its vehicle's key where it gave a plate, an alias or a name."""
    by_place = {}
    with snapshot(store.engine) as connection:
        register = Register(connection, store.calendar)
        for place, entry in entries:
            try:
                vehicle = register.or_new(entry.vehicle, entry.from_ms or 0)
            except MileageError as error:
                raise MileageError(Message("{place}{error}", place=place, error=error)) from None
            by_place[place] = entry._replace(vehicle=vehicle)
    return by_place


def _enter(store: Store, author: log.Author, entry: RegisterEntry, only_new: bool = False) -> Done:
    """Store the labels, then each binding, and then the factor. Those are parts of the entry's line, or its file's."""
    labelled = retrying(_store_labels, store, author, entry, only_new)
    as_part = replace(author, part_of=author.part_of or labelled.line)
    changes = list(labelled.changes)
    for binding in labelled.to_bind:
        changes += retrying(binding_changes.bind, store, binding, as_part).done.changes
    if labelled.new_factor is None:
        return Done(labelled.line, log.merged(changes))
    calibrated = retrying(calibration.calibrate, store, as_part, entry.vehicle, labelled.new_factor, entry.from_ms)
    return Done(labelled.line, log.merged([*changes, *calibrated.changes]), calibrated.notes)


def _store_labels(store: Store, author: log.Author, entry: RegisterEntry, only_new: bool) -> _Labelled:
    """One transaction, which first checks that the entry's bindings can be made too."""
    from_ms = entry.from_ms or store.calendar.midnight_ms(ALWAYS)
    with day_transaction(store, [entry.vehicle]) as tx:
        vehicle = tx.names[entry.vehicle.upper()]
        if only_new and _is_entered(tx.connection, vehicle):
            raise Conflict(Message("{vehicle} is in the register already: change it there", vehicle=vehicle))
        new = _new_labels(tx.connection, vehicle, entry, from_ms)
        to_bind = _new_bindings(tx, vehicle, entry, from_ms, is_from_file=bool(author.part_of))
        new_factor = entry.odometer_factor
        if new_factor is not None and calibration.stands(tx, vehicle, new_factor, from_ms):
            new_factor = None
        if author.part_of and not new:  # a file's row gets a line of its own only for its labels
            return _Labelled(author.part_of, to_bind, new_factor, [])

        what = _described(new, to_bind, new_factor)
        if entry.from_ms:
            what = Message("{what}, from {time}", what=what, time=store.calendar.brief(from_ms))
        line = log.append(tx.connection, author, "register", what, vehicle_key=vehicle)
        tx.entry = line
        labels.write(tx.connection, line, new)
        show_anew(tx, [label.vehicle_key for label in new if label.kind == LabelKind.PLATE])
    return _Labelled(line, to_bind, new_factor, tx.changes)


def _new_labels(connection: sa.Connection, vehicle: str, entry: RegisterEntry, from_ms: int) -> list[Label]:
    """The entry's name, group, plate and terminals, as far as they do not stand already."""
    new = []
    for kind, value in ((LabelKind.NAME, entry.name), (LabelKind.GROUP, entry.group)):
        if value is not None and value != _current(connection, kind, vehicle):
            new.append(Label(kind, vehicle, value))
    if entry.plate is not None:
        history = plates.read(connection, [vehicle]).history.get(vehicle, ())
        if (from_ms, entry.plate) not in history:
            new.append(Label(LabelKind.PLATE, vehicle, entry.plate, from_ms))
    known_terminals = {label.value for label in labels.read(connection, LabelKind.TERMINAL, [vehicle])}
    for terminal in entry.terminals:
        if terminal not in known_terminals:
            new.append(Label(LabelKind.TERMINAL, vehicle, terminal))
    return new


def _new_bindings(
    tx: DayTransaction, vehicle: str, entry: RegisterEntry, from_ms: int, is_from_file: bool
) -> list[Binding]:
    """A binding for each of the entry's aliases that does not stand already. One that cannot be made is refused."""
    new = []
    for alias in entry.aliases:
        history = bindings.of_key(tx.connection, alias)
        stands_already = any(each.from_ms == from_ms and each.vin == vehicle for each in history)
        only_repeats_the_key = is_from_file and folded(alias) == folded(vehicle)
        if not (stands_already or only_repeats_the_key):
            new.append(Binding(alias, from_ms, vehicle))
    if new and is_phone_key(vehicle):
        raise MileageError(
            Message("{vehicle} is a phone, and cannot have an alias: give a VIN or a name", vehicle=vehicle)
        )
    for binding in new:
        binding_changes.refuse_chain(tx, binding)
    return new


def _described(new: list[Label], to_bind: list[Binding], new_factor: float | None) -> Message:
    parts = [_described_label(label) for label in new]
    parts += [Message("alias {alias}", alias=binding.key) for binding in to_bind]
    if new_factor is not None:
        parts.append(calibration.described(new_factor))
    return joined(parts, COMMA) or Message("nothing new")


def _described_label(label: Label) -> Message:
    """For a label of one of the kinds that `_new_labels` gives."""
    text = label.value or Message("none")
    if label.kind == LabelKind.NAME:
        return Message("name {name}", name=text)
    if label.kind == LabelKind.GROUP:
        return Message("group {group}", group=text)
    if label.kind == LabelKind.PLATE:
        return Message("plate {plate}", plate=text)
    return Message("terminal {terminal}", terminal=text)


def _is_entered(connection: sa.Connection, vehicle: str) -> bool:
    if _current(connection, LabelKind.NAME, vehicle) or _current(connection, LabelKind.GROUP, vehicle):
        return True
    return bool(plates.read(connection, [vehicle]).history)


def _current(connection: sa.Connection, kind: LabelKind, vehicle: str) -> str:
    return labels.current(connection, kind, [vehicle]).get(vehicle, "")
