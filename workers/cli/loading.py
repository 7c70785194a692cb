"""Commands that bring points in."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mileage.errors import MileageError
from mileage.identity import GTFS, JT808
from mileage.ledger.bulk import record_all
from mileage.point import Event
from mileage.sources.mapping import Mapping
from mileage.sources.sql import SqlSource
from mileage.store import imports as packages
from workers import logs, runtime
from workers.cli.intake import Intake
from workers.cli.options import Form, Since, Until, read_duration, show_moment, with_mapping
from workers.cli.terminal import Format, counted, progress, say, show, stop_on_signal

Files = Annotated[list[Path], typer.Argument(metavar="FILE…", help="Files or folders; - is standard input.")]
Strict = Annotated[bool, typer.Option("--strict", help="List every bad row, and exit with 1 if there is one.")]


class Target(StrEnum):
    KAFKA = "kafka"
    DATABASE = "database"


@with_mapping()
def import_(mapping: Mapping, paths: Files, since: Since = None, until: Until = None, strict: Strict = False) -> None:
    """Put points from files straight into the database. Repeating an import is harmless."""
    intake = Intake(mapping.with_defaults(source="file"), runtime.settings().calendar().zone, since, until, strict)
    files = intake.find(paths)
    with progress("Importing") as on_progress:
        events = intake.from_files(files, lambda done, total: on_progress(done, 2 * total))
        _store(intake, " ".join(map(str, paths)), events, lambda done, total: on_progress(total + done, 2 * total))
    intake.conclude(f"Imported {counted(intake.counts.new, 'new point')} as source {intake.source}")


@with_mapping("source", "tz", "column", "vehicle", "speed_unit", "odometer_unit", "time_format", "mapping_file")
def import_sql(
    mapping: Mapping,
    url: Annotated[str, typer.Argument(envvar="MILEAGE_SQL_URL", help="A SQLAlchemy URL of the database to read.")],
    query: Annotated[str, typer.Option(help="A SELECT that gives a row for each point.")],
    watermark: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A column that rises with each insert.")
    ] = None,
    overlap: Annotated[
        timedelta | None,
        typer.Option(parser=read_duration, metavar="DURATION", help="Read back this far: P3D, or PT5M by watermark."),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Read every row again.")] = False,
    since: Since = None,
    until: Until = None,
    strict: Strict = False,
) -> None:
    """Put points from another database into ours: all at first, and on each later run only the recent ones."""
    mapping, store = mapping.with_defaults(source="sql"), runtime.store()
    intake, source = (
        Intake(mapping, store.calendar.zone, since, until, strict),
        SqlSource(url, query, watermark, overlap),
    )
    job = source.job(mapping.model_dump_json(exclude_none=True), *intake.scope)

    def events() -> Iterable[Event]:
        with source.table(mapping, None if full else packages.watermark(store.engine, job)) as table:
            yield from intake.from_table(str(source.name), table)

    with progress("Importing") as on_progress:
        _store(intake, str(source.name), events(), on_progress, job, source.mark)
    intake.conclude(f"Imported {counted(intake.counts.new, 'new point')} as source {intake.source}")


def imports(form: Form = Format.TABLE, limit: Annotated[int, typer.Option(min=1, help="How many.")] = 50) -> None:
    """List the latest imports. One that is unfinished and no longer running can simply be run again."""
    store = runtime.store()
    rows = [
        {**row, **{name: show_moment(row[f"{name}_ms"], store.calendar.zone) for name in ("started", "from", "until")}}
        for row in packages.latest(store.engine, limit)
    ]
    show(["id", "started", "status", "source", "from", "until", *vars(packages.Counts()), "input"], rows, form)


@with_mapping()
def publish(mapping: Mapping, paths: Files, since: Since = None, until: Until = None, strict: Strict = False) -> None:
    """Put points from files onto Kafka, for the bridge to read."""
    from workers import kafka
    from workers.bridge.decoders import envelope_topic
    from workers.publisher import Publisher

    settings = runtime.settings()
    intake = Intake(mapping.with_defaults(source=JT808), settings.calendar().zone, since, until, strict)
    files, topic = intake.find(paths), envelope_topic(settings)
    kafka.ensure_topics(settings, [topic])
    publisher = Publisher(settings)
    with progress("Publishing") as on_progress:
        sent = publisher.send_events(topic, intake.from_files(files, on_progress))
        publisher.flush()
    intake.conclude(f"Published {counted(sent, 'point')} to {topic} as source {intake.source}")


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
    from workers import checks, polling

    settings = runtime.settings()
    logs.configure(settings)
    headers = header or ([secret.get_secret_value()] if (secret := settings.mileage_poll_header) else [])
    feed = polling.Feed(url, user, headers, timeout)
    onto_kafka = to is Target.KAFKA or (to is None and settings.kafka_bootstrap_servers)
    deliver = polling.to_kafka(settings) if onto_kafka else polling.to_database(runtime.store())
    poller = polling.Poller(feed, mapping.with_defaults(source=GTFS), settings.calendar().zone, deliver)
    if once:
        return poller.once()
    return poller.run(every, stop_on_signal(threading.Event()), lambda error: checks.explain(error, settings))


def _store(
    intake: Intake,
    name: str,
    events: Iterable[Event],
    on_progress: Callable[[int, int], None],
    job: str | None = None,
    mark: Callable[[], str | None] = lambda: None,
) -> None:
    store, counts = runtime.store(), intake.counts
    if store.settings.keeps_state_in_redis():  # else a wrong address would be retried for a minute
        from workers import checks

        checks.state(store.settings)
    number = packages.begin(store.engine, intake.source, name, intake.scope, job)
    try:
        for receipt, done, total in record_all(store, events):
            counts.new += receipt.new
            counts.repeated += receipt.repeated
            for refusal in receipt.refusals:
                counts.rejected += len(refusal.arrival.points)
                say(f"Refused {counted(len(refusal.arrival.points), 'point')}: {refusal.message}")
            packages.update(store.engine, number, counts, packages.UNFINISHED)
            on_progress(done, total)
    except MileageError:
        with suppress(Exception):  # the first error is the one to tell
            packages.update(store.engine, number, counts, packages.FAILED)
        raise
    packages.update(store.engine, number, counts, intake.status, mark() if intake.status != packages.FAILED else None)
