"""Commands for the vehicle register, and for binding phones to VINs."""

from pathlib import Path
from typing import Annotated

import typer

from mileage.api.database import using
from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted, verbatim
from mileage.db.retry import retrying
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets import register_file
from mileage.inputs.sheets.binding_file import checked_binding, read_bindings
from mileage.inputs.times import typed_time
from mileage.vehicles import binding_changes, register
from mileage.vehicles.bindings import ALWAYS, Binding, read_all
from workers import runtime
from workers.cli.corrections import OneVehicle, database, print_correction
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.mapping_options import with_mapping
from workers.cli.options import Form, Reason
from workers.cli.output import Format, say, show

From = Annotated[str | None, typer.Option("--from", metavar="TIME", help="From this date or time, and not always.")]


@with_mapping(*register_file.OPTIONS)
def vehicle(
    mapping: Mapping,
    vehicle: Annotated[
        str | None, typer.Argument(help="Its VIN or key, which may be new, or a plate or alias.")
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="What people call it.")] = None,
    group: Annotated[str | None, typer.Option(metavar="TEXT", help="For `report --by group`.")] = None,
    plate: Annotated[str | None, typer.Option(metavar="TEXT", help="Its plate.")] = None,
    aliases: Annotated[
        list[str] | None,
        typer.Option("--alias", metavar="KEY", help="A key whose points are this vehicle's. May be repeated."),
    ] = None,
    terminals: Annotated[
        list[str] | None,
        typer.Option("--terminal", metavar="ID", help="An ICCID or a device id to admit in advance. May be repeated."),
    ] = None,
    odometer_factor: Annotated[
        float | None,
        typer.Option(metavar="F", help="Multiply its odometer's rises by this. 1 ends an earlier factor."),
    ] = None,
    since: From = None,
    file: Annotated[
        Path | None,
        typer.Option(
            help="CSV or xlsx: vehicle, and any of name, group, plate, alias, imei, phone, terminal, odometer_factor, "
            "from."
        ),
    ] = None,
    reason: Reason = "",
) -> None:
    """Enter a vehicle's name, group, plate, aliases or terminals in the register, or calibrate its odometer.

    --from is for the plate, the aliases and the odometer factor.
    """
    options = mapping.model_dump(exclude_none=True)
    if vehicle and not (file or options):
        done = database().set_vehicle(
            vehicle,
            name=name,
            group=group,
            plate=plate,
            start=since,
            aliases=aliases or (),
            terminals=terminals or (),
            odometer_factor=odometer_factor,
            reason=reason,
        )
        print_correction("Entered", done)
    elif file and not (vehicle or aliases or terminals) and {name, group, plate, odometer_factor} == {None}:
        print_correction("Entered the file", database().load_vehicles(file, start=since, reason=reason, **options))
    else:
        raise MileageError(
            Message("give either VEHICLE with what to enter, or --file FILE with the options for reading it")
        )


def vehicles(vehicle: OneVehicle = None, form: AnyForm = None, output: Output = None) -> None:
    """List the register, in a form that `vehicle --file` reads."""
    Listing(register.COLUMNS, form, output).write(using(runtime.store()).vehicles(vehicle=vehicle))


@with_mapping("date_order", "encoding", "separator")
def bind(
    mapping: Mapping,
    phone: Annotated[str | None, typer.Argument(help="The terminal's phone number.")] = None,
    vin: Annotated[str | None, typer.Argument(help="The vehicle's VIN.")] = None,
    plate: str = "",
    device_id: str = "",
    since: From = None,
    file: Annotated[
        Path | None, typer.Option(help="CSV or xlsx: phone, vin, and optionally plate, device_id, from.")
    ] = None,
    reason: Reason = "",
) -> None:
    """Count a phone's points, stored ones included, toward a VIN: always, or from a date or time."""
    store = runtime.store()
    from_ms = typed_time(since or ALWAYS, store.calendar.zone)
    if phone and vin and not file:
        wanted = [(verbatim(""), checked_binding(phone, from_ms, vin, plate, device_id))]
        problems = list[Message]()
    elif file and not phone:
        wanted, problems = read_bindings(file, mapping, store.calendar.zone, from_ms)
        if plate or device_id:
            say("--plate and --device-id are ignored with --file: give them as columns.")
    else:
        raise MileageError(Message("give either PHONE and VIN, or --file FILE"))
    placed = [(place, Binding(*fields)) for place, fields in wanted]
    bound, moved = binding_changes.bind_all(store, placed, Author(reason), problems)
    for problem in problems:
        say(f"Error: {problem}")
    print(f"Made {counted(bound, 'binding')}; {counted(moved, 'stored day')} moved.")
    if phone and not moved:
        with store.engine.connect() as connection:
            key = register.Register(connection, store.calendar).stored(phone)
        if key == phone:
            say(f"That bound the phone. The points of the key {key!r} move with `mileage vehicle VIN --alias KEY`.")
    if problems:
        raise typer.Exit(1)


def unbind(
    phone: Annotated[str, typer.Argument(help="A phone number, or any other alias.")],
    since: From = None,
    reason: Reason = "",
) -> None:
    """Undo a phone's or an alias's bindings, or the one from a date or time. Its days go back to where they were."""
    from_ms = typed_time(since, runtime.store().calendar.zone) if since else None
    moved = retrying(binding_changes.unbind, runtime.store(), phone, from_ms, Author(reason))
    print(f"Unbound; {counted(moved.days, 'stored day')} moved.")


def bindings(form: Form = Format.TABLE) -> None:
    """List the phones' bindings, in a form that `bind --file` reads."""
    store = runtime.store()
    with store.engine.connect() as connection:
        histories = read_all(connection)
    found = []
    for history in histories.values():
        found += [binding for binding in history if binding.phone]
    rows = []
    for binding in sorted(found):
        rows.append(binding._asdict() | {"phone": binding.phone, "from": store.calendar.brief(binding.from_ms)})
    show(["phone", "vin", "plate", "device_id", "from"], rows, form)
