"""Distance per vehicle and source, by day, month or whole period. No total adds two sources."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cache
from typing import Any

import sqlalchemy as sa

from mileage.changes import change_schema
from mileage.changes.feed import AsOf
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.identity import is_printable
from mileage.days import day_schema
from mileage.distance.figure import grade, reasons
from mileage.distance.parts import Flag
from mileage.vehicles import plates

Row = dict[str, Any]

PARTS = ("distance", "odometer", "gps", "guessed", "carried")
_FIGURES = [*(f"{part}_km" for part in PARTS), "driving_hours", "points", "quality", "reasons"]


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
    """Both dates are included."""

    first: date
    last: date
    vehicles: tuple[str, ...] | None = None
    """Keys as they are stored, which `filters.narrow` finds. None is the whole fleet."""
    source: str | None = None
    as_of: AsOf | None = None

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise MileageError(f"the period starts on {self.first}, after its end on {self.last}")

    def where(self, table: sa.FromClause = day_schema.days) -> list[sa.ColumnElement[bool]]:
        return [table.c.counted_in.is_(None), *self._keys(table)]

    @property
    def measurable(self) -> tuple[date, date]:
        """The two dates, kept within reach of those that a point may have."""
        first, last = (max(date(1999, 12, 1), min(day, date(2100, 1, 31))) for day in (self.first, self.last))
        return first, last

    def instants_ms(self, calendar: Calendar) -> tuple[int, int]:
        return calendar.midnight_ms(self.measurable[0]), calendar.end_ms(self.measurable[1])

    def sources(self, connection: sa.Connection) -> dict[str, list[str]]:
        """Each vehicle's, if it has days in the period or on both sides of it."""
        table, found, reaching = (
            change_schema.changes if self.as_of else day_schema.days,
            dict[str, list[str]](),
            set[str](),
        )
        key, dates = (table.c.vehicle_key, table.c.source), table.c.stat_date
        query = sa.select(*key, sa.func.min(dates), sa.func.max(dates)).where(*self._keys(table)[1:]).group_by(*key)
        for vehicle, source, first, last in sorted(map(tuple, connection.execute(query))):
            found.setdefault(vehicle, []).append(source)
            reaching |= {vehicle} if first <= self.last and last >= self.first else set()
        return {vehicle: sources for vehicle, sources in found.items() if vehicle in reaching}

    def table(self) -> sa.FromClause:
        return self.as_of.days(*self._keys(change_schema.changes)) if self.as_of else day_schema.days

    def _keys(self, table: sa.FromClause) -> list[sa.ColumnElement[bool]]:
        conditions: list[sa.ColumnElement[bool]] = [table.c.stat_date.between(self.first, self.last)]
        if self.vehicles is not None:
            conditions.append(table.c.vehicle_key.in_(self.vehicles))
        if self.source:
            name = self.source.strip().lower()
            conditions.append(table.c.source == name if is_printable(name) else sa.false())
        return conditions


def columns(by: By, as_of: bool = False) -> list[str]:
    """New ones go last, for programs that read the others by position."""
    extra = "rules" if by is By.DAY else "days"
    return ["date", "vehicle", "source", *_FIGURES, "plate", extra, "adjusted_km", *["then_open"] * as_of]


def report(
    connection: sa.Connection,
    calendar: Calendar,
    selection: Selection,
    by: By = By.DAY,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Row]:
    """Rows in order of date, vehicle and source. A total carries every reason of its days.

    They are whole days of the whole fleet, so what a token asks for goes through `grouped.report`.
    """
    end_ms = cache(calendar.end_ms)
    known, names, table = plates.read(connection), columns(by, bool(selection.as_of)), selection.table()
    query = (_days(table) if by is By.DAY else _totals(table, by)).where(*selection.where(table))
    for (
        when,
        vehicle,
        source,
        *metres,
        driving_s,
        points,
        flags,
        last_date,
        extra,
        adjusted_m,
        then_open,
    ) in connection.execute(query.limit(limit).offset(offset or None), execution_options={"yield_per": 1000}):
        label = f"{selection.first}/{selection.last}" if by is By.PERIOD else str(when)
        shown = figures(metres, int(driving_s), int(points), int(flags))
        rest = [known.at(vehicle, end_ms(last_date) - 1), extra, int(adjusted_m) / 1000, bool(then_open)]
        yield dict(zip(names, [label, vehicle, source, *shown, *rest], strict=False))


def figures(metres: Iterable[int], driving_s: int, points: int, flags: int) -> list[Any]:
    """The values of the columns from `distance_km` to `reasons`."""
    km = (int(part) / 1000 for part in metres)
    return [*km, round(driving_s / 3600, 2), points, grade(flags), "; ".join(reasons(flags))]


def has_open_days(connection: sa.Connection, selection: Selection) -> bool:
    table = selection.table()
    return bool(selection.as_of and connection.scalar(sa.select(sa.func.max(table.c.then_open))))


def newest_date(connection: sa.Connection) -> date | None:
    query = (
        sa.select(day_schema.days.c.stat_date).filter_by(counted_in=None).order_by(day_schema.days.c.stat_date.desc())
    )
    found: date | None = connection.scalar(query.limit(1))
    return found


def stored_period(connection: sa.Connection) -> str:
    dates = day_schema.days.c.stat_date
    first, last = connection.execute(sa.select(sa.func.min(dates), sa.func.max(dates)).filter_by(counted_in=None)).one()
    return f"the database has days from {first} to {last}" if first else "the database is empty"


def _days(table: sa.FromClause) -> sa.Select[*tuple[Any, ...]]:
    day = table.c
    key = day.stat_date, day.vehicle_key, day.source
    figures = *(day[f"{part}_m"] for part in PARTS), day.driving_s, day.points, day.flags
    rest = day.stat_date.label("last_date"), day.rules_id, day.adjusted_m, day.get("then_open", sa.null())
    return sa.select(*key, *figures, *rest).order_by(*key)


def _totals(table: sa.FromClause, by: By) -> sa.Select[*tuple[Any, ...]]:
    day = table.c
    period = sa.func.substr(day.stat_date, 1, 7 if by is By.MONTH else 0).label("period")
    key = period, day.vehicle_key, day.source
    sums = map(sa.func.sum, (*(day[f"{part}_m"] for part in PARTS), day.driving_s, day.points))
    flags = sum((sa.func.max(day.flags.bitwise_and(flag.value)) for flag in Flag), sa.literal(0) + 0)  # no BIT_OR
    rest = (
        sa.func.max(day.stat_date),
        sa.func.count(),
        sa.func.sum(day.adjusted_m),
        sa.func.max(day.get("then_open", sa.null())),
    )
    return sa.select(*key, *sums, flags, *rest).group_by(*key).order_by(*key)
