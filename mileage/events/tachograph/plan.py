"""Which of a tachograph database's tables an import reads."""

from typing import Any, NamedTuple

from mileage.core.errors import Invalid
from mileage.core.messages import Message
from mileage.inputs.documents.packages import Family, ImportRequest, decoded

TACHOGRAPH = "TACHOGRAPH"
VEHICLE_UNIT = "VEHICLE_UNIT"
DRIVER_CARD = "DRIVER_CARD"
MIXED = "MIXED"
"""The kind of source that stands for both of the others."""
MAX_REQUEST_BYTES = 16 << 10


def _both(*names: str) -> dict[str, list[str]]:
    """Tables that vehicle units and cards both have, such as VUActivity and CardActivity."""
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
"""The tables of each family of events, by the kind of source. Each is the name of one of the user's queries."""


class Part(NamedTuple):
    """One table, read as one family of events. Its fields, in this order, go into the key of its stored watermark."""

    family: Family
    kind: str
    """The kind of source."""
    table: str


def read_request(body: bytes) -> ImportRequest:
    """Read a request's JSON. Raises `Invalid` unless it asks for a tachograph's events."""
    if len(body) > MAX_REQUEST_BYTES:
        raise Invalid(Message("a request may be {most} KB at most", most=MAX_REQUEST_BYTES >> 10))
    request = decoded(body, ImportRequest)
    provider, kind, *_ = request.event_source.identity()
    if provider != TACHOGRAPH:
        raise Invalid(
            Message("eventSource.providerKey: it must be {key}; other providers send packages", key=TACHOGRAPH)
        )
    if kind not in (VEHICLE_UNIT, DRIVER_CARD, MIXED):
        message = Message(
            "eventSource.sourceKind: it must be {vehicle_unit}, {driver_card} or {mixed}",
            vehicle_unit=VEHICLE_UNIT,
            driver_card=DRIVER_CARD,
            mixed=MIXED,
        )
        raise Invalid(message)
    return request


def items(request: ImportRequest) -> list[dict[str, Any]]:
    """Give the plan as a reply shows it: the tables to read for each family and kind of source."""
    wanted_kind = request.event_source.source_kind.upper()
    found = list[dict[str, Any]]()
    for family in dict.fromkeys(request.event_families):
        for kind, tables in TABLES[family].items():
            if wanted_kind in (kind, MIXED):
                found.append({"eventFamily": family, "sourceKind": kind, "sourceTables": tables})
    return found


def every_part() -> list[Part]:
    """Give all that a request can ask for."""
    found = list[Part]()
    for family, by_kind in TABLES.items():
        for kind, tables in by_kind.items():
            found += [Part(family, kind, table) for table in tables]
    return found


def parts(request: ImportRequest) -> list[Part]:
    """Give the plan table by table, in the order in which a run reads them."""
    found = list[Part]()
    for item in items(request):
        found += [Part(item["eventFamily"], item["sourceKind"], table) for table in item["sourceTables"]]
    return found
