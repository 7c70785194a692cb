"""Binding phones to VINs, and moving the stored days to match."""

from datetime import date

from mileage.errors import MileageError
from mileage.identity import MAX_ID_LENGTH, PHONE_KEY_PREFIX, bare_phone, folded
from mileage.ledger.books import Books, open_books
from mileage.ledger.seams import settle
from mileage.store import bindings, days, vehicles
from mileage.store.bindings import Binding
from mileage.store.day import DayKey
from mileage.store.store import Store


def bind(store: Store, binding: Binding) -> int:
    """Returns how many stored days now count toward another vehicle than before."""
    phone = folded(bare_phone(binding.phone))
    with open_books(store, [PHONE_KEY_PREFIX + phone, binding.vin]) as books:
        keys = _lock_spellings(books, phone)
        bindings.write(books.connection, binding._replace(phone=phone, vin=books.names[folded(binding.vin)]))
        return _follow_bindings(books, keys)


def unbind(store: Store, phone: str, valid_from: date | None) -> int:
    """Remove the phone's binding from that date, or all of them. Returns how many stored days moved."""
    phone = folded(bare_phone(phone))
    with open_books(store, [PHONE_KEY_PREFIX + phone[:MAX_ID_LENGTH]]) as books:
        keys = _lock_spellings(books, phone)
        if not bindings.delete(books.connection, phone, valid_from):
            since = f" from {valid_from}" if valid_from else ""
            raise MileageError(f"the phone {phone} has no binding{since}: `mileage bindings` lists them")
        return _follow_bindings(books, keys)


def _lock_spellings(books: Books, phone: str) -> list[str]:
    """Lock the phone's keys and its VINs so far, and return the keys."""
    padded = [PHONE_KEY_PREFIX + phone.zfill(width) for width in range(len(phone), MAX_ID_LENGTH + 1)]
    keys = vehicles.existing(books.connection, padded)
    books.lock_too([*keys, *bindings.vins_of(books.connection, phone)])
    books.rebound = True
    return keys


def _follow_bindings(books: Books, phone_keys: list[str]) -> int:
    keys = [key for name in phone_keys for key in days.keys_of(books.connection, name, date.min, date.max)]
    books.load(keys)
    wanted = bindings.owners(books.connection, keys)
    moves = {key: wanted.get(key) for key in keys if books.days[key].counted_in != wanted.get(key)}
    vins = {key.of(vin) for key, new in moves.items() for vin in (new, books.days[key].counted_in) if vin}
    books.lock_too(key.vehicle for key in vins)
    books.load(vins)
    _refuse_sealed(books, [*moves, *vins])

    for key, vin in moves.items():
        day = books.edit(key)
        if day.counted_in:
            old = books.edit(key.of(day.counted_in))
            old.members = tuple(member for member in old.members if member != key.vehicle)
        if vin:
            new = books.edit(key.of(vin))
            new.members, new.written_s = tuple(sorted({*new.members, key.vehicle})), max(new.written_s, day.written_s)
            if not new.estimate.points:
                new.rules_id = day.rules_id
        day.counted_in = vin
    for key in [*moves, *vins]:
        if books.days[key].points or books.days[key].members:
            books.refold(key)
        else:
            books.remove(key)
    settle(books, [*moves, *vins])
    return len(moves)


def _refuse_sealed(books: Books, keys: list[DayKey]) -> None:
    if sealed := [key for key in keys if key in books.days and books.days[key].is_sealed]:
        key = max(sealed)
        raise MileageError(f"{key.vehicle} is sealed on {key.date}, with its track deleted: bind from a later date")
