"""Checking a vehicle's dashboard readings against what each of its sources measured.

The transaction runs this on days that it has not stored yet. So it takes the days as given and lays them end to end,
where a `Timeline` reads pieces from the database.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.point import in_time_order
from mileage.corrections import correction_table
from mileage.corrections.correction_table import Correction
from mileage.days.day import Day, DayKey
from mileage.days.store import Store
from mileage.distance import dashboard
from mileage.distance.between_days import Share
from mileage.distance.run_of_days import Cut, MeasuredDay, Place, RunOfDays, cuts
from mileage.distance.summary import Summary


class Checked(NamedTuple):
    """One reading, against one source."""

    reading: Correction
    source: str
    run: RunOfDays
    """All of that source's days, end to end."""
    place: Place
    """Where in the run the reading lies."""
    check: dashboard.Check | None
    """None for a first reading."""
    date: date
    """The day of the reading. One that was taken at midnight closes the day before."""


def checked(
    store: Store,
    connection: sa.Connection,
    days: dict[DayKey, Day],
    readings: list[Correction],
    adjustments: list[Correction],
    every_source: bool = False,
) -> Iterator[Checked]:
    """Each reading against every source that measured all the way since the one before, or else the last to measure.

    `days` are all of the vehicle's. Their `cuts`, which say where in a day its readings lie, are brought up to date.
    """
    calendar = store.calendar
    by_source = _measured_by_source(store, connection, days, readings)
    dates = {source: [day.date for day in measured] for source, measured in by_source.items()}
    dashboards = as_dashboard(readings)
    for source, measured in by_source.items():
        run = RunOfDays(measured)
        results = dashboard.checks(run, dashboards, _summed_by_day(adjustments, source, calendar))
        for reading, (place, check) in zip(readings, results, strict=True):
            last = calendar.date_of(reading.from_ms - 1)
            first = min(last, calendar.date_of(check.since_ms)) if check else last
            if every_source or source in _sources_to_compare(dates, first, last):
                yield Checked(reading, source, run, place, check, last)


def as_dashboard(readings: list[Correction]) -> list[dashboard.Dashboard]:
    """The stored readings, in the form that the rules take."""
    return [
        dashboard.Dashboard(each.from_ms, each.value_m, each.restarts, each.settles, each.entry) for each in readings
    ]


def _summed_by_day(adjustments: list[Correction], source: str, calendar: Calendar) -> list[dashboard.Adjustment]:
    sums_m = Counter[tuple[int, int]]()
    for adjustment in adjustments:
        if adjustment.source == source:
            sums_m[adjustment.from_ms, adjustment.until_ms] += adjustment.value_m
    return [
        dashboard.Adjustment(calendar.date_of(from_ms), from_ms, until_ms, metres)
        for (from_ms, until_ms), metres in sums_m.items()
    ]


def _sources_to_compare(dates: dict[str, list[date]], first: date, last: date) -> list[str]:
    """The sources that measured all the way through these days. `dates` has each source's days, in order.

    A source that began or ended part of the way through has not seen what the dashboard has.
    """
    during = {}
    for source, all_dates in dates.items():
        if within := all_dates[bisect_left(all_dates, first) : bisect_right(all_dates, last)]:
            during[source] = within
    if not during:
        return [_last_to_measure(dates, last)]
    first_measured = min(within[0] for within in during.values())
    last_measured = max(within[-1] for within in during.values())
    return [source for source in during if dates[source][0] <= first_measured and dates[source][-1] >= last_measured]


def _last_to_measure(dates: dict[str, list[date]], until: date) -> str:
    """The source with the latest day up to that date. Of equals, the one that began first, and then by name."""

    def rank(source: str) -> tuple[int, date, str]:
        latest = max((day for day in dates[source] if day <= until), default=date.min)
        return -latest.toordinal(), dates[source][0], source

    return min(dates, key=rank)


def _measured_by_source(
    store: Store, connection: sa.Connection, days: dict[DayKey, Day], readings: list[Correction]
) -> dict[str, list[MeasuredDay]]:
    """Each source's days that have a fix, an odometer value or a share of a handover, in order."""
    instants_by_date = defaultdict[date, list[int]](list)
    for reading in readings:
        instants_by_date[store.calendar.date_of(reading.from_ms)].append(reading.from_ms)

    by_source = defaultdict[str, list[MeasuredDay]](list)
    for key in sorted(days):
        day = days[key]
        instants = instants_by_date.get(key.date, [])
        summary = day.summarise(store.rule_sets.get(connection, day.rules_id))
        _update_cuts(store, connection, key, day, summary, instants)
        if summary.has_edges or day.handed:
            by_source[key.source].append(_as_measured(store.calendar, key, day, summary, instants))
    return by_source


def _update_cuts(
    store: Store, connection: sa.Connection, key: DayKey, day: Day, summary: Summary, instants: list[int]
) -> None:
    """Give the day a cut for each of the instants. Its track is replayed only if one is missing."""
    if not (summary.has_edges and instants):
        day.cuts = None
        return
    known = day.cuts or {}
    missing = [time_ms for time_ms in instants if time_ms not in known]
    if not missing:
        return
    own_mm = summary.parts.total_mm
    if day.is_sealed:
        day.cuts = known | {time_ms: _cut_without_track(day, own_mm, time_ms) for time_ms in missing}
    else:
        points = in_time_order(correction_table.counted_points(connection, key, day))
        rules = store.rule_sets.get(connection, day.rules_id)
        day.cuts = known | cuts(points, own_mm, missing, rules)


def _cut_without_track(day: Day, own_mm: int, time_ms: int) -> Cut:
    """The instant may lie anywhere in the day's own metres, or in the silence before or after them."""
    least_m = None if time_ms < day.estimate.first_ms else 0
    most_m = None if time_ms > day.estimate.last_ms else own_mm // 1000
    return least_m, most_m


def _as_measured(calendar: Calendar, key: DayKey, day: Day, summary: Summary, instants: list[int]) -> MeasuredDay:
    """What a handover adds before the day's first report or after its last counts as part of the stretch there."""
    opening_m = _share_m(day.opening)
    closing_m = _share_m(day.closing)
    for share in day.handed:
        if share.is_own:
            continue
        if share.end_ms <= day.estimate.first_ms or not summary.has_edges:
            opening_m += sum(share.parts)
        elif share.start_ms >= day.estimate.last_ms:
            closing_m += sum(share.parts)
    before_its_reports: Cut = (None, 0)
    day_cuts: Mapping[int, Cut] = day.cuts or dict.fromkeys(instants, before_its_reports)
    start_ms = calendar.midnight_ms(key.date)
    end_ms = calendar.end_ms(key.date)
    return MeasuredDay(key.date, start_ms, end_ms, day.measured(summary).distance_m, opening_m, closing_m, day_cuts)


def _share_m(share: Share | None) -> int:
    return round(share.parts.total_mm / 1000) if share else 0
