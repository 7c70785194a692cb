"""Dates for NMEA fixes that carry only a time of day, from the dated sentences around them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise

from mileage.core.errors import BadPoint, MileageError
from mileage.inputs.files.table import Cells

MAX_UNDATED = 100_000
_DAY = timedelta(days=1)
_DISORDER = timedelta(minutes=1)
"""A clock that goes back by less than this has not passed midnight."""


@dataclass(frozen=True, slots=True)
class Sentence:
    line: int
    kind: str
    clock: time
    moment: datetime | None = None
    fix: Cells | None = None


def dated(sentences: Iterator[Sentence | tuple[int, BadPoint]]) -> Iterator[tuple[int, Cells | BadPoint]]:
    """Each fix with its line, as a time and then its own cells. Bad lines pass through."""
    known: datetime | None = None
    undated: list[Sentence] = []
    for each in sentences:
        if not isinstance(each, Sentence):
            yield each
        elif each.moment:
            yield from _rows(undated, _between(known, undated, each.moment))
            known, undated = each.moment, []
            if each.fix:
                yield each.line, (each.moment, *each.fix)
        elif each.fix:
            undated.append(each)
            if len(undated) == MAX_UNDATED:
                yield from _rows(undated, moments := _after(known, undated))
                known, undated = moments[-1], []
    yield from _rows(undated, _after(known, undated))


def _rows(fixes: list[Sentence], moments: list[datetime]) -> Iterator[tuple[int, Cells]]:
    return ((each.line, (moment, *(each.fix or ()))) for each, moment in zip(fixes, moments, strict=True))


def _between(before: datetime | None, fixes: list[Sentence], after: datetime) -> list[datetime]:
    """If whole days passed between the two dates, they passed in the longest silence."""
    if not fixes:
        return []
    cut = 0
    if before:
        clocks = [before.time(), *(each.clock for each in fixes), after.time()]
        steps = [_step(earlier, later) for earlier, later in pairwise(clocks)]
        cut = steps.index(max(steps))
    backwards = [after]
    for each in reversed(fixes[cut:]):
        backwards.append(backwards[-1] - _step(each.clock, backwards[-1].time()))
    return _after(before, fixes[:cut]) + backwards[:0:-1]


def _after(known: datetime | None, fixes: list[Sentence]) -> list[datetime]:
    moments = []
    for each in fixes:
        if known is None:
            raise MileageError(
                "its GGA sentences have no date, and no sound RMC or ZDA gives one: log one of those too"
            )
        known += _step(known.time(), each.clock)
        moments.append(known)
    return moments


def _step(earlier: time, later: time) -> timedelta:
    difference = datetime.combine(date.min, later) - datetime.combine(date.min, earlier)
    return (difference + _DISORDER) % _DAY - _DISORDER
