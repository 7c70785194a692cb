"""Every form of the distance report. The plain ones are one query in `daily`; the others are put together here.

The timeline is imported by the forms that cut it, since it takes longer to load than a plain report takes to run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby, islice
from typing import NamedTuple

import sqlalchemy as sa

from mileage.accounts.scope import Scope
from mileage.core import paging
from mileage.core.errors import MileageError
from mileage.core.identity import letters
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import batched
from mileage.events import by_events
from mileage.reports import daily
from mileage.reports.daily import By, Row, Selection
from mileage.reports.lines import DaysLine, Line, ShareLine, Totals, has_reports
from mileage.timeline import day_figures
from mileage.timeline.day_figures import DayFigure
from mileage.vehicles import plates

MERGED = "merged"
"""What a merged row has as its source."""
VEHICLES_PER_QUERY = 200
MAX_SORTED_ROWS = 1_000_000
NOT_FOR_CUSTOMERS = Message("a customer's token sees no zones, groups, drivers, countries or earlier figures")

_ZONE_COLUMNS = ["date", "vehicle", "source", "zone", "distance_km", "estimated_km", "plate"]
_RENAMED_FOR_GROUPS = {"vehicle": "group", "plate": "vehicles"}


@dataclass(frozen=True)
class Form:
    """How a report's days are put into rows."""

    by: By = By.DAY
    merged: bool = False
    """Merge each vehicle's sources by priority."""
    total: bool = False
    """End with a total for each source."""

    def columns(self, as_of: bool = False) -> list[str]:
        if self.by in by_events.COLUMNS:
            return by_events.COLUMNS[self.by]
        if self.by is By.ZONE:
            return list(_ZONE_COLUMNS)
        names = daily.columns(self.by, as_of)
        if self.merged:
            names.append("sources")
        if self.by is By.GROUP:
            return [_RENAMED_FOR_GROUPS.get(name, name) for name in names]
        return names


class _SourceDays(NamedTuple):
    """One vehicle's days in order, from one source or merged."""

    vehicle: str
    source: str
    figures: list[DayFigure]


class _ZoneKey(NamedTuple):
    """A line's place in the report by zone."""

    is_total: int
    vehicle: str
    source: str
    zone: str


def report(store: Store, connection: sa.Connection, scope: Scope, selection: Selection, form: Form) -> Iterator[Row]:
    """Give every row of the report. The connection must be a snapshot."""
    _check(scope, selection, form)
    columns = form.columns(bool(selection.as_of))
    return (line.as_row(columns) for line in _lines(store, connection, scope, selection, form))


def page(
    store: Store,
    connection: sa.Connection,
    scope: Scope,
    selection: Selection,
    form: Form,
    limit: int,
    offset: int | str,
) -> paging.Page[Row]:
    """Give one page of the report. Only a report by zone takes a cursor as its `offset`, and gives one."""
    _check(scope, selection, form)
    found: paging.Page[Line]
    if form.by is By.ZONE:
        found = _page_by_zone(store, connection, selection, form, limit, offset)
    elif isinstance(offset, str):
        raise MileageError(paging.BAD_CURSOR)
    elif _is_one_query(scope, form) and not form.total:
        lines = daily.lines(connection, store.calendar, selection, form.by, limit + 1, offset)
        found = paging.by_count(lines, limit, offset)
    else:
        every_line = _lines(store, connection, scope, selection, form)
        found = paging.by_count(islice(every_line, offset, None), limit, offset)
    columns = form.columns(bool(selection.as_of))
    return paging.Page([line.as_row(columns) for line in found.rows], found.next)


_CUT_WORDS = {
    By.ZONE: Message("zone"),
    By.DRIVER: Message("driver"),
    By.ORGANISATION: Message("organisation"),
    By.COUNTRY: Message("country"),
}


def _check(scope: Scope, selection: Selection, form: Form) -> None:
    """Refuse options that do not go together, and those that are not for a customer."""
    if selection.as_of and (form.merged or form.by.is_cut):
        cut = form.by if form.by.is_cut else By.ZONE
        message = Message(
            "only the days' figures are kept as they stood, so that cannot be merged or by {cut}",
            cut=_CUT_WORDS[cut],
        )
        raise MileageError(message)
    if selection.source and form.merged:
        raise MileageError(Message("a merged report is of every source: leave out either the source or merged"))
    if scope.customer and (selection.as_of or form.by.is_cut or form.by is By.GROUP):
        raise MileageError(NOT_FOR_CUSTOMERS)


def _is_one_query(scope: Scope, form: Form) -> bool:
    needs_timelines = form.merged or scope.customer
    return form.by in (By.DAY, By.MONTH, By.PERIOD) and not needs_timelines


def _lines(store: Store, connection: sa.Connection, scope: Scope, selection: Selection, form: Form) -> Iterable[Line]:
    lines: Iterable[Line]
    if form.by is By.GROUP:
        lines = _by_group(store, connection, scope, selection, form)
    elif form.by in by_events.COLUMNS:
        lines = _by_events(store, connection, selection, form)
    elif form.by is By.ZONE:
        lines = _by_zone(store, connection, selection, form)
    else:
        lines = _by_time(store, connection, scope, selection, form)
    return _with_totals(lines) if form.total else lines


def _with_totals(lines: Iterable[Line]) -> Iterator[Line]:
    totals = Totals()
    for line in lines:
        totals.add(line)
        yield line
    yield from totals.lines()


def _timelines(sources: list[str], form: Form) -> dict[str, list[str]]:
    """Give the sources of each timeline that a vehicle is reported on, under the name that its rows show."""
    if form.merged:
        return {MERGED: sources}
    return {source: [source] for source in sources}


def _by_time(
    store: Store, connection: sa.Connection, scope: Scope, selection: Selection, form: Form
) -> Iterable[DaysLine]:
    """Give a line for each day, week, month or the whole period, in order of date, vehicle and source."""
    if _is_one_query(scope, form):
        return daily.lines(connection, store.calendar, selection, form.by)
    known_plates = plates.read(connection)
    if scope.customer:
        every_source = _rented_days(store, connection, scope, selection, form)
    else:
        every_source = _whole_days(store, connection, selection, form)

    lines: list[DaysLine] = []
    for vehicle, source, figures in every_source:
        for period, of_period in groupby(figures, lambda figure: _period_of(figure.date, form.by, selection)):
            days = list(of_period)
            total = day_figures.summed(days)
            line = DaysLine(
                period=period,
                subject=vehicle,
                source=source,
                figure=total,
                days=len({day.date for day in days if has_reports(day)}),
                vehicles=1,
                plate=scope.plate(known_plates, vehicle, store.calendar.end_ms(total.date) - 1),
                rules_id=total.rules_id,
            )
            lines.append(line)
        if len(lines) > MAX_SORTED_ROWS:
            raise MileageError(
                Message("this report may have {most:,} rows: choose a shorter period", most=MAX_SORTED_ROWS)
            )
    return sorted(lines, key=lambda line: (line.period, line.subject, line.source))


def _period_of(day: date, by: By, selection: Selection) -> str:
    if by is By.PERIOD:
        return selection.label
    if by is By.WEEK:
        iso = day.isocalendar()
        return f"{iso.year}-W{iso.week:02}"
    if by is By.MONTH:
        return f"{day:%Y-%m}"
    return day.isoformat()


def _whole_days(store: Store, connection: sa.Connection, selection: Selection, form: Form) -> Iterator[_SourceDays]:
    """Give each vehicle's days. A vehicle with one source needs no timeline to be merged, so its rows are used."""
    from mileage.timeline.timeline import Timeline

    first, last = selection.measurable
    for batch in batched(list(selection.sources(connection).items()), VEHICLES_PER_QUERY):
        of_batch = replace(selection, vehicles=tuple(vehicle for vehicle, _ in batch))
        table = of_batch.table()
        stored = day_figures.read(connection, table, *of_batch.where(table))
        for vehicle, all_sources in batch:
            for name, sources in _timelines(all_sources, form).items():
                figures = stored.get((vehicle, sources[0]), [])
                if len(sources) > 1:
                    figures = Timeline.read(store, connection, vehicle, sources).figures(first, last)
                yield _SourceDays(vehicle, name, figures)


def _rented_days(
    store: Store, connection: sa.Connection, scope: Scope, selection: Selection, form: Form
) -> Iterator[_SourceDays]:
    """Give the part of each vehicle's days for which a customer had it."""
    from mileage.timeline import rented, vehicle_days

    first, last = selection.measurable
    sources_by_vehicle = selection.sources(connection)
    for vehicle in vehicle_days.read(store, connection, list(sources_by_vehicle)):
        rentals = scope.during(vehicle.key, *selection.instants_ms(store.calendar))
        for name, sources in _timelines(sources_by_vehicle[vehicle.key], form).items():
            timeline = rented.timeline_of(vehicle.only(sources), rentals)
            yield _SourceDays(vehicle.key, name, rented.figures(timeline, rentals, first, last))


def _by_group(
    store: Store, connection: sa.Connection, scope: Scope, selection: Selection, form: Form
) -> list[DaysLine]:
    """Give a line for each group and source. "North" and "north" are one group, spelled as its first vehicle has it."""
    group_of = labels.current(connection, labels.LabelKind.GROUP)
    spellings: dict[str, str] = {}
    sums: dict[tuple[str, str], DaysLine] = {}
    for line in _by_time(store, connection, scope, selection, replace(form, by=By.PERIOD)):
        typed = group_of.get(line.subject, "")
        group = spellings.setdefault(letters(typed) or typed, typed)
        if (group, line.source) not in sums:
            sums[group, line.source] = DaysLine.empty(line.period, group, line.source)
        sums[group, line.source].add(line)
    return [sums[key] for key in sorted(sums)]


def _by_events(store: Store, connection: sa.Connection, selection: Selection, form: Form) -> Iterable[ShareLine]:
    """Give a line for each driver, organisation or country, and source."""
    from mileage.events import event_table
    from mileage.timeline.timeline import Timeline

    sums = by_events.Sums(store, connection, form.by, *selection.measurable)
    sources_by_vehicle = selection.sources(connection)
    for vehicle, all_sources in sources_by_vehicle.items():
        for name, sources in _timelines(all_sources, form).items():
            sums.add(vehicle, name, Timeline.read(store, connection, vehicle, sources))

    if not selection.source:  # a vehicle that has activities and no points still has its driving time
        with_events: set[str] = set()
        for key in event_table.vehicle_keys(connection, *selection.instants_ms(store.calendar)):
            with_events.update(sums.directory.vehicles(key))
        if selection.vehicles is not None:
            with_events.intersection_update(selection.vehicles)
        for vehicle in with_events - sources_by_vehicle.keys():
            sums.add(vehicle, MERGED if form.merged else "", None)
    return sums.lines(selection.label)


def _by_zone(
    store: Store, connection: sa.Connection, selection: Selection, form: Form, from_vehicle: str = ""
) -> Iterator[ShareLine]:
    """Give lines in order of vehicle, source and zone. No day of a vehicle before `from_vehicle` is read."""
    from mileage.timeline import vehicle_days, zones

    areas = zones.read(connection)
    known_plates = plates.read(connection)
    first, last = selection.measurable
    chosen = {vehicle: sources for vehicle, sources in selection.sources(connection).items() if vehicle >= from_vehicle}
    for days in vehicle_days.read_chosen(store, connection, chosen):
        vehicle = days.key
        plate = known_plates.at(vehicle, store.calendar.end_ms(last) - 1)
        for name, sources in _timelines(chosen[vehicle], form).items():
            for zone, distance_m, estimated_m in zones.shared(days.only(sources), areas, first, last):
                yield ShareLine(selection.label, vehicle, name, distance_m, estimated_m, zone=zone, plate=plate)


def _page_by_zone(
    store: Store, connection: sa.Connection, selection: Selection, form: Form, limit: int, offset: int | str
) -> paging.Page[Line]:
    start = paging.read_offset(offset, paging.number, paging.text, paging.text, paging.text)
    if start.after is None:
        lines = _by_zone(store, connection, selection, form)
        keyed = _with_zone_keys(_with_totals(lines) if form.total else lines)
    else:
        keyed = _by_zone_after(store, connection, selection, form, _ZoneKey(*start.after))
    return paging.by_key(keyed, limit, start.skipped_rows)


def _by_zone_after(
    store: Store, connection: sa.Connection, selection: Selection, form: Form, after: _ZoneKey
) -> Iterator[tuple[_ZoneKey, Line]]:
    """Give the lines after a key. The totals are of every vehicle, so a page that reaches them reads all again."""

    def from_its_vehicle() -> Iterator[Line]:
        if not after.is_total:
            yield from _by_zone(store, connection, selection, form, after.vehicle)
        if form.total:
            totals = Totals()
            for line in _by_zone(store, connection, selection, form):
                totals.add(line)
            yield from totals.lines()

    return ((key, line) for key, line in _with_zone_keys(from_its_vehicle()) if key > after)


def _with_zone_keys(lines: Iterable[Line]) -> Iterator[tuple[_ZoneKey, Line]]:
    for line in lines:
        assert isinstance(line, ShareLine)
        is_total = line.period is None
        yield _ZoneKey(int(is_total), line.subject, line.source, line.zone or ""), line
