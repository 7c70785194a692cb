"""The export for accounting systems, documents on the topic of changes, and the listings of waivers and credits."""

import csv
import io
import json
from datetime import datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa
from openpyxl import load_workbook

from mileage.api.database import using
from mileage.billing import charge_export
from mileage.changes import catching_up, feed
from mileage.core import clock
from mileage.db.database import snapshot
from tests.billing.driving import drives, ms
from tests.timeline.cuts import band, geojson


def priced(rows):
    return [f"{row['kind']} {row['quantity']} {row['unit']} x {row['unit_price']} = {row['amount']}" for row in rows]


def lease(store, office):
    """From 16 June, so half of a month: 50 km included, the tier from 25 km beyond, and half the fee."""
    billing = office.billing
    billing.set_plan("Lease", per_km="0.50", currency="EUR", included_km=100, tiers={50: "0.20"}, fee=300, minimum=400)
    billing.set_customer("Acme", name="Acme Ltd", reference="0017")
    billing.assign("van", "Acme", "2026-06-16", plan="Lease", contract="L-1")
    drives(store, "van", ("2026-06-20T08:00", 0, 100), ("2026-06-21T08:00", 100, 110))
    billing.waive("van", "2026-06-21", "2026-06-22", reason="workshop")
    billing.credit("Acme", "20", reason="=1+1")
    with clock.using(lambda: ms(store, "2026-07-02T00:30") / 1000):
        billing.close("2026-06", force=True)
    return billing


def test_each_price_of_each_line_that_costs_something_is_a_row(store, office):
    rows = lease(store, office).charges()
    assert priced(rows) == [
        "distance 25.000 km x 0.50 = 12.50",
        "distance 25.000 km x 0.20 = 5.00",
        "fee 0.500000 month x 300 = 150.00",
        "minimum 1 each x 32.50 = 32.50",
        "credit -1 each x 20.00 = -20.00",
    ]
    assert rows[0] == {
        "number": 1,
        "item": 1,
        "document": "statement",
        "date": "2026-07-02",
        "month": "2026-06",
        "cancels": None,
        "customer": "Acme",
        "name": "Acme Ltd",
        "reference": "0017",
        "contract": "L-1",
        "vehicle": "van",
        "kind": "distance",
        "description": "Distance, 2026-06-16 to 2026-06-30",
        "quantity": Decimal(25),
        "unit": "km",
        "unit_price": Decimal("0.5"),
        "amount": Decimal("12.5"),
        "currency": "EUR",
    }


def test_a_credit_note_negates_the_rows_and_the_view_has_them_all(store, office):
    billing = lease(store, office)
    billing.set_customer("Acme", reference="later")
    billing.set_plan("Lease", per_km="0.10", currency="EUR", mistake=True)
    billing.reissue("2026-06", "Acme", reason="a wrong plan", force=True)
    first, credit_note, corrected = ([row for row in billing.charges() if row["number"] == n] for n in (1, 2, 3))

    assert {row["reference"] for row in first} == {"0017"}
    assert {(row["document"], row["cancels"]) for row in credit_note} == {("credit_note", 1)}
    assert [(-row["quantity"], row["unit_price"], -row["amount"]) for row in credit_note] == [
        (row["quantity"], row["unit_price"], row["amount"]) for row in first
    ]
    assert priced(corrected) == ["distance 100.000 km x 0.10 = 10.00", "credit -1 each x 20.00 = -20.00"]
    assert billing.charges(after=2) == corrected
    assert billing.charges("2026-07") == billing.charges(after=10**30) == []

    with store.engine.connect() as connection:
        in_view = connection.execute(sa.text("SELECT * FROM mileage_charges ORDER BY number, item")).mappings().all()
        assert connection.scalar(sa.text("SELECT SUM(amount) FROM mileage_charges WHERE amount < 100")) == -160
    numbers = ("quantity", "unit_price", "amount")
    assert list(in_view[0]) == charge_export.COLUMNS
    assert not any(isinstance(row[name], str) for row in in_view for name in numbers)
    as_exported = [
        {**row, "date": str(row["date"])} | {name: Decimal(str(row[name])) for name in numbers} for row in in_view
    ]
    assert as_exported == billing.charges()


def test_the_topics_messages_tell_one_months_documents_apart(store, office):
    lease(store, office).reissue("2026-06", "Acme", reason="again", force=True)
    catching_up.catch_up(store, catching_up.EVERYTHING)
    with snapshot(store.engine) as connection:
        messages = [each for each in feed.messages(connection, 0, 100) if each["kind"] == "statement"]
    names = ("number", "vehicle", "document", "cancels", "replaces")
    amounts = {
        tuple(each[name] for name in names): sum(Decimal(line["amount"]) for line in each["lines"]) for each in messages
    }
    assert amounts == {
        (1, "van", "statement", None, None): 200,
        (1, "", "statement", None, None): -20,
        (2, "van", "credit_note", 1, None): -200,
        (2, "", "credit_note", 1, None): 20,
        (3, "van", "statement", None, 1): 200,
        (3, "", "statement", None, 1): -20,
    }


@pytest.mark.parametrize(
    ("currency", "first", "second", "amounts"),
    [("EUR", "0.335", "0.125", ["1.00", "0.63"]), ("JPY", "0.5", "10.5", ["2", "52"])],
)
def test_the_largest_row_takes_what_rounding_leaves_over(store, office, currency, first, second, amounts):
    """3 km and 5 km cost 1.005 + 0.625 = 1.63, or 1.5 + 52.5 = 54. Each by itself would round up."""
    office.billing.set_plan("Tiers", per_km=first, currency=currency, tiers={3: second})
    office.billing.assign("van", "Acme", "2026-06-01", plan="Tiers")
    drives(store, "van", ("2026-06-20T08:00", 0, 8))
    office.billing.close("2026-06", force=True)
    assert [str(row["amount"]) for row in office.billing.charges()] == amounts


def test_an_adjustment_a_zone_and_a_true_up_are_described_in_the_documents_language(store, office):
    billing = office.billing
    office.load_zones(geojson(City=[band(-1, 500)]))
    billing.set_plan("Zoned", per_km="1", currency="CNY", zones={"City": "2"})
    billing.set_plan("Term", per_km="3", currency="CNY", included_km=4, allowance="term")
    billing.set_customer("北方", language="zh")
    billing.assign("van", "Acme", "2026-06-01", plan="Zoned")
    billing.assign("bus", "北方", "2026-06-01", "2026-07-01", plan="Term", contract="T-1")
    for vehicle in ("van", "bus"):
        drives(store, vehicle, ("2026-06-20T08:00", 0, 10))
    billing.close_contract("T-1", force=True)
    billing.close("2026-06", force=True)
    billing.set_plan("Zoned", per_km="1", currency="CNY", zones={"City": "1.5"}, mistake=True)
    billing.close("2026-07", force=True)

    (true_up,) = billing.charges(customer="北方")
    assert priced([true_up]) == ["true_up 6.000 km x 3 = 18.00"]
    assert (true_up["document"], true_up["description"]) == ("final", "全租期里程清算，2026-06-01 至 2026-06-30")
    july = billing.charges("2026-07")
    assert priced(july) == ["adjustment 10.000 km x 1.5 = 15.00", "adjustment -10.000 km x 2 = -20.00"]
    assert july[0]["description"] == "Distance in City, adjusted, 2026-06-01 to 2026-06-30"


def test_a_fee_whose_share_would_not_give_its_amount_is_a_lump_sum(store, office):
    """A third of 30,000,000 dong is 10,000,000, and 0.333333 of it is 10 less."""
    office.billing.set_plan("Lease", per_km="0", currency="VND", fee=30_000_000)
    office.billing.assign("van", "Acme", "2026-06-21", plan="Lease")
    office.billing.close("2026-06", force=True)
    assert priced(office.billing.charges()) == ["fee 1 each x 10000000 = 10000000"]


def test_the_command_writes_numbers_as_numbers_and_no_formula(mileage, opened, tmp_path):
    store = opened(f"sqlite:///{tmp_path}/cli.db")
    lease(store, using(store))

    credit = list(csv.DictReader(io.StringIO(mileage("charges", "2026-06", "--format", "csv").stdout)))[-1]
    assert (credit["description"], credit["quantity"], credit["amount"]) == ("'=1+1", "-1", "-20.00")
    as_json = json.loads(mileage("charges", "--customer", "acme", "--format", "json").stdout)
    assert [row["amount"] for row in as_json] == [12.5, 5, 150, 32.5, -20]
    assert json.loads(mileage("charges", "--after", "1", "--format", "json").stdout) == []
    assert "Monthly fee" in mileage("charges").stdout
    assert "csv, json or xlsx" in mileage("charges", "--output", "a.parquet").stderr

    mileage("charges", "--output", "a.xlsx")
    headings, *_, last = load_workbook(tmp_path / "a.xlsx").active.rows
    cells = {heading.value: (cell.value, cell.data_type) for heading, cell in zip(headings, last, strict=True)}
    assert [cells[name] for name in ("date", "reference", "description", "quantity", "unit_price", "amount")] == [
        (datetime(2026, 7, 2), "d"),
        ("0017", "s"),
        ("=1+1", "s"),
        (-1, "n"),
        (20, "n"),
        (-20, "n"),
    ]
    assert "workshop" in mileage("waivers", "--customer", "Acme").stdout
    assert json.loads(mileage("credits", "--format", "json").stdout)[0]["billed"] is True


def test_a_waiver_is_billed_for_each_customer_once_its_documents_cover_it(store, office):
    billing = office.billing
    billing.set_plan("Basic", per_km="1", currency="EUR")
    billing.assign("van", "Acme", "2026-06-01", "2026-06-30", plan="Basic")
    billing.assign("van", "Bolt", "2026-06-30", plan="Basic")
    drives(store, "van", ("2026-06-29T08:00", 0, 10), ("2026-06-30T08:00", 10, 30), ("2026-07-01T08:00", 30, 35))
    billing.waive("van", "2026-06-29", "2026-07-02", reason="recall")
    before_any_hire = billing.waive("van", "2026-05-01", "2026-05-02", reason="a slip")

    def listed(**only):
        return [(row["customer"], row["billed"], row["billed_km"]) for row in billing.waivers(**only)]

    assert listed() == [("", False, 0), ("Acme", False, 0), ("Bolt", False, 0)]
    office.undo_correction(before_any_hire["id"])
    billing.close("2026-06", force=True)
    assert listed() == [("Acme", True, 10), ("Bolt", False, 20)]
    billing.waive("van", "2026-06-10", "2026-06-11", reason="entered after the close")
    assert listed(customer="acme") == [("Acme", False, 0), ("Acme", True, 10)]
    billing.close("2026-07", force=True)
    assert listed(vehicle="van") == [("Acme", True, 0), ("Acme", True, 10), ("Bolt", True, 25)]


def test_a_credit_is_billed_by_its_customers_next_document(store, office):
    billing = lease(store, office)
    charge = billing.credit("Acme", "-7.5", reason="a key")
    office.undo_correction(billing.credit("Acme", "1", reason="a slip")["id"])
    billed, waiting = billing.credits(customer="Acme")
    assert (billed["amount"], billed["billed"]) == ("20.00", True)
    assert list(waiting.values()) == [charge["id"], "Acme", "-7.50", "EUR", "a key", False]
