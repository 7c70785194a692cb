"""The command that reports the days' distance."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Annotated

import typer

from mileage.accounts.scope import EVERYTHING
from mileage.db.database import snapshot
from mileage.reports import daily, grouped
from mileage.timeline.day_figures import NO_RANGE
from workers import runtime
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.options import First, Group, Last, Source, Vehicles
from workers.cli.output import say
from workers.cli.selecting import select


def report(
    first: First,
    last: Last,
    vehicles: Vehicles = None,
    source: Source = None,
    by: Annotated[daily.By, typer.Option(case_sensitive=False, help="What each row is of.")] = daily.By.DAY,
    group: Group = None,
    merged: Annotated[
        bool, typer.Option("--merged", help="One row per vehicle, its sources merged by priority.")
    ] = False,
    total: Annotated[bool, typer.Option("--total", help="End with a total for each source.")] = False,
    form: AnyForm = None,
    output: Output = None,
    as_of: Annotated[str | None, typer.Option(metavar="REVISION|TIME", help="The figures as they stood then.")] = None,
) -> None:
    """Distance per vehicle, by day, week, month, period or zone; or per group, driver, organisation or country."""
    selection, was_explained = select(first, last, vehicles, source, group, as_of)
    wanted = grouped.Form(by, merged, total)
    listing = Listing(wanted.columns(as_of is not None), form, output)
    with snapshot(runtime.store().engine) as connection:
        if daily.has_open_days(connection, selection):
            from mileage.changes.feed import OPEN_NOTICE

            say(OPEN_NOTICE)
        rows = grouped.report(runtime.store(), connection, EVERYTHING, selection, wanted)
        if top := next(rows, None):
            rows = chain([top], rows)
        elif as_of is not None:
            say(f"No days from {first} to {last} were stored as of {as_of}.")
        elif not was_explained:
            what = "km were driven" if by.is_cut else "days are stored"
            say(f"No {what} from {first} to {last}; {daily.stored_period(connection)}.")
        listing.write(_noting_missing_ranges(rows), _table_columns(listing.columns, by))


def _noting_missing_ranges(rows: Iterable[daily.Row]) -> Iterator[daily.Row]:
    """Pass the rows on, and then say so if any of them had no range."""
    has_missing = False
    for row in rows:
        has_missing = has_missing or daily.lacks_range(row)
        yield row
    if has_missing:
        say(NO_RANGE)


def _table_columns(columns: Sequence[str], by: daily.By) -> list[str]:
    """Choose a report's columns for the terminal: no `rules`, and `reasons` last."""
    names = [name for name in columns if name not in ("rules", "reasons")]
    if not by.is_cut:
        names.append("reasons")
    return names
