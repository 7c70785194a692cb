"""Who may do what."""

import socket

import pytest
from fastapi import APIRouter

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.api.database import using
from scripts.servers import free_port
from tests.drives import drive, records, sound
from tests.events.making import activity, package
from tests.timeline.cuts import band, geojson
from tests.web.serving import caller, every_route, serving
from workers.web import server

WRITERS = {"write"}
CLERKS = {"clerk", *WRITERS}
POSTERS = {"ingest", *CLERKS}
READERS = {"read", *CLERKS}
READERS_AND_CUSTOMERS = {"customer", *READERS}
EVERYBODY = {"nobody", "metrics", "ingest", *READERS_AND_CUSTOMERS}

TABLE = [
    (EVERYBODY, "GET", "/healthz /readyz /chinese.json /app.js /style.css"),
    (EVERYBODY, "POST", "/session"),
    (EVERYBODY, "DELETE", "/session"),
    ({"metrics", *READERS}, "GET", "/metrics"),
    (READERS_AND_CUSTOMERS, "GET", "/ /docs /openapi.json about fleet days explanation track history distance trips"),
    (READERS_AND_CUSTOMERS, "GET", "closes statements statement documents charges jobs jobs/{id} jobs/{id}/track"),
    (READERS, "GET", "frames priorities zones vehicles changes log log/days imports readings odometers review"),
    (READERS, "GET", "plans customers assignments contracts waivers credits"),
    (READERS, "GET", "speed-map fast-passes terminals findings issuer"),
    (READERS, "GET", "events activities drivers organisations packages tachograph-runs"),
    (READERS, "GET", "mails"),
    (READERS_AND_CUSTOMERS, "GET", "answers"),
    ({"customer", *CLERKS}, "POST", "confirmations disputes"),
    (WRITERS, "POST", "mails"),
    (POSTERS, "POST", "points /api/eventhub/acquisition/packages"),
    (CLERKS, "POST", "uploads master-data admissions"),
    (CLERKS, "POST", "/api/eventhub/acquisition/tachograph/imports/plan"),
    (CLERKS, "POST", "/api/eventhub/acquisition/tachograph/imports/start"),
    (CLERKS, "POST", "undo exclusions adjustments readings services marks priorities zones zones/remove"),
    (CLERKS, "POST", "vehicles vehicles/unbind customers assignments assignments/end acceptances"),
    (CLERKS, "POST", "jobs jobs/update jobs/delete"),
    (CLERKS, "PUT", "jobs/{id}"),
    (CLERKS, "DELETE", "jobs/{id}"),
    (WRITERS, "POST", "plans waivers credits closes reissues drivers/erase"),
    (WRITERS, "POST", "issuer"),
]
"""A path with no slash before it lies under /api/v1. A new route fails the walk until it is entered here."""


@pytest.fixture
def callers(sqlite_store, port):
    made = {role.value: tokens.create(sqlite_store, role.value, role) for role in Role}
    made["customer"] = tokens.create(sqlite_store, "customer", Role.WRITE, "ACME")
    made["nobody"] = None
    clients = {name: caller(port, token) for name, token in made.items()}
    yield clients
    for each in clients.values():
        each.close()


def let_in(callers, method, path, **options):
    statuses = {name: each.request(method, path, **options).status_code for name, each in callers.items()}
    assert all(status < 500 for status in statuses.values()), (path, statuses)
    return {name for name, status in statuses.items() if status not in (401, 403)}


def test_each_route_lets_in_exactly_the_roles_that_may_use_it(callers):
    expected = {
        (method, path if path.startswith("/") else f"/api/v1/{path}"): roles
        for roles, method, paths in TABLE
        for path in paths.split()
    }
    assert set(every_route()) - expected.keys() == set()
    found = {
        (method, path): let_in(callers, method, path, json={}, headers={"Mileage-Page": "1"})
        for method, path in expected
    }
    assert found == expected


def test_a_route_that_names_no_role_is_closed_to_everybody(sqlite_store, monkeypatch):
    router = APIRouter()
    router.add_api_route("/api/v1/new", lambda: "open", methods=["GET", "POST"])
    monkeypatch.setattr(server.fleet.router, "routes", [*server.fleet.router.routes, *router.routes])
    with serving(sqlite_store) as port:
        assert caller(port).get("/api/v1/new").status_code == 403
        with caller(port, tokens.create(sqlite_store, "boss", Role.WRITE)) as boss:
            assert [boss.request(method, "/api/v1/new", json={}).status_code for method in ("GET", "POST")] == [403] * 2


def test_a_token_that_posts_points_can_neither_take_any_out_nor_see_the_stored_km(callers):
    points = records(drive(10), "van")
    assert callers["ingest"].post("/api/v1/points", json=points).json()["new"] == 61
    assert let_in(callers, "POST", "/api/v1/points?dry_run=true", json=points) == CLERKS
    assert let_in(callers, "POST", "/api/v1/points?replace=1", json=points) == CLERKS


def test_each_kind_of_upload_takes_the_role_of_the_route_that_enters_one_row_of_it(callers):
    (kinds,) = (
        each["enum"]
        for each in callers["read"].get("/openapi.json").json()["components"]["schemas"].values()
        if "assignments" in each.get("enum", ())
    )
    sent = {"content": b"", "headers": {"Content-Type": "application/octet-stream"}}
    for kind in kinds:
        by_row = let_in(callers, "POST", f"/api/v1/{kind}", json={}) - {"ingest"}
        assert let_in(callers, "POST", f"/api/v1/uploads?name=a.csv&kind={kind}", **sent) == by_row == CLERKS


def test_a_clerk_undoes_whatever_a_clerk_can_do_but_no_price(sqlite_store, callers):
    office = using(sqlite_store, "office")
    office.billing.set_plan("Basic", per_km="1", currency="EUR")
    office.add_points(records(drive(10, odometer=sound), "van"))
    office.add_points(records(drive(12, odometer=sound), "van"), replace=1)
    office.events.add_package(package(*activity("DRIVE", "03T08:00", "03T09:00", vin="van", plate=None)))
    office.events.load_master_data({"drivers": [{"id": "d1"}]})
    office.set_vehicle("van", name="Blue", aliases=["jt808:139"])
    office.unbind("jt808:139")
    office.mark_trip(office.trips("2026-06-02", "2026-06-02")[0]["id"], "private")
    office.billing.accept("van", "2026-06", reason="seen")
    office.exclude("van", "2026-06-02T12:10", "2026-06-03", reason="towed")
    office.adjust("van", "2026-06-02", 2, reason="yard")
    office.add_reading("van", 1000, "2026-06-02T12:00")
    office.add_reading("van", 1011, "2026-06-03", settle=True)
    office.set_service("van", 5000)
    office.set_priority("http")
    office.load_zones(geojson(depot=[band(0, 5)]))
    office.billing.set_customer("Acme")
    office.billing.assign("van", "Acme", "2026-06-01", plan="Basic")

    def undo(role, line):
        return callers[role].post("/api/v1/undo", json={"correction": line["id"]})

    plan, *others = office.log()
    for line in reversed(others):
        reply = undo("clerk", line)
        assert reply.status_code == 200, (line, reply.text)
    assert (undo("clerk", plan).status_code, len(office.billing.plans())) == (403, 1)
    assert (undo("write", plan).status_code, office.billing.plans()) == (200, [])


def test_a_token_that_reads_nothing_cannot_sign_in_or_be_a_customers(sqlite_store, port, mileage):
    token = tokens.create(sqlite_store, "feed", Role.INGEST)
    assert caller(port).post("/session", json={"token": token}, headers={"Mileage-Page": "1"}).status_code == 403
    mileage("customer", "Acme")
    assert "give --role read" in mileage("token", "create", "a", "--role", "ingest", "--customer", "Acme").stderr


NOT_LOCAL = [
    {"Host": "stranger.test"},
    {"Host": "localhost.stranger.test:8080"},
    {"Origin": "https://stranger.test"},
    {"Origin": "null"},
    {"Forwarded": "for=192.0.2.1"},
    {"Via": "1.1 proxy"},
    {"X-Forwarded-Host": "fleet.test"},
    {"X-Forwarded-Proto": "https"},
    {"X-Original-URL": "/"},
    {"CDN-Loop": "cloudflare"},
    {"Tailscale-User-Login": "someone"},
    *({name: "192.0.2.1"} for name in ("X-Forwarded-For", "X-Real-IP", "X_Real_IP", "True-Client-IP")),
    *({name: "192.0.2.1"} for name in ("CF-Connecting-IP", "X-Envoy-External-Address")),
]
LOCAL = [{}, {"Host": "localhost:8080"}, {"Host": "[::1]:8080"}, {"Origin": "http://localhost"}, {"X-Request-ID": "7"}]


def check_answers_only_this_machine(port, path):
    with caller(port) as client:
        assert [each for each in NOT_LOCAL if client.get(path, headers=each).status_code != 403] == []
        assert [each for each in LOCAL if client.get(path, headers=each).status_code != 200] == []
    with socket.create_connection(("127.0.0.1", port), timeout=30) as like_nginx:
        like_nginx.sendall(f"GET {path} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n\r\n".encode())
        assert like_nginx.recv(100).split()[1] == b"403"


def test_with_no_token_the_server_answers_no_proxy_and_no_other_host(sqlite_store, port):
    check_answers_only_this_machine(port, "/api/v1/fleet")
    with caller(port, tokens.create(sqlite_store, "reader", Role.READ)) as reader:
        assert {reader.get("/api/v1/fleet", headers=each).status_code for each in NOT_LOCAL} == {200}


def test_with_no_login_flower_answers_no_proxy_and_no_other_host(stack):
    port = free_port()
    stack.start("flower", "--port", str(port)).ready(port, "/healthcheck")
    for path in ("/api/tasks", "/tasks"):
        check_answers_only_this_machine(port, path)
