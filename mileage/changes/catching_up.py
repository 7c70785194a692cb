"""The one call by which a read or a write catches up with the change queue. The caller says only what it needs.

Upkeep, the publisher and a rebuild pace the queue's own work, and so call `sequencer` themselves.
"""

import logging
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from sqlalchemy.exc import DBAPIError

from mileage.changes import sequencer
from mileage.days.store import Store
from mileage.db import faults
from mileage.distance.pieces import END_MS
from mileage.findings import efforts, updating
from mileage.jobs import job_updates

log = logging.getLogger(__name__)


class Need(NamedTuple):
    jobs: job_updates.Effort | None = None
    """How long to spend on the progress of jobs. With any effort, the fleet summary is brought up to date too."""
    revisions: bool = False
    """Every change must have its number."""
    findings: efforts.Effort | None = None
    """How long to spend on the findings."""
    may_be_on_a_replica: bool = False
    """If the database refuses to write, the caller goes on with what is there."""


FOR_READING = Need(job_updates.READER, may_be_on_a_replica=True)
"""For jobs. What is left to derive shows as provisional."""
FOR_THE_FLEET = Need(job_updates.READER, findings=efforts.GLANCE, may_be_on_a_replica=True)
"""The same, with the findings that its badges show."""
FOR_READING_FINDINGS = Need(findings=efforts.READER, may_be_on_a_replica=True)
FOR_READING_MONTHS = Need(job_updates.READER, revisions=True, may_be_on_a_replica=True)
"""For billing, which tells by revisions what has changed since a close."""
FOR_EDITING_JOBS = Need(job_updates.WRITER)
"""An edit shows its effect when it returns."""
IN_THE_BACKGROUND = Need(job_updates.WORKER, findings=efforts.WORKER)
BESIDE_WAITING_BATCHES = Need(job_updates.WORKER, findings=efforts.BUSY_WORKER)
REVISIONS = Need(revisions=True)
ALL_JOBS = Need(job_updates.ALL)
FOR_BILLING_SOME = Need(job_updates.ALL, revisions=True)
"""For a few customers' documents, which derive those customers' findings by themselves."""
EVERYTHING = Need(job_updates.ALL, revisions=True, findings=efforts.ALL)


def catch_up(
    store: Store, need: Need, vehicles: Collection[str] | None = None, before_ms: int = END_MS, until: date = date.max
) -> None:
    """Take in the changes that are committed by now, as far as the need goes.

    The work on jobs may be kept to some vehicles, and to those that have changed by `before_ms`. That on
    findings may be kept to the days up to `until`.
    """
    try:
        if need.jobs is not None:
            job_updates.update_due(store, need.jobs, vehicles, before_ms)
        if need.revisions:
            sequencer.catch_up(store)
        if need.findings is not None:
            updating.update_due(store, need.findings, until)
    except DBAPIError as error:
        if not need.may_be_on_a_replica:
            raise
        log.warning("The newest changes may be missing: %s", faults.describe(error))
