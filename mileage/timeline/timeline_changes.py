"""People's changes to how a timeline is read: the order of sources, zones, and trips' purposes. None changes a day."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from mileage.changes import change_queue, log, log_periods
from mileage.changes.change_queue import EVERY_VEHICLE, About, Note
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import source_name
from mileage.core.messages import COMMA, Message, counted, joined
from mileage.corrections.entries import Done
from mileage.days import day_sources, day_table
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import transaction
from mileage.db.labels import Label, LabelKind
from mileage.events import event_table
from mileage.timeline import trips, zone_outlines
from mileage.timeline.trips import Purpose
from mileage.vehicles import bindings

MAX_SOURCES = 20
TRIP_MS = 2 * 86_400_000
"""How far a marked trip is taken to reach on each side of its mark."""
MERGED_NOTE = Message(
    "Each source's days stay. `distance`, `trips` and `report --merged` follow the order, for all of history.",
    on_web="Each source's days stay. Distances, trips and merged reports follow the order, for all of history.",
)
_PURPOSE_WORDS = {
    Purpose.BUSINESS: Message("business"),
    Purpose.PRIVATE: Message("private"),
    Purpose.NONE: Message("none"),
}


def set_priority(store: Store, author: log.Author, vehicle: str | None, sources: Sequence[str]) -> Done:
    """Set the order in which a vehicle's sources are merged, or with no vehicle the fleet's.

    With no sources, the vehicle follows the fleet again, and the fleet follows the sources' names.
    """
    names = [source_name(source) for source in sources]
    if len(set(names)) < len(names) or len(names) > MAX_SOURCES:
        raise MileageError(Message("give each source once, and {max_sources} at most", max_sources=MAX_SOURCES))
    with transaction(store.engine) as connection:
        what = joined(names, Message(", then ")) or Message("no order")
        entry = log.append(connection, author, "priority", what, vehicle_key=vehicle)
        labels.write(connection, entry, [Label(LabelKind.PRIORITY, vehicle or labels.FLEET, " ".join(names))])
        log_periods.write(connection, entry, [LogPeriod(Whose.SOURCES, vehicle or "")])
        queue_changed_priority(connection, vehicle)
        known = day_sources.sources_with_rows(connection, [vehicle]) if vehicle else day_table.every_source(connection)
        of_events = event_table.sources(connection).values()

    providers_and_kinds = {name.lower() for row in of_events for name in (row.provider, row.kind)}
    notes = []
    for name in names:
        if name not in known and name not in providers_and_kinds:
            others = joined(known, COMMA) or Message("none")
            note = Message("No points have come from {source} yet, only from {sources}.", source=name, sources=others)
            notes.append(note)
    has_several_sources = len(known) > 1
    if has_several_sources:
        notes.append(MERGED_NOTE)
    return Done(entry, [], tuple(notes), moves_more=has_several_sources)


def queue_changed_priority(connection: sa.Connection, vehicle: str | None) -> None:
    """Note in the change queue that the vehicle's whole timeline has changed, or with no vehicle everyone's."""
    change_queue.put_notes(connection, [Note(About.TIMELINE, vehicle or EVERY_VEHICLE, 0)])


def mark_trip(store: Store, author: log.Author, number: int, purpose: Purpose, note: str) -> Done:
    """Give the trip with that id a purpose and a note. The mark is stored for all the trip's time, with its id."""
    log.Author(note)  # refuses one that is too long
    note = " ".join(note.split())
    value = "" if purpose is Purpose.NONE else purpose.value
    found = trips.with_id(store, number)
    vehicle = found.anchor.vehicle_key
    trip = found.trip
    what = Message(
        "trip {number}, from {start} to {end}: {purpose}",
        number=number,
        start=store.calendar.show(trip.start_ms),
        end=store.calendar.show(trip.end_ms),
        purpose=_PURPOSE_WORDS[purpose],
    )
    if note and purpose is not Purpose.PRIVATE:  # every reader sees the log
        what = Message("{mark}, {note}", mark=what, note=note)
    with transaction(store.engine) as connection:
        entry = log.append(connection, author, "mark", what, vehicle_key=vehicle)
        aliases = trips.aliases_at(bindings.ever_bound_to(connection, vehicle), vehicle, trip.start_ms)
        keys = [vehicle, *aliases]  # so that the mark follows their points
        marks = [Label(LabelKind.PURPOSE, key, value, trip.start_ms, trip.end_ms, note) for key in keys]
        labels.write(connection, entry, marks)
        trips.keep_id(connection, number, found)
        periods = [LogPeriod(Whose.VEHICLE, key, trip.start_ms - TRIP_MS, trip.end_ms + TRIP_MS) for key in keys]
        log_periods.write(connection, entry, periods)
    return Done(entry, [])


def load_zones(store: Store, author: log.Author, name: str, outlines: Mapping[str, bytes], replace: bool) -> Done:
    """Store the outlines from the file `name`. Each takes the place of the zone of its name.

    With `replace`, all other zones are removed.
    """
    with transaction(store.engine) as connection:
        others = zone_outlines.read(connection).keys() - outlines.keys()
        removed = dict.fromkeys(others, zone_outlines.REMOVED) if replace else {}
        what = Message("{zones} from {name}", zones=counted(len(outlines), "zone"), name=name)
        if removed:
            what = Message("{loaded}, and {count:,} removed", loaded=what, count=len(removed))
        entry = log.append(connection, author, "zones", what)
        zone_outlines.write(connection, entry, {**outlines, **removed})
        log_periods.write(connection, entry, [LogPeriod(Whose.ZONE_PRICES)])
    notes = [Message("Loaded {zones}.", zones=what)]
    if others and not replace:
        notes.append(Message("{zones} stayed.", zones=counted(len(others), "other zone")))
    return Done(entry, [], tuple(notes))


def remove_zone(store: Store, author: log.Author, name: str) -> Done:
    with transaction(store.engine) as connection:
        if name not in zone_outlines.read(connection):
            message = Message(
                "there is no zone {name!r}: `mileage zones list` lists them",
                on_web="there is no zone {name!r}: see the list of zones",
                name=name[:100],
            )
            raise NotFound(message)
        entry = log.append(connection, author, "zones", Message("{zone} removed", zone=name))
        zone_outlines.write(connection, entry, {name: zone_outlines.REMOVED})
        log_periods.write(connection, entry, [LogPeriod(Whose.ZONE_PRICES)])
    return Done(entry, [])
