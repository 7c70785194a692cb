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
from mileage.inputs.documents.package_events import read_event
from mileage.inputs.documents.packages import Family, digest
from mileage.reports.daily import Row, Selection

IN_A_TABLE = ["time", "vehicle", "driver", "eventDomain", "eventType", "lifecycle", "source"]
ACTIVITY_COLUMNS = ["driver", "activity", "start", "end", "duration_minutes", "open", "vehicle", "source"]
DRIVER_COLUMNS = ["driver", "name", "organisation", "cards"]
ORGANISATION_COLUMNS = ["organisation", "name", "parent"]
PACKAGE_COLUMNS = ["packageId", "importId", "time", "status", *event_schema.COUNTS, "eventFamily", "source"]

_PACKAGE = event_schema.packages.c
_OPTIONAL = dict.fromkeys(("driverRef", "vehicleRef", "payload"))


class EventFilter(NamedTuple):
    driver: str | None = None
    family: Family | None = None
    once: bool = False
    """Of what several sources saw, only the first source's record."""


def listed(
    store: Store,
    connection: sa.Connection,
    selection: Selection,
    wanted: EventFilter,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Row]:
    """In order of time. Each names its vehicle and its driver by the master data as it stands now."""
    directory, tenant, headers = Directory(connection), event_table.tenant(connection), dict[int, Any]()
    found = _chosen(store, connection, directory, selection, wanted)
    page = islice(_once(directory, found) if wanted.once else found, offset, limit and offset + limit)
    while some := list(islice(page, event_table.RECORDS_PER_QUERY)):
        stored = {
            key: (package, data)
            for key, package, data in event_table.stored(connection, [each.record for each in some])
        }
        query = sa.select(_PACKAGE.id, _PACKAGE.header).where(
            _PACKAGE.id.in_({each[0] for each in stored.values()} - {*headers})
        )
        headers |= {number: json.decode(text)["eventSource"] for number, text in connection.execute(query)}
        for brief in some:
            (package, data), source = stored[brief.record], directory.sources[brief.source]
            record = read_event(data, source.provider)
            yield (
                _OPTIONAL
                | json.decode(data, type=dict[str, Raw])
                | {
                    "tenantKey": tenant,
                    "eventSource": headers[package],
                    "packageId": package,
                    "sourceRecordKeyHash": digest(tenant, *source[1:], record.id),
                    "eventSignatureHash": record.signature(),
                    "time": store.calendar.show(brief.time_ms),
                    "vehicle": directory.vehicle(brief.vehicle_key, brief.time_ms) or None,
                    "driver": directory.driver(brief.driver_key, brief.time_ms) or None,
                    "source": source_label(source),
                }
            )


def activities_of(store: Store, connection: sa.Connection, period: Selection, typed: str) -> Iterator[Row]:
    """Those that overlap the days, whole."""
    directory, (from_ms, until_ms) = Directory(connection), period.instants_ms(store.calendar)
    keys = directory.keys_of_driver(driver := directory.find_driver(typed))
    found = event_table.around(
        connection, from_ms, until_ms, activities.EVENTS_BEYOND, [Family.DRIVER_ACTIVITY], driver_key=keys
    )
    own = (
        each for each in found if directory.driver(each.driver_key, each.time_ms - (each.lifecycle == "END")) == driver
    )
    for interval in activities.merged(own, directory.rank):
        start_ms, end_ms, event = interval
        if interval.overlaps(from_ms, until_ms):
            times = (time_ms and store.calendar.show(time_ms) for time_ms in (start_ms, end_ms))
            minutes = round((end_ms - start_ms) / 60_000, 1) if start_ms and end_ms else None
            rest = (
                directory.vehicle(event.vehicle_key, event.time_ms) or None,
                source_label(directory.sources[event.source]),
            )
            yield dict(
                zip(ACTIVITY_COLUMNS, (driver, event.type, *times, minutes, minutes is None, *rest), strict=True)
            )


def drivers(connection: sa.Connection, now_ms: int) -> Iterator[Row]:
    """With the cards that are nobody's. The organisation is today's."""
    directory, cards = Directory(connection), defaultdict[str, set[str]](set)
    for key in {*directory.histories(LabelKind.CARD), *event_table.driver_keys(connection)}:
        for driver in {label.value for label in directory.histories(LabelKind.CARD).get(key, ())} - {""} or {key}:
            cards[driver].add(key)
    for driver in sorted({*cards, *directory.histories(LabelKind.DRIVER), *directory.histories(LabelKind.EMPLOYER)}):
        known = directory.name(LabelKind.DRIVER, driver), directory.at(LabelKind.EMPLOYER, driver, now_ms)
        yield dict(zip(DRIVER_COLUMNS, (driver, *known, ", ".join(sorted(cards[driver]))), strict=True))


def organisations(connection: sa.Connection, now_ms: int) -> Iterator[Row]:
    names, parents = (
        labels.histories(connection, LabelKind.ORGANISATION),
        labels.histories(connection, LabelKind.PARENT),
    )
    for key in sorted({*names, *parents}):
        values = key, labels.at(names.get(key, ()), 0), labels.at(parents.get(key, ()), now_ms)
        yield dict(zip(ORGANISATION_COLUMNS, values, strict=True))


def packages(store: Store, connection: sa.Connection, limit: int, offset: int = 0) -> Iterator[Row]:
    """Newest first, each with its header."""
    for row in connection.execute(
        sa.select(event_schema.packages).order_by(_PACKAGE.id.desc()).limit(limit).offset(offset)
    ):
        header = json.decode(row.header)
        source = "{providerKey} {sourceKind} {sourceInstanceKey}".format(**header["eventSource"])
        values = (
            row.id,
            row.import_id,
            store.calendar.show(row.at_ms),
            row.status,
            row.received,
            row.stored,
            row.repeated,
        )
        yield header | dict(zip(PACKAGE_COLUMNS, (*values, header["eventFamily"], source), strict=True))


def source_label(source: Any) -> str:
    return f"{source.provider} {source.kind} {source.instance}"


def _chosen(
    store: Store, connection: sa.Connection, directory: Directory, selection: Selection, wanted: EventFilter
) -> Iterator[Brief]:
    keys, vehicles, driver = (
        dict[str, Any](),
        selection.vehicles,
        wanted.driver and directory.find_driver(wanted.driver),
    )
    if driver:
        keys = {"driver_key": directory.keys_of_driver(driver)}
    elif vehicles is not None:
        keys = {"vehicle_key": [key for vehicle in vehicles for key in directory.keys_of_vehicle(vehicle)]}
    for each in event_table.between(
        connection, *selection.instants_ms(store.calendar), [*filter(None, [wanted.family])], **keys
    ):
        is_drivers = not driver or directory.driver(each.driver_key, each.time_ms) == driver
        if is_drivers and (vehicles is None or directory.vehicle(each.vehicle_key, each.time_ms) in vehicles):
            yield each


def _once(directory: Directory, found: Iterable[Brief]) -> Iterator[Brief]:
    """Two are the same if they say the same of an instant, share a vehicle or a driver, and differ in neither."""
    for time_ms, group in groupby(found, lambda each: each.time_ms):
        at_once, kept = list(group), set[str]()
        named = {
            each: (directory.vehicle(each.vehicle_key, time_ms), directory.driver(each.driver_key, time_ms))
            for each in at_once
        }
        shown = defaultdict[tuple[object, ...], list[Brief]](list)
        for event in sorted(at_once, key=lambda each: directory.rank(each.source, named[each][0])):
            keys = [(event.domain, event.type, event.lifecycle, *each) for each in enumerate(named[event]) if each[1]]
            others = (named[other] for key in keys for other in shown[key] if other.source != event.source)
            if not any(
                all(a == b or not (a and b) for a, b in zip(named[event], other, strict=True)) for other in others
            ):
                kept.add(event.record)
                for key in keys:
                    shown[key].append(event)
        yield from (each for each in at_once if each.record in kept)
