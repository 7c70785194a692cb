"""Commands for packages of events, master data and drivers."""

from pathlib import Path
from typing import Annotated

import typer
from msgspec import json

from mileage.api.database import using
from mileage.db.database import snapshot
from mileage.events import event_list
from mileage.inputs.documents.json_file import read_json
from mileage.inputs.documents.packages import Family
from mileage.inputs.files.opening import naming
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets import master_file
from workers import runtime
from workers.cli.corrections import database, print_correction
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.mapping_options import with_mapping
from workers.cli.options import First, Form, Last, Reason, Vehicles
from workers.cli.output import Format, say, show
from workers.cli.selecting import select

DRIVER = "A driver's id, name or card."


def packages(
    files: Annotated[list[Path] | None, typer.Argument(help="Packages to store, each a JSON file.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many of the latest to list.")] = 50,
    form: Form = Format.TABLE,
) -> None:
    """Store packages of events, each as one import; or with no file, list the latest."""
    for path in files or ():
        with naming(path):
            reply = database().events.add_package(read_json(path))
        print(f"{path}: stored {reply['stored']:,} of {reply['received']:,} events, as import {reply['importId']}.")
        if "notice" in reply:
            say(reply["notice"])
    if not files:
        with snapshot(runtime.store().engine) as connection:
            rows = list(event_list.packages(runtime.store(), connection, limit))
        rows.reverse()
        columns = list(rows[0]) if rows and form is Format.JSON else event_list.PACKAGE_COLUMNS
        show(columns, rows, form)


@with_mapping(*master_file.OPTIONS)
def master_data(
    mapping: Mapping,
    file: Annotated[Path, typer.Argument(help="CSV or xlsx of drivers, vehicles or organisations; or JSON.")],
    reason: Reason = "",
) -> None:
    """Enter organisations, vehicles' plates, drivers and cards in the register, each with its period."""
    result = database().events.load_master_data(file, reason=reason, **mapping.model_dump(exclude_none=True))
    if result["id"]:
        print_correction("Entered", result)
        return
    print("All of it stands already.")
    for note in result["notes"]:
        say(note)


def events(
    first: First,
    last: Last,
    vehicles: Vehicles = None,
    driver: Annotated[str | None, typer.Option(help=DRIVER)] = None,
    family: Annotated[Family | None, typer.Option(case_sensitive=False, metavar="NAME", help="Such as PLACE.")] = None,
    once: Annotated[bool, typer.Option("--once", help="Show once what several sources saw.")] = False,
    form: Form = Format.TABLE,
) -> None:
    """Every source's events, in order. As JSON, each is whole."""
    store = runtime.store()
    selection = select(first, last, vehicles).selection
    with snapshot(store.engine) as connection:
        wanted = event_list.EventFilter(driver, family, once)
        rows = map(json.encode, event_list.listed(store, connection, selection, wanted))
        if form is not Format.JSON:
            show(event_list.IN_A_TABLE, map(json.decode, rows), form)
            return
        print("[", end="")
        separator = "\n"
        for row in rows:
            print(separator + row.decode(), end="")
            separator = ",\n"
        print("\n]")


def activities(
    driver: Annotated[str, typer.Argument(help=DRIVER)],
    first: First,
    last: Last,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """A driver's activities as intervals, its sources merged by priority."""
    listing = Listing(event_list.ACTIVITY_COLUMNS, form, output)
    listing.write(using(runtime.store()).events.activities(driver, first, last))


def drivers(form: Form = Format.TABLE) -> None:
    """List the drivers, and the cards that are nobody's."""
    show(event_list.DRIVER_COLUMNS, using(runtime.store()).events.drivers(), form)


def organisations(form: Form = Format.TABLE) -> None:
    """List the organisations."""
    show(event_list.ORGANISATION_COLUMNS, using(runtime.store()).events.organisations(), form)


def erase_driver(
    driver: Annotated[str, typer.Argument(help=DRIVER)],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. The log keeps it, so name nobody.")] = "",
) -> None:
    """Erase a driver from the master data and from every event, for good. The km stay."""
    print_correction("Erased", database().events.erase_driver(driver, reason=reason))
