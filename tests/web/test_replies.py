"""Every route's real replies against its model, and files that are sent."""

import gzip
import time
from datetime import timedelta

import pytest
import sqlalchemy as sa
from pydantic import TypeAdapter

from mileage.accounts import tokens
from mileage.core.point import Arrival, Terminal
from mileage.days import upkeep
from mileage.days.record import record
from mileage.simulation import tachograph
from tests.drives import NOON, as_csv, drive, km_by_day, point, put, records, sound
from tests.events.making import activity, event, package, request
from tests.events.test_master_data import PEOPLE
from tests.jobs.making import job
from tests.sending.post_office import PostOffice
from tests.timeline.cuts import band, geojson
from tests.web.test_writes import client
from workers.web.models.fields import Error
from workers.web.server import ROUTES

JUNE, FILE = "from=2026-06-01&to=2026-06-30", {"Content-Type": "application/octet-stream"}
HUB = "../eventhub/acquisition/"
WRITES = [
    ("points?dry_run=true", records(drive(3), "car")),
    ("points", records(drive(3), "car")),
    ("uploads?name=a.csv", as_csv(records(drive(3), "bus")).encode()),
    ("uploads?name=a.csv&kind=readings", b"vehicle,time,km\nvan,2026-06-01 08:00,100\n"),
    ("undo", {"import": 1}),
    ("readings", {"vehicle": "van", "km": 112, "at": "2026-06-03"}),
    ("exclusions", {"vehicle": "van", "from": "2026-06-02T12:09", "until": "2026-06-03", "reason": "towed"}),
    ("services", {"vehicle": "van", "km": 200}),
    ("vehicles", {"vehicle": "van", "group": "north", "plate": "A1", "aliases": ["jt808:1"]}),
    ("vehicles/unbind", {"alias": "jt808:1"}),
    ("admissions", {"ids": [1]}),
    ("priorities", {"sources": ["jt808"]}),
    ("zones", geojson(a=[band(0, 5)], b=[band(6, 7)])),
    ("zones/remove", {"name": "b"}),
    ("plans", {"name": "basic", "per_km": "0.5", "currency": "EUR", "tiers": {"2": "0.4"}}),
    ("issuer", {"name": "Harbour Leasing", "email": "bills@harbour.example", "seal": True}),
    ("customers", {"customer": "Acme", "reference": "4711"}),
    ("assignments", {"vehicle": "van", "customer": "Acme", "from": "2026-06-01", "plan": "basic"}),
    ("assignments/end", {"vehicle": "van", "from": "2026-08-01"}),
    ("acceptances", {"vehicle": "van", "date": "2026-06", "reason": "parked"}),
    ("jobs", [job(2, id="a", customer="Acme"), job(3, 900, id="b"), job(5, id="c")]),
    ("jobs/update", {"where": {"ids": ["c"]}, "set": {"ended_at": "2026-06-03"}}),
    ("jobs/delete", {"where": {"ids": ["c"]}}),
    ("closes", {"month": "2026-06", "force": True}),
    ("mails", {"number": 1}),
    ("confirmations", {"number": 1}),
    ("disputes", {"number": 1, "line": 1, "text": "too far"}),
    ("waivers", {"vehicle": "van", "from": "2026-06-02T12:00", "until": "2026-06-02T12:01", "reason": "workshop"}),
    ("credits", {"customer": "Acme", "amount": "1.50", "reason": "goodwill"}),
    ("reissues", {"month": "2026-06", "customer": "Acme", "reason": "waived", "force": True}),
    ("adjustments", {"vehicle": "van", "date": "2026-06-02", "km": 2, "reason": "yard"}),
    ("master-data", PEOPLE),
    (HUB + "packages", package(*activity("DRIVE", "02T12:00", "02T12:10", vin="van"), event("02T12:00", card="C5"))),
    ("drivers/erase", {"driver": "AT:C5"}),
    (HUB + "tachograph/imports/plan", request()),
    (HUB + "tachograph/imports/start", request()),
]
READS = f"""fleet fleet?{JUNE}&limit=1 about days?{JUNE}&total=true days?{JUNE}&by=group days?{JUNE}&by=zone&total=true
days?{JUNE}&merged=true&by=week&vehicle=van&vehicle=x days?{JUNE}&as_of=2099-01-01
explanation?vehicle=van&date=2026-06-02
track?vehicle=van&date=2026-06-02 history?vehicle=van&{JUNE} distance?vehicle=van&from=2026-06-01&until=2026-06-03
trips?{JUNE} trips?{JUNE}&format=geojson priorities zones zones?format=geojson vehicles changes log log/days?id=3
imports readings odometers plans customers assignments review?month=2026-07 closes statements?month=2026-07
statement?month=2026-06&customer=Acme statement?month=2026-07&customer=Acme speed-map?{JUNE} fast-passes?{JUNE}
events?{JUNE} activities?driver=d-4&{JUNE} drivers organisations packages tachograph-runs issuer
days?{JUNE}&by=driver&total=true days?{JUNE}&by=organisation days?{JUNE}&by=country
mails answers
contracts waivers credits charges documents statement?number=1 statement?number=2 statement?number=3
findings findings?all=true terminals jobs jobs/{{id}} jobs/{{id}}/track"""


@pytest.fixture
def api(store, database_url, serve, tmp_path):
    tachograph.create(sa.create_engine(depot := f"sqlite:///{tmp_path}/depot.db", poolclass=sa.NullPool))
    with PostOffice() as post:
        port = serve(database_url, TACHOGRAPH_DATABASE_URL=depot, MILEAGE_SMTP_URL=post.url).web
        with client(port, tokens.create(store, "dispatch", tokens.Role.WRITE)) as made:
            yield made


def test_every_reply_is_exactly_what_its_model_says(api, store, office):
    def check(reply):
        assert reply.status_code == 200, reply.text
        assert reply.json().get("items", reply.json().get("features", [1])), reply.url
        checked.add(route := (reply.request.method, reply.url.path))
        TypeAdapter(models[route]).validate_json(reply.content, strict=True, extra="forbid")

    routes = [route for each in ROUTES for route in each.router.routes if route.include_in_schema]
    models, checked = {(*route.methods, route.path): route.response_model for route in routes}, set()
    put(store, [*drive(10, odometer=sound), point(305, 500, 60)], "van")
    put(store, [point(5 * step, step / 6, 160, start=NOON) for step in range(7)], "racer")
    record(
        store,
        [Arrival("file", f"slow{n}", "", [point(20 * step, step / 6, 30) for step in range(7)]) for n in range(30)],
    )
    record(store, [Arrival("mqtt", "racer", "", drive(1), Terminal("mqtt", "racer", "mqtt"))])
    trip = office.trips("2026-06-01", "2026-06-30", vehicle="van")[0]
    check(api.put("jobs/{id}", json=job(1, vehicle="racer")))
    office.billing.set_customer("Acme", email="ap@acme.example")
    for path, body in WRITES:
        check(api.post(path, content=body, headers=FILE) if isinstance(body, bytes) else api.post(path, json=body))
    check(api.post("marks", json={"trip": trip["id"], "purpose": "private"}))
    while upkeep.run_round(store, int(time.time()) + 1000, upkeep.UpkeepProgress(), timedelta(0)):
        pass
    for path in READS.split():
        check(api.get(path))
    check(api.delete("jobs/{id}"))
    assert models.keys() - checked == {("GET", "/api/v1/frames")}  # which the tests of the history check
    for reply in (api.get("days"), api.get("fleet?from=2026-06-01"), api.post("points", json=[{}])):
        assert Error.model_validate_json(reply.content, extra="forbid").error
    document = api.get(api.base_url.join("/openapi.json")).json()
    replies = [
        each["responses"]["200"]["content"] for methods in document["paths"].values() for each in methods.values()
    ]
    assert all(form["schema"] for each in replies for form in each.values())


def test_a_sent_file_goes_by_its_own_name_and_a_bad_one_stores_nothing(api, store, office):
    def send(query, content):
        return api.post(f"uploads?{query}", content=content, headers=FILE)

    rows = as_csv(records(drive(10), "van")).replace("time", "when?").encode()
    for query, cause in [
        ("name=../a.csv", "without its folder"),
        ("name=a.csv&column=tim=x", "FIELD=NAME"),
        ("name=a.csv&column=time=x", "a.csv: there is no column 'x'"),
        ("name=a.xlsx", "a.xlsx: it is not a whole xlsx"),
        ("name=a.csv&kind=customers&dry_run=true", "only points can be previewed"),
        ("name=a.csv&kind=vehicles", "a.csv: the column"),
    ]:
        reply = send(query, rows)
        assert (reply.status_code, cause in reply.text, "mileage-upload" in reply.text) == (400, True, False), (
            reply.text
        )
    assert km_by_day(store) == {}
    stored = send("name=六月.csv.gz&column=time=when?&source=mail", gzip.compress(rows)).json()
    assert (stored["new"], stored["notes"][0][:10], km_by_day(store)) == (
        61,
        "六月.csv.gz:",
        {("van", "2026-06-02"): 10},
    )
    send("name=list.csv&kind=vehicles", b"vehicle,name\nvan,Blue\n")
    assert [line["what"] for line in office.log()][-3:-1] == [
        f"import {stored['id']}, as source mail: 六月.csv.gz",
        "1 row from list.csv",
    ]
