"""What each known program means by its fields, where their names do not say. For files and topics alike."""

from collections.abc import Sequence
from typing import NamedTuple

from mileage.core.errors import MileageError
from mileage.core.messages import COMMA, Message, joined
from mileage.inputs.mapping import FIELDS, Mapping
from mileage.inputs.names import bare

NONE = "none"


class Only(NamedTuple):
    """The records that are points have this value in this field."""

    field: str
    value: str


class Preset(NamedTuple):
    """One shape of one program's output."""

    name: str
    marks: str
    """Names that only this shape has all of."""
    keys: dict[str, str]
    """As in a mapping."""
    only: Only | None = None
    label: str | None = None
    """A column that stands in for the vehicle's where a record has none. Several devices may have the same label."""

    @property
    def settings(self) -> dict[str, str]:
        """The keys that name no column, such as units and the zone."""
        return {key: value for key, value in self.keys.items() if key not in FIELDS}

    def columns(self, mapping: Mapping) -> dict[str, str]:
        """Give the preset's column for each field that the mapping leaves open."""
        return {field: name for field, name in self.keys.items() if field in FIELDS and mapping.leaves_open(field)}


_METRES_A_SECOND = {"speed_unit": "m/s"}
_UTC = {"tz": "UTC"}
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
_OWNTRACKS_BY_TOPIC = _OWNTRACKS | {"vehicle": "topic"}
_LOCATIONS = Only("_type", "location")

PRESETS = (
    Preset("traccar", "positionfixtime deviceuniqueid", _TRACCAR_FORWARDED),
    Preset("traccar", "fixtime devicetime servertime protocol", _TRACCAR),
    Preset("traccar", "fixtime deviceid valid attributes", _TRACCAR),
    Preset("traccar", "valid time latitude longitude altitude speed address attributes", _TRACCAR),
    Preset("owntracks", "tst lat lon topic username device", _OWNTRACKS_BY_TOPIC, _LOCATIONS, label="tid"),
    Preset("owntracks", "tst lat lon topic", _OWNTRACKS_BY_TOPIC, _LOCATIONS, label="tid"),
    Preset("owntracks", "tst lat lon", _OWNTRACKS, _LOCATIONS),
    Preset("takeout", "latitudee7 longitudee7 accuracy", _METRES_A_SECOND | {"speed": "velocity"}),
    Preset("overland", "geometry horizontalaccuracy batterystate", _METRES_A_SECOND | _OVERLAND),
    Preset("overland", "geometry horizontalaccuracy motion", _METRES_A_SECOND | _OVERLAND),
    Preset("gpslogger", "time lat lon elevation accuracy bearing speed", _METRES_A_SECOND),
    Preset("basicairdata", "type datetime satused satinview", _UTC),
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
    """Give the shapes of the named preset. "none" has none, and an unknown name is refused."""
    found = [preset for preset in PRESETS if preset.name == name]
    if not found and name != NONE:
        names = joined(sorted({preset.name for preset in PRESETS}), COMMA)
        message = Message("there is no preset {name!r}: choose one of {names} or none", name=name[:40], names=names)
        raise MileageError(message)
    return found


def preset_for(header: Sequence[str], name: str | None) -> Preset | None:
    """Give the named preset in the shape nearest to the header; or without a name, one whose marks are all there."""
    present = _marks_in(header)
    if name is None:
        return _first_with_all_marks(PRESETS, present)
    shapes = shapes_of(name)
    paths = {cell.lower() for cell in header}
    with_its_time = [shape for shape in shapes if "time" in shape.keys and shape.keys["time"].lower() in paths]
    if with_its_time:
        return _first_with_all_marks(with_its_time, present) or with_its_time[-1]
    if whole := _first_with_all_marks(shapes, present):
        return whole
    return max(shapes, key=lambda shape: len(present.intersection(shape.marks.split())), default=None)


def _marks_in(header: Sequence[str]) -> set[str]:
    """A dotted path counts as a whole, by its first step, by its last, and by its last two."""
    marks = set()
    for cell in header:
        steps = cell.split(".")
        marks |= {bare(cell), bare(steps[0]), bare(steps[-1]), bare("".join(steps[-2:]))}
    return marks


def _first_with_all_marks(shapes: Sequence[Preset], present: set[str]) -> Preset | None:
    return next((shape for shape in shapes if present.issuperset(shape.marks.split())), None)
