"""Commands for whoever runs the pipeline."""

import logging
import math
import time
from contextlib import closing
from datetime import timedelta
from typing import Annotated

import typer

from mileage import compiled
from mileage import upkeep as tending
from mileage.corrections.entries import need_reason
from mileage.derived import job_settling, rebuilding, sequencer
from mileage.errors import MileageError
from mileage.ingest.retry import retrying
from mileage.settings import Settings
from mileage.store import migrate as migrating
from mileage.store import news, set_aside
from mileage.store.database import connect, transaction
from mileage.store.log import Author
from mileage.wording import counted
from workers import runtime
from workers.cli.corrections import NeededReason
from workers.cli.options import Form, read_moment
from workers.cli.output import Format, progress, say, show
from workers.monitoring import logs

LISTED_DAYS = 20


def doctor() -> None:
    """Check each setting and server, and say what to fix."""
    from workers.bridge import restored
    from workers.bridge.decoders import decoders
    from workers.monitoring import checks
    from workers.sinks import health

    settings, failed = runtime.settings(), False
    has_broker = settings.redis_host or settings.celery_broker_url
    steps: dict[str, checks.Check | str] = {
        "settings": lambda _: f"days are in {settings.mileage_timezone}; {len(decoders(settings))} topics to read",
        "database": checks.database,
        "state": checks.writable_state,
        "broker": checks.writable_broker if has_broker or settings.kafka_bootstrap_servers else "REDIS_HOST",
        "kafka": checks.events if settings.kafka_bootstrap_servers else "KAFKA_BOOTSTRAP_SERVERS",
    }
    if settings.kafka_bootstrap_servers:
        steps["restore"] = restored.check
    steps |= health.configured(settings)
    slower = f"the hot path is not compiled, and so is slower, since {compiled.WHY_NOT}"
    print(f"note {'build':9}{slower}" if compiled.WHY_NOT else f"ok   {'build':9}the hot path is compiled")
    for name, check in steps.items():
        if isinstance(check, str):
            print(f"-    {name:9}{check} is not set: files can be imported, but the live pipeline needs it")
            continue
        try:
            print(f"ok   {name:9}{check(settings)}")
            if check is checks.database:
                for line in _listed(checks.days_set_aside(settings)):
                    print(f"note {'upkeep':9}{line}")
        except (MileageError, *checks.SERVER_ERRORS) as error:
            print(f"FIX  {name:9}{checks.explain(error, settings)}")
            failed = True
    raise typer.Exit(failed)


def status() -> None:
    """Lag, queues and workers on one screen. Exits with 1 if a server is away."""
    from workers.monitoring import checks

    settings, failed = runtime.settings(), False
    for name, part in {"Kafka": _show_lag, "Broker": _show_work, "Database": _show_database}.items():
        try:
            part(settings)
        except (MileageError, *checks.SERVER_ERRORS) as error:
            print(f"{name}: {checks.explain(error, settings)}\n")
            failed = True
    raise typer.Exit(failed)


def replay(since: Annotated[str, typer.Option("--from", metavar="TIME", help="By Kafka's record time.")]) -> None:
    """Read Kafka again from a time, up to where the live group stands. It needs workers, and commits nothing."""
    from workers.bridge import replay as replaying
    from workers.bridge.decoders import on_existing_topics
    from workers.monitoring import checks
    from workers.tasks import fan_out

    settings = runtime.settings()
    from_ms, decoders = read_moment("--from", since, settings.calendar().zone) or 0, on_existing_topics(settings)
    checks.broker(settings)
    if not fan_out.count_workers(settings):
        raise MileageError("no worker is running: start `mileage worker` first")
    logs.configure(settings)
    with progress("Replaying") as on_progress:
        try:
            count = replaying.replay(settings, decoders, max(0, from_ms), on_progress)
        except replaying.Restored as restored:
            print(f"Nothing was replayed: {restored}.")
            return
    print(f"Replayed {counted(count, 'record')}.")


def migrate() -> None:
    """Create or upgrade the tables. Every command does, unless JT808_MILEAGE_MYSQL_INITIALIZE_SCHEMA is false."""
    migrating.migrate(connect(runtime.settings().database_url()), runtime.settings())
    runtime.store()
    print("The database is up to date.")


def upkeep() -> None:
    """Do now what beat has the workers do: compact tracks, seal old days, and update the speed map and the jobs."""
    done, now_s = tending.Tended(), int(time.time())
    logging.getLogger("mileage.derived").addHandler(logging.NullHandler())  # what it would log is printed below
    retrying(set_aside.release, runtime.store().engine)
    due = retrying(tending.days_to_compact, runtime.store(), now_s, timedelta(0))
    with progress("Upkeep") as show_progress:
        while retrying(tending.tend, runtime.store(), now_s, done, timedelta(0)):
            show_progress(done.compacted, due if done.compacted < due else 0)
    job_settling.settle(runtime.store(), job_settling.ALL)
    print(f"Compacted {counted(done.compacted, 'track')} and sealed {counted(done.sealed, 'day')}.")
    if kept := retrying(tending.days_past_retention, runtime.store(), now_s):
        say(f"Kept {counted(kept, 'day')} past the retention, until billed: `mileage close` bills a month.")
    with runtime.store().engine.connect() as connection:
        for line in _listed(set_aside.read(connection)):
            say(f"Warning: {line}")


def rebuild(form: Form = Format.TABLE) -> None:
    """Work out the fleet summary and every job's progress afresh, and list what differed."""
    with progress("Rebuilding") as show_progress:
        found = [each._asdict() for each in rebuilding.rebuild(runtime.store(), show_progress)]
    if found or form is not Format.TABLE:
        show(rebuilding.Difference._fields, found, form)
    say(f"Rebuilt everything. {counted(len(found), 'answer') if found else 'No answer'} differed.")


def publish_changes(
    after: Annotated[int | None, typer.Option(min=0, metavar="REVISION", help="Go back to this one first.")] = None,
) -> None:
    """Do now what beat has the workers do: put the changes to days, jobs and statements on their topic."""
    from workers.kafka.change_topic import ChangeTopic

    store = runtime.store()
    if not store.settings.publishes_changes():
        raise MileageError("this needs KAFKA_BOOTSTRAP_SERVERS, and MILEAGE_PUBLISH_CHANGES must not be false")
    job_settling.settle(store, job_settling.ALL)
    sequencer.catch_up(store)
    with transaction(store.engine) as connection:
        before = news.published(connection)
        news.set_published(connection, before, before if after is None else min(before, after))
    count = ChangeTopic(store).publish(math.inf, in_turn=False)
    print(f"Published {counted(count, 'change')} to {store.settings.kafka_topic_changes}.")


def accept_lost_statements(reason: NeededReason) -> None:
    """Let months close again, although the topic of changes shows statements that a restored database lacks."""
    from workers.kafka import statement_check

    author = Author(reason)
    need_reason(author)
    entry, months = statement_check.accept_loss(runtime.store().engine, runtime.settings(), author)
    print(f"Accepted that the statements of {', '.join(months)} are lost, as line {entry} of the log.")


def _listed(marks: list[set_aside.Mark]) -> list[str]:
    rest = [f"the table mileage_set_aside lists all {len(marks):,} such days"] * (len(marks) > LISTED_DAYS)
    return [*map(str, marks[:LISTED_DAYS]), *rest]


def _show_lag(settings: Settings) -> None:
    from workers.bridge.decoders import decoders
    from workers.kafka import clients, partitions, topics

    topics.existing(settings)
    with closing(clients.observer(settings)) as client:
        lag = partitions.lag(client, decoders(settings))
        letters = sum(map(len, partitions.spans(client, [settings.kafka_topic_dead_letter]).values()))
    print(f"Kafka: {counted(partitions.members(settings), 'bridge')} in the group {settings.kafka_group_id}")
    show(["topic", "lag"], ({"topic": topic, "lag": records} for topic, records in sorted(lag.items())))
    print(f"{counted(letters, 'dead letter')} in {settings.kafka_topic_dead_letter}\n")


def _show_work(settings: Settings) -> None:
    from workers.app import app, queue_depths
    from workers.monitoring import checks
    from workers.tasks.routing import ALL_QUEUES

    checks.broker(settings)
    waiting = {queue: depth for queue, depth in zip(ALL_QUEUES, queue_depths(ALL_QUEUES), strict=True) if depth}
    print(f"Queues: {', '.join(f'{depth} in {queue}' for queue, depth in waiting.items()) or 'all empty'}")
    workers = app.control.inspect(timeout=1).stats() or {}
    print(f"Workers: {len(workers) or 'none; start `mileage worker`'}")
    rows = [
        {
            "worker": name,
            "processes": s["pool"].get("max-concurrency"),
            "tasks": sum(s["total"].values()),
            "up_s": s["uptime"],
        }
        for name, s in sorted(workers.items())
    ]
    if rows:
        show(list(rows[0]), rows)
    print()


def _show_database(settings: Settings) -> None:
    from workers.monitoring import checks

    print(f"Database: {checks.database(settings)}")
