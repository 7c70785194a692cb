"""Deriving a vehicle's jobs from its timeline. This is where a job's progress is worked out for good.

Say that a late point changes the timeline from 10:00 on. A job that was over by then is left alone. A job that began
at 08:00 and is still open keeps its visits from before 10:00, and is followed along the timeline from there. Its
metres are then read off the timeline afresh, from 08:00 to its end.
"""

from collections.abc import Iterator
from copy import deepcopy
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.days import day_table
from mileage.days.store import Store
from mileage.distance.pieces import END_MS
from mileage.jobs import job_progress, job_schema, job_table, live_days
from mileage.jobs.rules import steps, visits
from mileage.jobs.rules.job import Job, Progress, Seen
from mileage.timeline import vehicle_days
from mileage.timeline.timeline import Timeline

_JOB = job_schema.jobs.c


class Derived(NamedTuple):
    """The result for one vehicle. None of it is stored yet."""

    vehicle: str
    before: dict[str, Progress]
    """By id, the stored progress of the jobs that the change may have touched."""
    queue: list[Progress]
    """Those jobs as they are now, in order. All that are not over are among them."""
    seen: Seen | None
    last_day: date
    """No point after this date concerns its jobs."""
    free_ms: int
    """When the jobs before these had ended."""


def derive(store: Store, connection: sa.Connection, changed_ms: dict[str, int]) -> Iterator[Derived]:
    """Derive each of these vehicles, from the instant up to which nothing of it has changed. 0 derives all afresh.

    It writes nothing. The connection must be a snapshot.
    """
    keys = list(changed_ms)
    sealed_until_ms = _sealed_until_ms(store, connection, changed_ms)
    for vehicle in vehicle_days.read(store, connection, keys):
        timeline = Timeline(vehicle.with_positions())
        yield _derive_vehicle(connection, timeline, changed_ms[vehicle.key], sealed_until_ms.get(vehicle.key, 0))


def with_its_silence(timeline: Timeline, changed_ms: int) -> int:
    """From when a change at this instant matters. It also moves the way to it from each source's report before."""
    if not 0 < changed_ms < END_MS:
        return max(0, changed_ms)
    since_ms = changed_ms
    for source in timeline.sources.values():
        report_before_ms, report_after_ms = source.reports_around(changed_ms - 1)
        if report_before_ms and report_after_ms:
            since_ms = min(since_ms, report_before_ms)
    return since_ms


def _derive_vehicle(connection: sa.Connection, timeline: Timeline, changed_ms: int, sealed_until_ms: int) -> Derived:
    vehicle = timeline.key

    # 1. Find the jobs that the change may have touched, and their stored progress.
    since_ms = with_its_silence(timeline, changed_ms)
    not_over = job_progress.queues(connection, [vehicle], since_ms)[vehicle]
    before = {progress.job.id: progress for progress in not_over}
    jobs = _touched_jobs(connection, vehicle, list(before), since_ms)
    before |= job_progress.of_jobs(connection, [job.id for job in jobs if job.id not in before])

    # 2. Follow them in order, since each begins when the one before it has ended.
    # What a sealed day once showed cannot be found again, so it stands.
    replay_from_ms = max(since_ms, sealed_until_ms)
    first_free_ms = job_progress.free_before_ms(connection, jobs[0]) if jobs else 0
    free_ms: int | None = first_free_ms
    queue = []
    for job in jobs:
        progress, free_ms = _follow_job(timeline, job, before.get(job.id), free_ms, replay_from_ms)
        queue.append(progress)

    # 3. Note where the vehicle is, so that live points can carry on from there.
    seen = _last_seen(timeline)
    return Derived(vehicle, before, queue, seen, _last_day(timeline, queue, first_free_ms), first_free_ms)


def _sealed_until_ms(store: Store, connection: sa.Connection, changed_ms: dict[str, int]) -> dict[str, int]:
    """The end of each vehicle's last sealed day. It looks only at those whose change may lie before that."""
    newest = day_table.newest_sealed(connection)
    if not newest:
        return {}
    newest_end_ms = store.calendar.end_ms(newest)
    vehicles = [vehicle for vehicle, from_ms in changed_ms.items() if from_ms <= newest_end_ms]
    sealed_days = day_table.sealed(connection, vehicles, date.min, date.max)
    return {vehicle: store.calendar.end_ms(max(days)) for vehicle, days in sealed_days.items()}


def _touched_jobs(connection: sa.Connection, vehicle: str, ids_not_over: list[str], since_ms: int) -> list[Job]:
    """The vehicle's queue, from the first job that was not over at that instant or that starts after it."""
    of_vehicle = _JOB.vehicle_key == vehicle
    touched = job_table.read(connection, of_vehicle, (_JOB.started_ms >= since_ms) | _JOB.id.in_(ids_not_over))
    if not touched or touched[0].started_ms >= since_ms:
        return touched
    # A job that was ended while it waited is over, and yet may lie among them.
    first = touched[0]
    later = job_table.read(connection, of_vehicle, _JOB.started_ms >= first.started_ms)
    return later[later.index(first) :]


def _follow_job(
    timeline: Timeline, job: Job, stored: Progress | None, free_ms: int | None, replay_from_ms: int
) -> tuple[Progress, int | None]:
    """The job's progress, and when the vehicle is free after it. See `visits.follow` for `free_ms`."""
    if stored and _differs_at_most_by_customer(stored.job, job):
        progress = structs.replace(deepcopy(stored), job=job)
        was_over = progress.last_ms < replay_from_ms
    else:
        progress = Progress(job)
        was_over = False
    begun_before_ms = progress.begun_ms

    # A job that was over needs no piece, unless it now begins at another time, which `follow` sees for itself.
    follow_from_ms = END_MS if was_over else replay_from_ms - 1
    visits.rewind(progress, replay_from_ms)
    free_after_ms = visits.follow([progress], free_ms, timeline.pieces, follow_from_ms)

    if not was_over or progress.begun_ms != begun_before_ms:
        progress.done_m = _done_m(timeline, progress)
    return progress, free_after_ms


def _differs_at_most_by_customer(old: Job, new: Job) -> bool:
    return structs.replace(old, customer=new.customer) == new


def _done_m(timeline: Timeline, progress: Progress) -> int:
    """The metres from the job's beginning to its end. An open job counts to the end of the newest report's day."""
    newest_ms = max(_newest_reports_ms(timeline).values(), default=0)
    if progress.begun_ms is None or not newest_ms:
        return 0
    until_ms = progress.end_ms or timeline.calendar.end_ms(timeline.calendar.date_of(newest_ms))
    if progress.begun_ms >= until_ms:
        return 0
    return timeline.distance(progress.begun_ms, until_ms).metres


def _newest_reports_ms(timeline: Timeline) -> dict[str, int]:
    """The time of each source's newest report, with the sources in the order of their priority."""
    found = {}
    for name, source in timeline.sources.items():
        newest_ms, _ = source.reports_around(END_MS - 1)
        if newest_ms:
            found[name] = newest_ms
    return found


def _last_seen(timeline: Timeline) -> Seen | None:
    """The newest day of the first source by priority that is still reporting, with the newest position of any."""
    newest_ms = _newest_reports_ms(timeline)
    if not newest_ms:
        return None
    max_gap_ms = timeline.vehicle.store.settings.estimate_rules().max_gap_s * 1000
    still_reporting_ms = max(newest_ms.values()) - max_gap_ms
    source = next(name for name, time_ms in newest_ms.items() if time_ms >= still_reporting_ms)

    newest_day = live_days.SourceDay(source, timeline.calendar.date_of(newest_ms[source]))
    rows = live_days.rows_from_the_day_before(timeline.vehicle.connection, {timeline.key: newest_day})[timeline.key]
    if not rows:
        return None
    day = rows[-1]
    position, position_ms = _newest_position(timeline)
    return Seen(source, day.date, day.distance_m, steps.two_days_m(rows), day.last_ms, position, position_ms)


def _newest_position(timeline: Timeline) -> steps.Whereabouts:
    newest = steps.Whereabouts(None, 0)
    for source in timeline.sources.values():
        if fix := source.last_fix():
            time_ms, position = fix
            if time_ms > newest.position_ms:
                newest = steps.Whereabouts(position, time_ms)
    return newest


def _last_day(timeline: Timeline, queue: list[Progress], free_ms: int) -> date:
    """The last day that matters to the vehicle's jobs: that of the first report after all of them were over."""
    over_ms = max([free_ms, *(progress.last_ms for progress in queue)])
    if over_ms == END_MS:
        return date.max
    if over_ms == 0:  # it has no jobs
        return date.min
    piece = next(timeline.pieces(over_ms, over_ms + 1))
    return piece.day or date.max
