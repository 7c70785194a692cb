"""The placemarks of a KML document that hold a track, a timed point or a line."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from tempfile import SpooledTemporaryFile
from typing import IO

from mileage.core.errors import MileageError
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


class _Column:
    """A track lists all its times and then all its positions, so both wait in files."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.count = file, 0

    def add(self, text: str) -> None:
        self._file.write(" ".join(text[:_KEPT_CHARS].split()).encode() + b"\n")
        self.count += 1

    def drain(self) -> Iterator[str]:
        self._file.seek(0)
        yield from (line[:-1].decode() for line in self._file)
        self._file.seek(0)
        self._file.truncate()
        self.count = 0


def placemarks(stream: IO[bytes], encoding: str | None) -> Iterator[Placemark]:
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as times, SpooledTemporaryFile(_IN_MEMORY_BYTES) as positions:
        points, time_column = 0, _Column(times)
        elements = walk(stream, encoding, _TAGS, lambda: points)
        for mark in _placemarks(elements, time_column, _Column(positions)):
            points += time_column.count + bool(mark.point)
            yield mark


def _placemarks(elements: Iterator[Element], times: _Column, positions: _Column) -> Iterator[Placemark]:
    folders, own, corners = dict[str, str](), dict[str, str](), 0
    for tag, parent, attributes, text in elements:
        if tag in ("when", "coord") and parent.endswith("/track"):
            (times if tag == "when" else positions).add(text)
        elif tag == "track" and times.count != positions.count:
            counts = f"{times.count:,} times and {positions.count:,} positions"
            raise MileageError(f"the track {own.get('name', '')!r} has {counts}, so they cannot be paired")
        elif tag == "placemark":
            when = own.get("when") or own.get("begin")
            point = (when, own["point"]) if when and "point" in own else None
            if times.count or point or corners:
                track = zip(times.drain(), positions.drain(), strict=True) if times.count else None
                yield Placemark(
                    own.get("name", ""), (*folders.values(),), own.get("vehicle", ""), track, point, corners
                )
            own, corners = {}, 0
        elif tag in _FOLDERS:
            folders.pop(f"{parent}/{tag}", None)
        elif tag == "name" and parent.endswith(_FOLDERS):
            folders[parent] = text[:_KEPT_CHARS]
        elif tag == "coordinates" and parent.endswith("/linestring"):
            corners += len(text.split())
        elif tag in ("data", "simpledata"):
            if _is_vehicle_field(attributes.get("name", "")[:_KEPT_CHARS]) and (name := text or own.get("value")):
                own.setdefault("vehicle", name[:_KEPT_CHARS])
            own.pop("value", None)
        elif parent.endswith(("/placemark", "/placemark/timestamp", "/placemark/timespan", "/data")):
            own[tag] = text[:_KEPT_CHARS]
        elif tag == "coordinates" and parent.endswith("/point"):
            own["point"] = text[:_KEPT_CHARS]


@lru_cache(maxsize=1024)
def _is_vehicle_field(name: str) -> bool:
    return field_of(name) == "vehicle"
