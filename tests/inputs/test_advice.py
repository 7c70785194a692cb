"""A refusal says all that a file needs, so that the next try works, or else that no option can help."""

import io
import re

import pytest
from openpyxl import Workbook

from mileage.core.errors import MileageError
from tests.inputs.importing import driven, load, north
from tests.inputs.shapes import STEPS, expected, lines, read


def refusal(content, name="a.csv", **keys):
    with pytest.raises(MileageError) as refused:
        read(content, name, **keys)
    return str(refused.value)


@pytest.mark.parametrize("separator", ",;\t")
def test_the_columns_that_are_suggested_for_rows_without_a_header_work(mileage, separator):
    rows = [["TRUE", time, f"{lat:.6f}", "70.250000", "47 m", "32.4 kn", "motion=true"] for time, lat in north()]
    content = "".join(separator.join(row) + "\n" for row in rows)
    advice = load(mileage, "a.csv", content).stderr
    columns = re.search(r"--columns (\S+)\.", advice)[1]
    assert (columns, "--vehicle" in advice) == ("-,time,lat,lon,-,speed,-", True)
    mileage("import", "a.csv", "--columns", columns, "--vehicle", "van")
    assert driven(mileage) == {"van": 10}


def test_a_coordinate_beyond_90_is_suggested_as_the_longitude():
    assert "--columns -,time,lon,lat." in refusal("7,2026-06-02 12:00:00,116.51172,39.92123\n")


def test_the_columns_of_a_sheet_without_a_header_are_suggested_too():
    book = Workbook()
    for step in STEPS:
        book.active.append([step.local, step.lat + 0.001, 70.2501])
    saved = io.BytesIO()
    book.save(saved)
    assert "--columns time,lat,lon." in refusal(saved.getvalue(), "a.xlsx")


def test_a_header_in_other_words_is_listed_with_all_that_must_be_picked():
    content = lines("Bericht\nZeit;Breite;Länge", lambda step: f"{step.iso};{step.lat};70.25".replace(".", ","))
    advice = refusal(content)
    for part in ("'Zeit', 'Breite', 'Länge'", "--column time=NAME", "--column lat=NAME --column lon=NAME", "--vehicle"):
        assert part in advice
    assert read(content, time="Zeit", lat="Breite", lon="Länge", vehicle_name="van").points == expected()


def test_a_missing_vehicle_is_said_with_the_first_fault():
    content = lines("SECONDS;PID;VALUE;UNITS;LATITUDE;LONGTITUDE", lambda step: f"{step.n};Rpm;900;rpm;33.5;70.25")
    assert re.search("--start-date.*--vehicle", refusal(content))
    assert "--vehicle" not in refusal(content, vehicle_name="van")
    assert "--vehicle" not in refusal("Device: van\n" + content)


@pytest.mark.parametrize(
    "header", ["id,start_date,end_date,length,tracker_id", "Device,Start Time,End Time,Distance (km),Odometer"]
)
def test_a_list_of_trips_is_told_which_report_to_export(header):
    advice = refusal(f"{header}\n1,2026-06-02 12:00:00,2026-06-02 12:30:00,21.5,7\n")
    assert ("lists whole trips" in advice, "export the positions" in advice, "--" in advice) == (True, True, False)


def test_km_by_date_are_not_coaxed_into_being_an_odometer():
    advice = refusal("tracker_id,date,mileage\n7,2026-06-02,249.8\n7,2026-06-03,301.0\n")
    assert ("export the positions" in advice, "mileage reading --file" in advice) == (True, True)


@pytest.mark.parametrize("content", ["time,speed\n2026-06-02 12:00,50\n", "SECONDS;PID;VALUE\n60.5;Rpm;900\n"])
def test_a_log_of_the_engine_alone_is_told_that_it_gives_no_km(content):
    assert "gives no km: have the program record positions" in refusal(content)
