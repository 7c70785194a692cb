"""The Celery tasks. Each is a thin shell around one library call, and safe to run twice."""

from __future__ import annotations

import logging
import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

from celery import Task
from confluent_kafka import KafkaException
from msgspec import msgpack

from mileage.billing import mail_delivery
from mileage.changes import catching_up, sequencer
from mileage.core import clock
from mileage.core.errors import Busy, MileageError
from mileage.core.messages import Message, counted, verbatim
from mileage.core.point import Arrival
from mileage.corrections import recompute as recomputing
from mileage.days import continuity
from mileage.days import upkeep as upkeep_rounds
from mileage.days.isolation import record_isolating
from mileage.days.receipt import pack_refusals
from mileage.db import faults
from mileage.events.tachograph import importing, runs
from mileage.events.tachograph.source import Source
from mileage.notifications import sending, targets
from workers import runtime
from workers.app import MAIL, RECOMPUTE, RECORD, SEND_NOTIFICATION, TACHOGRAPH, app, queue_depths
from workers.kafka import statement_check
from workers.kafka.change_topic import ChangeTopic
from workers.monitoring import logs
from workers.monitoring.metrics import worker_metrics
from workers.tasks import mailing, periodic, routing

# A batch's chain of retries ends before the bridge's deadline, after which the bridge sends the batch again.
MAX_RETRIES = 6
FIRST_BACKOFF_S = 0.25
MAX_BACKOFF_S = 4
MAX_DOUBLINGS = 20
"""A notification is retried without end, and its power of two would outgrow a float."""

# A tachograph database may be away for a minute or two before its run fails.
SOURCE_RETRIES = 10
MAX_SOURCE_BACKOFF_S = 30

UPKEEP_SLICE_S = 2
"""Upkeep gives its process back this often, so that batches do not wait behind it."""
MAX_SLICES = 15
"""How many slices of upkeep one beat leads to."""
MAP_SLICES = 3
"""A live fleet's speed map is never finished, so it gets only the first few, and those only while no batch waits."""

log = logging.getLogger(__name__)
_decode_batch = msgpack.Decoder(list[Arrival]).decode
_decode_continuation = msgpack.Decoder(continuity.Continuation).decode
_change_topic = cache(ChangeTopic)


@app.task(name=RECORD, bind=True, max_retries=MAX_RETRIES, throws=(MileageError,), resultrepr_maxsize=80)
def record(self: Task[..., Any], batch: bytes, shard: int, continuation: bytes | None = None) -> dict[str, Any]:
    """Store a batch, unless the database lacks earlier ones. Then the result says how far it has them."""
    with logs.about(task_id=self.request.id, shard=shard), _retrying(self):
        began = time.monotonic()
        arrivals = _decode_batch(batch)
        if continuation:
            stored_so_far = continuity.follow_on(runtime.store(), _decode_continuation(continuation))
            if stored_so_far is not None:
                return {"behind": msgpack.encode(stored_so_far)}
        if not arrivals:
            return {"new": 0, "repeated": 0, "refused": 0}
        receipt = record_isolating(runtime.store(), arrivals)
        refused = sum(len(refusal.arrival.points) for refusal in receipt.refusals)
        worker_metrics().observe(receipt, refused, time.monotonic() - began)
        log.debug("Stored %d new points of %d vehicles", receipt.new, len(arrivals))
    result: dict[str, Any] = {"new": receipt.new, "repeated": receipt.repeated, "refused": refused}
    if refused:
        result["refusals"] = pack_refusals(receipt.refusals)
    return result


@app.task(name=RECOMPUTE, bind=True, max_retries=MAX_RETRIES, throws=(MileageError,), resultrepr_maxsize=0)
def recompute(self: Task[..., Any], job: bytes, dry_run: bool) -> bytes:
    """Measure some days of one vehicle again. The job and its outcome are MessagePack."""
    with logs.about(task_id=self.request.id), _retrying(self):
        outcome = recomputing.recompute(runtime.store(), msgpack.decode(job, type=recomputing.Job), dry_run)
    return msgpack.encode(outcome)


@app.task(name=periodic.UPKEEP.task, bind=True, max_retries=0, throws=(MileageError,), ignore_result=True)
def upkeep(self: Task[..., Any], slice_number: int = 1, looked_s: int = 0) -> dict[str, int]:
    """Work for one slice, and queue another if more is due. The next beat takes over from the last."""
    with logs.about(task_id=self.request.id), _retrying(self):
        done = upkeep_rounds.UpkeepProgress(looked_s=looked_s)

        def run_round() -> bool:
            maps = slice_number <= MAP_SLICES and not _are_batches_waiting()
            return upkeep_rounds.run_round(runtime.store(), clock.now_s(), done, maps=maps)

        has_more = _work_for_a_slice(run_round)
        if slice_number == 1:
            _look_for_lost_statements()
    if has_more and slice_number < MAX_SLICES:
        self.apply_async(kwargs={"slice_number": slice_number + 1, "looked_s": done.looked_s})
    return {"compacted": done.compacted, "sealed": done.sealed}


@app.task(name=periodic.FOLLOW.task, bind=True, max_retries=0, throws=(MileageError,), ignore_result=True)
def follow(self: Task[..., Any]) -> dict[str, int]:
    """Bring the fleet summary and the jobs up to date, and publish the changes. The next beat does what is left."""
    store = runtime.store()
    published = 0
    with logs.about(task_id=self.request.id), _retrying(self):
        need = catching_up.BESIDE_WAITING_BATCHES if _are_batches_waiting() else catching_up.IN_THE_BACKGROUND
        catching_up.catch_up(store, need)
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
    store = runtime.store()
    try:
        with logs.about(task_id=self.request.id), _retrying(self, MAX_SOURCE_BACKOFF_S):
            with closing(Source(store.settings)) as source:
                has_more = _work_for_a_slice(lambda: importing.step(store, source, run))
            (state,) = runs.listed(store, run)
    except MileageError as error:
        runs.fail(store, run, str(error))
        raise
    if has_more:
        self.apply_async((run,))
    return {name: state[name] for name in ("status", "received", "stored")}


@app.task(name=periodic.TACHOGRAPH_DUE.task, bind=True, max_retries=0, throws=(MileageError,), ignore_result=True)
def tachograph_due(self: Task[..., Any]) -> list[int]:
    """Queue a task for each tachograph run that is due, and return the runs."""
    with logs.about(task_id=self.request.id), _retrying(self):
        due = runs.due(runtime.store(), clock.now_ms())
    for run in due:
        tachograph.apply_async((run,))
    return due


@app.task(name=periodic.NOTIFY.task, bind=True, max_retries=0, throws=(MileageError,), ignore_result=True)
def notify(self: Task[..., Any]) -> list[int]:
    """Queue a task for each target whose message is due, and return their positions."""
    queued = []
    with logs.about(task_id=self.request.id), _retrying(self):
        for target in targets.configured(runtime.settings()):
            if turn := sending.take_turn(runtime.store(), target):
                send_notification.apply_async((target.position, turn), **_shown_as(target))
                queued.append(target.position)
    return queued


@app.task(name=SEND_NOTIFICATION, bind=True, max_retries=None, throws=(MileageError,), ignore_result=True)
def send_notification(self: Task[..., Any], position: int, turn: int) -> dict[str, int]:
    """Tell a target what is new, and retry until it has taken that. If this task is lost, `notify` queues another."""
    target = next((each for each in targets.configured(runtime.settings()) if each.position == position), None)
    if target is None:
        raise MileageError(Message("this worker has other MILEAGE_NOTIFY_URLS than the rest: give all the same"))
    with logs.about(task_id=self.request.id):
        with _retrying(self):
            told, failure = sending.send(runtime.store(), target, turn)
        if failure:
            log.warning("It will be tried again in %.0f s: %s", failure.wait_s, failure.why)
            cause = MileageError(failure.why)
            raise self.retry((position, failure.turn), exc=cause, countdown=failure.wait_s, **_shown_as(target))
        if told:
            log.info("Told %s of %s", target.name, counted(told, "finding"))
    return {"told": told}


@app.task(name=MAIL, bind=True, max_retries=None, throws=(MileageError,), ignore_result=True)
def mail(self: Task[..., Any], numbers: list[int]) -> dict[str, list[int]]:
    """Mail these documents for one slice, and queue another if more are due. Retry until none waits."""
    shown: dict[str, Any] = {"argsrepr": mailing.summary(numbers)}
    with logs.about(task_id=self.request.id):
        with _retrying(self):
            done = mail_delivery.deliver_due(runtime.store(), numbers, UPKEEP_SLICE_S)
        if done.next_in_s is not None and done.problem:
            log.warning("Mail will be tried again in %.0f s: %s", done.next_in_s, done.problem)
            raise self.retry(exc=MileageError(done.problem), countdown=done.next_in_s, **shown)
    if done.next_in_s is not None:
        self.apply_async((numbers,), countdown=done.next_in_s, **shown)
    return {"mailed": done.mailed, "not_mailed": done.given_up}


@app.task(name=periodic.MAIL_DUE.task, bind=True, max_retries=0, throws=(MileageError,), ignore_result=True)
def mail_due(self: Task[..., Any]) -> list[int]:
    """Queue a task for the mails whose own was lost, and return their documents."""
    with logs.about(task_id=self.request.id), _retrying(self):
        numbers = mail_delivery.forsaken(runtime.store())
    if numbers:
        mailing.hand_over(numbers)
    return numbers


def _shown_as(target: targets.Target) -> dict[str, Any]:
    """The option by which Flower shows the target's name in the place of a task's arguments."""
    return {"argsrepr": str(target.name)}


def _are_batches_waiting() -> bool:
    """Whether the workers have more points to store than free processes. What can wait then gives way."""
    return any(queue_depths([routing.queue_of(shard) for shard in range(runtime.settings().mileage_shards)]))


def _work_for_a_slice(step: Callable[[], bool]) -> bool:
    """Call `step` until it returns that nothing is left, or the slice is over. Returns whether more is left."""
    deadline = time.monotonic() + UPKEEP_SLICE_S
    while step():
        if time.monotonic() >= deadline:
            return True
    return False


def _look_for_lost_statements() -> None:
    """Read a little of the topic at a time, so that a close has little left to read."""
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
        cause = MileageError(verbatim(faults.describe(error)))
        if not faults.is_passing(error):
            log.error("The task failed: %s", cause, exc_info=not faults.is_expected(error))
            raise cause from None
        retries = task.request.retries
        wait_s = min(max_backoff_s, FIRST_BACKOFF_S * 2 ** min(retries, MAX_DOUBLINGS)) * random.uniform(0.5, 1)
        log.warning("Try %d failed: %s", retries + 1, cause)
        worker_metrics().retries.inc()
        summary: dict[str, Any] = {"argsrepr": getattr(task.request, "argsrepr", None)}  # else it shows the batch
        raise task.retry(exc=cause, countdown=wait_s, **summary) from None
