"""Commands that tie phones to VINs."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from mileage.corrections import bindings as binding_changes
from mileage.errors import MileageError
from mileage.ingest.retry import retrying
from mileage.sources.binding_file import ALWAYS, checked_binding, read_bindings
from mileage.sources.mapping import Mapping
from mileage.store.bindings import Binding, read_all
from mileage.store.log import Author
from mileage.wording import counted
from workers import runtime
from workers.cli.options import Form, Reason, read_date, with_mapping
from workers.cli.output import Format, say, show

From = Annotated[date | None, typer.Option("--from", parser=read_date, metavar="DATE", help="The binding's first day.")]


@with_mapping("date_order", "encoding", "separator")
def bind(
    mapping: Mapping,
    phone: Annotated[str | None, typer.Argument(help="The terminal's phone number.")] = None,
    vin: Annotated[str | None, typer.Argument(help="The vehicle's VIN.")] = None,
    plate: str = "",
    device_id: str = "",
    valid_from: From = None,
    file: Annotated[
        Path | None, typer.Option(help="CSV or xlsx: phone, vin, and optionally plate, device_id, from.")
    ] = None,
    reason: Reason = "",
) -> None:
    """Count a phone's points, stored ones included, toward a VIN: always, or from a date."""
    if phone and vin and not file:
        wanted, problems = [("", checked_binding(phone, valid_from or ALWAYS, vin, plate, device_id))], list[str]()
    elif file and not phone:
        wanted, problems = read_bindings(file, mapping, valid_from or ALWAYS, say)
        if plate or device_id:
            say("--plate and --device-id are ignored with --file: give them as columns.")
    else:
        raise MileageError("give either PHONE and VIN, or --file FILE")
    bound, moved, author = 0, 0, Author(reason)
    for place, values in wanted:
        try:
            moved += retrying(binding_changes.bind, runtime.store(), Binding(*values), author)
            bound += 1
        except MileageError as error:
            problems.append(f"{place}{error}")
    for problem in problems:
        say(f"Error: {problem}")
    print(f"Made {counted(bound, 'binding')}; {counted(moved, 'stored day')} moved.")
    if problems:
        raise typer.Exit(1)


def unbind(phone: str, valid_from: From = None, reason: Reason = "") -> None:
    """Undo a phone's bindings, or the one from a date. Its days go back to where they were."""
    moved = retrying(binding_changes.unbind, runtime.store(), phone, valid_from, Author(reason))
    print(f"Unbound; {counted(moved, 'stored day')} moved.")


def bindings(form: Form = Format.TABLE) -> None:
    """List the bindings, in a form that `bind --file` reads."""
    with runtime.store().engine.connect() as connection:
        rows = [binding._asdict() | {"from": str(binding.valid_from)} for binding in read_all(connection)]
    show(["phone", "vin", "plate", "device_id", "from"], rows, form)
