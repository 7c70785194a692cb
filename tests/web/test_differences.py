"""Two databases that differ only outside a customer's rentals give that customer's token the same bytes."""

import io
import itertools
import zipfile
from datetime import UTC, datetime

import pytest
from pypdf import PdfReader

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.api.database import using
from tests.drives import at, drive, point, put, sound
from tests.events.making import activity, package
from tests.jobs.making import job, settled
from tests.timeline.cuts import band, geojson
from tests.web.serving import caller, every_route, serving

HOUR_MS = 3_600_000
GIVEN = {
    "vehicle": ["van", "bus", "other-car", "LATER-PLATE", None],
    "date": [f"2026-06-0{day}" for day in range(1, 7)],
    "from": ["2026-06-01"],
    "to": ["2026-06-30"],
    "until": ["2026-07-01"],
    "month": ["2026-06", "2026-07", None],
    "id": ["early", "done", "open", "waiting", "afterwards", "elsewhere", "now", "theirs"],
    "name": ["a.csv"],
    "driver": ["AT:OTHER"],
}
"""A route that needs any other parameter fails the walk until that is added here."""
TRIED = {
    "format": ["csv", "xlsx", "pdf", "geojson"],
    "search": ["later"],
    "by": ["period", "zone", "group", "driver"],
    "customer": ["Other Ltd"],
    "group": ["theirs"],
    "source": ["file", "later-source"],
    "status": ["active", "queued", "finished"],
    "as_of": ["1"],
    "attention": ["silent", "odometer_back"],
    "merged": [True],
    "total": [True],
}


def parked(km, start, minutes):
    return [point(60 * minute, km, 0, sound(km), start=at(start)) for minute in range(minutes)]


def enter_rentals(store, hour_ms):
    """Acme has the van from km 100 to km 190, and parks it before each handover. It has had the bus for some hours."""
    office = using(store, "office")
    office.billing.set_plan("Basic", per_km="1", currency="EUR")
    office.billing.assign("van", "Acme", "2026-06-02T10:00", "2026-06-04T12:00", plan="Basic")
    office.billing.assign("van", "Acme", "2026-06-20", "2026-06-22", plan="Basic")
    office.set_vehicle("van", plate="OWN-PLATE")
    put(store, parked(100, "2026-06-02T10:00:30", 20), "van", "file")
    for start, from_km in (("02T11:00", 100), ("03T08:00", 130), ("04T08:00", 160)):
        put(store, drive(30, at(f"2026-06-{start}"), from_km, sound, 60), "van", "file")
    put(store, parked(190, "2026-06-04T11:40:30", 20), "van", "file")
    put(store, drive(5, at("2026-06-21T08:00"), 190, sound, 60), "van", "file")

    office.billing.assign("bus", "Acme", store.calendar.show(hour_ms - 3 * HOUR_MS))
    put(store, drive(20, hour_ms - 2 * HOUR_MS, 500, sound, 60), "bus", "file")
    own = [
        job(110, id="early", start="06:00"),
        job(120, 140, id="done", start="10:30"),
        job(170, 210, 900, id="open", start="10:40"),
        job(205, id="waiting", start="10:50"),
        job(200, id="afterwards") | {"started_at": "2026-06-23T08:00"},
        job(1005, id="elsewhere", vehicle="other-car"),
        job(510, 560, id="now", vehicle="bus") | {"started_at": store.calendar.show(hour_ms - 2 * HOUR_MS)},
    ]
    office.jobs.put_all([each | {"customer": "Acme"} for each in own])


def enter_the_rest(store, hour_ms):
    """Others leave each vehicle where Acme finds it, so that no km of a silence fall to Acme."""
    office = using(store, "office")
    office.billing.assign("van", "Other Ltd", "2026-05-01", "2026-06-02T10:00")
    office.billing.assign("van", "Other Ltd", "2026-06-04T12:00", "2026-06-20")
    office.billing.assign("other-car", "Other Ltd", "2026-05-01")
    put(store, drive(40, at("2026-06-01T08:00"), 0, sound, 60), "van", "file")
    put(store, drive(60, at("2026-06-02T07:00"), 40, sound, 60) + parked(100, "2026-06-02T09:40:30", 20), "van", "file")
    put(store, drive(9, at("2026-06-01T20:00"), 31, sound, 60), "van", "earlier-source")

    def reset(km):
        return sound(km) if km < 200 else km - 195

    there = drive(30, at("2026-06-04T14:00"), 190, reset, 60)
    back = [point(60 * minute, 220 - minute, 60, 1160 + minute, start=at("2026-06-05T08:00")) for minute in range(31)]
    put(store, parked(190, "2026-06-04T12:00:30", 20) + there + back, "van", "file")
    put(store, drive(30, at("2026-06-04T14:00"), 190, sound, 60), "van", "later-source")
    put(store, drive(7, at("2026-06-24T08:00"), 195, sound, 60), "van", "file")
    for day in range(1, 8):  # enough trips for the fleet to learn a pace
        put(store, drive(40, at(f"2026-06-0{day}T13:00"), 960 + 40 * day, sound, 60), "other-car", "file")
    put(store, drive(30, hour_ms - 4 * HOUR_MS, 470, lambda km: sound(km) - 400 * (km < 480), 60), "bus", "file")

    office.set_vehicle("van", plate="LATER-PLATE", group="theirs", name="their name", start="2026-06-04T13:00")
    office.set_vehicle("van", plate="OWN-PLATE", start="2026-06-19")
    office.set_vehicle("van", plate="LAST-PLATE", start="2026-06-22")
    office.load_zones(geojson(depot=[band(0, 500)]))
    office.events.add_package(package(*activity("DRIVE", "05T08:00", "05T09:00", vin="van", plate=None, card="OTHER")))
    office.jobs.put("theirs", job(5000, start="05:00", customer="Other Ltd"))
    office.adjust("van", "2026-06-04", 3, reason="theirs", source="file", at="23:00")


def content(reply):
    """Without the time at which a file was written."""
    kind = reply.headers.get("content-type", "")
    if "pdf" in kind:
        return [page.extract_text() for page in PdfReader(io.BytesIO(reply.content)).pages]
    if "sheet" in kind:
        book = zipfile.ZipFile(io.BytesIO(reply.content))
        return [book.read(name) for name in book.namelist() if not name.startswith("docProps")]
    return reply.text


def queries(parameters):
    needed = [each["name"] for each in parameters if each["required"] or each["name"] in ("vehicle", "month")]
    extras = [{}, *({each["name"]: value} for each in parameters for value in TRIED.get(each["name"], ()))]
    for values, extra in itertools.product(itertools.product(*(GIVEN[name] for name in needed)), extras):
        yield {name: value for name, value in zip(needed, values, strict=True) if value} | extra


def everything_seen(store):
    """The status, headers and content of each reply to Acme's token, by what was asked."""
    settled(store)
    seen = {}
    with serving(store) as port, caller(port, tokens.create(store, "acme", Role.READ, "ACME")) as acme:
        described = acme.get("/openapi.json").json()["paths"]
        for method, path in every_route():
            for query in queries(described.get(path, {}).get(method.lower(), {}).get("parameters", [])):
                address = path.replace("{id}", query.pop("id")) if "{id}" in path else path
                reply = acme.request(method, address, params=query)
                assert reply.status_code < 500, (address, query)
                headers = [reply.headers.get(name) for name in ("content-disposition", "mileage-notice")]
                seen[f"{method} {reply.url.raw_path.decode()}"] = reply.status_code, headers, content(reply)
                if reply.status_code == 403:
                    break
    return seen


@pytest.fixture
def alone(opened, migrated_sqlite, tmp_path):
    """A second database, of Acme's rentals alone."""
    return opened(migrated_sqlite.copy_to(tmp_path / "alone.db"))


@pytest.mark.slow_on_mysql
def test_nothing_outside_its_rentals_changes_any_reply_to_a_customer(store, alone):
    hour_ms = int(datetime.now(UTC).timestamp()) // 3600 * HOUR_MS
    for each in (alone, store):
        enter_rentals(each, hour_ms)
    enter_the_rest(store, hour_ms)
    expected, found = everything_seen(alone), everything_seen(store)

    assert '"total_km":95.0' in found["GET /api/v1/statement?month=2026-06"][2]
    assert '"id":"now","done_km":20.0' in found["GET /api/v1/fleet"][2]
    differing = [asked for asked in expected if found[asked] != expected[asked]]
    assert differing == [], f"{expected[differing[0]]}\n{found[differing[0]]}"


def test_a_customers_job_stays_as_it_was_when_the_rental_ended(sqlite_store, port):
    hour_ms = at("2026-07-01T12:00")
    enter_rentals(sqlite_store, hour_ms)
    enter_the_rest(sqlite_store, hour_ms)
    using(sqlite_store).jobs.delete("theirs")
    with caller(port, tokens.create(sqlite_store, "acme", Role.READ, "ACME")) as acme:
        jobs = {each["id"]: each for each in acme.get("/api/v1/jobs").json()["items"]}

    assert {name: (each["status"], each["done_km"]) for name, each in jobs.items()} == {
        "early": ("finished", 10),
        "done": ("finished", 40),
        "open": ("active", 50),
        "waiting": ("queued", 0),
        "elsewhere": ("queued", 0),
        "afterwards": ("queued", 0),
        "now": ("active", 20),
    }
    assert [stop["arrived_at"] for stop in jobs["open"]["stops"]] == ["2026-06-04T08:10:00+08:00", None, None]
    assert jobs["open"]["position_at"] == "2026-06-04T11:59:30+08:00"
    assert using(sqlite_store).jobs.get("open")["stops"][1]["arrived_at"] == "2026-06-04T14:20:00+08:00"
