"""Storing a package in one transaction with the days that its points change, and taking an import's packages out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import json

from mileage.changes import log
from mileage.changes.change_queue import Cause
from mileage.core import clock
from mileage.core.identity import source_name
from mileage.core.messages import SPACE, Message, counted, joined
from mileage.core.point import Arrival, Point
from mileage.days import day_schema
from mileage.days.imports import first_timezone, import_table
from mileage.days.imports.withdrawal import Origin
from mileage.days.receipt import Receipt
from mileage.days.record import record_in
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db.database import add_row
from mileage.db.retry import retrying
from mileage.events import event_schema, event_table, free_text, matches, shared_cards
from mileage.events.erasure import Erased
from mileage.inputs.documents.package_events import Record, read_events, say_the_same
from mileage.inputs.documents.packages import Addressed, Header, read_package
from mileage.vehicles import plate_changes, plate_keys

LISTED_NOTES = 5

_PACKAGE = event_schema.packages.c


@dataclass
class SortedEvents:
    """A package's events, parted into new ones and repeats. Each is under its key in the table of events."""

    received: int
    new: dict[str, Record] = field(default_factory=dict)
    again: dict[str, Record] = field(default_factory=dict)
    """Those that are stored already, and say the same."""
    notes: list[Message] = field(default_factory=list)
    names_erased: bool = False
    """Whether any came with a driver who was erased."""


class Written(NamedTuple):
    package_id: int
    status: str


def receive(store: Store, author: log.Author, body: bytes) -> dict[str, Any]:
    """Store a package as an import of its own. Returns the reply to its sender."""
    package = read_package(body)
    records = read_events(package.events, package.package.event_source.provider_key, clock.now_ms())
    retrying(first_timezone.check_offsets, store, {each.offset_ms for each in records})
    return retrying(_receive, store, author, package.package, records)


def _receive(store: Store, author: log.Author, header: Header, records: list[Record]) -> dict[str, Any]:
    with day_transaction(store, [], cause=Cause.IMPORT) as tx:
        found = sort_out(tx.connection, header, records)
        what = Message("a package of {events}", events=counted(len(records), "event"))
        origin = begin(tx.connection, author, header, what)
        written = write(tx, origin, header, found)
        import_table.change(tx.connection, origin.id, status=written.status)

    outside = [record for record in records if not header.import_scope.covers(record.time_ms)]
    if outside:
        events = counted(len(outside), "event")
        found.notes.append(Message("The importScope leaves out {events}, which are kept all the same.", events=events))
    reply: dict[str, Any] = {
        "packageId": written.package_id,
        "status": written.status,
        **_counts(found),
        "importId": origin.id,
    }
    if found.notes:
        reply["notice"] = joined(found.notes, SPACE)
    return reply


def _counts(found: SortedEvents) -> dict[str, int]:
    return {"received": found.received, "stored": len(found.new), "repeated": found.received - len(found.new)}


def begin(connection: sa.Connection, author: log.Author, order: Addressed, what: Message) -> Origin:
    """Start the import that packages are then written under."""
    source = order.event_source
    period = import_table.ImportPeriod(*order.import_scope.period_ms())
    sender = Erased(connection).mentions.removed(source.source_instance_key)
    name = Message("{what} from {sender}", what=what, sender=sender)
    return Origin(*import_table.begin(connection, author, source_name(source.provider_key), name, period))


def sort_out(connection: sa.Connection, header: Header, records: Sequence[Record]) -> SortedEvents:
    """Find which events are new. Of two different events with one id, the earlier stands, and a note says so.

    From here on, no other package is written until the transaction ends.
    """
    event_table.admit(connection, header.tenant_key)
    source_id = event_table.source_id(header.event_source)
    erased = Erased(connection)
    found = SortedEvents(received=len(records), names_erased=any(map(erased.has_driver_of, records)))
    differing = []

    for record in erased.applied(records, header.event_source.provider_key):
        first = found.new.setdefault(source_id + record.id, record)
        if not say_the_same(first.data, record.data):
            differing.append(Message("{id!r}, earlier in this package", id=record.id[:70]))

    for key, package, data in event_table.stored(connection, list(found.new)):
        record = found.new.pop(key)
        if say_the_same(data, record.data):
            found.again[key] = record
        else:
            differing.append(Message("{id!r}, in package {package}", id=record.id[:70], package=package))

    if differing:
        note = Message(
            "Another event has the id of {count:,} of these, and that one stands: {ids}. "
            "To correct one, undo its import first.",
            count=len(differing),
            ids=joined(differing[:LISTED_NOTES]),
        )
        found.notes.append(note)
    return found


def write(tx: DayTransaction, origin: Origin, header: Header, found: SortedEvents) -> Written:
    """Store the package, its events and their points. Points that are refused add to `found.notes`.

    What it repeats is kept under it too, so that either package can be undone.
    """
    connection = tx.connection
    records = [*found.new.values(), *found.again.values()]
    origin.hold(tx)
    tx.lock_too(dict.fromkeys(record.vehicle_key for record in records if record.vehicle_key))
    for record in records:
        if record.vehicle_key:
            record.vehicle_key = tx.names[record.vehicle_key.upper()]

    package_id = _add_package(connection, origin, header, found)
    event_table.write(connection, package_id, found.new)
    event_table.write_repeats(connection, package_id, found.again)
    _enter_plates(tx, [record for record in records if record.plate_key])
    if any(record.driver_key for record in found.new.values()):
        plate_keys.follow_matches(tx, matches.of_package(connection, package_id))
        shared_cards.note_package(connection, package_id)

    receipt = _record_points(tx, origin, source_name(header.event_source.provider_key), records)
    if not receipt.refusals:
        return Written(package_id, import_table.DONE)
    for refusal in receipt.refusals[:LISTED_NOTES]:
        points = counted(len(refusal.arrival.points), "point")
        note = Message("The events are stored, but not {points}: {why}.", points=points, why=refusal.message)
        found.notes.append(note)
    connection.execute(event_schema.packages.update().filter_by(id=package_id).values(status=import_table.PARTIAL))
    return Written(package_id, import_table.PARTIAL)


def _add_package(connection: sa.Connection, origin: Origin, header: Header, found: SortedEvents) -> int:
    """Store the package's own row and its source, with no word of an erased driver. Returns its id."""
    kept_header = free_text.cleaned_header(json.encode(header).decode(), Erased(connection).mentions)
    if found.names_erased:
        kept_header = free_text.without_package_id(kept_header)
    package_id = add_row(
        connection,
        event_schema.packages,
        import_id=origin.id,
        at_ms=clock.now_ms(),
        status=import_table.DONE,
        header=kept_header,
        **_counts(found),
    )
    shown_as = json.decode(kept_header, type=Header).event_source
    event_table.add_source(connection, header.event_source, shown_as=shown_as)
    return package_id


def withdraw(store: Store, number: int, entry: int) -> list[log.Change]:
    """Take out an import's events, a package at a time. Returns the days that move with the plates that they named."""
    with store.engine.connect() as connection:
        query = sa.select(_PACKAGE.id).filter_by(import_id=number).where(_PACKAGE.status != import_table.UNDONE)
        standing = list(connection.scalars(query.order_by(_PACKAGE.id.desc())))
    return [change for package in standing for change in retrying(_withdraw, store, package, entry)]


def _withdraw(store: Store, package: int, entry: int) -> list[log.Change]:
    with day_transaction(store, []) as tx:
        tx.entry = entry
        event_table.lock(tx.connection)
        shared_cards.note_package(tx.connection, package)
        matched = [match.plate_key for match in matches.of_package(tx.connection, package)]
        plate_keys.follow(tx, [*matched, *event_table.withdraw(tx.connection, package)])
        tx.connection.execute(event_schema.packages.update().filter_by(id=package).values(status=import_table.UNDONE))
        tx.connection.execute(event_schema.watermarks.delete())  # so that the next update reads them again
    return tx.changes


def _enter_plates(tx: DayTransaction, records: list[Record]) -> None:
    plate_keys.follow_events(tx, {(each.plate_key, each.vehicle_key, each.time_ms) for each in records})
    seen = defaultdict[str, list[tuple[int, str]]](list)
    for record in records:
        if record.vehicle_key != record.plate_key:
            seen[record.vehicle_key].append((record.time_ms, record.plate))
    plate_changes.enter_from_events(tx, seen)


def _record_points(tx: DayTransaction, origin: Origin, source: str, records: list[Record]) -> Receipt:
    points = defaultdict[str, list[Point]](list)
    for record in records:
        if record.point:
            points[record.vehicle_key].append(record.point)
    receipt = record_in(tx, [Arrival(source, vehicle, "", some) for vehicle, some in points.items()], origin)
    refused = sum(len(refusal.arrival.points) for refusal in receipt.refusals)
    row = day_schema.imports.c
    counts = {
        "new": row.new + receipt.new,
        "repeated": row.repeated + receipt.repeated,
        "rejected": row.rejected + refused,
    }
    import_table.change(tx.connection, origin.id, **counts)
    return receipt
