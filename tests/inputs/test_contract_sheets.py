"""Contracts and customers as an office keeps them in a workbook."""

from zoneinfo import ZoneInfo

import pytest
from openpyxl import Workbook

from mileage.billing import customers
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets.billing_files import read_assignments, read_customers


def workbook(path, rows, number_formats=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cell, code in (number_formats or {}).items():
        book.active[cell].number_format = code
    book.save(path)
    return path


def contracts_in(path):
    return [each.contract for _, each in read_assignments(path, Mapping(), ZoneInfo("UTC"))]


def test_a_contracts_number_is_what_its_cell_shows(tmp_path):
    cells = ["0042", 42, 1001, 1001.0, "L-2026/7", None]
    rows = [["vehicle", "customer", "from", "contract"], *(["van", "Acme", "2026-06-01", cell] for cell in cells)]
    path = workbook(tmp_path / "a.xlsx", rows, {"D3": "0000", "D5": "0.00"})
    assert contracts_in(path) == ["0042", "0042", "1001", "1001", "L-2026/7", None]


@pytest.mark.parametrize("heading", ["Contract no.", "Contract #", "CONTRACT NR", "Lease No", "合同编号"])
def test_the_usual_headings_name_the_contract(tmp_path, heading):
    path = tmp_path / "a.csv"
    path.write_text(f"Plate no.,Lessee,Start date,{heading}\nvan,Acme,2026-06-01,0042\n")
    assert contracts_in(path) == ["0042"]


def test_a_workbook_of_customers_has_billing_days_references_and_addresses(tmp_path):
    rows = [
        ["Customer", "Customer no.", "Billing day", "Billing e-mail"],
        ["North", 17, 26.0, "a@north.example; b@north.example"],
        ["South", 1042, "1st", None],
    ]
    found = read_customers(workbook(tmp_path / "c.xlsx", rows, {"B2": "00000"}), Mapping(), customers.from_typed)
    assert [(each.reference, each.billing_day, each.email) for each in found] == [
        ("00017", 26, "a@north.example, b@north.example"),
        ("1042", 1, None),
    ]
