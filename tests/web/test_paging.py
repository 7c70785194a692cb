"""Following a listing from page to page."""

import pytest

from mileage.api.database import using
from mileage.days import tracks
from tests.corrections.doing import DAY_MS, HOUR_MS
from tests.drives import NOON, drive, put
from tests.timeline.cuts import band, geojson
from tests.web.serving import caller

JUNE = {"from": "2026-06-01", "to": "2026-06-30"}
VEHICLES = ["a-1", "b/2", "浙A3"]
LISTINGS = [
    ("trips", {}),
    ("days", {"by": "zone"}),
    ("days", {"by": "zone", "total": True}),
    ("days", {"by": "zone", "merged": True}),
    ("days", {"by": "week", "total": True}),
]


@pytest.fixture
def get(port):
    with caller(port) as api:
        yield lambda route, **query: api.get(f"/api/v1/{route}", params=query)


@pytest.fixture
def fleet(sqlite_store):
    """Each vehicle makes two trips on each of three days, and has one adjustment."""
    office = using(sqlite_store, "clerk")
    starts_ms = [NOON + day * DAY_MS + hours * HOUR_MS for day in range(3) for hours in (0, 2)]
    points = [point for number, start_ms in enumerate(starts_ms) for point in drive(4, start_ms, 4 * number)]
    for vehicle in VEHICLES:
        put(sqlite_store, points, vehicle, "box")
        office.adjust(vehicle, "2026-06-03", 2, reason="yard")
    put(sqlite_store, points[:20], VEHICLES[0], "app")
    office.load_zones(geojson(town=[band(2, 5)], port=[band(9, 11)]))


@pytest.mark.usefixtures("fleet")
@pytest.mark.parametrize(("route", "query"), LISTINGS)
def test_pages_add_up_to_the_listing_and_a_number_is_still_an_offset(get, route, query):
    whole = get(route, **JUNE, **query).json()["items"]
    for limit in (1, 4):
        items, offset = [], 0
        while offset is not None:
            page = get(route, **JUNE, **query, limit=limit, offset=offset).json()
            items += page["items"]
            offset = page["next_offset"]
        assert items == whole

    page = get(route, **JUNE, **query, limit=2, offset=1).json()
    assert page["items"] == whole[1:3]
    assert get(route, **JUNE, **query, offset=page["next_offset"]).json()["items"] == whole[3:]


@pytest.mark.usefixtures("fleet")
@pytest.mark.parametrize(("route", "query"), LISTINGS[:2])
def test_the_last_page_reads_no_track_of_an_earlier_vehicle(get, monkeypatch, route, query):
    count = len(get(route, **JUNE, **query).json()["items"])
    offset = get(route, **JUNE, **query, limit=count - 1).json()["next_offset"]
    read, original = [], tracks.read_whole
    monkeypatch.setattr(tracks, "read_whole", lambda *arguments: read.extend(arguments[1]) or original(*arguments))
    assert len(get(route, **JUNE, **query, offset=offset).json()["items"]) == 1
    assert {key.vehicle for key in read} == {VEHICLES[-1]}


@pytest.mark.usefixtures("fleet")
def test_a_vehicle_that_appears_between_two_pages_shifts_no_trip(get, sqlite_store):
    whole = get("trips", **JUNE).json()["items"]
    offset = get("trips", **JUNE, limit=3).json()["next_offset"]
    put(sqlite_store, drive(4), "a-0")
    assert get("trips", **JUNE, offset=offset).json()["items"] == whole[3:]


@pytest.mark.parametrize(
    ("route", "query", "status"),
    [
        ("trips", {"offset": "-1"}, 422),
        ("trips", {"offset": "soon"}, 422),
        ("trips", {"offset": "10000001"}, 422),
        ("trips", {"offset": "61-1"}, 400),
        ("trips", {"offset": "ff-1-1"}, 400),
        ("trips", {"offset": "61-999999999999999999-1"}, 400),
        ("days", {"offset": "0-61-61-61"}, 400),
        ("days", {"offset": "61-1-1", "by": "zone"}, 400),
        ("history", {"cursor": "9999999999999-1", "vehicle": "a"}, 400),
    ],
)
def test_an_offset_that_no_page_gave_is_refused(get, route, query, status):
    assert get(route, **JUNE, **query).status_code == status


@pytest.mark.parametrize(("newest", "pages"), [(False, [[1, 2], [3, 4], [5]]), (True, [[5, 4], [3, 2], [1]])])
def test_the_log_is_paged_in_either_order(get, sqlite_store, newest, pages):
    for number in range(5):
        using(sqlite_store, "clerk").load_zones(geojson(town=[band(number, 9)]))
    after = 0
    for ids in [*pages, [], []]:
        page = get("log", newest=newest, limit=2, after=after).json()
        assert [line["id"] for line in page["items"]] == ids
        after = page["next_after"]
