"""Quix Streams with its state store and a batched sink. It runs in an environment of its own, twice over."""

import os
import time
from typing import Any

from envelope_pb2 import VehicleEnvelope
from quixstreams import Application
from quixstreams.sinks import BatchingSink

from benchmarks.peers import rules

DEEP_FETCH = {"fetch.max.bytes": 4 << 20, "max.partition.fetch.bytes": 4 << 20}  # as the bridge reads
unwritten_since: list[float] = []


class Upserts(BatchingSink):  # type: ignore[misc]
    def setup(self) -> None:
        self.database = rules.connect()

    def write(self, batch: Any) -> None:
        newest = {tuple(item.value[:3]): item.value for item in batch}
        self.database.cursor().executemany(rules.UPSERT, [rules.row(*newest[key]) for key in sorted(newest)])
        self.database.commit()

    def flush(self) -> None:
        super().flush()
        if unwritten_since:
            print(f"STALE {time.time() - unwritten_since.pop():.2f}", flush=True)


def fold(value: bytes, state: Any) -> tuple[Any, ...]:
    rules.note_first_record()
    if not unwritten_since:
        unwritten_since.append(time.time())
    envelope = VehicleEnvelope.FromString(value)
    date = rules.date_of(envelope.event_time_ms)
    state.set(date, day := rules.fold(state.get(date), envelope))
    return date, envelope.vin, envelope.phone, day


if __name__ == "__main__":
    app = Application(
        broker_address=os.environ["KAFKA_BOOTSTRAP_SERVERS"],
        consumer_group=os.environ["KAFKA_GROUP_ID"],
        auto_offset_reset="earliest",
        commit_interval=4,
        state_dir=f"state-{os.getpid()}",
        consumer_extra_config={"fetch.queue.backoff.ms": 10} | DEEP_FETCH,
    )
    topic = app.topic(os.environ["KAFKA_TOPIC_JT808_EVENT"], value_deserializer="bytes")
    app.dataframe(topic).apply(fold, stateful=True).sink(Upserts())
    app.run()
