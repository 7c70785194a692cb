"""A report's lines while they are still whole metres and seconds, and the rows that they become.

Lines are added up, and rows never are. Ten drives of 4 minutes each show as 0.07 hours, but their total is 0.67.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import Any, Self

from msgspec import Struct

from mileage.core.messages import Message, joined
from mileage.distance.doubt import Margin
from mileage.distance.figure import reasons
from mileage.timeline.day_figures import DayFigure

TOTAL = "total"
"""What a total has in place of a vehicle's key."""


class DaysLine(Struct, gc=False):
    """Some whole days of one vehicle or one group, from one source."""

    period: str | None
    """Such as `2026-06-02`, `2026-W23` or `2026-06`. A total has none."""
    subject: str
    """The vehicle or the group."""
    source: str
    figure: DayFigure
    days: int = 0
    """How many of them have reports."""
    vehicles: int = 0
    plate: str | None = None
    rules_id: str | None = None
    stored_margin: Margin | None = None
    """For one day as it is stored: its figure's margin, which a long report so need not work out again."""

    @classmethod
    def empty(cls, period: str | None, subject: str, source: str) -> Self:
        return cls(period, subject, source, DayFigure(date.min))

    def add(self, other: Self) -> None:
        """Add the line of another vehicle or group."""
        self.figure.add_apart(other.figure)
        self.days += other.days
        self.vehicles += other.vehicles

    def add_later(self, other: Self) -> None:
        """Add the same subject's line for its next period."""
        self.figure.add_day(other.figure)
        self.days += other.days
        self.vehicles += other.vehicles

    def as_row(self, columns: Sequence[str]) -> dict[str, Any]:
        """Give these columns, of which the second is the subject's."""
        figure = self.figure
        odometer_m, gps_m, guessed_m, carried_m, adjusted_m = figure.parts
        distance_m = figure.metres
        margin = self.stored_margin or figure.margin
        values: dict[str, Any] = {
            "date": self.period,
            columns[1]: self.subject,
            "source": self.source,
            "distance_km": distance_m / 1000,
            "low_km": margin.low_m(distance_m) / 1000 if margin else None,
            "high_km": margin.high_m(distance_m) / 1000 if margin else None,
            "odometer_km": odometer_m / 1000,
            "gps_km": gps_m / 1000,
            "guessed_km": guessed_m / 1000,
            "carried_km": carried_m / 1000,
            "adjusted_km": adjusted_m / 1000,
            "driving_hours": round(figure.driving_s / 3600, 2),
            "points": figure.points,
            "quality": figure.grade_by(margin),
            "reasons": _joined_reasons(figure.flags) if figure.flags else "",
            "plate": self.plate,
            "rules": self.rules_id,
            "days": self.days,
            "vehicles": self.vehicles,
            "then_open": figure.then_open,
        }
        if "sources" in columns:
            values["sources"] = km_by_source(figure.sources)
        return {name: values[name] for name in columns}


class ShareLine(Struct, gc=False):
    """The share of some days that falls to a zone, a driver, an organisation or a country. It has no grade."""

    period: str | None
    subject: str
    """The vehicle in a report by zone, and else the driver, the organisation or the country."""
    source: str
    distance_m: int = 0
    estimated_m: int = 0
    driving_ms: int = 0
    zone: str | None = None
    plate: str | None = None
    name: str | None = None
    parent: str | None = None
    subtree_m: int | None = None
    """An organisation's own metres with those of all below it. These overlap, so a total has none."""

    @classmethod
    def empty(cls, period: str | None, subject: str, source: str) -> Self:
        return cls(period, subject, source)

    def add(self, other: Self) -> None:
        self.distance_m += other.distance_m
        self.estimated_m += other.estimated_m
        self.driving_ms += other.driving_ms

    add_later = add

    def as_row(self, columns: Sequence[str]) -> dict[str, Any]:
        """Give these columns, of which the second is the subject's."""
        values = {
            "date": self.period,
            columns[1]: self.subject,
            "source": self.source,
            "distance_km": self.distance_m / 1000,
            "estimated_km": self.estimated_m / 1000,
            "driving_hours": round(self.driving_ms / 3_600_000, 2),
            "zone": self.zone,
            "plate": self.plate,
            "name": self.name,
            "parent": self.parent,
            "subtree_km": None if self.subtree_m is None else self.subtree_m / 1000,
        }
        return {name: values[name] for name in columns}


Line = DaysLine | ShareLine


class Totals:
    """The totals of one report's lines. There is one for each source, since two may have seen the same drive."""

    def __init__(self) -> None:
        self._by_source_and_subject: dict[tuple[str, str], Any] = {}  # of the same kind as the lines

    def add(self, line: Line) -> None:
        """Each subject's lines must come in order of time. They are added up first, since its silences cancel."""
        key = line.source, line.subject
        if key not in self._by_source_and_subject:
            self._by_source_and_subject[key] = line.empty(None, TOTAL, line.source)
        self._by_source_and_subject[key].add_later(line)

    def lines(self) -> list[Line]:
        by_source: dict[str, Any] = {}
        for (source, _), line in self._by_source_and_subject.items():
            if source not in by_source:
                by_source[source] = line.empty(None, TOTAL, source)
            by_source[source].add(line)
        return [by_source[source] for source in sorted(by_source)]


@lru_cache(maxsize=4096)
def _joined_reasons(flags: int) -> Message:
    """A report has many rows, but few sets of flags."""
    return joined(reasons(flags))


def has_reports(day: DayFigure) -> bool:
    """Whether it counts among a line's days. The part of a sealed day has no count of points, but may have driving."""
    return day.points > 0 or day.driving_s > 0


def km_by_source(metres: Mapping[str, int]) -> dict[str, float]:
    """Give each source's km in order of name, and leave out a source that has none."""
    return {source: metres[source] / 1000 for source in sorted(metres) if metres[source]}
