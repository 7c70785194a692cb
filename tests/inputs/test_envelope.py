import pytest
from confluent_kafka import Message as KafkaRecord

from mileage.core.errors import BadPoint
from mileage.core.point import Point
from mileage.inputs.messages import envelope
from mileage.inputs.messages.envelope_pb2 import VehicleEnvelope
from tests.drives import NOON, VIN

ON_KAFKA_AT_NOON = KafkaRecord(timestamp=(1, NOON))


def record(snapshot=None, **fields):
    defaults = {"source": "JT808", "event_type": "LOCATION", "vin": VIN, "event_time_ms": NOON}
    return VehicleEnvelope(**defaults | fields, telemetry_snapshot=snapshot).SerializeToString()


def point_of(event):
    *_, point = event
    return point


@pytest.mark.parametrize(("vin", "key"), [(f" {VIN.lower()}", VIN), ("", "jt808:139"), ("UnKnown", "jt808:139")])
def test_the_key_is_the_vin_or_else_the_phone(vin, key):
    assert envelope.decode(record(vin=vin, phone="139"), ON_KAFKA_AT_NOON)[1] == key


def test_absent_is_not_zero():
    assert point_of(
        envelope.decode(record({"latitude": 0, "longitude": 0, "total_mileage_km": 0}), ON_KAFKA_AT_NOON)
    ) == Point(NOON)
    event = envelope.decode(
        record({"latitude": 0, "longitude": 9, "speed_kmh": 0, "location_status_raw": 0}), ON_KAFKA_AT_NOON
    )
    assert point_of(event) == Point(NOON, 0, 90_000_000, 0, None, 0)
    assert envelope.decode(envelope.encode(event, NOON)) == event


@pytest.mark.parametrize("unknown", [-1, float("nan"), float("inf")])
def test_an_unknown_speed_or_reading_leaves_the_position_standing(unknown):
    snapshot = {"latitude": 30, "longitude": 120, "speed_kmh": unknown, "total_mileage_km": unknown}
    assert point_of(envelope.decode(record(snapshot), ON_KAFKA_AT_NOON)) == Point(NOON, 300_000_000, 1_200_000_000)


def test_an_unknown_position_leaves_the_reading_standing():
    snapshot = {"latitude": float("nan"), "longitude": 1, "total_mileage_km": 5}
    assert point_of(envelope.decode(record(snapshot), ON_KAFKA_AT_NOON)) == Point(NOON, odometer_m=5000)


@pytest.mark.parametrize(("early_s", "repaired"), [(-61, False), (0, True), (31 * 86_400, True), (32 * 86_400, False)])
def test_the_time_of_receipt_repairs_a_week_rollover(early_s, repaired):
    weeks_ms, true_ms = 1024 * 7 * 86_400_000, NOON - early_s * 1000
    decoded = envelope.decode(record(event_time_ms=true_ms - weeks_ms), ON_KAFKA_AT_NOON)
    assert point_of(decoded).time_ms == (true_ms if repaired else true_ms - weeks_ms)


def test_other_event_types_are_passed_over():
    assert envelope.decode(record(event_type="HEARTBEAT"), ON_KAFKA_AT_NOON) is None


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"\xff\xff", "corrupt"),
        (b"", "corrupt"),
        (bytes(70_000), "oversized"),
        (record({"latitude": 91, "longitude": 1}), "bad_value"),
        (record(vin="V" * 65), "bad_identity"),
        (record(vin=""), "no_identity"),
        (record(source=""), "bad_source"),
        (record(event_time_ms=5), "bad_time"),
        (record(event_time_ms=NOON + 3_600_001), "clock_ahead"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_refused_with_its_reason(value, reason):
    with pytest.raises(BadPoint) as refused:
        envelope.decode(value, ON_KAFKA_AT_NOON)
    assert refused.value.reason == reason
