"""Kafka and MQTT messages in shapes other than our envelope: any JSON, or a user's own protobuf."""

import logging
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError

from mileage.errors import BadPoint, MileageError
from mileage.identity import source_name
from mileage.point import Event
from mileage.sources import framed, framing
from mileage.sources.columns import lay_out
from mileage.sources.envelope import check_size
from mileage.sources.framing import FramedParser
from mileage.sources.mapping import FIELDS, Mapping, read_toml
from mileage.sources.nested import flatten
from mileage.sources.presets import NONE, preset_for, shapes_of
from mileage.sources.rows import RowReader

log = logging.getLogger(__name__)


class MessageMapping(Mapping):
    descriptor_set: Path | None = None
    """With `message`, the type's full name, this makes the topic protobuf instead of JSON."""
    message: str | None = None
    source_field: str | None = None
    """Where a message names its own source."""
    only: dict[str, str | list[str]] | None = None
    """Messages whose fields have other values carry no point."""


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
        self._plan = lru_cache(1024)(self._make_plan)
        RowReader(mapping.with_defaults(source="any"), default_zone)  # refuses a wrong zone or source now

    def read(self, value: bytes, received_ms: int, extra: dict[str, Any]) -> Event | None:
        """`extra` holds fields that came beside the value, such as `$key`."""
        return self.from_fields(self.fields(value) | extra, received_ms)

    def fields(self, value: bytes) -> dict[str, Any]:
        check_size(value)
        return flatten(self._parse_framed(value) if value.startswith(framing.MAGIC) else self._parse(value))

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
            source, *rest = reader.read_received([fields.get(path) for path in paths], received_ms)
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
