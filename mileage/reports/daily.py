"""Which days a report is of, and the reports that one query gives: by day, by month or for the whole period."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from mileage.changes import change_schema
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.identity import is_printable
from mileage.core.messages import Message
from mileage.days import day_schema, margin_columns
from mileage.distance.parts import Flag
from mileage.reports.lines import DaysLine
from mileage.reports.summed_range import SummedRange
from mileage.timeline.day_figures import PART_COLUMNS, DayFigure
from mileage.vehicles import plates

if TYPE_CHECKING:
    from mileage.changes.feed import AsOf

Row = dict[str, Any]

EARLIEST_DATE = date(1999, 12, 1)
LATEST_DATE = date(2100, 1, 31)
"""These two lie a month beyond the dates that a point may have."""

_FIGURE_COLUMNS = [
    "distance_km",
    "low_km",
    "high_km",
    "odometer_km",
    "gps_km",
    "guessed_km",
    "carried_km",
    "adjusted_km",
    "driving_hours",
    "points",
    "quality",
    "reasons",
]
_SUMMED_COLUMNS = ("driving_s", "points", *PART_COLUMNS)
_RANGE_START = 8 + len(_SUMMED_COLUMNS)
"""Where the values of the range begin, in the rows that `lines` unpacks."""


class By(StrEnum):
    DAY = "day"
    MONTH = "month"
    PERIOD = "period"
    WEEK = "week"
    GROUP = "group"
    ZONE = "zone"
    DRIVER = "driver"
    ORGANISATION = "organisation"
    COUNTRY = "country"

    @property
    def is_cut(self) -> bool:
        """Whether it cuts each day's timeline, rather than add up days."""
        return self in (By.ZONE, By.DRIVER, By.ORGANISATION, By.COUNTRY)


@dataclass(frozen=True)
class Selection:
    """The days that a read is of. Both dates are included."""

    first: date
    last: date
    vehicles: tuple[str, ...] | None = None
    """Keys as they are stored, which `filters.narrow` finds. None is the whole fleet."""
    source: str | None = None
    as_of: AsOf | None = None
    """If set, the days are read as they stood then."""

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise MileageError(
                Message("the period starts on {first}, after its end on {last}", first=self.first, last=self.last)
            )

    @property
    def label(self) -> str:
        """What a row for the whole period has as its date."""
        return f"{self.first}/{self.last}"

    @property
    def measurable(self) -> tuple[date, date]:
        """The two dates, kept within reach of those that a point may have."""
        return _within_reach(self.first), _within_reach(self.last)

    def instants_ms(self, calendar: Calendar) -> tuple[int, int]:
        """Give the midnights at which the period starts and ends."""
        first, last = self.measurable
        return calendar.midnight_ms(first), calendar.end_ms(last)

    def table(self) -> sa.FromClause:
        """Give the table to read the days from. With `as_of`, it also has the column `then_open`."""
        if not self.as_of:
            return day_schema.days
        changes = change_schema.changes
        return self.as_of.days(self._in_period(changes), *self._of_vehicles_and_source(changes))

    def where(self, table: sa.FromClause = day_schema.days) -> list[sa.ColumnElement[bool]]:
        """Give the conditions that select the days. A day that counts in another vehicle's day is left out."""
        return [table.c.counted_in.is_(None), self._in_period(table), *self._of_vehicles_and_source(table)]

    def sources(self, connection: sa.Connection) -> dict[str, list[str]]:
        """Give the sources of each vehicle that has days in the period or on both sides of it. All are in order."""
        table = change_schema.changes if self.as_of else day_schema.days
        day = table.c
        query = (
            sa.select(day.vehicle_key, day.source, sa.func.min(day.stat_date), sa.func.max(day.stat_date))
            .where(*self._of_vehicles_and_source(table))
            .group_by(day.vehicle_key, day.source)
        )
        sources: dict[str, list[str]] = {}
        reaching_the_period: set[str] = set()
        for vehicle, source, first, last in sorted(map(tuple, connection.execute(query))):
            sources.setdefault(vehicle, []).append(source)
            if first <= self.last and last >= self.first:
                reaching_the_period.add(vehicle)
        return {vehicle: names for vehicle, names in sources.items() if vehicle in reaching_the_period}

    def _in_period(self, table: sa.FromClause) -> sa.ColumnElement[bool]:
        return table.c.stat_date.between(self.first, self.last)

    def _of_vehicles_and_source(self, table: sa.FromClause) -> list[sa.ColumnElement[bool]]:
        conditions: list[sa.ColumnElement[bool]] = []
        if self.vehicles is not None:
            conditions.append(table.c.vehicle_key.in_(self.vehicles))
        if self.source:
            name = self.source.strip().lower()
            conditions.append(table.c.source == name if is_printable(name) else sa.false())
        return conditions


def columns(by: By, as_of: bool = False) -> list[str]:
    """Give a report's columns, in the order in which a file has them."""
    rules_or_days = "rules" if by is By.DAY else "days"
    names = ["date", "vehicle", "source", *_FIGURE_COLUMNS, "plate", rules_or_days]
    if as_of:
        names.append("then_open")
    return names


def report(
    connection: sa.Connection,
    calendar: Calendar,
    selection: Selection,
    by: By = By.DAY,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Row]:
    """Give the rows of `lines`.

    They are whole days of the whole fleet, so what a token asks for goes through `grouped.report`.
    """
    names = columns(by, bool(selection.as_of))
    for line in lines(connection, calendar, selection, by, limit, offset):
        yield line.as_row(names)


def lines(
    connection: sa.Connection,
    calendar: Calendar,
    selection: Selection,
    by: By,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[DaysLine]:
    """Give lines in order of date, vehicle and source. One of several days has the flags of them all."""
    end_ms = cache(calendar.end_ms)
    known_plates = plates.read(connection)
    table = selection.table()
    is_by_day = by is By.DAY
    query = _each_day(table) if is_by_day else _summed_days(table, by)
    query = query.where(*selection.where(table)).limit(limit).offset(offset or None)
    for row in connection.execute(query, execution_options={"yield_per": 1000}):
        period, vehicle, source, last_date, days, rules_id, then_open, flags, *sums = row[:_RANGE_START]
        driving_s, points, *parts = map(int, sums)  # MySQL's sums are decimals
        figure = DayFigure(last_date, parts, driving_s, points, int(flags), then_open=bool(then_open))
        stored_margin = None
        if is_by_day:
            stored_margin = margin_columns.margin_of(row[_RANGE_START:])
            figure.margin = stored_margin
        else:
            SummedRange(*row[_RANGE_START:]).put_into(figure)
        yield DaysLine(
            period=selection.label if by is By.PERIOD else str(period),
            subject=vehicle,
            source=source,
            figure=figure,
            days=int(days),
            vehicles=1,
            plate=known_plates.at(vehicle, end_ms(last_date) - 1),
            rules_id=rules_id,
            stored_margin=stored_margin,
        )


def lacks_range(row: Row) -> bool:
    """Whether a row of a kind that has ranges has none, since a day behind it awaits a recompute."""
    return "low_km" in row and row["low_km"] is None


def has_open_days(connection: sa.Connection, selection: Selection) -> bool:
    """Whether any of the days was still changing at the selection's `as_of`."""
    if not selection.as_of:
        return False
    return bool(connection.scalar(sa.select(sa.func.max(selection.table().c.then_open))))


def newest_date(connection: sa.Connection) -> date | None:
    dates = day_schema.days.c.stat_date
    query = sa.select(dates).filter_by(counted_in=None).order_by(dates.desc()).limit(1)
    newest: date | None = connection.scalar(query)
    return newest


def stored_period(connection: sa.Connection) -> Message:
    """Say which dates the database has, for a user whose report is empty."""
    dates = day_schema.days.c.stat_date
    query = sa.select(sa.func.min(dates), sa.func.max(dates)).filter_by(counted_in=None)
    first, last = connection.execute(query).one()
    if first is None:
        return Message("the database is empty")
    return Message("the database has days from {first} to {last}", first=first, last=last)


def _within_reach(day: date) -> date:
    return max(EARLIEST_DATE, min(day, LATEST_DATE))


def _each_day(table: sa.FromClause) -> sa.Select[*tuple[Any, ...]]:
    """Select what `lines` unpacks, for each day."""
    day = table.c
    key = day.stat_date, day.vehicle_key, day.source
    return sa.select(
        *key,
        day.stat_date.label("last_date"),
        _count_of_reported(day.points).label("days"),
        day.rules_id,
        day.get("then_open", sa.null()),
        day.flags,
        *(day[name] for name in _SUMMED_COLUMNS),
        *(day[name] for name in margin_columns.NAMES),
    ).order_by(*key)


def _summed_days(table: sa.FromClause, by: By) -> sa.Select[*tuple[Any, ...]]:
    """Select what `lines` unpacks, for each month or for the whole period."""
    day = table.c
    prefix_length = len("2026-06") if by is By.MONTH else 0
    key = sa.func.substr(day.stat_date, 1, prefix_length).label("period"), day.vehicle_key, day.source
    query = sa.select(
        *key,
        sa.func.max(day.stat_date).label("last_date"),
        sa.func.sum(_count_of_reported(day.points)).label("days"),
        sa.null().label("rules_id"),
        sa.func.max(day.get("then_open", sa.null())),
        _flags_of_any_day(day.flags),
        *(sa.func.sum(day[name]) for name in _SUMMED_COLUMNS),
        *SummedRange.selected(table),
    )
    return query.group_by(*key).order_by(*key)


def _count_of_reported(points: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    """1 for a day with reports, and 0 for a silent one."""
    return sa.case((points > 0, 1), else_=0)


def _flags_of_any_day(flags: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    """SQLite has no BIT_OR, so each flag's largest value is added."""
    total: sa.ColumnElement[int] = sa.literal(0)
    for flag in Flag:
        total += sa.func.max(flags.bitwise_and(flag.value))
    return total
