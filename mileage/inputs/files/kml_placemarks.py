"""The placemarks of a KML document that hold a track, a timed point or a line."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from tempfile import SpooledTemporaryFile
from typing import IO

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.columns import field_of
from mileage.inputs.files.xml_walk import Element, walk

Fix = tuple[str, str]
"""A time and a position, as they were written."""

_FOLDERS = ("folder", "document")
_TAGS = {
    *_FOLDERS,
    "placemark",
    "name",
    "track",
    "when",
    "begin",
    "coord",
    "coordinates",
    "data",
    "value",
    "simpledata",
}
_KEPT_CHARS = 100
_IN_MEMORY_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class Placemark:
    """A placemark with a track, a timed point or a line."""

    name: str
    folders: tuple[str, ...]
    """The names of those around it, outermost first."""
    vehicle: str
    """From its ExtendedData."""
    track: Iterator[Fix] | None
    """To be read before the next placemark is asked for."""
    point: Fix | None
    corners: int
    """Of its lines, which have no times. For a long line, fewer than it has."""


@dataclass(slots=True)
class _Unfinished:
    """What has come so far of the placemark that is open."""

    texts: dict[str, str] = field(default_factory=dict)
    """By tag; and under "point" its position, and under "vehicle" the one in its ExtendedData."""
    corners: int = 0

    def take(self, tag: str, parent: str, attributes: dict[str, str], text: str) -> None:
        """Take an element that may be one of the placemark's own."""
        if tag == "coordinates" and parent.endswith("/linestring"):
            self.corners += len(text.split())
        elif tag in ("data", "simpledata"):
            value = self.texts.pop("value", "")  # a Data element has its text in a child
            name = text or value
            if name and _is_vehicle_field(attributes.get("name", "")[:_KEPT_CHARS]):
                self.texts.setdefault("vehicle", name[:_KEPT_CHARS])
        elif parent.endswith(("/placemark", "/placemark/timestamp", "/placemark/timespan", "/data")):
            self.texts[tag] = text[:_KEPT_CHARS]
        elif tag == "coordinates" and parent.endswith("/point"):
            self.texts["point"] = text[:_KEPT_CHARS]

    def timed_point(self) -> Fix | None:
        when = self.texts.get("when") or self.texts.get("begin")
        if when and "point" in self.texts:
            return when, self.texts["point"]
        return None


class _Column:
    """A track lists all its times and then all its positions, so both wait in files."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.count = 0

    def add(self, text: str) -> None:
        self._file.write(" ".join(text[:_KEPT_CHARS].split()).encode() + b"\n")
        self.count += 1

    def drain(self) -> Iterator[str]:
        """Give the texts that were added. After the last, the column is empty for the next track."""
        self._file.seek(0)
        yield from (line[:-1].decode() for line in self._file)
        self._file.seek(0)
        self._file.truncate()
        self.count = 0


def placemarks(stream: IO[bytes], encoding: str | None) -> Iterator[Placemark]:
    """Give the document's placemarks in order, without those that hold none of these."""
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as time_file, SpooledTemporaryFile(_IN_MEMORY_BYTES) as position_file:
        times = _Column(time_file)
        positions = _Column(position_file)
        points = 0
        elements = walk(stream, encoding, _TAGS, lambda: points)
        for mark in _placemarks(elements, times, positions):
            points += times.count
            if mark.point:
                points += 1
            yield mark


def _placemarks(elements: Iterator[Element], times: _Column, positions: _Column) -> Iterator[Placemark]:
    """An element comes when it ends, so all that is in a placemark comes before the placemark itself."""
    folder_names: dict[str, str] = {}  # of the folders that are open, by their paths
    mark = _Unfinished()
    for tag, parent, attributes, text in elements:
        if tag == "when" and parent.endswith("/track"):
            times.add(text)
        elif tag == "coord" and parent.endswith("/track"):
            positions.add(text)
        elif tag == "track" and times.count != positions.count:
            message = Message(
                "the track {name!r} has {times:,} times and {positions:,} positions, so they cannot be paired",
                name=mark.texts.get("name", ""),
                times=times.count,
                positions=positions.count,
            )
            raise MileageError(message)
        elif tag == "placemark":
            point = mark.timed_point()
            if times.count or point or mark.corners:
                yield Placemark(
                    name=mark.texts.get("name", ""),
                    folders=tuple(folder_names.values()),
                    vehicle=mark.texts.get("vehicle", ""),
                    track=zip(times.drain(), positions.drain(), strict=True) if times.count else None,
                    point=point,
                    corners=mark.corners,
                )
            mark = _Unfinished()
        elif tag in _FOLDERS:
            folder_names.pop(f"{parent}/{tag}", None)
        elif tag == "name" and parent.endswith(_FOLDERS):
            folder_names[parent] = text[:_KEPT_CHARS]
        else:
            mark.take(tag, parent, attributes, text)


@lru_cache(maxsize=1024)
def _is_vehicle_field(name: str) -> bool:
    return field_of(name) == "vehicle"
