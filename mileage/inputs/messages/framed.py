"""Reading a framed record's body by the schema that a registry holds for it."""

import base64
import io
import json
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError
from google.protobuf.message import Message as ProtobufMessage

from mileage.core.errors import BadPoint
from mileage.core.messages import Message
from mileage.inputs.messages import framing
from mileage.inputs.messages.envelope_pb2 import VehicleEnvelope


class Schema(NamedTuple):
    kind: str
    """AVRO, JSON or PROTOBUF."""
    text: str
    """For protobuf, a FileDescriptorProto in base64."""
    references: dict[str, str]
    """The texts that it needs, by name, each after those that it needs itself."""


def parser_for(schema: Schema, built_in: Callable[[str], bytes]) -> Callable[[bytes], object]:
    """Make the function that turns a body into its fields, or raises `BadPoint`.

    `built_in` gives a protobuf file that a registry lets a schema import without a reference.
    """
    if schema.kind == "JSON":
        return parse_json
    if schema.kind == "PROTOBUF":
        return _protobuf_parser(schema, built_in)
    return _avro_parser(schema)


def parse_json(body: bytes) -> object:
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise BadPoint("corrupt", Message("the message is not JSON: {error}", error=error)) from None


def parse_protobuf(kind: type[ProtobufMessage], body: bytes) -> object:
    try:
        return json_format.MessageToDict(
            kind.FromString(body), always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
    except (DecodeError, json_format.Error, ValueError, TypeError):
        message = Message("the message is not a protobuf {type}", type=kind.DESCRIPTOR.full_name)
        raise BadPoint("corrupt", message) from None


def parse_json_without_registry(value: bytes) -> object:
    """Read a framed record whose body is a JSON object, since that needs no schema."""
    _, body = framing.split(value)
    if not body.lstrip().startswith(b"{"):
        raise BadPoint("unknown_schema", Message("the record has Schema Registry framing: set SCHEMA_REGISTRY_URL"))
    return parse_json(body)


def plain_envelope(value: bytes, registry: framing.FramedParser | None) -> bytes:
    """Give a framed envelope as our own protobuf. Its fields are matched by name, or with no registry by number."""
    _, body = framing.split(value)
    if registry is None and not body.startswith(b"{"):
        _, protobuf = framing.split_protobuf(body)
        return protobuf
    fields = registry(value) if registry else parse_json(body)
    if not isinstance(fields, dict):
        raise BadPoint("corrupt", Message("the record is not an object"))
    fields = {name: _with_time_as_ms(value) for name, value in fields.items()}
    try:
        return json_format.ParseDict(fields, VehicleEnvelope(), ignore_unknown_fields=True).SerializeToString()
    except json_format.ParseError as error:
        message = Message("the record does not have the fields of a VehicleEnvelope: {error}", error=error)
        raise BadPoint("corrupt", message) from None


def _with_time_as_ms(value: object) -> object:
    """Avro gives a timestamp as a datetime, and the envelope has milliseconds."""
    return round(value.timestamp() * 1000) if isinstance(value, datetime) else value


def _avro_parser(schema: Schema) -> Callable[[bytes], object]:
    import fastavro

    named: dict[str, Any] = {}
    for text in schema.references.values():
        fastavro.parse_schema(json.loads(text), named)
    parsed = fastavro.parse_schema(json.loads(schema.text), named)

    def parse(body: bytes) -> object:
        try:
            return fastavro.schemaless_reader(io.BytesIO(body), parsed, None)
        except Exception:  # it has no error of its own for this
            raise BadPoint("corrupt", Message("the message does not fit the Avro schema that it names")) from None

    return parse


def _protobuf_parser(schema: Schema, built_in: Callable[[str], bytes]) -> Callable[[bytes], object]:
    pool = descriptor_pool.DescriptorPool()
    added: set[str] = set()

    def add(name: str, serialized: bytes) -> descriptor_pb2.FileDescriptorProto:
        """Add a file to the pool, after those that it imports."""
        file = descriptor_pb2.FileDescriptorProto.FromString(serialized)
        file.name = name
        added.add(name)
        for needed in file.dependency:
            if needed not in added:
                text = schema.references.get(needed)
                add(needed, base64.b64decode(text) if text else built_in(needed))
        pool.Add(file)
        return file

    root = add("registered schema", base64.b64decode(schema.text))

    @lru_cache(64)
    def kind_at(path: tuple[int, ...]) -> type[ProtobufMessage]:
        names = [root.package]
        types = root.message_type
        for index in path:
            if index >= len(types):
                raise BadPoint("corrupt", Message("the record names a message type that its schema does not have"))
            names.append(types[index].name)
            types = types[index].nested_type
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names))))

    def parse(body: bytes) -> object:
        path, message = framing.split_protobuf(body)
        return parse_protobuf(kind_at(path), message)

    return parse
