"""Commands that correct the days, and those that list what was done."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from mileage.api.database import Database, using
from mileage.changes import log_report
from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.corrections import odometers as odometer_report
from mileage.corrections.undo import undo_import
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets import reading_file
from workers import runtime
from workers.cli.loading import checked_store
from workers.cli.mapping_options import with_mapping
from workers.cli.options import Form, Reason, Source, Vehicle, read_date
from workers.cli.output import Format, say, show
from workers.cli.screen import progress

LOG_COLUMNS_IN_A_TABLE = ["id", "time", "who", "action", "vehicle", "before_km", "after_km", "what", "reason"]

NeededReason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the log.")]
OneVehicle = Annotated[str | None, typer.Option("--vehicle", metavar="KEY", help="Only this vehicle.")]


def undo(
    import_id: Annotated[int | None, typer.Option("--import", metavar="ID", help="From `mileage imports`.")] = None,
    correction: Annotated[int | None, typer.Option(metavar="ID", help="From `mileage log`.")] = None,
    reason: Reason = "",
) -> None:
    """Make the days as if an import or a correction had never been made. If it is cut short, run it again."""
    if import_id is not None and correction is None:
        with progress("Undoing") as on_progress:
            undone = undo_import(checked_store(), Author(reason), import_id, on_progress)
            print_correction(f"Undid import {import_id}", undone.as_json())
    elif correction is not None and import_id is None:
        print_correction(f"Undid correction {correction}", database().undo_correction(correction, reason=reason))
    else:
        raise MileageError(Message("give either --import ID or --correction ID"))


def exclude(
    vehicle: Vehicle,
    since: Annotated[str, typer.Option("--from", metavar="TIME", help="From this date or time, included.")],
    until: Annotated[str, typer.Option(metavar="TIME", help="Up to this date or time, excluded.")],
    reason: NeededReason,
    source: Source = None,
    bad_points: Annotated[
        bool, typer.Option("--bad-points", help="Only drop the period's points. The way across is still measured.")
    ] = False,
) -> None:
    """Say that nothing was driven in a period, as during a tow, whatever points have come or will come."""
    result = database().exclude(vehicle, since, until, reason=reason, source=source, bad_points=bad_points)
    print_correction("Excluded", result)


def adjust(
    vehicle: Vehicle,
    day: Annotated[date, typer.Argument(parser=read_date, metavar="DATE")],
    km: Annotated[float, typer.Option(metavar="N", help="Negative to take km off.")],
    reason: NeededReason,
    source: Source = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When on that day. A day that two customers share needs it.")
    ] = None,
) -> None:
    """Add km to a day, or take some off. They show as adjusted_km."""
    print_correction("Adjusted", database().adjust(vehicle, day, km, reason=reason, source=source, at=at))


@with_mapping(*reading_file.OPTIONS)
def reading(
    mapping: Mapping,
    vehicle: Annotated[str | None, typer.Argument(help="A VIN, a name, a plate, an alias or jt808:PHONE.")] = None,
    km: Annotated[float | None, typer.Argument(help="What the dashboard showed.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it was read, or only the date.")] = None,
    settle: Annotated[bool, typer.Option("--settle", help="Bill the difference from the reading before.")] = False,
    new_odometer: Annotated[bool, typer.Option("--new-odometer", help="The odometer was changed.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Settle even if the reports contradict it.")] = False,
    file: Annotated[
        Path | None, typer.Option(help="CSV or xlsx: vehicle, time, km, and optionally settle, new, reason.")
    ] = None,
    reason: Reason = "",
) -> None:
    """Enter a dashboard reading. Alone it only checks our figure."""
    options = mapping.model_dump(exclude_none=True)
    if vehicle and km is not None and at and not (file or options):
        result = database().add_reading(
            vehicle, km, at, settle=settle, new_odometer=new_odometer, force=force, reason=reason
        )
        print_correction("Entered", result)
    elif file and not (vehicle or at or new_odometer):
        result = database().load_readings(file, settle=settle, force=force, reason=reason, **options)
        repeated = f" ({result['repeated']:,} already stored)" if result["repeated"] else ""
        print_correction(f"Entered {counted(result['new'], 'reading')}{repeated}", result)
    else:
        raise MileageError(
            Message("give either VEHICLE, KM and --at TIME, or --file FILE with the options for reading it")
        )


def service(
    vehicle: Vehicle,
    km: Annotated[float, typer.Argument(help="The odometer's value when it is due.")],
    reason: Reason = "",
) -> None:
    """Set when a vehicle's next service is due."""
    print_correction("Set", database().set_service(vehicle, km, reason=reason))


def readings(vehicle: OneVehicle = None, form: Form = Format.TABLE) -> None:
    """List the dashboard readings, each beside what we counted since the one before."""
    show(odometer_report.READING_COLUMNS, using(runtime.store()).readings(vehicle=vehicle), form)


def odometers(vehicle: OneVehicle = None, form: Form = Format.TABLE) -> None:
    """Each vehicle's best current odometer, and the km until its service."""
    show(odometer_report.ODOMETER_COLUMNS, using(runtime.store()).odometers(vehicle=vehicle), form)


def log(
    vehicle: OneVehicle = None,
    entry: Annotated[
        int | None, typer.Option("--id", metavar="ID", help="List the days that this line changed.")
    ] = None,
    after: Annotated[int, typer.Option(min=0, max=2**31, metavar="ID", help="Only the lines after this one.")] = 0,
    form: Form = Format.TABLE,
) -> None:
    """Every import, correction, binding and recompute: who, when, why, and the km before and after."""
    stored = using(runtime.store())
    if entry is None:
        columns = LOG_COLUMNS_IN_A_TABLE if form is Format.TABLE else log_report.COLUMNS
        show(columns, stored.log(vehicle=vehicle, after=after), form)
    elif vehicle is None and not after:
        show(log_report.DAY_COLUMNS, stored.log_days(entry), form)
    else:
        raise MileageError(Message("--id takes neither --vehicle nor --after"))


def database() -> Database:
    return using(checked_store())


def print_correction(what: str, result: dict[str, Any]) -> None:
    """Print the days that a correction changed, which line of the log it became, and its notes."""
    if result["changes"]:
        show(log_report.DAY_COLUMNS, result["changes"])
    unchanged = "" if result["changes"] or result["moves_more"] else "; no distance changed"
    still_held = "; points that others also brought still count" if result.get("held_by") else ""
    print(f"{what}, as line {result['id']} of the log{unchanged}{still_held}.")
    for note in result["notes"]:
        say(note)
