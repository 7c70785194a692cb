"""What known programs write: each file holds the same three points, in its own names and units."""

import json
from zoneinfo import ZoneInfo

import pytest

from mileage.core.errors import MileageError
from mileage.inputs.files import json_document
from mileage.inputs.messages.mapped import MessageMapping, MessageReader
from tests.inputs.shapes import STEPS, expected, lines, read

TEN_KNOTS, TEN_METRES_A_SECOND = 18_520, 36_000


def traccar(s, **attributes):
    times = dict.fromkeys(("serverTime", "deviceTime"), "2026-06-03T00:00:00Z") | {"fixTime": s.iso}
    place = {"valid": True, "latitude": s.lat, "longitude": s.lon, "speed": 10, "accuracy": 0}
    return {"attributes": {"odometer": 1500, "totalDistance": 9, **attributes}, "deviceId": 3} | times | place


def owntracks(s):
    return {"_type": "location", "tid": "v9", "tst": s.epoch, "lat": s.lat, "lon": s.lon, "vel": 10, "acc": 5}


def takeout(s):
    place = {"latitudeE7": round(s.lat * 1e7), "longitudeE7": 702_500_000, "accuracy": 5, "velocity": 10}
    return place | {"activity": [{"timestamp": "2026-01-01T00:00:00Z"}], "deviceTag": 7, "timestamp": s.iso}


def overland(s):
    properties = {"timestamp": s.iso, "speed": 10, "horizontal_accuracy": 5, "battery_state": "full", "device_id": "p"}
    return {"geometry": {"type": "Point", "coordinates": [s.lon, s.lat]}, "properties": properties}


def listed(record, key="data", **around):
    return json.dumps(around | {key: [record(step) for step in STEPS]})


def route(attributes):
    header = "Device:,van\nValid,Time,Latitude,Longitude,Altitude,Speed,Address,Attributes"
    return lines(header, lambda s: f"TRUE,{s.local},{s.lat},{s.lon},9 m,10.0 kn,,{attributes}")


WAYPOINT = json.dumps(owntracks(STEPS[0]) | {"_type": "waypoint", "lat": 1})
CAR_SCANNER = lines(
    "SECONDS;PID;VALUE;UNITS;LATITUDE;LONGTITUDE;",
    lambda s: "\n".join(
        f"{43_200 + 60 * s.n}.{n};{reading};{s.lat};{s.lon};"
        for n, reading in enumerate(["Vehicle speed;10;mph", "Engine RPM;900;rpm"])
    ),
)
FILES = {
    "route.csv": (route("totalDistance=9.0  odometer=1500  motion=true"), expected(TEN_KNOTS, 1500), "van"),
    "positions.json": (json.dumps([traccar(s) for s in STEPS]), expected(TEN_KNOTS, 1500), "3"),
    "forwarded.jsonl": (
        lines("", lambda s: json.dumps({"position": traccar(s), "device": {"uniqueId": "u", "name": "n"}})),
        expected(TEN_KNOTS, 1500),
        "u",
    ),
    "positions.csv": (
        lines(
            "deviceId,protocol,serverTime,deviceTime,fixTime,latitude,longitude,speed,odometer",
            lambda s: f"3,h02,,,{s.local},{s.lat},{s.lon},10,1500",
        ),
        expected(TEN_KNOTS, 1500),
        "3",
    ),
    "recorder.rec": (
        lines(f"2026-06-02T03:00:00Z\twaypoint\t{WAYPOINT}", lambda s: f"{s.iso}\t*   \t{json.dumps(owntracks(s))}"),
        expected(10_000),
        "v9",
    ),
    "owntracks.json": (listed(owntracks, count=3), expected(10_000), "v9"),
    "Records.json": (listed(takeout, "locations"), expected(TEN_METRES_A_SECOND), "7"),
    "overland.json": (listed(overland, "locations"), expected(TEN_METRES_A_SECOND), "p"),
    "yingyan.json": (
        listed(
            lambda s: {"loc_time": s.epoch, "latitude": s.lat, "longitude": s.lon, "speed": 10, "radius": 5},
            "points",
            entity_name="京A1",
        ),
        expected(10_000),
        "京A1",
    ),
    "wialon.json": (
        listed(lambda s: {"t": s.epoch, "pos": {"y": s.lat, "x": s.lon, "s": 10}}, "messages", unit="u"),
        expected(10_000),
        "u",
    ),
    "teslafi.csv": (
        lines(
            "data_id,Date,vin,battery_range,latitude,longitude,speed,shift_state,odometer",
            lambda s: f"1,{s.local},t,200,{s.lat},{s.lon},10,D,1000",
        ),
        expected(16_093, 1_609_344),
        "t",
    ),
    "teslamate.csv": (
        lines(
            "date,latitude,longitude,speed,odometer,ideal_battery_range_km,car_id",
            lambda s: f"{s.utc:%F %T},{s.lat},{s.lon},10,1.5,300,1",
        ),
        expected(10_000, 1500),
        "1",
    ),
    "gpslogger.csv": (
        lines(
            "time,lat,lon,elevation,accuracy,bearing,speed,satellites,provider",
            lambda s: f"{s.iso},{s.lat},{s.lon},9,5,0,10,8,gps",
        ),
        expected(TEN_METRES_A_SECOND),
        None,
    ),
    "geolocation.json": (
        listed(
            lambda s: {
                "coords": {"latitude": s.lat, "longitude": s.lon, "accuracy": 5, "speed": 10},
                "timestamp": s.iso,
                "is_moving": True,
                "odometer": 1500,
            }
        ),
        expected(TEN_METRES_A_SECOND, 1500),
        None,
    ),
    "torque.csv": (
        lines(
            "GPS Time, Device Time, Longitude, Latitude,GPS Speed (Meters/second),Speed (OBD)(km/h)",
            lambda s: f"Tue Jun 02 06:0{s.n}:00 GMT+02:00 2026,02-Jun-2026 06:00:09.250,{s.lon},{s.lat},10,-",
        ),
        expected(TEN_METRES_A_SECOND),
        None,
    ),
    "columbus.csv": (
        lines(
            "INDEX,TAG,DATE,TIME,LATITUDE N/S,LONGITUDE E/W,SPEED,VOX",
            lambda s: f"1\0\0,T,260602,040{s.n}00,{s.lat}N,070.25W,10\0\0,\0\0\0",
        ),
        expected(10_000, west=True),
        None,
    ),
    "mtk.csv": (
        lines(
            "INDEX,RCR,DATE,TIME,VALID,LATITUDE,N/S,LONGITUDE,E/W,SPEED,",
            lambda s: f"1,T,{s.utc:%Y/%m/%d,%T},SPS,{s.lat},S,{s.lon},E,10.000 km/h,",
        ),
        expected(10_000, south=True),
        None,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_known_programs_file_is_read_in_its_own_units(name):
    content, points, vehicle = FILES[name]
    result = read(content, name, vehicle_name=None if vehicle else "mine")
    assert (result.points, set(result.vehicles), result.errors) == (points, {vehicle or "mine"}, [])


def test_car_scanner_needs_the_date_and_gives_a_point_for_each_position():
    with pytest.raises(MileageError, match="--start-date"):
        read(CAR_SCANNER, vehicle_name="car")
    assert read(CAR_SCANNER, vehicle_name="car", start_date="2026-06-02").points == expected(16_093)


def test_a_preset_says_that_it_was_picked_and_gives_way_to_flags():
    content = FILES["teslafi.csv"][0]
    assert "preset teslafi, by its columns" in read(content).told
    assert read(content, speed_unit="km/h", odometer="").points == expected(10_000)
    assert read(content, preset="none").points == expected(10_000, 1_000_000)
    assert read(content.replace("odometer", "odometer_km")).points == expected(16_093, 1_000_000)


def test_a_preset_can_be_named_for_a_file_that_does_not_show_it(mileage, tmp_path):
    (tmp_path / "a.csv").write_text(lines("vin,time,lat,lon,speed", lambda s: f"v,{s.iso},{s.lat},{s.lon},10"))
    (tmp_path / "m.toml").write_text('preset = "traccar"')
    assert "'speed' in knots" in mileage("import", "a.csv", "--preset", "Traccar").stderr
    assert "'speed' in knots" in mileage("import", "a.csv", "--mapping", "m.toml").stderr
    assert "choose one of basicairdata, carscanner," in mileage("import", "a.csv", "--preset", "tracar").stderr


def test_traccars_cell_tower_fixes_are_no_fixes_in_files(monkeypatch):
    assert [point.status for point in read(route("approximate=true")).points] == [0, 0, 0]
    monkeypatch.setattr("mileage.inputs.files.table.SAMPLE_ROWS", 2)
    first, second, third = STEPS
    late = json.dumps([traccar(first), traccar(second), traccar(third, approximate=True)])
    assert [point.status for point in read(late, "a.json").points] == [None, None, 0]


def received(record, **keys):
    return MessageReader(MessageMapping(**keys), ZoneInfo("UTC")).read(json.dumps(record).encode(), 0, {"$key": "k"})


def test_the_same_presets_read_topics():
    forwarded = {"position": traccar(STEPS[0]), "device": {"uniqueId": "u", "phone": "1"}}
    assert received(forwarded, preset="traccar") == ("traccar", "u", "", expected(TEN_KNOTS, 1500)[0])
    tower = {"position": traccar(STEPS[0], approximate=True)}
    *_, point = received(tower, preset="traccar", vehicle="$key")
    assert point.status == 0
    assert received(owntracks(STEPS[0]), preset="owntracks") == ("owntracks", "v9", "", expected(10_000)[0])
    assert received({"_type": "lwt"}, preset="owntracks") is None


def test_an_unreadable_speed_on_a_topic_is_logged_and_keeps_its_point(caplog):
    record = {"vin": "v", "time": STEPS[0].iso, "lat": 33.5, "lon": 70.25, "speed": "fast"}
    *_, point = received(record, source="acme")
    assert point == expected()[0]
    assert "'fast' cannot be read" in caplog.text


def test_nan_in_a_json_document_is_an_unknown_value_wherever_a_read_ends():
    for padding in range(65_410, 65_530, 2):
        rows = [{"vin": "v", "time": s.iso, "speed": float("nan"), "lat": s.lat, "lon": s.lon} for s in STEPS]
        result = read(json.dumps({"note": "." * padding, "rows": rows}), "a.json")
        assert (result.points, "could not be read" in result.told) == (expected(), False)


PLACES, TIMES = [[s.lon, s.lat, 9] for s in STEPS], [s.iso for s in STEPS]


def line(coordinates, kind="LineString", **properties):
    geometry = {"coordinates": coordinates, "type": kind}
    return {"type": "Feature", "properties": {"name": "van", **properties}, "geometry": geometry}


@pytest.mark.parametrize(
    "document",
    [
        line(PLACES, coordTimes=TIMES),
        {"features": [line(PLACES, time=TIMES[0], speed=99, coordinateProperties={"times": TIMES})]},
        {"features": [line([PLACES[:1], PLACES[1:]], "MultiLineString", times=[TIMES[:1], TIMES[1:]])]},
        {"features": [line([[s.lon, s.lat, 9, s.epoch] for s in STEPS], name="Trip 1", vehicle="van")]},
    ],
)
def test_a_geojson_line_gives_a_point_for_each_time(document):
    result = read(json.dumps(document), "a.geojson")
    assert (result.points, set(result.vehicles)) == (expected(), {"van"})


def test_a_geojson_line_may_have_more_values_than_any_other_record(monkeypatch):
    monkeypatch.setattr(json_document, "MAX_FIELDS", 3)
    assert len(read(json.dumps(line(PLACES * 20, coordTimes=TIMES * 20)), "a.json", keep_times=True).points) == 60


@pytest.mark.parametrize("times", [{}, {"coordTimes": TIMES[:2]}])
def test_a_geojson_line_without_a_time_for_each_position_is_refused(times):
    with pytest.raises(MileageError, match=r"3 positions and \d times"):
        read(json.dumps({"features": [line(PLACES, **times)]}), "a.json")


def test_a_geojson_line_whose_name_describes_a_track_is_no_vehicle():
    with pytest.raises(MileageError, match="--vehicle"):
        read(json.dumps(line(PLACES, coordTimes=TIMES, name="Morning Drive")), "a.geojson")
