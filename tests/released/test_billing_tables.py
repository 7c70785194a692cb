"""What d554ad7 stored of plans, customers and acceptances, and what it changed after its last close.

In its June, which is closed, North had `lorry` for 64.5 km, on a plan that charges 0.35 a km beyond its allowance.
"""

import json
from decimal import Decimal

import pytest
import sqlalchemy as sa

from mileage.api.database import using
from tests.drives import at
from tests.released.test_stored_formats import restore

PLAN = {
    "name": "Standard",
    "currency": "CNY",
    "included_m": 30_000,
    "per_km": "0.35",
    "tiers": [],
    "pooled": False,
    "zones": {},
    "private_free": False,
}


class Released:
    """Adds rows to the release's database, as the release would have written them."""

    def __init__(self, url):
        self.engine = sa.create_engine(url, poolclass=sa.NullPool)
        self.last_entry = 100

    def run(self, sql, **values):
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(sql), values)
            return result.all() if result.returns_rows else None

    def line(self, action, undoes=None):
        self.last_entry += 1
        self.run(
            "INSERT INTO mileage_log (id, at_ms, who, reason, action, what, undoes)"
            " VALUES (:id, 0, 'root', '', :action, '', :undoes)",
            id=self.last_entry,
            action=action,
            undoes=undoes,
        )
        return self.last_entry

    def label(self, action, kind, key, value, from_ms=0, note="", is_undone=False):
        entry = self.line(action)
        if is_undone:
            self.line("undo", undoes=entry)
        self.run(
            "INSERT INTO mileage_label (entry, kind, vehicle_key, value, from_ms, until_ms, note)"
            " VALUES (:entry, :kind, :key, :value, :from_ms, 0, :note)",
            entry=-entry if is_undone else entry,
            kind=kind,
            key=key,
            value=value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
            from_ms=from_ms,
            note=note,
        )
        return entry


@pytest.fixture
def released(database_url):
    restore("d554ad7", database_url)
    return Released(database_url)


def adjustments(office):
    statements = office.billing.statements("2026-07")
    return {each["customer"]: line for each in statements for line in each["lines"] if line["kind"] == "adjustment"}


def test_the_upgrade_alone_adjusts_nothing_and_an_earlier_line_can_still_be_undone(released, database_url, opened):
    office = using(opened(database_url))
    assert adjustments(office) == {}
    (to_north,) = [line["id"] for line in office.log() if line["what"].startswith("lorry to North")]
    undo = office.undo_correction(to_north)
    (line,) = adjustments(office).values()
    assert (line["km"], line["cause"], line["log"]) == (-64.5, "an undo", [undo["id"]])


def test_a_price_that_was_changed_after_the_last_close_is_adjusted(released, database_url, opened):
    entry = released.label("plan", "plan", "STANDARD", PLAN | {"per_km": "1.35"})
    office = using(opened(database_url))
    (june,) = office.billing.statement("2026-06", "North")["lines"]
    line = adjustments(office)["North"]
    assert (line["km"], line["cause"], line["log"]) == (0, "a changed plan", [entry])
    assert Decimal(line["amount"]) == pytest.approx(Decimal(june["beyond_km"]), abs=Decimal("0.01"))


def test_an_assignment_that_was_undone_after_the_last_close_is_adjusted(released, database_url, opened):
    ((entry,),) = released.run("SELECT entry FROM mileage_assignment WHERE customer = 'NORTH'")
    undo = released.line("undo", undoes=entry)
    released.run("UPDATE mileage_assignment SET entry = -entry WHERE entry = :entry", entry=entry)
    released.run("UPDATE mileage_label SET entry = -entry WHERE entry = :entry", entry=entry)
    line = adjustments(using(opened(database_url)))["North"]
    assert (line["km"], line["log"]) == (-64.5, [undo])


def test_every_row_moves_whole_and_once_even_if_the_migrations_run_again(released, database_url, opened):
    fancy = {
        "name": "豪华",
        "per_km": "0.500",
        "tiers": [[2_000_000, "0.30"]],
        "zones": {"城区": "1.5"},
        "pooled": True,
    }
    released.label("plan", "plan", "豪华", PLAN | fancy)
    released.label("plan", "plan", "豪华", PLAN | fancy | {"private_free": True}, from_ms=at("2026-08-01T00:00"))
    released.label("plan", "plan", "GONE", PLAN | {"name": "Gone"}, is_undone=True)
    released.label("customer", "customer", "NORTH", {"customer": "north", "name": "北方", "address": "1 Road"})
    released.label("customer", "customer", "NORTH", {"customer": "NORTH", "address": "", "language": "zh"})
    released.label("customer", "customer", "WEST", {"customer": "West"}, is_undone=True)
    released.label("accept", "accepted", "bus", "unassigned 2026-06-20 13000", note="our own")
    released.label("accept", "accepted", "bus", "unassigned 2026-06-20 13000", note="a slip", is_undone=True)
    released.label("accept", "accepted", "van", "unassigned 2026-06-01 1", note="for other km")
    labels = released.run("SELECT * FROM mileage_label WHERE kind IN ('plan', 'customer', 'accepted')")
    opened(database_url)
    periods = sorted(released.run("SELECT entry, whose, subject, from_ms, until_ms FROM mileage_log_period"))

    # As if it had stopped between copying the labels and deleting them.
    for label in labels:
        marks = ", ".join(f":{name}" for name in label._fields)
        released.run(f"INSERT INTO mileage_label VALUES ({marks})", **label._asdict())
    released.run("UPDATE mileage_schema_version SET version_num = '0018'")
    billing = using(opened(database_url)).billing

    assert released.run("SELECT * FROM mileage_label WHERE kind IN ('plan', 'customer', 'accepted')") == []
    assert sorted(released.run("SELECT entry, whose, subject, from_ms, until_ms FROM mileage_log_period")) == periods
    tables = ("mileage_plan", "mileage_customer", "mileage_acceptance")
    assert [len(released.run(f"SELECT id FROM {table}")) for table in tables] == [4, 5, 3]
    assert [tuple(row.values())[:9] for row in billing.plans()] == [
        ("Standard", "", 30, "0.35", "CNY", {}, False, {}, False),
        ("豪华", "", 30, "0.500", "CNY", {"2000": "0.30"}, True, {"城区": "1.5"}, False),
        ("豪华", "2026-08-01", 30, "0.500", "CNY", {"2000": "0.30"}, True, {"城区": "1.5"}, True),
    ]
    assert [tuple(row.values())[:5] for row in billing.customers()] == [
        ("North", "北方", "", "", "zh"),
        ("South", "", "", "", ""),
    ]
    assert billing.statement("2026-07", "west")["customer"] == "West"
    accepted = [row for row in billing.review("2026-06", accepted=True) if row["accepted"]]
    assert [(row["vehicle"], row["accepted"]) for row in accepted] == [("bus", "our own")]
