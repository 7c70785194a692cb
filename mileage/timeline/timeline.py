"""A vehicle's timeline: one source's, or several merged. Distances, trips, zones and merged days are cuts of it.

A timeline is an unbroken run of *pieces*, each with its whole metres. A *silence* is a piece in which nobody saw when
the metres were driven, so they are shared by time. Beside the pieces lies what is *adjusted*: metres that were entered
by hand, or that a dashboard reading has settled. A day's stored *row* is what its source's timeline has from midnight
to midnight.

A piece has its doubt about how far the vehicle went. Where a figure's edge lies in a silence, it is also in doubt when:
see `distance/timing.py`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Self

import sqlalchemy as sa

from mileage.days.store import Store
from mileage.distance import dashboard, timing
from mileage.distance.doubt import NO_SLACK, Slack
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.pieces import Piece, by_date
from mileage.timeline import day_figures, reading_checks, vehicle_days
from mileage.timeline.adjusted import Adjusted, within
from mileage.timeline.day_figures import ADJUSTED, CARRIED, GUESSED, DayFigure
from mileage.timeline.merged_sources import MergedSources
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.vehicle_days import VehicleDays

_Figures = dict[date, DayFigure]
_Rows = dict[date, dict[str, DayFigure]]
"""Stored days, by date and then by source."""


class Timeline:
    """One vehicle's distance against time. Where it has several sources, the next fills the silences of the first."""

    def __init__(self, vehicle: VehicleDays) -> None:
        self.vehicle = vehicle
        self.key = vehicle.key
        self.calendar = vehicle.store.calendar
        self.sources = {name: SourceTimeline(vehicle, name) for name in vehicle.sides}
        """In the order of their priority, and then by name. Each day of a merge has its own: see `source_order`."""
        self.top_kmh = vehicle.store.top_kmh
        self._merged = MergedSources(vehicle, self.sources) if len(self.sources) != 1 else None

    @classmethod
    def read(cls, store: Store, connection: sa.Connection, key: str, sources: Sequence[str] | None = None) -> Self:
        """The timeline of these sources, or else of all that the vehicle has. The connection must be a snapshot."""
        return cls(next(vehicle_days.read(store, connection, [key], sources)))

    def with_positions(self) -> "Timeline":
        """The same timeline, in which every step has its positions. That replays the tracks of the days it reads."""
        return Timeline(self.vehicle.with_positions())

    def pieces(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """The pieces that overlap the period, in order. They are whole, so the first and last may reach outside it."""
        return (self._merged or self._only_source).pieces(from_ms, until_ms)

    def outlined(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """As `pieces`, for sums over long times. A day that lies wholly in the period may be one piece."""
        return self._merged.pieces(from_ms, until_ms) if self._merged else self._only_source.outlined(from_ms, until_ms)

    def parts(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """The pieces, with the first and the last cut to the period."""
        return (piece.clipped(from_ms, until_ms) for piece in self.pieces(from_ms, until_ms))

    def figures(self, first: date, last: date) -> list[DayFigure]:
        """What the daily report shows of these days, in order."""
        return self._cut(self.calendar.midnight_ms(first), self.calendar.end_ms(last), with_guesses=False)

    def distance(self, from_ms: int, until_ms: int) -> DayFigure:
        """The total of `cut`, whose range also has the period's `slack`."""
        total = total_of_cut(self.cut(from_ms, until_ms))
        total.at_start = self.slack(from_ms, until_ms)
        return total

    def cut(self, from_ms: int, until_ms: int) -> list[DayFigure]:
        """The distance from one instant up to another, as one figure for each day that has a part in it, in order.

        The cuts of two periods that follow each other add up to the cut of both, to the metre, and a whole day has
        its row's metres. The figures have only their doubts about how far the vehicle went.

        For example, a vehicle drives 50 km on Monday and falls silent at 22:00. It reports again on Tuesday at 02:00,
        40 km further on, and drives another 30 km. Monday has 70 km, Tuesday 50, and Monday until 23:00 has 60.
        """
        days = {figure.date: figure for figure in self._cut(from_ms, until_ms, with_guesses=True)}
        for day, share in self._estimated_by_time(from_ms, until_ms):
            if day in days:  # it is, unless a damaged row has kept the vehicle from being upgraded
                days[day].all_guesses_m += share.metres - share.guessed_m
        for figure in days.values():
            figure.at_start = figure.at_end = NO_SLACK
            figure.margin = figure.margin  # rounded as a row's is, so that it does not matter which way a day came
        return list(days.values())

    def slack(self, from_ms: int, until_ms: int) -> Slack:
        """How much less or more a period may have than its cut, because its ends lie between reports."""
        measured = self._slack_of(self._measured_across(from_ms), self._measured_across(until_ms), from_ms, until_ms)
        settled = self._slack_of(self._settled_across(from_ms), self._settled_across(until_ms), from_ms, until_ms)
        return measured.plus(settled)

    def shared_across(self, time_ms: int) -> list[Piece]:
        """The pieces whose metres a cut at this instant shares by time between its two sides.

        Where a reading has settled metres onto a silence that has some of its own, they are those with the most.
        """
        both = self._measured_across(time_ms), self._settled_across(time_ms)
        return max(both, key=lambda sharing: sum(piece.metres for piece in sharing))

    def adjusted(self, from_ms: int, until_ms: int) -> list[Adjusted]:
        """What was adjusted by hand or settled by a reading in the period."""
        if self._merged:
            found = self._merged.adjusted(from_ms, until_ms)
        else:
            found = self._only_source.adjusted(self.calendar.date_of(from_ms), self.calendar.date_of(until_ms - 1))
        return list(within(found, from_ms, until_ms))

    @property
    def _only_source(self) -> SourceTimeline:
        (source,) = self.sources.values()
        return source

    # Cutting a period

    def _cut(self, from_ms: int, until_ms: int, with_guesses: bool) -> list[DayFigure]:
        days = self._measured(from_ms, until_ms, with_guesses)
        for adjusted in self.adjusted(from_ms, until_ms):
            days.setdefault(adjusted.date, DayFigure(adjusted.date)).add(ADJUSTED, adjusted.metres, adjusted.source)
        return [days[day] for day in sorted(days)]

    def _measured(self, from_ms: int, until_ms: int, with_guesses: bool) -> _Figures:
        """The period's days, without what is adjusted. A whole day that one source alone has a say in is its row.

        With `with_guesses`, a row's `all_guesses_m` includes those among its carried metres, which takes more reading.
        """
        calendar = self.calendar
        first = calendar.date_of(from_ms)
        last = calendar.date_of(until_ms - 1)
        rows = self._rows(first, last, with_guesses)
        dates = self._merged.dates_that_may_count(rows, first, last) if self._merged else sorted(rows)
        days = _Figures()
        for day in dates:
            day_ms = calendar.midnight_ms(day), calendar.end_ms(day)
            part_ms = max(from_ms, day_ms[0]), min(until_ms, day_ms[1])
            of_day = rows.get(day, {})
            if part_ms == day_ms and (row := self._only_row(of_day, *day_ms)):
                days[day] = row
            elif figure := self._of_pieces(day, part_ms, of_day, is_whole=part_ms == day_ms):
                days[day] = figure
        return days

    def _only_row(self, rows: dict[str, DayFigure], from_ms: int, until_ms: int) -> DayFigure | None:
        """A day's row, if no other source has reports around the pieces that it is made of."""
        if len(rows) != 1:
            return None
        ((name, row),) = rows.items()
        if self._merged and not self._merged.is_alone(name, from_ms, until_ms):
            return None
        return row

    def _of_pieces(
        self, day: date, part_ms: tuple[int, int], rows: dict[str, DayFigure], is_whole: bool
    ) -> DayFigure | None:
        """What the pieces have in a day, or in a part of it. None if that is only silence with nothing in it."""
        cut = [(piece, piece.clipped(*part_ms)) for piece in self.pieces(*part_ms) if piece.day]
        figure = day_figures.of_pieces(day, cut, rows)
        is_empty = all(part.silent and not part.metres for _, part in cut)
        may_have_more = figure.doubt is not None and figure.doubt.above_m > 0
        is_worth_showing = bool(rows) and (is_whole or may_have_more)
        if is_empty and not is_worth_showing:
            return None
        if is_whole:
            self._add_slack(figure, *part_ms)
        else:
            figure.points = 0  # the rows count those of the whole day
        return figure

    def _add_slack(self, figure: DayFigure, midnight_ms: int, end_ms: int) -> None:
        """Give a whole day the doubt about when at its two midnights, and the flag for it, as a row has them."""
        for across in (self._measured_across, self._settled_across):
            at_start = timing.after(_silent(across(midnight_ms)), midnight_ms, self.top_kmh)
            at_end = timing.before(_silent(across(end_ms)), end_ms, self.top_kmh)
            figure.at_start = figure.at_start.plus(at_start)
            figure.at_end = figure.at_end.plus(at_end)
        has_slack = figure.at_start != NO_SLACK or figure.at_end != NO_SLACK
        matters = 1000 * figure.parts[CARRIED] > NOTABLE_MM or figure.grade != "GOOD"
        if has_slack and matters:
            figure.flags = figure.flags & ~Flag.CARRIED.value | Flag.SPREAD.value

    def _rows(self, first: date, last: date, with_guesses: bool) -> _Rows:
        """The stored days, without what is adjusted. Only a day's state knows how much that it carries is a guess."""
        rows = defaultdict[date, dict[str, DayFigure]](dict)
        for name, source in self.sources.items():
            figures = self.vehicle.figures(name, first, last)
            carrying = [row.date for row in figures if with_guesses and row.parts[CARRIED]]
            states = source.days.between(carrying[0], carrying[-1]) if carrying else {}
            state_on = {key.date: state for key, state in states.items()}
            for row in figures:
                row.add(ADJUSTED, -row.parts[ADJUSTED], name)
                row.all_guesses_m = row.parts[GUESSED]
                if state := state_on.get(row.date):
                    row.all_guesses_m = state.guessed_m(row.parts[GUESSED], row.parts[CARRIED])
                rows[row.date][name] = row
        return dict(rows)

    def _piece_up_to(self, time_ms: int) -> Piece:
        """The piece that begins before the instant, and ends at it or after it."""
        return next(self.pieces(time_ms - 1, time_ms))

    def _estimated_by_time(self, from_ms: int, until_ms: int) -> Iterator[tuple[date, Piece]]:
        """By date, the period's shares of the silences that its ends split. If both lie in one, it counts once."""
        at_start = _silent(timing.split_at(self._piece_up_to(from_ms), from_ms))
        at_end = _silent(timing.split_at(self._piece_up_to(until_ms), until_ms))
        silences = at_start if at_end == at_start else at_start + at_end
        for day, share in by_date(silences, from_ms, until_ms, self.calendar):
            if share.metres:
                yield day, share

    # The doubt about when

    def _slack_of(self, at_start: list[Piece], at_end: list[Piece], from_ms: int, until_ms: int) -> Slack:
        if not (at_start or at_end):
            return NO_SLACK
        return timing.of_period(at_start, at_end, from_ms, until_ms, self.top_kmh)

    def _measured_across(self, time_ms: int) -> list[Piece]:
        """The pieces that share a measured distance by time on both sides of an instant."""
        if self._merged:
            return self._merged.shared_across(time_ms)
        return timing.split_at(self._piece_up_to(time_ms), time_ms)

    def _settled_across(self, time_ms: int) -> list[Piece]:
        """As pieces, what a reading has settled and shared by time on both sides of an instant."""
        for before, reading in dashboard.pairs(reading_checks.as_dashboard(self.vehicle.readings)):
            if reading.settles and before.from_ms < time_ms < reading.until_ms:
                of_period = self.adjusted(before.from_ms, reading.until_ms)
                its_own = [each for each in of_period if each.entry == reading.entry and each.is_shared_by_time]
                if sharing := timing.spanning([each.amount.as_piece() for each in its_own], time_ms):
                    return sharing
        return []


def total_of_cut(cut: list[DayFigure]) -> DayFigure:
    """The sum of a cut's days, in which no more is a guess than was measured."""
    total = day_figures.summed(cut)
    measured_m = total.metres - total.parts[ADJUSTED]
    total.all_guesses_m = max(0, min(total.all_guesses_m, measured_m))
    return total


def _silent(pieces: list[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.silent]
