"""Plans, customers and assignments: entering, loading and undoing them."""

from datetime import datetime

import pytest
from openpyxl import Workbook

from mileage.core.errors import MileageError
from tests.billing.driving import drives


def held(billing):
    return [
        tuple(row[name] for name in ("vehicle", "customer", "from", "until", "plan")) for row in billing.assignments()
    ]


def test_an_overlap_is_refused_naming_both_and_so_is_an_undo_that_would_make_one(store, office):
    billing = office.billing
    drives(store, "van", ("2026-06-02T08:00", 0, 5))
    first = billing.assign("van", "Acme", "2026-06-01")
    with pytest.raises(MileageError, match="both Acme from 2026-06-01 and Bolt from 2026-06-10 until 2026-06-20: end"):
        billing.assign("van", "Bolt", "2026-06-10", "2026-06-20")
    assert [row["customer"] for row in billing.customers()] == ["Acme"]
    ended = billing.unassign("van", "2026-06-10")
    second = billing.assign("van", "Bolt", "2026-06-10", "2026-06-20")
    with pytest.raises(MileageError, match="both Acme from 2026-06-01 and Bolt from 2026-06-10"):
        office.undo_correction(ended["id"])
    assert held(billing) == [
        ("van", "Acme", "2026-06-01", "2026-06-10", ""),
        ("van", "Bolt", "2026-06-10", "2026-06-20", ""),
    ]
    office.undo_correction(second["id"])
    office.undo_correction(ended["id"])
    assert held(billing) == [("van", "Acme", "2026-06-01", "", "")]
    office.undo_correction(first["id"])
    assert (held(billing), billing.customers()) == ([], [])
    assert [line["action"] for line in office.log(vehicle="van")] == ["assign"] * 3 + ["undo"] * 3


def test_a_customer_has_one_currency_and_a_plan_in_use_stays(office):
    billing = office.billing
    euros = billing.set_plan("euros", per_km=1, currency="EUR")
    billing.set_plan("yuan", per_km=1, currency="CNY")
    assert (
        "No points have come yet from: new-van."
        in billing.assign("new-van", "Acme", "2026-06-01", plan="euros")["notes"]
    )
    for refused, cause in [
        (lambda: billing.assign("car", "ACME", "2027-01-01", plan="yuan"), "Acme would be billed in CNY and EUR"),
        (lambda: billing.set_plan("euros", per_km=1, currency="USD"), "is in EUR"),
        (lambda: office.undo_correction(euros["id"]), "new-van was assigned on this plan"),
        (lambda: billing.assign("car", "Acme", "2026-06-01", plan="none"), "no plan 'none'"),
        (lambda: billing.assign("car", " ", "2026-06-01"), "name is missing"),
        (lambda: billing.assign("car", "Acme", "2026-06-01", "2026-06-01"), "after its start"),
        (lambda: billing.set_plan("p", per_km="1,5", currency="EUR"), "with a point"),
        (lambda: billing.set_plan("p", per_km=-1, currency="EUR"), "from 0 to"),
        (lambda: billing.set_plan("p", per_km=float("nan"), currency="EUR"), "must be a number"),
        (lambda: billing.set_plan("p", per_km=1, currency="RMB"), "such as CNY"),
        (lambda: billing.set_plan("p", per_km=1, currency="EUR", tiers={0: 1}), "above 0"),
        (lambda: billing.set_plan("p", per_km=1, currency="EUR", zones={"city": 1}), "no zone 'city'"),
        (lambda: billing.statement("2026-06", "Nobody"), "no customer 'Nobody'"),
    ]:
        with pytest.raises(MileageError, match=cause):
            refused()
    assert (len(held(billing)), len(billing.plans())) == (1, 2)


def test_assignments_load_as_people_keep_them_and_load_again(store, office, tmp_path):
    billing, path = office.billing, tmp_path / "a.csv"
    drives(store, "van", ("2026-06-02T08:00", 0, 5))
    office.set_vehicle("van", plate="浙A10148")
    billing.set_plan("Basic", per_km=1, currency="CNY")
    rows = "浙a·10148;Bolt;16.06.2026;;\n\nvan;Acme;01.06.2026 08:30;15.06.2026;basic\n"
    path.write_text("Rentals, June\nPlate;Client;Start date;End date;Tariff\n" + rows)
    wanted = [
        ("van", "Acme", "2026-06-01T08:30:00+08:00", "2026-06-16", "Basic"),
        ("van", "Bolt", "2026-06-16", "", ""),
    ]
    loaded = billing.load_assignments(path)
    assert (held(billing), billing.load_assignments(path)["notes"]) == (wanted, ["0 assignments new or changed, of 2."])
    office.undo_correction(loaded["id"])

    book = Workbook()
    book.active.append(["车辆", "客户", "开始日期", "结束日期", "套餐"])
    book.active.append(["van", "Acme", datetime(2026, 6, 1, 8, 30), datetime(2026, 6, 15), "Basic"])
    book.active.append(["van", "Bolt", datetime(2026, 6, 16), None, None])
    book.save(tmp_path / "a.xlsx")
    billing.load_assignments(tmp_path / "a.xlsx")
    assert held(billing) == wanted

    path.write_text("vehicle,customer,from,until\nvan,Cab,2026-07-01,\nvan,Bolt,2026-06-16,2026-07-01\n")
    billing.load_assignments(path)
    assert [row[1:4] for row in held(billing)[1:]] == [("Bolt", "2026-06-16", "2026-07-01"), ("Cab", "2026-07-01", "")]
    path.write_text("vehicle,customer,from\nbus,Acme,2026-06-01\nbus,Bolt,2026-06-05\n,Acme,2026-06-01\n")
    with pytest.raises(
        MileageError, match=r"(?s)2 rows cannot be.*4: the vehicle is missing.*3: bus would be with both"
    ):
        billing.load_assignments(path, replace=True)
    assert len(held(billing)) == 3


def test_customers_load_from_a_sheet_and_a_change_can_be_undone(office, tmp_path):
    billing, path = office.billing, tmp_path / "c.csv"
    path.write_text('Customer,Company,Account,Address,Language,Remarks\nAcme,Acme Ltd,0042,"1 Road,\nTown",中文,new\n')
    billing.load_customers(path)
    path.write_text("Customer,Adress\nAcme,2 Road\n")
    with pytest.raises(MileageError, match="'Adress' is repeated or not one of"):
        billing.load_customers(path)
    changed = billing.set_customer("ＡＣＭＥ", reference="", language="en")
    row = {"customer": "Acme", "name": "Acme Ltd", "reference": "0042", "address": "1 Road, Town", "language": "zh"}
    row |= {"billing_day": 1, "email": ""}
    assert billing.customers() == [row | {"reference": "", "language": "en"}]
    office.undo_correction(changed["id"])
    assert billing.customers() == [row]
