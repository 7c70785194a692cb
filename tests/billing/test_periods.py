"""Billing days, and customers that close on their own."""

import pytest

from mileage.api.database import using
from mileage.core.errors import MileageError
from tests.billing.driving import close, drives, lines, totals
from tests.findings.hiring import brief, daily, hire, on


@pytest.fixture
def billing(office):
    office.billing.set_plan("Plan", per_km=1, currency="EUR", fee=310)
    return office.billing


def period(billing, month):
    statement = billing.statement(month, "Acme")
    return statement["from"][:10], statement["until"][:10]


@pytest.mark.parametrize(
    ("day", "month", "expected"),
    [
        (26, "2026-06", ("2026-05-26", "2026-06-26")),
        (2, "2026-01", ("2025-12-02", "2026-01-02")),
        (31, "2026-02", ("2026-01-31", "2026-02-28")),
        (31, "2026-03", ("2026-02-28", "2026-03-31")),
        (30, "2024-03", ("2024-02-29", "2024-03-30")),
        (1, "2026-02", ("2026-02-01", "2026-03-01")),
    ],
)
def test_a_period_starts_on_the_billing_day_and_has_one_whole_fee(opened, tmp_path, day, month, expected):
    billing = using(opened(f"sqlite:///{tmp_path}/a.db")).billing
    billing.set_plan("Plan", per_km=1, currency="EUR", fee=310)
    billing.assign("van", "Acme", "2024-01-01", plan="Plan")
    billing.set_customer("Acme", billing_day=day)
    assert (period(billing, month), totals(billing, [month])) == (expected, ["310.00"])


def test_a_closed_period_keeps_its_ends_and_the_next_is_prorated(store, office, billing):
    drives(store, "van", ("2026-06-28T08:00", 0, 10), ("2026-07-28T08:00", 10, 30))
    billing.assign("van", "Acme", "2026-06-01", plan="Plan")
    close(billing, "2026-06")
    changed = billing.set_customer("Acme", billing_day="26th")
    close(billing, "2026-07")
    office.undo_correction(changed["id"])
    office.adjust("van", "2026-07-28", 5, reason="r")
    months = ["2026-06", "2026-07", "2026-08"]
    assert [period(billing, month) for month in months] == [
        ("2026-06-01", "2026-07-01"),
        ("2026-07-01", "2026-07-26"),
        ("2026-07-26", "2026-09-01"),
    ]
    # July has 25 of the 30 days from 26 June: 258.33. August has 37 days for 31: 370.00, and 25 km.
    assert totals(billing, months) == ["320.00", "258.33", "395.00"]


def test_km_that_come_late_for_the_end_of_a_calendars_month_adjust_the_next_months_period(store, billing):
    drives(store, "van", ("2026-05-28T08:00", 0, 10))
    billing.assign("van", "Acme", "2026-05-26", plan="Plan")
    billing.set_customer("Acme", billing_day=26)
    close(billing, "2026-06", customer="Acme")
    drives(store, "van", ("2026-05-29T08:00", 10, 17))
    assert lines(billing.statement("2026-07", "Acme"), "kind", "month", "km")[-1] == ("adjustment", "2026-06", 7)


def test_one_customer_closes_while_anothers_finding_is_open_and_is_not_billed_again(store, office, billing):
    daily(store, "van", "2026-06-27", 4)
    daily(store, "bus", "2026-06-01", 2)  # and is silent from then on
    daily(store, "own", "2026-06-01", 1)
    hire(office, "van", start="2026-06-27", until="2026-07-01")
    hire(office, "bus", customer="Bolt", until="2026-07-01")
    with pytest.raises(MileageError, match="1 finding open"):
        billing.close("2026-06", customer="Bolt")
    assert billing.close("2026-06", customer="Acme")["numbers"] == [1]
    assert billing.close("2026-06", customer="Acme")["id"] is None
    assert [(each["customer"], each["closed"]) for each in billing.statements("2026-06")] == [
        ("Acme", True),
        ("Bolt", False),
    ]

    office.adjust("van", "2026-06-28", 3, reason="r")
    assert billing.close("2026-06", force=True)["numbers"] == [2]
    assert lines(billing.statement("2026-07", "Acme"), "kind", "km") == [("adjustment", 3)]


def test_before_the_months_end_a_close_takes_those_whose_billing_day_has_come(store, office, billing):
    for vehicle, customer in (("van", "Acme"), ("bus", "Bolt")):
        daily(store, vehicle, "2026-06-23", 4)
        hire(office, vehicle, customer=customer, start="2026-06-23")
    billing.set_customer("Acme", billing_day=26)
    with on("2026-06-25T23:00"), pytest.raises(MileageError, match="not ended"):
        billing.close("2026-06")
    with on("2026-06-26T12:00"):
        with pytest.raises(MileageError, match="not ended"):
            billing.close("2026-06", customer="Bolt")
        done = billing.close("2026-06")
        assert (done["statements"], done["is_for_all"]) == (1, False)
        assert billing.statement("2026-06", "Acme")["total_km"] == 300


def test_a_finding_holds_up_the_period_that_bills_it(store, office, billing):
    km = daily(store, "van", "2026-06-22", 6)
    daily(store, "van", "2026-06-28", 3, km, odometer=lambda km: km - 500)
    hire(office, "van", start="2026-06-22", until="2026-07-01")
    assert brief(billing.review("2026-06"), "kind") == [("odometer_back",)]
    billing.set_customer("Acme", billing_day=26)
    assert billing.review("2026-06") == []
    billing.close("2026-06")
    assert brief(billing.review("2026-07", customer="Acme"), "kind", "status") == [("odometer_back", "open")]
    with pytest.raises(MileageError, match="1 finding open"):
        billing.close("2026-07", customer="Acme")
    billing.close("2026-07", customer="Acme", force=True)
    assert brief(billing.findings(all=True, kind="odometer_back"), "status") == [("billed",)]


@pytest.mark.parametrize("allowance", ["rollover", "term"])
def test_doubtful_km_inside_an_allowance_that_other_months_share_have_their_price(store, office, allowance):
    daily(store, "van", "2026-06-29", 2)
    hire(office, "van", until="2026-07-01", included_km=5000, allowance=allowance)
    office.adjust("van", "2026-06-29", 1250, reason="12.50 were meant")
    assert brief(office.billing.review("2026-06")) == [("doubt", "van", 1250, "2500.00")]


def test_a_term_that_will_be_overrun_at_its_pace_is_a_finding(store, office):
    daily(store, "van", "2026-05-30", 12)
    hire(office, "van", start="2026-05-30", included_km=1550, allowance="term")
    with on("2026-06-10T23:00"):
        # 200 km in May and 3,000 in June, against 100 and 1,550.
        assert brief(office.billing.findings(kind="allowance")) == [("allowance", "van", 1550, "3100.00")]
