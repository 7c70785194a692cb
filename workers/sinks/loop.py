"""Read, write, then commit. Every writer may be given a record twice, and none is committed before it is written."""

import gc
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Generic, Protocol, TypeVar

from tenacity import RetryCallState, Retrying, wait_random_exponential

from mileage.core.errors import MileageError
from mileage.core.settings import Settings
from workers.kafka import topics
from workers.kafka.dead_letters import Letter, Outbox
from workers.monitoring import checks, endpoint
from workers.monitoring.metrics import SinkMetrics

R = TypeVar("R")

STUCK_S, STOPPING_S, LAG_EVERY_S = 10, 10, 5
REMIND_EVERY_S = 60
"""A fault that lasts, or a reason for dead letters that recurs, is logged this often."""

Writer = Callable[[list[R], Callable[[R, str, str], None]], None]
"""Takes records, and a function that sets one aside with a reason and a message. It raises to be called again with the
same list, from which it may first remove what it has dealt with."""

log = logging.getLogger(__name__)


class Source(Protocol[R]):
    def read(self) -> list[R]:
        """The next records, in order. After a short wait, perhaps none."""

    def commit(self) -> None:
        """All that was read. If that fails, the records will come again."""

    def topic_of(self, record: R) -> str: ...

    def letter(self, record: R, reason: str, message: str) -> Letter: ...

    def lag(self) -> int:
        """Called from another thread."""

    def close(self) -> None: ...


class Loop(Generic[R]):
    def __init__(self, settings: Settings, name: str, source: Source[R], write: Writer[R]) -> None:
        self._settings, self._name, self._source, self._write = settings, name, source, write
        self._metrics, self._outbox, self._refused = SinkMetrics(name), Outbox(settings), Counter[str]()
        self._trouble: str | None = "it has not read yet"
        self._moved_at, self.stopping = time.monotonic(), threading.Event()
        self._told_at, self._reasons_told_at = 0.0, dict[str, float]()
        self._metrics.ready.set_function(lambda: self._unready() is None)

    def run(self) -> None:
        """On a stop, a batch that cannot be finished is left for the next start."""
        working = threading.Thread(target=self._work, daemon=True)
        endpoint.serve(self._settings, self._name, self._metrics.registry, self._unready)
        threading.Thread(target=self._watch_lag, daemon=True).start()
        working.start()
        while not self.stopping.wait(0.2):
            if not working.is_alive():
                raise MileageError(f"`mileage {self._name}` cannot go on: start it again")
        working.join(STOPPING_S)

    def _work(self) -> None:
        patiently = Retrying(wait=wait_random_exponential(0.2, min=0.2, max=5), before_sleep=self._tell)
        while not self.stopping.is_set():
            if records := patiently(self._source.read):
                counts = Counter(map(self._source.topic_of, records))
                patiently(partial(self._write_counting, records))
                patiently(self._deliver_letters)
                self._source.commit()
                for status, by_topic in (("ok", counts - self._refused), ("refused", self._refused)):
                    for topic in counts:  # a counter's first rise is seen only if it began at 0
                        self._metrics.writes(topic, status).inc(by_topic[topic])
                self._refused.clear()
                gc.collect(1)  # httpx leaves each request's body in a cycle
            self._trouble, self._moved_at = None, time.monotonic()
        self._source.close()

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
        if now - self._reasons_told_at.get(reason, -math.inf) >= REMIND_EVERY_S:
            self._reasons_told_at[reason] = now
            log.warning("Records go to the dead letters as %s_%s: %.1000s", self._name, reason, message)

    def _deliver_letters(self) -> None:
        if self._refused:
            topics.ensure(self._settings, [self._settings.kafka_topic_dead_letter])
        while not self._outbox.deliver():
            time.sleep(0.05)

    def _tell(self, state: RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        assert error
        before, self._trouble = self._trouble, checks.explain(error, self._settings)
        if before != self._trouble or time.monotonic() - self._told_at >= REMIND_EVERY_S:
            self._told_at = time.monotonic()
            is_expected = isinstance(error, (MileageError, *checks.SERVER_ERRORS))
            log.error("Trying again, since %s", self._trouble, exc_info=None if is_expected else error)

    def _unready(self) -> str | None:
        is_stuck = time.monotonic() - self._moved_at > STUCK_S
        return self._trouble or self._outbox.trouble() or ("a batch is not being taken" if is_stuck else None)

    def _watch_lag(self) -> None:
        while True:
            try:
                self._metrics.lag.set(self._source.lag())
            except (MileageError, *checks.SERVER_ERRORS) as error:
                log.debug("The lag is not known: %s", error)
            time.sleep(LAG_EVERY_S)
