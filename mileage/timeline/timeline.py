"""A vehicle's timeline: one source's, or several merged. Distances, trips, zones and merged days are cuts of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Self

import sqlalchemy as sa

from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.distance import dashboard, merging
from mileage.distance.pieces import Piece
from mileage.timeline import day_figures, vehicle_days
from mileage.timeline.day_figures import ADJUSTED, GUESSED, DayFigure
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.vehicle_days import Adjusted, VehicleDays

LOOK_BACK = timedelta(31)
"""For a source's day before. Without one, the day is spliced piece by piece, which only takes longer."""
ONE_DAY = timedelta(1)


class Timeline:
    def __init__(self, vehicle: VehicleDays) -> None:
        self.sources = {name: SourceTimeline(vehicle, name) for name in vehicle.sides}
        self.vehicle, self.key, self.calendar = vehicle, vehicle.key, vehicle.store.calendar
        self._is_merged = len(self.sources) != 1

    @classmethod
    def read(cls, store: Store, connection: sa.Connection, key: str, sources: Sequence[str] | None = None) -> Self:
        """Of these sources, or else of all that the vehicle has. The connection must be a snapshot."""
        return cls(next(vehicle_days.read(store, connection, [key], sources)))

    def pieces(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """Those that overlap the period, whole and in order."""
        each = [source.pieces for source in self.sources.values()]
        return merging.merged(each, self.calendar, from_ms, until_ms) if self._is_merged else each[0](from_ms, until_ms)

    def booked(self, first: date, last: date) -> Iterator[Piece]:
        """The pieces of these days, to which a silence belongs if it ends in them."""
        pieces = self.pieces(self.calendar.midnight_ms(first) - 1, self.calendar.end_ms(last))
        return (piece for piece in pieces if piece.day and first <= piece.day <= last)

    def distance(self, from_ms: int, until_ms: int) -> DayFigure:
        total = day_figures.summed(self.cut(from_ms, until_ms))
        total.guess_m = max(0, min(total.guess_m, total.metres - total.parts[ADJUSTED]))
        return total

    def cut(self, from_ms: int, until_ms: int) -> list[DayFigure]:
        """The days of a period, each with its part. The last also has the period's part of what a later day books."""
        found, (first, last) = self._measured(from_ms, until_ms), map(self.calendar.date_of, (from_ms, until_ms - 1))
        for each in (each for each in self.adjusted(first, last) if from_ms <= each.time_ms < until_ms):
            day = self.calendar.date_of(each.time_ms)
            found.setdefault(day, DayFigure(day)).add(ADJUSTED, each.metres, each.source)
        return [found[day] for day in sorted(found)]

    def figures(self, first: date, last: date) -> list[DayFigure]:
        found = {figure.date: figure for figure in self._measured_figures(first, last)}
        for each in (each for each in self.adjusted(first, last) if first <= each.date <= last):
            found.setdefault(each.date, DayFigure(each.date)).add(ADJUSTED, each.metres, each.source)
        return [found[day] for day in sorted(found)]

    def adjusted(self, first: date, last: date) -> list[Adjusted]:
        """At least those whose date or whose instant lies in these days."""
        periods = [
            (before, reading)
            for before, reading in self.vehicle.settled_periods()
            if before.time_ms < self.calendar.end_ms(last) and reading.time_ms > self.calendar.midnight_ms(first)
        ]
        since = min([first, *(self.calendar.date_of(before.time_ms) for before, _ in periods)]) - ONE_DAY
        stored = [each for source in self.sources.values() for each in source.adjusted(since)]
        if not self._is_merged:
            return stored
        by_hand = {each.date: each for each in reversed(stored) if not each.reading}  # the first source's stands
        found = [self._no_more_than_it_has(each) for each in by_hand.values() if each.date <= last or periods]
        return found + [each for period in periods for each in self._settled(period, stored, found)]

    def _measured(self, from_ms: int, until_ms: int) -> dict[date, DayFigure]:
        """Whole days come from their rows, so only the tracks of the two ends are read."""
        calendar, unsure_m = self.calendar, dict[tuple[int, int], tuple[date, int]]()
        first, last = map(calendar.date_of, (from_ms, until_ms - 1))
        start = first + ONE_DAY * (from_ms != calendar.midnight_ms(first))
        end = last - ONE_DAY * (until_ms != calendar.end_ms(last))
        found = {each.date: each for each in self._measured_figures(start, end, with_guesses=True)}
        for day in (day for day in {first, last} if not start <= day <= end):
            within = self.pieces(max(from_ms, calendar.midnight_ms(day) - 1), min(until_ms, calendar.end_ms(day)))
            own = [piece.clipped(from_ms, until_ms) for piece in within if piece.day == day]
            if any(piece.metres or not piece.silent for piece in own):
                found[day] = day_figures.of_pieces(
                    day, calendar.midnight_ms(day), own, self._rows(day, day).get(day, {})
                )
                found[day].points = 0
        for time_ms, sign in ((from_ms, -1), (until_ms, 1)):
            piece = next(self.pieces(time_ms - 1, time_ms))
            if not (piece.metres and piece.day):
                continue
            day = min(piece.day, last)
            if piece.day > last if sign > 0 else start <= piece.day <= end:
                part = piece.clipped(from_ms * (sign > 0), time_ms)
                found.setdefault(day, DayFigure(day)).add_piece(part, sign)
            if piece.silent and time_ms < piece.end_ms and (known := piece.known_around(time_ms))[0][0] < time_ms:
                part = piece.clipped(max(from_ms, known[0][0]), min(until_ms, known[1][0]))
                unsure_m[part.start_ms, part.end_ms] = day, part.metres - part.guessed_m
        for day, metres in unsure_m.values():
            found.setdefault(day, DayFigure(day)).guess_m += metres
        return found

    def _measured_figures(self, first: date, last: date, with_guesses: bool = False) -> Iterator[DayFigure]:
        """Without what is adjusted. A day that only one source has a say in is that source's row."""
        rows = self._rows(first - LOOK_BACK * self._is_merged, last + ONE_DAY * self._is_merged)
        carrying = {name: self.vehicle.carrying(name, first, last) for name in self.sources if with_guesses}
        dates, has_sides = sorted(rows), self._is_merged and any(each.sides for each in self.sources.values())
        every = map(date.fromordinal, range(dates[0].toordinal(), dates[-1].toordinal() + 1)) if dates else ()
        for day in (day for day in (every if has_sides else dates) if first <= day <= last):
            if not self._is_merged or (not has_sides and _has_one_source(rows, dates, day)):
                ((source, figure),) = rows[day].items()
                figure.add(ADJUSTED, -figure.parts[ADJUSTED], source)
                stored = carrying.get(source, {}).get(DayKey(day, source, self.key))
                figure.guess_m = stored.guessed_m(*figure.parts[GUESSED:ADJUSTED]) if stored else figure.parts[GUESSED]
                yield figure
            elif (pieces := [piece for piece in self.booked(day, day) if piece.metres]) or day in rows:
                yield day_figures.of_pieces(day, self.calendar.midnight_ms(day), pieces, rows.get(day, {}))

    def _rows(self, first: date, last: date) -> dict[date, dict[str, DayFigure]]:
        rows = defaultdict[date, dict[str, DayFigure]](dict)
        for source in self.sources:
            for figure in self.vehicle.figures(source, first, last):
                rows[figure.date][source] = figure
        return dict(rows)

    def _no_more_than_it_has(self, adjusted: Adjusted) -> Adjusted:
        if adjusted.metres > 0:
            return adjusted
        has_m = sum(sum(figure.parts) for figure in self._measured_figures(adjusted.date, adjusted.date))
        return adjusted._replace(metres=max(adjusted.metres, -max(0, has_m)))

    def _settled(
        self, period: tuple[dashboard.Dashboard, dashboard.Dashboard], stored: list[Adjusted], by_hand: list[Adjusted]
    ) -> list[Adjusted]:
        """Each source was settled for what it missed, which another may have seen. So their merge is settled afresh."""
        (before, reading), date_of = period, self.calendar.date_of
        first, last = date_of(before.time_ms), date_of(reading.time_ms - 1)
        seen = {source for some in self._rows(first, last).values() for source in some}
        if len(seen) < 2:
            return [each for each in stored if each.reading == reading.entry and seen <= {each.source}]
        rise_m = reading.value_m - before.value_m
        counted_m = sum(each.metres for each in self._measured(before.time_ms, reading.time_ms).values())
        counted_m += sum(each.metres for each in by_hand if before.time_ms <= each.time_ms < reading.time_ms)
        driven = {figure.date: sum(figure.parts) for figure in self._measured_figures(first, last)}
        amounts = dashboard.settlement(dashboard.Check(rise_m, rise_m - counted_m, driven), last)
        source = next(name for name in self.sources if name in seen)
        return [self.vehicle.adjusted(day, metres, source, period) for day, metres in amounts.items()]


def _has_one_source(rows: dict[date, dict[str, DayFigure]], dates: list[date], day: date) -> bool:
    """From that source's day before, whose report its silence starts at, to the day after."""
    if len(rows[day]) > 1 or rows.get(day + ONE_DAY, rows[day]).keys() != rows[day].keys():
        return False
    for earlier in (rows[dates[index]] for index in reversed(range(bisect_left(dates, day)))):
        if earlier.keys() != rows[day].keys():
            return False
        if any(any(figure.parts[:GUESSED]) for figure in earlier.values()):
            return True
    return False
