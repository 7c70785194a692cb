"""What held terminals have sent. A held terminal's points count only once it is admitted."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.point import in_time_order
from mileage.days import tracks
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.distance.estimate import Estimate
from mileage.distance.figure import figure
from mileage.vehicles import bindings
from mileage.vehicles.terminals import terminal_table
from mileage.vehicles.terminals.terminal_table import Known


class Waiting(NamedTuple):
    """One held terminal's points for one vehicle."""

    terminal: Known
    vehicle: str
    first: date
    last: date
    points: int
    metres: int
    """What these points measure by themselves."""


class _HeldDay(NamedTuple):
    date: date
    points: int
    metres: int


def waiting(
    store: Store, connection: sa.Connection, until: date, only_vehicles: Collection[str] | None
) -> Iterator[Waiting]:
    """Give what each held terminal has sent for each vehicle, on the days up to that date.

    Days of closed months count too, since admitting their points would adjust a bill.
    """
    terminals = terminal_table.read(connection, only_held=True)
    held_days = terminal_table.held_points(connection, terminals)
    histories = bindings.histories(connection, {key.vehicle for days in held_days.values() for key in days})
    for terminal in terminals:
        days_by_vehicle = defaultdict[str, list[DayKey]](list)
        for key in sorted(held_days[terminal.id]):
            if key.date <= until:
                days_by_vehicle[_owner_of(store, histories, key)].append(key)

        for vehicle, keys in days_by_vehicle.items():
            if only_vehicles is not None and vehicle not in only_vehicles:
                continue
            days = [_held_day(store, connection, terminal, key) for key in keys]
            days = [day for day in days if day.points]  # the points of the others have gone with their tracks
            if days:
                points = sum(day.points for day in days)
                metres = sum(day.metres for day in days)
                yield Waiting(terminal, vehicle, days[0].date, days[-1].date, points, metres)


def vehicles(store: Store, connection: sa.Connection) -> dict[str, date]:
    """The vehicles for which a held terminal has sent points, each with the first date of those."""
    held_days = terminal_table.held_points(connection, terminal_table.read(connection, only_held=True))
    keys = sorted({key for days in held_days.values() for key in days}, reverse=True)
    histories = bindings.histories(connection, {key.vehicle for key in keys})
    return {_owner_of(store, histories, key): key.date for key in keys}


def _owner_of(store: Store, histories: dict[str, bindings.History], key: DayKey) -> str:
    last_ms = store.calendar.end_ms(key.date) - 1
    return bindings.owner_at(histories.get(key.vehicle, ()), key.vehicle, last_ms)


def _held_day(store: Store, connection: sa.Connection, terminal: Known, key: DayKey) -> _HeldDay:
    """Measure the terminal's points of one day. They are stored as taken out, which is under its negated origin."""
    by_origin = tracks.by_origin(key, tracks.read_chunks(connection, key, None))
    points = in_time_order(by_origin.get(-terminal.origin, []))
    rules = store.settings.estimate_rules()
    estimate = Estimate()
    estimate.add(points, rules)
    return _HeldDay(key.date, len(points), figure(estimate.summarise(rules), None, None).distance_m)
