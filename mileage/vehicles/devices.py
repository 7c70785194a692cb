"""A bound device's own points around its handovers, whichever vehicles they are stored under or count toward."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.history import Dated, History
from mileage.core.identity import bare_phone, folded
from mileage.core.point import Point, in_time_order
from mileage.corrections import factor_history
from mileage.corrections.factor_history import FactorHistory
from mileage.days import day_table, rule_sets
from mileage.days.day import DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance.handover import Tracks
from mileage.distance.pieces import END_MS
from mileage.vehicles import bindings, vehicle_keys

DAYS_A_SIDE = 2
"""How many measured days matter on each side of a handover. The second only gives the first its share."""
DATES_TRIED = 40
"""The search for those days stops after this many stored dates."""
_BACKWARD, _FORWARD = -1, 1


class Window(NamedTuple):
    """Handovers that lie close together, and the dates around them."""

    instants: list[int]
    cuts_ms: list[int]
    """For each instant, when the points really changed hands: events that carried a VIN stay with it."""
    first: date
    last: date
    keys: list[DayKey]
    """The stored days that have the device's points on those dates."""

    def has(self, day: date) -> bool:
        return self.first <= day <= self.last

    def joined(self, later: "Window") -> "Window":
        keys = sorted({*self.keys, *later.keys})
        return Window(self.instants + later.instants, self.cuts_ms + later.cuts_ms, self.first, later.last, keys)


def vehicles_of(connection: sa.Connection, alias: str, history: bindings.History) -> list[str]:
    """The device's own key as it is stored, and then each vehicle that it was ever bound to."""
    own_key = vehicle_keys.spelling(connection, alias) or alias
    return list(dict.fromkeys([own_key, *(binding.vin for binding in history)]))


class Device:
    """One device's days in one source. `vehicles` are as `vehicles_of` gives them."""

    def __init__(self, tx: DayTransaction, vehicles: list[str], history: bindings.History, source: str) -> None:
        self._tx = tx
        self._calendar = tx.store.calendar
        self._vehicles = vehicles
        self._own_key = vehicles[0]
        self._history = history
        self._source = source

    def windows(self, instants: list[int], since: date) -> list[Window]:
        """The windows around these handovers that reach a date or lie after it, in order. Overlapping ones are joined.

        The search goes back from the last handover, and ends with the first window that is not among them.
        """
        self._tx.lock_too(self._vehicles if instants else ())
        found = list[Window]()
        next_ms = END_MS
        for at_ms in reversed(instants):
            window = self._window(at_ms, next_ms, min(since, found[-1].first) if found else since)
            if window is None:
                break
            if found and found[-1].first <= window.last:
                found[-1] = window.joined(found[-1])
            else:
                found.append(window)
            next_ms = at_ms
        return found[::-1]

    def tracks(self, window: Window) -> Tracks | None:
        """The device's points and rules on each date of the window. None if the days beside a handover are sealed."""
        tx = self._tx
        if any(tx.days[key].is_sealed and window.first < key.date < window.last for key in window.keys):
            return None
        keys_by_date = defaultdict[date, list[DayKey]](list)
        for key in window.keys:
            keys_by_date[key.date].append(key)

        factors = self._factors(window)
        tracks = {}
        for day, keys in keys_by_date.items():
            points = list[Point]()
            billed_keys = []
            for key in keys:
                for billed in tx.days[key].billed_in(key):
                    points += tx.billed(key, billed, tx.track(key))
                    billed_keys.append(billed)
            thresholds = tx.rules(tx.days[billed_keys[0]])
            rules = rule_sets.with_factors(thresholds, factor_history.of_day(factors, day, self._calendar))
            tracks[day] = in_time_order(points), rules
        return tracks

    def _factors(self, window: Window) -> FactorHistory:
        """The odometer factors of the device's points: at each time, those of the vehicle that they count toward."""
        cut_of_instant = dict(zip(window.instants, window.cuts_ms, strict=True))
        owners = [Dated(0, self._own_key)]
        for binding in self._history:
            cut_ms = cut_of_instant.get(binding.from_ms, binding.from_ms)
            # A factor takes the readings after its instant, but a vehicle also the one at its own.
            owners.append(Dated(cut_ms - 1, binding.vin))

        factors = list[Dated[float]]()
        for from_ms, until_ms, owner in History(owners).periods(END_MS):
            of_owner = self._tx.factors(owner.value)
            factors.append(Dated(from_ms, factor_history.at(of_owner, from_ms)))
            factors += of_owner.changes_within(from_ms, until_ms)
        return FactorHistory(factors)

    def _window(self, at_ms: int, next_ms: int, reaching: date) -> Window | None:
        """The window around one handover, or None if it ends before the date `reaching`."""
        cut_ms = self._cut_ms(at_ms, next_ms)
        day = self._calendar.date_of(cut_ms)
        last, keys_after = self._side(day, _FORWARD)
        if last < reaching:
            return None
        first, keys_before = self._side(day, _BACKWARD)
        return Window([at_ms], [cut_ms], first, last, [*keys_before, *self._keys_on(day), *keys_after])

    def _cut_ms(self, at_ms: int, next_ms: int) -> int:
        """The handover's instant, or if the device's points went on under the VIN that it left, just after the last."""
        vehicle_left = bindings.owner_at(self._history, self._own_key, at_ms - 1)
        if vehicle_left == self._own_key:
            return at_ms
        cut_ms = at_ms
        for key in self._stored([vehicle_left], self._calendar.date_of(at_ms), _FORWARD):
            if not self._has_its_points(key) or self._calendar.midnight_ms(key.date) >= next_ms:
                break
            times_ms = (point.time_ms for point in self._tx.track(key) if point.time_ms < next_ms - 1)
            cut_ms = max(cut_ms, max(times_ms, default=0) + 1)
        return cut_ms

    def _side(self, day: date, direction: int) -> tuple[date, list[DayKey]]:
        """The date as far as which its points on that side of the day matter, and their stored days.

        Where that side has too few measured days, a new one would matter on any date.
        """
        keys = list[DayKey]()
        measured = set[date]()
        for key in self._stored(self._stored_under, day + timedelta(direction), direction):
            if len(measured) == DAYS_A_SIDE and key.date not in measured:
                break
            if self._has_its_points(key):
                keys.append(key)
                billed = self._tx.days[key].billed_in(key)
                self._tx.load(billed)
                measured |= {each.date for each in billed if self._tx.summary(each).has_edges}
        if len(measured) == DAYS_A_SIDE:
            return keys[-1].date, keys
        end_of_time = date.max if direction == _FORWARD else date.min
        return end_of_time, keys

    def _keys_on(self, day: date) -> list[DayKey]:
        """The stored days that have its points on that date. They are loaded, and so are those they count toward."""
        tx = self._tx
        candidates = [DayKey(day, self._source, vehicle) for vehicle in self._stored_under]
        tx.load(candidates)
        keys = [key for key in candidates if key in tx.days and self._has_its_points(key)]
        tx.load(billed for key in keys for billed in tx.days[key].billed_in(key))
        return keys

    @property
    def _phone(self) -> str:
        """Empty if the device's key is not a phone's."""
        return self._history[0].phone

    @property
    def _stored_under(self) -> list[str]:
        """The keys that may have its points. The gateway publishes a bound phone's points under its VIN."""
        return self._vehicles if self._phone else [self._own_key]

    def _stored(self, vehicles: list[str], since: date, direction: int) -> Iterator[DayKey]:
        """These vehicles' days from that date on, or back. Each is loaded as it is reached."""
        tx = self._tx
        keys = {key for key in tx.edited if key.source == self._source and key.vehicle in vehicles}
        for vehicle in vehicles:
            keys.update(day_table.nearest(tx.connection, vehicle, self._source, since, direction, DATES_TRIED))
        if direction == _FORWARD:
            in_order = sorted(key for key in keys if key.date >= since)
        else:
            in_order = sorted((key for key in keys if key.date <= since), reverse=True)
        for key in in_order:
            tx.load([key])
            if key in tx.days:
                yield key

    def _has_its_points(self, key: DayKey) -> bool:
        day = self._tx.days[key]
        if day.points <= 0:
            return False
        if key.vehicle == self._own_key:
            return True
        return bool(self._phone) and folded(bare_phone(day.phone)) == self._phone
