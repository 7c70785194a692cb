"""Jobs over HTTP and on the command line, and what a customer sees of them."""

import io
import json

import pytest
from pypdf import PdfReader

from mileage.accounts import tokens
from tests.drives import drive, put, sound
from tests.jobs.making import job, stop
from tests.web.test_writes import client

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def api(store, database_url, serve):
    with client(serve(database_url).web, tokens.create(store, "dispatch", tokens.Role.WRITE)) as made:
        yield made


def on_jobs(api):
    return {each["vehicle"]: each["job"] and each["job"]["id"] for each in api.get("fleet").json()["vehicles"]}


def test_a_job_is_entered_before_its_vehicle_reports_and_can_be_sent_back_changed_and_deleted(api, store):
    reply = api.put("jobs/订单 1", json=job(30, start="06:00", timezone="Europe/Vienna")).json()
    assert (reply["started_at"], reply["notice"]) == (
        "2026-06-02T12:00:00+08:00",
        "No points have come yet from 'van'.",
    )
    put(store, drive(10, odometer=sound), "VAN")
    put(store, drive(1), "bus")
    bus, van = api.get("fleet").json()["vehicles"]
    assert [bus["job"], *map(van["job"].get, ("id", "done_km", "left_km", "eta"))] == [
        *(None, "订单 1", 10, 26, "2026-06-02T12:49:00+08:00")
    ]
    assert api.put("jobs/订单 1", json=reply | {"vehicle": "bus"}).status_code == 200
    assert on_jobs(api) == {"bus": "订单 1", "van": None}
    assert api.delete("jobs/订单 1").json()["vehicle"] == "bus"
    assert [api.get("jobs/订单 1").status_code, api.delete("jobs/订单 1").status_code] == [404, 404]
    assert on_jobs(api) == {"bus": None, "van": None}


def test_bad_input_is_named_by_its_field_and_stores_nothing(api):
    for field, given in [
        ("stops", job()),
        ("stops", job(*range(101))),
        ("stops[1].lat", job(1, stop(2, lat=91))),
        ("stops[0].lon", job(stop(2, lon=-181))),
        ("stops[0].lat", job(stop(2, lat="nan"))),
        ("stops[0].lat", job(stop(2, lat=0, lon=0))),
        ("stops[0].until", job(stop(2, until="2026-06-02", **{"from": "2026-06-03"}))),
        ("stops[0].name", job(stop(2, name="a\0"))),
        ("timezone", job(1, timezone="Mars/Olympus")),
        ("started_at", job(1, start="12:00 Mars/Olympus")),
        ("started_at", job(1, started_at="1970-01-01T00:00Z")),
        ("ended_at", job(1, ended_at="2099-01-01")),
        ("vehicle", job(1, vehicle=" ")),
        ("id", job(1, id="b")),
    ]:
        reply = api.put("jobs/a", json=given)
        assert (reply.status_code, reply.json()["error"].partition(": ")[0]) == (422, field), reply.text
    assert "unknown field stop" in api.put("jobs/a", json=job(1, stop=[])).json()["error"]
    rows = api.post("jobs", json=[job(1, id="a"), job(id="b"), job(1, id="a"), job(1)]).json()["rows"]
    assert [(row["index"], row["error"].partition(":")[0]) for row in rows] == [(1, "stops"), (2, "id"), (3, "id")]
    assert api.post("jobs/delete", json={"where": {}}).status_code == 422
    assert api.get("jobs").json()["items"] == []


def test_jobs_change_and_go_by_condition_and_the_reply_brings_them_back(api, store):
    def ids(**query):
        return [each["id"] for each in api.get("jobs", params=query).json()["items"]]

    put(store, drive(10, odometer=sound), "van")
    api.post("jobs", json=[job(km, id=km, start=f"12:{km:02}") for km in (2, 4, 30, 40)])
    moved = api.post("jobs/update", json={"where": {"status": "queued"}, "set": {"vehicle": "bus", "customer": "Acme"}})
    assert (len(moved.json()["items"]), ids(customer="ACME", vehicle="bus", status="active")) == (1, ["40"])
    wanted = {"where": {"vehicle": "van", "until": "2026-06-02T12:30"}}
    assert len(api.post("jobs/delete", json=wanted | {"dry_run": True}).json()["items"]) == 2
    assert ids(limit=2, offset=1) == ["4", "30"]
    gone = api.post("jobs/delete", json=wanted).json()["items"]
    assert ids() == ["30", "40"]
    api.post("jobs", json=gone)
    assert api.get("jobs?status=finished").json()["items"] == gone


def test_a_customer_sees_its_own_jobs_their_track_while_it_had_the_vehicle_and_their_names_on_its_statement(
    api, store, office
):
    put(store, drive(20, odometer=sound), "van")
    office.billing.assign("van", "Acme", "2026-06-02T12:05")
    api.post(
        "jobs", json=[job(8, id="<b>own", customer="acme"), job(12, id="other", customer="Other"), job(90, id="z")]
    )
    office.billing.close("2026-06", force=True)
    with client(api.base_url.port, tokens.create(store, "acme", tokens.Role.WRITE, "ACME")) as acme:
        assert [each["id"] for each in acme.get("jobs?vehicle=van").json()["items"]] == ["<b>own"]
        assert [acme.get(path).status_code for path in ("jobs/other", "jobs/other/track")] == [404, 404]
        assert (on_jobs(acme), on_jobs(api)) == ({"van": None}, {"van": "z"})
        (way,) = acme.get("jobs/<b>own/track").json()["features"]
        ends = [way["geometry"]["coordinates"][end][1] for end in (0, -1)]
        assert ends == pytest.approx([stop(5)["lat"], stop(8)["lat"]], abs=1e-5)
        (line,) = acme.get("statement?month=2026-06").json()["lines"]
        assert line["jobs"] == [{"id": "<b>own", "km": pytest.approx(3, abs=0.002)}]
        assert (
            "<b>own ("
            in PdfReader(io.BytesIO(acme.get("statement?month=2026-06&format=pdf").content)).pages[0].extract_text()
        )


def test_the_commands_load_list_change_and_delete(store, database_url, mileage, tmp_path):
    def run(*arguments):
        return mileage("jobs", *arguments, MILEAGE_DATABASE_URL=database_url)

    put(store, drive(10, odometer=sound), "van")
    (file := tmp_path / "jobs.json").write_text(json.dumps([job(4, 30, id="a"), job(40, id="b")]))
    assert run("load", file).stdout == "Stored 2 jobs.\n"
    assert "km 30,10.000,26.000" in run("list", "--status", "active", "--format", "csv").stdout
    assert "2026-06-02T12:04:00+08:00" in run("show", "a").stdout
    assert "Changed 1 job." in run("change", "a", "--end", "2026-06-02T12:06").stderr
    file.write_text(run("delete", "--vehicle", "van", "--format", "json").stdout)
    assert (run("list", "--format", "csv").stdout.count("\n"), run("delete").returncode) == (1, 1)
    run("load", file)
    assert [(each["status"], each["done_km"]) for each in json.loads(run("list", "--format", "json").stdout)] == [
        ("ended", 6),
        ("active", 4),
    ]


def test_the_reply_to_a_deletion_takes_it_back(api):
    api.put("jobs/j", json=job(30))
    assert api.post("jobs", json=api.post("jobs/delete", json={"where": {"ids": ["j"]}}).json()).json()["stored"] == 1


def test_an_ambiguous_date_is_refused_without_naming_an_option_that_the_route_lacks(api):
    assert "like 2026-06-01" in api.put("jobs/j", json=job(1, started_at="02/06/2026 08:00")).text


def test_the_log_names_the_token_that_edited_a_job_and_a_clerk_can_undo_the_edit(api, store):
    with client(api.base_url.port, tokens.create(store, "desk", tokens.Role.CLERK)) as clerk:
        clerk.put("jobs/j", json=job(30))
        (line,) = clerk.get("log").json()["items"]
        assert (line["who"], line["what"]) == ("desk", "entered 1 job: j")
        assert clerk.post("undo", json={"correction": line["id"]}).status_code == 200
        assert clerk.get("jobs").json()["items"] == []
