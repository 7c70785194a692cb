"""GeoJSON lines, whose times stand in a list beside their coordinates."""

from collections.abc import Iterator
from typing import Any

from mileage.core.errors import BadPoint
from mileage.core.messages import Message
from mileage.inputs.columns import field_of
from mileage.inputs.files.track_names import names_a_vehicle
from mileage.inputs.names import plain

LINES = ("linestring", "multilinestring", "multipoint")
_TIME_LISTS = ("coordtimes", "times", "timestamps", "time")


def is_line(record: object) -> bool:
    """Say whether the record is a feature with a list of positions."""
    geometry = _lower(record).get("geometry")
    if not geometry:
        return False
    geometry = _lower(geometry)
    return str(geometry.get("type")).lower() in LINES and isinstance(geometry.get("coordinates"), list)


def points_of(feature: object) -> Iterator[dict[str, Any] | BadPoint]:
    """Give a line's points as flat records, with the paths that a point feature would have."""
    members = _lower(feature)
    properties = _lower(members.get("properties"))
    geometry = _lower(members["geometry"])
    positions = _joined(geometry["coordinates"], items_are_lists=True)
    times = _times(properties, positions)
    if len(times) != len(positions):
        yield BadPoint(
            "bad_time",
            Message(
                "the line has {positions:,} positions and {times:,} times in coordTimes",
                positions=len(positions),
                times=len(times),
            ),
        )
        return
    names = {f"properties.{key}": value for key, value in properties.items() if field_of(key) in ("vehicle", "phone")}
    if names_a_vehicle(str(properties.get("name") or "")):
        names["track name"] = properties["name"]
    for position, time in zip(positions, times, strict=True):
        if isinstance(position, list) and len(position) >= 2:
            lon, lat = position[:2]
            yield names | {"geometry.coordinates.0": lon, "geometry.coordinates.1": lat, "properties.time": time}
        else:
            yield BadPoint(
                "bad_value", Message("{position!r} is not a longitude and a latitude", position=str(position)[:40])
            )


def _times(properties: dict[str, Any], positions: list[Any]) -> list[Any]:
    """The times are a list among the properties, or else each position's fourth coordinate."""
    members = _lower(properties.get("coordinateproperties")) | properties
    by_plain_name = {plain(key): value for key, value in members.items()}
    for name in _TIME_LISTS:
        if isinstance(by_plain_name.get(name), list):
            return _joined(by_plain_name[name], items_are_lists=False)
    return [position[-1] for position in positions if isinstance(position, list) and len(position) == 4]


def _lower(members: object) -> dict[str, Any]:
    """Give an object with its keys in lower case. Any other value gives an empty one."""
    return {str(key).lower(): value for key, value in members.items()} if isinstance(members, dict) else {}


def _joined(items: list[Any], items_are_lists: bool) -> list[Any]:
    """Give the items of a MultiLineString's parts as one list. Those of a single line stay as they are."""
    first: Any = next((item for item in items if item != []), None)
    if items_are_lists and isinstance(first, list):
        first = first[0]
    has_parts = isinstance(first, list)
    if not has_parts:
        return items
    joined = []
    for part in items:
        if isinstance(part, list):
            joined.extend(part)
        else:
            joined.append(part)
    return joined
