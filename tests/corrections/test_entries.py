"""Exclusions, adjustments, and undoing bindings and recomputes."""

import json
from datetime import date
from pathlib import Path

import pytest

from mileage.core.errors import MileageError
from tests import reference
from tests.corrections.doing import DAY_MS, km, load
from tests.drives import NOON, VIN, as_csv, bind, days, drive, km_by_day, point, put, records, reported, unbind

JUNE_1 = date(2026, 6, 1)


def test_an_exclusion_reaches_stored_late_and_future_points_and_leaves_the_jt808_table(office, store):
    track = drive(20)
    put(store, track[:40] + track[50:70], "van")
    line = office.exclude("VAN", "2026-06-02T12:05:01", "2026-06-03T12:00", reason="towed")
    assert [(each["before_km"], each["after_km"]) for each in line["changes"]] == [(11.5, 5)]
    put(store, track[70:], "van")
    put(store, track[40:50], "van")
    assert (km(store), reference.actual_table(store.engine)["2026-06-02", "van"]["gps_mileage_km"]) == ({2: 5}, 20)
    assert [each["reason"] for each in office.explain("van", "2026-06-02")["corrections"]] == ["towed"]
    office.undo_correction(line["id"])
    assert km(store) == {2: 20}


def test_a_day_whose_points_are_all_excluded_is_in_no_report_but_can_be_explained(office, store):
    load(office, drive(10))
    load(office, drive(4), source="other")
    office.exclude("van", "2026-06-02", "2026-06-03", reason="a test bench", source="file")
    assert [(row["source"], row["points"]) for row in days(store)] == [("other", 25)]
    told = office.explain("van", "2026-06-02", source="file")
    assert (told["distance_km"], told["corrections"][0]["reason"]) == (0, "a test bench")


def test_an_adjustment_is_a_fifth_part_and_explain_gives_its_reason(office, store):
    load(office, drive(10))
    office.adjust("van", "2026-06-02", -2.5, reason="a test drive")
    office.adjust("van", "2026-06-02", 1, reason="=the yard")
    lone = office.adjust("van", date(2026, 6, 5), 40, reason="tracker off")
    load(office, drive(2, NOON + 600_000, 10))
    assert (km(store), km(store, "adjusted_km"), km(store, "gps_km")) == (
        {2: 10.5, 5: 40},
        {2: -1.5, 5: 40},
        {2: 12, 5: 0},
    )
    stretches = office.explain("van", "2026-06-02")["stretches"][1:]
    assert [(each["km"], each["method"], each["reason"]) for each in stretches] == [
        (-2.5, "adjusted", "adjustment 2: a test drive"),
        (1, "adjusted", "adjustment 3: =the yard"),
    ]
    assert [row["adjusted_km"] for row in office.report("2026-06-01", "2026-06-30", by="month")] == [38.5]
    office.undo_correction(lone["id"])
    assert km(store) == {2: 10.5}


def test_a_day_never_goes_below_zero_when_the_points_under_an_adjustment_go(office, store):
    number = load(office, drive(10))["id"]
    load(office, drive(2))
    office.adjust("van", "2026-06-02", -5, reason="x")
    office.undo_import(number)
    assert (km(store), km(store, "adjusted_km")) == ({2: 0}, {2: -2})


def test_a_phones_adjustment_follows_its_binding_and_a_binding_can_be_undone(office, store):
    put(store, drive(10), "jt808:139")
    office.adjust("jt808:139", "2026-06-02", 5, reason="x")
    bind(store, "139", JUNE_1, VIN)
    bind(store, "139", JUNE_1, "other")
    unbind(store, "139", None)
    _, first, second, third = (line["id"] for line in office.log())
    with pytest.raises(MileageError, match="changed since"):
        office.undo_correction(first)
    for entry, owner in ((third, "other"), (second, VIN), (first, "jt808:139")):
        office.undo_correction(entry)
        assert km_by_day(store) == {(owner, "2026-06-02"): pytest.approx(15, abs=0.002)}
    assert [(line["action"], line["who"]) for line in office.log(vehicle="other")][-1] == ("undo", "clerk")


def test_a_recompute_is_logged_and_can_be_undone(mileage):
    """A gap of 10 km is guessed at 13, or at 15 with a higher factor."""
    Path("a.csv").write_text(as_csv(records([point(0, 0), point(3600, 10)])))
    mileage("import", "a.csv")
    before = reported(mileage)
    june = ("--from", "2026-06-01", "--to", "2026-06-30")
    mileage("recompute", *june, "--dry-run", MILEAGE_ESTIMATE_DETOUR_FACTOR="1.5")
    mileage("recompute", *june, "--reason", "hills", MILEAGE_ESTIMATE_DETOUR_FACTOR="1.5")
    line = json.loads(mileage("log", "--vehicle", "truck-1", "--format", "json").stdout)[1]
    assert (line["action"], line["reason"], line["before_km"], line["after_km"]) == ("recompute", "hills", 13, 15)
    assert (mileage("undo", "--correction", 2).returncode, reported(mileage)) == (0, before)
    assert "already undone" in mileage("undo", "--correction", 2).stderr


def test_the_log_is_only_appended_to(office):
    load(office, drive(10))
    line = office.adjust("van", "2026-06-02", 5, reason="x")
    before = office.log()
    office.undo_correction(line["id"], reason="the wrong van")
    load(office, drive(3, NOON + DAY_MS, 10), "bus")
    *earlier, last = office.log(vehicle="van")
    assert (earlier, last["undoes"], last["before_km"], last["after_km"]) == (before, line["id"], 15, 10)
    assert office.log_days(last["id"]) == [
        {"date": "2026-06-02", "vehicle": "van", "source": "file", "before_km": 15, "after_km": 10}
    ]


PERIOD, WHY = ("--from", "2026-06-02", "--until", "2026-06-03"), ("--reason", "x")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("exclude", "truck-2", *PERIOD, *WHY), "the nearest key is 'truck-1'"),
        (("exclude", "truck-1", "--from", "2026-06-03", "--until", "2026-06-02", *WHY), "after its start"),
        (("exclude", "truck-1", "--from", "soon", "--until", "2026-06-02", *WHY), "'soon"),
        (("exclude", "truck-1", "--from", "1990-01-01", "--until", "2026-06-02", *WHY), "2000 to 2099"),
        (("exclude", "truck-1", *PERIOD, "--reason", " "), "the reason is empty"),
        (("exclude", "truck-1", *PERIOD, "--reason", "x" * 501), "at most 500"),
        (("exclude", "truck-1", *PERIOD, *WHY, "--source", "jt808"), "only from file, other"),
        (("adjust", "truck-1", "2026-06-02", "--km", 1, *WHY), "choose a source"),
        (("adjust", "truck-1", "2026-06-02", "--km", -11, *WHY, "--source", "file"), "cannot come off"),
        (("adjust", "truck-1", "2026-06-02", "--km", "nan", *WHY), "not between"),
        (("adjust", "truck-1", "2026-06-02", "--km", 0, *WHY), "would change nothing"),
        (("adjust", "truck-1", "2099-06-02", "--km", 1, *WHY), "in the future"),
        (("reading", "truck-1", 999, "--at", "2026-06-03"), "below the reading of 1000.000 km"),
        (("reading", "truck-1", 1001, "--at", "2026-05-03"), "above the reading of 1000.000 km"),
        (("reading", "truck-1", 10_100, "--at", "2026-06-02"), "over 200 km/h"),
        (("reading", "truck-1", 1001, "--at", "2026-06-01"), "already has"),
        (("reading", "truck-1", 1001, "--at", "2099-06-01"), "in the future"),
        (("reading", "truck-1", 1001), "--at TIME"),
        (("service", "nobody", 1001), "no points are stored"),
        (("log", "--vehicle", "nobody"), "no points are stored"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(mileage, arguments, cause):
    Path("a.csv").write_text(as_csv(records(drive(10))))
    mileage("import", "a.csv"), mileage("import", "a.csv", "--source", "other")
    mileage("reading", "truck-1", 1000, "--at", "2026-06-01")
    before = reported(mileage), mileage("log").stdout
    result = mileage(*arguments)
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert (reported(mileage), mileage("log").stdout) == before
