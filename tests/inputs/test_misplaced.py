"""A file that is given to the wrong command is told what it is, and where it belongs."""

from pathlib import Path

import pytest
from openpyxl import Workbook

from tests.inputs.importing import driven, load

NOT_TEXT = b"\xff\xd8\xff\xe0 and so on"


@pytest.mark.parametrize("command", [("import",), ("assign", "--file")])
@pytest.mark.parametrize(
    ("name", "what"), [("june.PDF", "a PDF"), ("dash.jpg", "a picture"), ("log.docx", "a document of Word")]
)
def test_a_file_that_is_no_table_is_named_by_its_ending(mileage, command, name, what):
    Path(name).write_bytes(NOT_TEXT)
    result = mileage(*command, name)
    assert (result.returncode, f"{name}: it is {what}" in result.stderr, "encoding" in result.stderr) == (
        1,
        True,
        False,
    )


def test_a_named_format_goes_before_the_ending(mileage):
    content = "vehicle,time,odometer\nvan,2026-06-02 12:00,100\nvan,2026-06-02 12:05,105\n"
    load(mileage, "a.pdf", content, "--format", "csv")
    assert driven(mileage) == {"van": 5}


@pytest.mark.parametrize(
    ("content", "command"),
    [
        ("vehicle,customer,from,until\nvan,acme,2026-06-01,\n", "assign --file"),
        ("June\nPlate;Client;Start date;Driver\nB 1;acme;01.06.2026;Ann\n", "assign --file"),
        ("车牌,客户,开始日期\n京A1,甲,2026-06-01\n", "assign --file"),
        ("vehicle,time,km\nvan,2026-06-01 08:00,100\n", "reading --file"),
        ("vehicle,date,odometer\nvan,2026-06-01,100\n", "reading --file"),
        ("customer,name,email\nacme,Acme Ltd,a@example.com\n", "customer --file"),
        ("vehicle,name,plate,group\nvan,Bertha,B 1,north\n", "vehicle --file"),
        ("id,vehicle,started_at,name,lat,lon\n1,van,2026-06-01 08:00,depot,30,120\n", "jobs load"),
        ("driver,card,nation\nAnn,D000000000000100,D\n", "master-data"),
    ],
)
def test_one_of_our_lists_is_sent_from_import_to_its_own_command(mileage, content, command):
    result = load(mileage, "a.csv", content)
    assert (result.returncode, f"`mileage {command}`" in result.stderr, "--column" in result.stderr) == (1, True, False)


def test_a_list_in_a_workbook_is_known_too(mileage):
    book = Workbook()
    book.worksheets[0].append(["Customer", "Vehicle", "From"])
    book.save("a.xlsx")
    assert "`mileage assign --file`" in mileage("import", "a.xlsx").stderr


def test_readings_that_can_be_points_are_imported_with_a_warning_only_if_a_column_says_what_they_are(mileage):
    told = load(mileage, "a.csv", "vehicle,time,odometer,settle\nvan,2026-06-01 08:00,100,yes\n").stderr
    assert "warning: It looks like a list of readings" in told
    assert "looks like" not in load(mileage, "b.csv", "vehicle,time,odometer\nvan,2026-06-01 09:00,101\n").stderr


@pytest.mark.parametrize(
    "content",
    ["Vehicle\nvehicle,when,y,x\n", "Name,Code\nvehicle,time,y,x\n", "vehicle,time,lat,x\n", "time,lat,lon\n"],
)
def test_points_with_an_unknown_header_are_taken_for_no_list(mileage, content):
    told = load(mileage, "a.csv", content).stderr
    assert ("--column" in told, "looks like" in told) == (True, False)


POINTS = {
    "a.csv": "vehicle,time,lat,lon\nvan,2026-06-01 08:00,30,120\n",
    "a.gpx": '<gpx><trk><trkseg><trkpt lat="30" lon="120"><time>2026-06-01T08:00Z</time></trkpt></trkseg></trk></gpx>',
    "a.rec": '2026-06-01T08:00:00Z\t*\t{"_type":"location","tid":"v9","tst":1780394400,"lat":30,"lon":120}\n',
}


@pytest.mark.parametrize("command", ["assign", "reading", "customer", "vehicle", "bind"])
@pytest.mark.parametrize("name", POINTS)
def test_points_are_sent_from_a_lists_command_to_import(mileage, command, name):
    Path(name).write_text(POINTS[name])
    result = mileage(command, "--file", name)
    assert (result.returncode, "`mileage import`" in result.stderr) == (1, True)
