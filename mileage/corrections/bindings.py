"""Binding a phone or any other key to a vehicle from an instant, and moving the stored days to match."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import NamedTuple

import msgspec

from mileage.corrections.entries import Done, done
from mileage.corrections.rows import billed_to
from mileage.errors import MileageError
from mileage.identity import MAX_ID_LENGTH, PHONE_KEY_PREFIX, bare_phone, folded, is_phone_key, is_printable
from mileage.ingest import handovers, owners
from mileage.ingest.booking import book, follow_readings
from mileage.ingest.day_boundaries import settle
from mileage.ingest.plates import show_anew
from mileage.ingest.retry import retrying
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.reports.register import Register
from mileage.store import bindings, corrections, days, log, vehicles
from mileage.store.bindings import Binding
from mileage.store.corrections import Kind
from mileage.store.day import DayKey
from mileage.store.log import Author
from mileage.store.store import Store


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
    for binding in old:
        bindings.delete(tx.connection, binding)
    for binding in new:
        bindings.write(tx.connection, binding, tx.store.calendar)
    rebilled = _move_corrections(tx, keys)
    moved = _follow_bindings(tx, keys)
    handovers.redo(tx, [*old, *new][0].key)
    follow_readings(tx)
    book(tx, rebilled)
    show_anew(tx, {binding.vin for binding in [*old, *new]})
    return moved


def _move_corrections(tx: DayTransaction, keys: list[str]) -> set[str]:
    """A key's readings and adjustments go where its points go. Returns the vehicles that lose or gain one."""
    changed = set()
    for row in (row for key in keys for row in corrections.find(tx.connection, vehicle_key=key)):
        if row.kind != Kind.EXCLUSION and (owner := billed_to(tx, row.vehicle_key, row.from_ms)) != row.billed_to:
            corrections.bill_to(tx.connection, row.entry, owner)
            changed |= {owner, row.billed_to}
    tx.reload_corrections()
    return changed


def _lock_spellings(tx: DayTransaction, key: str) -> list[str]:
    """Lock the key in every padding, and its vehicles so far. Returns the spellings."""
    phone = bare_phone(key)
    padded = [PHONE_KEY_PREFIX + phone.zfill(width) for width in range(len(phone), MAX_ID_LENGTH + 1)]
    keys = vehicles.existing(tx.connection, padded if is_phone_key(key) else [key])
    tx.lock_too([*keys, *(binding.vin for binding in bindings.of_key(tx.connection, key))])
    return keys


def _follow_bindings(tx: DayTransaction, names: list[str]) -> int:
    keys = [key for name in names for key in days.keys_of(tx.connection, name, date.min, date.max)]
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
    settle(tx, touched, handed_over=())
    return len(moves)


def refuse_chain(tx: DayTransaction, binding: Binding) -> None:
    """Points count toward a vehicle in one step."""
    if folded(binding.key) == folded(binding.vin):
        raise MileageError(f"{binding.vin} cannot be an alias of itself")
    if history := bindings.of_key(tx.connection, binding.vin):
        raise MileageError(f"{binding.vin} is itself an alias of {history[-1].vin}: give that vehicle")
    if others := bindings.to_vehicles(tx.connection, [binding.key]):
        raise MileageError(f"{binding.key} is a vehicle with the alias {others[0].key}: unbind that first")


def _refuse_sealed(tx: DayTransaction, keys: set[DayKey]) -> None:
    if sealed := [key for key in keys if key in tx.days and tx.days[key].is_sealed]:
        key = max(sealed)
        raise MileageError(f"{key.vehicle} is sealed on {key.date}, with its track deleted: bind from a later date")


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
