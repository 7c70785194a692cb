"""The quick reading of an envelope's numbers agrees with protobuf's, or leaves the record to it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from mileage.inputs.messages import envelope_scan
from mileage.inputs.messages.envelope_pb2 import TelemetrySnapshot, VehicleEnvelope

NAMES = "latitude", "longitude", "speed_kmh", "total_mileage_km", "location_status_raw"


def envelopes(doubles, times, words):
    kinds = dict.fromkeys(NAMES, doubles) | {"location_status_raw": words, "coordinate_system": words}
    snapshots = st.fixed_dictionaries({}, optional=kinds).map(lambda fields: TelemetrySnapshot(**fields))
    texts = dict.fromkeys(("source", "event_type", "vin", "phone"), st.text(max_size=20))
    made = st.builds(VehicleEnvelope, event_time_ms=times, received_at_ms=times, telemetry_snapshot=snapshots, **texts)
    return made.map(VehicleEnvelope.SerializeToString)


def scanned(value):
    try:
        return repr(envelope_scan.numbers(value, envelope_scan.end_of_texts(value)))
    except envelope_scan.UNUSUAL:
        return None


def parsed(value):
    whole = VehicleEnvelope.FromString(value)
    snapshot = whole.telemetry_snapshot
    absent = dict.fromkeys(NAMES, float("nan")) | {"location_status_raw": -1}
    measured = [getattr(snapshot, name) if snapshot.HasField(name) else absent[name] for name in NAMES]
    return repr((whole.event_time_ms, whole.received_at_ms, *measured, snapshot.coordinate_system))


@settings(max_examples=300)
@given(envelopes(st.floats(allow_nan=False, allow_infinity=False), st.integers(0, 2**55), st.integers(0, 2**27)))
def test_a_usual_envelope_is_read_to_the_last_bit(value):
    assert scanned(value) == parsed(value)


@settings(max_examples=500)
@given(
    envelopes(st.floats(), st.integers(-(2**63), 2**63 - 1) | st.integers(0, 2**42), st.integers(0, 2**32 - 1)),
    st.integers(0, 60),
    st.integers(0, 2),
    st.binary(max_size=2),
)
def test_any_other_is_read_alike_or_not_at_all(value, from_end, cut, extra):
    at = max(envelope_scan.end_of_texts(value), len(value) - from_end)
    spoilt = value[:at] + extra + value[at + cut :]
    end = envelope_scan.end_of_texts(spoilt)
    assert (found := scanned(spoilt)) is None or found == parsed(spoilt[end:])
