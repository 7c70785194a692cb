from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class VehicleEnvelope(_message.Message):
    __slots__ = ("source", "event_type", "vin", "phone", "event_time_ms", "received_at_ms", "telemetry_snapshot", "held_terminal")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    EVENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    VIN_FIELD_NUMBER: _ClassVar[int]
    PHONE_FIELD_NUMBER: _ClassVar[int]
    EVENT_TIME_MS_FIELD_NUMBER: _ClassVar[int]
    RECEIVED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    TELEMETRY_SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    HELD_TERMINAL_FIELD_NUMBER: _ClassVar[int]
    source: str
    event_type: str
    vin: str
    phone: str
    event_time_ms: int
    received_at_ms: int
    telemetry_snapshot: TelemetrySnapshot
    held_terminal: Terminal
    def __init__(self, source: _Optional[str] = ..., event_type: _Optional[str] = ..., vin: _Optional[str] = ..., phone: _Optional[str] = ..., event_time_ms: _Optional[int] = ..., received_at_ms: _Optional[int] = ..., telemetry_snapshot: _Optional[_Union[TelemetrySnapshot, _Mapping]] = ..., held_terminal: _Optional[_Union[Terminal, _Mapping]] = ...) -> None: ...

class Terminal(_message.Message):
    __slots__ = ("protocol", "sender", "identity", "is_undecided")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    IS_UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    protocol: str
    sender: str
    identity: str
    is_undecided: bool
    def __init__(self, protocol: _Optional[str] = ..., sender: _Optional[str] = ..., identity: _Optional[str] = ..., is_undecided: _Optional[bool] = ...) -> None: ...

class TelemetrySnapshot(_message.Message):
    __slots__ = ("longitude", "latitude", "speed_kmh", "location_status_raw", "total_mileage_km", "coordinate_system", "direction_deg", "soc_percent", "route_id")
    LONGITUDE_FIELD_NUMBER: _ClassVar[int]
    LATITUDE_FIELD_NUMBER: _ClassVar[int]
    SPEED_KMH_FIELD_NUMBER: _ClassVar[int]
    LOCATION_STATUS_RAW_FIELD_NUMBER: _ClassVar[int]
    TOTAL_MILEAGE_KM_FIELD_NUMBER: _ClassVar[int]
    COORDINATE_SYSTEM_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_DEG_FIELD_NUMBER: _ClassVar[int]
    SOC_PERCENT_FIELD_NUMBER: _ClassVar[int]
    ROUTE_ID_FIELD_NUMBER: _ClassVar[int]
    longitude: float
    latitude: float
    speed_kmh: float
    location_status_raw: int
    total_mileage_km: float
    coordinate_system: int
    direction_deg: int
    soc_percent: int
    route_id: str
    def __init__(self, longitude: _Optional[float] = ..., latitude: _Optional[float] = ..., speed_kmh: _Optional[float] = ..., location_status_raw: _Optional[int] = ..., total_mileage_km: _Optional[float] = ..., coordinate_system: _Optional[int] = ..., direction_deg: _Optional[int] = ..., soc_percent: _Optional[int] = ..., route_id: _Optional[str] = ...) -> None: ...
