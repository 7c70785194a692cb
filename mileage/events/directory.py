"""Who and what a key stands for at an instant: vehicles, drivers, and the organisations that have them.

An event names its driver by a card's key, and its vehicle by a VIN or a plate's key. The master data resolve them.
"""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property

import sqlalchemy as sa

from mileage.core.errors import NotFound
from mileage.core.history import History
from mileage.core.identity import folded_name, letters
from mileage.core.messages import AND, Message, joined
from mileage.core.nations import code_of_stored
from mileage.db import labels
from mileage.db.labels import FLEET, Label, LabelKind
from mileage.events import event_table
from mileage.events.cards import Cards, holder_in
from mileage.vehicles import bindings

DEFAULT_ORDER = ("vehicle_unit", "driver_card")
"""Of the kinds of source, where no priority decides. Any other kind comes after these."""


class Directory:
    """It reads each kind of label once, when that is first needed. After a write, make a new one."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._with_stand_ins = cache(lambda kind: labels.histories(connection, kind))
        self._without_stand_ins = dict[LabelKind, dict[str, History[Label]]]()
        self._bindings = cache(lambda key: bindings.of_key(connection, key))

    def histories(self, kind: LabelKind) -> Mapping[str, list[Label]]:
        """Give each key's labels of one kind, in order of time. The stand-ins of erased drivers are left out."""
        if kind not in self._without_stand_ins:
            self._without_stand_ins[kind] = {
                key: history for key, history in self._with_stand_ins(kind).items() if not event_table.is_stand_in(key)
            }
        return self._without_stand_ins[kind]

    def at(self, kind: LabelKind, key: str, time_ms: int) -> str:
        """Give the value of the key's label that holds at the instant. It is empty if none does."""
        history = self._with_stand_ins(kind).get(key)
        label = history.at(time_ms) if history else None
        return label.value if label else ""

    def changes(self, kind: LabelKind, key: str) -> list[int]:
        """Give, in order, the instants from which each of the key's labels holds."""
        return [label.from_ms for label in self._with_stand_ins(kind).get(key, ())]

    def name(self, kind: LabelKind, key: str) -> str:
        """Give the name of a driver or an organisation, which holds for all time."""
        return self.at(kind, key, 0)

    def vehicle(self, key: str, time_ms: int) -> str:
        """Give the vehicle that an event's key stands for at the instant. An empty key stands for none."""
        if not key:
            return ""
        return bindings.owner_at(self._bindings(key), key, time_ms)

    def vehicles(self, key: str) -> set[str]:
        """Give all vehicles that the key has ever stood for, and the key itself."""
        return {key, *(binding.vin for binding in self._bindings(key))}

    def keys_of_vehicle(self, vehicle: str) -> list[str]:
        """Give all keys that have ever stood for the vehicle, including its own."""
        return sorted({vehicle, *(binding.key for binding in bindings.to_vehicles(self._connection, [vehicle]))})

    def driver(self, key: str, time_ms: int) -> str:
        """Give the card's driver. A card that is nobody's stands for itself, and an erased driver's for nobody."""
        return self.shown(self.driver_or_stand_in(key, time_ms))

    def driver_or_stand_in(self, key: str, time_ms: int) -> str:
        """Like `driver`, but an erased one is a stand-in, which has the same organisations and must not be shown."""
        if event_table.is_stand_in(key):
            return self.at(LabelKind.CARD, key, time_ms) or key
        return self.cards.driver(key, time_ms)

    def shown(self, driver: str) -> str:
        """Give the driver as it may be shown: a stand-in is shown as nobody."""
        return "" if event_table.is_stand_in(driver) else driver

    def keys_of_driver(self, driver: str) -> list[str]:
        """Give the driver's own id, and the keys of all cards that were ever the driver's."""
        return sorted({driver, *self.cards.by_driver.get(driver, ())})

    def find_driver(self, typed: str) -> str:
        """Give the driver whose id, name or card was typed. Raises `NotFound` unless there is exactly one."""
        known = {*self.histories(LabelKind.DRIVER), *self.histories(LabelKind.EMPLOYER), *self._with_entered_cards()}
        if typed in known:
            return typed
        found = self._drivers_named(typed, known) or self._drivers_with_card(typed)
        if not found:
            message = Message(
                "{typed!r} is no driver's id, name or card: `mileage drivers` lists them",
                on_web="{typed!r} is no driver's id, name or card: see the list of drivers",
                typed=typed[:70],
            )
            raise NotFound(message)
        if len(found) > 1:
            message = Message(
                "{typed!r} stands for {drivers}: `mileage drivers` lists them",
                on_web="{typed!r} stands for {drivers}: give one of those ids",
                typed=typed[:70],
                drivers=joined(sorted(found)[:5], AND),
            )
            raise NotFound(message)
        return found.pop()

    def organisation(self, driver: str, vehicle: str, time_ms: int) -> str:
        """Give the driver's organisation at the instant, or else the vehicle's."""
        return self.at(LabelKind.EMPLOYER, driver, time_ms) or self.at(LabelKind.OWNER, vehicle, time_ms)

    def upward(self, organisation: str, time_ms: int) -> Iterator[str]:
        """Give the organisation, its parent at the instant, and so on. In a circle, it stops before it repeats one."""
        passed = set[str]()
        while organisation and organisation not in passed:
            yield organisation
            passed.add(organisation)
            organisation = self.at(LabelKind.PARENT, organisation, time_ms)

    def rank(self, source: str, vehicle: str = FLEET) -> tuple[int, str]:
        """Give a key that sorts the most trusted event source first.

        The vehicle's priority decides, then the fleet's, then the `DEFAULT_ORDER`, and last the source's id.
        `mileage priority` may name a source's kind or its provider.
        """
        kind = self.sources[source].kind.lower()
        provider = self.sources[source].provider.lower()
        priority = self._priorities.get(vehicle, "").split() + self._priorities.get(FLEET, "").split()
        by_priority = min(
            (priority.index(name) for name in (kind, provider) if name in priority), default=len(priority)
        )
        by_default = DEFAULT_ORDER.index(kind) if kind in DEFAULT_ORDER else len(DEFAULT_ORDER)
        return by_priority * (len(DEFAULT_ORDER) + 1) + by_default, source

    @cached_property
    def cards(self) -> Cards:
        """The stand-ins of erased drivers' cards are not among them."""
        return Cards(self.histories(LabelKind.CARD), lambda: event_table.driver_keys(self._connection))

    @cached_property
    def sources(self) -> dict[str, sa.Row[*tuple[str, ...]]]:
        """The rows of the event sources, by id."""
        return event_table.sources(self._connection)

    def _drivers_named(self, typed: str, known: set[str]) -> set[str]:
        """Those whose id or name was typed, in any case or spacing."""
        wanted = folded_name(typed)
        return {each for each in known if wanted in (folded_name(each), folded_name(self.name(LabelKind.DRIVER, each)))}

    def _drivers_with_card(self, typed: str) -> set[str]:
        """Those who ever had the card, which may be typed without its nation. A card of nobody's stands for itself."""
        typed_nation, colon, typed_number = typed.partition(":")
        wanted = {letters(typed)}
        if colon:
            wanted.add(code_of_stored(letters(typed_nation)) + letters(typed_number))
        return {
            driver
            for driver, keys in self.cards.by_driver.items()
            if any(wanted & _spellings_of_card(key) for key in keys)
        }

    def _with_entered_cards(self) -> set[str]:
        return {label.value for history in self.histories(LabelKind.CARD).values() for label in history if label.value}

    @cached_property
    def _priorities(self) -> dict[str, str]:
        return labels.current(self._connection, LabelKind.PRIORITY)


def _spellings_of_card(key: str) -> set[str]:
    """Its letters and those of its holder's part, each with and without the nation."""
    _nation, _, number = key.partition(":")
    spellings = {letters(key), letters(number)}
    if holder := holder_in(key):
        spellings |= {holder.nation + holder.number, holder.number}
    return spellings
