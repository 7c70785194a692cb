"""KML and KMZ: tracks, and placemarks that each have a time."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import IO

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.files.kml_placemarks import Fix, Placemark, placemarks
from mileage.inputs.files.table import SAMPLE_ROWS, Cells, Rows, Table
from mileage.inputs.files.track_names import TrackNames, names_a_vehicle
from mileage.inputs.words import Numbering

_HEADER = ("vehicle", "time", "lat", "lon")
_Row = Cells | BadPoint


def open_kml(stream: IO[bytes], encoding: str | None, names: TrackNames) -> Table:
    """Give a table with a row for each point of a track, and for each placemark that is part of a drive."""
    rows: Rows = enumerate(_rows(placemarks(stream, encoding), names), 1)
    return names.table("KML", _HEADER, rows, Numbering.POINT, tz="UTC")


def open_kmz(file: IO[bytes], encoding: str | None, names: TrackNames) -> Table:
    """Give the table of the one KML document in a zip archive."""
    try:
        archive = zipfile.ZipFile(file)
        found = [name for name in archive.namelist() if name.lower().endswith(".kml") and "__MACOSX/" not in name]
        if len(found) != 1:
            message = Message("it holds {count} KML files, not one: unpack it, and import those", count=len(found))
            raise MileageError(message)
        document = archive.open(found[0])
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        message = Message("it is not a whole KMZ archive, or it has a password ({error})", error=error)
        raise MileageError(message) from None
    if archive.getinfo(found[0]).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # The other methods unpack without a bound.
        raise MileageError(Message("it is not packed with deflate, as a KMZ is: unpack it"))
    return names.table("KMZ", _HEADER, enumerate(_unpacked(document, encoding, names), 1), Numbering.POINT, tz="UTC")


def _unpacked(document: IO[bytes], encoding: str | None, names: TrackNames) -> Iterator[_Row]:
    try:
        yield from _rows(placemarks(document, encoding), names)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise MileageError(Message("it is not a whole KMZ archive ({error})", error=error)) from None


def _rows(found: Iterator[Placemark], names: TrackNames) -> Iterator[_Row]:
    """Single placemarks are held back, since only their company shows whether they are a drive or its signposts."""
    held: list[Placemark] = []
    labelled: bool | None = None  # whether the placemarks' names are vehicles, once enough have come to tell
    has_track = False
    line = ""
    corners = 0
    for mark in found:
        if mark.track is not None:
            has_track = True
            vehicle = mark.vehicle or names.vehicle(_title(mark, names_a_vehicle(mark.name)) or mark.name)
            yield from (_cells(vehicle, fix) for fix in mark.track)
        elif mark.point:
            held.append(mark)
            if labelled is None and len(held) == SAMPLE_ROWS:
                labelled = _labels_are_vehicles(held)
            if labelled is not None:
                yield from _points(held, labelled, names)
                held.clear()
        else:
            line = line or mark.name or Message("unnamed")
            corners += mark.corners
            names.note("line", Message("the line {line!r} has no time for each point, and is passed over", line=line))
    if labelled is not None:
        return
    is_mostly_a_line = corners > 2 * len(held) or (corners and len(held) <= 2)
    if has_track:
        held = _without_signposts(held, names)
    elif is_mostly_a_line:
        message = Message(
            "the line {line!r} (a LineString) has no times for its points: export a gx:Track, or GPX", line=line
        )
        raise MileageError(message)
    elif not held:
        raise MileageError(Message("it has no gx:Track, and no Placemark with a Point and a TimeStamp"))
    yield from _points(held, _labels_are_vehicles(held), names)


def _without_signposts(marks: list[Placemark], names: TrackNames) -> list[Placemark]:
    """Beside a track, placemarks mark its ends or stops, unless several name one vehicle."""
    labelled = _labels_are_vehicles(marks)
    counts = Counter(_title(mark, labelled) for mark in marks)
    drives = {title for title, count in counts.items() if count > 2 and _is_numbered_vehicle(title)}
    if counts.keys() - drives:
        names.note("marks", Message("single placemarks beside the tracks are passed over"))
    return [mark for mark in marks if _title(mark, labelled) in drives]


def _points(marks: list[Placemark], labelled: bool, names: TrackNames) -> Iterator[_Row]:
    for mark in marks:
        if mark.point:
            title = _title(mark, labelled and _is_numbered_vehicle(mark.name))
            yield _cells(mark.vehicle or names.vehicle(title), mark.point)


def _labels_are_vehicles(marks: list[Placemark]) -> bool:
    """A vehicle's name comes again and again; a point's own, such as `P17`, does not."""
    labels = [mark.name for mark in marks if _is_numbered_vehicle(mark.name)]
    return len(labels) > 0.9 * len(marks) and 2 * len(set(labels)) <= len(labels)


def _title(mark: Placemark, by_own_name: bool) -> str:
    """Give the vehicle in its data, or else its own name if that is wanted, or else its nearest folder's."""
    if mark.vehicle:
        return mark.vehicle
    if by_own_name:
        return mark.name
    return next(filter(_is_numbered_vehicle, reversed(mark.folders)), "")


def _is_numbered_vehicle(name: str) -> bool:
    """Folders and points are mostly named by the program that wrote them, so more is asked of their names."""
    return names_a_vehicle(name) and bool(re.search(r"\d", name))


def _cells(vehicle: str, fix: Fix) -> _Row:
    """A point's coordinates are divided by commas, and a track's by spaces."""
    when, position = fix
    parts = position.split(",") if "," in position else position.split()
    is_one_position = len(parts) in (2, 3) and all(len(part.split()) == 1 for part in parts[:2])
    if position and not is_one_position:
        return BadPoint(
            "bad_value",
            Message("{position!r} is not a longitude, a latitude and perhaps a height", position=position[:60]),
        )
    lon, lat = parts[:2] or ("", "")
    return vehicle, when, lat, lon
