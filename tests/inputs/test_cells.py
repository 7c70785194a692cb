"""The ways in which a position, a time and a measurement are written."""

import pytest

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import identify
from tests.drives import reported
from tests.inputs.shapes import START_S, expected, lines, read

MINUTES, SECONDS = ["30.0", "30.6", "31.2"], ["30'00", "30'36", "31'12"]


def positions(header, cells, **keys):
    return read(lines(f"time\t{header}", lambda s: f"{s.iso}\t{cells(s)}"), vehicle_name="van", **keys)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("lat\tlon", lambda s: f"{s.lat}S\t070.25W"),
        ("lat\tlon", lambda s: f"s {s.lat}°\tw 70.25°".replace(".", ",")),
        ("lat\tlon", lambda s: f"33°{MINUTES[s.n]}'S\t70°15'W"),
        ("lat\tlon", lambda s: f"-33 {MINUTES[s.n]}\t-70 15"),
        ("lat\tlon", lambda s: f'33°{SECONDS[s.n]}" S\t70° 15′ 0″ W'),
        ("lat\tlon", lambda s: f"33{MINUTES[s.n]}S\t07015.0W"),
        ("lat\tN/S\tlon\tE/W", lambda s: f"{s.lat}\tS\t70.25\tW"),
        ("lat\tN/S\tlon\tE/W", lambda s: f"-{s.lat}\tS\t-70.25\tW"),
        ("lat\t\tlon\t", lambda s: f"33{MINUTES[s.n]}\ts\t7015\tw"),
        ("lat\tlon\tlon_dir\tlat_dir", lambda s: f"{s.lat}\t70.25\tWest\tSouth"),
        ("lat\tlon\theading", lambda s: f"-{s.lat}\t-70.25\tE"),
        ("lat_e6\tlon_e6", lambda s: f"-335{s.n}0000\t-70250000"),
        ("latitudeE7\tlongitudeE7", lambda s: f"-335{s.n}00000\t{2**32 - 702_500_000}"),
        ("Coordinates", lambda s: f"-{s.lat}, -70.25 (9)"),
        ("Coordinates", lambda s: f"-{s.lat}; -70.25".replace(".", ",")),
        ("Location\tPosition", lambda s: f"1 High St\t33°{MINUTES[s.n]}'S 70°15'W"),
        ("position", lambda s: f"S{s.lat} W70.25"),
        ("position", lambda s: f"70.25W,{s.lat}S"),
        ("lng_lat", lambda s: f"-70.25,-{s.lat}"),
        ("geom", lambda s: f"SRID=4326;POINT(-70.25 -{s.lat})"),
        ("point", lambda s: f"geo:-{s.lat},-70.25"),
    ],
)
def test_each_spelling_of_a_position_gives_the_same_place(header, cells):
    assert positions(header, cells).points == expected(south=True, west=True)


def test_a_coordinate_beyond_90_is_the_longitude():
    assert positions("坐标", lambda s: f"120.5,{s.lat}").points[0].lon_e7 == 1_205_000_000


@pytest.mark.parametrize(
    ("header", "cells", "cause", "keys"),
    [
        ("lat\tlon", lambda s: f"335{s.n}0000\t70250000", "--position-unit", {"position_unit": "e6"}),
        ("lat\tlon", lambda s: f"33{MINUTES[s.n]}\t7015", "--position-unit", {"position_unit": "ddmm"}),
        ("gps", lambda s: f"[70.25, {s.lat}]", "either coordinate", {"lat": "gps.second", "lon": "gps.first"}),
        ("where", lambda s: f"{s.lat} 70.25", "no (column|header)", {"lat": "where", "lon": "where"}),
    ],
)
def test_a_position_that_could_mean_two_things_needs_a_flag(header, cells, cause, keys):
    with pytest.raises(MileageError, match=cause):
        positions(header, cells)
    assert positions(header, cells, **keys).points == expected()


@pytest.mark.parametrize("cells", ["33.5\t\t70\tW", "-33.5\tN\t70\tW", "33.5\tE\t70\tW", "33°75'\tS\t70\tW"])
def test_a_position_whose_hemisphere_or_minutes_are_wrong_is_rejected(cells):
    result = positions("lat\tN/S\tlon\tE/W", lambda s: f"{s.lat}\tS\t70\tW" if s.n else cells)
    assert (len(result.points), len(result.errors)) == (2, 1)


@pytest.mark.parametrize(
    ("header", "cells", "keys"),
    [
        ("time", "Tue Jun 02 06:00:00 GMT+02:00 2026", {}),
        ("time", "TUE JUN  2 04:00:00 UTC 2026", {}),
        ("time", "Tue Jun 02 12:00:00 2026", {}),
        ("time", "Tue Jun 02 00:00:00 EDT 2026", {"tz": "America/New_York"}),
        ("time", "Tue Jun 02 2026 06:00:00 GMT+0200 (Central European Summer Time)", {}),
        ("time", "02-Jun-2026 12:00:00.000", {}),
        ("time", "20260602_120000", {}),
        ("time", "260602120000", {"date_order": "ymd"}),
        ("date\ttime", "260602\t120000", {"date_order": "ymd"}),
        ("date\ttime", "020626\t040000.00", {"date_order": "dmy", "tz": "UTC"}),
        ("date\ttime", "260602\t40000", {"date_order": "ymd", "tz": "UTC"}),
        ("date\ttime", "2026-06-02\t120000", {}),
        ("date\ttime", "2026-06-02\t46175.5", {}),
    ],
)
def test_each_spelling_of_a_time_gives_the_same_moment(header, cells, keys):
    (point,) = read(f"{header}\tlat\tlon\n{cells}\t30\t120", vehicle_name="van", **keys).points
    assert point.time_ms == START_S * 1000


def test_a_time_that_could_mean_two_things_names_its_flag():
    with pytest.raises(MileageError, match="--date-order"):
        read("vin,date,time,lat,lon\nv,260602,120000,30,120")
    assert "--tz" in read("vin,time,lat,lon\nv,Tue Jun 02 00:00:00 EDT 2026,30,120").errors[0]
    assert not read("vin,date,time,lat,lon\nv,2026-06-02,1200,30,120").points


def test_a_log_with_only_times_of_day_runs_on_past_midnight():
    log = "time,lat,lon\n23:59:30,30,120\n00:00:30,30.01,120"
    points = read(log, vehicle_name="van", start_date="2026-06-02").points
    assert [point.time_ms // 1000 - START_S for point in points] == [43_170, 43_230]


def measured(header, *cells):
    return read(lines(f"vin\ttime\tlat\tlon\t{header}", lambda s: f"v\t{s.iso}\t{s.lat}\t70.25\t{cells[s.n]}"))


def test_a_unit_in_a_cell_is_that_cells_unit():
    result = measured("speed\todometer", "10 kn\t1,000.5 km", "10,0MPH\t100 mi", "10 m/s\t250 m")
    assert [(point.speed_m_per_h, point.odometer_m) for point in result.points] == [
        (18_520, 1_000_500),
        (16_093, 160_934),
        (36_000, 250),
    ]


def test_an_unknown_speed_or_reading_leaves_the_position_and_an_unreadable_one_is_counted():
    result = measured("speed\todometer", "-1\tNaN", "fast\t-1", "60 kg\t-----")
    assert result.points == expected()
    assert "2 values in the column 'speed' could not be read, such as 'fast'" in result.told
    assert "column 'odometer'" not in result.told


def test_a_file_with_nothing_but_unreadable_readings_is_refused():
    with pytest.raises(MileageError, match="no odometer can be read"):
        read(lines("vin,time,odometer", lambda s: f"v,{s.iso},12 leagues"))


@pytest.mark.parametrize(
    ("header", "cells", "statuses"),
    [
        ("accuracy", ["299", "300", ""], [None, 0, None]),
        ("accuracy (mm)", ["2990", "3000", ""], [None, None, None]),
        ("approximate", ["false", "TRUE", ""], [None, 0, None]),
        ("valid", ["DGPS", "No fix", "perhaps"], [None, 0, None]),
    ],
)
def test_a_cell_towers_position_is_a_point_without_a_fix(header, cells, statuses):
    assert [point.status for point in measured(header, *cells).points] == statuses


def test_a_file_whose_positions_are_all_empty_draws_a_warning():
    assert "no row so far has a position" in read(lines("vin,time,lat,lon", lambda s: f"v,{s.iso},30,")).told


def test_a_rare_name_does_not_alter_a_table_that_reads_without_it():
    result = read(lines("phone,object,time,utc,lat,lon,DebugSpeed", lambda s: f"139,x,{s.iso},0,{s.lat},70.25,5"))
    assert (result.points, result.vehicles[0]) == (expected(), "jt808:139")


@pytest.mark.parametrize(
    "name", ["van 👨\u200d🔧", "❤\ufe0f\u200d🔥", "🏴\U000e0067\U000e0062\U000e007f", "🩷 van", "می\u200cرود"]
)
def test_a_name_may_hold_joined_emoji(name):
    assert identify(name, "") == (name, "")


@pytest.mark.parametrize("name", ["van\u202e1", "van\x1b[0m", "van\u200d1", "van\U000e0067", "🚚\u2066🚚"])
def test_a_name_may_not_hide_or_reorder_text(name):
    with pytest.raises(BadPoint, match="cannot be printed"):
        identify(name, "")


def test_an_error_that_many_rows_share_is_told_once_and_counted(mileage, tmp_path):
    rows = [lines("vin,time,lat,lon", lambda s, name=name: f"{name},{s.iso},{s.lat},70") for name in ("v", "x" * 300)]
    (tmp_path / "a.csv").write_text("".join(rows))
    told = mileage("import", "a.csv").stderr
    assert ("line 6: the vehicle" in told, "line 7" in told, "2 more rows where the vehicle" in told) == (
        True,
        False,
        True,
    )
    assert "line 7" in mileage("import", "a.csv", "--strict").stderr
    assert [day["points"] for day in reported(mileage)] == [3]
