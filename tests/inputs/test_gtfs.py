import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from mileage.core.errors import MileageError
from mileage.inputs.files import gtfs
from tests.inputs.importing import driven, load

NOW_S = 1_780_372_800


def snapshot(*names, time_s=NOW_S, lat=30):
    feed = FeedMessage(header={"gtfs_realtime_version": "2.0", "timestamp": time_s})
    for name in names:
        feed.entity.add(id="1", vehicle={"vehicle": name, "position": {"latitude": lat, "longitude": 120}})
    return feed.SerializeToString()


def test_a_vehicle_is_its_id_or_label_or_plate_and_never_the_entitys_id(mileage):
    feed = snapshot({"id": "a", "label": "x"}, {"label": "b", "license_plate": "x"}, {"license_plate": "c"}, {})
    assert "entity 4: the position has no vehicle id, label or plate" in load(mileage, "a.pb", feed).stderr
    assert driven(mileage) == {"a": 0, "b": 0, "c": 0}


def test_snapshots_that_were_joined_keep_their_own_times():
    joined = snapshot({"id": "a"}) + snapshot({"id": "a"}, time_s=NOW_S + 30, lat=31)
    assert [cells[:3] for _, cells in gtfs.open_feed(joined).rows] == [("a", NOW_S, 30), ("a", NOW_S + 30, 31)]


def test_an_extension_of_the_feed_is_passed_over():
    field_1000_is_300 = bytes.fromhex("c03eac02")
    assert len(list(gtfs.open_feed(field_1000_is_300 + snapshot({"id": "a"})).rows)) == 1


REFUSALS = {
    "over 10 entities": snapshot() + b"\x12\x00" * 10,
    "over 3 positions": snapshot(*[{"id": "a"}] * 4),
    "an entity of over 1 MB": snapshot({"id": "a" * 1_100_000}),
    "not a GTFS-Realtime feed": snapshot({"id": "a"})[:-3],
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_feed_that_cannot_be_read_names_the_cause(monkeypatch, cause):
    monkeypatch.setattr(gtfs, "MAX_ENTITIES", 10)
    monkeypatch.setattr(gtfs, "MAX_POSITIONS", 3)
    with pytest.raises(MileageError, match=cause):
        gtfs.open_feed(REFUSALS[cause])
