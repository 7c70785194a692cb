"""The one list of periodic jobs.

Beat sends each to the workers, as the task of that name in `definitions`. A web server that has no workers does them
itself.
"""

import itertools
import logging
import math
import time
from collections.abc import Callable
from typing import NamedTuple

from mileage.billing import mail_delivery
from mileage.changes import catching_up
from mileage.core import clock
from mileage.core.settings import Settings
from mileage.days import upkeep
from mileage.days.store import Store
from mileage.db import faults
from mileage.events.tachograph import importing, runs
from mileage.notifications import sending, targets

WITHOUT_WORKERS_EVERY_S = 10
"""With no workers, no job is done more often than this."""

log = logging.getLogger(__name__)


def _always(settings: Settings) -> bool:
    return True


class PeriodicJob(NamedTuple):
    task: str
    every_s: int
    """How often beat sends it."""
    run_here: Callable[[Store], None]
    """Does it in this process. Its task differs in that it works in slices, and may use Kafka."""
    is_needed: Callable[[Settings], bool] = _always

    @property
    def queue(self) -> str:
        """Each has its own, so that the queue's depth tells beat whether one waits."""
        return self.task.replace("mileage.", "mileage.periodic.")


def _follow(store: Store) -> None:
    """Bring the fleet summary and the progress of jobs up to date, for a few seconds at most."""
    catching_up.catch_up(store, catching_up.IN_THE_BACKGROUND)


def _finish_upkeep(store: Store) -> None:
    done = upkeep.UpkeepProgress()
    while upkeep.run_round(store, clock.now_s(), done):
        time.sleep(0.01)


def _finish_tachograph_runs(store: Store) -> None:
    for run in runs.due(store, clock.now_ms()):
        importing.finish(store, run)


def _notify(store: Store) -> None:
    for target in targets.configured(store.settings):
        if failure := sending.send_here(store, target).failure:
            log.warning("It will be tried again in %.0f s: %s", failure.wait_s, failure.why)


def _finish_forsaken_mails(store: Store) -> None:
    mail_delivery.deliver_due(store, mail_delivery.forsaken(store), math.inf)


def _has_a_mail_server(settings: Settings) -> bool:
    return settings.mileage_smtp_url is not None


def _has_targets(settings: Settings) -> bool:
    return bool(targets.configured(settings))


def _has_a_tachograph_database(settings: Settings) -> bool:
    return bool(settings.tachograph_database_url)


FOLLOW = PeriodicJob("mileage.follow", 2, _follow)
UPKEEP = PeriodicJob("mileage.upkeep", 60, _finish_upkeep)
TACHOGRAPH_DUE = PeriodicJob("mileage.tachograph_due", 60, _finish_tachograph_runs, _has_a_tachograph_database)
NOTIFY = PeriodicJob("mileage.notify", 10, _notify, _has_targets)
MAIL_DUE = PeriodicJob("mileage.mail_due", 60, _finish_forsaken_mails, _has_a_mail_server)
JOBS = (FOLLOW, NOTIFY, UPKEEP, TACHOGRAPH_DUE, MAIL_DUE)


def may_have_workers(settings: Settings) -> bool:
    """Workers need Redis, or another broker that is outside this process."""
    if settings.redis_host:
        return True
    broker = settings.celery_broker_url
    return broker is not None and not broker.get_secret_value().startswith("memory:")


def needed_jobs(settings: Settings) -> list[PeriodicJob]:
    return [job for job in JOBS if job.is_needed(settings)]


def run_each_here(store: Store, round_number: int = 0) -> None:
    """Do each job of this round, in this process. The first has all. One that fails is logged, and stops no other."""
    for job in needed_jobs(store.settings):
        rounds_apart = max(1, job.every_s // WITHOUT_WORKERS_EVERY_S)
        if round_number % rounds_apart:
            continue
        try:
            job.run_here(store)
        except Exception as error:
            log.warning("Upkeep failed, and will be tried again: %s", faults.describe(error))


def run_without_workers(store: Store) -> None:
    """Do the jobs in this thread, for as long as the process lives."""
    for round_number in itertools.count():
        run_each_here(store, round_number)
        time.sleep(WITHOUT_WORKERS_EVERY_S)
