"""Binding a phone or any other key to a vehicle from an instant, with a line in the log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from mileage.changes import log
from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.identity import (
    MAX_ID_LENGTH,
    PHONE_KEY_PREFIX,
    bare_phone,
    folded,
    is_phone_key,
    is_plate_key,
    is_printable,
)
from mileage.core.messages import AND, Message, joined
from mileage.corrections.entries import Done, done
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db.retry import retrying
from mileage.vehicles import bindings, rebinding, vehicle_keys
from mileage.vehicles.bindings import Binding
from mileage.vehicles.plate_changes import show_anew
from mileage.vehicles.register import Register


class Moved(NamedTuple):
    days: int
    """How many stored days now count toward another vehicle than before."""
    done: Done


def bind(store: Store, binding: Binding, author: Author | None = None) -> Moved:
    """Make the binding, and move the key's stored days to match. One that stands already gets no line in the log."""
    key = _without_padding(binding.key)
    with day_transaction(store, [key, binding.vin]) as tx:
        spellings = _lock_spellings(tx, key)
        stored_key = key if is_phone_key(key) else spellings[0]
        new = binding._replace(key=stored_key, vin=tx.names[binding.vin.upper()])
        refuse_chain(tx, new)
        old = [each for each in bindings.of_key(tx.connection, key) if each.from_ms == new.from_ms]
        if old != [new]:
            since = store.calendar.brief(new.from_ms)
            what = Message("{key} to {vehicle} from {time}", key=_name(key), vehicle=new.vin, time=since)
            if new.plate:
                what = Message("{binding}, plate {plate}", binding=what, plate=new.plate)
            tx.entry = log.append(tx.connection, author or Author(), "bind", what, [old, [new]], vehicle_key=new.vin)
        moved_days = _change(tx, spellings, old, [new])
    return Moved(moved_days, done(tx))


def bind_all(
    store: Store, wanted: list[tuple[Message, Binding]], author: Author, problems: list[Message]
) -> tuple[int, int]:
    """Make a file's bindings. Returns how many were made, and how many days they moved.

    Each comes with its place in the file, and may give its vehicle by a plate. One that fails is added to `problems`.
    """
    found = list[tuple[Message, Binding]]()
    with store.engine.connect() as connection:
        register = Register(connection, store.calendar)
        for place, binding in wanted:
            with _noting_failure(place, problems):
                vehicle = register.or_new(binding.vin, binding.from_ms)
                found.append((place, binding._replace(vin=vehicle)))
    made = 0
    moved_days = 0
    for place, binding in found:
        with _noting_failure(place, problems):
            moved_days += retrying(bind, store, binding, author).days
            made += 1
    return made, moved_days


def unbind(store: Store, key: str, from_ms: int | None, author: Author | None = None) -> Moved:
    """Remove the binding that an alias or a phone number has from that instant, or with None all of its bindings."""
    _refuse_plate(key.strip())
    brief = store.calendar.brief
    with store.engine.connect() as connection:
        key = _alias_or_phone(connection, key)
        history = bindings.of_key(connection, key)
    to_lock = [history[0].key] if history else []
    with day_transaction(store, to_lock) as tx:
        old = [each for each in bindings.of_key(tx.connection, key) if from_ms is None or each.from_ms == from_ms]
        if not old:
            raise MileageError(_no_binding(key, None if from_ms is None else brief(from_ms)))
        vehicles = [Message("{vehicle} since {time}", vehicle=each.vin, time=brief(each.from_ms)) for each in old]
        what = Message("{key} from {vehicles}", key=_name(key), vehicles=joined(vehicles, AND))
        tx.entry = log.append(tx.connection, author or Author(), "unbind", what, [old, []], vehicle_key=old[-1].vin)
        moved_days = _change(tx, _lock_spellings(tx, key), old, [])
    return Moved(moved_days, done(tx))


def restore(tx: DayTransaction, details: object) -> None:
    """Undo the `bind` or `unbind` that logged these details, unless a later one has changed the same binding."""
    old, new = msgspec.convert(details, tuple[list[Binding], list[Binding]])
    key = [*old, *new][0].key
    tx.lock_too([key, *(each.vin for each in old)])
    spellings = _lock_spellings(tx, key)
    instants = {each.from_ms for each in [*old, *new]}
    standing = [each for each in bindings.of_key(tx.connection, key) if each.from_ms in instants]
    if standing != new:
        raise MileageError(
            Message("that binding of {key} has been changed since: undo the later change first", key=_name(key))
        )
    for binding in old:
        refuse_chain(tx, binding)
    _change(tx, spellings, old=new, new=old)


def _no_binding(key: str, since: str | None) -> Message:
    name = _name(key)[:70]
    if since is None:
        fault = Message("{key} has no binding", key=name)
    else:
        fault = Message("{key} has no binding from {time}", key=name, time=since)
    return Message("{fault}: `mileage vehicles` lists them", on_web="{fault}: the register lists them", fault=fault)


def _change(tx: DayTransaction, spellings: list[str], old: list[Binding], new: list[Binding]) -> int:
    """Put the new bindings in place of the old. Returns how many days moved."""
    moved_days = rebinding.change(tx, spellings, old, new)
    show_anew(tx, {binding.vin for binding in [*old, *new]}, spellings)
    return moved_days


def _alias_or_phone(connection: sa.Connection, typed: str) -> str:
    """The key that was meant: the text itself if that has bindings, and otherwise the phone of that number."""
    key = typed.strip() if is_printable(typed) else ""
    if not bindings.of_key(connection, key):
        key = PHONE_KEY_PREFIX + bare_phone(key)
    return _without_padding(key)


def _lock_spellings(tx: DayTransaction, key: str) -> list[str]:
    """Lock the key, a phone's with any number of leading zeros, and its vehicles so far. Returns its spellings."""
    candidates = [key]
    if is_phone_key(key):
        phone = bare_phone(key)
        candidates = [PHONE_KEY_PREFIX + phone.zfill(width) for width in range(len(phone), MAX_ID_LENGTH + 1)]
    spellings = vehicle_keys.existing(tx.connection, candidates)
    vehicles = [binding.vin for binding in bindings.of_key(tx.connection, key)]
    tx.lock_too([*spellings, *vehicles])
    return spellings


def refuse_chain(tx: DayTransaction, binding: Binding) -> None:
    """Refuse a binding that would make an alias of an alias, since points count toward a vehicle in one step."""
    if folded(binding.key) == folded(binding.vin):
        raise MileageError(Message("{vehicle} cannot be an alias of itself", vehicle=binding.vin))
    _refuse_plate(binding.key)
    _refuse_plate(binding.vin)
    if history := bindings.of_key(tx.connection, binding.vin):
        message = Message(
            "{key} is itself an alias of {vehicle}: give that vehicle", key=binding.vin, vehicle=history[-1].vin
        )
        raise MileageError(message)
    for other in bindings.to_vehicles(tx.connection, [binding.key]):
        if not is_plate_key(other.key):
            message = Message(
                "{key} is a vehicle with the alias {alias}: unbind that first", key=binding.key, alias=other.key
            )
            raise MileageError(message)


def _refuse_plate(key: str) -> None:
    if is_plate_key(key):
        message = Message(
            "{key} follows the register: give its vehicle the plate, with `mileage vehicle`",
            on_web="{key} follows the register: give its vehicle the plate there",
            key=key[:70],
        )
        raise MileageError(message)


@contextmanager
def _noting_failure(place: Message, problems: list[Message]) -> Iterator[None]:
    try:
        yield
    except MileageError as error:
        problems.append(Message("{place}{error}", place=place, error=error))


def _without_padding(key: str) -> str:
    return PHONE_KEY_PREFIX + folded(bare_phone(key)) if is_phone_key(key) else key


def _name(key: str) -> str:
    return key.removeprefix(PHONE_KEY_PREFIX)
