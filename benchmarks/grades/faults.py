"""What goes wrong with real terminals. Each fault changes the reports, and never the distance that was driven."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from random import Random

from benchmarks.grades.drives import Drive, Row

DAY_S = 86_400


def _some_of_a_trip(drive: Drive, rng: Random) -> list[Row]:
    rows = drive.rows[rng.choice(drive.trips)]
    start = rng.randrange(len(rows) // 2)
    return rows[start : start + rng.randint(1, len(rows) - start)]


def _after(drive: Drive, row: Row) -> list[Row]:
    return [later for later in drive.rows if later.time_s > row.time_s]


def _somewhere(rng: Random, nearest_m: float, furthest_m: float) -> tuple[float, float]:
    away_m, angle = rng.uniform(nearest_m, furthest_m), rng.uniform(0, math.tau)
    return away_m * math.cos(angle), away_m * math.sin(angle)


def week_rollover(drive: Drive, rng: Random) -> None:
    for row in _some_of_a_trip(drive, rng):
        row.time_s -= 1024 * 7 * DAY_S


def stray_date(drive: Drive, rng: Random) -> None:
    days = rng.choice([-30, -1, 1, 2])
    for row in _some_of_a_trip(drive, rng)[:3]:
        row.time_s += days * DAY_S


def clock_set_in_mid_drive(drive: Drive, rng: Random) -> None:
    rows, hours = drive.rows[drive.trips[0]], rng.choice([-7, -1, 1, 3, 8])
    for row in drive.rows[: drive.trips[0].start + rng.randrange(len(rows))]:
        row.time_s += hours * 3600


def cell_towers(drive: Drive, rng: Random) -> None:
    rows = drive.rows[rng.choice(drive.stops)]
    masts = [
        (rows[0].north_m + north, rows[0].east_m + east)
        for north, east in (_somewhere(rng, 300, 3000) for _ in range(rng.randint(2, 5)))
    ]
    for row in rows[1:]:
        row.north_m, row.east_m, row.speed_kmh = *rng.choice(masts), row.speed_kmh and 0


def second_device(drive: Drive, rng: Random) -> None:
    first, every, (north_m, east_m) = (
        drive.rows[0],
        rng.choice([1, 2, 10]),
        rng.choice([(0, 0), _somewhere(rng, 1000, 50_000)]),
    )
    late_s = drive.interval_s * rng.choice([0, 0.3, 0.5])
    others = [replace(first, time_s=row.time_s + late_s, north_m=north_m, east_m=east_m) for row in drive.rows[::every]]
    drive.extra += others


def spoofing(drive: Drive, rng: Random) -> None:
    _spoof(_some_of_a_trip(drive, rng), rng)


def _spoof(rows: list[Row], rng: Random) -> None:
    (north_m, east_m), speed_kmh = _somewhere(rng, 10_000, 300_000), rng.uniform(40, 120)
    for row in rows:
        angle = row.time_s * speed_kmh / 3.6 / 1300
        row.north_m, row.east_m = north_m + 1300 * math.sin(angle), east_m + 1300 * math.cos(angle)
        row.speed_kmh = None if row.speed_kmh is None else speed_kmh


def lost_minus_sign(drive: Drive, rng: Random) -> None:
    drive.origin = drive.origin[0], rng.choice([-0.02, -0.2, -3, -98.4])
    share = rng.choice([0.02, 0.2, 1])
    for row in _some_of_a_trip(drive, rng):
        row.loses_sign = rng.random() < share


def position_spikes(drive: Drive, rng: Random) -> None:
    for row in rng.sample(drive.rows, rng.randint(1, 4)):
        north_m, east_m = _somewhere(rng, 500, 50_000)
        row.north_m, row.east_m = row.north_m + north_m, row.east_m + east_m


def outage(drive: Drive, rng: Random) -> None:
    for row in _some_of_a_trip(drive, rng):
        row.is_sent = False


def speed_noise_while_parked(drive: Drive, rng: Random) -> None:
    wander_m, most_kmh = rng.uniform(5, 25), rng.uniform(3, 12)
    for row in (row for stop in drive.stops for row in drive.rows[stop]):
        row.north_m += rng.uniform(-wander_m, wander_m)
        row.east_m += rng.uniform(-wander_m, wander_m)
        row.speed_kmh = None if row.speed_kmh is None else round(rng.uniform(1, most_kmh), 1)


def ferry(drive: Drive, rng: Random) -> None:
    """Only for a terminal that reports speeds or an odometer. With neither, nothing tells a ferry from a road."""
    stop, (north, east) = rng.choice(drive.stops), _somewhere(rng, 5, 11)
    if drive.rows[0].speed_kmh is not None or drive.rows[0].odometer_km is not None:
        for index, row in enumerate(drive.rows[stop.start :]):
            aboard_s = min(index, stop.stop - stop.start - 1) * drive.interval_s
            row.north_m, row.east_m = row.north_m + north * aboard_s, row.east_m + east * aboard_s


def speeds_mostly_zero(drive: Drive, rng: Random) -> None:
    share = rng.uniform(0.5, 1)
    for row in drive.rows:
        row.speed_kmh = row.speed_kmh and row.speed_kmh * (rng.random() > share)


def wild_reading_by_a_pause(drive: Drive, rng: Random) -> None:
    row, hours = rng.choice([(drive.rows[0], -rng.uniform(1, 7)), (drive.rows[-1], rng.uniform(1, 4))])
    if row.odometer_km:
        wrong_km = row.odometer_km + rng.choice([-1, 1]) * rng.uniform(10, 400)
        drive.extra.append(replace(row, time_s=row.time_s + hours * 3600, odometer_km=wrong_km))


def cached_until_parked(drive: Drive, rng: Random) -> None:
    trip = rng.choice(drive.trips)
    before = drive.rows[trip.start - 1]
    for row in drive.rows[trip]:
        row.north_m, row.east_m, row.speed_kmh, row.odometer_km = (
            before.north_m,
            before.east_m,
            before.speed_kmh,
            before.odometer_km,
        )


def odometer_in_miles(drive: Drive, _: Random) -> None:
    for row in drive.rows:
        row.odometer_km = row.odometer_km and round(row.odometer_km / 1.609344, 1)


def odometer_frozen(drive: Drive, rng: Random) -> None:
    first, *rows = _some_of_a_trip(drive, rng)
    for row in _after(drive, first) if rows else ():
        row.odometer_km = row.odometer_km and round(
            row.odometer_km - (min(row.driven_m, rows[-1].driven_m) - first.driven_m) / 1000, 1
        )


def odometer_reset(drive: Drive, rng: Random) -> None:
    first = _some_of_a_trip(drive, rng)[0]
    for row in _after(drive, first):
        row.odometer_km = row.odometer_km and round((row.driven_m - first.driven_m) / 1000, 1)


def odometer_late(drive: Drive, rng: Random) -> None:
    """It is refreshed now and then, and each reading is some minutes old. The day's last has caught up."""
    refresh_s = rng.choice([1, 120, 300, 900])
    age_s = rng.uniform(0, 500)
    times_s = [row.time_s for row in drive.rows]
    true_km = [row.odometer_km for row in drive.rows]
    for row in drive.rows[:-1]:
        read_at_s = row.time_s // refresh_s * refresh_s - age_s
        row.odometer_km = true_km[max(0, bisect_right(times_s, read_at_s) - 1)]


def odometer_flips_to_miles(drive: Drive, rng: Random) -> None:
    share = rng.uniform(0.1, 0.9)
    for row in drive.rows:
        if row.odometer_km and rng.random() < share:
            row.odometer_km = round(row.odometer_km / 1.609344, 1)


def second_counter(drive: Drive, rng: Random) -> None:
    """While it is parked, the tracker gives its own count in the place of the vehicle's."""
    apart_km = rng.choice([-1, 1]) * rng.uniform(3, 60)
    for stop in drive.stops:
        for row in drive.rows[stop]:
            row.odometer_km = row.odometer_km and round(row.odometer_km + apart_km, 1)


def odometer_steadily_off(drive: Drive, rng: Random) -> None:
    """By more than the 4% within which an odometer counts as sound."""
    error = rng.choice([-1, 1]) * rng.uniform(0.05, 0.2)
    for row in drive.rows:
        row.odometer_km = row.odometer_km and round(row.odometer_km + row.driven_m / 1000 * error, 1)


def odometer_in_whole_km(drive: Drive, _: Random) -> None:
    for row in drive.rows:
        row.odometer_km = row.odometer_km and math.floor(row.odometer_km)


def stale_first_reading(drive: Drive, rng: Random) -> None:
    first = drive.rows[0]
    first.odometer_km = first.odometer_km and round(first.odometer_km - rng.uniform(2, 9), 1)


def stray_first_or_last_fix(drive: Drive, rng: Random) -> None:
    row = rng.choice([drive.rows[0], drive.rows[-1]])
    north_m, east_m = _somewhere(rng, 300, 3000)
    row.north_m += north_m
    row.east_m += east_m


def spoofed_from_the_start(drive: Drive, rng: Random) -> None:
    trip = drive.trips[0]
    _spoof(drive.rows[: rng.randrange(trip.start + 1, trip.stop)], rng)


def times_cut_to_the_minute(drive: Drive, _: Random) -> None:
    for row in drive.rows:
        row.time_s -= row.time_s % 60


def latitude_before_longitude(drive: Drive, rng: Random) -> None:
    earlier_s = rng.choice([0, 1, 1])
    if drive.interval_s > 1:
        for before, row in pairwise(drive.rows):
            drive.extra.append(replace(row, time_s=row.time_s - earlier_s, east_m=before.east_m))


def strays_while_parked(drive: Drive, rng: Random) -> None:
    for stop in drive.stops:
        rows = drive.rows[stop]
        north_m, east_m = _somewhere(rng, 120, 400)
        for start in range(len(rows) // 2, len(rows) - 3, 5)[:3]:
            for row in rows[start : start + rng.randint(1, 2)]:
                row.north_m += north_m
                row.east_m += east_m


def frozen_across_a_gap(drive: Drive, rng: Random) -> None:
    """Nothing is reported for a while, and the odometer does not count either."""
    first, *lost = _some_of_a_trip(drive, rng)
    for row in lost[:-1]:
        row.is_sent = False
    for row in _after(drive, lost[-2]) if len(lost) > 1 else ():
        row.odometer_km = row.odometer_km and round(row.odometer_km - (lost[-1].driven_m - first.driven_m) / 1000, 1)


def short_outages(drive: Drive, rng: Random) -> None:
    for _ in range(rng.randint(1, 4)):
        first, *rows = _some_of_a_trip(drive, rng)
        until_s = first.time_s + rng.uniform(60, 300)
        for row in rows:
            if row.time_s + drive.interval_s < until_s:
                row.is_sent = False


def position_frozen_on_the_way(drive: Drive, rng: Random) -> None:
    first, *rows = _some_of_a_trip(drive, rng)
    for row in rows:
        row.north_m, row.east_m = first.north_m, first.east_m


def position_shifted_for_a_while(drive: Drive, rng: Random) -> None:
    north_m, east_m = _somewhere(rng, 300, 5000)
    for row in _some_of_a_trip(drive, rng):
        row.north_m += north_m
        row.east_m += east_m


def positions_rounded(drive: Drive, rng: Random) -> None:
    """To four decimals, or to three."""
    grid_m = rng.choice([11.1, 111.2])
    for row in drive.rows:
        row.north_m = round(row.north_m / grid_m) * grid_m
        row.east_m = round(row.east_m / grid_m) * grid_m


def noisy_positions(drive: Drive, rng: Random) -> None:
    noise_m = rng.uniform(4, 15)
    for row in drive.rows:
        row.north_m += rng.gauss(0, noise_m)
        row.east_m += rng.gauss(0, noise_m)


def speeds_in_another_unit(drive: Drive, rng: Random) -> None:
    factor = rng.choice([1 / 1.609344, 1 / 1.852, 1 / 3.6, 1.609344])
    for row in drive.rows:
        row.speed_kmh = row.speed_kmh and round(row.speed_kmh * factor, 1)


def odometer_slips(drive: Drive, rng: Random) -> None:
    """For part of a trip it counts too little or too much, and keeps the difference."""
    error = rng.choice([-1, 1]) * rng.uniform(0.2, 0.7)
    first, *rows = _some_of_a_trip(drive, rng)
    for row in _after(drive, first) if rows else ():
        slipped_m = min(row.driven_m, rows[-1].driven_m) - first.driven_m
        row.odometer_km = row.odometer_km and round(row.odometer_km + slipped_m / 1000 * error, 1)


def odometer_steps_once(drive: Drive, rng: Random) -> None:
    step_km = rng.choice([-1, 1]) * rng.uniform(2, 40)
    for row in _after(drive, _some_of_a_trip(drive, rng)[0]):
        row.odometer_km = row.odometer_km and round(row.odometer_km + step_km, 1)


def odometer_drops_out(drive: Drive, rng: Random) -> None:
    share = rng.uniform(0.5, 0.99)
    for row in drive.rows:
        if rng.random() < share:
            row.odometer_km = None


def times_jitter(drive: Drive, rng: Random) -> None:
    """Each report is dated when it arrived, and not when it was measured."""
    most_s = min(rng.uniform(2, 20), drive.interval_s * 0.9)
    for row in drive.rows:
        row.time_s += round(rng.uniform(0, most_s), 1)


FAULTS: list[Callable[[Drive, Random], None]] = [
    odometer_steadily_off,
    odometer_frozen,
    frozen_across_a_gap,
    odometer_reset,
    second_counter,
    stale_first_reading,
    odometer_late,
    odometer_in_whole_km,
    odometer_flips_to_miles,
    odometer_in_miles,
    ferry,
    cached_until_parked,
    speed_noise_while_parked,
    speeds_mostly_zero,
    cell_towers,
    strays_while_parked,
    spoofing,
    spoofed_from_the_start,
    position_spikes,
    stray_first_or_last_fix,
    lost_minus_sign,
    outage,
    short_outages,
    second_device,
    times_cut_to_the_minute,
    latitude_before_longitude,
    wild_reading_by_a_pause,
    week_rollover,
    stray_date,
    clock_set_in_mid_drive,
]
"""In the order in which they are applied."""

HELD_OUT: list[Callable[[Drive, Random], None]] = [
    odometer_slips,
    odometer_steps_once,
    odometer_drops_out,
    position_frozen_on_the_way,
    position_shifted_for_a_while,
    positions_rounded,
    noisy_positions,
    speeds_in_another_unit,
    times_jitter,
]
"""No rule or threshold was chosen with these in view, so they show how the method meets dirt that it does not know."""
