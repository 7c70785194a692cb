"""Kafka and MQTT messages in shapes other than our envelope: any JSON, or a user's own protobuf."""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError
from pydantic import FiniteFloat

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import source_name
from mileage.core.point import Event
from mileage.inputs.columns import lay_out
from mileage.inputs.mapping import FIELDS, Mapping, read_toml
from mileage.inputs.messages import framed, framing
from mileage.inputs.messages.envelope import Extras, check_size
from mileage.inputs.messages.framing import FramedParser
from mileage.inputs.nested import flatten, taken_out
from mileage.inputs.numbers import read_number
from mileage.inputs.presets import NONE, preset_for, shapes_of
from mileage.inputs.rows import RowReader

log = logging.getLogger(__name__)


Scalable = Literal["time", "lat", "lon", "speed", "odometer", "soc", "direction"]


class MessageMapping(Mapping):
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


class MessageReader:
    def __init__(self, mapping: MessageMapping, default_zone: ZoneInfo, registry: FramedParser | None = None) -> None:
        shapes = shapes_of(mapping.preset or NONE)
        self._mapping = mapping = mapping.with_defaults(source=mapping.preset) if shapes else mapping
        if not (mapping.source or mapping.source_field):
            raise MileageError("give `source` a name for these points, or `source_field` the field that holds one")
        self._zone = default_zone
        self._parse = _protobuf_parser(mapping) if mapping.descriptor_set or mapping.message else framed.parse_json
        self._registry = registry
        self._uses_key = any(name.lower().partition(".")[0] == "$key" for name in mapping.named())
        only = mapping.only or dict(shape.only for shape in shapes if shape.only)
        self._only = {
            path.lower(): {value.lower() for value in ([values] if isinstance(values, str) else values)}
            for path, values in only.items()
        }
        self._warned: set[str] = set()
        self._scaled_fields = {*(mapping.scale or ()), *(mapping.offset or ()), *(mapping.missing or ())}
        self._plan = lru_cache(1024)(self._make_plan)
        RowReader(mapping.with_defaults(source="any"), default_zone)  # refuses a wrong zone or source now

    def read(self, value: bytes, received_ms: int, extra: dict[str, Any]) -> Event | None:
        """`extra` holds fields that came beside the value, such as `$key`."""
        return self.from_fields(self.fields(value) | extra, received_ms)

    def read_all(self, value: bytes, extra: dict[str, Any]) -> tuple[list[tuple[Event, Extras]], list[str]]:
        """The points of a message that may hold a list, and what was wrong with each of those that cannot be used."""
        found, problems = list[tuple[Event, Extras]](), list[str]()
        for number, fields in enumerate(self._each_points_fields(value, extra), 1):
            try:
                if event := self.from_fields(fields, 0):
                    found.append((event, self.extras(fields)))
            except BadPoint as error:
                problems.append(f"point {number}: " * bool(self._mapping.points) + str(error))
        return found, problems

    def absent(self, value: bytes, extra: dict[str, Any]) -> list[str]:
        """The fields that the mapping names, and no point of the message has."""
        mapping, present = self._mapping, {name for each in self._each_points_fields(value, extra) for name in each}
        named = [*mapping.named(), *filter(None, (mapping.soc, mapping.direction, mapping.route))]
        return [name for name in named if present and name.lower() not in present]

    def fields(self, value: bytes) -> dict[str, Any]:
        return flatten(self._record(value))

    def extras(self, fields: dict[str, Any]) -> Extras:
        mapping, numbers = self._mapping, list[float | None]()
        for field, path in (("direction", mapping.direction), ("soc", mapping.soc)):
            try:
                numbers.append(read_number(self._scaled(field, fields.get((path or field).lower())), field, "."))
            except BadPoint:
                numbers.append(None)
        return Extras.of(numbers[0], numbers[1], fields.get((mapping.route or "route_id").lower()))

    def key_fields(self, key: bytes) -> dict[str, Any]:
        """`$key`, or `$key.name` for each field of a framed key that has some."""
        if not (self._uses_key and key.startswith(framing.MAGIC)):
            return {"$key": key.decode(errors="replace")}
        check_size(key)
        if not self._registry:
            raise BadPoint("unknown_schema", "the key has Schema Registry framing: set SCHEMA_REGISTRY_URL")
        return flatten({"$key": self._registry(key)})

    def from_fields(self, fields: dict[str, Any], received_ms: int) -> Event | None:
        for path, wanted in self._only.items():
            if str(fields.get(path)).lower() not in wanted:
                return None
        try:
            paths, reader = self._plan(tuple(fields))
            values = [fields.get(path) for path in paths]
            values = [*map(self._scaled, FIELDS, values)] if self._scaled_fields else values
            source, *rest = reader.read_received(values, received_ms)
        except BadPoint:
            raise
        except MileageError as error:
            raise BadPoint("unmapped", str(error)) from None
        for tally in reader.tallies:
            if tally.unreadable and tally.what not in self._warned:
                self._warned.add(tally.what)
                log.warning("The %s %r cannot be read; such points are kept without it", tally.what, tally.example)
        if self._mapping.source_field:
            source = source_name(str(fields.get(self._mapping.source_field.lower()) or self._mapping.source or ""))
        return source, *rest  # type: ignore[return-value]

    def _record(self, value: bytes) -> object:
        check_size(value)
        return self._parse_framed(value) if value.startswith(framing.MAGIC) else self._parse(value)

    def _each_points_fields(self, value: bytes, extra: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """A point that is itself a list has the fields `$point.0`, `$point.1` and so on."""
        if (path := self._mapping.points) is None:
            yield self.fields(value) | extra
            return
        rest, items = taken_out(self._record(value), path)
        around = flatten(rest) | extra
        yield from [around] * (items is None and bool(self._only))  # `only` may say that it carries no point
        if items is None and not self._only:
            raise BadPoint("unmapped", f"the message has no list at {path!r}")
        for item in items or ():
            yield around | flatten(item if isinstance(item, dict) else {"$point": item})

    def _scaled(self, field: Any, value: object) -> object:
        if field not in self._scaled_fields or (number := read_number(value, field, ".")) is None:
            return value
        mapping = self._mapping
        missing = (mapping.missing or {}).get(field, [])
        if number in (missing if isinstance(missing, list) else [missing]):
            return None
        return round(number * (mapping.scale or {}).get(field, 1) + (mapping.offset or {}).get(field, 0), 9)

    def _parse_framed(self, value: bytes) -> object:
        if self._registry:
            return self._registry(value)
        if self._mapping.descriptor_set:
            return self._parse(framing.split_protobuf(framing.split(value)[1])[1])
        return framed.parse_json_without_registry(value)

    def _make_plan(self, present: tuple[str, ...]) -> tuple[list[str], RowReader]:
        mapping: Mapping = self._mapping
        if preset := preset_for(present, mapping.preset or NONE):
            mapping = mapping.merged(**preset.columns(mapping))
        named = [name.lower() for name in mapping.named()]
        header = list(dict.fromkeys([*named, *(path for path in present if not path.startswith("$"))]))
        layout = lay_out(header, mapping)
        paths = {field: header[index] for field, index in layout.indexes.items()}
        if not any(paths.get(field) in present for field in ("lat", "odometer")):
            raise MileageError("the message has neither the mapping's latitude nor its odometer")
        reader = RowReader(layout.mapping.with_defaults(source="any", **preset.settings if preset else {}), self._zone)
        return [paths.get(field, "\0") for field in FIELDS], reader


def load_readers(
    path: Path, section: str, default_zone: ZoneInfo, registry: FramedParser | None = None, **defaults: str
) -> dict[str, MessageReader]:
    """The readers in one section of a topics file, by topic. Files that it names are relative to it."""
    document, readers = read_toml(path), {}
    if unknown := document.keys() - {"kafka", "mqtt"}:
        raise MileageError(f'{path}: {min(unknown)} is not a section: write [kafka."topic"] or [mqtt."topic"]')
    topics = document.get(section, {})
    if not isinstance(topics, dict) or not all(isinstance(table, dict) for table in topics.values()):
        raise MileageError(f'{path}: each topic needs a heading of its own, such as [{section}."topic"]')
    for topic, table in topics.items():
        try:
            mapping = MessageMapping().merged(**({} if "preset" in table else defaults) | table)
            if mapping.points is not None and section != "mqtt":
                raise MileageError("only an MQTT message may hold a list of points")
            if mapping.descriptor_set:
                mapping = mapping.merged(descriptor_set=path.parent / mapping.descriptor_set)
            readers[topic] = MessageReader(mapping, default_zone, registry)
        except MileageError as error:
            hint = " (a topic with dots needs quotes)" if "no such key" in str(error) else ""
            raise MileageError(f"{path}, topic {topic}: {error}{hint}") from None
    return readers


def _protobuf_parser(mapping: MessageMapping) -> Callable[[bytes], object]:
    if not (mapping.descriptor_set and mapping.message):
        raise MileageError("protobuf needs both `descriptor_set` and `message`")
    try:
        files = descriptor_pb2.FileDescriptorSet.FromString(mapping.descriptor_set.read_bytes()).file
        types = message_factory.GetMessages(list(files))
    except (OSError, DecodeError, TypeError) as error:
        making = "make it with protoc --include_imports --descriptor_set_out=FILE"
        raise MileageError(f"{mapping.descriptor_set} is not a descriptor set ({error}): {making}") from None
    if mapping.message not in types:
        raise MileageError(f"there is no message {mapping.message}, only {', '.join(sorted(types)[:20])}")
    return partial(framed.parse_protobuf, types[mapping.message])
