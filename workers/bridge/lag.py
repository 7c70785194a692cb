"""Watching the group's progress from outside, since a paused consumer no longer hears of new records."""

import threading
from collections.abc import Callable
from contextlib import closing

from confluent_kafka import KafkaException

from mileage.core.settings import Settings
from workers.kafka import clients, partitions
from workers.kafka.partitions import Progress
from workers.kafka.shapes import Shapes
from workers.monitoring.metrics import BridgeMetrics

EVERY_S, HURRIED_S = 2, 0.25


class LagWatch:
    def __init__(self, settings: Settings, topics: list[str], metrics: BridgeMetrics) -> None:
        self.trouble: str | None = None
        self.shapes: Shapes = {}
        self.latest: tuple[Shapes, Progress] | None = None
        """With the shapes that the bridge knew when the look began."""
        self._settings, self._topics, self._metrics = settings, topics, metrics

    def run(self, stopping: threading.Event, is_hurried: Callable[[], bool]) -> None:
        while not stopping.is_set():
            shapes = self.shapes
            with closing(clients.observer(self._settings)) as client:  # a client remembers an old topic's leaders
                while self.shapes is shapes and not stopping.is_set():
                    try:
                        self._publish(shapes, partitions.progress(client, self._topics))
                    except KafkaException as error:
                        self.trouble = f"Kafka does not answer: {error.args[0].str()}"
                    client.poll(0)
                    for _ in range(int(EVERY_S / HURRIED_S)):
                        if stopping.wait(HURRIED_S) or self.trouble or is_hurried() or self.shapes is not shapes:
                            break

    def _publish(self, shapes: Shapes, progress: Progress) -> None:
        lag = progress.lag()
        for topic in self._topics:
            self._metrics.lag.labels(topic).set(lag.get(topic, 0))
        self.latest, self.trouble = (shapes, progress), None
