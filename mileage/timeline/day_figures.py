"""A day's figure in a form that can be added up, and made from pieces as well as from a row."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import reduce
from operator import and_, or_
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, field

from mileage.distance.figure import ABOUT_GUESSES, about_guesses
from mileage.distance.parts import Flag, Parts
from mileage.distance.pieces import Piece
from mileage.distance.trips import stands

GUESSED, CARRIED, ADJUSTED = 2, 3, 4
_PARTS = ("odometer_m", "gps_m", "guessed_m", "carried_m", "adjusted_m")
COLUMNS = (*_PARTS, "driving_s", "points", "flags", "rules_id")
_OF_ONE_SOURCE = ABOUT_GUESSES | (Flag.LONG_SILENCE | Flag.TOO_FEW_POINTS).value


class DayFigure(Struct, gc=False):
    date: date
    parts: list[int] = field(default_factory=lambda: [0] * len(_PARTS))
    """By odometer, by GPS, guessed, carried and adjusted."""
    driving_s: int = 0
    points: int = 0
    flags: int = 0
    rules_id: str = ""
    then_open: bool = False
    sources: dict[str, int] = field(default_factory=dict)
    """The metres that came from each."""
    guess_m: int = 0
    """With the part of the carried metres that is a guess. A row does not say."""

    def add(self, part: int, metres: int, source: str) -> None:
        self.parts[part] += metres
        self.sources[source] = self.sources.get(source, 0) + metres

    @property
    def metres(self) -> int:
        return sum(self.parts)

    def add_piece(self, piece: Piece, sign: int) -> None:
        """The part of a silence that a period's edge cuts off its day, or gives to an earlier one."""
        self.add(CARRIED, sign * piece.metres, piece.source)
        self.guess_m += sign * piece.guessed_m
        if (short_m := self.parts[CARRIED]) < 0:  # its row had some of it under another method
            self.parts[CARRIED] = 0
            self.parts[max(range(CARRIED), key=self.parts.__getitem__)] += short_m

    def judge_guesses(self, guess_m: int) -> None:
        self.guess_m = guess_m
        parts = Parts(*(1000 * metres for metres in self.parts[:ADJUSTED]))
        self.flags = self.flags & ~ABOUT_GUESSES | about_guesses(parts, 1000 * guess_m)


def read(
    connection: sa.Connection, table: sa.FromClause, *conditions: sa.ColumnElement[bool]
) -> dict[tuple[str, str], list[DayFigure]]:
    """By vehicle and source, in order."""
    day, found = table.c, defaultdict[tuple[str, str], list[DayFigure]](list)
    rest: list[Any] = [*(day[name] for name in COLUMNS), day.get("then_open", sa.null())]
    query = sa.select(day.vehicle_key, day.source, day.stat_date, *rest)
    for vehicle, source, when, *values, then_open in connection.execute(query.where(*conditions)):
        found[vehicle, source].append(figure := of_row(when, source, *values))
        figure.then_open = bool(then_open)
    for figures in found.values():
        figures.sort(key=lambda figure: figure.date)
    return found


def of_row(day: date, source: str, *values: Any) -> DayFigure:
    """From the values of `COLUMNS`."""
    *parts, driving_s, points, flags, rules_id = values
    return DayFigure(day, parts, driving_s, points, flags, rules_id, False, {source: sum(parts)})


def of_pieces(day: date, midnight_ms: int, pieces: Sequence[Piece], rows: dict[str, DayFigure]) -> DayFigure:
    """It has the doubts of each source that gave it metres, but is judged afresh on what is guessed or carried."""
    figure = DayFigure(day, points=sum(row.points for row in rows.values()))
    for piece in (piece for piece in pieces if piece.metres):
        for part, metres in enumerate(piece.as_parts(midnight_ms)):
            figure.add(part, metres, piece.source)
    figure.driving_s = sum(piece.duration_ms for piece in pieces if not (piece.silent or stands(piece))) // 1000
    used = [row for source, row in rows.items() if figure.sources.get(source)] or list(rows.values())[:1]
    figure.rules_id = used[0].rules_id if used else ""
    figure.flags = reduce(or_, (row.flags for row in used), 0) & ~_OF_ONE_SOURCE
    figure.flags |= reduce(and_, (row.flags for row in rows.values()), _OF_ONE_SOURCE) if rows else 0
    figure.judge_guesses(sum(piece.guessed_m for piece in pieces))
    return figure


def summed(figures: Iterable[DayFigure]) -> DayFigure:
    """It has the date of the last."""
    total = DayFigure(date.min)
    for each in figures:
        total.date, total.rules_id, total.then_open = each.date, each.rules_id, total.then_open or each.then_open
        total.parts = [sum(pair) for pair in zip(total.parts, each.parts, strict=True)]
        total.driving_s, total.points = total.driving_s + each.driving_s, total.points + each.points
        total.flags |= each.flags
        total.guess_m += each.guess_m
        for source, metres in each.sources.items():
            total.sources[source] = total.sources.get(source, 0) + metres
    return total
