"""A customer's jobs, followed only while it had their vehicle.

A job belongs to the rental in which it starts, or else to the next one. It waits only for the jobs that start in that
rental, and stays as it was when the rental ends. Stored progress is used as far as it rests on that rental alone.
"""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.identity import folded_name
from mileage.days import day_table
from mileage.days.day import Spans
from mileage.days.store import Store
from mileage.distance.pieces import END_MS
from mileage.jobs import job_progress, job_schema, job_table
from mileage.jobs.job_derivation import with_its_silence
from mileage.jobs.rules import pace, visits
from mileage.jobs.rules.answer import Answer
from mileage.jobs.rules.forecast import forecasts
from mileage.jobs.rules.job import Job, Progress, Seen
from mileage.timeline import rented, vehicle_days
from mileage.timeline.vehicle_days import VehicleDays

_JOB = job_schema.jobs.c


class HeldJob(NamedTuple):
    answer: Answer
    rental: tuple[int, int] | None
    """None if the customer does not have the vehicle at the job's start or later. It then shows no progress."""


def of_vehicle(store: Store, connection: sa.Connection, customer: str, key: str, rentals: Spans) -> dict[str, HeldJob]:
    """By id, all of the customer's jobs on the vehicle. `customer` is a folded name, and the connection a snapshot."""
    starts_in_rental = [_JOB.started_ms.between(start_ms, end_ms - 1) for start_ms, end_ms in rentals]
    by_rental = defaultdict[tuple[int, int] | None, list[Job]](list)
    for job in job_table.read(
        connection, _JOB.vehicle_key == key, sa.or_(_JOB.customer == customer, *starts_in_rental)
    ):
        by_rental[next((each for each in rentals if job.started_ms < each[1]), None)].append(job)

    found = {job.id: HeldJob(Answer(Progress(job), None, None), None) for job in by_rental.pop(None, [])}
    for rental, given in by_rental.items():
        own = {job.id for job in given if folded_name(job.customer) == customer}
        if rental and own:
            answers = _Rental(next(vehicle_days.read(store, connection, [key])), *rental).answers(given)
            found |= {each.progress.job.id: HeldJob(each, rental) for each in answers if each.progress.job.id in own}
    return found


class _Rental:
    def __init__(self, vehicle: VehicleDays, start_ms: int, end_ms: int) -> None:
        self._connection = vehicle.connection
        self._start_ms = start_ms
        self._end_ms = end_ms
        self._timeline = rented.timeline_of(vehicle, ((start_ms, end_ms),))
        self._stored_from_ms, self._stored_until_ms = self._where_stored_progress_holds()

    def answers(self, given: list[Job]) -> Iterator[Answer]:
        """ETAs take the default pace, since the fleet's is learned from other customers' trips."""
        stored = job_progress.of_jobs(self._connection, [job.id for job in given])
        queues = [[job] for job in given if job.started_ms < self._start_ms]
        queues.append([job for job in given if job.started_ms >= self._start_ms])
        followed = [self._followed(queue, stored) for queue in queues]
        seen = self._seen() if any(each.end_ms is None for queue in followed for each in queue) else None
        for queue in followed:
            expected = dict(forecasts(queue, seen, pace.DEFAULT))
            yield from (Answer(each, expected.get(each.job.id), seen) for each in queue)

    def _followed(self, queue: list[Job], stored: dict[str, Progress]) -> list[Progress]:
        pieces = rented.pieces(self._timeline, self._start_ms, self._end_ms)
        free_ms: int | None = 0
        found = []
        for job in queue:
            progress = self._kept(job, stored.get(job.id), free_ms)
            is_over = progress.begun_ms is not None and progress.last_ms < self._stored_until_ms
            visits.rewind(progress, self._stored_until_ms)
            free_ms = visits.follow([progress], free_ms, pieces, END_MS if is_over else self._stored_until_ms - 1)
            if progress.begun_ms is not None and not is_over:
                from_ms = max(progress.begun_ms, self._start_ms)
                until_ms = min(progress.end_ms or END_MS, self._end_ms)
                progress.done_m = rented.metres(self._timeline, from_ms, until_ms)
            found.append(progress)
        return found

    def _kept(self, job: Job, stored: Progress | None, free_ms: int | None) -> Progress:
        """The stored progress if it began at the same instant and inside the rental, or else none yet."""
        if stored is None or stored.job != job or free_ms is None:
            return Progress(job)
        begun_ms = max(free_ms, job.started_ms)
        return deepcopy(stored) if stored.begun_ms == begun_ms >= self._stored_from_ms else Progress(job)

    def _where_stored_progress_holds(self) -> tuple[int, int]:
        """Between the pieces that cross the rental's edges, and before any change that is yet to be followed.

        What a sealed day once showed cannot be found again, so there it holds up to the edges.
        """
        timeline = self._timeline
        from_ms = next(timeline.pieces(self._start_ms - 1, self._start_ms)).end_ms
        until_ms = END_MS
        if self._end_ms < END_MS:
            until_ms = next(timeline.pieces(self._end_ms - 1, self._end_ms)).start_ms
        if watch := job_progress.watches(self._connection, [timeline.key]).get(timeline.key):
            until_ms = min(until_ms, with_its_silence(timeline, watch.changed_ms))
        if sealed := day_table.sealed(self._connection, [timeline.key], date.min, date.max).get(timeline.key):
            sealed_ms = timeline.calendar.end_ms(max(sealed))
            if self._start_ms < sealed_ms:
                return self._start_ms, max(until_ms, min(sealed_ms, self._end_ms))
        return from_ms, until_ms

    def _seen(self) -> Seen | None:
        """With only the position, which is all that an answer takes from it."""
        fix = rented.last_fix(self._timeline, self._start_ms, self._end_ms)
        if fix is None:
            return None
        return Seen("", self._timeline.calendar.date_of(fix.time_ms), 0, 0, fix.time_ms, fix.position, fix.time_ms)
