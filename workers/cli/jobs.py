"""Commands for jobs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mileage.api.dispatch import Dispatch
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets import job_file
from mileage.jobs import job_list
from mileage.jobs.job_json import Where
from mileage.jobs.rules.job import Status
from workers import runtime
from workers.cli.listings import AnyForm, FileFormat, Listing, Output
from workers.cli.mapping_options import with_mapping
from workers.cli.options import Reason
from workers.cli.output import say, show

app = typer.Typer(no_args_is_help=True)

STOP_COLUMNS = ["name", "from", "until", "arrived_at", "departed_at", "eta", "eta_earliest", "eta_latest", "late"]

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]…", help="Only these jobs.")]
Vehicle = Annotated[str | None, typer.Option(metavar="KEY", help="Only this vehicle's.")]
Customer = Annotated[str | None, typer.Option(metavar="NAME", help="Only this customer's.")]
InStatus = Annotated[Status | None, typer.Option(case_sensitive=False, help="Only those that are so.")]
Since = Annotated[str | None, typer.Option("--from", metavar="TIME", help="Only those that start then or later.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only those that start before then.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only list them.")]


@app.command()
@with_mapping(*job_file.OPTIONS)
def load(
    mapping: Mapping,
    file: Annotated[Path, typer.Argument(help="CSV or xlsx with a row for each stop; or a JSON list of jobs.")],
    reason: Reason = "",
) -> None:
    """Enter jobs, or replace those with the same ids."""
    reply = Dispatch(runtime.store()).load(file, reason=reason, **mapping.model_dump(exclude_none=True))
    print(f"Stored {counted(reply['stored'], 'job')}.")
    for note in reply["notes"]:
        say(note)


@app.command("list")
def list_(
    ids: Ids = None,
    vehicle: Vehicle = None,
    customer: Customer = None,
    status: InStatus = None,
    since: Since = None,
    until: Until = None,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """List jobs with their progress. As JSON each is whole, in a form that `load` takes."""
    listing = Listing(job_list.COLUMNS, form, output)
    where = Where(_ids(ids), vehicle, customer, status, since, until)
    _list(listing, Dispatch(runtime.store()).find(where))


@app.command("show")
def show_(id: Annotated[str, typer.Argument(help="The job's.")]) -> None:
    """One job, and its stops."""
    job = Dispatch(runtime.store()).get(id)
    show(job_list.COLUMNS, [job_list.as_row(job)])
    print()
    show(STOP_COLUMNS, job["stops"])


@app.command()
def change(
    ids: Ids = None,
    vehicle: Vehicle = None,
    customer: Customer = None,
    status: InStatus = None,
    since: Since = None,
    until: Until = None,
    to_vehicle: Annotated[str | None, typer.Option(metavar="KEY", help="Give them to this vehicle.")] = None,
    to_customer: Annotated[str | None, typer.Option(metavar="NAME", help="Empty for none.")] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="Their new start.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="End them then. Empty opens them again.")] = None,
    dry_run: DryRun = False,
    form: AnyForm = None,
) -> None:
    """Change jobs, and list them as they were."""
    given = {"vehicle": to_vehicle, "customer": to_customer, "started_at": start, "ended_at": end}
    fields = {name: value or None for name, value in given.items() if value is not None}  # empty takes a value away
    if not fields:
        raise MileageError(Message("give --to-vehicle, --to-customer, --start or --end"))
    listing = Listing(job_list.COLUMNS, form, None)
    where = Where(_ids(ids), vehicle, customer, status, since, until)
    found = Dispatch(runtime.store()).change(where, fields, dry_run=dry_run)
    _list(listing, found)
    verb = "Would change" if dry_run else "Changed"
    say(f"{verb} {counted(len(found), 'job')}.")


@app.command()
def delete(
    ids: Ids = None,
    vehicle: Vehicle = None,
    customer: Customer = None,
    status: InStatus = None,
    since: Since = None,
    until: Until = None,
    dry_run: DryRun = False,
    form: AnyForm = None,
) -> None:
    """Delete jobs, and list them as they were."""
    listing = Listing(job_list.COLUMNS, form, None)
    where = Where(_ids(ids), vehicle, customer, status, since, until)
    found = Dispatch(runtime.store()).delete_all(where, dry_run=dry_run)
    _list(listing, found)
    verb = "Would delete" if dry_run else "Deleted"
    say(f"{verb} {counted(len(found), 'job')}.")


def _ids(ids: list[str] | None) -> list[str | int] | None:
    return [*ids] if ids else None


def _list(listing: Listing, found: list[dict[str, Any]]) -> None:
    """Write the jobs out. As JSON they keep every field, so that `load` takes them back."""
    if listing.form is FileFormat.JSON:
        listing.columns = list(found[0]) if found else []
    listing.write(map(job_list.as_row, found))
