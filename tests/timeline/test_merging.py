"""A vehicle with several sources."""

from pathlib import Path

import pytest

from mileage.core.errors import MileageError
from tests.corrections.doing import DAY_MS
from tests.drives import NOON, as_csv, drive, put, records, reported, sound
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
