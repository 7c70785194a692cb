"""What each known program means by its fields, where their names do not say. For files and topics alike."""

from collections.abc import Sequence
from typing import NamedTuple

from mileage.core.errors import MileageError
from mileage.inputs.mapping import FIELDS, Mapping
from mileage.inputs.names import bare

NONE = "none"


class Preset(NamedTuple):
    """One shape of one program's output."""

    name: str
    marks: str
    """Names that only this shape has all of."""
    keys: dict[str, str]
    """As in a mapping."""
    only: tuple[str, str] | None = None
    """A field and its value in the records that are points."""

    @property
    def settings(self) -> dict[str, str]:
        return {key: value for key, value in self.keys.items() if key not in FIELDS}

    def columns(self, mapping: Mapping) -> dict[str, str]:
        """For the fields that the mapping leaves open."""
        open_fields = {field for field in FIELDS if getattr(mapping, field) is None}
        open_fields -= {"vehicle"} if mapping.vehicle_name else set()
        return {field: name for field, name in self.keys.items() if field in open_fields}


_METRES_A_SECOND, _UTC = {"speed_unit": "m/s"}, {"tz": "UTC"}
_TRACCAR_UNITS = {"speed_unit": "knots", "odometer_unit": "m"}
# Not totalDistance, which Traccar gets wrong for late points.
_TRACCAR = _TRACCAR_UNITS | {"odometer": "attributes.odometer", "approximate": "attributes.approximate"}
_TRACCAR_FORWARDED = {
    **dict.fromkeys(FIELDS, ""),
    **_TRACCAR_UNITS,
    "vehicle": "device.uniqueId",
    "time": "position.fixTime",
    "lat": "position.latitude",
    "lon": "position.longitude",
    "valid": "position.valid",
    "speed": "position.speed",
    "odometer": "position.attributes.odometer",
    "accuracy": "position.accuracy",
    "approximate": "position.attributes.approximate",
}
_OVERLAND = {"time": "properties.timestamp", "lat": "geometry.coordinates.1", "lon": "geometry.coordinates.0"}
_OWNTRACKS = {"vehicle": "tid", "time": "tst", "speed": "vel", "accuracy": "acc"}

PRESETS = (
    Preset("traccar", "positionfixtime deviceuniqueid", _TRACCAR_FORWARDED),
    Preset("traccar", "fixtime devicetime servertime protocol", _TRACCAR),
    Preset("traccar", "fixtime deviceid valid attributes", _TRACCAR),
    Preset("traccar", "valid time latitude longitude altitude speed address attributes", _TRACCAR),
    Preset("owntracks", "tst lat lon", _OWNTRACKS, only=("_type", "location")),
    Preset("takeout", "latitudee7 longitudee7 accuracy", _METRES_A_SECOND | {"speed": "velocity"}),
    Preset("overland", "geometry horizontalaccuracy batterystate", _METRES_A_SECOND | _OVERLAND),
    Preset("overland", "geometry horizontalaccuracy motion", _METRES_A_SECOND | _OVERLAND),
    Preset("gpslogger", "time lat lon elevation accuracy bearing speed", _METRES_A_SECOND),
    Preset("geolocation", "coordslatitude coordsaccuracy ismoving", _METRES_A_SECOND | {"odometer_unit": "m"}),
    Preset("geolocation", "coordslatitude coordsaccuracy coordsheading", _METRES_A_SECOND),
    Preset("teslafi", "dataid shiftstate batteryrange", {"speed_unit": "mph", "odometer_unit": "miles"}),
    Preset("teslamate", "date carid idealbatteryrangekm", _UTC),
    Preset("carscanner", "seconds pid value units", {}),
    Preset("columbus", "index tag date time latitudens longitudeew", _UTC | {"date_order": "ymd"}),
    Preset("mtk", "index rcr utcdate utctime", _UTC | {"date": "UTC DATE", "time": "UTC TIME"}),
    Preset("mtk", "index rcr date time ns ew", _UTC),
    Preset("wialon", "t posx posy", {"time": "t", "lat": "pos.y", "lon": "pos.x", "speed": "pos.s"}),
    Preset("yingyan", "loctime latitude longitude radius", {"accuracy": "radius"}),
)


def shapes_of(name: str) -> list[Preset]:
    found = [preset for preset in PRESETS if preset.name == name]
    if not found and name != NONE:
        names = ", ".join(sorted({preset.name for preset in PRESETS}))
        raise MileageError(f"there is no preset {name[:40]!r}: choose one of {names} or {NONE}")
    return found


def preset_for(header: Sequence[str], name: str | None) -> Preset | None:
    """The named preset in the shape nearest to the header; or without a name, one whose marks are all there."""
    present = set()
    for cell in header:
        steps = cell.split(".")
        present |= {bare(cell), bare(steps[0]), bare(steps[-1]), bare("".join(steps[-2:]))}
    shapes = PRESETS if name is None else shapes_of(name)
    paths = {cell.lower() for cell in header}
    if name and (timed := [shape for shape in shapes if shape.keys.get("time", "\0").lower() in paths]):
        return timed[0]
    whole = next((shape for shape in shapes if present.issuperset(shape.marks.split())), None)
    if whole or name is None:
        return whole
    return max(shapes, key=lambda shape: len(present.intersection(shape.marks.split())), default=None)
