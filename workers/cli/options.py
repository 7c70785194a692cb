"""Options that several commands share."""

from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from mileage.core.errors import MileageError
from mileage.inputs.times import TimeReader, clock_in, typed_time
from workers.cli.output import Format, say


def read_date(text: str) -> date:
    """Parse an option that takes a day. A time of day after the date is dropped, and the user is told."""
    try:
        day = TimeReader(ZoneInfo("UTC")).read_date(str(text))
    except MileageError:
        raise typer.BadParameter(f"{text!r} is not a date such as 2026-01-31") from None
    if not 1900 <= day.year < 9999:
        raise typer.BadParameter(f"{text!r} is not in the years 1900 to 9998")
    if clock_in(str(text)):
        say(f"The time of day in {text!r} is ignored: the whole day {day} is taken.")
    return day


def read_moment(flag: str, text: str | None, zone: ZoneInfo) -> int | None:
    """Read the time that was given after `flag`, or give None if the flag was left out."""
    if text is None:
        return None
    return typed_time(text, zone, flag)


def show_moment(time_ms: int | None, zone: ZoneInfo) -> str | None:
    """Write an instant to the second, with its offset in `zone`. None stays None."""
    if time_ms is None:
        return None
    return datetime.fromtimestamp(time_ms // 1000, zone).isoformat()


First = Annotated[date, typer.Option("--from", parser=read_date, metavar="DATE", help="The first day.")]
Last = Annotated[date, typer.Option("--to", parser=read_date, metavar="DATE", help="The last day, included.")]
Since = Annotated[str | None, typer.Option("--from", metavar="TIME", help="From this date or time, included.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this date or time, excluded.")]
Vehicles = Annotated[
    list[str] | None,
    typer.Option("--vehicle", metavar="KEY", help="Only this vehicle, by its key, plate or alias. May be repeated."),
]
Source = Annotated[str | None, typer.Option(metavar="NAME", help="Only this source.")]
Vehicle = Annotated[str, typer.Argument(help="A VIN, a name, a plate, an alias or jt808:PHONE.")]
Group = Annotated[str | None, typer.Option(metavar="NAME", help="Only the vehicles of this group.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the log.")]
Form = Annotated[Format, typer.Option("--format", case_sensitive=False)]
