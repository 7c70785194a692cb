"""Who is who: the bindings, held in memory so that a frame costs no query."""

from collections import defaultdict
from enum import StrEnum

from mileage.identity import bare_phone, folded, is_phone_key
from mileage.store import bindings
from mileage.store.bindings import Binding
from mileage.store.store import Store


class Accept(StrEnum):
    ANYONE = "anyone"
    REGISTERED = "registered"
    BOUND = "bound"


class Directory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.refresh()

    def refresh(self) -> None:
        with self._store.engine.connect() as connection:
            known = sorted(bindings.read_all(connection), key=lambda binding: binding.valid_from)
        by_phone: dict[str, list[Binding]] = defaultdict(list)
        for binding in known:
            by_phone[binding.phone].append(binding)
        plates = {folded(each.vin): "" for each in known} | {folded(b.vin): b.plate for b in known if b.plate}
        self._by_phone, self._plates = dict(by_phone), plates

    def key_on(self, vehicle: str, time_ms: int) -> str:
        """The VIN that a phone's key was bound to at that time, or else the key itself."""
        if not is_phone_key(vehicle):
            return vehicle
        history, day = (
            self._by_phone.get(folded(bare_phone(vehicle)), ()),
            self._store.calendar.date_of(time_ms),
        )
        return next((binding.vin for binding in reversed(history) if binding.valid_from <= day), vehicle)

    def knows(self, vehicle: str) -> bool:
        return (
            folded(bare_phone(vehicle)) in self._by_phone if is_phone_key(vehicle) else folded(vehicle) in self._plates
        )

    def plate(self, vehicle: str) -> str:
        return self._plates.get(folded(vehicle), "")
