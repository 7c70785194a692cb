"""A lease over HTTP, and who may do which part of it."""

import pytest

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.api.database import using
from tests.billing.driving import drives
from tests.web.test_writes import client

PLAN = {"name": "Lease", "per_km": "5", "currency": "EUR", "included_km": 10, "fee": 300, "minimum": "100"}
FILE = {"Content-Type": "application/octet-stream"}


@pytest.fixture
def boss(sqlite_store, port):
    with client(port, tokens.create(sqlite_store, "boss", Role.WRITE)) as made:
        yield made


@pytest.fixture
def clerk(sqlite_store, port):
    with client(port, tokens.create(sqlite_store, "clerk", Role.CLERK)) as made:
        yield made


def post(caller, path, **body):
    reply = caller.post(path, json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()


def items(caller, path, *names):
    return [tuple(row[name] for name in names) for row in caller.get(path).json()["items"]]


def test_a_lease_is_entered_closed_reissued_and_exported(sqlite_store, boss, clerk):
    post(boss, "plans", **PLAN, allowance="rollover")
    for vehicle, customer, contract in (("van", "Acme", "L-1"), ("bus", "Bolt", "L-2")):
        period = {"from": "2026-06-01", "until": "2026-07-01"}
        post(clerk, "assignments", vehicle=vehicle, customer=customer, plan="Lease", contract=contract, **period)
    drives(sqlite_store, "van", ("2026-06-02T08:00", 0, 30), ("2026-06-03T08:00", 30, 35))
    post(boss, "waivers", vehicle="van", until="2026-06-04", reason="workshop", **{"from": "2026-06-03"})
    post(boss, "credits", customer="Acme", amount=50, reason="goodwill")
    assert items(clerk, "plans", "fee", "minimum", "allowance") == [("300", "100", "rollover")]
    assert items(clerk, "contracts?customer=acme", "contract", "vehicles") == [("L-1", ["van"])]
    assert ("bus",) in items(clerk, "review?month=2026-06&customer=Bolt", "vehicle")
    assert ("bus",) not in items(clerk, "review?month=2026-06&customer=Acme", "vehicle")

    for unclear in ({}, {"month": "2026-06", "contract": "L-1"}, {"customer": "Acme", "contract": "L-1"}):
        assert boss.post("closes", json=unclear).status_code == 400
    closed = post(boss, "closes", month="2026-06", customer="Acme", force=True)
    assert (closed["numbers"], closed["is_for_all"]) == ([1], False)
    assert post(boss, "closes", contract="l-2", force=True)["numbers"] == [2]
    assert items(clerk, "waivers", "billed", "billed_km") == [(True, 5)]
    assert items(clerk, "credits?customer=Acme", "amount", "billed") == [("50.00", True)]

    tenth = PLAN | {"per_km": "0.5", "allowance": "rollover"}
    assert "Say whether that was a typing mistake" in boss.post("plans", json=tenth).json()["error"]
    post(boss, "plans", **tenth, mistake=True)
    reissued = post(boss, "reissues", month="2026-06", customer="Acme", reason="a tenfold price", force=True)
    assert items(clerk, "documents", "kind", "total_amount") == [
        ("statement", "350.00"),  # 300 + 20 km at 5, less 50
        ("final", "300.00"),
        ("credit_note", "-350.00"),
        ("statement", "260.00"),
    ]
    assert boss.post("undo", json={"correction": reissued["id"]}).status_code == 400

    pages = [clerk.get("charges", params={"limit": 2, "after": after}).json() for after in (0, 1, 3, 4)]
    assert [([row["amount"] for row in page["items"]], page["next_after"]) for page in pages] == [
        ([100, 300, -50], 1),
        ([300, -100, -300, 50], 3),
        ([10, 300, -50], 4),
        ([], 4),
    ]
    assert len(clerk.get("charges?customer=Acme&limit=1&format=csv").text.splitlines()) == 1 + 9


def test_a_clerk_changes_an_email_but_no_billing_day(sqlite_store, boss, clerk):
    def upload(caller, day):
        content = f"customer,billing day,address\nAcme,{day},1 Quay Road\nBolt,1,\n"
        return caller.post("uploads?name=a.csv&kind=customers", content=content, headers=FILE)

    day_set = post(boss, "customers", customer="Acme", billing_day=26)
    for refused in (clerk.post("customers", json={"customer": "Acme", "billing_day": 1}), upload(clerk, 25)):
        assert (refused.status_code, "the billing day of Acme" in refused.text) == (403, True)
    assert items(clerk, "customers", "billing_day", "address") == [(26, "")]

    repeated = post(clerk, "customers", customer="Acme", billing_day="26", email="ap@acme.example")
    assert upload(clerk, 26).status_code == 200
    assert items(clerk, "customers", "billing_day", "email") == [(26, "ap@acme.example"), (1, "")]
    post(clerk, "undo", correction=repeated["id"])
    assert clerk.post("undo", json={"correction": day_set["id"]}).status_code == 403
    post(boss, "undo", correction=day_set["id"])
    assert items(clerk, "customers", "billing_day", "email") == [(1, ""), (1, "")]

    by_file = upload(boss, 25).json()
    assert clerk.post("undo", json={"correction": by_file["id"]}).status_code == 403
    assert items(clerk, "customers", "billing_day") == [(25,), (1,)]


def test_only_a_writer_undoes_a_waiver_or_a_credit(sqlite_store, boss, clerk):
    billing = using(sqlite_store).billing
    billing.set_plan("Basic", per_km=1, currency="EUR")
    billing.assign("van", "Acme", "2026-06-01", plan="Basic")
    for done in (billing.waive("van", "2026-06-02", "2026-06-03", reason="a"), billing.credit("Acme", 1, reason="b")):
        assert clerk.post("undo", json={"correction": done["id"]}).status_code == 403
        post(boss, "undo", correction=done["id"])
    assert billing.waivers() == billing.credits() == []
