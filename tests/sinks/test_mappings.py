"""Vendors' messages, tried on a sample."""

import json

import pytest

MAPPING = """[mqtt."bus/+/up"]
vehicle = "$2"
points = "body.records"
time = "t"
lat = "gps.y"
lon = "gps.x"
speed = "v"
odometer = "total"
soc = "body.battery"
direction = "gps.h"
scale = { lat = 1e-6, lon = 1e-6, speed = 0.1, odometer = 0.1, soc = 0.4 }
offset = { speed = -100 }
missing = { speed = 65535 }
"""
RECORDS = [
    {"t": "2026-06-02 08:00:00", "gps": {"y": 30_250_000, "x": 120_150_000, "h": 90}, "v": 1365, "total": "10000"},
    {"t": "2026-06-02 08:01:00", "gps": {"y": 30_260_000, "x": 120_150_000, "h": 180}, "v": 65535, "total": 10011},
]
MESSAGE = {"note": 'a "quoted" \\ word', "Body": {"battery": 200, "Records": RECORDS}}


@pytest.fixture
def tried(mileage, tmp_path):
    def run(message, mapping=MAPPING, topic="bus/B-1/up"):
        (tmp_path / "topics.toml").write_text(mapping)
        (tmp_path / "sample.json").write_text(json.dumps(message))
        return mileage(
            "try-mapping", "sample.json", "--topic", topic, "--topics-file", "topics.toml", "--format", "csv"
        )

    return run


def test_a_list_of_scaled_points_with_the_vin_in_the_topic_is_read(tried):
    result = tried(MESSAGE)
    assert (result.returncode, result.stdout.splitlines()[1:]) == (
        0,
        [
            "mqtt,B-1,2026-06-02T08:00:00+08:00,30.25,120.15,36.5,1000.000,90,80,",
            "mqtt,B-1,2026-06-02T08:01:00+08:00,30.26,120.15,,1001.100,180,80,",
        ],
    )


def test_a_message_that_is_a_long_list_of_lists_is_read(tried):
    mapping = '[mqtt."bus/+/up"]\nvehicle = "$2"\npoints = ""\ntime = "$point.0"\nlat = "$point.1"\nlon = "$point.2"\n'
    lines = tried([[1_780_358_400 + second, 30, 120] for second in range(1000)], mapping).stdout.splitlines()
    assert (len(lines), lines[-1]) == (1001, "mqtt,B-1,2026-06-02T08:16:39+08:00,30.0,120.0,,,,,")


def test_one_bad_point_costs_no_other_and_each_mistake_is_named(tried):
    result = tried({"body": {"battery": 0, "records": [RECORDS[0] | {"t": "soon"}, RECORDS[1]]}})
    assert (result.returncode, len(result.stdout.splitlines()), "point 1: " in result.stderr) == (1, 2, True)
    for changes, cause in (
        ({"mapping": MAPPING.replace('"total"', '"totl"')}, "The message has no field 'totl'."),
        ({"mapping": MAPPING.replace("body.records", "records")}, "no list at 'records'"),
        ({"mapping": MAPPING.replace("lat = 1e-6,", "latitude = 1e-6,")}, "scale: "),
        (
            {"mapping": MAPPING.replace('mqtt."bus/+/up"]', 'kafka."up"]\nsource = "a"')},
            "only an MQTT message may hold a list",
        ),
        ({"topic": "car/1/up"}, "there are bus/+/up"),
    ):
        result = tried(MESSAGE, **changes)
        assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
