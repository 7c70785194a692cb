"""What changes in a closed month, and an amount that is far from the usual, hold up the next close."""

import pytest

from mileage.core.errors import MileageError
from tests.drives import at, drive, point, put, sound
from tests.findings.hiring import brief, daily, hire


@pytest.fixture
def june(office, store):
    """The van drives 100 km on each day from 25 June to 4 July. June is closed at 1,200.00."""
    daily(store, "van", "2026-06-25", 10)
    hire(office, "van", start="2026-06-25", until="2026-07-05")
    assert office.billing.close("2026-06")["forced"] == 0
    return office.billing


def test_stray_points_that_come_after_the_close_hold_up_the_next(june, store):
    """The road ends at km 100 that day, and they turn up 30 km away and 60, with no odometer."""
    strays = [point(3600 * hour, 100 + 30 * hour, 60, start=at("2026-06-25T12:00")) for hour in (1, 2)]
    put(store, strays, "van", "phone")
    (found,) = [row for row in june.review("2026-07") if row["kind"] == "late_change"]
    (line,) = [line for line in june.statement("2026-07", "Acme")["lines"] if line["kind"] == "adjustment"]
    assert (found["km"], found["amount"]) == (line["km"], line["amount"])
    with pytest.raises(MileageError, match="open"):
        june.close("2026-07")


@pytest.mark.parametrize(("km", "found"), [(100, []), (101, [("late_change", "van", 101, "202.00")])])
def test_a_large_change_by_hand_is_a_finding_and_a_small_one_is_not(june, office, km, found):
    line = office.adjust("van", "2026-06-26", km, reason="forgotten")
    assert brief(june.review("2026-07")) == found
    office.undo_correction(line["id"])
    assert june.findings() == []


def test_an_accepted_change_is_billed_and_lapses_if_it_grows(june, office):
    office.adjust("van", "2026-06-26", 300, reason="forgotten")
    june.accept_findings(kind="late_change", reason="agreed")
    office.adjust("van", "2026-06-27", 1, reason="more")
    assert brief(june.review("2026-07")) == [("late_change", "van", 301, "602.00")]
    june.accept("van", "2026-07", reason="agreed")
    assert june.close("2026-07")["forced"] == 0
    assert june.findings() == []


def test_late_km_that_nobody_was_assigned_are_a_finding_until_somebody_is(june, store):
    put(store, drive(40, at("2026-06-24T08:00"), -40, sound, 60), "van", "file")
    assert brief(june.review("2026-07"), "kind", "km", "date") == [("late_change", 40, "2026-06-24")]
    june.assign("van", "Acme", "2026-06-24", "2026-06-25", plan="Plan")
    assert june.review("2026-07") == []


@pytest.mark.parametrize(("price", "found"), [("20", "7200.00"), ("0.2", "720.00"), ("2.5", None)])
def test_a_mistyped_price_is_an_unusual_amount(june, price, found):
    """July's 400 km would have cost 800.00."""
    june.set_plan("Plan", per_km=price, currency="EUR", start="2026-07-01")
    assert brief(june.review("2026-07"), "kind", "amount") == ([("unusual_amount", found)] if found else [])


def test_a_price_that_is_mistyped_for_a_closed_month_is_a_late_change(june):
    june.set_plan("Plan", per_km="20", currency="EUR", start="2026-06-01")
    assert brief(june.review("2026-07"), "kind", "amount") == [
        ("late_change", "10800.00"),
        ("unusual_amount", "7200.00"),
    ]


@pytest.mark.parametrize(("km", "found"), [(800, []), (1000, [("unusual_amount", "2000.00")])])
def test_km_far_above_the_usual_are_an_unusual_amount(june, office, km, found):
    """At June's rate July's four days cost 800.00. With 800 km more they are exactly three times that."""
    office.adjust("van", "2026-07-02", km, reason="mistyped")
    assert brief(june.review("2026-07"), "kind", "amount") == found


def test_a_price_that_is_mistyped_for_the_last_day_only_is_an_unusual_amount(june):
    june.set_plan("Plan", per_km="20", currency="EUR", start="2026-07-04")
    assert brief(june.review("2026-07"), "kind", "amount") == [("unusual_amount", "1800.00")]


def test_a_hire_that_is_renewed_with_no_plan_is_an_unusual_amount(office, store):
    daily(store, "van", "2026-06-25", 14)
    hire(office, "van", start="2026-06-25", until="2026-07-01")
    office.billing.assign("van", "Acme", "2026-07-01", "2026-07-09")
    office.billing.close("2026-06")
    assert brief(office.billing.review("2026-07"), "kind", "amount") == [("unusual_amount", "1600.00")]


def test_an_odometer_that_turns_out_to_be_wound_back_after_the_close_holds_up_the_next(office, store):
    km = daily(store, "van", "2026-06-01", 20)
    hire(office, "van", until="2026-07-01")
    office.billing.accept_findings(kind="silent", reason="parked")
    office.billing.close("2026-06")
    daily(store, "van", "2026-07-01", 1, km, odometer=lambda km: km - 1500)
    (found,) = [row for row in office.billing.review("2026-07") if row["kind"] == "odometer_back"]
    assert (found["date"], found["status"], found["km"] >= 1000) == ("2026-06-20", "open", True)
    office.billing.accept("van", "2026-07", reason="settled with the customer")
    assert office.billing.review("2026-07") == []
