"""Who is who: the bindings, held in memory so that a frame costs no query."""

from enum import StrEnum

from mileage.core.identity import folded
from mileage.days.store import Store
from mileage.vehicles import bindings, plates


class Accept(StrEnum):
    """Whom a gateway lets in."""

    ANYONE = "anyone"
    REGISTERED = "registered"
    BOUND = "bound"


class Directory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.refresh()

    def refresh(self) -> None:
        with self._store.engine.connect() as connection:
            histories = bindings.read_all(connection)
            known = plates.read(connection)
        self._by_phone = {alias: history for alias, history in histories.items() if history[0].phone}
        self._vehicles = {folded(each.vin) for history in histories.values() for each in history} | histories.keys()
        self._plates = {folded(vehicle): history[-1][1] for vehicle, history in known.history.items()}

    def key_on(self, vehicle: str, time_ms: int) -> str:
        """The VIN that a phone's key was bound to at that time, or else the key itself."""
        return bindings.owner_at(self._by_phone.get(folded(vehicle), ()), vehicle, time_ms)

    def knows(self, vehicle: str) -> bool:
        """Whether a binding names this key, as an alias or as a VIN."""
        return folded(vehicle) in self._vehicles

    def plate(self, vehicle: str) -> str:
        return self._plates.get(folded(vehicle), "")
