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


class Rental(NamedTuple):
    start_ms: int
    end_ms: int


class RentedJob(NamedTuple):
    answer: Answer
    rental: Rental | None
    """None if the customer does not have the vehicle at the job's start or later. It then shows no progress."""


def of_vehicle(
    store: Store, connection: sa.Connection, customer: str, key: str, periods: Spans
) -> dict[str, RentedJob]:
    """By id, all of the customer's jobs on the vehicle, which it has rented for these periods.

    `customer` is a folded name, and the connection must be a snapshot.
    """
    rentals = [Rental(start_ms, end_ms) for start_ms, end_ms in periods]
    starts_in_a_rental = [_JOB.started_ms.between(rental.start_ms, rental.end_ms - 1) for rental in rentals]
    # The jobs of others are read too, since the customer's own may wait for them.
    jobs = job_table.read(connection, _JOB.vehicle_key == key, sa.or_(_JOB.customer == customer, *starts_in_a_rental))

    found: dict[str, RentedJob] = {}
    jobs_by_rental: dict[Rental, list[Job]] = defaultdict(list)
    for job in jobs:
        rental = next((each for each in rentals if job.started_ms < each.end_ms), None)
        if rental is None:
            found[job.id] = RentedJob(Answer(Progress(job), None, None), None)
        else:
            jobs_by_rental[rental].append(job)

    for rental, its_jobs in jobs_by_rental.items():
        own_ids = {job.id for job in its_jobs if folded_name(job.customer) == customer}
        if not own_ids:
            continue
        vehicle = next(vehicle_days.read(store, connection, [key]))
        for answer in _RentedVehicle(vehicle, rental).answers(its_jobs):
            if answer.progress.job.id in own_ids:
                found[answer.progress.job.id] = RentedJob(answer, rental)
    return found


class _RentedVehicle:
    """One vehicle during one rental, with its timeline cut to that rental."""

    def __init__(self, vehicle: VehicleDays, rental: Rental) -> None:
        self._connection = vehicle.connection
        self._start_ms = rental.start_ms
        self._end_ms = rental.end_ms
        self._timeline = rented.timeline_of(vehicle.with_positions(), (rental,))
        self._stored_from_ms, self._stored_until_ms = self._where_stored_progress_holds()

    def answers(self, jobs: list[Job]) -> Iterator[Answer]:
        """One for each job. ETAs take the default pace, since the fleet's is learned from other customers' trips."""
        stored = job_progress.of_jobs(self._connection, [job.id for job in jobs])
        # A job that starts before the rental waits for no other, and none waits for it.
        job_queues = [[job] for job in jobs if job.started_ms < self._start_ms]
        job_queues.append([job for job in jobs if job.started_ms >= self._start_ms])
        queues = [self._follow(job_queue, stored) for job_queue in job_queues]

        is_any_open = any(progress.end_ms is None for queue in queues for progress in queue)
        seen = self._last_seen() if is_any_open else None
        for queue in queues:
            forecast_by_id = forecasts(queue, seen, pace.DEFAULT)
            for progress in queue:
                yield Answer(progress, forecast_by_id.get(progress.job.id), seen)

    def _follow(self, jobs: list[Job], stored: dict[str, Progress]) -> list[Progress]:
        """The progress of one queue. It replays the timeline only from where the stored progress stops holding."""
        pieces = rented.pieces(self._timeline, self._start_ms, self._end_ms)
        free_ms: int | None = 0
        queue = []
        for job in jobs:
            progress = self._progress_to_start_from(job, stored.get(job.id), free_ms)
            was_over = progress.begun_ms is not None and progress.last_ms < self._stored_until_ms
            follow_from_ms = END_MS if was_over else self._stored_until_ms - 1
            visits.rewind(progress, self._stored_until_ms)
            free_ms = visits.follow([progress], free_ms, pieces, follow_from_ms)
            if progress.begun_ms is not None and not was_over:
                from_ms = max(progress.begun_ms, self._start_ms)
                until_ms = min(progress.end_ms or END_MS, self._end_ms)
                progress.done_m = rented.metres(self._timeline, from_ms, until_ms)
            queue.append(progress)
        return queue

    def _progress_to_start_from(self, job: Job, stored: Progress | None, free_ms: int | None) -> Progress:
        """A copy of the stored progress if it began at the same instant and inside the rental, or else none yet."""
        if stored is None or stored.job != job or free_ms is None:
            return Progress(job)
        begun_ms = max(free_ms, job.started_ms)
        if stored.begun_ms == begun_ms and begun_ms >= self._stored_from_ms:
            return deepcopy(stored)
        return Progress(job)

    def _where_stored_progress_holds(self) -> tuple[int, int]:
        """From and until when: between the pieces that cross the rental's edges, and before any underived change.

        What a sealed day once showed cannot be found again, so there it holds up to the edges.
        """
        timeline = self._timeline
        from_ms = next(timeline.pieces(self._start_ms - 1, self._start_ms)).end_ms
        until_ms = END_MS
        if self._end_ms < END_MS:
            until_ms = next(timeline.pieces(self._end_ms - 1, self._end_ms)).start_ms

        watch = job_progress.watches(self._connection, [timeline.key]).get(timeline.key)
        if watch:
            until_ms = min(until_ms, with_its_silence(timeline, watch.changed_ms))

        sealed_days = day_table.sealed(self._connection, [timeline.key], date.min, date.max).get(timeline.key)
        if sealed_days:
            sealed_until_ms = timeline.calendar.end_ms(max(sealed_days))
            if self._start_ms < sealed_until_ms:
                from_ms = self._start_ms
                until_ms = max(until_ms, min(sealed_until_ms, self._end_ms))
        return from_ms, until_ms

    def _last_seen(self) -> Seen | None:
        """Where the vehicle was last seen in the rental. It has only the position, which is all an answer needs."""
        fix = rented.last_fix(self._timeline, self._start_ms, self._end_ms)
        if fix is None:
            return None
        return Seen(
            source="",
            date=self._timeline.calendar.date_of(fix.time_ms),
            day_m=0,
            two_days_m=0,
            time_ms=fix.time_ms,
            position=fix.position,
            position_ms=fix.time_ms,
        )
