"""Dates for NMEA fixes that carry only a time of day, from the dated sentences around them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.files.table import Cells

MAX_UNDATED = 100_000
_DAY = timedelta(days=1)
_DISORDER = timedelta(minutes=1)
"""A clock that goes back by less than this has not passed midnight."""


@dataclass(frozen=True, slots=True)
class Sentence:
    """What one sound sentence says."""

    line: int
    kind: str
    clock: time
    moment: datetime | None = None
    """Its whole time, if it has a date."""
    fix: Cells | None = None
    """Its latitude, longitude and speed, if it has a valid fix."""


Sentences = Iterator[Sentence | tuple[int, BadPoint]]
"""A damaged sentence comes as its line and its fault."""


def dated(sentences: Sentences) -> Iterator[tuple[int, Cells | BadPoint]]:
    """Give each fix with its line, as a time and then its own cells. Bad lines pass through."""
    known: datetime | None = None
    undated: list[Sentence] = []
    for each in sentences:
        if not isinstance(each, Sentence):
            yield each
        elif each.moment:
            yield from _rows(undated, _between(known, undated, each.moment))
            known = each.moment
            undated = []
            if each.fix:
                yield each.line, (each.moment, *each.fix)
        elif each.fix:
            undated.append(each)
            if len(undated) == MAX_UNDATED:
                moments = _after(known, undated)
                yield from _rows(undated, moments)
                known = moments[-1]
                undated = []
    yield from _rows(undated, _after(known, undated))


def _rows(fixes: list[Sentence], moments: list[datetime]) -> Iterator[tuple[int, Cells]]:
    for each, moment in zip(fixes, moments, strict=True):
        yield each.line, (moment, *(each.fix or ()))


def _between(before: datetime | None, fixes: list[Sentence], after: datetime) -> list[datetime]:
    """Date the fixes between two known times. If whole days passed between those, they passed in the longest silence.

    So the fixes before that silence are counted on from the first time, and the others back from the second.
    """
    if not fixes:
        return []
    cut = 0
    if before:
        clocks = [before.time(), *(each.clock for each in fixes), after.time()]
        steps = [_step(earlier, later) for earlier, later in pairwise(clocks)]
        cut = steps.index(max(steps))
    return _after(before, fixes[:cut]) + _before(after, fixes[cut:])


def _before(known: datetime, fixes: list[Sentence]) -> list[datetime]:
    """Date the fixes that lead up to a known time."""
    moments = []
    for each in reversed(fixes):
        known -= _step(each.clock, known.time())
        moments.append(known)
    return moments[::-1]


def _after(known: datetime | None, fixes: list[Sentence]) -> list[datetime]:
    """Date the fixes that follow a known time."""
    moments = []
    for each in fixes:
        if known is None:
            message = Message("its GGA sentences have no date, and no sound RMC or ZDA gives one: log one of those too")
            raise MileageError(message)
        known += _step(known.time(), each.clock)
        moments.append(known)
    return moments


def _step(earlier: time, later: time) -> timedelta:
    """From 23:59:50 to 00:00:10 is 20 seconds. From 12:00:10 to 12:00:00 is minus 10, and not nearly a day."""
    difference = datetime.combine(date.min, later) - datetime.combine(date.min, earlier)
    return (difference + _DISORDER) % _DAY - _DISORDER
