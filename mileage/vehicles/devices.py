"""A bound device's own points around its handovers, whichever vehicles they are stored under or count toward."""

from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import NamedTuple

from mileage.core.identity import bare_phone, folded
from mileage.core.point import in_time_order
from mileage.days import day_table
from mileage.days.day import DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance.handover import Tracks
from mileage.distance.pieces import END_MS
from mileage.vehicles import bindings, vehicle_keys
from mileage.vehicles.bindings import History

DAYS_A_SIDE, DATES_TRIED = 2, 40
"""The second day on a side only gives the first its share. The search for them stops after this many stored dates."""


class Window(NamedTuple):
    """Handovers that lie close together, and the dates around them."""

    instants: list[int]
    cuts_ms: list[int]
    """For each, when the points really changed hands: events that carried a VIN stay with it."""
    first: date
    last: date
    keys: list[DayKey]

    def has(self, day: date) -> bool:
        return self.first <= day <= self.last


class Device:
    def __init__(self, tx: DayTransaction, alias: str, history: History, source: str) -> None:
        self._tx, self._alias, self._history, self._source = tx, alias, history, source

    @cached_property
    def vehicles(self) -> list[str]:
        """Its own key first."""
        own = vehicle_keys.spelling(self._tx.connection, self._alias) or self._alias
        return list(dict.fromkeys([own, *(binding.vin for binding in self._history)]))

    def windows(self, instants: list[int]) -> list[Window]:
        found = list[Window]()
        self._tx.lock_too(self.vehicles if instants else ())
        for at_ms, next_ms in zip(instants, [*instants[1:], END_MS], strict=False):
            cut_ms = self._cut_ms(at_ms, next_ms)
            day = self._tx.store.calendar.date_of(cut_ms)
            (first, before), (last, after) = self._side(day, -1), self._side(day, 1)
            window = Window([at_ms], [cut_ms], first, last, [*before, *self._keys_on(day), *after])
            if found and first <= (earlier := found[-1]).last:
                joined = [*earlier.instants, at_ms], [*earlier.cuts_ms, cut_ms]
                found[-1] = Window(*joined, earlier.first, last, sorted({*earlier.keys, *window.keys}))
            else:
                found.append(window)
        return found

    def tracks(self, window: Window) -> Tracks | None:
        """None if the days beside a handover are sealed."""
        tx, found = self._tx, dict[date, list[DayKey]]()
        for key in window.keys:
            found.setdefault(key.date, []).append(key)
        sealed = sorted(key.date for key in window.keys if tx.days[key].is_sealed)
        if any(window.first < day < window.last for day in sealed):
            return None
        tracks = {}
        for day, keys in found.items():
            billed = [(key, each) for key in keys for each in tx.days[key].billed_in(key)]
            points = in_time_order(point for key, each in billed for point in tx.billed(key, each, tx.track(key)))
            tracks[day] = points, tx.rules(tx.days[billed[0][1]])
        return tracks

    def _cut_ms(self, at_ms: int, next_ms: int) -> int:
        vehicle = bindings.owner_at(self._history, self.vehicles[0], at_ms - 1)
        day, cut_ms = self._tx.store.calendar.date_of(at_ms), at_ms
        for key in self._stored([vehicle], day, 1, included=True) if vehicle != self.vehicles[0] else ():
            if not self._is_its(key) or self._tx.store.calendar.midnight_ms(key.date) >= next_ms:
                break
            times = (point.time_ms for point in self._tx.track(key) if point.time_ms < next_ms - 1)
            cut_ms = max(cut_ms, max(times, default=0) + 1)
        return cut_ms

    def _side(self, day: date, step: int) -> tuple[date, list[DayKey]]:
        """The date as far as which its points on that side matter, and their days."""
        keys, measured = list[DayKey](), set[date]()
        for key in self._stored(self._holders, day, step):
            if len(measured) == DAYS_A_SIDE and key.date not in measured:
                break
            if self._is_its(key):
                keys.append(key)
                billed = self._tx.days[key].billed_in(key)
                self._tx.load(billed)
                measured |= {each.date for each in billed if self._tx.summary(each).has_edges}
        return keys[-1].date if len(measured) == DAYS_A_SIDE else date.max if step > 0 else date.min, keys

    def _keys_on(self, day: date) -> list[DayKey]:
        self._tx.load(keys := [DayKey(day, self._source, vehicle) for vehicle in self._holders])
        keys = [key for key in keys if key in self._tx.days and self._is_its(key)]
        self._tx.load(each for key in keys for each in self._tx.days[key].billed_in(key))
        return keys

    @property
    def _holders(self) -> list[str]:
        """The gateway publishes a bound phone's points under its VIN."""
        return self.vehicles if self._history[0].phone else self.vehicles[:1]

    def _stored(self, names: list[str], day: date, step: int, included: bool = False) -> Iterator[DayKey]:
        """From that date on, or back, each loaded as it is reached."""
        tx, since = self._tx, date.fromordinal(day.toordinal() + step * (not included))
        keys = {
            key
            for name in names
            for key in day_table.nearest(tx.connection, name, self._source, since, step, DATES_TRIED)
        }
        keys |= {key for key in tx.edited if key.source == self._source and key.vehicle in names}
        for key in sorted((key for key in keys if (key.date - since).days * step >= 0), reverse=step < 0):
            tx.load([key])
            if key in tx.days:
                yield key

    def _is_its(self, key: DayKey) -> bool:
        day, phone = self._tx.days[key], self._history[0].phone
        return day.points > 0 and (key.vehicle == self.vehicles[0] or folded(bare_phone(day.phone)) == phone != "")
