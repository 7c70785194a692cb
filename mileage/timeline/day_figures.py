"""A day's figure in whole metres and seconds, made from its row or from pieces. Days are added up in this form."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, field

from mileage.distance.drives import stands
from mileage.distance.figure import ABOUT_GUESSES, about_guesses
from mileage.distance.parts import Flag, Parts
from mileage.distance.pieces import Piece

ODOMETER, GPS, GUESSED, CARRIED, ADJUSTED = range(5)
"""The places in `DayFigure.parts`."""
PART_COLUMNS = ("odometer_m", "gps_m", "guessed_m", "carried_m", "adjusted_m")
COLUMNS = (*PART_COLUMNS, "driving_s", "points", "flags", "rules_id")

_ABOUT_MISSING_REPORTS = ABOUT_GUESSES | (Flag.LONG_SILENCE | Flag.TOO_FEW_POINTS).value
"""The flags that say what one source missed, which another may have seen."""


class DayFigure(Struct, gc=False):
    """One day, a part of one, or the sum of several."""

    date: date
    parts: list[int] = field(default_factory=lambda: [0] * len(PART_COLUMNS))
    """The metres by odometer, by GPS, guessed, carried and adjusted."""
    driving_s: int = 0
    points: int = 0
    flags: int = 0
    rules_id: str = ""
    then_open: bool = False
    """In a report of figures as they stood, whether the day was still changing."""
    sources: dict[str, int] = field(default_factory=dict)
    """The metres that came from each source."""
    all_guesses_m: int = 0
    """The guessed metres, with the part of the carried metres that is a guess. A row does not say."""

    @property
    def metres(self) -> int:
        return sum(self.parts)

    def add(self, part: int, metres: int, source: str) -> None:
        """Add one source's metres to one part, such as `CARRIED`. They may be negative."""
        self.parts[part] += metres
        self.sources[source] = self.sources.get(source, 0) + metres

    def add_day(self, other: "DayFigure") -> None:
        """Add another figure. The sum has the flags of both, and the date and the rules of the other."""
        self.date = other.date
        self.rules_id = other.rules_id
        for part, metres in enumerate(other.parts):
            self.parts[part] += metres
        for source, metres in other.sources.items():
            self.sources[source] = self.sources.get(source, 0) + metres
        self.driving_s += other.driving_s
        self.points += other.points
        self.all_guesses_m += other.all_guesses_m
        self.flags |= other.flags
        self.then_open = self.then_open or other.then_open

    def add_piece(self, piece: Piece, sign: int) -> None:
        """Add a piece as carried metres if `sign` is 1, or take it off if it is -1.

        The piece is the part of a silence that a period's edge cuts off its day, or gives to an earlier one.
        """
        self.add(CARRIED, sign * piece.metres, piece.source)
        self.all_guesses_m += sign * piece.guessed_m
        missing_m = -self.parts[CARRIED]
        if missing_m > 0:  # the day's row had some of it under another method
            largest_part = max((ODOMETER, GPS, GUESSED), key=lambda part: self.parts[part])
            self.parts[largest_part] -= missing_m
            self.parts[CARRIED] = 0

    def judge_guesses(self, all_guesses_m: int) -> None:
        """Set how many metres are a guess, and set the flags about guesses afresh to match."""
        self.all_guesses_m = all_guesses_m
        measured = Parts(*(1000 * metres for metres in self.parts[:ADJUSTED]))
        self.flags &= ~ABOUT_GUESSES
        self.flags |= about_guesses(measured, 1000 * all_guesses_m)


def summed(figures: Iterable[DayFigure]) -> DayFigure:
    """Add figures up into a new one, which has the date and the rules of the last."""
    total = DayFigure(date.min)
    for figure in figures:
        total.add_day(figure)
    return total


def read(
    connection: sa.Connection, table: sa.FromClause, *conditions: sa.ColumnElement[bool]
) -> dict[tuple[str, str], list[DayFigure]]:
    """Read the days that meet the conditions, by vehicle and source, in order of date. Any other key gives []."""
    day = table.c
    selected: list[Any] = [day.vehicle_key, day.source, day.stat_date, day.get("then_open", sa.null())]
    selected += [day[name] for name in COLUMNS]
    found = defaultdict[tuple[str, str], list[DayFigure]](list)
    for vehicle, source, stat_date, then_open, *values in connection.execute(sa.select(*selected).where(*conditions)):
        figure = of_row(stat_date, source, *values)
        figure.then_open = bool(then_open)
        found[vehicle, source].append(figure)
    for figures in found.values():
        figures.sort(key=lambda figure: figure.date)
    return found


def of_row(day: date, source: str, *values: Any) -> DayFigure:
    """Make a figure from the values of `COLUMNS`."""
    *parts, driving_s, points, flags, rules_id = values
    return DayFigure(day, parts, driving_s, points, flags, rules_id, sources={source: sum(parts)})


def of_pieces(day: date, midnight_ms: int, pieces: Sequence[Piece], rows: dict[str, DayFigure]) -> DayFigure:
    """Make a figure from some of a day's pieces. `rows` has each source's own figure for that day.

    It has the doubts of each source that gave it metres, but is judged afresh on what is guessed or carried.
    """
    figure = DayFigure(day, points=sum(row.points for row in rows.values()))
    driving_ms = 0
    all_guesses_m = 0
    for piece in pieces:
        if piece.metres:
            for part, metres in enumerate(piece.as_parts(midnight_ms)):
                figure.add(part, metres, piece.source)
        if not (piece.silent or stands(piece)):
            driving_ms += piece.duration_ms
        all_guesses_m += piece.guessed_m
    figure.driving_s = driving_ms // 1000

    if rows:
        every_row = list(rows.values())
        used_rows = [row for source, row in rows.items() if figure.sources.get(source)] or every_row[:1]
        figure.rules_id = used_rows[0].rules_id
        figure.flags = _merged_flags(used_rows, every_row)
    figure.judge_guesses(all_guesses_m)
    return figure


def _merged_flags(used_rows: list[DayFigure], every_row: list[DayFigure]) -> int:
    """A doubt holds if any source that was used has it. That reports are missing holds only if every source says so."""
    doubts = 0
    for row in used_rows:
        doubts |= row.flags & ~_ABOUT_MISSING_REPORTS
    missing_reports = _ABOUT_MISSING_REPORTS
    for row in every_row:
        missing_reports &= row.flags
    return doubts | missing_reports
