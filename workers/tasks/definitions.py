"""The Celery tasks. Each is a thin shell around one library call, and safe to run twice."""

from __future__ import annotations

import logging
import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

from celery import Task
from confluent_kafka import KafkaException
from msgspec import msgpack

from mileage.changes import sequencer
from mileage.core import clock
from mileage.core.errors import Busy, MileageError
from mileage.core.point import Arrival
from mileage.corrections import recompute as recomputing
from mileage.days import continuity
from mileage.days import upkeep as upkeep_rounds
from mileage.days.isolation import record_isolating
from mileage.db import faults
from mileage.events.tachograph import importing, runs
from mileage.events.tachograph.source import Source
from mileage.jobs import job_updates
from workers import runtime
from workers.app import FOLLOW, RECOMPUTE, RECORD, TACHOGRAPH, TACHOGRAPH_DUE, UPKEEP, app
from workers.kafka import statement_check
from workers.kafka.change_topic import ChangeTopic
from workers.monitoring import logs
from workers.monitoring.metrics import worker_metrics

MAX_RETRIES = 6
FIRST_BACKOFF_S, MAX_BACKOFF_S = 0.25, 4
"""A chain of retries ends before the bridge's deadline, after which the bridge sends the batch again."""
SOURCE_RETRIES, MAX_SOURCE_BACKOFF_S = 10, 30
"""A tachograph database may be away for a minute or two before its run fails."""
UPKEEP_SLICE_S = 2
"""Upkeep gives its process back this often, so that batches do not wait behind it."""
MAX_SLICES, MAP_SLICES = 15, 3
"""For each beat. A live fleet's speed map is never finished, so it gets only a few."""

log = logging.getLogger(__name__)
_decode_batch = msgpack.Decoder(list[Arrival]).decode
_decode_continuation = msgpack.Decoder(continuity.Continuation).decode
_change_topic = cache(ChangeTopic)


@app.task(name=RECORD, bind=True, max_retries=MAX_RETRIES, throws=(MileageError,), resultrepr_maxsize=80)
def record(self: Task[..., Any], batch: bytes, shard: int, continuation: bytes | None = None) -> dict[str, Any]:
    """Store a batch, unless the database lacks earlier ones. Then the result says how far it has them."""
    with logs.about(task_id=self.request.id, shard=shard), _retrying(self):
        began, arrivals = time.monotonic(), _decode_batch(batch)
        stored = continuity.follow_on(runtime.store(), _decode_continuation(continuation)) if continuation else None
        if stored is not None:
            return {"behind": msgpack.encode(stored)}
        if not arrivals:
            return {"new": 0, "repeated": 0, "refused": 0}
        receipt = record_isolating(runtime.store(), arrivals)
        refused = sum(len(refusal.arrival.points) for refusal in receipt.refusals)
        worker_metrics().observe(receipt, refused, time.monotonic() - began)
        log.debug("Stored %d new points of %d vehicles", receipt.new, len(arrivals))
    result: dict[str, Any] = {"new": receipt.new, "repeated": receipt.repeated, "refused": refused}
    return result | {"refusals": msgpack.encode(receipt.refusals)} if refused else result


@app.task(name=RECOMPUTE, bind=True, max_retries=MAX_RETRIES, throws=(MileageError,), resultrepr_maxsize=0)
def recompute(self: Task[..., Any], job: bytes, dry_run: bool) -> bytes:
    with logs.about(task_id=self.request.id), _retrying(self):
        outcome = recomputing.recompute(runtime.store(), msgpack.decode(job, type=recomputing.Job), dry_run)
    return msgpack.encode(outcome)


@app.task(name=UPKEEP, bind=True, max_retries=0, throws=(MileageError,), ignore_result=True)
def upkeep(self: Task[..., Any], slice_number: int = 1, looked_s: int = 0) -> dict[str, int]:
    """Work for one slice, and queue another if more is due. The next beat takes over from the last."""
    with logs.about(task_id=self.request.id), _retrying(self):
        done, stop = upkeep_rounds.UpkeepProgress(looked_s=looked_s), time.monotonic() + UPKEEP_SLICE_S
        maps = slice_number <= MAP_SLICES
        while (
            more := upkeep_rounds.run_round(runtime.store(), clock.now_s(), done, maps=maps)
        ) and time.monotonic() < stop:
            pass
        if slice_number == 1:
            _look_for_lost_statements()
    if more and slice_number < MAX_SLICES:
        self.apply_async(kwargs={"slice_number": slice_number + 1, "looked_s": done.looked_s})
    return {"compacted": done.compacted, "sealed": done.sealed}


@app.task(name=FOLLOW, bind=True, max_retries=0, throws=(MileageError,), ignore_result=True)
def follow(self: Task[..., Any]) -> dict[str, int]:
    """Bring the fleet summary and the jobs up to date, and publish the changes. The next beat does what is left."""
    store, published = runtime.store(), 0
    with logs.about(task_id=self.request.id), _retrying(self):
        job_updates.update_due(store, job_updates.WORKER)
        if store.settings.publishes_changes():
            sequencer.keep_up(store)
            try:
                published = _change_topic(store).publish(1)
            except (MileageError, KafkaException) as error:
                log.warning("The changes are not published yet: %s", error)
    return {"published": published}


@app.task(name=TACHOGRAPH, bind=True, max_retries=SOURCE_RETRIES, throws=(MileageError,), ignore_result=True)
def tachograph(self: Task[..., Any], run: int) -> dict[str, Any]:
    """Work for one slice, and queue another if the run has more."""
    store, stop = runtime.store(), time.monotonic() + UPKEEP_SLICE_S
    try:
        with logs.about(task_id=self.request.id), _retrying(self, MAX_SOURCE_BACKOFF_S):
            with closing(Source(store.settings)) as source:
                while (more := importing.step(store, source, run)) and time.monotonic() < stop:
                    pass
            (state,) = runs.listed(store, run)
    except MileageError as error:
        runs.fail(store, run, str(error))
        raise
    if more:
        self.apply_async((run,))
    return {name: state[name] for name in ("status", "received", "stored")}


@app.task(name=TACHOGRAPH_DUE, bind=True, max_retries=0, throws=(MileageError,), ignore_result=True)
def tachograph_due(self: Task[..., Any]) -> list[int]:
    with logs.about(task_id=self.request.id), _retrying(self):
        due = runs.due(runtime.store(), clock.now_ms())
    for run in due:
        tachograph.apply_async((run,))
    return due


def _look_for_lost_statements() -> None:
    """A little at a time, so that a close has little left to read."""
    try:
        statement_check.follow(runtime.store().engine, runtime.settings(), UPKEEP_SLICE_S)
    except Busy as error:
        log.warning("%s", error)


@contextmanager
def _retrying(task: Task[..., Any], max_backoff_s: float = MAX_BACKOFF_S) -> Iterator[None]:
    """Retry a passing fault with backoff and jitter. What Flower is shown holds no statement and no values."""
    try:
        yield
    except Exception as error:
        cause, retries = MileageError(faults.describe(error)), task.request.retries
        if not faults.is_passing(error):
            log.error("The task failed: %s", cause, exc_info=not faults.is_expected(error))
            raise cause from None
        wait_s = min(max_backoff_s, FIRST_BACKOFF_S * 2**retries) * random.uniform(0.5, 1)
        log.warning("Try %d failed: %s", retries + 1, cause)
        worker_metrics().retries.inc()
        summary: dict[str, Any] = {"argsrepr": getattr(task.request, "argsrepr", None)}  # else it shows the batch
        raise task.retry(exc=cause, countdown=wait_s, **summary) from None
