"""What decides how a timeline is cut, and changes no day: the order of sources, zones, and trips' purposes."""

from collections.abc import Mapping, Sequence

from mileage.changes import log
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import source_name
from mileage.core.wording import counted
from mileage.corrections.entries import Done
from mileage.days import day_table
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import transaction
from mileage.db.labels import Label, LabelKind
from mileage.events import event_table
from mileage.timeline import trips, zone_outlines
from mileage.timeline.trips import Purpose
from mileage.vehicles import bindings

MAX_SOURCES = 20
MERGED_NOTE = "Each source's days stay. `distance`, `trips` and `report --merged` follow the order, for all of history."


def set_priority(store: Store, author: log.Author, vehicle: str | None, sources: Sequence[str]) -> Done:
    """With no sources, the vehicle follows the fleet again, and the fleet the sources' names."""
    names = list(map(source_name, sources))
    if len(set(names)) < len(names) or len(names) > MAX_SOURCES:
        raise MileageError(f"give each source once, and {MAX_SOURCES} at most")
    with transaction(store.engine) as connection:
        what = ", then ".join(names) or "no order"
        entry = log.append(connection, author, "priority", what, vehicle_key=vehicle)
        labels.write(connection, entry, [Label(LabelKind.PRIORITY, vehicle or labels.FLEET, " ".join(names))])
        known = day_table.sources_with_rows(connection, [vehicle]) if vehicle else day_table.every_source(connection)
        kinds = {name.lower() for row in event_table.sources(connection).values() for name in (row.provider, row.kind)}
    unknown = (name for name in names if name not in {*known, *kinds})
    notes = [f"No points have come from {name} yet, only from {', '.join(known) or 'none'}." for name in unknown]
    return Done(entry, [], (*notes, *[MERGED_NOTE] * (len(known) > 1)), len(known) > 1)


def mark_trip(store: Store, author: log.Author, number: int, purpose: Purpose, note: str) -> Done:
    log.Author(note)  # refuses one that is too long
    (vehicle, trip), show = trips.with_id(store, number), store.calendar.show
    value, note = "" if purpose is Purpose.NONE else purpose.value, " ".join(note.split())
    what = f"trip {number}, from {show(trip.start_ms)} to {show(trip.end_ms)}: {purpose}" + f", {note}" * bool(note)
    with transaction(store.engine) as connection:
        entry = log.append(connection, author, "mark", what, vehicle_key=vehicle)
        aliases = trips.aliases_at(bindings.ever_bound_to(connection, vehicle), vehicle, trip.start_ms)
        keys = [vehicle, *aliases]  # so that it follows their points
        labels.write(
            connection, entry, [Label(LabelKind.PURPOSE, key, value, trip.start_ms, trip.end_ms, note) for key in keys]
        )
    return Done(entry, [])


def load_zones(store: Store, author: log.Author, name: str, outlines: Mapping[str, bytes], replace: bool) -> Done:
    """Each takes the place of the zone of its name. With `replace`, all others go."""
    with transaction(store.engine) as connection:
        before = zone_outlines.read(connection)
        gone = dict.fromkeys(before.keys() - outlines.keys() if replace else (), b"")
        what = f"{counted(len(outlines), 'zone')} from {name}" + f", and {len(gone):,} removed" * bool(gone)
        entry = log.append(connection, author, "zones", what)
        zone_outlines.write(connection, entry, {**outlines, **gone})
    kept = len(before.keys() - outlines.keys() - gone.keys())
    return Done(entry, [], (f"Loaded {what}.", *[f"{counted(kept, 'other zone')} stayed."] * bool(kept)))


def remove_zone(store: Store, author: log.Author, name: str) -> Done:
    with transaction(store.engine) as connection:
        if name not in zone_outlines.read(connection):
            raise NotFound(f"there is no zone {name[:100]!r}: `mileage zones list` lists them")
        entry = log.append(connection, author, "zones", f"{name} removed")
        zone_outlines.write(connection, entry, {name: b""})
    return Done(entry, [])
