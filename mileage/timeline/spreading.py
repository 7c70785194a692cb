"""Sharing each silence across midnight among its days by time, in place of booking it to the day of return."""

from collections.abc import Iterator
from datetime import date, timedelta

from mileage.core.calendar import Calendar
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.pieces import Piece
from mileage.timeline.day_figures import CARRIED, GUESSED, DayFigure
from mileage.timeline.timeline import Timeline

ONE_DAY = timedelta(1)


def spread(timeline: Timeline, figures: list[DayFigure], first: date, last: date) -> list[DayFigure]:
    """Give each day of the period what the timeline has from its midnight to the next. `figures` are changed in place.

    If 400 km were driven in a silence from noon on Monday to noon on Wednesday, Wednesday's figure has them all.
    Spread, Monday has 100 km of them, Tuesday 200 and Wednesday 100. No track is read for one source.
    """
    by_date = {figure.date: figure for figure in figures}
    changed: set[date] = set()
    for silence, day_of_return in _silences_across_midnight(timeline, first, last):
        day = max(first, timeline.calendar.date_of(silence.start_ms))
        while day <= min(last, day_of_return):
            change_m = _metres_on(day, silence, timeline.calendar)
            if day == day_of_return:
                change_m -= silence.metres  # its figure has the whole silence
            if change_m:
                by_date.setdefault(day, DayFigure(day)).add(CARRIED, change_m, silence.source)
                changed.add(day)
            day += ONE_DAY
    for day in changed:
        _judge_afresh(by_date[day])
    return [by_date[day] for day in sorted(by_date)]


def _silences_across_midnight(timeline: Timeline, first: date, last: date) -> Iterator[tuple[Piece, date]]:
    """Give each silence with metres that spans a midnight of the period, once, with the day that it is booked to."""
    calendar = timeline.calendar
    day = first
    while day <= last + ONE_DAY:
        midnight_ms = calendar.midnight_ms(day)
        piece = next(timeline.pieces(midnight_ms - 1, midnight_ms))
        if piece.silent and piece.metres and piece.day and piece.day >= day:
            yield piece, piece.day
        day = max(day, calendar.date_of(piece.end_ms)) + ONE_DAY


def _metres_on(day: date, silence: Piece, calendar: Calendar) -> int:
    return silence.metres_by(calendar.end_ms(day)) - silence.metres_by(calendar.midnight_ms(day))


def _judge_afresh(figure: DayFigure) -> None:
    """A share by time is a guess, even if the odometer measured the whole silence."""
    figure.judge_guesses(figure.parts[GUESSED] + figure.parts[CARRIED])
    figure.flags &= ~(Flag.CARRIED | Flag.LONG_SILENCE).value
    if figure.parts[CARRIED] * 1000 > NOTABLE_MM:
        figure.flags |= Flag.SPREAD.value
