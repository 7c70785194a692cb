"""Binding phones to VINs, and moving the stored days to match."""

from datetime import date

import msgspec

from mileage.corrections.rows import billed_to
from mileage.errors import MileageError
from mileage.identity import MAX_ID_LENGTH, PHONE_KEY_PREFIX, bare_phone, folded
from mileage.ingest.booking import book
from mileage.ingest.day_boundaries import settle
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.store import bindings, corrections, days, log, vehicles
from mileage.store.bindings import Binding
from mileage.store.corrections import Kind
from mileage.store.day import DayKey
from mileage.store.log import Author
from mileage.store.store import Store


def bind(store: Store, binding: Binding, author: Author | None = None) -> int:
    """Returns how many stored days now count toward another vehicle than before."""
    phone = folded(bare_phone(binding.phone))
    with day_transaction(store, [PHONE_KEY_PREFIX + phone, binding.vin]) as tx:
        keys = _lock_spellings(tx, phone)
        new = binding._replace(phone=phone, vin=tx.names[binding.vin.upper()])
        old = bindings.of_phone(tx.connection, phone, new.valid_from)
        if old != [new]:
            what = f"{phone} to {new.vin} from {new.valid_from}" + f", plate {new.plate}" * bool(new.plate)
            tx.entry = log.append(tx.connection, author or Author(), "bind", what, [old, [new]], vehicle_key=new.vin)
        return _change(tx, keys, old, [new])


def unbind(store: Store, phone: str, valid_from: date | None, author: Author | None = None) -> int:
    """Remove the phone's binding from that date, or all of them. Returns how many stored days moved."""
    phone = folded(bare_phone(phone))
    with day_transaction(store, [PHONE_KEY_PREFIX + phone[:MAX_ID_LENGTH]]) as tx:
        keys = _lock_spellings(tx, phone)
        if not (old := bindings.of_phone(tx.connection, phone, valid_from)):
            since = f" from {valid_from}" if valid_from else ""
            raise MileageError(f"the phone {phone} has no binding{since}: `mileage bindings` lists them")
        what = f"{phone} from {' and '.join(f'{each.vin} since {each.valid_from}' for each in old)}"
        tx.entry = log.append(tx.connection, author or Author(), "unbind", what, [old, []], vehicle_key=old[-1].vin)
        return _change(tx, keys, old, [])


def restore(tx: DayTransaction, details: object) -> None:
    """Undo the `bind` or `unbind` that logged these details, unless a later one has changed the same binding."""
    old, new = msgspec.convert(details, tuple[list[Binding], list[Binding]])
    phone = [*old, *new][0].phone
    tx.lock_too([PHONE_KEY_PREFIX + phone, *(each.vin for each in old)])
    keys, dates = _lock_spellings(tx, phone), {each.valid_from for each in [*old, *new]}
    if [each for each in bindings.of_phone(tx.connection, phone) if each.valid_from in dates] != new:
        raise MileageError(f"that binding of {phone} has been changed since: undo the later change first")
    _change(tx, keys, new, old)


def _change(tx: DayTransaction, phone_keys: list[str], old: list[Binding], new: list[Binding]) -> int:
    for binding in old:
        bindings.delete(tx.connection, binding)
    for binding in new:
        bindings.write(tx.connection, binding)
    rebilled = _move_corrections(tx, phone_keys)
    moved = _follow_bindings(tx, phone_keys)
    book(tx, rebilled)
    for vin in {binding.vin for binding in [*old, *new]}:  # the fleet page shows the plate
        tx.load(newest := {key.source: key for key in days.keys_of(tx.connection, vin, date.min, date.max)}.values())
        for key in newest:
            tx.tidy(key)
            tx.requeued.add(key)
    return moved


def _move_corrections(tx: DayTransaction, phone_keys: list[str]) -> set[str]:
    """A phone's readings and adjustments go where its points go. Returns the vehicles that lose or gain one."""
    changed = set()
    for row in (row for key in phone_keys for row in corrections.find(tx.connection, vehicle_key=key)):
        if row.kind != Kind.EXCLUSION and (owner := billed_to(tx, row.vehicle_key, row.from_ms)) != row.billed_to:
            corrections.bill_to(tx.connection, row.entry, owner)
            changed |= {owner, row.billed_to}
    tx.reload_corrections()
    return changed


def _lock_spellings(tx: DayTransaction, phone: str) -> list[str]:
    """Lock the phone's keys and its VINs so far, and return the keys."""
    padded = [PHONE_KEY_PREFIX + phone.zfill(width) for width in range(len(phone), MAX_ID_LENGTH + 1)]
    keys = vehicles.existing(tx.connection, padded)
    tx.lock_too([*keys, *bindings.vins_of(tx.connection, phone)])
    return keys


def _follow_bindings(tx: DayTransaction, phone_keys: list[str]) -> int:
    keys = [key for name in phone_keys for key in days.keys_of(tx.connection, name, date.min, date.max)]
    tx.load(keys)
    keys = [key for key in keys if tx.days[key].chunks or tx.days[key].tail]  # the others have only an adjustment
    wanted = bindings.owners(tx.connection, keys)
    moves = {key: wanted.get(key) for key in keys if tx.days[key].counted_in != wanted.get(key)}
    vins = {key.of(vin) for key, new in moves.items() for vin in (new, tx.days[key].counted_in) if vin}
    tx.lock_too(key.vehicle for key in vins)
    tx.load(vins)
    _refuse_sealed(tx, [*moves, *vins])

    for key, vin in moves.items():
        day = tx.edit(key)
        if day.counted_in:
            old = tx.edit(key.of(day.counted_in))
            old.members = tuple(member for member in old.members if member != key.vehicle)
        if vin:
            new = tx.edit(key.of(vin))
            new.members, new.written_s = tuple(sorted({*new.members, key.vehicle})), max(new.written_s, day.written_s)
            if not new.estimate.points:
                new.rules_id = day.rules_id
        day.counted_in = vin
    for key in [*moves, *vins]:
        tx.refold(key)
    settle(tx, [*moves, *vins])
    return len(moves)


def _refuse_sealed(tx: DayTransaction, keys: list[DayKey]) -> None:
    if sealed := [key for key in keys if key in tx.days and tx.days[key].is_sealed]:
        key = max(sealed)
        raise MileageError(f"{key.vehicle} is sealed on {key.date}, with its track deleted: bind from a later date")
