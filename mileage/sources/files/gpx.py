"""GPX tracks, read one point at a time."""

from typing import IO
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from mileage.errors import MileageError
from mileage.sources.files.table import Rows, Table

MAX_DEPTH = 50


def open_gpx(stream: IO[bytes], file_name: str) -> Table:
    """The vehicle is the track's name, or else the file's."""
    header = ("vehicle", "time", "lat", "lon", "speed", "valid")
    return Table("GPX", header, _rows(stream, file_name), "track point", {"speed_unit": "m/s", "tz": "UTC"})


def _rows(stream: IO[bytes], file_name: str) -> Rows:
    number, name, parents = 0, file_name, list[Element]()
    try:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if event == "start":
                parents.append(element)
                if len(parents) > MAX_DEPTH:
                    raise MileageError(f"it is nested over {MAX_DEPTH} levels deep")
                continue
            parents.pop()
            if (tag := _tag(element)) == "name" and parents and _tag(parents[-1]) == "trk":
                name = (element.text or "").strip() or file_name
            elif tag == "trk":
                name = file_name
            elif tag == "trkpt" and parents:
                values = {_tag(child): (child.text or "").strip() for child in element.iter()}
                position, fixed = (element.get("lat"), element.get("lon")), values.get("fix") != "none"
                yield (number := number + 1), (name, values.get("time"), *position, values.get("speed"), fixed)
                parents[-1].remove(element)
    except (ElementTree.ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise MileageError(f"it is not whole, plain XML: {error}") from None
    if not number:
        raise MileageError("it has no track points; routes and waypoints are plans, not drives")


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()
