"""Small cases of what `test_any_year.py` has found. Every amount is worked out in the comment beside it."""

import pytest

from tests.billing.driving import close, drives, lines, totals

SHARED_ALLOWANCE = "an allowance that is shared with other months or vehicles"


@pytest.fixture
def billing(office):
    office.billing.set_plan("plain", per_km=1, currency="EUR")
    office.billing.set_plan("fee", per_km=1, currency="EUR", fee=300)
    office.billing.set_plan("pool", included_km=100, per_km=1, currency="EUR", pooled=True)
    office.billing.set_plan("term", included_km=100, per_km=2, currency="EUR", allowance="term")
    return office.billing


def next_lines(billing, month, *names):
    return lines(billing.statement(month, "Acme"), *names)


def test_a_later_month_follows_a_number_that_is_no_longer_handed_on(billing):
    billing.assign("van", "Acme", "2026-04-01", "2026-05-01", plan="fee", contract="L-7")
    billing.assign("van", "Acme", "2026-05-01", "2026-06-01", plan="fee")
    billing.assign("bus", "Acme", "2026-05-01", "2026-06-01", contract="L-7")
    close(billing, "2026-04", "2026-05")
    assert totals(billing, ["2026-04", "2026-05"]) == ["300.00", "300.00"]

    # April loses 15 of its 30 days. After that break, the van's May is a contract with a fee of its own.
    billing.unassign("van", "2026-04-16", "2026-05-01")
    assert next_lines(billing, "2026-06", "month", "contract", "amount", "cause") == [
        ("2026-04", "L-7", "-150.00", "a changed assignment"),
        ("2026-05", "van/2026-05-01", "300.00", "a changed assignment"),
    ]


def test_late_points_on_a_day_with_two_contracts_adjust_only_their_own(store, billing):
    drives(store, "van", ("2026-05-10T06:00", 0, 10), ("2026-05-10T15:00", 500, 510), odometer=None)
    billing.assign("van", "Acme", "2026-05-10", "2026-05-10T12:00", plan="plain", contract="L-7")
    billing.assign("van", "Acme", "2026-05-10T12:00", "2026-05-11", plan="plain", contract="L-8")
    close(billing, "2026-05")
    drives(store, "van", ("2026-05-10T05:40", -20, 0), odometer=None)
    assert next_lines(billing, "2026-06", "contract", "amount", "cause") == [("L-7", "20.00", "late points")]


@pytest.mark.parametrize("pooled_vehicle", ["a", "z"])
def test_the_names_of_vehicles_do_not_decide_whose_allowance_counts(store, billing, pooled_vehicle):
    billing.set_plan("own", included_km=100, per_km=1, currency="EUR")
    drives(store, "m", ("2026-05-10T06:00", 0, 130))
    billing.assign("m", "Acme", "2026-05-01", plan="own", contract="L-7")
    billing.assign(pooled_vehicle, "Acme", "2026-05-01", plan="pool", contract="L-7")
    assert totals(billing, ["2026-05"]) == ["30.00"]  # `own` comes before `pool`, so 100 of the 130 km are included


@pytest.fixture
def pool_with_a_final(store, billing):
    """By its return, the van's 80 km are 30 beyond its half of April's allowance. The bus comes after that."""
    drives(store, "van", ("2026-04-02T08:00", 0, 80))
    billing.assign("van", "Acme", "2026-04-01", "2026-04-16", plan="pool", contract="L-7")
    billing.assign("bus", "Acme", "2026-04-16", plan="pool", contract="L-8")
    billing.close_contract("L-7", force=True)
    assert billing.document(1)["total_amount"] == "30.00"


def test_what_a_final_statement_has_billed_is_no_cause_of_a_later_adjustment(billing, pool_with_a_final):
    assert next_lines(billing, "2026-04", "contract", "amount", "cause", "log") == [
        ("L-8", "0.00", "", []),
        ("L-7", "-30.00", SHARED_ALLOWANCE, []),  # the bus brings the other 50 km
    ]


def test_a_billing_day_that_changes_after_a_final_statement_is_named_as_the_cause(billing):
    billing.assign("van", "Acme", "2026-04-01", "2026-04-16", plan="fee", contract="L-7")
    billing.close_contract("L-7", force=True)
    billing.set_customer("Acme", billing_day=26)
    # 15 days were 150.00 of April's 30, and are 145.16 of the 31 from 26 March.
    assert next_lines(billing, "2026-04", "adjusts", "amount", "cause") == [("fee", "-4.84", "a changed billing day")]


def test_a_second_final_statement_is_not_made_of_lines_that_cancel_each_other(store, office, billing):
    drives(store, "van", ("2026-04-02T08:00", 0, 80))
    drives(store, "bus", ("2026-04-02T08:00", 0, 130))
    billing.assign("van", "Acme", "2026-04-01", "2026-05-01", plan="pool", contract="L-7")
    billing.assign("bus", "Acme", "2026-04-01", "2026-05-01", plan="pool", contract="L-8")
    close(billing, "2026-04")
    office.adjust("bus", "2026-04-02", 110, reason="r")
    billing.close_contract("L-7", force=True)
    assert billing.document(2)["total_amount"] == "26.19"  # 80/320 of 120 km, less 80/210 of 10 km
    assert billing.close_contract("L-7", force=True)["id"] is None


def test_a_corrected_statement_repeats_a_credit_that_a_later_one_took_back(office, billing):
    billing.assign("van", "Acme", "2026-04-01", plan="plain")
    credit = billing.credit("Acme", 40, reason="goodwill")
    close(billing, "2026-04")
    office.undo_correction(credit["id"])
    close(billing, "2026-05")
    billing.reissue("2026-04", "Acme", reason="another address")
    assert next_lines(billing, "2026-04", "amount", "cause")[-1] == ("-40.00", "")
    assert next_lines(billing, "2026-05", "amount", "cause")[-1] == ("40.00", "an undo")


@pytest.fixture
def trued_up(store, billing):
    """The van's 230 km were 30 beyond its two months' allowances, which May's statement billed with 60.00."""
    drives(store, "van", ("2026-04-02T08:00", 0, 230))
    billing.assign("van", "Acme", "2026-04-01", "2026-06-01", plan="term", contract="L-7")
    close(billing, "2026-04", "2026-05")


def test_a_true_up_keeps_its_cause_on_a_corrected_statement(office, billing, trued_up):
    office.adjust("van", "2026-04-02", 5, reason="r")
    close(billing, "2026-06")
    billing.reissue("2026-06", "Acme", reason="another address", force=True)
    assert next_lines(billing, "2026-06", "kind", "amount", "cause")[0] == ("true_up", "10.00", "an adjustment by hand")


def test_a_true_up_names_only_what_has_moved_its_own_contract(store, office, billing, trued_up):
    billing.assign("bus", "Acme", "2026-05-01", "2026-06-01", plan="fee", contract="L-8")
    office.adjust("van", "2026-04-02", 5, reason="r")
    assert next_lines(billing, "2026-06", "kind", "amount", "cause")[0] == ("true_up", "10.00", "an adjustment by hand")


def test_a_true_up_that_a_reissue_has_moved_names_no_change_that_never_happened(office, billing, trued_up):
    office.adjust("van", "2026-04-02", 5, reason="r")
    billing.reissue("2026-04", "Acme", reason="the yard", force=True)
    assert next_lines(billing, "2026-06", "kind", "amount", "cause") == [("true_up", "10.00", SHARED_ALLOWANCE)]


def test_a_fee_from_before_all_points_is_given_back_to_a_customer_that_closes_by_itself(billing):
    billing.assign("van", "Acme", "2026-03-01", plan="fee")
    close(billing, "2026-03", "2026-04", customer="Acme")
    billing.unassign("van", "2026-03-01", "2026-04-01")
    assert next_lines(billing, "2026-05", "month", "amount")[-1] == ("2026-03", "-300.00")


def test_a_cause_after_a_final_statement_outlasts_the_close_of_the_month_before(store, office, billing):
    drives(store, "van", ("2026-05-01T08:00", 0, 80))
    billing.assign("van", "Acme", "2026-04-01", "2026-05-02", plan="plain", contract="L-7")
    billing.close_contract("L-7", force=True)
    entry = office.adjust("van", "2026-05-01", 5, reason="r")["id"]
    close(billing, "2026-04")
    assert next_lines(billing, "2026-05", "amount", "cause", "log") == [("5.00", "an adjustment by hand", [entry])]


def test_a_final_statement_gives_back_what_was_billed_under_a_mistyped_number(billing, trued_up):
    billing.assign("van", "Acme", "2026-04-01", "2026-06-01", contract="L-77")
    (number,) = billing.close_contract("L-77", force=True)["numbers"]
    assert lines(billing.document(number), "contract", "kind", "km", "amount") == [
        ("L-7", "true_up", 0, "-60.00"),
        ("L-77", "true_up", 0, "60.00"),
        ("L-7", "adjustment", -230, "0.00"),
        ("L-77", "adjustment", 230, "0.00"),
    ]


def test_a_waiver_after_the_billing_day_adjusts_the_period_with_the_next_months_name(store, billing):
    drives(store, "van", ("2026-04-28T08:00", 0, 80))
    billing.set_customer("Acme", billing_day=26)
    billing.assign("van", "Acme", "2026-04-26", "2026-05-26", plan="plain")
    close(billing, "2026-05", customer="Acme")
    billing.waive("van", "2026-04-28", "2026-04-29", reason="our workshop")
    assert next_lines(billing, "2026-06", "month", "amount", "cause") == [("2026-05", "-80.00", "a waiver")]


def test_an_assignment_that_is_only_cut_in_two_gets_no_line_beside_late_points(store, billing):
    drives(store, "bus", ("2026-04-02T08:00", 0, 300))
    billing.assign("van", "Acme", "2026-04-01", "2026-05-01", plan="pool", contract="L-7")
    billing.assign("bus", "Acme", "2026-04-01", "2026-05-01", plan="pool", contract="L-8")
    close(billing, "2026-04")
    billing.assign("van", "Acme", "2026-04-16T12:00", "2026-05-01", contract="L-7", replace=True)
    drives(store, "van", ("2026-04-16T08:00", 0, 100))
    # The pool was 100 km beyond, and is now 200. The van bears a quarter of that.
    assert next_lines(billing, "2026-05", "contract", "amount", "cause") == [
        ("L-7", "50.00", "late points"),
        ("L-8", "50.00", "late points"),
    ]
