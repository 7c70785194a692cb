"""GeoJSON lines, whose times stand in a list beside their coordinates."""

from collections.abc import Iterator
from typing import Any

from mileage.core.errors import BadPoint
from mileage.inputs.columns import field_of
from mileage.inputs.files.track_names import names_a_vehicle
from mileage.inputs.names import plain

LINES = ("linestring", "multilinestring", "multipoint")
_TIME_LISTS = ("coordtimes", "times", "timestamps", "time")


def is_line(record: object) -> bool:
    if not (geometry := _lower(record).get("geometry")):
        return False
    geometry = _lower(geometry)
    return str(geometry.get("type")).lower() in LINES and isinstance(geometry.get("coordinates"), list)


def points_of(feature: object) -> Iterator[dict[str, Any] | BadPoint]:
    """As flat records, with the paths of a point feature. A fourth coordinate may be the time."""
    members = _lower(feature)
    properties, positions = _lower(members.get("properties")), _joined(_lower(members["geometry"])["coordinates"], 2)
    lists = {plain(key): value for key, value in (_lower(properties.get("coordinateproperties")) | properties).items()}
    times = next((_joined(lists[name], 1) for name in _TIME_LISTS if isinstance(lists.get(name), list)), None)
    if times is None:
        times = [position[3] for position in positions if isinstance(position, list) and len(position) == 4]
    if len(times) != len(positions):
        yield BadPoint("bad_time", f"the line has {len(positions):,} positions and {len(times):,} times in coordTimes")
        return
    names = {f"properties.{key}": value for key, value in properties.items() if field_of(key) in ("vehicle", "phone")}
    if names_a_vehicle(str(properties.get("name") or "")):
        names["track name"] = properties["name"]
    for position, time in zip(positions, times, strict=True):
        if isinstance(position, list) and len(position) >= 2:
            place = {"geometry.coordinates.0": position[0], "geometry.coordinates.1": position[1]}
            yield names | place | {"properties.time": time}
        else:
            yield BadPoint("bad_value", f"{str(position)[:40]!r} is not a longitude and a latitude")


def _lower(members: object) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in members.items()} if isinstance(members, dict) else {}


def _joined(items: list[Any], depth: int) -> list[Any]:
    """The parts of a MultiLineString as one. A single line's list is `depth` levels deep."""
    first: Any = next((item for item in items if item != []), None)
    if depth == 2 and isinstance(first, list):
        first = first[0]
    if not isinstance(first, list):
        return items
    return [item for part in items for item in (part if isinstance(part, list) else [part])]
