"""The sequencer's part for jobs: it marks whose progress is due, and takes live points in as steps.

Most live changes cost nothing, since the vehicle cannot have reached its next stop. Readers add the metres driven
since, from the day's row.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.changes import news
from mileage.changes.change_queue import EVERY_VEHICLE, About, Batch, Cause
from mileage.core import clock
from mileage.core.calendar import Calendar
from mileage.days.store import Store
from mileage.distance.pieces import END_MS
from mileage.jobs import job_progress, live_days
from mileage.jobs.job_progress import NOW, SOON, Watch
from mileage.jobs.rules import steps
from mileage.jobs.rules.answer import Answer
from mileage.jobs.rules.forecast import forecasts
from mileage.jobs.rules.job import Progress

SLIGHTLY_LATE_MS = 120_000
"""Points that are no later than this move little, and can wait."""
ANNOUNCE_EVERY_MS = 300_000
"""How often the change feed hears of a vehicle that only drives on."""
TAKES_OVER_AFTER_MS = 300_000
"""Another source has taken over if it reports this much later than the one that the watch has seen."""
EVENT_HEAD_START_MS = 3_600_000
"""A vehicle that has arrived or left is derived before those that have only driven on."""


class WatchedQueue(NamedTuple):
    watch: Watch
    queue: list[Progress]


class _LiveChange(NamedTuple):
    from_ms: int
    """The time of the earliest new point."""
    day_m: int
    """The day's metres after the change."""


_LiveChanges = dict[tuple[str, str], _LiveChange]
"""One vehicle's, by date and source."""


class Follower:
    """One round of the sequencer. Pass the round's batches through `reading`, and then call `finish`."""

    def __init__(self, store: Store, connection: sa.Connection) -> None:
        self._store = store
        self._connection = connection
        self._now_ms = clock.now_ms()
        self._are_there_jobs = job_progress.any_watched(connection)
        self._live: dict[str, _LiveChanges] = defaultdict(dict)
        self._written_from_ms: dict[str, int] = {}
        """By vehicle, the earliest instant that an import, a correction or an edit of jobs has changed."""
        self._with_edited_jobs: set[str] = set()

    def reading(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the same batches, and take in those that it has not had in an earlier round."""
        for batch in batches:
            if not batch.summarised:
                self._take_in_notes(batch)
                self._take_in_days(batch)
            yield batch

    def finish(self) -> None:
        """Mark the watches of the vehicles that changed, take the steps that are due, and store both."""
        everyone_from_ms = self._written_from_ms.pop(EVERY_VEHICLE, None)
        vehicles = {*self._written_from_ms, *self._live} if everyone_from_ms is None else None
        watches = job_progress.watches(self._connection, vehicles)
        for vehicle in self._with_edited_jobs - watches.keys():
            watches[vehicle] = Watch()

        changed: dict[str, Watch] = {}
        to_step: dict[str, Watch] = {}
        for vehicle, watch in watches.items():
            marks_before = _marks(watch)
            if everyone_from_ms is not None:
                watch.mark_due(NOW, everyone_from_ms)
            if vehicle in self._written_from_ms:
                watch.mark_due(NOW, self._written_from_ms[vehicle])
            if vehicle in self._live and self._mark_for_live_points(watch, self._live[vehicle]):
                to_step[vehicle] = watch
            if _marks(watch) != marks_before:
                changed[vehicle] = watch
        changed |= self._take_steps(to_step)
        job_progress.write_watches(self._connection, changed)

    def _take_in_notes(self, batch: Batch) -> None:
        for note in batch.notes:
            if note.about not in (About.JOBS, About.TIMELINE):
                continue
            self._note_a_write(note.name, note.from_ms)
            if note.about == About.JOBS:
                self._are_there_jobs = True
                self._with_edited_jobs.add(note.name)

    def _take_in_days(self, batch: Batch) -> None:
        if not self._are_there_jobs:
            return
        for shown, from_ms in zip(batch.days, batch.points_from_ms, strict=False):
            day, source, vehicle, _counted_in, day_m, *_ = shown
            if batch.cause == Cause.LIVE:
                earlier = self._live[vehicle].get((day, source))
                earliest_ms = min(from_ms, earlier.from_ms if earlier else END_MS)
                self._live[vehicle][day, source] = _LiveChange(earliest_ms, day_m)
            else:
                self._note_a_write(vehicle, self._store.calendar.midnight_ms(date.fromisoformat(day)))

    def _note_a_write(self, vehicle: str, from_ms: int) -> None:
        self._written_from_ms[vehicle] = min(from_ms, self._written_from_ms.get(vehicle, END_MS))

    def _mark_for_live_points(self, watch: Watch, changes: _LiveChanges) -> bool:
        """Mark the watch as due: soon if only the track will do, or else when there is time.

        Returns whether a step should be taken meanwhile.
        """
        seen = watch.seen
        is_step_due = False
        for (day_text, source), change in changes.items():
            day = date.fromisoformat(day_text)
            if day > watch.last_day:
                continue
            due_ms = SOON if _needs_the_track(watch, day, source, change.from_ms) else self._now_ms
            watch.mark_due(due_ms, self._store.calendar.midnight_ms(day))
            if seen and source == seen.source:
                has_got_there = self._now_ms >= watch.next_step.from_ms and change.day_m >= watch.next_step.from_day_m
                if has_got_there or day != seen.date:
                    is_step_due = True
        can_wait = watch.due_ms is not None and watch.due_ms > SOON
        return is_step_due and can_wait

    def _take_steps(self, watches: dict[str, Watch]) -> dict[str, Watch]:
        """Move these vehicles' open jobs on, and store their progress. Returns the watches that have changed."""
        step_by_vehicle = self._steps_of_those_that_moved(watches)
        queues = job_progress.queues(self._connection, step_by_vehicle)
        rules = self._store.settings.estimate_rules()
        stepped: list[Progress] = []
        to_announce: dict[str, WatchedQueue] = {}
        for vehicle, step in step_by_vehicle.items():
            watch = watches[vehicle]
            queue = queues[vehicle]
            events_before = _events(queue)
            begun_before = {progress.job.id for progress in queue if progress.begun_ms}
            if not steps.take(queue, step, rules):
                watch.mark_due(SOON, END_MS)
                continue
            stepped += [progress for progress in queue if progress.begun_ms or progress.job.id in begun_before]
            watch.seen = step.after
            set_live_thresholds(watch, queue, self._store.calendar)

            has_event = _events(queue) != events_before
            if has_event:
                watch.mark_due(self._now_ms - EVENT_HEAD_START_MS, END_MS)
            if has_event or watch.announced_ms < self._now_ms - ANNOUNCE_EVERY_MS:
                watch.announced_ms = self._now_ms
                to_announce[vehicle] = WatchedQueue(watch, queue)
        job_progress.write(self._connection, stepped)
        announce(self._store, self._connection, to_announce)
        return {vehicle: watches[vehicle] for vehicle in step_by_vehicle}

    def _steps_of_those_that_moved(self, watches: dict[str, Watch]) -> dict[str, steps.Step]:
        seen_by_vehicle = {vehicle: watch.seen for vehicle, watch in watches.items() if watch.seen}
        days = {vehicle: live_days.SourceDay(seen.source, seen.date) for vehicle, seen in seen_by_vehicle.items()}
        found = {}
        for vehicle, rows in live_days.rows_from_the_day_before(self._connection, days).items():
            step = steps.step_since(seen_by_vehicle[vehicle], rows)
            if step.has_moved:
                found[vehicle] = step
        return found


def set_live_thresholds(watch: Watch, queue: list[Progress], calendar: Calendar) -> None:
    """Set the two thresholds that the vehicle's next live points are held against.

    `steady_ms` moves up to just before the newest thing that has happened: a job's beginning, an arrival, a departure
    or midnight. A point from before it needs the track. `next_step` says how far the vehicle can drive with no step.
    """
    seen = watch.seen
    if seen is None:
        return
    events_ms = [calendar.midnight_ms(seen.date)]
    for progress in queue:
        events_ms.append(progress.begun_ms or 0)
        events_ms += [visit.departed_ms or visit.arrived_ms for visit in progress.visits]
    newest_event_ms = max((time_ms for time_ms in events_ms if time_ms <= seen.time_ms), default=0)
    steady_ms = newest_event_ms - SLIGHTLY_LATE_MS
    if watch.steady_ms == END_MS or steady_ms > watch.steady_ms:
        watch.steady_ms = steady_ms

    not_over = [progress for progress in queue if progress.last_ms == END_MS]
    watch.next_step = steps.next_step(not_over, seen)


def announce(store: Store, connection: sa.Connection, queues: Mapping[str, WatchedQueue]) -> None:
    """Give the change feed these vehicles' jobs as they are now. It needs the sequencer's lock."""
    if not queues:
        return
    pace = job_progress.learned(connection).legs
    messages: dict[tuple[str, str], dict[str, Any]] = {}
    for vehicle, (watch, queue) in queues.items():
        forecast_by_id = forecasts(queue, watch.seen, pace)
        for progress in queue:
            answer = Answer(progress, forecast_by_id.get(progress.job.id), watch.seen, watch.is_provisional(progress))
            messages[vehicle, progress.job.id] = answer.whole(store.calendar, None) | {"deleted": False}
    news.announce(connection, news.Subject.JOB, messages)


def _needs_the_track(watch: Watch, day: date, source: str, from_ms: int) -> bool:
    """Whether live points of this day and source, the earliest at `from_ms`, are more than a step can take in."""
    seen = watch.seen
    if seen is None:
        return True
    may_change_the_past = from_ms < watch.steady_ms
    is_of_an_old_day = (seen.date - day).days > 1
    takes_over = source != seen.source and seen.time_ms + TAKES_OVER_AFTER_MS < from_ms < END_MS
    return may_change_the_past or is_of_an_old_day or takes_over


def _marks(watch: Watch) -> object:
    """All that `mark_due` can change, to compare before and after."""
    return watch.token, watch.due_ms, watch.changed_ms


def _events(queue: list[Progress]) -> object:
    """A copy of each job's beginning, arrivals and departures, to compare before and after."""
    return [(progress.begun_ms, [structs.astuple(visit) for visit in progress.visits]) for progress in queue]
