"""A customer's token, on every route."""

import io
import itertools
import re
import time

import pytest
from openpyxl import load_workbook
from pypdf import PdfReader

from mileage.accounts import tokens
from tests.billing.driving import drives
from tests.drives import KM_PER_DEGREE, drive, put, sound
from tests.events.making import activity, package
from tests.jobs.making import job
from tests.timeline.cuts import band, geojson
from tests.web.test_writes import client

OPEN_TO_CUSTOMERS = {"fleet", "about", "days", "explanation", "track", "history", "distance", "trips"}
OPEN_TO_CUSTOMERS |= {"closes", "statements", "statement", "documents", "jobs"}
OPEN_TO_CUSTOMERS |= {"answers", "charges"}
WRITTEN_BY_CUSTOMERS = {"confirmations", "disputes"}
GIVEN = {
    "vehicle": ["van", "secret-car", "secret-ca", "PLATE-SECRET", None],
    "date": ["2026-06-01", "2026-06-02", "2026-06-03", "2026-06-04", "2026-06-05"],
    "from": ["2026-06-01"],
    "to": ["2026-06-30"],
    "until": ["2026-07-01"],
    "month": ["2026-06", "2026-07", None],
    "number": [None, 1, 2],
    "id": [1],
    "driver": ["AT:SECRET"],
}
"""A route that needs any other parameter fails the walk until that is added here."""
OFTEN_GIVEN = {"vehicle", "month", "number"}
TRIED = {
    "format": ["csv", "xlsx", "pdf", "geojson"],
    "search": ["secret"],
    "language": ["zh"],
    "by": ["zone", "group", "period", "driver", "organisation", "country"],
    "customer": ["Secret Ltd"],
    "group": ["secret group", "secret"],
    "source": ["file", "other"],
    "as_of": ["1", "999999"],
    **{name: [True] for name in ("total", "merged", "accepted")},
}


@pytest.fixture
def acme(store, office, database_url, serve):
    """Acme has the van from km 120 to km 330 of its road, and each handover is in mid-drive."""
    starts = [f"2026-06-0{day}T08:00" for day in range(1, 6)]
    drives(store, "van", *((start, 70 * number, 70 * number + 70) for number, start in enumerate(starts)))
    drives(store, "secret-car", (starts[2], 1000, 1077))
    office.set_vehicle("van", plate="PLATE-SECRET", group="secret group", name="secret name", start="2026-06-10")
    office.load_zones(geojson(secret_depot=[band(0, 500)]))
    office.billing.set_plan("secret plan", per_km="1", currency="EUR")
    office.billing.set_plan("Basic", per_km="0.10", currency="EUR")
    office.billing.assign("van", "Secret Ltd", "2026-05-01", "2026-06-02T08:50")
    office.billing.assign("van", "Acme", "2026-06-02T08:50", "2026-06-05T08:50", plan="Basic")
    office.billing.assign("van", "Secret Ltd", "2026-06-05T08:50")
    office.billing.assign("secret-car", "Secret Ltd", "2026-06-01", plan="secret plan", contract="secret-1")
    office.billing.credit("Secret Ltd", 5, reason="secret credit")
    office.billing.waive("van", "2026-06-05T09:00", "2026-06-06", reason="secret waiver")
    office.mark_trip(office.trips("2026-06-03", "2026-06-03", vehicle="van")[0]["id"], "business", note="secret note")
    office.events.add_package(package(*activity("DRIVE", "03T08:00", "03T09:00", vin="van", plate=None, card="SECRET")))
    office.jobs.put_all([job(200, id="secret job", start="08:55", customer="Secret Ltd"), job(900, id=1)])
    office.billing.close("2026-06", force=True)
    office.billing.dispute(2, 1, "secret words")
    office.adjust("van", "2026-06-03", 2, reason="secret reason")
    with client(serve(database_url).web, tokens.create(store, "acme", tokens.Role.WRITE, "ACME")) as made:
        yield made


def readable(reply):
    kind = reply.headers.get("content-type", "")
    if "pdf" in kind:
        return " ".join(page.extract_text() for page in PdfReader(io.BytesIO(reply.content)).pages)
    return (
        str([list(sheet.values) for sheet in load_workbook(io.BytesIO(reply.content))])
        if "sheet" in kind
        else reply.text
    )


def test_no_route_download_or_error_shows_a_customer_what_is_not_its_own(acme):
    answered, own = set(), (30 + 119.9 / KM_PER_DEGREE, 30 + 330.1 / KM_PER_DEGREE)
    for path, methods in acme.get(acme.base_url.join("/openapi.json")).json()["paths"].items():
        path = path.removeprefix("/api/v1/").replace("/api/", "../")
        for method in methods.keys() - {"get"}:
            assert acme.request(method, path, json={}).status_code == (422 if path in WRITTEN_BY_CUSTOMERS else 403)
        parameters = methods.get("get", {}).get("parameters", [])
        needed = [each["name"] for each in parameters if each["required"] or each["name"] in OFTEN_GIVEN]
        extras = [{}, *({each["name"]: value} for each in parameters for value in TRIED.get(each["name"], ()))]
        for values, extra in itertools.product(
            itertools.product(*map(GIVEN.__getitem__, needed)), extras * ("get" in methods)
        ):
            query = {name: value for name, value in zip(needed, values, strict=True) if value} | extra
            reply = acme.get(path.replace("{id}", str(query.pop("id"))) if "{id}" in path else path, params=query)
            seen, where = f"{readable(reply)} {reply.headers}", (path, query, reply.text[:300])
            assert reply.status_code < 500, where
            assert "secret" not in seen.lower(), where
            assert all(own[0] <= float(lat) <= own[1] for lat in re.findall(r"(?<![\d.:])[34]\d\.\d{5,}", seen)), where
            assert not re.search(r"\b(77|350|352|429|1000|1070|1350)\.0", seen), where
            answered |= {path} if reply.status_code == 200 else set()
            if reply.status_code == 403:
                break
    assert answered == OPEN_TO_CUSTOMERS
    assert acme.get(acme.base_url.join("/metrics")).status_code == 403


def test_to_a_customer_the_document_of_another_is_like_one_that_was_never_issued(acme, office):
    assert [row["customer"] for row in office.billing.documents()] == ["Acme", "Secret Ltd"]
    assert [row["number"] for row in acme.get("documents").json()["items"]] == [1]
    assert [(row["number"], row["amount"]) for row in acme.get("charges").json()["items"]] == [(1, 21)]
    assert acme.get("documents?month=2026-07").json()["items"] == []
    assert acme.get("statement?number=1").json() == office.billing.statement("2026-06", "Acme")
    assert acme.get("statement?number=1&format=pdf").content.startswith(b"%PDF")
    theirs = acme.get("statement?number=2")
    missing = acme.get("statement?number=3")
    assert (theirs.status_code, theirs.text.replace("2", "3")) == (404, missing.text)
    assert acme.get("statement?number=1&month=2026-06").status_code == 400


def test_a_customer_sees_all_of_its_own_part(acme, store, office):
    def items(path, **query):
        return acme.get(path, params={"from": "2026-06-01", "to": "2026-06-30"} | query).json()["items"]

    assert [(row["date"][8:], row["distance_km"]) for row in items("days")] == [
        ("02", 20),
        ("03", 72),
        ("04", 70),
        ("05", 50),
    ]
    assert [row["distance_km"] for row in items("days", **{"from": "2026-06-05"})] == [50]
    assert [row["distance_km"] for row in items("trips")] == [20, 70, 2, 70, 50]
    assert len(items("history", vehicle="van")) == 21 + 71 + 71 + 50
    assert acme.get("distance?vehicle=van&from=2026-01-01&until=2026-12-01").json()["distance_km"] == 212
    for day, km in (("02", [20]), ("03", [70, 2]), ("05", [50])):
        assert [
            each["km"] for each in acme.get(f"explanation?vehicle=van&date=2026-06-{day}").json()["stretches"]
        ] == km
        assert [
            each["km"]
            for each in acme.get(f"explanation?vehicle=van&date=2026-06-{day}").json()["itinerary"]
            if each["km"]
        ] == km
    assert acme.get("statement?month=2026-06").json() == office.billing.statement("2026-06", "Acme")
    assert [row["total_km"] for row in acme.get("statements?month=2026-07").json()["items"]] == [2]
    assert acme.get("fleet").json()["vehicles"] == []

    start_ms = int(time.time()) * 1000 - 3_600_000
    office.billing.assign("bus", "Acme", store.calendar.show(start_ms + 1_800_000))
    put(store, drive(20, start_ms, 0, sound), "bus")
    assert acme.get("fleet").json()["vehicles"] == []
    put(store, drive(20, start_ms + 1_200_000, 20, sound), "bus")
    (bus,) = acme.get("fleet").json()["vehicles"]
    assert (0 < bus["last_day_km"] <= 10, bus["lat"]) == (True, pytest.approx(30 + 40 / KM_PER_DEGREE))
