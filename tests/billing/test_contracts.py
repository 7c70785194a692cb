"""Fees, minimums, allowances, waivers and credits. Every amount is worked out in the comment beside it."""

import pytest

from mileage.billing import meter
from mileage.billing.terms import MistakeOrNewPrice
from mileage.billing.uses import Use
from mileage.core.errors import MileageError
from tests.billing.driving import close, drives, lines, totals
from tests.timeline.cuts import band, geojson

MONTHS = ["2026-04", "2026-05", "2026-06"]


@pytest.fixture
def store(opened, tmp_path):
    return opened(f"sqlite:///{tmp_path}/a.db")


@pytest.fixture
def billing(office):
    return office.billing


def three_months(store, billing, allowance, until="2026-07-01", **terms):
    """The van drives 60, 170 and 80 km. Each month includes 100, and each further km costs 1.00."""
    drives(store, "van", ("2026-04-02T08:00", 0, 60), ("2026-05-02T08:00", 60, 230), ("2026-06-02T08:00", 230, 310))
    billing.set_plan("p", included_km=100, per_km=1, currency="EUR", allowance=allowance, **terms)
    billing.assign("van", "Acme", "2026-04-01", until, plan="p", contract="L-7")


def test_a_replacement_shares_the_contracts_allowance_and_its_fee_is_counted_once(store, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 100))
    drives(store, "spare", ("2026-06-11T08:00", 0, 230))
    billing.set_plan("p", included_km=300, per_km=2, currency="EUR", fee=450)
    billing.assign("van", "Acme", "2026-06-01", plan="p", contract="L-7")
    billing.assign("spare", "Acme", "2026-06-10", "2026-06-14", contract="l-7")
    june = billing.statement("2026-06", "Acme")
    # 330 km against one allowance of 300. The 30 beyond fall 100 to 230: 9.091 and 20.909 km.
    assert lines(june, "kind", "vehicle", "contract", "amount") == [
        ("distance", "van", "L-7", "18.18"),
        ("distance", "spare", "L-7", "41.82"),
        ("fee", "", "L-7", "450.00"),
    ]
    assert (june["included_km"], june["total_km"], june["total_amount"]) == (300, 330, "510.00")
    (contract,) = billing.contracts()
    assert list(contract.values()) == ["L-7", "Acme", "2026-06-01", "", ["van", "spare"], ["p"]]


def test_vehicles_that_serve_in_turn_bring_no_allowance_or_fee_for_the_gap(store, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 20))
    drives(store, "bus", ("2026-06-25T08:00", 0, 200))
    billing.set_plan("p", included_km=300, per_km=1, currency="EUR", fee=300)
    billing.assign("van", "Acme", "2026-06-01", "2026-06-11", plan="p", contract="7")
    billing.assign("bus", "Acme", "2026-06-21", contract="7")
    # 20 days of 30: 200 km included, so 20 beyond, and a fee of 200.
    assert totals(billing, ["2026-06"]) == ["220.00"]
    assert lines(billing.statement("2026-06", "Acme"), "months", "per_month")[-1] == (0.666667, "300")


def test_moving_to_a_larger_plan_in_mid_month_has_one_allowance(store, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 200))
    billing.set_plan("small", included_km=100, per_km=1, currency="EUR", fee=30)
    billing.set_plan("large", included_km=300, per_km=1, currency="EUR", fee=90)
    billing.assign("van", "Acme", "2026-06-01", plan="small")
    billing.assign("van", "Acme", "2026-06-16", plan="large", replace=True)
    # Half of each plan: 50 + 150 km hold the 200, and the fees are 15 and 45.
    found = lines(billing.statement("2026-06", "Acme"), "kind", "plan", "amount")
    assert [line[1:] for line in found] == [
        ("small", "0.00"),
        ("large", "0.00"),
        ("small", "15.00"),
        ("large", "45.00"),
    ]
    assert [row["contract"] for row in billing.contracts()] == ["van/2026-06-01"]


def test_two_hires_with_no_number_on_one_plan_share_the_month_and_two_numbers_do_not(store, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 150))
    billing.set_plan("p", included_km=300, per_km=1, currency="EUR")
    billing.assign("van", "Acme", "2026-06-01", "2026-06-11", plan="p")
    billing.assign("van", "Acme", "2026-06-21", plan="p")
    assert (totals(billing, ["2026-06"]), len(billing.contracts())) == (["0.00"], 2)  # 100 + 100 included
    billing.assign("van", "Acme", "2026-06-21", contract="B")
    assert totals(billing, ["2026-06"]) == ["50.00"]


@pytest.mark.parametrize(("km", "expected"), [(100, ["0.00", "250.00", "50.00"]), (180, ["60.00", "250.00"])])
def test_a_minimum_tops_up_the_fee_and_the_km_and_is_prorated(store, billing, km, expected):
    drives(store, "van", ("2026-06-20T08:00", 0, km))
    billing.set_plan("p", included_km=300, per_km=2, currency="EUR", fee=500, minimum=600)
    billing.assign("van", "Acme", "2026-06-16", plan="p")
    # Half a month: 150 km included, a fee of 250 and a minimum of 300.
    assert [amount for (amount,) in lines(billing.statement("2026-06", "Acme"), "amount")] == expected


@pytest.mark.parametrize(
    ("allowance", "expected"),
    [
        ("monthly", ["0.00", "70.00", "0.00"]),
        ("rollover", ["0.00", "30.00", "0.00"]),
        ("term", ["0.00", "0.00", "10.00"]),
    ],
)
def test_each_kind_of_allowance_costs_the_same_in_drafts_and_once_closed(store, billing, allowance, expected):
    three_months(store, billing, allowance)
    assert totals(billing, MONTHS) == expected
    close(billing, *MONTHS)
    assert totals(billing, MONTHS) == expected


def test_late_km_use_up_what_had_rolled_over_and_the_later_month_is_adjusted(store, office, billing):
    three_months(store, billing, "rollover")
    close(billing, "2026-04", "2026-05")
    assert lines(billing.statement("2026-05", "Acme"), "carried_km") == [(40,)]
    office.adjust("van", "2026-04-02", 25, reason="r")
    # April has 85 km and leaves 15, so May has 55 beyond where 30 were billed.
    assert lines(billing.statement("2026-06", "Acme"), "month", "km", "amount", "cause")[1:] == [
        ("2026-04", 25, "0.00", "an adjustment by hand"),
        ("2026-05", 0, "25.00", "an adjustment by hand"),
    ]
    close(billing, "2026-06")
    assert billing.statement("2026-07", "Acme")["lines"] == []


def test_a_true_up_has_the_whole_terms_tiers_and_zones(store, office, billing):
    office.load_zones(geojson(city=[band(-5, 31)]))
    three_months(store, billing, "term", tiers={10: "0.5"}, zones={"city": 3})
    billing.set_plan(
        "p",
        included_km=70,
        per_km=1,
        currency="EUR",
        allowance="term",
        tiers={10: "0.5"},
        zones={"city": 3},
        mistake=True,
    )
    close(billing, *MONTHS)
    # 310 km against 210, and a tenth of them in the city: 10 x 3. The tier starts at 3 x 10 km, so 27 x 1 and 63 x 0.5.
    true_up = lines(
        billing.statement("2026-06", "Acme"), "kind", "km", "term_km", "included_km", "beyond_km", "amount"
    )[-1]
    assert true_up == ("true_up", 0, 310, 210, 100, "88.50")


def test_a_true_up_follows_late_km_and_is_given_back_if_the_contract_goes_on(store, office, billing):
    three_months(store, billing, "term")
    close(billing, *MONTHS)
    office.adjust("van", "2026-04-02", 25, reason="r")
    close(billing, "2026-07")
    july = lines(billing.statement("2026-07", "Acme"), "kind", "km", "amount", "cause")
    assert july == [
        ("true_up", 0, "25.00", "an adjustment by hand"),
        ("adjustment", 25, "0.00", "an adjustment by hand"),
    ]

    billing.assign("van", "Acme", "2026-08-01", contract="L-7")
    close(billing, "2026-08")
    assert lines(billing.statement("2026-08", "Acme"), "kind", "amount") == [
        ("distance", "0.00"),
        ("true_up", "-35.00"),
    ]


def test_a_month_with_a_fee_cannot_be_skipped_though_nothing_was_driven(store, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 10))
    billing.set_plan("p", per_km=1, currency="EUR", fee=310)
    billing.assign("van", "Acme", "2026-05-22", plan="p")
    with pytest.raises(MileageError, match="close 2026-05 first"):
        billing.close("2026-06", force=True)
    close(billing, "2026-05")
    assert totals(billing, ["2026-05"]) == ["100.00"]


def test_numbering_a_contract_later_moves_nothing(store, billing):
    drives(store, "van", ("2026-04-02T08:00", 0, 60), ("2026-05-02T08:00", 60, 230))
    billing.set_plan("p", included_km=100, per_km=1, currency="EUR", allowance="rollover", fee=10)
    billing.assign("van", "Acme", "2026-04-01", plan="p")
    close(billing, "2026-04")
    billing.assign("van", "Acme", "2026-04-01", contract="L-7")
    assert lines(billing.statement("2026-05", "Acme"), "kind", "contract", "amount") == [
        ("distance", "L-7", "30.00"),
        ("fee", "L-7", "10.00"),
    ]


def test_a_contract_has_one_customer_and_a_pool_has_no_term(billing):
    billing.assign("van", "Acme", "2026-06-01", contract="L-7")
    with pytest.raises(MileageError, match="L-7 would be with Acme and Bolt"):
        billing.assign("bus", "Bolt", "2026-06-01", contract="L-7")
    billing.assign("van", "Bolt", "2026-06-01", contract="L-7", replace=True)  # the customer was mistyped
    with pytest.raises(MileageError, match="a pool has no end"):
        billing.set_plan("p", per_km=1, currency="EUR", allowance="term", pooled=True)


def test_waived_km_stay_and_are_neither_charged_nor_set_against_the_allowance(store, office, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 200))
    billing.set_plan("p", included_km=100, per_km=1, currency="EUR")
    billing.assign("van", "Acme", "2026-06-01", plan="p")
    waived = billing.waive("van", "2026-06-02T08:30", "2026-06-02T09:40", reason="our test drive")
    with pytest.raises(MileageError, match=f"line {waived['id']} of the log waives van"):
        billing.waive("van", "2026-06-02T09:00", "2026-06-03", reason="again")
    close(billing, "2026-06")
    # It drives a km a minute, so 70 km are waived, and 130 count.
    assert lines(billing.statement("2026-06", "Acme"), "kind", "km", "waived_km", "amount", "reason") == [
        ("distance", 200, 70, "30.00", ""),
        ("waiver", 0, 70, "0.00", "our test drive"),
    ]
    assert office.distance("van", "2026-06-01", "2026-07-01")["distance_km"] == 200

    office.undo_correction(waived["id"])
    billing.waive("van", "2026-06-02T08:00", "2026-06-02T08:10", reason="only the first ten")
    july = billing.statement("2026-07", "Acme")
    assert (july["total_km"], july["total_amount"]) == (0, "60.00")


def test_a_credit_is_on_the_next_statement_once_and_an_undo_takes_it_back(store, office, billing):
    three_months(store, billing, "monthly")
    goodwill = billing.credit("acme", "150", reason="goodwill")
    billing.credit("Acme", -20.5, reason="cleaning")
    office.undo_correction(billing.credit("Acme", 999, reason="mistyped")["id"])
    assert totals(billing, MONTHS) == ["-129.50", "70.00", "0.00"]
    close(billing, "2026-04")
    april = billing.statement("2026-04", "Acme")
    assert lines(april, "kind", "km", "amount", "reason")[1:] == [
        ("credit", 0, "-150.00", "goodwill"),
        ("credit", 0, "20.50", "cleaning"),
    ]
    office.undo_correction(goodwill["id"])
    close(billing, "2026-05", "2026-06")
    assert totals(billing, MONTHS) == ["-129.50", "220.00", "0.00"]


@pytest.mark.parametrize(
    ("amount", "cause"), [("0", "other than 0"), ("1,500", "no commas"), ("0.005", "more decimals")]
)
def test_an_amount_that_cannot_be_billed_is_refused(store, billing, amount, cause):
    three_months(store, billing, "monthly")
    with pytest.raises(MileageError, match=cause):
        billing.credit("Acme", amount, reason="r")


def test_other_terms_must_be_a_mistake_or_a_new_price(store, billing):
    three_months(store, billing, "monthly")
    terms = {"included_km": 100, "currency": "EUR"}
    billing.set_plan("p", per_km="1.0", **terms)  # the same again
    with pytest.raises(MistakeOrNewPrice, match=r"--mistake.*--from"):
        billing.set_plan("p", per_km=2, **terms)
    billing.set_plan("p", per_km=2, mistake=True, **terms)
    billing.set_plan("p", per_km=50, start="2026-06-01", **terms)
    billing.set_plan("p", per_km=5, mistake=True, **terms)
    assert [(row["from"], row["per_km"]) for row in billing.plans()] == [("", "2"), ("2026-06-01", "5")]
    assert totals(billing, ["2026-05"]) == ["140.00"]


def test_each_cause_has_an_adjustment_of_its_own_and_the_totals_have_them_all(store, office, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 110))
    billing.set_plan("p", included_km=100, per_km=1, currency="EUR", fee=50)
    billing.assign("van", "Acme", "2026-06-01", "2026-07-01", plan="p")
    close(billing, "2026-06")
    drives(store, "van", ("2026-06-02T12:00", 110, 135))
    office.adjust("van", "2026-06-02", -5, reason="r")
    billing.set_plan("p", included_km=100, per_km=2, currency="EUR", fee=60, mistake=True)
    july = billing.statement("2026-07", "Acme")
    assert lines(july, "adjusts", "km", "amount", "cause") == [
        ("distance", 0, "10.00", "a changed plan"),
        ("fee", 0, "10.00", "a changed plan"),
        ("distance", 25, "50.00", "late points"),
        ("distance", -5, "-10.00", "an adjustment by hand"),
    ]
    assert (july["total_km"], july["total_amount"]) == (20, "60.00")


def test_a_month_that_an_earlier_release_billed_keeps_an_allowance_for_each_plan(store, office, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 200))
    billing.set_plan("small", included_km=100, per_km=1, currency="EUR")
    billing.set_plan("large", included_km=300, per_km=1, currency="EUR")
    billing.assign("van", "Acme", "2026-06-01", "2026-06-16", plan="small")
    billing.assign("van", "Acme", "2026-06-16", "2026-07-01", plan="large")
    with pytest.MonkeyPatch.context() as release:
        release.setattr(meter, "Use", lambda period, days, shares_silences: Use(period, days))
        close(billing, "2026-06")
    assert totals(billing, ["2026-06"]) == ["150.00"]  # 200 km against the 50 of the small plan's half
    office.adjust("van", "2026-06-02", 3, reason="r")
    assert totals(billing, ["2026-07"]) == ["3.00"]
    billing.assign("van", "Acme", "2026-06-01", "2026-06-16", contract="L-7")
    assert totals(billing, ["2026-07"]) == ["-147.00"]  # 203 km against 50 + 150
