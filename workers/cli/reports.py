"""Commands that read the days, or work them out again."""

import json
import sys
from collections.abc import Iterator
from datetime import date
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from mileage.corrections import recompute as recomputing
from mileage.errors import MileageError
from mileage.ingest.retry import retrying
from mileage.reports import changes, daily, export, filters, log
from mileage.reports import explain as explaining
from mileage.store.database import snapshot
from mileage.store.log import Author
from mileage.wording import counted
from workers import runtime
from workers.cli.options import First, Form, Last, Reason, Source, Vehicle, Vehicles, read_date
from workers.cli.output import Format, progress, say, show


class ReportFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    XLSX = "xlsx"
    PARQUET = "parquet"


_BINARY_WRITERS = {ReportFormat.XLSX: export.write_xlsx, ReportFormat.PARQUET: export.write_parquet}


class ExplainFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    GEOJSON = "geojson"


def report(
    first: First,
    last: Last,
    vehicles: Vehicles = None,
    source: Source = None,
    by: Annotated[daily.By, typer.Option(case_sensitive=False, help="One row per vehicle for each…")] = daily.By.DAY,
    form: Annotated[ReportFormat | None, typer.Option("--format", case_sensitive=False)] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .json, .xlsx or .parquet file.")
    ] = None,
    as_of: Annotated[str | None, typer.Option(metavar="REVISION|TIME", help="The figures as they stood then.")] = None,
) -> None:
    """Distance per vehicle, by day, month or whole period."""
    (selection, was_explained), columns = (
        _select(first, last, vehicles, source, as_of),
        daily.columns(by, as_of is not None),
    )
    form = form or (_format_of(output) if output else ReportFormat.TABLE)
    if form in _BINARY_WRITERS and not output and sys.stdout.isatty():
        raise MileageError(f"{form} needs a file: give --output FILE.{form}")
    if form is ReportFormat.PARQUET:
        export.parquet_schema(columns)  # without the extra, stop before an existing file is emptied
    with snapshot(runtime.store().engine) as connection:
        if daily.has_open_days(connection, selection):
            say(changes.OPEN_NOTICE)
        rows = daily.report(connection, selection, by)
        if top := next(rows, None):
            rows = chain([top], rows)
        elif as_of is not None:
            say(f"No days from {first} to {last} were stored as of {as_of}.")
        elif not was_explained:
            say(f"No days are stored from {first} to {last}; {daily.stored_period(connection)}.")
        if output:
            _write(output, form, columns, rows)
            say(f"Wrote {output}.")
        elif form in _BINARY_WRITERS:
            _BINARY_WRITERS[form](sys.stdout.buffer, columns, rows)
        elif form is ReportFormat.TABLE:
            names = [name for name in columns if name not in ("rules", "reasons", "adjusted_km")]
            names.insert(names.index("carried_km") + 1, "adjusted_km")
            show([*names, "reasons"], rows)
        else:
            show(columns, rows, Format(form))


def explain(
    vehicle: Vehicle,
    day: Annotated[date, typer.Argument(parser=read_date, metavar="DATE")],
    source: Source = None,
    form: Annotated[ExplainFormat, typer.Option("--format", case_sensitive=False)] = ExplainFormat.TABLE,
) -> None:
    """One day as a list of stretches that add up to its figure."""
    _select(day, day, [filters.stored_key(runtime.store(), vehicle)], source)
    explanation = explaining.explain(runtime.store(), vehicle, day, source)
    if form is not ExplainFormat.TABLE:
        whole = explanation.as_json() if form is ExplainFormat.JSON else explanation.as_geojson()
        print(json.dumps(whole, ensure_ascii=False, indent=2 if form is ExplainFormat.JSON else None))
        return
    told = explanation.as_json()
    print("{vehicle} on {date}, from {source}: {distance_km:.3f} km in {driving_hours} h of driving".format(**told))
    print(f"Quality {told['quality']}" + "".join(f"; {reason}" for reason in told["reasons"]) + "\n")
    for stretch in told["stretches"]:
        stretch |= {end: stretch[end][:19].replace("T", " ").removeprefix(f"{day} ") for end in ("from", "to")}
    show(["from", "to", "km", "method", "reason"], told["stretches"])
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

    store, (selection, _) = runtime.store(), _select(first, last, vehicles)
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
        show(log.DAY_COLUMNS, (change.as_row() for change in total.changes), form)
    where = f" on {counted(workers, 'worker')}" * bool(workers)
    sealed = f" {counted(total.sealed, 'sealed day')} left alone." * bool(total.sealed)
    verb = "would change" if dry_run else "changed"
    say(f"Recomputed {counted(total.days, 'day')}{where}: {len(total.changes):,} {verb}.{sealed}")


def _select(
    first: date, last: date, vehicles: list[str] | None, source: str | None = None, as_of: str | None = None
) -> tuple[daily.Selection, bool]:
    """Also whether a notice was given about a vehicle that was asked for."""
    period = daily.Selection(first, last, as_of=None if as_of is None else changes.as_of(runtime.store(), as_of))
    selection, notices = filters.narrow(runtime.store(), period, vehicles or (), source)
    for notice in notices:
        say(notice)
    return selection, bool(notices) and selection.vehicles is not None


def _format_of(output: Path) -> ReportFormat:
    try:
        return ReportFormat(output.suffix.lower().removeprefix("."))
    except ValueError:
        raise MileageError(f"{output} does not end in .csv, .json, .xlsx or .parquet: give --format") from None


def _write(output: Path, form: ReportFormat, columns: list[str], rows: Iterator[daily.Row]) -> None:
    try:
        if form in _BINARY_WRITERS:
            with output.open("wb") as binary:
                _BINARY_WRITERS[form](binary, columns, rows)
            return
        # Excel reads a CSV as UTF-8 only if it begins with a byte order mark.
        with output.open("w", encoding="utf-8" if form is ReportFormat.JSON else "utf-8-sig", newline="") as text:
            (export.write_json if form is ReportFormat.JSON else export.write_csv)(text, columns, rows)
    except OSError as error:
        raise MileageError(f"{output} cannot be written: {error.strerror}") from None
