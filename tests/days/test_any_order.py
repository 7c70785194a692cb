"""The figure depends only on which points arrived, and the JT808 table only on the order of first arrival."""

import itertools
import time
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mileage.accounts.scope import EVERYTHING
from mileage.core import clock
from mileage.days import upkeep
from mileage.days.state import MemoryState
from mileage.reports.explain import explain
from tests import reference
from tests.drives import days, point, put, records

MIDNIGHTS = [
    ("Asia/Shanghai", "2026-06-02"),
    ("America/Chicago", "2026-03-08"),
    ("America/Chicago", "2025-11-02"),
    ("America/Santiago", "2025-09-07"),  # a day that has no 00:00
]
PAUSES_S = st.sampled_from([0, 1, 10, 10, 30, 60, 60, 120, 299, 400, 3600, 40_000, 200_000])
FAULTS = st.sampled_from([None] * 8 + ["no position", "no odometer", "spike", "reset", "frozen", "no fix", "stale"])
STEPS = st.lists(st.tuples(PAUSES_S, st.sampled_from([0, 30, 60, 90]), FAULTS), min_size=2, max_size=50)
names = (f"v{number}" for number in itertools.count())


def track(steps, zone, day):
    start = int(datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).timestamp() * 1000) - 600_000
    points, seconds, km, reading = [], 0, 0, 5000
    for pause_s, speed, fault in steps:
        moved = round(speed * min(pause_s, 1800) / 3600, 3)
        seconds, km = seconds + pause_s, km + moved
        reading = 1 if fault == "reset" else reading + (0 if fault == "frozen" else moved)
        place = {"no position": None, "spike": km + 50, "stale": km - moved}.get(fault, km)
        odometer, status = None if fault == "no odometer" else round(reading, 3), 0 if fault == "no fix" else None
        points.append(point(seconds, place, speed, odometer, status, start))
    return points


def scatter(store, points, vehicle, random):
    """Shuffled, repeated and batched at random, with the cache wiped and the tracks compacted now and then."""
    arriving = points + random.choices(points, k=len(points) // 2)
    if random.random() < 0.7:
        random.shuffle(arriving)
    position = 0
    while position < len(arriving):
        size = random.choice([1, 1, 3, 20])
        put(store, arriving[position : position + size], vehicle)
        position += size
        if random.random() < 0.2:
            object.__setattr__(store, "state", MemoryState())
        if random.random() < 0.03:
            upkeep.compact(store, int(time.time()), timedelta(0))
    return arriving


def figures(store, vehicle):
    return [row | {"vehicle": ""} for row in days(store) if row["vehicle"] == vehicle]


@pytest.mark.parametrize(("zone", "day"), MIDNIGHTS)
def test_any_order_repetition_and_batching_gives_the_same_days(opened, tmp_path, zone, day):
    store = opened(f"sqlite:///{tmp_path}/a.db", MILEAGE_TIMEZONE=zone)

    @given(STEPS, st.randoms(use_true_random=True))
    def check(steps, random):
        points, calm, shaken = track(steps, zone, day), next(names), next(names)
        put(store, points, calm)
        scatter(store, points, shaken, random)
        assert figures(store, shaken) == figures(store, calm)
        for row in figures(store, shaken):
            parts = [row[f"{part}_km"] for part in ("odometer", "gps", "guessed", "carried")]
            stretches = explain(store, EVERYTHING, shaken, date.fromisoformat(row["date"])).as_json()["stretches"]
            assert min(parts) >= 0
            assert sum(parts) == pytest.approx(row["distance_km"], abs=1e-6)
            assert sum(stretch["km"] for stretch in stretches) == pytest.approx(row["distance_km"], abs=1e-6)

    check()


@pytest.mark.parametrize(("zone", "day"), MIDNIGHTS[:3])
def test_days_add_up_to_a_sound_odometers_rise(opened, tmp_path, zone, day):
    store = opened(f"sqlite:///{tmp_path}/a.db", MILEAGE_TIMEZONE=zone)
    harmless = st.sampled_from([None, None, None, "no position"])

    @given(
        st.lists(st.tuples(PAUSES_S, st.just(60), harmless), min_size=2, max_size=50), st.randoms(use_true_random=True)
    )
    def check(steps, random):
        points, vehicle = track(steps, zone, day), next(names)
        scatter(store, points, vehicle, random)
        rows, rise_km = figures(store, vehicle), (points[-1].odometer_m - points[0].odometer_m) / 1000
        assert sum(row["distance_km"] for row in rows) == pytest.approx(rise_km, abs=0.001 * len(rows))

    check()


def test_the_jt808_table_is_the_plain_rules_in_the_order_of_first_arrival(store):
    @given(STEPS, st.randoms(use_true_random=True))
    def check(steps, random):
        vehicle = next(names)
        steps = [(pause_s, speed, None if fault == "no fix" else fault) for pause_s, speed, fault in steps[:25]]
        arrived = scatter(store, track(steps, *MIDNIGHTS[0]), vehicle, random)
        rows = {key: row for key, row in reference.actual_table(store.engine).items() if key[1] == vehicle}
        assert rows == reference.expected_table(records(arrived, vehicle))

    check()


def test_live_points_that_are_a_little_late_give_the_same_days_wherever_the_saves_fall(opened, tmp_path):
    store = opened(f"sqlite:///{tmp_path}/a.db")
    steps = st.tuples(st.sampled_from([0, 10, 10, 10, 30]), st.sampled_from([0, 60]), FAULTS)

    @given(st.lists(steps, min_size=20, max_size=60), st.randoms(use_true_random=True))
    @settings(max_examples=15)
    def check(steps, random):
        points, calm, live = track(steps, *MIDNIGHTS[0]), next(names), next(names)
        put(store, points, calm)
        now_s = 0
        with clock.using(lambda: now_s):
            for each in sorted(points, key=lambda each: each.time_ms + random.choice([0, 0, 0, 25_000, 90_000])):
                now_s += random.choice([10, 100])
                put(store, [each], live)
                if random.random() < 0.2:
                    object.__setattr__(store, "state", MemoryState())
        assert figures(store, live) == figures(store, calm)
        assert put(store, points, live).new == 0

    check()
