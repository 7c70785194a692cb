"""Jobs from a spreadsheet with a row for each stop."""

import json
from datetime import date, datetime, time

import pytest

from mileage.core.errors import MileageError
from tests.inputs.workbooks import workbook

DEPOT = {"name": "Depot", "lat": 30.1, "lon": 120.125, "stay_minutes": 7.5}
SHOP = {"name": "Shop", "lat": 30.3, "lon": 120.125, "from": "2026-06-02T09:30", "until": "2026-06-02T14:00"}
AS_JSON = [
    {"id": "J-1", "vehicle": "van", "customer": "Acme", "started_at": "2026-06-02T08:00", "stops": [DEPOT, SHOP]},
    {"id": "J-2", "vehicle": "bus", "started_at": "2026-06-13T08:00", "stops": [DEPOT]},
]
SHEETS = {
    "repeated": """id,vehicle,customer,started_at,name,lat,lon,from,until,stay_minutes
J-1,van,Acme,2026-06-02 08:00,Depot,30.1,120.125,,,7.5
J-1,VAN,Acme,2026-06-02T00:00Z,Shop,30.3,120.125,2026-06-02 09:30,2026-06-02 14:00,
J-2,bus,,2026-06-13 08:00,Depot,30.1,120.125,,,7.5""",
    "first row only": """Tours of June
Tour;Truck;Client;Date;Start;Stop;Latitude;Longitude;Earliest;Latest;Stay (min)
J-1;van;Acme;02/06/2026;8:00;Depot;30,100;120,125;;;7,5
;;;;;Shop;30,300;120,125;9:30 AM;2:00 PM
J-2;bus;;13/06/2026;8:00
;;;;;Depot;30,100;120,125;;;7,5""",
    "numbered": """任务编号,车辆,客户,日期,出发时间,站序,站点,纬度,经度,最早到达,最晚到达,停留分钟,备注
J-1,van,Acme,2026年6月2日,08:00,10,Shop,30.3,120.125,09:30,下午2:00,,后门
J-2,bus,,2026年6月13日,08:00,1,Depot,30.1,120.125,,,7.5,
J-1,van,Acme,2026年6月2日,08:00,9,Depot,30.1,120.125,,,7.5,""",
}
HEADER = "id,vehicle,start,lat,lon"
START = "2026-06-02 08:00"
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def load(office, tmp_path):
    def run(*lines, **options):
        (tmp_path / "tours.csv").write_text("\n".join(lines))
        return office.jobs.load(tmp_path / "tours.csv", **options)

    return run


@only_sqlite
@pytest.mark.parametrize("form", SHEETS)
def test_a_sheet_gives_the_jobs_that_the_same_json_gives(office, load, form):
    office.jobs.put_all(AS_JSON)
    done = load(SHEETS[form])
    assert (done["stored"], done["id"]) == (2, None)


def test_a_workbooks_dates_and_times_are_read_and_the_load_can_be_undone(office, tmp_path):
    header = ["Job", "Vehicle", "Customer", "Date", "Start", "Stop", "Name", "Lat", "Lon", "From", "To", "Stay"]
    path = workbook(
        tmp_path / "tours.xlsx",
        Tuesday=[
            header,
            ["J-1", "van", "Acme", date(2026, 6, 2), time(8), 2, "Shop", 30.3, 120.125, time(9, 30), time(14)],
            [None, None, None, None, None, 1, "Depot", 30.1, 120.125, None, None, 7.5],
        ],
        Saturday=[header, ["J-2", "bus", None, None, datetime(2026, 6, 13, 8), 1, "Depot", 30.1, 120.125, "", "", 7.5]],
        Sunday=[["Job", "Vehicle", "Y", "X"]],
    )
    done = office.jobs.load(path, reason="week 23")
    assert done["notes"][0] == "Passed over for lack of a known header: the sheet 'Sunday'."
    office.jobs.put_all(AS_JSON)
    assert [(line["id"], line["reason"]) for line in office.log()] == [(done["id"], "week 23")]
    office.undo_correction(done["id"])
    assert office.jobs.find() == []


@only_sqlite
def test_a_job_over_two_days_takes_each_stops_own_date(office, load):
    load(
        "id,vehicle,start date,start time,date,to,lat,lon",
        "J-1,van,2026-06-02,22:00,2026-06-03,02:00,30,120",
        "J-1,van,2026-06-02,22:00,,2026-06-04,31,120",
        tz="UTC",
    )
    job = office.jobs.get("J-1")
    times = [job["started_at"], *(stop["until"] for stop in job["stops"])]
    assert [datetime.fromisoformat(each) for each in times[:2]] == [
        datetime.fromisoformat("2026-06-02T22:00Z"),
        datetime.fromisoformat("2026-06-03T02:00Z"),
    ]
    assert datetime.fromisoformat(times[2]) == datetime.fromisoformat("2026-06-05T00:00Z")


@only_sqlite
@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["id,vehicle,start,address", f"1,van,{START},Main St"], "tours.csv: no header has the columns lat and lon"),
        (["id,vehicle,lat,lon", "1,van,30,120"], "tours.csv: no header has the column started_at"),
        ([HEADER, f",van,{START},30,120"], "line 2: the job's id is missing"),
        ([HEADER, f"1,van,{START},30,120", f",bus,{START},31,120"], "line 3: an earlier row gives the job '1' another"),
        ([HEADER + ",date", "1,van,8:00,30,120,2026-06-02", "1,van,8:00,30,120,2026-06-03"], "another start"),
        ([HEADER, f"1,van,{START},30,120", f"2,van,{START},30,120", "2,,,120,30"], "tours.csv, line 4: lat: "),
        ([HEADER, f"1,van,{START},30,"], "line 2: lon: it is missing"),
        ([HEADER, f"1,,{START},30,120"], "line 2: vehicle: it is missing"),
        ([HEADER, f"1,van,{START},,"], "line 2: stops: "),
        ([HEADER, "1,van,08:00,30,120"], "line 2: '08:00' has no date"),
        ([HEADER, "1,van,02/06/2026 08:00,30,120"], "give --date-order dmy or mdy"),
        ([HEADER + ",stop", f"1,van,{START},30,120,1", "1,,,31,120,1"], "line 3: the job '1' has a stop 1 already"),
        ([HEADER + ",stop", f"1,van,{START},30,120,1", "1,,,31,120,"], "line 3: only some stops of the job '1'"),
        ([HEADER + ",date,to", "1,van,22:00,30,120,2026-06-02,02:00"], "line 2: '02:00' is before the job's start"),
        (["id,vehicle,date,lat,lon", f"1,van,{START},30,120"], "is more than a date"),
    ],
)
def test_a_sheet_with_a_fault_is_refused_whole_and_the_cause_is_named(office, load, lines, cause):
    with pytest.raises(MileageError) as refusal:
        load(*lines)
    assert cause in str(refusal.value)
    assert office.jobs.find() == []


def test_the_command_takes_the_options_of_a_list(mileage, tmp_path):
    (tmp_path / "tours.csv").write_text(f"{HEADER}\n1,van,02/06/2026 08:00,30,120", "utf-16")
    result = mileage("jobs", "load", "tours.csv", "--encoding", "utf-16", "--date-order", "mdy", "--tz", "UTC")
    assert (result.stdout, result.stderr) == ("Stored 1 job.\n", "No points have come yet from 'van'.\n")
    (job,) = json.loads(mileage("jobs", "list", "--format", "json").stdout)
    assert job["started_at"].startswith("2026-02-06T16:00")
