"""A day's figure in whole metres and seconds, made from its row or from pieces. Days are added up in this form."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, field

from mileage.core.messages import Message
from mileage.days import margin_columns
from mileage.db.database import BY_VEHICLE, select
from mileage.distance.doubt import NO_DOUBT, NO_SLACK, Doubt, Margin, Slack
from mileage.distance.drives import stands
from mileage.distance.figure import ABOUT_GUESSES, WITHOUT_WITNESS, about_guesses, grade
from mileage.distance.parts import Flag, Parts
from mileage.distance.pieces import Piece, total_doubt

ODOMETER, GPS, GUESSED, CARRIED, ADJUSTED = range(5)
"""The places in `DayFigure.parts`."""
PART_COLUMNS = ("odometer_m", "gps_m", "guessed_m", "carried_m", "adjusted_m")
COLUMNS = (*PART_COLUMNS, "driving_s", "points", "flags", "rules_id", *margin_columns.NAMES)

NO_RANGE = Message("Days that an earlier release measured have no range until they are recomputed.")

_MARGIN_START = COLUMNS.index(margin_columns.NAMES[0])
_ABOUT_MISSING_REPORTS = ABOUT_GUESSES | (Flag.LONG_SILENCE | Flag.SPREAD | Flag.TOO_FEW_POINTS).value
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
    doubt: Doubt | None = NO_DOUBT
    """How far off the metres may be. None if any day behind it has no range."""
    at_start: Slack = NO_SLACK
    at_end: Slack = NO_SLACK
    """The doubt about when at its two ends. With `doubt` they are the `margin` unrounded, so all sums agree."""
    has_witness: bool = False
    """It is a sum, of which some day had enough points. Its range alone then grades it."""

    @property
    def metres(self) -> int:
        return sum(self.parts)

    @property
    def margin(self) -> Margin | None:
        """The range around the metres as they are now, or None if it has none. It may be assigned."""
        if self.doubt is None:
            return None
        return Margin.of(self.doubt, self.metres, self.at_start, self.at_end)

    @margin.setter
    def margin(self, margin: Margin | None) -> None:
        self.doubt = margin.doubt if margin else None
        self.at_start = margin.at_start if margin else NO_SLACK
        self.at_end = margin.at_end if margin else NO_SLACK

    @property
    def grade(self) -> str:
        return self.grade_by(self.margin)

    def grade_by(self, margin: Margin | None) -> str:
        """The grade, for a caller that has `margin` at hand."""
        if margin and self.has_witness:
            return margin.grade(self.metres)
        return grade(self.metres, margin, self.flags)

    def add(self, part: int, metres: int, source: str) -> None:
        """Add one source's metres to one part, such as `CARRIED`. They may be negative."""
        self.parts[part] += metres
        self.sources[source] = self.sources.get(source, 0) + metres

    def add_day(self, other: "DayFigure") -> None:
        """Add the same vehicle's next day, or next days. A silence between the two leaves no doubt about the sum.

        Another figure of the same date is added as by `add_apart`.
        """
        if self.date >= other.date:
            self.add_apart(other)
            return
        if self.date == date.min:
            self.at_start = other.at_start
        self.at_end = other.at_end
        self._add_all_but_the_ends(other)

    def add_apart(self, other: "DayFigure") -> None:
        """Add a figure of another vehicle, or of a period that does not follow on. The ends of both stay in doubt.

        The sum has the flags of both, and the date and the rules of the other.
        """
        self.at_start = self._slack().plus(other._slack())
        self.at_end = NO_SLACK
        self._add_all_but_the_ends(other)

    def _add_all_but_the_ends(self, other: "DayFigure") -> None:
        self.has_witness = self._is_witnessed() or other._is_witnessed()
        self.doubt = self.doubt + other.doubt if self.doubt and other.doubt else None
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

    def _slack(self) -> Slack:
        """The slack of both ends, of which no more can come off than it has."""
        less_m, more_m = self.at_start.plus(self.at_end)
        if not less_m:
            return Slack(0, more_m)
        return Slack(max(0, min(less_m, self.metres - (self.doubt or NO_DOUBT).below_m)), more_m)

    def _is_witnessed(self) -> bool:
        return self.has_witness or (self.points > 0 and not self.flags & WITHOUT_WITNESS)

    def judge_guesses(self, all_guesses_m: int) -> None:
        """Set how many metres are a guess, and set the flags about guesses afresh to match."""
        self.all_guesses_m = all_guesses_m
        measured = Parts(*(1000 * metres for metres in self.parts[:ADJUSTED]))
        self.flags &= ~ABOUT_GUESSES
        self.flags |= about_guesses(measured, 1000 * all_guesses_m)
        if self.flags & Flag.SPREAD:
            self.flags &= ~Flag.CARRIED.value


def range_km(distance_m: int, margin: Margin | None) -> dict[str, float | None]:
    """Give `low_km` and `high_km`, which are None with no margin."""
    if margin is None:
        return {"low_km": None, "high_km": None}
    return {"low_km": margin.low_m(distance_m) / 1000, "high_km": margin.high_m(distance_m) / 1000}


def summed(figures: Iterable[DayFigure]) -> DayFigure:
    """Add one vehicle's days, given in order, into a new figure. It has the date and the rules of the last."""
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


def of_vehicle(connection: sa.Connection, vehicle: str, source: str, first: date, last: date) -> list[DayFigure]:
    """Read one source's days between two dates in order, without those that count toward another vehicle."""
    sql = (
        f"SELECT stat_date, {', '.join(COLUMNS)} FROM mileage_day {BY_VEHICLE} WHERE vehicle_key = ? AND source = ?"
        " AND counted_in IS NULL AND stat_date BETWEEN ? AND ? ORDER BY stat_date"
    )
    rows = select(connection, sql, vehicle, source, str(first), str(last))
    return [of_row(date.fromisoformat(str(day)), source, *values) for day, *values in rows]


def of_row(day: date, source: str, *values: Any) -> DayFigure:
    """Make a figure from the values of `COLUMNS`."""
    *parts, driving_s, points, flags, rules_id = values[:_MARGIN_START]
    figure = DayFigure(day, parts, driving_s, points, flags, rules_id, sources={source: sum(parts)})
    figure.margin = margin_columns.margin_of(values[_MARGIN_START:])
    return figure


def of_pieces(day: date, cut: Sequence[tuple[Piece, Piece]], rows: dict[str, DayFigure]) -> DayFigure:
    """Make a figure from pieces, each with its part in the day. `rows` has each source's own figure for that day.

    It has the doubts of each source that gave it metres, but is judged afresh on what is guessed or carried.
    """
    figure = DayFigure(day, points=sum(row.points for row in rows.values()))
    driving_ms = 0
    all_guesses_m = 0
    for piece, part in cut:
        if part.metres:
            for index, metres in enumerate(piece.parts_of(part)):
                figure.add(index, metres, piece.source)
        if not (part.silent or stands(part)):
            driving_ms += part.duration_ms
        all_guesses_m += part.guessed_m
    figure.doubt = total_doubt(part for _, part in cut)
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
