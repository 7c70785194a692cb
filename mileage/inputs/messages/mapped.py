"""Kafka and MQTT messages in shapes other than our envelope: any JSON, or a user's own protobuf."""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError
from pydantic import FiniteFloat

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import source_name
from mileage.core.messages import Message
from mileage.core.point import Event
from mileage.inputs.columns import lay_out
from mileage.inputs.mapping import FIELDS, Mapping, UnknownKey, read_toml
from mileage.inputs.messages import framed, framing
from mileage.inputs.messages.envelope import Extras, check_size
from mileage.inputs.messages.framing import FramedParser
from mileage.inputs.nested import flatten, taken_out
from mileage.inputs.numbers import read_number
from mileage.inputs.presets import NONE, Preset, preset_for, shapes_of
from mileage.inputs.rows import RowReader
from mileage.inputs.words import Numbering, located

log = logging.getLogger(__name__)


Scalable = Literal["time", "lat", "lon", "speed", "odometer", "soc", "direction"]


_NO_PATH = "\0"
"""The path of a field that the messages do not have."""


class MessageMapping(Mapping):
    """A mapping with the keys that only a topic has."""

    descriptor_set: Path | None = None
    """With `message`, the type's full name, this makes the topic protobuf instead of JSON."""
    message: str | None = None
    source_field: str | None = None
    """Where a message names its own source."""
    only: dict[str, str | list[str]] | None = None
    """Messages whose fields have other values carry no point."""
    points: str | None = None
    """Where an MQTT message holds a list of points. Each has its own fields, and those around the list."""
    soc: str | None = None
    direction: str | None = None
    route: str | None = None
    scale: dict[Scalable, FiniteFloat] | None = None
    offset: dict[Scalable, FiniteFloat] | None = None
    """A value is the message's times its scale, plus its offset."""
    missing: dict[Scalable, FiniteFloat | list[FiniteFloat]] | None = None
    """The message's values that stand for unknown."""


class _Plan(NamedTuple):
    """How to read the messages that have one set of fields."""

    paths: list[str]
    """One for each of `FIELDS`."""
    reader: RowReader


class MessageReader:
    """Reads the messages of one topic. A wrong mapping is refused when the reader is made."""

    def __init__(self, mapping: MessageMapping, default_zone: ZoneInfo, registry: FramedParser | None = None) -> None:
        shapes = shapes_of(mapping.preset or NONE)
        if shapes:
            mapping = mapping.with_defaults(source=mapping.preset)
        self._mapping = mapping
        if not (mapping.source or mapping.source_field):
            message = Message("give `source` a name for these points, or `source_field` the field that holds one")
            raise MileageError(message)
        self._zone = default_zone
        self._parse = _protobuf_parser(mapping) if mapping.descriptor_set or mapping.message else framed.parse_json
        self._registry = registry
        self._uses_key = any(name.lower().partition(".")[0] == "$key" for name in mapping.named())
        self._only = _values_of_points(mapping, shapes)
        self._warned: set[str] = set()
        self._scaled_fields = {*(mapping.scale or ()), *(mapping.offset or ()), *(mapping.missing or ())}
        self._plan = lru_cache(1024)(self._make_plan)
        RowReader(mapping.with_defaults(source="any"), default_zone)  # refuses a wrong zone or source now

    @property
    def source(self) -> str | None:
        """The source of a message that names none of its own."""
        return self._mapping.source

    def read(self, value: bytes, received_ms: int, extra: dict[str, Any]) -> Event | None:
        """Give a message's event, or None if it carries no point. A bad message raises `BadPoint`.

        `extra` holds fields that came beside the value, such as `$key`.
        """
        return self.from_fields(self.fields(value) | extra, received_ms)

    def read_all(self, value: bytes, extra: dict[str, Any]) -> tuple[list[tuple[Event, Extras]], list[Message]]:
        """Give the points of a message that may hold a list, and what is wrong with each that cannot be used."""
        found: list[tuple[Event, Extras]] = []
        problems: list[Message] = []
        for number, fields in enumerate(self._each_points_fields(value, extra), 1):
            try:
                if event := self.from_fields(fields, 0):
                    found.append((event, self.extras(fields)))
            except BadPoint as error:
                if self._mapping.points:
                    problems.append(located(Numbering.POINT.place(number), error.message))
                else:
                    problems.append(error.message)
        return found, problems

    def absent(self, value: bytes, extra: dict[str, Any]) -> list[str]:
        """Give the fields that the mapping names, and no point of the message has."""
        present: set[str] = set()
        for fields in self._each_points_fields(value, extra):
            present.update(fields)
        if not present:
            return []
        mapping = self._mapping
        named = [*mapping.named(), mapping.soc, mapping.direction, mapping.route]
        return [name for name in named if name and name.lower() not in present]

    def fields(self, value: bytes) -> dict[str, Any]:
        """Give a message's values by their dotted paths, in lower case."""
        return flatten(self._record(value))

    def extras(self, fields: dict[str, Any]) -> Extras:
        """Give what the fields say beside the point. What cannot be read is left out."""
        return Extras.of(
            direction=self._extra_number(fields, "direction", self._mapping.direction),
            soc=self._extra_number(fields, "soc", self._mapping.soc),
            route=fields.get((self._mapping.route or "route_id").lower()),
        )

    def key_fields(self, key: bytes) -> dict[str, Any]:
        """Give a record's key as `$key`, or as `$key.name` for each field of a framed key that has some."""
        if not (self._uses_key and key.startswith(framing.MAGIC)):
            return {"$key": key.decode(errors="replace")}
        check_size(key)
        if not self._registry:
            raise BadPoint("unknown_schema", Message("the key has Schema Registry framing: set SCHEMA_REGISTRY_URL"))
        return flatten({"$key": self._registry(key)})

    def from_fields(self, fields: dict[str, Any], received_ms: int) -> Event | None:
        """Give the event of one point's fields, as `read` does. A `received_ms` of 0 stands for unknown."""
        for path, wanted in self._only.items():
            if str(fields.get(path)).lower() not in wanted:
                return None
        try:
            paths, reader = self._plan(tuple(fields))
            values = [fields.get(path) for path in paths]
            if self._scaled_fields:
                values = list(map(self._scaled, FIELDS, values))
            source, vehicle, phone, point = reader.read_received(values, received_ms)
        except BadPoint:
            raise
        except MileageError as error:
            raise BadPoint("unmapped", error.message) from None
        self._warn_once_of_unreadable(reader)
        if self._mapping.source_field:
            own_source = fields.get(self._mapping.source_field.lower())
            source = source_name(str(own_source or self._mapping.source or ""))
        return source, vehicle, phone, point

    def _warn_once_of_unreadable(self, reader: RowReader) -> None:
        for tally in reader.tallies:
            if tally.unreadable and tally.what not in self._warned:
                self._warned.add(tally.what)
                log.warning("The %s %r cannot be read; such points are kept without it", tally.what, tally.example)

    def _extra_number(self, fields: dict[str, Any], field: str, path: str | None) -> float | None:
        value = fields.get((path or field).lower())
        try:
            return read_number(self._scaled(field, value), field, ".")
        except BadPoint:
            return None

    def _record(self, value: bytes) -> object:
        check_size(value)
        return self._parse_framed(value) if value.startswith(framing.MAGIC) else self._parse(value)

    def _each_points_fields(self, value: bytes, extra: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """A point that is itself a list has the fields `$point.0`, `$point.1` and so on."""
        path = self._mapping.points
        if path is None:
            yield self.fields(value) | extra
            return
        rest, items = taken_out(self._record(value), path)
        around = flatten(rest) | extra
        if items is None:
            if not self._only:
                raise BadPoint("unmapped", Message("the message has no list at {path!r}", path=path))
            yield around  # `only` may say that it carries no point
            return
        for item in items:
            yield around | flatten(item if isinstance(item, dict) else {"$point": item})

    def _scaled(self, field: Any, value: object) -> object:
        """Apply the mapping's `missing`, `scale` and `offset` to one field's value."""
        if field not in self._scaled_fields:
            return value
        number = read_number(value, field, ".")
        if number is None:
            return value
        missing = (self._mapping.missing or {}).get(field, [])
        if number in (missing if isinstance(missing, list) else [missing]):
            return None
        scale = (self._mapping.scale or {}).get(field, 1)
        offset = (self._mapping.offset or {}).get(field, 0)
        return round(number * scale + offset, 9)

    def _parse_framed(self, value: bytes) -> object:
        if self._registry:
            return self._registry(value)
        if self._mapping.descriptor_set:
            _, body = framing.split(value)
            _, message = framing.split_protobuf(body)
            return self._parse(message)
        return framed.parse_json_without_registry(value)

    def _make_plan(self, present: tuple[str, ...]) -> _Plan:
        """Lay out the `present` paths as if they were a table's header."""
        mapping: Mapping = self._mapping
        if preset := preset_for(present, mapping.preset or NONE):
            mapping = mapping.merged(**preset.columns(mapping))
        named = [name.lower() for name in mapping.named()]
        in_message = [path for path in present if not path.startswith("$")]  # the others count only if they are named
        header = list(dict.fromkeys([*named, *in_message]))
        layout = lay_out(header, mapping)
        paths = {field: header[index] for field, index in layout.indexes.items()}
        if not any(paths.get(field) in present for field in ("lat", "odometer")):
            raise MileageError(Message("the message has neither the mapping's latitude nor its odometer"))
        settings = preset.settings if preset else {}
        reader = RowReader(layout.mapping.with_defaults(source="any", **settings), self._zone)
        return _Plan([paths.get(field, _NO_PATH) for field in FIELDS], reader)


def load_readers(
    path: Path, section: str, default_zone: ZoneInfo, registry: FramedParser | None = None, **defaults: str
) -> dict[str, MessageReader]:
    """Give the readers in one section of a topics file, by topic. Files that it names are relative to it.

    `defaults` are keys for each topic that names no preset.
    """
    document = read_toml(path)
    if unknown := document.keys() - {"kafka", "mqtt"}:
        message = Message(
            '{path}: {unknown} is not a section: write [kafka."topic"] or [mqtt."topic"]',
            path=path,
            unknown=min(unknown),
        )
        raise MileageError(message)
    topics = document.get(section, {})
    if not isinstance(topics, dict) or not all(isinstance(table, dict) for table in topics.values()):
        message = Message(
            '{path}: each topic needs a heading of its own, such as [{section}."topic"]', path=path, section=section
        )
        raise MileageError(message)
    readers = {}
    for topic, table in topics.items():
        keys = table if "preset" in table else defaults | table
        try:
            mapping = MessageMapping().merged(**keys)
            if mapping.points is not None and section != "mqtt":
                raise MileageError(Message("only an MQTT message may hold a list of points"))
            if mapping.descriptor_set:
                mapping = mapping.merged(descriptor_set=path.parent / mapping.descriptor_set)
            readers[topic] = MessageReader(mapping, default_zone, registry)
        except MileageError as error:
            fault = error.message
            if isinstance(error, UnknownKey):
                fault = Message("{fault} (a topic with dots needs quotes)", fault=fault)
            raise MileageError(Message("{path}, topic {topic}: {fault}", path=path, topic=topic, fault=fault)) from None
    return readers


def _values_of_points(mapping: MessageMapping, shapes: list[Preset]) -> dict[str, set[str]]:
    """Give the values that a message with a point may have at each path: the mapping's `only`, or else the preset's."""
    only = mapping.only or {shape.only.field: shape.only.value for shape in shapes if shape.only}
    found = {}
    for path, given in only.items():
        values = [given] if isinstance(given, str) else given
        found[path.lower()] = {value.lower() for value in values}
    return found


def _protobuf_parser(mapping: MessageMapping) -> Callable[[bytes], object]:
    if not (mapping.descriptor_set and mapping.message):
        raise MileageError(Message("protobuf needs both `descriptor_set` and `message`"))
    try:
        files = descriptor_pb2.FileDescriptorSet.FromString(mapping.descriptor_set.read_bytes()).file
        types = message_factory.GetMessages(list(files))
    except (OSError, DecodeError, TypeError) as error:
        message = Message(
            "{path} is not a descriptor set ({error}): make it with protoc --include_imports --descriptor_set_out=FILE",
            path=mapping.descriptor_set,
            error=error,
        )
        raise MileageError(message) from None
    if mapping.message not in types:
        message = Message(
            "there is no message {type}, only {types}", type=mapping.message, types=", ".join(sorted(types)[:20])
        )
        raise MileageError(message)
    return partial(framed.parse_protobuf, types[mapping.message])
