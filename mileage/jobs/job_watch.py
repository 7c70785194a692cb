"""The sequencer's step for jobs: mark whose progress is due, and take live changes in as steps.

Most live changes cost nothing, since the vehicle cannot have reached its next stop, and the rest of its answer is in
its day's own row.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import sqlalchemy as sa
from msgspec import structs

from mileage.changes import news
from mileage.changes.change_queue import About, Batch, Cause
from mileage.core import clock
from mileage.days.store import Store
from mileage.distance.pieces import END_MS
from mileage.jobs import job_progress
from mileage.jobs.job_progress import NOW, SOON, Watch
from mileage.jobs.rules import steps
from mileage.jobs.rules.answer import Answer
from mileage.jobs.rules.forecast import forecasts
from mileage.jobs.rules.job import Progress

SLIGHTLY_LATE_MS = 120_000
"""Points that are no later than this move little, and can wait."""
TELL_EVERY_MS = 300_000
EVENT_HEAD_START_MS = 3_600_000
"""A vehicle that has arrived or left is derived before those that have only driven on."""

_Live = dict[tuple[str, str], tuple[int, int]]
"""By date and source: the time of the earliest new point, and the day's metres."""


class Follower:
    def __init__(self, store: Store, connection: sa.Connection) -> None:
        self._store, self._connection, self._now_ms = store, connection, clock.now_ms()
        self._is_needed, self._live = job_progress.any_watched(connection), defaultdict[str, _Live](dict)
        self._written, self._with_jobs = dict[str, int](), set[str]()

    def reading(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Takes in those that are new to it as they pass."""
        for batch in batches:
            if not batch.summarised:
                self._take_in(batch)
            yield batch

    def finish(self) -> None:
        everyone_ms = self._written.pop("", None)
        watches = job_progress.watches(self._connection, {*self._written, *self._live} if everyone_ms is None else None)
        watches |= {vehicle: Watch() for vehicle in self._with_jobs - watches.keys()}
        changed, looks = dict[str, Watch](), dict[str, Watch]()
        for vehicle, watch in watches.items():
            before = watch.token, watch.due_ms, watch.changed_ms
            for from_ms in (each for each in (self._written.get(vehicle), everyone_ms) if each is not None):
                watch.mark(NOW, from_ms)
            if vehicle in self._live and self._needs_a_look(watch, self._live[vehicle]):
                looks[vehicle] = watch
            if before != (watch.token, watch.due_ms, watch.changed_ms):
                changed[vehicle] = watch
        job_progress.write_watches(self._connection, changed | self._look_at(looks))

    def _take_in(self, batch: Batch) -> None:
        for about, vehicle, from_ms in (note for note in batch.notes if note.about != About.STATEMENTS):
            self._written[vehicle] = min(from_ms, self._written.get(vehicle, END_MS))
            if about == About.JOBS:
                self._is_needed = True
                self._with_jobs.add(vehicle)
        for (day, source, vehicle, _, metres, *_), from_ms in zip(
            batch.days * self._is_needed, batch.points_from_ms, strict=False
        ):
            if batch.cause == Cause.LIVE:
                own = self._live[vehicle]
                own[day, source] = min(from_ms, own.get((day, source), (END_MS,))[0]), metres
            else:
                self._written[vehicle] = min(self._midnight_ms(day), self._written.get(vehicle, END_MS))

    def _needs_a_look(self, watch: Watch, live: _Live) -> bool:
        seen, is_worth_it = watch.seen, False
        for (day, source), (from_ms, metres) in live.items():
            if (when := date.fromisoformat(day)) > watch.reach:
                continue
            takes_over = seen and source != seen.source and seen.time_ms + TELL_EVERY_MS < from_ms < END_MS
            needs_track = not seen or from_ms < watch.steady_ms or takes_over or (seen.date - when).days > 1
            watch.mark(SOON if needs_track else self._now_ms, self._store.calendar.midnight_ms(when))
            if seen and source == seen.source:
                is_worth_it |= when != seen.date or (self._now_ms >= watch.look[0] and metres >= watch.look[1])
        return is_worth_it and (watch.due_ms or 0) > SOON

    def _look_at(self, watches: dict[str, Watch]) -> dict[str, Watch]:
        """Returns those that have changed."""
        seen = {vehicle: watch.seen for vehicle, watch in watches.items() if watch.seen}
        rows = job_progress.day_rows(self._connection, {key: (each.source, each.date) for key, each in seen.items()})
        steps_made = {vehicle: steps.seen_after(seen[vehicle], own) for vehicle, own in rows.items()}
        moved = {
            vehicle: (after, metres)
            for vehicle, (after, metres) in steps_made.items()
            if after.time_ms > seen[vehicle].time_ms
            and (metres or (after.position, after.date) != (seen[vehicle].position, seen[vehicle].date))
        }
        queues, rules = job_progress.queues(self._connection, moved), self._store.settings.estimate_rules()
        stepped, to_tell = list[Progress](), dict[str, tuple[Watch, list[Progress]]]()
        for vehicle, (after, metres) in moved.items():
            watch, queue = watches[vehicle], queues[vehicle]
            before = [(each.begun_ms, list(map(structs.astuple, each.visits))) for each in queue]
            if not steps.take(queue, seen[vehicle], after, metres, rules):
                watch.mark(SOON, END_MS)
                continue
            watch.seen = after
            aim(self._store, watch, queue)
            stepped += (each for each, (begun_ms, _) in zip(queue, before, strict=True) if begun_ms or each.begun_ms)
            if has_event := before != [(each.begun_ms, list(map(structs.astuple, each.visits))) for each in queue]:
                watch.mark(self._now_ms - EVENT_HEAD_START_MS, END_MS)
            if has_event or watch.told_ms < self._now_ms - TELL_EVERY_MS:
                watch.told_ms, to_tell[vehicle] = self._now_ms, (watch, queue)
        job_progress.write(self._connection, stepped)
        announce(self._store, self._connection, to_tell)
        return {vehicle: watches[vehicle] for vehicle in moved}

    def _midnight_ms(self, day: str) -> int:
        return self._store.calendar.midnight_ms(date.fromisoformat(day))


def aim(store: Store, watch: Watch, queue: list[Progress]) -> None:
    """Set what the watch waits for, from these jobs and what it has seen."""
    if seen := watch.seen:
        events_ms = [visit.departed_ms or visit.arrived_ms for each in queue for visit in each.visits]
        events_ms += [each.begun_ms or 0 for each in queue] + [store.calendar.midnight_ms(seen.date)]
        earlier_ms = 0 if watch.steady_ms == END_MS else watch.steady_ms + SLIGHTLY_LATE_MS
        watch.steady_ms = max(earlier_ms, *(ms for ms in events_ms if ms <= seen.time_ms)) - SLIGHTLY_LATE_MS
        watch.look = steps.next_look([each for each in queue if each.last_ms == END_MS], seen)


def announce(store: Store, connection: sa.Connection, queues: Mapping[str, tuple[Watch, list[Progress]]]) -> None:
    """Give the change feed these jobs as they are now."""
    pace, messages = job_progress.learned(connection).legs if queues else [], dict[tuple[str, str], dict[str, Any]]()
    for vehicle, (watch, queue) in queues.items():
        expected = dict(forecasts(queue, watch.seen, pace))
        for each in queue:
            answer = Answer(
                each,
                expected.get(each.job.id),
                watch.seen,
                watch.due_ms is not None and each.last_ms >= watch.changed_ms,
            )
            messages[vehicle, each.job.id] = answer.whole(store.calendar, None) | {"deleted": False}
    news.announce(connection, news.Subject.JOB, messages)
