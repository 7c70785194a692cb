"""Exclusions, adjustments, and undoing bindings and recomputes."""

import json
from datetime import date
from pathlib import Path

import pytest

from mileage.api.database import using
from mileage.core.errors import MileageError
from tests import reference
from tests.corrections.doing import DAY_MS, HOUR_MS, km, load, tend
from tests.drives import NOON, VIN, as_csv, bind, days, drive, km_by_day, point, put, records, reported, sound, unbind

JUNE_1 = date(2026, 6, 1)


def test_bad_points_go_whether_stored_late_or_future_and_stay_in_the_jt808_table(office, store):
    track = drive(20)
    put(store, track[:40] + track[50:70], "van")
    line = office.exclude("VAN", "2026-06-02T12:05:01", "2026-06-03T12:00", reason="towed", bad_points=True)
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
    office.exclude("van", "2026-06-02", "2026-06-03", reason="a test bench", source="file", bad_points=True)
    assert [(row["source"], row["points"]) for row in days(store)] == [("other", 25)]
    told = office.explain("van", "2026-06-02", source="file")
    assert (told["distance_km"], told["corrections"][0]["reason"]) == (0, "a test bench")


def test_a_tow_is_not_billed_but_the_way_across_bad_points_is(office, store):
    load(office, drive(60, odometer=sound))
    tow = "van", "2026-06-02T12:10", "2026-06-02T12:50"
    line = office.exclude(*tow, reason="x", bad_points=True)
    assert km(store) == {2: 60}
    office.undo_correction(line["id"])
    line = office.exclude(*tow, reason="towed")
    assert (km(store), office.distance(*tow)["distance_km"]) == ({2: 20}, 0)
    (listed,) = office.explain("van", "2026-06-02")["corrections"][-1:]
    assert listed["what"] == "the km from 2026-06-02T12:10:00+08:00 until 2026-06-02T12:50:00+08:00"
    office.undo_correction(line["id"])
    assert km(store) == {2: 60}


def test_an_excluded_period_has_no_km_whatever_comes_later_or_late(office, store):
    track = drive(60, NOON + 690 * 60_000, odometer=sound)  # from 23:30
    put(store, track[:30], "van")
    line = office.exclude("van", "2026-06-02T23:40", "2026-06-03T00:15", reason="towed")
    assert line["notes"] == ["van has no km in that period yet."]
    for part in (track[30:70], track[100:200], track[200:], track[70:100]):
        put(store, part, "van")
        assert office.distance("van", "2026-06-02T23:40", "2026-06-03T00:15")["distance_km"] == 0
    assert km(store) == {2: 10, 3: 15}


def test_a_tow_with_the_tracker_off_takes_the_whole_guess_out(office, store):
    load(office, [point(0, 0, 0), point(60, 0, 0), point(86_400, 80, 0), point(86_460, 80, 0)])
    assert sum(km(store).values()) > 80
    office.exclude("van", "2026-06-02T20:00", "2026-06-02T23:00", reason="towed")
    assert km(store) == {2: 0, 3: 0}


def test_an_exclusion_of_one_source_leaves_the_other(office, store):
    load(office, drive(10))
    load(office, drive(4), source="other")
    office.exclude("van", "2026-06-02", "2026-06-03", reason="a test bench", source="file")
    assert [(row["source"], row["distance_km"]) for row in days(store)] == [("file", 0), ("other", 4)]


def test_a_phones_exclusion_follows_its_binding_and_is_refused_across_one(office, store):
    put(store, drive(10), "jt808:139")
    office.exclude("jt808:139", "2026-06-02T12:00", "2026-06-02T12:04", reason="x")
    bind(store, "139", JUNE_1, VIN)
    assert km_by_day(store) == {(VIN, "2026-06-02"): pytest.approx(6, abs=0.002)}
    with pytest.raises(MileageError, match=f"counts toward {VIN} from 2026-06-01"):
        office.exclude("jt808:139", "2026-05-31", "2026-06-03", reason="x")
    unbind(store, "139", None)
    assert km_by_day(store) == {("jt808:139", "2026-06-02"): pytest.approx(6, abs=0.002)}


def test_a_sealed_day_takes_an_exclusion_but_cannot_lose_points(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    office = using(store)
    load(office, drive(60, odometer=sound))
    tend(store, days_later=4000)
    period = "van", "2026-06-02T12:10", "2026-06-02T12:50"
    with pytest.raises(MileageError, match="sealed"):
        office.exclude(*period, reason="x", bad_points=True)
    office.exclude(*period, reason="x")
    assert km(store) == {2: 20}


@pytest.fixture
def billed(office):
    """Ann has the van until noon, and 200 km. Bob has it from then, and 10 km. Gives what each is billed."""
    load(office, drive(200, NOON - 6 * HOUR_MS, 0, sound, 60) + drive(10, NOON + HOUR_MS, 200, sound, 60))
    office.billing.assign("van", "Ann", "2026-06-01", "2026-06-02T12:00")
    office.billing.assign("van", "Bob", "2026-06-02T12:00", "2026-06-05T12:00")
    return lambda month="2026-06": [each["total_km"] for each in office.billing.statements(month)]


def test_a_tow_in_one_customers_morning_comes_off_that_customers_km(office, billed):
    with pytest.raises(MileageError, match="Ann and Bob each had van on 2026-06-02: say with --at"):
        office.adjust("van", "2026-06-02", -150, reason="towed")
    office.adjust("van", "2026-06-02", -150, reason="towed", at="09:00")
    assert billed() == [50, 10]
    office.adjust("van", "2026-06-02", 5, reason="the yard", at="2026-06-02T12:00")
    assert billed() == [50, 15]


def test_no_customers_part_of_a_day_goes_below_zero(office, billed):
    before = office.log()
    with pytest.raises(MileageError, match=r"Bob has 10\.000 km of van on 2026-06-02, so 10\.001 cannot come off"):
        office.adjust("van", "2026-06-02", -10.001, reason="x", at="15:00")
    assert (office.log(), billed()) == (before, [200, 10])
    office.adjust("van", "2026-06-02", -10, reason="x", at="15:00")
    assert billed() == [200, 0]


def test_an_adjustment_with_no_time_says_so_if_it_misses_the_days_only_customer(office, billed):
    assert office.adjust("van", "2026-06-04", 1, reason="x")["notes"] == []
    assert "when Bob did not have the vehicle" in office.adjust("van", "2026-06-05", 2, reason="x")["notes"][0]
    assert billed() == [200, 11]


@pytest.mark.parametrize(
    ("correct", "moved_km"),
    [
        (lambda office: office.adjust("van", "2026-06-02", -110, reason="x", at="08:00"), 30),
        (lambda office: office.exclude("van", "2026-06-02T06:00", "2026-06-02T06:22", reason="x"), 6),
    ],
)
def test_km_that_a_settled_day_only_moves_between_customers_adjust_a_closed_month(office, billed, correct, moved_km):
    """They go to the only silence, of whose 220 minutes Bob has 60."""
    office.add_reading("van", 1000, "2026-06-02T06:00")
    office.add_reading("van", 1210, "2026-06-02T13:10", settle=True)
    office.billing.close("2026-06", force=True)
    assert "only move" in correct(office)["notes"][0]
    assert billed("2026-07") == pytest.approx([-moved_km, moved_km], abs=0.002)


def test_explain_lists_an_adjustment_at_midnight_and_a_dated_reading_on_their_own_day(office):
    load(office, drive(10) + drive(10, NOON + DAY_MS, 10))
    office.adjust("van", "2026-06-03", 1, reason="midnight", at="00:00")
    office.add_reading("van", 5000, "2026-06-03", reason="dated")
    listed = [[each["reason"] for each in office.explain("van", f"2026-06-0{day}")["corrections"]] for day in (2, 3)]
    assert listed == [[], ["midnight", "dated"]]


def test_the_commands_take_bad_points_a_time_and_force(mileage):
    Path("a.csv").write_text(as_csv(records(drive(60, odometer=sound))))
    mileage("import", "a.csv")
    period = "--from", "2026-06-02T12:10", "--until", "2026-06-02T12:20", "--reason", "x"
    mileage("reading", "truck-1", 1000, "--at", "2026-06-02T12:00")
    for arguments, expected_km in (
        (("exclude", "truck-1", *period, "--bad-points"), 60),
        (("exclude", "truck-1", *period), 50),
        (("adjust", "truck-1", "2026-06-02", "--km", 5, "--at", "12:30", "--reason", "x"), 55),
        (("reading", "truck-1", 1190, "--at", "2026-06-02T13:00", "--settle", "--force"), 190),
    ):
        assert mileage(*arguments).returncode == 0
        assert [day["distance_km"] for day in reported(mileage)] == [pytest.approx(expected_km, abs=0.1)]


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
        (("adjust", "truck-1", "2026-06-02", "--km", 1, *WHY, "--at", "2026-06-03T00:00"), "is not on 2026-06-02"),
        (("adjust", "truck-1", "2026-06-02", "--km", 1, *WHY, "--at", "25:00"), "25:00"),
        (("reading", "truck-1", 999, "--at", "2026-06-03"), "below the reading of 1000.000 km"),
        (("reading", "truck-1", 1001, "--at", "2026-05-03"), "above the reading of 1000.000 km"),
        (("reading", "truck-1", 10_602, "--at", "2026-06-02"), "over 200 km/h"),
        (("reading", "truck-1", 1000, "--at", "2026-06-01"), "already has"),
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
