"""The command that moves a database to another time zone."""

from typing import Annotated

import typer

from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.days.rezoning import timezone_move
from mileage.days.rezoning.local_times import Keep
from workers import runtime
from workers.cli.options import Reason
from workers.cli.output import say
from workers.cli.screen import progress


def move_timezone(
    zone: Annotated[str, typer.Argument(help="Such as America/New_York.")],
    keep_instants: Annotated[
        bool, typer.Option("--keep-instants", help="Take a midnight in the register for an instant, not for a date.")
    ] = False,
    keep_dates: Annotated[
        bool, typer.Option("--keep-dates", help="Take a midnight in the register for a date, even if that moves km.")
    ] = False,
    reason: Reason = "",
) -> None:
    """Move the database's days to another time zone, while no month is closed. Run again, it finishes its work."""
    if keep_instants and keep_dates:
        raise MileageError(Message("give --keep-dates or --keep-instants, and not both"))
    keep = None
    if keep_instants:
        keep = Keep.INSTANTS
    elif keep_dates:
        keep = Keep.DATES
    with progress("Moving") as on_progress:
        old_zone = timezone_move.move(runtime.settings(), zone, Author(reason), keep, on_progress)
    if old_zone is None:
        print(f"The days are in {zone} already.")
        return
    print(f"Moved the days from {old_zone} to {zone}.", flush=True)
    say(f"Set MILEAGE_TIMEZONE={zone} for every mileage process, and start each again.")
    say(
        f"Times of day that came without an offset were read in {old_zone}, and stay those instants. "
        "If that is wrong, import their files again with --replace, and enter such assignments and readings again."
    )
