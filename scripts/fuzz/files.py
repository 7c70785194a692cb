"""Targets that are files, each read through to its events."""

import csv
import gzip
import io
import json
import zipfile
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
from google.transit.gtfs_realtime_pb2 import FeedMessage
from openpyxl import Workbook

from mileage.core.point import Event
from mileage.inputs.files.opening import naming, open_tables
from mileage.inputs.mapping import Mapping
from mileage.inputs.protocols.frame import xor_of
from mileage.inputs.reading import Reading
from scripts.fuzz.damage import XML_VALUE, odd_text, spoil_bytes, spoil_text, spoil_tree
from scripts.fuzz.samples import drive, moment, records

_XML = {
    "gpx": (
        "<gpx><trk><name>van-1</name><trkseg>{}</trkseg></trk></gpx>",
        '<trkpt lat="{lat}" lon="{lon}"><time>{time}</time><speed>{speed_kmh}</speed></trkpt>',
    ),
    "kml": (
        "<kml><Placemark><name>van-1</name><gx:Track>{}</gx:Track></Placemark></kml>",
        "<when>{time}</when><gx:coord>{lon} {lat} 0</gx:coord>",
    ),
    "kmz": (
        "<kml><Folder><name>van-1</name>{}</Folder></kml>",
        "<Placemark><TimeStamp><when>{time}</when></TimeStamp><Point><coordinates>{lon},{lat}</coordinates></Point>"
        "</Placemark>",
    ),
    "tcx": (
        "<Activities><Track>{}</Track></Activities>",
        "<Trackpoint><Time>{time}</Time><LatitudeDegrees>{lat}</LatitudeDegrees>"
        "<LongitudeDegrees>{lon}</LongitudeDegrees></Trackpoint>",
    ),
}


def text_tables(random: Random) -> Iterator[Event]:
    (rows, keys), out = records(random), io.StringIO()
    titles = [["Device:", "van-2"], ["TimeZone", "UTC+8"], ["SpeedUnit", "mph"]][: random.choice([0, 0, 3])]
    csv.writer(out, delimiter=random.choice(",;")).writerows([*titles, list(rows[0]), *(r.values() for r in rows)])
    return _read(random, "csv", spoil_text(random, out.getvalue().encode()), keys)


def json_files(random: Random) -> Iterator[Event]:
    (rows, keys), points = records(random), drive(random)
    line = {"type": "LineString", "coordinates": [[120, point.measurements()["lat"]] for point in points]}
    feature = {"geometry": line, "properties": {"name": "van-1", "coordTimes": [point.time_ms for point in points]}}
    document: Any = random.choice([rows, rows, {"vin": "van-1", "data": {"points": rows}}, {"features": [feature]}])
    document = spoil_tree(random, document, 0.04)
    text = "\n".join(map(json.dumps, document)) if isinstance(document, list) and random.random() < 0.5 else None
    data = (text or json.dumps(document)).encode()
    return _read(random, "json", spoil_text(random, data) if random.random() < 0.3 else data, keys)


def xml_tracks(random: Random) -> Iterator[Event]:
    whole, each = _XML[suffix := random.choice(sorted(_XML))]
    points = (each.format(time=moment(point).isoformat(), **point.measurements()) for point in drive(random))
    data = spoil_text(random, whole.format("".join(points)).encode(), XML_VALUE)
    return _read(random, suffix, _zipped(random, {"doc.kml": data}) if suffix == "kmz" else data, {})


def nmea_logs(random: Random) -> Iterator[Event]:
    forms = (
        "GPRMC,%H%M%S.00,A,3030.0,N,12000.0,E,30.0,180.0,%d%m%y,,",
        "GNGGA,%H%M%S,3030.0,N,12000.0,E,1,08,1.0,5,M,0,M,,",
        "GPZDA,%H%M%S,%d,%m,%Y,00,00",
    )
    bodies = [moment(point).strftime(random.choice(forms)).encode() for point in drive(random)]
    bodies = [spoil_text(random, body) if random.random() < 0.3 else body for body in bodies]
    return _read(random, "nmea", b"".join(b"$%s*%02X\r\n" % (body, xor_of(body)) for body in bodies), {})


def workbooks(random: Random) -> Iterator[Event]:
    parts = dict(_workbook())
    name = random.choice([*parts, *["xl/worksheets/sheet1.xml"] * 12])
    return _read(random, "xlsx", _zipped(random, parts | {name: spoil_text(random, parts[name], XML_VALUE)}), {})


def parquet_files(random: Random) -> Iterator[Event]:
    rows, keys = records(random)
    columns = {name: pa.array([row[name] for row in rows]) for name in rows[0]}
    ticks = pa.array([random.choice([None, 0, 2**63 - 1, -(2**63), 1_780_372_800_000]) for _ in rows], pa.int64())
    kind = random.choice([pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.duration("ms"), pa.float64(), pa.uint64()])
    odd = [ticks.view(kind), pa.array([odd_text(random).encode(errors="ignore") for _ in rows]), [[1]] * len(rows)]
    pq.write_table(pa.table(columns | {random.choice(list(columns)): random.choice(odd)}), out := io.BytesIO())
    data = out.getvalue()
    return _read(random, "parquet", spoil_bytes(random, data) if random.random() < 0.5 else data, keys)


def gtfs_feeds(random: Random) -> Iterator[Event]:
    feed = FeedMessage(header={"gtfs_realtime_version": "2.0", "timestamp": random.choice([0, 2**64 - 1])})
    for point in drive(random):
        position = {"latitude": point.measurements()["lat"], "longitude": 120, "speed": 10, "odometer": 1e6}
        report = {"vehicle": {"id": "bus-1"}, "timestamp": point.time_ms // 1000, "position": position}
        feed.entity.add(id="1", vehicle=report)
    return _read(random, "pb", spoil_bytes(random, feed.SerializeToString()), {})


def _read(random: Random, suffix: str, data: bytes, keys: dict[str, Any]) -> Iterator[Event]:
    if random.random() < 0.05:
        suffix, data = f"{suffix}.gz", gzip.compress(data, mtime=0)
        data = spoil_bytes(random, data) if random.random() < 0.5 else data
    path, mapping = Path(f"van-1.{suffix}"), Mapping().merged(source="file", **keys)
    with naming(path):
        for table in open_tables(path, io.BytesIO(data), mapping):
            reading = Reading(table, mapping, ZoneInfo("Asia/Shanghai"))
            reading.describe()
            yield from reading.events(lambda place, error: None)


def _zipped(random: Random, parts: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return spoil_bytes(random, out.getvalue()) if random.random() < 0.2 else out.getvalue()


@cache
def _workbook() -> dict[str, bytes]:
    book = Workbook()
    book.worksheets[0].append(["vehicle", "time", "lat", "lon", "speed", "odometer", "valid"])
    for minute in range(5):
        book.worksheets[0].append(["van-1", datetime(2026, 6, 1, 12, minute), 30 + minute / 100, 120, 60, 1000, True])
    book.save(out := io.BytesIO())
    with zipfile.ZipFile(out) as archive:  # the properties hold the time of saving, which would differ between runs
        return {name: archive.read(name) for name in archive.namelist() if not name.startswith("docProps")}
