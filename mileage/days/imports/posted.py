"""Points that a program hands over as objects with the plain file's columns. They are stored whole or not at all."""

from collections.abc import Mapping as Fields
from collections.abc import Sequence

from mileage.core import clock
from mileage.core.errors import BadPoint, BadRows, MileageError
from mileage.core.messages import COMMA, Message, counted, joined
from mileage.core.point import Event, check_clock
from mileage.days.imports.importing import Imported, Order, import_events
from mileage.days.imports.intake import Intake
from mileage.days.imports.notes import troubling, warning
from mileage.days.store import Store
from mileage.inputs.event_batch import in_batches
from mileage.inputs.mapping import FIELDS
from mileage.inputs.numbers import read_number
from mileage.inputs.rows import RowReader
from mileage.inputs.warnings import doubts_about

MAX_POINTS = 50_000
COLUMNS = {
    "vehicle": "vehicle",
    "phone": "phone",
    "time": "time",
    "lat": "lat",
    "lon": "lon",
    "vin": "vehicle",
    "speed_kmh": "speed",
    "odometer_km": "odometer",
}
"""The field of a row that each name in an object fills."""


def import_objects(store: Store, intake: Intake, objects: Sequence[object], order: Order) -> Imported:
    """Import the objects as one import. If any is bad it raises `BadRows`, which lists all that are."""
    if len(objects) > MAX_POINTS:
        message = Message(
            "there are {count:,} points, and {most:,} is the most: send them in parts",
            count=len(objects),
            most=MAX_POINTS,
        )
        raise MileageError(message)

    reader = RowReader(intake.mapping, store.calendar.zone)
    now_ms = clock.now_ms()
    events: list[Event] = []
    problems: list[tuple[int, Message]] = []
    for index, fields in enumerate(objects):
        try:
            events.append(_event(reader, fields, now_ms))
        except MileageError as error:
            problems.append((index, error.message))
    if problems:
        raise BadRows(problems)
    if not (events or order.replaces):
        return Imported()

    intake.read = len(events)
    intake.offsets_ms |= reader.times.offsets_ms
    for doubt in doubts_about(events, [], intake.mapping).warnings:
        intake.say(troubling(warning(doubt.fact)))  # its advice is for files
    return import_events(store, intake, counted(len(events), "posted point"), in_batches(events), order)


def _event(reader: RowReader, fields: object, now_ms: int) -> Event:
    """Read one object as the row of a file would be, but more strictly. Raises `BadPoint`."""
    if not isinstance(fields, Fields):
        raise BadPoint("corrupt", Message("a point must be an object"))
    values: dict[str, object] = {}
    for name, value in fields.items():
        if name not in COLUMNS:
            message = Message("{name!r} is not one of {columns}", name=str(name)[:40], columns=joined(COLUMNS, COMMA))
            raise BadPoint("corrupt", message)
        if isinstance(value, bool | list | dict):
            raise BadPoint("bad_value", Message("{name} must be text, a number or null", name=name))
        field = COLUMNS[name]
        if name.endswith(("_km", "_kmh")):
            value = read_number(value, field, ".")  # in a file, one that cannot be read is only left out
        if value in (None, ""):
            continue
        first_value = values.setdefault(field, value)
        if first_value != value:
            raise BadPoint("bad_identity", Message("vehicle and vin differ: give one of them"))
    if ("lat" in values) != ("lon" in values):
        raise BadPoint("bad_value", Message("a position needs both lat and lon"))
    event = reader.read([values.get(field) for field in FIELDS])
    _, _, _, point = event
    check_clock(point.time_ms, now_ms)
    return event
