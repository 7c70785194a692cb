"""Spreading a recompute over the workers."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from celery import states
from celery.result import denied_join_result
from msgspec import msgpack

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.corrections.recompute import Job, Outcome
from mileage.db import faults
from workers.app import RECOMPUTE, app
from workers.monitoring import checks

JOB_DEADLINE_S = 300


class _Sent(NamedTuple):
    job: Job
    task_id: str
    deadline: float
    """By the monotonic clock."""


def count_workers(settings: Settings) -> int:
    """How many workers answer within a second. With no broker in the settings there are none."""
    if not (settings.redis_host or settings.celery_broker_url):
        return 0
    checks.broker(settings)
    return len(app.control.ping(timeout=1) or ())


def recompute(jobs: Iterable[Job], dry_run: bool, window: int) -> Iterator[Outcome]:
    """Have the workers do these jobs, and yield each outcome as it comes. It raises if one fails or takes too long.

    Only `window` jobs are out at once, so that live batches keep their turn.
    """
    waiting = deque(jobs)
    out: list[_Sent] = []
    while waiting or out:
        while waiting and len(out) < window:
            out.append(_send(waiting.popleft(), dry_run))
        time.sleep(0.005)
        for sent in list(out):
            outcome = _outcome(sent)
            if outcome is not None:
                out.remove(sent)
                yield outcome


def _send(job: Job, dry_run: bool) -> _Sent:
    summary = f"{job.vehicle} from {job.first} to {job.last}"
    with denied_join_result():
        task = app.send_task(RECOMPUTE, (msgpack.encode(job), dry_run), argsrepr=summary)
    return _Sent(job, task.id, time.monotonic() + JOB_DEADLINE_S)


def _outcome(sent: _Sent) -> Outcome | None:
    """None while it may still come."""
    meta = app.backend.get_task_meta(sent.task_id, cache=False)
    if meta["status"] == states.SUCCESS:
        return msgpack.decode(meta["result"], type=Outcome)
    if meta["status"] in states.READY_STATES or time.monotonic() > sent.deadline:
        why = faults.describe(meta["result"]) if meta["result"] else "no worker answered"
        message = Message(
            "{vehicle} was not recomputed ({why}): running this again is safe", vehicle=sent.job.vehicle, why=why
        )
        raise MileageError(message)
    return None
