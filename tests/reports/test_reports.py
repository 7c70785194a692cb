"""The report by week and by group, with totals, and with silences; and all of the timeline over HTTP."""

import io
from pathlib import Path

import openpyxl

from mileage.accounts import tokens
from tests.corrections.doing import DAY_MS
from tests.drives import NOON, as_csv, at, drive, put, records, sound
from tests.timeline.cuts import EVER, band, geojson
from tests.web.test_writes import client

WEEK = [point for day in range(7) for point in drive(10, NOON + day * DAY_MS, 10 * day, sound, 60)]  # from a Tuesday


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_weeks_groups_and_totals_never_add_two_sources(office, store):
    for vehicle, source, group in (("a", "x", "North"), ("b", "x", "north"), ("b", "y", None), ("c", "x", None)):
        put(store, WEEK, vehicle, source)
        office.set_vehicle(vehicle, group=group, name=vehicle)
    assert cells(office.report(*EVER, vehicle="a", by="week"), "date", "distance_km", "days") == [
        ("2026-W23", 60, 6),
        ("2026-W24", 10, 1),
    ]
    assert cells(office.report(*EVER, by="group", total=True), "group", "source", "vehicles", "distance_km") == [
        ("", "x", 1, 70),
        ("North", "x", 2, 140),
        ("North", "y", 1, 70),
        ("total", "x", 3, 210),
        ("total", "y", 1, 70),
    ]
    total = office.report(*EVER, group="NORTH", merged=True, total=True)[-1]
    assert cells([total], "date", "vehicle", "distance_km", "sources") == [(None, "total", 140, {"x": 140})]


def test_a_silence_is_shared_among_its_days_by_time(office, store):
    put(store, drive(10, at("2026-05-29T11:50"), 0, sound) + drive(10, at("2026-06-02T12:00"), 410, sound), "van")
    assert cells(office.report(*EVER, by="month"), "distance_km") == [(260,), (160,)]
    (silent,) = office.report("2026-05-31", "2026-05-31")
    assert cells([silent], "distance_km", "carried_km", "points", "quality") == [(100, 100, 0, "POOR")]
    assert "its share, by time" in silent["reasons"]


def test_every_form_goes_to_every_kind_of_file(mileage):
    Path("a.csv").write_text(as_csv(records(WEEK)))
    mileage("import", "a.csv")
    for by in ("day", "week", "group", "zone"):
        for output in ((), ("-o", "r.csv"), ("-o", "r.xlsx"), ("-o", "r.parquet")):
            options = "--by", by, "--merged", "--total", *output
            assert mileage("report", "--from", "2026-06-01", "--to", "2026-06-30", *options).returncode == 0
        assert Path("r.csv").read_text().splitlines()[-1].startswith(",total,merged,")


def test_over_http(store, database_url, serve):
    put(store, WEEK, "860001", "box")
    put(store, WEEK[:30], "van", "app")
    day = {"from": "2026-06-02", "to": "2026-06-02"}
    with client(serve(database_url).web, tokens.create(store, "dispatch", tokens.Role.WRITE)) as api:
        entry = {"vehicle": "van", "plate": "B-XY 1", "aliases": ["860001"]}
        assert len(api.post("/vehicles", json=entry).json()["changes"]) == 14
        assert api.post("/priorities", json={"sources": ["box"], "vehicle": "bxy1"}).is_success
        assert api.post(
            "/zones", content=geojson(town=[band(2, 5)]), headers={"Content-Type": "application/json"}
        ).is_success
        assert api.get("/priorities").json()["items"] == [{"vehicle": "van", "sources": ["box"]}]

        period = {"vehicle": "b xy 1", "from": "2026-06-02T12:05", "until": "2026-06-04"}
        assert api.get("/distance", params=period).json()["sources"] == {"box": 15}
        assert "15.000" in api.get("/distance", params=period | {"format": "csv"}).text
        (trip,) = api.get("/trips", params=day).json()["items"]
        assert api.post("/marks", json={"trip": trip["id"], "purpose": "private"}).is_success
        book = openpyxl.load_workbook(io.BytesIO(api.get("/trips", params=day | {"format": "xlsx"}).content))
        assert book.active["H2"].value == "private"
        zones = api.get("/days", params=day | {"by": "zone", "merged": True, "limit": 1, "offset": 1}).json()
        assert (cells(zones["items"], "zone", "distance_km"), zones["next_offset"]) == ([("town", 3)], None)
        for route, query in (
            ("explanation", {"date": "2026-06-02"}),
            ("track", {"date": "2026-06-02"}),
            ("history", day),
        ):
            assert api.get(f"/{route}", params=query | {"vehicle": "ＢＸＹ１", "source": "box"}).is_success

        assert api.post("/zones/remove", json={"name": "town"}).is_success
        assert api.post("/vehicles/unbind", json={"alias": "860001"}).is_success
        assert (api.get("/zones").json()["items"], len(api.get("/vehicles").json()["items"])) == ([], 2)
        assert api.get("/distance", params=period | {"vehicle": "nobody"}).status_code == 404
        assert api.post("/zones", json={"type": "Point"}).status_code == 400
