"""Sharing each silence across midnight among its days by time, in place of booking it to the day of return."""

from collections.abc import Iterator
from datetime import date, timedelta

from mileage.distance import timing
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.pieces import Piece
from mileage.distance.timing import Slack
from mileage.timeline.day_figures import CARRIED, GUESSED, DayFigure
from mileage.timeline.timeline import Timeline, add_doubt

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
            share = silence.clipped(timeline.calendar.midnight_ms(day), timeline.calendar.end_ms(day))
            change_m = share.metres
            if day == day_of_return:
                change_m -= silence.metres  # its figure has the whole silence
            if change_m:
                figure = by_date.setdefault(day, DayFigure(day))
                figure.add(CARRIED, change_m, silence.source)
                add_doubt(figure, share.doubt)
                if day == day_of_return:
                    add_doubt(figure, silence.doubt, -1)
                changed.add(day)
            day += ONE_DAY
    for day in changed:
        _judge_afresh(by_date[day])
        _set_slack(by_date[day], timeline, first, last)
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


def _set_slack(figure: DayFigure, timeline: Timeline, first: date, last: date) -> None:
    """Give a day its doubt about when, which reaches both ways at each of its two midnights.

    A sum of days keeps only its first one's `earlier_m`, and its last one's `later_m`. So on a day that may begin or
    end a sum, the other of the two is stated as a doubt about how far, which every sum keeps.
    """
    day = figure.date
    midnight_ms = timeline.calendar.midnight_ms(day)
    end_ms = timeline.calendar.end_ms(day)
    less_m, more_m = timeline.slack(midnight_ms, end_ms)
    kept = Slack()
    if day == first or day.day == 1:
        at_start = timing.of_share(timeline.shared_across(midnight_ms), midnight_ms, end_ms, timeline.top_kmh)
        kept = kept._replace(more_m=at_start.more_m)
    if day == last or (day + ONE_DAY).day == 1:
        at_end = timing.of_share(timeline.shared_across(end_ms), midnight_ms, end_ms, timeline.top_kmh)
        kept = kept._replace(less_m=at_end.less_m)
    figure.earlier_m = less_m - kept.less_m
    figure.later_m = more_m - kept.more_m
    add_doubt(figure, kept.as_doubt)


def _judge_afresh(figure: DayFigure) -> None:
    """A share by time is a guess, even if the odometer measured the whole silence."""
    figure.judge_guesses(figure.parts[GUESSED] + figure.parts[CARRIED])
    figure.flags &= ~(Flag.CARRIED | Flag.LONG_SILENCE).value
    if figure.parts[CARRIED] * 1000 > NOTABLE_MM:
        figure.flags |= Flag.SPREAD.value
