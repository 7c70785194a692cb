"""The `mileage` command. A command imports Celery, Kafka or the web server only if it needs them."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from mileage.core.errors import MileageError
from workers import runtime
from workers.cli import (
    admitting,
    billing,
    charges,
    corrections,
    dead_letters,
    demo,
    events,
    findings,
    issuer,
    jobs,
    loading,
    month_end,
    notifying,
    operations,
    processes,
    register,
    reports,
    sending,
    sinks,
    tachograph,
    terminals,
    timeline,
    timezone,
    tokens,
)
from workers.cli.output import printable
from workers.cli.repeats import NamingRepeats

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start here": [demo.demo, operations.doctor],
    "Points in": [loading.import_, loading.import_sql, loading.imports, loading.publish, loading.poll],
    "Days out": [reports.report, reports.explain, reports.recompute],
    "Timeline": [timeline.distance, timeline.trips, timeline.mark, timeline.priority],
    "Month end": [
        findings.findings,
        findings.review,
        findings.accept,
        month_end.close,
        month_end.reissue,
        month_end.statement,
        month_end.documents_,
        charges.charges,
    ],
    "Sending": [sending.send, sending.mails, sending.confirm, sending.dispute, sending.answers],
    "Customers": [
        issuer.issuer,
        billing.plan,
        billing.plans,
        billing.customer,
        billing.customers,
        billing.assign,
        billing.unassign,
        billing.assignments,
        billing.contracts,
        billing.waive,
        billing.waivers,
        billing.credit,
        billing.credits,
    ],
    "Corrections": [corrections.undo, corrections.exclude, corrections.adjust, corrections.log],
    "Odometers": [corrections.reading, corrections.readings, corrections.service, corrections.odometers],
    "Identity": [register.vehicle, register.vehicles, register.bind, register.unbind, register.bindings],
    "Events": [
        events.packages,
        events.events,
        events.activities,
        events.master_data,
        events.drivers,
        events.organisations,
        events.erase_driver,
    ],
    "Processes": [processes.bridge, processes.worker, processes.beat, processes.flower, processes.serve],
    "Terminals": [
        terminals.gateway,
        admitting.terminals,
        admitting.admit,
        admitting.hold,
        terminals.unregister,
        terminals.simulate,
        terminals.reparse,
        sinks.try_mapping,
    ],
    "Other systems": [sinks.relay, sinks.latest, sinks.history, sinks.frames, sinks.enrich, sinks.index],
    "Operations": [
        operations.status,
        operations.replay,
        operations.migrate,
        operations.upkeep,
        notifying.notify,
        operations.rebuild,
        operations.publish_changes,
        operations.accept_lost_statements,
        timezone.move_timezone,
    ],
}
for panel, commands in COMMANDS.items():
    for command in commands:
        name = command.__name__.strip("_").replace("_", "-")
        takes_a_negative_number = {"ignore_unknown_options": command is billing.credit}
        app.command(name, rich_help_panel=panel, context_settings=takes_a_negative_number)(command)
app.add_typer(timeline.zones, name="zones", rich_help_panel="Timeline")
app.add_typer(jobs.app, name="jobs", rich_help_panel="Timeline")
app.add_typer(tachograph.app, name="tachograph", rich_help_panel="Events")
app.add_typer(dead_letters.app, name="dead-letters", rich_help_panel="Operations")
app.add_typer(tokens.app, name="token", rich_help_panel="Operations")
for group in (app, timeline.zones, jobs.app, tachograph.app, dead_letters.app, tokens.app):
    for registered in group.registered_commands:
        registered.cls = NamingRepeats


def _show_version(asked: bool) -> None:
    if asked:
        print(version("mileage"))
        raise typer.Exit


@app.callback()
def _top(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Daily vehicle distance that a fleet can bill on. Settings come from the environment or .env."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    atexit.register(gc.freeze)  # else leaving takes a fifth of a second to collect what the system frees anyway
    atexit.register(runtime.close)
    try:
        app()
    except MileageError as error:
        sys.exit(printable(f"Error: {error}"))
    except BrokenPipeError:  # as in `mileage report | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        from workers.monitoring import checks

        if not isinstance(error, checks.SERVER_ERRORS):
            raise
        sys.exit(f"Error: {checks.explain(error, runtime.settings())}")
