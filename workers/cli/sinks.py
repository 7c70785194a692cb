"""Commands for the systems around the pipeline. Each consumer runs until it is stopped."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from msgspec import json

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.times import typed_time
from workers import runtime
from workers.cli.options import Form, Vehicle, read_moment
from workers.cli.output import Format, say, show, stop_on_signal
from workers.monitoring import logs

if TYPE_CHECKING:
    from workers.sinks.loop import Source, Writer

Rewind = Annotated[str | None, typer.Option("--from", metavar="TIME", help="First go back to this time on Kafka.")]


def relay() -> None:
    """Move the gateway's records from NATS JetStream to Kafka. Run one."""
    if not runtime.settings().nats_url:
        raise MileageError(
            Message("NATS_URL is not set, so the gateway writes to Kafka itself, and there is nothing to relay")
        )
    from workers.sinks.kafka_writer import KafkaWriter
    from workers.sinks.nats_source import NatsSource

    _run("relay", NatsSource(runtime.settings()), KafkaWriter(runtime.settings()).write)


def history(since: Rewind = None) -> None:
    """Write raw frames and locations to TDengine or QuestDB."""
    from workers.sinks.history import HistoryWriter

    _consume("history", HistoryWriter(runtime.settings()), since)


def latest(since: Rewind = None) -> None:
    """Keep each vehicle's newest values in Redis and the realtime views, whoever put its points on Kafka."""
    from workers.sinks.latest import LatestProjector

    _consume("latest", LatestProjector(runtime.store()), since)


def enrich() -> None:
    """Write each position, with its derived speed and geohash, to the enriched topic."""
    from workers.sinks.enrich import Enricher

    _consume("enrich", Enricher(runtime.store()), None)


def index(since: Rewind = None) -> None:
    """Write the enriched topic to Elasticsearch or OpenSearch."""
    from workers.sinks.search import Indexer

    _consume("index", Indexer(runtime.settings()), since)


def frames(
    vehicle: Vehicle,
    since: Annotated[str, typer.Option("--from", metavar="TIME", help="From this date or time, included.")],
    until: Annotated[str, typer.Option(metavar="TIME", help="Up to this date or time, excluded.")],
    cursor: Annotated[str | None, typer.Option(help="What the page before said to go on with.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The page's size.")] = 100,
    form: Form = Format.TABLE,
) -> None:
    """The raw frames behind a vehicle's points of a period, from the history."""
    from mileage.history import evidence

    store = runtime.store()
    from_ms = typed_time(since, store.calendar.zone)
    until_ms = typed_time(until, store.calendar.zone)
    page = evidence.frames(store, vehicle, from_ms, until_ms, cursor, limit)
    rows = page["items"]
    if form is not Format.JSON:
        rows = [row | {"parsed": json.encode(row["parsed"]).decode()} for row in rows]
    in_a_table = ["received", "first", "last", "sender", "parse_status", "hex"]
    show(in_a_table if form is Format.TABLE else evidence.COLUMNS, rows, form)
    if not rows:
        say(f"No frames of {vehicle!r} are kept for that time.")
    elif page["next_cursor"]:
        say(f"There are more: add --cursor {page['next_cursor']}")


def try_mapping(
    sample: Annotated[typer.FileBinaryRead, typer.Argument(metavar="FILE", help="One message; - is standard input.")],
    topic: Annotated[str, typer.Option(help="The MQTT or Kafka topic on which it would come.")],
    topics_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: MILEAGE_TOPICS_FILE.")] = None,
    key: Annotated[str, typer.Option(help="A Kafka record's key.")] = "",
    form: Form = Format.TABLE,
) -> None:
    """Show the points that a topic's mapping makes of a sample message. Nothing is sent or stored."""
    from workers.gateway import trying

    settings = runtime.settings()
    chosen = settings.model_copy(update={"mileage_topics_file": topics_file or settings.mileage_topics_file})
    rows, problems = trying.tried(chosen, topic, key, sample)
    if rows or form is not Format.TABLE:
        show(trying.COLUMNS, rows, form)
    for problem in problems:
        say(problem)
    raise typer.Exit(bool(problems))


def _consume(name: str, sink: Any, since: str | None) -> None:
    from workers.sinks.kafka_source import KafkaSource

    from_ms = read_moment("--from", since, runtime.settings().calendar().zone)
    _run(name, KafkaSource(runtime.settings(), name, sink.topics, from_ms), sink.write)


def _run(name: str, source: "Source[Any]", write: "Writer[Any]") -> None:
    from workers.sinks.loop import Loop

    logs.configure(runtime.settings())
    loop = Loop(runtime.settings(), name, source, write)
    stop_on_signal(loop.stopping)
    loop.run()
