"""GPX tracks, read one point at a time."""

from typing import IO

from mileage.core.errors import MileageError
from mileage.inputs.files.table import Rows, Table
from mileage.inputs.files.track_names import TrackNames
from mileage.inputs.files.xml_walk import walk

MAX_UNTIMED = 100_000

_HEADER = ("vehicle", "time", "lat", "lon", "speed", "valid")
_TAGS = {"trk", "name", "trkpt", "time", "speed", "fix"}


def open_gpx(stream: IO[bytes], encoding: str | None, names: TrackNames) -> Table:
    return names.table("GPX", _HEADER, _rows(stream, encoding, names), "track point", speed_unit="m/s", tz="UTC")


def _rows(stream: IO[bytes], encoding: str | None, names: TrackNames) -> Rows:
    number, timed, title, vehicle, values = 0, 0, "", "", dict[str, str]()
    elements = walk(stream, encoding, _TAGS, lambda: timed)
    for tag, parent, attributes, text in elements:
        if "/trkpt" in parent:
            values[tag] = text[:100]
        elif tag == "trkpt":
            vehicle, fixed = vehicle or names.vehicle(title), values.get("fix") != "none"
            position = attributes.get("lat", "")[:100], attributes.get("lon", "")[:100]
            yield (number := number + 1), (vehicle, values.get("time"), *position, values.get("speed"), fixed)
            timed, values = timed + bool(values.get("time")), {}
            if number - timed > MAX_UNTIMED + timed:
                raise MileageError(
                    f"over {MAX_UNTIMED:,} of its track points have no time, so it is no record of a drive"
                )
        elif tag == "name" and parent.endswith("/trk"):
            title, vehicle = text, ""
        elif tag == "trk":
            title = vehicle = ""
    if not number:
        raise MileageError("it has no track points; routes and waypoints are plans, not drives")
