"""What loggers write that is not a row for each point with its whole time."""

import json

import pytest

from mileage.core.errors import MileageError
from tests.inputs.shapes import START_S, STEPS, expected, lines, read


def freematics(uptime="", end="\r\n"):
    """The engine is logged at once, and the receiver writes zeros until it has a fix."""
    readings = ["10D,0", "20,99,-7,2", "11,0", "10,3595900", "A,0.000000", "B,0.000000", "D,0.00"]
    for step in STEPS:
        readings += ["11,20626", f"10,40{step.n}0000", f"A,{step.lat}", f"B,{step.lon}", "D,66.50", "10C,1500"]
    return "".join(uptime + reading + end for reading in readings)


@pytest.mark.parametrize("uptime", ["", "6305,"])
def test_a_freematics_log_gives_a_point_for_each_fix_in_utc(uptime):
    result = read(freematics(uptime), "1.CSV", vehicle_name="van")
    assert (result.points, result.errors) == (expected(66_500), [])


def test_a_freematics_reading_that_the_power_cut_short_is_left_out():
    cut = freematics() + "11,20626\n10,4030000\nA,33.53\nB,7"
    assert read(cut, vehicle_name="van").points == expected(66_500)


def test_a_freematics_log_without_a_fix_is_refused():
    with pytest.raises(MileageError, match="Freematics log, and has no position"):
        read("0,100\n10D,40\n10C,1500\n", vehicle_name="van")


def signals(**beside):
    records = []
    for step in STEPS:
        values = {"engine_speed": 900, "vehicle_speed": 66, "odometer": 120, "latitude": step.lat, "longitude": 70.25}
        records += [{"name": name, "value": value, "timestamp": step.epoch} | beside for name, value in values.items()]
    return records


def test_a_row_for_each_signal_gives_a_point_for_each_position():
    content = "\n".join(map(json.dumps, signals()))
    result = read(content, "a.json", vehicle_name="van")
    assert (result.points, result.errors) == (expected(66_000, 120_000), [])


def test_the_signals_of_two_vehicles_are_not_mixed():
    south = [each | {"value": -each["value"]} if each["name"] == "latitude" else each for each in signals(vehicle="b")]
    records = [record for pair in zip(signals(vehicle="a"), south, strict=True) for record in pair]
    result = read(json.dumps(records), "a.json")
    assert result.vehicles == ["a", "b"] * 3
    assert result.points[0::2] == expected(66_000, 120_000)
    assert result.points[1::2] == expected(66_000, 120_000, south=True)


@pytest.mark.parametrize("separator", ",;\t")
def test_a_named_signal_is_read_in_the_unit_of_its_row(separator):
    content = lines("TIME,SIGNAL,VALUE,UNIT", lambda step: f"{step.iso},Total,{1000 + step.n},mi")
    result = read(content.replace(",", separator), vehicle_name="van", odometer="total")
    assert [point.odometer_m for point in result.points] == [1_609_344, 1_610_953, 1_612_563]


def test_a_table_of_points_that_also_has_a_name_and_a_value_is_read_as_it_is():
    content = lines("vehicle,time,lat,lon,name,value", lambda step: f"van,{step.iso},{step.lat},70.25,odometer,5")
    assert read(content).points == expected()


def obd_fusion(start):
    header = f"# StartTime = {start}\nTime (sec), Vehicle speed (MPH), Latitude (deg), Longitude (deg)"
    return lines(header, lambda step: f"{0.5 + 60 * step.n:.3f},10,{step.lat},{step.lon}")


@pytest.mark.parametrize(
    ("start", "keys"),
    [
        ("06/02/2026 11:59:59.5000 AM", {}),
        ("06/02/2026 03:59:59.5000 AM", {"tz": "UTC"}),
        ("02/06/2026 11:59:59.5", {"date_order": "dmy"}),
        ("2026-06-02 11:59:59.5", {}),
    ],
)
def test_seconds_count_from_the_start_time_above_the_header(start, keys):
    assert read(obd_fusion(start), vehicle_name="van", **keys).points == expected(16_093)


def test_the_times_of_basicairdatas_gps_logger_are_in_utc():
    header = "type,date time,latitude,longitude,speed(m/s),sat_used,sat_inview"
    content = lines(header, lambda step: f"T,{step.utc:%Y-%m-%d %H:%M:%S},{step.lat},{step.lon},10,9,12")
    assert read(content, "a.txt", vehicle_name="van").points == expected(36_000)


def test_the_unit_of_a_nested_value_is_not_the_vehicle():
    rpm = {"rpm": {"value": 900, "unit": "u/min"}}
    content = json.dumps([{"time": step.iso, "lat": step.lat, "lon": step.lon} | rpm for step in STEPS])
    with pytest.raises(MileageError, match="no column is the vehicle"):
        read(content, "a.json")


def test_flespis_ident_is_the_vehicle():
    position = {"position.latitude": 33.5, "position.longitude": 70.25}
    assert read(json.dumps([{"ident": "903", "timestamp": START_S} | position]), "a.json").vehicles == ["903"]


def test_the_finer_of_j1939s_two_odometers_is_taken():
    content = lines("time,245_odometer,917_odometer", lambda step: f"{step.iso},120,120.055")
    assert {point.odometer_m for point in read(content, vehicle_name="van").points} == {120_055}


@pytest.mark.parametrize("cells", ["120,", ",120"])
def test_of_two_odometers_the_one_that_the_vehicle_fills_is_taken(cells):
    content = lines("time,245_odometer,917_odometer", lambda step: f"{step.iso},{cells}")
    assert [point.odometer_m for point in read(content, vehicle_name="van").points] == [120_000] * 3


def test_a_second_clock_may_have_passed_the_minute_that_the_first_was_cut_to():
    seconds = [5, 60, 30]
    content = lines(
        "vehicle,Date/Time,lat,lon,epoch time",
        lambda step: f"van,{step.local:%Y-%m-%d %H:%M},{step.lat},70.25,{step.epoch + seconds[step.n]}",
    )
    assert [point.time_ms // 1000 - START_S for point in read(content).points] == [5, 120, 150]
