import json
import subprocess
import sys
from collections import Counter

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, json_format, message_factory

from mileage.core.errors import BadPoint, MileageError
from mileage.inputs.messages import envelope, framed
from mileage.inputs.messages.envelope_pb2 import VehicleEnvelope
from mileage.inputs.messages.framing import RegistryAway
from scripts.stack import fetch, settings_from, wait_for
from tests.drives import NOON, point
from tests.pipeline.registry_mock import PASSWORD, RegistryMock
from workers.bridge.decoders import decoders
from workers.kafka import dead_letters, topics
from workers.kafka.publisher import Publisher
from workers.kafka.registry import Registry

PLACE = 'syntax = "proto3"; package acme; message Place { double lat = 1; double lon = 2; }'
FIX = """syntax = "proto3"; package acme; import "place.proto"; import "google/protobuf/timestamp.proto";
message Other {} message Outer { message Fix { google.protobuf.Timestamp time = 1; Place place = 2; } }"""
TOPICS = '[kafka."{}"]\nsource = "jt808"\nvehicle = "$key"\nlat = "place.lat"\nlon = "place.lon"\n'
MS = {"type": "long", "logicalType": "timestamp-millis"}


def avro(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": kind} for n, kind in fields.items()]}


@pytest.fixture
def registry():
    mock = RegistryMock()
    yield mock
    mock.server.shutdown()
    mock.server.server_close()


def their_type(folder):
    (folder / "place.proto").write_text(PLACE)
    (folder / "fix.proto").write_text(FIX)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oacme.desc", "fix.proto"]
    subprocess.run(protoc, cwd=folder, check=True)
    files = descriptor_pb2.FileDescriptorSet.FromString((folder / "acme.desc").read_bytes()).file
    return message_factory.GetMessages(list(files))["acme.Outer"].Fix


def framed_records(url, folder, vehicle, ours, theirs):
    """One point in each of three formats, on each of two topics."""
    client, fix = SchemaRegistryClient({"url": url}), their_type(folder)
    by_topic = {"subject.name.strategy.type": "TOPIC"}
    json_header = b"\0" + client.register_schema("json", Schema("{}", "JSON")).to_bytes(4)
    client.register_schema("place", Schema(json.dumps(avro("Place", lat="double", lon="double")), "AVRO"))
    fix_schema = Schema(json.dumps(avro("Fix", time=MS, place="Place")), "AVRO", [SchemaReference("Place", "place", 1)])
    snapshot = avro("Snapshot", latitude=["null", "double"], longitude="double", speed_kmh=["null", "double"])
    text = dict.fromkeys(("source", "event_type", "vin"), "string")
    our_schema = json.dumps(avro("Envelope", **text, event_time_ms=MS, telemetry_snapshot=snapshot))

    def write(kind, *arguments):
        return lambda value: kind(*arguments, conf=by_topic)(value, SerializationContext("t", MessageField.VALUE))

    def enveloped(n):
        named = {"source": "JT808", "event_type": "LOCATION", "vin": f"{vehicle}-ours"}
        return named | {"event_time_ms": NOON + n * 10_000, "telemetry_snapshot": {"latitude": 30, "longitude": 120}}

    place, key = {"place": {"lat": 30, "lon": 120}}, write(AvroSerializer, client, '"string"')(f"{vehicle}-theirs")
    return [
        (ours, b"k", write(ProtobufSerializer, VehicleEnvelope, client)(VehicleEnvelope(**enveloped(0)))),
        (ours, b"k", write(AvroSerializer, client, our_schema)(enveloped(1))),
        (ours, b"k", json_header + json.dumps(enveloped(2)).encode()),
        (theirs, key, write(ProtobufSerializer, fix, client)(fix(time={"seconds": NOON // 1000}, **place))),
        (theirs, key, write(AvroSerializer, client, fix_schema)(place | {"time": NOON + 10_000})),
        (theirs, key, json_header + json.dumps(place | {"time": NOON + 20_000}).encode()),
    ]


def test_framed_records_wait_for_the_registry_and_only_their_own_faults_are_set_aside(new_line, registry, tmp_path):
    line = new_line()
    stack, theirs = line.stack, f"{line.name}.theirs"
    (tmp_path / "topics.toml").write_text(TOPICS.format(theirs))
    topics.ensure(stack.settings, [theirs])
    records = framed_records(registry.url, tmp_path, line.name, stack.topic, theirs)
    publisher = Publisher(stack.settings)
    publisher.send(stack.topic, b"k", envelope.encode(("jt808", f"{line.name}-ours", "", point(-10, 0)), 0))
    for record in records:
        publisher.send(*record)
    for value in (b"\0\0\0\1\0anything", b"\0\xff\xff\xff\xff", b"\0\0", records[1][2][:9]):
        publisher.send(stack.topic, b"k", value)
    last = {"time": "9999-12-31T23:59:59.9999999", "place": {"lat": 30, "lon": 120}}
    publisher.send(theirs, b"k", json.dumps(last).encode())
    publisher.flush()

    registry.is_away = True
    bridge = stack.start("bridge", SCHEMA_REGISTRY_URL=registry.url, MILEAGE_TOPICS_FILE=f"{tmp_path}/topics.toml")
    wait_for("the bridge to say why", lambda: "Schema Registry" in fetch(bridge.port, "/readyz")[1], 30)
    assert (bridge.metric("mileage_dead_letters_total", reason="unknown_schema"), stack.lag() >= 7) == (0, True)
    registry.is_away = False
    wait_for("every point", lambda: line.accepted() == 7, 30)
    stack.drain()
    wait_for("every letter", lambda: len(list(dead_letters.read(stack.settings))) == 5)
    reasons = Counter(stored.letter.reason for stored in dead_letters.read(stack.settings))
    assert reasons == {"unknown_schema": 2, "corrupt": 2, "bad_time": 1}
    assert PASSWORD not in bridge.log.read_text()


def test_protobuf_and_json_envelopes_need_no_registry():
    plain = envelope.encode(event := ("jt808", "a", "", point(0, 1, 60)), 0)
    as_json = json_format.MessageToJson(VehicleEnvelope.FromString(plain)).encode()
    for body in (b"\0" + plain, b"\4\2\0" + plain, as_json):
        assert envelope.decode(framed.plain_envelope(b"\0\0\0\0\7" + body, None)) == event
    with pytest.raises(BadPoint):
        framed.plain_envelope(b"\0\0\0\0\7\x81", None)


def test_a_wrong_login_or_path_is_not_the_records_fault(registry):
    for url, status in ((registry.url.replace(PASSWORD, "other"), 401), (registry.url + "/elsewhere", 404)):
        with pytest.raises(RegistryAway, match=f"HTTP {status}"):
            Registry(settings_from({"SCHEMA_REGISTRY_URL": url})).parse(b"\0\0\0\0\1")


def test_a_missing_extra_is_named(registry, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(MileageError, match=r"mileage\[registry\]"):
        decoders(settings_from({"SCHEMA_REGISTRY_URL": registry.url}))
