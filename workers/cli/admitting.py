"""Commands that list the terminals, and admit or hold them."""

from typing import Annotated

import typer

from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.vehicles.terminals.terminal_list import COLUMNS
from workers.cli.corrections import OneVehicle, database, print_correction
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.options import Reason


def terminals(
    held: Annotated[bool, typer.Option("--held", help="Only those that wait to be admitted.")] = False,
    vehicle: OneVehicle = None,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """List the terminals that have connected to the gateway. A held one's points count once it is admitted."""
    Listing(COLUMNS, form, output).write(database().terminals(vehicle=vehicle, held=held))


def admit(
    ids: Annotated[list[int] | None, typer.Argument(metavar="ID...", help="From `mileage terminals`.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every terminal that is held now.")] = False,
    reason: Reason = "",
) -> None:
    """Let held terminals count, with the points that they have sent so far."""
    if bool(ids) == every:
        raise MileageError(Message("give either the ids from `mileage terminals --held`, or --all"))
    held = [row["id"] for row in database().terminals(held=True)]
    if not (ids or held):
        print("No terminal is held.")
        return
    done = database().admit(ids or held, reason=reason)
    if done["id"] is None:
        print(*done["notes"], sep="\n")
    else:
        admitted = set(held) & set(ids or held)
        print_correction(f"Admitted {counted(len(admitted), 'terminal')}", done)


def hold(id: Annotated[int, typer.Argument(help="From `mileage terminals`.")], reason: Reason = "") -> None:
    """Stop a terminal from counting, such as a stolen one. Its further points wait until it is admitted again."""
    print_correction(f"Held terminal {id}", database().hold(id, reason=reason))
