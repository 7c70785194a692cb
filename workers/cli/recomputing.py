"""The command that works stored days out again."""

from typing import Annotated

import typer

from mileage.changes import log_report
from mileage.changes.log import Author
from mileage.core.messages import counted
from mileage.corrections import recompute as recomputing
from mileage.db.retry import retrying
from workers import runtime
from workers.cli.options import First, Form, Last, Reason, Vehicles
from workers.cli.output import Format, say, show
from workers.cli.screen import progress
from workers.cli.selecting import select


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
