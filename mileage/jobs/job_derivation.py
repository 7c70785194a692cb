"""A vehicle's jobs as its timeline gives them. What lies before the first change is kept, and not replayed."""

from collections.abc import Iterator
from copy import deepcopy
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.core import clock
from mileage.days import day_table
from mileage.days.store import Store
from mileage.distance.pieces import END_MS
from mileage.jobs import job_progress, job_schema, job_table
from mileage.jobs.rules import visits
from mileage.jobs.rules.job import Job, Progress, Seen
from mileage.timeline import vehicle_days
from mileage.timeline.timeline import Timeline

_JOB = job_schema.jobs.c


class Derived(NamedTuple):
    vehicle: str
    before: dict[str, Progress]
    """By id, the stored ones that it looked at."""
    queue: list[Progress]
    """What they are now. All that are not over are among them."""
    seen: Seen | None
    reach: date
    free_ms: int
    """When the jobs before these had ended."""


def derive(store: Store, connection: sa.Connection, changed_ms: dict[str, int]) -> Iterator[Derived]:
    """For each vehicle, from the instant up to which nothing has changed. The connection must be a snapshot."""
    keys, today = list(changed_ms), clock.today(store.calendar.zone)
    sealed_until = day_table.newest_sealed(connection)
    old = [key for key in keys if sealed_until and changed_ms[key] <= store.calendar.end_ms(sealed_until)]
    sealed = day_table.sealed(connection, old, date.min, date.max)
    for vehicle in vehicle_days.read(store, connection, keys, None, (today, today) if len(keys) > 1 else None):
        timeline = Timeline(vehicle)
        since_ms = with_its_silence(timeline, changed_ms[vehicle.key])
        stored = job_progress.queues(connection, [vehicle.key], since_ms)[vehicle.key]
        before = {each.job.id: each for each in stored}
        is_touched = (_JOB.started_ms >= since_ms) | _JOB.id.in_(before)
        first = job_table.read(connection, _JOB.vehicle_key == vehicle.key, is_touched)
        given = _from_the_first(connection, vehicle.key, first, since_ms)
        before |= job_progress.of_jobs(connection, [job.id for job in given if job.id not in before])
        sealed_ms = store.calendar.end_ms(max(sealed[vehicle.key])) if vehicle.key in sealed else 0
        free_ms = job_progress.free_ms(connection, vehicle.key, (given[0].started_ms, given[0].id)) if given else 0
        queue = list(_followed(timeline, given, before, free_ms, since_ms, sealed_ms))
        yield Derived(vehicle.key, before, queue, _seen(timeline), _reach(timeline, queue, free_ms), free_ms)


def with_its_silence(timeline: Timeline, changed_ms: int) -> int:
    """A changed day moves the way to it from each source's report before."""
    if not 0 < changed_ms < END_MS:
        return max(0, changed_ms)
    around = (source.reports_around(changed_ms - 1) for source in timeline.sources.values())
    return min([changed_ms, *(last_ms for last_ms, next_ms in around if last_ms and next_ms)])


def _from_the_first(connection: sa.Connection, vehicle: str, touched: list[Job], since_ms: int) -> list[Job]:
    """A job that was ended while it waited may lie among them."""
    if not touched or touched[0].started_ms >= since_ms:
        return touched
    later = job_table.read(connection, _JOB.vehicle_key == vehicle, _JOB.started_ms >= touched[0].started_ms)
    return later[later.index(touched[0]) :]


def _followed(
    timeline: Timeline, given: list[Job], before: dict[str, Progress], first_ms: int, since_ms: int, sealed_ms: int
) -> Iterator[Progress]:
    """What a sealed day once showed cannot be found again, so it stands."""
    free_ms: int | None = first_ms
    for job in given:
        old = before.get(job.id)
        is_same = old and structs.replace(old.job, customer=job.customer) == job
        progress = structs.replace(deepcopy(old), job=job) if old and is_same else Progress(job)
        was_begun_ms, is_over = progress.begun_ms, is_same and progress.last_ms < max(since_ms, sealed_ms)
        visits.rewind(progress, from_ms := max(since_ms, sealed_ms))
        free_ms = visits.follow([progress], free_ms, timeline.pieces, END_MS if is_over else from_ms - 1)
        if not is_over or progress.begun_ms != was_begun_ms:
            progress.done_m = _done_m(timeline, progress)
        yield progress


def _done_m(timeline: Timeline, progress: Progress) -> int:
    newest_ms = max((source.reports_around(END_MS - 1)[0] or 0 for source in timeline.sources.values()), default=0)
    until_ms = progress.end_ms or timeline.calendar.end_ms(timeline.calendar.date_of(newest_ms))
    if progress.begun_ms is None or progress.begun_ms >= until_ms or not newest_ms:
        return 0
    return timeline.distance(progress.begun_ms, until_ms).metres


def _seen(timeline: Timeline) -> Seen | None:
    """Of the first source by priority that is still reporting, and with the newest position of any."""
    gap_ms = timeline.vehicle.store.settings.estimate_rules().max_gap_s * 1000
    newest = {name: ms for name, each in timeline.sources.items() if (ms := each.reports_around(END_MS - 1)[0])}
    if not newest:
        return None
    source = next(name for name, time_ms in newest.items() if time_ms >= max(newest.values()) - gap_ms)
    day = timeline.calendar.date_of(newest[source])
    rows = job_progress.day_rows(timeline.vehicle.connection, {timeline.key: (source, day)})[timeline.key]
    if not rows:
        return None
    fixes = [fix for each in timeline.sources.values() if (fix := each.last_fix())]
    position_ms, position = max(fixes, key=lambda fix: fix[0]) if fixes else (0, None)
    two_days_m = sum(row.distance_m for row in rows if row.date >= rows[-1].date - timedelta(1))
    return Seen(source, rows[-1].date, rows[-1].distance_m, two_days_m, rows[-1].last_ms, position, position_ms)


def _reach(timeline: Timeline, queue: list[Progress], free_ms: int) -> date:
    """Up to the day of the report after its last job was over."""
    if (last_ms := max([free_ms, *(each.last_ms for each in queue)])) == END_MS:
        return date.max
    piece = next(timeline.pieces(last_ms, last_ms + 1))
    return (piece.day or date.max) if last_ms else date.min
