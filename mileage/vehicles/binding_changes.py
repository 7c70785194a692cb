"""Binding a phone or any other key to a vehicle from an instant, with a line in the log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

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
    """How many stored ones now count toward another vehicle than before."""
    done: Done


def bind(store: Store, binding: Binding, author: Author | None = None) -> Moved:
    """One that stands already gets no line in the log."""
    key = _bare(binding.key)
    with day_transaction(store, [key, binding.vin]) as tx:
        keys = _lock_spellings(tx, key)
        new = binding._replace(key=key if is_phone_key(key) else keys[0], vin=tx.names[binding.vin.upper()])
        refuse_chain(tx, new)
        old = [each for each in bindings.of_key(tx.connection, key) if each.from_ms == new.from_ms]
        if old != [new]:
            what = f"{_name(key)} to {new.vin} from {store.calendar.brief(new.from_ms)}"
            what += f", plate {new.plate}" * bool(new.plate)
            tx.entry = log.append(tx.connection, author or Author(), "bind", what, [old, [new]], vehicle_key=new.vin)
        moved = _change(tx, keys, old, [new])
    return Moved(moved, done(tx))


def bind_all(store: Store, wanted: list[tuple[str, Binding]], author: Author, problems: list[str]) -> tuple[int, int]:
    """Each comes with its place, and may give its vehicle by a plate. Returns how many were made, and days moved."""
    found, moves = list[tuple[str, Binding]](), list[int]()
    with store.engine.connect() as connection:
        register = Register(connection, store.calendar)
        for place, binding in wanted:
            with _noting(place, problems):
                found.append((place, binding._replace(vin=register.or_new(binding.vin, binding.from_ms))))
    for place, binding in found:
        with _noting(place, problems):
            moves.append(retrying(bind, store, binding, author).days)
    return len(moves), sum(moves)


def unbind(store: Store, key: str, from_ms: int | None, author: Author | None = None) -> Moved:
    """Remove the alias's or the phone number's binding from that instant, or all of them."""
    _refuse_plate(key.strip())
    with store.engine.connect() as connection:
        key = key.strip() if is_printable(key) else ""
        key = _bare(key if bindings.of_key(connection, key) else PHONE_KEY_PREFIX + bare_phone(key))
        history, brief = bindings.of_key(connection, key), store.calendar.brief
    with day_transaction(store, [each.key for each in history[:1]]) as tx:
        if not (old := [each for each in bindings.of_key(tx.connection, key) if from_ms in (None, each.from_ms)]):
            since = "" if from_ms is None else f" from {brief(from_ms)}"
            raise MileageError(f"{_name(key)[:70]} has no binding{since}: `mileage vehicles` lists them")
        what = f"{_name(key)} from {' and '.join(f'{each.vin} since {brief(each.from_ms)}' for each in old)}"
        tx.entry = log.append(tx.connection, author or Author(), "unbind", what, [old, []], vehicle_key=old[-1].vin)
        moved = _change(tx, _lock_spellings(tx, key), old, [])
    return Moved(moved, done(tx))


def restore(tx: DayTransaction, details: object) -> None:
    """Undo the `bind` or `unbind` that logged these details, unless a later one has changed the same binding."""
    old, new = msgspec.convert(details, tuple[list[Binding], list[Binding]])
    key = [*old, *new][0].key
    tx.lock_too([key, *(each.vin for each in old)])
    keys, instants = _lock_spellings(tx, key), {each.from_ms for each in [*old, *new]}
    if [each for each in bindings.of_key(tx.connection, key) if each.from_ms in instants] != new:
        raise MileageError(f"that binding of {_name(key)} has been changed since: undo the later change first")
    for binding in old:
        refuse_chain(tx, binding)
    _change(tx, keys, new, old)


def _change(tx: DayTransaction, keys: list[str], old: list[Binding], new: list[Binding]) -> int:
    moved = rebinding.change(tx, keys, old, new)
    show_anew(tx, {binding.vin for binding in [*old, *new]}, keys)
    return moved


def _lock_spellings(tx: DayTransaction, key: str) -> list[str]:
    """Lock the key in every padding, and its vehicles so far. Returns the spellings."""
    phone = bare_phone(key)
    padded = [PHONE_KEY_PREFIX + phone.zfill(width) for width in range(len(phone), MAX_ID_LENGTH + 1)]
    keys = vehicle_keys.existing(tx.connection, padded if is_phone_key(key) else [key])
    tx.lock_too([*keys, *(binding.vin for binding in bindings.of_key(tx.connection, key))])
    return keys


def refuse_chain(tx: DayTransaction, binding: Binding) -> None:
    """Points count toward a vehicle in one step."""
    if folded(binding.key) == folded(binding.vin):
        raise MileageError(f"{binding.vin} cannot be an alias of itself")
    _refuse_plate(binding.key)
    _refuse_plate(binding.vin)
    if history := bindings.of_key(tx.connection, binding.vin):
        raise MileageError(f"{binding.vin} is itself an alias of {history[-1].vin}: give that vehicle")
    if others := [each for each in bindings.to_vehicles(tx.connection, [binding.key]) if not is_plate_key(each.key)]:
        raise MileageError(f"{binding.key} is a vehicle with the alias {others[0].key}: unbind that first")


def _refuse_plate(key: str) -> None:
    if is_plate_key(key):
        raise MileageError(f"{key[:70]} follows the register: give its vehicle the plate, with `mileage vehicle`")


@contextmanager
def _noting(place: str, problems: list[str]) -> Iterator[None]:
    try:
        yield
    except MileageError as error:
        problems.append(f"{place}{error}")


def _bare(key: str) -> str:
    return PHONE_KEY_PREFIX + folded(bare_phone(key)) if is_phone_key(key) else key


def _name(key: str) -> str:
    return key.removeprefix(PHONE_KEY_PREFIX)
