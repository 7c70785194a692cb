"""Commands that read the days, or work them out again."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from enum import StrEnum
from itertools import chain
from typing import Annotated, Any, NamedTuple

import typer

from mileage.accounts.scope import EVERYTHING
from mileage.changes import feed, log_report
from mileage.changes.log import Author
from mileage.core.messages import counted
from mileage.corrections import recompute as recomputing
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.reports import daily, filters, grouped, itinerary
from mileage.reports import explain as explaining
from mileage.timeline.day_figures import NO_RANGE
from workers import runtime
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.options import First, Form, Group, Last, Reason, Source, Vehicle, Vehicles, read_date
from workers.cli.output import Format, progress, say, show


class ExplainFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    GEOJSON = "geojson"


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
            say(feed.OPEN_NOTICE)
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


def explain(
    vehicle: Vehicle,
    day: Annotated[date, typer.Argument(parser=read_date, metavar="DATE")],
    source: Source = None,
    form: Annotated[ExplainFormat, typer.Option("--format", case_sensitive=False)] = ExplainFormat.TABLE,
) -> None:
    """One day as stretches that add up to its figure, and as drives, stops and gaps."""
    filters.every_key(runtime.store(), vehicle)  # refuses an unknown one
    select(day, day, [vehicle], source)
    explanation = explaining.explain(runtime.store(), EVERYTHING, vehicle, day, source)
    if form is ExplainFormat.JSON:
        print(json.dumps(explanation.as_json(), ensure_ascii=False, indent=2))
    elif form is ExplainFormat.GEOJSON:
        print(json.dumps(explanation.as_geojson(), ensure_ascii=False))
    else:
        _show_explanation(explanation.as_json(), day)


def _show_explanation(explained: dict[str, Any], day: date) -> None:
    heading = "{vehicle} on {date}, from {source}: {distance_km:.3f} km in {driving_hours} h of driving"
    print(heading.format(**explained))
    if explained["low_km"] is None:
        print(NO_RANGE)
    else:
        print("Between {low_km:.3f} and {high_km:.3f} km, 19 times in 20".format(**explained))
    print("; ".join([f"Quality {explained['quality']}", *explained["reasons"]]) + "\n")
    for stretch in explained["stretches"] + explained["itinerary"]:
        _shorten_times(stretch, day)
    show(["from", "to", "km", "below_km", "above_km", "method", "reason"], explained["stretches"])
    if explained["itinerary"]:
        print()
        show(itinerary.COLUMNS, explained["itinerary"])
    if explained["corrections"]:
        print()
        show(["id", "time", "who", "action", "before_km", "after_km", "what", "reason"], explained["corrections"])


def _shorten_times(stretch: dict[str, Any], day: date) -> None:
    """Cut a stretch's times to the second, and leave the day's own date out if the stretch starts on that day."""
    starts_on_the_day = stretch["from"].startswith(str(day))
    for end in ("from", "to"):
        time = stretch[end][:19].replace("T", " ")
        stretch[end] = time.removeprefix(f"{day} ") if starts_on_the_day else time


def recompute(
    first: First,
    last: Last,
    vehicles: Vehicles = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    form: Form = Format.TABLE,
    reason: Reason = "",
) -> None:
    """Estimate stored days again under today's thresholds, on the workers if there are any."""
    from workers.tasks import fan_out

    store = runtime.store()
    selection = select(first, last, vehicles).selection
    keys = [None] if selection.vehicles is None else selection.vehicles
    jobs = [job for key in keys for job in recomputing.plan(store, first, last, key)]
    workers = fan_out.count_workers(store.settings)
    if jobs and not dry_run:
        jobs = retrying(recomputing.logged, store, Author(reason), jobs, first, last)
    if workers:
        outcomes = fan_out.recompute(jobs, dry_run, window=2 * workers)
    else:
        outcomes = (retrying(recomputing.recompute, store, job, dry_run) for job in jobs)
    with progress("Recomputing") as on_progress:
        finished = []
        for outcome in outcomes:
            finished.append(outcome)
            on_progress(len(finished), len(jobs))
    total = recomputing.merged(finished)
    if total.changes or form is not Format.TABLE:
        show(log_report.DAY_COLUMNS, (change.as_row() for change in total.changes), form)
    where = f" on {counted(workers, 'worker')}" if workers else ""
    sealed = f" {counted(total.sealed, 'sealed day')} left alone." if total.sealed else ""
    verb = "would change" if dry_run else "changed"
    say(f"Recomputed {counted(total.days, 'day')}{where}: {len(total.changes):,} {verb}.{sealed}")


class Selected(NamedTuple):
    selection: daily.Selection
    was_explained: bool
    """Whether a notice was given about a vehicle that was asked for."""


def select(
    first: date,
    last: date,
    vehicles: list[str] | None,
    source: str | None = None,
    group: str | None = None,
    as_of: str | None = None,
) -> Selected:
    """Turn a command's filters into a selection, and print any notices about them."""
    revision = None if as_of is None else feed.as_of(runtime.store(), as_of)
    period = daily.Selection(first, last, as_of=revision)
    selection, notices = filters.narrow(runtime.store(), EVERYTHING, period, vehicles or (), source, group)
    for notice in notices:
        say(notice)
    return Selected(selection, was_explained=bool(notices) and selection.vehicles is not None)
