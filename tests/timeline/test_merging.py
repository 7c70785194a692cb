"""A vehicle with several sources."""

import random
from collections import Counter
from datetime import date
from itertools import pairwise
from pathlib import Path

import pytest
from msgspec import structs

from mileage.core.errors import MileageError
from mileage.days.day import DayKey, Kept
from mileage.days.transaction import day_transaction
from mileage.db.database import snapshot
from mileage.timeline.timeline import Timeline
from tests.corrections.doing import DAY_MS, HOUR_MS
from tests.drives import NOON, as_csv, at, bind, drive, point, put, records, reported, sound
from tests.timeline.cuts import EVER

TRACK = drive(90, odometer=sound)
LONGER = drive(90, odometer=lambda km: 5000 + km * 1.05)


def merged(office, **options):
    return [
        {name: round(km, 1) for name, km in row["sources"].items()}
        for row in office.report(*EVER, merged=True, **options)
    ]


def test_the_first_source_counts_and_the_next_fills_its_gaps(office, store):
    for vehicle in ("bus", "van"):
        put(store, TRACK[:181] + TRACK[360:], vehicle, "box")
        put(store, LONGER[60:], vehicle, "app")
    assert merged(office) == [{"box": 90}] * 2  # the sound odometer, also across its own gap
    assert office.priorities(vehicle="van") == [{"vehicle": "van", "sources": []}]
    office.set_priority("box", "app")
    assert merged(office) == [{"box": 60, "app": 31.5}] * 2
    line = office.set_priority("APP", vehicle="van")["id"]
    assert merged(office) == [{"box": 60, "app": 31.5}, {"box": 10, "app": 84}]
    assert office.priorities(vehicle="van") == [{"vehicle": "van", "sources": ["app", "box"]}]
    office.undo_correction(line)
    assert office.distance("van", "2026-06-02T12:20", "2026-06-02T12:40")["sources"] == {"app": 10.5, "box": 10}
    assert [(trip["distance_km"], trip["estimated_km"]) for trip in office.trips(*EVER, vehicle="van")] == [(91.5, 0)]


def test_what_neither_saw_is_the_odometers_rise_less_what_the_other_saw(office, store):
    put(store, TRACK[:61] + TRACK[480:], "van", "a")
    put(store, drive(90)[60:241], "van", "b")
    assert merged(office) == [{"a": 60, "b": 30}]


def test_a_gap_that_another_source_filled_no_longer_lowers_the_grade(office, store):
    put(store, drive(90)[:61] + drive(90)[480:], "van", "a")
    put(store, drive(90)[60:481], "van", "b")
    assert [row["quality"] for row in office.report(*EVER) + office.report(*EVER, merged=True)] == [
        "POOR",
        "GOOD",
        "GOOD",
    ]


def test_a_source_that_was_away_for_days_does_not_carry_what_the_other_saw(office, store):
    days = [drive(10, NOON + number * DAY_MS, 10 * number, sound) for number in range(6)]
    put(store, days[0] + days[5], "van", "a")
    put(store, [point for day in days[1:4] for point in day], "van", "b")
    # Of the 40 km in its silence, the other saw 30. It woke in mid-drive, so the 10 km that are left lie just before.
    assert merged(office) == [{"a": 10}, {"b": 10}, {"b": 10}, {"b": 10}, {"a": 20}]


def test_a_reading_settles_the_merge_once(office, store):
    put(store, drive(90)[:61] + drive(90)[480:], "van", "a")
    put(store, drive(90), "van", "b")
    office.add_reading("van", 1000, "2026-06-02T11:00")
    office.add_reading("van", 1093, "2026-06-02T14:00", settle=True)
    assert [(row["distance_km"], round(row["adjusted_km"])) for row in office.report(*EVER, merged=True)] == [(93, 3)]


def test_a_day_that_was_adjusted_in_both_sources_is_adjusted_once(office, store):
    for source in "ab":
        put(store, TRACK, "van", source)
        office.adjust("van", "2026-06-02", -10, reason="a test drive", source=source)
    assert merged(office) == [{"a": 80}]


def test_a_merge_of_one_source_or_as_it_stood_is_refused(office, store):
    put(store, TRACK, "van")
    for options in ({"source": "jt808"}, {"as_of": 0}):
        with pytest.raises(MileageError, match="merged"):
            office.report(*EVER, merged=True, **options)


def test_the_commands(mileage):
    for source, points in (("box", TRACK[:181]), ("app", LONGER)):
        Path("a.csv").write_text(as_csv(records(points)))
        mileage("import", "a.csv", "--source", source)
    assert "No points have come from bxo yet" in mileage("priority", "bxo").stderr
    assert mileage("priority", "box", "app").returncode == 0
    assert "box app" in mileage("priority").stdout
    (row,) = reported(mileage, "--merged")
    assert (row["source"], row["distance_km"], row["sources"]) == ("merged", 93, {"app": 63, "box": 30})
    assert (
        "app 63.000; box 30.000" in mileage("report", "--from", "2026-06-02", "--to", "2026-06-02", "--merged").stdout
    )


def by_odometer(km, every_s, start=NOON, from_km=0):
    """Readings alone, at a km a minute."""
    times_s = [*range(0, km * 60, every_s), km * 60]
    return [point(each, None, odometer=1000.1 + from_km + each / 60, start=start) for each in times_s]


def coarse(km, measured_km, start=NOON):
    """A fix every two minutes, with no speeds, along a way that is too long."""
    return [point(60 * minute, minute * measured_km / km, start=start) for minute in range(0, km + 1, 2)]


@pytest.mark.parametrize("every_s", [30, 240, 600, 3600])
def test_a_coarse_export_over_a_sound_odometer_changes_no_km(office, store, every_s):
    morning = at("2026-06-02T06:00")
    put(store, by_odometer(814, every_s, morning), "van", "jt808")
    put(store, coarse(814, 833, morning), "van", "file")
    assert office.distance("van", *EVER, source="file")["distance_km"] == pytest.approx(833, abs=1)
    assert merged(office) == [{"jt808": 814}]
    found = office.distance("van", "2026-06-02T06:00", "2026-06-02T07:05")
    assert (found["distance_km"], found["estimated_km"]) == pytest.approx((65, 0), abs=0.05)

    office.set_priority("file")
    assert office.distance("van", *EVER)["distance_km"] == pytest.approx(833, abs=1)


def test_each_day_has_its_own_best_source_and_later_days_change_no_earlier_one(office, store):
    put(store, coarse(100, 104), "van", "a")
    put(store, by_odometer(100, 60), "van", "b")
    before = office.report("2026-06-02", "2026-06-02", merged=True)
    put(store, drive(100, NOON + DAY_MS, 104, sound), "van", "a")
    put(store, coarse(100, 104, NOON + DAY_MS), "van", "b")
    assert merged(office) == [{"b": 100}, {"a": 100}]
    assert office.report("2026-06-02", "2026-06-02", merged=True)[0]["sources"] == before[0]["sources"]


def test_a_day_that_an_earlier_release_measured_keeps_the_order_by_name(office, store):
    put(store, coarse(100, 104), "van", "a")
    put(store, by_odometer(100, 600), "van", "b")
    assert merged(office) == [{"b": 100}]
    key = DayKey(date(2026, 6, 2), "b", "van")
    with day_transaction(store, ["van"]) as tx:
        tx.load([key])
        day = tx.edit(key)
        day.kept = Kept(day.figure(tx.summary(key)).with_margin(None), (None, None))
    assert merged(office) == [{"a": 104}]


def test_a_counter_that_is_stuck_does_not_hide_what_another_source_saw(office, store):
    put(store, [point(60 * minute, None, odometer=1000) for minute in range(91)], "van", "a")
    put(store, drive(90), "van", "b")
    assert merged(office) == [{"b": 90}]


def test_a_source_that_has_no_say_in_a_settled_period_changes_nothing_of_it(office, store):
    put(store, drive(50) + drive(30, NOON + 3 * DAY_MS, 50), "van", "b")
    office.add_reading("van", 1000, "2026-06-02T11:00")
    office.add_reading("van", 1500, "2026-06-06", settle=True, force=True)
    put(store, drive(10, NOON + 20 * DAY_MS), "van", "a")

    def figures(**options):
        rows = office.report("2026-06-01", "2026-06-10", **options)
        return [(row["date"], row["low_km"], row["distance_km"], row["high_km"], row["adjusted_km"]) for row in rows]

    assert figures(merged=True) == figures(source="b")
    assert office.distance("van", "2026-06-01", "2026-06-10")["distance_km"] == 500


def tangled(office, store, rng):
    """Six days of drives, of which each of three sources misses some. One's tracker is lent to a bus for a while."""
    truth = []
    km = 0
    for start_ms in range(NOON, NOON + 6 * DAY_MS, 7 * HOUR_MS + 1_234_567):
        length_km = rng.choice([0, 5, 20, 45])
        truth.append(drive(length_km, start_ms, km, sound, every_s=60))
        km += length_km

    def heard(every):
        return [each for way in truth if rng.random() < 0.6 for each in way[rng.choice([0, 0, 3]) :: every]]

    bind(store, "139", at("2000-01-01T00:00"), "van")
    put(store, heard(1), "jt808:139", "a")
    put(store, [structs.replace(each, odometer_m=None) for each in heard(2)], "van", "b")
    put(store, [structs.replace(each, lat_e7=None, lon_e7=None) for each in heard(7)], "van", "c")

    def any_time(first_day, last_day):
        return store.calendar.show(NOON + rng.randrange(first_day * 1440, last_day * 1440) * 60_000)

    bind(store, "139", NOON + 2 * DAY_MS + rng.randrange(DAY_MS), "bus")
    bind(store, "139", NOON + 3 * DAY_MS + rng.randrange(DAY_MS), "van")
    office.exclude("van", any_time(0, 1), any_time(1, 2), reason="a tow")
    office.adjust("van", "2026-06-05", -7, reason="a test drive", source="b")
    office.add_reading("van", 5000, any_time(-1, 1))
    office.add_reading("van", 5000 + km // 2, any_time(2, 4)[: rng.choice([10, None])], settle=True, force=True)
    office.add_reading("van", 5000 + km + rng.choice([0, 300]), any_time(5, 8), settle=True, force=True)
    if rng.random() < 0.3:
        office.set_priority(rng.choice("abc"))


@pytest.mark.parametrize("seed", range(6))
def test_every_way_to_ask_a_merge_gives_the_same_metres_for_any_period(office, store, seed):
    rng = random.Random(seed)
    tangled(office, store, rng)
    calendar = store.calendar
    first_ms, end_ms = at("2026-05-31T00:00"), at("2026-06-12T00:00")
    with snapshot(store.engine) as connection:

        def fresh():
            return Timeline.read(store, connection, "van")

        every_piece = list(fresh().pieces(first_ms, end_ms))
        assert all(earlier.end_ms == later.start_ms for earlier, later in pairwise(every_piece))
        by_day = Counter({day.date: day.metres for day in fresh().figures(date(2026, 5, 31), date(2026, 6, 11))})
        assert min(by_day.values()) >= 0

        instants = [rng.randrange(first_ms, end_ms) for _ in range(4)]
        instants += [piece.start_ms + piece.duration_ms // 3 for piece in rng.sample(every_piece[1:-1], 4)]
        in_cuts = Counter()
        for period in pairwise([first_ms, *sorted(instants), end_ms]):
            assert list(fresh().pieces(*period)) == [piece for piece in every_piece if piece.overlaps(*period)]
            timeline = fresh()
            cut = timeline.cut(*period)
            in_cuts.update({day.date: day.metres for day in cut})
            parts_m = sum(each.metres for each in [*timeline.parts(*period), *timeline.adjusted(*period)])
            assert timeline.distance(*period).metres == sum(day.metres for day in cut) == parts_m
        assert in_cuts == by_day
        for day, metres in by_day.items():
            assert fresh().distance(calendar.midnight_ms(day), calendar.end_ms(day)).metres == metres
