"""Which of the queue's changes get a revision. Live points change a day thousands of times, and few of those are kept.

None of it does any I/O.
"""

from collections.abc import Iterable
from datetime import date
from functools import cache
from typing import NamedTuple

from mileage.changes.change_queue import COUNTED_IN, DATE, FIGURES, KEY, Batch, Cause
from mileage.changes.revisions import Key, Revision
from mileage.core.calendar import Calendar
from mileage.days.day_table import Shown

OPEN_AFTER_END_MS = 3_600_000
"""A day is open until this long after it ends. Until then, its changes by new points are folded together."""

KEPT_IN_A_ROW = 3
"""Of a day's live changes in a row, only the first, the second and the last leave a trace."""

_Run = list[tuple[Batch, Shown]]
"""One day's live changes in a row, each with the batch that it belongs in."""


class Folded(NamedTuple):
    revisions: Iterable[Revision]
    """Those to add, in order."""
    superseded: list[int]
    """The numbers of the stored revisions whose place they take."""


def thinned(batches: Iterable[Batch], most_changes: int) -> list[Batch]:
    """The first batches, without the live changes of a day that a later one stands for.

    A day that goes to 1, 2, 3, 4 and 5 km keeps its changes to 1, 2 and 5 km. An import or a correction ends every such
    run. It takes no further batch once it has kept `most_changes` days and notes.
    """
    taken: list[Batch] = []
    runs: list[_Run] = []
    open_runs: dict[Key, _Run] = {}
    kept = 0
    for batch in batches:
        if batch.cause == Cause.LIVE:
            emptied = batch._replace(days=[])  # its days that are kept are put back in the end
            taken.append(emptied)
            for day in batch.days:
                key = day[KEY]
                run = open_runs.get(key)
                if run is None:
                    run = [(emptied, day)]
                    open_runs[key] = run
                    runs.append(run)
                    kept += 1
                    continue
                _, last_day = run[-1]
                if day == last_day:
                    continue
                if len(run) == KEPT_IN_A_ROW:
                    run[-1] = emptied, day
                else:
                    run.append((emptied, day))
                    kept += 1
        else:
            taken.append(batch)
            kept += len(batch.days) + len(batch.notes)
            if batch.days:
                open_runs = {}
        if kept >= most_changes:
            break

    for run in runs:
        for emptied, day in run:
            emptied.days.append(day)
    return taken


def folded(batches: list[Batch], newest: dict[Key, Revision], calendar: Calendar) -> Folded:
    """The revisions that these batches make. `newest` has each day's newest revision, and is kept up to date.

    A change that shows nothing new makes none. A day's first revision is always kept, and so is each correction.
    """

    @cache
    def closes_ms(day: str) -> int:
        return calendar.end_ms(date.fromisoformat(day)) + OPEN_AFTER_END_MS

    added: dict[int, Revision] = {}  # by identity, so that one can be taken out again
    superseded: list[int] = []
    for batch in batches:
        is_live = batch.cause == Cause.LIVE
        is_by_points = batch.cause != Cause.CORRECTION
        for day in batch.days:
            key = day[KEY]
            last = newest.get(key)
            figures_before = _figures(last.day) if last else None
            if _figures(day) == figures_before:
                continue
            is_open = is_by_points and batch.at_ms < closes_ms(day[DATE])
            new = Revision(day, batch.at_ms, batch.at_ms, folds=last is not None and (is_open or is_live))

            # On a day that has closed, a live change takes the place only of one that has no number yet.
            if last and last.folds and (is_open or (is_live and not last.number)):
                new.since_ms = last.since_ms
                new.since_revision = last.since_revision
                if id(last) in added:
                    del added[id(last)]
                else:
                    superseded.append(last.number)
            newest[key] = new
            added[id(new)] = new
    return Folded(added.values(), superseded)


def _figures(day: Shown) -> Shown | None:
    """What a report shows of the day. That is nothing if the day is counted in another."""
    return day[FIGURES] if day[COUNTED_IN] is None else None
