"""What a token may see: everything, or one customer's vehicles for the times that it had them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from mileage.core.errors import NotFound
from mileage.core.identity import letters
from mileage.core.messages import AND, Message, joined
from mileage.vehicles import plates

if TYPE_CHECKING:
    from mileage.billing.assignments import Assignment
    from mileage.days.day import Spans

NOT_YOURS = Message("you have no such vehicle at that time")
"""The same whether or not it exists, and without its name."""


class Scope(NamedTuple):
    customer: str | None
    """Its folded name, or None for the whole fleet."""
    held: dict[str, Spans]
    """The periods in which the customer has each vehicle, in order. It is empty for the whole fleet."""

    def covers(self, vehicle: str, time_ms: int) -> bool:
        """Whether the vehicle may be seen at that instant."""
        if not self.customer:
            return True
        return any(start_ms <= time_ms < end_ms for start_ms, end_ms in self.held.get(vehicle, ()))

    def during(self, vehicle: str, from_ms: int, until_ms: int) -> Spans:
        """Give, whole, a customer's periods with the vehicle that overlap this period."""
        periods = self.held.get(vehicle, ())
        return tuple((start_ms, end_ms) for start_ms, end_ms in periods if start_ms < until_ms and from_ms < end_ms)

    def plate(self, known: plates.Plates, vehicle: str, time_ms: int) -> str:
        """Give the vehicle's plate at that instant. A customer gets the one with which it last had the vehicle."""
        if not self.customer:
            return known.at(vehicle, time_ms)
        begun = self.during(vehicle, 0, time_ms + 1)
        if not begun:
            return ""
        _, end_ms = begun[-1]
        return known.at(vehicle, min(time_ms, end_ms - 1))

    def find(self, connection: sa.Connection, typed: str, from_ms: int, until_ms: int) -> list[str]:
        """Give those of a customer's vehicles of the period whose key or plate was typed, or with no text all."""
        own = sorted(vehicle for vehicle in self.held if self.during(vehicle, from_ms, until_ms))
        if not typed:
            return own
        if typed in own:
            return [typed]
        known = plates.read(connection, own)
        return [vehicle for vehicle in own if letters(typed) in self._names(known, vehicle)]

    def one(self, connection: sa.Connection, typed: str, from_ms: int, until_ms: int) -> str:
        """Like `find`, but it raises `NotFound` unless exactly one vehicle is found."""
        found = self.find(connection, typed, from_ms, until_ms)
        if not found:
            raise NotFound(NOT_YOURS)
        if len(found) > 1:
            raise NotFound(Message("that stands for {vehicles}: give one of them", vehicles=joined(found, AND)))
        return found[0]

    def _names(self, known: plates.Plates, vehicle: str) -> set[str]:
        """The letters of the vehicle's key, and of each plate that it had while it was the customer's."""
        times_ms = [start_ms for start_ms, _ in self.held[vehicle]]
        times_ms += [from_ms for from_ms, _ in known.history.get(vehicle, ()) if self.covers(vehicle, from_ms)]
        texts = [vehicle, *(known.at(vehicle, time_ms) for time_ms in times_ms)]
        return {letters(text) for text in texts} - {""}


EVERYTHING = Scope(None, {})


def of_customer(connection: sa.Connection, customer: str) -> Scope:
    """Read the scope of a customer, by its folded name, from its assignments."""
    from mileage.billing import assignments

    by_vehicle = assignments.of_customer(connection, customer)
    return Scope(customer, {vehicle: _joined(own) for vehicle, own in by_vehicle.items()})


def _joined(in_order: list[Assignment]) -> Spans:
    """Assignments that follow each other with no gap, as at a change of plan, are one period."""
    spans = list[tuple[int, int]]()
    last_end_ms = None
    for assignment in in_order:
        start_ms = assignment.from_ms
        if start_ms == last_end_ms:
            start_ms, _ = spans.pop()
        spans.append((start_ms, assignment.until_ms))
        last_end_ms = assignment.until_ms
    return tuple(spans)
