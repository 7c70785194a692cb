"""The routes of findings, and their count in the metrics. `enter_june` works out the figures."""

import csv
import io

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.core.identity import folded_name
from mileage.findings.finding import FindingKind
from tests.drives import at, drive, put, sound
from tests.web.doubtful import CUSTOMER, enter_june
from tests.web.serving import caller, serving

NONE_OPEN = dict.fromkeys(FindingKind, 0)


@pytest.fixture
def ids(store, office):
    return enter_june(store, office)


@pytest.fixture
def port(store):
    with serving(store) as number:
        yield number


@pytest.fixture
def clerk(store, port):
    with caller(port, tokens.create(store, "clerk", Role.CLERK)) as client:
        yield client


def listed(client, path):
    reply = client.get(f"/api/v1/{path}").json()
    return [f"{row['vehicle']} {row['kind']}" for row in reply["items"]], reply["at_stake"]


def accept(client, **choice):
    return client.post("/api/v1/acceptances", json={"reason": "checked"} | choice)


def open_by_kind(text):
    (family,) = (each for each in text_string_to_metric_families(text) if each.name == "mileage_findings_open")
    return {sample.labels["kind"]: sample.value for sample in family.samples}


def test_findings_are_listed_with_the_money_at_stake_in_those_that_are_chosen(clerk, ids):
    holding = ["van reading", "bus reading", "cab sources", "car unassigned"]
    assert listed(clerk, "findings") == ([*holding, "car silent"], {"EUR": "80.00"})
    assert listed(clerk, "review?month=2026-06") == (holding, {"EUR": "80.00"})
    assert listed(clerk, "findings?kind=reading") == (holding[:2], {"EUR": "70.00"})
    assert listed(clerk, "findings?vehicle=car") == (["car unassigned", "car silent"], {})
    assert clerk.get("/api/v1/findings?kind=loud").status_code == 422


def test_findings_are_accepted_by_id_by_amount_by_kind_and_by_day(clerk, ids):
    assert accept(clerk, below=20, month="2026-06").status_code == 200
    assert listed(clerk, "findings")[1] == {"EUR": "70.00"}
    assert accept(clerk, ids=[ids["bus", "reading"], ids["car", "silent"]]).status_code == 200
    assert listed(clerk, "findings") == (["van reading", "car unassigned"], {"EUR": "50.00"})
    assert accept(clerk, kind="reading").status_code == 200
    assert accept(clerk, vehicle="car", date="2026-06-02").status_code == 200
    assert listed(clerk, "findings") == ([], {})
    everything, at_stake = listed(clerk, "findings?all=true")
    assert (len(everything), at_stake) == (5, {})


def test_a_choice_that_is_unclear_too_long_or_out_of_date_accepts_nothing(clerk, ids):
    van = ids["van", "reading"]
    for choice, status in [
        ({}, 400),
        ({"ids": [], "kind": "reading"}, 422),
        ({"ids": [True]}, 422),
        ({"ids": [van] * 10_001}, 422),
        ({"ids": [van], "reason": " "}, 400),
        ({"vehicle": "van", "kind": "reading"}, 400),
        ({"vehicle": "van", "date": "2026-06", "below": "5"}, 400),
        ({"below": "-1"}, 400),
        ({"ids": [van, 10**30]}, 404),
        ({"below": 0}, 404),
    ]:
        assert accept(clerk, **choice).status_code == status, list(choice)
    assert len(listed(clerk, "findings")[0]) == 5
    assert accept(clerk, ids=[van] * 10_000).status_code == 200


def test_a_download_is_in_the_language_that_is_asked_for(clerk, ids):
    def download(path):
        reply = clerk.get(f"/api/v1/{path}&kind=sources&format=csv")
        (row,) = csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))
        return reply.headers["content-disposition"], row

    name, row = download("review?month=2026-06")
    assert name == 'attachment; filename="review-2026-06-sources.csv"'
    assert (row["kind"], row["km"], row["amount"], row["status"]) == ("sources", "20.000", "10.00", "open")
    _, row = download("findings?language=zh")
    assert (row["金额"], row["状态"], row["影响结账"]) == ("10.00", "待处理", "是")
    assert not any(name.isascii() for name in row)
    assert not any(word in " ".join(row.values()) for word in ("sources", "公里）", "same time", "priority"))


def test_a_customer_is_refused_the_findings_and_sees_none_in_the_fleet(clerk, store, office, port, ids):
    office.billing.assign("van", CUSTOMER, "2026-06-03", plan="Basic")
    put(store, drive(5, at("2026-06-04T08:00"), 30, sound, 60), "van", "file")

    def attention(client):
        fleet = client.get("/api/v1/fleet?search=van").json()
        return [row["attention"] for row in fleet["vehicles"]], sum(fleet["counts"].values())

    assert attention(clerk) == ([["silent", "reading"]], 2)
    with caller(port, tokens.create(store, "acme", Role.WRITE, folded_name(CUSTOMER))) as acme:
        assert attention(acme) == ([[]], 0)
        assert acme.get("/api/v1/fleet?attention=silent").json()["vehicles"] == []
        for path in ("findings", "findings?format=csv", "review?month=2026-06", "changes", "log", "../../metrics"):
            assert acme.get(f"/api/v1/{path}").status_code == 403
        assert accept(acme, kind="reading").status_code == 403
    assert not any("finding" in item for item in clerk.get("/api/v1/changes").json()["items"])


def test_the_metrics_count_each_kind_from_zero_and_derive_nothing(clerk, store, office):
    assert open_by_kind(clerk.get("/metrics").text) == NONE_OPEN
    put(store, drive(30, at("2026-06-02T08:00"), 0, sound, 60), "car", "file")
    assert open_by_kind(clerk.get("/metrics").text) == NONE_OPEN
    office.billing.findings()
    assert open_by_kind(clerk.get("/metrics").text) == NONE_OPEN | {"silent": 1}  # nobody bills, so none is unassigned

    enter_june(store, office)
    accept(clerk, kind="sources")
    office.billing.findings()
    assert open_by_kind(clerk.get("/metrics").text) == NONE_OPEN | {"reading": 2, "unassigned": 1, "silent": 1}


def test_the_metrics_are_served_without_the_findings_when_those_cannot_be_read(sqlite_store):
    with sqlite_store.engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE mileage_finding")
    with serving(sqlite_store) as port, caller(port) as prometheus:
        reply = prometheus.get("/metrics")
    assert (reply.status_code, open_by_kind(reply.text), "mileage_web_seconds" in reply.text) == (200, {}, True)
