"""Targets that arrive one record or frame at a time."""

import json
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

from confluent_kafka import Message as KafkaRecord
from google.protobuf import descriptor_pb2

from mileage.core.identity import GB32960, JT808
from mileage.core.point import Event, HeldEvent
from mileage.inputs.messages import envelope, envelope_pb2
from mileage.inputs.messages.mapped import MessageMapping, MessageReader
from mileage.inputs.protocols import gb32960, gb32960_stream, jt808, jt808_bodies
from mileage.inputs.protocols.frame import Frame
from mileage.inputs.protocols.jt808_packets import Joiner
from mileage.simulation import frames
from scripts.fuzz.damage import spoil_bytes, spoil_text, spoil_tree
from scripts.fuzz.samples import NOW_MS, ZONES, drive, records
from workers.gateway import records as gateway_records
from workers.gateway.directory import Directory

_RECEIVED_MS = (NOW_MS, NOW_MS, 0, 1, 2**63 - 1)


class _NoBindings(Directory):
    def __init__(self) -> None:
        pass

    def key_on(self, vehicle: str, time_ms: int) -> str:
        return vehicle


def envelopes(random: Random) -> Iterator[Event | None]:
    value = _spoilt_envelope(random)
    decoded = envelope.decode(value, KafkaRecord(timestamp=(1, random.choice([-1, *_RECEIVED_MS]))))
    yield decoded.event if isinstance(decoded, HeldEvent) else decoded


def protobuf_messages(random: Random) -> Iterator[Event | None]:
    framing = random.choice([b"", b"", b"\0\0\0\0\1\0", spoil_bytes(random, b"\0\0\0\0\1\2\0")])
    yield _protobuf_reader().read(framing + _spoilt_envelope(random), random.choice(_RECEIVED_MS), {})


def json_messages(random: Random) -> Iterator[Event | None]:
    rows, keys = records(random)
    reader = MessageReader(MessageMapping().merged(source="any", **keys), ZoneInfo(random.choice(ZONES)))
    value = json.dumps(spoil_tree(random, rows[0], random.choice([0, 0.15]))).encode()
    value = spoil_text(random, value) if random.random() < 0.3 else value
    yield reader.read(value, random.choice(_RECEIVED_MS), {"$key": "van-1"})


def jt808_frames(random: Random) -> Iterator[Event | None]:
    header, points, data = jt808.header_for("13900000001", random.choice(["2013", "2019"])), drive(random), b""
    for serial, point in enumerate(points):
        kind = random.choice([jt808.LOCATION, jt808.BATCH, jt808.QUERY_ANSWER, jt808.REGISTER, jt808.AUTHENTICATE, 1])
        body = frames.jt808_batch(points[:5]) if kind == jt808.BATCH else frames.jt808_location(point)
        packet = (random.randint(0, 3), random.randint(0, 3)) if random.random() < 0.3 else None
        data += jt808.wrap(header, kind, serial, spoil_bytes(random, body)[:1023], packet)
    splitter, joiner = jt808.Splitter(), Joiner()
    for chunk in _as_tcp_gives(random, data):
        for piece in splitter.feed(chunk):
            yield from _events(jt808_bodies.parse(joiner.add(jt808.unwrap(piece), NOW_MS)))


def gb32960_frames(random: Random) -> Iterator[Event | None]:
    version, data = random.choice(["2016", "2025"]), b""
    for point in drive(random):
        header = gb32960.header_for("LTEST000000000001", version)
        header = header if random.random() < 0.9 else (header[:4] + spoil_bytes(random, header[4:]) + bytes(24))[:24]
        body = frames.gb32960_report(point, version) + random.randbytes(random.choice([0, 0, 30]))
        command = random.choice([gb32960.REAL_TIME, gb32960.REISSUE, random.randrange(13)])
        data += gb32960.wrap(header, command, gb32960.REQUEST, spoil_bytes(random, body))
    splitter = gb32960_stream.Splitter()
    pieces = [piece for chunk in _as_tcp_gives(random, data) for piece in splitter.feed(chunk)]
    for piece in [*pieces, *splitter.give_up()]:
        yield from _events(gb32960.parse(gb32960.unwrap(piece)))


def _events(frame: Frame) -> list[Event]:
    events = gateway_records.events(frame, _NoBindings())
    gateway_records.raw_record(frame, events, NOW_MS)
    return events


def _as_tcp_gives(random: Random, data: bytes) -> list[bytes]:
    data, size = spoil_bytes(random, data) if random.random() < 0.5 else data, random.choice([7, 100, 4096])
    return [data[at : at + size] for at in range(0, len(data), size)]


def _spoilt_envelope(random: Random) -> bytes:
    event = random.choice([JT808, GB32960]), random.choice(["van-1", "jt808:139"]), "139", drive(random)[0]
    message = envelope_pb2.VehicleEnvelope.FromString(envelope.encode(event, random.choice(_RECEIVED_MS)))
    if random.random() < 0.5:
        return spoil_bytes(random, message.SerializeToString())
    field = random.choice(["latitude", "longitude", "speed_kmh", "total_mileage_km"])
    setattr(message.telemetry_snapshot, field, random.choice([float("nan"), float("inf"), -1e308, 1e-320, 1e10, 0]))
    message.telemetry_snapshot.location_status_raw = random.getrandbits(32)
    message.event_time_ms = random.choice([message.event_time_ms, message.event_time_ms, 0, -(2**63), 2**63 - 1])
    return message.SerializeToString()


@cache
def _protobuf_reader() -> MessageReader:
    """Our envelope stands in for a user's own message type."""
    files = descriptor_pb2.FileDescriptorSet()
    files.file.add().ParseFromString(envelope_pb2.DESCRIPTOR.serialized_pb)
    keys = {"time": "event_time_ms", "source_field": "source", "status": "telemetry_snapshot.location_status_raw"}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "envelope.desc")).write_bytes(files.SerializeToString())
        name = envelope_pb2.VehicleEnvelope.DESCRIPTOR.full_name
        return MessageReader(MessageMapping().merged(descriptor_set=path, message=name, **keys), ZoneInfo("UTC"))
