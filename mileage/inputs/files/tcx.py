"""Garmin's TCX activities. `DistanceMeters` is the device's own sum of positions, and so is no odometer."""

from typing import IO

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.files.table import Rows, Table
from mileage.inputs.files.track_names import TrackNames
from mileage.inputs.files.xml_walk import walk
from mileage.inputs.words import Numbering

_HEADER = ("vehicle", "time", "lat", "lon", "speed")
_VALUES = ("time", "latitudedegrees", "longitudedegrees", "speed")
_COURSES_PASSED_OVER = Message("courses are plans, and are passed over")


def open_tcx(stream: IO[bytes], encoding: str | None, names: TrackNames) -> Table:
    """Give a table with a row for each track point of an activity that has a position."""
    return names.table(
        "TCX", _HEADER, _rows(stream, encoding, names), Numbering.TRACK_POINT, speed_unit="m/s", tz="UTC"
    )


def _rows(stream: IO[bytes], encoding: str | None, names: TrackNames) -> Rows:
    """An element comes when it ends, so a point's values come before the point itself."""
    number = 0
    with_position = 0
    vehicle = ""
    values: dict[str, str] = {}
    elements = walk(stream, encoding, {"trackpoint", *_VALUES}, lambda: with_position)
    for tag, parent, _, text in elements:
        if "/trackpoint" in parent:
            values[tag] = text[:100]
        elif tag == "trackpoint":
            number += 1
            if "/course/" in parent:
                names.note("course", _COURSES_PASSED_OVER)
            elif "latitudedegrees" in values:
                with_position += 1
                vehicle = vehicle or names.vehicle()
                yield number, (vehicle, *map(values.get, _VALUES))
            values = {}
    if not vehicle:
        raise MileageError(Message("it has no activity with positions; courses are plans, not drives"))
