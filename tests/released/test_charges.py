"""The upgrade gives the statements that d554ad7 issued their rows in the export."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import sqlalchemy as sa

from mileage.api.database import using
from tests.released.test_stored_formats import HERE, restore


def test_each_statement_has_its_rows_once_even_if_the_migration_runs_again(database_url, opened):
    restore("d554ad7", database_url)
    store = opened(database_url)
    billing = using(store).billing
    (north,) = billing.charges(customer="North")
    (line,) = billing.statement("2026-06", "North")["lines"]
    assert (north["vehicle"], north["unit"], north["unit_price"]) == ("lorry", "km", Decimal("0.35"))
    assert (float(north["quantity"]), str(north["amount"])) == (line["beyond_km"], line["amount"])

    billing.reissue("2026-06", "North", reason="to compare", force=True)
    before = billing.charges()
    (taken_back,) = [row for row in before if row["cancels"]]
    assert (taken_back["description"], taken_back["amount"]) == (north["description"], -north["amount"])
    with store.engine.begin() as connection:
        connection.execute(sa.text("DELETE FROM mileage_document_charge WHERE number = 2"))
        connection.execute(sa.text("UPDATE mileage_schema_version SET version_num = '0028'"))
    assert using(opened(database_url)).billing.charges() == before


def test_the_rows_of_every_statement_add_up_to_its_total(opened, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript((HERE / "d554ad7" / "silences.sql").read_text())
    billing = using(opened(f"sqlite:///{tmp_path}/old.db")).billing
    rows = billing.charges()
    assert rows
    for document in billing.documents():
        own = [row["amount"] for row in rows if row["number"] == document["number"]]
        assert sum(own) == Decimal(document["total_amount"])
