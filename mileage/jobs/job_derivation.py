"""Deriving a vehicle's jobs from its timeline. This is where a job's progress is worked out for good.

Say that a late point changes the timeline from 10:00 on. A job that was over by then is left alone. A job that began
at 08:00 and is still open keeps its visits from before 10:00, and is followed along the timeline from there. Its
metres are then read off the timeline afresh, from 08:00 to its end.
"""

from collections.abc import Container, Iterator
from copy import copy
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.days import day_table
from mileage.days.store import Store
from mileage.db.database import batched
from mileage.distance.pieces import END_MS, total_m
from mileage.jobs import job_progress, job_table, live_days
from mileage.jobs.rules import steps, visits
from mileage.jobs.rules.job import Job, Progress, Seen
from mileage.timeline import newest_days
from mileage.timeline.timeline import Timeline

VEHICLES_AT_ONCE = 100
"""The newest tracks of this many are held in memory together, still packed."""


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


class _Touched(NamedTuple):
    """The part of a vehicle's queue that a change may have touched."""

    jobs: list[Job]
    before: dict[str, Progress]
    free_ms: int
    """These two are as in `Derived`."""


def derive(store: Store, connection: sa.Connection, changed_ms: dict[str, int]) -> Iterator[Derived]:
    """Derive each of these vehicles, from the instant up to which nothing of it has changed. 0 derives all afresh.

    It writes nothing. The connection must be a snapshot.
    """
    for keys in batched(list(changed_ms), VEHICLES_AT_ONCE):
        yield from _derive_together(store, connection, {key: changed_ms[key] for key in keys})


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


def _derive_together(store: Store, connection: sa.Connection, changed_ms: dict[str, int]) -> Iterator[Derived]:
    """The vehicles share each query. Only one whose jobs reach back beyond its newest day needs any of its own."""
    vehicles = newest_days.read(store, connection, list(changed_ms))
    timelines = {vehicle.key: Timeline(vehicle.with_positions()) for vehicle in vehicles}

    # 1. Find the jobs that the changes may have touched, and their stored progress.
    since_ms = {key: with_its_silence(timeline, changed_ms[key]) for key, timeline in timelines.items()}
    touched = _touched(connection, since_ms)

    # 2. Note where each vehicle is, so that live points can carry on from there.
    seen = _last_seen(store, connection, timelines)

    # 3. Read the newest tracks. A job that starts after the last report needs none.
    under_way = [vehicle for vehicle in vehicles if _has_started(touched[vehicle.key].jobs, seen.get(vehicle.key))]
    newest_days.read_tracks(connection, under_way)

    # 4. Follow the jobs. What a sealed day once showed cannot be found again, so it stands.
    sealed_until_ms = _sealed_until_ms(store, connection, changed_ms)
    for key, part in touched.items():
        timeline = timelines.pop(key)  # so that its pieces are freed before the next are made
        queue = _follow_queue(timeline, part, replay_from_ms=max(since_ms[key], sealed_until_ms.get(key, 0)))
        yield Derived(key, part.before, queue, seen.get(key), _last_day(timeline, queue, part.free_ms), part.free_ms)


def _sealed_until_ms(store: Store, connection: sa.Connection, changed_ms: dict[str, int]) -> dict[str, int]:
    """The end of each vehicle's last sealed day. It looks only at those whose change may lie before that."""
    newest = day_table.newest_sealed(connection)
    if not newest:
        return {}
    newest_end_ms = store.calendar.end_ms(newest)
    vehicles = [vehicle for vehicle, from_ms in changed_ms.items() if from_ms <= newest_end_ms]
    sealed_days = day_table.sealed(connection, vehicles, date.min, date.max)
    return {vehicle: store.calendar.end_ms(max(days)) for vehicle, days in sealed_days.items()}


def _touched(connection: sa.Connection, since_ms: dict[str, int]) -> dict[str, _Touched]:
    """Each vehicle's queue, from the first job that was not over at its instant or that starts after it."""
    not_over = job_progress.queues_since(connection, since_ms)
    stored = {key: {progress.job.id: progress for progress in not_over[key]} for key in since_ms}

    starts_ms = job_table.starts_ms(connection, [job_id for of_vehicle in stored.values() for job_id in of_vehicle])
    from_ms = {}
    for key, instant_ms in since_ms.items():
        from_ms[key] = min([instant_ms, *(starts_ms.get(job_id, END_MS) for job_id in stored[key])])
    candidates = job_table.starting_from(connection, from_ms)
    jobs = {key: _from_the_first_touched(candidates[key], stored[key], since_ms[key]) for key in since_ms}

    # A job that was ended while it waited is over, and yet may lie among them.
    other_ids = [job.id for key in jobs for job in jobs[key] if job.id not in stored[key]]
    for job_id, progress in job_progress.of_jobs(connection, other_ids).items():
        stored[progress.job.vehicle][job_id] = progress

    free_ms = job_progress.free_before_ms(connection, [its_jobs[0] for its_jobs in jobs.values() if its_jobs])
    return {key: _Touched(jobs[key], stored[key], free_ms.get(key, 0)) for key in since_ms}


def _from_the_first_touched(jobs: list[Job], ids_not_over: Container[str], since_ms: int) -> list[Job]:
    for index, job in enumerate(jobs):
        if job.id in ids_not_over or job.started_ms >= since_ms:
            return jobs[index:]
    return []


def _has_started(jobs: list[Job], seen: Seen | None) -> bool:
    return bool(jobs) and seen is not None and jobs[0].started_ms <= seen.time_ms


def _follow_queue(timeline: Timeline, touched: _Touched, replay_from_ms: int) -> list[Progress]:
    """Follow the jobs in order, since each begins when the one before it has ended."""
    free_ms: int | None = touched.free_ms
    queue = []
    for job in touched.jobs:
        progress, free_ms = _follow_job(timeline, job, touched.before.get(job.id), free_ms, replay_from_ms)
        queue.append(progress)
    return queue


def _follow_job(
    timeline: Timeline, job: Job, stored: Progress | None, free_ms: int | None, replay_from_ms: int
) -> tuple[Progress, int | None]:
    """The job's progress, and when the vehicle is free after it. See `visits.follow` for `free_ms`."""
    if stored and _differs_at_most_by_customer(stored.job, job):
        progress = structs.replace(stored, job=job, visits=[copy(visit) for visit in stored.visits])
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
    return _metres(timeline, progress.begun_ms, until_ms)


def _metres(timeline: Timeline, from_ms: int, until_ms: int) -> int:
    """The metres of `Timeline.distance`. Within a day they need neither its row nor the doubts."""
    calendar = timeline.calendar
    day = calendar.date_of(from_ms)
    is_part_of_a_day = calendar.midnight_ms(day) < from_ms and until_ms <= calendar.end_ms(day)
    if not is_part_of_a_day or len(timeline.sources) != 1:
        return timeline.distance(from_ms, until_ms).metres
    measured_m = total_m(timeline.pieces(from_ms, until_ms), from_ms, until_ms)
    return measured_m + sum(adjusted.metres for adjusted in timeline.adjusted(from_ms, until_ms))


def _newest_reports_ms(timeline: Timeline) -> dict[str, int]:
    """The time of each source's newest report, with the sources in the order of their priority."""
    found = {}
    for name, source in timeline.sources.items():
        newest_ms, _ = source.reports_around(END_MS - 1)
        if newest_ms:
            found[name] = newest_ms
    return found


def _last_seen(store: Store, connection: sa.Connection, timelines: dict[str, Timeline]) -> dict[str, Seen]:
    """Each vehicle's newest day in its leading source, with the newest position of any. One with no day is left out."""
    max_gap_ms = store.settings.estimate_rules().max_gap_s * 1000
    days = {key: day for key, timeline in timelines.items() if (day := _leading_day(timeline, max_gap_ms))}
    rows = live_days.rows_from_the_day_before(connection, days)
    return {key: steps.seen_in(days[key].source, rows[key], _newest_position(timelines[key])) for key in rows}


def _leading_day(timeline: Timeline, max_gap_ms: float) -> live_days.SourceDay | None:
    """The newest day of the first source by priority that is still reporting."""
    newest_ms = _newest_reports_ms(timeline)
    if not newest_ms:
        return None
    still_reporting_ms = max(newest_ms.values()) - max_gap_ms
    source = next(name for name, time_ms in newest_ms.items() if time_ms >= still_reporting_ms)
    return live_days.SourceDay(source, timeline.calendar.date_of(newest_ms[source]))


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
