"""Commands that bring points in."""

import sys
import threading
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from mileage.changes import log_report
from mileage.changes.log import Author
from mileage.core.calendar import zone_named
from mileage.core.identity import GTFS, JT808
from mileage.core.messages import counted
from mileage.days.imports.first_timezone import checked_for_kafka
from mileage.days.imports.import_table import ImportPeriod
from mileage.days.imports.importing import Imported, Order, import_files, import_query
from mileage.days.imports.intake import Intake
from mileage.days.store import Store
from mileage.inputs.mapping import Mapping
from mileage.inputs.sql import SqlSource
from mileage.reports.filters import with_vehicle_found
from workers import runtime
from workers.cli import unit_advice
from workers.cli.mapping_options import with_mapping
from workers.cli.options import Form, Reason, Since, Until, read_moment
from workers.cli.output import Format, say, show, stop_on_signal
from workers.cli.screen import progress

Files = Annotated[list[Path], typer.Argument(metavar="FILE…", help="Files or folders; - is standard input.")]
Strict = Annotated[bool, typer.Option("--strict", help="List every bad row, and exit with 1 if there is one.")]
Replace = Annotated[int | None, typer.Option(metavar="ID", help="Take this import's points out, and put these in.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the days that would change, and store nothing.")]


class Target(StrEnum):
    KAFKA = "kafka"
    DATABASE = "database"


def _read_duration(text: str) -> timedelta:
    """Parse an option that takes a length of time. Its sign is dropped."""
    try:
        return abs(TypeAdapter(timedelta).validate_python(text))
    except ValidationError:
        raise typer.BadParameter(f"{text!r} is not a duration such as PT10M or P3D") from None


@with_mapping()
def import_(
    mapping: Mapping,
    paths: Files,
    since: Since = None,
    until: Until = None,
    strict: Strict = False,
    replace: Replace = None,
    dry_run: DryRun = False,
    reason: Reason = "",
) -> None:
    """Put points from files straight into the database. Repeating an import is harmless."""
    mapping = with_vehicle_found(runtime.store(), mapping).with_defaults(source="file")
    intake = _intake(mapping, since, until, strict)
    with progress("Importing") as on_progress:
        order = Order(Author(reason), replace, dry_run, on_progress)
        result = import_files(checked_store(), intake, paths, order)
    _conclude_import(intake, result, paths, replace)


@with_mapping(
    "source",
    "tz",
    "preset",
    "column",
    "vehicle",
    "speed_unit",
    "odometer_unit",
    "time_format",
    "keep_times",
    "mapping_file",
)
def import_sql(
    mapping: Mapping,
    url: Annotated[str, typer.Argument(envvar="MILEAGE_SQL_URL", help="A SQLAlchemy URL of the database to read.")],
    query: Annotated[str, typer.Option(help="A SELECT that gives a row for each point.")],
    watermark: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A column that rises with each insert.")
    ] = None,
    overlap: Annotated[
        timedelta | None,
        typer.Option(parser=_read_duration, metavar="DURATION", help="Read back this far: P3D, or PT5M by watermark."),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Read every row again.")] = False,
    since: Since = None,
    until: Until = None,
    strict: Strict = False,
    replace: Replace = None,
    dry_run: DryRun = False,
    reason: Reason = "",
) -> None:
    """Put points from another database into ours: all at first, and on each later run only the recent ones."""
    mapping = with_vehicle_found(runtime.store(), mapping).with_defaults(source="sql")
    intake = _intake(mapping, since, until, strict)
    with progress("Importing") as on_progress:
        order = Order(Author(reason), replace, dry_run, on_progress)
        result = import_query(checked_store(), intake, SqlSource(url, query, watermark, overlap), full, order)
    _conclude_import(intake, result, [], replace)


def imports(form: Form = Format.TABLE, limit: Annotated[int, typer.Option(min=1, help="How many.")] = 50) -> None:
    """List the latest imports. One that is unfinished and no longer running can simply be run again."""
    show(log_report.IMPORT_COLUMNS, log_report.latest_imports(runtime.store(), limit), form)


@with_mapping()
def publish(mapping: Mapping, paths: Files, since: Since = None, until: Until = None, strict: Strict = False) -> None:
    """Put points from files onto Kafka, for the bridge to read."""
    from mileage.inputs.routes import Routes
    from workers.bridge.decoders import envelope_topic
    from workers.kafka import topics
    from workers.kafka.publisher import Publisher

    settings = runtime.settings()
    intake = _intake(mapping.with_defaults(source=JT808), since, until, strict)
    files = intake.find(paths)
    topic = envelope_topic(settings)
    topics.ensure(settings, [topic])
    publisher = Publisher(settings)
    intake.routes = Routes()
    with progress("Publishing") as on_progress:
        events = checked_for_kafka(settings, intake, intake.from_files(files, on_progress))
        sent = publisher.send_events(topic, events, extras=intake.routes.take)
        publisher.flush()
    _conclude(intake, f"Published {counted(sent, 'point')} to {topic} as source {intake.source}")


@with_mapping("source", "speed_unit", "odometer_unit")
def poll(
    mapping: Mapping,
    url: Annotated[str, typer.Argument(envvar="MILEAGE_POLL_URL", help="A GTFS-Realtime feed of vehicle positions.")],
    to: Annotated[Target | None, typer.Option(help="Default: kafka if KAFKA_BOOTSTRAP_SERVERS is set.")] = None,
    every: Annotated[float, typer.Option(min=0.1, help="Seconds between polls.")] = 30,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds that a fetch may take.")] = 20,
    user: Annotated[str | None, typer.Option(envvar="MILEAGE_POLL_USER", metavar="NAME:PASSWORD")] = None,
    header: Annotated[list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="Or MILEAGE_POLL_HEADER.")] = None,
    once: Annotated[bool, typer.Option("--once", help="Poll once and stop.")] = False,
) -> None:
    """Fetch a GTFS-Realtime feed again and again."""
    from workers.feeds import polling
    from workers.monitoring import checks, logs

    settings = runtime.settings()
    logs.configure(settings)
    headers = header or []
    if not headers and settings.mileage_poll_header:
        headers = [settings.mileage_poll_header.get_secret_value()]
    feed = polling.Feed(url, user, headers, timeout)
    onto_kafka = to is Target.KAFKA or (to is None and settings.kafka_bootstrap_servers)
    deliver = polling.to_kafka(settings) if onto_kafka else polling.to_database(runtime.store())
    poller = polling.Poller(feed, mapping.with_defaults(source=GTFS), settings.calendar().zone, deliver)
    if once:
        poller.once()
    else:
        stopping = stop_on_signal(threading.Event())
        poller.run(every, stopping, lambda error: checks.explain(error, settings))


def _intake(mapping: Mapping, since: str | None, until: str | None, strict: bool) -> Intake:
    zone = runtime.settings().calendar().zone
    period_zone = zone_named(mapping.tz) if mapping.tz else zone
    period = ImportPeriod(read_moment("--from", since, period_zone), read_moment("--until", until, period_zone))
    return Intake(mapping, zone, period, strict, say)


def checked_store() -> Store:
    """Return the store for a command that writes, after checking that its Redis answers."""
    if runtime.settings().keeps_state_in_redis():  # else a wrong address would be retried for a minute
        from workers.monitoring import checks

        checks.state(runtime.settings())
    return runtime.store()


def _conclude_import(intake: Intake, result: Imported, paths: list[Path], replace: int | None) -> None:
    if command := unit_advice.command(sys.argv[1:], paths, intake.units, result.id or replace):
        say(f"If the unit is wrong, {'this puts it right' if result.id else 'import with'}: {command}")
    points = f"{counted(intake.counts.new, 'new point')} as source {intake.source}"
    if replace:
        points += f", in place of import {replace}"
    is_dry_run = result.id is None
    if is_dry_run:
        if result.changes:
            show(log_report.DAY_COLUMNS, (change.as_row() for change in result.changes))
        _conclude(intake, f"Would import {points}, and change {counted(len(result.changes), 'day')}")
        return
    if intake.read:
        say(f"This is import {result.id}: `mileage undo --import {result.id}` takes it back.")
    _conclude(intake, f"Imported {points}")


def _conclude(intake: Intake, done: str) -> None:
    print(intake.summary(done))
    if intake.has_failed:
        raise typer.Exit(1)
