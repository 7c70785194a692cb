"""Final statements, credit notes and corrected statements. Every amount is worked out in the comment beside it."""

from decimal import Decimal

import pytest

from mileage.core.errors import MileageError
from tests.billing.driving import close, drives, lines, totals
from tests.findings.hiring import daily, hire, on


@pytest.fixture
def billing(store, office):
    """Acme has had a van and a bus since 1 May, each with a fee of 300 and 100 km a month over its term."""
    drives(store, "van", ("2026-05-02T08:00", 0, 160), ("2026-06-02T08:00", 160, 200))
    drives(store, "bus", ("2026-05-02T08:00", 0, 10))
    office.billing.set_plan("p", included_km=100, per_km=2, currency="EUR", fee=300, allowance="term")
    office.billing.assign("van", "Acme", "2026-05-01", plan="p", contract="L-7")
    office.billing.assign("bus", "Acme", "2026-05-01", plan="p", contract="L-8")
    return office.billing


def billed(billing):
    documents = [billing.document(row["number"]) for row in billing.documents()]
    return sum(each["total_km"] for each in documents), sum(Decimal(each["total_amount"]) for each in documents)


def test_a_returned_vehicle_gets_its_final_statement_that_day_and_is_not_billed_again(office, billing):
    with on("2026-06-16T09:00"):
        close(billing, "2026-05")
        with pytest.raises(MileageError, match=r"L-7 has not ended.*unassign van"):
            billing.close_contract("L-7", force=True)
        billing.unassign("van", "2026-06-16")
        (number,) = billing.close_contract("l-7", force=True)["numbers"]
        assert billing.close_contract("L-7", force=True)["id"] is None
    final = billing.document(number)
    # Half of June's fee, and 200 km against 150.
    assert lines(final, "kind", "km", "amount") == [
        ("distance", 40, "0.00"),
        ("fee", 0, "150.00"),
        ("true_up", 0, "100.00"),
    ]
    assert (final["number"], final["kind"], final["contract"], final["closed"]) == (2, "final", "L-7", True)

    office.adjust("van", "2026-06-02", 4, reason="r")
    close(billing, "2026-06")
    assert lines(billing.statement("2026-06", "Acme"), "kind", "contract", "km", "amount") == [
        ("distance", "L-8", 0, "0.00"),
        ("fee", "L-8", 0, "300.00"),
        ("true_up", "L-7", 0, "8.00"),
        ("adjustment", "L-7", 4, "0.00"),
    ]
    assert billing.document(number) == final


def test_a_final_statement_bills_the_contracts_open_months_and_leaves_the_others_theirs(billing):
    billing.unassign("van", "2026-06-16")
    billing.close_contract("L-7", force=True)
    assert billing.document(1)["total_amount"] == "550.00"
    close(billing, "2026-05", "2026-06", "2026-07")
    assert totals(billing, ["2026-05", "2026-06", "2026-07"]) == ["300.00"] * 3
    assert billed(billing) == (210, 1450)


def test_a_final_statement_waits_for_its_own_findings_only(store, office):
    daily(store, "van", "2026-06-01", 3)
    daily(store, "bus", "2026-06-01", 3)
    hire(office, "van", until="2026-06-04")
    hire(office, "bus", until="2026-06-20")
    with pytest.raises(MileageError, match="1 finding open"):
        office.billing.close_contract("bus/2026-06-01")
    assert office.billing.close_contract("van/2026-06-01")["numbers"] == [1]


def test_a_month_at_a_tenfold_price_is_cancelled_and_issued_again(store, office):
    billing = office.billing
    daily(store, "van", "2026-06-29", 4)
    hire(office, "van", start="2026-06-29", until="2026-07-03", per_km="12.0")
    billing.credit("Acme", 40, reason="goodwill")
    close(billing, "2026-06", "2026-07")
    wrong = billing.statement("2026-06", "Acme")
    billing.set_plan("Plan", per_km="1.20", currency="EUR", mistake=True)
    done = billing.reissue("2026-06", "Acme", reason="the price was mistyped")

    assert (done["cancelled"], done["credit_note"], done["statement"]) == (1, 3, 4)
    note = billing.document(3)
    assert (note["kind"], note["cancels"], note["total_km"], note["total_amount"]) == (
        "credit_note",
        1,
        -200,
        "-2360.00",
    )
    june = billing.statement("2026-06", "Acme")
    assert (june["number"], june["replaces"], june["reason"]) == (4, 1, "the price was mistyped")
    assert lines(june, "kind", "km", "amount") == [("distance", 200, "240.00"), ("credit", 0, "-40.00")]
    assert billing.document(1) == wrong
    assert [row["cancelled_by"] for row in billing.documents("2026-06")] == [3, None, None]

    # July is still at 2,400, until it is adjusted or reissued too.
    assert lines(billing.statement("2026-08", "Acme"), "month", "amount") == [("2026-07", "-2160.00")]
    billing.reissue("2026-07", "Acme", reason="the same")
    assert (billing.statement("2026-08", "Acme")["lines"], billing.review("2026-08")) == ([], [])
    assert billed(billing) == (400, 440)
    with pytest.raises(MileageError, match="never changes"):
        office.undo_correction(done["id"])


def test_a_corrected_statement_leaves_out_what_other_documents_have_billed(office, billing):
    billing.unassign("van", "2026-06-16")
    billing.close_contract("L-7", force=True)
    close(billing, "2026-05")
    office.adjust("bus", "2026-05-02", 7, reason="r")
    close(billing, "2026-06")
    billing.reissue("2026-05", "Acme", reason="another address")
    assert lines(billing.statement("2026-05", "Acme"), "kind", "contract", "km", "amount", "billed_on") == [
        ("distance", "L-8", 17, "0.00", None),
        ("fee", "L-8", 0, "300.00", None),
        ("adjustment", "L-8", -7, "0.00", 3),
    ]
    assert billed(billing) == (217, 1150)


def test_a_reissue_needs_a_statement_a_reason_and_a_look_at_doubtful_km(store, office):
    billing = office.billing
    daily(store, "van", "2026-06-28", 2)
    hire(office, "van", start="2026-06-28", until="2026-07-01")
    with pytest.raises(MileageError, match="issued no statement"):
        billing.reissue("2026-06", "Acme", reason="r")
    billing.close("2026-06")
    with pytest.raises(MileageError, match="reason is empty"):
        billing.reissue("2026-06", "Acme", reason=" ")
    for hour, km in (("08", 200), ("12", 400), ("16", 200)):
        drives(store, "van", (f"2026-06-30T{hour}:00", km, km + 1), odometer=None)
    with pytest.raises(MileageError, match="review 2026-07"):
        billing.reissue("2026-06", "Acme", reason="late points")
    billing.accept_findings(kind="late_change", reason="it did drive")
    assert billing.reissue("2026-06", "Acme", reason="late points")["statement"] == 3


@pytest.mark.parametrize("months_are_closed", [False, True])
def test_a_final_statement_at_the_wrong_price_is_reissued(billing, months_are_closed):
    billing.unassign("van", "2026-06-16")
    billing.unassign("bus", "2026-05-01")
    billing.close_contract("L-7", force=True)
    if months_are_closed:
        close(billing, "2026-05", "2026-06")
    billing.set_plan("p", included_km=100, per_km=1, currency="EUR", fee=30, allowance="term", mistake=True)
    assert billing.reissue("2026-06", "Acme", reason="mistyped", force=True)["statement"] == 3
    corrected = billing.document(3)
    assert (corrected["kind"], corrected["contract"], corrected["replaces"]) == ("final", "L-7", 1)
    assert [amount for (amount,) in lines(corrected, "amount")] == ["0.00", "30.00", "0.00", "15.00", "50.00"]
    with pytest.raises(MileageError, match="cancelled already"):
        billing.reissue_document(1, reason="again")
    close(billing, "2026-05", "2026-06", "2026-07")
    assert (billed(billing), len(billing.documents())) == ((200, 95), 3)


def test_a_final_statement_that_has_been_adjusted_since_is_not_reissued(office, billing):
    billing.unassign("van", "2026-06-16")
    billing.close_contract("L-7", force=True)
    office.adjust("van", "2026-05-02", 4, reason="r")
    close(billing, "2026-05")
    with pytest.raises(MileageError, match="close --contract L-7"):
        billing.reissue_document(1, reason="r", force=True)
