import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest
from openpyxl import Workbook

from tests.drives import as_csv, drive, records, reported

ROWS = records(drive(20, every_s=30))
CLEAN = as_csv(ROWS)


def local(row, form):
    return datetime.fromisoformat(row["time"]).replace(hour=12, day=13).strftime(form)


def table(header, line):
    return "\n".join([header, *map(line, ROWS)])


def workbook(path):
    book = Workbook()
    book.active.append(["Fleet export"])
    for sheet, rows in ((book.active, ROWS[:9]), (book.create_sheet(), ROWS[9:])):
        sheet.append(["车牌号", "定位时间", "纬度", "经度"])
        for row in rows:
            sheet.append([row["vehicle"], datetime.fromisoformat(local(row, "%F %T")), row["lat"], row["lon"]])
    book.save(path)


GPX_POINTS = "".join('<trkpt lat="{lat}" lon="{lon}"><time>{time}</time></trkpt>'.format(**row) for row in ROWS)
NESTED = [{"Time": row["time"], "position": {"latitude": row["lat"], "longitude": row["lon"]}} for row in ROWS]
FILES = {
    "clean.csv": (CLEAN, []),
    "titled.csv": (
        "\ufeffFleet export\r\n\r\n" + CLEAN.upper().replace("TRUCK", "truck").replace("\n", "\r\n,,,\r\n"),
        [],
    ),
    "german.csv": (CLEAN.replace(",", ";").replace(".", ","), []),
    "tabs.tsv": (CLEAN.replace(",", "\t"), []),
    "packed.csv.gz": (gzip.compress(CLEAN.encode()), []),
    "split.csv": (
        table("Plate,Date,Time,Lat,Lng", lambda r: f"truck-1,{local(r, '%d/%m/%Y,%I:%M:%S %p')},{r['lat']},120"),
        [],
    ),
    "mph.csv": (table("vin,time,lat,lon,Speed (mph)", lambda r: f"truck-1,{r['time']},{r['lat']},120,37.282"), []),
    "bare.txt": (
        table("", lambda r: f"{r['time']},120,{r['lat']}"),
        ["--columns", "time,lon,lat", "--vehicle", "truck-1"],
    ),
    "gbk.csv": (CLEAN.replace("lat,lon", "纬度,经度").encode("gb18030"), ["--encoding", "gb18030"]),
    "odd.csv": (CLEAN.replace("lat,lon", "y,x"), ["--column", "lat=y", "--column", "lon=4"]),
    "list.json": (json.dumps(ROWS, indent=1), []),
    "wrapped.json": (json.dumps({"vehicle": "truck-1", "tags": [{"a": 1}], "data": {"points": NESTED}}), []),
    "geo.json": (
        json.dumps(
            {
                "features": [
                    {"geometry": {"coordinates": [120, r["lat"]]}, "properties": {"vin": "truck-1", "time": r["time"]}}
                    for r in ROWS
                ]
            }
        ),
        [],
    ),
    "lines.jsonl": ("\n\n".join(map(json.dumps, ROWS)), []),
    "truck-1.gpx": (
        f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{GPX_POINTS}</trkseg></trk></gpx>',
        [],
    ),
    "book.xlsx": (workbook, []),
}


def write(name, content):
    if callable(content):
        content(name)
    else:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.parametrize("name", FILES)
def test_each_form_of_a_file_gives_the_same_drive(mileage, name):
    content, flags = FILES[name]
    result = mileage("import", write(name, content), *flags)
    assert (result.returncode, "warning" in result.stderr) == (0, False), result.stderr
    (day,) = reported(mileage)
    assert (day["vehicle"], day["points"], day["distance_km"]) == ("truck-1", 41, pytest.approx(20, abs=0.002))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "vehicle,time,lat,lon\nv,01/02/2026 10:00,30,120", "--date-order dmy or mdy"),
        ("a.csv", "vehicle,Time (EST),lat,lon\nv,2026-01-02 10:00,30,120", "give it with --tz"),
        ("a.csv", "vehicle,time,lat,lon,timezone\nv,2026-01-02 10:00,30,120,UTC", "give it with --tz"),
        ("a.csv", "vehicle,time,lat,lon\nv,2026-01-02 10:00 EST,30,120", "several zones share"),
        ("a.csv", "v,2026-01-02 10:00,30,120", "--columns"),
        ("a.csv", "vehicle,time,lat,latitude,lon\n", "choose with --column lat=NAME"),
        ("a.csv", CLEAN.encode("utf-16"), "--encoding"),
        ("a.csv", CLEAN + "x" * 1_000_001, "longer than"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-30], "not a whole gzip file"),
        ("a.json", json.dumps(ROWS)[:-50], "JSON is broken after record 40"),
        ("a.json", "[" * 5000, "levels deep"),
        ("a.xlsx", CLEAN, "not a whole xlsx"),
        ("a.xls", CLEAN, "save it as CSV or xlsx"),
        ("a.gpx", '<!DOCTYPE g [<!ENTITY a "b">]><gpx>&a;</gpx>', "plain XML"),
        ("a.pb", CLEAN, "not a GTFS-Realtime feed"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(mileage, name, content, cause):
    result = mileage("import", write(name, content))
    assert (result.returncode, cause in result.stderr, name in result.stderr) == (1, True, True), result.stderr


def test_bad_rows_are_listed_by_line_and_the_rest_load(mileage):
    name = write("a.csv", CLEAN + "truck-1,soon,30,120,,\ntruck-1,2026-06-02 13:00,north,120,,\n")
    result = mileage("import", name)
    assert result.stdout == "Imported 41 new points as source file; 2 rejected.\n"
    assert "line 43: 'soon' is not a date" in result.stderr
    assert "line 44: the latitude 'north' is not a number" in result.stderr
    assert (result.returncode, mileage("import", name, "--strict").returncode) == (0, 1)


def test_a_folder_loads_around_a_broken_file_and_standard_input_loads_too(mileage, process):
    Path("days/later").mkdir(parents=True)
    write("days/a.json", "{")
    write("days/later/b.csv", CLEAN)
    assert mileage("import", "days").stdout == "Imported 41 new points as source file; 1 input not read to the end.\n"
    assert process("import", "-", stdin=CLEAN).stdout == "Imported 41 new points as source file.\n"


def test_one_vehicles_name_is_not_put_on_a_file_of_several(mileage):
    write("a.csv", as_csv(ROWS + records(drive(1), "truck-2")))
    assert "would merge the several vehicles" in mileage("import", "a.csv", "--vehicle", "x").stderr
    assert mileage("import", "a.csv", "--vehicle", "x", "--column", "vehicle=").returncode == 0


def test_a_toml_mapping_does_what_the_flags_do(mileage):
    mapping = write("m.toml", 'lat = "y"\nlon = "x"\nsource = "acme"')
    mileage("import", write("a.csv", FILES["odd.csv"][0]), "--mapping", mapping)
    assert [(day["source"], day["points"]) for day in reported(mileage)] == [("acme", 41)]


def test_imports_are_recorded_with_their_scope_and_repeating_one_is_harmless(mileage):
    mileage("import", write("a.csv", CLEAN), "--from", "2026-06-02", "--until", "2026-06-02 12:10")
    mileage("import", "a.csv")
    listed = json.loads(mileage("imports", "--format", "json").stdout)
    assert [(row["status"], row["until"], row["new"], row["repeated"], row["out_of_scope"]) for row in listed] == [
        ("done", "2026-06-02T12:10:00+08:00", 20, 0, 21),
        ("done", None, 21, 20, 0),
    ]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda row: {"speed_kmh": 60 / 3.6}, "--speed-unit m/s"),
        (lambda row: {"odometer_km": row["lat"] * 111_195}, "--odometer-unit m"),
        (lambda row: {"lat": row["lon"], "lon": row["lat"]}, "look swapped"),
    ],
)
def test_a_wrong_unit_or_a_swap_draws_a_warning_that_names_it(mileage, change, warning):
    assert warning in mileage("import", write("a.csv", as_csv([row | change(row) for row in ROWS]))).stderr


@pytest.mark.parametrize(
    ("name", "flags", "points", "warning"),
    [
        ("truck_AB00006.csv", [], "16,958", None),
        ("capmetro_2015-03-08.csv", [], "12,348", "so they are read in mph"),
        ("capmetro_2017-03-21.csv", [], "45,385", "so give --speed-unit m/s"),
        ("capmetro_2017-03-21.csv", ["--speed-unit", "m/s"], "45,385", None),
        ("gtfsrt_metrotransit", [], "32", None),
        ("tdrive_2237.txt", ["--columns", "vehicle,time,lon,lat"], "16,664", None),
    ],
)
def test_public_files_import_as_they_are(shared, mileage, name, flags, points, warning):
    result = mileage("import", shared / "data/files" / name, *flags, MILEAGE_TIMEZONE="Asia/Shanghai")
    assert result.stdout.startswith(f"Imported {points} new points")
    assert warning in result.stderr if warning else "warning" not in result.stderr
