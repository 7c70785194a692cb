"""A vehicle's timeline: one source's, or several merged. Distances, trips, zones and merged days are cuts of it.

A timeline is an unbroken run of *pieces*, one from each report to the next, each with its whole metres. A *silence* is
a piece in which nobody saw when the metres were driven. Every piece is *booked* to one day, and a silence that crosses
midnight is booked whole to the day on which it ends. A day's stored *row* is the sum of the pieces booked to it, plus
what people have *adjusted*: metres that were entered by hand, or that a dashboard reading has settled.
The metres that a silence brings into a day from before its midnight are *carried*.

A piece has its doubt about how far the vehicle went. Where a figure's edge lies in a silence, it is also in doubt when:
see `distance/timing.py`.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple, Self

import sqlalchemy as sa
from msgspec import structs

from mileage.days.day import Day, DayKey
from mileage.days.store import Store
from mileage.distance import dashboard, merging, timing
from mileage.distance.doubt import Doubt
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import BEGINNING_MS, Piece, total_doubt
from mileage.timeline import day_figures, vehicle_days
from mileage.timeline.day_figures import ADJUSTED, CARRIED, GUESSED, DayFigure
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.vehicle_days import Adjusted, SettledPeriod, VehicleDays, every_date

LOOK_BACK = timedelta(31)
"""How far back a merge looks for a source's day before. Without one, the day is spliced piece by piece, which only
takes longer."""
ONE_DAY = timedelta(1)

_Figures = dict[date, DayFigure]
_Rows = dict[date, dict[str, DayFigure]]
"""Stored days, by date and then by source."""


class _Period(NamedTuple):
    """The time from `from_ms` up to but not including `until_ms`, and the days that it touches."""

    from_ms: int
    until_ms: int
    first_day: date
    last_day: date
    first_whole_day: date
    last_whole_day: date
    """It lies before `first_whole_day` if the period has no day from midnight to midnight."""

    def has_whole(self, day: date) -> bool:
        return self.first_whole_day <= day <= self.last_whole_day

    def partial_days(self) -> list[date]:
        """The days that it starts or ends inside. There are two at most."""
        return [day for day in sorted({self.first_day, self.last_day}) if not self.has_whole(day)]


class Timeline:
    """One vehicle's distance against time. Where it has several sources, the next fills the silences of the first."""

    def __init__(self, vehicle: VehicleDays) -> None:
        self.vehicle = vehicle
        self.key = vehicle.key
        self.calendar = vehicle.store.calendar
        self.sources = {name: SourceTimeline(vehicle, name) for name in vehicle.sides}
        """In the order of their priority."""
        self._is_merged = len(self.sources) != 1

    @classmethod
    def read(cls, store: Store, connection: sa.Connection, key: str, sources: Sequence[str] | None = None) -> Self:
        """The timeline of these sources, or else of all that the vehicle has. The connection must be a snapshot."""
        return cls(next(vehicle_days.read(store, connection, [key], sources)))

    @cached_property
    def top_kmh(self) -> float:
        """The highest pace that the vehicle may keep up through a silence."""
        return self.vehicle.store.settings.estimate_rules().max_sustained_kmh

    def pieces(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """The pieces that overlap the period, in order. They are whole, so the first and last may reach outside it."""
        of_sources = [source.pieces for source in self.sources.values()]
        if self._is_merged:
            return merging.merged(of_sources, self.calendar, from_ms, until_ms)
        return of_sources[0](from_ms, until_ms)

    def booked(self, first: date, last: date) -> Iterator[Piece]:
        """The pieces that are booked to these days."""
        from_ms = self.calendar.midnight_ms(first) - 1  # a piece that ends just at midnight is booked to the new day
        pieces = self.pieces(from_ms, self.calendar.end_ms(last))
        return (piece for piece in pieces if piece.day and first <= piece.day <= last)

    def figures(self, first: date, last: date) -> list[DayFigure]:
        """Each of these days with all that is booked or adjusted to it, in order: what the daily report shows."""
        days = {figure.date: figure for figure in self._measured_days(first, last)}
        for adjusted in self.adjusted(first, last):
            if first <= adjusted.date <= last:
                _figure_of(days, adjusted.date).add(ADJUSTED, adjusted.metres, adjusted.source)
        return [days[day] for day in sorted(days)]

    def distance(self, from_ms: int, until_ms: int) -> DayFigure:
        """The total of `cut`, whose range also has the period's `slack`."""
        total = total_of_cut(self.cut(from_ms, until_ms))
        total.earlier_m, total.later_m = self.slack(from_ms, until_ms)
        return total

    def slack(self, from_ms: int, until_ms: int) -> timing.Slack:
        """How much less or more a period may have than its cut, because its ends lie between reports."""
        at_start = self.shared_across(from_ms)
        at_end = self.shared_across(until_ms)
        if not (at_start or at_end):
            return timing.Slack()
        return timing.of_period(at_start, at_end, from_ms, until_ms, self.top_kmh)

    def shared_across(self, time_ms: int) -> list[Piece]:
        """The pieces whose metres a cut at this instant shares by time between its two sides."""
        if self._is_merged:
            return merging.shared_across([source.pieces for source in self.sources.values()], self.calendar, time_ms)
        return timing.split_at(self._piece_up_to(time_ms), time_ms)

    def set_untimed(self, figure: DayFigure, pieces: Pieces) -> None:
        """Give a day's figure the doubt about when that a row has, from the silences across its two midnights."""

        def booked_later_m(day: date) -> int:
            midnight_ms = self.calendar.midnight_ms(day)
            piece = next(pieces(midnight_ms - 1, midnight_ms))
            is_booked_later = piece.metres and piece.day and piece.day >= day
            return timing.booked_later_m(piece, midnight_ms, self.top_kmh) if is_booked_later else 0

        figure.earlier_m = booked_later_m(figure.date)
        figure.later_m = booked_later_m(figure.date + ONE_DAY)

    def cut(self, from_ms: int, until_ms: int) -> list[DayFigure]:
        """The distance from one instant up to another, as one figure for each day that has a part in it, in order.

        The cuts of two periods that follow each other add up to the cut of both, to the metre. Where a period starts
        or ends inside a piece, it gets that piece's metres in proportion to time. Inside a silence they are a
        guess, shared between its ends or the dashboard readings in it. An adjustment is never split: it lies at its
        day's last instant, and counts if that is in the period.

        Metres stay on the day that they are booked to, unless that day is after the period. Then they go to its last.
        The figures have only their doubts about how far the vehicle went.

        For example, a vehicle drives 50 km on Monday and falls silent at 22:00. It reports again on Tuesday at 02:00,
        40 km further on, and drives another 30 km. The rows are Monday 50 km and Tuesday 70 km, and the cuts are:

            Monday and Tuesday    Monday 50 km, Tuesday 70 km
            Monday alone          Monday 70 km: its row, and the 20 km of the silence before midnight
            Tuesday alone         Tuesday 50 km: its row, less those 20 km
        """
        period = self._period(from_ms, until_ms)
        days = self._measured_in(period)
        for adjusted in self.adjusted(period.first_day, period.last_day):
            if from_ms <= adjusted.time_ms < until_ms:
                day = self.calendar.date_of(adjusted.time_ms)
                _figure_of(days, day).add(ADJUSTED, adjusted.metres, adjusted.source)
        for figure in days.values():
            figure.margin = figure.margin  # rounded as a row's is, so that it does not matter which way a day came
        return [days[day] for day in sorted(days)]

    def adjusted(self, first: date, last: date) -> list[Adjusted]:
        """What was adjusted by hand or settled by a reading, wherever its date or its instant lies in these days.

        Others may come with them, so the caller picks those that it wants.
        """
        periods = [
            period
            for period in self.vehicle.settled_periods()
            if period.from_ms < self.calendar.end_ms(last) and period.until_ms > self.calendar.midnight_ms(first)
        ]
        period_starts = [self.calendar.date_of(period.from_ms) for period in periods]
        since = min([first, *period_starts]) - ONE_DAY
        stored = [adjusted for source in self.sources.values() for adjusted in source.adjusted(since)]
        if not self._is_merged:
            return stored

        by_hand = []
        for adjusted in _by_hand_of_first_source(stored):
            if periods or adjusted.date <= last:  # a settled period may reach past the last day, and counts them too
                by_hand.append(self._limited_to_its_day(adjusted))
        settled = []
        for period in periods:
            settled += self._settled_for_merge(period, stored, by_hand)
        return by_hand + settled

    # Cutting a period

    def _period(self, from_ms: int, until_ms: int) -> _Period:
        first_day = self.calendar.date_of(from_ms)
        last_day = self.calendar.date_of(until_ms - 1)
        starts_at_midnight = from_ms == self.calendar.midnight_ms(first_day)
        ends_at_midnight = until_ms == self.calendar.end_ms(last_day)
        first_whole_day = first_day if starts_at_midnight else first_day + ONE_DAY
        last_whole_day = last_day if ends_at_midnight else last_day - ONE_DAY
        return _Period(from_ms, until_ms, first_day, last_day, first_whole_day, last_whole_day)

    def _measured_in(self, period: _Period) -> _Figures:
        """`cut`, without what is adjusted. Whole days come from their rows, so only the ends' tracks are read."""
        # 1. A day that lies wholly in the period gives all that is booked to it.
        whole_days = self._measured_days(period.first_whole_day, period.last_whole_day, with_guesses=True)
        days = {figure.date: figure for figure in whole_days}
        for figure in days.values():
            figure.earlier_m = figure.later_m = 0

        # 2. A day that the period starts or ends inside gives what its pieces have in the period.
        for day in period.partial_days():
            if part := self._part_of_day(day, period):
                days[day] = part

        # 3. A whole day's first piece may have begun before the period. Take off what lies before.
        opening = self._piece_up_to(period.from_ms)
        if opening.metres and opening.day and period.has_whole(opening.day):
            before_period = opening.clipped(BEGINNING_MS, period.from_ms)
            add_piece(_figure_of(days, opening.day), before_period, -1)

        # 4. The period's last piece may be booked to a later day. Add what lies in the period to its last day.
        closing = self._piece_up_to(period.until_ms)
        if closing.metres and closing.day and closing.day > period.last_day:
            in_period = closing.clipped(period.from_ms, period.until_ms)
            add_piece(_figure_of(days, period.last_day), in_period, +1)

        # 5. Where an end of the period splits a silence, the period's share of that silence is only a guess.
        _count_split_silences_as_guesses(days, period, opening, closing)
        return days

    def _piece_up_to(self, time_ms: int) -> Piece:
        """The piece that begins before the instant, and ends at it or after it."""
        return next(self.pieces(time_ms - 1, time_ms))

    def _part_of_day(self, day: date, period: _Period) -> DayFigure | None:
        """The period's part of the pieces booked to the day. None if that is only silence with nothing in it."""
        midnight_ms = self.calendar.midnight_ms(day)
        from_ms = max(period.from_ms, midnight_ms - 1)
        until_ms = min(period.until_ms, self.calendar.end_ms(day))
        booked = (piece for piece in self.pieces(from_ms, until_ms) if piece.day == day)
        parts = [piece.clipped(period.from_ms, period.until_ms) for piece in booked]
        doubt = total_doubt(parts)
        if all(part.silent and not part.metres for part in parts) and not (doubt and doubt.above_m):
            return None
        rows = self._rows(day, day).get(day, {})
        figure = day_figures.of_pieces(day, midnight_ms, parts, rows)
        figure.points = 0  # the rows count those of the whole day
        figure.doubt = doubt
        return figure

    # Whole days

    def _measured_days(self, first: date, last: date, with_guesses: bool = False) -> Iterator[DayFigure]:
        """Each day with all that is booked to it, but without what is adjusted.

        A day that only one source has a say in is that source's row. Any other is added up from the merged pieces.
        With `with_guesses`, a row's `all_guesses_m` includes those among its carried metres, which takes more reading.
        """
        rows = self._rows(first - LOOK_BACK, last + ONE_DAY) if self._is_merged else self._rows(first, last)
        carrying = dict[DayKey, Day]()
        if with_guesses:
            for source in self.sources:
                carrying |= self.vehicle.carrying(source, first, last)

        # A merge with a handover may book metres to a day for which no source has a row.
        merges_handovers = self._is_merged and any(source.sides for source in self.sources.values())
        dates_with_rows = sorted(rows)
        candidates = dates_with_rows
        if merges_handovers and rows:
            candidates = every_date(dates_with_rows[0], dates_with_rows[-1])

        for day in candidates:
            if not first <= day <= last:
                continue
            is_one_row = not self._is_merged or (not merges_handovers and _has_one_source(rows, dates_with_rows, day))
            if is_one_row:
                ((source, row),) = rows[day].items()
                yield _measured_of_row(row, source, carrying.get(DayKey(day, source, self.key)))
                continue
            booked = list(self.booked(day, day))
            driven = [piece for piece in booked if piece.metres]
            if driven or day in rows:
                figure = day_figures.of_pieces(day, self.calendar.midnight_ms(day), driven, rows.get(day, {}))
                figure.doubt = total_doubt(booked)
                self.set_untimed(figure, self.pieces)
                yield figure

    def _rows(self, first: date, last: date) -> _Rows:
        rows = defaultdict[date, dict[str, DayFigure]](dict)
        for source in self.sources:
            for figure in self.vehicle.figures(source, first, last):
                rows[figure.date][source] = figure
        return dict(rows)

    # Adjusting a merge

    def _limited_to_its_day(self, adjusted: Adjusted) -> Adjusted:
        """The adjustment, cut down so that it takes no more off its day than the merged day has."""
        if adjusted.metres > 0:
            return adjusted
        measured_m = sum(figure.metres for figure in self._measured_days(adjusted.date, adjusted.date))
        taken_off_m = min(-adjusted.metres, max(0, measured_m))
        return adjusted._replace(metres=-taken_off_m)

    def _settled_for_merge(
        self, period: SettledPeriod, stored: list[Adjusted], by_hand: list[Adjusted]
    ) -> list[Adjusted]:
        """What makes the merged timeline agree with the dashboard between two readings.

        Each source was settled for what it missed, which another may have seen. So what is `stored` for the sources
        cannot be added up, and their merge is settled afresh.
        """
        between = self._period(period.from_ms, period.until_ms)
        rows = self._rows(between.first_day, between.last_day)
        reporting = {source for of_day in rows.values() for source in of_day}
        if len(reporting) < 2:  # nothing is merged here, so what is stored holds
            of_reading = [adjusted for adjusted in stored if adjusted.reading == period.reading.entry]
            return [adjusted for adjusted in of_reading if not reporting or adjusted.source in reporting]

        rise_m = period.reading.value_m - period.before.value_m
        measured_m = sum(figure.metres for figure in self._measured_in(between).values())
        by_hand_m = sum(each.metres for each in by_hand if period.from_ms <= each.time_ms < period.until_ms)
        missing_m = rise_m - measured_m - by_hand_m
        driven_m = {figure.date: figure.metres for figure in self._measured_days(between.first_day, between.last_day)}
        amounts_m = dashboard.settlement(dashboard.Check(rise_m, missing_m, driven_m), between.last_day)
        first_source = next(name for name in self.sources if name in reporting)
        return [self.vehicle.settled(day, metres, first_source, period) for day, metres in amounts_m.items()]


def total_of_cut(cut: list[DayFigure]) -> DayFigure:
    """The sum of a cut's days, in which no more is a guess than was measured."""
    total = day_figures.summed(cut)
    measured_m = total.metres - total.parts[ADJUSTED]
    total.all_guesses_m = max(0, min(total.all_guesses_m, measured_m))
    return total


def add_piece(figure: DayFigure, piece: Piece, sign: int) -> None:
    """As `DayFigure.add_piece`, with the piece's doubt."""
    figure.add_piece(piece, sign)
    add_doubt(figure, piece.doubt, sign)


def add_doubt(figure: DayFigure, doubt: Doubt | None, sign: int = 1) -> None:
    """Add a doubt to a figure if `sign` is 1, or take it off if it is -1. With None, the figure has no range."""
    if figure.doubt is None or doubt is None:
        figure.doubt = None
    elif sign > 0:
        figure.doubt += doubt
    else:  # a row's doubt is rounded, and may be a little less than that of its piece
        figure.doubt = Doubt(*(max(0, field) for field in structs.astuple(figure.doubt - doubt)))


def _figure_of(days: _Figures, day: date) -> DayFigure:
    """The day's figure. An empty one is added if it has none yet."""
    return days.setdefault(day, DayFigure(day))


def _count_split_silences_as_guesses(days: _Figures, period: _Period, opening: Piece, closing: Piece) -> None:
    """`opening` and `closing` are the pieces at the period's two ends. If both lie in one silence, it counts once."""
    at_start = _share_of_split_silence(opening, period.from_ms, period)
    at_end = _share_of_split_silence(closing, period.until_ms, period)
    shares = {(share.start_ms, share.end_ms): share for share in (at_start, at_end) if share}
    for share in shares.values():
        if share.day:
            not_yet_guessed_m = share.metres - share.guessed_m
            _figure_of(days, min(share.day, period.last_day)).all_guesses_m += not_yet_guessed_m


def _share_of_split_silence(piece: Piece, edge_ms: int, period: _Period) -> Piece | None:
    """The part of a silence that the period gets by estimate, because its edge lies inside. None if it gets none so.

    A dashboard reading in the silence says how far the vehicle had come by then. So an edge just at a reading splits
    nothing, and any other splits only the stretch between the readings or reports on its two sides.
    """
    if not (piece.silent and piece.metres and edge_ms < piece.end_ms):
        return None
    (known_before_ms, _), (known_after_ms, _) = piece.known_around(edge_ms)
    if known_before_ms >= edge_ms:
        return None
    return piece.clipped(max(period.from_ms, known_before_ms), min(period.until_ms, known_after_ms))


def _measured_of_row(row: DayFigure, source: str, stored: Day | None) -> DayFigure:
    """Take what is adjusted out of the row, and fill in its guess. Only the `stored` day knows that of the carried."""
    row.add(ADJUSTED, -row.parts[ADJUSTED], source)
    if stored:
        row.all_guesses_m = stored.guessed_m(row.parts[GUESSED], row.parts[CARRIED])
    else:
        row.all_guesses_m = row.parts[GUESSED]
    return row


def _has_one_source(rows: _Rows, dates_with_rows: list[date], day: date) -> bool:
    """Whether one source alone reported, from its day before to the day after. Then a merge cannot change its row.

    The day before is its last with measured metres, since the silence that leads to this day starts at a report there.
    """
    sources = rows[day].keys()
    if len(sources) > 1:
        return False
    day_after = rows.get(day + ONE_DAY)
    if day_after is not None and day_after.keys() != sources:
        return False
    for index in reversed(range(bisect_left(dates_with_rows, day))):
        earlier = rows[dates_with_rows[index]]
        if earlier.keys() != sources:
            return False
        if _has_measured_metres(earlier):
            return True
    return False


def _has_measured_metres(rows: Mapping[str, DayFigure]) -> bool:
    """By odometer or by GPS, which are the parts that come before the guessed one."""
    return any(any(row.parts[:GUESSED]) for row in rows.values())


def _by_hand_of_first_source(stored: list[Adjusted]) -> list[Adjusted]:
    """One adjustment for each day that has any made by hand. If several sources have one, the first source's stands."""
    by_date = dict[date, Adjusted]()
    for adjusted in reversed(stored):
        if not adjusted.reading:
            by_date[adjusted.date] = adjusted
    return list(by_date.values())
