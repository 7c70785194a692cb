import json
from zoneinfo import ZoneInfo

import pytest

from mileage.core.errors import BadPoint
from mileage.inputs.messages.mapped import MessageMapping, MessageReader
from tests.inputs.shapes import read


@pytest.mark.parametrize(
    "target",
    [
        *("envelopes", "json_messages", "protobuf_messages", "jt808_frames", "gb32960_frames", "text_tables"),
        *("json_files", "xml_tracks", "nmea_logs", "workbooks", "parquet_files", "gtfs_feeds"),
    ],
)
def test_spoilt_content_is_refused_or_gives_sound_events(target):
    from scripts.fuzz.cases import run_case

    assert sum(run_case(target, 1, number) for number in range(200)) > 0


@pytest.mark.parametrize("time", ["9999-12-31T23:59:59.9999999", "9999-12-31 23:59:59.9996"])
def test_a_time_at_the_end_of_the_calendar_is_a_bad_point(time):
    reader = MessageReader(MessageMapping(source="acme"), ZoneInfo("America/New_York"))
    with pytest.raises(BadPoint, match="not in the years 2000 to 2099"):
        reader.read(json.dumps({"vehicle": "a", "time": time, "lat": 30, "lon": 120}).encode(), 0, {})


def test_a_json_member_with_an_empty_name_does_not_end_its_record():
    record = {"": 1, "vehicle": "a", "time": 1_780_372_800, "lat": 30, "lon": 120}
    assert read(json.dumps(record), "a.json").vehicles == ["a"]


def test_names_that_only_end_like_car_scanners_are_read_as_any_others():
    record = {"vehicle": "a", "time": "12:00:00", "lat": 30, "lon": 120, "seconds": 1, "pid": 1, "value": 1}
    text = json.dumps(record | {"units": {"speed": "km/h"}})
    assert read(text, "a.json", start_date="2026-06-02").vehicles == ["a"]
