"""Events as they came, a driver's activities, and the records of drivers, organisations and packages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import Raw, json

from mileage.days.store import Store
from mileage.db import labels
from mileage.db.labels import LabelKind
from mileage.events import activities, event_schema, event_table
from mileage.events.directory import Directory
from mileage.events.event_table import Brief
from mileage.inputs.documents.packages import Family, digest
from mileage.reports.daily import Row, Selection

IN_A_TABLE = ["time", "vehicle", "driver", "eventDomain", "eventType", "lifecycle", "source"]
ACTIVITY_COLUMNS = ["driver", "activity", "start", "end", "duration_minutes", "open", "vehicle", "source"]
DRIVER_COLUMNS = ["driver", "name", "organisation", "cards"]
ORGANISATION_COLUMNS = ["organisation", "name", "parent"]
PACKAGE_COLUMNS = ["packageId", "importId", "time", "status", *event_schema.COUNTS, "eventFamily", "source"]

_PACKAGE = event_schema.packages.c
_OPTIONAL_FIELDS = dict.fromkeys(("driverRef", "vehicleRef", "payload"))
"""An event that came without one of these is listed with null."""


class EventFilter(NamedTuple):
    driver: str | None = None
    family: Family | None = None
    once: bool = False
    """Of what several sources saw, only the first source's record."""


class _Whose(NamedTuple):
    """An event's vehicle and driver by the master data. Either may be empty."""

    vehicle: str
    driver: str

    def contradicts(self, other: "_Whose") -> bool:
        is_other_vehicle = self.vehicle and other.vehicle and self.vehicle != other.vehicle
        is_other_driver = self.driver and other.driver and self.driver != other.driver
        return bool(is_other_vehicle or is_other_driver)


def listed(
    store: Store,
    connection: sa.Connection,
    selection: Selection,
    wanted: EventFilter,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Row]:
    """Give events in order of time. Each names its vehicle and its driver by the master data as it stands now."""
    directory = Directory(connection)
    tenant = event_table.tenant(connection)
    events = _selected(store, connection, directory, selection, wanted)
    if wanted.once:
        events = _each_once(directory, events)
    page = islice(events, offset, None if limit is None else offset + limit)

    source_of_package: dict[int, Any] = {}
    while batch := list(islice(page, event_table.RECORDS_PER_QUERY)):
        stored = {}
        for record, package, data in event_table.stored(connection, [event.record for event in batch]):
            stored[record] = package, data
        new_packages = {package for package, _ in stored.values()} - source_of_package.keys()
        source_of_package |= _read_package_sources(connection, new_packages)
        for event in batch:
            package, data = stored[event.record]
            source = directory.sources[event.source]
            whose = _whose(directory, event)
            yield {
                **_OPTIONAL_FIELDS,
                **json.decode(data, type=dict[str, Raw]),
                "tenantKey": tenant,
                "eventSource": source_of_package[package],
                "packageId": package,
                "sourceRecordKeyHash": digest(
                    tenant, source.provider, source.kind, source.source_key, source.instance, event.own_id
                ),
                "eventSignatureHash": _signature(event),
                "time": store.calendar.show(event.time_ms),
                "vehicle": whose.vehicle or None,
                "driver": whose.driver or None,
                "source": source_label(source),
            }


def activities_of(store: Store, connection: sa.Connection, period: Selection, typed: str) -> Iterator[Row]:
    """Give a driver's activities that overlap the days, whole. One that lacks a start or an end is `open`."""
    directory = Directory(connection)
    driver = directory.find_driver(typed)
    from_ms, until_ms = period.instants_ms(store.calendar)
    keys = directory.keys_of_driver(driver)
    events = event_table.around(
        connection, from_ms, until_ms, activities.EVENTS_BEYOND, [Family.DRIVER_ACTIVITY], driver_key=keys
    )
    own_events = (event for event in events if _driver_of_activity(directory, event) == driver)
    for interval in activities.merged(own_events, directory.rank):
        if not interval.overlaps(from_ms, until_ms):
            continue
        start_ms, end_ms, event = interval
        minutes = round((end_ms - start_ms) / 60_000, 1) if start_ms and end_ms else None
        yield {
            "driver": driver,
            "activity": event.type,
            "start": start_ms and store.calendar.show(start_ms),
            "end": end_ms and store.calendar.show(end_ms),
            "duration_minutes": minutes,
            "open": minutes is None,
            "vehicle": directory.vehicle(event.vehicle_key, event.time_ms) or None,
            "source": source_label(directory.sources[event.source]),
        }


def drivers(connection: sa.Connection, now_ms: int) -> Iterator[Row]:
    """Give the drivers, each with today's organisation. A card that is nobody's is listed as a driver of its own."""
    directory = Directory(connection)
    cards_by_driver = directory.cards.by_driver

    every_driver = {*cards_by_driver, *directory.histories(LabelKind.DRIVER), *directory.histories(LabelKind.EMPLOYER)}
    for driver in sorted(every_driver):
        yield {
            "driver": driver,
            "name": directory.name(LabelKind.DRIVER, driver),
            "organisation": directory.at(LabelKind.EMPLOYER, driver, now_ms),
            "cards": ", ".join(sorted(cards_by_driver.get(driver, ()))),
        }


def organisations(connection: sa.Connection, now_ms: int) -> Iterator[Row]:
    """Give the organisations, each with today's parent."""
    names = labels.histories(connection, LabelKind.ORGANISATION)
    parents = labels.histories(connection, LabelKind.PARENT)
    for key in sorted({*names, *parents}):
        yield {
            "organisation": key,
            "name": labels.at(names.get(key, ()), 0),
            "parent": labels.at(parents.get(key, ()), now_ms),
        }


def packages(store: Store, connection: sa.Connection, limit: int, offset: int = 0) -> Iterator[Row]:
    """Give the packages, newest first, each with the fields of its header."""
    query = sa.select(event_schema.packages).order_by(_PACKAGE.id.desc()).limit(limit).offset(offset)
    for package in connection.execute(query).mappings():
        header = json.decode(package["header"])
        yield {
            **header,
            "packageId": package["id"],
            "importId": package["import_id"],
            "time": store.calendar.show(package["at_ms"]),
            "status": package["status"],
            **{name: package[name] for name in event_schema.COUNTS},
            "source": "{providerKey} {sourceKind} {sourceInstanceKey}".format(**header["eventSource"]),
        }


def source_label(source: Any) -> str:
    return f"{source.provider} {source.kind} {source.instance}"


def _read_package_sources(connection: sa.Connection, numbers: set[int]) -> dict[int, Any]:
    """Give each package's `eventSource`, as it came."""
    query = sa.select(_PACKAGE.id, _PACKAGE.header).where(_PACKAGE.id.in_(numbers))
    return {number: json.decode(header)["eventSource"] for number, header in connection.execute(query)}


def _signature(event: Brief) -> str:
    """Give a digest that is the same for one happening, whichever source tells of it.

    A driver card knows the plate and not the VIN, so the plate comes first.
    """
    vehicle = event.plate_key or event.vehicle_key.upper()
    card = "" if event_table.is_stand_in(event.driver_key) else event.driver_key
    return digest(event.domain, event.type, event.lifecycle, card, vehicle, event.time_ms)


def _whose(directory: Directory, event: Brief) -> _Whose:
    vehicle = directory.vehicle(event.vehicle_key, event.time_ms)
    return _Whose(vehicle, directory.driver(event.driver_key, event.time_ms))


def _driver_of_activity(directory: Directory, event: Brief) -> str:
    """The end of an activity belongs to whoever had the card just before it."""
    time_ms = event.time_ms - 1 if event.lifecycle == "END" else event.time_ms
    return directory.driver(event.driver_key, time_ms)


def _selected(
    store: Store, connection: sa.Connection, directory: Directory, selection: Selection, wanted: EventFilter
) -> Iterator[Brief]:
    """Query by every key that the driver or the vehicles have had, and keep the events of those times."""
    vehicles = selection.vehicles
    driver = directory.find_driver(wanted.driver) if wanted.driver else None
    keys: dict[str, Any] = {}
    if driver:
        keys["driver_key"] = directory.keys_of_driver(driver)
    elif vehicles is not None:
        keys["vehicle_key"] = [key for vehicle in vehicles for key in directory.keys_of_vehicle(vehicle)]
    families = [wanted.family] if wanted.family else []

    for event in event_table.between(connection, *selection.instants_ms(store.calendar), families, **keys):
        if driver and directory.driver(event.driver_key, event.time_ms) != driver:
            continue
        if vehicles is not None and directory.vehicle(event.vehicle_key, event.time_ms) not in vehicles:
            continue
        yield event


def _each_once(directory: Directory, events: Iterable[Brief]) -> Iterator[Brief]:
    """Leave out what a source of higher priority saw too, and keep the order."""
    for _, group in groupby(events, lambda event: event.time_ms):
        simultaneous = list(group)
        kept = _records_to_keep(directory, simultaneous)
        yield from (event for event in simultaneous if event.record in kept)


def _records_to_keep(directory: Directory, simultaneous: list[Brief]) -> set[str]:
    """Two sources' events are the same if they say the same, share a vehicle or a driver, and differ in neither."""
    whose = {event: _whose(directory, event) for event in simultaneous}
    by_priority = sorted(simultaneous, key=lambda event: directory.rank(event.source, whose[event].vehicle))
    kept_records = set()
    kept_by_statement = defaultdict[tuple[str, ...], list[Brief]](list)
    for event in by_priority:
        statements = _statements(event, whose[event])
        alike = (other for statement in statements for other in kept_by_statement[statement])
        is_repeat = any(other.source != event.source and not whose[event].contradicts(whose[other]) for other in alike)
        if not is_repeat:
            kept_records.add(event.record)
            for statement in statements:
                kept_by_statement[statement].append(event)
    return kept_records


def _statements(event: Brief, whose: _Whose) -> list[tuple[str, ...]]:
    """Give what the event says of its vehicle and what it says of its driver, as far as it has them."""
    what = event.domain, event.type, event.lifecycle
    statements: list[tuple[str, ...]] = []
    if whose.vehicle:
        statements.append((*what, "vehicle", whose.vehicle))
    if whose.driver:
        statements.append((*what, "driver", whose.driver))
    return statements
