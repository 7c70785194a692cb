"""What a vehicle's timelines need beside its days: its sources, its handovers and its corrections."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from mileage.corrections import correction_table
from mileage.corrections.correction_table import ON_A_TIMELINE, Correction, CorrectionKind
from mileage.days import day_table
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import batched
from mileage.distance.day_pieces import Outline
from mileage.distance.handover import Side
from mileage.distance.pieces import Piece
from mileage.timeline import day_figures
from mileage.timeline.day_figures import DayFigure
from mileage.timeline.stored_days import DaysInDetail, Detail, StoredDays
from mileage.vehicles import handover_sides

if TYPE_CHECKING:
    from mileage.distance.zones import Zones

VEHICLES_AT_ONCE = 1000


class VehicleDays(NamedTuple):
    """One vehicle's corrections and handovers, and the way to its stored days."""

    store: Store
    connection: sa.Connection
    key: str
    sides: dict[str, list[Side]]
    """Its sides of handovers. Every one of its sources has an entry, and they are in the order of their priority."""
    readings: list[Correction]
    adjustments: list[Correction]
    standstills: list[Correction]
    prioritised: tuple[str, ...] = ()
    """The sources that a priority names. The others are ranked for each day."""
    stored: Mapping[str, StoredDays] = MappingProxyType({})
    """By source, its days in the database. Every timeline that is made of this shares what they have read."""
    detail: Detail = StoredDays.steps
    """The form of its pieces. Only `with_positions` gives one in which every step has its positions."""

    def days(self, source: str) -> DaysInDetail:
        return DaysInDetail(self.stored[source], self.detail)

    def with_positions(self) -> "VehicleDays":
        """The same vehicle, for a timeline in which every step has its positions. That replays its tracks."""
        return self._replace(detail=StoredDays.steps_with_positions)

    def joined(self, cut_at_ms: Iterable[int] = ()) -> "VehicleDays":
        """The same vehicle, for a timeline that has one piece for each drive or stop.

        A day stays in steps if one of these instants lies among its reports, or an end of a standstill.
        """
        cuts_ms = list(cut_at_ms)
        for standstill in self.standstills:
            cuts_ms += [standstill.from_ms, standstill.until_ms]

        def detail(stored: StoredDays, day: Outline) -> list[Piece]:
            if any(day.first.time_ms < cut_ms <= day.last.time_ms for cut_ms in cuts_ms):
                return stored.steps_with_positions(day)
            return stored.joined(day)

        return self._replace(detail=detail)

    def by_zone(self, zones: "Zones") -> "VehicleDays":
        """The same vehicle, for a timeline whose pieces run from silence to silence, and have their zones."""
        return self._replace(detail=partial(StoredDays.zoned, zones=zones))

    def expect(self, first: date, last: date) -> None:
        """Make ready for a walk through these dates, which then takes fewer queries."""
        for source in self.sides:
            self.stored[source].expect(first, last)

    def load(self, first: date, last: date) -> None:
        """Make ready for a cut of these dates, which then takes fewer queries."""
        for source in self.sides:
            self.stored[source].load(first, last)

    def only(self, sources: Sequence[str]) -> "VehicleDays":
        """The same vehicle, as if it had no other sources than these."""
        return self._replace(sides={name: sides for name, sides in self.sides.items() if name in sources})

    def figures(self, source: str, first: date, last: date) -> list[DayFigure]:
        """The source's rows on these days, in order, without those that count toward another vehicle."""
        return day_figures.of_vehicle(self.connection, self.key, source, first, last)


def read(
    store: Store, connection: sa.Connection, keys: Sequence[str], sources: Sequence[str] | None = None
) -> Iterator[VehicleDays]:
    """Each of the vehicles, with these sources or else all that it has. The connection must be a snapshot."""
    for batch in batched(keys, VEHICLES_AT_ONCE):
        yield from read_chosen(store, connection, _sources_of(connection, list(batch), sources))


def read_chosen(store: Store, connection: sa.Connection, known: Mapping[str, Sequence[str]]) -> Iterator[VehicleDays]:
    """As `read`, for vehicles that are each given with their sources."""
    for batch in batched(list(known), VEHICLES_AT_ONCE):
        vehicles = list(batch)
        priorities = _priorities(connection, [key for key in vehicles if len(known[key]) > 1])
        corrections = correction_table.read_kinds(connection, ON_A_TIMELINE, vehicles)
        sides = handover_sides.of_vehicles(connection, vehicles)
        for key in vehicles:
            own_sides = {source: sides[key, source] for source in by_priority(priorities, key, known[key])}
            readings = corrections[key, CorrectionKind.READING]
            adjustments = corrections[key, CorrectionKind.ADJUSTMENT]
            standstills = corrections[key, CorrectionKind.STANDSTILL]
            vehicle = VehicleDays(store, connection, key, own_sides, readings, adjustments, standstills)
            stored = {source: StoredDays(store, connection, key, source) for source in own_sides}
            yield vehicle._replace(prioritised=prioritised(priorities, key), stored=stored)


def prioritised(given: dict[str, str], vehicle: str) -> tuple[str, ...]:
    """The sources that the vehicle's own order names, and then those of the fleet's."""
    own_order = given.get(vehicle, "").split()
    fleet_order = given.get(labels.FLEET, "").split()
    return (*own_order, *fleet_order)


def by_priority(given: dict[str, str], vehicle: str, sources: Collection[str]) -> list[str]:
    """Sort the sources by the vehicle's own order, then by the fleet's, and then by name."""
    order = [*prioritised(given, vehicle), *sorted(sources)]
    return sorted(sources, key=order.index)


def every_date(first: date, last: date) -> list[date]:
    """From the first to the last, both included."""
    return [date.fromordinal(ordinal) for ordinal in range(first.toordinal(), last.toordinal() + 1)]


def _sources_of(connection: sa.Connection, vehicles: list[str], chosen: Sequence[str] | None) -> dict[str, list[str]]:
    if chosen is not None:
        return {vehicle: list(chosen) for vehicle in vehicles}
    return {vehicle: list(sources) for vehicle, sources in day_table.sources_by_vehicle(connection, vehicles).items()}


def _priorities(connection: sa.Connection, with_several_sources: list[str]) -> dict[str, str]:
    """The orders of sources that were set for these vehicles and for the fleet."""
    if not with_several_sources:
        return {}
    return labels.current(connection, labels.LabelKind.PRIORITY, [*with_several_sources, labels.FLEET])
