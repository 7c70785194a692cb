"""Many vehicles' newest days and tracks, read together for a caller that follows each vehicle up to the present.

The timelines are those that `vehicle_days.read` gives. They only take no query of their own, unless they reach further
back.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta

import sqlalchemy as sa

from mileage.core.point import Point
from mileage.corrections import correction_table
from mileage.days import day_table
from mileage.days.day import Day, DayKey
from mileage.days.store import Store
from mileage.timeline import vehicle_days
from mileage.timeline.stored_days import StoredDays
from mileage.timeline.vehicle_days import VehicleDays


class NewestDays(StoredDays):
    """One vehicle's days in one source, of which the last two dates have been read already."""

    def __init__(
        self, store: Store, connection: sa.Connection, last: DayKey, days: dict[DayKey, Day], has_earlier_days: bool
    ) -> None:
        """`days` are those of the two dates that have edges, in order. `last` is the key of the later date."""
        super().__init__(store, connection, last.vehicle, last.source)
        self.newest = days
        self._has_earlier_days = has_earlier_days

    def take_track(self, key: DayKey, unpack: Callable[[DayKey], list[Point]]) -> None:
        """Have this day's points from a function that `correction_table.counted_tracks` gave."""
        self._tracks[key] = unpack

    def _from_the_one_before(self, when: date, size: int) -> dict[DayKey, Day]:
        keys = list(self.newest)
        count_before = sum(key.date < when for key in keys)
        if count_before == 0 and self._has_earlier_days:
            return super()._from_the_one_before(when, size)
        start = max(0, count_before - 1)
        return {key: self.newest[key] for key in keys[start : start + size]}


def read(store: Store, connection: sa.Connection, keys: Sequence[str]) -> list[VehicleDays]:
    """Each of the vehicles, with all of its sources. The connection must be a snapshot."""
    dates_by_vehicle = day_table.sources_by_vehicle(connection, list(keys))
    wanted = []
    for key, dates_by_source in dates_by_vehicle.items():
        for source, (first, last) in dates_by_source.items():
            wanted += [day for day in _with_the_day_before(DayKey(last, source, key)) if day.date >= first]
    days = day_table.read_with_edges(connection, wanted)

    vehicles = []
    sources = {key: list(dates_by_source) for key, dates_by_source in dates_by_vehicle.items()}
    for vehicle in vehicle_days.read_chosen(store, connection, sources):
        stored = {}
        for source, (first, last) in dates_by_vehicle[vehicle.key].items():
            day_before, last_day = _with_the_day_before(DayKey(last, source, vehicle.key))
            its_days = {key: days[key] for key in (day_before, last_day) if key in days}
            stored[source] = NewestDays(store, connection, last_day, its_days, first < day_before.date)
        vehicles.append(vehicle._replace(stored=stored))
    return vehicles


def read_tracks(connection: sa.Connection, vehicles: Iterable[VehicleDays]) -> None:
    """Read together the track of each source's newest day, for these of the vehicles that `read` gave."""
    days: dict[DayKey, Day] = {}
    takers: dict[DayKey, NewestDays] = {}
    for vehicle in vehicles:
        for stored in vehicle.stored.values():
            if isinstance(stored, NewestDays) and stored.newest:
                key = max(stored.newest)
                days[key] = stored.newest[key]
                takers[key] = stored
    unpack = correction_table.counted_tracks(connection, days)
    for key, stored in takers.items():
        stored.take_track(key, unpack)


def _with_the_day_before(key: DayKey) -> tuple[DayKey, DayKey]:
    return DayKey(key.date - timedelta(1), key.source, key.vehicle), key
