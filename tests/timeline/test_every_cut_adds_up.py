"""Days, instants, trips, zones and the two sides of a binding are cuts of one whole, to the metre."""

import csv
import gzip
import os
from datetime import datetime
from itertools import pairwise, product
from random import Random

import pytest
from msgspec import structs

from benchmarks.grades.drives import simulate
from benchmarks.grades.faults import FAULTS, clock_set_in_mid_drive, stray_date, week_rollover
from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.core.point import make_point
from tests.corrections.doing import DAY_MS, HOUR_MS, tend
from tests.drives import at, bind, put
from tests.timeline.cuts import EVER, between, geojson, metres

PHONE = "jt808:139"
SEEDS = int(os.environ.get("TIMELINES", 2))
TRUCKS = ["AA00002", "AB00006", "AD00013", "AD00083", "AF00098", "AF00373"]
KEEP_THE_CLOCK = [fault for fault in FAULTS if fault not in (week_rollover, stray_date, clock_set_in_mid_drive)]
CLOCKS_CHANGE = [at("2026-03-28T07:00"), at("2026-10-24T06:00")]  # in Berlin, the midnight of the day before


def truck(shared, name, every=1):
    with gzip.open(shared / f"data/odometer/truck_{name}.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))[::every]
    columns = "lat", "lon", "speed_kmh", "odometer_km"
    return [
        make_point(
            round(datetime.fromisoformat(row["time"]).timestamp() * 1000),
            *(float(row[name]) if row[name] else None for name in columns),
        )
        for row in rows
    ]


def dirty_days(random):
    """A few drives with faults, some across midnight, which begin near where the last one ended."""
    points = []
    start_ms = random.choice(CLOCKS_CHANGE)
    origin = None
    for _ in range(4):
        while (drive := simulate(random)).interval_s < 10:
            pass
        drive.origin = origin = origin or drive.origin
        for fault in sorted(random.sample(KEEP_THE_CLOCK, 2), key=FAULTS.index):
            fault(drive, random)
        start_ms += random.choice([HOUR_MS, 9 * HOUR_MS, 21 * HOUR_MS, 2 * DAY_MS]) // random.choice([1, 1, 3])
        shift_ms = start_ms - min(point.time_ms for point in drive.points())
        points += [structs.replace(point, time_ms=point.time_ms + shift_ms) for point in drive.points()]
        start_ms = max(point.time_ms for point in points)
    return points


def load_zones(office, points, random):
    """Overlapping squares with holes, along the way."""
    zones = {}
    for number, point in enumerate(random.sample([each for each in points if each.lat_e7], 8)):
        lon = point.lon_e7 / 1e7
        lat = point.lat_e7 / 1e7
        size = random.choice([0.01, 0.05, 0.5])
        corners = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        zones[f"z{number}"] = [
            [[lon + x * size * part, lat + y * size * part] for x, y in corners] for part in (1, 0.3)
        ]
    office.load_zones(geojson(**zones))


def whole(office, vehicle, points, random):
    """Its metres, once every cut has given the same."""
    days = office.report(*EVER, vehicle=vehicle, merged=True)
    first_ms = min(each.time_ms for each in points)
    last_ms = max(each.time_ms for each in points)
    instants = {
        *(random.randint(first_ms, last_ms) for _ in range(5)),
        *(each.time_ms for each in random.sample(points, 5)),
    }
    instants = sorted({first_ms - 9 * DAY_MS, *instants, last_ms + 9 * DAY_MS})
    parts = [between(office, vehicle, *period) for period in pairwise(instants)]
    middle = office._store.calendar.date_of(random.choice(points).time_ms)
    halves = (EVER[0], middle), (middle.fromordinal(middle.toordinal() + 1), EVER[1])
    trips = [trip for half in halves for trip in office.trips(*half, vehicle=vehicle)]
    found = {
        "instants": metres(parts),
        "trips": metres(trips),
        "halves": metres(row for half in halves for row in office.report(*half, vehicle=vehicle, merged=True)),
        "weeks": metres(office.report(*EVER, vehicle=vehicle, merged=True, by="week")),
    }
    assert found == dict.fromkeys(found, metres(days))
    zones, period = (office.report(*halves[0], vehicle=vehicle, merged=True, by=by) for by in ("zone", "period"))
    assert metres(zones) == metres(period)
    whole_trips = office.trips(*EVER, vehicle=vehicle)
    assert len({trip["id"] for trip in whole_trips}) == len(whole_trips)
    assert all(0 <= part["estimated_km"] <= part["distance_km"] - part["adjusted_km"] + 1e-6 for part in parts)
    return metres(days)


def check(store, points, random, second_source):
    office = using(store)
    times = sorted(point.time_ms for point in points)
    start, end = sorted(random.sample(range(len(points)), 2))
    load_zones(office, points, random)
    put(store, points[:start] + points[end:], PHONE)
    whole(office, PHONE, points, random)
    put(store, points[start:end], PHONE)
    unbound_m = whole(office, PHONE, points, random)
    assert unbound_m == metres(office.report(*EVER))

    gap = max(pairwise(times), key=lambda pair: (pair[1] - pair[0]) * random.random())
    instants = sorted([random.randint(*gap), random.choice(times) + random.choice([0, 400])])
    sides = [between(office, PHONE, *period) for period in pairwise([times[0] - DAY_MS, *instants, times[-1] + DAY_MS])]
    for from_ms, vehicle in zip([times[0] - DAY_MS, *instants], ("one", "two", "three"), strict=True):
        bind(store, "139", from_ms, vehicle)
    assert [whole(office, vehicle, points, random) for vehicle in ("one", "two", "three")] == [
        metres([it]) for it in sides
    ]
    assert metres(office.report(*EVER)) == unbound_m

    for line in office.log()[::-1][:2]:
        office.undo_correction(line["id"])
    if second_source:
        put(store, [point for point in points if point.time_ms // (2 * HOUR_MS) % 3], "one", "file")
        office.set_priority("file")
    show = store.calendar.show
    day = store.calendar.date_of(random.choice(times))
    since_ms = random.choice(times)
    office.exclude("one", show(since_ms), show(since_ms + HOUR_MS), reason="towed", source="jt808")
    office.adjust("one", day, 3.5, reason="the yard", source="jt808")
    readings = sorted([random.randint(times[0], times[-1]), random.choice(times)])
    rise_km = min(round(between(office, "one", *readings)["distance_km"] * 1.03), (readings[1] - readings[0]) // 20_000)
    office.add_reading("one", 1000, show(readings[0]))
    office.add_reading("one", 1000 + rise_km, show(readings[1]), settle=True, force=True)
    tend(store)
    whole(office, "one", points, random)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_on_simulated_dirty_drives_across_a_change_of_summer_time(opened, database_url, seed):
    random = Random(f"{seed} {database_url[:5]}")
    check(opened(database_url, MILEAGE_TIMEZONE="Europe/Berlin"), dirty_days(random), random, seed % 2)


@pytest.mark.parametrize(("name", "seed"), list(product(TRUCKS[: SEEDS + 1], range(SEEDS // 4 or 1))))
def test_on_real_trucks(opened, tmp_path, shared, name, seed):
    points = truck(shared, name, every=15 if SEEDS <= 4 else 1)
    check(opened(f"sqlite:///{tmp_path}/a.db"), points, Random(f"{name} {seed}"), TRUCKS.index(name) % 2)


@pytest.mark.parametrize("bound_first", [True, False])
def test_a_real_truck_that_is_handed_over_inside_a_gap_loses_nothing(opened, tmp_path, shared, bound_first):
    plain = opened(f"sqlite:///{tmp_path}/a.db")
    store = opened(f"sqlite:///{tmp_path}/b.db")
    points = truck(shared, "AD00083", 5)
    steps = [
        lambda: put(store, points, PHONE),
        lambda: [bind(store, "139", at(t), v) for t, v in (("2018-01-01T00:00", "one"), ("2018-09-11T14:00", "two"))],
    ]
    put(plain, points, PHONE)
    for step in steps[:: -1 if bound_first else 1]:
        step()
    sides = [("2018-01-01", "2018-09-11T14:00"), ("2018-09-11T14:00", "2019-01-01")]
    assert [metres(using(store).report(*EVER, vehicle=name)) for name in ("one", "two")] == [
        metres([using(plain).distance(PHONE, *side)]) for side in sides
    ]
    with pytest.raises(MileageError, match="stands for 'one' and 'two'"):
        using(store).distance("139", "2018-09-11", "2018-09-12")


@pytest.mark.parametrize("odometer", [True, False])
@pytest.mark.parametrize("missing", [(0, 1), (1, 2), (2, 0), (1, 0)])
def test_two_sources_that_each_miss_a_third_of_a_real_day_merge_to_the_whole(
    opened, tmp_path, shared, missing, odometer
):
    store = opened(f"sqlite:///{tmp_path}/a.db")
    points = truck(shared, "AF00098", 5)
    day = max(store.calendar.split(points).values(), key=len)
    day = day if odometer else [structs.replace(point, odometer_m=None) for point in day]
    put(store, day, "whole")
    for source, third in zip("ab", missing, strict=True):
        put(store, [point for index, point in enumerate(day) if index * 3 // len(day) != third], "truck", source)
    merged, truth = using(store).report(*EVER, merged=True)
    assert merged["distance_km"] == pytest.approx(truth["distance_km"], rel=0.02)
    if not odometer:  # which would measure its own silence
        assert min(merged["sources"][name] for name in "ab") > 0.1 * truth["distance_km"]
