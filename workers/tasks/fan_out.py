"""Spreading a recompute over the workers."""

import time
from collections.abc import Iterable, Iterator

from celery import states
from celery.result import denied_join_result
from msgspec import msgpack

from mileage.core.errors import MileageError
from mileage.core.settings import Settings
from mileage.corrections.recompute import Job, Outcome
from mileage.db import faults
from workers.app import RECOMPUTE, app
from workers.monitoring import checks

JOB_DEADLINE_S = 300


def count_workers(settings: Settings) -> int:
    if not (settings.redis_host or settings.celery_broker_url):
        return 0
    checks.broker(settings)
    return len(app.control.ping(timeout=1) or ())


def recompute(jobs: Iterable[Job], dry_run: bool, window: int) -> Iterator[Outcome]:
    """Only `window` jobs are out at once, so that live batches keep their turn."""
    waiting, out = list(jobs)[::-1], dict[str, tuple[Job, float]]()
    while waiting or out:
        while waiting and len(out) < window:
            job = waiting.pop()
            summary = f"{job.vehicle} from {job.first} to {job.last}"
            with denied_join_result():
                task = app.send_task(RECOMPUTE, (msgpack.encode(job), dry_run), argsrepr=summary)
            out[task.id] = job, time.monotonic() + JOB_DEADLINE_S
        time.sleep(0.005)
        for task_id, (job, deadline) in list(out.items()):
            meta = app.backend.get_task_meta(task_id, cache=False)
            if meta["status"] == states.SUCCESS:
                del out[task_id]
                yield msgpack.decode(meta["result"], type=Outcome)
            elif meta["status"] in states.READY_STATES or time.monotonic() > deadline:
                why = faults.describe(meta["result"]) if meta["result"] else "no worker answered"
                raise MileageError(f"{job.vehicle} was not recomputed ({why}): running this again is safe")
