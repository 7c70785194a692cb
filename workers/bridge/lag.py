"""Watching the group's progress from outside, since a paused consumer no longer hears of new records."""

import threading
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from confluent_kafka import KafkaException

from mileage.core.settings import Settings
from workers.kafka import clients, partitions
from workers.kafka.partitions import Progress
from workers.kafka.shapes import Shapes
from workers.monitoring.metrics import BridgeMetrics

EVERY_S = 2
HURRIED_S = 0.25


class Look(NamedTuple):
    shapes: Shapes
    """The topics as the bridge knew them when the look began."""
    progress: Progress


class LagWatch:
    def __init__(self, settings: Settings, topics: list[str], metrics: BridgeMetrics) -> None:
        self.trouble: str | None = None
        self.shapes: Shapes = {}
        self.latest: Look | None = None
        self._settings = settings
        self._topics = topics
        self._metrics = metrics

    def run(self, stopping: threading.Event, is_hurried: Callable[[], bool]) -> None:
        """Keep `latest` and the lag metric fresh until `stopping` is set."""
        while not stopping.is_set():
            shapes = self.shapes
            with closing(clients.observer(self._settings)) as client:  # a client remembers an old topic's leaders
                while self.shapes is shapes and not stopping.is_set():
                    try:
                        self._publish(shapes, partitions.progress(client, self._topics))
                    except KafkaException as error:
                        self.trouble = f"Kafka does not answer: {error.args[0].str()}"
                    client.poll(0)
                    self._pause(shapes, stopping, is_hurried)

    def _pause(self, shapes: Shapes, stopping: threading.Event, is_hurried: Callable[[], bool]) -> None:
        """Wait EVERY_S for the next look, or as little as HURRIED_S if there is a reason to look sooner."""
        for _ in range(int(EVERY_S / HURRIED_S)):
            if stopping.wait(HURRIED_S):
                return
            if self.trouble or is_hurried() or self.shapes is not shapes:
                return

    def _publish(self, shapes: Shapes, progress: Progress) -> None:
        lag = progress.lag()
        for topic in self._topics:
            self._metrics.lag.labels(topic).set(lag.get(topic, 0))
        self.latest = Look(shapes, progress)
        self.trouble = None
