"""Read, write, then commit. Every writer may be given a record twice, and none is committed before it is written."""

import gc
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

from confluent_kafka import Message as KafkaRecord
from tenacity import RetryCallState, Retrying, wait_random_exponential

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from workers.kafka import topics
from workers.kafka.dead_letters import Letter, Outbox
from workers.monitoring import checks, endpoint
from workers.monitoring.metrics import SinkMetrics

R = TypeVar("R")

STUCK_S = 10
STOPPING_S = 10
LAG_EVERY_S = 5
REMIND_EVERY_S = 60
"""A fault that lasts, or a reason for dead letters that recurs, is logged this often."""

SetAside = Callable[[R, str, str], None]
"""Sends a record to the dead letters. It takes the record, a reason and a message."""

Writer = Callable[[list[R], SetAside[R]], None]
"""Writes records. It raises to be called again with the same list, from which it may first remove what is done."""

log = logging.getLogger(__name__)


class Refusal(NamedTuple):
    """The arguments of `SetAside`, for a writer that collects them first."""

    record: KafkaRecord
    reason: str
    message: str


class Source(Protocol[R]):
    def read(self) -> list[R]:
        """Return the next records, in order. After a short wait there may be none."""

    def commit(self) -> None:
        """Commit all that was read. If that fails, the records will come again."""

    def topic_of(self, record: R) -> str: ...

    def letter(self, record: R, reason: str, message: str) -> Letter: ...

    def lag(self) -> int:
        """Return how much is not committed yet. It is called from another thread."""

    def close(self) -> None: ...


class Loop(Generic[R]):
    def __init__(self, settings: Settings, name: str, source: Source[R], write: Writer[R]) -> None:
        self._settings = settings
        self._name = name
        self._source = source
        self._write = write
        self._metrics = SinkMetrics(name)
        self._outbox = Outbox(settings)
        self._refused = Counter[str]()
        self._trouble: str | None = "it has not read yet"
        self._moved_at = time.monotonic()
        self.stopping = threading.Event()
        self._fault_logged_at = 0.0
        self._reasons_logged_at = dict[str, float]()
        self._metrics.ready.set_function(lambda: self._unready() is None)

    def run(self) -> None:
        """Work until `stopping` is set. A batch that cannot be finished then is left for the next start."""
        working = threading.Thread(target=self._work, daemon=True)
        endpoint.serve(self._settings, self._name, self._metrics.registry, self._unready)
        threading.Thread(target=self._watch_lag, daemon=True).start()
        working.start()
        while not self.stopping.wait(0.2):
            if not working.is_alive():
                raise MileageError(Message("`mileage {name}` cannot go on: start it again", name=self._name))
        working.join(STOPPING_S)

    def _work(self) -> None:
        patiently = Retrying(wait=wait_random_exponential(0.2, min=0.2, max=5), before_sleep=self._report_fault)
        while not self.stopping.is_set():
            if records := patiently(self._source.read):
                counts = Counter(map(self._source.topic_of, records))
                patiently(partial(self._write_counting, records))
                patiently(self._deliver_letters)
                self._source.commit()
                self._count_written(counts)
                gc.collect(1)  # httpx leaves each request's body in a cycle
            self._trouble = None
            self._moved_at = time.monotonic()
        self._source.close()

    def _count_written(self, counts: Counter[str]) -> None:
        """Count a batch's records by topic. A 0 is counted too, since a first rise is seen only if it began at 0."""
        written = counts - self._refused
        for topic in counts:
            self._metrics.writes(topic, "ok").inc(written[topic])
        for topic in counts:
            self._metrics.writes(topic, "refused").inc(self._refused[topic])
        self._refused.clear()

    def _write_counting(self, records: list[R]) -> None:
        try:
            self._write(records, self._set_aside)
        except Exception:
            for topic, count in Counter(map(self._source.topic_of, records)).items():
                self._metrics.writes(topic, "error").inc(count)
            raise

    def _set_aside(self, record: R, reason: str, message: str) -> None:
        self._refused[self._source.topic_of(record)] += 1
        self._outbox.add(self._source.letter(record, f"{self._name}_{reason}", message))
        now = time.monotonic()
        if now - self._reasons_logged_at.get(reason, -math.inf) >= REMIND_EVERY_S:
            self._reasons_logged_at[reason] = now
            log.warning("Records go to the dead letters as %s_%s: %.1000s", self._name, reason, message)

    def _deliver_letters(self) -> None:
        if self._refused:
            topics.ensure(self._settings, [self._settings.kafka_topic_dead_letter])
        while not self._outbox.deliver():
            time.sleep(0.05)

    def _report_fault(self, state: RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        assert error
        before = self._trouble
        self._trouble = checks.explain(error, self._settings)
        if before != self._trouble or time.monotonic() - self._fault_logged_at >= REMIND_EVERY_S:
            self._fault_logged_at = time.monotonic()
            is_expected = isinstance(error, (MileageError, *checks.SERVER_ERRORS))
            log.error("Trying again, since %s", self._trouble, exc_info=None if is_expected else error)

    def _unready(self) -> str | None:
        if trouble := self._trouble or self._outbox.trouble():
            return trouble
        if time.monotonic() - self._moved_at > STUCK_S:
            return "a batch is not being taken"
        return None

    def _watch_lag(self) -> None:
        while True:
            try:
                self._metrics.lag.set(self._source.lag())
            except (MileageError, *checks.SERVER_ERRORS) as error:
                log.debug("The lag is not known: %s", error)
            time.sleep(LAG_EVERY_S)
