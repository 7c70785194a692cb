"""What held terminals have sent, for the review."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.distance.estimate import Estimate
from mileage.distance.figure import figure
from mileage.point import in_time_order
from mileage.store import bindings, terminals, tracks
from mileage.store.day import DayKey
from mileage.store.store import Store
from mileage.store.terminals import Known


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
    points: int
    metres: int


def waiting(store: Store, connection: sa.Connection, until: date, only: Collection[str] | None) -> Iterator[Waiting]:
    """With their days up to that date. Those of closed months count too, since admitting them would adjust a bill."""
    held = terminals.read(connection, only_held=True)
    points = terminals.held_points(connection, held)
    histories = bindings.histories(connection, {key.vehicle for days in points.values() for key in days})
    for known in held:
        by_vehicle = defaultdict[str, list[DayKey]](list)
        for key in sorted(key for key in points[known.id] if key.date <= until):
            history = histories.get(key.vehicle, ())
            by_vehicle[bindings.owner_at(history, key.vehicle, store.calendar.end_ms(key.date) - 1)].append(key)
        for vehicle, keys in by_vehicle.items():
            if only is not None and vehicle not in only:
                continue
            stored = {key: day for key in keys if (day := _held_day(store, connection, known, key)).points}
            if stored:  # else all have gone with their tracks
                count = sum(day.points for day in stored.values())
                metres = sum(day.metres for day in stored.values())
                yield Waiting(known, vehicle, min(stored).date, max(stored).date, count, metres)


def _held_day(store: Store, connection: sa.Connection, known: Known, key: DayKey) -> _HeldDay:
    chunks = [each for each in tracks.read_chunks(connection, key, None) if each.origin == -known.origin]
    points = in_time_order(point for each in chunks for point in each.points(key))
    estimate, rules = Estimate(), store.settings.estimate_rules()
    estimate.add(points, rules)
    return _HeldDay(len(points), figure(estimate.summarise(rules), None, None).distance_m)
