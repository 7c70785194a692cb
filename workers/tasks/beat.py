"""Beat's scheduler. It reads no wall clock, and its only state outside the process is the queues themselves.

A task with an expiry would be dropped by a worker whose clock is ahead of beat's. So none has one. Instead each
periodic task has a queue of its own, and is not sent while one waits there.
"""

import logging
import time
from datetime import UTC, datetime
from typing import Any

from celery import beat, schedules

from mileage.db import faults
from workers.app import queue_depths

log = logging.getLogger(__name__)


class Scheduler(beat.Scheduler):
    def setup_schedule(self) -> None:
        """Intervals go by the monotonic clock, so that setting the host's clock back puts nothing off."""
        for name, periodic in self.app.conf.beat_schedule.items():
            interval = schedules.schedule(periodic["schedule"], nowfun=_monotonic_now)
            self.add(name=name, task=periodic["task"], schedule=interval)

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        """Send a task that is due, unless one waits. If the broker is away, the next interval tries again."""
        queue = self.app.conf.task_routes[entry.task]["queue"]
        try:
            (waiting,) = queue_depths([queue], self.app)
        except Exception as error:  # each transport has errors of its own
            log.error("%s is not sent, since the broker cannot be used (%s)", entry.task, faults.describe(error))
            return
        if not waiting:
            super().apply_entry(entry, producer)


def _monotonic_now() -> datetime:
    return datetime.fromtimestamp(time.monotonic(), UTC)
