"""Whose a driver card is.

The first 14 of a card's 16 characters name its holder, and the last two change when it is replaced or renewed. So a
card that is not in the master data belongs to whoever has one with the same 14. A card with no nation fits any nation.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from mileage.db import labels
from mileage.db.labels import Label

CARD_LENGTH = 16
HOLDER_LENGTH = 14


class Holder(NamedTuple):
    """What all cards of one person have in common."""

    nation: str
    number: str


def holder_in(key: str) -> Holder | None:
    """None for a key that is no card's, such as a platform's own id or a stand-in."""
    nation, colon, number = key.partition(":")
    if not colon or nation != nation.upper():
        return None
    return Holder(nation, number[:HOLDER_LENGTH] if len(number) == CARD_LENGTH else number)


def is_renewable(key: str) -> bool:
    """Whether the key is a card's whose number has the regulation's form, so that its holder may have others."""
    holder = holder_in(key)
    return holder is not None and len(holder.number) == HOLDER_LENGTH


class Cards:
    def __init__(self, entered: Mapping[str, list[Label]], keys_in_events: Callable[[], list[str]]) -> None:
        """`entered` has the history of each card in the master data. The events are asked only if that is needed."""
        self._entered = entered
        self._keys_in_events = keys_in_events
        self._entered_by_number = _by_number(entered)

    def driver(self, key: str, time_ms: int) -> str:
        """Give the card's driver at the instant. An unknown driver goes by the key of the holder's first card."""
        if key in self._entered:
            return labels.at(self._entered[key], time_ms) or key
        related = self._entered_like(key)
        drivers = {labels.at(self._entered[other], time_ms) for other in related} - {""}
        if not drivers:  # the card before it has run out
            drivers = self._ever_had(related)
        if len(drivers) == 1:
            return drivers.pop()
        return key if drivers else self._first_card(key)

    def drivers(self, key: str) -> set[str]:
        """Give everyone for whom the card ever stands."""
        if key in self._entered:
            return self._ever_had([key]) or {key}
        return {self.driver(key, time_ms) for time_ms in self._changes_ms(key) or {0}}

    def history(self, key: str) -> list[Label]:
        """Give the card's drivers over time, as if the master data had it."""
        if key in self._entered:
            return self._entered[key]
        drivers = {time_ms: self.driver(key, time_ms) for time_ms in sorted({0, *self._changes_ms(key)})}
        if set(drivers.values()) == {key}:
            return []
        kind = labels.LabelKind.CARD
        return [Label(kind, key, "" if driver == key else driver, time_ms) for time_ms, driver in drivers.items()]

    def of_same_holder(self, key: str) -> list[str]:
        """Give the known cards that share the key's nation and its holder's number, itself among them, in order."""
        holder = holder_in(key)
        if holder is None:
            return [key]
        known = [*self._entered_by_number.get(holder.number, ()), *self._in_events_by_number.get(holder.number, ())]
        return sorted({key, *(other for other in known if holder_in(other) == holder)})

    def spellings(self, key: str) -> list[str]:
        """Give the keys in events that may be this card or a renewal of it, itself among them."""
        return sorted({key, *_alike(key, self._in_events_by_number)})

    @cached_property
    def by_driver(self) -> dict[str, set[str]]:
        """Every known card, under each of its `drivers`."""
        found = defaultdict[str, set[str]](set)
        for key in {*self._entered, *self._in_events}:
            for driver in self.drivers(key):
                found[driver].add(key)
        return dict(found)

    def _entered_like(self, key: str) -> list[str]:
        return _alike(key, self._entered_by_number)

    def _changes_ms(self, key: str) -> set[int]:
        """When any of the entered cards that are like this one changes hands."""
        return {label.from_ms for other in self._entered_like(key) for label in self._entered[other]}

    def _ever_had(self, keys: Iterable[str]) -> set[str]:
        return {label.value for key in keys for label in self._entered[key] if label.value}

    def _first_card(self, key: str) -> str:
        if not is_renewable(key):
            return key
        return self.of_same_holder(key)[0]

    @cached_property
    def _in_events(self) -> list[str]:
        return self._keys_in_events()

    @cached_property
    def _in_events_by_number(self) -> dict[str, list[str]]:
        return _by_number(self._in_events)


def _alike(key: str, by_number: dict[str, list[str]]) -> list[str]:
    """The keys with the same holder's number, unless both have a nation and those differ."""
    holder = holder_in(key)
    if holder is None:
        return []
    same_number = by_number.get(holder.number, [])
    if not holder.nation:
        return same_number
    return [other for other in same_number if other.startswith((":", f"{holder.nation}:"))]


def _by_number(keys: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict[str, list[str]](list)
    for key in keys:
        if holder := holder_in(key):
            found[holder.number].append(key)
    return dict(found)
