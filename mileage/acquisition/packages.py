"""Storing a package in one transaction with the days that its points change, and taking an import's packages out."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from msgspec import json

from mileage.acquisition import free_text
from mileage.acquisition.erasure import Erased
from mileage.identity import source_name
from mileage.ingest import first_timezone, plate_keys, plates
from mileage.ingest.receipt import Receipt
from mileage.ingest.record import record_in
from mileage.ingest.retry import retrying
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.ingest.withdrawal import Origin
from mileage.point import Arrival, Point
from mileage.sources.package_events import Record, read_events, say_the_same
from mileage.sources.packages import Addressed, Header, read_package
from mileage.store import event_schema, events, imports, log, schema
from mileage.store.change_queue import Cause
from mileage.store.database import add_row
from mileage.store.store import Store
from mileage.wording import counted

LISTED_NOTES = 5

_PACKAGE = event_schema.packages.c


@dataclass
class Sorted:
    """A package's events, by their place in the table."""

    received: int
    new: dict[str, Record] = field(default_factory=dict)
    again: dict[str, Record] = field(default_factory=dict)
    """Those that stand as they are here."""
    notes: list[str] = field(default_factory=list)
    names_erased: bool = False
    """Whether any came with a driver who was erased."""


def receive(store: Store, author: log.Author, body: bytes) -> dict[str, Any]:
    """As an import of its own."""
    package = read_package(body)
    records = read_events(package.events, package.package.event_source.provider_key, int(time.time() * 1000))
    retrying(first_timezone.check_offsets, store, {each.offset_ms for each in records})
    return retrying(_receive, store, author, package.package, records)


def _receive(store: Store, author: log.Author, header: Header, records: list[Record]) -> dict[str, Any]:
    with day_transaction(store, [], cause=Cause.IMPORT) as tx:
        found = sort_out(tx.connection, header, records)
        origin = begin(tx.connection, author, header, f"a package of {counted(len(records), 'event')}")
        number, status = write(tx, origin, header, found)
        imports.change(tx.connection, origin.id, status=status)
    if outside := sum(not header.import_scope.covers(each.time_ms) for each in records):
        found.notes.append(f"The importScope leaves out {counted(outside, 'event')}, which are kept all the same.")
    counts = {"received": len(records), "stored": len(found.new), "repeated": len(records) - len(found.new)}
    notice = {"notice": " ".join(found.notes)} if found.notes else {}
    return {"packageId": number, "status": status, **counts, "importId": origin.id, **notice}


def begin(connection: sa.Connection, author: log.Author, order: Addressed, what: str) -> Origin:
    source, scope = order.event_source, imports.Scope(*order.import_scope.period_ms())
    name = f"{what} from {Erased(connection).mentions.removed(source.source_instance_key)}"
    return Origin(*imports.begin(connection, author, source_name(source.provider_key), name, scope))


def sort_out(connection: sa.Connection, header: Header, records: Sequence[Record]) -> Sorted:
    """From here on, no other package is written until the transaction ends."""
    events.admit(connection, header.tenant_key)
    found, source, differing = Sorted(len(records)), events.source_id(header.event_source), list[str]()
    erased = Erased(connection)
    found.names_erased = any(map(erased.has_driver_of, records))
    for record in erased.applied(records, header.event_source.provider_key):
        if not say_the_same(found.new.setdefault(source + record.id, record).data, record.data):
            differing.append(f"{record.id[:70]!r}, earlier in this package")
    for key, package, data in events.stored(connection, list(found.new)):
        if say_the_same(data, (record := found.new.pop(key)).data):
            found.again[key] = record
        else:
            differing.append(f"{record.id[:70]!r}, in package {package}")
    if differing:
        fact = f"Another event has the id of {len(differing):,} of these, and that one stands"
        found.notes.append(f"{fact}: {'; '.join(differing[:LISTED_NOTES])}. To correct one, undo its import first.")
    return found


def write(tx: DayTransaction, origin: Origin, header: Header, found: Sorted) -> tuple[int, str]:
    """Returns the package's id and status. What it repeats is kept under it too, so that either can be undone."""
    connection, held = tx.connection, [*found.new.values(), *found.again.values()]
    origin.hold(tx)
    tx.lock_too(dict.fromkeys(each.vehicle_key for each in held if each.vehicle_key))
    for record in held:
        record.vehicle_key = record.vehicle_key and tx.names[record.vehicle_key.upper()]
    counts = {"received": found.received, "stored": len(found.new), "repeated": found.received - len(found.new)}
    kept_header = free_text.cleaned_header(json.encode(header).decode(), Erased(connection).mentions)
    if found.names_erased:
        kept_header = free_text.without_package_id(kept_header)
    number = add_row(
        connection,
        event_schema.packages,
        import_id=origin.id,
        at_ms=int(time.time() * 1000),
        status=imports.DONE,
        header=kept_header,
        **counts,
    )
    events.add_source(connection, header.event_source, shown_as=json.decode(kept_header, type=Header).event_source)
    events.write(connection, number, found.new)
    events.write_repeats(connection, number, found.again)
    _enter_plates(tx, [each for each in held if each.plate_key])
    receipt = _record_points(tx, origin, source_name(header.event_source.provider_key), held)
    if not receipt.refusals:
        return number, imports.DONE
    for refusal in receipt.refusals[:LISTED_NOTES]:
        found.notes.append(
            f"The events are stored, but not {counted(len(refusal.arrival.points), 'point')}: {refusal.message}."
        )
    connection.execute(event_schema.packages.update().filter_by(id=number).values(status=imports.PARTIAL))
    return number, imports.PARTIAL


def withdraw(store: Store, number: int, entry: int) -> list[log.Change]:
    """The events of an import, a package at a time. Returns the days that move with the plates that they named."""
    with store.engine.connect() as connection:
        query = sa.select(_PACKAGE.id).filter_by(import_id=number).where(_PACKAGE.status != imports.UNDONE)
        standing = list(connection.scalars(query.order_by(_PACKAGE.id.desc())))
    return [change for package in standing for change in retrying(_withdraw, store, package, entry)]


def _withdraw(store: Store, package: int, entry: int) -> list[log.Change]:
    with day_transaction(store, []) as tx:
        tx.entry = entry
        events.lock(tx.connection)
        plate_keys.follow(tx, events.withdraw(tx.connection, package))
        tx.connection.execute(event_schema.packages.update().filter_by(id=package).values(status=imports.UNDONE))
        tx.connection.execute(event_schema.watermarks.delete())  # so that the next update reads them again
    return tx.changes


def _enter_plates(tx: DayTransaction, records: list[Record]) -> None:
    plate_keys.follow_events(tx, {(each.plate_key, each.vehicle_key, each.time_ms) for each in records})
    seen = defaultdict[str, list[tuple[int, str]]](list)
    for record in (each for each in records if each.vehicle_key != each.plate_key):
        seen[record.vehicle_key].append((record.time_ms, record.plate))
    plates.enter_from_events(tx, seen)


def _record_points(tx: DayTransaction, origin: Origin, source: str, records: list[Record]) -> Receipt:
    points = defaultdict[str, list[Point]](list)
    for record in records:
        if record.point:
            points[record.vehicle_key].append(record.point)
    receipt = record_in(tx, [Arrival(source, vehicle, "", some) for vehicle, some in points.items()], origin)
    refused, row = sum(len(each.arrival.points) for each in receipt.refusals), schema.imports.c
    counts = {
        "new": row.new + receipt.new,
        "repeated": row.repeated + receipt.repeated,
        "rejected": row.rejected + refused,
    }
    imports.change(tx.connection, origin.id, **counts)
    return receipt
