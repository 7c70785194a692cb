"""What held terminals have sent, for the review."""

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


def waiting(store: Store, connection: sa.Connection, until: date, only: Collection[str] | None) -> Iterator[Waiting]:
    """With their days up to that date. Those of closed months count too, since admitting them would adjust a bill."""
    held = terminal_table.read(connection, only_held=True)
    points = terminal_table.held_points(connection, held)
    histories = bindings.histories(connection, {key.vehicle for days in points.values() for key in days})
    for known in held:
        by_vehicle = defaultdict[str, list[DayKey]](list)
        for key in sorted(key for key in points[known.id] if key.date <= until):
            history = histories.get(key.vehicle, ())
            by_vehicle[bindings.owner_at(history, key.vehicle, store.calendar.end_ms(key.date) - 1)].append(key)
        for vehicle, keys in by_vehicle.items():
            if only is None or vehicle in only:
                count = sum(points[known.id][key] for key in keys)
                metres = sum(_measured_m(store, connection, known, key) for key in keys)
                yield Waiting(known, vehicle, keys[0].date, keys[-1].date, count, metres)


def _measured_m(store: Store, connection: sa.Connection, known: Known, key: DayKey) -> int:
    chunks = [each for each in tracks.read_chunks(connection, key, None) if each.origin == -known.origin]
    estimate, rules = Estimate(), store.settings.estimate_rules()
    estimate.add(in_time_order(point for each in chunks for point in each.points(key)), rules)
    return figure(estimate.summarise(rules), None, None).distance_m
