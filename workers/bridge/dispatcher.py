"""The bridge's dealings with Celery: sending batches, and reading how they fared."""

import logging
import time
from collections.abc import Callable
from typing import Any

from celery import states
from celery.result import denied_join_result
from msgspec import msgpack

from mileage.days.offsets import Position
from mileage.days.receipt import Refusal
from mileage.db import faults
from workers.app import RECORD, app, queue_depths
from workers.bridge.in_flight import Delivery, InFlight
from workers.monitoring import logs
from workers.monitoring.metrics import BridgeMetrics
from workers.tasks.routing import queue_of

LOOK_EVERY_S = 0.01
BROKER_PAUSE_S = 1

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, in_flight: InFlight, metrics: BridgeMetrics, on_refusal: Callable[[Refusal], None]) -> None:
        self.trouble: str | None = None
        self._in_flight = in_flight
        self._metrics = metrics
        self._on_refusal = on_refusal
        self._next_look = 0.0

    def step(self, linger_s: float) -> None:
        """Read the tasks' answers, and send the batches that are due.

        It never raises for the broker's sake, since the caller has to keep its place in the Kafka group.
        """
        offsets = self._in_flight.offsets
        if time.monotonic() < self._next_look or offsets.behind is not None:
            return
        try:
            deliveries = list(self._in_flight.by_shard.values())
            answers = _answers({task_id for delivery in deliveries for task_id in delivery.task_ids})
            for delivery in deliveries:
                self._collect(delivery, answers)
            if offsets.behind is None:  # an answer may just have shown that the database was restored
                for delivery in self._in_flight.due(linger_s):
                    self._send(delivery)
        except Exception as error:  # each transport and backend has errors of its own
            if not self.trouble:
                log.error("The broker is away, and batches are kept until it is back: %s", faults.describe(error))
            self.trouble = f"the broker is away: {faults.describe(error)}"
            self._next_look = time.monotonic() + BROKER_PAUSE_S
        else:
            self.trouble = None
            self._next_look = time.monotonic() + LOOK_EVERY_S

    def _send(self, delivery: Delivery) -> None:
        batch = delivery.batch
        queue = queue_of(batch.shard)
        if delivery.task_ids:
            with logs.about(task_id=delivery.task_ids[-1], shard=batch.shard):
                (queued,) = queue_depths([queue])
                if not self._in_flight.is_lost(delivery, queued):
                    log.warning("The batch is still queued: start a worker, or more of them")
                    return
                log.warning("The task did not finish in time, so its batch is sent again")
        summary = f"shard {batch.shard}: {batch.points:,} points of {len(batch.runs):,} vehicles"
        if not batch.runs:
            summary += ", only offsets"
        continuation = msgpack.encode(self._in_flight.offsets.continuation(delivery.reached))
        with denied_join_result():  # else Celery subscribes to each result, and nobody reads the subscription
            task = app.send_task(RECORD, (batch.encode(), batch.shard, continuation), queue=queue, argsrepr=summary)
        if delivery.sends:
            self._metrics.resends.inc()
        elif batch.runs:
            self._metrics.batch.observe(batch.points)
        self._in_flight.sent(delivery, task.id)

    def _collect(self, delivery: Delivery, answers: dict[str, Any]) -> None:
        """Act on what the delivery's tasks have answered. The success of any one of them is enough."""
        answered = [task_id for task_id in delivery.task_ids if task_id in answers]
        for task_id in answered:
            status = answers[task_id]["status"]
            result = answers[task_id]["result"]
            if status == states.SUCCESS:
                self._succeeded(delivery, result)
                return
            if status == states.RETRY and not delivery.trouble:
                delivery.trouble = faults.describe(result)
                self._count(delivery, "retry")
            elif status in states.READY_STATES:
                why = faults.describe(result)
                with logs.about(task_id=task_id, shard=delivery.batch.shard):
                    log.error("The batch was not stored, and is kept to be sent again: %s", why)
                self._count(delivery, "error")
                self._in_flight.failed(delivery, task_id, why)

    def _succeeded(self, delivery: Delivery, result: dict[str, Any]) -> None:
        if "behind" in result:
            self._in_flight.offsets.behind = msgpack.decode(result["behind"], type=list[Position])
            return
        if result["refused"]:
            for refusal in msgpack.decode(result["refusals"], type=list[Refusal]):
                self._on_refusal(refusal)
        self._count(delivery, "ok")
        self._in_flight.succeeded(delivery)

    def _count(self, delivery: Delivery, status: str) -> None:
        for topic, points in delivery.batch.points_by_topic().items():
            self._metrics.writes.labels(topic, status).inc(points)


def _answers(task_ids: set[str]) -> dict[str, Any]:
    """Fetch, with one request, the state of those tasks that have ended or are to be retried."""
    if not task_ids:
        return {}
    backend: Any = app.backend
    return dict(backend.get_many(task_ids, interval=0, max_iterations=1, READY_STATES=states.ALL_STATES))
