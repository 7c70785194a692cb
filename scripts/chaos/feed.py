"""A fleet's points going onto Kafka at a steady pace."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from mileage.core.point import Event
from scripts.stack import Stack
from workers.kafka.publisher import Publisher

POINTS_PER_TICK, TICK_S = 40, 0.2


class Feed:
    def __init__(self, stack: Stack, events: Iterator[Event]) -> None:
        self.sent = list[Event]()
        self._stack, self._events, self._publisher = stack, events, Publisher(stack.settings)
        self._stop, self._turn = threading.Event(), threading.RLock()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def send(self, count: int) -> None:
        with self._turn:
            self.sent.extend(more := list(islice(self._events, count)))
            self._publisher.send_events(self._stack.topic, more)

    def repeat(self, count: int) -> None:
        """Points that change no row, whether they are read or not."""
        with self._turn:
            self._publisher.send_events(self._stack.topic, (self.sent[n % len(self.sent)] for n in range(count)))
            self._publisher.flush()

    @contextmanager
    def restarting(self) -> Iterator[None]:
        """Kafka has every point so far, and a new producer goes on afterwards."""
        with self._turn:
            self._publisher.flush()
            yield
            self._publisher = Publisher(self._stack.settings)

    def finish(self) -> list[Event]:
        self._stop.set()
        self._thread.join()
        self.send(POINTS_PER_TICK)
        self._publisher.flush()
        return self.sent

    def _run(self) -> None:
        self.send(POINTS_PER_TICK)
        while not self._stop.wait(TICK_S):
            self.send(POINTS_PER_TICK)
