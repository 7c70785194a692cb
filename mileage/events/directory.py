"""Who and what a key stands for at an instant: vehicles, drivers, and the organisations that have them."""

from collections.abc import Iterator
from functools import cache, cached_property

import sqlalchemy as sa

from mileage.core.errors import NotFound
from mileage.core.identity import folded_name, letters
from mileage.db import labels
from mileage.db.labels import FLEET, Label, LabelKind
from mileage.events import event_table
from mileage.vehicles import bindings

DEFAULT_ORDER = ("vehicle_unit", "driver_card")


class Directory:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._histories = cache(lambda kind: labels.histories(connection, kind))
        self.histories = cache(self._without_stand_ins)
        self._bindings = cache(lambda key: bindings.of_key(connection, key))

    def at(self, kind: LabelKind, key: str, time_ms: int) -> str:
        return labels.at(self._histories(kind).get(key, ()), time_ms)

    def changes(self, kind: LabelKind, key: str) -> list[int]:
        return [label.from_ms for label in self._histories(kind).get(key, ())]

    def name(self, kind: LabelKind, key: str) -> str:
        return self.at(kind, key, 0)

    def vehicle(self, key: str, time_ms: int) -> str:
        return key and bindings.owner_at(self._bindings(key), key, time_ms)

    def vehicles(self, key: str) -> set[str]:
        """All that it has ever stood for."""
        return {key, *(binding.vin for binding in self._bindings(key))}

    def keys_of_vehicle(self, vehicle: str) -> list[str]:
        return sorted({vehicle, *(each.key for each in bindings.to_vehicles(self._connection, [vehicle]))})

    def driver(self, key: str, time_ms: int) -> str:
        """A card that is nobody's stands for itself, and an erased driver's for nobody."""
        return self.shown(self.driver_or_stand_in(key, time_ms))

    def driver_or_stand_in(self, key: str, time_ms: int) -> str:
        """Like `driver`, but an erased one is a stand-in, which has the same organisations and must not be shown."""
        return self.at(LabelKind.CARD, key, time_ms) or key

    def shown(self, driver: str) -> str:
        return "" if event_table.is_stand_in(driver) else driver

    def keys_of_driver(self, driver: str) -> list[str]:
        return sorted({driver, *self._cards.get(driver, ())})

    def find_driver(self, typed: str) -> str:
        """By id, name or card."""
        known = {*self.histories(LabelKind.DRIVER), *self.histories(LabelKind.EMPLOYER), *self._cards}
        if typed in known:
            return typed
        found = {
            each for each in known if folded_name(typed) in map(folded_name, (each, self.name(LabelKind.DRIVER, each)))
        }
        for key in {*self.histories(LabelKind.CARD), *event_table.driver_keys(self._connection)} if not found else ():
            if letters(typed) in (letters(key), letters(key.partition(":")[2])):
                found |= {label.value for label in self.histories(LabelKind.CARD).get(key, ()) if label.value} or {key}
        if len(found) != 1:
            fault = f"stands for {' and '.join(sorted(found)[:5])}" if found else "is no driver's id, name or card"
            raise NotFound(f"{typed[:70]!r} {fault}: `mileage drivers` lists them")
        return found.pop()

    def organisation(self, driver: str, vehicle: str, time_ms: int) -> str:
        """The driver's, or else the vehicle's."""
        return self.at(LabelKind.EMPLOYER, driver, time_ms) or self.at(LabelKind.OWNER, vehicle, time_ms)

    def upward(self, organisation: str, time_ms: int) -> Iterator[str]:
        """Itself, its parent, and so on."""
        passed = {""}
        while organisation not in passed:
            yield organisation
            passed.add(organisation)
            organisation = self.at(LabelKind.PARENT, organisation, time_ms)

    def rank(self, source: str, vehicle: str = FLEET) -> tuple[int, str]:
        """Lowest first. `mileage priority` may name an event source's kind or its provider."""
        given, row = self._priorities, self.sources[source]
        order = [*given.get(vehicle, "").split(), *given.get(FLEET, "").split()]
        names = row.kind.lower(), row.provider.lower()
        place = min((order.index(name) for name in names if name in order), default=len(order))
        return place * 3 + (*DEFAULT_ORDER, names[0]).index(names[0]), source

    def _without_stand_ins(self, kind: LabelKind) -> dict[str, list[Label]]:
        return {key: history for key, history in self._histories(kind).items() if not event_table.is_stand_in(key)}

    @cached_property
    def sources(self) -> dict[str, sa.Row[*tuple[str, ...]]]:
        return event_table.sources(self._connection)

    @cached_property
    def _priorities(self) -> dict[str, str]:
        return labels.current(self._connection, LabelKind.PRIORITY)

    @cached_property
    def _cards(self) -> dict[str, set[str]]:
        found = dict[str, set[str]]()
        for label in (each for history in self.histories(LabelKind.CARD).values() for each in history if each.value):
            found.setdefault(label.value, set()).add(label.vehicle_key)
        return found
