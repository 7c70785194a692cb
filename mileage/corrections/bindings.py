"""Binding phones to VINs, and moving the stored days to match."""

from datetime import date

from mileage.errors import MileageError
from mileage.identity import MAX_ID_LENGTH, PHONE_KEY_PREFIX, bare_phone, folded
from mileage.ingest.day_boundaries import settle
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.store import bindings, cells, days, vehicles
from mileage.store.bindings import Binding
from mileage.store.day import DayKey
from mileage.store.store import Store


def bind(store: Store, binding: Binding) -> int:
    """Returns how many stored days now count toward another vehicle than before."""
    phone = folded(bare_phone(binding.phone))
    with day_transaction(store, [PHONE_KEY_PREFIX + phone, binding.vin]) as tx:
        keys = _lock_spellings(tx, phone)
        bindings.write(tx.connection, binding._replace(phone=phone, vin=tx.names[binding.vin.upper()]))
        return _follow_bindings(tx, keys)


def unbind(store: Store, phone: str, valid_from: date | None) -> int:
    """Remove the phone's binding from that date, or all of them. Returns how many stored days moved."""
    phone = folded(bare_phone(phone))
    with day_transaction(store, [PHONE_KEY_PREFIX + phone[:MAX_ID_LENGTH]]) as tx:
        keys = _lock_spellings(tx, phone)
        if not bindings.delete(tx.connection, phone, valid_from):
            since = f" from {valid_from}" if valid_from else ""
            raise MileageError(f"the phone {phone} has no binding{since}: `mileage bindings` lists them")
        return _follow_bindings(tx, keys)


def _lock_spellings(tx: DayTransaction, phone: str) -> list[str]:
    """Lock the phone's keys and its VINs so far, and return the keys."""
    padded = [PHONE_KEY_PREFIX + phone.zfill(width) for width in range(len(phone), MAX_ID_LENGTH + 1)]
    keys = vehicles.existing(tx.connection, padded)
    tx.lock_too([*keys, *bindings.vins_of(tx.connection, phone)])
    tx.rebound = True
    return keys


def _follow_bindings(tx: DayTransaction, phone_keys: list[str]) -> int:
    keys = [key for name in phone_keys for key in days.keys_of(tx.connection, name, date.min, date.max)]
    tx.load(keys)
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
        if tx.days[key].points or tx.days[key].members:
            tx.refold(key)
        else:
            tx.remove(key)
    settle(tx, [*moves, *vins])
    _ask_for_speed_map(tx, [*moves, *vins])
    return len(moves)


def _ask_for_speed_map(tx: DayTransaction, changed: list[DayKey]) -> None:
    """For every source of those dates, since a phone's drive may have stood in for another source's."""
    dates = {(key.vehicle, key.date) for key in changed}
    names = {vehicle for vehicle, _ in dates}
    stored = [key for vehicle in names for key in days.keys_of(tx.connection, vehicle, date.min, date.max)]
    cells.ask_for_rebuild(tx.connection, [key for key in stored if (key.vehicle, key.date) in dates])


def _refuse_sealed(tx: DayTransaction, keys: list[DayKey]) -> None:
    if sealed := [key for key in keys if key in tx.days and tx.days[key].is_sealed]:
        key = max(sealed)
        raise MileageError(f"{key.vehicle} is sealed on {key.date}, with its track deleted: bind from a later date")
