"""Commands that cut the timeline, and those that say how."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from mileage.accounts.scope import EVERYTHING
from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.reports import distance as distance_report
from mileage.timeline import priorities
from mileage.timeline import trips as trip_report
from mileage.timeline import zones as zone_report
from mileage.timeline.day_figures import NO_RANGE
from mileage.timeline.trips import Purpose
from workers import runtime
from workers.cli.corrections import OneVehicle, database, print_correction
from workers.cli.listings import AnyForm, FileFormat, Listing, Output
from workers.cli.options import First, Form, Group, Last, Reason, Vehicle, Vehicles
from workers.cli.output import Format, say, show
from workers.cli.selecting import select

OneSource = Annotated[
    str | None, typer.Option("--source", metavar="NAME", help="Only this source, and not all merged.")
]

zones = typer.Typer(no_args_is_help=True)


def distance(
    vehicle: Vehicle,
    since: Annotated[str, typer.Option("--from", metavar="TIME", help="From this date or time, included.")],
    until: Annotated[str, typer.Option(metavar="TIME", help="Up to this date or time, excluded.")],
    source: OneSource = None,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """A vehicle's distance between two instants, its range, and how much of it is estimated."""
    listing = Listing(distance_report.COLUMNS, form, output)
    found = using(runtime.store()).distance(vehicle, since, until, source=source)
    if listing.form is FileFormat.JSON and not output:
        print(json.dumps(found, ensure_ascii=False, indent=2))
    else:
        listing.write([found])
    if found["low_km"] is None:
        say(NO_RANGE)


def trips(
    first: First,
    last: Last,
    vehicles: Vehicles = None,
    group: Group = None,
    source: OneSource = None,
    purpose: Annotated[Purpose | None, typer.Option(case_sensitive=False, help="Only those marked so.")] = None,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """The trips of a period, cut at its two ends. With --output, it is a logbook."""
    listing = Listing(trip_report.COLUMNS, form, output)
    selection = select(first, last, vehicles, source, group).selection
    brief = [name for name in trip_report.COLUMNS if not name.endswith(("_lat", "_lon", "plate", "sources", "note"))]
    rows = trip_report.listed(runtime.store(), EVERYTHING, selection, trip_report.Showing(purpose))
    listing.write(_noting_missing_ranges(rows), [*brief, "note"])


def _noting_missing_ranges(rows: Iterable[trip_report.Row]) -> Iterator[trip_report.Row]:
    """Pass the trips on, and then say so if any of them had no range."""
    has_missing = False
    for row in rows:
        has_missing = has_missing or trip_report.lacks_range(row)
        yield row
    if has_missing:
        say(NO_RANGE)


def mark(
    trip: Annotated[int, typer.Argument(help="Its id in `mileage trips`.")],
    purpose: Annotated[Purpose, typer.Argument(case_sensitive=False)],
    note: Annotated[str, typer.Option(metavar="TEXT", help="For the logbook, such as whom it was to visit.")] = "",
    reason: Reason = "",
) -> None:
    """Say what a trip was for."""
    print_correction("Marked", database().mark_trip(trip, purpose, note=note, reason=reason))


def priority(
    sources: Annotated[list[str] | None, typer.Argument(metavar="SOURCE…", help="The most trusted first.")] = None,
    vehicle: OneVehicle = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the order away.")] = False,
    form: Form = Format.TABLE,
    reason: Reason = "",
) -> None:
    """Set the order in which sources are merged, for the fleet or for one vehicle. With no source, list the orders."""
    if sources and clear:
        raise MileageError(Message("give either the sources or --clear"))
    if sources or clear:
        print_correction("Set the priority", database().set_priority(*sources or (), vehicle=vehicle, reason=reason))
    else:
        rows = using(runtime.store()).priorities(vehicle=vehicle)
        if form is not Format.JSON:
            rows = [row | {"sources": " ".join(row["sources"])} for row in rows]
        show(priorities.COLUMNS, rows, form)


@zones.command("load")
def load_zones(
    file: Annotated[Path, typer.Argument(help="GeoJSON polygons, each with the property `name`.")],
    replace: Annotated[bool, typer.Option("--replace", help="Remove every zone that is not in the file.")] = False,
    reason: Reason = "",
) -> None:
    """Add zones. Each takes the place of a stored one of the same name."""
    print_correction("Stored", database().load_zones(file, replace=replace, reason=reason))


@zones.command("list")
def list_zones(form: Form = Format.TABLE) -> None:
    """List the zones."""
    show(zone_report.COLUMNS, using(runtime.store()).zones(), form)


@zones.command("remove")
def remove_zone(name: str, reason: Reason = "") -> None:
    """Remove a zone."""
    print_correction("Removed", database().remove_zone(name, reason=reason))
