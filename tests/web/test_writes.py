"""Tokens, posted points and corrections over HTTP."""

import json
import re

import httpx
import pytest
import sqlalchemy as sa

from mileage.accounts import account_schema, tokens
from tests.drives import days, drive, put, records, sound

SHARED = "twelve-letters-or-more"


def client(port, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", headers=headers, trust_env=False, timeout=60)


@pytest.fixture
def api(store, database_url, serve):
    with client(serve(database_url).web, tokens.create(store, "dispatch", tokens.Role.WRITE)) as made:
        yield made


def test_once_a_token_exists_every_route_needs_one_and_only_a_writer_writes(mileage, tmp_path, serve):
    url = f"sqlite:///{tmp_path}/cli.db"
    port = serve(url).web
    paths = client(port).get(f"http://127.0.0.1:{port}/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    reads = [route for route in routes if route[0] == "get"] + [
        ("get", path) for path in ("/", "/metrics", "/openapi.json")
    ]
    writes = [route for route in routes if route[0] != "get"]

    def refusals(some, token=None, at=port):
        with client(at, token) as one:
            found = {one.request(method, f"http://127.0.0.1:{at}{path}", json={}).status_code for method, path in some}
        return {status if status in (401, 403) else "in" for status in found}

    assert (refusals(reads), refusals(writes)) == ({"in"}, {401})
    reader, writer = (mileage("token", "create", role, "--role", role).stdout for role in ("read", "write"))
    assert re.fullmatch(r"\w+\n", reader)
    reader, writer = reader.strip(), writer.strip()
    assert (refusals(reads + writes), refusals(reads + writes, "wrong")) == ({401}, {401})
    assert (refusals(reads, reader), refusals(writes, reader), refusals(routes, writer)) == ({"in"}, {403}, {"in"})
    assert refusals([("get", "/healthz"), ("get", "/readyz")]) == {"in"}

    other = serve(url, MILEAGE_WEB_TOKEN=SHARED).web
    assert (refusals(reads, SHARED, other), refusals(writes, SHARED, other)) == ({"in"}, {403})
    assert "already a token" in mileage("token", "create", "read", "--role", "read").stderr
    mileage("token", "revoke", "read"), mileage("token", "revoke", "write")
    assert (refusals(reads, writer), refusals(reads)) == ({401}, {401})
    listed = json.loads(mileage("token", "list", "--format", "json").stdout)
    assert [(each["name"], bool(each["revoked"])) for each in listed] == [("read", True), ("write", True)]


def test_a_token_is_stored_only_as_its_hash(store):
    token = tokens.create(store, "a", tokens.Role.READ)
    with store.engine.connect() as connection:
        assert token[-20:] not in str(connection.execute(sa.select(account_schema.tokens)).all())


def test_bad_points_an_adjustments_time_and_force_work_over_http(api, store):
    def km_after(path, **body):
        reply = api.post(path, json={"vehicle": "van", "reason": "x", **body})
        return round(days(store)[0]["distance_km"], 1) if reply.status_code == 200 else reply.json()

    put(store, drive(60, odometer=sound), "van")
    period = {"from": "2026-06-02T12:10", "until": "2026-06-02T12:20"}
    assert (km_after("exclusions", **period, bad_points=True), km_after("exclusions", **period)) == (60, 50)
    assert km_after("adjustments", date="2026-06-02", km=5, at="12:30") == 55
    km_after("readings", km=1000, at="2026-06-02T12:00")
    mistyped = {"km": 1190, "at": "2026-06-02T13:00", "settle": True}
    assert "If they are right, force it" in str(km_after("readings", **mistyped))
    assert km_after("readings", **mistyped, force=True) == 190

    sheet = b"vehicle,time,km,settle\nvan,2026-06-02 14:00,1380,yes\n"
    for query, is_taken in (("readings", False), ("vehicles&force=true", False), ("readings&force=true", True)):
        reply = api.post(
            f"uploads?name=a.csv&kind={query}", content=sheet, headers={"Content-Type": "application/octet-stream"}
        )
        assert (reply.is_success, reply.is_client_error) == (is_taken, not is_taken), reply.text


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_master_data_and_jobs_are_uploaded_as_sheets_and_undone_by_the_replys_id(api):
    def upload(kind, content):
        headers = {"Content-Type": "application/octet-stream"}
        return api.post(f"uploads?name=a.csv&kind={kind}", content=content, headers=headers)

    def listed():
        drivers = [row["cards"] for row in api.get("drivers").json()["items"]]
        return drivers, [job["id"] for job in api.get("jobs").json()["items"]]

    tours = "job;vehicle;start;lat;lon\nJ-1;van;2026-06-02 08:00;30,1;120,1"
    assert "\\na.csv, line 2: 'XY' is no nation" in upload("master-data", "name,card,nation\nAnna,A1,XY").text
    assert "It looks like a list of jobs: upload it as that" in upload("master-data", tours).text
    replies = [upload("master-data", "name,card,nation\nAnna,A1,A").json(), upload("jobs", tours).json()]
    assert listed() == (["AT:A1"], ["J-1"])
    for reply in replies:
        api.post("undo", json={"correction": reply["id"]})
    assert listed() == ([], [])


def test_points_and_every_correction_work_over_http_and_are_logged_under_the_tokens_name(api, store):
    def post(path, body, **query):
        reply = api.post(path, json=body, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def km():
        return [day["distance_km"] for day in api.get("days?from=2026-06-01&to=2026-06-30").json()["items"]]

    as_text = [
        {name: "" if value is None else str(value) for name, value in row.items()} for row in records(drive(10), "van")
    ]
    assert (post("points", as_text, dry_run=True)["changes"][0]["after_km"], km()) == (10, [])
    assert (post("points", as_text)["new"], post("points", records(drive(10), "van"))["repeated"], km()) == (
        61,
        61,
        [10],
    )
    assert [row["month_km"] for row in api.get("fleet").json()["vehicles"]] == [0]
    revision = api.get("changes?after=0").json()["next_after"]
    post("undo", {"import": 2})
    assert (post("points", records(drive(12), "van"), replace=1)["id"], km()) == (3, [12])
    post("exclusions", {"vehicle": "van", "from": "2026-06-02T12:08", "until": "2026-06-03", "reason": "towed"})
    adjusted = post("adjustments", {"vehicle": "van", "date": "2026-06-02", "km": 2, "reason": "yard"})
    assert km() == [10]
    post("undo", {"correction": adjusted["id"], "reason": "not ours"})
    post("readings", {"vehicle": "van", "km": 100, "at": "2026-06-01"})
    post("readings", {"vehicle": "van", "km": 107, "at": "2026-06-03", "settle": True})
    post("services", {"vehicle": "van", "km": 200})
    assert (km(), api.get("odometers").json()["items"][0]["to_service_km"]) == ([7], 93)
    assert [row["result"] for row in api.get("readings?vehicle=van").json()["items"]] == ["not compared", "settled"]
    assert api.get(f"days?from=2026-06-01&to=2026-06-30&as_of={revision}").json()["items"][0]["distance_km"] == 10
    lines = api.get("log?vehicle=van").json()["items"]
    assert ({line["who"] for line in lines}, len(lines)) == ({"dispatch"}, 10)
    assert api.get(f"log/days?id={adjusted['id']}").json()["items"][0]["after_km"] == 10
    assert [each["status"] for each in api.get("imports").json()["items"]] == ["replaced", "undone", "done"]
    adjustment = {"vehicle": "van", "date": "2026-06-02", "km": 2, "reason": "x"}
    assert api.post("adjustments?dry_run=true", json=adjustment).status_code == 400
    assert api.post("adjustments", json=adjustment | {"km": True}).status_code == 422
    assert [api.post("undo", json=body).status_code for body in ({"import": 2}, {"import": 99}, {})] == [400, 404, 400]


def test_each_bad_row_gets_an_error_and_nothing_is_stored(api, store):
    good = records(drive(1))[0]
    faults = [{"lat": "north"}, {"time": None}, {"vehicle": ""}, {"speed": 5}, {"odometer_km": "many"}, {"lon": True}]
    reply = api.post(
        "points", json=[good, *(good | fault for fault in faults), good | {"time": "2099-01-01T00:00Z"}, 7]
    )
    causes = [
        "not a number",
        "time is missing",
        "neither a VIN",
        "'speed' is not one",
        "'many'",
        "lon must",
        "future",
        "object",
    ]
    assert (reply.status_code, [row["index"] for row in reply.json()["rows"]]) == (422, list(range(1, 9)))
    assert [cause in row["error"] for cause, row in zip(causes, reply.json()["rows"], strict=True)] == [True] * 8

    as_json = {"Content-Type": "application/json"}
    for body, headers, status, cause in [
        (b"[", as_json, 400, "JSON list"),
        (b"{}", as_json, 400, "JSON list"),
        (b"[" * 100_000, as_json, 400, "JSON list"),
        (b"[" + b"1," * 50_000 + b"1]", as_json, 400, "50,000 is the most"),
        (iter([b" " * (1 << 20)] * 17), as_json, 413, "16 MB at most"),
        (json.dumps([good]).encode(), {"Content-Type": "text/plain"}, 415, "application/json"),
    ]:
        reply = api.post("points", content=body, headers=headers)
        assert (reply.status_code, cause in reply.json()["error"]) == (status, True), reply.text
    assert (api.post("points", json=[]).status_code, days(store), api.get("log").json()["items"]) == (200, [], [])
