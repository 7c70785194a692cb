"""Reading Kafka again from a time, beside the live group."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from workers.bridge.commits import confirmed_in
from workers.bridge.decoders import Decoder
from workers.bridge.fetched import by_partition
from workers.bridge.pipeline import Pipeline
from workers.kafka import clients, partitions

GIVE_UP_S = 300


class Restored(MileageError):
    """The database is behind the live group. A replay could overtake the points that the bridge will read again."""


def replay(
    settings: Settings, decoders: Mapping[str, Decoder], from_ms: int, on_progress: Callable[[int, int], None]
) -> int:
    """Store the records since `from_ms` again, and return how many were read.

    It commits nothing, and points that are already stored change nothing. It stops where the live group stands, since
    running ahead would make the points in between arrive out of order.
    """
    pipeline = Pipeline(settings, decoders)
    with closing(clients.observer(settings)) as client:
        held = partitions.spans(client, decoders, from_ms)
        live = {}
        for commit in partitions.commits(client, held):
            where = (commit.topic, commit.partition)
            live[where] = commit.offset
            pipeline.offsets.expect(where, confirmed_in(commit))
        spans = {}
        for where, span in held.items():
            stop = min(span.stop, live.get(where, span.stop))
            spans[where] = range(span.start, stop)
        total = sum(map(len, spans.values()))
        for records in partitions.read(client, spans):
            pipeline.take_in(by_partition(records))
            pipeline.advance()
            on_progress(pipeline.records_read, total)
            _work_while(pipeline, lambda: pipeline.is_full)
    _work_while(pipeline, lambda: not pipeline.is_empty)
    return pipeline.records_read


def _work_while(pipeline: Pipeline, condition: Callable[[], bool]) -> None:
    """Move the batches on while the condition holds. Raises MileageError if nothing is stored for GIVE_UP_S."""
    left = pipeline.buffer.points
    moved_at = time.monotonic()
    while condition():
        pipeline.advance(hurry=True)
        if pipeline.offsets.behind is not None:
            raise Restored(
                Message("the database was restored, so the bridge reads again what it lacks, with no replay")
            )
        if pipeline.buffer.points != left:
            left = pipeline.buffer.points
            moved_at = time.monotonic()
        if time.monotonic() - moved_at > GIVE_UP_S:
            message = Message(
                "nothing was stored for {give_up_s} s ({trouble}): running this again is safe",
                give_up_s=GIVE_UP_S,
                trouble=pipeline.trouble(),
            )
            raise MileageError(message)
        time.sleep(0.01)
