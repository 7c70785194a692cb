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
RANGE_M = 25_000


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
    """Filled in as the events are drawn."""

    @property
    def vin(self) -> str:
        return f"LSMDEM0{self.number:010}"

    @property
    def identity(self) -> tuple[str, str]:
        return identify("" if self.fault is Fault.NO_VIN else self.vin, f"139{self.number:08}")


class Fleet:
    def __init__(
        self, size: int, calendar: Calendar, start_ms: int, duration_s: int, interval_s: int = 10, seed: int = 0
    ) -> None:
        faults = list(Fault)
        self.vehicles = [SimulatedVehicle(number + 1, faults[number % len(faults)]) for number in range(size)]
        self.points_each = duration_s // interval_s
        self._calendar, self._start_ms, self._interval_s, self._seed = calendar, start_ms, interval_s, seed

    def events(self, first: int | None = None) -> Iterator[Event]:
        """Every event, or those of the first few vehicles, in the order in which a platform would receive them."""
        for _, event in heapq.merge(*map(self._received, self.vehicles[:first]), key=itemgetter(0)):
            yield event

    def _received(self, vehicle: SimulatedVehicle) -> Iterator[tuple[int, Event]]:
        rng, (key, phone) = random.Random(f"{self._seed}/{vehicle.number}/radio"), vehicle.identity
        loses = vehicle.fault in (Fault.OUTAGES, Fault.NO_VIN)
        stored: list[Point] = []
        offline_until_ms = time_ms = 0
        for point in self._drive(vehicle):
            time_ms = point.time_ms
            if time_ms < offline_until_ms:
                stored += [] if loses else [point]
                continue
            for sent in (point, *stored):
                yield time_ms, (JT808, key, phone, sent)
            stored = []
            if (loses or vehicle.fault is Fault.BLIND_ZONES) and rng.random() < self._interval_s / 7200:
                offline_until_ms = time_ms + rng.randint(6, 20) * 60_000
        for sent in stored:
            yield time_ms, (JT808, key, phone, sent)

    def _drive(self, vehicle: SimulatedVehicle) -> Iterator[Point]:
        """Drives and stops by turns, on winding roads around the depot."""
        rng, step_s = random.Random(f"{self._seed}/{vehicle.number}"), self._interval_s
        north, east, heading = rng.uniform(-9000, 9000), rng.uniform(-9000, 9000), rng.uniform(0, math.tau)
        speed = cruise = phase_s = 0.0
        odometer_m = rng.uniform(5e6, 4e8)
        start_ms = self._start_ms + rng.randrange(step_s) * 1000
        vehicle.true_km.clear()
        for index in range(self.points_each):
            time_ms, progress = start_ms + index * step_s * 1000, index / self.points_each
            if phase_s <= 0:
                cruise = 0 if cruise else rng.uniform(35, 85)
                phase_s = rng.uniform(1200, 4800) if cruise else rng.uniform(1800, 9000)
            phase_s -= step_s
            before, wanted = speed, cruise * rng.uniform(0.85, 1.1)
            speed += max(-2 * step_s, min(2 * step_s, wanted - speed))
            step_m = (before + speed) / 7.2 * step_s if index else 0
            if math.hypot(north, east) > RANGE_M:
                heading += max(-0.1, min(0.1, math.remainder(math.atan2(-east, -north) - heading, math.tau)))
            heading += rng.gauss(0, 0.009 * math.sqrt(step_m))
            north, east = north + step_m * math.cos(heading), east + step_m * math.sin(heading)
            vehicle.true_km[self._calendar.date_of(time_ms)] += step_m / 1000

            if not (vehicle.fault is Fault.FROZEN_ODOMETER and 0.3 < progress < 0.7):
                odometer_m += step_m
            if vehicle.fault is Fault.ODOMETER_RESET and index == self.points_each // 3:
                odometer_m = 0
            has_odometer = vehicle.fault not in (Fault.NO_ODOMETER, Fault.NO_VIN, Fault.SPIKES)
            error_m = 20_000 if vehicle.fault is Fault.SPIKES and rng.random() < 0.01 else 3
            lat = DEPOT[0] + (north + rng.gauss(0, error_m)) / METRES_PER_DEGREE
            lon = DEPOT[1] + (east + rng.gauss(0, error_m)) / METRES_PER_DEGREE / math.cos(math.radians(DEPOT[0]))
            odometer_km = odometer_m // 100 / 10 if has_odometer else None
            yield make_point(time_ms, round(lat, 6), round(lon, 6), round(speed, 1), odometer_km)
