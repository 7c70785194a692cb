"""A day of a few trips and stops, a second at a time, as a sound terminal would report it."""

import math
import random
from dataclasses import dataclass, field

from mileage.core.point import Point, make_point

START_MS = 1_780_358_400_000  # 2026-06-02, 08:00 in Shanghai
METRES_PER_DEGREE = 111_195
INTERVALS_S = (1, 5, 10, 15, 30, 60, 120, 300, 600)


@dataclass
class Row:
    """One report, in metres from the day's start, so that a fault is easy to write."""

    time_s: float
    north_m: float
    east_m: float
    speed_kmh: float | None
    odometer_km: float | None
    driven_m: float
    is_sent: bool = True
    loses_sign: bool = False


@dataclass
class Drive:
    interval_s: int
    origin: tuple[float, float]
    rows: list[Row] = field(default_factory=list)
    trips: list[slice] = field(default_factory=list)
    stops: list[slice] = field(default_factory=list)
    extra: list[Row] = field(default_factory=list)
    """Reports that a fault adds, each sent when its time comes."""

    def points(self) -> list[Point]:
        points = []
        sent = [(index * self.interval_s, row) for index, row in enumerate(self.rows, 1) if row.is_sent]
        for _, row in sorted(sent + [(row.time_s, row) for row in self.extra], key=lambda pair: pair[0]):
            lat = self.origin[0] + row.north_m / METRES_PER_DEGREE
            lon = self.origin[1] + row.east_m / METRES_PER_DEGREE / math.cos(math.radians(self.origin[0]))
            place = (round(lat, 6), round(abs(lon) if row.loses_sign else lon, 6))
            points.append(make_point(START_MS + round(row.time_s * 1000), *place, row.speed_kmh, row.odometer_km))
        return points


class _Vehicle:
    def __init__(self, rng: random.Random, drive: Drive) -> None:
        self._rng, self._drive = rng, drive
        self._has_speed, self._start_km = rng.random() < 0.7, rng.uniform(5000, 300_000) if rng.random() < 0.5 else None
        self._heading, self._time_s = rng.uniform(0, math.tau), 0
        self._north_m = self._east_m = self._driven_m = self._speed = self._error_north_m = self._error_east_m = 0.0

    def trip(self, seconds: int, in_town: bool) -> None:
        """A town has a corner every kilometre or so, and lights. A country road winds, and has few junctions."""
        rng, first = self._rng, len(self._drive.rows)
        cruise, block_m = (rng.uniform(8, 14), 1200) if in_town else (rng.uniform(15, 28), 8000)
        corner_m, wait_s, curve = self._driven_m + rng.expovariate(1 / block_m), 0, 0.0
        for left_s in range(seconds, -20, -1):
            wait_s = wait_s - 1 if wait_s else rng.randint(15, 50) * (in_town and rng.random() < 1 / 200)
            wanted = 0 if wait_s or left_s <= 0 else min(cruise, 5 + (corner_m - self._driven_m) / 8)
            self._speed = max(
                0, self._speed + max(-2.5, min(1.5, wanted - self._speed + rng.gauss(0, 0.3) * bool(wanted)))
            )
            if self._driven_m >= corner_m:
                self._heading += rng.choice([-1, 1]) * math.pi / 2
                corner_m = self._driven_m + 150 + rng.expovariate(1 / block_m)
            curve = 0.95 * curve + rng.gauss(0, 0.0001 if in_town else 0.0002)
            self._heading += curve * self._speed
            self._tick()
        self._drive.trips.append(slice(first, len(self._drive.rows)))

    def stop(self, seconds: int) -> None:
        """At least twelve reports long, whatever the interval."""
        first = len(self._drive.rows)
        for _ in range(max(seconds // self._drive.interval_s, 12)):
            self._time_s += self._drive.interval_s - 1 - self._time_s % self._drive.interval_s
            self._tick()
        self._drive.stops.append(slice(first, len(self._drive.rows)))

    def _tick(self) -> None:
        self._time_s += 1
        self._north_m += self._speed * math.cos(self._heading)
        self._east_m += self._speed * math.sin(self._heading)
        self._driven_m += self._speed
        if self._time_s % self._drive.interval_s:
            return
        rng, kept = self._rng, 0.98**self._drive.interval_s  # a receiver's error of about 3 m wanders slowly
        self._error_north_m, self._error_east_m = (
            kept * error_m + rng.gauss(0, 3 * math.sqrt(1 - kept**2))
            for error_m in (self._error_north_m, self._error_east_m)
        )
        speed_kmh = round(self._speed * 3.6, 1) if self._has_speed else None
        odometer_km = self._start_km and round(self._start_km + self._driven_m / 1000, 1)
        place = self._north_m + self._error_north_m, self._east_m + self._error_east_m
        self._drive.rows.append(Row(self._time_s, *place, speed_kmh, odometer_km, self._driven_m))


def simulate(rng: random.Random, intervals_s: tuple[int, ...] = INTERVALS_S) -> Drive:
    drive = Drive(rng.choice(intervals_s), (rng.uniform(-45, 55), rng.choice([120, -98.4, 9.6, -0.15])))
    vehicle = _Vehicle(rng, drive)
    vehicle.stop(120)
    for _ in range(rng.randint(1, 3)):
        vehicle.trip(rng.randint(900, 3000) + 4 * drive.interval_s, in_town=rng.random() < 0.5)
        vehicle.stop(rng.randint(600, 1800))
    return drive
