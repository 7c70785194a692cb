"""A fleet whose true distances are known, with the faults of real terminals. For the demo, tests and benchmarks."""

import heapq
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from operator import itemgetter

from mileage.core.calendar import Calendar
from mileage.core.identity import JT808, identify
from mileage.core.point import Event, Point, make_point

METRES_PER_DEGREE = 111_195
DEPOT = (30.27, 120.15)
"""Its latitude and longitude."""
RANGE_M = 25_000
"""A vehicle that is further than this from the depot turns back toward it."""
MEAN_TIME_ONLINE_S = 7200
"""How long a terminal that can go offline stays online, on average."""


class Fault(StrEnum):
    NONE = "none"
    BLIND_ZONES = "blind zones, uploaded late"
    SPIKES = "position spikes"
    OUTAGES = "outages"
    ODOMETER_RESET = "odometer reset"
    FROZEN_ODOMETER = "frozen odometer"
    NO_ODOMETER = "no odometer"
    NO_VIN = "no VIN, no odometer, outages"


@dataclass
class SimulatedVehicle:
    number: int
    fault: Fault
    true_km: dict[date, float] = field(default_factory=lambda: defaultdict(float))
    """What it really drove on each date. It is filled in as the events are drawn."""

    @property
    def vin(self) -> str:
        return f"LSMDEM0{self.number:010}"

    @property
    def identity(self) -> tuple[str, str]:
        """Its key and its phone."""
        return identify("" if self.fault is Fault.NO_VIN else self.vin, f"139{self.number:08}")


class Fleet:
    """Vehicles that each report at one interval, and have the faults by turns. The same seed gives the same events."""

    def __init__(
        self, size: int, calendar: Calendar, start_ms: int, duration_s: int, interval_s: int = 10, seed: int = 0
    ) -> None:
        faults = list(Fault)
        self.vehicles = [SimulatedVehicle(number + 1, faults[number % len(faults)]) for number in range(size)]
        self.points_each = duration_s // interval_s
        self._calendar = calendar
        self._start_ms = start_ms
        self._interval_s = interval_s
        self._seed = seed

    def events(self, first: int | None = None) -> Iterator[Event]:
        """Yield every event, or those of the first few vehicles, in the order in which a platform would get them."""
        by_vehicle = [self._received(vehicle) for vehicle in self.vehicles[:first]]
        for _, event in heapq.merge(*by_vehicle, key=itemgetter(0)):
            yield event

    def _received(self, vehicle: SimulatedVehicle) -> Iterator[tuple[int, Event]]:
        """Yield each event that arrives, after the time when it does. While offline, points are lost or sent late."""
        rng = random.Random(f"{self._seed}/{vehicle.number}/radio")
        key, phone = vehicle.identity
        loses_points = vehicle.fault in (Fault.OUTAGES, Fault.NO_VIN)
        goes_offline = loses_points or vehicle.fault is Fault.BLIND_ZONES

        unsent: list[Point] = []
        offline_until_ms = 0
        time_ms = 0
        for point in self._drive(vehicle):
            time_ms = point.time_ms
            if time_ms < offline_until_ms:
                if not loses_points:
                    unsent.append(point)
                continue
            for sent in (point, *unsent):
                yield time_ms, (JT808, key, phone, sent)
            unsent = []
            if goes_offline and rng.random() < self._interval_s / MEAN_TIME_ONLINE_S:
                offline_until_ms = time_ms + rng.randint(6, 20) * 60_000
        for sent in unsent:
            yield time_ms, (JT808, key, phone, sent)

    def _drive(self, vehicle: SimulatedVehicle) -> Iterator[Point]:
        """Yield what the vehicle's terminal measures, with its fault, and note what the vehicle really drove."""
        rng = random.Random(f"{self._seed}/{vehicle.number}")
        step_s = self._interval_s
        motion = _Motion(rng)
        odometer_m = rng.uniform(5e6, 4e8)
        start_ms = self._start_ms + rng.randrange(step_s) * 1000
        has_odometer = vehicle.fault not in (Fault.NO_ODOMETER, Fault.NO_VIN, Fault.SPIKES)

        vehicle.true_km.clear()
        for index in range(self.points_each):
            time_ms = start_ms + index * step_s * 1000
            step_m = motion.change_speed(step_s)
            if index == 0:
                step_m = 0  # the drive begins at the first point
            motion.move(step_m)
            vehicle.true_km[self._calendar.date_of(time_ms)] += step_m / 1000

            is_frozen = vehicle.fault is Fault.FROZEN_ODOMETER and 0.3 < index / self.points_each < 0.7
            if not is_frozen:
                odometer_m += step_m
            if vehicle.fault is Fault.ODOMETER_RESET and index == self.points_each // 3:
                odometer_m = 0
            odometer_km = odometer_m // 100 / 10 if has_odometer else None

            is_spike = vehicle.fault is Fault.SPIKES and rng.random() < 0.01
            lat, lon = motion.measured_position(error_m=20_000 if is_spike else 3)
            yield make_point(time_ms, lat, lon, round(motion.speed_kmh, 1), odometer_km)


class _Motion:
    """Where a vehicle really is. It drives and stops by turns, on winding roads around the depot."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._north_m = rng.uniform(-9000, 9000)
        self._east_m = rng.uniform(-9000, 9000)
        self._heading = rng.uniform(0, math.tau)
        """In radians, clockwise from north."""
        self.speed_kmh = 0.0
        self._cruise_kmh = 0.0
        """The speed that this drive aims for, or 0 during a stop."""
        self._phase_left_s = 0.0
        """How long this drive or stop still lasts."""

    def change_speed(self, step_s: int) -> float:
        """Speed up or slow down for one step, by at most 2 km/h a second. Returns the metres that the step covers."""
        if self._phase_left_s <= 0:
            self._begin_next_phase()
        self._phase_left_s -= step_s

        before_kmh = self.speed_kmh
        wanted_kmh = self._cruise_kmh * self._rng.uniform(0.85, 1.1)
        self.speed_kmh += _clamped(wanted_kmh - before_kmh, 2 * step_s)
        return (before_kmh + self.speed_kmh) / 7.2 * step_s  # the mean of the two, in metres a second

    def move(self, step_m: float) -> None:
        if math.hypot(self._north_m, self._east_m) > RANGE_M:
            toward_depot = math.atan2(-self._east_m, -self._north_m)
            self._heading += _clamped(math.remainder(toward_depot - self._heading, math.tau), 0.1)
        self._heading += self._rng.gauss(0, 0.009 * math.sqrt(step_m))
        self._north_m += step_m * math.cos(self._heading)
        self._east_m += step_m * math.sin(self._heading)

    def measured_position(self, error_m: float) -> tuple[float, float]:
        """Return a latitude and a longitude that are each off by about this much."""
        depot_lat, depot_lon = DEPOT
        north_m = self._north_m + self._rng.gauss(0, error_m)
        east_m = self._east_m + self._rng.gauss(0, error_m)
        lat = depot_lat + north_m / METRES_PER_DEGREE
        lon = depot_lon + east_m / METRES_PER_DEGREE / math.cos(math.radians(depot_lat))
        return round(lat, 6), round(lon, 6)

    def _begin_next_phase(self) -> None:
        if self._cruise_kmh:
            self._cruise_kmh = 0
            self._phase_left_s = self._rng.uniform(1800, 9000)
        else:
            self._cruise_kmh = self._rng.uniform(35, 85)
            self._phase_left_s = self._rng.uniform(1200, 4800)


def _clamped(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
