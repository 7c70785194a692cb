"""GPX tracks, read one point at a time."""

from typing import IO

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.files.table import Rows, Table
from mileage.inputs.files.track_names import TrackNames
from mileage.inputs.files.xml_walk import walk
from mileage.inputs.words import Numbering

MAX_UNTIMED = 100_000

_HEADER = ("vehicle", "time", "lat", "lon", "speed", "valid")
_TAGS = {"trk", "name", "trkpt", "time", "speed", "fix"}


def open_gpx(stream: IO[bytes], encoding: str | None, names: TrackNames) -> Table:
    """Give a table with a row for each track point."""
    return names.table(
        "GPX", _HEADER, _rows(stream, encoding, names), Numbering.TRACK_POINT, speed_unit="m/s", tz="UTC"
    )


def _rows(stream: IO[bytes], encoding: str | None, names: TrackNames) -> Rows:
    """An element comes when it ends, so a point's values come before the point itself."""
    number = 0
    timed = 0
    title = ""
    vehicle = ""
    values: dict[str, str] = {}
    elements = walk(stream, encoding, _TAGS, lambda: timed)
    for tag, parent, attributes, text in elements:
        if "/trkpt" in parent:
            values[tag] = text[:100]
        elif tag == "trkpt":
            number += 1
            vehicle = vehicle or names.vehicle(title)
            time = values.get("time")
            lat = attributes.get("lat", "")[:100]
            lon = attributes.get("lon", "")[:100]
            has_fix = values.get("fix") != "none"
            yield number, (vehicle, time, lat, lon, values.get("speed"), has_fix)
            values = {}
            if time:
                timed += 1
            untimed = number - timed
            if untimed > MAX_UNTIMED + timed:
                message = Message(
                    "over {most:,} of its track points have no time, so it is no record of a drive", most=MAX_UNTIMED
                )
                raise MileageError(message)
        elif tag == "name" and parent.endswith("/trk"):
            title = text
            vehicle = ""
        elif tag == "trk":
            title = ""
            vehicle = ""
    if not number:
        raise MileageError(Message("it has no track points; routes and waypoints are plans, not drives"))
