"""Trying a topic's mapping on a sample message, by the code that would read it."""

from typing import IO, Any

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.inputs.messages.envelope import MAX_RECORD_BYTES
from workers.bridge import decoders
from workers.gateway import mqtt

COLUMNS = [
    "source",
    "vehicle",
    "time",
    "lat",
    "lon",
    "speed_kmh",
    "odometer_km",
    "direction_deg",
    "soc_percent",
    "route_id",
]


def tried(settings: Settings, topic: str, key: str, sample: IO[bytes]) -> tuple[list[dict[str, Any]], list[str]]:
    """Read a sample as a message of the topic. Returns a row for each of its points, and what went wrong."""
    by_filter = mqtt.readers(settings)
    on_kafka = decoders.mapped(settings)
    if reader := on_kafka.get(topic):
        beside = reader.key_fields(key.encode())
    elif reader := mqtt.reader_for(by_filter, topic):
        beside = mqtt.levels(topic)
    else:
        known = ", ".join([*by_filter, *on_kafka]) or "none: set MILEAGE_TOPICS_FILE, or give --topics-file"
        raise MileageError(
            Message("no mapping is for the topic {topic!r}; there are {known}", topic=topic, known=known)
        )
    value = sample.read(MAX_RECORD_BYTES + 1)
    try:
        found, problems = reader.read_all(value, beside)
    except BadPoint as error:
        raise MileageError(error.message) from None
    rows = []
    for (source, vehicle, _, point), extras in found:
        time = settings.calendar().show(point.time_ms)
        values = (source, vehicle, time, *point.measurements().values(), *extras)
        rows.append(dict(zip(COLUMNS, values, strict=True)))
    notes: list[str] = list(problems)
    for name in reader.absent(value, beside):
        notes.append(f"The message has no field {name!r}.")
    if not rows and not notes:
        notes.append("The message gives no point: see `only` and `points`.")
    return rows, notes
