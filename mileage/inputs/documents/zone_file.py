"""Zones from GeoJSON: polygons and multi-polygons, each with the property `name`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import checked
from mileage.inputs.files.opening import naming
from mileage.inputs.rows import as_name

MAX_BYTES, MAX_ZONES, MAX_VERTICES, MAX_NAME = 64 << 20, 10_000, 2_000_000, 100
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
    with naming(path), path.open("rb") as file:
        return read_zones(file.read(MAX_BYTES + 1))


def read_zones(data: bytes) -> dict[str, bytes]:
    """Each name's outline as WKB. Features of one name are one zone. If one is broken, all are refused."""
    polygons, faults, vertices = defaultdict[str, list[shapely.Polygon]](list), list[str](), 0
    for number, feature in enumerate(_features(data), 1):
        where = f"feature {number}"
        try:
            where = f"the zone {(name := _name(feature))!r}"
            for rings in _polygons(feature.geometry):
                if (vertices := vertices + sum(map(len, rings))) > MAX_VERTICES:
                    raise MileageError(f"the zones have over {MAX_VERTICES:,} vertices: simplify them")
                polygons[name].append(_polygon(rings))
        except BadPoint as error:
            faults.append(f"{where}: {error}")
    if faults:
        more = [f"and {len(faults) - LISTED_FAULTS:,} more"] * (len(faults) > LISTED_FAULTS)
        raise MileageError("\n".join(["no zone was stored:", *faults[:LISTED_FAULTS], *more]))
    if not 0 < len(polygons) <= MAX_ZONES:
        raise MileageError(f"it has {len(polygons):,} zones, and may have from 1 to {MAX_ZONES:,}")
    return {name: shapely.to_wkb(shapely.union_all(some)) for name, some in polygons.items()}


def _features(data: bytes) -> list[_Feature]:
    if len(data) > MAX_BYTES:
        raise MileageError(
            f"zones may be {MAX_BYTES >> 20} MB of GeoJSON at most: simplify them, or load them in parts"
        )
    try:
        top = msgspec.json.decode(data.decode("utf-8-sig"), type=_Feature)
    except (ValueError, RecursionError) as error:
        raise MileageError(f"it is not GeoJSON in UTF-8: {error}") from None
    if top.crs and not any(f"{name}'" in str(top.crs) for name in _DEGREES):
        raise MileageError(f"its coordinates are in {str(top.crs.get('properties'))[:60]}: export them in WGS 84")
    if top.features is None and top.type != "Feature":
        raise MileageError("it is neither a FeatureCollection nor a Feature")
    return [top] if top.features is None else top.features


def _name(feature: _Feature) -> str:
    properties = feature.properties or {}
    value = properties.get("name") or {key.lower(): value for key, value in properties.items()}.get("name")
    if isinstance(value, dict | list) or not (name := as_name(value)):
        others = ", ".join(key for key in properties if key.lower() != "name")[:200]
        raise BadPoint("bad_value", f"it has no text in a property 'name', only {others or 'a geometry'}")
    return checked("name", " ".join(name.split()), MAX_NAME)


def _polygons(geometry: _Geometry | None) -> list[list[_Ring]]:
    if geometry is None or geometry.type not in ("Polygon", "MultiPolygon"):
        raise BadPoint("bad_value", f"it is {f'a {geometry.type[:30]}' if geometry else 'empty'}, and no polygon")
    try:
        if geometry.type == "Polygon":
            return [msgspec.json.decode(geometry.coordinates, type=list[_Ring])]
        return msgspec.json.decode(geometry.coordinates, type=list[list[_Ring]]) or [[]]
    except ValueError as error:
        raise BadPoint("bad_value", f"its coordinates are not those of a {geometry.type}: {error}") from None


def _polygon(rings: list[_Ring]) -> shapely.Polygon:
    if not rings or any(len(ring) < 3 or min(map(len, ring)) < 2 for ring in rings):
        raise BadPoint("bad_value", "a ring has fewer than three positions of longitude and latitude")
    shell, *holes = arrays = [np.array([position[:2] for position in ring]) for ring in rings]
    if any((np.abs(ring) > (180, 90)).any() for ring in arrays):
        raise BadPoint("bad_value", "a position is no place on Earth: GeoJSON has degrees, with the longitude first")
    if any(((step := np.abs(np.diff(ring[:, 0]))) > 180)[step < 360].any() for ring in arrays):
        raise BadPoint("bad_value", "an edge spans over 180 degrees: cut the zone in two at the 180th meridian")
    if not (polygon := shapely.Polygon(shell, holes)).is_valid:
        raise BadPoint("bad_value", f"its outline is broken: {shapely.is_valid_reason(polygon)}")
    return polygon
