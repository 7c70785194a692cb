"""What a token may see: everything, or one customer's vehicles for the times that it had them."""

from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import assignments
from mileage.core.errors import NotFound
from mileage.core.identity import letters
from mileage.days.day import Spans
from mileage.vehicles import plates

NOT_YOURS = "you have no such vehicle at that time"
"""The same whether or not it exists, and without its name."""


class Scope(NamedTuple):
    customer: str | None
    """Its folded name, or None for the whole fleet."""
    held: dict[str, Spans]

    def covers(self, vehicle: str, time_ms: int) -> bool:
        return not self.customer or any(start <= time_ms < end for start, end in self.held.get(vehicle, ()))

    def during(self, vehicle: str, from_ms: int, until_ms: int) -> Spans:
        """A customer's periods that overlap this one, whole."""
        return tuple((start, end) for start, end in self.held.get(vehicle, ()) if start < until_ms and from_ms < end)

    def plate(self, known: plates.Plates, vehicle: str, time_ms: int) -> str:
        """The vehicle's plate at that instant. A customer gets the one that it last had the vehicle with by then."""
        if not self.customer:
            return known.at(vehicle, time_ms)
        begun = self.during(vehicle, 0, time_ms + 1)
        return known.at(vehicle, min(time_ms, begun[-1][1] - 1)) if begun else ""

    def find(self, connection: sa.Connection, typed: str, from_ms: int, until_ms: int) -> list[str]:
        """A customer's vehicles of the period, or of those the ones with this key or with this plate at the time."""
        own = sorted(vehicle for vehicle in self.held if self.during(vehicle, from_ms, until_ms))
        if not typed or typed in own:
            return [typed] if typed else own
        known = plates.read(connection, own)

        def names(vehicle: str) -> set[str]:
            changes = [start for start, _ in known.history.get(vehicle, ()) if self.covers(vehicle, start)]
            times = [*changes, *(start for start, _ in self.held[vehicle])]
            return {letters(text) for text in (vehicle, *(known.at(vehicle, time_ms) for time_ms in times))} - {""}

        return [vehicle for vehicle in own if letters(typed) in names(vehicle)]

    def one(self, connection: sa.Connection, typed: str, from_ms: int, until_ms: int) -> str:
        if len(found := self.find(connection, typed, from_ms, until_ms)) != 1:
            raise NotFound(f"that stands for {' and '.join(found)}: give one of them" if found else NOT_YOURS)
        return found[0]


EVERYTHING = Scope(None, {})


def of_customer(connection: sa.Connection, customer: str) -> Scope:
    held = dict[str, Spans]()
    for vehicle, some in assignments.of_customer(connection, customer).items():
        spans = list[tuple[int, int]]()
        for each in some:
            spans.append((spans.pop()[0] if spans and spans[-1][1] == each.from_ms else each.from_ms, each.until_ms))
        held[vehicle] = tuple(spans)
    return Scope(customer, held)
