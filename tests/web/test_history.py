"""The speed that is derived from a vehicle's positions."""

from tests.drives import point, put
from tests.web.serving import caller


def derived_speeds(port, **query):
    with caller(port) as api:
        page = api.get("/api/v1/history", params={"vehicle": "van", "from": "2026-06-02", "to": "2026-06-02"} | query)
    return [item["derived_speed_kmh"] for item in page.json()["items"]], page.json()["next_cursor"]


def test_a_spike_has_no_speed_and_the_next_fix_is_measured_from_the_one_before_it(sqlite_store, port):
    put(sqlite_store, [point(0, 0), point(60, 1), point(120, 700), point(180, 3), point(240, 4)], "van")
    assert derived_speeds(port) == ([None, 60, None, 60, 60], None)
    _, cursor = derived_speeds(port, limit=3)
    assert derived_speeds(port, cursor=cursor) == ([60, 60], None)


def test_a_fix_after_a_gap_has_the_mean_speed_across_it(sqlite_store, port):
    put(sqlite_store, [point(0, 0), point(3600, 30)], "van")
    assert derived_speeds(port) == ([None, 30], None)
