"""A finding is one cause however long it lasts, has its money, and closes by itself."""

import pytest

from mileage.core.errors import MileageError, NotFound
from mileage.core.wording import Language, Reader
from mileage.days import day_schema
from mileage.distance.doubt import Margin
from mileage.findings import due
from mileage.findings.finding import Owner, Whose
from tests.billing.driving import drives
from tests.findings.hiring import brief, daily, hire, on


def test_a_silence_across_two_months_is_one_finding_and_each_review_has_its_part(office, store):
    """It drives 100 km a day, and is last heard at 09:40 on 20 June."""
    daily(store, "van", "2026-06-01", 20)
    hire(office, "van", until="2026-07-06")
    (whole,) = office.billing.findings()
    assert brief([whole]) == [("silent", "van", 1000 + 500, "3000.00")]
    assert (whole["from"], whole["until"]) == ("2026-06-20T09:40:00+08:00", "2026-07-06T00:00:00+08:00")
    parts = office.billing.review("2026-06") + office.billing.review("2026-07")
    assert brief(parts, "id", "km", "amount") == [(whole["id"], 1000, "2000.00"), (whole["id"], 500, "1000.00")]
    assert not any(Reader(Language.CHINESE).worded(whole[name]).isascii() for name in ("detail", "step"))


def test_readings_that_settle_a_silence_close_its_finding_and_an_undo_brings_it_back(office, store):
    daily(store, "van", "2026-06-01", 20)
    hire(office, "van", until="2026-06-30")
    (silent,) = office.billing.findings()
    office.add_reading("van", 5000, "2026-06-01T07:00")
    settling = office.add_reading("van", 7900, "2026-06-29T17:00", settle=True)
    assert office.billing.findings() == []
    assert brief(office.billing.findings(all=True), "id", "status") == [(silent["id"], "gone")]
    office.undo_correction(settling["id"])
    assert office.billing.findings() == [silent]


def test_time_alone_opens_a_silence_and_the_next_point_ends_it(office, store):
    with on("2026-06-05T12:00"):
        km = daily(store, "van", "2026-06-01", 5)
        hire(office, "van")
        assert office.billing.findings() == []
    with on("2026-06-08T09:30"):
        assert office.billing.findings() == []
    with on("2026-06-08T09:45"):
        assert brief(office.billing.findings()) == [("silent", "van", 300, "600.00")]
    with on("2026-06-09T12:00"):
        daily(store, "van", "2026-06-09", 1, km)
        assert office.billing.findings() == []


@pytest.mark.parametrize(("included_km", "amount"), [(0, "2000.00"), (2500, "1000.00"), (3000, "0.00")])
def test_only_what_would_lie_beyond_the_allowance_is_money_at_stake(office, store, included_km, amount):
    """2,000 km are billed, and 1,000 more would be usual."""
    daily(store, "van", "2026-06-01", 20)
    hire(office, "van", until="2026-07-01", included_km=included_km)
    assert brief(office.billing.findings()) == [("silent", "van", 1000, amount)]


def test_the_most_money_comes_first_and_with_no_plan_there_is_no_amount(office, store):
    for vehicle, km in (("cheap", 100), ("dear", 20), ("free", 200)):
        daily(store, vehicle, "2026-06-01", 20, km=km)
    hire(office, "cheap", until="2026-07-01")
    office.billing.set_plan("Dear", per_km="20", currency="EUR")
    office.billing.assign("dear", "Acme", "2026-06-01", "2026-07-01", plan="Dear")
    office.billing.assign("free", "Acme", "2026-06-01", "2026-07-01")
    expected = [("dear", 200, "4000.00"), ("cheap", 1000, "2000.00"), ("free", 2000, None)]
    assert brief(office.billing.review("2026-06"), "vehicle", "km", "amount") == expected


def test_a_new_price_changes_the_money_at_once(office, store):
    daily(store, "van", "2026-06-01", 20)
    hire(office, "van", until="2026-07-01")
    office.billing.findings()
    office.billing.set_plan("Plan", per_km="3", currency="EUR", start="2026-06-01")
    assert brief(office.billing.findings()) == [("silent", "van", 1000, "3000.00")]


def test_with_no_billing_a_vehicle_is_watched_and_its_km_are_no_finding(office, store):
    daily(store, "van", "2026-06-01", 2)
    assert brief(office.billing.findings(), "kind", "until", "holds_close") == [("silent", None, False)]
    assert brief(office.billing.review("2026-06")) == [("unassigned", "van", 200, None)]


def test_a_service_that_is_due_informs_until_the_next_is_entered(office, store):
    with on("2026-06-30T12:00"):
        daily(store, "van", "2026-06-29", 2)
        hire(office, "van", start="2026-06-29", until="2026-07-01")
        office.set_service("van", 1201)
        assert office.billing.findings() == []
        office.set_service("van", 1150)
        assert brief(office.billing.findings(), "kind", "km", "amount", "holds_close") == [("service", 50, None, False)]
    with on("2026-07-01T12:00"):
        assert office.billing.close("2026-06")["forced"] == 0
        assert brief(office.billing.findings(), "id", "kind") == [(1, "service")]
        office.set_service("van", 20_000)
        assert office.billing.findings() == []


def test_an_allowance_that_will_not_last_informs_and_holds_up_no_close(office, store):
    """After 10 of 30 days, 1,000 km of 2,400 are used."""
    with on("2026-06-11T00:00"):
        daily(store, "van", "2026-06-01", 10)
        daily(store, "thrifty", "2026-06-01", 10, km=60)
        hire(office, "van", "thrifty", included_km=2400)
        assert brief(office.billing.findings()) == [("allowance", "van", 600, "1200.00")]
        assert office.billing.review("2026-06") == []


def test_a_pool_overruns_only_together(office, store):
    with on("2026-06-11T00:00"):
        daily(store, "van", "2026-06-01", 10)
        daily(store, "thrifty", "2026-06-01", 10, km=40)
        hire(office, "van", "thrifty", included_km=2400, pooled=True)
        assert office.billing.findings() == []
        office.billing.set_plan("Plan", per_km="2", currency="EUR", included_km=2000, pooled=True, start="2026-06-01")
        assert brief(office.billing.findings(), "kind", "vehicle", "customer", "km") == [("allowance", "", "Acme", 200)]


@pytest.fixture
def three_silent(office, store):
    """They have 400, 800 and 2,000 at stake, and a fourth is nobody's."""
    for vehicle, km in (("a", 20), ("b", 40), ("c", 100)):
        daily(store, vehicle, "2026-06-01", 20, km=km)
    drives(store, "nobodys", ("2026-06-30T08:00", 0, 5))
    hire(office, "a", "b", "c", until="2026-07-01")
    office.billing.assign("nobodys", "Acme", "2026-05-01", "2026-05-01T01:00")
    return {row["vehicle"]: row["id"] for row in office.billing.findings()}


@pytest.mark.parametrize(
    ("choice", "left"),
    [
        ({"kind": "Silent"}, ["nobodys"]),
        ({"below": "800.01"}, ["c", "nobodys"]),
        ({"below": 800, "kind": "silent", "month": "2026-06"}, ["c", "b", "nobodys"]),
    ],
)
def test_many_are_accepted_as_one_line_of_the_log_which_can_be_undone(office, three_silent, choice, left):
    lines_before = len(office.log())
    line = office.billing.accept_findings(reason="known", **choice)
    assert [row["vehicle"] for row in office.billing.review("2026-06")] == left
    assert len(office.log()) == lines_before + 1
    office.undo_correction(line["id"])
    assert {row["vehicle"]: row["id"] for row in office.billing.findings()} == three_silent


def test_one_wrong_id_accepts_nothing_and_the_right_ones_let_the_month_close(office, three_silent):
    with pytest.raises(NotFound, match="no open finding 999"):
        office.billing.accept_findings([three_silent["a"], 999], reason="known")
    with pytest.raises(MileageError, match="say which"):
        office.billing.accept_findings(reason="known")
    assert len(office.billing.findings()) == 4
    office.billing.accept_findings(list(three_silent.values()), reason="known")
    office.billing.close("2026-05")
    assert office.billing.close("2026-06")["forced"] == 0
    closed_with = office.billing.review("2026-06", accepted=True)
    assert {row["vehicle"]: row["id"] for row in closed_with} == three_silent
    assert {(row["status"], row["accepted"]) for row in closed_with} == {("accepted", "known")}


def test_a_fleet_that_falls_silent_at_once_is_one_finding_about_its_feed(office, store):
    """Twelve drive 20 km a day until 08:20 on 20 June, so each misses 200 km."""
    fleet = [f"van-{number}" for number in range(12)]
    with on("2026-06-20T09:00"):
        for vehicle in fleet:
            daily(store, vehicle, "2026-06-19", 2, km=20, source="jt808")
        hire(office, *fleet, start="2026-06-19", until="2026-07-01")
        assert office.billing.findings() == []
    with on("2026-06-20T09:30"):
        (early,) = office.billing.findings()
        assert (early["kind"], early["from"], early["holds_close"]) == ("feed", "2026-06-20T08:20:00+08:00", False)
    with on("2026-07-01T12:00"):
        assert brief(office.billing.review("2026-06"), "id", "km", "amount") == [(early["id"], 2400, "4800.00")]
        assert brief(office.billing.findings(vehicle="van-3")) == [("silent", "van-3", 200, "400.00")]
        with pytest.raises(MileageError, match="1 finding open"):
            office.billing.close("2026-06")
        office.billing.accept_findings([early["id"]], reason="the platform was down")
        assert office.billing.close("2026-06")["forced"] == 0


def set_margins(store, **columns):
    """Give every day that range, and have its vehicle examined again."""
    with store.engine.begin() as connection:
        connection.execute(day_schema.days.update().values(**Margin(**columns)._asdict()))
        due.mark(connection, {Owner(Whose.EVERYBODY): due.ALL_TIME}, due.NOW)


@pytest.mark.parametrize(
    ("day_km", "below_m", "found"),
    [
        (100, 2000, []),
        (100, 2001, [("doubt", "van", 20.01, "40.02")]),
        (300, 3000, []),
        (300, 3001, [("doubt", "van", 30.01, "60.02")]),
    ],
)
def test_good_and_fair_days_are_in_doubt_together_past_20_km_and_one_percent(office, store, day_km, below_m, found):
    daily(store, "van", "2026-06-21", 10, km=day_km)
    hire(office, "van", start="2026-06-21", until="2026-07-01")
    set_margins(store, below_m=below_m, lasting_below_m=below_m)
    assert brief(office.billing.review("2026-06")) == found


def test_poor_days_in_a_row_are_one_finding_and_those_after_an_acceptance_another(office, store):
    km = daily(store, "van", "2026-06-21", 4)
    hire(office, "van", start="2026-06-21", until="2026-06-27")
    set_margins(store, above_m=15_000)
    (first,) = office.billing.findings()
    assert brief([first], "kind", "date", "last_date", "km") == [("poor", "2026-06-21", "2026-06-24", 60)]
    office.billing.accept_findings([first["id"]], reason="checked")
    daily(store, "van", "2026-06-25", 2, km)
    set_margins(store, above_m=15_000)
    assert brief(office.billing.findings(all=True), "id", "status", "km") == [(1, "accepted", 60), (2, "open", 30)]


def test_a_handover_in_a_silence_is_in_doubt_until_a_reading_pins_it(office, store):
    drives(store, "van", ("2026-06-02T08:00", 0, 10), ("2026-06-03T08:10", 250, 260))
    hire(office, "van", start="2026-06-02", until="2026-06-02T20:10")
    hire(office, "van", customer="Bolt", start="2026-06-02T20:10", until="2026-06-04")
    assert brief(office.billing.review("2026-06")) == [("doubt", "van", 240, "480.00")]
    office.add_reading("van", 1100, "2026-06-02T20:10")
    assert office.billing.review("2026-06") == []


def test_a_finding_that_a_close_splits_keeps_its_id_for_what_is_still_open(office, store):
    daily(store, "van", "2026-06-01", 20)
    hire(office, "van", until="2026-07-06")
    (whole,) = office.billing.findings()
    office.billing.close("2026-06", force=True)
    assert brief(office.billing.findings(), "id", "km") == [(whole["id"], 500)]
    assert brief(office.billing.review("2026-06"), "status", "km") == [("billed", 1000)]


def test_a_vehicle_that_has_just_been_assigned_has_three_days_for_its_first_report(office):
    hire(office, "van", start="2026-06-10T09:00")
    with on("2026-06-12T23:00"):
        assert office.billing.findings() == []
    with on("2026-06-13T01:00"):
        assert brief(office.billing.findings(), "kind", "detail") == [("silent", "no report yet")]


@pytest.mark.parametrize(("leap_km", "found"), [(550, []), (1500, [("silent", "van", 1500, "3000.00")])])
def test_an_odometer_that_leaps_in_a_night_is_a_finding(office, store, leap_km, found):
    km = daily(store, "van", "2026-06-21", 5)
    daily(store, "van", "2026-06-26", 5, km, odometer=lambda km: 1000 + leap_km + km)
    hire(office, "van", start="2026-06-21", until="2026-07-01")
    assert brief(office.billing.review("2026-06")) == found


def test_a_reset_is_one_finding_in_two_sources_and_none_once_the_new_odometer_is_entered(office, store):
    for source in ("file", "box"):
        km = daily(store, "van", "2026-06-21", 5, source=source)
        daily(store, "van", "2026-06-26", 5, km, odometer=lambda km: km - 499, source=source)
    hire(office, "van", start="2026-06-21", until="2026-07-01")
    (found,) = office.billing.review("2026-06")
    assert (found["kind"], found["km"] < 150) == ("odometer_back", True)
    office.add_reading("van", 1, "2026-06-26T07:00", new_odometer=True)
    assert office.billing.review("2026-06") == []


def test_an_adjustment_of_over_a_thousand_km_is_in_doubt_unless_the_allowance_holds_it(office, store):
    daily(store, "van", "2026-06-29", 2)
    hire(office, "van", start="2026-06-01", until="2026-07-01")
    office.adjust("van", "2026-06-29", 1250, reason="12.50 were meant")
    assert brief(office.billing.review("2026-06")) == [("doubt", "van", 1250, "2500.00")]
    office.billing.set_plan("Plan", per_km="2", currency="EUR", included_km=1450, start="2026-06-01")
    assert office.billing.review("2026-06") == []
