"""Zones from GeoJSON: polygons and multi-polygons, each with the property `name`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import checked
from mileage.core.messages import NEW_LINE, Message, joined
from mileage.inputs.files.opening import naming
from mileage.inputs.rows import as_name
from mileage.inputs.words import located

MAX_BYTES = 64 << 20
MAX_ZONES = 10_000
MAX_VERTICES = 2_000_000
MAX_NAME = 100
LISTED_FAULTS = 20
_DEGREES = ("CRS84", "4326", "4490")
"""The ends of the names of the coordinate systems that agree with GPS."""

_Ring = list[list[float]]


class _Geometry(msgspec.Struct):
    type: str
    coordinates: msgspec.Raw = msgspec.Raw(b"null")


class _Feature(msgspec.Struct):
    type: str = ""
    properties: dict[str, Any] | None = None
    geometry: _Geometry | None = None
    features: "list[_Feature] | None" = None
    crs: dict[str, Any] | None = None


def read_file(path: Path) -> dict[str, bytes]:
    """Give the zones in a file, as `read_zones` does."""
    with naming(path), path.open("rb") as file:
        return read_zones(file.read(MAX_BYTES + 1))


def read_zones(data: bytes) -> dict[str, bytes]:
    """Give each name's outline as WKB. Features of one name are one zone. If one is broken, all are refused."""
    polygons = defaultdict[str, list[shapely.Polygon]](list)
    faults: list[Message] = []
    vertices = 0
    for number, feature in enumerate(_features(data), 1):
        where = Message("feature {number}", number=number)
        try:
            name = _name(feature)
            where = Message("the zone {name!r}", name=name)
            for rings in _polygons(feature.geometry):
                vertices += sum(map(len, rings))
                if vertices > MAX_VERTICES:
                    message = Message("the zones have over {most:,} vertices: simplify them", most=MAX_VERTICES)
                    raise MileageError(message)
                polygons[name].append(_polygon(rings))
        except BadPoint as error:
            faults.append(located(where, error.message))
    if faults:
        lines = [Message("no zone was stored:"), *faults[:LISTED_FAULTS]]
        if len(faults) > LISTED_FAULTS:
            lines.append(Message("and {count:,} more", count=len(faults) - LISTED_FAULTS))
        raise MileageError(joined(lines, NEW_LINE))
    if not 0 < len(polygons) <= MAX_ZONES:
        message = Message(
            "it has {count:,} zones, and may have from 1 to {most:,}", count=len(polygons), most=MAX_ZONES
        )
        raise MileageError(message)
    return {name: shapely.to_wkb(shapely.union_all(some)) for name, some in polygons.items()}


def _features(data: bytes) -> list[_Feature]:
    if len(data) > MAX_BYTES:
        message = Message(
            "zones may be {most} MB of GeoJSON at most: simplify them, or load them in parts", most=MAX_BYTES >> 20
        )
        raise MileageError(message)
    try:
        top = msgspec.json.decode(data.decode("utf-8-sig"), type=_Feature)
    except (ValueError, RecursionError) as error:
        raise MileageError(Message("it is not GeoJSON in UTF-8: {error}", error=error)) from None
    if top.crs and not any(f"{name}'" in str(top.crs) for name in _DEGREES):
        message = Message(
            "its coordinates are in {system}: export them in WGS 84", system=str(top.crs.get("properties"))[:60]
        )
        raise MileageError(message)
    if top.features is None and top.type != "Feature":
        raise MileageError(Message("it is neither a FeatureCollection nor a Feature"))
    return [top] if top.features is None else top.features


def _name(feature: _Feature) -> str:
    properties = feature.properties or {}
    in_lower_case = {key.lower(): value for key, value in properties.items()}
    value = properties.get("name") or in_lower_case.get("name")
    name = "" if isinstance(value, dict | list) else as_name(value)
    if not name:
        others = ", ".join(key for key in properties if key.lower() != "name")[:200]
        message = Message("it has no text in a property 'name', only {others}", others=others or Message("a geometry"))
        raise BadPoint("bad_value", message)
    return checked(Message("name"), " ".join(name.split()), MAX_NAME)


def _polygons(geometry: _Geometry | None) -> list[list[_Ring]]:
    """Give the rings of each polygon: its outline, and then its holes."""
    if geometry is None:
        raise BadPoint("bad_value", Message("it is empty, and no polygon"))
    if geometry.type not in ("Polygon", "MultiPolygon"):
        raise BadPoint("bad_value", Message("it is a {type}, and no polygon", type=geometry.type[:30]))
    try:
        if geometry.type == "Polygon":
            return [msgspec.json.decode(geometry.coordinates, type=list[_Ring])]
        return msgspec.json.decode(geometry.coordinates, type=list[list[_Ring]]) or [[]]
    except ValueError as error:
        message = Message("its coordinates are not those of a {type}: {error}", type=geometry.type, error=error)
        raise BadPoint("bad_value", message) from None


def _polygon(rings: list[_Ring]) -> shapely.Polygon:
    if not rings or any(len(ring) < 3 or min(map(len, ring)) < 2 for ring in rings):
        raise BadPoint("bad_value", Message("a ring has fewer than three positions of longitude and latitude"))
    arrays = [np.array([position[:2] for position in ring]) for ring in rings]  # without their heights
    if any((np.abs(ring) > (180, 90)).any() for ring in arrays):
        message = Message("a position is no place on Earth: GeoJSON has degrees, with the longitude first")
        raise BadPoint("bad_value", message)
    if any(_crosses_180th_meridian(ring) for ring in arrays):
        message = Message("an edge spans over 180 degrees: cut the zone in two at the 180th meridian")
        raise BadPoint("bad_value", message)
    shell, *holes = arrays
    polygon = shapely.Polygon(shell, holes)
    if not polygon.is_valid:
        raise BadPoint("bad_value", Message("its outline is broken: {cause}", cause=shapely.is_valid_reason(polygon)))
    return polygon


def _crosses_180th_meridian(ring: np.ndarray) -> bool:
    """An edge from 179 to -179 does. One from 180 to -180 runs round the whole Earth, and does not."""
    longitudes = ring[:, 0]
    spans = np.abs(np.diff(longitudes))
    return bool(((spans > 180) & (spans < 360)).any())
