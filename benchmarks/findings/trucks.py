"""A sound truck's June and the day after it, made of the drives of `benchmarks.grades`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from random import Random

from benchmarks.grades import drives, faults
from benchmarks.grades.drives import Drive, Row

MONTH = "2026-06"
FIRST = date(2026, 6, 1)
LAST = date(2026, 6, 30)
DATES = [FIRST + timedelta(days=days) for days in range(31)]
DRIVES_START = date(2026, 6, 2)
"""A row's time counts from 08:00 on this day."""

INTERVALS_S = (30, 60, 60, 120, 120, 120)
ROUTES = 40
"""So many routes are simulated for each interval. Every day turns two of them to a heading of its own."""
SOUND = 0.03
"""A sound odometer is off by up to this share."""
DEPOT_SHARE = 0.6
WHOLE_KM_SHARE = 0.5
SPEEDS_SHARE = 0.8
NOISY_SHARE = 0.2
HOLIDAY_SHARE = 0.05
"""Of the trucks, so many sleep at one depot, show whole km, report speeds, have a poor receiver, and stand a week."""
DAY_OFF_SHARE = 0.05
TUNNELS_SHARE = 0.3
OUTAGE_SHARE = 0.05
"""Of the days, so many are taken off, have gaps of up to five minutes, and lose part of a trip."""


@dataclass
class Truck:
    name: str
    has_depot: bool
    shows_whole_km: bool
    bias: float
    """What its odometer counts for each km while it is sound."""
    days: dict[date, Drive] = field(default_factory=dict)
    """The days on which it drives, in order. On the others, and at night, its tracker is off."""

    @property
    def true_km(self) -> float:
        """What it drove in the month."""
        return sum(drive.rows[-1].driven_m for day, drive in self.days.items() if day <= LAST) / 1000

    def rows(self, first: date, last: date = date.max) -> Iterator[Row]:
        for day, drive in self.days.items():
            if first <= day <= last:
                yield from drive.rows

    def lines(self) -> Iterator[str]:
        """What its tracker sends, as lines of the plain file."""
        step_km = 1 if self.shows_whole_km else 0.1
        for drive in self.days.values():
            lat, lon = drive.origin
            east_m_per_degree = drives.METRES_PER_DEGREE * math.cos(math.radians(lat))
            for row in drive.rows + drive.extra:
                if not row.is_sent:
                    continue
                time_ms = drives.START_MS + round(1000 * row.time_s)
                row_lat = lat + row.north_m / drives.METRES_PER_DEGREE
                row_lon = lon + row.east_m / east_m_per_degree
                if row.loses_sign:
                    row_lon = abs(row_lon)
                speed = "" if row.speed_kmh is None else row.speed_kmh
                odometer = "" if row.odometer_km is None else f"{(row.odometer_km + 1e-6) // step_km * step_km:.1f}"
                yield f"{self.name},{time_ms},{row_lat:.6f},{row_lon:.6f},{speed},{odometer}\n"


def sound(name: str, rng: Random, seed: int) -> Truck:
    """A truck at a depot comes back each day by the way that it went. Any other sleeps where it has got to."""
    truck = Truck(name, rng.random() < DEPOT_SHARE, rng.random() < WHOLE_KM_SHARE, 1 + rng.uniform(-SOUND, SOUND))
    interval_s = rng.choice(INTERVALS_S)
    origin = rng.uniform(25, 40), rng.uniform(105, 118)
    is_noisy = rng.random() < NOISY_SHARE
    speed_kmh = 0 if rng.random() < SPEEDS_SHARE else None
    parked = Row(0, 0, 0, speed_kmh, rng.uniform(20_000, 400_000), 0)
    for day in _working_days(rng):
        time_s = (day - DRIVES_START).days * faults.DAY_S + rng.randint(-2 * 3600, 2 * 3600)
        start = Row(time_s, parked.north_m, parked.east_m, speed_kmh, parked.odometer_km, 0)
        drive = Drive(interval_s, origin, [start])
        route = _route(seed, interval_s, rng.randrange(ROUTES))
        heading = rng.uniform(0, math.tau)
        _follow(drive, route, heading, truck.bias)
        if truck.has_depot:
            _follow(drive, _backwards(route), heading, truck.bias)
        else:
            _follow(drive, _route(seed, interval_s, rng.randrange(ROUTES)), rng.uniform(0, math.tau), truck.bias)
        parked = Row(**vars(drive.rows[-1]))
        if is_noisy:
            faults.noisy_positions(drive, rng)
        if rng.random() < TUNNELS_SHARE:
            faults.short_outages(drive, rng)
        if rng.random() < OUTAGE_SHARE:
            faults.outage(drive, rng)
        truck.days[day] = drive
    return truck


def _working_days(rng: Random) -> list[date]:
    days_a_week = rng.choice([5, 5, 5, 6])
    days = [day for day in DATES if day.weekday() < days_a_week and rng.random() >= DAY_OFF_SHARE]
    if rng.random() < HOLIDAY_SHARE:
        first = rng.choice(DATES)
        days = [day for day in days if not first <= day < first + timedelta(days=7)]
    return days


@cache
def _route(seed: int, interval_s: int, number: int) -> Drive:
    """One to three trips, with speeds."""
    rng = Random(f"route {seed} {interval_s} {number}")
    while True:
        route = drives.simulate(rng, (interval_s,))
        if route.rows[0].speed_kmh is not None:
            return route


def _backwards(route: Drive) -> Drive:
    count = len(route.rows)
    rows = [Row(-row.time_s, row.north_m, row.east_m, row.speed_kmh, None, -row.driven_m) for row in route.rows]
    trips = [slice(count - trip.stop, count - trip.start) for trip in route.trips]
    stops = [slice(count - stop.stop, count - stop.start) for stop in route.stops]
    return Drive(route.interval_s, route.origin, rows[::-1], trips[::-1], stops[::-1])


def _follow(drive: Drive, route: Drive, heading: float, bias: float) -> None:
    """Go on from the drive's last row, which stands for the route's first."""
    start = drive.rows[-1]
    first = route.rows[0]
    assert start.odometer_km is not None
    before = len(drive.rows) - 1
    drive.trips += [slice(before + trip.start, before + trip.stop) for trip in route.trips]
    drive.stops += [slice(before + stop.start, before + stop.stop) for stop in route.stops]
    cos = math.cos(heading)
    sin = math.sin(heading)
    for row in route.rows[1:]:
        north_m = row.north_m - first.north_m
        east_m = row.east_m - first.east_m
        driven_m = row.driven_m - first.driven_m
        turned = Row(
            time_s=start.time_s + row.time_s - first.time_s,
            north_m=start.north_m + north_m * cos - east_m * sin,
            east_m=start.east_m + north_m * sin + east_m * cos,
            speed_kmh=None if start.speed_kmh is None else row.speed_kmh,
            odometer_km=start.odometer_km + bias * driven_m / 1000,
            driven_m=start.driven_m + driven_m,
        )
        drive.rows.append(turned)
