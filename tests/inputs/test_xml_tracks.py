import io
import zipfile

import pytest

from mileage.inputs.files import gpx as gpx_reader
from mileage.inputs.files import kml as kml_reader
from mileage.inputs.files import xml_walk
from tests.drives import reported
from tests.inputs.importing import driven, load, north

FIXES = north()
LINE = "<Placemark><name>A7</name><LineString><coordinates>120,30 120,31</coordinates></LineString></Placemark>"


def gpx(title, fixes=FIXES, before=""):
    points = "".join(f'<trkpt lat="{lat}" lon="120"><time>{time}</time></trkpt>' for time, lat in fixes)
    return f"<gpx>{before}<trk><name>{title}</name><trkseg>{points}</trkseg></trk></gpx>"


def kml(*parts):
    return (
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>My Places</name>{"".join(parts)}</Document></kml>'
    )


def track(fixes=FIXES):
    times = "".join(f"<when>{time}</when>" for time, _ in fixes)
    return f"<gx:Track>{times}{''.join(f'<gx:coord>120 {lat} 5</gx:coord>' for _, lat in fixes)}</gx:Track>"


def placemark(title, inside):
    return f"<Placemark><name>{title}</name>{inside}</Placemark>"


def points(title, fixes=FIXES, extra=""):
    point = "<TimeStamp><when>{}</when></TimeStamp><Point><coordinates>\n 120, {},0\n</coordinates></Point>"
    return "".join(placemark(title.format(n), extra + point.format(*fix)) for n, fix in enumerate(fixes))


def kmz(*documents):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("files/icon.png", b"")
        for number, document in enumerate(documents):
            archive.writestr(f"doc{number}.kml", document)
    return packed.getvalue()


def tcx(outer="Activities", inner="Activity"):
    """Its own distance is three times the true one."""
    point = (
        "<Trackpoint><Time>{1}</Time><Position><LatitudeDegrees>{2}</LatitudeDegrees>"
        "<LongitudeDegrees>120</LongitudeDegrees></Position><DistanceMeters>{0}</DistanceMeters>"
        "<Extensions><ns3:TPX><ns3:Speed>16.667</ns3:Speed></ns3:TPX></Extensions></Trackpoint>"
    )
    body = "".join(point.format(3000 * n + 1, *fix) for n, fix in enumerate(FIXES))
    body += "<Trackpoint><Time>2026-06-02T05:00:00Z</Time></Trackpoint>"
    return f"<T><{outer}><{inner}><Track>{body}</Track><Creator><Name>Edge 530</Name></Creator></{inner}></{outer}></T>"


VAN = placemark("van-11", track())
PLATE = '<ExtendedData><Data name="Plate"><value>van-11</value></Data></ExtendedData>'
PAIRED = "".join(f"<when>{time}</when><gx:coord>120 {lat}</gx:coord>" for time, lat in FIXES)
SHAPES = {
    "track": ("a.kml", kml(VAN)),
    "alternating": ("a.kml", kml(placemark("van-11", f"<Track>{PAIRED}</Track>"))),
    "multi": (
        "a.kml",
        kml(placemark("van-11", f"<gx:MultiTrack>{track(FIXES[:4])}{track(FIXES[4:])}</gx:MultiTrack>")),
    ),
    "signposts": ("a.kml", kml(points("Start", FIXES[:1]), VAN, LINE, points("Photo {}", north(3, hour=9)))),
    "folder": ("a.kml", kml("<Folder><name>van-11</name>", points("P{}"), "</Folder>")),
    "track in folder": ("a.kml", kml("<Folder><name>van-11</name>", placemark("Track 1", track()), "</Folder>")),
    "named points": ("a.kml", kml(points("van-11"), LINE)),
    "labelled points": ("van-11.kml", kml(points("60 km/h"))),
    "extended data": ("a.kml", kml(points("P{}", extra=PLATE))),
    "kmz": ("a.kmz", kmz(kml(VAN))),
    "tcx": ("van-11.tcx", tcx()),
    "blank line first": ("a.gpx", '\n<?xml version="1.0"?>' + gpx("van-11")),
    "utf-16": ("a.gpx", gpx("van-11").encode("utf-16")),
    "long text": ("a.gpx", gpx("van-11", before=f"<desc>{'x' * 3_000_000}</desc>")),
    "waypoints": ("a.gpx", gpx("van-11", before='<wpt lat="1" lon="1"><name>b</name><time>2026</time></wpt>')),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_a_track_gives_the_same_drive(mileage, shape):
    result = load(mileage, *SHAPES[shape], "--strict")
    assert (result.returncode, "warning" in result.stderr) == (0, False), result.stderr
    (day,) = reported(mileage)
    assert (day["vehicle"], day["points"], round(day["distance_km"], 2), day["odometer_km"]) == ("van-11", 11, 10, 0)


@pytest.mark.parametrize("held", [8, 20_000])
@pytest.mark.parametrize("other", [points("van-12", north(4)), placemark("van-12", track(north(4)))], ids=["p", "t"])
def test_a_kml_file_may_hold_several_vehicles(mileage, monkeypatch, other, held):
    monkeypatch.setattr(kml_reader, "SAMPLE_ROWS", held)
    load(mileage, "a.kml", kml(points("van-11"), other))
    assert driven(mileage) == {"van-11": 10, "van-12": 4}


@pytest.mark.parametrize(
    "title",
    [
        *("Track 1", "ACTIVE LOG 003", "Morning Drive", "Track001", "Untitled", "New file", "001", "Home to Depot"),
        *("2026-06-02", "02-JUN-26 08:00:00", "20260602", "2.6.2026", "June 2, 2026", "我的轨迹", "", "x" * 33),
    ],
)
def test_a_title_that_names_no_vehicle_gives_way_to_the_files_name(mileage, title):
    result = load(mileage, "van-1.gpx", gpx(title))
    load(mileage, "van-2.kml", kml(placemark(title, track(north(4)))))
    assert driven(mileage) == {"van-1": 10, "van-2": 4}
    assert "the vehicle is 'van-1', from the file's name" in result.stderr


@pytest.mark.parametrize(
    "title", ["van-11", "Truck 7", "Bertha", "浙A12345", "B-LOG 123", "tracker-7", "8612", "TRK-12"]
)
def test_a_vehicles_name_on_a_track_is_the_vehicle(mileage, title):
    load(mileage, "a.gpx", gpx(title))
    assert driven(mileage) == {title: 10}


@pytest.mark.parametrize("name", ["2026.06.02 van {}.gpx", "the whole of the long drive on Tuesday by van {}.gpx"])
def test_file_names_that_differ_only_at_the_end_are_two_vehicles(mileage, name):
    load(mileage, name.format(1), gpx("Track 1"))
    load(mileage, name.format(2), gpx("Track 1", north(4)))
    assert sorted(driven(mileage).values()) == [4, 10]


def test_the_vehicle_and_the_encoding_can_be_given(mileage):
    declared = '<?xml version="1.0" encoding="GBK"?>' + gpx("浙A12345")
    assert "--encoding" in load(mileage, "a.gpx", declared.encode("gbk")).stderr
    mileage("import", "a.gpx", "--encoding", "gbk")
    load(mileage, "a.kml", kml(VAN), "--vehicle", "mine")
    assert driven(mileage) == {"浙A12345": 10, "mine": 10}


@pytest.mark.parametrize("shape", ["track", "folder", "tcx", "waypoints"])
def test_a_files_points_do_not_count_toward_the_limit_on_its_other_elements(mileage, monkeypatch, shape):
    monkeypatch.setattr(xml_walk, "SPARE_ELEMENTS", 0)
    assert load(mileage, *SHAPES[shape]).returncode == 0


REFUSALS = {
    "the line 'A7' (a LineString) has no times": ("a.kml", kml(LINE, points("End", FIXES[::10]))),
    "11 times and 10 positions": ("a.kml", kml(VAN.replace("<gx:coord>120 30.0 5</gx:coord>", ""))),
    "is not a longitude, a latitude": ("a.kml", kml(VAN.replace("120 30.", "120,0 30,"))),
    "track points have no time": ("a.gpx", gpx("v", [("", 30)] * 21)),
    "no gx:Track": ("a.kml", kml()),
    "2 KML files": ("a.kmz", kmz(kml(VAN), kml(VAN))),
    "not a whole KMZ": ("a.kmz", kmz(kml(VAN))[:-40]),
    "courses are plans": ("a.tcx", tcx("Courses", "Course")),
    "not whole, plain XML": ("a.tcx", tcx()[:-30]),
    "50 levels deep": ("a.kml", "<a>" * 51),
    "tag or comment of over 1 MB": ("a.gpx", f"<gpx a='{'x' * 2_000_000}'/>"),
    "kinds of tag": ("a.gpx", gpx("v", before="".join(f"<a{n}/>" for n in range(2001)))),
    "elements, such as waypoints": ("a.gpx", gpx("v", before="<wpt/>" * 5000)),
    "MB beside its points": ("a.gpx", gpx("v", before=" " * 4_000_000)),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_file_that_cannot_be_read_names_the_cause(mileage, monkeypatch, cause):
    monkeypatch.setattr(gpx_reader, "MAX_UNTIMED", 20)
    monkeypatch.setattr(xml_walk, "SPARE_ELEMENTS", 3000)
    monkeypatch.setattr(xml_walk, "SPARE_BYTES", 3 << 20)
    result = load(mileage, *REFUSALS[cause])
    assert (result.returncode, cause in result.stderr, driven(mileage)) == (1, True, {}), result.stderr
