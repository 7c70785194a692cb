"""Commands that read the days, or work them out again."""

import json
from datetime import date
from enum import StrEnum
from itertools import chain
from typing import Annotated

import typer

from mileage.accounts.scope import EVERYTHING
from mileage.changes import feed, log_report
from mileage.changes.log import Author
from mileage.core.wording import counted
from mileage.corrections import recompute as recomputing
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.reports import daily, filters, grouped, itinerary
from mileage.reports import explain as explaining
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
    spread: Annotated[bool, typer.Option("--spread", help="Share carried km among the silent days, by time.")] = False,
    total: Annotated[bool, typer.Option("--total", help="End with a total for each source.")] = False,
    form: AnyForm = None,
    output: Output = None,
    as_of: Annotated[str | None, typer.Option(metavar="REVISION|TIME", help="The figures as they stood then.")] = None,
) -> None:
    """Distance per vehicle, by day, week, month, period or zone; or per group, driver, organisation or country."""
    selection, was_explained = select(first, last, vehicles, source, group, as_of)
    wanted = grouped.Form(by, merged, spread, total)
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
        names = [name for name in listing.columns if name not in ("rules", "reasons", "adjusted_km")]
        if not by.is_cut:
            names.insert(names.index("carried_km") + 1, "adjusted_km")
            names.append("reasons")
        listing.write(rows, names)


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
    if form is not ExplainFormat.TABLE:
        whole = explanation.as_json() if form is ExplainFormat.JSON else explanation.as_geojson()
        print(json.dumps(whole, ensure_ascii=False, indent=2 if form is ExplainFormat.JSON else None))
        return
    told = explanation.as_json()
    print("{vehicle} on {date}, from {source}: {distance_km:.3f} km in {driving_hours} h of driving".format(**told))
    print(f"Quality {told['quality']}" + "".join(f"; {reason}" for reason in told["reasons"]) + "\n")
    for stretch in told["stretches"] + told["itinerary"]:
        own_date = f"{day} " * stretch["from"].startswith(str(day))
        stretch |= {end: stretch[end][:19].replace("T", " ").removeprefix(own_date) for end in ("from", "to")}
    show(["from", "to", "km", "method", "reason"], told["stretches"])
    if told["itinerary"]:
        print()
        show(itinerary.COLUMNS, told["itinerary"])
    if told["corrections"]:
        print()
        show(["id", "time", "who", "action", "before_km", "after_km", "what", "reason"], told["corrections"])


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

    store, (selection, _) = runtime.store(), select(first, last, vehicles)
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
    where = f" on {counted(workers, 'worker')}" * bool(workers)
    sealed = f" {counted(total.sealed, 'sealed day')} left alone." * bool(total.sealed)
    verb = "would change" if dry_run else "changed"
    say(f"Recomputed {counted(total.days, 'day')}{where}: {len(total.changes):,} {verb}.{sealed}")


def select(
    first: date,
    last: date,
    vehicles: list[str] | None,
    source: str | None = None,
    group: str | None = None,
    as_of: str | None = None,
) -> tuple[daily.Selection, bool]:
    """Also whether a notice was given about a vehicle that was asked for."""
    period = daily.Selection(first, last, as_of=None if as_of is None else feed.as_of(runtime.store(), as_of))
    selection, notices = filters.narrow(runtime.store(), EVERYTHING, period, vehicles or (), source, group)
    for notice in notices:
        say(notice)
    return selection, bool(notices) and selection.vehicles is not None
