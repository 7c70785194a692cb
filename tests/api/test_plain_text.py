import msgspec
import pytest

import mileage

POINTS = [{"vehicle": "van", "time": "2026-06-02T09:00", "lat": 30, "lon": 120}]


@pytest.fixture
def database(tmp_path):
    with mileage.Database(f"sqlite:///{tmp_path}/m.db", timezone="Asia/Shanghai") as opened:
        yield opened


def test_results_can_be_encoded_by_a_library_that_refuses_subclasses_of_str(database):
    results = [
        database.add_points(POINTS),
        database.billing.set_plan("Basic", included_km=0, per_km="1", currency="CNY"),
        database.report("2026-06-02", "2026-06-02"),
        database.explain("van", "2026-06-02"),
        database.log(),
    ]
    decoded = msgspec.json.decode(msgspec.json.encode(results))
    assert decoded[2][0]["reasons"] == "fewer than two points had a position or an odometer reading"
