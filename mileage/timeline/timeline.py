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
from datetime import date, timedelta
from itertools import groupby
from typing import Self

import sqlalchemy as sa

from mileage.days.store import Store
from mileage.distance import dashboard, merging, timing
from mileage.distance.doubt import Slack
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.pieces import Piece, by_date
from mileage.timeline import day_figures, reading_checks, vehicle_days
from mileage.timeline.adjusted import Adjusted, at_least, within
from mileage.timeline.day_figures import ADJUSTED, CARRIED, GUESSED, DayFigure
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.vehicle_days import VehicleDays, every_date

ONE_DAY = timedelta(1)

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
        """In the order of their priority."""
        self.top_kmh = vehicle.store.top_kmh
        self._is_merged = len(self.sources) != 1

    @classmethod
    def read(cls, store: Store, connection: sa.Connection, key: str, sources: Sequence[str] | None = None) -> Self:
        """The timeline of these sources, or else of all that the vehicle has. The connection must be a snapshot."""
        return cls(next(vehicle_days.read(store, connection, [key], sources)))

    def pieces(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """The pieces that overlap the period, in order. They are whole, so the first and last may reach outside it."""
        of_sources = [source.pieces for source in self.sources.values()]
        if self._is_merged:
            return merging.merged(of_sources, self.calendar, from_ms, until_ms)
        return of_sources[0](from_ms, until_ms)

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
            days[day].all_guesses_m += share.metres - share.guessed_m
        for figure in days.values():
            figure.at_start = figure.at_end = Slack()
            figure.margin = figure.margin  # rounded as a row's is, so that it does not matter which way a day came
        return list(days.values())

    def slack(self, from_ms: int, until_ms: int) -> Slack:
        """How much less or more a period may have than its cut, because its ends lie between reports."""
        at_start = self.shared_across(from_ms)
        at_end = self.shared_across(until_ms)
        if not (at_start or at_end):
            return Slack()
        return timing.of_period(at_start, at_end, from_ms, until_ms, self.top_kmh)

    def shared_across(self, time_ms: int) -> list[Piece]:
        """The pieces whose metres a cut at this instant shares by time between its two sides."""
        if self._is_merged:
            sharing = merging.shared_across([each.pieces for each in self.sources.values()], self.calendar, time_ms)
        else:
            sharing = timing.split_at(self._piece_up_to(time_ms), time_ms)
        return sharing or self._settled_across(time_ms)

    def adjusted(self, from_ms: int, until_ms: int) -> list[Adjusted]:
        """What was adjusted by hand or settled by a reading in the period."""
        first = self.calendar.date_of(from_ms)
        last = self.calendar.date_of(until_ms - 1)
        if self._is_merged:
            found = self._by_hand_for_merge(first, last) + self._settled_for_merge(from_ms, until_ms)
        else:
            found = self._stored_adjusted(first, last)
        return list(within(found, from_ms, until_ms))

    # Cutting a period

    def _cut(self, from_ms: int, until_ms: int, with_guesses: bool) -> list[DayFigure]:
        days = self._measured(from_ms, until_ms, with_guesses)
        for adjusted in self.adjusted(from_ms, until_ms):
            days.setdefault(adjusted.date, DayFigure(adjusted.date)).add(ADJUSTED, adjusted.metres, adjusted.source)
        return [days[day] for day in sorted(days)]

    def _measured(self, from_ms: int, until_ms: int, with_guesses: bool = False) -> _Figures:
        """The period's days, without what is adjusted. A whole day that one source alone has a say in is its row.

        With `with_guesses`, a row's `all_guesses_m` includes those among its carried metres, which takes more reading.
        """
        calendar = self.calendar
        first = calendar.date_of(from_ms)
        last = calendar.date_of(until_ms - 1)
        rows = self._rows(first, last, with_guesses)
        days = _Figures()
        for day in self._dates_that_may_count(rows, first, last):
            day_ms = calendar.midnight_ms(day), calendar.end_ms(day)
            part_ms = max(from_ms, day_ms[0]), min(until_ms, day_ms[1])
            of_day = rows.get(day, {})
            if part_ms == day_ms and (row := self._only_row(of_day, *day_ms)):
                days[day] = row
            elif figure := self._of_pieces(day, part_ms, of_day, is_whole=part_ms == day_ms):
                days[day] = figure
        return days

    def _dates_that_may_count(self, rows: _Rows, first: date, last: date) -> list[date]:
        """One source has metres only where it has a row. A merge may share a silence otherwise than either source."""
        if not (self._is_merged and self.sources):
            return sorted(rows)
        edge_days = [
            source.reach(self.calendar.midnight_ms(first), self.calendar.end_ms(last))
            for source in self.sources.values()
        ]
        since = first if any(earlier > date.min for earlier, _ in edge_days) else min(rows, default=date.max)
        until = last if any(later < date.max for _, later in edge_days) else max(rows, default=date.min)
        return every_date(since, until)

    def _only_row(self, rows: dict[str, DayFigure], from_ms: int, until_ms: int) -> DayFigure | None:
        """A day's row, if no other source has reports around the pieces that it is made of."""
        if len(rows) != 1:
            return None
        ((name, row),) = rows.items()
        if not self._is_merged:
            return row
        own = self.sources[name].pieces
        first, last = next(own(from_ms, from_ms + 1)), next(own(until_ms - 1, until_ms))
        since_ms = first.start_ms if first.day else from_ms
        up_to_ms = last.end_ms if last.day else until_ms
        others = (source for other, source in self.sources.items() if other != name)
        return None if any(piece.day for source in others for piece in source.pieces(since_ms, up_to_ms)) else row

    def _of_pieces(
        self, day: date, part_ms: tuple[int, int], rows: dict[str, DayFigure], is_whole: bool
    ) -> DayFigure | None:
        """What the pieces have in a day, or in a part of it. None if that is only silence with nothing in it."""
        cut = [(piece, piece.clipped(*part_ms)) for piece in self.pieces(*part_ms) if piece.day]
        figure = day_figures.of_pieces(day, cut, rows)
        is_empty = all(part.silent and not part.metres for _, part in cut)
        if is_empty and not (rows and (is_whole or (figure.doubt and figure.doubt.above_m))):
            return None
        if not is_whole:
            figure.points = 0  # the rows count those of the whole day
            return figure
        from_ms, until_ms = part_ms
        figure.at_start = timing.after(_silent(self.shared_across(from_ms)), from_ms, self.top_kmh)
        figure.at_end = timing.before(_silent(self.shared_across(until_ms)), until_ms, self.top_kmh)
        if any(figure.at_start + figure.at_end) and (
            1000 * figure.parts[CARRIED] > NOTABLE_MM or figure.grade != "GOOD"
        ):
            figure.flags = figure.flags & ~Flag.CARRIED.value | Flag.SPREAD.value
        return figure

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
        for day, share in by_date(
            at_start if at_end == at_start else at_start + at_end, from_ms, until_ms, self.calendar
        ):
            if share.metres:
                yield day, share

    # What is adjusted

    def _stored_adjusted(self, first: date, last: date) -> list[Adjusted]:
        return [adjusted for source in self.sources.values() for adjusted in source.adjusted(first, last)]

    def _settled_across(self, time_ms: int) -> list[Piece]:
        """As pieces, what a reading has settled and shared by time on both sides of an instant."""
        for before, reading in dashboard.pairs(reading_checks.as_dashboard(self.vehicle.readings)):
            if reading.settles and before.from_ms < time_ms < reading.until_ms:
                of_period = self.adjusted(before.from_ms, reading.until_ms)
                its_own = [each for each in of_period if each.entry == reading.entry and each.is_shared_by_time]
                if sharing := timing.spanning([each.amount.as_piece() for each in its_own], time_ms):
                    return sharing
        return []

    def _by_hand_for_merge(self, first: date, last: date) -> list[Adjusted]:
        """The adjustments of each day's first source that has any. No more comes off than the merged day has."""
        by_hand = [each for each in self._stored_adjusted(first, last) if not each.is_settled]
        found = []
        for day, of_day in groupby(sorted(by_hand, key=lambda each: each.date), lambda each: each.date):
            of_sources = list(of_day)
            standing = [each for each in of_sources if each.source == of_sources[0].source]
            if any(each.metres < 0 for each in standing):
                measured = self._measured(self.calendar.midnight_ms(day), self.calendar.end_ms(day))
                standing = at_least(standing, -sum(max(0, figure.metres) for figure in measured.values()))
            found += standing
        return found

    def _settled_for_merge(self, from_ms: int, until_ms: int) -> list[Adjusted]:
        """What makes the merged timeline agree with each reading that settles some of the period.

        Each source was settled for what it missed, which another may have seen. So what is stored for the sources
        cannot be added up, and their merge is settled afresh.
        """
        by_entry = {reading.entry: reading for reading in self.vehicle.readings}
        found = []
        for before, reading in dashboard.pairs(reading_checks.as_dashboard(self.vehicle.readings)):
            if not (self.sources and reading.settles and before.from_ms < until_ms and from_ms < reading.until_ms):
                continue
            source = self._first_with_reports(before.from_ms, reading.until_ms)
            start_ms = source.place_of(by_entry[before.entry]).time_ms
            end_ms = max(start_ms + 1, source.place_of(by_entry[reading.entry]).time_ms)
            by_hand = self._by_hand_for_merge(self.calendar.date_of(start_ms), self.calendar.date_of(end_ms - 1))
            pieces = self.pieces(start_ms, end_ms)
            amounts = [each.amount for each in by_hand]
            check = dashboard.check(
                pieces, (start_ms, end_ms), reading.value_m - before.value_m, amounts, self.calendar
            )
            for amount in dashboard.settlement(check, self.pieces, self.calendar):
                found.append(
                    Adjusted(self.calendar.date_of(amount.from_ms), amount, source.source, reading.entry, True)
                )
        return found

    def _first_with_reports(self, from_ms: int, until_ms: int) -> SourceTimeline:
        sources = list(self.sources.values())
        return next(
            (each for each in sources if any(piece.day for piece in each.pieces(from_ms, until_ms))), sources[0]
        )


def total_of_cut(cut: list[DayFigure]) -> DayFigure:
    """The sum of a cut's days, in which no more is a guess than was measured."""
    total = day_figures.summed(cut)
    measured_m = total.metres - total.parts[ADJUSTED]
    total.all_guesses_m = max(0, min(total.all_guesses_m, measured_m))
    return total


def _silent(pieces: list[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.silent]
