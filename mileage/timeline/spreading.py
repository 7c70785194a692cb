"""Sharing each silence across midnight among its days by time, in place of booking it to the day of return."""

from datetime import date, timedelta

from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.timeline.day_figures import CARRIED, GUESSED, DayFigure
from mileage.timeline.timeline import Timeline


def spread(timeline: Timeline, figures: list[DayFigure], first: date, last: date) -> list[DayFigure]:
    """Each day then has what the timeline has from its midnight to the next. No track is read for one source."""
    calendar, found, changed = timeline.calendar, {figure.date: figure for figure in figures}, set[date]()
    day = first
    while day <= last + timedelta(1):
        midnight_ms = calendar.midnight_ms(day)
        piece = next(timeline.pieces(midnight_ms - 1, midnight_ms))
        if piece.silent and piece.metres and piece.day and piece.day >= day:
            start = max(first, calendar.date_of(piece.start_ms))
            for each in map(date.fromordinal, range(start.toordinal(), min(last, piece.day).toordinal() + 1)):
                metres = piece.metres_by(calendar.end_ms(each)) - piece.metres_by(calendar.midnight_ms(each))
                if metres := metres - piece.metres * (each == piece.day):
                    found.setdefault(each, DayFigure(each)).add(CARRIED, metres, piece.source)
                    changed.add(each)
        day = max(day, calendar.date_of(piece.end_ms)) + timedelta(1)
    for figure in map(found.__getitem__, changed):
        figure.judge_guesses(figure.parts[GUESSED] + figure.parts[CARRIED])
        figure.flags &= ~(Flag.CARRIED | Flag.LONG_SILENCE).value
        figure.flags |= Flag.SPREAD.value * (figure.parts[CARRIED] * 1000 > NOTABLE_MM)
    return [found[day] for day in sorted(found)]
