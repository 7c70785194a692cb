"""Commands for whoever runs the pipeline."""

import logging
import math
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from typing import Annotated

import typer

from mileage.changes import catching_up, news
from mileage.changes.log import Author
from mileage.core import clock, compiled
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.core.settings import Settings
from mileage.corrections.entries import need_reason
from mileage.days import set_aside
from mileage.days import upkeep as upkeep_rounds
from mileage.db import migrate as migrating
from mileage.db.database import connect, transaction
from mileage.db.retry import retrying
from mileage.reports import rebuilding
from workers import runtime
from workers.cli import notifying
from workers.cli.corrections import NeededReason
from workers.cli.options import Form, read_moment
from workers.cli.output import Format, say, show
from workers.cli.screen import progress
from workers.tasks import periodic

LISTED_DAYS = 20


def doctor() -> None:
    """Check each setting and server, and say what to fix."""
    from workers.monitoring import checks

    settings = runtime.settings()
    steps = _doctors_checks(settings)
    if compiled.WHY_NOT:
        _print_result("note", "build", f"the hot path is not compiled, and so is slower, since {compiled.WHY_NOT}")
    else:
        _print_result("ok", "build", "the hot path is compiled")
    failed = False
    for name, check in steps.items():
        if isinstance(check, str):
            _print_result("-", name, f"{check} is not set: files can be imported, but the live pipeline needs it")
            continue
        try:
            _print_result("ok", name, check(settings))
            if check is checks.database:
                for line in _listed(checks.days_set_aside(settings)):
                    _print_result("note", "upkeep", line)
        except (MileageError, *checks.SERVER_ERRORS) as error:
            _print_result("FIX", name, checks.explain(error, settings))
            failed = True
    raise typer.Exit(failed)


def _doctors_checks(settings: Settings) -> dict[str, Callable[[Settings], str] | str]:
    """Return the checks by name. For a server that is not set up, the name of its setting stands in for the check."""
    from workers.bridge import restored
    from workers.bridge.decoders import decoders
    from workers.monitoring import checks
    from workers.sinks import health

    def check_settings(_: Settings) -> str:
        return f"days are in {settings.mileage_timezone}; {len(decoders(settings))} topics to read"

    steps: dict[str, checks.Check | str] = {
        "settings": check_settings,
        "database": checks.database,
        "state": checks.writable_state,
    }
    needs_a_broker = settings.redis_host or settings.celery_broker_url or settings.kafka_bootstrap_servers
    steps["broker"] = checks.writable_broker if needs_a_broker else "REDIS_HOST"
    if settings.kafka_bootstrap_servers:
        steps["kafka"] = checks.events
        steps["restore"] = restored.check
    else:
        steps["kafka"] = "KAFKA_BOOTSTRAP_SERVERS"
    if settings.mileage_notify_urls:
        steps["notify"] = checks.notifications
    if settings.tachograph_database_url:
        steps["tachograph"] = checks.tachograph
    return steps | health.configured(settings)


def _print_result(verdict: str, name: str, text: str) -> None:
    print(f"{verdict:5}{name:8} {text}")


def status() -> None:
    """Lag, queues and workers on one screen. Exits with 1 if a server is away."""
    from workers.monitoring import checks

    settings = runtime.settings()
    failed = False
    parts = {"Kafka": _show_lag, "Broker": _show_work, "Database": _show_database}
    for name, part in parts.items():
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
    from workers.monitoring import checks, logs
    from workers.tasks import fan_out

    settings = runtime.settings()
    from_ms = read_moment("--from", since, settings.calendar().zone) or 0
    decoders = on_existing_topics(settings)
    checks.broker(settings)
    if not fan_out.count_workers(settings):
        raise MileageError(Message("no worker is running: start `mileage worker` first"))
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
    """Do now what beat has the workers do: compact tracks, seal days, and update all that follows from them."""
    store = runtime.store()
    done = upkeep_rounds.UpkeepProgress()
    now_s = clock.now_s()
    logging.getLogger("mileage.days.rounds").addHandler(logging.NullHandler())  # what it would log is printed below
    retrying(set_aside.release, store.engine)
    due = retrying(upkeep_rounds.days_to_compact, store, now_s, timedelta(0))
    with progress("Upkeep") as show_progress:
        while retrying(upkeep_rounds.run_round, store, now_s, done, timedelta(0)):
            show_progress(done.compacted, due if done.compacted < due else 0)
    catching_up.catch_up(store, catching_up.EVERYTHING)
    print(f"Compacted {counted(done.compacted, 'track')} and sealed {counted(done.sealed, 'day')}.")
    if kept := retrying(upkeep_rounds.days_past_retention, store, now_s):
        say(f"Kept {counted(kept, 'day')} past the retention, until billed: `mileage close` bills a month.")
    with store.engine.connect() as connection:
        for line in _listed(set_aside.read(connection)):
            say(f"Warning: {line}")
    if not periodic.may_have_workers(store.settings):
        notifying.send_what_is_new(store)


def rebuild(form: Form = Format.TABLE) -> None:
    """Work out the profiles, the speed map, the fleet summary, the jobs and the findings afresh. List what differed."""
    with progress("Rebuilding") as show_progress:
        found = [each._asdict() for each in rebuilding.rebuild(runtime.store(), show_progress)]
    if found or form is not Format.TABLE:
        show(rebuilding.Difference._fields, found, form)
    answers = counted(len(found), "answer") if found else "No answer"
    say(f"Rebuilt everything. {answers} differed.")


def publish_changes(
    after: Annotated[int | None, typer.Option(min=0, metavar="REVISION", help="Go back to this one first.")] = None,
) -> None:
    """Do now what beat has the workers do: put the changes to days, jobs, statements and findings on their topic."""
    from workers.kafka.change_topic import ChangeTopic

    store = runtime.store()
    if not store.settings.publishes_changes():
        raise MileageError(Message("this needs KAFKA_BOOTSTRAP_SERVERS, and MILEAGE_PUBLISH_CHANGES must not be false"))
    catching_up.catch_up(store, catching_up.EVERYTHING)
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


def _listed(marks: list[set_aside.SetAside]) -> list[str]:
    """Return a line for each of the first days that upkeep has set aside, and one for the rest."""
    lines = [str(mark) for mark in marks[:LISTED_DAYS]]
    if len(marks) > LISTED_DAYS:
        lines.append(f"the table mileage_set_aside lists all {len(marks):,} such days")
    return lines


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
    depths = zip(ALL_QUEUES, queue_depths(ALL_QUEUES), strict=True)
    waiting = [f"{depth} in {queue}" for queue, depth in depths if depth]
    print(f"Queues: {', '.join(waiting) or 'all empty'}")
    workers = app.control.inspect(timeout=1).stats() or {}
    print(f"Workers: {len(workers) or 'none; start `mileage worker`'}")
    rows = [
        {
            "worker": name,
            "processes": stats["pool"].get("max-concurrency"),
            "tasks": sum(stats["total"].values()),
            "up_s": stats["uptime"],
        }
        for name, stats in sorted(workers.items())
    ]
    if rows:
        show(list(rows[0]), rows)
    print()


def _show_database(settings: Settings) -> None:
    from workers.monitoring import checks

    print(f"Database: {checks.database(settings)}")
