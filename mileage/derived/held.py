"""A timeline as somebody sees it who had the vehicle only for some periods."""

from collections.abc import Iterator
from datetime import date, timedelta

from mileage.derived.day_figures import DayFigure
from mileage.derived.timeline import Timeline
from mileage.distance.course import Pieces
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece
from mileage.store.day import Spans


def figures(timeline: Timeline, periods: Spans, first: date, last: date) -> list[DayFigure]:
    """The days as the report books them, cut only where a period starts or ends. A day comes once for each period."""
    calendar = timeline.calendar
    midnight_ms, end_ms = calendar.midnight_ms(first), calendar.end_ms(last + timedelta(1))
    silent_ms = next(timeline.pieces(midnight_ms - 1, midnight_ms)).start_ms or midnight_ms
    since_ms = calendar.midnight_ms(calendar.date_of(silent_ms))
    cuts = (timeline.cut(max(start, since_ms), min(end, end_ms)) for start, end in periods)
    return [figure for some in cuts for figure in some if first <= figure.date <= last]


def pieces(timeline: Timeline, start_ms: int, end_ms: int) -> Pieces:
    """Nothing outside the period, and no position that is worked out from one outside it."""

    def within(from_ms: int, until_ms: int) -> Iterator[Piece]:
        if from_ms < start_ms:
            yield Piece(BEGINNING_MS, start_ms)
        for piece in timeline.pieces(max(from_ms, start_ms), min(until_ms, end_ms)):
            if (part := piece.clipped(start_ms, end_ms)) is not piece:
                part.start = None if piece.start_ms < start_ms else part.start
                part.end = None if piece.end_ms > end_ms else part.end
            yield part
        if until_ms > end_ms:
            yield Piece(end_ms, END_MS)

    return within
