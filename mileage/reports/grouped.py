"""Every form of the distance report. The plain ones are one query in `daily`; the others are put together here."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import groupby, islice
from typing import Any

import sqlalchemy as sa

from mileage.accounts.scope import Scope
from mileage.core.errors import MileageError
from mileage.core.identity import letters
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import batched
from mileage.distance.figure import GRADES, REASONS
from mileage.events import by_events, event_table
from mileage.reports import daily
from mileage.reports.daily import By, Row, Selection
from mileage.reports.distance import km_by_source
from mileage.timeline import day_figures, rented, vehicle_days, zones
from mileage.timeline.day_figures import DayFigure
from mileage.timeline.spreading import spread
from mileage.timeline.timeline import Timeline
from mileage.vehicles import plates

MERGED, TOTAL = "merged", "total"
VEHICLES_PER_QUERY, READ_AHEAD_DAYS, MAX_SORTED_ROWS = 200, 62, 1_000_000
NOT_FOR_CUSTOMERS = "a customer's token sees no zones, groups, drivers, countries, spread km or earlier figures"


@dataclass(frozen=True)
class Form:
    by: By = By.DAY
    merged: bool = False
    spread: bool = False
    total: bool = False

    def columns(self, as_of: bool = False) -> list[str]:
        if self.by in by_events.COLUMNS:
            return by_events.COLUMNS[self.by]
        if self.by is By.ZONE:
            return ["date", "vehicle", "source", "zone", "distance_km", "estimated_km", "plate"]
        names = [*daily.columns(self.by, as_of), *["sources"] * self.merged]
        renamed = {"vehicle": "group", "plate": "vehicles"} if self.by is By.GROUP else {}
        return [renamed.get(name, name) for name in names]


def report(
    store: Store,
    connection: sa.Connection,
    scope: Scope,
    selection: Selection,
    form: Form,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[Row]:
    """The connection must be a snapshot."""
    if selection.as_of and (form.merged or form.spread or form.by.is_cut):
        cut = form.by if form.by.is_cut else By.ZONE
        raise MileageError(
            f"only the days' figures are kept as they stood, so that cannot be merged, spread or by {cut}"
        )
    if form.spread and form.by in by_events.COLUMNS:
        raise MileageError(f"a report by {form.by} books a silence to its day of return, and cannot be spread")
    if selection.source and form.merged:
        raise MileageError("a merged report is of every source: leave out either the source or merged")
    if scope.customer and (selection.as_of or form.spread or form.by.is_cut or form.by is By.GROUP):
        raise MileageError(NOT_FOR_CUSTOMERS)
    is_plain = form.by in (By.DAY, By.MONTH, By.PERIOD) and not (form.merged or form.spread or scope.customer)
    if is_plain and not form.total:
        return daily.report(connection, store.calendar, selection, form.by, limit, offset)
    if is_plain:
        rows = daily.report(connection, store.calendar, selection, form.by)
    elif form.by is By.GROUP:
        rows = _by_group(
            connection, report(store, connection, scope, selection, replace(form, by=By.PERIOD, total=False))
        )
    elif form.by in by_events.COLUMNS:
        rows = _by_events(store, connection, selection, form)
    elif form.by is By.ZONE:
        rows = _by_zone(store, connection, selection, form)
    else:
        rows = _by_time(store, connection, scope, selection, form)
    return islice(_with_totals(rows) if form.total else rows, offset, limit and offset + limit)


def _by_time(store: Store, connection: sa.Connection, scope: Scope, selection: Selection, form: Form) -> Iterator[Row]:
    found, known, names = list[tuple[Any, ...]](), plates.read(connection), form.columns(bool(selection.as_of))
    if scope.customer:
        every = _held(store, connection, scope, selection, form)
    else:
        every = _figures(store, connection, selection, form)
    for vehicle, source, figures in every:
        for label, some in groupby(figures, lambda figure: _label(form.by, selection, figure.date)):
            total = day_figures.summed(days := list(some))
            plate = scope.plate(known, vehicle, store.calendar.end_ms(total.date) - 1)
            shown = daily.figures([sum(total.parts), *total.parts[:-1]], total.driving_s, total.points, total.flags)
            rest = (
                plate,
                total.rules_id if form.by is By.DAY else len({each.date for each in days}),
                total.parts[-1] / 1000,
            )
            last = [total.then_open] if selection.as_of else [km_by_source(total.sources)] * form.merged
            found.append((label, vehicle, source, *shown, *rest, *last))
        if len(found) > MAX_SORTED_ROWS:
            raise MileageError(f"this report may have {MAX_SORTED_ROWS:,} rows: choose a shorter period")
    return (dict(zip(names, values, strict=True)) for values in sorted(found, key=lambda values: values[:3]))


def _figures(
    store: Store, connection: sa.Connection, selection: Selection, form: Form
) -> Iterator[tuple[str, str, list[DayFigure]]]:
    """A vehicle with one source needs no timeline to be merged."""
    first, last = selection.measurable
    for some in batched(list(selection.sources(connection).items()), VEHICLES_PER_QUERY):
        part = replace(selection, vehicles=tuple(vehicle for vehicle, _ in some))
        table = part.table()
        rows = day_figures.read(connection, table, *part.where(table))
        for vehicle, sources in some:
            for label, chosen in _timelines(sources, form):
                figures = rows.get((vehicle, chosen[0]), [])
                if len(chosen) > 1 or form.spread:
                    timeline = Timeline.read(store, connection, vehicle, chosen)
                    figures = timeline.figures(first, last) if len(chosen) > 1 else figures
                    figures = spread(timeline, figures, first, last) if form.spread else figures
                yield vehicle, label, figures


def _held(
    store: Store, connection: sa.Connection, scope: Scope, selection: Selection, form: Form
) -> Iterator[tuple[str, str, list[DayFigure]]]:
    (first, last), found = selection.measurable, selection.sources(connection)
    ahead = (first, last + timedelta(1)) if (last - first).days < READ_AHEAD_DAYS else None
    for vehicle in vehicle_days.read(store, connection, list(found), None, ahead):
        periods = scope.during(vehicle.key, *selection.instants_ms(store.calendar))
        for label, chosen in _timelines(found[vehicle.key], form):
            timeline = rented.timeline_of(vehicle.only(chosen), periods)
            yield vehicle.key, label, rented.figures(timeline, periods, first, last)


def _by_zone(store: Store, connection: sa.Connection, selection: Selection, form: Form) -> Iterator[Row]:
    areas, known, (first, last) = zones.read(connection), plates.read(connection), selection.measurable
    label, names = _label(By.PERIOD, selection, last), form.columns()
    for vehicle, sources in selection.sources(connection).items():
        plate = known.at(vehicle, store.calendar.end_ms(last) - 1)
        for source, chosen in _timelines(sources, form):
            timeline = Timeline.read(store, connection, vehicle, chosen)
            for zone, metres, estimated_m in zones.shared(timeline, areas, first, last, form.spread):
                values = label, vehicle, source, zone, metres / 1000, estimated_m / 1000, plate
                yield dict(zip(names, values, strict=True))


def _by_events(store: Store, connection: sa.Connection, selection: Selection, form: Form) -> Iterator[Row]:
    """A vehicle that has activities and no points still has its driving time."""
    sums, found = by_events.Sums(store, connection, form.by, *selection.measurable), selection.sources(connection)
    for vehicle, sources in found.items():
        for source, chosen in _timelines(sources, form):
            sums.add(vehicle, source, Timeline.read(store, connection, vehicle, chosen))
    if not selection.source:
        period_ms = selection.instants_ms(store.calendar)
        named = {
            each for key in event_table.vehicle_keys(connection, *period_ms) for each in sums.directory.vehicles(key)
        }
        for vehicle in named.intersection(named if selection.vehicles is None else selection.vehicles) - found.keys():
            sums.add(vehicle, MERGED * form.merged, None)
    return sums.rows(_label(By.PERIOD, selection, selection.last))


def _timelines(sources: list[str], form: Form) -> list[tuple[str, list[str]]]:
    return [(MERGED, sources)] if form.merged else [(source, [source]) for source in sources]


def _label(by: By, selection: Selection, day: date) -> str:
    if by is By.PERIOD:
        return f"{selection.first}/{selection.last}"
    return "{}-W{:02}".format(*day.isocalendar()) if by is By.WEEK else str(day)[: 7 if by is By.MONTH else None]


def _by_group(connection: sa.Connection, rows: Iterable[Row]) -> Iterator[Row]:
    groups, sums, spellings = (
        labels.current(connection, labels.LabelKind.GROUP),
        dict[tuple[str, str], Row](),
        dict[str, str](),
    )
    for row in rows:
        typed = groups.get(row["vehicle"], "")
        group = spellings.setdefault(letters(typed) or typed, typed)
        renamed = {"vehicle": ("group", group), "plate": ("vehicles", 1)}
        _add(sums, (group, row["source"]), dict(renamed.get(name, (name, value)) for name, value in row.items()))
    return (sums[key] for key in sorted(sums))


def _with_totals(rows: Iterable[Row]) -> Iterator[Row]:
    """One for each source, since two sources are never added together."""
    sums = dict[tuple[str, str], Row]()
    for row in rows:
        yield row
        blank = {
            name: None for name in ("date", "zone", "plate", "rules", "name", "parent", "subtree_km") if name in row
        }
        _add(sums, (TOTAL, row["source"]), row | blank | {list(row)[1]: TOTAL})
    yield from (sums[key] for key in sorted(sums))


def _add(sums: dict[tuple[str, str], Row], key: tuple[str, str], row: Row) -> None:
    if (total := sums.setdefault(key, row)) is not row:
        for name, value in row.items():
            if name in _JOINED:
                total[name] = _JOINED[name](total[name], value)
            elif isinstance(value, int | float):
                total[name] = round(total[name] + value, 3)


def _both_reasons(one: str, other: str) -> str:
    return "; ".join(reason for reason in REASONS.values() if reason in {*one.split("; "), *other.split("; ")})


def _both_sources(one: dict[str, float], other: dict[str, float]) -> dict[str, float]:
    return km_by_source(Counter({name: round(1000 * (one.get(name, 0) + other.get(name, 0))) for name in one | other}))


_JOINED: dict[str, Callable[[Any, Any], Any]] = {
    "quality": lambda one, other: max(one, other, key=GRADES.index),
    "reasons": _both_reasons,
    "sources": _both_sources,
    "then_open": max,
}
