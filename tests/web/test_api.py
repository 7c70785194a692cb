import io
import json
import urllib.request
from urllib.error import HTTPError
from urllib.parse import quote, unquote

from openpyxl import load_workbook

from scripts.stack import fetch
from tests.drives import NOON, VIN, drive, point, put, sound

JUNE = "from=2026-06-01&to=2026-06-30"


def test_the_api_pages_filters_exports_and_names_what_is_wrong(store, database_url, serve):
    put(store, [*drive(10, odometer=sound), point(600, 10, 0), *drive(5, NOON + 86_400_000, 10, sound)])
    put(store, drive(1, odometer=sound), "=a/b")
    port = serve(database_url).web

    def get(path):
        return json.loads(fetch(port, f"/api/v1/{path}")[1])

    first, rest = get(f"days?{JUNE}&limit=2"), get(f"days?{JUNE}&offset=2")
    assert (
        [day["distance_km"] for day in first["items"] + rest["items"]],
        first["next_offset"],
        rest["next_offset"],
    ) == ([1, 10, 5], 2, None)
    assert [day["distance_km"] for day in get(f"days?{JUNE}&by=period&vehicle={VIN}")["items"]] == [15]
    assert "2026-06-02,'=a/b,jt808,1.000" in fetch(port, f"/api/v1/days?{JUNE}&format=csv")[1]
    book = urllib.request.urlopen(f"http://127.0.0.1:{port}/api/v1/days?{JUNE}&format=xlsx").read()
    assert load_workbook(io.BytesIO(book)).active["B2"].data_type == "s"
    assert [row["vehicle"] for row in get("fleet")["vehicles"]] == ["=a/b", VIN]
    assert get("explanation?vehicle=%3Da/b&date=2026-06-02")["jt808"][0]["gps_mileage_km"] == 1
    assert get(f"track?vehicle={VIN}&date=2026-06-03")["features"][0]["geometry"]["type"] == "LineString"

    points, cursor = [], ""
    while cursor is not None:
        page = get(f"history?vehicle={VIN}&{JUNE}&limit=61&cursor={cursor}")
        points, cursor = points + page["items"], page["next_cursor"]
    assert (len(points), [each["derived_speed_kmh"] for each in points[:2]]) == (93, [None, 60])

    for path, status, cause in [
        (f"days?{JUNE}&vehicel=x", 400, "no parameter 'vehicel'"),
        (f"speed-map?{JUNE}&bbox=1,2", 400, "four numbers"),
        ("nope", 404, "Not Found"),
        ("days?from=soon&to=2026-01-01", 422, "from: "),
        ("days?from=2026-02-01&to=2026-01-01", 400, "after its end"),
        ("days?from=2000-01-01&to=2026-01-01", 400, "3,660 days at most"),
        (f"days?{JUNE}&limit=10001", 422, "limit: "),
        (f"history?vehicle=x&{JUNE}&cursor=x", 400, "cursor"),
        ("track?vehicle=nobody&date=2026-06-02", 404, "no points are stored"),
    ]:
        code, body = fetch(port, f"/api/v1/{path}")
        assert (code, cause in json.loads(body)["error"]) == (status, True)
    assert 'route="/api/v1/fleet"' in fetch(port, "/metrics")[1]


def test_a_query_that_misleads_keeps_its_status_and_gets_a_notice(opened, tmp_path, serve):
    store = opened(url := f"sqlite:///{tmp_path}/a.db")
    for vehicle in ("truck-1", "van-2", "浙A1"):
        put(store, drive(1), vehicle)
    port = serve(url).web
    for path, status, notice in [
        (f"days?{JUNE}&vehicle=", 200, "selects the whole fleet"),
        (f"days?{JUNE}&vehicle=truk-1", 200, "the nearest key is 'truck-1'"),
        (f"history?{JUNE}&vehicle=truk-1", 200, "the nearest key is 'truck-1'"),
        ("explanation?date=2026-06-02&vehicle=truk-1", 404, "the nearest key is 'truck-1'"),
        ("track?date=2026-06-02&vehicle=x&vehicle=van-2", 200, "'vehicle' was given 2 times"),
        (f"speed-map?{JUNE}&hour=1&hour=2", 200, "'hour' was given 2 times"),
        ("fast-passes?from=2026-06-01&to=2026-06-02T00:00:00Z", 200, "'to' takes whole days"),
    ]:
        code, body = fetch(port, f"/api/v1/{path}")
        assert (code, notice in json.loads(body).get("notice", "")) == (status, True), path
    both = json.loads(fetch(port, f"/api/v1/days?{JUNE}&vehicle=truck-1&vehicle=VAN-2")[1])
    assert ([day["vehicle"] for day in both["items"]], "notice" in both) == (["truck-1", "van-2"], False)

    keys = ["浙A2", "\r\nSet-Cookie: a=%41", *(f"{n}{'车' * 60}" for n in range(20))]
    query = "".join(f"&vehicle={quote(key)}" for key in keys)
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/v1/days?{JUNE}&format=csv{query}") as reply:
        header = reply.headers["Mileage-Notice"]
    assert (header.isascii(), len(header) <= 3000, reply.headers["Set-Cookie"]) == (True, True, None)
    assert "the nearest key is '浙A1'. No points are stored for a vehicle '\\r\\nSet-Cookie: a=%41'" in unquote(header)


def test_strangers_need_the_token(tmp_path, serve, process):
    def status(port, path, **headers):
        try:
            return urllib.request.urlopen(
                urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)
            ).status
        except HTTPError as error:
            return error.code

    url, token = f"sqlite:///{tmp_path}/a.db", "correct horse"
    guarded, local = serve(url, MILEAGE_WEB_TOKEN=token).web, serve(url).web
    assert [status(guarded, path) for path in ("/", "/api/v1/fleet", "/metrics", "/healthz")] == [401, 401, 401, 200]
    logins = [f"Bearer {token}", "Basic OmNvcnJlY3QgaG9yc2U=", "Bearer wrong", "Basic é"]
    assert [status(guarded, "/api/v1/fleet", Authorization=login) for login in logins] == [200, 200, 401, 401]
    assert [status(local, "/"), status(local, "/", Host="stranger.test")] == [200, 403]
    assert "set MILEAGE_WEB_TOKEN" in process("serve", "--host", "0.0.0.0").stderr
