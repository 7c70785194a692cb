"""Which of a tachograph database's tables an import reads."""

from typing import Any, NamedTuple

from mileage.core.errors import Invalid
from mileage.inputs.documents.packages import Family, ImportRequest, decoded

TACHOGRAPH, VEHICLE_UNIT, DRIVER_CARD, MIXED = "TACHOGRAPH", "VEHICLE_UNIT", "DRIVER_CARD", "MIXED"
MAX_REQUEST_BYTES = 16 << 10


def _both(*names: str) -> dict[str, list[str]]:
    return {VEHICLE_UNIT: [f"VU{name}" for name in names], DRIVER_CARD: [f"Card{name}" for name in names]}


TABLES = {
    Family.DRIVER_ACTIVITY: _both("Activity"),
    Family.DRIVER_CARD: {VEHICLE_UNIT: ["IWCycle"], DRIVER_CARD: ["CardVehiclesUsed"]},
    Family.POSITION: _both("Places", "LoadUnload", "GnssAccumulatedDriving", "BorderCrossing"),
    Family.BORDER_CROSSING: _both("BorderCrossing"),
    Family.LOAD_UNLOAD: _both("LoadUnload"),
    Family.SPECIFIC_CONDITION: _both("SpecificCondition"),
    Family.PLACE: _both("Places"),
    Family.SPEEDING: {VEHICLE_UNIT: ["SpeedingEvents"]},
}


class Part(NamedTuple):
    family: Family
    kind: str
    table: str


def read_request(body: bytes) -> ImportRequest:
    if len(body) > MAX_REQUEST_BYTES:
        raise Invalid(f"a request may be {MAX_REQUEST_BYTES >> 10} KB at most")
    provider, kind, *_ = (request := decoded(body, ImportRequest)).event_source.identity()
    if provider != TACHOGRAPH:
        raise Invalid(f"eventSource.providerKey: it must be {TACHOGRAPH}; other providers send packages")
    if kind not in (VEHICLE_UNIT, DRIVER_CARD, MIXED):
        raise Invalid(f"eventSource.sourceKind: it must be {VEHICLE_UNIT}, {DRIVER_CARD} or {MIXED}")
    return request


def items(request: ImportRequest) -> list[dict[str, Any]]:
    return [
        {"eventFamily": family, "sourceKind": kind, "sourceTables": tables}
        for family in dict.fromkeys(request.event_families)
        for kind, tables in TABLES[family].items()
        if request.event_source.source_kind.upper() in (kind, MIXED)
    ]


def parts(request: ImportRequest) -> list[Part]:
    return [
        Part(each["eventFamily"], each["sourceKind"], table)
        for each in items(request)
        for table in each["sourceTables"]
    ]
