"""Seeded histories of one van: dirty drives, long silences, a second source, handovers and corrections in any order."""

from datetime import date, timedelta
from itertools import pairwise
from random import Random

from msgspec import structs

from benchmarks.grades.drives import simulate
from benchmarks.grades.faults import FAULTS, clock_set_in_mid_drive, stray_date, week_rollover
from tests.corrections.doing import DAY_MS, HOUR_MS
from tests.drives import at, bind, put

VAN = "van"
PHONE = "139"
FIRST, LAST = date(2026, 5, 1), date(2026, 7, 31)
MONTHS = "2026-05", "2026-06", "2026-07"
KEEP_THE_CLOCK = [fault for fault in FAULTS if fault not in (week_rollover, stray_date, clock_set_in_mid_drive)]
PAUSES_MS = [HOUR_MS, 9 * HOUR_MS, 21 * HOUR_MS, 2 * DAY_MS, 6 * DAY_MS]


def dirty_drives(random: Random):
    """From late in May on. In a silence the odometer rises by nothing, a little or a lot."""
    points = []
    time_ms = at("2026-05-27T06:00")
    odometer_m = 50_000_000
    origin = None
    for _ in range(6):
        while (drive := simulate(random)).interval_s < 30:
            pass
        drive.origin = origin = origin or drive.origin
        random.choice(KEEP_THE_CLOCK)(drive, random)
        own = drive.points()[random.choice([0, 14]) :]  # the tracker may wake in mid-drive
        pause_ms = random.choice(PAUSES_MS) // random.choice([1, 1, 3])
        later_ms = time_ms + pause_ms - own[0].time_ms
        higher_m = odometer_m + random.choice([0, 2000, pause_ms // 400]) - (own[0].odometer_m or 0)
        for point in own:
            reading_m = point.odometer_m and max(1, point.odometer_m + higher_m)
            points.append(structs.replace(point, time_ms=point.time_ms + later_ms, odometer_m=reading_m))
        time_ms = max(point.time_ms for point in points)
        odometer_m = points[-1].odometer_m or odometer_m
    return points


def steps_of(office, points, random: Random, has_second_source: bool):
    """What happens to the van after its first points, as functions that may be called in any order."""
    store = office._store
    show = store.calendar.show
    times_ms = sorted(point.time_ms for point in points)

    def some_instant():
        return random.choice([random.choice(times_ms) + 400, random.randint(times_ms[0], times_ms[-1])])

    third = len(points) // 3
    lent_ms, returned_ms = sorted([some_instant(), some_instant()])
    towed_ms, spoofed_ms, adjusted_ms = some_instant(), some_instant(), some_instant()
    towed_until_ms = towed_ms + random.choice([HOUR_MS, DAY_MS])
    steps = [
        lambda: put(store, points[third : 2 * third], f"jt808:{PHONE}"),
        lambda: put(store, points[2 * third :], f"jt808:{PHONE}"),
        lambda: office.exclude(VAN, show(towed_ms), show(towed_until_ms), reason="towed"),
        lambda: office.exclude(VAN, show(spoofed_ms), show(spoofed_ms + HOUR_MS), reason="spoofed", bad_points=True),
        lambda: office.adjust(
            VAN, store.calendar.date_of(adjusted_ms), 3.5, reason="yard", source="jt808", at=show(adjusted_ms)
        ),
    ]
    if random.random() < 0.5:
        steps.append(lambda: bind(store, PHONE, lent_ms, "other"))
        steps.append(lambda: bind(store, PHONE, returned_ms + 1, VAN))
    if has_second_source:
        coarse = [structs.replace(each, odometer_m=None) for each in points[::3] if each.time_ms // HOUR_MS % 3]
        steps.append(lambda: put(store, coarse, VAN, "file"))
    return steps + _readings(office, sorted({some_instant(), some_instant(), times_ms[-1] + 3 * DAY_MS}), random)


def _readings(office, instants_ms, random: Random):
    """Each but the first settles, on a dashboard that rises by up to 10 km an hour."""
    values_km = [1000]
    for before_ms, time_ms in pairwise(instants_ms):
        values_km.append(values_km[-1] + random.randint(0, 10 * (time_ms - before_ms) // HOUR_MS))

    def entering(km, time_ms):
        time = office._store.calendar.show(time_ms)
        return lambda: office.add_reading(VAN, km, time, settle=time_ms > instants_ms[0], force=True)

    return list(map(entering, values_km, instants_ms))


def live_through(office, seed, has_second_source, order=0):
    """Give the van the history of this seed, in one of its orders. Returns its points."""
    random = Random(seed)
    points = dirty_drives(random)
    steps = steps_of(office, points, random, has_second_source)
    bind(office._store, PHONE, date(2026, 1, 1), VAN)
    put(office._store, points[: len(points) // 3], f"jt808:{PHONE}")
    Random(order).shuffle(steps)
    for step in steps:
        step()
    return points


def some_dates(points, calendar, random: Random):
    """A run of dates that begins or ends among the points."""
    first = calendar.date_of(random.randint(points[0].time_ms, points[-1].time_ms))
    return first, first + timedelta(random.choice([0, 0, 1, 5]))
