"""Reports that name their device, zone and units above the header."""

import io

import pytest
from openpyxl import Workbook

from mileage.core.errors import MileageError
from tests.inputs.shapes import STEPS, expected, lines, read


def block(titles):
    return titles + "\n" + lines("Time,Coordinates,Speed", lambda s: f'{s.local},"{s.lat}, 70.25",60 km/h')


@pytest.mark.parametrize("titles", ["Device:,van-1", "Messages\n\nUnit: van-1", ",Vehicle:,van-1,Date:,2026-06-02"])
def test_the_device_may_be_named_above_the_header(titles):
    result = read(block(titles))
    assert (result.points, result.vehicles, result.errors) == (expected(60_000), ["van-1"] * 3, [])


def test_each_block_of_rows_belongs_to_the_device_above_it():
    report = "".join(block(f"\nRoute\nDevice:,{name}\nPeriod:,2026-06-02 00:00") for name in ("a", "b", ""))
    result = read(report)
    assert (result.vehicles, len(result.errors)) == (["a"] * 3 + ["b"] * 3, 3)
    with pytest.raises(MileageError, match="would merge the several vehicles"):
        read(report, vehicle_name="one")


def test_each_sheet_has_its_own_device_zone_and_units():
    book = Workbook()
    file = io.BytesIO()
    for name, unit in (("a", "km/h"), ("b", "MPH")):
        sheet = book.create_sheet()
        for row in (["DeviceName", name], ["TimeZone", "Etc/UTC"], ["SpeedUnit", unit], []):
            sheet.append(row)
        sheet.append(["DebugDateTime", "DebugSpeed", "DebugLatitude", "DebugLongitude"])
        for step in STEPS:
            sheet.append([step.utc.replace(tzinfo=None), 10, step.lat, step.lon])
    book.save(file)
    result = read(file.getvalue(), "a.xlsx")
    assert (result.points, result.vehicles) == (expected(10_000) + expected(16_093), ["a"] * 3 + ["b"] * 3)


def test_a_column_or_a_flag_goes_before_a_title():
    assert read("Device:,x\n" + lines("vin,time,lat,lon", lambda s: f"v,{s.iso},30,70")).vehicles[0] == "v"
    result = read(block("Device:,x\nTime zone:,UTC-6"), vehicle_name="v", tz="Asia/Shanghai")
    assert (result.vehicles[0], result.points) == ("v", expected(60_000))


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        (block("Device:,a\nTimeZone,Central Standard Time"), "--tz"),
        (block("Device:,a\nSpeedUnit,furlongs"), "--speed-unit"),
        (block("Device:,a\nTimeZone,UTC") + block("Device:,b\nTimeZone,UTC+1"), "different zones"),
    ],
    ids=["zone", "unit", "blocks"],
)
def test_a_title_that_cannot_be_followed_is_refused(report, cause):
    with pytest.raises(MileageError, match=cause):
        read(report)


def test_a_row_that_starts_like_a_title_is_still_a_row():
    report = "Route\nDevice:,a\n" + lines("kind,time,lat,lon", lambda s: f"Route,{s.iso},{s.lat},70.25")
    assert read(report).points == expected()


def test_a_last_row_that_was_cut_off_is_rejected():
    result = read("Device:,a\n" + lines("time,lat,lon,speed", lambda s: f"{s.iso},{s.lat},70.25,60")[:-6])
    assert (result.points, len(result.errors)) == (expected(60_000)[:2], 1)


def test_a_value_inside_a_cell_of_pairs_can_be_named():
    table = lines("vin,time,lat,lon,Parameters", lambda s: f'v,{s.iso},{s.lat},70.25,"hdop=1, can_km=12.5,io=0"')
    assert read(table, odometer="Parameters.can_km").points == expected(odometer=12_500)
